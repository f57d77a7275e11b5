//! The functions for precompiled headers and for NVIDIA's bundle of headers. raddle has neither, and they say so.

use std::ffi::{c_char, c_int, c_uint};

use crate::Status::{self, BuiltinOperationFailure, InvalidInput, InvalidProgram};
use crate::{Handle, Out, give, status};

/// Zero.
#[unsafe(no_mangle)]
pub extern "C" fn nvrtcGetPCHHeapSize(size: Out<usize>) -> Status {
    status(|| give(size, 0))
}

/// Changes nothing.
#[unsafe(no_mangle)]
pub extern "C" fn nvrtcSetPCHHeapSize(_: usize) -> Status {
    Status::Success
}

/// No compilation tries to make one.
#[unsafe(no_mangle)]
pub extern "C" fn nvrtcGetPCHCreateStatus(program: Option<&Handle>) -> Status {
    program.map_or(InvalidProgram, |_| Status::NoPchCreateAttempted)
}

/// Zero.
#[unsafe(no_mangle)]
pub extern "C" fn nvrtcGetPCHHeapSizeRequired(program: Option<&Handle>, size: Out<usize>) -> Status {
    status(|| program.ok_or(InvalidProgram).and_then(|_| give(size, 0)))
}

/// `nvrtcBundledHeadersInfo`.
#[derive(Default)]
#[repr(C)]
pub struct Bundle {
    is_available: c_int,
    sizes: [usize; 2],
    version: [c_int; 2],
    files: c_uint,
}

/// Says that there is no bundle.
#[unsafe(no_mangle)]
pub extern "C" fn nvrtcGetBundledHeadersInfo(bundle: Out<Bundle>, _: Out<*const c_char>) -> Status {
    status(|| give(bundle, Bundle::default()))
}

/// Fails, and writes nothing.
#[unsafe(no_mangle)]
pub extern "C" fn nvrtcInstallBundledHeaders(folder: *const c_char, _: c_uint, log: Out<*const c_char>) -> Status {
    no_bundle(folder, log)
}

/// Fails, and removes nothing.
#[unsafe(no_mangle)]
pub extern "C" fn nvrtcRemoveBundledHeaders(folder: *const c_char, log: Out<*const c_char>) -> Status {
    no_bundle(folder, log)
}

fn no_bundle(folder: *const c_char, log: Out<*const c_char>) -> Status {
    give(log, c"raddle has no bundle of NVIDIA's headers: its own are built in, and need no installing".as_ptr()).ok();
    if folder.is_null() { InvalidInput } else { BuiltinOperationFailure }
}
