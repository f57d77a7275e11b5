//! Runs kernels through any library that has the CUDA driver's C interface: NVIDIA's, or the simulator's.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::process::Command;
use std::ptr::{self, null_mut};
use std::sync::Mutex;

use anyhow::{Context as _, Result, anyhow};
use raddle_judges::{judge, ptxas};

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

pub type Handle = *mut c_void;

const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const COMPUTE_CAPABILITY_MINOR: c_int = 76;
const LIMIT_STACK_SIZE: c_int = 0;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: c_int = 8;
const JIT_ERROR_LOG_BUFFER: c_int = 5;
const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: c_int = 6;

/// Declares a struct of a driver's functions. Each returns a status.
macro_rules! interface {
    ($name:ident; $($field:ident = $symbol:ident($($parameter:ty),*);)*) => {
        struct $name {
            $($field: unsafe extern "C" fn($($parameter),*) -> std::ffi::c_int,)*
        }

        impl $name {
            /// # Safety
            /// The library's functions have the types of `cuda.h`.
            unsafe fn bind(library: &'static libloading::Library) -> anyhow::Result<Self> {
                // SAFETY: the caller vouches for the types, and the library is never unloaded.
                unsafe { Ok(Self { $($field: *library.get(stringify!($symbol).as_bytes())?,)* }) }
            }
        }
    };
}
pub(crate) use interface;

interface! {
    Functions;
    init = cuInit(c_uint);
    error_string = cuGetErrorString(c_int, *mut *const c_char);
    device_name = cuDeviceGetName(*mut u8, c_int, c_int);
    device_attribute = cuDeviceGetAttribute(*mut c_int, c_int, c_int);
    create_context = cuCtxCreate_v2(*mut Handle, c_uint, c_int);
    destroy_context = cuCtxDestroy_v2(Handle);
    set_context = cuCtxSetCurrent(Handle);
    set_limit = cuCtxSetLimit(c_int, usize);
    synchronize = cuCtxSynchronize();
    load_module = cuModuleLoadDataEx(*mut Handle, *const c_char, c_uint, *const c_int, *mut *mut c_void);
    unload_module = cuModuleUnload(Handle);
    find_function = cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    set_attribute = cuFuncSetAttribute(Handle, c_int, c_int);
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

/// A loaded driver, and its first device.
pub struct Driver {
    pub library: &'static libloading::Library,
    api: Functions,
    /// The GPU that the pinned ptxas assembles for. Without one, the driver is given PTX.
    assembles_for: Option<u32>,
    /// The addresses of the contexts that no module has. A GPU takes long to make one.
    idle_contexts: Mutex<Vec<usize>>,
}

impl Driver {
    /// Loads NVIDIA's driver. It gets machine code, since it may be too old for the pinned toolkit's PTX.
    pub fn gpu() -> Result<Self> {
        let driver = Self::load("libcuda.so.1".as_ref()).context("no GPU: this needs one, and NVIDIA's driver")?;
        let (_, capability) = driver.device().map_err(|complaint| anyhow!("no GPU: {complaint}"))?;
        Ok(Self { assembles_for: Some(capability), ..driver })
    }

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
            let library = &*Box::leak(Box::new(library));
            let driver =
                Self { library, api: Functions::bind(library)?, assembles_for: None, idle_contexts: Mutex::default() };
            driver.check((driver.api.init)(0)).map_err(|complaint| anyhow!("{}: {complaint}", path.display()))?;
            Ok(driver)
        }
    }

    /// The device's name, and its compute capability: 90 for `sm_90`.
    pub fn device(&self) -> Verdict<(String, u32)> {
        let (mut name, mut major, mut minor) = ([0; 256], 0, 0);
        // SAFETY: each call writes no more than it is given.
        unsafe {
            self.check((self.api.device_name)(name.as_mut_ptr(), name.len() as c_int, 0))?;
            self.check((self.api.device_attribute)(&mut major, COMPUTE_CAPABILITY_MAJOR, 0))?;
            self.check((self.api.device_attribute)(&mut minor, COMPUTE_CAPABILITY_MINOR, 0))?;
        }
        Ok((text(&name), (major * 10 + minor) as u32))
    }

    /// Loads a module into a context of its own, which is the calling thread's until the module is dropped.
    pub fn module(&self, ptx: &str) -> Verdict<Module<'_>> {
        self.load_image(&self.image(ptx)?)
    }

    /// What the driver is given for some PTX.
    pub fn image(&self, ptx: &str) -> Verdict<Vec<u8>> {
        let Some(capability) = self.assembles_for else { return Ok([ptx.as_bytes(), &[0]].concat()) };
        let suffix = if ptx.contains(&format!(".target sm_{capability}a")) { "a" } else { "" };
        let mut command = Command::new(ptxas());
        command.arg(format!("-arch=sm_{capability}{suffix}")).args(["-o", "/proc/self/fd/1", "-"]);
        Ok(judge(&mut command, ptx.as_bytes())?.stdout)
    }

    /// Like [`Self::module`], for what [`Self::image`] made.
    pub fn load_image(&self, image: &[u8]) -> Verdict<Module<'_>> {
        let mut module =
            Module { driver: self, context: self.context()?, handle: null_mut(), is_spoiled: Cell::new(true) };
        let mut log = vec![0_u8; 4096];
        let options = [JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
        // SAFETY: the image is whole, and the log has the size that its option says.
        let status = unsafe {
            (self.api.load_module)(&mut module.handle, image.as_ptr().cast(), 2, options.as_ptr(), values.as_mut_ptr())
        };
        self.check(status).map_err(|complaint| format!("{complaint}\n{}", text(&log)))?;
        module.is_spoiled.set(false);
        Ok(module)
    }

    /// Makes an idle or a new context the calling thread's.
    fn context(&self) -> Verdict<Handle> {
        let idle = self.idle_contexts.lock().expect("no thread panics with the lock").pop();
        let mut context = idle.map_or(null_mut(), ptr::with_exposed_provenance_mut);
        // SAFETY: an idle context is live.
        unsafe {
            if idle.is_some() {
                self.check((self.api.set_context)(context))?;
            } else {
                self.check((self.api.create_context)(&mut context, 0, 0))?;
                self.check((self.api.set_limit)(LIMIT_STACK_SIZE, STACK_BYTES))?;
            }
        }
        Ok(context)
    }

    /// Turns a status into a complaint.
    pub fn check(&self, status: c_int) -> Verdict {
        if status == 0 {
            return Ok(());
        }
        let mut message = ptr::null();
        // SAFETY: the driver leaves the pointer null, or points it to a C string.
        let message = unsafe {
            (self.api.error_string)(status, &mut message);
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
    is_spoiled: Cell<bool>,
}

/// What `cuLaunchKernel` takes besides the shape of the launch.
pub struct Call<'a> {
    pub kernel: Handle,
    pub arguments: &'a [*const u8],
}

impl Module<'_> {
    /// Runs a kernel whose parameters match the launch's arguments, and returns what the buffers hold afterwards.
    pub fn run(&self, launch: &Launch) -> Verdict<Vec<Vec<u8>>> {
        self.run_as(launch, false)
    }

    /// The same, with the choice of a grid whose blocks may wait for each other.
    pub fn run_as(&self, launch: &Launch, is_cooperative: bool) -> Verdict<Vec<Vec<u8>>> {
        let (driver, [gx, gy, gz], [bx, by, bz]) = (self.driver, launch.grid, launch.block);
        let (shared, stream, extra) = (launch.shared_bytes, null_mut(), null_mut());
        self.around(launch, |Call { kernel, arguments }| {
            // SAFETY: the arguments outlive the launch.
            driver.check(unsafe {
                if is_cooperative {
                    (driver.api.launch_cooperative)(kernel, gx, gy, gz, bx, by, bz, shared, stream, arguments.as_ptr())
                } else {
                    (driver.api.launch)(kernel, gx, gy, gz, bx, by, bz, shared, stream, arguments.as_ptr(), extra)
                }
            })
        })
    }

    /// Puts a launch's buffers on the device, lets `start` launch it, and returns what they hold afterwards.
    pub fn around(&self, launch: &Launch, start: impl FnOnce(Call) -> Verdict) -> Verdict<Vec<Vec<u8>>> {
        let (driver, was_spoiled) = (self.driver, self.is_spoiled.replace(true));
        let name = CString::new(launch.kernel.as_str()).map_err(|error| error.to_string())?;
        let (mut kernel, mut buffers) = (null_mut(), launch.buffers.clone());
        let mut addresses = vec![0_u64; buffers.len()];
        // SAFETY: every copy has the size of its buffer.
        unsafe {
            driver.check((driver.api.find_function)(&mut kernel, self.handle, name.as_ptr()))?;
            driver.check((driver.api.set_attribute)(
                kernel,
                MAX_DYNAMIC_SHARED_SIZE_BYTES,
                launch.shared_bytes as c_int,
            ))?;
            for (address, buffer) in addresses.iter_mut().zip(&buffers) {
                driver.check((driver.api.allocate)(address, buffer.len()))?;
                driver.check((driver.api.upload)(*address, buffer.as_ptr(), buffer.len()))?;
            }
            let place = |argument: &Argument| match argument {
                Argument::Buffer(index) => ptr::from_ref(&addresses[*index]).cast(),
                Argument::Bytes(bytes) => bytes.as_ptr(),
            };
            start(Call { kernel, arguments: &Vec::from_iter(launch.arguments.iter().map(place)) })?;
            driver.check((driver.api.synchronize)())?;
            for (&address, buffer) in addresses.iter().zip(&mut buffers) {
                driver.check((driver.api.download)(buffer.as_mut_ptr(), address, buffer.len()))?;
                driver.check((driver.api.free)(address))?;
            }
        }
        self.is_spoiled.set(was_spoiled);
        Ok(buffers)
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        let driver = self.driver;
        // SAFETY: the context and the module are live. A context takes its module and its memory with it.
        unsafe {
            if self.is_spoiled.get() || (driver.api.unload_module)(self.handle) != 0 {
                (driver.api.destroy_context)(self.context);
            } else {
                driver
                    .idle_contexts
                    .lock()
                    .expect("no thread panics with the lock")
                    .push(self.context.expose_provenance());
            }
        }
    }
}

fn text(buffer: &[u8]) -> String {
    CStr::from_bytes_until_nul(buffer).map_or(String::new(), |text| text.to_string_lossy().into_owned())
}
