//! Operations on integers of up to 64 bits. A narrow one is computed in 32, and extended only where that shows.

use raddle_ir::{Inst, IntPredicate, Opcode, Type, Value};

use super::operands::Extension::{self, Sign, Zero};
use super::{Selector, working_size};
use crate::machine::{Address, Arithmetic, Base, Condition, NEGATE, NOT, Op, Operand, Shift};
use crate::registers::{RAX, RDX, Register, SCRATCH};

/// How an opcode is selected.
#[derive(Clone, Copy)]
pub enum Rule {
    Arithmetic(Arithmetic),
    Multiply,
    /// With the extension that its first operand needs.
    Shift(Shift, Option<Extension>),
    /// An extension of the opcode `F7`, on `rax` and the scratch register, and where it leaves the result.
    Wide(u8, Extension, Register),
    /// The first operand if this holds of the two.
    Choose(IntPredicate),
    Extend(Extension),
    Other,
}

#[inline]
pub const fn rule(opcode: Opcode) -> Rule {
    use Opcode::*;
    match opcode {
        Add | PtrAdd => Rule::Arithmetic(Arithmetic::Add),
        Sub => Rule::Arithmetic(Arithmetic::Subtract),
        And => Rule::Arithmetic(Arithmetic::And),
        Or => Rule::Arithmetic(Arithmetic::Or),
        Xor => Rule::Arithmetic(Arithmetic::Xor),
        Mul => Rule::Multiply,
        Shl => Rule::Shift(Shift::Left, None),
        LShr => Rule::Shift(Shift::Right, Some(Zero)),
        AShr => Rule::Shift(Shift::RightSigned, Some(Sign)),
        Fshl => Rule::Shift(Shift::RotateLeft, None),
        Fshr => Rule::Shift(Shift::RotateRight, None),
        UMulHigh => Rule::Wide(4, Zero, RDX),
        SMulHigh => Rule::Wide(5, Sign, RDX),
        UDiv => Rule::Wide(6, Zero, RAX),
        URem => Rule::Wide(6, Zero, RDX),
        SDiv => Rule::Wide(7, Sign, RAX),
        SRem => Rule::Wide(7, Sign, RDX),
        UMin => Rule::Choose(IntPredicate::Ult),
        UMax => Rule::Choose(IntPredicate::Uge),
        SMin => Rule::Choose(IntPredicate::Slt),
        SMax => Rule::Choose(IntPredicate::Sgt),
        ZExt => Rule::Extend(Zero),
        SExt => Rule::Extend(Sign),
        _ => Rule::Other,
    }
}

impl Selector<'_> {
    #[inline]
    pub(super) fn integer(&mut self, inst: &Inst) {
        let ([a, b, _], size) = (inst.args, working_size(inst.ty));
        match rule(inst.opcode) {
            Rule::Arithmetic(operation) => self.arithmetic(operation, inst),
            Rule::Multiply => self.multiply(size, a, b),
            Rule::Shift(shift, extension) => {
                let value = if let Some(it) = extension { self.extended(a, it, size) } else { self.simple(a) };
                let count = self.count(inst.args[inst.opcode.arity() - 1], size);
                self.define(Op::Shift(shift), size, value, count);
            }
            Rule::Wide(digit @ ..6, extension, _) if size == 4 => {
                let [a, b] = [a, b].map(|operand| self.extended(operand, extension, 8));
                let product = self.compute(Op::Multiply, 8, a, b);
                let shift = if digit == 4 { Shift::Right } else { Shift::RightSigned };
                self.define(Op::Shift(shift), 8, product, Operand::Small(32));
            }
            Rule::Wide(digit, extension, output) => {
                let [a, b] = [a, b].map(|operand| self.extended(operand, extension, size));
                let high: &[u8] = match (digit, size) {
                    (6, _) => &[0x31, 0xd2],
                    (7, 4) => &[0x99],
                    (7, _) => &[0x48, 0x99],
                    _ => &[],
                };
                let bytes = [high, &[0x41 | size & 8, 0xf7, 0xc3 | digit << 3]].concat();
                self.fixed(&[(RAX, a), (SCRATCH, b)], &bytes, Some(output), RDX.bit());
            }
            Rule::Choose(predicate) => {
                let [a, b] = [a, b].map(|it| self.extended(it, Extension::signed_if(predicate.is_signed()), size));
                let a = self.in_register(a, false).into();
                self.act(Op::Compare, size, a, b);
                self.define(Op::Select(super::conditions::of_integers(predicate)), size, a, b);
            }
            Rule::Extend(extension) => {
                let result = self.own(self.at);
                self.extend(result, a, extension, size);
            }
            Rule::Other => self.other_integer(inst),
        }
    }

    #[inline]
    fn arithmetic(&mut self, operation: Arithmetic, inst: &Inst) {
        let ([mut a, mut b, _], size) = (inst.args, working_size(inst.ty));
        let constant = self.function.as_signed(b);
        let is_sum = |this: &Self, it| {
            this.scaled(it).is_some_and(|_| this.tables.uses[it] == 1)
                || (this.is_part(it, inst.opcode)
                    && constant.is_some()
                    && !this.function.operands(it).any(|operand| this.is_foldable_load(operand)))
        };
        match (inst.opcode, constant) {
            (Opcode::Add | Opcode::PtrAdd, _) if is_sum(self, a) || is_sum(self, b) => {
                let address = self.sum(self.at, true);
                let address = Operand::Address(self.code.addresses.push(address));
                return self.define(Op::Move, size, address, Operand::None);
            }
            (Opcode::Xor, Some(-1)) if inst.ty != Type::I1 => return self.unary(NOT, size, a),
            (Opcode::Sub, _) if self.function.as_constant(a) == Some(0) => return self.unary(NEGATE, size, b),
            (Opcode::And, Some(mask @ (0xff | 0xffff | 0xffff_ffff))) => {
                let source = self.folded_load(a).unwrap_or_else(|| self.register(a).into());
                return self.define(Op::ZeroExtend, mask.count_ones() as u8 / 8, source, Operand::None);
            }
            (Opcode::Sub, _) => {}
            _ if constant.is_none() && self.is_foldable_load(a) => (a, b) = (b, a),
            _ => {}
        }
        let (a, b) = (self.simple(a), self.simple_or_memory(b));
        // A mask that clears the upper half anyway needs no prefix.
        let is_narrow = operation == Arithmetic::And && matches!(b, Operand::Small(0..));
        self.define(Op::Arithmetic(operation), if is_narrow { 4 } else { size }, a, b);
    }

    fn unary(&mut self, op: Op, size: u8, operand: Value) {
        let operand = self.simple(operand);
        self.define(op, size, operand, Operand::None);
    }

    fn multiply(&mut self, size: u8, a: Value, b: Value) {
        // The factor is 3, 5 or 9, times a power of two.
        let factor = self.function.as_constant(b).filter(|&factor| factor != 0);
        if let Some((odd @ (1 | 3 | 5 | 9), twos)) = factor.map(|it| (it >> it.trailing_zeros(), it.trailing_zeros())) {
            let value = self.register(a);
            let mut product = value.into();
            if odd > 1 {
                let sum = Address { index: value, shift: odd.ilog2() as u8, ..Address::of(Base::Virtual(value)) };
                product = Operand::Address(self.code.addresses.push(sum));
            }
            if twos == 0 && odd > 1 {
                return self.define(Op::Move, size, product, Operand::None);
            }
            let product = self.simplified(product);
            return self.define(Op::Shift(Shift::Left), size, product, Operand::Small(twos as i32));
        }
        let (a, b) = if factor.is_none() && self.is_foldable_load(a) { (b, a) } else { (a, b) };
        let (a, b) = (self.simple(a), self.simple_or_memory(b));
        self.define(Op::Multiply, size, a, b);
    }

    /// The machine reads only the low bits of a count, so a mask or an extension that keeps those is dropped.
    fn count(&mut self, mut count: Value, size: u8) -> Operand {
        let read = 8 * u128::from(size) - 1;
        loop {
            let inst = self.function.inst(count);
            count = match inst.opcode {
                Opcode::ZExt | Opcode::SExt if self.function.ty(inst.args[0]).bits() >= 8 => inst.args[0],
                Opcode::And if self.function.as_constant(inst.args[1]).is_some_and(|it| it & read == read) => {
                    inst.args[0]
                }
                _ => return self.extended(count, Zero, 1),
            };
        }
    }

    fn other_integer(&mut self, inst: &Inst) {
        let (value, size, bits) = (inst.args[0], working_size(inst.ty), inst.ty.bits() as i32);
        match inst.opcode {
            Opcode::ByteSwap => self.unary(Op::ByteSwap, size, value),
            Opcode::Abs => {
                let value = self.extended(value, Sign, size);
                let negated = self.compute(NEGATE, size, value, Operand::None);
                self.act(Op::Compare, size, negated, Operand::Small(0));
                self.define(Op::Select(Condition::GREATER), size, negated, value);
            }
            Opcode::Ctlz | Opcode::Cttz => {
                let (value, is_highest) = (self.register(value).into(), inst.opcode == Opcode::Ctlz);
                let index = self.compute(Op::Scan { is_highest }, size, value, Operand::None);
                if !is_highest {
                    return self.define(Op::Select(Condition::NOT_EQUAL), 4, index, Operand::Small(bits));
                }
                let index = self.compute(Op::Select(Condition::NOT_EQUAL), 4, index, Operand::Small(2 * bits - 1));
                self.define(Op::Arithmetic(Arithmetic::Xor), 4, index, Operand::Small(bits - 1));
            }
            // A cast of a constant, which nothing has folded.
            _ => self.unary(Op::Move, 8, value),
        }
    }
}
