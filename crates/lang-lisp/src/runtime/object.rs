//! What values point to. An object is a header and some words; a cons and a function have no header.

use std::{ptr, slice};

use super::heap::{Contents, Heap};
use super::value::{Tag, Value};

/// The address of something in the heap. It is valid until a collection finds no way to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Object(*mut u64);

/// The low byte of a header. None looks like the tag of a pointer.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Shape {
    /// Up to 32 values: a short vector, or a node of a long one.
    Tuple = 8,
    /// The count, the root's shift, the root and the tail.
    Vector,
    TransientVector,
    /// The count and the root.
    Map,
    TransientMap,
    /// A node of a map: a bitmap, and a key and a value for each bit.
    Branch,
    /// Likewise, with no order and no bits.
    Pairs,
    /// One value.
    Atom,
    /// The integer.
    Large,
    /// These two have a length, and then the data.
    String,
    /// The header's length is the [`Element`].
    Array,
}

/// What an array holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Element {
    Byte,
    Int,
    Long,
    Float,
    Double,
}

/// The shape, whether it is remembered, the number of values, and the transient that may change it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Header(pub u64);

/// Who may change a node in place. A persistent collection's nodes are nobody's. An array or an atom has one of its own,
/// for its hash.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Owner(pub u64);

/// Where the length and the data of a string or an array are, in bytes.
pub const LENGTH: i64 = 8;
pub const DATA: i64 = 16;
pub const REMEMBERED: u64 = 1 << 8;

impl Owner {
    pub const NOBODY: Self = Self(0);
}

impl Header {
    pub const LENGTH_BYTE: i64 = 2;

    pub const fn new(shape: Shape, length: usize, owner: Owner) -> Self {
        Self(shape as u64 | (length as u64) << 16 | owner.0 << 24)
    }
}

impl Element {
    pub const ALL: [Self; 5] = [Self::Byte, Self::Int, Self::Long, Self::Float, Self::Double];

    pub fn size(self) -> usize {
        [1, 4, 8, 4, 8][self as usize]
    }

    pub fn name(self) -> &'static str {
        ["byte", "int", "long", "float", "double"][self as usize]
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    /// The integers that it holds.
    pub fn range(self) -> std::ops::RangeInclusive<i64> {
        match self {
            Self::Byte => 0..=255,
            Self::Int => i32::MIN.into()..=i32::MAX.into(),
            _ => i64::MIN..=i64::MAX,
        }
    }
}

impl Object {
    #[inline]
    pub fn at(address: usize) -> Self {
        Self(ptr::with_exposed_provenance_mut(address))
    }

    #[inline]
    pub fn address(self) -> usize {
        self.0.addr()
    }

    #[inline]
    pub fn tagged(self, tag: Tag) -> Value {
        Value::new(tag, self.address() as u64)
    }

    #[inline]
    pub fn value(self) -> Value {
        self.tagged(Tag::Object)
    }

    #[inline]
    pub fn get(self, index: usize) -> Value {
        // SAFETY: The object is alive, and its layout has this word.
        Value(unsafe { self.0.add(index).read() })
    }

    /// Fills a word of a new object. An older one is changed by [`Heap::change`].
    #[inline]
    pub fn fill(self, index: usize, value: Value) {
        // SAFETY: As for `get`.
        unsafe { self.0.add(index).write(value.0) }
    }

    #[inline]
    pub fn shape(self) -> Shape {
        // SAFETY: A header starts with a shape.
        unsafe { self.0.cast::<Shape>().read() }
    }

    /// The number of values after the header.
    #[inline]
    pub fn len(self) -> usize {
        usize::from((self.get(0).0 >> 16) as u8)
    }

    #[inline]
    pub fn owner(self) -> Owner {
        Owner(self.get(0).0 >> 24)
    }

    #[inline]
    pub fn set_header(self, header: Header) {
        self.fill(0, Value(header.0 | self.get(0).0 & REMEMBERED));
    }

    /// Those values. The caller lets go of them before it changes the object.
    #[inline]
    pub fn values<'a>(self) -> &'a [Value] {
        // SAFETY: The header says how many there are.
        unsafe { slice::from_raw_parts(self.0.add(1).cast(), self.len()) }
    }

    /// That of a string in bytes, or of an array in elements.
    pub fn length(self) -> usize {
        self.get(1).0 as usize
    }

    pub fn element(self) -> Element {
        Element::ALL[self.len()]
    }

    /// The data of a string or an array.
    pub fn bytes<'a>(self) -> &'a mut [u8] {
        let size = if self.shape() == Shape::Array { self.element().size() } else { 1 };
        // SAFETY: So many bytes follow the length. No caller holds them twice.
        unsafe { slice::from_raw_parts_mut(self.0.byte_offset(DATA as isize).cast(), self.length() * size) }
    }
}

impl Value {
    /// What it points to, whatever its tag.
    #[inline]
    pub fn target(self) -> Object {
        Object::at(self.payload() as usize)
    }

    #[inline]
    pub fn shape(self) -> Option<Shape> {
        self.is(Tag::Object).then(|| self.target().shape())
    }

    #[inline]
    pub fn as_shape(self, shape: Shape) -> Option<Object> {
        (self.shape() == Some(shape)).then(|| self.target())
    }

    #[inline]
    pub fn as_cons(self) -> Option<(Self, Self)> {
        self.is(Tag::Cons).then(|| (self.target().get(0), self.target().get(1)))
    }

    #[inline]
    pub fn as_int(self) -> Option<i64> {
        self.as_small().or_else(|| Some(self.as_shape(Shape::Large)?.get(1).0 as i64))
    }

    pub fn as_str<'a>(self) -> Option<&'a str> {
        // SAFETY: Strings are made of `str`s, and never change.
        self.as_shape(Shape::String).map(|string| unsafe {
            str::from_utf8_unchecked(slice::from_raw_parts(string.0.add(2).cast(), string.length()))
        })
    }

    pub fn is_list(self) -> bool {
        self.is(Tag::Cons) || self == Self::EMPTY
    }

    pub fn is_vector(self) -> bool {
        matches!(self.shape(), Some(Shape::Tuple | Shape::Vector))
    }
}

impl Heap {
    #[inline]
    pub fn cons(&mut self, first: Value, rest: Value) -> Value {
        let cell = self.allocate(2, Contents::Values);
        cell.fill(0, first);
        cell.fill(1, rest);
        cell.tagged(Tag::Cons)
    }

    /// These values, before those of the list `rest`.
    pub fn list(&mut self, values: &[Value], rest: Value) -> Value {
        values.iter().rfold(rest, |rest, &first| self.cons(first, rest))
    }

    /// An object of these pieces, with room for `room` values if that is more.
    #[inline]
    pub fn record(&mut self, shape: Shape, owner: Owner, pieces: &[&[Value]], room: usize) -> Object {
        let length = pieces.iter().map(|piece| piece.len()).sum::<usize>();
        let (object, mut at) = (self.allocate(1 + length.max(room), Contents::Values), 1);
        object.fill(0, Value(Header::new(shape, length, owner).0));
        for piece in pieces {
            // SAFETY: The new object has room for all pieces.
            unsafe { ptr::copy_nonoverlapping(piece.as_ptr(), object.0.add(at).cast(), piece.len()) };
            at += piece.len();
        }
        (at..=room).for_each(|index| object.fill(index, Value::NIL));
        object
    }

    #[inline]
    pub fn int(&mut self, number: i64) -> Value {
        Value::small(number).unwrap_or_else(|| {
            let object = self.allocate(2, Contents::Bytes);
            object.fill(0, Value(Header::new(Shape::Large, 0, Owner::NOBODY).0));
            object.fill(1, Value(number as u64));
            object.value()
        })
    }

    pub fn string(&mut self, text: &str) -> Value {
        let string = self.data(Header::new(Shape::String, 0, Owner::NOBODY), text.len(), 1);
        string.bytes().copy_from_slice(text.as_bytes());
        string.value()
    }

    /// It is filled with zeros.
    pub fn array(&mut self, element: Element, length: usize) -> Object {
        let header = Header::new(Shape::Array, element as usize, self.new_owner());
        let array = self.data(header, length, element.size());
        array.bytes().fill(0);
        array
    }

    fn data(&mut self, header: Header, length: usize, size: usize) -> Object {
        let object = self.allocate(2 + (length * size).div_ceil(8), Contents::Bytes);
        object.fill(0, Value(header.0));
        object.fill(1, Value(length as u64));
        object
    }
}
