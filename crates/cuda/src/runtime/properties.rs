//! The structures in which the runtime gives many of the driver's attributes at once, as CUDA 13 lays them out.

use std::ffi::c_void;

use super::program::kernel;
use crate::boundary::{Out, items_mut, require, write_text};
use crate::device::{self, Ordinal};
use crate::status::Result;
use crate::{function, memory};

/// A field's offset and size, and the number of the attribute that it holds. Fields that are not listed are zero.
type Field = (usize, usize, u32);

const DEVICE_SIZE: usize = 1008;
const UUID_AT: usize = 256;
const TOTAL_MEMORY_AT: usize = 288;
const DEVICE: &[Field] = &[
    (296, 8, 8),   // sharedMemPerBlock
    (304, 4, 12),  // regsPerBlock
    (308, 4, 10),  // warpSize
    (312, 8, 11),  // memPitch
    (320, 4, 1),   // maxThreadsPerBlock
    (324, 4, 2),   // maxThreadsDim[0]
    (328, 4, 3),   // maxThreadsDim[1]
    (332, 4, 4),   // maxThreadsDim[2]
    (336, 4, 5),   // maxGridSize[0]
    (340, 4, 6),   // maxGridSize[1]
    (344, 4, 7),   // maxGridSize[2]
    (352, 8, 9),   // totalConstMem
    (360, 4, 75),  // major
    (364, 4, 76),  // minor
    (368, 8, 14),  // textureAlignment
    (376, 8, 51),  // texturePitchAlignment
    (384, 4, 16),  // multiProcessorCount
    (392, 4, 19),  // canMapHostMemory
    (588, 4, 41),  // unifiedAddressing
    (592, 4, 37),  // memoryBusWidth
    (604, 4, 39),  // maxThreadsPerMultiProcessor
    (624, 8, 81),  // sharedMemPerMultiprocessor
    (632, 4, 82),  // regsPerMultiprocessor
    (636, 4, 83),  // managedMemory
    (656, 4, 89),  // concurrentManagedAccess
    (664, 4, 91),  // canUseHostPointerForRegisteredMem
    (668, 4, 95),  // cooperativeLaunch
    (672, 8, 97),  // sharedMemPerBlockOptin
    (688, 4, 106), // maxBlocksPerMultiProcessor
    (704, 4, 99),  // hostRegisterSupported
    (720, 4, 115), // memoryPoolsSupported
    (760, 4, 131), // deviceNumaId
    (768, 4, 134), // hostNumaId
];

const FUNCTION_SIZE: usize = 144;
#[rustfmt::skip]
const FUNCTION: [Field; 10] = [
    (0, 8, 1), (8, 8, 2), (16, 8, 3), (24, 4, 0), (28, 4, 4), (32, 4, 5), (36, 4, 6), (40, 4, 7), (44, 4, 8), (48, 4, 9),
];

/// `cudaPointerAttributes`, less the reserved end that only some versions have.
#[derive(Default)]
#[repr(C)]
struct Pointer {
    kind: i32,
    device: i32,
    on_device: u64,
    on_host: u64,
}

runtime! {
    fn cudaGetDeviceProperties(properties: *mut u8, ordinal: Ordinal) {
        ordinal.check()?;
        let bytes = fill(items_mut(properties, DEVICE_SIZE)?, DEVICE, |number| device::attribute(number).map(u64::from))?;
        write_text(device::NAME, bytes);
        bytes[UUID_AT..][..device::UUID.len()].copy_from_slice(&device::UUID);
        bytes[TOTAL_MEMORY_AT..][..size_of::<usize>()].copy_from_slice(&device::total_memory().to_le_bytes());
        Ok(())
    }

    fn cudaFuncGetAttributes(attributes: *mut u8, twin: usize) {
        let function = function::find(kernel(twin)?)?;
        fill(items_mut(attributes, FUNCTION_SIZE)?, &FUNCTION, |number| Ok(function.attribute(number)? as u64)).map(drop)
    }

    fn cudaPointerGetAttributes(attributes: Out<Pointer>, address: u64) {
        let (mut found, mut is_managed) = (Pointer::default(), 0);
        let places: [*mut c_void; 5] = [
            (&raw mut found.kind).cast(),
            (&raw mut found.device).cast(),
            (&raw mut found.on_device).cast(),
            (&raw mut found.on_host).cast(),
            (&raw mut is_managed).cast(),
        ];
        let status = memory::cuPointerGetAttributes(5, [2, 9, 3, 4, 8].as_ptr(), places.as_ptr().cast(), address);
        require(Result::from(status).is_ok())?;
        // The runtime counts managed memory as a third kind.
        attributes.set(Pointer { kind: found.kind + is_managed, ..found })
    }
}

fn fill<'a>(bytes: &'a mut [u8], fields: &[Field], attribute: impl Fn(u32) -> Result<u64>) -> Result<&'a mut [u8]> {
    bytes.fill(0);
    for &(offset, size, number) in fields {
        bytes[offset..][..size].copy_from_slice(&attribute(number)?.to_le_bytes()[..size]);
    }
    Ok(bytes)
}
