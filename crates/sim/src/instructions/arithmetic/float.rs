//! Floating-point arithmetic, in every format and rounding mode.
//!
//! A NaN result of 32 bits or fewer is the canonical one. A double takes the payload of its first NaN operand.

use raddle_base::Result;

use super::format::Format;
use super::real::{INVALID, Real, Rounding};
use super::{approximate, elementwise, on_elements, require};
use crate::code::Update;
use crate::decode::Decoder;
use crate::formula::Formula;
use crate::types::Type;

/// How an instruction reads its operands and finishes its result.
#[derive(Clone, Copy)]
pub(super) struct Style {
    pub format: Format,
    pub rounding: Rounding,
    /// `.ftz`: subnormal operands and results are zeros.
    pub flushes: bool,
    /// `.sat`: results are kept within 0 and 1, and NaN is 0.
    pub saturates: bool,
    /// `.relu`: negative results are 0.
    pub rectifies: bool,
    /// `.satfinite`: results are never infinite.
    pub stays_finite: bool,
}

impl Style {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            rounding: Rounding::NearestEven,
            flushes: false,
            saturates: false,
            rectifies: false,
            stays_finite: false,
        }
    }

    /// The style of a float type, with `.ftz` if the instruction has it.
    pub fn take(decoder: &mut Decoder, ty: Type) -> Result<Self> {
        let format = Format::of(ty).ok_or_else(|| decoder.unsupported())?;
        Ok(Self { flushes: decoder.flag("ftz"), ..Self::new(format) })
    }

    pub fn read(self, bits: u64) -> Real {
        self.format.decode(self.flush(bits))
    }

    pub fn read_f64(self, bits: u64) -> f64 {
        self.format.to_f64(self.flush(bits))
    }

    pub fn write(self, value: Real) -> u64 {
        let is_nan = matches!(value, Real::Nan(_));
        if self.saturates && is_nan || (self.saturates || self.rectifies) && value.is_negative() {
            return 0;
        }
        let encode = if self.stays_finite { Format::encode_finite } else { Format::encode };
        let bits = self.flush(encode(self.format, value, self.rounding));
        if self.saturates { bits.min(self.format.one()) } else { bits }
    }

    fn flush(self, bits: u64) -> u64 {
        if self.flushes { self.format.flush(bits) } else { bits }
    }

    /// Whether it rounds to nearest and limits nothing.
    pub fn is_plain(self) -> bool {
        self.rounding == Rounding::NearestEven && !(self.saturates || self.rectifies || self.stays_finite)
    }

    /// The host's arithmetic that gives the same results, if there is one.
    pub fn native(self, ty: Type) -> Option<Native> {
        match (ty, self.flushes) {
            _ if !self.is_plain() => None,
            (Type::F32, false) => Some(Native::Single),
            (Type::F32, true) => Some(Native::Flushed),
            (Type::F64, false) => Some(Native::Double),
            _ => None,
        }
    }
}

/// The kinds of arithmetic that IEEE 754 makes the same on every host, but for their NaNs.
#[derive(Clone, Copy)]
pub(super) enum Native {
    Single,
    Flushed,
    Double,
}

/// Makes a vectorized formula of an expression that suits both `f32` and `f64`.
macro_rules! native {
    ($native:expr, $arity:ident, |$($operand:ident),*| $result:expr) => {
        match $native {
            Native::Single => Formula::$arity(|$($operand: f32),*| canonical($result)),
            Native::Flushed => Formula::$arity(|$($operand: f32),*| {
                $(let $operand = flush($operand);)*
                canonical(flush($result))
            }),
            Native::Double => Formula::$arity(|$($operand: f64),*| with_payload($result, [$($operand),*])),
        }
    };
}

#[inline(always)]
pub(super) fn canonical(result: f32) -> u32 {
    if result.is_nan() { 0x7fff_ffff } else { result.to_bits() }
}

#[inline(always)]
pub(super) fn flush(value: f32) -> f32 {
    if value.abs() < f32::MIN_POSITIVE { 0f32.copysign(value) } else { value }
}

#[inline(always)]
pub(super) fn with_payload<const N: usize>(result: f64, operands: [f64; N]) -> u64 {
    let nan = operands.iter().rfold(INVALID, |nan, operand| if operand.is_nan() { operand.to_bits() } else { nan });
    if result.is_nan() { nan | 1 << 51 } else { result.to_bits() }
}

/// The operations that round: `add`, `sub`, `mul`, `fma`, `mad`, `div`, `rcp` and `sqrt`, and the approximations.
pub(super) fn arithmetic(decoder: &mut Decoder, ty: Type) -> Result<()> {
    let mut style = Style::take(decoder, ty)?;
    if decoder.flag("approx") {
        return approximate::lower(decoder, ty, style);
    }
    // `div.full` may be off by two units in the last place, and here is off by at most half of one.
    if !(decoder.name() == "div" && decoder.flag("full")) {
        style.rounding = decoder.choice(Rounding::TO_FLOAT).unwrap_or(Rounding::NearestEven);
    }
    (style.saturates, style.rectifies) = (decoder.flag("sat"), decoder.flag("relu"));
    rounded(decoder, ty, style)
}

/// An operation whose modifiers are all taken.
pub(super) fn rounded(decoder: &mut Decoder, ty: Type, style: Style) -> Result<()> {
    type Exact = fn([Real; 3], Rounding) -> Real;
    let (arity, exact, vectorized): (usize, Exact, fn(Native) -> Formula) = match decoder.name() {
        "add" => (2, |[a, b, _], rounding| a.plus(b, rounding), |kind| native!(kind, binary, |a, b| a + b)),
        "sub" => (2, |[a, b, _], rounding| a.plus(-b, rounding), |kind| native!(kind, binary, |a, b| a - b)),
        "mul" => (2, |[a, b, _], _| a * b, |kind| native!(kind, binary, |a, b| a * b)),
        "div" => (2, |[a, b, _], _| a / b, |kind| native!(kind, binary, |a, b| a / b)),
        "rcp" => (1, |[a, ..], _| Real::from_integer(1) / a, |kind| native!(kind, unary, |a| 1.0 / a)),
        "sqrt" => (1, |[a, ..], _| a.square_root(), |kind| native!(kind, unary, |a| a.sqrt())),
        "fma" | "mad" => {
            (3, |[a, b, c], rounding| a.fused(b, c, rounding), |kind| native!(kind, ternary, |a, b, c| a.mul_add(b, c)))
        }
        _ => return Err(decoder.unsupported()),
    };
    let formula = style.native(ty).map(vectorized).unwrap_or_else(|| {
        elementwise(ty, move |[a, b, c, _]| style.write(exact([a, b, c].map(|bits| style.read(bits)), style.rounding)))
    });
    decoder.apply(formula, &[ty; 3][..arity])
}

/// `abs` and `neg`. Only on doubles do they change nothing but the sign of a NaN.
pub(super) fn sign(decoder: &mut Decoder, ty: Type) -> Result<()> {
    let style = Style::take(decoder, ty)?;
    let formula = match (style.native(ty), decoder.name() == "abs") {
        (Some(Native::Double), true) => Formula::unary(f64::abs),
        (Some(Native::Double), false) => Formula::unary(|a: f64| -a),
        (Some(Native::Single), true) => Formula::unary(|a: f32| canonical(a.abs())),
        (Some(Native::Single), false) => Formula::unary(|a: f32| canonical(-a)),
        (Some(Native::Flushed), true) => Formula::unary(|a: f32| canonical(flush(a).abs())),
        (Some(Native::Flushed), false) => Formula::unary(|a: f32| canonical(-flush(a))),
        (None, true) => elementwise(ty, move |[a, ..]| style.write(style.read(a & !style.format.sign()))),
        (None, false) => elementwise(ty, move |[a, ..]| style.write(-style.read(a))),
    };
    decoder.apply(formula, &[ty])
}

/// The lesser or the greater of two floats. A number wins over NaN, and -0 is less than +0.
macro_rules! pick {
    ($a:ident $order:tt $b:ident, $zero:ident) => {
        if $b.is_nan() | ($a $order $b) | ($a == $b) & $a.$zero() { $a } else { $b }
    };
}

fn pick(is_min: bool, a: f64, b: f64) -> f64 {
    if is_min { pick!(a < b, is_sign_negative) } else { pick!(a > b, is_sign_positive) }
}

/// `min` and `max`, of two operands or three.
pub(super) fn extreme(decoder: &mut Decoder, ty: Type) -> Result<()> {
    let style = Style::take(decoder, ty)?;
    let (spreads_nan, mixes_signs, drops_signs) = (decoder.flag("NaN"), decoder.flag("xorsign"), decoder.flag("abs"));
    let (is_min, arity) = (decoder.name() == "min", if decoder.operand_count() > 3 { 3 } else { 2 });
    require(decoder, !mixes_signs || drops_signs && arity == 2)?;
    let formula = match style.native(ty).filter(|_| arity == 2 && !spreads_nan && !drops_signs) {
        Some(kind) if is_min => native!(kind, binary, |a, b| pick!(a < b, is_sign_negative)),
        Some(kind) => native!(kind, binary, |a, b| pick!(a > b, is_sign_positive)),
        None => elementwise(ty, move |inputs| {
            let sign = style.format.sign();
            let values = inputs.map(|bits| style.read_f64(if drops_signs { bits & !sign } else { bits }));
            let best = values[1..arity].iter().fold(values[0], |a, &b| match pick(is_min, a, b) {
                _ if spreads_nan && (a.is_nan() || b.is_nan()) => f64::NAN,
                best => best,
            });
            let is_flipped = mixes_signs && (inputs[0] ^ inputs[1]) & sign != 0;
            style.write(Real::from(if is_flipped { -best } else { best }))
        }),
    };
    decoder.apply(formula, &[ty; 3][..arity])
}

/// `copysign`, whose first operand gives the sign.
pub(super) fn copy_sign(decoder: &mut Decoder, ty: Type) -> Result<()> {
    require(decoder, matches!(ty, Type::F32 | Type::F64))?;
    let sign = 1 << (ty.bits() - 1);
    decoder.apply(Formula::binary(move |a: u64, b: u64| a & sign | b & !sign), &[ty, ty])
}

/// `testp`.
pub(super) fn classify(decoder: &mut Decoder, ty: Type) -> Result<()> {
    /// From the value, and whether it is subnormal.
    type Test = fn(f64, bool) -> bool;
    const TESTS: &[(&str, Test)] = &[
        ("finite", |value, _| value.is_finite()),
        ("infinite", |value, _| value.is_infinite()),
        ("number", |value, _| !value.is_nan()),
        ("notanumber", |value, _| value.is_nan()),
        // The manual counts zeros as normal.
        ("normal", |value, is_subnormal| value.is_finite() && !is_subnormal),
        ("subnormal", |_, is_subnormal| is_subnormal),
    ];
    require(decoder, matches!(ty, Type::F32 | Type::F64))?;
    let (test, format) = (decoder.required(TESTS)?, if ty == Type::F32 { Format::SINGLE } else { Format::DOUBLE });
    let formula = Formula::each(move |[a, ..]| {
        let value = format.to_f64(a);
        test(value, format.is_tiny(a) && value != 0.0).into()
    });
    decoder.apply(formula, &[ty])
}

pub(super) fn atomic_update(operation: &str, ty: Type, style: Style) -> Option<Update> {
    let combine: fn(Style, u64, u64) -> Real = match operation {
        "add" => |style, a, b| style.read(a).plus(style.read(b), style.rounding),
        "min" => |style, a, b| pick(true, style.read_f64(a), style.read_f64(b)).into(),
        "max" => |style, a, b| pick(false, style.read_f64(a), style.read_f64(b)).into(),
        _ => return None,
    };
    Some(Box::new(move |old, b, _| on_elements(ty, [old, b, 0, 0], |[a, b, ..]| style.write(combine(style, a, b)))))
}
