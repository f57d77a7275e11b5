//! `cp.async`, from global to shared memory.
//!
//! A copy reads at once, and writes as late as the manual allows: when its thread waits for it. So a kernel that
//! forgets to wait reads the old contents.

use raddle_base::Result;
use smallvec::smallvec;

use super::mbarrier;
use crate::code::{Access, Action, Address, Slots};
use crate::decode::Decoder;
use crate::formula::Formula;
use crate::lanes::Slot;
use crate::syntax::Operand;
use crate::types::{Space, Type};

pub(crate) fn lower(decoder: &mut Decoder) -> Result<()> {
    decoder.required(&[("async", ())])?;
    if decoder.flag("bulk") {
        return Err(decoder.unsupported());
    } else if decoder.flag("commit_group") {
        decoder.emit(Action::Commit);
    } else if decoder.flag("wait_group") {
        let pending = decoder.immediate(0)?;
        decoder.emit(Action::Await(pending.try_into().unwrap_or(u32::MAX)));
    } else if decoder.flag("wait_all") {
        wait_for_all(decoder);
    } else if decoder.flag("mbarrier") {
        wait_for_all(decoder);
        mbarrier::arrive_after_copies(decoder)?;
    } else {
        copy(decoder)?;
    }
    Ok(())
}

fn wait_for_all(decoder: &mut Decoder) {
    decoder.emit(Action::Commit);
    decoder.emit(Action::Await(0));
}

fn copy(decoder: &mut Decoder) -> Result<()> {
    decoder.required(&[("ca", ()), ("cg", ())])?;
    decoder.required(&[("shared", ()), ("shared::cta", ())])?;
    decoder.required(&[("global", ())])?;
    decoder.choice(&[("L2::64B", ()), ("L2::128B", ()), ("L2::256B", ())]);
    let (to, from, size) =
        (decoder.address(0, Space::Shared)?, decoder.address(1, Space::Global)?, decoder.immediate(2)?);
    if !matches!(size, 4 | 8 | 16) {
        return Err(decoder.error("the size must be 4, 8 or 16"));
    }
    let mut operands = decoder.operand_count();
    if decoder.flag("L2::cache_hint") && operands > 3 {
        operands -= 1;
        decoder.input(operands, Type::B64)?;
    }
    let words = Slots::from_iter((0..size / 4).map(|_| decoder.temporary()));
    let whole = |address| Box::new(Access { address, element: Type::B32, values: words.clone(), is_strong: false });
    if operands > 4 {
        return Err(decoder.error("too many operands"));
    } else if operands == 4 && !is_constant(decoder.operand(3)?, size) {
        // Either how many bytes to read, or whether to read none. The rest are zeros.
        let is_predicate = decoder.is_predicate(3)?;
        let limit = decoder.input(3, if is_predicate { Type::Pred } else { Type::U32 })?;
        for &word in &words {
            decoder.compute(Formula::copy(), word, &[Slot::ZERO]);
        }
        let test =
            Formula::unary(move |limit: u32| if is_predicate { limit & 1 == 0 } else { u64::from(limit) >= size });
        let is_whole = decoder.value(test, &[limit]);
        decoder.when(is_whole, |decoder| decoder.emit(Action::Load(whole(from))));
        if !is_predicate {
            load_part(decoder, from, limit, &words);
        }
    } else {
        decoder.emit(Action::Load(whole(from)));
    }
    decoder.emit(Action::StoreLater(whole(to)));
    Ok(())
}

fn is_constant(operand: &Operand, value: u64) -> bool {
    matches!(operand, Operand::Number(number) if number.integer() == Some(value))
}

/// Loads byte by byte, in the threads whose `limit` is short of the whole, since what follows may be out of bounds.
fn load_part(decoder: &mut Decoder, from: Address, limit: Slot, words: &[Slot]) {
    let (size, byte) = (words.len() as u32 * 4, decoder.temporary());
    for index in 0..size - 1 {
        let is_wanted = decoder.value(Formula::unary(move |limit: u32| (index < limit) & (limit < size)), &[limit]);
        let address = Address { offset: from.offset.wrapping_add(index.into()), ..from };
        let word = words[index as usize / 4];
        decoder.when(is_wanted, |decoder| {
            decoder.emit(Action::Load(Box::new(Access {
                address,
                element: Type::U8,
                values: smallvec![byte],
                is_strong: false,
            })));
            decoder.compute(
                Formula::each(move |[word, byte, ..]| word | (byte & 0xff) << (index % 4 * 8)),
                word,
                &[word, byte],
            );
        });
    }
}
