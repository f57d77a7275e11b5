//! The spellings of numbers.

use raddle_ir::FloatKind;
use rustc_apfloat::{Float, FloatConvert, ieee};

/// An integer, modulo 2 to the 128.
#[inline]
pub fn integer(text: &[u8]) -> Option<u128> {
    match text {
        [b'-', digits @ ..] => in_radix(digits, 10).map(u128::wrapping_neg),
        [b'u', b'0', b'x', digits @ ..] => in_radix(digits, 16),
        // Its highest bit that is set is its sign.
        [b's', b'0', b'x', digits @ ..] => {
            in_radix(digits, 16).map(|bits| bits.checked_ilog2().map_or(0, |top| bits | !0 << top))
        }
        digits => in_radix(digits, 10),
    }
}

/// The limbs of a decimal integer of so many bits.
pub fn long_integer(text: &[u8], width: u32) -> Option<Vec<u64>> {
    let (sign, digits) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
    let mut limbs = vec![0; width.div_ceil(64) as usize];
    for &digit in digits {
        let mut carry = sign * i128::from(char::from(digit).to_digit(10)?);
        for limb in &mut limbs {
            carry += i128::from(*limb) * 10;
            (*limb, carry) = (carry as u64, carry >> 64);
        }
    }
    (!digits.is_empty()).then_some(limbs)
}

#[inline]
fn in_radix(digits: &[u8], radix: u32) -> Option<u128> {
    let step = |number: u128, &digit: &u8| {
        Some(number.wrapping_mul(radix.into()).wrapping_add(char::from(digit).to_digit(radix)?.into()))
    };
    digits.iter().try_fold(0, step).filter(|_| !digits.is_empty())
}

/// The bits of a float.
pub fn float(text: &[u8], kind: FloatKind) -> Option<u128> {
    match (text, kind) {
        ([b'0', b'x', b'H', digits @ ..], FloatKind::Half)
        | ([b'0', b'x', b'R', digits @ ..], FloatKind::BFloat)
        | ([b'0', b'x', b'K', digits @ ..], FloatKind::Extended) => in_radix(digits, 16),
        (_, FloatKind::Double) => {
            float_of::<ieee::Double>(text, |text| Some(text.parse::<f64>().ok()?.to_bits().into()))
        }
        (_, FloatKind::Single) => {
            float_of::<ieee::Single>(text, |text| Some(text.parse::<f32>().ok()?.to_bits().into()))
        }
        (_, FloatKind::Half) => float_of::<ieee::Half>(text, |_| None),
        (_, FloatKind::BFloat) => float_of::<ieee::BFloat>(text, |_| None),
        (_, FloatKind::Extended) => float_of::<ieee::X87DoubleExtended>(text, |_| None),
    }
}

/// Up to LLVM 22, what no short decimal says exactly is the bits of a double, whatever its type. LLVM 23 has the other forms, and
/// rounds decimals. `quickly` may know a faster way to read those.
fn float_of<F: Float>(text: &[u8], quickly: fn(&str) -> Option<u128>) -> Option<u128>
where
    ieee::Double: FloatConvert<F>,
{
    let quiet = 1 << (F::PRECISION - 2);
    let payload = |digits| in_radix(digits, 16).filter(|&payload| payload < quiet);
    let significand = match text {
        [b'f', b'0', b'x', digits @ ..] => return in_radix(digits, 16).filter(|_| digits.len() == F::BITS / 4),
        [b'0', b'x', digits @ ..] if !digits.contains(&b'.') => {
            return narrow::<F>(in_radix(digits, 16)?.try_into().ok()?);
        }
        [b'0'..=b'9', ..] | [b'+' | b'-', b'0'..=b'9', ..] => {
            let text = str::from_utf8(text).ok()?;
            return quickly(text).or_else(|| Some(text.parse::<F>().ok()?.to_bits()));
        }
        [b'+' | b'-', word @ ..] => match word {
            b"inf" => 0,
            b"qnan" => quiet,
            [b'n', b'a', b'n', b'(', b'0', b'x', digits @ .., b')'] => quiet | payload(digits)?,
            [b's', b'n', b'a', b'n', b'(', b'0', b'x', digits @ .., b')'] => payload(digits).filter(|&it| it != 0)?,
            _ => return None,
        },
        _ => return None,
    };
    Some(if text[0] == b'-' { -F::INFINITY } else { F::INFINITY }.to_bits() | significand)
}

/// Converts a double, unless that would round it. A signalling NaN stays one.
fn narrow<F: Float>(double: u64) -> Option<u128>
where
    ieee::Double: FloatConvert<F>,
{
    let double = ieee::Double::from_bits(double.into());
    let mut is_rounded = false;
    let bits = double.convert(&mut is_rounded).value.to_bits();
    let quiet = 1 << (F::PRECISION - 2);
    let bits = if double.is_signaling() && bits & (quiet - 1) != 0 { bits & !quiet } else { bits };
    (!is_rounded || double.is_nan()).then_some(bits)
}
