//! Gives each value one place for its whole life: a register, or a word of the stack.
//!
//! The emitter takes any operand from the stack, so a value that gets no register needs no code of its own. One in a
//! register that calls overwrite is stored before each call that it outlives, and loaded after.

mod greedy;
mod linear;
mod lives;
mod webs;

use raddle_base::{Groups, Table};

use crate::machine::{Code, PinnedId, Virtual};
use crate::registers::{FLOATS, GENERAL, RBP, Register, Registers};

#[derive(Default)]
pub struct Assignment {
    pub homes: Table<Virtual, Home>,
    /// How many words of stack there are.
    pub words: u32,
    pub used: Registers,
    /// For each call, the registers to keep in which words meanwhile, and how many bytes of each.
    pub saves: Option<Groups<PinnedId, (Register, u32, u8)>>,
    linear: linear::Scratch,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Home {
    Register(Register),
    Word(u32),
    /// It is never defined.
    Nowhere,
}

pub fn registers(code: &Code, optimizes: bool, assignment: &mut Assignment) {
    assignment.homes.reset(code.is_float.len(), Home::Nowhere);
    (assignment.words, assignment.used, assignment.saves) = (0, 0, None);
    match optimizes.then(|| lives::Lives::new(code)).flatten() {
        Some(lives) => greedy::assign(code, lives, assignment),
        None => linear::assign(code, assignment),
    }
}

impl Assignment {
    /// The first of those that a value takes. A vector's are aligned, as SSE needs that of an operand.
    fn new_word(&mut self, code: &Code, value: Virtual) -> u32 {
        let count = u32::from(code.size_of(value) / 8);
        self.words = self.words.next_multiple_of(count.min(2)) + count;
        self.words - count
    }
}

/// The registers that may hold a value.
#[inline]
fn class(code: &Code, value: Virtual) -> Registers {
    match code.is_float[value] {
        true => FLOATS,
        false if code.frame.has_frame_pointer => GENERAL & !RBP.bit(),
        false => GENERAL,
    }
}
