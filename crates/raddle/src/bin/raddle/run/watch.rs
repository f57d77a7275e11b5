//! Waits for files to change, by looking at them now and then.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const INTERVAL: Duration = Duration::from_millis(40);
const NAMES_SHOWN: usize = 8;

/// What tells one version of a file from another. An editor may replace the file, or remove it for a moment.
type Stamp = Option<(u64, u64, i64, i64)>;

#[derive(Default)]
pub struct Watched {
    stamps: BTreeMap<PathBuf, Stamp>,
    started: Option<SystemTime>,
}

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.ino(), file.size(), file.mtime(), file.mtime_nsec()))
}

impl Watched {
    /// Notes how all files are before they are read.
    pub fn start<'a>(&mut self, paths: impl Iterator<Item = &'a Path>) {
        self.add(paths.map(Path::to_owned));
        self.stamps.iter_mut().for_each(|(path, known)| *known = stamp(path));
        self.started = Some(SystemTime::now());
    }

    /// Adds files that have been read since the start. One that is newer than that counts as changed.
    pub fn add(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            let is_older = path.metadata().and_then(|file| file.modified()).ok() < self.started;
            self.stamps.entry(path).or_insert_with_key(|path| stamp(path).filter(|_| is_older));
        }
    }

    /// Stops watching folders.
    pub fn keep_only_files(&mut self) {
        self.stamps.retain(|path, _| !path.is_dir());
    }

    /// Comes back once a file has changed, and its writer has had a moment to finish.
    pub fn wait(&self, mut meanwhile: impl FnMut()) {
        let mut has_changed = false;
        while !has_changed {
            has_changed = self.stamps.iter().any(|(path, known)| stamp(path) != *known);
            meanwhile();
            std::thread::sleep(INTERVAL);
        }
    }
}

/// Says what a run has had compiled.
pub fn report(compiled: &[String], time: Duration) {
    let names =
        if (1..=NAMES_SHOWN).contains(&compiled.len()) { format!(": {}", compiled.join(", ")) } else { String::new() };
    let plural = if compiled.len() == 1 { "" } else { "s" };
    eprintln!("raddle: compiled {} function{plural} in {:.2} ms{names}", compiled.len(), time.as_secs_f64() * 1e3);
}
