//! Files and folders that go when they are dropped, or when a signal ends the command.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use crate::Failure;
use crate::failure::complaint;

static LIVE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub struct Scratch(PathBuf);

impl Scratch {
    pub fn folder() -> Result<Self, Failure> {
        let make = || Ok((tempfile::Builder::new().prefix("raddle-").tempdir()?.keep(), ()));
        Self::new(make)
            .map(|made| made.0)
            .map_err(|error| complaint(format!("cannot make a temporary folder: {error}")))
    }

    /// A hidden file in some folder.
    pub fn file_in(folder: &Path) -> io::Result<(Self, fs::File)> {
        Self::new(|| {
            let file = tempfile::Builder::new().prefix(".raddle").make_in(folder, |name| fs::File::create_new(name))?;
            file.keep().map(|(file, path)| (path, file)).map_err(|error| error.error)
        })
    }

    /// The list stays locked meanwhile, so that no signal comes between making a file and listing it.
    fn new<T>(make: impl FnOnce() -> io::Result<(PathBuf, T)>) -> io::Result<(Self, T)> {
        #[cfg(unix)]
        watch_signals();
        let mut live = live();
        let (path, made) = make()?;
        live.push(path.clone());
        Ok((Self(path), made))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        live().extract_if(.., |path| *path == self.0).for_each(|path| remove(&path));
    }
}

fn live() -> MutexGuard<'static, Vec<PathBuf>> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn remove(path: &Path) {
    _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

#[cfg(unix)]
fn watch_signals() {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

    static STARTED: std::sync::Once = std::sync::Once::new();
    STARTED.call_once(|| {
        // What `nohup` or a shell has had us ignore stays ignored.
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let ignored =
            status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
        let wanted =
            [SIGHUP, SIGINT, SIGTERM, SIGXFSZ].into_iter().filter(move |it| ignored.unwrap_or(0) >> (it - 1) & 1 == 0);
        let (armed, wait) = std::sync::mpsc::channel::<()>();
        let watch = move || {
            let Ok(mut signals) = signal_hook::iterator::Signals::new(wanted) else { return };
            drop(armed);
            // Past a limit on the size of files, the write fails too, and says so.
            if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
                let live = live();
                live.iter().for_each(|path| remove(path));
                _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        };
        _ = std::thread::Builder::new().stack_size(64 << 10).spawn(watch);
        _ = wait.recv();
    });
}
