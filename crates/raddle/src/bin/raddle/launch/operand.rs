//! A kernel's arguments, as the command line spells them.

use std::path::Path;

use raddle::simulator::{Argument, Parameter};

use super::array::Array;
use super::element::{Element, Number};
use super::npy;

const FORMS: &str = "write a number, a .npy file, `zeros:f32:1024`, or `f16:1.5` for a value with a type";

/// One argument.
pub enum Operand {
    /// `3`, `-2.5`
    Number(Number),
    /// `f16:1.5`, or the fields of a struct: `i32:3,f64:0.5`. Only a single value has a number.
    Typed { bytes: Vec<u8>, number: Option<Number> },
    /// `x.npy`, `zeros:f32:32x32`
    Array(Array),
}

impl Operand {
    pub fn parse(text: &str) -> Result<Self, String> {
        let path = Path::new(text);
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) {
            return read(path);
        }
        let array = match Vec::from_iter(text.split(':'))[..] {
            ["empty", ty, shape] => Array::new(Element::named(ty)?, extents(shape)?),
            ["zeros", ty, shape] => filled(ty, shape, Number::Integer(0)),
            ["ones", ty, shape] => filled(ty, shape, Number::Integer(1)),
            ["fill", ty, shape, value] => filled(ty, shape, value.parse()?),
            ["range", ty, shape] => {
                let element = Element::named(ty)?;
                Array::new(element, extents(shape)?)?.generate(|index| element.encode(Number::Integer(index as i128)))
            }
            ["fill", ..] => Err(format!("`{text}` should have the form `fill:f32:1024:1.5`")),
            [form @ ("empty" | "zeros" | "ones" | "range"), ..] => {
                Err(format!("`{text}` should have the form `{form}:f32:1024`"))
            }
            [ty, _, ..] if Element::named(ty).is_ok() => return typed(text),
            _ => {
                return match text.parse() {
                    Ok(number) => Ok(Self::Number(number)),
                    Err(_) if path.exists() => read(path),
                    Err(problem) => Err(format!("{problem}: {FORMS}")),
                };
            }
        };
        array.map(Self::Array)
    }

    pub fn array(&self) -> Option<&Array> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    /// What a parameter gets, unless this is an array. Where it has a type of its own, that type counts.
    pub fn value(&self, parameter: Option<&Parameter>) -> Option<Argument<'_>> {
        match self {
            Self::Number(number) => Some((*number).into()),
            Self::Typed { number: Some(number), .. } if parameter.is_some_and(Parameter::is_number) => {
                Some((*number).into())
            }
            Self::Typed { bytes, .. } => Some(Argument::bytes(bytes)),
            Self::Array(_) => None,
        }
    }
}

fn read(path: &Path) -> Result<Operand, String> {
    let bytes = std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    npy::read(&bytes).map(Operand::Array).map_err(|problem| format!("{}: {problem}", path.display()))
}

fn filled(ty: &str, shape: &str, value: Number) -> Result<Array, String> {
    let element = Element::named(ty)?;
    let bytes = element.encode(value)?;
    Array::new(element, extents(shape)?)?.generate(|_| Ok(&bytes))
}

fn extents(shape: &str) -> Result<Vec<usize>, String> {
    let extents = shape.split(['x', ',']).map(str::parse).collect::<Result<_, _>>();
    extents.map_err(|_| format!("`{shape}` is not a shape, such as `1024` or `32x32`"))
}

/// Lays fields out as C does.
fn typed(text: &str) -> Result<Operand, String> {
    let (mut bytes, mut numbers, mut alignment) = (Vec::new(), Vec::new(), 1);
    for field in text.split(',') {
        let (ty, value) = field.trim().split_once(':').ok_or_else(|| format!("the field `{field}` needs a type"))?;
        let (element, number) = (Element::named(ty)?, value.parse()?);
        let encoded = element.encode(number)?;
        numbers.extend(element.decode(&encoded));
        bytes.resize(bytes.len().next_multiple_of(element.size), 0);
        bytes.extend(encoded);
        alignment = alignment.max(element.size);
    }
    bytes.resize(bytes.len().next_multiple_of(alignment), 0);
    Ok(Operand::Typed { bytes, number: if let [number] = numbers[..] { Some(number) } else { None } })
}
