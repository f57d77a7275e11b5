//! A function's frame. From the top: the return address, the saved registers, the slots, the words of values that
//! have no register, and the arguments of its calls.

use gimli::write::CallFrameInstruction::{Cfa, CfaOffset, CfaRegister, Offset, RememberState, RestoreState};
use raddle_base::{Position, Result, Table, bail};

use super::Emitter;
use super::encode::{Form, Memory, Place};
use crate::allocate::Assignment;
use crate::machine::{Arithmetic, Code, Slot};
use crate::registers::{ARGUMENTS, FLOAT_ARGUMENTS, PRESERVED, RBP, RSP, Register, Registers};

/// A function that calls nothing may use so many bytes below the stack pointer.
const RED_ZONE: u64 = 128;

pub struct Frame {
    /// The registers that are pushed, but for the frame pointer.
    saved: Registers,
    /// How far the stack pointer moves after that.
    size: i32,
    /// What the frame is reached through, and from there its bottom and the arguments above it.
    base: Register,
    bottom: i32,
    incoming: i32,
    /// From the bottom.
    words: i32,
    slots: Table<Slot, i32>,
}

impl Frame {
    pub fn new(code: &Code, assignment: &Assignment) -> Result<Self> {
        let needs = code.frame;
        let clobbered = code.pinned.items().iter().fold(assignment.used, |all, pinned| all | pinned.clobbers);
        let saved = clobbered & PRESERVED & !(RBP.bit() * Registers::from(needs.has_frame_pointer));
        let words = needs.outgoing.next_multiple_of(16);
        let (mut end, mut slots) = (words + 8 * u64::from(assignment.words), Table::filled(code.slots.len(), 0));
        // Small slots come first, so that more have short offsets.
        for is_large in [false, true] {
            for (slot, layout) in code.slots.iter().filter(|(_, layout)| (layout.size > 64) == is_large) {
                end = end.next_multiple_of(layout.align.into());
                slots[slot] = end as i32;
                end = end.saturating_add(layout.size).min(1 << 40);
            }
        }
        if end >= 1 << 30 {
            bail!(Position::NONE, "this function's variables take more than a gigabyte of stack");
        }
        let pushed = 8 * u64::from(1 + saved.count_ones() + u32::from(needs.has_frame_pointer));
        let whole = (end + pushed).next_multiple_of(16) - pushed;
        let size = if needs.makes_calls || needs.is_dynamic || whole > RED_ZONE { whole as i32 } else { 0 };
        let (base, incoming) = if needs.is_dynamic { (RBP, 16) } else { (RSP, size + pushed as i32) };
        Ok(Self { saved, size, base, bottom: incoming - (whole + pushed) as i32, incoming, words: words as i32, slots })
    }

    #[inline]
    pub fn word(&self, number: u32) -> Memory {
        Memory::At(self.base, None, self.bottom + self.words + 8 * number as i32)
    }

    #[inline]
    pub fn slot(&self, slot: Slot) -> (Register, i32) {
        (self.base, self.bottom + self.slots[slot])
    }

    pub fn incoming(&self) -> (Register, i32) {
        (self.base, self.incoming)
    }

    /// The room for arguments, which stays below whatever is allocated at run time.
    pub fn outgoing_size(&self) -> i32 {
        self.words
    }
}

impl Emitter<'_> {
    pub(super) fn prologue(&mut self, saved_arguments: Option<Slot>) {
        let (has_pointer, mut depth) = (self.code.frame.has_frame_pointer, 8);
        for register in has_pointer.then_some(RBP).into_iter().chain(Register::each(self.frame.saved)) {
            self.encode_short(0x50, 4, register);
            depth += 8;
            if !has_pointer || register == RBP {
                self.buffer.unwind(CfaOffset(depth));
            }
            self.buffer.unwind(Offset(register.dwarf(), -depth));
            if has_pointer && register == RBP {
                self.load(RBP, RSP.into(), 8);
                self.buffer.unwind(CfaRegister(RBP.dwarf()));
            }
        }
        self.move_stack(Arithmetic::Subtract, depth + self.frame.size);
        self.align_stack();
        let Some((base, start)) = saved_arguments.map(|slot| self.frame.slot(slot)) else { return };
        let general = ARGUMENTS.into_iter().map(|register| (register, 8));
        let floats = (0..FLOAT_ARGUMENTS).map(|number| (Register::float(number), 16));
        general.chain(floats).fold(start, |offset, (register, size)| {
            self.store(Memory::At(base, None, offset), register.into(), size);
            offset + i32::from(size)
        });
    }

    pub(super) fn align_stack(&mut self) {
        if let align @ 1.. = self.code.frame.outgoing_align {
            self.arithmetic(Arithmetic::And, 8, RSP.into(), Place::Number(-i64::from(align)));
        }
    }

    /// Leaves the frame, and then the function by `leave`.
    pub(super) fn epilogue(&mut self, leave: impl FnOnce(&mut Self)) {
        let (needs, saved) = (self.code.frame, self.frame.saved);
        if saved == 0 && self.frame.size == 0 && !needs.has_frame_pointer {
            return leave(self);
        }
        let mut depth = 8 * (1 + saved.count_ones() as i32);
        self.buffer.unwind(RememberState);
        if needs.is_dynamic {
            self.encode(Form::sized(0x8d, 8), RSP, Place::Address(Memory::At(RBP, None, 8 - depth)));
        } else {
            self.move_stack(Arithmetic::Add, depth);
        }
        for register in (0..16).rev().map(Register).filter(|register| saved & register.bit() != 0) {
            self.encode_short(0x58, 4, register);
            depth -= 8;
            if !needs.has_frame_pointer {
                self.buffer.unwind(CfaOffset(depth));
            }
        }
        if needs.has_frame_pointer {
            self.encode_short(0x58, 4, RBP);
            self.buffer.unwind(Cfa(RSP.dwarf(), 8));
        }
        leave(self);
        self.buffer.unwind(RestoreState);
    }

    /// `depth` is how far the stack pointer then is from where it was before the call.
    fn move_stack(&mut self, operation: Arithmetic, depth: i32) {
        if self.frame.size != 0 {
            self.arithmetic(operation, 8, RSP.into(), Place::Number(self.frame.size.into()));
            if !self.code.frame.has_frame_pointer {
                self.buffer.unwind(CfaOffset(depth));
            }
        }
    }
}
