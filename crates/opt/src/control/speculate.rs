//! Runs the cheap arithmetic of a short arm before its branch.
//!
//! Where threads diverge both arms run anyway, and before the branch the code can be shared with what surrounds it.
//! Only instructions with no effect at all move, so they may run anywhere. If one gives poison where it did not run
//! before, nothing there uses it.

use raddle_analysis::Cfg;
use raddle_base::Result;
use raddle_ir::{Block, Effects, Function, Opcode, Value};

use crate::manager::pass::Context;

/// An arm that keeps more instructions than this is not short.
const MAX_LEFT: usize = 5;
/// Some instructions cost nothing.
const MAX_MOVED: usize = 32;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let (cfg, budget) = (context.analysis::<Cfg>(function), context.option("threshold"));
    let mut changed = false;
    for &arm in cfg.order().iter().rev() {
        let (&[head], &[join]) = (cfg.predecessors(arm), function.successors(arm)) else { continue };
        let rejoins = |&other: &Block| other != arm && (other == join || function.successors(other) == [join]);
        let branch = function.terminator(head);
        if function.opcode(branch) == Opcode::Branch && function.targets(branch).iter().any(rejoins) {
            for value in movable(function, arm, budget).unwrap_or_default() {
                function.move_before(value, branch);
                changed = true;
            }
        }
    }
    Ok(changed)
}

/// The instructions that can leave `arm`, unless they cost too much or too many stay.
fn movable(function: &Function, arm: Block, mut budget: u32) -> Option<Vec<Value>> {
    let (mut moved, mut left) = (Vec::new(), Vec::new());
    for value in function.insts(arm).take_while(|&value| value != function.terminator(arm)) {
        let opcode = function.opcode(value);
        let is_safe = opcode != Opcode::Phi && function.effects(value) == Effects::NONE;
        if is_safe && function.operands(value).all(|operand| !left.contains(&operand)) {
            budget = budget.checked_sub(opcode.cost())?;
            moved.push(value);
        } else {
            left.push(value);
        }
        if left.len() > MAX_LEFT || moved.len() > MAX_MOVED {
            return None;
        }
    }
    Some(moved)
}
