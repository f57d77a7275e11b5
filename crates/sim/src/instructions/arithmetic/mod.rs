//! The instructions that compute from registers to registers, one thread at a time.
//!
//! Results never depend on the host, and no input makes one fail. The common forms are vectorized formulas. The others
//! go through exact arithmetic, `i128` for integers and [`Real`](real::Real) for floats, and are narrowed once.

mod approximate;
mod bits;
mod compare;
mod convert;
mod float;
pub(crate) mod format;
mod integer;
pub(crate) mod real;
mod video;

use raddle_base::Result;

use self::float::Style;
use self::format::Format;
use crate::code::Update;
use crate::decode::Decoder;
use crate::formula::Formula;
use crate::types::{Class, Space, Type};

/// The lowering of the opcode with this name, if it is arithmetic.
pub(crate) fn lowering(name: &str) -> Option<fn(&mut Decoder) -> Result<()>> {
    Some(match name {
        "add" | "sub" => |decoder| by_class(decoder, integer::sum, float::arithmetic),
        "mul" | "mad" => |decoder| by_class(decoder, integer::product, float::arithmetic),
        "div" | "rem" => |decoder| by_class(decoder, integer::quotient, float::arithmetic),
        "abs" | "neg" => |decoder| by_class(decoder, integer::sign, float::sign),
        "min" | "max" => |decoder| by_class(decoder, integer::extreme, float::extreme),
        "addc" | "subc" => |decoder| by_class(decoder, integer::sum, refuse),
        "madc" => |decoder| by_class(decoder, integer::product, refuse),
        "mul24" | "mad24" => |decoder| by_class(decoder, integer::product24, refuse),
        "sad" => |decoder| by_class(decoder, integer::distance, refuse),
        "dp2a" | "dp4a" => integer::dot_product,
        "vadd2" | "vsub2" | "vavrg2" | "vabsdiff2" | "vmin2" | "vmax2" | "vset2" => video::lower,
        "vadd4" | "vsub4" | "vavrg4" | "vabsdiff4" | "vmin4" | "vmax4" | "vset4" => video::lower,

        "fma" | "rcp" | "sqrt" => |decoder| by_class(decoder, refuse, float::arithmetic),
        "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" => |decoder| by_class(decoder, refuse, float::arithmetic),
        "copysign" => |decoder| by_class(decoder, refuse, float::copy_sign),
        "testp" => |decoder| by_class(decoder, refuse, float::classify),

        "and" | "or" | "xor" | "not" | "cnot" => bits::logic,
        "lop3" => bits::look_up,
        "shl" | "shr" => bits::shift,
        "shf" => bits::funnel_shift,
        "popc" | "clz" | "bfind" => bits::count,
        "brev" => bits::reverse,
        "bfe" => bits::extract,
        "bfi" => bits::insert,
        "bmsk" => bits::make_mask,
        "szext" => bits::extend,
        "fns" => bits::find_nth,
        "prmt" => bits::permute,

        "set" => compare::set,
        "setp" => compare::set_predicate,
        "selp" => compare::select,
        "slct" => compare::select_by_sign,
        "cvt" => convert::convert,
        _ => return None,
    })
}

/// What `atom` and `red` leave in memory, from the old value and their operands.
pub(crate) fn atomic_update(operation: &str, ty: Type, space: Space) -> Option<Update> {
    if ty.bits() > 64 || ty == Type::Pred {
        return None;
    }
    if let Some(format) = Format::of(element(ty)) {
        // Only the units at global memory flush. A generic address most likely leads there.
        let style = Style { flushes: element(ty) == Type::F32 && space != Space::Shared, ..Style::new(format) };
        return float::atomic_update(operation, ty, style);
    }
    let value = move |bits| exact(ty, bits);
    Some(match operation {
        "and" => Box::new(|old, b, _| old & b),
        "or" => Box::new(|old, b, _| old | b),
        "xor" => Box::new(|old, b, _| old ^ b),
        "exch" => Box::new(|_, b, _| b),
        "cas" => Box::new(move |old, b, c| if value(old) == value(b) { c } else { old }),
        _ if ty.class() == Class::Packed => return None,
        "add" => Box::new(|old, b, _| old.wrapping_add(b)),
        "inc" => Box::new(move |old, b, _| if value(old) >= value(b) { 0 } else { old.wrapping_add(1) }),
        "dec" => Box::new(move |old, b, _| if value(old) == 0 || value(old) > value(b) { b } else { old - 1 }),
        "min" => Box::new(move |old, b, _| value(old).min(value(b)) as u64),
        "max" => Box::new(move |old, b, _| value(old).max(value(b)) as u64),
        _ => return None,
    })
}

type Typed = fn(&mut Decoder, Type) -> Result<()>;

/// Takes the instruction's type, and goes on as that asks.
fn by_class(decoder: &mut Decoder, integer: Typed, float: Typed) -> Result<()> {
    let ty = decoder.ty()?;
    match element(ty) {
        Type::U16 | Type::U32 | Type::U64 | Type::S16 | Type::S32 | Type::S64 => integer(decoder, ty),
        Type::F16 | Type::Bf16 | Type::F32 | Type::F64 => float(decoder, ty),
        _ => refuse(decoder, ty),
    }
}

fn refuse(decoder: &mut Decoder, _: Type) -> Result<()> {
    Err(decoder.unsupported())
}

/// Refuses the instruction unless its form passes a test.
fn require(decoder: &Decoder, is_supported: bool) -> Result<()> {
    if is_supported { Ok(()) } else { Err(decoder.unsupported()) }
}

/// What a pair is a pair of. Any other type is its own element.
fn element(ty: Type) -> Type {
    match ty {
        Type::U16x2 => Type::U16,
        Type::S16x2 => Type::S16,
        Type::F16x2 => Type::F16,
        Type::Bf16x2 => Type::Bf16,
        Type::F32x2 => Type::F32,
        _ => ty,
    }
}

/// Applies a function to both halves of a pair, or to a single value.
fn on_elements(ty: Type, inputs: [u64; 4], function: impl Fn([u64; 4]) -> u64) -> u64 {
    let width = element(ty).bits();
    let low = function(inputs) & ones(width);
    if width == ty.bits() { low } else { low | (function(inputs.map(|bits| bits >> width)) & ones(width)) << width }
}

fn elementwise(ty: Type, function: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Formula {
    Formula::each(move |inputs| on_elements(ty, inputs, &function))
}

/// A mask of the low `count` bits.
fn ones(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

/// The integer that stands in a lane.
fn exact(ty: Type, bits: u64) -> i128 {
    Range::of(ty).read(bits)
}

/// The integers of some width and signedness.
#[derive(Clone, Copy)]
pub(crate) struct Range {
    mask: u64,
    /// The sign bit, or 0.
    sign: u64,
}

impl Range {
    pub const fn new(width: u32, is_signed: bool) -> Self {
        let mask = !u64::MAX.unbounded_shl(width);
        Self { mask, sign: if is_signed { mask ^ mask >> 1 } else { 0 } }
    }

    pub fn of(ty: Type) -> Self {
        Self::new(ty.bits(), ty.class() == Class::Signed)
    }

    /// Extends the low bits to 64, in a way that vectorizes.
    #[inline(always)]
    pub fn extend(self, bits: u64) -> u64 {
        (bits & self.mask ^ self.sign).wrapping_sub(self.sign)
    }

    /// An unsigned number that sorts as the integer in the low bits does.
    #[inline(always)]
    fn rank(self, bits: u64) -> u64 {
        bits & self.mask ^ self.sign
    }

    /// The integer in the low bits.
    pub fn read(self, bits: u64) -> i128 {
        i128::from(self.rank(bits)) - i128::from(self.sign)
    }

    /// The nearest integer in the range, extended to 64 bits.
    pub fn saturate(self, value: i128) -> u64 {
        value.clamp(-i128::from(self.sign), i128::from(self.mask - self.sign)) as u64
    }
}
