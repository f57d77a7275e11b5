//! The tensor-core instructions, in which a warp holds a matrix and each thread a fragment of it.
//!
//! They are made of ordinary loads, stores and collectives, so the checkers and the counters see them. Those that touch
//! memory order it among the warp's threads, before and after, as the hardware's single access does.

mod fragment;
mod multiply;
mod tiles;
mod transfer;

use raddle_base::Result;

use crate::code::{Action, Collective, Members};
use crate::decode::Decoder;
use crate::lanes::{Row, Slot};

/// The lowering of the opcode with this name, if it is about matrices.
pub(crate) fn lowering(name: &str) -> Option<fn(&mut Decoder) -> Result<()>> {
    Some(match name {
        "mma" => multiply::mma,
        "wmma" => |decoder| {
            let lower: fn(&mut Decoder) -> Result<()> = decoder.required(&[
                ("load", transfer::load as _),
                ("store", transfer::store as _),
                ("mma", multiply::wmma as _),
            ])?;
            lower(decoder)
        },
        "ldmatrix" => tiles::load,
        "stmatrix" => tiles::store,
        "movmatrix" => tiles::transpose,
        _ => return None,
    })
}

/// Takes `.sync` and `.aligned`. Old modules leave out the second, and mean it all the same.
fn take_sync(decoder: &mut Decoder) -> Result<()> {
    decoder.flag("aligned");
    decoder.required(&[("sync", ())])
}

/// Checks that an operand has as many registers as its fragment.
fn expect_registers(decoder: &Decoder, index: usize, slots: &[Slot], count: usize) -> Result<()> {
    if slots.len() == count {
        Ok(())
    } else {
        Err(decoder.error(format_args!("operand {} must have {count} registers", index + 1)))
    }
}

/// Emits an exchange among all the threads of a warp.
fn together(
    decoder: &mut Decoder,
    (inputs, outputs): (&[Slot], &[Slot]),
    orders_memory: bool,
    exchange: impl Fn(&[Row], &mut [Row]) + Send + Sync + 'static,
) {
    decoder.emit(Action::Collective(Box::new(Collective {
        members: Members::Warp,
        inputs: inputs.to_vec(),
        outputs: outputs.to_vec(),
        exchange: Box::new(move |inputs, outputs, _| exchange(inputs, outputs)),
        orders_memory,
    })));
}

/// Puts the warp's earlier accesses before its later ones.
fn synchronize(decoder: &mut Decoder) {
    together(decoder, (&[], &[]), true, |_, _| ());
}
