//! Moves a value from before a loop into it, if its only use there is rarer than the loop itself. That undoes a hoist which
//! did not pay, and frees a register. Only pure operations move, to a block that theirs dominates. `freeze` would choose anew in each iteration.

use raddle_analysis::{Frequencies, Uses};
use raddle_base::Result;
use raddle_ir::{Function, Opcode, Properties};

use super::simplify;
use crate::code;
use crate::manager::pass::Context;

/// The most that the use may run, for each run of the definition.
const RARE: f32 = 0.9;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let (forest, uses) = (simplify::analyses(function, context), context.analysis::<Uses>(function));
    let (frequencies, mut changed) = (Frequencies::new(function, &forest.cfg).frequencies, false);
    for (this, (entry, _)) in
        forest.loops.inner_first().rev().filter_map(|this| Some((this, forest.entry_and_latch(this)?)))
    {
        for value in code::body(function, entry).into_iter().rev() {
            let Some(block) = uses.of(value).first().and_then(|&user| function.block_of(user)) else { continue };
            let is_there = |&user: &_| function.block_of(user) == Some(block) && function.opcode(user) != Opcode::Phi;
            if function.opcode(value).is(Properties::PURE)
                && function.opcode(value) != Opcode::Freeze
                && uses.of(value).iter().all(is_there)
                && forest.loops.contains(this, block)
                && frequencies[block] < RARE * frequencies[entry]
            {
                function.move_before(value, code::after_phis(function, block));
                changed = true;
            }
        }
    }
    Ok(changed)
}
