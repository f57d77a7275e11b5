//! The one place where the order of instructions matters to ptxas, which otherwise schedules for itself.
//!
//! Of the factors of `ctaid * ntid`, it keeps the one that is read first in a uniform register, which costs a thread
//! nothing. So the block's size goes first: a grid-stride loop needs it again.

use raddle_ir::{Function, Opcode, OpcodeSet};

const SPECIAL_REGISTER: &str = "llvm.nvvm.read.ptx.sreg.";

/// Moves each read of the block's size before the reads of the block's index that it directly follows.
pub(crate) fn read_sizes_first(function: &mut Function) {
    for value in &function.view(&const { OpcodeSet::of(&[Opcode::Intrinsic]) }) {
        let reads = |value, register: &str| {
            let name = function.intrinsic_name(value).and_then(|name| name.strip_prefix(SPECIAL_REGISTER));
            name.is_some_and(|name| name.starts_with(register))
        };
        if reads(value, "ntid.")
            && let Some(index) = function.previous(value).filter(|&previous| reads(previous, "ctaid."))
        {
            function.move_before(value, index);
        }
    }
}
