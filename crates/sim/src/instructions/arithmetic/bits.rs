//! Logic, shifts, and the instructions that count, move and pick bits.

use raddle_base::Result;

use super::compare::connective;
use super::{Range, ones, require};
use crate::decode::Decoder;
use crate::formula::Formula;
use crate::types::{Class, Type};

/// `and`, `or`, `xor`, `not` and `cnot`.
pub(super) fn logic(decoder: &mut Decoder) -> Result<()> {
    let ty = if decoder.flag("pred") { Type::Pred } else { word(decoder)? };
    let mask = ones(ty.bits());
    match decoder.name() {
        "not" => decoder.apply(Formula::unary(move |a: u64| !a & mask), &[ty]),
        "cnot" => decoder.apply(Formula::unary(move |a: u64| a & mask == 0), &[ty]),
        name => {
            let formula = connective(name).ok_or_else(|| decoder.unsupported())?;
            decoder.apply(formula(), &[ty, ty])
        }
    }
}

/// `lop3`: any function of three bits, by its truth table. One form also tests the result.
pub(super) fn look_up(decoder: &mut Decoder) -> Result<()> {
    let (join, ty) = (decoder.modifier(connective), word32(decoder)?);
    let table = decoder.immediate(4)?;
    let formula = Formula::each(move |[a, b, c, _]| {
        let literal = |bits: u64, is_true: u64| if is_true != 0 { bits } else { !bits };
        let rows = (0..8).filter(|row| table >> row & 1 != 0);
        rows.fold(0, |result, row| result | literal(a, row & 4) & literal(b, row & 2) & literal(c, row & 1))
    });
    let Some(join) = join else { return decoder.apply(formula, &[ty; 3]) };
    let inputs = [decoder.input(1, ty)?, decoder.input(2, ty)?, decoder.input(3, ty)?];
    let other = decoder.input(5, Type::Pred)?;
    let [result, predicate] = decoder.outputs(0)?[..] else { return Err(decoder.error("the results must be `d|p`")) };
    decoder.compute(formula, result, &inputs);
    let is_nonzero = decoder.value(Formula::each(|[a, ..]| u64::from(a as u32 != 0)), &[result]);
    decoder.compute(join(), predicate, &[is_nonzero, other]);
    Ok(())
}

/// `shl` and `shr`. A distance past the width shifts everything out.
pub(super) fn shift(decoder: &mut Decoder) -> Result<()> {
    let ty = word(decoder)?;
    let range = Range::of(ty);
    let formula = match (decoder.name(), ty.class()) {
        ("shl", _) => Formula::binary(u64::unbounded_shl),
        (_, Class::Signed) => Formula::binary(move |a, distance: u32| range.extend(a) as i64 >> distance.min(63)),
        _ => Formula::binary(move |a: u64, distance| (a & range.mask).unbounded_shr(distance)),
    };
    decoder.apply(formula, &[ty, Type::U32])
}

/// `shf`, which shifts its second operand and its first as one 64-bit number.
pub(super) fn funnel_shift(decoder: &mut Decoder) -> Result<()> {
    let (is_left, limit, ty) =
        (decoder.required(&[("l", true), ("r", false)])?, Limit::take(decoder)?, word32(decoder)?);
    let formula = Formula::ternary(move |low: u32, high: u64, distance: u32| {
        let distance = limit.apply(distance);
        (high << 32 | u64::from(low)) >> if is_left { 32 - distance } else { distance }
    });
    decoder.apply(formula, &[ty; 3])
}

/// `popc`, `clz` and `bfind`.
pub(super) fn count(decoder: &mut Decoder) -> Result<()> {
    let ty = word(decoder)?;
    let (range, width) = (Range::of(ty), ty.bits());
    let formula = match decoder.name() {
        "popc" => Formula::each(move |[a, ..]| (a & range.mask).count_ones().into()),
        "clz" => Formula::each(move |[a, ..]| ((a & range.mask).leading_zeros() - (64 - width)).into()),
        _ => {
            let counts_from_top = decoder.flag("shiftamt");
            Formula::each(move |[a, ..]| {
                let place = (if a & range.sign == 0 { a } else { !a } & range.mask).checked_ilog2();
                place.map_or(u32::MAX, |place| if counts_from_top { width - 1 - place } else { place }).into()
            })
        }
    };
    decoder.apply(formula, &[ty])
}

/// `brev`.
pub(super) fn reverse(decoder: &mut Decoder) -> Result<()> {
    let ty = word(decoder)?;
    decoder.apply(Formula::each(move |[a, ..]| a.reverse_bits() >> (64 - ty.bits())), &[ty])
}

/// `bfe`. Past its top, the operand goes on as its sign does.
pub(super) fn extract(decoder: &mut Decoder) -> Result<()> {
    let ty = word(decoder)?;
    let (range, is_signed) = (Range::of(ty), ty.class() == Class::Signed);
    let formula = Formula::each(move |[a, start, length, _]| {
        Range::new(length as u32 & 0xff, is_signed).extend((range.read(a) >> (start & 0xff).min(127)) as u64)
    });
    decoder.apply(formula, &[ty, Type::U32, Type::U32])
}

/// `bfi`.
pub(super) fn insert(decoder: &mut Decoder) -> Result<()> {
    let ty = word(decoder)?;
    let formula = Formula::each(|[field, base, start, length]| {
        let start = start as u32 & 0xff;
        let mask = ones(length as u32 & 0xff).unbounded_shl(start);
        base & !mask | field.unbounded_shl(start) & mask
    });
    decoder.apply(formula, &[ty, ty, Type::U32, Type::U32])
}

/// `bmsk`.
pub(super) fn make_mask(decoder: &mut Decoder) -> Result<()> {
    let (limit, ty) = (Limit::take(decoder)?, word32(decoder)?);
    let formula =
        Formula::each(move |[start, length, ..]| ones(limit.apply(length as u32)) << limit.apply(start as u32));
    decoder.apply(formula, &[ty, ty])
}

/// `szext`.
pub(super) fn extend(decoder: &mut Decoder) -> Result<()> {
    let (limit, ty) = (Limit::take(decoder)?, word32(decoder)?);
    let formula = Formula::each(move |[a, width, ..]| Range::new(limit.apply(width as u32), ty == Type::S32).extend(a));
    decoder.apply(formula, &[ty, Type::U32])
}

/// `fns`: the place of the nth set bit, counting up or down from a base.
pub(super) fn find_nth(decoder: &mut Decoder) -> Result<()> {
    let ty = word32(decoder)?;
    let formula = Formula::each(|[mask, base, offset, _]| {
        let (base, offset) = (base as u32, offset as i32);
        let mut places = (0..32).filter(|place| mask >> place & 1 != 0);
        let skipped = offset.unsigned_abs().saturating_sub(1) as usize;
        let found = match offset {
            _ if base >= 32 => None,
            0 => places.find(|&place| place == base),
            1.. => places.filter(|&place| place >= base).nth(skipped),
            _ => places.filter(|&place| place <= base).nth_back(skipped),
        };
        found.unwrap_or(u32::MAX).into()
    });
    decoder.apply(formula, &[ty, Type::U32, Type::S32])
}

/// `prmt`. Each digit of a selector names one of eight bytes, and its top bit asks for that byte's sign.
pub(super) fn permute(decoder: &mut Decoder) -> Result<()> {
    /// A mode is a choice among four selectors.
    const MODES: &[(&str, [u64; 4])] = &[
        ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
        ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
        ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
        ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
        ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
        ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
    ];
    let (mode, ty) = (decoder.choice(MODES), word32(decoder)?);
    let formula = Formula::each(move |[a, b, c, _]| {
        let (bytes, selector) = ((b << 32 | a & ones(32)).to_le_bytes(), mode.map_or(c, |mode| mode[c as usize % 4]));
        let picked = [0, 4, 8, 12].map(|place| {
            let digit = selector >> place;
            let byte = bytes[digit as usize % 8];
            if digit & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
        });
        u32::from_le_bytes(picked).into()
    });
    decoder.apply(formula, &[ty; 3])
}

/// What becomes of a count of bits past 31: `.clamp` makes it 32, and `.wrap` drops its high bits.
#[derive(Clone, Copy)]
struct Limit(u32);

impl Limit {
    fn take(decoder: &mut Decoder) -> Result<Self> {
        decoder.required(&[("clamp", Self(u32::MAX)), ("wrap", Self(31))])
    }

    #[inline(always)]
    fn apply(self, count: u32) -> u32 {
        (count & self.0).min(32)
    }
}

/// Takes a type that is an integer, or plain bits, of the width of a register.
fn word(decoder: &mut Decoder) -> Result<Type> {
    let ty = decoder.ty()?;
    require(
        decoder,
        matches!(ty.class(), Class::Bits | Class::Unsigned | Class::Signed) && (16..=64).contains(&ty.bits()),
    )?;
    Ok(ty)
}

fn word32(decoder: &mut Decoder) -> Result<Type> {
    let ty = word(decoder)?;
    require(decoder, ty.bits() == 32)?;
    Ok(ty)
}
