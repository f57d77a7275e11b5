//! Removes dead instructions, cycles of phis among them.
//!
//! An instruction is presumed dead until something with an effect is found to depend on it.

use raddle_base::{Result, View};
use raddle_ir::{Function, OpcodeSet, Properties};

use crate::manager::pass::Context;

const MAY_HAVE_EFFECT: OpcodeSet =
    OpcodeSet::having(Properties::READS.with(Properties::WRITES).with(Properties::CALLS).with(Properties::ENDS_BLOCK));

pub fn run(function: &mut Function, _: &mut Context) -> Result<bool> {
    let candidates = function.view(&MAY_HAVE_EFFECT);
    let mut pending = Vec::from_iter(candidates.iter().filter(|&value| function.effects(value).must_run()));
    let mut live = View::empty(function.value_count());
    pending.iter().for_each(|&root| _ = live.insert(root));
    while let Some(value) = pending.pop() {
        pending.extend(function.operands(value).filter(|&operand| live.insert(operand)));
    }
    let mut dead = function.view(&OpcodeSet::PLACED);
    dead.and_not(&live);
    dead.iter().for_each(|value| function.remove(value));
    Ok(dead.any())
}
