//! The `.approx` instructions.
//!
//! The manual bounds their errors and leaves their bits open. Here they are computed on doubles and rounded to nearest,
//! which is within every bound. The functions come from `libm`, since the host's own differ from system to system.

use raddle_base::Result;

use super::float::{self, Style};
use super::format::Format;
use super::{elementwise, require};
use crate::decode::Decoder;
use crate::formula::Formula;
use crate::types::Type;

pub(super) fn lower(decoder: &mut Decoder, ty: Type, mut style: Style) -> Result<()> {
    let function: fn(f64) -> f64 = match decoder.name() {
        "div" => return divide(decoder, ty, style),
        "rcp" | "sqrt" if ty == Type::F32 => return float::rounded(decoder, ty, style),
        "rcp" => f64::recip,
        "rsqrt" => |value| value.sqrt().recip(),
        "sin" => libm::sin,
        "cos" => libm::cos,
        "lg2" => libm::log2,
        "ex2" => libm::exp2,
        "tanh" => libm::tanh,
        _ => return Err(decoder.unsupported()),
    };
    if ty == Type::F64 && style.flushes {
        style.format = Format::UPPER_DOUBLE;
    }
    let formula = elementwise(ty, move |[a, ..]| {
        let operand = style.read_f64(a);
        style.write(f64::from_bits(float::with_payload(function(operand), [operand])).into())
    });
    decoder.apply(formula, &[ty])
}

/// `div.approx` multiplies by a reciprocal, which is zero where it would be subnormal.
fn divide(decoder: &mut Decoder, ty: Type, style: Style) -> Result<()> {
    require(decoder, ty == Type::F32)?;
    let quotient = |a: f32, b: f32| if b.abs() > 1.0 / f32::MIN_POSITIVE { a * 0f32.copysign(b) } else { a / b };
    let formula = if style.flushes {
        Formula::binary(move |a, b| float::canonical(float::flush(quotient(float::flush(a), float::flush(b)))))
    } else {
        Formula::binary(move |a, b| float::canonical(quotient(a, b)))
    };
    decoder.apply(formula, &[ty, ty])
}
