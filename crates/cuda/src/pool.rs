//! Memory pools and stream-ordered allocation. A pool keeps no memory back, so a use after `cuMemFreeAsync` is a fault.

use std::ffi::c_void;

use crate::boundary::{Out, items, require};
use crate::context::with_primary;
use crate::device::Ordinal;
use crate::driver::{Driver, Handle};
use crate::memory::{Allocation, Kind};
use crate::status::{Result, Status};
use crate::stream;

#[derive(Default)]
pub struct Pool {
    kind: Kind,
    /// Zero means no limit.
    max_size: usize,
    release_threshold: u64,
    /// The ways to reuse memory that the client has ruled out. None is ever used.
    forbids: [bool; 3],
    pub used: usize,
    most_used: usize,
}

/// `CUmemLocation`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Location {
    kind: u32,
    id: Ordinal,
}

/// The start of `CUmemPoolProps`.
#[repr(C)]
pub struct Properties {
    allocation_type: u32,
    export_types: u32,
    location: Location,
    _security: usize,
    max_size: usize,
}

/// `CUmemAccessDesc`.
#[repr(C)]
pub struct Access {
    _location: Location,
    flags: u32,
}

const ON_DEVICE: u32 = 1;
const PINNED: u32 = 1;
const MANAGED: u32 = 2;
const READ_WRITE: u32 = 3;
const RELEASE_THRESHOLD: u32 = 4;

entry_points!(
    fn cuMemAllocAsync(address: Out<u64>, size: usize, stream: Handle) -> Result {
        address.make(|| allocate(with_primary(Ordinal::ONLY, |device| device.pool)?, size, stream))
    }

    fn cuMemAllocFromPoolAsync(address: Out<u64>, size: usize, pool: Handle, stream: Handle) -> Result {
        address.make(|| allocate(pool, size, stream))
    }

    fn cuMemFreeAsync(address: u64, stream: Handle) -> Result {
        stream::find(stream)?;
        Driver::lock()?.free(address, &[Kind::Device])
    }

    fn cuDeviceGetDefaultMemPool(pool: Out<Handle>, device: Ordinal) -> Result {
        device.check()?;
        pool.set(Handle::DEFAULT_POOL)
    }

    fn cuDeviceGetMemPool(pool: Out<Handle>, device: Ordinal) -> Result {
        pool.set(with_primary(device, |device| device.pool)?)
    }

    fn cuDeviceSetMemPool(device: Ordinal, pool: Handle) -> Result {
        require(Driver::lock()?.pools.get(pool)?.kind == Kind::Device)?;
        with_primary(device, |device| device.pool = pool)
    }

    fn cuMemPoolCreate(pool: Out<Handle>, properties: Option<&Properties>) -> Result {
        let properties = properties.ok_or(Status::INVALID_VALUE)?;
        let kind = match (properties.allocation_type, properties.location.kind) {
            _ if properties.export_types != 0 => return Err(Status::NOT_SUPPORTED),
            (MANAGED, _) => Kind::Managed,
            (PINNED, ON_DEVICE) => properties.location.id.check().map(|()| Kind::Device)?,
            (PINNED, 2 | 3) => Kind::Pinned, // the host, or one of its nodes
            (PINNED, 6) => return Err(Status::NOT_SUPPORTED), // a part of the device
            _ => return Err(Status::INVALID_VALUE),
        };
        pool.make(|| Ok(Driver::lock()?.pools.add(Pool { kind, max_size: properties.max_size, ..Pool::default() })))
    }

    fn cuMemPoolDestroy(pool: Handle) -> Result {
        require(pool != Handle::DEFAULT_POOL)?;
        Driver::lock()?.pools.remove(pool)?;
        with_primary(Ordinal::ONLY, |device| {
            if device.pool == pool {
                device.pool = Handle::DEFAULT_POOL;
            }
        })
    }

    fn cuMemPoolTrimTo(pool: Handle, _keep: usize) -> Result {
        Driver::lock()?.pools.get(pool).map(drop)
    }

    fn cuMemPoolGetAttribute(pool: Handle, attribute: u32, value: Out<c_void>) -> Result {
        let mut driver = Driver::lock()?;
        let pool = driver.pools.get(pool)?;
        // SAFETY: there is room for the attribute's type.
        unsafe {
            match attribute {
                1..=3 => value.set_as(i32::from(!pool.forbids[attribute as usize - 1])),
                13 => value.set_as(pool.max_size as u64),
                RELEASE_THRESHOLD => value.set_as(pool.release_threshold),
                5 | 7 => value.set_as(pool.used as u64),
                6 | 8 => value.set_as(pool.most_used as u64),
                _ => Err(Status::NOT_SUPPORTED),
            }
        }
    }

    fn cuMemPoolSetAttribute(pool: Handle, attribute: u32, value: *const u64) -> Result {
        let mut driver = Driver::lock()?;
        let pool = driver.pools.get(pool)?;
        match attribute {
            // SAFETY: these attributes' values have 32 bits.
            1..=3 => pool.forbids[attribute as usize - 1] = unsafe { items(value.cast::<i32>(), 1) }?[0] == 0,
            // SAFETY: this attribute's value has 64 bits.
            RELEASE_THRESHOLD => pool.release_threshold = unsafe { items(value, 1) }?[0],
            6 | 8 => pool.most_used = pool.used,
            _ => return Err(Status::INVALID_VALUE),
        }
        Ok(())
    }

    fn cuMemPoolGetAccess(flags: Out<u32>, pool: Handle, location: Option<&Location>) -> Result {
        let is_device = location.ok_or(Status::INVALID_VALUE)?.kind == ON_DEVICE;
        flags.set(if Driver::lock()?.pools.get(pool)?.kind != Kind::Device || is_device { READ_WRITE } else { 0 })
    }

    fn cuMemPoolSetAccess(pool: Handle, list: *const Access, count: usize) -> Result {
        Driver::lock()?.pools.get(pool)?;
        // SAFETY: the list has `count` items.
        let restricts = unsafe { items(list, count) }?.iter().any(|access| access.flags != READ_WRITE);
        if restricts { Err(Status::NOT_SUPPORTED) } else { Ok(()) }
    }
);

fn allocate(handle: Handle, size: usize, stream: Handle) -> Result<u64> {
    stream::find(stream)?;
    let mut driver = Driver::lock()?;
    let &mut Pool { kind, max_size, used, .. } = driver.pools.get(handle)?;
    if size == 0 {
        return Ok(0);
    }
    if max_size != 0 && size > max_size - used {
        return Err(Status::OUT_OF_MEMORY);
    }
    let address = driver.allocate(size, Allocation { kind, pool: Some(handle), ..Allocation::default() })?;
    let pool = driver.pools.get(handle)?;
    pool.used += size;
    pool.most_used = pool.most_used.max(pool.used);
    Ok(address)
}
