//! The types of arrays' elements, and numbers as text and as bytes.

use std::str::FromStr;

use raddle::internal::round;
use raddle::simulator::Argument;
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

/// A number with no type yet.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl FromStr for Number {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = &text.replace(crate::arguments::MINUS, "-");
        let (sign, digits) = text.strip_prefix('-').map_or(("", &**text), |digits| ("-", digits));
        let integer = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
            Some(digits) => i128::from_str_radix(&format!("{sign}{digits}"), 16).ok(),
            None => text.parse().ok().or(text.parse::<bool>().ok().map(i128::from)),
        };
        match (integer, text.parse::<f64>()) {
            (Some(integer), _) => Ok(Self::Integer(integer)),
            (_, Ok(float)) if float.is_finite() || !text.contains(|c: char| c.is_ascii_digit()) => {
                Ok(Self::Float(float))
            }
            (_, Ok(_)) => Err(format!("{text} is too large")),
            (_, Err(_)) => Err(format!("`{text}` is not a number")),
        }
    }
}

impl From<Number> for Argument<'_> {
    fn from(number: Number) -> Self {
        match number {
            Number::Integer(integer) => integer.into(),
            Number::Float(float) => float.into(),
        }
    }
}

/// A type of element.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Element {
    pub name: &'static str,
    pub kind: Kind,
    pub size: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
    BrainFloat,
    /// Two floats. It and the next come only from files.
    Complex,
    /// Bytes that mean something to the kernel alone, such as a record's.
    Opaque,
}

const ELEMENTS: [(&str, Kind, usize); 13] = [
    ("bool", Kind::Bool, 1),
    ("i8", Kind::Signed, 1),
    ("i16", Kind::Signed, 2),
    ("i32", Kind::Signed, 4),
    ("i64", Kind::Signed, 8),
    ("u8", Kind::Unsigned, 1),
    ("u16", Kind::Unsigned, 2),
    ("u32", Kind::Unsigned, 4),
    ("u64", Kind::Unsigned, 8),
    ("f16", Kind::Float, 2),
    ("bf16", Kind::BrainFloat, 2),
    ("f32", Kind::Float, 4),
    ("f64", Kind::Float, 8),
];

impl Element {
    fn all() -> impl Iterator<Item = Self> {
        ELEMENTS.into_iter().map(|(name, kind, size)| Self { name, kind, size })
    }

    pub fn named(name: &str) -> Result<Self, String> {
        let choices = || Vec::from_iter(Self::all().map(|element| element.name)).join(", ");
        Self::all()
            .find(|element| element.name == name)
            .ok_or_else(|| format!("`{name}` is not a type: use {}", choices()))
    }

    /// The type of this kind and size, which is opaque if there is no other.
    pub fn of(kind: Kind, size: usize) -> Self {
        match Self::all().find(|element| (element.kind, element.size) == (kind, size)) {
            Some(element) => element,
            None if kind == Kind::Complex && size == 8 => Self { name: "complex64", kind, size },
            None if kind == Kind::Complex && size == 16 => Self { name: "complex128", kind, size },
            None => Self { name: "bytes", kind: Kind::Opaque, size },
        }
    }

    /// The bytes of a number, if it fits. Floats round to the nearest.
    pub fn encode(self, number: Number) -> Result<Vec<u8>, String> {
        let bits = self.size as u32 * 8;
        let within = |integer: i128, range: std::ops::Range<i128>| range.contains(&integer).then_some(integer as u128);
        let float = match number {
            Number::Integer(integer) => integer as f64,
            Number::Float(float) => float,
        };
        let encoded = match (self.kind, number) {
            (Kind::Bool, Number::Integer(integer)) => within(integer, 0..2),
            (Kind::Signed, Number::Integer(integer)) => within(integer, -1 << (bits - 1)..1 << (bits - 1)),
            (Kind::Unsigned, Number::Integer(integer)) => within(integer, 0..1 << bits),
            (Kind::BrainFloat, _) => round::<BFloat>(float),
            (Kind::Float, _) if bits == 16 => round::<Half>(float),
            (Kind::Float, _) if bits == 32 => round::<Single>(float),
            (Kind::Float, _) => round::<Double>(float),
            _ => None,
        };
        encoded.map(|bits| bits.to_le_bytes()[..self.size].into()).ok_or_else(|| match number {
            Number::Integer(integer) => format!("{integer} does not fit {}", self.name),
            Number::Float(float) => format!("{float:?} does not fit {}", self.name),
        })
    }

    /// The number in an element's bytes, if it is just one.
    pub fn decode(self, bytes: &[u8]) -> Option<Number> {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        Some(match (self.kind, self.size) {
            (Kind::Bool | Kind::Unsigned, _) => Number::Integer(bits as i128),
            (Kind::Signed, size) => Number::Integer((bits << (128 - size * 8)) as i128 >> (128 - size * 8)),
            (Kind::BrainFloat, _) => Number::Float(f32::from_bits((bits as u32) << 16).into()),
            (Kind::Float, 2) => {
                let wide: Double = Half::from_bits(bits).convert(&mut false).value;
                Number::Float(f64::from_bits(wide.to_bits() as u64))
            }
            (Kind::Float, 4) => Number::Float(f32::from_bits(bits as u32).into()),
            (Kind::Float, _) => Number::Float(f64::from_bits(bits as u64)),
            (Kind::Complex | Kind::Opaque, _) => return None,
        })
    }

    /// An element as text. A float has the fewest digits that tell it from its neighbours.
    pub fn show(self, bytes: &[u8]) -> String {
        match self.decode(bytes) {
            Some(Number::Integer(integer)) if self.kind == Kind::Bool => (integer != 0).to_string(),
            Some(Number::Integer(integer)) => integer.to_string(),
            Some(Number::Float(float)) if float.is_nan() => "nan".into(),
            // Whole numbers are exact: 2048 as a half is not to look like 2050.
            Some(Number::Float(float)) if float.fract() == 0.0 && float.abs() < 1e16 => format!("{float:?}"),
            Some(Number::Float(float)) => {
                let mut roundings = (0..16).filter_map(|digits| format!("{float:.digits$e}").parse().ok());
                let is_same = |&short: &f64| self.encode(Number::Float(short)).is_ok_and(|again| again == bytes);
                format!("{:?}", roundings.find(is_same).unwrap_or(float))
            }
            None if self.kind == Kind::Complex => {
                let part = Self::of(Kind::Float, self.size / 2);
                let (real, imaginary) = (part.show(&bytes[..part.size]), part.show(&bytes[part.size..]));
                format!("{real}{}{imaginary}j", if imaginary.starts_with('-') { "" } else { "+" })
            }
            None => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
        }
    }
}
