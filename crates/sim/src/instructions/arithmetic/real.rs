//! Arithmetic with no format: results are exact, or so close that any later rounding takes them for exact.
//!
//! An inexact result has at least 60 bits, and its last one is set. It therefore lies on the same side of every
//! float, and of every midpoint between two, as the true result does.

use std::ops::{Div, Mul, Neg};

/// The NaN of an invalid operation on doubles.
pub(super) const INVALID: u64 = 0xfff8 << 48;

/// Which neighbour an inexact result becomes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rounding {
    NearestEven,
    NearestAway,
    Zero,
    Down,
    Up,
}

impl Rounding {
    /// The modifiers that round to a float.
    pub const TO_FLOAT: &[(&str, Self)] =
        &[("rn", Self::NearestEven), ("rz", Self::Zero), ("rm", Self::Down), ("rp", Self::Up)];

    /// The modifiers that round to a whole number.
    pub const TO_WHOLE: &[(&str, Self)] =
        &[("rni", Self::NearestEven), ("rzi", Self::Zero), ("rmi", Self::Down), ("rpi", Self::Up)];

    /// Whether every magnitude of this sign is rounded down.
    pub(super) fn truncates(self, is_negative: bool) -> bool {
        self == Self::Zero || self == if is_negative { Self::Up } else { Self::Down }
    }
}

/// The value of a float of any format, or a result that has yet to be rounded to one.
#[derive(Clone, Copy)]
pub(crate) enum Real {
    /// It holds the bits that it has as a quiet double.
    Nan(u64),
    Infinite {
        is_negative: bool,
    },
    Finite(Finite),
}

/// `±significand × 2^exponent`.
#[derive(Clone, Copy)]
pub(crate) struct Finite {
    pub is_negative: bool,
    pub significand: u128,
    pub exponent: i32,
}

impl Real {
    pub fn from_integer(value: i128) -> Self {
        Self::Finite(Finite { is_negative: value < 0, significand: value.unsigned_abs(), exponent: 0 })
    }

    /// The value of a whole number, or one past the range of 64 bits where it is larger than that. NaN has none.
    pub fn to_integer(self) -> Option<i128> {
        let magnitude = match self {
            Self::Nan(_) => return None,
            Self::Finite(finite) if finite.significand == 0 => 0,
            Self::Finite(finite) if finite.leading_exponent() < 64 => finite.scaled(0) as i128,
            _ => 1 << 64,
        };
        Some(if self.is_negative() { -magnitude } else { magnitude })
    }

    /// Rounds to a whole number.
    pub fn whole(self, rounding: Rounding) -> Self {
        match self {
            Self::Finite(finite) if finite.exponent < 0 => {
                Self::Finite(Finite { significand: finite.rounded(0, rounding), exponent: 0, ..finite })
            }
            _ => self,
        }
    }

    /// The rounding only decides the sign of a zero.
    pub fn plus(self, other: Self, rounding: Rounding) -> Self {
        match (self, other) {
            (Self::Nan(_), _) => self,
            (_, Self::Nan(_)) => other,
            (Self::Finite(a), Self::Finite(b)) => Self::Finite(a.plus(b, rounding)),
            (Self::Finite(_), _) => other,
            (_, Self::Infinite { is_negative }) if is_negative != self.is_negative() => Self::Nan(INVALID),
            _ => self,
        }
    }

    /// `self × factor + addend`.
    pub fn fused(self, factor: Self, addend: Self, rounding: Rounding) -> Self {
        let nan = [self, factor, addend].into_iter().find(|operand| matches!(operand, Self::Nan(_)));
        nan.unwrap_or_else(|| (self * factor).plus(addend, rounding))
    }

    pub fn square_root(self) -> Self {
        match self {
            Self::Nan(_) => self,
            _ if self.is_zero() => self,
            _ if self.is_negative() => Self::Nan(INVALID),
            Self::Infinite { .. } => self,
            Self::Finite(finite) => {
                let exponent = (finite.leading_exponent() - 124) & !1;
                let square = finite.scaled(exponent);
                let root = square.isqrt();
                Self::Finite(Finite {
                    significand: root | u128::from(root * root != square),
                    exponent: exponent / 2,
                    ..finite
                })
            }
        }
    }

    pub fn is_negative(self) -> bool {
        matches!(self, Self::Infinite { is_negative: true } | Self::Finite(Finite { is_negative: true, .. }))
    }

    fn is_zero(self) -> bool {
        matches!(self, Self::Finite(Finite { significand: 0, .. }))
    }
}

impl Neg for Real {
    type Output = Self;

    fn neg(self) -> Self {
        match self {
            Self::Nan(_) => self,
            Self::Infinite { is_negative } => Self::Infinite { is_negative: !is_negative },
            Self::Finite(finite) => Self::Finite(Finite { is_negative: !finite.is_negative, ..finite }),
        }
    }
}

/// The operands have at most 53 bits.
impl Mul for Real {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let is_negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (Self::Nan(_), _) => self,
            (_, Self::Nan(_)) => other,
            (Self::Finite(a), Self::Finite(b)) => Self::Finite(Finite {
                is_negative,
                significand: a.significand * b.significand,
                exponent: a.exponent + b.exponent,
            }),
            _ if self.is_zero() || other.is_zero() => Self::Nan(INVALID),
            _ => Self::Infinite { is_negative },
        }
    }
}

/// The operands have at most 53 bits.
impl Div for Real {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let is_negative = self.is_negative() != other.is_negative();
        match (self, other) {
            (Self::Nan(_), _) => self,
            (_, Self::Nan(_)) => other,
            (Self::Infinite { .. }, Self::Infinite { .. }) => Self::Nan(INVALID),
            _ if self.is_zero() && other.is_zero() => Self::Nan(INVALID),
            (_, Self::Infinite { .. }) => Self::Finite(Finite { is_negative, significand: 0, exponent: 0 }),
            (Self::Finite(a), Self::Finite(b)) if b.significand != 0 => {
                let exponent = a.leading_exponent() - 124;
                let dividend = a.scaled(exponent);
                let significand = (dividend / b.significand) | u128::from(dividend % b.significand != 0);
                Self::Finite(Finite { is_negative, significand, exponent: exponent - b.exponent })
            }
            _ => Self::Infinite { is_negative },
        }
    }
}

impl Finite {
    /// The exponent of its highest bit.
    pub(super) fn leading_exponent(self) -> i32 {
        self.exponent + 127 - self.significand.leading_zeros() as i32
    }

    /// Its magnitude in units of `2^exponent`, rounded.
    pub(super) fn rounded(self, exponent: i32, rounding: Rounding) -> u128 {
        let quarters = self.scaled(exponent - 2);
        let bias = match rounding {
            Rounding::NearestEven => 1 + (quarters >> 2 & 1),
            Rounding::NearestAway => 2,
            _ if rounding.truncates(self.is_negative) => 0,
            _ => 3,
        };
        (quarters + bias) >> 2
    }

    /// Its magnitude in units of `2^exponent`, with the last bit set if any were lost.
    fn scaled(self, exponent: i32) -> u128 {
        let distance = exponent.abs_diff(self.exponent);
        if exponent <= self.exponent {
            return self.significand.unbounded_shl(distance);
        }
        let kept = self.significand.unbounded_shr(distance);
        kept | u128::from(kept.unbounded_shl(distance) != self.significand)
    }

    /// The operands have at most 106 bits. So bits are lost only where one is too small to cancel much of the other.
    fn plus(self, other: Self, rounding: Rounding) -> Self {
        let terms = [self, other];
        let leading = terms.iter().filter(|term| term.significand != 0).map(|term| term.leading_exponent()).max();
        let exponent = leading.unwrap_or(0) - 124;
        let [a, b] = terms.map(|term| term.scaled(exponent) as i128 * if term.is_negative { -1 } else { 1 });
        let is_negative = match a + b {
            0 if self.is_negative == other.is_negative => self.is_negative,
            0 => rounding == Rounding::Down,
            sum => sum < 0,
        };
        Self { is_negative, significand: (a + b).unsigned_abs(), exponent }
    }
}
