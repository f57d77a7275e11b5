//! Runs kernels through any library that has the CUDA driver's C interface: NVIDIA's, or the simulator's.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::ptr::{self, null_mut};

use anyhow::{Context as _, Result, anyhow};

use crate::memo::Verdict;
use crate::project::Compiler;

/// Every checker is on, and every target runs. Callers have threads of their own.
const SIMULATOR_SETTINGS: [(&str, &str); 4] = [
    ("RADDLE_CHECKS", "all"),
    ("RADDLE_COMPUTE_CAPABILITY", "12.1"),
    ("RADDLE_STEP_LIMIT", "100000000"),
    ("RADDLE_THREADS", "1"),
];

/// A GPU's default leaves little room for recursion.
const STACK_BYTES: usize = 8 << 10;

/// One run of a kernel, with all that it reads.
#[derive(Clone)]
pub struct Launch {
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Dynamic shared memory.
    pub shared_bytes: u32,
    /// What each allocation holds at the start.
    pub buffers: Vec<Vec<u8>>,
    pub arguments: Vec<Argument>,
}

#[derive(Clone)]
pub enum Argument {
    /// The address of the buffer with this index.
    Buffer(usize),
    /// A number or an aggregate.
    Bytes(Vec<u8>),
}

type Handle = *mut c_void;

const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const COMPUTE_CAPABILITY_MINOR: c_int = 76;
const LIMIT_STACK_SIZE: c_int = 0;
const JIT_ERROR_LOG_BUFFER: c_int = 5;
const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: c_int = 6;

/// Declares the functions that are used. Each returns a status.
macro_rules! interface {
    ($($field:ident = $symbol:ident($($parameter:ty),*);)*) => {
        /// A loaded driver, and its first device.
        pub struct Driver {
            $($field: unsafe extern "C" fn($($parameter),*) -> c_int,)*
        }

        /// # Safety
        /// The library's functions have the types of `cuda.h`.
        unsafe fn bind(library: &'static libloading::Library) -> Result<Driver> {
            // SAFETY: the caller vouches for the types, and the library is never unloaded.
            unsafe { Ok(Driver { $($field: *library.get(stringify!($symbol).as_bytes())?,)* }) }
        }
    };
}

interface! {
    init = cuInit(c_uint);
    error_string = cuGetErrorString(c_int, *mut *const c_char);
    device_name = cuDeviceGetName(*mut u8, c_int, c_int);
    device_attribute = cuDeviceGetAttribute(*mut c_int, c_int, c_int);
    create_context = cuCtxCreate_v2(*mut Handle, c_uint, c_int);
    destroy_context = cuCtxDestroy_v2(Handle);
    set_limit = cuCtxSetLimit(c_int, usize);
    synchronize = cuCtxSynchronize();
    load_module = cuModuleLoadDataEx(*mut Handle, *const c_char, c_uint, *const c_int, *mut *mut c_void);
    find_function = cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    allocate = cuMemAlloc_v2(*mut u64, usize);
    free = cuMemFree_v2(u64);
    upload = cuMemcpyHtoD_v2(u64, *const u8, usize);
    download = cuMemcpyDtoH_v2(*mut u8, u64, usize);
    launch = cuLaunchKernel(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *const *const u8, *mut *mut c_void
    );
    launch_cooperative = cuLaunchCooperativeKernel(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *const *const u8
    );
}

impl Driver {
    /// Loads the simulator that was built with a compiler. It reports faults on standard error.
    /// Call this while the process has one thread.
    pub fn simulator(compiler: &Compiler) -> Result<Self> {
        for (name, value) in SIMULATOR_SETTINGS {
            // SAFETY: no other thread reads the environment.
            unsafe { std::env::set_var(name, value) };
        }
        Self::load(&compiler.library.with_file_name("libcuda.so"))
    }

    /// Loads a driver for the rest of the process's life. It is an error if it has no device.
    pub fn load(path: &Path) -> Result<Self> {
        // SAFETY: the user vouches that this is a CUDA driver.
        unsafe {
            let library = libloading::Library::new(path).with_context(|| format!("cannot load {}", path.display()))?;
            let driver = bind(Box::leak(Box::new(library)))?;
            driver.check((driver.init)(0)).map_err(|complaint| anyhow!("{}: {complaint}", path.display()))?;
            Ok(driver)
        }
    }

    /// The device's name, and its compute capability: 90 for `sm_90`.
    pub fn device(&self) -> Verdict<(String, u32)> {
        let (mut name, mut major, mut minor) = ([0; 256], 0, 0);
        // SAFETY: each call writes no more than it is given.
        unsafe {
            self.check((self.device_name)(name.as_mut_ptr(), name.len() as c_int, 0))?;
            self.check((self.device_attribute)(&mut major, COMPUTE_CAPABILITY_MAJOR, 0))?;
            self.check((self.device_attribute)(&mut minor, COMPUTE_CAPABILITY_MINOR, 0))?;
        }
        Ok((text(&name), (major * 10 + minor) as u32))
    }

    /// Loads a module into a new context, which is the calling thread's until the module is dropped.
    pub fn module(&self, ptx: &str) -> Verdict<Module<'_>> {
        let ptx = CString::new(ptx).map_err(|error| error.to_string())?;
        let (mut context, mut log) = (null_mut(), vec![0_u8; 4096]);
        let options = [JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
        // SAFETY: the text ends with a NUL, and the log has the size that its option says.
        unsafe {
            self.check((self.create_context)(&mut context, 0, 0))?;
            let mut module = Module { driver: self, context, handle: null_mut() };
            self.check((self.set_limit)(LIMIT_STACK_SIZE, STACK_BYTES))?;
            let status = (self.load_module)(&mut module.handle, ptx.as_ptr(), 2, options.as_ptr(), values.as_mut_ptr());
            self.check(status).map_err(|complaint| format!("{complaint}\n{}", text(&log)))?;
            Ok(module)
        }
    }

    fn check(&self, status: c_int) -> Verdict {
        if status == 0 {
            return Ok(());
        }
        let mut message = ptr::null();
        // SAFETY: the driver leaves the pointer null, or points it to a C string.
        let message = unsafe {
            (self.error_string)(status, &mut message);
            if message.is_null() { c"unknown" } else { CStr::from_ptr(message) }
        };
        Err(format!("{} (status {status})", message.to_string_lossy()))
    }
}

/// A module and its context. A fault spoils the context: after an error, load the module again.
pub struct Module<'a> {
    driver: &'a Driver,
    context: Handle,
    handle: Handle,
}

impl Module<'_> {
    /// Runs a kernel whose parameters match the launch's arguments, and returns what the buffers hold afterwards.
    pub fn run(&self, launch: &Launch) -> Verdict<Vec<Vec<u8>>> {
        self.run_as(launch, false)
    }

    /// The same, with the choice of a grid whose blocks may wait for each other.
    pub fn run_as(&self, launch: &Launch, is_cooperative: bool) -> Verdict<Vec<Vec<u8>>> {
        let driver = self.driver;
        let name = CString::new(launch.kernel.as_str()).map_err(|error| error.to_string())?;
        let (mut buffers, mut addresses) = (launch.buffers.clone(), vec![0_u64; launch.buffers.len()]);
        let (mut kernel, [gx, gy, gz], [bx, by, bz]) = (null_mut(), launch.grid, launch.block);
        // SAFETY: every copy has the size of its buffer, and the arguments outlive the launch.
        unsafe {
            driver.check((driver.find_function)(&mut kernel, self.handle, name.as_ptr()))?;
            for (address, buffer) in addresses.iter_mut().zip(&buffers) {
                driver.check((driver.allocate)(address, buffer.len()))?;
                driver.check((driver.upload)(*address, buffer.as_ptr(), buffer.len()))?;
            }
            let place = |argument: &Argument| match argument {
                Argument::Buffer(index) => ptr::from_ref(&addresses[*index]).cast(),
                Argument::Bytes(bytes) => bytes.as_ptr(),
            };
            let places: Vec<_> = launch.arguments.iter().map(place).collect();
            let (shared, stream, extra) = (launch.shared_bytes, null_mut(), null_mut());
            driver.check(if is_cooperative {
                (driver.launch_cooperative)(kernel, gx, gy, gz, bx, by, bz, shared, stream, places.as_ptr())
            } else {
                (driver.launch)(kernel, gx, gy, gz, bx, by, bz, shared, stream, places.as_ptr(), extra)
            })?;
            driver.check((driver.synchronize)())?;
            for (&address, buffer) in addresses.iter().zip(&mut buffers) {
                driver.check((driver.download)(buffer.as_mut_ptr(), address, buffer.len()))?;
                driver.check((driver.free)(address))?;
            }
        }
        Ok(buffers)
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: the context is live. Its module and its memory go with it.
        unsafe { (self.driver.destroy_context)(self.context) };
    }
}

fn text(buffer: &[u8]) -> String {
    CStr::from_bytes_until_nul(buffer).map_or(String::new(), |text| text.to_string_lossy().into_owned())
}
