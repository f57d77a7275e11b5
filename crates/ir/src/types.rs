//! The types of values, and the one routine that lays them out in memory.

use std::fmt;

/// A type in 16 bits: a scalar in the low byte and, for a vector, the number of lanes in the high byte.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type(u16);

/// What a [`Type`] is, to match on.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    /// No value.
    Void,
    /// An integer of so many bits.
    Int(u32),
    /// A floating-point number.
    Float(FloatKind),
    /// A pointer.
    Pointer(AddressSpace),
    /// So many lanes of a scalar.
    Vector(Type, u32),
    /// The results of a call that has several. [`Opcode::Result`](crate::Opcode::Result) picks one.
    Tuple,
}

/// A floating-point format.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FloatKind {
    /// IEEE binary16.
    Half,
    /// The upper half of a binary32.
    BFloat,
    /// IEEE binary32.
    Single,
    /// IEEE binary64.
    Double,
    /// The 80 bits of the x87.
    Extended,
}

impl FloatKind {
    /// The number of bits after the point.
    pub const fn fraction_bits(self) -> u32 {
        [10, 7, 23, 52, 63][self as usize]
    }

    /// What is added to an exponent to store it.
    pub const fn bias(self) -> u32 {
        [15, 127, 127, 1023, 16383][self as usize]
    }

    /// The bits of two to the power of `exponent`, or of infinity if that is too large. Not for [`Self::Extended`].
    pub fn power_of_two(self, exponent: u32) -> u128 {
        u128::from(self.bias() + exponent.min(self.bias() + 1)) << self.fraction_bits()
    }
}

/// An address space, by its NVVM number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct AddressSpace(u8);

impl AddressSpace {
    /// May point into any other space.
    pub const GENERIC: Self = Self(0);
    /// Device memory.
    pub const GLOBAL: Self = Self(1);
    /// Memory that a block of threads shares.
    pub const SHARED: Self = Self(3);
    /// Read-only memory.
    pub const CONSTANT: Self = Self(4);
    /// A thread's stack.
    pub const LOCAL: Self = Self(5);
    /// Tensor memory. Its pointers have 32 bits.
    pub const TENSOR: Self = Self(6);
    /// The shared memory of every block in a cluster.
    pub const SHARED_CLUSTER: Self = Self(7);
    /// A kernel's parameters.
    pub const PARAM: Self = Self(101);

    /// The space with this number, if a [`Type`] can hold it.
    pub fn new(number: u64) -> Option<Self> {
        (number <= u64::from(u8::MAX - POINTER)).then_some(Self(number as u8))
    }

    /// Its number.
    pub const fn number(self) -> u32 {
        self.0 as u32
    }
}

const FLOAT: u8 = 129;
const TUPLE: u8 = 134;
const POINTER: u8 = 144;

#[allow(missing_docs)]
impl Type {
    pub const VOID: Self = Self(0);
    pub const I1: Self = Self(1);
    pub const I8: Self = Self(8);
    pub const I16: Self = Self(16);
    pub const I32: Self = Self(32);
    pub const I64: Self = Self(64);
    pub const I128: Self = Self(128);
    pub const F16: Self = Self::float(FloatKind::Half);
    pub const BF16: Self = Self::float(FloatKind::BFloat);
    pub const F32: Self = Self::float(FloatKind::Single);
    pub const F64: Self = Self::float(FloatKind::Double);
    pub const F80: Self = Self::float(FloatKind::Extended);
    pub const PTR: Self = Self::pointer(AddressSpace::GENERIC);
    pub const TUPLE: Self = Self(TUPLE as u16);
}

impl Type {
    /// The widest integer.
    pub const MAX_INT_BITS: u32 = 128;
    /// The longest vector.
    pub const MAX_LANES: u32 = 255;

    /// The integer of 1 to [`Self::MAX_INT_BITS`] bits.
    #[inline]
    pub const fn int(bits: u32) -> Self {
        assert!(bits >= 1 && bits <= Self::MAX_INT_BITS);
        Self(bits as u16)
    }

    /// The floating-point type of this format.
    pub const fn float(kind: FloatKind) -> Self {
        Self(FLOAT as u16 + kind as u16)
    }

    /// The pointer into `space`.
    pub const fn pointer(space: AddressSpace) -> Self {
        Self((POINTER + space.0) as u16)
    }

    /// The vector of 1 to [`Self::MAX_LANES`] lanes of this type's element.
    pub const fn vector(self, lanes: u32) -> Self {
        assert!(lanes >= 1 && lanes <= Self::MAX_LANES);
        Self(self.element().0 | (lanes as u16) << 8)
    }

    /// The 16 bits, for hashes and tables.
    #[inline]
    pub const fn code(self) -> u16 {
        self.0
    }

    /// What the type is.
    #[inline]
    pub const fn kind(self) -> Kind {
        use FloatKind::*;
        match self.0 {
            0 => Kind::Void,
            1..=128 => Kind::Int(self.0 as u32),
            129..=133 => Kind::Float([Half, BFloat, Single, Double, Extended][(self.0 as u8 - FLOAT) as usize]),
            134..=143 => Kind::Tuple,
            144..=255 => Kind::Pointer(AddressSpace(self.0 as u8 - POINTER)),
            _ => Kind::Vector(self.element(), self.lanes()),
        }
    }

    /// The type of a vector's lanes. A scalar is its own element.
    #[inline]
    pub const fn element(self) -> Self {
        Self(self.0 & 0xff)
    }

    /// The type with this one's lanes, if any, and another element.
    #[inline]
    pub const fn with_element(self, element: Self) -> Self {
        Self(self.0 & 0xff00 | element.element().0)
    }

    /// The number of lanes: 1 for a scalar.
    #[inline]
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { (self.0 >> 8) as u32 } else { 1 }
    }

    /// Whether this is a scalar integer.
    #[inline]
    pub const fn is_int(self) -> bool {
        matches!(self.0, 1..=128)
    }

    /// Whether this is a scalar floating-point type.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.0, 129..=133)
    }

    /// Whether this is a scalar pointer.
    #[inline]
    pub const fn is_pointer(self) -> bool {
        matches!(self.0, 144..=255)
    }

    /// Whether this is a vector.
    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 > 0xff
    }

    /// Whether values of this type are bits that memory can hold: all but void and tuples.
    #[inline]
    pub const fn is_data(self) -> bool {
        !matches!(self.0 as u8, 0 | TUPLE)
    }

    /// The address space of a scalar pointer.
    #[inline]
    pub const fn space(self) -> Option<AddressSpace> {
        if self.is_pointer() { Some(AddressSpace(self.0 as u8 - POINTER)) } else { None }
    }

    /// The address space of a pointer. An integer that serves as an address is a generic one.
    #[inline]
    pub fn space_or_generic(self) -> AddressSpace {
        self.space().unwrap_or(AddressSpace::GENERIC)
    }

    /// The width in bits, of all lanes together.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.lanes()
            * match self.element().kind() {
                Kind::Int(bits) => bits,
                Kind::Float(kind) => [16, 16, 32, 64, 80][kind as usize],
                Kind::Pointer(AddressSpace::TENSOR) => 32,
                Kind::Pointer(_) => 64,
                Kind::Void | Kind::Tuple | Kind::Vector(..) => 0,
            }
    }

    /// The integer type, or vector of integers, whose elements are as wide as this type's.
    #[inline]
    pub const fn as_int(self) -> Self {
        self.with_element(Self::int(self.element().bits()))
    }

    /// All the bits of a scalar, set.
    #[inline]
    pub const fn mask(self) -> u128 {
        u128::MAX >> (128 - self.bits())
    }

    /// The highest bit of a scalar.
    #[inline]
    pub const fn sign_bit(self) -> u128 {
        1 << (self.bits() - 1)
    }

    /// The bits of a scalar, read as a signed integer.
    #[inline]
    pub const fn signed(self, bits: u128) -> i128 {
        let unused = 128 - self.bits();
        ((bits << unused) as i128) >> unused
    }

    /// The bytes that a load or a store touches.
    #[inline]
    pub const fn store_size(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Size and alignment as a field or an array element. NVPTX and x86-64 agree on them.
    #[inline]
    pub const fn layout(self) -> Layout {
        let align = self.store_size().next_power_of_two();
        Layout { size: self.store_size().next_multiple_of(align) as u64, align }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            Kind::Void => f.write_str("void"),
            Kind::Int(bits) => write!(f, "i{bits}"),
            Kind::Float(kind) => f.write_str(["half", "bfloat", "float", "double", "x86_fp80"][kind as usize]),
            Kind::Pointer(AddressSpace::GENERIC) => f.write_str("ptr"),
            Kind::Pointer(space) => write!(f, "ptr addrspace({})", space.0),
            Kind::Vector(element, lanes) => write!(f, "<{lanes} x {element}>"),
            Kind::Tuple => f.write_str("tuple"),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A size and an alignment, in bytes. Arithmetic on sizes saturates, so that one check against
/// [`Self::MAX_SIZE`] at the end is enough.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Layout {
    /// The size.
    pub size: u64,
    /// The alignment: a power of two.
    pub align: u32,
}

impl Layout {
    /// A struct with no field yet.
    pub const EMPTY: Self = Self { size: 0, align: 1 };
    /// No object may be larger.
    pub const MAX_SIZE: u64 = 1 << 48;

    /// Appends a field to a struct, and returns its offset.
    pub fn push(&mut self, field: Self) -> u64 {
        let offset = self.size.checked_next_multiple_of(field.align.into()).unwrap_or(u64::MAX);
        *self = Self { size: offset.saturating_add(field.size), align: self.align.max(field.align) };
        offset
    }

    /// Ends a struct: pads it to its alignment.
    pub fn padded(mut self) -> Self {
        self.push(Self { size: 0, align: self.align });
        self
    }

    /// The same size with no alignment, as a field of a packed struct.
    pub fn packed(self) -> Self {
        Self { size: self.size, align: 1 }
    }

    /// An array of `count` of these.
    pub fn array(self, count: u64) -> Self {
        Self { size: self.size.saturating_mul(count), align: self.align }
    }
}
