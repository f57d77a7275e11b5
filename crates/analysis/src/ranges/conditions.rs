//! What the outcome of a condition says of the values that it is made from.

use raddle_ir::{Flags, Function, IntPredicate, Opcode, Type, Value};

use super::Known;
use crate::conditions::consequences;

/// One thing that an outcome says of a value.
#[derive(Clone, Copy, Debug)]
pub(super) enum Claim {
    /// It is this truth value.
    Is(bool),
    /// It stands in this relation to another.
    Compares(IntPredicate, Value),
    /// It is the operand of this instruction, of which the claim just before speaks.
    Feeds(Value),
}

/// Tells `claim` all that follows when `condition` has this outcome.
pub(super) fn claims(function: &Function, condition: Value, outcome: bool, mut claim: impl FnMut(Value, Claim)) {
    for (condition, outcome) in consequences(function, condition, outcome) {
        let inst = function.inst(condition);
        let [a, b, _] = inst.args;
        if !inst.opcode.is_constant() {
            claim(condition, Claim::Is(outcome));
        }
        if inst.opcode == Opcode::ICmp && Known::of_type(function.ty(a)).is_some() {
            let predicate = inst.int_predicate().given(outcome);
            for (value, predicate, other) in [(a, predicate, b), (b, predicate.swapped(), a)] {
                if !function.opcode(value).is_constant() {
                    claim(value, Claim::Compares(predicate, other));
                    source(function, value).into_iter().for_each(|source| claim(source, Claim::Feeds(value)));
                }
            }
        }
    }
}

/// The operand that can be told from `value`.
fn source(function: &Function, value: Value) -> Option<Value> {
    let inst = function.inst(value);
    let is_invertible = match inst.opcode {
        Opcode::ZExt | Opcode::SExt => function.ty(inst.args[0]) != Type::I1,
        Opcode::Add => function.opcode(inst.args[1]) == Opcode::Const,
        _ => false,
    };
    (is_invertible && !function.opcode(inst.args[0]).is_constant()).then_some(inst.args[0])
}

/// What is known of the [`source`] of `value`, if this is known of `value`, and it is not poison.
pub(super) fn invert(function: &Function, value: Value, known: &Known) -> Known {
    let inst = function.inst(value);
    match inst.opcode {
        Opcode::Add => {
            let addend = Known::constant(known.bits, function.as_constant(inst.args[1]).unwrap_or(0) as u64);
            known.arithmetic(Opcode::Sub, inst.flags & (Flags::NSW | Flags::NUW), &addend)
        }
        _ => known.resized(Opcode::Trunc, function.ty(inst.args[0]).bits()),
    }
}
