//! Memory, and the map of generic addresses.
//!
//! The top byte of an address names its window. Window 0 is the host's own memory. Within the others, variables and
//! allocations lie far apart, so that a stray access hits nothing and is blamed on its nearest neighbour.

mod device;
mod stack;
mod storage;

pub(crate) use self::device::{Allocation, Kind};
pub use self::device::{Device, Extent, MemoryError};
pub(crate) use self::stack::{MAX_LOCAL_BYTES, Stack};
pub(crate) use self::storage::Storage;
use crate::types::Space;

const WINDOW_SHIFT: u32 = 56;
const SHARED: u64 = 1 << WINDOW_SHIFT;
const LOCAL: u64 = 2 << WINDOW_SHIFT;
const PARAMETERS: u64 = 3 << WINDOW_SHIFT;
const FUNCTIONS: u64 = 4 << WINDOW_SHIFT;
const CONSTANTS: u64 = 5 << WINDOW_SHIFT;
const ALLOCATIONS: u64 = 6 << WINDOW_SHIFT;

/// The distance between shared variables, and between local ones. None is larger than half of it.
const VARIABLE_STRIDE: u64 = 1 << 20;
/// So many have addresses of 32 bits.
pub(crate) const MAX_VARIABLES: usize = 4095;

/// What turns an address in a space into a generic one.
#[inline]
pub(crate) fn window(space: Space) -> u64 {
    match space {
        Space::Shared => SHARED,
        Space::Local => LOCAL,
        Space::Parameter => PARAMETERS,
        Space::Register | Space::Generic | Space::Global | Space::Constant => 0,
    }
}

#[inline]
pub(crate) fn space_of(address: u64) -> Space {
    match address >> WINDOW_SHIFT << WINDOW_SHIFT {
        SHARED => Space::Shared,
        LOCAL => Space::Local,
        PARAMETERS => Space::Parameter,
        CONSTANTS => Space::Constant,
        _ => Space::Global,
    }
}

/// The address, in its own space, of a block's shared variable or a thread's local one.
#[inline]
pub(crate) fn variable_address(index: usize) -> u64 {
    (index as u64 + 1) * VARIABLE_STRIDE
}

/// The variable that a generic address is in or near, and how far it is from the start, modulo 2^64.
#[inline]
pub(crate) fn variable_at(address: u64) -> (usize, u64) {
    let inner = address % (1 << WINDOW_SHIFT);
    let number = (inner + VARIABLE_STRIDE / 4) / VARIABLE_STRIDE;
    ((number as usize).wrapping_sub(1), inner.wrapping_sub(number * VARIABLE_STRIDE))
}

pub(crate) fn function_address(index: u32) -> u64 {
    FUNCTIONS + u64::from(index) * 16
}

pub(crate) fn function_at(address: u64) -> Option<u32> {
    u32::try_from(address.checked_sub(FUNCTIONS)? / 16).ok().filter(|_| address.is_multiple_of(16))
}
