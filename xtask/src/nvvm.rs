//! Drives any library that has libNVVM's C interface, with the calls that Numba makes.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr;

use anyhow::{Context, Result};

use crate::corpus::Job;
use crate::project::read;

pub type Program = *mut c_void;
pub type Lifetime = unsafe extern "C" fn(*mut Program) -> c_int;
type AddModule = unsafe extern "C" fn(Program, *const u8, usize, *const c_char) -> c_int;
pub type WithOptions = unsafe extern "C" fn(Program, c_int, *const *const c_char) -> c_int;

/// The pair of functions that hands out one of a program's texts.
pub struct Getter {
    pub size: unsafe extern "C" fn(Program, *mut usize) -> c_int,
    pub text: unsafe extern "C" fn(Program, *mut u8) -> c_int,
}

/// A loaded library.
pub struct Library {
    create: Lifetime,
    destroy: Lifetime,
    add: AddModule,
    add_lazily: AddModule,
    verify: WithOptions,
    compile: WithOptions,
    result: Getter,
    log: Getter,
}

/// A job in memory, so that reading files is no part of a measurement.
pub struct Input {
    pub modules: Vec<(CString, Vec<u8>)>,
    pub options: Vec<CString>,
}

impl Input {
    pub fn read(job: &Job) -> Result<Self> {
        // Modules are named by position, so that text and bitcode differ in nothing but their contents.
        let modules = job.modules.iter().enumerate();
        let modules = modules.map(|(number, path)| Ok((CString::new(format!("module {number}"))?, read(path)?)));
        let options = job.options.iter().map(|option| CString::new(option.as_str()));
        Ok(Self { modules: modules.collect::<Result<_>>()?, options: options.collect::<Result<_, _>>()? })
    }
}

pub fn read_libdevice() -> Result<Vec<u8>> {
    read(&raddle_judges::libdevice())
}

impl Library {
    /// Loads a library for the rest of the process's life.
    pub fn load(path: &Path) -> Result<Self> {
        // SAFETY: the user vouches that this is a libNVVM, whose functions have the types of `nvvm.h`.
        // The library is never unloaded, so the pointers stay valid.
        unsafe {
            let library = libloading::Library::new(path).with_context(|| format!("cannot load {}", path.display()))?;
            let library = Box::leak(Box::new(library));
            Ok(Self {
                create: *library.get(b"nvvmCreateProgram")?,
                destroy: *library.get(b"nvvmDestroyProgram")?,
                add: *library.get(b"nvvmAddModuleToProgram")?,
                add_lazily: *library.get(b"nvvmLazyAddModuleToProgram")?,
                verify: *library.get(b"nvvmVerifyProgram")?,
                compile: *library.get(b"nvvmCompileProgram")?,
                result: Getter {
                    size: *library.get(b"nvvmGetCompiledResultSize")?,
                    text: *library.get(b"nvvmGetCompiledResult")?,
                },
                log: Getter {
                    size: *library.get(b"nvvmGetProgramLogSize")?,
                    text: *library.get(b"nvvmGetProgramLog")?,
                },
            })
        }
    }

    /// Returns the PTX, or the log of a refusal.
    pub fn compile(&self, input: &Input, libdevice: &[u8]) -> Result<Vec<u8>, String> {
        let options: Vec<_> = input.options.iter().map(|option| option.as_ptr()).collect();
        let count = options.len() as c_int;
        let mut program = ptr::null_mut();
        // SAFETY: the program is used between its creation and its destruction, and every buffer outlives it.
        unsafe {
            succeeded((self.create)(&mut program)).map_err(|status| format!("no program: status {status}"))?;
            let steps = || {
                for (name, module) in &input.modules {
                    succeeded((self.add)(program, module.as_ptr(), module.len(), name.as_ptr()))?;
                }
                succeeded((self.verify)(program, count, options.as_ptr()))?;
                succeeded((self.add_lazily)(program, libdevice.as_ptr(), libdevice.len(), c"libdevice".as_ptr()))?;
                succeeded((self.compile)(program, count, options.as_ptr()))?;
                self.result.get(program)
            };
            let result = steps().map_err(|status| self.log.complaint(program, status));
            (self.destroy)(&mut program);
            result
        }
    }
}

impl Getter {
    /// # Safety
    /// `program` is a live program of the getter's library.
    pub unsafe fn get(&self, program: Program) -> Result<Vec<u8>, c_int> {
        let mut size = 0;
        // SAFETY: the program is live.
        succeeded(unsafe { (self.size)(program, &mut size) })?;
        let mut text = vec![0; size.max(1)];
        // SAFETY: the buffer has the size that the library asked for.
        succeeded(unsafe { (self.text)(program, text.as_mut_ptr()) })?;
        text.pop_if(|last| *last == 0);
        Ok(text)
    }

    /// A failure in words, from the getter of the log.
    ///
    /// # Safety
    /// As for [`Self::get`].
    pub unsafe fn complaint(&self, program: Program, status: c_int) -> String {
        // SAFETY: the program is live.
        let log = unsafe { self.get(program) }.unwrap_or_default();
        format!("{}\n(status {status})", String::from_utf8_lossy(&log).trim_end())
    }
}

pub fn succeeded(status: c_int) -> Result<(), c_int> {
    if status == 0 { Ok(()) } else { Err(status) }
}
