//! Branches, calls and barriers.

use raddle_base::Result;

use super::{memory, warp};
use crate::code::{Action, Barrier, BarrierKind, Reduction};
use crate::decode::Decoder;
use crate::types::Type;

pub(super) fn transfer(decoder: &mut Decoder) -> Result<()> {
    decoder.flag("uni");
    let action = match decoder.name() {
        "bra" => Action::Jump(decoder.label(0)?),
        "brx" if decoder.flag("idx") => Action::Switch(decoder.input(0, Type::U32)?, decoder.labels(1)?),
        "call" => return decoder.call(),
        "ret" => {
            decoder.leave();
            return Ok(());
        }
        _ => return Err(decoder.unsupported()),
    };
    decoder.emit(action);
    Ok(())
}

pub(super) fn simple(decoder: &mut Decoder) -> Result<()> {
    let action = match decoder.name() {
        "exit" => Action::Exit,
        "trap" | "brkpt" => Action::Trap,
        "nanosleep" => {
            let ty = decoder.ty()?;
            decoder.input(0, ty).map(|_| Action::Pause)?
        }
        _ => return memory::hint(decoder),
    };
    decoder.emit(action);
    Ok(())
}

pub(super) fn barrier(decoder: &mut Decoder) -> Result<()> {
    const REDUCTIONS: &[(&str, Reduction)] =
        &[("popc", Reduction::Count), ("and", Reduction::All), ("or", Reduction::Any)];
    if decoder.flag("warp") {
        return warp::synchronize(decoder);
    }
    decoder.flag("cta");
    let is_aligned = decoder.flag("aligned") || decoder.name() == "bar";
    // A reduction has its result before the barrier's number and thread count, and its predicate after them.
    let (mut first, mut end) = (0, decoder.operand_count());
    let kind = if decoder.flag("cluster") {
        return Err(decoder.unsupported());
    } else if decoder.flag("sync") {
        BarrierKind::Wait
    } else if decoder.flag("arrive") {
        BarrierKind::Arrive
    } else if decoder.flag("red") && (3..=4).contains(&end) {
        (first, end) = (1, end - 1);
        let (reduction, _) = (decoder.required(REDUCTIONS)?, decoder.ty()?);
        BarrierKind::Reduce { predicate: decoder.input(end, Type::Pred)?, output: decoder.output(0)?, reduction }
    } else {
        return Err(decoder.unsupported());
    };
    let number = decoder.input(first, Type::U32)?;
    let threads = (first + 1 < end).then(|| decoder.input(first + 1, Type::U32)).transpose()?;
    decoder.emit(Action::Barrier(Box::new(Barrier { number, threads, is_aligned, kind })));
    Ok(())
}
