//! Comparisons, and the selects that they feed.

use super::{defined_by, with_constant};
use crate::IntPredicate::*;
use crate::{Builder, FloatPredicate, Inst, IntPredicate, Opcode, Type, Value, eval};

pub(super) fn integers(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let (predicate, [left, right, _]) = (inst.int_predicate(), inst.args);
    if left == right {
        return Some(builder.boolean(predicate.holds(std::cmp::Ordering::Equal)));
    }
    if builder.opcode(left) == Opcode::Const {
        return Some(builder.icmp(predicate.swapped(), right, left));
    }
    if let Some(constant) = builder.as_constant(right) {
        return by_range(builder, predicate, left, constant).or_else(|| through_operand(builder, inst, constant));
    }
    let (left, right) = (builder.inst(left), builder.inst(right));
    let alike = matches!(left.opcode, Opcode::ZExt | Opcode::SExt)
        && left.opcode == right.opcode
        && builder.ty(left.args[0]) == builder.ty(right.args[0]);
    alike.then(|| builder.icmp(narrowed(predicate, left.opcode), left.args[0], right.args[0]))
}

/// The predicate that orders values as `predicate` orders their extensions.
fn narrowed(predicate: IntPredicate, extension: Opcode) -> IntPredicate {
    if extension == Opcode::ZExt { predicate.unsigned() } else { predicate }
}

/// Decides a comparison with a constant if all values that `value` may have agree.
fn by_range(builder: &mut Builder, predicate: IntPredicate, value: Value, constant: u128) -> Option<Value> {
    let ty = builder.ty(value);
    if ty.is_pointer() {
        let is_slot = ty == Type::PTR && builder.opcode(value) == Opcode::Alloca;
        return (is_slot && constant == 0 && predicate.is_equality()).then(|| builder.boolean(predicate == Ne));
    }
    let possible = builder.possible_bits(value);
    if predicate.is_equality() {
        return (constant & !possible != 0).then(|| builder.boolean(predicate == Ne));
    }
    let orders = if predicate.is_signed() {
        [possible & ty.sign_bit(), possible & !ty.sign_bit()].map(|end| ty.signed(end).cmp(&ty.signed(constant)))
    } else {
        [0, possible].map(|end| end.cmp(&constant))
    };
    let [at_least, at_most] = orders.map(|order| predicate.holds(order));
    (at_least == at_most).then(|| builder.boolean(at_least))
}

/// Compares what the left operand is made from.
fn through_operand(builder: &mut Builder, inst: Inst, constant: u128) -> Option<Value> {
    let (predicate, value) = (inst.int_predicate(), inst.args[0]);
    let Inst { opcode, ty, args: [x, y, z], .. } = builder.inst(value);
    let equality = predicate.is_equality();
    Some(match opcode {
        _ if ty == Type::I1 && equality && (predicate == Eq) == (constant == 1) => value,
        _ if ty == Type::I1 && equality => builder.not(value),
        _ if (predicate, constant) == (Ugt, 0) => builder.icmp_constant(Ne, value, 0),
        _ if (predicate, constant) == (Ult, 1) => builder.icmp_constant(Eq, value, 0),
        Opcode::ZExt | Opcode::SExt => {
            let narrow = builder.ty(x);
            let extended =
                if opcode == Opcode::ZExt { constant & narrow.mask() } else { narrow.signed(constant) as u128 };
            (extended & ty.mask() == constant)
                .then(|| builder.icmp_constant(narrowed(predicate, opcode), x, constant))?
        }
        Opcode::Select => {
            let outcome = |arm| eval::evaluate(&inst, ty, [builder.as_constant(arm)?, constant, 0]);
            let [if_true, if_false] = [outcome(y)?, outcome(z)?].map(|bit| builder.constant(Type::I1, bit));
            builder.select(x, if_true, if_false)
        }
        Opcode::Sub | Opcode::Xor if equality && constant == 0 => builder.icmp(predicate, x, y),
        Opcode::Add if equality => {
            let addend = builder.as_constant(y)?;
            builder.icmp_constant(predicate, x, constant.wrapping_sub(addend))
        }
        _ => return None,
    })
}

pub(super) fn floats(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let (predicate, [left, right, _]) = (inst.float_predicate(), inst.args);
    if matches!(predicate, FloatPredicate::False | FloatPredicate::True) {
        return Some(builder.boolean(predicate == FloatPredicate::True));
    }
    (builder.opcode(left) == Opcode::Const).then(|| builder.fcmp(predicate.swapped(), inst.flags, right, left))
}

pub(super) fn select(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let [condition, if_true, if_false] = inst.args;
    if let Some(bit) = builder.as_constant(condition) {
        return Some(if bit == 1 { if_true } else { if_false });
    }
    if if_true == if_false || builder.opcode(if_false) == Opcode::Poison || builder.is_undefined(condition) {
        return Some(if_true);
    }
    if builder.opcode(if_true) == Opcode::Poison {
        return Some(if_false);
    }
    if let Some((positive, 1, _)) = with_constant(builder, condition, Opcode::Xor) {
        return Some(builder.build(Inst { args: [positive, if_false, if_true], ..inst }));
    }
    if !inst.ty.is_int() {
        return None;
    }
    match (builder.as_constant(if_true), builder.as_constant(if_false)) {
        (Some(1), Some(0)) => Some(builder.cast(Opcode::ZExt, condition, inst.ty)),
        (Some(0), Some(1)) if inst.ty == Type::I1 => Some(builder.not(condition)),
        _ => minimum_or_maximum(builder, inst),
    }
}

/// A select between the two values that its condition compares.
fn minimum_or_maximum(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let [condition, if_true, if_false] = inst.args;
    let comparison = defined_by(builder, condition, Opcode::ICmp)?;
    let predicate = match comparison.args {
        [a, b, _] if (a, b) == (if_true, if_false) => comparison.int_predicate(),
        [a, b, _] if (b, a) == (if_true, if_false) => comparison.int_predicate().swapped(),
        _ => return None,
    };
    let opcode = match predicate {
        Eq => return Some(if_false),
        Ne => return Some(if_true),
        Ult | Ule => Opcode::UMin,
        Ugt | Uge => Opcode::UMax,
        Slt | Sle => Opcode::SMin,
        Sgt | Sge => Opcode::SMax,
    };
    Some(builder.binary(opcode, if_true, if_false))
}
