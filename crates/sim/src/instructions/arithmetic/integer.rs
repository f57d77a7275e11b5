//! Integer arithmetic, and its extended-precision forms with their carry flag.
//!
//! The low bits of a sum or a product depend only on the operands' low bits, so one formula serves several widths.

use raddle_base::Result;

use super::{Range, element, elementwise, exact, ones, require};
use crate::decode::Decoder;
use crate::formula::Formula;
use crate::lanes::Slot;
use crate::types::{Class, Type};

/// `add`, `sub`, `addc` and `subc`.
pub(super) fn sum(decoder: &mut Decoder, ty: Type) -> Result<()> {
    let sign = if decoder.name().starts_with("add") { 1 } else { -1 };
    if let Some(carry) = Carry::take(decoder) {
        let word = Range::new(ty.bits(), false);
        return carry.lower(decoder, ty, 2, move |[a, b, _, carry]| {
            word.read(a) + sign * (word.read(b) + i128::from(carry & 1))
        });
    }
    let range = Range::of(element(ty));
    let total = move |a, b| range.read(a) + sign * range.read(b);
    let formula = match ty.class() {
        _ if decoder.flag("sat") => elementwise(ty, move |[a, b, ..]| range.saturate(total(a, b))),
        Class::Packed => elementwise(ty, move |[a, b, ..]| total(a, b) as u64),
        _ if sign > 0 => Formula::binary(u64::wrapping_add),
        _ => Formula::binary(u64::wrapping_sub),
    };
    decoder.apply(formula, &[ty, ty])
}

/// Which bits of a product an instruction keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Low,
    High,
    Whole,
}

const PARTS: &[(&str, Part)] = &[("lo", Part::Low), ("hi", Part::High), ("wide", Part::Whole)];

/// `mul`, `mad` and `madc`.
pub(super) fn product(decoder: &mut Decoder, ty: Type) -> Result<()> {
    let (part, adds) = (decoder.required(PARTS)?, decoder.name() != "mul");
    require(decoder, ty.class() != Class::Packed && (part != Part::Whole || ty.bits() < 64))?;
    let (range, shift) = (Range::of(ty), if part == Part::High { ty.bits() } else { 0 });
    let product = move |a, b| (range.read(a).wrapping_mul(range.read(b)) >> shift) as u64;
    if let Some(carry) = Carry::take(decoder) {
        require(decoder, adds && part != Part::Whole)?;
        let word = Range::new(ty.bits(), false);
        return carry.lower(decoder, ty, 3, move |[a, b, c, carry]| {
            word.read(product(a, b)) + word.read(c) + i128::from(carry & 1)
        });
    }
    // A `mul` is a `mad` whose missing operand is zero.
    let formula = match (part, ty) {
        (Part::High, Type::S32) if decoder.flag("sat") => {
            Formula::each(move |[a, b, c, _]| range.saturate(range.read(product(a, b)) + range.read(c)))
        }
        (Part::Low, Type::U64 | Type::S64) => {
            Formula::ternary(|a: u64, b: u64, c: u64| a.wrapping_mul(b).wrapping_add(c))
        }
        (Part::Low, _) | (Part::Whole, Type::U32) => {
            Formula::ternary(|a: u32, b: u32, c: u64| (u64::from(a) * u64::from(b)).wrapping_add(c))
        }
        (Part::Whole, Type::S32) => {
            Formula::ternary(|a: i32, b: i32, c: i64| (i64::from(a) * i64::from(b)).wrapping_add(c))
        }
        (Part::High, Type::U32) => {
            Formula::ternary(|a: u32, b: u32, c: u64| ((u64::from(a) * u64::from(b)) >> 32).wrapping_add(c))
        }
        (Part::High, Type::S32) => {
            Formula::ternary(|a: i32, b: i32, c: u64| ((i64::from(a) * i64::from(b)) as u64 >> 32).wrapping_add(c))
        }
        _ => Formula::each(move |[a, b, c, _]| product(a, b).wrapping_add(c)),
    };
    let addend = if part == Part::Whole { Type::B64 } else { ty };
    decoder.apply(formula, &[ty, ty, addend][..2 + usize::from(adds)])
}

/// `mul24` and `mad24`. The high part is the top 32 of the product's 48 bits.
pub(super) fn product24(decoder: &mut Decoder, ty: Type) -> Result<()> {
    require(decoder, matches!(ty, Type::U32 | Type::S32))?;
    let (shift, saturates) = (decoder.required(&[("lo", 0), ("hi", 16)])?, decoder.flag("sat"));
    let (factor, range) = (Range::new(24, ty == Type::S32), Range::of(ty));
    let formula = Formula::each(move |[a, b, c, _]| {
        let total = ((factor.read(a) * factor.read(b)) >> shift) + range.read(c);
        if saturates { range.saturate(total) } else { total as u64 }
    });
    let arity = if decoder.name() == "mad24" { 3 } else { 2 };
    decoder.apply(formula, &[ty; 3][..arity])
}

/// `div` and `rem`. The manual leaves division by zero open: here both give all ones.
pub(super) fn quotient(decoder: &mut Decoder, ty: Type) -> Result<()> {
    require(decoder, ty.class() != Class::Packed)?;
    let divide: fn(u64, u64) -> u64 = match (decoder.name(), ty.class()) {
        ("div", Class::Signed) => |a, b| (a as i64).wrapping_div(b as i64) as u64,
        ("div", _) => |a, b| a / b,
        (_, Class::Signed) => |a, b| (a as i64).wrapping_rem(b as i64) as u64,
        _ => |a, b| a % b,
    };
    let range = Range::of(ty);
    let formula = Formula::each(move |[a, b, ..]| match range.extend(b) {
        0 => u64::MAX,
        divisor => divide(range.extend(a), divisor),
    });
    decoder.apply(formula, &[ty, ty])
}

/// `abs` and `neg`.
pub(super) fn sign(decoder: &mut Decoder, ty: Type) -> Result<()> {
    require(decoder, ty.class() == Class::Signed)?;
    let range = Range::of(ty);
    let formula = match decoder.name() {
        "abs" => Formula::unary(move |a| (range.extend(a) as i64).wrapping_abs()),
        _ => Formula::unary(u64::wrapping_neg),
    };
    decoder.apply(formula, &[ty])
}

/// `min` and `max`.
pub(super) fn extreme(decoder: &mut Decoder, ty: Type) -> Result<()> {
    let (range, is_min, rectifies) = (Range::of(element(ty)), decoder.name() == "min", decoder.flag("relu"));
    let pick = move |a: u64, b: u64| if (range.rank(a) < range.rank(b)) == is_min { a } else { b };
    let formula = match ty.class() {
        _ if rectifies => elementwise(ty, move |[a, b, ..]| range.read(pick(a, b)).max(0) as u64),
        Class::Packed => elementwise(ty, move |[a, b, ..]| pick(a, b)),
        _ => Formula::binary(pick),
    };
    decoder.apply(formula, &[ty, ty])
}

/// `sad`.
pub(super) fn distance(decoder: &mut Decoder, ty: Type) -> Result<()> {
    require(decoder, ty.class() != Class::Packed)?;
    decoder.apply(
        Formula::each(move |[a, b, c, _]| (exact(ty, a).abs_diff(exact(ty, b)) as u64).wrapping_add(c)),
        &[ty; 3],
    )
}

/// `dp4a`, on four bytes of each operand, and `dp2a`, on two halves of the first and two bytes of the second.
pub(super) fn dot_product(decoder: &mut Decoder) -> Result<()> {
    const SIGNS: &[(&str, bool)] = &[("u32", false), ("s32", true)];
    let (width, skipped) =
        if decoder.name() == "dp4a" { (8, 0) } else { (16, decoder.required(&[("lo", 0), ("hi", 16)])?) };
    let (left, right) = (Range::new(width, decoder.required(SIGNS)?), Range::new(8, decoder.required(SIGNS)?));
    let formula = Formula::each(move |[a, b, c, _]| {
        let term = |index| left.extend(a >> (index * width)).wrapping_mul(right.extend(b >> (skipped + index * 8)));
        (0..32 / width).map(term).fold(c, u64::wrapping_add)
    });
    decoder.apply(formula, &[Type::B32; 3])
}

/// What an instruction does with the carry flag, which after a subtraction is the borrow.
#[derive(Clone, Copy)]
struct Carry {
    is_read: bool,
    is_written: bool,
}

impl Carry {
    fn take(decoder: &mut Decoder) -> Option<Self> {
        let carry = Self { is_read: decoder.name().ends_with('c'), is_written: decoder.flag("cc") };
        (carry.is_read || carry.is_written).then_some(carry)
    }

    /// `total` is the exact result on unsigned words, from the operands and, in the last place, the flag.
    fn lower(
        self,
        decoder: &mut Decoder,
        ty: Type,
        arity: usize,
        total: impl Fn([u64; 4]) -> i128 + Copy + Send + Sync + 'static,
    ) -> Result<()> {
        require(decoder, ty.class() != Class::Packed && ty.bits() >= 32)?;
        let (flag, mut inputs) = (decoder.carry(), [Slot::ZERO; 4]);
        for (index, input) in inputs[..arity].iter_mut().enumerate() {
            *input = decoder.input(index + 1, ty)?;
        }
        if self.is_read {
            inputs[3] = flag;
        }
        let result = decoder.value(Formula::each(move |inputs| total(inputs) as u64 & ones(ty.bits())), &inputs);
        if self.is_written {
            decoder.compute(Formula::each(move |inputs| u64::from(total(inputs) >> ty.bits() != 0)), flag, &inputs);
        }
        let output = decoder.output(0)?;
        decoder.compute(Formula::copy(), output, &[result]);
        Ok(())
    }
}
