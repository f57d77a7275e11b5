//! Conversions between integers, and between them and floats.

use raddle_ir::Opcode::*;
use raddle_ir::{Inst, Kind, Type, Value};

use super::Combiner;

pub(super) fn simplify(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let (to, x) = (inst.ty, inst.args[0]);
    let Inst { opcode, ty: from, args: [a, b, _], .. } = code.inst(x);
    match (inst.opcode, opcode) {
        (ZExt | SExt, Trunc) => {
            let known = code.known(a)?;
            let fits =
                if inst.opcode == ZExt { known.fits_unsigned(from.bits()) } else { known.fits_signed(from.bits()) };
            let is_mask = inst.opcode == ZExt && to == Type::I32 && code.ty(a) == to && from != Type::I1;
            match fits {
                true => Some(code.resize(inst.opcode, a, to)),
                false => (is_mask && code.has_one_use(x)).then(|| code.binary_constant(And, a, from.mask())),
            }
        }
        (Trunc, Add | Sub | Mul | And | Or | Xor) if code.has_one_use(x) => {
            let costs = [a, b].iter().filter(|&&operand| !truncates_freely(code, operand, to)).count();
            // Arithmetic on less than a word is no cheaper than on a word.
            (costs == 0 || costs == 1 && to == Type::I32).then(|| {
                let [a, b] = [a, b].map(|operand| code.cast(Trunc, operand, to));
                code.binary(opcode, a, b)
            })
        }
        (Trunc, Shl | LShr | AShr) if code.has_one_use(x) => {
            let (_, count) = code.shifted(x, opcode).filter(|shift| shift.1 < to.bits())?;
            let narrow_shift = match (opcode, code.opcode(a)) {
                (Shl, _) if to == Type::I32 || truncates_freely(code, a, to) => Shl,
                (LShr | AShr, ZExt) if truncates_freely(code, a, to) => LShr,
                (AShr, SExt) if truncates_freely(code, a, to) => AShr,
                _ => return None,
            };
            let narrow = code.cast(Trunc, a, to);
            Some(code.binary_constant(narrow_shift, narrow, count.into()))
        }
        (FpToSi | FpToUi, SiToFp | UiToFp) => {
            let Kind::Float(format) = from.kind() else { return None };
            let is_exact = code.ty(a).bits() <= format.fraction_bits();
            is_exact.then(|| code.resize(if opcode == SiToFp { SExt } else { ZExt }, a, to))
        }
        (FpToSi | FpToUi, FpExt) if code.ty(a) == Type::F32 => Some(code.cast(inst.opcode, a, to)),
        (FpToSi | FpToUi, RoundToZero) => Some(code.cast(inst.opcode, a, to)),
        _ => None,
    }
}

/// Whether it is a constant, or an extension from that very type.
fn truncates_freely(code: &Combiner, value: Value, to: Type) -> bool {
    code.opcode(value) == Const || matches!(code.opcode(value), ZExt | SExt) && code.ty(code.operand(value, 0)) == to
}
