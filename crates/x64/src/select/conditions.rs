//! Comparisons, which set the flags just before what tests them, and selects.

use raddle_ir::{FloatPredicate, Inst, IntPredicate, Opcode, Type, Value};

use super::operands::Extension;
use super::{Selector, exact_size, is_large, working_size};
use crate::abi::bytes_held;
use crate::machine::{Address, Base, Condition, Op, Operand, Sse};

pub fn of_integers(predicate: IntPredicate) -> Condition {
    Condition([4, 5, 7, 3, 2, 6, 15, 13, 12, 14][predicate as usize])
}

/// The condition, and whether it needs the operands swapped. Unordered operands compare as both equal and below.
fn of_floats(predicate: FloatPredicate) -> (Condition, bool) {
    use FloatPredicate::*;
    match predicate {
        Ogt | Olt => (Condition::ABOVE, predicate == Olt),
        Oge | Ole => (Condition::BELOW.inverse(), predicate == Ole),
        One => (Condition::NOT_EQUAL, false),
        Ord => (Condition::UNORDERED.inverse(), false),
        _ => {
            let (condition, is_swapped) = of_floats(predicate.inverse());
            (condition.inverse(), is_swapped)
        }
    }
}

impl Selector<'_> {
    /// Sets the flags by a truth value, and gives what then holds if it is true.
    pub(super) fn condition(&mut self, mut value: Value) -> Condition {
        let mut is_inverted = false;
        loop {
            let inst = self.function.inst(value);
            let condition = match inst.opcode {
                Opcode::Xor if self.function.as_constant(inst.args[1]) == Some(1) => {
                    (value, is_inverted) = (inst.args[0], !is_inverted);
                    continue;
                }
                // To repeat a comparison elsewhere keeps its operands alive, so one of them must be a constant.
                Opcode::ICmp | Opcode::FCmp
                    if self.is_near(value) || self.function.opcode(inst.args[1]) == Opcode::Const =>
                {
                    self.comparison(value)
                }
                _ => {
                    let operand = self.register(value).into();
                    self.act(Op::Test, 1, operand, Operand::Small(1));
                    Condition::NOT_EQUAL
                }
            };
            return if is_inverted { condition.inverse() } else { condition };
        }
    }

    /// The same for an `ICmp` or an `FCmp`, wherever it stands.
    pub(super) fn comparison(&mut self, value: Value) -> Condition {
        let inst = self.function.inst(value);
        let [mut a, mut b, _] = inst.args;
        let ty = self.function.ty(a);
        if inst.opcode == Opcode::FCmp {
            let (condition, is_swapped) = of_floats(inst.float_predicate());
            self.compare_floats(if is_swapped { [b, a] } else { [a, b] });
            return condition;
        }
        let mut predicate = inst.int_predicate();
        if self.function.opcode(a).is_constant() {
            (a, b, predicate) = (b, a, predicate.swapped());
        }
        if let Some(condition) = self.overflow(predicate, [a, b]) {
            return condition;
        }
        let (mut size, is_sole) = (exact_size(ty), self.tables.uses[value] == 1);
        let is_zero_test = predicate.is_equality() && self.function.as_constant(b) == Some(0);
        if u32::from(size) * 8 != ty.bits() {
            size = working_size(ty);
            let [a, b] = [a, b].map(|it| self.extended(it, Extension::signed_if(predicate.is_signed()), size));
            let a = self.in_register(a, false).into();
            self.act(Op::Compare, size, a, b);
        } else if is_zero_test && self.is_part(a, Opcode::And) {
            let [a, b] = self.compared([0, 1].map(|index| self.function.operand(a, index)), is_sole);
            self.act(Op::Test, size, a, b);
        } else {
            let [a, b] = self.compared([a, b], is_sole);
            self.act(Op::Compare, size, a, b);
        }
        of_integers(predicate)
    }

    /// The comparisons that ask for the overflow flag: what `Builder::overflows` makes of a sum or a difference, and those
    /// with a constant so near the end of 64 bits that a small number is the way there.
    fn overflow(&mut self, predicate: IntPredicate, [tested, limit]: [Value; 2]) -> Option<Condition> {
        use IntPredicate::*;
        let (ty, limit) = (self.function.ty(tested), self.function.as_signed(limit)?);
        let (least, most) = (i128::from(i64::MIN), i128::from(i64::MAX));
        let if_set = |holds: bool| if holds { Condition::OVERFLOW } else { Condition::OVERFLOW.inverse() };
        if matches!((predicate, limit), (Slt | Sge, 0) | (Sgt | Sle, -1)) && matches!(ty, Type::I32 | Type::I64) {
            let result = self.function.tested_for_overflow(tested).filter(|_| self.is_part(tested, Opcode::And))?;
            let op = if self.function.opcode(result) == Opcode::Add { Op::TryAdd } else { Op::Compare };
            let [a, b] = [0, 1].map(|index| self.register(self.function.operand(result, index)).into());
            self.act(op, exact_size(ty), a, b);
            return Some(if_set(matches!(predicate, Slt | Sle)));
        }
        // To subtract a positive number overflows just below `least` plus that, and a negative one above `most` plus that.
        let (subtracted, holds) = match predicate {
            _ if ty != Type::I64 || i32::try_from(limit).is_ok() => return None,
            Eq | Ne if limit == least => (1, predicate == Eq),
            Eq | Ne if limit == most => (-1, predicate == Eq),
            Slt | Sge if limit < 0 => (limit - least, predicate == Slt),
            Sgt | Sle if limit < 0 => (limit - least + 1, predicate == Sle),
            Sgt | Sle => (limit - most, predicate == Sgt),
            Slt | Sge => (limit - most - 1, predicate == Sge),
            _ => return None,
        };
        let subtracted = Operand::Small(i32::try_from(subtracted).ok()?);
        let tested = self.register(tested).into();
        self.act(Op::Compare, 8, tested, subtracted);
        Some(if_set(holds))
    }

    fn compared(&mut self, [a, b]: [Value; 2], may_load: bool) -> [Operand; 2] {
        match may_load.then(|| self.folded_load(a)).flatten() {
            Some(memory) => [memory, self.simple(b)],
            None => {
                let first = self.register(a).into();
                [first, may_load.then(|| self.folded_load(b)).flatten().unwrap_or_else(|| self.simple(b))]
            }
        }
    }

    pub(super) fn select(&mut self, inst: &Inst) {
        let ([condition, a, b], ty) = (inst.args, inst.ty);
        if is_large(ty) {
            let arms = [a, b].map(|arm| self.home(arm)).map(|home| Operand::Address(self.code.addresses.push(home)));
            let chosen = self.choose(condition, arms, 8);
            let (own, source) = (self.home(self.at), Address::of(Base::Virtual(self.in_register(chosen, false))));
            self.copy(own, source, bytes_held(ty));
        } else if !ty.is_float() {
            let arms = [a, b].map(|arm| self.operand(arm));
            self.choose(condition, arms, working_size(ty));
            self.code.insts.last_mut().expect("a select").result = self.own(self.at);
        } else if !self.extremum(inst) {
            let arms = [a, b].map(|arm| match self.function.as_constant(arm) {
                Some(bits) => self.number(bits as i64),
                None => {
                    let arm = self.register(arm).into();
                    self.compute(Op::Move, 8, arm, Operand::None)
                }
            });
            let bits = self.choose(condition, arms, 8);
            self.define(Op::Move, 8, bits, Operand::None);
        }
    }

    fn choose(&mut self, condition: Value, [a, b]: [Operand; 2], size: u8) -> Operand {
        let is_swapped = a.as_virtual().is_none();
        let (a, b) = if is_swapped { (b, a) } else { (a, b) };
        let (a, b) = (self.in_register(a, false).into(), self.simplified(b));
        let condition = self.condition(condition);
        self.compute(Op::Select(if is_swapped { condition.inverse() } else { condition }), size, a, b)
    }

    /// How a select compares its own arms, if they are floats and it does.
    pub(super) fn extremum_test(&self, inst: &Inst) -> Option<FloatPredicate> {
        let (test, [_, a, b]) = (self.function.inst(inst.args[0]), inst.args);
        match [test.args[0], test.args[1]] {
            _ if test.opcode != Opcode::FCmp || !matches!(inst.ty.element(), Type::F32 | Type::F64) => None,
            operands if operands == [a, b] => Some(test.float_predicate()),
            operands if operands == [b, a] => Some(test.float_predicate().swapped()),
            _ => None,
        }
    }

    /// `a < b ? a : b` and its like, which SSE has exactly.
    fn extremum(&mut self, inst: &Inst) -> bool {
        let [_, a, b] = inst.args;
        let operation = match self.extremum_test(inst) {
            Some(FloatPredicate::Olt) => Sse::Minimum,
            Some(FloatPredicate::Ogt) => Sse::Maximum,
            _ => return false,
        };
        let [a, b] = [a, b].map(|operand| self.register(operand).into());
        self.define(Op::Float(operation), exact_size(inst.ty), a, b);
        true
    }
}
