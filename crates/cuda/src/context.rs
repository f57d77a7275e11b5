//! Contexts, and each thread's stack of them. All share the device's memory: a context only says who frees what.

use crate::boundary::{Lasting, Out, lasting, require};
use crate::device::Ordinal;
use crate::driver::{self, Driver, Handle};
use crate::status::{Result, Status};

/// The defaults of `CUlimit`: stack, `printf` buffer, heap, launch depth, pending launches, L2 fetch and persisting L2.
const LIMITS: [usize; 7] = [1 << 10, 1 << 20, 8 << 20, 2, 2048, 64, 0];

/// Its settings are remembered for the client, and bind no kernel.
pub struct Context {
    flags: u32,
    limits: [usize; LIMITS.len()],
    cache_preference: u32,
    /// How many hold the primary context.
    pub holders: usize,
    /// Where `cuMemAllocAsync` allocates. The primary context keeps this for the device.
    pub pool: Handle,
}

impl Default for Context {
    fn default() -> Self {
        Self { flags: 0, limits: LIMITS, cache_preference: 0, holders: 0, pool: Handle::DEFAULT_POOL }
    }
}

thread_local! {
    static STACK: Lasting<Vec<Handle>> = const { lasting(Vec::new()) };
}

entry_points!(
    fn cuDevicePrimaryCtxRetain(context: Out<Handle>, device: Ordinal) -> Result {
        context.set(Handle::PRIMARY_CONTEXT)?;
        with_primary(device, |primary| primary.holders += 1)
    }

    fn cuDevicePrimaryCtxRelease_v2(device: Ordinal) -> Result {
        device.check()?;
        let mut driver = Driver::lock()?;
        let holders = &mut driver.contexts.get(Handle::PRIMARY_CONTEXT)?.holders;
        *holders = holders.checked_sub(1).ok_or(Status::INVALID_CONTEXT)?;
        if *holders == 0 {
            driver.clear(Handle::PRIMARY_CONTEXT);
        }
        Ok(())
    }

    fn cuDevicePrimaryCtxReset_v2(device: Ordinal) -> Result {
        with_primary(device, |primary| *primary = Context { holders: primary.holders, ..Context::default() })?;
        Driver::lock()?.clear(Handle::PRIMARY_CONTEXT);
        Ok(())
    }

    fn cuDevicePrimaryCtxSetFlags_v2(device: Ordinal, flags: u32) -> Result {
        with_primary(device, |primary| primary.flags = flags)
    }

    fn cuDevicePrimaryCtxGetState(device: Ordinal, flags: Out<u32>, is_active: Out<i32>) -> Result {
        with_primary(device, |primary| flags.set(primary.flags).and(is_active.set((primary.holders > 0).into())))?
    }

    fn cuCtxCreate_v2(context: Out<Handle>, flags: u32, device: Ordinal) -> Result {
        context.make(|| create(flags, device))
    }

    fn cuCtxCreate_v3(context: Out<Handle>, _: usize, affinities: i32, flags: u32, device: Ordinal) -> Result {
        context.make(|| if affinities == 0 { create(flags, device) } else { Err(Status::UNSUPPORTED_EXEC_AFFINITY) })
    }

    fn cuCtxCreate_v4(context: Out<Handle>, extras: Option<&Extras>, flags: u32, device: Ordinal) -> Result {
        let is_plain = extras.is_none_or(|extras| extras.affinities == 0 && extras.graphics == 0);
        context.make(|| if is_plain { create(flags, device) } else { Err(Status::NOT_SUPPORTED) })
    }

    fn cuCtxDestroy_v2(context: Handle) -> Result {
        let mut driver = Driver::lock()?;
        if context == Handle::PRIMARY_CONTEXT || driver.contexts.remove(context).is_err() {
            return Err(Status::INVALID_CONTEXT);
        }
        driver.clear(context);
        with_stack(|stack| stack.pop_if(|top| *top == context));
        Ok(())
    }

    fn cuCtxPushCurrent_v2(context: Handle) -> Result {
        check(context)?;
        with_stack(|stack| stack.push(context));
        Ok(())
    }

    fn cuCtxPopCurrent_v2(context: Out<Handle>) -> Result {
        context.offer(with_stack(Vec::pop).ok_or(Status::INVALID_CONTEXT)?);
        Ok(())
    }

    fn cuCtxSetCurrent(context: Handle) -> Result {
        let top = (context != Handle::NULL).then(|| check(context)).transpose()?;
        with_stack(|stack| {
            stack.pop();
            stack.extend(top);
        });
        Ok(())
    }

    fn cuCtxGetCurrent(context: Out<Handle>) -> Result {
        driver::require_initialized()?;
        context.set(current().unwrap_or(Handle::NULL))
    }

    fn cuCtxGetDevice(device: Out<Ordinal>) -> Result {
        or_current(Handle::NULL).and_then(|_| device.set(Ordinal::ONLY))
    }

    fn cuCtxGetDevice_v2(device: Out<Ordinal>, context: Handle) -> Result {
        or_current(context).and_then(|_| device.set(Ordinal::ONLY))
    }

    fn cuCtxGetId(context: Handle, id: Out<u64>) -> Result {
        id.set(or_current(context)?.0 as u64)
    }

    fn cuCtxGetApiVersion(context: Handle, version: Out<u32>) -> Result {
        // The last change to the interface of contexts.
        or_current(context).and_then(|_| version.set(3020))
    }

    fn cuCtxSynchronize() -> Result {
        or_current(Handle::NULL).map(drop)
    }

    fn cuCtxSynchronize_v2(context: Handle) -> Result {
        or_current(context).map(drop)
    }

    fn cuCtxGetFlags(flags: Out<u32>) -> Result {
        flags.set(with_current(|context| context.flags)?)
    }

    fn cuCtxSetFlags(flags: u32) -> Result {
        require(flags <= 0xff)?;
        with_current(|context| context.flags = flags)
    }

    fn cuCtxGetLimit(value: Out<usize>, limit: u32) -> Result {
        value.set(*with_current(|context| context.limits)?.get(limit as usize).ok_or(Status::UNSUPPORTED_LIMIT)?)
    }

    fn cuCtxSetLimit(limit: u32, value: usize) -> Result {
        with_current(|context| context.limits.get_mut(limit as usize).map(|limit| *limit = value))?
            .ok_or(Status::UNSUPPORTED_LIMIT)
    }

    fn cuCtxGetCacheConfig(preference: Out<u32>) -> Result {
        preference.set(with_current(|context| context.cache_preference)?)
    }

    fn cuCtxSetCacheConfig(preference: u32) -> Result {
        check_cache_preference(preference)?;
        with_current(|context| context.cache_preference = preference)
    }

    fn cuCtxGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) -> Result {
        least.offer(0);
        greatest.offer(0);
        or_current(Handle::NULL).map(drop)
    }

    /// There is no outside profiler to tell, as on a GPU when none is attached.
    fn cuProfilerStart() -> Result {
        or_current(Handle::NULL).map(drop)
    }

    fn cuProfilerStop() -> Result {
        or_current(Handle::NULL).map(drop)
    }
);

/// `CUctxCreateParams`.
#[repr(C)]
pub struct Extras {
    _affinity_list: usize,
    affinities: i32,
    graphics: usize,
}

/// This thread's current context, which may have been destroyed.
pub fn current() -> Option<Handle> {
    with_stack(|stack| stack.last().copied())
}

/// A live context: the one named, or the current one for null.
pub fn or_current(context: Handle) -> Result<Handle> {
    if context == Handle::NULL { Driver::in_context().map(|(_, context)| context) } else { check(context) }
}

/// Checks a `CUfunc_cache`.
pub fn check_cache_preference(preference: u32) -> Result {
    require(preference < 4)
}

fn check(context: Handle) -> Result<Handle> {
    Driver::lock()?.contexts.get(context).map(|_| context).map_err(|_| Status::INVALID_CONTEXT)
}

fn create(flags: u32, device: Ordinal) -> Result<Handle> {
    device.check()?;
    let context = Driver::lock()?.contexts.add(Context { flags, ..Context::default() });
    with_stack(|stack| stack.push(context));
    Ok(context)
}

fn with_stack<T>(work: impl FnOnce(&mut Vec<Handle>) -> T) -> T {
    STACK.with(|stack| work(&mut stack.borrow_mut()))
}

fn with_current<T>(work: impl FnOnce(&mut Context) -> T) -> Result<T> {
    let (mut driver, context) = Driver::in_context()?;
    driver.contexts.get(context).map(work)
}

pub fn with_primary<T>(device: Ordinal, work: impl FnOnce(&mut Context) -> T) -> Result<T> {
    device.check()?;
    Driver::lock()?.contexts.get(Handle::PRIMARY_CONTEXT).map(work)
}
