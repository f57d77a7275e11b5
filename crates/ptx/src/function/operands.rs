//! Where values are, and how they are spelled as the operands of instructions.

use raddle_ir::{Opcode, Type, Value};
use smallvec::SmallVec;

use super::Emitter;
use crate::registers::{Class, Register, parts};
use crate::text::{Hex, Piece, Text, put, statement};

/// Where a value is. Its registers hold it for as long as it, or a value that shares them, may still be read.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Operand {
    Register(Register),
    /// Its bits. Those above its width are garbage, as in a register.
    Immediate(u64),
    /// Where the list of its parts, or of a call's results, starts.
    Parts(u64),
}

/// An operand as an instruction spells it.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Register(Register),
    Integer(i64),
    Float(u64),
    Double(u64),
}

impl Operand {
    /// Zero of any type, with or without parts. It also serves for `undef` and `poison`.
    pub const ZERO: Self = Self::Immediate(0);

    /// Its spelling where an instruction takes plain bits.
    #[inline]
    pub fn bits(self, ty: Type) -> Source {
        match self {
            Self::Register(register) => Source::Register(register),
            Self::Immediate(bits) => Source::Integer(ty.signed(bits.into()) as i64),
            Self::Parts(_) => unreachable!("a value of type {ty} has one register"),
        }
    }
}

impl Piece for Source {
    #[inline]
    fn write(self, text: &mut Text) {
        match self {
            Self::Register(register) => register.write(text),
            Self::Integer(integer) => integer.write(text),
            Self::Float(bits) => put!(*text, "0f", Hex { bits, digits: 8 }),
            Self::Double(bits) => put!(*text, "0d", Hex { bits, digits: 16 }),
        }
    }
}

/// The operands of a value's registers, in order, each with its type.
pub(super) type Leaves = SmallVec<[(Operand, Type); 4]>;

impl Emitter<'_> {
    /// Where a value is that is needed, and whose definition is written.
    #[inline]
    pub fn operand(&self, value: Value) -> Operand {
        let operand = self.operands[value];
        if operand == Operand::ZERO && self.function.opcode(value) == Opcode::Const {
            return Operand::Immediate(self.function.as_constant(value).unwrap_or(0) as u64);
        }
        operand
    }

    #[inline]
    pub fn register(&mut self, class: Class) -> Register {
        self.registers[class as usize] += 1;
        Register::new(class, self.registers[class as usize])
    }

    /// New registers for a value.
    #[inline]
    pub fn fresh(&mut self, ty: Type) -> Operand {
        let Some((part, count)) = parts(ty) else {
            return Operand::Register(self.register(Class::of(ty)));
        };
        let list = SmallVec::<[_; 4]>::from_iter((0..count).map(|_| self.fresh(part)));
        self.list(&list)
    }

    /// The operand that has these parts.
    pub fn list(&mut self, list: &[Operand]) -> Operand {
        self.parts.extend_from_slice(list);
        Operand::Parts((self.parts.len() - list.len()) as u64)
    }

    #[inline]
    pub fn part(&self, operand: Operand, index: u32) -> Operand {
        match operand {
            Operand::Parts(start) => self.parts[start as usize + index as usize],
            _ => Operand::ZERO,
        }
    }

    /// A value's parts, and their parts in turn.
    pub fn leaves(&self, operand: Operand, ty: Type) -> Leaves {
        match parts(ty) {
            None => smallvec::smallvec![(operand, ty)],
            Some((part, count)) => (0..count).flat_map(|index| self.leaves(self.part(operand, index), part)).collect(),
        }
    }

    /// Its spelling where an instruction takes its type. PTX has no literals for predicates and 16-bit floats.
    #[inline]
    pub fn source(&mut self, operand: Operand, ty: Type) -> Source {
        match (operand, ty) {
            (Operand::Register(register), _) => Source::Register(register),
            (Operand::Immediate(bits), Type::F32) => Source::Float(bits),
            (Operand::Immediate(bits), Type::F64) => Source::Double(bits),
            _ if ty != Type::I1 && (ty.is_int() || ty.is_pointer()) => operand.bits(ty),
            _ => Source::Register(self.in_register(operand, Class::of(ty))),
        }
    }

    /// A register that holds the operand.
    #[inline]
    pub fn in_register(&mut self, operand: Operand, class: Class) -> Register {
        if let Operand::Register(register) = operand {
            return register;
        }
        let register = self.register(class);
        self.copy(register, operand);
        register
    }

    #[inline]
    pub fn copy(&mut self, to: Register, from: Operand) {
        statement!(self.text, "mov", to.class().name(), " ", to, ", ", from.bits(to.class().ty()));
    }

    /// Copies a value into registers that [`Self::fresh`] gave.
    pub fn copy_value(&mut self, to: Operand, from: Operand, ty: Type) {
        match (to, parts(ty)) {
            _ if to == from => {}
            (Operand::Register(to), _) => self.copy(to, from),
            (_, parts) => {
                let (part, count) = parts.unwrap_or((ty, 0));
                (0..count).for_each(|index| self.copy_value(self.part(to, index), self.part(from, index), part));
            }
        }
    }

    /// Two halves, the low one first, as one operand.
    pub fn join(&mut self, halves: [Operand; 2], half: Class, whole: Class) -> Operand {
        if let [Operand::Immediate(low), Operand::Immediate(high)] = halves {
            return Operand::Immediate(low & half.ty().mask() as u64 | high << half.ty().bits());
        }
        let ([low, high], result) = (halves.map(|operand| self.in_register(operand, half)), self.register(whole));
        statement!(self.text, "mov", whole.name(), " ", result, ", {", low, ", ", high, "}");
        Operand::Register(result)
    }

    /// The halves of an operand, the low one first.
    pub fn split(&mut self, operand: Operand, whole: Class, half: Class) -> [Register; 2] {
        let source = self.in_register(operand, whole);
        let halves = [self.register(half), self.register(half)];
        statement!(self.text, "mov", whole.name(), " {", halves[0], ", ", halves[1], "}, ", source);
        halves
    }

    /// Declares a 128-bit register in the current braces, and puts an `i128` there if there is one.
    pub fn declare_wide(&mut self, name: impl Piece + Copy, operand: Option<Operand>) {
        statement!(self.text, ".reg .b128 ", name);
        if let Some(operand) = operand {
            let [low, high] = [0, 1].map(|half| self.in_register(self.part(operand, half), Class::B64));
            statement!(self.text, "mov.b128 ", name, ", {", low, ", ", high, "}");
        }
    }

    /// The `i128` in a 128-bit register.
    pub fn read_wide(&mut self, name: impl Piece) -> Operand {
        let halves = [self.register(Class::B64), self.register(Class::B64)];
        statement!(self.text, "mov.b128 {", halves[0], ", ", halves[1], "}, ", name);
        self.list(&halves.map(Operand::Register))
    }
}
