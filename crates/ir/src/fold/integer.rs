//! Identities of two-operand integer arithmetic.

use super::{defined_by, with_constant};
use crate::Opcode::*;
use crate::{Builder, Flags, Inst, Opcode, Type, Value, eval};

pub(super) fn fold(builder: &mut Builder, inst: Inst) -> Option<Value> {
    match builder.as_constant(inst.args[1]) {
        Some(constant) => neutral_or_absorbing(builder, inst, constant)
            .or_else(|| reassociate(builder, inst, constant))
            .or_else(|| reduce_strength(builder, inst, constant))
            .or_else(|| by_known_bits(builder, inst, constant)),
        None => cancel(builder, inst),
    }
}

/// `x + 0`, `x * 0` and their like.
fn neutral_or_absorbing(builder: &mut Builder, inst: Inst, constant: u128) -> Option<Value> {
    let [x, same_constant, _] = inst.args;
    let ones = constant == inst.ty.mask();
    match (inst.opcode, constant) {
        (Add | Sub | Or | Xor | Shl | LShr | AShr | UMax | UAddSat | SAddSat | USubSat | SSubSat, 0) => Some(x),
        (Mul | UDiv | SDiv, 1) => Some(x),
        (And | UMin, _) if ones => Some(x),
        (Mul | And | UMin | UMulHigh | SMulHigh, 0) => Some(same_constant),
        (Or | UMax, _) if ones => Some(same_constant),
        (URem | SRem, 1) => Some(builder.constant(inst.ty, 0)),
        _ => None,
    }
}

/// `(x op a) op b` becomes `x op c`.
fn reassociate(builder: &mut Builder, inst: Inst, outer: u128) -> Option<Value> {
    let ty = inst.ty;
    let (x, inner, inner_flags) = with_constant(builder, inst.args[0], inst.opcode)?;
    let shared = inst.flags & inner_flags;
    let (constant, flags) = match inst.opcode {
        Add => {
            // The true sum is unchanged, so it wraps no more than before, if the constants' own sum does not.
            let sum = inner.wrapping_add(outer);
            let exact = ty.signed(inner).checked_add(ty.signed(outer)) == Some(ty.signed(sum));
            (sum, shared.without(Flags::NSW.when(!exact)))
        }
        Mul | And | Or | Xor | UMin | UMax | SMin | SMax => {
            (eval::evaluate(&inst, ty, [inner, outer, 0])?, Flags::NONE)
        }
        Shl | LShr | AShr if inner.saturating_add(outer) < ty.bits().into() => (inner + outer, shared),
        _ => return None,
    };
    let constant = builder.constant(ty, constant);
    Some(builder.binary_with(inst.opcode, flags, x, constant))
}

/// Cheaper or more canonical operations for special constants.
fn reduce_strength(builder: &mut Builder, inst: Inst, constant: u128) -> Option<Value> {
    let (ty, x) = (inst.ty, inst.args[0]);
    let log = u128::from(constant.trailing_zeros());
    // As a signed number the sign bit is negative, and its own negation.
    let signed_flags = inst.flags.without(Flags::NSW.when(constant == ty.sign_bit()));
    let positive_power = constant.is_power_of_two() && constant != ty.sign_bit();
    let (opcode, flags, constant) = match inst.opcode {
        Sub => (Add, signed_flags & Flags::NSW, constant.wrapping_neg()),
        Mul if constant.is_power_of_two() => (Shl, signed_flags, log),
        Mul if constant == ty.mask() => {
            let zero = builder.constant(ty, 0);
            return Some(builder.binary_with(Sub, inst.flags & Flags::NSW, zero, x));
        }
        UDiv if constant.is_power_of_two() => (LShr, inst.flags, log),
        URem if constant.is_power_of_two() => (And, Flags::NONE, constant - 1),
        SDiv if positive_power && inst.flags.contains(Flags::EXACT) => (AShr, inst.flags, log),
        SDiv if positive_power && builder.is_non_negative(x) => (LShr, Flags::NONE, log),
        SRem if positive_power && builder.is_non_negative(x) => (And, Flags::NONE, constant - 1),
        Xor if ty == Type::I1 => return negated_comparison(builder, x),
        _ => return None,
    };
    let constant = builder.constant(ty, constant);
    Some(builder.binary_with(opcode, flags, x, constant))
}

fn negated_comparison(builder: &mut Builder, condition: Value) -> Option<Value> {
    let comparison = builder.inst(condition);
    let inverse: u32 = match comparison.opcode {
        ICmp => comparison.int_predicate().inverse().into(),
        FCmp => comparison.float_predicate().inverse().into(),
        _ => return None,
    };
    Some(builder.build(comparison.with_immediate(inverse)))
}

/// Masks and right shifts that drop nothing, or everything. These take apart what `sroa` packed together.
fn by_known_bits(builder: &mut Builder, inst: Inst, constant: u128) -> Option<Value> {
    let (ty, x) = (inst.ty, inst.args[0]);
    let kept = match inst.opcode {
        And => constant,
        LShr | AShr if constant < ty.bits().into() => ty.mask() >> constant << constant,
        _ => return None,
    };
    let possible = builder.possible_bits(x);
    if possible & kept == 0 {
        return Some(builder.constant(ty, 0));
    }
    if inst.opcode == And && possible & !kept == 0 {
        return Some(x);
    }
    if let Some(part) = part_of_or(builder, x, kept) {
        return Some(builder.binary(inst.opcode, part, inst.args[1]));
    }
    match (inst.opcode, with_constant(builder, x, Shl).filter(|shift| shift.1 == constant)?) {
        (LShr, (original, ..)) => Some(builder.binary_constant(And, original, ty.mask() >> constant)),
        (AShr, (original, _, flags)) if flags.contains(Flags::NSW) => Some(original),
        _ => None,
    }
}

/// If `value` is an `or` of which only one side can set the bits of `wanted`, that side.
pub(super) fn part_of_or(builder: &Builder, value: Value, wanted: u128) -> Option<Value> {
    let [left, right, _] = defined_by(builder, value, Or)?.args;
    let silent = |side| builder.possible_bits(side) & wanted == 0;
    if silent(right) { Some(left) } else { silent(left).then_some(right) }
}

/// `x - x`, `(x + y) - y`, `x + (0 - y)` and their like.
fn cancel(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let [x, y, _] = inst.args;
    let parts = |value, opcode: Opcode| defined_by(builder, value, opcode).map(|inst| (inst.args[0], inst.args[1]));
    let is_zero = |value| builder.as_constant(value) == Some(0);
    match inst.opcode {
        And | Or | UMin | UMax | SMin | SMax if x == y => Some(x),
        Sub | Xor if x == y => Some(builder.constant(inst.ty, 0)),
        Shl | LShr | AShr if is_zero(x) => Some(x),
        Add => match (parts(x, Sub), parts(y, Sub)) {
            (Some((a, b)), _) if b == y => Some(a),
            (_, Some((a, b))) if b == x => Some(a),
            (Some((a, b)), _) if is_zero(a) => Some(builder.binary(Sub, y, b)),
            (_, Some((a, b))) if is_zero(a) => Some(builder.binary(Sub, x, b)),
            _ => None,
        },
        Sub => match (parts(x, Add), parts(y, Sub)) {
            (Some((a, b)), _) if b == y => Some(a),
            (Some((a, b)), _) if a == y => Some(b),
            (_, Some((a, b))) if a == x => Some(b),
            (_, Some((a, b))) if is_zero(a) => Some(builder.binary(Add, x, b)),
            _ => None,
        },
        _ => None,
    }
}
