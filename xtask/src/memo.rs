//! Remembers the judges' answers on disk, by the content of the question.
//!
//! Only the judges are remembered, never raddle, and only their successes: a failure may be the machine's.

use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use twox_hash::XxHash3_128;

/// What a judge says: an answer, or its complaint. The `Result` around it is for faults of the harness.
pub type Verdict<T = ()> = Result<T, String>;

/// A question to a judge.
#[derive(Clone)]
pub struct Question(XxHash3_128);

impl Question {
    /// `topic` names the question and the shape of its answer: change it when either changes.
    pub fn new(topic: &str, judge: &Path) -> Result<Self> {
        // Size and date tell builds apart, which a version string need not do.
        let file = judge.metadata().with_context(|| format!("cannot read {}", judge.display()))?;
        Ok(Self::about(topic).with(file.size().to_le_bytes()).with(file.mtime().to_le_bytes()))
    }

    /// A question to a judge that is no file.
    pub fn about(topic: &str) -> Self {
        Self(XxHash3_128::new()).with(topic)
    }

    /// Adds something that the answer depends on.
    pub fn with(mut self, part: impl AsRef<[u8]>) -> Self {
        self.0.write(&part.as_ref().len().to_le_bytes());
        self.0.write(part.as_ref());
        self
    }

    /// The remembered answer, or else the judge's.
    pub fn ask<T: Serialize + DeserializeOwned>(
        self,
        judge: impl FnOnce() -> Result<Verdict<T>>,
    ) -> Result<Verdict<T>> {
        let verdict = self.ask_bytes(|| match judge()? {
            Ok(answer) => Ok(Ok(serde_json::to_vec(&answer)?)),
            Err(complaint) => Ok(Err(complaint)),
        })?;
        match verdict {
            Ok(bytes) => Ok(Ok(serde_json::from_slice(&bytes).with_context(|| format!("delete {:?}", folder()))?)),
            Err(complaint) => Ok(Err(complaint)),
        }
    }

    /// Like [`Self::ask`], for an answer that is plain bytes.
    pub fn ask_bytes(self, judge: impl FnOnce() -> Result<Verdict<Vec<u8>>>) -> Result<Verdict<Vec<u8>>> {
        let hash = format!("{:032x}", self.0.finish_128());
        let shelf = folder().join(&hash[..2]);
        let path = shelf.join(&hash[2..]);
        if let Ok(answer) = fs::read(&path) {
            return Ok(Ok(answer));
        }
        let verdict = judge()?;
        if let Ok(answer) = &verdict {
            // Other runs may be reading: the file appears whole or not at all.
            fs::create_dir_all(&shelf)?;
            let mut file = tempfile::NamedTempFile::new_in(&shelf)?;
            file.write_all(answer)?;
            file.persist(path)?;
        }
        Ok(verdict)
    }
}

fn folder() -> PathBuf {
    raddle_judges::cache().join("verdicts")
}
