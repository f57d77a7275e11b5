//! NVIDIA's PTX for a case.

use anyhow::{Result, anyhow};
use raddle_judges::{nvidia_libnvrtc, nvidia_libnvvm};

use crate::corpus::{Case, Set};
use crate::memo::Question;
use crate::project::{read, read_text};
use crate::worker::Worker;

/// NVIDIA's compilers: libNVVM for the `numba` set, nvcc for the `clang` set, whose IR libNVVM refuses, and NVRTC for
/// the `tinygrad` set.
pub struct Reference {
    libnvvm: Worker,
    nvrtc: Worker,
}

impl Reference {
    pub fn new() -> Self {
        Self { libnvvm: Worker::new(&nvidia_libnvvm(), &[]), nvrtc: Worker::new(&nvidia_libnvrtc(), &[]) }
    }

    /// The PTX for the case's own options.
    pub fn ptx(&mut self, set: Set, case: &Case) -> Result<String> {
        if set == Set::Clang {
            return read_text(&case.folder.join("reference.ptx"));
        }
        let worker = if case.job.is_for_nvrtc() { &mut self.nvrtc } else { &mut self.libnvvm };
        let mut question = Question::new("reference", worker.library())?.with(case.job.options.join("\n"));
        for module in &case.job.modules {
            question = question.with(read(module)?);
        }
        let ptx = question.ask_bytes(|| Ok(worker.compile(&case.job)?.ptx.map(String::into_bytes)))?;
        Ok(String::from_utf8(ptx.map_err(|log| anyhow!("NVIDIA refuses {}: {log}", case.name))?)?)
    }
}
