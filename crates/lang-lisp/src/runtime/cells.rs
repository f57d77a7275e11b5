//! The words that compiled code and the run time share. They lie beside the code, so it reaches them directly.

use std::mem::offset_of;

use raddle_x64::load::Arena;

use super::heap::{CLASSES, Class, Heap, Run};
use super::value::Value;
use crate::Machine;

/// The most arguments and captured variables that one call may have.
pub const MOST_ARGUMENTS: usize = 1024;
const CAPACITY: usize = 4 << 20;

#[repr(C)]
pub struct State {
    /// The machine that has called the running code.
    pub machine: *mut Machine,
    /// A function that finds the stack below this does not start.
    pub stack_limit: usize,
    /// The stack pointer that [`throw`](super::control) goes back to.
    pub catcher: usize,
    pub runs: [Run; CLASSES],
    /// The arguments that find no register. Their function takes them before it does anything else.
    pub spilled: [u64; MOST_ARGUMENTS],
    cells: [u64; CAPACITY],
}

/// A word that lasts as long as the machine: a variable, a constant, a counter or the address of some code.
/// The value in it is a root.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Cell(pub usize);

/// The cells that functions with the same code point to: where that code is, their [`State`], and its instance.
#[derive(Clone, Copy)]
pub struct Entry(*mut [u64; 3]);

pub struct Cells {
    pub arena: Arena,
    count: usize,
}

impl State {
    /// Those before the cells.
    pub const WORDS: usize = offset_of!(Self, cells) / 8;

    pub fn run_offset(class: Class) -> usize {
        offset_of!(Self, runs) + class.0 * size_of::<Run>()
    }
}

impl Cells {
    pub fn new() -> Result<Self, String> {
        Ok(Self { arena: Arena::new(size_of::<State>())?, count: 0 })
    }

    pub fn state(&self) -> *mut State {
        self.arena.data().cast()
    }

    /// The one heap whose runs lie here. It must not be used once these cells are gone.
    pub fn new_heap(&self) -> Result<Heap, String> {
        // SAFETY: The runs start as zeros, and a machine drops both together.
        unsafe { Heap::new(&raw mut (*self.state()).runs) }
    }

    pub fn add(&mut self, word: u64) -> Cell {
        if self.count == CAPACITY {
            std::panic::resume_unwind(Box::new(super::heap::Exhausted));
        }
        self.count += 1;
        self.set(Cell(self.count - 1), word);
        Cell(self.count - 1)
    }

    pub fn add_entry(&mut self, code: u64, instance: u32) -> Entry {
        let [first, ..] = [code, self.state().expose_provenance() as u64, instance.into()].map(|word| self.add(word));
        Entry(self.pointer(first).cast())
    }

    pub fn get(&self, cell: Cell) -> u64 {
        // SAFETY: The cell lies in the arena.
        unsafe { self.pointer(cell).read() }
    }

    pub fn set(&self, cell: Cell, word: u64) {
        // SAFETY: The cell lies in the arena.
        unsafe { self.pointer(cell).write(word) }
    }

    pub fn address(&self, cell: Cell) -> u64 {
        self.pointer(cell).addr() as u64
    }

    pub fn spill(&self, words: &[u64]) {
        // SAFETY: The state lies in the arena, and compiled code does not run meanwhile.
        unsafe { (&mut (*self.state()).spilled)[..words.len()].copy_from_slice(words) }
    }

    pub fn values(&self) -> impl Iterator<Item = Value> {
        (0..self.count).map(|index| Value(self.get(Cell(index))))
    }

    fn pointer(&self, cell: Cell) -> *mut u64 {
        self.arena.data().wrapping_add(offset_of!(State, cells) + 8 * cell.0).cast()
    }
}

impl Entry {
    pub fn of(function: Value) -> Self {
        Self(std::ptr::with_exposed_provenance_mut(function.target().get(0).0 as usize))
    }

    pub fn address(self) -> u64 {
        self.0.addr() as u64
    }

    pub fn code(self) -> u64 {
        self.words()[0]
    }

    pub fn state(self) -> *mut State {
        std::ptr::with_exposed_provenance_mut(self.words()[1] as usize)
    }

    pub fn instance(self) -> u32 {
        self.words()[2] as u32
    }

    pub fn set_code(self, code: u64) {
        // SAFETY: The cells lie in the arena.
        unsafe { (*self.0)[0] = code }
    }

    fn words(self) -> [u64; 3] {
        // SAFETY: The cells lie in the arena.
        unsafe { self.0.read() }
    }
}
