//! Marks the checks of `-fsanitize` that take C's types to see: on integers, and on the indices of arrays.

use raddle_ir::checks::{Checks, Violation};
use raddle_ir::{Flags, Inst, IntPredicate, Opcode, Type, Value};
use raddle_syntax::NodeId;

use super::body::{Body, Operand};
use crate::types::{Length, Shape, Ty};
use crate::unit::Kind;

impl Body<'_, '_> {
    /// Before an operation on operands of type `ty`.
    #[cold]
    pub fn check_operation(&mut self, inst: Inst, ty: Ty, [a, b]: [Value; 2]) {
        use Opcode::*;
        if !inst.ty.is_int() || inst.ty.is_vector() {
            return;
        }
        let (code, checks) = (&mut self.builder, self.checks);
        if matches!(inst.opcode, UDiv | SDiv | URem | SRem) && checks.contains(Checks::DIVISION) {
            let holds = code.icmp_constant(IntPredicate::Ne, b, 0);
            code.check(holds, Violation::Division);
        }
        let holds = match inst.opcode {
            Shl | LShr | AShr if checks.contains(Checks::SHIFT) => return self.check_shift(inst.opcode, ty, [a, b]),
            _ if !checks.contains(Checks::OVERFLOW) => return,
            SDiv | SRem => {
                let [a, b] = [(a, inst.ty.sign_bit()), (b, u128::MAX)]
                    .map(|(it, bad)| code.icmp_constant(IntPredicate::Ne, it, bad));
                code.binary(Or, a, b)
            }
            Add | Sub | Mul if inst.flags.contains(Flags::NSW) => self.stays_in_range(inst.opcode, [a, b]),
            _ => return,
        };
        self.builder.check(holds, Violation::Overflow);
    }

    /// With a constant operand it is a plain comparison, from which later checks can learn.
    fn stays_in_range(&mut self, opcode: Opcode, [a, b]: [Value; 2]) -> Value {
        let (ty, code) = (self.builder.ty(a), &mut self.builder);
        let [a, b] = if opcode != Opcode::Sub && code.as_constant(a).is_some() { [b, a] } else { [a, b] };
        match (opcode, code.as_signed(b)) {
            (Opcode::Add | Opcode::Sub, Some(step)) => {
                let rises = (step >= 0) == (opcode == Opcode::Add);
                let (end, step) = (ty.sign_bit() - u128::from(rises), step as u128);
                let limit = if opcode == Opcode::Add { end.wrapping_sub(step) } else { end.wrapping_add(step) };
                match step {
                    0 => code.boolean(true),
                    _ => code.icmp_constant(if rises { IntPredicate::Sle } else { IntPredicate::Sge }, a, limit),
                }
            }
            (Opcode::Mul, _) if ty.bits() <= 32 => {
                let [a, b] = [a, b].map(|it| code.cast(Opcode::SExt, it, Type::I64));
                let product = code.binary(opcode, a, b);
                let shifted = code.binary_constant(Opcode::Add, product, ty.sign_bit());
                code.icmp_constant(IntPredicate::Ule, shifted, ty.mask())
            }
            _ => {
                let result = code.binary(opcode, a, b);
                let overflows = code.overflows(opcode, [a, b], result);
                code.not(overflows)
            }
        }
    }

    fn check_shift(&mut self, opcode: Opcode, ty: Ty, [base, count]: [Value; 2]) {
        let code = &mut self.builder;
        let [count_type, base_type] = [count, base].map(|it| code.ty(it));
        let last = code.constant(count_type, u128::from(base_type.bits() - 1));
        let holds = code.icmp(IntPredicate::Ule, count, last);
        code.check(holds, Violation::ShiftCount);
        if opcode == Opcode::Shl && self.types.is_signed(ty) && !self.types.wraps {
            let kept = code.binary(Opcode::Sub, last, count);
            let lost = code.binary(Opcode::LShr, base, kept);
            let holds = code.icmp_constant(IntPredicate::Eq, lost, 0);
            code.check(holds, Violation::ShiftBase);
        }
    }

    /// Before `array[index]`, which is the node `id`. Its address may be taken just past the end. A member of at most one element
    /// is how C89 spells one of any length.
    #[cold]
    pub fn check_index(&mut self, id: NodeId, [array, index]: [NodeId; 2]) {
        let length = match self.types.shape(self.unit.ty(array)) {
            Shape::Array(_, Length::Fixed(length)) if length > u64::from(self.unit.field(array).is_some()) => {
                self.builder.constant(Type::I64, length.into())
            }
            Shape::Array(_, Length::Variable(bound)) => match self.operand(bound) {
                Operand::Value(length) => length,
                _ => return,
            },
            _ => return,
        };
        let parent = &self.unit.tree[NodeId(id.0 + 1)];
        let is_addressed = parent.kind == Kind::Address && parent.operands()[0] == id;
        let holds = self.builder.icmp(
            if is_addressed { IntPredicate::Ule } else { IntPredicate::Ult },
            self.value(index),
            length,
        );
        self.builder.check(holds, Violation::Index);
    }
}
