//! Times a launch on a GPU.
//!
//! The launch is repeated in a graph between two events, so that the host's time to start it does not count.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_uint, c_void};
use std::ptr::null_mut;

use anyhow::Result;

use crate::driver::{Call, Driver, Handle, Launch, Module, interface};
use crate::memo::Verdict;

const REPEATS: u32 = 10;
/// The first also warms the caches and the clocks.
const ROUNDS: usize = 7;
const CAPTURE_THREAD_LOCAL: c_int = 1;

interface! {
    Functions;
    create_stream = cuStreamCreate(*mut Handle, c_uint);
    destroy_stream = cuStreamDestroy_v2(Handle);
    begin_capture = cuStreamBeginCapture_v2(Handle, c_int);
    end_capture = cuStreamEndCapture(Handle, *mut Handle);
    launch = cuLaunchKernel(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *const *const u8, *mut *mut c_void
    );
    instantiate = cuGraphInstantiateWithFlags(*mut Handle, Handle, u64);
    launch_graph = cuGraphLaunch(Handle, Handle);
    destroy_graph = cuGraphDestroy(Handle);
    destroy_instance = cuGraphExecDestroy(Handle);
    create_event = cuEventCreate(*mut Handle, c_uint);
    destroy_event = cuEventDestroy_v2(Handle);
    record = cuEventRecord(Handle, Handle);
    wait = cuEventSynchronize(Handle);
    elapsed = cuEventElapsedTime(*mut f32, Handle, Handle);
}

pub struct Stopwatch<'a> {
    driver: &'a Driver,
    api: Functions,
}

impl<'a> Stopwatch<'a> {
    pub fn new(driver: &'a Driver) -> Result<Self> {
        // SAFETY: it is a CUDA driver.
        Ok(Self { driver, api: unsafe { Functions::bind(driver.library)? } })
    }

    /// The microseconds of one launch, in the best round. Each repeat finds what the one before left in memory.
    pub fn time(&self, module: &Module, launch: &Launch) -> Verdict<f64> {
        let (api, check) = (&self.api, |status| self.driver.check(status));
        let [mut stream, mut graph, mut instance, mut start, mut end] = [null_mut(); 5];
        let ([gx, gy, gz], [bx, by, bz], shared) = (launch.grid, launch.block, launch.shared_bytes);
        let mut best = f32::INFINITY;
        // SAFETY: each handle is made before its use. After an error they go with the spoiled context.
        module.around(launch, |Call { kernel, arguments }| unsafe {
            check((api.create_stream)(&mut stream, 0))?;
            check((api.begin_capture)(stream, CAPTURE_THREAD_LOCAL))?;
            let launch =
                |_| (api.launch)(kernel, gx, gy, gz, bx, by, bz, shared, stream, arguments.as_ptr(), null_mut());
            let launched = (0..REPEATS).map(launch).try_for_each(check);
            launched.and(check((api.end_capture)(stream, &mut graph)))?;
            check((api.instantiate)(&mut instance, graph, 0))?;
            check((api.create_event)(&mut start, 0))?;
            check((api.create_event)(&mut end, 0))?;
            for _ in 0..ROUNDS {
                let mut milliseconds = 0.0;
                check((api.record)(start, stream))?;
                check((api.launch_graph)(instance, stream))?;
                check((api.record)(end, stream))?;
                check((api.wait)(end))?;
                check((api.elapsed)(&mut milliseconds, start, end))?;
                best = best.min(milliseconds);
            }
            check((api.destroy_event)(start))?;
            check((api.destroy_event)(end))?;
            check((api.destroy_instance)(instance))?;
            check((api.destroy_graph)(graph))?;
            check((api.destroy_stream)(stream))
        })?;
        Ok(f64::from(best) * 1000.0 / f64::from(REPEATS))
    }
}
