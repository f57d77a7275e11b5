//! Chains of conversions.

use super::integer;
use crate::Opcode::*;
use crate::{AddressSpace, Builder, Inst, Type, Value};

pub(super) fn fold(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let (to, operand) = (inst.ty, inst.args[0]);
    let inner = builder.inst(operand);
    let (from, original) = (inner.ty, inner.args[0]);
    Some(match (inst.opcode, inner.opcode) {
        _ if from == to => operand,
        (Trunc | Bitcast | PtrToInt | IntToPtr | AddrSpaceCast, Undef) => builder.undef(to),
        (ZExt | SExt, Undef) => builder.splat(to, 0),
        (Trunc, ZExt | SExt) => builder.resize(inner.opcode, original, to),
        (Trunc, Trunc) | (ZExt | SExt, ZExt) | (SExt, SExt) | (Bitcast, Bitcast) => {
            builder.cast(inner.opcode, original, to)
        }
        (SiToFp, SExt) => builder.cast(SiToFp, original, to),
        (SiToFp | UiToFp, ZExt) => builder.cast(UiToFp, original, to),
        (IntToPtr, PtrToInt) | (PtrToInt, IntToPtr) if builder.ty(original) == to => original,
        // Under flush to zero, widening a single is not exact.
        (FpTrunc, FpExt) if builder.ty(original) == to && to.element() != Type::F32 => original,
        // Casting a pointer to a space that it does not point into is undefined, so a round trip changes nothing.
        (AddrSpaceCast, AddrSpaceCast) if builder.ty(original) == to => original,
        (AddrSpaceCast, Address) if [from, to].contains(&Type::pointer(AddressSpace::GENERIC)) => {
            let (symbol, offset) = builder.as_address(operand)?;
            builder.address(to, symbol, offset)
        }
        (Trunc, Or) if to.is_int() => {
            let part = integer::part_of_or(builder, operand, to.mask())?;
            builder.cast(Trunc, part, to)
        }
        (Trunc, And) if to.is_int() && builder.as_constant(inner.args[1])? & to.mask() == to.mask() => {
            builder.cast(Trunc, original, to)
        }
        (Bitcast, BuildVector) if !to.is_vector() => {
            let width = from.element().bits();
            let append = |bits: u128, lane| Some(bits.unbounded_shl(width) | builder.as_constant(lane)?);
            let bits = builder.operands(operand).rev().try_fold(0, append)?;
            builder.constant(to, bits)
        }
        _ => return None,
    })
}
