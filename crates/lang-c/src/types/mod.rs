//! Types. Each is interned, so two are the same if their numbers are.

mod arithmetic;
mod record;
mod show;

use raddle_base::Table;
use raddle_ir::{Layout, Type};
use raddle_syntax::{Name, NodeId};
use rustc_hash::FxHashMap;

use crate::Dialect;
use crate::entities::{EntityId, ScopeId};
pub use arithmetic::Operator;
pub use record::{Bits, Field, Member, Packing, Record};

raddle_base::id!(pub RecordId, "record");
raddle_base::id!(pub EnumId, "enum");
raddle_base::id!(pub PrototypeId, "prototype");
raddle_base::id!(pub PatternId, "pattern");

/// A type: the number of its [`Shape`], then an alignment that a typedef gave it, then its qualifiers.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Ty(u32);

const ALIGN_SHIFT: u32 = 5;
const SHAPE_SHIFT: u32 = 10;

/// Qualifiers, as the low bits of a [`Ty`].
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Qualifiers(u32);

impl Qualifiers {
    pub const NONE: Self = Self(0);
    pub const CONST: Self = Self(1);
    pub const VOLATILE: Self = Self(2);
    pub const RESTRICT: Self = Self(4);
    pub const ATOMIC: Self = Self(8);
    /// `__attribute__((may_alias))`.
    pub const MAY_ALIAS: Self = Self(16);

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether it has `const` and `volatile` wherever `other` does.
    pub fn covers(self, other: Self) -> bool {
        other.0 & !self.0 & 3 == 0
    }
}

macro_rules! basic_types {
    ($($name:ident $spelling:literal $mangled:literal $shape:ident $(($($detail:expr),*))? $ir:ident;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Basic { $($name),* }
        #[allow(dead_code, reason = "an unsigned type may be reached only from its signed twin")]
        impl Ty {
            $(pub const $name: Self = Self((Basic::$name as u32) << SHAPE_SHIFT);)*
        }
        /// Each type that is not made of others: its spelling, its mangled name, its shape and its type in SSA.
        const BASIC: &[(&str, &str, Shape, Type)] = &[$(($spelling, $mangled, Shape::$shape$(($($detail),*))?, Type::$ir)),*];
    };
}

use Sign::{Signed, Unsigned};
basic_types! {
    VOID        "void"               "v"     Void              VOID;
    BOOL        "bool"               "b"     Int(0, Unsigned)  I1;
    CHAR        "char"               "c"     Int(1, Signed)    I8;
    SCHAR       "signed char"        "a"     Int(1, Signed)    I8;
    UCHAR       "unsigned char"      "h"     Int(1, Unsigned)  I8;
    SHORT       "short"              "s"     Int(2, Signed)    I16;
    USHORT      "unsigned short"     "t"     Int(2, Unsigned)  I16;
    INT         "int"                "i"     Int(3, Signed)    I32;
    UINT        "unsigned int"       "j"     Int(3, Unsigned)  I32;
    LONG        "long"               "l"     Int(4, Signed)    I64;
    ULONG       "unsigned long"      "m"     Int(4, Unsigned)  I64;
    LONG_LONG   "long long"          "x"     Int(5, Signed)    I64;
    ULONG_LONG  "unsigned long long" "y"     Int(5, Unsigned)  I64;
    INT128      "__int128"           "n"     Int(6, Signed)    I128;
    UINT128     "unsigned __int128"  "o"     Int(6, Unsigned)  I128;
    BFLOAT      "__bf16"             "DF16b" Float(0)          BF16;
    HALF        "_Float16"           "DF16_" Float(1)          F16;
    FLOAT       "float"              "f"     Float(2)          F32;
    DOUBLE      "double"             "d"     Float(3)          F64;
    LONG_DOUBLE "long double"        "e"     Float(4)          F80;
    NULL        "nullptr_t"          "Dn"    Null              PTR;
    AUTO        "auto"               "Da"    Auto              VOID;
    OPAQUE      "<dependent>"        "u"     Opaque(None)      VOID;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Sign {
    Signed,
    Unsigned,
}

/// What a type is, without its qualifiers. Those of an array are its element's.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Shape {
    Void,
    /// With its rank.
    Int(u8, Sign),
    /// With its rank.
    Float(u8),
    Null,
    Enum(EnumId),
    Complex(Ty),
    Vector(Ty, u32),
    Pointer(Ty),
    /// Only a declaration has such a type, and no expression.
    Reference(Ty),
    Array(Ty, Length),
    Function(PrototypeId),
    Record(RecordId),
    /// What an initializer is yet to tell.
    Auto,
    /// In the pattern of a template, its parameter with this index.
    Parameter(u32),
    /// In a pattern, an instance of a struct template whose arguments depend on parameters.
    Instance(PatternId),
    /// In a pattern, a type from which nothing can be deduced. It may be known to be a member of another.
    Opaque(Option<(Ty, Name)>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Length {
    Fixed(u64),
    Unknown,
    /// This node computes it.
    Variable(NodeId),
    /// In the pattern of a template, its parameter with this index.
    Parameter(u32),
}

/// The type of a function. A method's first parameter is a reference to its object.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Prototype {
    pub result: Ty,
    pub parameters: Vec<Ty>,
    pub is_variadic: bool,
    /// Whether calls go unchecked, as before C89. A definition still has its parameters, promoted.
    pub is_old_style: bool,
}

/// An argument of a template.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Argument {
    Type(Ty),
    Value(Ty, i128),
    /// In a pattern, the value of the parameter with this index.
    Parameter(u32),
}

impl Argument {
    pub fn ty(&self) -> Option<Ty> {
        if let Self::Type(ty) = *self { Some(ty) } else { None }
    }
}

pub struct Enumeration {
    pub name: Name,
    pub underlying: Ty,
    /// Its own scope, in C++.
    pub scope: ScopeId,
    pub is_scoped: bool,
    /// In C++, it is its values that count, and not its underlying type.
    pub is_promoted_to_int: bool,
    pub enumerators: Vec<EntityId>,
}

#[derive(Clone, Copy)]
struct Row {
    shape: Shape,
    /// Void, if it is no single value.
    ir: Type,
    /// The pointer to it without qualifiers, once that is known.
    pointer: Option<Ty>,
    /// How deep types nest in it, where the parser has counted.
    depth: u16,
}

pub struct Types {
    /// Whether signed integers wrap around.
    pub wraps: bool,
    rows: Vec<Row>,
    numbers: FxHashMap<Shape, Ty>,
    pub records: Table<RecordId, Record>,
    pub enums: Table<EnumId, Enumeration>,
    pub prototypes: Table<PrototypeId, Prototype>,
    known_prototypes: FxHashMap<Prototype, Ty>,
    /// Each is a struct template, with its arguments.
    pub patterns: Table<PatternId, (EntityId, Vec<Argument>)>,
}

impl Ty {
    /// Stands for no type, in a column.
    pub const NONE: Self = Self(u32::MAX);

    #[inline]
    pub fn bare(self) -> Self {
        Self(self.0 >> SHAPE_SHIFT << SHAPE_SHIFT)
    }

    #[inline]
    pub fn qualifiers(self) -> Qualifiers {
        Qualifiers(self.0 % (1 << ALIGN_SHIFT))
    }

    #[inline]
    pub fn is(self, qualifiers: Qualifiers) -> bool {
        self.0 & qualifiers.0 != 0
    }

    /// The same without the qualifiers of `other`.
    pub fn less(self, other: Self) -> Self {
        Self(self.0 & !other.qualifiers().0)
    }

    pub fn without(self, qualifiers: Qualifiers) -> Self {
        Self(self.0 & !qualifiers.0)
    }

    /// The same with another alignment, which may be lower.
    pub fn aligned(self, align: u32) -> Self {
        Self(self.bare().0 | self.qualifiers().0 | (align.ilog2() + 1) << ALIGN_SHIFT)
    }

    /// Its spelling and its mangled name, if it is not made of other types.
    pub fn basic(self) -> Option<(&'static str, &'static str)> {
        BASIC.get(self.index()).map(|row| (row.0, row.1))
    }

    #[inline]
    fn index(self) -> usize {
        (self.0 >> SHAPE_SHIFT) as usize
    }
}

impl Types {
    /// A [`Ty`] has room for no more.
    pub const MAX: usize = (1 << (32 - SHAPE_SHIFT)) - (1 << 16);

    pub fn new(dialect: Dialect) -> Self {
        let mut rows = Vec::from_iter(BASIC.iter().map(|&(.., shape, ir)| Row { shape, ir, pointer: None, depth: 0 }));
        if dialect == Dialect::Cuda {
            rows[Ty::LONG_DOUBLE.index()].ir = Type::F64;
        }
        Self {
            wraps: false,
            rows,
            numbers: FxHashMap::default(),
            records: Table::new(),
            enums: Table::new(),
            prototypes: Table::new(),
            known_prototypes: FxHashMap::default(),
            patterns: Table::new(),
        }
    }

    pub fn has_complex(&self) -> bool {
        self.rows.iter().any(|row| matches!(row.shape, Shape::Complex(_)))
    }

    pub fn count(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn shape(&self, ty: Ty) -> Shape {
        self.rows[ty.index()].shape
    }

    /// The type of its values in SSA, or void if they are not single ones.
    #[inline]
    pub fn ir(&self, ty: Ty) -> Type {
        self.rows[ty.index()].ir
    }

    pub fn intern(&mut self, shape: Shape) -> Ty {
        let ir = match shape {
            Shape::Pointer(_) | Shape::Reference(_) => Type::PTR,
            Shape::Vector(element, lanes) => self.ir(element).vector(lanes),
            Shape::Enum(id) => self.ir(self.enums[id].underlying),
            _ => Type::VOID,
        };
        *self.numbers.entry(shape).or_insert_with(|| {
            self.rows.push(Row { shape, ir, pointer: None, depth: 0 });
            Ty((self.rows.len() as u32 - 1) << SHAPE_SHIFT)
        })
    }

    #[inline]
    pub fn pointer(&mut self, to: Ty) -> Ty {
        if to != to.bare() {
            return self.intern(Shape::Pointer(to));
        }
        self.rows[to.index()].pointer.unwrap_or_else(|| {
            let pointer = self.intern(Shape::Pointer(to));
            *self.rows[to.index()].pointer.insert(pointer)
        })
    }

    /// A reference to a reference is the same reference.
    pub fn reference(&mut self, to: Ty) -> Ty {
        self.intern(Shape::Reference(self.referent(to).unwrap_or(to)))
    }

    pub fn function(&mut self, prototype: Prototype) -> Ty {
        self.known_prototypes.get(&prototype).copied().unwrap_or_else(|| {
            let id = self.prototypes.push(prototype.clone());
            let ty = self.intern(Shape::Function(id));
            self.known_prototypes.insert(prototype, ty);
            ty
        })
    }

    /// Notes that a type is made of others, and gives its depth.
    pub fn deepen(&mut self, ty: Ty, parts: impl IntoIterator<Item = Ty>) -> u16 {
        let below = parts.into_iter().map(|part| self.rows[part.index()].depth).max().unwrap_or(0);
        let depth = &mut self.rows[ty.index()].depth;
        *depth = below.saturating_add(1).max(*depth);
        *depth
    }

    /// Settles which integers an enum's values are.
    pub fn set_underlying(&mut self, id: EnumId, underlying: Ty) {
        let ty = self.intern(Shape::Enum(id));
        (self.enums[id].underlying, self.rows[ty.index()].ir) = (underlying, self.ir(underlying));
    }

    #[inline]
    pub fn qualified(&mut self, ty: Ty, qualifiers: Qualifiers) -> Ty {
        match self.shape(ty) {
            _ if qualifiers == Qualifiers::NONE => ty,
            Shape::Array(element, length) => {
                let element = self.qualified(element, qualifiers);
                self.intern(Shape::Array(element, length))
            }
            Shape::Reference(_) | Shape::Function(_) => ty,
            _ => Ty(ty.0 | qualifiers.0),
        }
    }

    /// The type of a value that is read from an object of type `ty`.
    #[inline]
    pub fn decayed(&mut self, ty: Ty) -> Ty {
        match self.shape(ty) {
            Shape::Array(element, _) => self.pointer(element),
            Shape::Function(_) => self.pointer(ty),
            _ => ty.bare(),
        }
    }

    #[inline]
    pub fn pointee(&self, ty: Ty) -> Option<Ty> {
        if let Shape::Pointer(to) = self.shape(ty) { Some(to) } else { None }
    }

    #[inline]
    pub fn referent(&self, ty: Ty) -> Option<Ty> {
        if let Shape::Reference(to) = self.shape(ty) { Some(to) } else { None }
    }

    #[inline]
    pub fn record(&self, ty: Ty) -> Option<&Record> {
        if let Shape::Record(id) = self.shape(ty) { Some(&self.records[id]) } else { None }
    }

    #[inline]
    pub fn prototype(&self, ty: Ty) -> Option<&Prototype> {
        if let Shape::Function(id) = self.shape(ty) { Some(&self.prototypes[id]) } else { None }
    }

    pub fn is_opaque(&self, ty: Ty) -> bool {
        matches!(self.shape(ty), Shape::Opaque(_))
    }

    /// Whether nothing may change any part of an object.
    pub fn is_immutable(&self, ty: Ty) -> bool {
        let element = self.innermost(ty);
        element.is(Qualifiers::CONST)
            && !element.is(Qualifiers::VOLATILE)
            && self.record(element).is_none_or(|record| !record.has_mutable)
    }

    /// What arrays of arrays are made of in the end.
    pub fn innermost(&self, mut ty: Ty) -> Ty {
        while let Shape::Array(element, _) = self.shape(ty) {
            ty = element;
        }
        ty
    }

    /// Its size and alignment, if it is complete and has no variable length.
    pub fn layout(&self, ty: Ty) -> Option<Layout> {
        let layout = match self.shape(ty) {
            Shape::Record(id) => self.records[id].layout?,
            Shape::Array(element, Length::Fixed(count)) => self.layout(element)?.array(count),
            Shape::Complex(part) => self.layout(part)?.array(2),
            _ => Some(self.ir(ty)).filter(|&ir| ir != Type::VOID)?.layout(),
        };
        let align = ((ty.0 % (1 << SHAPE_SHIFT)) >> ALIGN_SHIFT).checked_sub(1);
        Some(Layout { align: align.map_or(layout.align, |exponent| 1 << exponent), ..layout })
    }

    /// Its alignment, which an array has whatever its length.
    pub fn align(&self, ty: Ty) -> u32 {
        self.layout(ty).or_else(|| self.layout(self.innermost(ty))).map_or(1, |layout| layout.align)
    }

    /// Whether its size is known only at run time.
    pub fn has_variable_size(&self, ty: Ty) -> bool {
        matches!(self.shape(ty), Shape::Array(element, length)
            if matches!(length, Length::Variable(_)) || self.has_variable_size(element))
    }

    /// Whether it is, or points to, an array of variable length.
    pub fn is_variably_modified(&self, ty: Ty) -> bool {
        match self.shape(ty) {
            Shape::Array(_, Length::Variable(_)) => true,
            Shape::Pointer(inner) | Shape::Array(inner, _) => self.is_variably_modified(inner),
            _ => false,
        }
    }

    /// Whether C lets two declarations of one thing have these types.
    pub fn are_compatible(&self, a: Ty, b: Ty) -> bool {
        a == b
            || (a.0 ^ b.0) & 0xf == 0
                && match (self.shape(a), self.shape(b)) {
                    (Shape::Pointer(a), Shape::Pointer(b)) => self.are_compatible(a, b),
                    (Shape::Array(_, Length::Fixed(a)), Shape::Array(_, Length::Fixed(b))) if a != b => false,
                    (Shape::Array(a, _), Shape::Array(b, _)) => self.are_compatible(a, b),
                    (Shape::Enum(id), Shape::Int(..)) => self.enums[id].underlying == b.bare(),
                    (Shape::Int(..), Shape::Enum(_)) => self.are_compatible(b, a),
                    (Shape::Function(a), Shape::Function(b)) => {
                        let (a, b) = (&self.prototypes[a], &self.prototypes[b]);
                        let mut pairs = a.parameters.iter().zip(&b.parameters);
                        let is_alike = (a.parameters.len(), a.is_variadic) == (b.parameters.len(), b.is_variadic)
                            && pairs.all(|(&a, &b)| self.are_compatible(a, b));
                        self.are_compatible(a.result, b.result) && (a.is_old_style || b.is_old_style || is_alike)
                    }
                    _ => a.bare() == b.bare(),
                }
    }

    /// Whether a pointer to one may stand for a pointer to the other, where qualifiers and signs do not count.
    pub fn are_alike(&self, a: Ty, b: Ty) -> bool {
        match (self.shape(a), self.shape(b)) {
            (Shape::Void, _) | (_, Shape::Void) | (Shape::Vector(..), Shape::Vector(..)) => true,
            (Shape::Int(a, _), Shape::Int(b, _)) => a == b,
            (Shape::Array(_, Length::Fixed(a)), Shape::Array(_, Length::Fixed(b))) if a != b => false,
            (Shape::Array(a, _), Shape::Array(b, _)) => self.are_alike(a, b),
            _ => self.are_compatible(a.bare(), b.bare()),
        }
    }
}
