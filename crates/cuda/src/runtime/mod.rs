//! The common part of `cuda_runtime_api.h`, over this driver.
//!
//! NVIDIA's `libcudart` needs tables that only NVIDIA's driver has. Where this library is preloaded, these functions hide
//! their namesakes. Statuses, handles and most arguments mean the same in both interfaces, so most only pass a call on.

/// Exports functions that return a [`Result`], each also under its other names, such as that for per-thread default streams.
macro_rules! runtime {
    ($(fn $name:ident $(| $alias:ident)* ($($parameter:ident: $type:ty),* $(,)?) $body:block)*) => {
        $(runtime!(@each [$name $($alias)*] ($($parameter: $type),*) $body);)*
    };
    (@each [$($name:ident)*] $parameters:tt $body:block) => { $(runtime!(@one $name $parameters $body);)* };
    (@one $name:ident ($($parameter:ident: $type:ty),*) $body:block) => {
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, clippy::too_many_arguments)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> $crate::status::Status {
            // SAFETY: the runtime asks of its clients what the driver does.
            $crate::runtime::call(|| unsafe { $body })
        }
    };
}

/// Exports functions that differ from the driver's in their names alone.
macro_rules! forward {
    ($($name:ident $(| $alias:ident)? ($($parameter:ident: $type:ty),*) => $driver:path;)*) => {
        runtime!($(fn $name $(| $alias)? ($($parameter: $type),*) { $driver($($parameter),*).into() })*);
    };
}

mod calls;
#[cfg(target_os = "linux")]
mod nvidias;
mod program;
mod properties;

#[cfg(target_os = "linux")]
pub use nvidias::may_do_without_tables;

use std::cell::Cell;
use std::sync::{Mutex, Once, PoisonError};

use crate::boundary::contain;
use crate::driver::Handle;
use crate::status::{Result, Status};
use crate::{context, driver};

/// A kernel's fault. Programs look for one when they synchronize, so as on a GPU it fails every later call.
static FAULT: Mutex<Result> = Mutex::new(Ok(()));

thread_local! {
    static LAST_ERROR: Cell<Status> = const { Cell::new(Status::SUCCESS) };
}

fn fault() -> Result {
    *FAULT.lock().unwrap_or_else(PoisonError::into_inner)
}

fn set_fault(fault: Result) {
    *FAULT.lock().unwrap_or_else(PoisonError::into_inner) = fault;
}

/// Runs an entry point's body in a context, and remembers its failure.
fn call(body: impl FnOnce() -> Result) -> Status {
    let status = contain(|| fault().and_then(|()| enter()).and_then(|()| body()));
    if status != Status::SUCCESS {
        LAST_ERROR.set(status);
    }
    status
}

/// The runtime holds the primary context, and a thread with none gets that.
fn enter() -> Result {
    static HELD: Once = Once::new();
    // SAFETY: the call takes no pointer.
    Result::from(unsafe { driver::cuInit(0) })?;
    HELD.call_once(|| _ = context::with_primary(crate::device::Ordinal::ONLY, |primary| primary.holders += 1));
    // SAFETY: nor does this.
    context::current().map_or_else(|| unsafe { context::cuCtxSetCurrent(Handle::PRIMARY_CONTEXT) }.into(), |_| Ok(()))
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetLastError() -> Status {
    fault().err().unwrap_or(LAST_ERROR.replace(Status::SUCCESS))
}

#[unsafe(no_mangle)]
extern "C" fn cudaPeekAtLastError() -> Status {
    fault().err().unwrap_or(LAST_ERROR.get())
}

#[unsafe(no_mangle)]
extern "C" fn cudaDeviceReset() -> Status {
    set_fault(Ok(()));
    LAST_ERROR.set(Status::SUCCESS);
    call(|| {
        // SAFETY: the call takes no pointer.
        program::unload_all().and(unsafe { context::cuDevicePrimaryCtxReset_v2(crate::device::Ordinal::ONLY) }.into())
    })
}
