//! PTX's types and state spaces.

/// Declares [`Type`] from rows of variant, spelling, bits and class.
macro_rules! types {
    ($($variant:ident $name:literal $bits:literal $class:ident,)*) => {
        /// A type of PTX.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Type {
            $(#[doc = concat!("`.", $name, "`")] $variant,)*
        }

        const TYPES: &[(Type, &str, u32, Class)] = &[$((Type::$variant, $name, $bits, Class::$class),)*];
    };
}

types! {
    Pred "pred" 1 Predicate,
    B8 "b8" 8 Bits,
    B16 "b16" 16 Bits,
    B32 "b32" 32 Bits,
    B64 "b64" 64 Bits,
    B128 "b128" 128 Bits,
    U8 "u8" 8 Unsigned,
    U16 "u16" 16 Unsigned,
    U32 "u32" 32 Unsigned,
    U64 "u64" 64 Unsigned,
    S8 "s8" 8 Signed,
    S16 "s16" 16 Signed,
    S32 "s32" 32 Signed,
    S64 "s64" 64 Signed,
    U16x2 "u16x2" 32 Packed,
    S16x2 "s16x2" 32 Packed,
    F16 "f16" 16 Float,
    Bf16 "bf16" 16 Float,
    Tf32 "tf32" 32 Float,
    F32 "f32" 32 Float,
    F64 "f64" 64 Float,
    F16x2 "f16x2" 32 Packed,
    Bf16x2 "bf16x2" 32 Packed,
    F32x2 "f32x2" 64 Packed,
    E4m3x2 "e4m3x2" 16 Packed,
    E5m2x2 "e5m2x2" 16 Packed,
}

/// What the bits of a type mean.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Class {
    /// True or false.
    Predicate,
    /// Nothing.
    Bits,
    /// An unsigned integer.
    Unsigned,
    /// A signed integer.
    Signed,
    /// One float.
    Float,
    /// Several numbers side by side.
    Packed,
}

impl Type {
    /// The type with this spelling, which has no dot.
    pub(crate) fn named(name: &str) -> Option<Self> {
        TYPES.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    /// Its spelling, without the dot.
    pub fn name(self) -> &'static str {
        TYPES[self as usize].1
    }

    /// Its width.
    pub fn bits(self) -> u32 {
        TYPES[self as usize].2
    }

    /// Its size in memory.
    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    /// What its bits mean.
    pub fn class(self) -> Class {
        TYPES[self as usize].3
    }

    /// The low bits of `value`, extended to 64 bits as this type's sign asks.
    #[inline]
    pub(crate) fn extend(self, value: u64) -> u64 {
        let spare = 64u32.saturating_sub(self.bits());
        if self.class() == Class::Signed { ((value << spare) as i64 >> spare) as u64 } else { value << spare >> spare }
    }
}

/// Where a variable lives, or which memory an address refers to.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Space {
    Register,
    Generic,
    Global,
    Constant,
    Shared,
    Local,
    Parameter,
}

impl Space {
    /// The spellings of the spaces in memory. A cluster is one block here, so its shared memory is the block's.
    pub const SPELLINGS: &[(&str, Self)] = &[
        ("global", Self::Global),
        ("const", Self::Constant),
        ("shared", Self::Shared),
        ("shared::cta", Self::Shared),
        ("shared::cluster", Self::Shared),
        ("local", Self::Local),
        ("param", Self::Parameter),
        ("param::entry", Self::Parameter),
        ("param::func", Self::Parameter),
    ];

    /// What reports call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Register => "register",
            Self::Generic => "generic",
            Self::Global => "global",
            Self::Constant => "constant",
            Self::Shared => "shared",
            Self::Local => "local",
            Self::Parameter => "parameter",
        }
    }
}
