//! Allocations of every kind, and the attributes of pointers into them.

use std::ffi::c_void;

use raddle_sim::Extent;

use crate::boundary::{Out, items, require};
use crate::device::{Ordinal, PITCH_ALIGNMENT, total_memory};
use crate::driver::{Driver, Handle};
use crate::pool::Location;
use crate::status::{Result, Status};
use crate::stream;

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Kind {
    #[default]
    Device,
    Pinned,
    Managed,
    /// The client's own memory.
    Registered,
}

impl Kind {
    /// What a fault's report calls it.
    fn name(self) -> &'static str {
        match self {
            Self::Device => "device memory",
            Self::Pinned => "pinned memory",
            Self::Managed => "managed memory",
            Self::Registered => "registered memory",
        }
    }
}

/// What the driver knows of an allocation, beyond its extent.
#[derive(Clone, Copy, Default)]
pub struct Allocation {
    pub kind: Kind,
    /// It belongs to a context or to a pool.
    pub context: Option<Handle>,
    pub pool: Option<Handle>,
    pub host_flags: u32,
}

entry_points!(
    fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) -> Result {
        free.offer(Driver::in_context()?.0.free_memory());
        total.offer(total_memory());
        Ok(())
    }

    fn cuMemAlloc_v2(address: Out<u64>, size: usize) -> Result {
        address.make(|| allocate(Kind::Device, size, 0))
    }

    fn cuMemAllocPitch_v2(address: Out<u64>, pitch: Out<usize>, width: usize, height: usize, element: u32) -> Result {
        require(matches!(element, 4 | 8 | 16))?;
        let row = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Status::INVALID_VALUE)?;
        pitch.set(row)?;
        address.make(|| allocate(Kind::Device, row.saturating_mul(height), 0))
    }

    fn cuMemAllocManaged(address: Out<u64>, size: usize, attachment: u32) -> Result {
        require(matches!(attachment, 1 | 2))?;
        address.make(|| allocate(Kind::Managed, size, 0))
    }

    fn cuMemAllocHost_v2(address: Out<u64>, size: usize) -> Result {
        address.make(|| allocate(Kind::Pinned, size, 0))
    }

    fn cuMemHostAlloc(address: Out<u64>, size: usize, flags: u32) -> Result {
        require(flags < 8)?;
        address.make(|| allocate(Kind::Pinned, size, flags))
    }

    fn cuMemHostRegister_v2(start: *mut u8, size: usize, host_flags: u32) -> Result {
        let (mut driver, context) = Driver::in_context()?;
        require(!start.is_null() && size > 0)?;
        let kind = Kind::Registered;
        // SAFETY: the client keeps the memory valid until it is unregistered.
        let address = unsafe { driver.device.register(start, size, kind.name()) }?;
        driver.allocations.insert(address, Allocation { kind, context: Some(context), pool: None, host_flags });
        Ok(())
    }

    fn cuMemFree_v2(address: u64) -> Result {
        Driver::lock()?.free(address, &[Kind::Device, Kind::Managed])
    }

    fn cuMemFreeHost(address: u64) -> Result {
        Driver::lock()?.free(address, &[Kind::Pinned])
    }

    fn cuMemHostUnregister(address: u64) -> Result {
        Driver::lock()?.free(address, &[Kind::Registered]).map_err(|_| Status::HOST_MEMORY_NOT_REGISTERED)
    }

    fn cuMemGetAddressRange_v2(start: Out<u64>, size: Out<usize>, address: u64) -> Result {
        let extent = Driver::lock()?.device.find(address).ok_or(Status::NOT_FOUND)?;
        start.offer(extent.start);
        size.offer(extent.size);
        Ok(())
    }

    fn cuMemHostGetDevicePointer_v2(on_device: Out<u64>, address: u64, flags: u32) -> Result {
        require(flags == 0 && find(address)?.0.is_host)?;
        on_device.set(address)
    }

    fn cuMemHostGetFlags(flags: Out<u32>, address: u64) -> Result {
        let (extent, allocation) = find(address)?;
        require(extent.is_host)?;
        flags.set(allocation.host_flags)
    }

    fn cuPointerGetAttribute(value: Out<c_void>, attribute: u32, address: u64) -> Result {
        let found = find(address)?;
        require(attribute != HOST_POINTER || found.0.is_host)?;
        // SAFETY: there is room for the attribute's value.
        unsafe { pointer_attribute(&value, attribute, address, Some(found)) }
    }

    /// Unlike the last, this gives default values for a pointer that it does not know.
    fn cuPointerGetAttributes(count: u32, attributes: *const u32, values: *const Out<c_void>, address: u64) -> Result {
        let found = Driver::lock()?.find(address);
        // SAFETY: both arrays have `count` items, and there is room for each attribute's value.
        unsafe {
            let mut pairs = items(attributes, count as usize)?.iter().zip(items(values, count as usize)?);
            pairs.try_for_each(|(&attribute, value)| pointer_attribute(value, attribute, address, found))
        }
    }

    fn cuPointerSetAttribute(_value: usize, attribute: u32, address: u64) -> Result {
        find(address).and(require(attribute == SYNC_MEMOPS))
    }

    /// Managed memory never moves, so advice about it is only checked.
    fn cuMemAdvise(address: u64, size: usize, _advice: u32, _device: Ordinal) -> Result {
        check_managed(address, size)
    }

    fn cuMemAdvise_v2(address: u64, size: usize, _advice: u32, _location: Location) -> Result {
        check_managed(address, size)
    }

    fn cuMemPrefetchAsync(address: u64, size: usize, _device: Ordinal, stream: Handle) -> Result {
        stream::find(stream).and(check_managed(address, size))
    }

    fn cuMemPrefetchAsync_v2(address: u64, size: usize, _location: Location, _flags: u32, stream: Handle) -> Result {
        stream::find(stream).and(check_managed(address, size))
    }

    fn cuStreamAttachMemAsync(stream: Handle, address: u64, size: usize, _attachment: u32) -> Result {
        stream::find(stream).and(check_managed(address, size))
    }
);

impl Driver {
    pub fn allocate(&mut self, size: usize, allocation: Allocation) -> Result<u64> {
        if size > self.free_memory() {
            return Err(Status::OUT_OF_MEMORY);
        }
        let address = match allocation.kind {
            Kind::Device => self.device.allocate(size, allocation.kind.name()),
            _ => self.device.allocate_host(size, allocation.kind.name()),
        }?;
        self.allocations.insert(address, allocation);
        Ok(address)
    }

    /// Frees an allocation, which must be of one of these kinds. A pool's counts as the device's. Null is no error.
    pub fn free(&mut self, address: u64, kinds: &[Kind]) -> Result {
        if address == 0 {
            return Ok(());
        }
        let (extent, allocation) = self.find(address).ok_or(Status::INVALID_VALUE)?;
        require(kinds.contains(if allocation.pool.is_some() { &Kind::Device } else { &allocation.kind }))?;
        self.allocations.remove(&address).ok_or(Status::INVALID_VALUE)?;
        if let Some(pool) = allocation.pool.and_then(|pool| self.pools.get(pool).ok()) {
            pool.used -= extent.size;
        }
        Ok(self.device.free(address)?)
    }

    fn free_memory(&self) -> usize {
        total_memory().saturating_sub(self.device.used())
    }

    fn find(&self, address: u64) -> Option<(Extent, Allocation)> {
        let extent = self.device.find(address)?;
        // What we have not allocated is a module's variable.
        let variable =
            Allocation { kind: if extent.is_host { Kind::Managed } else { Kind::Device }, ..Allocation::default() };
        Some((extent, self.allocations.get(&extent.start).copied().unwrap_or(variable)))
    }
}

fn allocate(kind: Kind, size: usize, host_flags: u32) -> Result<u64> {
    let (mut driver, context) = Driver::in_context()?;
    match size {
        0 if kind == Kind::Pinned => Ok(0),
        0 => Err(Status::INVALID_VALUE),
        _ => driver.allocate(size, Allocation { kind, context: Some(context), pool: None, host_flags }),
    }
}

fn find(address: u64) -> Result<(Extent, Allocation)> {
    Driver::lock()?.find(address).ok_or(Status::INVALID_VALUE)
}

fn check_managed(address: u64, size: usize) -> Result {
    let (extent, allocation) = find(address)?;
    require(allocation.kind == Kind::Managed && size <= extent.size - (address - extent.start) as usize)
}

const HOST_POINTER: u32 = 4;
const SYNC_MEMOPS: u32 = 6;

/// Gives a `CUpointer_attribute`. `value` has room for that attribute's type.
unsafe fn pointer_attribute(
    value: &Out<c_void>,
    attribute: u32,
    address: u64,
    found: Option<(Extent, Allocation)>,
) -> Result {
    enum Answer {
        Flag(bool),
        Int(i32),
        Long(u64),
    }
    let is_known = found.is_some();
    let (extent, allocation) = found.unwrap_or((Extent { start: 0, size: 0, is_host: false }, Allocation::default()));
    let handle = |handle: Option<Handle>| Answer::Long(handle.unwrap_or(Handle::NULL).0 as u64);
    let answer = match attribute {
        1 => handle(allocation.context),
        2 if !is_known => Answer::Int(0), // the type of memory
        2 => Answer::Int(if matches!(allocation.kind, Kind::Device | Kind::Managed) { 2 } else { 1 }),
        3 => Answer::Long(if is_known { address } else { 0 }), // the device's pointer
        HOST_POINTER => Answer::Long(if extent.is_host { address } else { 0 }),
        SYNC_MEMOPS | 13 => Answer::Flag(is_known), // copies are synchronous, and it is mapped
        7 | 11 | 19 | 20 => Answer::Long(extent.start), // identities, and the start of the range and of the mapping
        8 => Answer::Int((allocation.kind == Kind::Managed).into()),
        9 => Answer::Int(if is_known { 0 } else { -2 }), // the device
        10 | 15 | 21 => Answer::Flag(false),             // fit for IPC, RDMA, or decompression
        12 | 18 => Answer::Long(extent.size as u64),
        14 => Answer::Long(0),                           // the handles that it can be exported as
        16 => Answer::Int(if is_known { 3 } else { 0 }), // it can be read and written
        17 => handle(allocation.pool),
        22 => Answer::Int(-1), // it lies in no one locality domain
        _ => return Err(Status::INVALID_VALUE),
    };
    // SAFETY: each attribute has its own type above, and the caller has room for it.
    unsafe {
        match answer {
            Answer::Flag(flag) => value.set_as(flag),
            Answer::Int(int) => value.set_as(int),
            Answer::Long(long) => value.set_as(long),
        }
    }
}
