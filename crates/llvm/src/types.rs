//! LLVM's types, with their layouts and their flat fields.
//!
//! A typed pointer forgets its pointee at once, so both dialects have the same types here. Layouts are computed
//! on first use, since a named struct may be mentioned before it is defined.

use std::fmt;
use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use raddle_base::{Result, Table};
use raddle_ir::{AddressSpace, Field, Layout, Type};
use rustc_hash::FxBuildHasher;

use crate::limits;

raddle_base::id!(
    /// A type that the IR has no name for, in [`Types`].
    pub CompoundId, "type"
);

/// A type of LLVM.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Ty {
    /// Void, a scalar or a vector.
    Plain(Type),
    Compound(CompoundId),
    Label,
    Metadata,
}

impl Ty {
    pub const VOID: Self = Self::Plain(Type::VOID);
    pub const PTR: Self = Self::Plain(Type::PTR);
}

/// What a compound type is, given its members.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Shape {
    /// So many of its one member.
    Array(u64),
    Struct,
    PackedStruct,
    /// An integer of so many bits, more than the IR has. Its members are its limbs, of up to 64 bits each.
    Long(u32),
    /// Its members are the result, then the parameters.
    Function,
    VariadicFunction,
    /// A named struct that has no body, or none yet.
    Opaque,
    /// It may be mentioned, but a value or an object of it is an error.
    Foreign(Foreign),
}

/// A type that the IR cannot hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Foreign {
    Int(u64),
    Pointer(u64),
    Vector(u64),
    ScalableVector,
    Named(&'static str),
}

impl fmt::Display for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "the type `i{bits}`"),
            Self::Pointer(space) => write!(f, "a pointer into address space {space}"),
            Self::Vector(lanes) => write!(f, "a vector of {lanes} lanes"),
            Self::ScalableVector => f.write_str("a scalable vector"),
            Self::Named(name) => write!(f, "the type `{name}`"),
        }
    }
}

/// A member of a struct or an element of an array.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub ty: Ty,
    pub offset: u64,
    /// How many flat fields come before it.
    pub first_field: u64,
}

#[derive(Clone, Copy)]
struct Measure {
    layout: Layout,
    fields: u64,
    /// Remembered, so that whether a type is too deep does not depend on which were measured before it.
    depth: u32,
}

#[derive(Clone)]
struct Compound {
    shape: Shape,
    members: Range<usize>,
    measure: Option<Measure>,
    fields: Option<Range<usize>>,
}

/// The compound types of a module. Equal literal types have equal ids.
#[derive(Clone, Default)]
pub struct Types {
    compounds: Table<CompoundId, Compound>,
    members: Vec<Member>,
    fields: Vec<Field>,
    index: HashTable<(u64, CompoundId)>,
    /// The greatest alignment that the data layout gives an integer: 8 in older ones, and 16 or 32 in newer.
    pub widest_int_align: u32,
    /// The spaces whose pointers have 32 bits by the data layout, and 64 for us.
    pub short_spaces: Vec<AddressSpace>,
}

impl Types {
    /// The literal type of this shape and these members.
    pub fn intern(&mut self, shape: Shape, members: &[Ty]) -> Ty {
        let hash = FxBuildHasher.hash_one((shape, members));
        let is_it = |&(_, id): &(u64, CompoundId)| {
            self.compounds[id].shape == shape && self.member_types(id).eq(members.iter().copied())
        };
        if let Some(&(_, id)) = self.index.find(hash, is_it) {
            return Ty::Compound(id);
        }
        let start = self.members.len();
        self.members.extend(members.iter().map(|&ty| Member { ty, offset: 0, first_field: 0 }));
        let id =
            self.compounds.push(Compound { shape, members: start..self.members.len(), measure: None, fields: None });
        self.index.insert_unique(hash, (hash, id), |entry| entry.0);
        Ty::Compound(id)
    }

    pub fn foreign(&mut self, foreign: Foreign) -> Ty {
        self.intern(Shape::Foreign(foreign), &[])
    }

    #[inline]
    pub fn int(&mut self, bits: u64) -> Ty {
        if (1..=Type::MAX_INT_BITS.into()).contains(&bits) {
            Ty::Plain(Type::int(bits as u32))
        } else {
            self.long(bits)
        }
    }

    #[cold]
    fn long(&mut self, bits: u64) -> Ty {
        if !(1..=limits::INTEGER_BITS).contains(&bits) {
            return self.foreign(Foreign::Int(bits));
        }
        let limbs = Vec::from_iter((0..bits).step_by(64).map(|low| Ty::Plain(Type::int((bits - low).min(64) as u32))));
        self.intern(Shape::Long(bits as u32), &limbs)
    }

    /// The width of an integer that is split into limbs.
    #[inline]
    pub fn long_bits(&self, ty: Ty) -> Option<u32> {
        if let Some(Shape::Long(bits)) = self.shape(ty) { Some(bits) } else { None }
    }

    pub fn pointer(&mut self, space: u64) -> Ty {
        AddressSpace::new(space).map_or_else(|| self.foreign(Foreign::Pointer(space)), |s| Ty::Plain(Type::pointer(s)))
    }

    pub fn vector(&mut self, element: Ty, lanes: u64) -> Result<Ty> {
        match element {
            _ if !(1..=Type::MAX_LANES.into()).contains(&lanes) => Ok(self.foreign(Foreign::Vector(lanes))),
            Ty::Plain(ty) if ty.is_data() && !ty.is_vector() => Ok(Ty::Plain(ty.vector(lanes as u32))),
            _ if matches!(self.shape(element), Some(Shape::Foreign(_))) => Ok(element),
            _ => refuse!("a vector cannot be made of {}", self.describe(element)),
        }
    }

    /// A new named struct, which is opaque until it is defined.
    pub fn declare(&mut self) -> Ty {
        Ty::Compound(self.compounds.push(Compound { shape: Shape::Opaque, members: 0..0, measure: None, fields: None }))
    }

    /// Gives a declared type the body of a literal struct. Says whether the two were of those kinds.
    pub fn define(&mut self, named: Ty, body: Ty) -> bool {
        let (Ty::Compound(named), Ty::Compound(body)) = (named, body) else { return false };
        let fits = self.compounds[named].shape == Shape::Opaque
            && matches!(self.compounds[body].shape, Shape::Struct | Shape::PackedStruct);
        if fits {
            self.compounds[named] = self.compounds[body].clone();
        }
        fits
    }

    #[inline]
    pub fn shape(&self, ty: Ty) -> Option<Shape> {
        if let Ty::Compound(id) = ty { Some(self.compounds[id].shape) } else { None }
    }

    pub fn member_types(&self, id: CompoundId) -> impl ExactSizeIterator<Item = Ty> {
        self.members[self.compounds[id].members.clone()].iter().map(|member| member.ty)
    }

    /// The number of members of a struct, elements of an array or lanes of a vector.
    pub fn len(&self, ty: Ty) -> Option<u64> {
        match (ty, self.shape(ty)) {
            (Ty::Plain(ty), _) if ty.is_vector() => Some(ty.lanes().into()),
            (_, Some(Shape::Array(count))) => Some(count),
            (Ty::Compound(id), Some(Shape::Struct | Shape::PackedStruct | Shape::Long(_))) => {
                Some(self.member_types(id).len() as u64)
            }
            _ => None,
        }
    }

    /// A member of a struct, or an element of an array.
    #[inline]
    pub fn member(&mut self, ty: Ty, index: u64) -> Result<Member> {
        if let Ty::Compound(id) = ty {
            self.measure(ty, 0)?;
            let Compound { shape, ref members, .. } = self.compounds[id];
            match (shape, &self.members[members.clone()]) {
                (Shape::Array(count), &[Member { ty, .. }]) if index < count => {
                    let element = self.measure(ty, 0)?;
                    return Ok(Member { ty, offset: element.layout.size * index, first_field: element.fields * index });
                }
                (Shape::Struct | Shape::PackedStruct | Shape::Long(_), members) if index < members.len() as u64 => {
                    return Ok(members[index as usize]);
                }
                _ => {}
            }
        }
        refuse!("{} has no member {index}", self.describe(ty))
    }

    /// The element of an array or a vector.
    #[inline]
    pub fn element(&self, ty: Ty) -> Option<Ty> {
        match (ty, self.shape(ty)) {
            (Ty::Plain(ty), _) if ty.is_vector() => Some(Ty::Plain(ty.element())),
            (Ty::Compound(id), Some(Shape::Array(_))) => self.member_types(id).next(),
            _ => None,
        }
    }

    #[inline]
    pub fn layout(&mut self, ty: Ty) -> Result<Layout> {
        Ok(self.measure(ty, 0)?.layout)
    }

    /// The layout of a variable or a stack slot. With an `align` of zero, LLVM aligns structs to at least 8 bytes.
    #[inline]
    pub fn object_layout(&mut self, ty: Ty, align: u32) -> Result<Layout> {
        let layout = self.layout(ty)?;
        if align != 0 {
            return Ok(Layout { align, ..layout });
        }
        let innermost = std::iter::successors(Some(ty), |&ty| self.element(ty)).last();
        Ok(if let Some(Ty::Compound(_)) = innermost { Layout { align: layout.align.max(8), ..layout } } else { layout })
    }

    /// The number of flat fields, however many they are.
    #[inline]
    pub fn field_count(&mut self, ty: Ty) -> Result<u64> {
        Ok(self.measure(ty, 0)?.fields)
    }

    /// Refuses a short pointer, where its size would show.
    #[inline]
    pub fn check_long(&self, ty: Type) -> Result<()> {
        if !self.short_spaces.is_empty() && ty.element().space().is_some_and(|it| self.short_spaces.contains(&it)) {
            refuse!("a `{ty}` of 32 bits is not supported in memory, in a struct, or between modules");
        }
        Ok(())
    }

    #[inline]
    fn measure(&mut self, ty: Ty, depth: u32) -> Result<Measure> {
        match ty {
            Ty::Plain(ty) if ty.is_data() => {
                self.check_long(ty)?;
                let mut layout = ty.layout();
                if self.widest_int_align == 8 && ty.is_int() {
                    layout.align = layout.align.min(8);
                }
                Ok(Measure { layout, fields: 1, depth: 0 })
            }
            Ty::Compound(id) => self.compounds[id].measure.map_or_else(|| self.measure_compound(id, depth), Ok),
            _ => Err(self.not_a_value(ty)),
        }
    }

    #[inline(never)]
    fn measure_compound(&mut self, id: CompoundId, depth: u32) -> Result<Measure> {
        let Compound { shape, members, .. } = self.compounds[id].clone();
        if !matches!(shape, Shape::Array(_) | Shape::Struct | Shape::PackedStruct | Shape::Long(_)) {
            return Err(self.not_a_value(Ty::Compound(id)));
        }
        let mut whole = Measure { layout: Layout::EMPTY, fields: 0, depth: 1 };
        for index in members.take_while(|_| depth < limits::NESTING) {
            let part = self.measure(self.members[index].ty, depth + 1)?;
            let (layout, fields) = match shape {
                Shape::Array(count) => (part.layout.array(count), part.fields.saturating_mul(count)),
                Shape::PackedStruct => (part.layout.packed(), part.fields),
                _ => (part.layout, part.fields),
            };
            self.members[index].offset = whole.layout.push(layout);
            self.members[index].first_field = whole.fields;
            whole.fields = whole.fields.saturating_add(fields);
            whole.depth = whole.depth.max(part.depth + 1);
        }
        if let Shape::Long(_) = shape {
            whole.layout.align = whole.layout.align.max(self.widest_int_align);
        }
        whole.layout = whole.layout.padded();
        if depth + whole.depth > limits::NESTING {
            refuse!("a type contains itself, or is nested more than {} deep", limits::NESTING);
        }
        if whole.layout.size > Layout::MAX_SIZE {
            refuse!("a type is larger than {} bytes", Layout::MAX_SIZE);
        }
        self.compounds[id].measure = Some(whole);
        Ok(whole)
    }

    /// The numbers, for [`Self::field`], of the scalars and vectors that a value of an aggregate type is split into.
    #[inline]
    pub fn fields(&mut self, ty: Ty) -> Result<Range<usize>> {
        let Ty::Compound(id) = ty else { return Err(self.not_a_value(ty)) };
        self.compounds[id].fields.clone().map_or_else(|| self.split(id), Ok)
    }

    #[inline]
    pub fn field(&self, number: usize) -> Field {
        self.fields[number]
    }

    #[inline(never)]
    fn split(&mut self, id: CompoundId) -> Result<Range<usize>> {
        let (start, count) = (self.fields.len(), self.field_count(Ty::Compound(id))?);
        if count > limits::FIELDS {
            refuse!(
                "an aggregate value has {count} fields, and only {} are supported: keep it in memory",
                limits::FIELDS
            );
        }
        self.flatten(Ty::Compound(id), 0)?;
        self.compounds[id].fields = Some(start..self.fields.len());
        Ok(start..self.fields.len())
    }

    fn flatten(&mut self, ty: Ty, offset: u64) -> Result<()> {
        if let Ty::Plain(ty) = ty {
            self.fields.push(Field { offset, ty });
        } else if self.field_count(ty)? > 0 {
            for index in 0..self.len(ty).unwrap_or(0) {
                let member = self.member(ty, index)?;
                self.flatten(member.ty, offset + member.offset)?;
            }
        }
        Ok(())
    }

    /// The type as the IR has it, if it is a scalar or a vector.
    #[inline]
    pub fn plain(&self, ty: Ty) -> Result<Type> {
        match ty {
            Ty::Plain(ty) if ty.is_data() => Ok(ty),
            _ => Err(self.not_a_value(ty)),
        }
    }

    /// The error for a type where it has no place.
    #[cold]
    pub fn not_a_value(&self, ty: Ty) -> raddle_base::Error {
        let complaint =
            if let Some(Shape::Foreign(_)) = self.shape(ty) { "is not supported" } else { "is not allowed here" };
        raddle_base::Error::new(raddle_base::Position::NONE, format!("{} {complaint}", self.describe(ty)))
    }

    /// A few words for a type in a message.
    #[cold]
    pub fn describe(&self, ty: Ty) -> String {
        match ty {
            Ty::Plain(ty) => format!("`{ty}`"),
            Ty::Label => "a label".into(),
            Ty::Metadata => "metadata".into(),
            Ty::Compound(id) => match self.compounds[id].shape {
                Shape::Array(count) => format!("an array of {count}"),
                Shape::Struct | Shape::PackedStruct => format!("a struct of {}", self.member_types(id).len()),
                Shape::Long(bits) => format!("`i{bits}`"),
                Shape::Function | Shape::VariadicFunction => "a function type".into(),
                Shape::Opaque => "an opaque struct".into(),
                Shape::Foreign(foreign) => foreign.to_string(),
            },
        }
    }
}
