//! Marks the checks of `-fsanitize` that take C's types to see: on integers, and on the indices of arrays.

use raddle_ir::checks::{Checks, Violation};
use raddle_ir::{Flags, Inst, IntPredicate, Opcode, Type, Value};
use raddle_syntax::{Node, NodeId};

use super::Lowered;
use super::body::{Body, Operand};
use crate::types::{Length, Operator, Shape, Ty};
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

    /// The count of a shift, before it becomes as narrow as the other operand. Any other operand stays as it is.
    #[cold]
    pub fn before_narrowing(&mut self, node: NodeId, operand: Operand) -> Lowered<Operand> {
        let (parent, ty) = (self.parent_of_last(node), self.unit.ty(node));
        let is_count = matches!(parent.kind, Kind::Binary | Kind::Update)
            && parent.operands()[1] == node
            && Operator::of(parent.detail).is_shift();
        if !is_count || !self.types.is_integer(ty) || self.types.ir(ty).bits() <= 32 {
            return Ok(operand);
        }
        let Operand::Value(count) = self.load(operand, ty)? else { return Ok(operand) };
        Ok(Operand::Value(self.builder.binary_constant(Opcode::UMin, count, u8::MAX.into())))
    }

    /// Before `array[index]`, which is the node `id`. Its address may be taken just past the end, and so may a row be named there.
    #[cold]
    pub fn check_indices(&mut self, id: NodeId) {
        let (parent, [array, _]) = (self.parent_of_last(id), self.unit.tree[id].operands());
        let is_row = |node| matches!(self.types.shape(self.unit.ty(node)), Shape::Array(..));
        let may_be_end = (parent.kind == Kind::Address && parent.operands()[0] == id) || is_row(id);
        if self.unit.tree[array].kind == Kind::Dereference && is_row(array) {
            self.check_index(array, IntPredicate::Ult);
        }
        // If the row is indexed, it gets the stricter check then.
        self.check_index(id, if may_be_end { IntPredicate::Ule } else { IntPredicate::Ult });
    }

    /// A member of at most one element is how C89 spells one of any length.
    fn check_index(&mut self, element: NodeId, predicate: IntPredicate) {
        let [array, index] = self.unit.tree[element].operands();
        let length = match self.types.shape(self.unit.ty(array)) {
            Shape::Array(_, Length::Fixed(length)) if length > u64::from(self.unit.field(array).is_some()) => {
                Operand::Value(self.builder.constant(Type::I64, length.into()))
            }
            Shape::Array(_, Length::Variable(bound)) => self.operand(bound),
            _ => return,
        };
        if let (Operand::Value(index), Operand::Value(length)) = (self.operand(index), length) {
            let holds = self.builder.icmp(predicate, index, length);
            self.builder.check(holds, Violation::Index);
        }
    }
}

impl<'p> Body<'_, 'p> {
    /// The parent of a node, if that is its last child: nodes stand after their children.
    fn parent_of_last(&self, node: NodeId) -> &'p Node<Kind> {
        &self.unit.tree[NodeId(node.0 + 1)]
    }
}
