//! What NVIDIA's libraries can still do on this driver, though they ask for its private tables first.

use std::cell::Cell;
use std::ffi::{CStr, c_char};

use crate::status::Status;

thread_local! {
    static IS_SPELLING: Cell<bool> = const { Cell::new(false) };
}

/// Whether it may be no news for the user that the tables are missing. NVRTC does well without them.
pub fn may_do_without_tables() -> bool {
    // SAFETY: this loads nothing, and only keeps a library that is there already.
    IS_SPELLING.get()
        || !unsafe { libc::dlopen(c"libnvrtc.so.13".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.is_null()
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorName(status: Status) -> *const c_char {
    spell(c"cudaGetErrorName", status)
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorString(status: Status) -> *const c_char {
    spell(c"cudaGetErrorString", status)
}

/// Asks the function of that name which ours hides.
fn spell(name: &CStr, status: Status) -> *const c_char {
    type Speller = Option<extern "C" fn(Status) -> *const c_char>;
    // SAFETY: a symbol of this name has this type, if there is one.
    let theirs: Speller = unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_NEXT, name.as_ptr())) };
    IS_SPELLING.set(true);
    let text = theirs.map_or(c"unrecognized error code".as_ptr(), |theirs| theirs(status));
    IS_SPELLING.set(false);
    text
}
