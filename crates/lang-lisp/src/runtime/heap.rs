//! The heap and its collector, which marks and never moves.
//!
//! A block holds cells of one size. Allocation bumps a pointer through a run of unmarked cells, so nothing is swept.
//! Marks stick: what has survived one collection is old, and the next stops there. That needs next to no write barrier,
//! since an old object that never changes cannot point to a young one.
//!
//! The stack is read conservatively, so compiled code keeps values wherever it likes, tagged or not.

use super::object::{Object, Owner, REMEMBERED};
use super::value::{TAG_BITS, Value};

const BLOCK: usize = 32 << 10;
/// The sizes of cells, in words. Anything larger takes whole blocks.
const SIZES: [usize; 22] =
    [2, 4, 6, 8, 10, 12, 16, 20, 26, 34, 42, 52, 66, 84, 104, 128, 170, 256, 340, 512, 818, 1024];
pub const CLASSES: usize = 2 * SIZES.len();
/// The addresses that are set aside. Only what is used takes memory.
pub const LIMIT: usize = 32 << 30;
/// So much is allocated between collections: little enough to stay in the cache.
const NURSERY: usize = 4 << 20;
/// The old objects may double, and grow by this, before all marks are made afresh.
const SLACK: usize = 16 << 20;

/// Whether the collector looks into a cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Values,
    Bytes,
}

/// A size of cell, and its contents.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Class(pub usize);

/// Free cells, side by side. Compiled code takes from it too.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Run {
    pub cursor: usize,
    pub limit: usize,
}

/// What an allocation panics with when the heap is full. Calls from compiled code make an error of it.
pub struct Exhausted;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Free,
    Cells,
    /// The first of so many blocks of one object.
    Head(usize),
    /// One of the others, and the first.
    Tail(usize),
}

struct Block {
    usage: Use,
    contents: Contents,
    class: Class,
    /// The bytes of a cell, and 2^32 over that.
    size: usize,
    inverse: usize,
    marks: [u64; BLOCK / 16 / 64],
}

/// Where a class finds its next run.
#[derive(Default)]
struct Supply {
    /// A block, and the cell to go on from.
    current: Option<(usize, usize)>,
    /// Others that have enough free cells.
    waiting: Vec<usize>,
}

pub struct Heap {
    base: usize,
    /// One for each class, where compiled code reaches it.
    runs: *mut [Run; CLASSES],
    blocks: Vec<Block>,
    /// No block before this one is free.
    first_free: usize,
    supplies: [Supply; CLASSES],
    /// The blocks that have young objects.
    young: Vec<usize>,
    /// The objects that have changed since the last collection.
    remembered: Vec<Object>,
    /// Marked cells that are yet to be looked into, with their words.
    pending: Vec<(Object, usize)>,
    /// The bytes that may still be allocated before a collection is due.
    credit: isize,
    /// The bytes that are marked, and how many make the next collection a full one.
    old: usize,
    old_limit: usize,
    last_owner: u64,
}

impl Class {
    #[inline]
    pub fn of(words: usize, contents: Contents) -> Option<Self> {
        const BY_WORDS: [u8; SIZES[SIZES.len() - 1] + 1] = {
            let (mut table, mut words) = ([0; _], 1);
            while words < table.len() {
                table[words] = table[words - 1] + (words > SIZES[table[words - 1] as usize]) as u8;
                words += 1;
            }
            table
        };
        BY_WORDS.get(words).map(|&size| Self(usize::from(size) + contents as usize * SIZES.len()))
    }

    #[inline]
    pub fn words(self) -> usize {
        SIZES[self.0 % SIZES.len()]
    }
}

impl Heap {
    /// # Safety
    /// `runs` holds zeros, and outlives the heap.
    pub unsafe fn new(runs: *mut [Run; CLASSES]) -> Result<Self, String> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: A new mapping is nobody else's.
        let base = unsafe { libc::mmap(std::ptr::null_mut(), LIMIT, libc::PROT_NONE, flags, -1, 0) };
        if base == libc::MAP_FAILED {
            return Err(format!("cannot set aside addresses for the heap: {}", std::io::Error::last_os_error()));
        }
        Ok(Self {
            base: base.expose_provenance(),
            runs,
            blocks: Vec::new(),
            first_free: 0,
            supplies: std::array::from_fn(|_| Supply::default()),
            young: Vec::new(),
            remembered: Vec::new(),
            pending: Vec::new(),
            credit: NURSERY as isize,
            old: 0,
            old_limit: SLACK,
            last_owner: 0,
        })
    }

    /// The caller fills these words. The rest of the cell is cleared, so that it keeps nothing alive.
    #[inline]
    pub fn allocate(&mut self, words: usize, contents: Contents) -> Object {
        let Some(class) = Class::of(words, contents) else { return self.allocate_large(words, contents) };
        if self.run(class).cursor == self.run(class).limit {
            self.refill(class);
        }
        let object = Object::at(self.run(class).cursor);
        self.run(class).cursor += 8 * class.words();
        if contents == Contents::Values {
            (words..class.words()).for_each(|index| object.fill(index, Value::NIL));
        }
        object
    }

    /// Stores into an object that may be old, and has a header.
    #[inline]
    pub fn change(&mut self, object: Object, index: usize, value: Value) {
        object.fill(index, value);
        if value.is_pointer() && object.get(0).0 & REMEMBERED == 0 {
            object.fill(0, Value(object.get(0).0 | REMEMBERED));
            self.remembered.push(object);
        }
    }

    /// One that owns nothing yet. A header has room for 2^40 of them.
    pub fn new_owner(&mut self) -> Owner {
        self.last_owner += 1;
        if self.last_owner >> 40 != 0 {
            std::panic::resume_unwind(Box::new(Exhausted));
        }
        Owner(self.last_owner)
    }

    #[inline]
    pub fn is_due(&self) -> bool {
        self.credit < 0
    }

    #[inline]
    fn run(&mut self, class: Class) -> &mut Run {
        // SAFETY: The runs outlive the heap, and compiled code does not run meanwhile.
        unsafe { &mut (*self.runs)[class.0] }
    }

    #[inline(never)]
    fn refill(&mut self, class: Class) {
        let size = 8 * class.words();
        loop {
            let (index, from) = self.supplies[class.0].current.take().unwrap_or_else(|| (self.next_block(class), 0));
            let (block, cells) = (&self.blocks[index], BLOCK / size);
            let start = block.find(false, from).min(cells);
            let end = block.find(true, start).min(cells);
            if start < end {
                let [cursor, limit] = [start, end].map(|cell| self.base + index * BLOCK + cell * size);
                (*self.run(class), self.supplies[class.0].current) = (Run { cursor, limit }, Some((index, end)));
                self.credit -= (limit - cursor) as isize;
                return;
            }
        }
    }

    fn next_block(&mut self, class: Class) -> usize {
        let index = self.supplies[class.0].waiting.pop().unwrap_or_else(|| {
            let (index, contents) = (self.take(1), [Contents::Values, Contents::Bytes][class.0 / SIZES.len()]);
            self.blocks[index] = Block { class, ..Block::new(Use::Cells, contents, 8 * class.words()) };
            index
        });
        self.young.push(index);
        index
    }

    fn allocate_large(&mut self, words: usize, contents: Contents) -> Object {
        let count = (8 * words).div_ceil(BLOCK);
        let head = self.take(count);
        self.blocks[head] = Block::new(Use::Head(count), contents, 8 * words);
        self.blocks[head + 1..head + count].iter_mut().for_each(|block| block.usage = Use::Tail(head));
        self.young.push(head);
        self.credit -= (count * BLOCK) as isize;
        Object::at(self.base + head * BLOCK)
    }

    /// The first of so many free blocks. The lowest are taken, as the likeliest to be in the cache.
    fn take(&mut self, count: usize) -> usize {
        let is_free = |block: &Block| block.usage == Use::Free;
        self.first_free += self.blocks[self.first_free..].iter().take_while(|block| !is_free(block)).count();
        let mut start = self.first_free;
        while let Some(taken) = self.blocks[start..].iter().take(count).rposition(|block| !is_free(block)) {
            start += taken + 1;
        }
        if start + count > self.blocks.len() {
            let (old, new) = (self.blocks.len(), (start + count).next_multiple_of(32));
            let (address, access) = (self.base + old * BLOCK, libc::PROT_READ | libc::PROT_WRITE);
            // SAFETY: These pages lie within the heap's mapping.
            if new > LIMIT / BLOCK || unsafe { libc::mprotect(address as _, (new - old) * BLOCK, access) } != 0 {
                std::panic::resume_unwind(Box::new(Exhausted));
            }
            self.blocks.resize_with(new, || Block::new(Use::Free, Contents::Bytes, BLOCK));
        }
        start
    }

    /// Frees what cannot be reached from `roots`, or from any word of `stack` that may be an address or a value.
    pub fn collect(&mut self, roots: impl Iterator<Item = Value>, stack: impl ExactSizeIterator<Item = u64>) {
        if self.old > self.old_limit {
            self.blocks.iter_mut().for_each(|block| block.marks.fill(0));
            self.supplies.iter_mut().for_each(|supply| supply.waiting.clear());
            (self.young, self.old, self.old_limit) = ((0..self.blocks.len()).collect(), 0, 0);
        }
        for object in std::mem::take(&mut self.remembered) {
            object.fill(0, Value(object.get(0).0 & !REMEMBERED));
            let (index, offset) = ((object.address() - self.base) / BLOCK, (object.address() - self.base) % BLOCK);
            let (block, cell) = (&self.blocks[index], offset / self.blocks[index].size);
            self.pending.extend((block.marks[cell / 64] >> (cell % 64) & 1 != 0).then_some((object, block.size / 8)));
        }
        // A deep stack makes collections dearer, so they get rarer.
        self.credit = (NURSERY + 8 * stack.len()) as isize;
        stack.flat_map(|word| [word, word >> TAG_BITS]).for_each(|address| self.mark(address as usize));
        roots.filter(|root| root.is_pointer()).for_each(|root| self.mark(root.payload() as usize));
        while let Some((object, words)) = self.pending.pop() {
            let values = (0..words).rev().map(|index| object.get(index));
            values.filter(|value| value.is_pointer()).for_each(|value| self.mark(value.payload() as usize));
        }
        if self.old_limit == 0 {
            self.old_limit = 2 * self.old + SLACK;
        }
        self.sort_blocks();
    }

    /// Marks the cell that an address lies in, if there is one. It may be free, which only wastes it for a while.
    #[inline(always)]
    fn mark(&mut self, address: usize) {
        let (mut index, offset) = (address.wrapping_sub(self.base) / BLOCK, address.wrapping_sub(self.base) % BLOCK);
        let cell = match self.blocks.get(index) {
            Some(&Block { usage: Use::Cells, inverse, .. }) => (offset * inverse) >> 32,
            Some(&Block { usage: Use::Head(_), .. }) => 0,
            Some(&Block { usage: Use::Tail(head), .. }) => {
                index = head;
                0
            }
            _ => return,
        };
        let block = &mut self.blocks[index];
        let (word, bit) = (&mut block.marks[cell / 64], 1 << (cell % 64));
        if *word & bit == 0 && (cell == 0 || (cell + 1) * block.size <= BLOCK) {
            *word |= bit;
            self.old += block.size;
            if block.contents == Contents::Values {
                self.pending.push((Object::at(self.base + index * BLOCK + cell * block.size), block.size / 8));
            }
        }
    }

    /// Frees the young blocks that have no mark, and offers those with enough room to their classes again.
    fn sort_blocks(&mut self) {
        for class in (0..CLASSES).map(Class) {
            (*self.run(class), self.supplies[class.0].current) = (Run::default(), None);
        }
        while let Some(index) = self.young.pop() {
            let block = &self.blocks[index];
            let marked = block.marks.iter().map(|word| word.count_ones() as usize).sum::<usize>();
            let freed = match block.usage {
                Use::Head(count) if marked == 0 => count,
                Use::Cells if marked == 0 => 1,
                Use::Cells if 4 * marked * block.size <= 3 * BLOCK => {
                    self.supplies[block.class.0].waiting.push(index);
                    continue;
                }
                _ => continue,
            };
            self.blocks[index..index + freed].iter_mut().for_each(|block| block.usage = Use::Free);
            self.first_free = self.first_free.min(index);
        }
    }
}

impl Block {
    fn new(usage: Use, contents: Contents, size: usize) -> Self {
        Self { usage, contents, class: Class(0), size, inverse: (1_usize << 32).div_ceil(size), marks: [0; _] }
    }

    /// The first cell, from this one on, whose mark is as wanted. With none, something past the last.
    fn find(&self, is_marked: bool, from: usize) -> usize {
        let words = self.marks.iter().enumerate().skip(from / 64).map(|(index, &word)| {
            let later = if index == from / 64 { u64::MAX << (from % 64) } else { u64::MAX };
            (index, later & if is_marked { word } else { !word })
        });
        let mut found = words.filter(|&(_, word)| word != 0);
        found.next().map_or(BLOCK, |(index, word)| 64 * index + word.trailing_zeros() as usize)
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        // SAFETY: The mapping is the heap's.
        unsafe { libc::munmap(self.base as _, LIMIT) };
    }
}
