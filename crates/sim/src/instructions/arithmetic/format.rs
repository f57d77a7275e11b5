//! The binary formats of floats, and the one place where values are rounded to them.

use super::ones;
use super::real::{Finite, Real, Rounding};
use crate::types::Type;

/// A sign, an exponent, a fraction and perhaps some unused bits, from high to low.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
    unused_bits: u32,
    /// Without one, the highest exponent holds ordinary numbers, and only all ones is NaN.
    has_infinity: bool,
}

impl Format {
    pub const E4M3: Self = Self { has_infinity: false, ..Self::new(4, 3) };
    pub const E5M2: Self = Self::new(5, 2);
    pub const HALF: Self = Self::new(5, 10);
    pub const BFLOAT: Self = Self::new(8, 7);
    pub const TENSOR: Self = Self { unused_bits: 13, ..Self::new(8, 10) };
    pub const SINGLE: Self = Self::new(8, 23);
    pub const DOUBLE: Self = Self::new(11, 52);
    /// What the rough approximations see of a double.
    pub const UPPER_DOUBLE: Self = Self { unused_bits: 32, ..Self::new(11, 20) };

    const fn new(exponent_bits: u32, fraction_bits: u32) -> Self {
        Self { exponent_bits, fraction_bits, unused_bits: 0, has_infinity: true }
    }

    /// The format of a float, or of each of a pair.
    pub fn of(ty: Type) -> Option<Self> {
        Some(match ty {
            Type::E4m3x2 => Self::E4M3,
            Type::E5m2x2 => Self::E5M2,
            Type::F16 | Type::F16x2 => Self::HALF,
            Type::Bf16 | Type::Bf16x2 => Self::BFLOAT,
            Type::Tf32 => Self::TENSOR,
            Type::F32 | Type::F32x2 => Self::SINGLE,
            Type::F64 => Self::DOUBLE,
            _ => return None,
        })
    }

    pub const fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits + self.unused_bits
    }

    pub const fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The bits of 1.0.
    pub fn one(self) -> u64 {
        ones(self.exponent_bits - 1) << self.fraction_bits << self.unused_bits
    }

    /// The value of the low bits.
    #[inline]
    pub fn decode(self, bits: u64) -> Real {
        let is_negative = bits & self.sign() != 0;
        let magnitude = (bits & (self.sign() - 1)) >> self.unused_bits;
        let (field, fraction) = (magnitude >> self.fraction_bits, magnitude & ones(self.fraction_bits));
        if magnitude <= self.largest() {
            let significand = (fraction | u64::from(field != 0) << self.fraction_bits).into();
            let exponent = self.least_exponent() + field.saturating_sub(1) as i32 - self.fraction_bits as i32;
            Real::Finite(Finite { is_negative, significand, exponent })
        } else if fraction == 0 {
            Real::Infinite { is_negative }
        } else {
            Real::Nan(u64::from(is_negative) << 63 | 0x7ff8 << 48 | fraction << (52 - self.fraction_bits))
        }
    }

    /// Rounds a value. Only doubles keep a NaN's payload: any other NaN is all ones but for the sign.
    #[inline]
    pub fn encode(self, value: Real, rounding: Rounding) -> u64 {
        let magnitude = match value {
            Real::Nan(bits) if self == Self::DOUBLE => return bits,
            Real::Nan(_) => ones(self.exponent_bits + self.fraction_bits),
            Real::Infinite { .. } => self.largest() + 1,
            Real::Finite(Finite { significand: 0, .. }) => 0,
            Real::Finite(finite) => {
                let leading = finite.leading_exponent().max(self.least_exponent());
                // The leading bit adds one to the exponent's field, and so does a carry out of the fraction.
                let field = ((leading - self.least_exponent()) as u128) << self.fraction_bits;
                let magnitude = field + finite.rounded(leading - self.fraction_bits as i32, rounding);
                let limit = self.largest() + u64::from(!rounding.truncates(finite.is_negative));
                magnitude.min(limit.into()) as u64
            }
        };
        magnitude << self.unused_bits | if value.is_negative() { self.sign() } else { 0 }
    }

    /// Rounds a value, but to nothing larger than the largest finite number.
    pub fn encode_finite(self, value: Real, rounding: Rounding) -> u64 {
        let bits = self.encode(value, rounding);
        let limit = bits & self.sign() | self.largest() << self.unused_bits;
        if matches!(value, Real::Nan(_)) { bits } else { bits.min(limit) }
    }

    /// Every value of every format is a double.
    #[inline]
    pub fn to_f64(self, bits: u64) -> f64 {
        match self.decode(bits) {
            // The product is exact, and much quicker than rounding.
            Real::Finite(Finite { is_negative, significand, exponent }) if self.bits() <= 32 => {
                let unit = u64::from(is_negative) << 63 | ((1023 + exponent) as u64) << 52;
                f64::from(significand as u32) * f64::from_bits(unit)
            }
            value => f64::from_bits(Self::DOUBLE.encode(value, Rounding::Zero)),
        }
    }

    /// Makes a subnormal number a zero of the same sign.
    #[inline(always)]
    pub fn flush(self, bits: u64) -> u64 {
        if self.is_tiny(bits) { bits & self.sign() } else { bits }
    }

    /// Whether it is zero or subnormal.
    #[inline(always)]
    pub fn is_tiny(self, bits: u64) -> bool {
        (bits & (self.sign() - 1)) >> (self.fraction_bits + self.unused_bits) == 0
    }

    /// The exponent of the least normal number.
    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1))
    }

    /// The exponent and fraction of the largest finite number.
    fn largest(self) -> u64 {
        ones(self.exponent_bits + self.fraction_bits) - if self.has_infinity { 1 << self.fraction_bits } else { 1 }
    }
}

impl From<f64> for Real {
    fn from(value: f64) -> Self {
        Format::DOUBLE.decode(value.to_bits())
    }
}
