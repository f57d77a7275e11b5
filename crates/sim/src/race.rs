//! Finds races: accesses by two threads to the same bytes, of which one writes, with nothing to order them.
//!
//! Each block has a logical clock that ticks whenever its threads synchronize. Memory remembers its last write and two
//! reads, each with its thread and time. In place of a vector clock a thread has three *horizons*: the times up to which
//! it knows all that its warp, its block and the device have done. An earlier access is ordered before a thread's if it
//! lies within the horizon that suits the two.
//!
//! A horizon may cover more than the thread really learned: a lock acquires whatever has been released, through any
//! address. So a race can hide behind other synchronization, but ordered accesses are never reported.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use crate::code::Pc;
use crate::lanes::WARP;

/// A tick of a block's clock. It stops at the greatest value, where everything counts as ordered.
pub(crate) type Time = u32;

/// What a thread knows. The warp's horizon is never behind the block's, nor that behind the device's.
#[derive(Clone, Copy, Default)]
pub(crate) struct Horizons {
    pub warp: Time,
    pub block: Time,
    pub device: Time,
}

impl Horizons {
    #[inline]
    pub fn join(self, other: Self) -> Self {
        let device = self.device.max(other.device);
        let block = self.block.max(other.block).max(device);
        Self { warp: self.warp.max(other.warp).max(block), block, device }
    }
}

/// An access. The default, at time 0, is before everything.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub time: Time,
    /// The low bits of its block's number.
    pub block: u32,
    pub pc: Pc,
    pub thread: u16,
    pub kind: Kind,
    /// Whether several threads wrote the same value, so that it cannot matter which came first.
    pub is_unanimous: bool,
}

impl Default for Mark {
    fn default() -> Self {
        Self { time: 0, block: 0, pc: Pc::NONE, thread: 0, kind: Kind::Read, is_unanimous: false }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Read,
    Write,
    StrongRead,
    /// A volatile or relaxed store, or an atomic.
    StrongWrite,
    CompareAndSwap,
}

impl Kind {
    pub fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::StrongRead)
    }

    pub fn is_strong(self) -> bool {
        !matches!(self, Self::Read | Self::Write)
    }

    /// Every compare-and-swap loop starts with a plain read, and is right whatever that sees.
    fn conflicts_with(self, other: Self) -> bool {
        match (self, other) {
            (Self::Write, _) | (_, Self::Write) => true,
            (Self::Read, other) | (other, Self::Read) => other == Self::StrongWrite,
            _ => false,
        }
    }
}

impl Mark {
    #[inline(always)]
    fn follows(&self, earlier: &Self, horizons: &Horizons) -> bool {
        let horizon = match (earlier.block == self.block, usize::from(earlier.thread ^ self.thread)) {
            (false, _) => horizons.device,
            (true, WARP..) => horizons.block,
            (true, 1..) => horizons.warp,
            (true, 0) => return true,
        };
        earlier.time <= horizon
    }

    #[inline(always)]
    fn races_with(&self, earlier: &Self, horizons: &Horizons) -> bool {
        !self.follows(earlier, horizons) && self.kind.conflicts_with(earlier.kind)
    }
}

/// The marks on a stretch of memory.
///
/// A cell stands for as many bytes as the narrowest access so far, and a column is empty until it is needed. So an
/// array that is only read, or only written, costs one mark for each element.
#[derive(Default)]
pub(crate) struct Shadow {
    size: usize,
    /// The logarithm of the bytes in a cell.
    shift: u32,
    writes: Vec<Mark>,
    reads: Vec<Mark>,
    /// A read by a second thread, so that a writer always finds one that is not its own.
    others: Vec<Mark>,
}

impl Shadow {
    pub fn new(size: usize) -> Self {
        Self { size, shift: 4, ..Self::default() }
    }

    /// Comes before accesses of this width.
    #[inline]
    pub fn prepare(&mut self, bytes: usize) {
        let shift = bytes.trailing_zeros();
        if shift < self.shift {
            for column in [&mut self.writes, &mut self.reads, &mut self.others] {
                *column =
                    column.iter().flat_map(|&mark| std::iter::repeat_n(mark, 1 << (self.shift - shift))).collect();
            }
            self.shift = shift;
        }
    }

    #[inline(always)]
    fn cells(&self, offset: usize, bytes: usize) -> Range<usize> {
        offset >> self.shift..(offset + bytes) >> self.shift
    }

    /// Records a read, or returns the access that it races with.
    #[inline(always)]
    pub fn read(&mut self, offset: usize, bytes: usize, mark: Mark, horizons: &Horizons) -> Result<(), Mark> {
        let count = self.size >> self.shift;
        for cell in self.cells(offset, bytes) {
            match self.writes.get(cell) {
                Some(write) if mark.races_with(write, horizons) && !write.is_unanimous => return Err(*write),
                _ => {}
            }
            let first = place(&mut self.reads, cell, count);
            *if mark.follows(first, horizons) { first } else { place(&mut self.others, cell, count) } = mark;
        }
        Ok(())
    }

    /// Records a write, or returns the access that it races with.
    #[inline(always)]
    pub fn write(
        &mut self,
        offset: usize,
        bytes: usize,
        mark: Mark,
        horizons: &Horizons,
        changes_nothing: impl Fn() -> bool,
    ) -> Result<(), Mark> {
        let count = self.size >> self.shift;
        for cell in self.cells(offset, bytes) {
            let last = place(&mut self.writes, cell, count);
            let races = mark.races_with(last, horizons);
            if (races || last.is_unanimous && !mark.follows(last, horizons)) && changes_nothing() {
                last.is_unanimous = true;
                continue;
            }
            if races {
                return Err(*last);
            }
            let reads = [self.reads.get(cell), self.others.get(cell)];
            if let Some(read) = reads.into_iter().flatten().find(|read| mark.races_with(read, horizons)) {
                return Err(*read);
            }
            let last = std::mem::replace(last, mark);
            // A thread's atomic must not hide its own plain write from the atomics of others.
            if last.kind == Kind::Write && mark.kind.is_strong() {
                *place(&mut self.others, cell, count) = last;
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn place(column: &mut Vec<Mark>, cell: usize, count: usize) -> &mut Mark {
    if cell >= column.len() {
        column.resize(count, Mark::default());
    }
    &mut column[cell]
}

/// The shadow of a global allocation during one launch, in pages that are made when they are first touched.
pub(crate) struct Pages {
    size: usize,
    pages: Box<[OnceLock<Box<Mutex<Shadow>>>]>,
}

impl Pages {
    pub const BYTES: usize = 1 << 13;
    /// The first page starts at a multiple of this, the widest access, so that no access lies across cells.
    pub const SKEW: usize = 32;

    pub fn new(size: usize) -> Self {
        Self { size, pages: (0..size.div_ceil(Self::BYTES)).map(|_| OnceLock::new()).collect() }
    }

    #[inline]
    pub fn page(&self, number: usize) -> &Mutex<Shadow> {
        self.pages[number]
            .get_or_init(|| Box::new(Shadow::new(Self::BYTES.min(self.size - number * Self::BYTES)).into()))
    }
}
