//! What the drop-in libnvvm and libnvrtc share: their allocator, and strings across a C interface. Each function gives
//! `None` for a null pointer.
//!
//! Internal to raddle: its interface may change in any release.

#![allow(unsafe_code)]

mod allocator;

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int};

/// The bytes of a string, without its NUL.
///
/// # Safety
/// `string` is null or a C string.
pub unsafe fn bytes<'a>(string: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: it is not null, so it is a C string.
    (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) }.to_bytes())
}

/// A string, with replacements where it is not UTF-8.
///
/// # Safety
/// `string` is null or a C string.
pub unsafe fn text<'a>(string: *const c_char) -> Option<Cow<'a, str>> {
    // SAFETY: the caller's promise is the same.
    unsafe { bytes(string) }.map(String::from_utf8_lossy)
}

/// The strings of an array, which may be null if it is empty. A negative count gives `None` too.
///
/// # Safety
/// `array` is null or has `count` entries, each of which is null or a C string.
pub unsafe fn strings<'a>(count: c_int, array: *const *const c_char) -> Option<Vec<&'a [u8]>> {
    // SAFETY: the array is not null, so it has this entry.
    let string = |index| if array.is_null() { None } else { unsafe { bytes(*array.add(index)) } };
    (0..usize::try_from(count).ok()?).map(string).collect()
}

/// Copies the parts of a result into the caller's buffer, one after another.
///
/// # Safety
/// `buffer` is null or has room for them all.
pub unsafe fn copy_out(parts: &[&[u8]], buffer: *mut c_char) -> Option<()> {
    let mut end = (!buffer.is_null()).then_some(buffer.cast::<u8>())?;
    for part in parts {
        // SAFETY: the buffer is not null, so it has that room.
        unsafe {
            end.copy_from_nonoverlapping(part.as_ptr(), part.len());
            end = end.add(part.len());
        }
    }
    Some(())
}
