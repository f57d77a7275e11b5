//! Streams, events and callbacks. No work is ever pending, so nothing waits, and a callback runs at once.

use std::ffi::c_void;
use std::time::Instant;

use crate::boundary::{Out, require};
use crate::context;
use crate::device::Ordinal;
use crate::driver::{Driver, Handle};
use crate::status::{Result, Status};

/// The handles up to this one name default streams: null, the legacy one, and the thread's own.
const LAST_DEFAULT_STREAM: usize = 2;
const NON_BLOCKING: u32 = 1;
const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;
const NOT_CAPTURING: u32 = 0;

#[derive(Clone, Copy)]
pub struct Stream {
    pub context: Handle,
    flags: u32,
}

pub struct Event {
    pub context: Handle,
    is_timed: bool,
    recorded: Option<Instant>,
}

pub type Callback = unsafe extern "C" fn(stream: Handle, status: Status, data: *mut c_void);
pub type HostFunction = unsafe extern "C" fn(data: *mut c_void);

entry_points!(
    fn cuStreamCreate(stream: Out<Handle>, flags: u32) -> Result {
        stream.make(|| create(flags))
    }

    /// The range of priorities holds only zero.
    fn cuStreamCreateWithPriority(stream: Out<Handle>, flags: u32, _priority: i32) -> Result {
        stream.make(|| create(flags))
    }

    fn cuStreamDestroy_v2(stream: Handle) -> Result {
        Driver::lock()?.streams.remove(stream).map(drop)
    }

    fn cuStreamSynchronize(stream: Handle) -> Result {
        find(stream).map(drop)
    }

    fn cuStreamQuery(stream: Handle) -> Result {
        find(stream).map(drop)
    }

    fn cuStreamWaitEvent(stream: Handle, event: Handle, _flags: u32) -> Result {
        find(stream).and(check_event(event))
    }

    fn cuStreamGetFlags(stream: Handle, flags: Out<u32>) -> Result {
        flags.set(find(stream)?.flags)
    }

    fn cuStreamGetPriority(stream: Handle, priority: Out<i32>) -> Result {
        find(stream).and_then(|_| priority.set(0))
    }

    fn cuStreamGetId(stream: Handle, id: Out<u64>) -> Result {
        find(stream).and_then(|_| id.set(stream.0.max(1) as u64))
    }

    fn cuStreamGetDevice(stream: Handle, device: Out<Ordinal>) -> Result {
        find(stream).and_then(|_| device.set(Ordinal::ONLY))
    }

    fn cuStreamGetCtx(stream: Handle, context: Out<Handle>) -> Result {
        context.set(find(stream)?.context)
    }

    fn cuStreamGetCtx_v2(stream: Handle, context: Out<Handle>, green_context: Out<Handle>) -> Result {
        context.offer(find(stream)?.context);
        green_context.offer(Handle::NULL);
        Ok(())
    }

    fn cuStreamIsCapturing(stream: Handle, state: Out<u32>) -> Result {
        find(stream).and_then(|_| state.set(NOT_CAPTURING))
    }

    /// The parameters that follow are written only during a capture.
    fn cuStreamGetCaptureInfo_v2(stream: Handle, state: Out<u32>) -> Result {
        find(stream).and_then(|_| state.set(NOT_CAPTURING))
    }

    fn cuStreamGetCaptureInfo_v3(stream: Handle, state: Out<u32>) -> Result {
        find(stream).and_then(|_| state.set(NOT_CAPTURING))
    }

    fn cuThreadExchangeStreamCaptureMode(mode: Option<&mut u32>) -> Result {
        thread_local!(static MODE: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
        mode.map(|mode| *mode = MODE.replace(*mode)).ok_or(Status::INVALID_VALUE)
    }

    fn cuStreamAddCallback(stream: Handle, callback: Option<Callback>, data: *mut c_void, flags: u32) -> Result {
        find(stream).and(require(flags == 0))?;
        // SAFETY: the client gave the function and its data together.
        callback.map(|callback| unsafe { callback(stream, Status::SUCCESS, data) }).ok_or(Status::INVALID_VALUE)
    }

    fn cuLaunchHostFunc(stream: Handle, function: Option<HostFunction>, data: *mut c_void) -> Result {
        find(stream)?;
        // SAFETY: the client gave the function and its data together.
        function.map(|function| unsafe { function(data) }).ok_or(Status::INVALID_VALUE)
    }

    fn cuLaunchHostFunc_v2(stream: Handle, function: Option<HostFunction>, data: *mut c_void, _wait: u32) -> Result {
        find(stream)?;
        // SAFETY: the client gave the function and its data together.
        function.map(|function| unsafe { function(data) }).ok_or(Status::INVALID_VALUE)
    }

    fn cuEventCreate(event: Out<Handle>, flags: u32) -> Result {
        let (mut driver, context) = Driver::in_context()?;
        require(flags < 8)?;
        if flags & INTERPROCESS != 0 {
            return Err(Status::NOT_SUPPORTED);
        }
        event.make(|| Ok(driver.events.add(Event { context, is_timed: flags & DISABLE_TIMING == 0, recorded: None })))
    }

    fn cuEventDestroy_v2(event: Handle) -> Result {
        Driver::lock()?.events.remove(event).map(drop)
    }

    fn cuEventRecord(event: Handle, stream: Handle) -> Result {
        find(stream).and_then(|_| record(event))
    }

    fn cuEventRecordWithFlags(event: Handle, stream: Handle, _flags: u32) -> Result {
        find(stream).and_then(|_| record(event))
    }

    fn cuCtxRecordEvent(context: Handle, event: Handle) -> Result {
        context::or_current(context).and_then(|_| record(event))
    }

    fn cuCtxWaitEvent(context: Handle, event: Handle) -> Result {
        context::or_current(context).and(check_event(event))
    }

    fn cuEventQuery(event: Handle) -> Result {
        check_event(event)
    }

    fn cuEventSynchronize(event: Handle) -> Result {
        check_event(event)
    }

    fn cuEventElapsedTime(milliseconds: Out<f32>, start: Handle, end: Handle) -> Result {
        milliseconds.set(elapsed(start, end)?)
    }

    fn cuEventElapsedTime_v2(milliseconds: Out<f32>, start: Handle, end: Handle) -> Result {
        milliseconds.set(elapsed(start, end)?)
    }
);

/// A live stream. A default stream is that of the current context.
pub fn find(stream: Handle) -> Result<Stream> {
    if stream.0 <= LAST_DEFAULT_STREAM {
        return Ok(Stream { context: context::or_current(Handle::NULL)?, flags: 0 });
    }
    Driver::lock()?.streams.get(stream).copied()
}

fn create(flags: u32) -> Result<Handle> {
    let (mut driver, context) = Driver::in_context()?;
    require(flags <= NON_BLOCKING)?;
    Ok(driver.streams.add(Stream { context, flags }))
}

fn check_event(event: Handle) -> Result {
    Driver::lock()?.events.get(event).map(drop)
}

fn record(event: Handle) -> Result {
    Driver::lock()?.events.get(event).map(|event| event.recorded = Some(Instant::now()))
}

/// The host's time between two events, in milliseconds.
fn elapsed(start: Handle, end: Handle) -> Result<f32> {
    let mut driver = Driver::lock()?;
    let mut time = |event| {
        let event = driver.events.get(event)?;
        event.recorded.filter(|_| event.is_timed).ok_or(Status::INVALID_HANDLE)
    };
    let (start, end) = (time(start)?, time(end)?);
    Ok(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3)
}
