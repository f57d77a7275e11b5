//! The device's global memory: its allocations, and the host's access to them.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{ALLOCATIONS, CONSTANTS, Storage, WINDOW_SHIFT};

/// The least distance between allocations.
const GAP: u64 = 1 << 26;
/// So many freed allocations are remembered, for reports.
const REMEMBERED: usize = 256;

/// A simulated GPU. Clones are handles to the same one.
#[derive(Clone, Default)]
pub struct Device(Arc<Mutex<Heap>>);

#[derive(Default)]
struct Heap {
    allocations: BTreeMap<u64, Arc<Allocation>>,
    freed: VecDeque<(Extent, String)>,
    /// Addresses are never used again, so a dangling pointer stays dangling.
    next: u64,
    used: usize,
}

pub(crate) struct Allocation {
    pub start: u64,
    pub kind: Kind,
    pub name: String,
    pub storage: Storage,
    /// For those who still hold it.
    pub is_freed: AtomicBool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Device,
    /// From `malloc` in a kernel.
    Heap,
    Variable,
    Constant,
    /// At its address in the host's memory.
    Host,
}

/// Where an allocation is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Extent {
    /// Its address.
    pub start: u64,
    /// Its size in bytes.
    pub size: usize,
    /// Whether the address is a pointer on the host too.
    pub is_host: bool,
}

/// Why the host could not have its way with memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum MemoryError {
    /// There is not enough of it.
    Exhausted,
    /// A range is not within one allocation.
    OutOfBounds,
    /// An address is not one that was allocated.
    NotAllocated,
    /// A range overlaps an allocation.
    AlreadyRegistered,
}

impl std::fmt::Display for MemoryError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Exhausted => "out of memory",
            Self::OutOfBounds => "the range is not within one allocation",
            Self::NotAllocated => "no allocation starts at this address",
            Self::AlreadyRegistered => "the range is already known to the device",
        })
    }
}

impl std::error::Error for MemoryError {}

impl Device {
    /// A device with nothing on it.
    pub fn new() -> Self {
        Self::default()
    }

    fn heap(&self) -> MutexGuard<'_, Heap> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Uninitialized memory, whose address is no pointer on the host. Reports call it `name`.
    pub fn allocate(&self, size: usize, name: &str) -> Result<u64, MemoryError> {
        self.allocate_as(Kind::Device, size, name)
    }

    /// Zeroed memory whose address is a pointer on the host: pinned, mapped and managed memory.
    pub fn allocate_host(&self, size: usize, name: &str) -> Result<u64, MemoryError> {
        self.allocate_as(Kind::Host, size, name)
    }

    pub(crate) fn allocate_as(&self, kind: Kind, size: usize, name: &str) -> Result<u64, MemoryError> {
        let storage = if matches!(kind, Kind::Device | Kind::Heap) { Storage::unwritten } else { Storage::zeroed };
        self.heap().insert(kind, name, storage(size).ok_or(MemoryError::Exhausted)?)
    }

    /// Lets kernels use the caller's memory, at its own address.
    ///
    /// # Safety
    ///
    /// The memory must stay valid until it is given to [`Self::free`] and no launch is running.
    #[allow(unsafe_code)]
    pub unsafe fn register(&self, start: *mut u8, size: usize, name: &str) -> Result<u64, MemoryError> {
        // SAFETY: the caller's promise.
        self.heap().insert(Kind::Host, name, unsafe { Storage::borrowed(start, size) })
    }

    /// Ends an allocation or a registration.
    pub fn free(&self, address: u64) -> Result<(), MemoryError> {
        self.release(address, |kind| matches!(kind, Kind::Device | Kind::Host))
    }

    pub(crate) fn release(&self, address: u64, allows: impl Fn(Kind) -> bool) -> Result<(), MemoryError> {
        let heap = &mut *self.heap();
        let allocation = heap.allocations.get(&address).filter(|found| allows(found.kind));
        let allocation = allocation.ok_or(MemoryError::NotAllocated)?;
        allocation.is_freed.store(true, Relaxed);
        heap.used -= allocation.storage.len();
        heap.freed.truncate(REMEMBERED);
        heap.freed.push_front((allocation.extent(), allocation.name.clone()));
        heap.allocations.remove(&address);
        Ok(())
    }

    /// The allocation that holds an address.
    pub fn find(&self, address: u64) -> Option<Extent> {
        self.holder(address).map(|allocation| allocation.extent())
    }

    pub(crate) fn holder(&self, address: u64) -> Option<Arc<Allocation>> {
        self.heap().at_or_before(address).filter(|allocation| allocation.extent().distance(address) == 0).cloned()
    }

    /// The allocation to blame for an access at this address, and what to call it.
    pub(crate) fn nearest(&self, address: u64) -> Option<(Extent, String)> {
        let heap = self.heap();
        let after = heap.allocations.range(address..).next().map(|(_, allocation)| allocation);
        let live = heap.at_or_before(address).into_iter().chain(after).map(|near| (near.extent(), near.name.clone()));
        let freed = heap.freed.iter().filter(|(extent, _)| extent.distance(address) == 0);
        let all = live.chain(freed.map(|(extent, name)| (*extent, format!("{name}, which was freed"))));
        all.min_by_key(|(extent, _)| extent.distance(address)).filter(|(extent, _)| extent.distance(address) < GAP / 2)
    }

    /// The size of all allocations.
    pub fn used(&self) -> usize {
        self.heap().used
    }

    /// Copies from the host.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), MemoryError> {
        self.with_range(address, bytes.len(), |storage, offset| storage.write(offset, bytes))
    }

    /// Copies to the host. What was never written reads as zero.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), MemoryError> {
        self.with_range(address, bytes.len(), |storage, offset| storage.read(offset, bytes))
    }

    /// Copies within the device. What was never written stays so.
    pub fn copy(&self, to: u64, from: u64, size: usize) -> Result<(), MemoryError> {
        let mut result = Ok(());
        self.with_range(from, size, |source, from| {
            result = self.with_range(to, size, |storage, offset| storage.copy(offset, source, from, size));
        })?;
        result
    }

    /// Writes a pattern `count` times.
    pub fn fill(&self, address: u64, pattern: &[u8], count: usize) -> Result<(), MemoryError> {
        let size = pattern.len().checked_mul(count).ok_or(MemoryError::OutOfBounds)?;
        self.with_range(address, size, |storage, offset| {
            storage.mark_range(offset, size);
            let run = pattern.repeat(count.min(4096));
            for done in (0..size).step_by(run.len()) {
                storage.write(offset + done, &run[..run.len().min(size - done)]);
            }
        })
    }

    /// An empty range may be anywhere.
    fn with_range(&self, address: u64, size: usize, work: impl FnOnce(&Storage, usize)) -> Result<(), MemoryError> {
        if size != 0 {
            let allocation = self.holder(address).ok_or(MemoryError::OutOfBounds)?;
            let offset = (address - allocation.start) as usize;
            if size > allocation.storage.len() - offset {
                return Err(MemoryError::OutOfBounds);
            }
            work(&allocation.storage, offset);
        }
        Ok(())
    }
}

impl Heap {
    fn insert(&mut self, kind: Kind, name: &str, storage: Storage) -> Result<u64, MemoryError> {
        let size = storage.len() as u64;
        let start = if kind == Kind::Host {
            let start = storage.host_address();
            let neighbour = self.at_or_before(start.saturating_add(size.max(1) - 1));
            if neighbour.is_some_and(|other| other.start >= start || other.extent().distance(start) == 0) {
                return Err(MemoryError::AlreadyRegistered);
            }
            start
        } else {
            let offset = self.next + GAP;
            self.next = Some((offset + size).next_multiple_of(GAP))
                .filter(|end| end >> WINDOW_SHIFT == 0)
                .ok_or(MemoryError::Exhausted)?;
            offset + if kind == Kind::Constant { CONSTANTS } else { ALLOCATIONS }
        };
        self.used += storage.len();
        self.allocations
            .insert(start, Arc::new(Allocation { start, kind, name: name.into(), storage, is_freed: false.into() }));
        Ok(start)
    }

    fn at_or_before(&self, address: u64) -> Option<&Arc<Allocation>> {
        self.allocations.range(..=address).next_back().map(|(_, allocation)| allocation)
    }
}

impl Allocation {
    fn extent(&self) -> Extent {
        Extent { start: self.start, size: self.storage.len(), is_host: self.kind == Kind::Host }
    }
}

impl Extent {
    /// How far an address is from its nearest byte. An empty one counts its start.
    fn distance(&self, address: u64) -> u64 {
        address.abs_diff(address.clamp(self.start, self.start + self.size.max(1) as u64 - 1))
    }
}
