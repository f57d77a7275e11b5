//! Conversions to and from floats.
//!
//! Where a value must be rounded twice, the first rounding is to odd: it sets the last bit if anything was lost, so
//! that the second still sees on which side of a tie the value was.

use raddle_ir::{FloatKind, FloatPredicate, Inst, Opcode, Type};

use super::bits::join;
use super::code::Term;
use super::integers::promoted;

/// The format of `float` or `double`.
pub fn format(ty: Type) -> FloatKind {
    if ty == Type::F32 { FloatKind::Single } else { FloatKind::Double }
}

/// A finite value's significand and biased exponent, both as `i64`.
pub fn unpack(value: Term) -> (Term, Term) {
    let fraction = u128::from(format(value.ty).fraction_bits());
    let magnitude = (value.bits() & !value.ty.sign_bit()).to(Type::I64);
    let exponent = (magnitude >> fraction).binary(Opcode::UMax, 1);
    (magnitude - ((exponent - 1) << fraction), exponent)
}

/// Two to the power of a signed integer, which must give a normal number of type `ty`.
pub fn power_of_two(ty: Type, exponent: Term) -> Term {
    let [bias, fraction] = [format(ty).bias(), format(ty).fraction_bits()].map(u128::from);
    ((exponent.resize(Opcode::SExt, ty.as_int()) + bias) << fraction).reinterpret(ty)
}

pub(crate) fn expand<'a>(inst: &Inst, value: Term<'a>) -> Term<'a> {
    use Opcode::*;
    let (opcode, ty) = (inst.opcode, inst.ty);
    match opcode {
        FpExt => value.cast(FpExt, Type::F32).cast(FpExt, ty),
        FpTrunc if value.ty == Type::F32 => to_bfloat(value),
        FpTrunc => {
            let nearest = value.cast(FpTrunc, Type::F32);
            let back = nearest.cast(FpExt, value.ty);
            let overshoots = back.unary(FAbs).fcmp(FloatPredicate::Ogt, value.unary(FAbs));
            to_odd(nearest, back.fcmp(FloatPredicate::One, value), overshoots).cast(FpTrunc, ty)
        }
        FpToUi | FpToSi if ty.bits() > 64 => to_wide(opcode, value.cast(FpExt, Type::F64)).to(ty),
        FpToUi | FpToSi if ty == Type::I1 => value.cast(opcode, Type::I32).to(ty),
        FpToUi | FpToSi => value.cast(FpExt, Type::F32).cast(opcode, ty),
        _ => from_integer(opcode, value, ty),
    }
}

/// What rounding to odd gives, from what rounding to nearest gave and how that relates to the exact value.
pub fn to_odd<'a>(nearest: Term<'a>, is_inexact: Term<'a>, overshoots: Term<'a>) -> Term<'a> {
    let bits = nearest.bits();
    bits.unless(is_inexact, (bits - overshoots.to(bits.ty)) | 1).reinterpret(nearest.ty)
}

fn to_bfloat(value: Term) -> Term {
    let bits = value.bits();
    let rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    rounded.unless(value.fcmp(FloatPredicate::Uno, value), 0x7fff).to(Type::I16).reinterpret(Type::BF16)
}

/// From `double` to `i128`. Every step is exact.
fn to_wide(opcode: Opcode, value: Term) -> Term {
    let magnitude = value.unary(Opcode::FAbs);
    let high = (magnitude * 0.5_f64.powi(64)).unary(Opcode::RoundToZero);
    let [low, high] = [magnitude - high * 2_f64.powi(64), high].map(|half| half.cast(Opcode::FpToUi, Type::I64));
    let whole = join(low, high);
    if opcode == Opcode::FpToSi { whole.unless(value.bits().is_negative(), -whole) } else { whole }
}

fn from_integer(opcode: Opcode, value: Term, ty: Type) -> Term {
    let is_signed = opcode == Opcode::SiToFp;
    match value.ty {
        narrow if narrow != promoted(narrow) => {
            value.cast(if is_signed { Opcode::SExt } else { Opcode::ZExt }, promoted(narrow)).cast(opcode, ty)
        }
        Type::I32 => value.cast(opcode, Type::F64).cast(Opcode::FpTrunc, ty),
        _ if is_signed => {
            let magnitude = value.unary(Opcode::Abs).cast(Opcode::UiToFp, ty);
            magnitude.unless(value.is_negative(), -magnitude)
        }
        _ => {
            // Keep the leading bits, rounded to odd. For a 16-bit float, few enough that `double` holds them all.
            let (kept, through) = if ty.bits() == 16 { (Type::I32, Type::F64) } else { (Type::I64, ty) };
            let spare = value.code.constant(Type::I32, value.width() - u128::from(kept.bits()));
            let dropped = spare.binary(Opcode::USubSat, value.unary(Opcode::Ctlz).to(Type::I32));
            let leading = value >> dropped.to(value.ty);
            let digits = leading.to(kept) | (leading << dropped.to(value.ty)).ne(value).to(kept);
            (digits.cast(Opcode::UiToFp, through) * power_of_two(through, dropped)).cast(Opcode::FpTrunc, ty)
        }
    }
}
