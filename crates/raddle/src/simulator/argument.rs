//! Arguments, and their conversion to the types of parameters.

use std::sync::Arc;

use raddle_sim::{Class, Type};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::{Buffer, Context, Parameter};

/// What a launch gives a parameter: a number, [bytes](Self::bytes), or a [pointer into a buffer](Buffer::at).
///
/// A number is converted to the parameter's type, and refused if it does not fit. Compilers call signed integers
/// unsigned too, so an unsigned parameter takes either range. A parameter of plain bits, such as `.b32`, takes an
/// integer as an integer and a float as a float.
#[derive(Clone, Copy, Debug)]
pub struct Argument<'a>(Value<'a>);

#[derive(Clone, Copy, Debug)]
enum Value<'a> {
    Integer(i128),
    Float(f64),
    Bytes(&'a [u8]),
    Pointer(&'a Buffer, usize),
}

macro_rules! numbers {
    ($variant:ident: $($ty:ty),*) => {$(
        impl From<$ty> for Argument<'_> {
            fn from(number: $ty) -> Self {
                Self(Value::$variant(number.into()))
            }
        }
    )*};
}

numbers!(Integer: bool, i8, i16, i32, i64, i128, u8, u16, u32, u64);
numbers!(Float: f32, f64);

impl<'a> Argument<'a> {
    /// The parameter's very bytes, such as those of a struct.
    pub fn bytes(bytes: &'a [u8]) -> Self {
        Self(Value::Bytes(bytes))
    }

    pub(super) fn pointer(buffer: &'a Buffer, offset: usize) -> Self {
        Self(Value::Pointer(buffer, offset))
    }

    /// The bytes of `parameter`, or why this cannot be its value.
    pub(super) fn encode(self, parameter: &Parameter, context: &Arc<Context>) -> Result<Vec<u8>, String> {
        let (ty, size) = (parameter.0.ty, parameter.size());
        let holds = |classes: &[Class]| !parameter.0.is_array && classes.contains(&ty.class());
        let holds_integers = holds(&[Class::Signed, Class::Unsigned, Class::Bits]);
        let too_large = |number: String| format!("{number} does not fit {parameter}");
        match self.0 {
            Value::Bytes(bytes) if bytes.len() == size => Ok(bytes.to_vec()),
            Value::Bytes(bytes) => Err(format!("{parameter} takes {size} bytes, not {}", bytes.len())),
            Value::Pointer(buffer, _) if !Arc::ptr_eq(&buffer.context, context) => {
                Err("the buffer is another simulator's".into())
            }
            Value::Pointer(buffer, offset) if size == 8 && !holds(&[Class::Float]) => {
                Ok(buffer.address.wrapping_add(offset as u64).to_le_bytes().into())
            }
            Value::Pointer(..) => Err(format!("{parameter} cannot hold the address of an array")),
            Value::Integer(number) if holds_integers => {
                integer(number, ty).ok_or_else(|| too_large(number.to_string()))
            }
            Value::Integer(number) if holds(&[Class::Float]) => {
                float(number as f64, ty).ok_or_else(|| too_large(number.to_string()))
            }
            Value::Float(number) if holds(&[Class::Float, Class::Bits]) => {
                float(number, ty).ok_or_else(|| too_large(format!("{number:?}")))
            }
            Value::Float(number) if holds_integers => Err(format!("{parameter} takes an integer, not {number:?}")),
            Value::Integer(_) | Value::Float(_) => {
                Err(format!("{parameter} does not say what it holds, so its value needs a type"))
            }
        }
    }
}

fn integer(number: i128, ty: Type) -> Option<Vec<u8>> {
    let spare = 128 - ty.bits();
    let fits_signed = number << spare >> spare == number;
    let fits_unsigned = number >= 0 && number.leading_zeros() >= spare && ty.class() != Class::Signed;
    (fits_signed || fits_unsigned).then(|| number.to_le_bytes()[..ty.bytes()].into())
}

fn float(number: f64, ty: Type) -> Option<Vec<u8>> {
    let bits = match (ty, ty.bits()) {
        (Type::Bf16, _) => round::<BFloat>(number),
        (_, 16) => round::<Half>(number),
        (_, 32) => round::<Single>(number),
        (_, 64) => round::<Double>(number),
        _ => None,
    };
    Some(bits?.to_le_bytes()[..ty.bytes()].into())
}

/// The bits of the nearest float, unless that makes an infinity of a finite number.
pub fn round<F: Float>(number: f64) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    let rounded: F = Double::from_bits(number.to_bits().into()).convert(&mut false).value;
    (rounded.is_finite() == number.is_finite()).then(|| rounded.to_bits())
}
