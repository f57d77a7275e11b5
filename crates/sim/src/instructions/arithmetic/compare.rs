//! Comparison and selection.

use raddle_base::Result;

use super::float::{Native, Style, flush};
use super::format::Format;
use super::{Range, element, ones, require};
use crate::decode::Decoder;
use crate::formula::Formula;
use crate::lanes::Slot;
use crate::types::{Class, Type};

/// `setp`. A second result is about the high halves of pairs, or else about the opposite relation.
pub(super) fn set_predicate(decoder: &mut Decoder) -> Result<()> {
    let ty = decoder.ty()?;
    let comparison = Comparison::take(decoder, ty)?;
    match (&decoder.outputs(0)?[..], ty.class() == Class::Packed) {
        (&[output], false) => comparison.emit(decoder, output),
        (&[first, second], is_pair) => {
            let other = if is_pair { comparison.high(decoder) } else { comparison.opposite() };
            // The first result may overwrite the predicate that the second is joined with.
            let early = decoder.temporary();
            comparison.emit(decoder, early);
            other.emit(decoder, second);
            decoder.compute(Formula::copy(), first, &[early]);
        }
        _ => return Err(decoder.error("the results must be `p|q`, or `p` alone for single values")),
    }
    Ok(())
}

/// `set`. True is 1.0 in a float, and all ones in an integer.
pub(super) fn set(decoder: &mut Decoder) -> Result<()> {
    let (result, ty) = (decoder.ty()?, decoder.ty()?);
    let (comparison, is_pair) = (Comparison::take(decoder, ty)?, ty.class() == Class::Packed);
    require(decoder, matches!(result.bits(), 16 | 32))?;
    let truth = Format::of(result).map_or(ones(if is_pair { 16 } else { result.bits() }), Format::one);
    let (low, mut high) = (decoder.temporary(), Slot::ZERO);
    comparison.emit(decoder, low);
    if is_pair {
        high = decoder.temporary();
        comparison.high(decoder).emit(decoder, high);
    }
    let output = decoder.output(0)?;
    decoder.compute(Formula::each(move |[low, high, ..]| (low & 1 | (high & 1) << 16) * truth), output, &[low, high]);
    Ok(())
}

/// `selp`.
pub(super) fn select(decoder: &mut Decoder) -> Result<()> {
    let ty = decoder.ty()?;
    require(decoder, ty.bits() <= 64)?;
    decoder
        .apply(Formula::ternary(|a: u64, b: u64, is_first: bool| if is_first { a } else { b }), &[ty, ty, Type::Pred])
}

/// `slct`, which takes its first operand when the third is at least zero.
pub(super) fn select_by_sign(decoder: &mut Decoder) -> Result<()> {
    let (ty, test) = (decoder.ty()?, decoder.ty()?);
    require(decoder, ty.bits() <= 64 && matches!(test, Type::S32 | Type::F32))?;
    let style = if test == Type::F32 { Some(Style::take(decoder, test)?) } else { None };
    let is_first = move |c| style.map_or(c as i32 >= 0, |style| style.read_f64(c) >= 0.0);
    decoder.apply(Formula::each(move |[a, b, c, _]| if is_first(c) { a } else { b }), &[ty, ty, test])
}

/// Makes the formula of `and`, `or` or `xor`.
pub(super) type Connective = fn() -> Formula;

pub(super) fn connective(name: &str) -> Option<Connective> {
    Some(match name {
        "and" => || Formula::binary(|a: u64, b: u64| a & b),
        "or" => || Formula::binary(|a: u64, b: u64| a | b),
        "xor" => || Formula::binary(|a: u64, b: u64| a ^ b),
        _ => return None,
    })
}

/// A relation is the set of outcomes for which it holds.
type Relation = u8;

const LESS: Relation = 1;
const EQUAL: Relation = 2;
const GREATER: Relation = 4;
const UNORDERED: Relation = 8;

pub(super) const RELATIONS: &[(&str, Relation)] = &[
    ("eq", EQUAL),
    ("ne", LESS | GREATER),
    ("lt", LESS),
    ("le", LESS | EQUAL),
    ("gt", GREATER),
    ("ge", GREATER | EQUAL),
];

const UNSIGNED_RELATIONS: &[(&str, Relation)] =
    &[("lo", LESS), ("ls", LESS | EQUAL), ("hi", GREATER), ("hs", GREATER | EQUAL)];

const FLOAT_RELATIONS: &[(&str, Relation)] = &[
    ("equ", UNORDERED | EQUAL),
    ("neu", UNORDERED | LESS | GREATER),
    ("ltu", UNORDERED | LESS),
    ("leu", UNORDERED | LESS | EQUAL),
    ("gtu", UNORDERED | GREATER),
    ("geu", UNORDERED | GREATER | EQUAL),
    ("num", LESS | EQUAL | GREATER),
    ("nan", UNORDERED),
];

/// Has no branch, so that it vectorizes.
#[inline(always)]
pub(super) fn holds<T: PartialOrd>(relation: Relation, a: T, b: T) -> bool {
    let (is_less, is_equal, is_greater) = (a < b, a == b, a > b);
    let wants = |outcome| relation & outcome != 0;
    is_less & wants(LESS)
        | is_equal & wants(EQUAL)
        | is_greater & wants(GREATER)
        | !(is_less | is_equal | is_greater) & wants(UNORDERED)
}

/// What `set` and `setp` share: operands 1 and 2 are compared, and the answer may be joined with operand 3.
#[derive(Clone, Copy)]
struct Comparison {
    ty: Type,
    /// Only floats have one.
    style: Option<Style>,
    relation: Relation,
    inputs: [Slot; 2],
    join: Option<(Connective, Slot)>,
}

impl Comparison {
    fn take(decoder: &mut Decoder, ty: Type) -> Result<Self> {
        let (style, further) = match element(ty) {
            Type::F16 | Type::Bf16 | Type::F32 | Type::F64 if ty != Type::F32x2 => {
                (Some(Style::take(decoder, ty)?), FLOAT_RELATIONS)
            }
            _ if !(16..=64).contains(&ty.bits()) => return Err(decoder.unsupported()),
            _ => match ty.class() {
                Class::Bits | Class::Unsigned => (None, UNSIGNED_RELATIONS),
                Class::Signed => (None, RELATIONS),
                _ => return Err(decoder.unsupported()),
            },
        };
        let relation = decoder.choice(RELATIONS).map_or_else(|| decoder.required(further), Ok)?;
        let inputs = [decoder.input(1, ty)?, decoder.input(2, ty)?];
        let join = match decoder.modifier(connective) {
            Some(connective) => Some((connective, decoder.input(3, Type::Pred)?)),
            None => None,
        };
        Ok(Self { ty, style, relation, inputs, join })
    }

    fn opposite(self) -> Self {
        Self { relation: !self.relation, ..self }
    }

    /// The same comparison of the high halves of pairs.
    fn high(self, decoder: &mut Decoder) -> Self {
        Self {
            inputs: self.inputs.map(|input| decoder.value(Formula::each(|[pair, ..]| pair >> 16), &[input])),
            ..self
        }
    }

    fn emit(self, decoder: &mut Decoder, output: Slot) {
        let Some((connective, other)) = self.join else { return decoder.compute(self.formula(), output, &self.inputs) };
        let answer = decoder.value(self.formula(), &self.inputs);
        decoder.compute(connective(), output, &[answer, other]);
    }

    fn formula(self) -> Formula {
        let relation = self.relation;
        let Some(style) = self.style else { return integer_formula(relation, Range::of(self.ty)) };
        match style.native(self.ty) {
            Some(Native::Single) => Formula::binary(move |a: f32, b: f32| holds(relation, a, b)),
            Some(Native::Flushed) => Formula::binary(move |a, b| holds(relation, flush(a), flush(b))),
            Some(Native::Double) => Formula::binary(move |a: f64, b: f64| holds(relation, a, b)),
            None => Formula::each(move |[a, b, ..]| holds(relation, style.read_f64(a), style.read_f64(b)).into()),
        }
    }
}

/// Every loop has one of these, so each is a single comparison, perhaps inverted.
fn integer_formula(relation: Relation, range: Range) -> Formula {
    let outcomes = relation & (LESS | EQUAL | GREATER);
    let is_inverted = outcomes.count_ones() > 1;
    match if is_inverted { outcomes ^ (LESS | EQUAL | GREATER) } else { outcomes } {
        LESS => Formula::binary(move |a, b| (range.rank(a) < range.rank(b)) != is_inverted),
        GREATER => Formula::binary(move |a, b| (range.rank(a) > range.rank(b)) != is_inverted),
        _ => Formula::binary(move |a, b| (range.rank(a) == range.rank(b)) != is_inverted),
    }
}
