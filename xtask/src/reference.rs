//! NVIDIA's PTX for a case.

use anyhow::{Result, anyhow};
use raddle_judges::nvidia_libnvvm;

use crate::corpus::{Case, Set};
use crate::memo::Question;
use crate::project::{read, read_text};
use crate::worker::Worker;

/// NVIDIA's compilers: libNVVM for the `numba` set, and nvcc for the `clang` set, whose IR libNVVM refuses.
pub struct Reference(Worker);

impl Reference {
    pub fn new() -> Self {
        Self(Worker::new(&nvidia_libnvvm(), &[]))
    }

    /// The PTX for the case's own options.
    pub fn ptx(&mut self, set: Set, case: &Case) -> Result<String> {
        if set == Set::Clang {
            return read_text(&case.folder.join("reference.ptx"));
        }
        let mut question = Question::new("reference", &nvidia_libnvvm())?.with(case.job.options.join("\n"));
        for module in &case.job.modules {
            question = question.with(read(module)?);
        }
        let ptx = question.ask_bytes(|| Ok(self.0.compile(&case.job)?.ptx.map(String::into_bytes)))?;
        Ok(String::from_utf8(ptx.map_err(|log| anyhow!("libNVVM refuses {}: {log}", case.name))?)?)
    }
}
