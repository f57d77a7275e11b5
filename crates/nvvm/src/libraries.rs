//! Remembers lazily added modules, since clients hand over all of libdevice for every compilation.

use std::sync::{Mutex, PoisonError};

use raddle::Library;

const REMEMBERED: usize = 4;

/// The library with this name and these bytes. Finding a recent one costs a comparison, and keeps the work done on it.
pub fn get(name: &str, bytes: &[u8]) -> Library {
    /// The most recently used comes first.
    static RECENT: Mutex<Vec<Library>> = Mutex::new(Vec::new());
    let recent = || RECENT.lock().unwrap_or_else(PoisonError::into_inner);
    // The lock is not held while bytes are compared or copied.
    let candidates = recent().clone();
    let known = candidates.into_iter().find(|known| known.name() == name && known.contents() == bytes);
    let library = known.unwrap_or_else(|| Library::new(name, bytes));
    let mut recent = recent();
    recent.retain(|other| !std::ptr::eq(other.contents(), library.contents()));
    recent.insert(0, library.clone());
    recent.truncate(REMEMBERED);
    library
}
