//! Removes loops that do nothing: they have no effect, they end, and nothing after them depends on how they ran.
//!
//! A loop ends if one of its exits can be counted, or if its source says that it must make progress.

use raddle_analysis::{Evolution, Forest, LoopShape, Uses};
use raddle_base::{Result, Table};
use raddle_ir::{Function, Properties, Value};

use super::simplify;
use crate::control::edges::redirect;
use crate::control::remove_unreachable;
use crate::manager::pass::Context;
use crate::scalar::phis::only_value;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let forest = simplify::analyses(function, context);
    // Whether each loop, with all within it, has no effect and ends.
    let mut is_idle = Table::filled(forest.loops.inner_first().len(), true);
    let mut dead = Vec::<LoopShape>::new();
    for this in forest.loops.inner_first() {
        let has_effect =
            |value| !function.opcode(value).is(Properties::ENDS_BLOCK) && function.effects(value).must_run();
        let is_quiet =
            is_idle[this] && !forest.loops.own_blocks(this).iter().any(|&it| function.insts(it).any(has_effect));
        match is_quiet.then(|| forest.shape(function, this)).flatten().filter(|shape| ends(function, &forest, shape)) {
            Some(shape) if is_unseen(function, &forest, &shape, &context.analysis::<Uses>(function)) => {
                while dead.pop_if(|inner| forest.loops.contains(this, inner.header)).is_some() {}
                dead.push(shape);
            }
            Some(_) => {}
            None => forest.loops.parent(this).into_iter().for_each(|parent| is_idle[parent] = false),
        }
    }
    if dead.is_empty() {
        return Ok(false);
    }
    simplify::isolate(function, &forest, dead.iter_mut());
    for shape in &dead {
        let exit = shape.exits[0].1;
        redirect(function, shape.entry, shape.header, exit);
        function.rename_predecessor(exit, shape.exits[0].0, shape.entry);
    }
    remove_unreachable(function);
    Ok(true)
}

fn ends(function: &Function, forest: &Forest, shape: &LoopShape) -> bool {
    forest.hints(function, shape.id, shape.latch).must_progress
        || !Evolution::new(forest, shape).exit_counts(function).is_empty()
}

/// Whether control goes on at one place, with the same values, however the loop ran.
fn is_unseen(function: &Function, forest: &Forest, shape: &LoopShape, uses: &Uses) -> bool {
    let Some(&(_, exit)) = shape.exits.first() else { return false };
    let is_agreed = |phi| {
        let from_loop = function.incoming(phi).filter(|&(from, _)| forest.loops.contains(shape.id, from));
        only_value(from_loop.map(|(_, value)| value), Value::NONE).is_some()
    };
    let escapes = |value| uses.of(value).iter().any(|&user| forest.is_invariant(function, shape.id, user));
    shape.exits.iter().all(|&(_, other)| other == exit)
        && function.phis(exit).all(is_agreed)
        && !shape.insts(function).any(escapes)
}
