//! Bytes that several of the host's threads read and write at once, and a record of which have been written.
//!
//! A kernel's accesses are relaxed atomics, so a race between its blocks gives stale values and nothing worse.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use crate::lanes::{Mask, Row};

/// What CUDA promises of an allocation.
const ALIGNMENT: usize = 256;

#[derive(Default)]
pub(crate) struct Storage {
    data: Bytes,
    /// A byte for each of `data`, nonzero once that is written. Empty where all of it counts as written.
    written: Bytes,
    has_unwritten: AtomicBool,
}

impl Storage {
    /// Zeros that count as written.
    pub fn zeroed(size: usize) -> Option<Self> {
        Some(Self { data: Bytes::new(size)?, ..Self::default() })
    }

    /// Zeros that count as never written.
    pub fn unwritten(size: usize) -> Option<Self> {
        Some(Self { data: Bytes::new(size)?, written: Bytes::new(size)?, has_unwritten: true.into() })
    }

    /// # Safety
    ///
    /// The bytes must stay valid for as long as this is used.
    pub unsafe fn borrowed(start: *mut u8, len: usize) -> Self {
        Self { data: Bytes { span: Span { start, len }, owned: None }, ..Self::default() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.data.span.len
    }

    /// Where it is in the host's memory.
    pub fn host_address(&self) -> u64 {
        self.data.span.start.expose_provenance() as u64
    }

    #[inline]
    fn has_unwritten(&self) -> bool {
        self.has_unwritten.load(Relaxed)
    }

    // Elements of `N` bytes, which must be aligned. Each lane's is `step` bytes past its offset.

    #[inline(always)]
    pub fn load<const N: usize>(&self, offset: usize) -> u64 {
        self.data.span.load::<N>(offset)
    }

    #[inline]
    pub fn gather<const N: usize>(&self, offsets: &Row, step: usize, lanes: Mask, values: &mut Row) {
        let data = self.data.span;
        lanes.each(|lane| values[lane] = data.load::<N>(offsets[lane] as usize + step));
    }

    #[inline]
    pub fn scatter<const N: usize>(&self, offsets: &Row, step: usize, lanes: Mask, values: &Row) {
        let (data, written) = (self.data.span, self.written.span);
        lanes.each(|lane| data.store::<N>(offsets[lane] as usize + step, values[lane]));
        if self.has_unwritten() {
            lanes.each(|lane| written.store::<N>(offsets[lane] as usize + step, u64::MAX));
        }
    }

    /// The lanes of whose elements no byte is written.
    #[inline]
    pub fn never_written<const N: usize>(&self, offsets: &Row, step: usize, lanes: Mask) -> Mask {
        let (written, mut found) = (self.written.span, Mask::NONE);
        if self.has_unwritten() {
            lanes.each(|lane| {
                if written.load::<N>(offsets[lane] as usize + step) == 0 {
                    found |= Mask::only(lane);
                }
            });
        }
        found
    }

    /// Whether any byte is written in the same aligned eight. Only for storage that has unwritten bytes.
    pub fn is_beside_written(&self, offset: usize) -> bool {
        (offset & !7..self.len().min((offset | 7) + 1)).any(|offset| self.written.span.load::<1>(offset) != 0)
    }

    /// Changes it in one step, and returns the old value and whether the new one differs.
    #[inline(always)]
    pub fn update<const N: usize>(&self, offset: usize, change: impl Fn(u64) -> u64) -> (u64, bool) {
        if self.has_unwritten() {
            self.written.span.store::<N>(offset, u64::MAX);
        }
        loop {
            let old = self.load::<N>(offset);
            let new = change(old) << (64 - 8 * N) >> (64 - 8 * N);
            if self.data.span.replace::<N>(offset, old, new) {
                return (old, old != new);
            }
        }
    }

    // Ranges, which no running kernel may be using.

    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        // SAFETY: `at` checks the range, and `copy` allows the two to overlap.
        unsafe { self.data.span.at(offset, bytes.len()).copy_to(bytes.as_mut_ptr(), bytes.len()) }
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) {
        // SAFETY: as in `read`.
        unsafe { self.data.span.at(offset, bytes.len()).copy_from(bytes.as_ptr(), bytes.len()) }
        self.mark_range(offset, bytes.len());
    }

    pub fn mark_range(&self, offset: usize, size: usize) {
        if size == self.len() {
            self.has_unwritten.store(false, Relaxed);
        } else if self.has_unwritten() {
            self.written.span.fill(offset, size, u8::MAX);
        }
    }

    /// Makes a range as it was at first.
    pub fn reset(&self, offset: usize, size: usize) {
        self.data.span.fill(offset, size, 0);
        if self.written.span.len != 0 {
            self.written.span.fill(offset, size, 0);
            self.has_unwritten.store(true, Relaxed);
        }
    }

    /// Stops keeping track if every byte is written.
    pub fn settle(&mut self) {
        // SAFETY: the span is valid, and the exclusive borrow keeps writers away.
        let written = unsafe { std::slice::from_raw_parts(self.written.span.start, self.written.span.len) };
        let has_unwritten = self.has_unwritten.get_mut();
        *has_unwritten = *has_unwritten && memchr::memchr(0, written).is_some();
    }

    /// What was never written there is not written here.
    pub fn copy(&self, offset: usize, source: &Self, from: usize, size: usize) {
        self.data.span.copy(offset, source.data.span, from, size);
        if self.has_unwritten() && source.has_unwritten() {
            self.written.span.copy(offset, source.written.span, from, size);
        } else {
            self.mark_range(offset, size);
        }
    }
}

struct Bytes {
    span: Span,
    owned: Option<(*mut u8, Layout)>,
}

/// Copies are made only within the methods of a storage, which outlives them.
#[derive(Clone, Copy)]
struct Span {
    start: *mut u8,
    len: usize,
}

// SAFETY: it is plain memory, of which no reference is ever handed out.
unsafe impl Send for Bytes {}
// SAFETY: as for `Send`.
unsafe impl Sync for Bytes {}

/// Evaluates `$body` with `$cell` as the atomic of `N` bytes at an offset.
macro_rules! with_cell {
    ($bytes:ident[$offset:ident], |$cell:ident| $body:expr) => {
        with_cell!($bytes, $offset, $cell, $body, 1 => AtomicU8, 2 => AtomicU16, 4 => AtomicU32, _ => AtomicU64)
    };
    ($bytes:ident, $offset:ident, $cell:ident, $body:expr, $($size:pat => $atomic:ty),*) => {
        match N {$(
            $size => {
                let pointer = $bytes.at($offset, size_of::<$atomic>());
                assert!(pointer.cast::<$atomic>().is_aligned());
                // SAFETY: the pointer is in bounds and aligned.
                let $cell = unsafe { <$atomic>::from_ptr(pointer.cast()) };
                $body
            }
        )*}
    };
}

impl Bytes {
    /// Asking for little alignment lets the system hand out zero pages that cost nothing until they are touched.
    fn new(len: usize) -> Option<Self> {
        let layout = Layout::array::<u8>(len.checked_add(ALIGNMENT)?).ok()?;
        // SAFETY: the layout is not empty.
        let block = unsafe { alloc::alloc_zeroed(layout) };
        let start = block.wrapping_add(block.addr().wrapping_neg() % ALIGNMENT);
        (!block.is_null()).then(|| Self { span: Span { start, len }, owned: Some((block, layout)) })
    }
}

#[allow(clippy::unnecessary_cast)]
impl Span {
    #[inline(always)]
    fn at(self, offset: usize, size: usize) -> *mut u8 {
        assert!(size <= self.len && offset <= self.len - size);
        self.start.wrapping_add(offset)
    }

    #[inline(always)]
    fn load<const N: usize>(self, offset: usize) -> u64 {
        with_cell!(self[offset], |cell| cell.load(Relaxed) as u64)
    }

    #[inline(always)]
    fn store<const N: usize>(self, offset: usize, value: u64) {
        with_cell!(self[offset], |cell| cell.store(value as _, Relaxed));
    }

    #[inline(always)]
    fn replace<const N: usize>(self, offset: usize, old: u64, new: u64) -> bool {
        with_cell!(self[offset], |cell| cell.compare_exchange(old as _, new as _, SeqCst, Relaxed).is_ok())
    }

    fn fill(self, offset: usize, size: usize, byte: u8) {
        // SAFETY: `at` checks the range.
        unsafe { self.at(offset, size).write_bytes(byte, size) }
    }

    fn copy(self, offset: usize, source: Self, from: usize, size: usize) {
        // SAFETY: `at` checks the ranges, and `copy_from` allows them to overlap.
        unsafe { self.at(offset, size).copy_from(source.at(from, size), size) }
    }
}

impl Default for Bytes {
    fn default() -> Self {
        Self { span: Span { start: std::ptr::dangling_mut(), len: 0 }, owned: None }
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        if let Some((block, layout)) = self.owned {
            // SAFETY: `new` allocated it with this layout.
            unsafe { alloc::dealloc(block, layout) }
        }
    }
}
