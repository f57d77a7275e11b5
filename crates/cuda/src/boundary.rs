//! What crosses the C boundary: pointers that check themselves for null, and the macro that makes entry points.

use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::status::{Result, Status};

/// Exports functions that return a [`Result`], and lists them in `ENTRIES` for `cuGetProcAddress`.
macro_rules! entry_points {
    ($($(#[$attribute:meta])* fn $name:ident($($parameter:tt: $type:ty),* $(,)?) -> Result $body:block)*) => {
        $(
            $(#[$attribute])*
            #[unsafe(no_mangle)]
            pub unsafe extern "C" fn $name($($parameter: $type),*) -> $crate::status::Status {
                $crate::boundary::contain(|| $body)
            }
        )*
        pub const ENTRIES: &[$crate::boundary::Entry] = &[$((stringify!($name), $name as *const ())),*];
    };
}

/// A thread's own value that is never dropped. Clients call from destructors and `atexit`, when others would be gone.
pub type Lasting<T> = std::mem::ManuallyDrop<std::cell::RefCell<T>>;

pub const fn lasting<T>(value: T) -> Lasting<T> {
    Lasting::new(std::cell::RefCell::new(value))
}

/// An exported function's name and address.
pub type Entry = (&'static str, *const ());

/// Runs an entry point's body. A panic, which is a bug, stops here.
pub fn contain(body: impl FnOnce() -> Result) -> Status {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(Status::UNKNOWN)).err().unwrap_or(Status::SUCCESS)
}

/// Fails with "invalid value" unless the condition holds.
pub fn require(condition: bool) -> Result {
    if condition { Ok(()) } else { Err(Status::INVALID_VALUE) }
}

/// Where the caller wants an answer: null, or valid for writing. It may be uninitialized.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    /// Gives an answer that the caller must take.
    pub fn set(&self, answer: T) -> Result {
        require(!self.0.is_null())?;
        self.offer(answer);
        Ok(())
    }

    /// Gives an answer that the caller may decline.
    pub fn offer(&self, answer: T) {
        if !self.0.is_null() {
            // SAFETY: it is not null, so it is valid for writing.
            unsafe { self.0.write_unaligned(answer) }
        }
    }

    /// Makes the answer only if the caller takes it, so that nothing leaks.
    pub fn make(&self, answer: impl FnOnce() -> Result<T>) -> Result {
        require(!self.0.is_null())?;
        self.set(answer()?)
    }

    /// Gives the answer of a function whose type of answer depends on the question. There must be room for a `U`.
    pub unsafe fn set_as<U>(&self, answer: U) -> Result {
        Out(self.0.cast()).set(answer)
    }
}

/// A string from the caller: null, or ended by a NUL.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn bytes(&self) -> Result<&[u8]> {
        require(!self.0.is_null())?;
        // SAFETY: it is not null, so a NUL ends it.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub fn address(&self) -> *const u8 {
        self.0.cast()
    }

    pub fn get(&self) -> Result<Cow<'_, str>> {
        self.bytes().map(String::from_utf8_lossy)
    }
}

/// The caller's array. `start` is null, or has `count` items.
pub unsafe fn items<'a, T>(start: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    require(!start.is_null() && count <= isize::MAX as usize / size_of::<T>())?;
    // SAFETY: it is not null, so it has `count` items.
    Ok(unsafe { std::slice::from_raw_parts(start, count) })
}

/// Like [`items`], for writing.
pub unsafe fn items_mut<'a, T>(start: *mut T, count: usize) -> Result<&'a mut [T]> {
    if count == 0 {
        return Ok(&mut []);
    }
    require(!start.is_null() && count <= isize::MAX as usize / size_of::<T>())?;
    // SAFETY: it is not null, so it has `count` items.
    Ok(unsafe { std::slice::from_raw_parts_mut(start, count) })
}

/// Writes as much of a text as fits, and a NUL. Returns the length written, without the NUL.
pub fn write_text(text: &str, buffer: &mut [u8]) -> usize {
    let Some(room) = buffer.len().checked_sub(1) else { return 0 };
    let length = text.len().min(room);
    buffer[..length].copy_from_slice(&text.as_bytes()[..length]);
    buffer[length] = 0;
    length
}
