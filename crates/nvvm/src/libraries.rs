//! Remembers lazily added modules, since clients hand over all of libdevice for every compilation.

use std::sync::{Mutex, PoisonError};

use raddle::Library;
use twox_hash::XxHash3_128;

const REMEMBERED: usize = 4;

/// The library with this name and these bytes. Finding a recent one keeps the work done on it.
///
/// It is known by a hash of 128 bits. To compare the bytes would read twice as much, which a small compilation feels.
pub fn get(name: &str, bytes: &[u8]) -> Library {
    /// The most recently used comes first.
    static RECENT: Mutex<Vec<(u128, Library)>> = Mutex::new(Vec::new());
    let hash = XxHash3_128::oneshot(bytes);
    let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
    let known = recent.extract_if(.., |(known, library)| *known == hash && library.name() == name).next();
    let library = known.map_or_else(|| Library::new(name, bytes), |known| known.1);
    recent.insert(0, (hash, library.clone()));
    recent.truncate(REMEMBERED);
    library
}
