//! The status codes.

use std::ffi::{CStr, c_char, c_int};

/// Declares the codes, from zero, each with its name in `nvrtc.h`.
macro_rules! statuses {
    ($($status:ident = $name:literal,)*) => {
        /// `nvrtcResult`.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        #[repr(C)]
        #[allow(missing_docs)]
        pub enum Status {
            $($status,)*
        }

        const NAMES: &[&CStr] = &[$($name,)*];
    };
}

statuses! {
    Success = c"NVRTC_SUCCESS",
    OutOfMemory = c"NVRTC_ERROR_OUT_OF_MEMORY",
    ProgramCreationFailure = c"NVRTC_ERROR_PROGRAM_CREATION_FAILURE",
    InvalidInput = c"NVRTC_ERROR_INVALID_INPUT",
    InvalidProgram = c"NVRTC_ERROR_INVALID_PROGRAM",
    InvalidOption = c"NVRTC_ERROR_INVALID_OPTION",
    Compilation = c"NVRTC_ERROR_COMPILATION",
    BuiltinOperationFailure = c"NVRTC_ERROR_BUILTIN_OPERATION_FAILURE",
    NoNameExpressionsAfterCompilation = c"NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION",
    NoLoweredNamesBeforeCompilation = c"NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION",
    NameExpressionNotValid = c"NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID",
    InternalError = c"NVRTC_ERROR_INTERNAL_ERROR",
    TimeFileWriteFailed = c"NVRTC_ERROR_TIME_FILE_WRITE_FAILED",
    NoPchCreateAttempted = c"NVRTC_ERROR_NO_PCH_CREATE_ATTEMPTED",
    PchCreateHeapExhausted = c"NVRTC_ERROR_PCH_CREATE_HEAP_EXHAUSTED",
    PchCreate = c"NVRTC_ERROR_PCH_CREATE",
    Cancelled = c"NVRTC_ERROR_CANCELLED",
    TimeTraceFileWriteFailed = c"NVRTC_ERROR_TIME_TRACE_FILE_WRITE_FAILED",
    Busy = c"NVRTC_ERROR_BUSY",
}

/// The name of a status.
#[unsafe(no_mangle)]
pub extern "C" fn nvrtcGetErrorString(status: c_int) -> *const c_char {
    usize::try_from(status).ok().and_then(|index| NAMES.get(index)).unwrap_or(&c"NVRTC_ERROR unknown").as_ptr()
}

/// Runs the body of a C function.
pub fn status(body: impl FnOnce() -> Result<(), Status>) -> Status {
    body().err().unwrap_or(Status::Success)
}
