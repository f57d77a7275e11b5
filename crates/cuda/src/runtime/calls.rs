//! The device, memory, streams and events.

use std::ffi::c_void;

use crate::boundary::Out;
use crate::copy::copy_rows;
use crate::device::Ordinal;
use crate::driver::{self, Handle};
use crate::pool::Location;
use crate::status::{Result, Status};
use crate::stream::{Callback, HostFunction};
use crate::{context, copy, device, memory, pool, stream};

forward! {
    cudaDriverGetVersion(version: Out<i32>) => driver::cuDriverGetVersion;
    cudaRuntimeGetVersion(version: Out<i32>) => driver::cuDriverGetVersion;
    cudaGetDeviceCount(count: Out<i32>) => device::cuDeviceGetCount;
    cudaGetDevice(ordinal: Out<Ordinal>) => context::cuCtxGetDevice;
    cudaDeviceGetAttribute(value: Out<u32>, attribute: u32, ordinal: Ordinal) => device::cuDeviceGetAttribute;
    cudaDeviceCanAccessPeer(can: Out<i32>, ordinal: Ordinal, peer: Ordinal) => device::cuDeviceCanAccessPeer;
    cudaSetDeviceFlags(flags: u32) => context::cuCtxSetFlags;
    cudaGetDeviceFlags(flags: Out<u32>) => context::cuCtxGetFlags;
    cudaDeviceSetLimit(limit: u32, value: usize) => context::cuCtxSetLimit;
    cudaDeviceGetLimit(value: Out<usize>, limit: u32) => context::cuCtxGetLimit;
    cudaDeviceSetCacheConfig(preference: u32) => context::cuCtxSetCacheConfig;
    cudaDeviceGetStreamPriorityRange(least: Out<i32>, most: Out<i32>) => context::cuCtxGetStreamPriorityRange;
    cudaDeviceSynchronize() => context::cuCtxSynchronize;
    cudaProfilerStart() => context::cuProfilerStart;
    cudaProfilerStop() => context::cuProfilerStop;

    cudaMemGetInfo(free: Out<usize>, total: Out<usize>) => memory::cuMemGetInfo_v2;
    cudaFree(start: u64) => memory::cuMemFree_v2;
    cudaFreeHost(start: u64) => memory::cuMemFreeHost;
    cudaHostRegister(start: *mut u8, size: usize, flags: u32) => memory::cuMemHostRegister_v2;
    cudaHostUnregister(start: u64) => memory::cuMemHostUnregister;
    cudaHostGetDevicePointer(on_device: Out<u64>, start: u64, flags: u32) => memory::cuMemHostGetDevicePointer_v2;
    cudaMemAdvise(start: u64, size: usize, advice: u32, at: Location) => memory::cuMemAdvise_v2;
    cudaMemPrefetchAsync | cudaMemPrefetchAsync_ptsz(start: u64, size: usize, to: Location, flags: u32, on: Handle)
        => memory::cuMemPrefetchAsync_v2;

    cudaStreamCreateWithFlags(made: Out<Handle>, flags: u32) => stream::cuStreamCreate;
    cudaStreamCreateWithPriority(made: Out<Handle>, flags: u32, priority: i32) => stream::cuStreamCreateWithPriority;
    cudaStreamDestroy(on: Handle) => stream::cuStreamDestroy_v2;
    cudaStreamSynchronize | cudaStreamSynchronize_ptsz(on: Handle) => stream::cuStreamSynchronize;
    cudaStreamQuery | cudaStreamQuery_ptsz(on: Handle) => stream::cuStreamQuery;
    cudaStreamWaitEvent | cudaStreamWaitEvent_ptsz(on: Handle, event: Handle, flags: u32) => stream::cuStreamWaitEvent;
    cudaStreamIsCapturing | cudaStreamIsCapturing_ptsz(on: Handle, state: Out<u32>) => stream::cuStreamIsCapturing;
    cudaStreamAddCallback | cudaStreamAddCallback_ptsz(on: Handle, call: Option<Callback>, data: *mut c_void, flags: u32)
        => stream::cuStreamAddCallback;
    cudaLaunchHostFunc | cudaLaunchHostFunc_ptsz(on: Handle, call: Option<HostFunction>, data: *mut c_void)
        => stream::cuLaunchHostFunc;
    cudaEventCreateWithFlags(made: Out<Handle>, flags: u32) => stream::cuEventCreate;
    cudaEventDestroy(event: Handle) => stream::cuEventDestroy_v2;
    cudaEventRecord | cudaEventRecord_ptsz(event: Handle, on: Handle) => stream::cuEventRecord;
    cudaEventQuery(event: Handle) => stream::cuEventQuery;
    cudaEventSynchronize(event: Handle) => stream::cuEventSynchronize;
    cudaEventElapsedTime(milliseconds: Out<f32>, start: Handle, end: Handle) => stream::cuEventElapsedTime;
}

runtime! {
    fn cudaSetDevice(ordinal: Ordinal) { ordinal.check().and_then(|()| context::cuCtxSetCurrent(Handle::PRIMARY_CONTEXT).into()) }
    fn cudaStreamCreate(made: Out<Handle>) { stream::cuStreamCreate(made, 0).into() }
    fn cudaEventCreate(made: Out<Handle>) { stream::cuEventCreate(made, 0).into() }

    fn cudaMalloc(start: Out<u64>, size: usize) { allocate(start, size, |start| memory::cuMemAlloc_v2(start, size)) }
    fn cudaMallocHost(start: Out<u64>, size: usize) {
        allocate(start, size, |start| memory::cuMemAllocHost_v2(start, size))
    }
    fn cudaHostAlloc(start: Out<u64>, size: usize, flags: u32) {
        allocate(start, size, |start| memory::cuMemHostAlloc(start, size, flags))
    }
    fn cudaMallocManaged(start: Out<u64>, size: usize, flags: u32) {
        allocate(start, size, |start| memory::cuMemAllocManaged(start, size, flags))
    }
    fn cudaMallocAsync | cudaMallocAsync_ptsz(start: Out<u64>, size: usize, on: Handle) {
        allocate(start, size, |start| pool::cuMemAllocAsync(start, size, on))
    }
    fn cudaMallocPitch(start: Out<u64>, pitch: Out<usize>, width: usize, height: usize) {
        pitch.set(0)?;
        allocate(start, width.min(height), |start| memory::cuMemAllocPitch_v2(start, pitch, width, height, 4))
    }
    fn cudaFreeAsync | cudaFreeAsync_ptsz(start: u64, on: Handle) {
        if start == 0 { Ok(()) } else { pool::cuMemFreeAsync(start, on).into() }
    }

    fn cudaMemcpy | cudaMemcpy_ptds(to: u64, from: u64, size: usize, direction: u32) {
        copy_rows([to, from], [size; 2], size, 1, direction, Handle::NULL)
    }
    fn cudaMemcpyAsync | cudaMemcpyAsync_ptsz(to: u64, from: u64, size: usize, direction: u32, on: Handle) {
        copy_rows([to, from], [size; 2], size, 1, direction, on)
    }
    fn cudaMemcpy2D | cudaMemcpy2D_ptds(
        to: u64, to_pitch: usize, from: u64, from_pitch: usize, width: usize, height: usize, direction: u32,
    ) {
        copy_rows([to, from], [to_pitch, from_pitch], width, height, direction, Handle::NULL)
    }
    fn cudaMemcpy2DAsync | cudaMemcpy2DAsync_ptsz(
        to: u64, to_pitch: usize, from: u64, from_pitch: usize, width: usize, height: usize, direction: u32, on: Handle,
    ) {
        copy_rows([to, from], [to_pitch, from_pitch], width, height, direction, on)
    }
    fn cudaMemset | cudaMemset_ptds(to: u64, value: i32, size: usize) {
        copy::cuMemsetD8_v2(to, value as u8, size).into()
    }
    fn cudaMemsetAsync | cudaMemsetAsync_ptsz(to: u64, value: i32, size: usize, on: Handle) {
        copy::cuMemsetD8Async(to, value as u8, size, on).into()
    }
    fn cudaMemset2D | cudaMemset2D_ptds(to: u64, pitch: usize, value: i32, width: usize, height: usize) {
        copy::cuMemsetD2D8_v2(to, pitch, value as u8, width, height).into()
    }
}

/// The driver refuses to allocate nothing, for which the runtime gives null.
fn allocate(start: Out<u64>, size: usize, allocate: impl FnOnce(Out<u64>) -> Status) -> Result {
    if size == 0 { start.set(0) } else { allocate(start).into() }
}
