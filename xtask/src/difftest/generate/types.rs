//! The types of generated values, their layout, and how they are drawn.

use std::fmt;
use std::rc::Rc;

use fastrand::Rng;

use super::Generator;
use super::pointers::Region;

#[derive(Clone, PartialEq)]
pub enum Type {
    Void,
    Int(u32),
    Float(Format),
    Pointer(Region),
    Vector(u32, Rc<Type>),
    Array(u32, Rc<Type>),
    Struct { fields: Rc<[Type]>, is_packed: bool },
}

pub const I1: Type = Type::Int(1);
pub const I8: Type = Type::Int(8);
pub const I32: Type = Type::Int(32);
pub const I64: Type = Type::Int(64);

/// A floating-point format.
#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    name: &'static str,
    /// Its name within that of an intrinsic.
    suffix: &'static str,
    pub bits: u32,
    pub fraction_bits: u32,
}

pub const HALF: Format = Format { name: "half", suffix: "f16", bits: 16, fraction_bits: 10 };
pub const BFLOAT: Format = Format { name: "bfloat", suffix: "bf16", bits: 16, fraction_bits: 7 };
pub const FLOAT: Format = Format { name: "float", suffix: "f32", bits: 32, fraction_bits: 23 };
pub const DOUBLE: Format = Format { name: "double", suffix: "f64", bits: 64, fraction_bits: 52 };

/// No value is larger, and every function can reach this many bytes.
pub const LARGEST: u32 = 64;

/// A kernel's integer types.
pub fn palette(rng: &mut Rng) -> Vec<Type> {
    let width = |rng: &mut Rng| match rng.u32(..16) {
        0 => rng.u32(1..64),
        1 => rng.u32(2..128),
        2 => 8 * rng.u32(3..16),
        3 => 128,
        _ => [8, 16, 32, 32, 32, 64, 64][rng.usize(..7)],
    };
    (0..rng.u32(1..=4)).map(|_| Type::Int(width(rng))).collect()
}

/// A kernel's floating-point types.
pub fn float_palette(rng: &mut Rng) -> Vec<Type> {
    (0..rng.u32(1..=2)).map(|_| Type::Float([HALF, BFLOAT, FLOAT, FLOAT, DOUBLE][rng.usize(..5)])).collect()
}

impl Generator {
    pub(super) fn integer_type(&mut self) -> Type {
        self.integers[self.rng.usize(..self.integers.len())].clone()
    }

    pub(super) fn float_type(&mut self) -> Type {
        self.floats[self.rng.usize(..self.floats.len())].clone()
    }

    pub(super) fn scalar_type(&mut self) -> Type {
        if self.one_in(4) { self.float_type() } else { self.integer_type() }
    }

    /// A scalar whose size is a power of two bytes.
    pub(super) fn regular_type(&mut self) -> Type {
        match self.scalar_type() {
            Type::Int(bits) => Type::Int(bits.next_power_of_two().max(8)),
            float => float,
        }
    }

    pub(super) fn vector_of(&mut self, lane: Type) -> Type {
        let count = self.pick(&[2, 2, 2, 3, 4, 4, 4, 8]);
        Type::Vector(count.min(32 / lane.size()), lane.into())
    }

    pub(super) fn sometimes_vector_of(&mut self, lane: Type) -> Type {
        if self.one_in(6) { self.vector_of(lane) } else { lane }
    }

    /// A type that any bytes are a value of.
    pub(super) fn memory_type(&mut self) -> Type {
        match self.rng.u32(..10) {
            0 => self.aggregate_type(Self::regular_type),
            1 | 2 => {
                let lane = self.regular_type();
                self.vector_of(lane)
            }
            3 | 4 => self.regular_type(),
            _ => match self.scalar_type() {
                Type::Int(bits) => Type::Int(bits.next_multiple_of(8)),
                float => float,
            },
        }
    }

    /// A type for a variable, a parameter or a result. Its pointers are like some that are at hand.
    pub(super) fn any_type(&mut self) -> Type {
        match self.rng.u32(..10) {
            0 if !self.has_byval_argument || self.dares("it misses the escape of a `byval` pointer into a struct") => {
                self.aggregate_type(|this| if this.one_in(4) { this.pointer_type() } else { this.regular_type() })
            }
            0 => self.aggregate_type(Self::regular_type),
            1..=3 => self.pointer_type(),
            4 | 5 => self.memory_type(),
            _ => self.scalar_type(),
        }
    }

    pub(super) fn aggregate_type(&mut self, leaf: fn(&mut Self) -> Type) -> Type {
        let field = |this: &mut Self| match (this.rng.u32(..12), leaf(this)) {
            (0, _) => this.aggregate_type(leaf),
            (1, lane @ (Type::Int(_) | Type::Float(_))) => Type::Vector(2, lane.into()),
            (_, leaf) => leaf,
        };
        loop {
            let count = self.rng.u32(1..=3);
            let ty = match self.one_in(4) {
                true => Type::Array(count, field(self).into()),
                false => Type::Struct { fields: (0..count).map(|_| field(self)).collect(), is_packed: self.one_in(6) },
            };
            if ty.size() <= LARGEST {
                return ty;
            }
        }
    }

    /// A struct of exactly so many bytes, none of which is padding.
    pub(super) fn dense_type(&mut self, size: u32) -> Type {
        let (mut fields, mut offset) = (Vec::new(), 0);
        while offset < size {
            let mut element = self.regular_type();
            while !(offset | size).is_multiple_of(element.size()) {
                element = Type::Int(element.size() * 4);
            }
            let count = self.rng.u32(1..=(size - offset) / element.size());
            offset += count * element.size();
            fields.push(if count == 1 { element } else { Type::Array(count, element.into()) });
        }
        Type::Struct { fields: fields.into(), is_packed: false }
    }
}

impl Type {
    /// A vector's element, or else the type itself.
    pub fn lane(&self) -> &Type {
        if let Self::Vector(_, lane) = self { lane } else { self }
    }

    pub fn lanes(&self) -> Option<u32> {
        if let Self::Vector(count, _) = self { Some(*count) } else { None }
    }

    /// The same shape with other elements.
    pub fn with_lane(&self, lane: Type) -> Type {
        self.lanes().map_or(lane.clone(), |count| Self::Vector(count, lane.into()))
    }

    /// The width of a number, or of a vector's element.
    pub fn bits(&self) -> u32 {
        match self.lane() {
            Self::Int(bits) => *bits,
            Self::Float(format) => format.bits,
            _ => 64,
        }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.lane(), Self::Int(_))
    }

    pub fn is_float(&self) -> bool {
        matches!(self.lane(), Self::Float(_))
    }

    pub fn is_number(&self) -> bool {
        self.is_integer() || self.is_float()
    }

    /// Whether it is a number, or a vector of them, that takes a power of two bytes.
    pub fn is_regular(&self) -> bool {
        self.is_number() && self.bits() >= 8 && (self.bits() * self.lanes().unwrap_or(1)).is_power_of_two()
    }

    /// The members of an aggregate. Other types have none.
    pub fn fields(&self) -> Vec<Type> {
        match self {
            Self::Array(count, element) => vec![Type::clone(element); *count as usize],
            Self::Struct { fields, .. } => fields.to_vec(),
            _ => Vec::new(),
        }
    }

    /// What is left when all aggregates are taken apart.
    pub fn leaves(&self) -> Vec<Type> {
        let fields = self.fields();
        if fields.is_empty() { vec![self.clone()] } else { fields.iter().flat_map(Self::leaves).collect() }
    }

    pub fn regions(&self) -> Vec<Region> {
        self.leaves().iter().filter_map(|leaf| if let Self::Pointer(to) = leaf { Some(*to) } else { None }).collect()
    }

    /// The same, with a change to each of its pointers.
    pub fn map_regions(&self, change: fn(Region) -> Region) -> Type {
        match self {
            Self::Pointer(region) => Self::Pointer(change(*region)),
            Self::Array(count, element) => Self::Array(*count, element.map_regions(change).into()),
            Self::Struct { fields, is_packed } => {
                let fields = fields.iter().map(|field| field.map_regions(change)).collect();
                Self::Struct { fields, is_packed: *is_packed }
            }
            other => other.clone(),
        }
    }

    pub fn align(&self) -> u32 {
        match self {
            Self::Struct { is_packed: true, .. } => 1,
            Self::Array(..) | Self::Struct { .. } => self.fields().iter().map(Self::align).max().unwrap_or(1),
            _ => self.stored_size().next_power_of_two(),
        }
    }

    /// The distance between the elements of an array of it.
    pub fn size(&self) -> u32 {
        self.stored_size().next_multiple_of(self.align())
    }

    /// The bytes that a load or a store may touch.
    pub fn stored_size(&self) -> u32 {
        match (self.offsets().last(), self.fields().last()) {
            (Some(offset), Some(field)) => (offset + field.size()).next_multiple_of(self.align()),
            _ => (self.bits() * self.lanes().unwrap_or(1)).div_ceil(8),
        }
    }

    /// Whether a store of it leaves undefined bytes.
    pub fn has_padding(&self) -> bool {
        self.leaves().iter().map(Self::stored_size).sum::<u32>() != self.stored_size()
    }

    /// Where each field starts.
    pub fn offsets(&self) -> Vec<u32> {
        let is_packed = matches!(self, Self::Struct { is_packed: true, .. });
        let place = |end: &mut u32, field: &Type| {
            let offset = if is_packed { *end } else { end.next_multiple_of(field.align()) };
            *end = offset + field.size();
            Some(offset)
        };
        self.fields().iter().scan(0, place).collect()
    }

    /// Its name within that of an intrinsic.
    pub fn suffix(&self) -> String {
        match self {
            Self::Float(format) => format.suffix.to_owned(),
            Self::Pointer(region) => format!("p{}", region.space as u32),
            Self::Vector(count, lane) => format!("v{count}{}", lane.suffix()),
            other => other.to_string(),
        }
    }

    /// Puts the brackets of a vector or an aggregate around the types or the values of its parts.
    pub fn enclose(&self, parts: impl IntoIterator<Item = impl fmt::Display>) -> String {
        let parts = parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(", ");
        match self {
            Self::Vector(..) => format!("<{parts}>"),
            Self::Array(..) => format!("[{parts}]"),
            Self::Struct { is_packed: true, .. } => format!("<{{ {parts} }}>"),
            _ => format!("{{ {parts} }}"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => write!(f, "void"),
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Float(format) => write!(f, "{}", format.name),
            Self::Pointer(region) if region.space as u32 == 0 => write!(f, "ptr"),
            Self::Pointer(region) => write!(f, "ptr addrspace({})", region.space as u32),
            Self::Vector(count, lane) => write!(f, "<{count} x {lane}>"),
            Self::Array(count, element) => write!(f, "[{count} x {element}]"),
            Self::Struct { fields, .. } => write!(f, "{}", self.enclose(fields.iter())),
        }
    }
}
