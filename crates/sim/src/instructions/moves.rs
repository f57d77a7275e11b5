//! Moves, packing and unpacking, and conversions between address spaces.

use raddle_base::Result;

use crate::code::Slots;
use crate::decode::Decoder;
use crate::formula::Formula;
use crate::lanes::Slot;
use crate::memory::{space_of, window};
use crate::types::{Space, Type};

pub(super) const VECTORS: &[(&str, usize)] = &[("v2", 2), ("v4", 4), ("v8", 8)];

pub(super) fn copy(decoder: &mut Decoder) -> Result<()> {
    let (lanes, ty) = (decoder.choice(VECTORS).unwrap_or(1), decoder.ty()?);
    let inputs = decoder.inputs(1, ty)?;
    let outputs = decoder.outputs(0)?;
    // Each side cuts the same bits into equal pieces.
    let [from, to] = [&inputs, &outputs].map(|side| (ty.bits() as usize * lanes).checked_div(side.len()).unwrap_or(0));
    if from * inputs.len() != to * outputs.len() || ![from, to].iter().all(|bits| bits.is_power_of_two() && *bits <= 64)
    {
        return Err(decoder.error("the operands do not match the type"));
    }
    let mut inputs = inputs;
    if outputs.len() > 1 {
        for input in inputs.iter_mut().filter(|input| outputs.contains(input)) {
            *input = decoder.value(Formula::copy(), &[*input]);
        }
    }
    for (index, &output) in outputs.iter().enumerate() {
        if from >= to {
            extract(decoder, output, inputs[index * to / from], index * to % from, Type::B64);
        } else {
            let pieces: Slots = inputs[index * to / from..][..to / from].into();
            pack(decoder, output, &pieces, from);
        }
    }
    Ok(())
}

/// The value of this type that stands `shift` bits up in a row.
pub(super) fn extract(decoder: &mut Decoder, output: Slot, row: Slot, shift: usize, ty: Type) {
    let spare = 64 - ty.bits();
    let formula = match ty {
        Type::S8 | Type::S16 | Type::S32 => Formula::unary(move |row: i64| row >> shift << spare >> spare),
        _ if shift == 0 && spare == 0 => Formula::copy(),
        _ => Formula::unary(move |row: u64| row >> shift << spare >> spare),
    };
    decoder.compute(formula, output, &[row]);
}

/// `row`, with `bits` of it from `shift` up replaced by `piece`.
pub(super) fn insert(decoder: &mut Decoder, output: Slot, [row, piece]: [Slot; 2], shift: usize, bits: usize) {
    let field = u64::MAX >> (64 - bits) << shift;
    decoder.compute(
        Formula::binary(move |row: u64, piece: u64| row & !field | piece << shift & field),
        output,
        &[row, piece],
    );
}

fn pack(decoder: &mut Decoder, output: Slot, pieces: &[Slot], bits: usize) {
    let mut row = pieces[0];
    for (index, &piece) in pieces.iter().enumerate().skip(1) {
        let next = if index + 1 == pieces.len() { output } else { decoder.temporary() };
        insert(decoder, next, [row, piece], index * bits, bits);
        row = next;
    }
}

pub(super) fn convert_address(decoder: &mut Decoder) -> Result<()> {
    let (from_generic, space) = (decoder.flag("to"), decoder.required(Space::SPELLINGS)?);
    if decoder.ty()? != Type::U64 {
        return Err(decoder.unsupported());
    }
    let space = decoder.space_of(1)?.unwrap_or(space);
    let step = if from_generic { window(space).wrapping_neg() } else { window(space) };
    decoder.apply(Formula::unary(move |address: u64| address.wrapping_add(step)), &[Type::U64])
}

pub(super) fn test_space(decoder: &mut Decoder) -> Result<()> {
    let wanted = decoder.required(Space::SPELLINGS)?;
    // The manual puts the parameters' window within the global one.
    let test = move |space| space == wanted || (space, wanted) == (Space::Parameter, Space::Global);
    decoder.apply(Formula::each(move |[address, ..]| test(space_of(address)).into()), &[Type::U64])
}
