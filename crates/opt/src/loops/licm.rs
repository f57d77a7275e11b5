//! Hoists invariant arithmetic out of a loop, to the block that immediately dominates it.
//!
//! An instruction may move when its operands are defined outside the loop, and it has no effect and cannot trap:
//! then running it once, even where the loop would not have, changes nothing. Loads stay where they are.

use raddle_analysis::{Dominators, Loop, Loops};
use raddle_base::Result;
use raddle_ir::{Effects, Function, Opcode};

use crate::manager::pass::Context;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let (dominators, loops) = (context.analysis::<Dominators>(function), context.analysis::<Loops>(function));
    Ok(loops.inner_first().fold(false, |changed, this| changed | hoist(function, this, &loops, &dominators)))
}

fn hoist(function: &mut Function, this: Loop, loops: &Loops, dominators: &Dominators) -> bool {
    let Some(before) = dominators.parent(loops.header(this)) else { return false };
    let mut changed = false;
    for &block in loops.own_blocks(this) {
        let mut walk = function.walk(block);
        while let Some(value) = walk.next(function) {
            let is_outside = |operand| function.block_of(operand).is_none_or(|home| !loops.contains(this, home));
            if function.opcode(value) != Opcode::Phi
                && function.effects(value) == Effects::NONE
                && function.operands(value).all(is_outside)
            {
                function.move_before(value, function.terminator(before));
                changed = true;
            }
        }
    }
    changed
}
