//! Keeps a few freed blocks for each thread, in front of the system's allocator.
//!
//! A compilation makes and drops thousands of short-lived arrays, on which glibc would spend an eighth of its time. A whole
//! allocator of our own would hold on to arenas in someone else's process. This holds [`MOST_BYTES`] at most, for each thread.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;

const MOST_BYTES: usize = 2 << 20;
const ALIGN: usize = 16;
/// The smallest block has 2⁴ bytes, and each class doubles that.
const LEAST_BITS: u32 = 4;
const CLASSES: usize = 13;

#[global_allocator]
static ALLOCATOR: Recycler = Recycler;

struct Recycler;

struct Shelf {
    /// For each class, a list of free blocks. Each starts with the address of the next.
    heads: [Cell<*mut u8>; CLASSES],
    /// How many more bytes it may take: none until [`OWNER`] stands ready to free them, and none once that has.
    room: Cell<usize>,
}

struct Owner;

thread_local! {
    static SHELF: Shelf = const { Shelf { heads: [const { Cell::new(null_mut()) }; CLASSES], room: Cell::new(0) } };
    static OWNER: Owner = {
        SHELF.with(|shelf| shelf.room.set(MOST_BYTES));
        Owner
    };
}

#[inline]
fn class_of(size: usize, align: usize) -> Option<usize> {
    let bits = usize::BITS - ((size - 1) | ((1 << LEAST_BITS) - 1)).leading_zeros();
    Some((bits - LEAST_BITS) as usize).filter(|&class| class < CLASSES && align <= ALIGN)
}

#[inline]
fn block_of(class: usize) -> Layout {
    // SAFETY: the alignment is a power of two, and the size is small.
    unsafe { Layout::from_size_align_unchecked(1 << LEAST_BITS << class, ALIGN) }
}

impl Shelf {
    #[inline]
    fn take(&self, class: usize) -> Option<*mut u8> {
        let block = Some(self.heads[class].get()).filter(|block| !block.is_null())?;
        // SAFETY: a block on a list starts with the address of the next.
        self.heads[class].set(unsafe { block.cast::<*mut u8>().read() });
        self.room.set(self.room.get() + block_of(class).size());
        Some(block)
    }

    /// The block is of that class, and nobody else's.
    #[inline]
    unsafe fn put(&self, class: usize, block: *mut u8) {
        // SAFETY: the block is ours to write to or to free, and is aligned for an address.
        unsafe {
            let Some(room) = self.room.get().checked_sub(block_of(class).size()) else { return overflow(class, block) };
            self.room.set(room);
            block.cast::<*mut u8>().write(self.heads[class].replace(block));
        }
    }
}

#[cold]
unsafe fn overflow(class: usize, block: *mut u8) {
    _ = OWNER.try_with(|_| ());
    // SAFETY: the block came from the system with this layout.
    unsafe { System.dealloc(block, block_of(class)) }
}

impl Drop for Owner {
    fn drop(&mut self) {
        SHELF.with(|shelf| {
            for class in 0..CLASSES {
                // SAFETY: the blocks came from the system with this layout.
                std::iter::from_fn(|| shelf.take(class))
                    .for_each(|block| unsafe { System.dealloc(block, block_of(class)) });
            }
            shelf.room.set(0);
        });
    }
}

// SAFETY: a layout always has the same class, whose blocks are large and aligned enough for it, on any thread.
unsafe impl GlobalAlloc for Recycler {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let class = class_of(layout.size(), layout.align());
        let kept = class.and_then(|class| SHELF.with(|shelf| shelf.take(class)));
        // SAFETY: neither layout is empty.
        kept.unwrap_or_else(|| unsafe { System.alloc(class.map_or(layout, block_of)) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `alloc` with this layout.
        unsafe {
            match class_of(layout.size(), layout.align()) {
                Some(class) => SHELF.with(|shelf| shelf.put(class, block)),
                None => System.dealloc(block, layout),
            }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the layout is not empty, and a block that is not null has its size.
        unsafe {
            if class_of(layout.size(), layout.align()).is_none() {
                return System.alloc_zeroed(layout);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the block came from `alloc` with this layout, and the caller vouches for the new size.
        unsafe {
            match [layout.size(), size].map(|size| class_of(size, layout.align())) {
                [None, None] => System.realloc(block, layout, size),
                [old, new] if old == new => block,
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}

#[test]
fn contents_survive_every_class_and_other_threads() {
    let grow = || {
        (0..200_000_u32).fold(Vec::new(), |mut bytes, index| {
            bytes.reserve_exact(index as usize % 7 + 1);
            bytes.push(index as u8);
            bytes
        })
    };
    let mut bytes = std::thread::spawn(grow).join().unwrap();
    while !bytes.is_empty() {
        assert!(bytes.iter().enumerate().all(|(index, &byte)| byte == index as u8));
        assert!(vec![0_u8; bytes.len()].iter().all(|&byte| byte == 0));
        drop(bytes.clone());
        bytes.truncate(bytes.len() * 2 / 3);
        bytes.shrink_to_fit();
    }
    drop(vec![vec![1_u8; 4096]; 4096]);
    assert!(SHELF.with(|shelf| shelf.room.get()) < 4096);
}
