//! Floating-point identities that hold for every operand, with or without flush to zero.

use super::defined_by;
use crate::Opcode::*;
use crate::{Builder, Inst, Type, Value, eval};

pub(super) fn fold(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let (ty, [x, y, _]) = (inst.ty, inst.args);
    let negated = |value| defined_by(builder, value, FNeg).map(|negation| negation.args[0]);
    // Single-precision arithmetic may flush a subnormal operand, so there no operation is the identity.
    let is_neutral =
        |value: f64| ty != Type::F32 && builder.as_constant(y).is_some_and(|bits| bits == eval::float_bits(ty, value));
    Some(match inst.opcode {
        FNeg => negated(x)?,
        FAbs if builder.opcode(x) == FAbs => x,
        FAbs => {
            let positive = negated(x)?;
            builder.unary(FAbs, positive)
        }
        FAdd if is_neutral(-0.0) => x,
        FSub if is_neutral(0.0) => x,
        FMul if is_neutral(1.0) => x,
        FSub if ty != Type::F32 && builder.as_constant(x) == Some(ty.sign_bit()) => builder.unary(FNeg, y),
        FAdd | FSub => {
            let positive = negated(y)?;
            builder.binary_with(if inst.opcode == FAdd { FSub } else { FAdd }, inst.flags, x, positive)
        }
        FDiv => {
            let reciprocal = eval::exact_reciprocal(ty, builder.as_constant(y)?)?;
            let reciprocal = builder.constant(ty, reciprocal);
            builder.binary_with(FMul, inst.flags, x, reciprocal)
        }
        _ => return None,
    })
}
