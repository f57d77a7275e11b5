//! Moves a branch on an invariant out of a loop, which gets a version for each outcome.
//!
//! ```text
//! for (...) { a; if (c) b; }    =>    if (c) for (...) { a; b; } else for (...) { a; }
//! ```
//!
//! It is *trivial*, and always done, if one outcome leaves the loop before anything has happened. Otherwise the
//! condition must be uniform: threads that disagreed would run both versions one after the other, and would no longer
//! meet at a convergent operation. The condition is frozen unless the loop was sure to branch on it.

use raddle_analysis::{Evolution, Forest, LoopShape};
use raddle_base::Result;
use raddle_ir::{Block, Effects, Function, Opcode, Properties};
use rustc_hash::FxHashSet;

use super::copy::{Copier, Edge};
use super::{Threads, lcssa, simplify};
use crate::code;
use crate::control::remove_unreachable;
use crate::manager::pass::Context;

/// Each round takes one more branch out of a loop.
const MAX_ROUNDS: u32 = 4;
/// How many of a loop's invariant branches are weighed.
const MAX_CANDIDATES: usize = 8;
/// An outer loop saves less, and gets this fraction of the budget: enough to take out the guard of an inner loop.
const OUTER_SHARE: u32 = 4;
/// The most values that a loop may have: even a trivial case copies it.
const MAX_VALUES: usize = 4096;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let blocks = function.block_count();
    let mut forest = simplify::forest(function, context);
    for round in 0..MAX_ROUNDS {
        // Each round may double the number of loops, so it has a quarter of the budget for each.
        let mut chosen = choose(function, &forest, context, context.option("threshold") >> (2 * round));
        if chosen.is_empty() {
            break;
        }
        simplify::isolate(function, &forest, chosen.iter_mut().map(|(shape, _)| shape));
        lcssa::close(function, &forest, chosen.iter().map(|(shape, _)| shape));
        let mut copier = Copier::new(function, &forest);
        chosen.iter().for_each(|(shape, block)| unswitch(&mut copier, &forest, shape, *block));
        remove_unreachable(function);
        chosen.iter().flat_map(|(shape, _)| &shape.exits).for_each(|exit| code::remove_single_phis(function, exit.1));
        forest = simplify::with_single_edges(function, Forest::new(function));
    }
    Ok(function.block_count() != blocks)
}

/// Loops that are not within each other, each with the block whose branch is to leave it.
fn choose(function: &Function, forest: &Forest, context: &Context, budget: u32) -> Vec<(LoopShape, Block)> {
    let threads = Threads::new(function, forest, context);
    let is_uniform = |block| threads.agree_at(block);
    let mut chosen = Vec::<(LoopShape, Block)>::new();
    for this in forest.loops.inner_first() {
        let is_candidate = |&block: &Block| {
            let branch = function.inst(function.terminator(block));
            branch.opcode == Opcode::Branch
                && !function.opcode(branch.args[0]).is_constant()
                && forest.is_invariant(function, this, branch.args[0])
        };
        let candidates = forest.loops.own_blocks(this).iter().copied().filter(is_candidate).take(MAX_CANDIDATES);
        if candidates.clone().next().is_none()
            || chosen.last().is_some_and(|it| forest.loops.contains(this, it.0.header))
        {
            continue;
        }
        let can_copy =
            |shape: &LoopShape| shape.insts(function).count() <= MAX_VALUES && lcssa::can_close(function, shape);
        let Some(shape) = forest.shape(function, this).filter(can_copy) else { continue };
        let trivial = candidates.clone().find(|&block| {
            is_reached_first(function, &shape, block)
                && function.successors(block).iter().any(|&next| !forest.loops.contains(this, next))
        });
        let best = trivial.or_else(|| {
            // A loop that cannot be counted is mostly one over the grid, which each thread runs about once.
            Evolution::new(forest, &shape).exit_counts(function).first()?;
            let budget = if forest.loops.height(this) == 0 { budget } else { budget / OUTER_SHARE };
            let costs = candidates.map(|block| (growth(function, &shape, block), block));
            costs.filter(|&(growth, block)| growth <= budget && is_uniform(block)).min().map(|(_, block)| block)
        });
        chosen.extend(best.map(|block| (shape, block)));
    }
    chosen
}

/// Whether each entry into the loop gets to the end of `block`, having done nothing that anyone could see.
fn is_reached_first(function: &Function, shape: &LoopShape, block: Block) -> bool {
    let is_quiet = |value| {
        let effects = function.effects(value);
        function.opcode(value).is(Properties::ENDS_BLOCK)
            || !(effects.must_run() || effects.contains(Effects::CONVERGENT))
    };
    let Some(position) = shape.blocks.iter().position(|&it| it == block) else { return false };
    shape.blocks[..=position].windows(2).all(|pair| function.successors(pair[0]) == [pair[1]])
        && shape.blocks[..=position].iter().all(|&it| function.insts(it).all(is_quiet))
}

/// The cost of the code that both versions would have.
fn growth(function: &Function, shape: &LoopShape, switched: Block) -> u32 {
    let condition = function.operand(function.terminator(switched), 0);
    let mut reached = [0, 1].map(|_| FxHashSet::from_iter([shape.header]));
    let mut cost = 0;
    for &block in &shape.blocks {
        let (branch, successors) = (function.inst(function.terminator(block)), function.successors(block));
        if reached.iter().all(|version| version.contains(&block)) {
            cost += function.insts(block).map(|value| function.opcode(value).cost()).sum::<u32>();
        }
        let is_decided = branch.opcode == Opcode::Branch && branch.args[0] == condition;
        for (side, version) in reached.iter_mut().enumerate().filter(|(_, version)| version.contains(&block)) {
            version.extend(if is_decided { &successors[side..=side] } else { successors });
        }
    }
    cost
}

fn unswitch(copier: &mut Copier, forest: &Forest, shape: &LoopShape, block: Block) {
    let (hints, branch) = (forest.hints(&copier.builder, shape.id, shape.latch), copier.builder.terminator(block));
    let (condition, is_certain) = (copier.builder.operand(branch, 0), is_reached_first(&copier.builder, shape, block));
    let (entry, starts) = copier.detach(shape);
    let builder = &mut copier.builder;
    let preheaders = [(); 2].map(|()| builder.add_block());
    builder.go_to_end(entry.from);
    builder.origin = builder.origin(branch);
    let frozen = if is_certain { condition } else { builder.unary(Opcode::Freeze, condition) };
    builder.branch(frozen, preheaders[0], preheaders[1]);
    for (preheader, outcome) in preheaders.into_iter().zip([true, false]) {
        let constant = copier.builder.boolean(outcome);
        copier.assume(condition, Some(constant));
        let (body, phis) = copier.open_loop(shape, Edge { from: preheader, ..entry }, &starts);
        let mut carried = phis.clone();
        if let Some(back) = copier.iteration(shape, body, &mut carried, |_| None) {
            copier.close_loop(body.from, &phis, back, &carried, hints);
        }
    }
    copier.assume(condition, None);
}
