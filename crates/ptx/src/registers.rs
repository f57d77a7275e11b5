//! How values live in PTX's registers.
//!
//! Registers are untyped, so a float and an integer of one width share a class. An integer lives in the narrowest
//! class that holds it, and the bits above its width are garbage. Two 16-bit lanes share a register. Any other vector
//! is a list of its lanes, and an integer of more than 64 bits is a list of its halves: see [`parts`].

use raddle_ir::{AddressSpace, Type};

use crate::Needs;
use crate::text::{Piece, Short, Text, put};

/// A kind of register.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Class {
    Predicate,
    B16,
    B32,
    B64,
}

impl Class {
    pub const ALL: [Self; 4] = [Self::Predicate, Self::B16, Self::B32, Self::B64];

    /// The class of a type that has no [`parts`].
    #[inline]
    pub fn of(ty: Type) -> Self {
        match ty.bits() {
            1 => Self::Predicate,
            2..=16 => Self::B16,
            17..=32 => Self::B32,
            _ => Self::B64,
        }
    }

    /// The integer type that fills it.
    pub fn ty(self) -> Type {
        [Type::I1, Type::I16, Type::I32, Type::I64][self as usize]
    }

    /// Its type in PTX.
    pub fn name(self) -> Short {
        const NAMES: &[Short] = &[Short::of(".pred"), Short::of(".b16"), Short::of(".b32"), Short::of(".b64")];
        NAMES[self as usize]
    }

    /// What the names of its registers start with.
    pub fn prefix(self) -> Short {
        const PREFIXES: &[Short] = &[Short::of("%p"), Short::of("%rs"), Short::of("%r"), Short::of("%rd")];
        PREFIXES[self as usize]
    }
}

/// A virtual register: its number and its class. It is one word, so that an operand travels in two.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Register(u64);

impl Register {
    #[inline]
    pub fn new(class: Class, number: u32) -> Self {
        Self(u64::from(number) << 2 | class as u64)
    }

    #[inline]
    pub fn class(self) -> Class {
        Class::ALL[self.0 as usize & 3]
    }
}

impl Piece for Register {
    #[inline]
    fn write(self, text: &mut Text) {
        put!(*text, self.class().prefix(), self.0 >> 2);
    }
}

/// Whether the type is two 16-bit lanes, which share a register.
#[inline]
pub(crate) fn is_packed(ty: Type) -> bool {
    ty.is_vector() && ty.lanes() == 2 && ty.bits() == 32
}

/// The type and the number of the parts of a value that no one register holds.
#[inline]
pub(crate) fn parts(ty: Type) -> Option<(Type, u32)> {
    if ty.is_vector() {
        (!is_packed(ty)).then(|| (ty.element(), ty.lanes()))
    } else {
        (ty.bits() > 64).then_some((Type::I64, 2))
    }
}

/// The suffix that names a state space in an instruction, and what that needs, if PTX can address the space.
pub(crate) fn state_space(space: AddressSpace) -> Option<(&'static str, Needs)> {
    Some(match space {
        AddressSpace::GENERIC => ("", Needs::NOTHING),
        AddressSpace::GLOBAL => (".global", Needs::NOTHING),
        AddressSpace::SHARED => (".shared", Needs::NOTHING),
        AddressSpace::CONSTANT => (".const", Needs::NOTHING),
        AddressSpace::LOCAL => (".local", Needs::NOTHING),
        AddressSpace::PARAM => (".param", Needs::NOTHING),
        AddressSpace::SHARED_CLUSTER => (".shared::cluster", const { Needs::sm(90).ptx(7, 8) }),
        _ => return None,
    })
}
