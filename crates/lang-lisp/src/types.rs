//! What lowering knows of a value's type, which decides how the value is held.

use crate::runtime::object::{Element, Shape};
use crate::runtime::value::{Tag, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Ty {
    /// There is no value: control does not come back.
    Never,
    /// These four have no tag.
    Int,
    Float,
    Bool,
    Array(Element),
    Vector,
    Map,
    Function,
    Any,
}

impl Ty {
    /// Those that a name may be declared to have, as in `^long`.
    pub const HINTS: [(&str, Self); 7] = [
        ("long", Self::Int),
        ("double", Self::Float),
        ("bytes", Self::Array(Element::Byte)),
        ("ints", Self::Array(Element::Int)),
        ("longs", Self::Array(Element::Long)),
        ("floats", Self::Array(Element::Float)),
        ("doubles", Self::Array(Element::Double)),
    ];

    pub fn of(value: Value) -> Self {
        match (value.tag(), value.shape()) {
            (Tag::Small, _) | (_, Some(Shape::Large)) => Self::Int,
            (Tag::Float, _) => Self::Float,
            (Tag::Function, _) => Self::Function,
            (_, Some(Shape::Array)) => Self::Array(value.target().element()),
            (_, Some(Shape::Tuple | Shape::Vector)) => Self::Vector,
            (_, Some(Shape::Map)) => Self::Map,
            _ if value == Value::TRUE || value == Value::FALSE => Self::Bool,
            _ => Self::Any,
        }
    }

    /// The type of a value that has either.
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Never, only) | (only, Self::Never) => only,
            _ if self == other => self,
            _ => Self::Any,
        }
    }

    pub fn is_unboxed(self) -> bool {
        matches!(self, Self::Int | Self::Float | Self::Bool | Self::Array(_))
    }

    /// As much of it as is worth an instance of its own.
    pub fn as_key(self) -> Self {
        if self.is_unboxed() { self } else { Self::Any }
    }

    /// As it stands in the name of an instance.
    pub fn name(self) -> &'static str {
        Self::HINTS
            .iter()
            .find(|row| row.1 == self)
            .map_or(if self == Self::Bool { "boolean" } else { "any" }, |row| row.0)
    }
}
