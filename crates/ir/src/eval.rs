//! Evaluates operations on constants.
//!
//! Floats are computed in software, so the host's rounding mode cannot leak in. Whatever a target or an option
//! could change is left to run time: NaN payloads, single-precision subnormals (which `-ftz` flushes), shifts by
//! the width or more, conversions out of range, and division by zero.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round as Rounding, Status, StatusAnd};

use crate::{FloatKind, Inst, Kind, Opcode, Shape, Type};

/// Evaluates `$body` with `$float` naming the software type of the format `$kind`.
macro_rules! with_format {
    ($kind:expr, $float:ident => $body:expr) => {
        with_format!($kind, $float => $body, Half Half, BFloat BFloat, Single Single, Double Double, Extended X87DoubleExtended)
    };
    ($kind:expr, $float:ident => $body:expr, $($format:ident $software:ident),*) => {
        match $kind {
            $(FloatKind::$format => {
                type $float = $software;
                $body
            })*
        }
    };
}

/// The bits that a pure scalar instruction gives for these operands, the first of which has type `from`.
#[inline]
pub fn evaluate(inst: &Inst, from: Type, operands: [u128; 3]) -> Option<u128> {
    compute::<false>(inst, from, operands)
}

/// The same for the constant expressions of a source language, which keep their subnormals and have some NaN.
#[inline]
pub fn evaluate_as_source(inst: &Inst, from: Type, operands: [u128; 3]) -> Option<u128> {
    compute::<true>(inst, from, operands)
}

fn compute<const IS_SOURCE: bool>(inst: &Inst, from: Type, operands: [u128; 3]) -> Option<u128> {
    let [a, b, c] = operands;
    let bits = match (inst.opcode, from.kind()) {
        (Opcode::Trunc | Opcode::ZExt | Opcode::PtrToInt | Opcode::IntToPtr | Opcode::Freeze, _) => a,
        (Opcode::Bitcast, _) if !inst.ty.is_vector() => a,
        (Opcode::SExt, _) => from.signed(a) as u128,
        (Opcode::PtrAdd, _) => a.wrapping_add(b),
        (Opcode::Select, _) => [c, b][a as usize],
        (Opcode::ICmp, _) => {
            let predicate = inst.int_predicate();
            predicate.holds(if predicate.is_signed() { from.signed(a).cmp(&from.signed(b)) } else { a.cmp(&b) }).into()
        }
        (Opcode::FNeg, _) => a ^ from.sign_bit(),
        (Opcode::FAbs, _) => a & !from.sign_bit(),
        (Opcode::CopySign, _) => a & !from.sign_bit() | b & from.sign_bit(),
        (Opcode::UiToFp, _) => with_format!(format(inst.ty)?, F => F::from_u128(a).value.to_bits()),
        (Opcode::SiToFp, _) => with_format!(format(inst.ty)?, F => F::from_i128(from.signed(a)).value.to_bits()),
        (_, Kind::Float(kind)) => with_format!(kind, F => float::<F, IS_SOURCE>(inst, operands)?),
        (opcode, _) if matches!(opcode.shape(), Shape::Int(_)) => integer(opcode, from, operands)?,
        _ => return None,
    };
    Some(bits & inst.ty.mask())
}

/// The bits of `value` in the floating-point type `ty`, rounded to nearest.
pub fn float_bits(ty: Type, value: f64) -> u128 {
    let kind = format(ty.element()).expect("a floating-point type");
    with_format!(kind, F => convert::<_, F>(Double::from_bits(value.to_bits().into())).to_bits())
}

/// The reciprocal of a floating-point constant, if multiplying by it is exactly the same as dividing.
pub fn exact_reciprocal(ty: Type, bits: u128) -> Option<u128> {
    with_format!(format(ty)?, F => Some(F::from_bits(bits).get_exact_inverse()?.to_bits()))
}

fn format(ty: Type) -> Option<FloatKind> {
    if let Kind::Float(kind) = ty.kind() { Some(kind) } else { None }
}

fn integer(opcode: Opcode, ty: Type, [a, b, c]: [u128; 3]) -> Option<u128> {
    use Opcode::*;
    let (width, unused) = (ty.bits(), 128 - ty.bits());
    let (x, y) = (ty.signed(a), ty.signed(b));
    let count = || (b < width.into()).then_some(b as u32);
    let divisor = || (y != 0 && (a, y) != (ty.sign_bit(), -1)).then_some(y);
    let saturated = |sum: i128| sum.clamp(i128::MIN >> unused, i128::MAX >> unused) as u128;
    let funnel = |left: u32| a.unbounded_shl(left) | b.unbounded_shr(width - left);
    Some(match opcode {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        UDiv => a.checked_div(b)?,
        URem => a.checked_rem(b)?,
        SDiv => (x / divisor()?) as u128,
        SRem => (x % divisor()?) as u128,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a << count()?,
        LShr => a >> count()?,
        AShr => (x >> count()?) as u128,
        UMulHigh if width <= 64 => (a * b) >> width,
        SMulHigh if width <= 64 => ((x * y) >> width) as u128,
        UMin => a.min(b),
        UMax => a.max(b),
        SMin => x.min(y) as u128,
        SMax => x.max(y) as u128,
        UAddSat => a.saturating_add(b).min(ty.mask()),
        USubSat => a.saturating_sub(b),
        SAddSat => saturated(x.saturating_add(y)),
        SSubSat => saturated(x.saturating_sub(y)),
        Abs => x.unsigned_abs(),
        Ctlz => (a.leading_zeros() - unused).into(),
        Cttz => a.trailing_zeros().min(width).into(),
        Ctpop => a.count_ones().into(),
        BitReverse => a.reverse_bits() >> unused,
        ByteSwap => a.swap_bytes() >> unused,
        Fshl => funnel((c % u128::from(width)) as u32),
        Fshr => funnel(width - (c % u128::from(width)) as u32),
        _ => return None,
    })
}

fn float<F: Float + FloatConvert<Quad>, const IS_SOURCE: bool>(inst: &Inst, operands: [u128; 3]) -> Option<u128> {
    use Opcode::*;
    let all @ [a, b, c] = operands.map(F::from_bits);
    let operands = &all[..inst.opcode.arity()];
    if inst.opcode == FCmp && (IS_SOURCE || !(may_flush(a) || may_flush(b))) {
        return Some(inst.float_predicate().holds(a.partial_cmp(&b)).into());
    }
    operands.iter().try_for_each(|&operand| certain(operand, IS_SOURCE).map(drop))?;
    let integral = |round| a.round_to_integral(round).value;
    let result = match inst.opcode {
        FAdd => (a + b).value,
        FSub => (a - b).value,
        FMul => (a * b).value,
        FDiv => (a / b).value,
        FRem => a.c_fmod(b).value,
        Fma => a.mul_add(b, c).value,
        // With no NaN the three kinds agree. `minnum` may give either zero, and the GPU gives this one.
        MinNum | Minimum | MinimumNum => a.minimum(b),
        MaxNum | Maximum | MaximumNum => a.maximum(b),
        Floor => integral(Rounding::TowardNegative),
        Ceil => integral(Rounding::TowardPositive),
        RoundToZero => integral(Rounding::TowardZero),
        RoundEven => integral(Rounding::NearestTiesToEven),
        Round => integral(Rounding::NearestTiesToAway),
        Sqrt if !a.is_negative() && a.is_finite() && F::BITS <= 64 => {
            return with_format!(format(inst.ty)?, G => certain(convert::<Quad, G>(square_root(convert(a))), IS_SOURCE));
        }
        FpToUi => return in_range(a.to_u128(128)).filter(|&bits| bits <= inst.ty.mask()),
        FpToSi => return in_range(a.to_i128(128)).filter(|&n| inst.ty.signed(n as u128) == n).map(|n| n as u128),
        // Quad holds every format exactly, so going through it rounds only once.
        FpTrunc | FpExt => {
            return with_format!(format(inst.ty)?, G => certain(convert::<Quad, G>(convert(a)), IS_SOURCE));
        }
        _ => return None,
    };
    certain(result, IS_SOURCE)
}

/// The root of at most a double, to more digits than it has. The last tells whether more would follow.
fn square_root(value: Quad) -> Quad {
    let half_shift = if value.is_zero() { 0 } else { 58 - value.ilogb() / 2 };
    let scaled = value.scalbn(2 * half_shift).to_u128(128).value;
    let root = scaled.isqrt();
    Quad::from_u128(2 * root + u128::from(root * root != scaled)).value.scalbn(-half_shift - 1)
}

fn in_range<T>(converted: StatusAnd<T>) -> Option<T> {
    (!converted.status.contains(Status::INVALID_OP)).then_some(converted.value)
}

fn convert<F: FloatConvert<G>, G: Float>(value: F) -> G {
    value.convert(&mut false).value
}

/// The bits of a value that every target and every option agree on.
fn certain<F: Float>(value: F, is_source: bool) -> Option<u128> {
    (is_source || !(value.is_nan() || may_flush(value))).then(|| value.to_bits())
}

/// The least normal counts too: a result may be flushed before it is rounded up to that.
fn may_flush<F: Float>(value: F) -> bool {
    F::BITS == 32 && (value.is_denormal() || value.is_smallest_normalized())
}
