//! Kernels: their attributes, parameters and occupancy. A `CUkernel` and its `CUfunction` have the same handle.

use std::ffi::{CString, c_char};
use std::sync::Arc;

use raddle_sim::{Kernel, MAX_SHARED_BYTES, MULTIPROCESSORS, blocks_per_multiprocessor};

use crate::boundary::{Out, require};
use crate::context::check_cache_preference;
use crate::device::{DEFAULT_SHARED_BYTES, MAX_BLOCK_THREADS, Ordinal, WARP_SIZE, compute_capability};
use crate::driver::{Driver, Handle};
use crate::status::{Result, Status};

/// Only ptxas allocates registers. This is the most that never limits occupancy.
const NOMINAL_REGISTERS: usize = 32;
const MAX_DYNAMIC_SHARED_BYTES: u32 = 8;
const PREFERRED_CARVEOUT: u32 = 9;

#[derive(Clone)]
pub struct Function {
    pub module: Handle,
    pub kernel: Arc<Kernel>,
    pub max_dynamic_shared_bytes: usize,
    name: Arc<CString>,
    carveout: i32,
}

/// Gives the dynamic shared memory that a block of so many threads needs.
type SharedBytes = unsafe extern "C" fn(threads: i32) -> usize;

entry_points!(
    fn cuFuncGetAttribute(value: Out<i32>, attribute: u32, function: Handle) -> Result {
        value.set(find(function)?.attribute(attribute)?)
    }

    fn cuKernelGetAttribute(value: Out<i32>, attribute: u32, kernel: Handle, device: Ordinal) -> Result {
        device.check()?;
        value.set(find(kernel)?.attribute(attribute)?)
    }

    fn cuFuncSetAttribute(function: Handle, attribute: u32, value: i32) -> Result {
        Driver::lock()?.functions.get(function)?.set_attribute(attribute, value)
    }

    fn cuKernelSetAttribute(attribute: u32, value: i32, kernel: Handle, device: Ordinal) -> Result {
        device.check()?;
        Driver::lock()?.functions.get(kernel)?.set_attribute(attribute, value)
    }

    fn cuFuncSetCacheConfig(function: Handle, preference: u32) -> Result {
        find(function).and(check_cache_preference(preference))
    }

    fn cuKernelSetCacheConfig(kernel: Handle, preference: u32, device: Ordinal) -> Result {
        device.check().and(find(kernel)).and(check_cache_preference(preference))
    }

    fn cuKernelGetFunction(function: Out<Handle>, kernel: Handle) -> Result {
        find(kernel).and_then(|_| function.set(kernel))
    }

    fn cuFuncGetModule(module: Out<Handle>, function: Handle) -> Result {
        module.set(find(function)?.module)
    }

    fn cuKernelGetLibrary(library: Out<Handle>, kernel: Handle) -> Result {
        library.set(find(kernel)?.module)
    }

    fn cuFuncGetName(name: Out<*const c_char>, function: Handle) -> Result {
        name.set(find(function)?.name.as_ptr())
    }

    fn cuKernelGetName(name: Out<*const c_char>, kernel: Handle) -> Result {
        name.set(find(kernel)?.name.as_ptr())
    }

    fn cuFuncGetParamCount(function: Handle, count: Out<usize>) -> Result {
        count.set(find(function)?.kernel.signature().parameters.len())
    }

    fn cuKernelGetParamCount(kernel: Handle, count: Out<usize>) -> Result {
        count.set(find(kernel)?.kernel.signature().parameters.len())
    }

    fn cuFuncGetParamInfo(function: Handle, index: usize, offset: Out<usize>, size: Out<usize>) -> Result {
        find(function)?.parameter(index, &offset, &size)
    }

    fn cuKernelGetParamInfo(kernel: Handle, index: usize, offset: Out<usize>, size: Out<usize>) -> Result {
        find(kernel)?.parameter(index, &offset, &size)
    }

    fn cuFuncIsLoaded(is_loaded: Out<u32>, function: Handle) -> Result {
        find(function).and_then(|_| is_loaded.set(1))
    }

    fn cuFuncLoad(function: Handle) -> Result {
        find(function).map(drop)
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: Out<u32>,
        function: Handle,
        threads: u32,
        shared_bytes: usize,
    ) -> Result {
        blocks.set(find(function)?.occupancy(threads, shared_bytes)?)
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: Out<u32>,
        function: Handle,
        threads: u32,
        shared_bytes: usize,
    ) -> Result {
        blocks.set(find(function)?.occupancy(threads, shared_bytes)?)
    }

    fn cuOccupancyMaxPotentialBlockSize(
        grid: Out<u32>,
        block: Out<u32>,
        function: Handle,
        varying: Option<SharedBytes>,
        fixed: usize,
        limit: u32,
    ) -> Result {
        let (blocks, threads) = find(function)?.best_block(varying, fixed, limit)?;
        grid.set(blocks).and(block.set(threads))
    }

    fn cuOccupancyMaxPotentialBlockSizeWithFlags(
        grid: Out<u32>,
        block: Out<u32>,
        function: Handle,
        varying: Option<SharedBytes>,
        fixed: usize,
        limit: u32,
    ) -> Result {
        let (blocks, threads) = find(function)?.best_block(varying, fixed, limit)?;
        grid.set(blocks).and(block.set(threads))
    }

    fn cuOccupancyAvailableDynamicSMemPerBlock(
        bytes: Out<usize>,
        function: Handle,
        blocks: u32,
        threads: u32,
    ) -> Result {
        let function = find(function)?;
        require(blocks > 0 && function.occupancy(threads, 0)? >= blocks)?;
        let share = (MAX_SHARED_BYTES / blocks as usize).saturating_sub(function.kernel.signature().shared_bytes);
        bytes.set(share.min(function.max_dynamic_shared_bytes))
    }
);

pub fn find(function: Handle) -> Result<Function> {
    Driver::lock()?.functions.get(function).cloned()
}

impl Function {
    pub fn new(module: Handle, kernel: Kernel) -> Self {
        Self {
            module,
            max_dynamic_shared_bytes: DEFAULT_SHARED_BYTES.saturating_sub(kernel.signature().shared_bytes),
            name: CString::new(kernel.signature().name.as_str()).expect("an image has no NUL").into(),
            carveout: -1,
            kernel: kernel.into(),
        }
    }

    /// The value of a `CUfunction_attribute`.
    pub fn attribute(&self, attribute: u32) -> Result<i32> {
        let signature = self.kernel.signature();
        let value = match attribute {
            0 => self.max_threads() as usize,
            1 => signature.shared_bytes,
            2 => signature.constant_bytes,
            3 => signature.local_bytes,
            4 => NOMINAL_REGISTERS,
            5 => signature.target as usize,
            6 => compute_capability().map(|(major, minor)| usize::from(major * 10 + minor))?,
            MAX_DYNAMIC_SHARED_BYTES => self.max_dynamic_shared_bytes,
            PREFERRED_CARVEOUT => return Ok(self.carveout),
            7 | 10..=17 => 0, // caching, clusters and graphs
            _ => return Err(Status::INVALID_VALUE),
        };
        Ok(value.try_into().unwrap_or(i32::MAX))
    }

    fn set_attribute(&mut self, attribute: u32, value: i32) -> Result {
        let room = MAX_SHARED_BYTES.saturating_sub(self.kernel.signature().shared_bytes);
        match (attribute, value) {
            (MAX_DYNAMIC_SHARED_BYTES, 0..) if value as usize <= room => self.max_dynamic_shared_bytes = value as usize,
            (PREFERRED_CARVEOUT, -1..=100) => self.carveout = value,
            (11..=17, 0) => {}
            (11..=17, _) => return Err(Status::NOT_SUPPORTED),
            _ => return Err(Status::INVALID_VALUE),
        }
        Ok(())
    }

    fn parameter(&self, index: usize, offset: &Out<usize>, size: &Out<usize>) -> Result {
        let parameter = self.kernel.signature().parameters.get(index).ok_or(Status::INVALID_VALUE)?;
        size.offer(parameter.size);
        offset.set(parameter.offset)
    }

    fn max_threads(&self) -> u32 {
        self.kernel.signature().max_threads.min(MAX_BLOCK_THREADS)
    }

    /// How many blocks a multiprocessor holds at once.
    pub fn occupancy(&self, threads: u32, dynamic_shared_bytes: usize) -> Result<u32> {
        require(threads as i32 > 0)?;
        if threads > self.max_threads() || dynamic_shared_bytes > self.max_dynamic_shared_bytes {
            return Ok(0);
        }
        Ok(blocks_per_multiprocessor(threads, self.kernel.signature().shared_bytes + dynamic_shared_bytes))
    }

    /// The grid and the largest block that keep the most threads resident.
    fn best_block(&self, varying: Option<SharedBytes>, fixed: usize, limit: u32) -> Result<(u32, u32)> {
        let limit = if limit == 0 { self.max_threads() } else { limit.min(self.max_threads()) };
        let mut best = (0, 0);
        for threads in (1..=limit.div_ceil(WARP_SIZE)).rev().map(|warps| limit.min(warps * WARP_SIZE)) {
            // SAFETY: the client's function takes any size of block.
            let shared_bytes = varying.map_or(fixed, |bytes| unsafe { bytes(threads as i32) });
            let blocks = self.occupancy(threads, shared_bytes)? * MULTIPROCESSORS;
            if blocks * threads > best.0 * best.1 {
                best = (blocks, threads);
            }
        }
        Ok(best)
    }
}
