//! `libnvvm`: the C interface of NVIDIA's `nvvm.h`, as a thin skin on the `raddle` crate.
//!
//! The C symbols are stable. The Rust interface is internal, and may change in any release.
//!
//! # Safety
//!
//! As in `nvvm.h`: a pointer is null or valid for its use, and one program is used by one thread at a time.

#![allow(unsafe_code, non_snake_case, clippy::missing_safety_doc)]

mod libraries;
mod options;

use std::ffi::{CStr, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use options::Settings;
use raddle::{ErrorKind, Program};
use raddle_ffi::{strings, text};

/// `nvvmResult`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(C)]
#[allow(missing_docs)]
pub enum Status {
    Success,
    OutOfMemory,
    ProgramCreationFailure,
    IrVersionMismatch,
    InvalidInput,
    InvalidProgram,
    InvalidIr,
    InvalidOption,
    NoModuleInProgram,
    Compilation,
    Cancelled,
}

const STATUS_NAMES: [&CStr; 11] = [
    c"NVVM_SUCCESS",
    c"NVVM_ERROR_OUT_OF_MEMORY",
    c"NVVM_ERROR_PROGRAM_CREATION_FAILURE",
    c"NVVM_ERROR_IR_VERSION_MISMATCH",
    c"NVVM_ERROR_INVALID_INPUT",
    c"NVVM_ERROR_INVALID_PROGRAM",
    c"NVVM_ERROR_INVALID_IR",
    c"NVVM_ERROR_INVALID_OPTION",
    c"NVVM_ERROR_NO_MODULE_IN_PROGRAM",
    c"NVVM_ERROR_COMPILATION",
    c"NVVM_ERROR_CANCELLED",
];

/// What an `nvvmProgram` points to.
#[derive(Default)]
pub struct Handle {
    program: Program,
    result: String,
    log: String,
}

/// The name of a status.
#[unsafe(no_mangle)]
pub extern "C" fn nvvmGetErrorString(status: c_int) -> *const c_char {
    usize::try_from(status).ok().and_then(|index| STATUS_NAMES.get(index)).unwrap_or(&c"NVVM_ERROR not found").as_ptr()
}

/// The version of the interface.
#[unsafe(no_mangle)]
pub extern "C" fn nvvmVersion(major: Option<&mut c_int>, minor: Option<&mut c_int>) -> Status {
    give([(major, 2), (minor, 0)])
}

/// The versions of NVVM IR and of its debug metadata.
#[unsafe(no_mangle)]
pub extern "C" fn nvvmIRVersion(
    major: Option<&mut c_int>,
    minor: Option<&mut c_int>,
    debug_major: Option<&mut c_int>,
    debug_minor: Option<&mut c_int>,
) -> Status {
    give([(major, 2), (minor, 0), (debug_major, 3), (debug_minor, 2)])
}

/// The newest LLVM whose IR is read for an architecture. It is the same for all, and older IR is read too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmLLVMVersion(arch: *const c_char, major: Option<&mut c_int>) -> Status {
    // SAFETY: `arch` is null or a C string.
    match unsafe { text(arch) }.map(|arch| options::arch(&arch)) {
        Some(Ok(_)) if major.is_some() => give([(major, 22)]),
        _ => Status::InvalidInput,
    }
}

/// Makes an empty program.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmCreateProgram(program: *mut *mut Handle) -> Status {
    if program.is_null() {
        return Status::InvalidProgram;
    }
    // SAFETY: `program` is valid for writing. What it points to may be uninitialized, so it is not read.
    unsafe { program.write(Box::into_raw(Box::default())) };
    Status::Success
}

/// Frees a program, and sets its handle to null.
#[unsafe(no_mangle)]
pub extern "C" fn nvvmDestroyProgram(program: Option<&mut Option<Box<Handle>>>) -> Status {
    program.and_then(Option::take).map_or(Status::InvalidProgram, |_| Status::Success)
}

/// Adds a module, as text or bitcode. The buffer is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmAddModuleToProgram(
    program: Option<&mut Handle>,
    buffer: *const c_char,
    size: usize,
    name: *const c_char,
) -> Status {
    // SAFETY: the caller's promises are those that `add` asks for.
    unsafe { add(program, buffer, size, name, |program, name, bytes| program.add_module(name, bytes)) }
}

/// Adds a module from which only what the others need is taken.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmLazyAddModuleToProgram(
    program: Option<&mut Handle>,
    buffer: *const c_char,
    size: usize,
    name: *const c_char,
) -> Status {
    // SAFETY: the caller's promises are those that `add` asks for.
    unsafe {
        add(program, buffer, size, name, |program, name, bytes| program.add_library(&libraries::get(name, bytes)))
    }
}

/// Checks that the modules are valid and link.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmVerifyProgram(
    program: Option<&mut Handle>,
    count: c_int,
    options: *const *const c_char,
) -> Status {
    let verify =
        |handle: &mut Handle, settings: Settings| handle.program.verify(&settings.options).map(|()| String::new());
    // SAFETY: the caller's promises are those that `run` asks for.
    unsafe { run(program, count, options, Status::InvalidIr, verify) }
}

/// Compiles the program to PTX.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmCompileProgram(
    mut program: Option<&mut Handle>,
    count: c_int,
    options: *const *const c_char,
) -> Status {
    program.iter_mut().for_each(|handle| handle.result = String::new());
    let compile = |handle: &mut Handle, Settings { options, mut tuning }| {
        let output = handle.program.compile_with(&options, &mut tuning)?;
        let log = output.remarks().iter().map(|remark| format!("{remark}\n")).collect();
        handle.result = output.into_text();
        Ok(log)
    };
    // SAFETY: the caller's promises are those that `run` asks for.
    unsafe { run(program, count, options, Status::Compilation, compile) }
}

/// The size of the PTX, with its final NUL.
#[unsafe(no_mangle)]
pub extern "C" fn nvvmGetCompiledResultSize(program: Option<&Handle>, size: Option<&mut usize>) -> Status {
    program.map_or(Status::InvalidProgram, |handle| give([(size, handle.result.len() + 1)]))
}

/// Copies out the PTX, with a final NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmGetCompiledResult(program: Option<&Handle>, buffer: *mut c_char) -> Status {
    // SAFETY: the buffer has the size that `nvvmGetCompiledResultSize` gave.
    program.map_or(Status::InvalidProgram, |handle| unsafe { copy_out(&handle.result, buffer) })
}

/// The size of the last verification's or compilation's log, with its final NUL.
#[unsafe(no_mangle)]
pub extern "C" fn nvvmGetProgramLogSize(program: Option<&Handle>, size: Option<&mut usize>) -> Status {
    program.map_or(Status::InvalidProgram, |handle| give([(size, handle.log.len() + 1)]))
}

/// Copies out the log, with a final NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvvmGetProgramLog(program: Option<&Handle>, buffer: *mut c_char) -> Status {
    // SAFETY: the buffer has the size that `nvvmGetProgramLogSize` gave.
    program.map_or(Status::InvalidProgram, |handle| unsafe { copy_out(&handle.log, buffer) })
}

/// Stores each answer where the caller wants it, if anywhere.
fn give<T, const N: usize>(answers: [(Option<&mut T>, T); N]) -> Status {
    for (place, answer) in answers {
        if let Some(place) = place {
            *place = answer;
        }
    }
    Status::Success
}

/// `buffer` is null or has `size` bytes, and `name` is null or a C string.
unsafe fn add(
    program: Option<&mut Handle>,
    buffer: *const c_char,
    size: usize,
    name: *const c_char,
    add: impl FnOnce(&mut Program, &str, &[u8]),
) -> Status {
    let Some(handle) = program else { return Status::InvalidProgram };
    if buffer.is_null() || size == 0 || isize::try_from(size).is_err() {
        return Status::InvalidInput;
    }
    // SAFETY: the buffer is not null, so it has `size` bytes.
    let (bytes, name) = unsafe { (std::slice::from_raw_parts(buffer.cast(), size), text(name)) };
    let name = name.filter(|name| !name.is_empty()).unwrap_or("<unnamed>".into());
    catch_unwind(AssertUnwindSafe(|| add(&mut handle.program, &name, bytes)))
        .map_or(Status::OutOfMemory, |()| Status::Success)
}

/// Reads the options, does `work` and keeps its log. `options` is null or has `count` C strings.
unsafe fn run(
    program: Option<&mut Handle>,
    count: c_int,
    options: *const *const c_char,
    failure: Status,
    work: impl FnOnce(&mut Handle, Settings) -> Result<String, raddle::Error>,
) -> Status {
    let Some(handle) = program else { return Status::InvalidProgram };
    // SAFETY: the caller's promise is the same.
    let words = unsafe { strings(count, options) };
    let attempt = || {
        let invalid = |message| (Status::InvalidOption, format!("libnvvm (raddle): error: {message}"));
        let words = words.map(|words| Vec::from_iter(words.into_iter().map(String::from_utf8_lossy)));
        let words = words.ok_or_else(|| invalid("the list of options is null or has a negative length".into()))?;
        work(handle, options::parse(&words).map_err(invalid)?).map_err(|error| {
            let status = match error.kind() {
                ErrorKind::InvalidOption => Status::InvalidOption,
                ErrorKind::NoModule => Status::NoModuleInProgram,
                ErrorKind::IrVersion => Status::IrVersionMismatch,
                _ => failure,
            };
            (status, error.to_string())
        })
    };
    let outcome =
        catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| Err((failure, "error: raddle has a bug".into())));
    let (status, log) = outcome.map_or_else(|failure| failure, |log| (Status::Success, log));
    handle.log = log.replace('\0', "\\0");
    status
}

/// `buffer` is null or has room for the text and a NUL.
unsafe fn copy_out(text: &str, buffer: *mut c_char) -> Status {
    // SAFETY: the caller's promise is the same.
    unsafe { raddle_ffi::copy_out(&[text.as_bytes(), b"\0"], buffer) }
        .map_or(Status::InvalidInput, |()| Status::Success)
}
