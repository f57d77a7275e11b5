//! The encoding of instructions.

use super::Emitter;
use super::buffer::Target;
use crate::machine::{Anchor, Arithmetic};
use crate::registers::{RBP, RSP, Register};
use crate::simd::Encoding;

/// Where an operand is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Place {
    Register(Register),
    Memory(Memory),
    Number(i64),
    /// The address itself.
    Address(Memory),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Memory {
    /// A base, an index with its shift, and an offset.
    At(Register, Option<(Register, u8)>, i32),
    Image(Anchor, i32),
}

/// An opcode, with what stands before it.
#[derive(Clone, Copy)]
pub struct Form {
    /// Zero for none.
    prefix: u8,
    /// `0x48` for 64 bits, `0x40` where a register is a byte, or zero.
    rex: u8,
    /// One byte, or two that start with `0F`.
    opcode: u16,
    /// The bytes of a number that will follow.
    trailing: u8,
    /// What only the encoding of AVX can say: the first operand, the map of opcodes if it is not zero, and 32 bytes.
    source: Option<Register>,
    map: u8,
    is_long: bool,
}

impl Memory {
    pub fn plus(self, bytes: i32) -> Self {
        match self {
            Self::At(base, index, offset) => Self::At(base, index, offset + bytes),
            Self::Image(anchor, offset) => Self::Image(anchor, offset + bytes),
        }
    }
}

impl Form {
    /// On general registers of a size. Where an opcode has a form for bytes, that is the one before.
    #[inline]
    pub fn sized(opcode: u16, size: u8) -> Self {
        match size {
            1 => Self { rex: 0x40, ..Self::plain(opcode - 1) },
            2 => Self { prefix: 0x66, ..Self::plain(opcode) },
            _ => Self { rex: if size == 8 { 0x48 } else { 0 }, ..Self::plain(opcode) },
        }
    }

    #[inline]
    pub fn plain(opcode: u16) -> Self {
        Self { prefix: 0, rex: 0, opcode, trailing: 0, source: None, map: 0, is_long: false }
    }

    /// Of SSE: on a `float`, on a `double`, or on all 16 or 32 bytes.
    #[inline]
    pub fn float(opcode: u8, size: u8) -> Self {
        let prefix = if size == 4 { 0xf3 } else { 0xf2 * u8::from(size == 8) };
        Self { prefix, is_long: size == 32, ..Self::plain(0x0f00 | u16::from(opcode)) }
    }

    pub fn packed(&Encoding { prefix, map, opcode, .. }: &Encoding, size: u8, source: Option<Register>) -> Self {
        Self { prefix, map, source, ..Self::float(opcode, size) }
    }

    /// The prefix of AVX, if it is an instruction of SSE. `high` has the top bits of the registers, as in `REX`.
    #[cold]
    fn vex(self, field: u8, high: u8) -> Option<(u32, usize)> {
        let source = match self.opcode {
            _ if self.map != 0 => self.source.map_or(0, |source| source.0 & 15),
            0x0f2a | 0x0f51..=0x0f5f => field,
            0x0f10 | 0x0f11 | 0x0f28 | 0x0f2c | 0x0f2e | 0x0f6e | 0x0f7e => 0,
            _ => return None,
        };
        let prefix = [0, 0x66, 0xf3, 0xf2].iter().position(|&it| it == self.prefix)? as u8;
        let (last, is_wide) = ((!source & 15) << 3 | u8::from(self.is_long) << 2 | prefix, self.rex & 8 != 0);
        Some(match high & 3 == 0 && self.map <= 1 && !is_wide {
            true => (u32::from_le_bytes([0xc5, (!high & 4) << 5 | last, 0, 0]), 2),
            false => (u32::from_le_bytes([0xc4, !high << 5 | self.map.max(1), u8::from(is_wide) << 7 | last, 0]), 3),
        })
    }

    pub fn prefixed(self, prefix: u8) -> Self {
        Self { prefix, ..self }
    }

    pub fn wide_if(self, is_wide: bool) -> Self {
        Self { rex: if is_wide { 0x48 } else { self.rex }, ..self }
    }
}

impl From<Register> for Place {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl Place {
    #[inline]
    pub fn reads(self, register: Register) -> bool {
        match self {
            Self::Register(own) => own == register,
            Self::Memory(Memory::At(base, index, _)) | Self::Address(Memory::At(base, index, _)) => {
                base == register || index.is_some_and(|index| index.0 == register)
            }
            _ => false,
        }
    }
}

impl Emitter<'_> {
    /// An instruction with a ModRM byte. `field` is a register, or an extension of the opcode.
    #[inline]
    pub(super) fn encode(&mut self, form: Form, field: Register, operand: Place) {
        let (base, index) = match operand {
            Place::Register(register) => (register.0 & 15, None),
            Place::Memory(Memory::At(base, index, _)) | Place::Address(Memory::At(base, index, _)) => (base.0, index),
            _ => (0, None),
        };
        let (field, index_number) = (field.0 & 15, index.map_or(RSP.0, |index| index.0.0));
        let high = (field >> 3) << 2 | (index_number >> 3) << 1 | base >> 3;
        // With no prefix, the bytes from 4 to 7 are the second ones of the first four registers.
        let is_needless = form.rex == 0x40 && field < 4 && (base < 4 || !matches!(operand, Place::Register(_)));
        let rex = if high != 0 { form.rex | 0x40 | high } else { form.rex * u8::from(!is_needless) };
        // The bytes are gathered in a word, the first lowest.
        let (mut word, mut length) = (0_u128, 0);
        let mut put = |bits: u32, bytes: usize| {
            word |= u128::from(bits) << (8 * length);
            length += bytes;
        };
        if let Some((prefix, bytes)) = self.is_vex.then(|| form.vex(field, high)).flatten() {
            put(prefix, bytes);
        } else {
            put(form.prefix.into(), usize::from(form.prefix != 0));
            put(rex.into(), usize::from(rex != 0));
            put(u32::from(form.opcode >> 8), usize::from(form.opcode > 0xff));
        }
        put(u32::from(form.opcode as u8), 1);
        let modrm = |mode: u8, low: u8| u32::from(mode << 6 | (field & 7) << 3 | low & 7);
        match operand {
            Place::Register(_) => put(modrm(3, base), 1),
            Place::Memory(Memory::At(_, _, offset)) | Place::Address(Memory::At(_, _, offset)) => {
                let mode =
                    if offset == 0 && base & 7 != RBP.0 { 0 } else { 2 - u8::from(i8::try_from(offset).is_ok()) };
                if index.is_some() || base & 7 == RSP.0 {
                    put(modrm(mode, RSP.0), 1);
                    put(u32::from(index.map_or(0, |index| index.1) << 6 | (index_number & 7) << 3 | base & 7), 1);
                } else {
                    put(modrm(mode, base), 1);
                }
                put(offset as u32, [0, 1, 4][usize::from(mode)]);
            }
            Place::Memory(Memory::Image(anchor, offset)) | Place::Address(Memory::Image(anchor, offset)) => {
                put(modrm(0, RBP.0), 1);
                self.buffer.put(word, length);
                return self.buffer.refer(Target::Anchor(anchor), offset - i32::from(form.trailing));
            }
            Place::Number(_) => unreachable!("a number is no operand of this kind"),
        }
        self.buffer.put(word, length);
    }

    /// The same, and a number of so many bytes.
    #[inline]
    pub(super) fn encode_with(&mut self, form: Form, field: Register, operand: Place, number: i64, bytes: u8) {
        self.encode(Form { trailing: bytes, ..form }, field, operand);
        self.buffer.put(number as u128, bytes.into());
    }

    /// An opcode with a register in its low bits.
    #[inline]
    pub(super) fn encode_short(&mut self, opcode: u16, size: u8, register: Register) {
        let rex = size & 8 | register.0 >> 3;
        self.buffer.put((0x40 | rex).into(), usize::from(rex != 0));
        self.buffer.put((opcode >> 8).into(), usize::from(opcode > 0xff));
        self.buffer.put((opcode as u8 | register.0 & 7).into(), 1);
    }

    /// `target op= operand`, of which at most one is in memory.
    #[inline]
    pub(super) fn arithmetic(&mut self, operation: Arithmetic, size: u8, target: Place, operand: Place) {
        let (row, digit) = (operation as u16 * 8, Register(operation as u8));
        match (target, operand) {
            (_, Place::Number(number)) if size > 1 && i8::try_from(number).is_ok() => {
                self.encode_with(Form::sized(0x83, size), digit, target, number, 1)
            }
            (_, Place::Number(number)) => self.encode_with(Form::sized(0x81, size), digit, target, number, size.min(4)),
            (_, Place::Register(source)) => self.encode(Form::sized(row + 1, size), source, target),
            (Place::Register(target), _) => self.encode(Form::sized(row + 3, size), target, operand),
            _ => unreachable!("one of the two is in a register"),
        }
    }
}
