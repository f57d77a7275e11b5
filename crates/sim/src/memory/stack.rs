//! A warp's local memory: a stack of variables for each thread.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use super::{Storage, variable_address, variable_at};
use crate::lanes::WARP;

/// The most local memory that a thread may have.
pub(crate) const MAX_LOCAL_BYTES: usize = 512 << 10;
/// The widest access.
const ALIGNMENT: usize = 32;

#[derive(Default)]
pub(crate) struct Stack {
    /// Each lane has an equal part.
    pub storage: Storage,
    variables: [Vec<Range<usize>>; WARP],
}

impl Stack {
    /// Adds a variable, and returns its local address.
    pub fn push(&mut self, lane: usize, size: u64) -> Option<u64> {
        let start = self.variables[lane].last().map_or(0, |last| last.end.next_multiple_of(ALIGNMENT));
        let end = start.checked_add(size.try_into().ok()?).filter(|&end| end <= MAX_LOCAL_BYTES)?;
        if end > self.stride() {
            self.grow(end.next_power_of_two().max(ALIGNMENT))?;
        }
        self.storage.reset(lane * self.stride() + start, end - start);
        self.variables[lane].push(start..end);
        Some(variable_address(self.variables[lane].len() - 1))
    }

    fn grow(&mut self, stride: usize) -> Option<()> {
        let storage = Storage::unwritten(stride * WARP)?;
        for lane in 0..WARP {
            storage.copy(lane * stride, &self.storage, lane * self.stride(), self.stride());
        }
        self.storage = storage;
        Some(())
    }

    #[inline]
    fn stride(&self) -> usize {
        self.storage.len() / WARP
    }

    /// The number of a thread's variables, which serves as its stack pointer.
    pub fn height(&self, lane: usize) -> usize {
        self.variables[lane].len()
    }

    pub fn truncate(&mut self, lane: usize, height: usize) {
        self.variables[lane].truncate(height);
    }

    pub fn size_of(&self, lane: usize, index: usize) -> Option<usize> {
        self.variables[lane].get(index).map(Range::len)
    }

    /// Where in the storage a thread's access goes, if it stays within a variable.
    #[inline]
    pub fn locate(&self, lane: usize, address: u64, bytes: usize) -> Option<u64> {
        let (index, offset) = variable_at(address);
        let variable = self.variables[lane].get(index)?;
        (offset <= variable.len().checked_sub(bytes)? as u64)
            .then(|| (lane * self.stride() + variable.start) as u64 + offset)
    }
}

impl Hash for Stack {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (0..self.storage.len()).step_by(8).for_each(|offset| hasher.write_u64(self.storage.load::<8>(offset)));
    }
}
