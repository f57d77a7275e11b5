//! Algebraic identities, applied as each instruction is built.
//!
//! A rule looks at an instruction and at those that define its operands, and gives a value that may replace it:
//! one that is never more poisonous. A new instruction keeps a flag only where the rule says why it still holds.
//! The canonical forms are: a constant on the right, `add` for subtracting a constant, shifts for powers of two,
//! and at most one constant offset on a pointer.

mod bits;
mod cast;
mod compare;
mod float;
mod integer;
mod lanes;

pub(crate) use lanes::vector;

use crate::{Builder, Flags, Function, Inst, Opcode, Properties, Shape, Type, Value, eval};

/// A simpler value for `inst`, which is pure and has resolved operands.
#[inline]
pub(crate) fn fold(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let [first, second, third] = inst.args;
    match inst.opcode {
        Opcode::Result | Opcode::BuildVector => return None,
        Opcode::ExtractElement => return lanes::extract(builder, inst),
        Opcode::InsertElement => return lanes::insert(builder, inst),
        Opcode::Select => return compare::select(builder, inst),
        Opcode::Freeze => return freeze(builder, inst),
        _ => {}
    }
    let operands = &inst.args[..inst.opcode.arity()];
    if operands.iter().any(|&operand| builder.opcode(operand) == Opcode::Poison) {
        return Some(builder.poison(inst.ty));
    }
    if let Some(constant) = builder.as_constant(first) {
        if operands.iter().all(|&operand| builder.opcode(operand) == Opcode::Const) {
            let bits = |index| operands.get(index).and_then(|&operand| builder.as_constant(operand)).unwrap_or(0);
            let result = eval::evaluate(&inst, builder.ty(first), [constant, bits(1), bits(2)])?;
            return Some(builder.constant(inst.ty, result));
        }
        if inst.opcode.is(Properties::COMMUTES) && builder.opcode(second) != Opcode::Const {
            return Some(builder.build(Inst { args: [second, first, third], ..inst }));
        }
    }
    match (inst.opcode, inst.opcode.shape()) {
        (_, Shape::Cast) => cast::fold(builder, inst),
        _ if inst.ty.is_vector() => None,
        (_, Shape::Int(2)) => integer::fold(builder, inst),
        (_, Shape::Float(_)) => float::fold(builder, inst),
        (Opcode::ICmp, _) => compare::integers(builder, inst),
        (Opcode::FCmp, _) => compare::floats(builder, inst),
        (Opcode::PtrAdd, _) => pointer_add(builder, inst),
        _ => None,
    }
}

fn freeze(builder: &mut Builder, inst: Inst) -> Option<Value> {
    match builder.opcode(inst.args[0]) {
        Opcode::Const | Opcode::Address | Opcode::Alloca | Opcode::Freeze => Some(inst.args[0]),
        Opcode::Undef | Opcode::Poison => Some(builder.splat(inst.ty, 0)),
        _ => None,
    }
}

fn pointer_add(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let [pointer, bytes, _] = inst.args;
    // Null has no object, so the integer is all of the address.
    if inst.ty == Type::PTR && builder.as_constant(pointer) == Some(0) && builder.as_constant(bytes).is_none() {
        return Some(builder.cast(Opcode::IntToPtr, bytes, inst.ty));
    }
    let bytes = builder.as_signed(bytes)? as i64;
    if bytes == 0 {
        return Some(pointer);
    }
    if let Some((symbol, offset)) = builder.as_address(pointer) {
        return Some(builder.address(inst.ty, symbol, offset.wrapping_add(bytes)));
    }
    let (base, offset, flags) = with_constant(builder, pointer, Opcode::PtrAdd)?;
    Some(builder.offset(base, bytes.wrapping_add(offset as i64), flags & inst.flags))
}

/// The instruction that defines `value`, if it has this opcode.
#[inline]
fn defined_by(function: &Function, value: Value, opcode: Opcode) -> Option<Inst> {
    (function.opcode(value) == opcode).then(|| function.inst(value))
}

/// If `value` is `opcode` of something and a constant: that operand, the constant and the flags.
#[inline]
fn with_constant(function: &Function, value: Value, opcode: Opcode) -> Option<(Value, u128, Flags)> {
    let inst = defined_by(function, value, opcode)?;
    Some((inst.args[0], function.as_constant(inst.args[1])?, inst.flags))
}
