//! The driver's state, behind one lock, and the handles that name its objects.

use std::process;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use raddle_sim::Device;
use rustc_hash::FxHashMap;

use crate::boundary::{Out, require};
use crate::context::{self, Context};
use crate::function::Function;
use crate::link::Linker;
use crate::memory::Allocation;
use crate::module::Module;
use crate::pool::Pool;
use crate::status::{Result, Status};
use crate::stream::{Event, Stream};
use crate::{report, settings};

/// The version of `cuda.h` that this library follows.
pub const VERSION: i32 = 13050;

/// The process that called `cuInit`. As with NVIDIA's driver, a forked child cannot go on: the lock may be held.
static INITIALIZED_BY: AtomicU32 = AtomicU32::new(0);

entry_points!(
    fn cuInit(flags: u32) -> Result {
        require(flags == 0)?;
        settings::current().map_err(|message| report::complain(Status::INVALID_VALUE, &message))?;
        let _ = INITIALIZED_BY.compare_exchange(0, process::id(), Relaxed, Relaxed);
        require_initialized()
    }

    fn cuDriverGetVersion(version: Out<i32>) -> Result {
        version.set(VERSION)
    }
);

pub fn require_initialized() -> Result {
    if INITIALIZED_BY.load(Relaxed) == process::id() { Ok(()) } else { Err(Status::NOT_INITIALIZED) }
}

/// Everything that clients have made. Launches, copies and callbacks run without the lock.
#[derive(Default)]
pub struct Driver {
    pub device: Device,
    /// By first address. Modules' variables, and what kernels allocate, are known to the device alone.
    pub allocations: FxHashMap<u64, Allocation>,
    pub contexts: Table<Context>,
    pub modules: Table<Module>,
    pub functions: Table<Function>,
    pub linkers: Table<Linker>,
    pub streams: Table<Stream>,
    pub events: Table<Event>,
    pub pools: Table<Pool>,
}

impl Driver {
    pub fn lock() -> Result<MutexGuard<'static, Self>> {
        static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| {
            let mut driver = Driver::default();
            driver.contexts.0.insert(Handle::PRIMARY_CONTEXT, Context::default());
            driver.pools.0.insert(Handle::DEFAULT_POOL, Pool::default());
            Mutex::new(driver)
        });
        require_initialized()?;
        Ok(DRIVER.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Locks the driver for a call that needs a current context, and names that context.
    pub fn in_context() -> Result<(MutexGuard<'static, Self>, Handle)> {
        let mut driver = Self::lock()?;
        let context = context::current().ok_or(Status::INVALID_CONTEXT)?;
        driver.contexts.get(context).map_err(|_| Status::CONTEXT_IS_DESTROYED)?;
        Ok((driver, context))
    }

    /// Destroys all that a context owns.
    pub fn clear(&mut self, context: Handle) {
        for (address, _) in self.allocations.extract_if(|_, allocation| allocation.context == Some(context)) {
            let _ = self.device.free(address);
        }
        self.modules.0.retain(|_, module| module.context != Some(context));
        self.functions.0.retain(|_, function| self.modules.0.contains_key(&function.module));
        self.streams.0.retain(|_, stream| stream.context != context);
        self.events.0.retain(|_, event| event.context != context);
    }
}

/// What C sees as a pointer to an opaque object. No number is used twice, so a stale handle is always noticed.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct Handle(pub usize);

impl Handle {
    pub const NULL: Self = Self(0);
    pub const PRIMARY_CONTEXT: Self = Self(0x100);
    pub const DEFAULT_POOL: Self = Self(0x200);

    fn fresh() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
        Self(NEXT.fetch_add(0x10, Relaxed))
    }
}

/// The live objects of one kind.
pub struct Table<T>(FxHashMap<Handle, T>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T> Table<T> {
    pub fn add(&mut self, object: T) -> Handle {
        let handle = Handle::fresh();
        self.0.insert(handle, object);
        handle
    }

    pub fn get(&mut self, handle: Handle) -> Result<&mut T> {
        self.0.get_mut(&handle).ok_or(Status::INVALID_HANDLE)
    }

    pub fn remove(&mut self, handle: Handle) -> Result<T> {
        self.0.remove(&handle).ok_or(Status::INVALID_HANDLE)
    }
}
