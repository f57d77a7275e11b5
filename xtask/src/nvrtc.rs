//! Drives any library that has NVRTC's C interface, with the calls that tinygrad makes.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int};
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::{Context, Result};

use crate::nvvm::{Getter, Input, Lifetime, Program, WithOptions, succeeded};

type Strings = *const *const c_char;
type Create = unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int;

/// A loaded library.
pub struct Library {
    create: Create,
    destroy: Lifetime,
    compile: WithOptions,
    ptx: Getter,
    log: Getter,
}

/// tinygrad's options, with two changes that leave NVRTC only the work that we do too.
///
/// With tinygrad's `sm_90` it would also assemble. Where there is a driver, it would remember its results.
pub fn tinygrads_options() -> Vec<String> {
    let headers = format!("-I{}", raddle_judges::in_toolkit("include").display());
    ["--gpu-architecture=compute_90", &headers, "--minimal", "--no-cache"].map(str::to_owned).into()
}

impl Library {
    /// Loads a library for the rest of the process's life.
    pub fn load(path: &Path) -> Result<Self> {
        // SAFETY: the user vouches that this is an NVRTC, whose functions have the types of `nvrtc.h`.
        // The library is never unloaded, so the pointers stay valid.
        unsafe {
            let library = libloading::Library::new(path).with_context(|| format!("cannot load {}", path.display()))?;
            let library = Box::leak(Box::new(library));
            Ok(Self {
                create: *library.get(b"nvrtcCreateProgram")?,
                destroy: *library.get(b"nvrtcDestroyProgram")?,
                compile: *library.get(b"nvrtcCompileProgram")?,
                ptx: Getter { size: *library.get(b"nvrtcGetPTXSize")?, text: *library.get(b"nvrtcGetPTX")? },
                log: Getter {
                    size: *library.get(b"nvrtcGetProgramLogSize")?,
                    text: *library.get(b"nvrtcGetProgramLog")?,
                },
            })
        }
    }

    /// Returns the PTX of the input's one file, or the log of a refusal.
    pub fn compile(&self, input: &Input) -> Result<Vec<u8>, String> {
        let source = CString::new(&*input.modules[0].1).map_err(|error| error.to_string())?;
        let options = Vec::from_iter(input.options.iter().map(|option| option.as_ptr()));
        let mut program = null_mut();
        // SAFETY: the program is used between its creation and its destruction, and every string outlives it.
        unsafe {
            succeeded((self.create)(&mut program, source.as_ptr(), c"kernel.cu".as_ptr(), 0, null(), null()))
                .map_err(|status| format!("no program: status {status}"))?;
            let compiled = succeeded((self.compile)(program, options.len() as c_int, options.as_ptr()));
            let ptx = compiled.and_then(|()| self.ptx.get(program));
            let result = ptx.map_err(|status| self.log.complaint(program, status));
            (self.destroy)(&mut program);
            result
        }
    }
}
