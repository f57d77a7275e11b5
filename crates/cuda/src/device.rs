//! The one device, and its attributes.

use raddle_sim::{MAX_SHARED_BYTES, MULTIPROCESSORS, blocks_per_multiprocessor};

use crate::boundary::{Out, Text, items_mut, require, write_text};
use crate::status::{Result, Status};
use crate::{driver, settings};

pub const MAX_BLOCK_THREADS: u32 = 1024;
pub const WARP_SIZE: u32 = 32;
/// How much shared memory a block may have, unless its kernel asks for more.
pub const DEFAULT_SHARED_BYTES: usize = 48 << 10;
pub const PITCH_ALIGNMENT: usize = 512;

pub const NAME: &str = "raddle simulator";
pub const UUID: [u8; 16] = *b"raddle simulator";
const PCI_BUS_ID: &str = "0000:00:00.0";

/// `CUdevice`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Ordinal(i32);

impl Ordinal {
    pub const ONLY: Self = Self(0);

    pub fn check(self) -> Result {
        driver::require_initialized()?;
        if self.0 == 0 { Ok(()) } else { Err(Status::INVALID_DEVICE) }
    }
}

entry_points!(
    fn cuDeviceGet(device: Out<Ordinal>, ordinal: Ordinal) -> Result {
        ordinal.check()?;
        device.set(ordinal)
    }

    fn cuDeviceGetCount(count: Out<i32>) -> Result {
        driver::require_initialized()?;
        count.set(1)
    }

    fn cuDeviceGetName(buffer: *mut u8, size: i32, device: Ordinal) -> Result {
        device.check()?;
        // SAFETY: the buffer has that size.
        unsafe { give_text(NAME, buffer, size) }
    }

    fn cuDeviceGetPCIBusId(buffer: *mut u8, size: i32, device: Ordinal) -> Result {
        device.check()?;
        // SAFETY: the buffer has that size.
        unsafe { give_text(PCI_BUS_ID, buffer, size) }
    }

    fn cuDeviceGetByPCIBusId(device: Out<Ordinal>, id: Text) -> Result {
        let is_ours = id.get()?.split([':', '.']).all(|number| number.parse() == Ok(0));
        if is_ours { device.set(Ordinal::ONLY) } else { Err(Status::INVALID_DEVICE) }
    }

    fn cuDeviceGetUuid(uuid: Out<[u8; 16]>, device: Ordinal) -> Result {
        device.check()?;
        uuid.set(UUID)
    }

    fn cuDeviceGetUuid_v2(uuid: Out<[u8; 16]>, device: Ordinal) -> Result {
        device.check()?;
        uuid.set(UUID)
    }

    fn cuDeviceTotalMem_v2(bytes: Out<usize>, device: Ordinal) -> Result {
        device.check()?;
        bytes.set(total_memory())
    }

    fn cuDeviceComputeCapability(major: Out<i32>, minor: Out<i32>, device: Ordinal) -> Result {
        device.check()?;
        let capability = compute_capability()?;
        major.set(capability.0.into())?;
        minor.set(capability.1.into())
    }

    fn cuDeviceGetAttribute(value: Out<u32>, number: u32, device: Ordinal) -> Result {
        device.check()?;
        value.set(attribute(number)?)
    }

    fn cuDeviceCanAccessPeer(can: Out<i32>, device: Ordinal, peer: Ordinal) -> Result {
        device.check()?;
        peer.check()?;
        can.set(0)
    }
);

/// The device's memory is the host's.
pub fn total_memory() -> usize {
    // SAFETY: the calls have no preconditions.
    let (pages, page_size) = unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
    usize::try_from(pages * page_size).unwrap_or(0)
}

pub fn compute_capability() -> Result<(u8, u8)> {
    settings::current().map(|settings| settings.compute_capability).map_err(|_| Status::NOT_INITIALIZED)
}

/// The value of a `CUdevice_attribute`. Features that the simulator lacks, and their limits, are zero.
pub fn attribute(number: u32) -> Result<u32> {
    const YES: u32 = 1;
    Ok(match number {
        1..=3 => MAX_BLOCK_THREADS,       // threads in a block, and its x and y
        4 => 64,                          // a block's z
        5 | 11 => i32::MAX as u32,        // a grid's x, and a pitch
        6 | 7 => 65535,                   // a grid's y and z
        8 => DEFAULT_SHARED_BYTES as u32, // shared memory of a block
        9 => 64 << 10,                    // constant memory
        10 => WARP_SIZE,
        12 | 82 => 64 << 10,               // registers of a block, and of a multiprocessor
        13 | 36 => 1_000_000,              // nominal clock rates, in kHz
        14 | 51 => PITCH_ALIGNMENT as u32, // alignment of textures, and of their pitch
        16 => MULTIPROCESSORS,
        19 | 41 | 91 | 99 => YES, // host memory can be mapped and registered, at its own address
        37 => 256,                // nominal width of the memory bus
        39 => blocks_per_multiprocessor(MAX_BLOCK_THREADS, 0) * MAX_BLOCK_THREADS, // threads of a multiprocessor
        75 => compute_capability()?.0.into(),
        76 => compute_capability()?.1.into(),
        81 | 97 => MAX_SHARED_BYTES as u32, // shared memory of a multiprocessor, and of a block that asks for it
        83 | 89 => YES,                     // managed memory, which the host may touch at any time
        87 => 1,                            // speed of single over double precision
        95 => YES,                          // cooperative launches
        106 => blocks_per_multiprocessor(1, 0),
        115 | 144 => YES,      // pools of device and of host memory
        131 | 134 => u32::MAX, // no NUMA node
        0 | 162.. => return Err(Status::INVALID_VALUE),
        _ => 0,
    })
}

/// `buffer` is null or has `size` bytes.
unsafe fn give_text(text: &str, buffer: *mut u8, size: i32) -> Result {
    require(size > 0)?;
    // SAFETY: the caller's promise is the one that `items_mut` asks for.
    write_text(text, unsafe { items_mut(buffer, size as usize) }?);
    Ok(())
}
