//! Floating-point operations.
//!
//! A 16-bit operation is done in `float`. That has more than twice the digits, so rounding twice gives what rounding
//! once would, for all but a fused multiply-add.

use raddle_ir::{FloatPredicate, Inst, Opcode, Type};

use super::code::{Operand, Term, Terms};
use super::conversions::{format, to_odd, unpack};

pub(crate) fn expand<'a>(inst: &Inst, operands: &[Term<'a>]) -> Term<'a> {
    use Opcode::*;
    let (code, ty) = (operands[0].code, operands[0].ty);
    let sign = ty.sign_bit();
    match (inst.opcode, operands) {
        (FCmp, _) if matches!(inst.float_predicate(), FloatPredicate::False | FloatPredicate::True) => {
            code.constant(Type::I1, (inst.float_predicate() == FloatPredicate::True).into())
        }
        (FNeg, &[value]) => (value.bits() ^ sign).reinterpret(ty),
        (FAbs, &[value]) => (value.bits() & !sign).reinterpret(ty),
        (CopySign, &[value, other]) => (value.bits() & !sign | other.bits() & sign).reinterpret(ty),
        (Minimum | Maximum, &[a, b]) => {
            let number = a.binary(if inst.opcode == Minimum { MinimumNum } else { MaximumNum }, b);
            number.unless(a.fcmp(FloatPredicate::Uno, b), f64::NAN)
        }
        (Fma, &[a, b, c]) => fused_multiply_add(a, b, c),
        (Round, &[value]) if ty.bits() > 16 => {
            let magnitude = value.unary(FAbs);
            let whole = magnitude.unary(RoundToZero);
            whole.unless((magnitude - whole).fcmp(FloatPredicate::Oge, 0.5), whole + 1.0).binary(CopySign, value)
        }
        (FRem, &[a, b]) if ty.bits() > 16 => remainder(a, b),
        _ => {
            let operands = Terms::from_iter(operands.iter().map(|operand| operand.cast(FpExt, Type::F32)));
            code.like(inst, if inst.opcode == FCmp { Type::I1 } else { Type::F32 }, &operands).cast(FpTrunc, inst.ty)
        }
    }
}

/// For 16-bit floats. The product is exact in `double`, and so is the error of the sum.
fn fused_multiply_add<'a>(a: Term<'a>, b: Term<'a>, c: Term<'a>) -> Term<'a> {
    let [wide_a, wide_b, addend] = [a, b, c].map(|operand| operand.cast(Opcode::FpExt, Type::F64));
    let product = wide_a * wide_b;
    let sum = product + addend;
    let added = sum - product;
    let error = (product - (sum - added)) + (addend - added);
    let overshoots = (error.bits() ^ sum.bits()).is_negative();
    to_odd(sum, error.fcmp(FloatPredicate::One, 0.0), overshoots).cast(Opcode::FpTrunc, a.ty)
}

/// C's `fmod`, which is exact: long division of the significands, as many bits at a time as 64 have room for.
fn remainder<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let fraction = u128::from(format(x.ty).fraction_bits());
    let [(x_digits, x_exponent), (y_digits, y_exponent)] = [x, y].map(unpack);
    let (x_size, y_size) = (x.unary(Opcode::FAbs), y.unary(Opcode::FAbs));
    let is_invalid = x_size.fcmp(FloatPredicate::Ueq, f64::INFINITY) | y.fcmp(FloatPredicate::Ueq, 0.0);

    let divisor = y_digits.binary(Opcode::UMax, 1);
    let first = [x_digits, x_exponent.binary(Opcode::USubSat, y_exponent)];
    let [digits, _] = x.code.repeat(first, |[digits, distance]| {
        let step = distance.binary(Opcode::UMin, 63 - fraction);
        ([(digits << step).binary(Opcode::URem, divisor), distance - step], distance.ne(step))
    });

    let unit = 0.5_f64.powi(fraction as i32).like(x);
    let scale = (y_exponent << fraction).to(x.ty.as_int()).reinterpret(x.ty);
    let result = (digits.cast(Opcode::UiToFp, x.ty) * unit * scale).binary(Opcode::CopySign, x);
    result.unless(x_size.fcmp(FloatPredicate::Olt, y_size), x).unless(is_invalid, f64::NAN)
}
