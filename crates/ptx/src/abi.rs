//! The calling convention: the `.param` variable that each parameter and result travels in.
//!
//! It is NVIDIA's, so that our PTX links with theirs. Their compiler has two generations, which differ in some details,
//! and the target chooses between them.

use raddle_base::{Position, Result, bail};
use raddle_ir::{Kind, Layout, Param, Passing, Signature, Type};
use smallvec::SmallVec;

use crate::Target;
use crate::text::{Piece, Text, put};

/// The first target that NVIDIA's newer compiler serves.
pub(crate) const MODERN_SM: u32 = 100;

/// By-value parameters are copied by straight-line code, so their size has a limit. ptxas's own is lower.
const MAX_SIZE: u64 = 1 << 20;
/// ptxas takes no greater alignment for a parameter.
const MAX_ALIGN: u32 = 128;

/// Who is called.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Convention {
    Kernel,
    Device,
}

/// The alignment of the buffer that holds the extra arguments of a variadic call.
pub(crate) const VARIADIC_ALIGN: u32 = 8;

/// How that buffer travels.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Extras {
    /// By value, in a [`Slot::Unsized`].
    Copied,
    /// As its address in local memory.
    Local,
    /// As its generic address, which is how `vprintf` takes it.
    Generic,
}

impl Extras {
    pub fn of(target: Target) -> Self {
        if target.sm() < MODERN_SM { Self::Copied } else { Self::Local }
    }

    /// Whether a call has no extra arguments but the buffer.
    pub fn are_packed(self, call: &Signature) -> bool {
        match call.variadic_from.and_then(|fixed| call.params.get(fixed..)) {
            None => true,
            Some([Param { passing: Passing::ByValue { layout, .. }, .. }]) => {
                self == Self::Copied && layout.align == VARIADIC_ALIGN && layout.size > 0
            }
            Some(_) => false,
        }
    }
}

/// The type of a `.param` variable.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Slot {
    /// A PTX type, and its size in bytes.
    Scalar(&'static str, u32),
    /// An array of bytes. An empty one is not declared or passed.
    Bytes(Layout),
    /// An array of as many bytes as the caller passes.
    Unsized,
}

/// The slots of a signature. A variadic function gets one more, for its [`Extras`].
pub(crate) struct Slots {
    pub params: SmallVec<[Slot; 16]>,
    pub result: Option<Slot>,
}

impl Slots {
    pub fn of(signature: &Signature, convention: Convention, target: Target) -> Result<Self> {
        let slot = |param| Slot::of(param, convention, target);
        let fixed = signature.variadic_from.unwrap_or(usize::MAX);
        let extras = if Extras::of(target) == Extras::Copied { Slot::Unsized } else { Slot::Scalar(".b64", 8) };
        let mut params = signature.params.iter().take(fixed).map(slot).collect::<Result<SmallVec<[_; 16]>>>()?;
        params.extend(signature.variadic_from.map(|_| extras));
        let result = signature.result.as_ref().map(slot).transpose()?.filter(|slot| !slot.is_empty());
        if convention == Convention::Kernel && (result.is_some() || signature.variadic_from.is_some()) {
            bail!(Position::NONE, "a kernel must return void and take a fixed number of parameters");
        }
        if convention == Convention::Kernel && params.iter().any(|slot| slot.is_empty()) {
            bail!(Position::NONE, "a kernel cannot have a parameter of no bytes");
        }
        Ok(Self { params, result })
    }

    /// Whether both have the same slots, but perhaps for their alignment, on which the callee has the say.
    pub fn fit(&self, other: &Self) -> bool {
        let unaligned = |slot: &Slot| if let Slot::Bytes(layout) = slot { Slot::Bytes(layout.packed()) } else { *slot };
        self.params.iter().map(unaligned).eq(other.params.iter().map(unaligned))
            && self.result.as_ref().map(unaligned) == other.result.as_ref().map(unaligned)
    }

    /// The slots that are passed, each with the number of its parameter.
    pub fn passed(&self) -> impl Iterator<Item = (usize, Slot)> + Clone {
        self.params.iter().copied().enumerate().filter(|(_, slot)| !slot.is_empty())
    }
}

impl Slot {
    pub fn of(param: &Param, convention: Convention, target: Target) -> Result<Self> {
        for ty in param.types() {
            let lane = ty.element().bits();
            if ty.element() == Type::F80 || (ty.is_vector() && (lane < 8 || !lane.is_power_of_two())) {
                bail!(Position::NONE, "PTX has no way to pass or return a value of type {ty}");
            }
        }
        let is_old_device = convention == Convention::Device && target.sm() < MODERN_SM;
        let layout = match param.passing {
            Passing::Scalar(Type::F16) if is_old_device => return Ok(Self::Scalar(".b32", 4)),
            Passing::Scalar(ty) => return Ok(Self::scalar(ty, convention)),
            Passing::Aggregate(ref aggregate) => aggregate.layout,
            Passing::ByValue { layout, .. } if is_old_device => Layout { align: layout.align.max(4), ..layout },
            Passing::ByValue { layout, .. } if target.sm() < MODERN_SM => layout,
            Passing::ByValue { layout, type_align, .. } => Layout { align: layout.align.max(type_align), ..layout },
        };
        if layout.size > MAX_SIZE {
            bail!(Position::NONE, "a parameter of {} bytes is too large: pass a pointer to it", layout.size);
        }
        Ok(Self::bytes(layout))
    }

    fn scalar(ty: Type, convention: Convention) -> Self {
        let size = ty.layout().size as u32;
        match (ty.kind(), size, convention) {
            (Kind::Vector(..), ..) | (Kind::Float(_), 2, _) | (_, 16, _) => Self::bytes(ty.layout()),
            (_, 8, Convention::Device) => Self::Scalar(".b64", 8),
            (_, _, Convention::Device) => Self::Scalar(".b32", 4),
            (Kind::Float(_), ..) => Self::Scalar(if size == 4 { ".f32" } else { ".f64" }, size),
            _ => Self::Scalar([".u8", ".u16", ".u32", ".u64"][size.ilog2() as usize], size),
        }
    }

    fn bytes(layout: Layout) -> Self {
        Self::Bytes(Layout { align: layout.align.min(MAX_ALIGN), ..layout })
    }

    pub fn layout(self) -> Layout {
        match self {
            Self::Scalar(_, size) => Layout { size: size.into(), align: size },
            Self::Bytes(layout) => layout,
            Self::Unsized => Layout { size: 0, align: VARIADIC_ALIGN },
        }
    }

    pub fn is_empty(self) -> bool {
        matches!(self, Self::Bytes(layout) if layout.size == 0)
    }
}

/// The declaration of a slot with a name.
pub(crate) struct Declared<Name>(pub Slot, pub Name);

impl<Name: Piece> Piece for Declared<Name> {
    fn write(self, text: &mut Text) {
        match self.0 {
            Slot::Scalar(ty, _) => put!(*text, ".param ", ty, " ", self.1),
            Slot::Unsized => put!(*text, ".param .align ", VARIADIC_ALIGN, " .b8 ", self.1, "[]"),
            Slot::Bytes(layout) => put!(*text, ".param .align ", layout.align, " .b8 ", self.1, "[", layout.size, "]"),
        }
    }
}
