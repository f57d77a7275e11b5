//! `libnvrtc`: the C interface of NVIDIA's `nvrtc.h`, as a thin skin on the `raddle` crate.
//!
//! The C symbols are stable. The Rust interface is internal, and may change in any release.
//!
//! # Safety
//!
//! As in `nvrtc.h`: a pointer is null or valid for its use, and one program is used by one thread at a time.

#![allow(unsafe_code, non_snake_case, clippy::missing_safety_doc)]

mod absent;
mod assembler;
mod options;
mod program;
mod status;

use std::ffi::{c_char, c_int, c_void};
use std::mem::MaybeUninit;

use Status::{InvalidInput, InvalidProgram};
pub use program::Handle;
use raddle::Arch;
use raddle_ffi::{bytes, copy_out, strings, text};
pub use status::Status;
use status::status;

/// The release of NVRTC whose interface this is.
const VERSION: (c_int, c_int) = (13, 5);

/// Where the caller wants an answer, unless it is null.
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

/// The version of the interface.
#[unsafe(no_mangle)]
pub extern "C" fn nvrtcVersion(major: Out<c_int>, minor: Out<c_int>) -> Status {
    status(|| give(major, VERSION.0).and(give(minor, VERSION.1)))
}

/// How many architectures there are.
#[unsafe(no_mangle)]
pub extern "C" fn nvrtcGetNumSupportedArchs(count: Out<c_int>) -> Status {
    status(|| give(count, architectures().count() as c_int))
}

/// Their numbers, rising: 90 for `sm_90`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvrtcGetSupportedArchs(numbers: *mut c_int) -> Status {
    let bytes = Vec::from_iter(architectures().flat_map(c_int::to_ne_bytes));
    // SAFETY: the array has the length that `nvrtcGetNumSupportedArchs` gave.
    status(|| unsafe { copy_out(&[&bytes], numbers.cast()) }.ok_or(InvalidInput))
}

/// A variant, such as `sm_90a`, has no number of its own.
fn architectures() -> impl Iterator<Item = c_int> {
    Arch::all().filter_map(|arch| arch.to_string().strip_prefix("sm_")?.parse().ok())
}

/// Makes a program of a source and its headers, which are copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvrtcCreateProgram(
    program: Out<Box<Handle>>,
    source: *const c_char,
    name: *const c_char,
    header_count: c_int,
    headers: *const *const c_char,
    header_names: *const *const c_char,
) -> Status {
    // SAFETY: each is null, a C string, or an array of `header_count` C strings.
    let (source, name, headers, header_names) =
        unsafe { (bytes(source), text(name), strings(header_count, headers), strings(header_count, header_names)) };
    status(|| {
        let program = program.ok_or(InvalidProgram)?;
        let name = name.filter(|name| !name.is_empty()).unwrap_or("default_program".into());
        let headers = header_names.ok_or(InvalidInput)?.into_iter().zip(headers.ok_or(InvalidInput)?);
        program.write(Box::new(Handle::new(&name, source.ok_or(InvalidInput)?, headers)));
        Ok(())
    })
}

/// Frees a program, and sets its handle to null.
#[unsafe(no_mangle)]
pub extern "C" fn nvrtcDestroyProgram(program: Option<&mut Option<Box<Handle>>>) -> Status {
    program.and_then(Option::take).map_or(InvalidProgram, |_| Status::Success)
}

/// Notes an expression whose symbol will be asked for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvrtcAddNameExpression(program: Option<&mut Handle>, expression: *const c_char) -> Status {
    // SAFETY: it is null or a C string.
    let expression = unsafe { text(expression) };
    status(|| program.ok_or(InvalidProgram)?.add_name_expression(&expression.ok_or(InvalidInput)?))
}

/// Registers a function that can cancel a compilation. It is asked before and after the work.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvrtcSetFlowCallback(
    program: Option<&mut Handle>,
    callback: Option<unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int>,
    payload: *mut c_void,
) -> Status {
    status(|| {
        let (handle, callback) = (program.ok_or(InvalidProgram)?, callback.ok_or(InvalidInput)?);
        // SAFETY: the caller vouches that the function takes its payload, for as long as the program lives.
        handle.is_cancelled = Some(Box::new(move || unsafe { callback(payload, std::ptr::null_mut()) } == 1));
        Ok(())
    })
}

/// Compiles the program to PTX.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvrtcCompileProgram(
    program: Option<&mut Handle>,
    count: c_int,
    options: *const *const c_char,
) -> Status {
    status(|| {
        let handle = program.ok_or(InvalidProgram)?;
        if count < 0 {
            return Err(InvalidInput);
        }
        // SAFETY: the array is null or has `count` entries.
        handle.compile(unsafe { strings(count, options) }.as_deref())
    })
}

/// Points to the symbol of a name expression. The string lives as long as the program.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvrtcGetLoweredName(
    program: Option<&Handle>,
    expression: *const c_char,
    name: Out<*const c_char>,
) -> Status {
    // SAFETY: it is null or a C string.
    let expression = unsafe { text(expression) }.filter(|_| name.is_some());
    status(|| give(name, program.ok_or(InvalidProgram)?.lowered_name(&expression.ok_or(InvalidInput)?)?.as_ptr()))
}

/// Declares the two functions that hand out each of a program's results: its size, and a copy.
macro_rules! results {
    ($($(#[$doc:meta])* $size:ident, $copy:ident: |$handle:pat_param| $parts:expr;)*) => {$(
        $(#[$doc])*
        #[unsafe(no_mangle)]
        pub extern "C" fn $size(program: Option<&mut Handle>, size: Out<usize>) -> Status {
            status(|| {
                let $handle = program.ok_or(InvalidProgram)?;
                let parts: &[&[u8]] = &$parts;
                give(size, parts.iter().map(|part| part.len()).sum())
            })
        }

        $(#[$doc])*
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $copy(program: Option<&mut Handle>, buffer: *mut c_char) -> Status {
            status(|| {
                let $handle = program.ok_or(InvalidProgram)?;
                let parts: &[&[u8]] = &$parts;
                // SAFETY: the buffer has the size that the other function gave.
                unsafe { copy_out(parts, buffer) }.ok_or(InvalidInput)
            })
        }
    )*};
}

results! {
    /// The PTX, with a final NUL.
    nvrtcGetPTXSize, nvrtcGetPTX: |handle| [handle.ptx().as_bytes(), b"\0"];
    /// The last compilation's log, with a final NUL.
    nvrtcGetProgramLogSize, nvrtcGetProgramLog: |handle| [handle.log().as_bytes(), b"\0"];
    /// The cubin, which ptxas makes when it is first asked for. It is empty for a `compute_` target.
    nvrtcGetCUBINSize, nvrtcGetCUBIN: |handle| [handle.cubin()?];
    /// Nothing: the option that asks for LTO-IR is refused.
    nvrtcGetLTOIRSize, nvrtcGetLTOIR: |_| [];
    /// Nothing: the option that asks for OptiX IR is refused.
    nvrtcGetOptiXIRSize, nvrtcGetOptiXIR: |_| [];
    /// Nothing: the options for tiles are refused.
    nvrtcGetTileIRSize, nvrtcGetTileIR: |_| [];
}

fn give<T>(place: Out<T>, answer: T) -> Result<(), Status> {
    place.map(|place| _ = place.write(answer)).ok_or(InvalidInput)
}
