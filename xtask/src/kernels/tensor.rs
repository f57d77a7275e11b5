//! Arrays of numbers as a kernel sees them, with contents from the thread's seeded generator.

use std::fmt;
use std::ops::Range;

use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Half};
use rustc_apfloat::{Float, FloatConvert};

/// The type of an array's elements.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Element {
    U8,
    I16,
    I32,
    U32,
    I64,
    /// Four bits of exponent and three of mantissa.
    F8,
    F16,
    Bf16,
    F32,
    F64,
}

use Element::*;

/// Where conversions to `F8`, which has no infinity, saturate.
const F8_LARGEST: f64 = 448.0;

impl Element {
    pub fn size(self) -> usize {
        match self {
            U8 | F8 => 1,
            I16 | F16 | Bf16 => 2,
            I32 | U32 | F32 => 4,
            I64 | F64 => 8,
        }
    }

    /// How far two right results may lie apart, as a share of their size.
    ///
    /// That is two units in the last place for 16-bit floats, and 16 for the wider ones, in which long sums are made.
    pub fn tolerance(self) -> f64 {
        match self {
            U8 | I16 | I32 | U32 | I64 | F8 => 0.0,
            F16 => 2.0 / 1024.0,
            Bf16 => 2.0 / 128.0,
            F32 => 16.0 * f64::from(f32::EPSILON),
            F64 => 16.0 * f64::EPSILON,
        }
    }

    /// The name in C++.
    pub fn cpp(self) -> &'static str {
        match self {
            U8 => "unsigned char",
            I16 => "short",
            I32 => "int",
            U32 => "unsigned int",
            I64 => "long",
            F8 => "__nv_fp8_e4m3",
            F16 => "__half",
            Bf16 => "__nv_bfloat16",
            F32 => "float",
            F64 => "double",
        }
    }

    /// The bytes of a value. Floats round to nearest, and integers towards zero and then wrap.
    pub fn encode(self, value: f64) -> Vec<u8> {
        let bits = match self {
            U8 | I16 | I32 | U32 | I64 => value as i64 as u64,
            F8 => narrow::<Float8E4M3FN>(value.clamp(-F8_LARGEST, F8_LARGEST)),
            F16 => narrow::<Half>(value),
            Bf16 => narrow::<BFloat>(value),
            F32 => (value as f32).to_bits().into(),
            F64 => value.to_bits(),
        };
        bits.to_le_bytes()[..self.size()].to_vec()
    }

    /// The value at the start of some bytes.
    pub fn decode(self, bytes: &[u8]) -> f64 {
        let bits = bytes[..self.size()].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match self {
            U8 | U32 => bits as f64,
            I16 => (bits as i16).into(),
            I32 => (bits as i32).into(),
            I64 => bits as i64 as f64,
            F8 => widen::<Float8E4M3FN>(bits),
            F16 => widen::<Half>(bits),
            Bf16 => widen::<BFloat>(bits),
            F32 => f32::from_bits(bits as u32).into(),
            F64 => f64::from_bits(bits),
        }
    }
}

fn narrow<Narrow: Float>(value: f64) -> u64
where
    Double: FloatConvert<Narrow>,
{
    Double::from_bits(value.to_bits().into()).convert(&mut false).value.to_bits() as u64
}

fn widen<Narrow: FloatConvert<Double>>(bits: u64) -> f64 {
    f64::from_bits(Narrow::from_bits(bits.into()).convert(&mut false).value.to_bits() as u64)
}

/// The suffix that candle and dfdx give a kernel's name.
impl fmt::Display for Element {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&if *self == F8 { "f8_e4m3".to_owned() } else { format!("{self:?}").to_lowercase() })
    }
}

/// An array, and the numbers that it stands for.
#[derive(Clone)]
pub struct Tensor {
    pub bytes: Vec<u8>,
    pub values: Vec<f64>,
}

impl Tensor {
    pub fn new(element: Element, values: impl IntoIterator<Item = f64>) -> Self {
        Self::read(element, values.into_iter().flat_map(|value| element.encode(value)).collect())
    }

    pub fn read(element: Element, bytes: Vec<u8>) -> Self {
        Self { values: bytes.chunks(element.size()).map(|bytes| element.decode(bytes)).collect(), bytes }
    }
}

/// Numbers spread evenly over a range.
pub fn between(element: Element, count: usize, range: Range<f64>) -> Tensor {
    Tensor::new(element, (0..count).map(|_| range.start + fastrand::f64() * (range.end - range.start)))
}

/// Floats from -2 to 2, or integers of a size that a few can be summed or multiplied.
pub fn random(element: Element, count: usize) -> Tensor {
    let range = match element {
        U8 | U32 => 0.0..256.0,
        I16 | I32 | I64 => -1000.0..1000.0,
        F8 | F16 | Bf16 | F32 | F64 => -2.0..2.0,
    };
    between(element, count, range)
}

/// The numbers below `count`, in a random order.
pub fn shuffled(count: usize) -> Vec<f64> {
    let mut numbers: Vec<f64> = (0..count).map(|number| number as f64).collect();
    fastrand::shuffle(&mut numbers);
    numbers
}

/// An array of `size_t`, for dimensions and strides.
pub fn sizes(numbers: &[usize]) -> Tensor {
    Tensor::new(I64, numbers.iter().map(|&number| number as f64))
}

#[test]
fn eight_bit_floats_round_to_even_and_saturate() {
    let rounded = Tensor::new(F8, [1.0625, 1.1875, -1000.0, 0.002]);
    assert_eq!(rounded.values, [1.0, 1.25, -448.0, 1.0 / 512.0]);
    assert_eq!(rounded.bytes, [0x38, 0x3a, 0xfe, 0x01]);
}
