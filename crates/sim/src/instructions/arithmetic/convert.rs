//! `cvt`, between any two types of numbers.
//!
//! Its registers may be wider than its types. So operands are cut to size, and results are extended to 64 bits.

use raddle_base::Result;

use super::float::{Style, canonical};
use super::format::Format;
use super::real::{Real, Rounding};
use super::{Range, ones, require};
use crate::decode::Decoder;
use crate::formula::Formula;
use crate::types::{Class, Type};

pub(super) fn convert(decoder: &mut Decoder) -> Result<()> {
    if decoder.flag("pack") {
        return pack(decoder);
    }
    let (to, from) = (decoder.ty()?, decoder.ty()?);
    let is_integer = |ty: Type| matches!(ty.class(), Class::Unsigned | Class::Signed);
    let formula = match (Format::of(to), Format::of(from)) {
        (None, None) if is_integer(to) && is_integer(from) => between_integers(to, from, decoder.flag("sat")),
        (None, Some(format)) if is_integer(to) && from.class() == Class::Float => to_integer(decoder, to, format)?,
        (Some(format), None) if is_integer(from) && to.class() == Class::Float => from_integer(decoder, format, from),
        (Some(result), Some(operand)) => return between_floats(decoder, (to, result), (from, operand)),
        _ => return Err(decoder.unsupported()),
    };
    decoder.apply(formula, &[from])
}

fn between_integers(to: Type, from: Type, saturates: bool) -> Formula {
    let (result, operand) = (Range::of(to), Range::of(from));
    if saturates {
        Formula::each(move |[a, ..]| result.saturate(operand.read(a)))
    } else {
        Formula::unary(move |a| result.extend(operand.extend(a)))
    }
}

/// It always saturates. NaN gives 0, or only the top bit where either type has 64 bits.
fn to_integer(decoder: &mut Decoder, to: Type, format: Format) -> Result<Formula> {
    let (rounding, range) = (decoder.required(Rounding::TO_WHOLE)?, Range::of(to));
    let operand = Style { flushes: decoder.flag("ftz") && format == Format::SINGLE, ..Style::new(format) };
    decoder.flag("sat");
    let nan = if format == Format::DOUBLE || to.bits() == 64 { range.extend(1 << (to.bits() - 1)) } else { 0 };
    Ok(match (to, format, rounding) {
        (Type::S32, Format::SINGLE, Rounding::Zero) => Formula::unary(|a: f32| a as i32),
        (Type::S64, Format::DOUBLE, Rounding::Zero) => {
            Formula::unary(|a: f64| if a.is_nan() { i64::MIN } else { a as i64 })
        }
        _ => Formula::each(move |[a, ..]| {
            operand.read(a).whole(rounding).to_integer().map_or(nan, |value| range.saturate(value))
        }),
    })
}

fn from_integer(decoder: &mut Decoder, format: Format, from: Type) -> Formula {
    let (result, range) = (take_result(decoder, format), Range::of(from));
    // No integer is subnormal.
    decoder.flag("ftz");
    match format {
        Format::SINGLE if result.is_plain() && from == Type::S32 => Formula::unary(|a: i32| a as f32),
        Format::SINGLE if result.is_plain() && from != Type::U64 => {
            Formula::unary(move |a| range.extend(a) as i64 as f32)
        }
        Format::DOUBLE if result.is_plain() && from != Type::U64 => {
            Formula::unary(move |a| range.extend(a) as i64 as f64)
        }
        _ => Formula::each(move |[a, ..]| result.write(Real::from_integer(range.read(a)))),
    }
}

/// A pair is made from a pair, or from two operands of which the first becomes the high half.
fn between_floats(decoder: &mut Decoder, to: (Type, Format), from: (Type, Format)) -> Result<()> {
    let (whole, flushes) = (decoder.choice(Rounding::TO_WHOLE), decoder.flag("ftz"));
    let result = Style { flushes: flushes && to.1 == Format::SINGLE, ..take_result(decoder, to.1) };
    let operand = Style { flushes: flushes && from.1 == Format::SINGLE, ..Style::new(from.1) };
    let one = move |bits| {
        let value = operand.read(bits);
        result.write(whole.map_or(value, |rounding| value.whole(rounding)))
    };
    let pair = move |high, low| one(high) << to.1.bits() | one(low);
    let is_plain = result.is_plain() && whole.is_none() && !flushes;
    let formula = match (to.0, from.0) {
        (Type::F32, Type::F64) if is_plain => Formula::unary(|a: f64| canonical(a as f32)),
        (Type::F64, Type::F32) if is_plain => Formula::unary(widen),
        _ => match (to.0.class(), from.0.class()) {
            (Class::Float, Class::Float) => Formula::each(move |[a, ..]| one(a)),
            (Class::Packed, Class::Packed) => Formula::each(move |[a, ..]| pair(a >> from.1.bits(), a)),
            (Class::Packed, _) => return decoder.apply(Formula::each(move |[a, b, ..]| pair(a, b)), &[from.0; 2]),
            _ => return Err(decoder.unsupported()),
        },
    };
    decoder.apply(formula, &[from.0])
}

/// Keeps a NaN's sign and payload, which Rust does not promise.
#[inline(always)]
fn widen(value: f32) -> u64 {
    let bits = u64::from(value.to_bits());
    if value.is_nan() { bits >> 31 << 63 | 0x7ff8 << 48 | (bits & ones(23)) << 29 } else { f64::from(value).to_bits() }
}

fn take_result(decoder: &mut Decoder, format: Format) -> Style {
    let away = decoder.flag("rna").then_some(Rounding::NearestAway);
    Style {
        rounding: away.or_else(|| decoder.choice(Rounding::TO_FLOAT)).unwrap_or(Rounding::NearestEven),
        saturates: decoder.flag("sat"),
        rectifies: decoder.flag("relu"),
        stays_finite: decoder.flag("satfinite"),
        ..Style::new(format)
    }
}

/// `cvt.pack` narrows two integers, and shifts them into a third from below.
fn pack(decoder: &mut Decoder) -> Result<()> {
    const FIELDS: &[(&str, (u32, bool))] = &[
        ("u2", (2, false)),
        ("s2", (2, true)),
        ("u4", (4, false)),
        ("s4", (4, true)),
        ("u8", (8, false)),
        ("s8", (8, true)),
        ("u16", (16, false)),
        ("s16", (16, true)),
    ];
    let (width, is_signed) = decoder.required(FIELDS)?;
    let is_well_formed = decoder.flag("sat") && decoder.flag("s32") && (width == 16 || decoder.flag("b32"));
    require(decoder, is_well_formed)?;
    let narrow = move |bits: u64| Range::new(width, is_signed).saturate((bits as i32).into()) & ones(width);
    let formula = Formula::each(move |[a, b, c, _]| ((c << width | narrow(a)) << width | narrow(b)) & ones(32));
    decoder.apply(formula, &[Type::S32; 3][..if width == 16 { 2 } else { 3 }])
}
