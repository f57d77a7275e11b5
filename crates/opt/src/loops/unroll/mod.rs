//! Unrolls loops: in full where the trip count is small, or else by a factor.
//!
//! The copies run what the iterations ran, in the same order, and leave out only tests whose outcome is known. Only a
//! remainder loop would part threads that ran an iteration together, so a loop with a convergent operation gets one
//! only if all threads have the same trip count.
//!
//! [`size`] measures a loop, [`plan`] decides, and [`rewrite`] does it. A round takes loops that are not within each
//! other. The next sees outer loops with their new bodies, and inner loops with their new, constant bounds.

mod plan;
mod rewrite;
mod size;

use raddle_analysis::{Forest, LoopShape};
use raddle_base::{Result, View};
use raddle_ir::{Block, Builder, Function, LoopHints, Origin, Unroll, Value};
use rustc_hash::FxHashSet;

use super::copy::Copier;
use super::{Threads, lcssa, simplify};
use crate::code;
use crate::control::remove_unreachable;
use crate::manager::pass::Context;
use plan::{Limits, Method, Plan};

const MAX_ROUNDS: usize = 12;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let blocks = function.block_count();
    let mut forest = Some(simplify::forest(function, context));
    let mut limits = Limits::new(function, context);
    let mut changed = function.block_count() != blocks;
    // The headers of the loops that have been unrolled by a factor, or are the remainders of such.
    let mut finished = View::default();
    // One reason is enough for all the copies of a loop.
    let mut explained = FxHashSet::default();
    // Factors come last, as a trip count may yet become a constant. That stage also explains what is left.
    for allows_factors in [false, true].into_iter().take(if context.option("partial") == 0 { 1 } else { 2 }) {
        limits.allows_factors = allows_factors;
        let mut refusals = Vec::new();
        for _ in 0..MAX_ROUNDS {
            let current = forest.get_or_insert_with(|| simplify::with_single_edges(function, Forest::new(function)));
            refusals.clear();
            let mut chosen = choose(&Threads::new(function, current, context), &mut limits, &finished, &mut refusals);
            if chosen.is_empty() {
                break;
            }
            for (shape, plan) in &chosen {
                let origin = origin(function, shape);
                context.record(crate::Deed::Unrolled, origin);
                match &plan.shortfall {
                    Some(refusal) if explained.insert(origin) => {
                        context.remark(function, origin, || refusal.to_string())
                    }
                    _ => context.routine_remark(function, origin, || plan.to_string()),
                }
            }
            let is_nested = |this| current.loops.height(this) > 0 || current.loops.parent(this).is_some();
            let may_free_more = chosen.iter().any(|(shape, _)| is_nested(shape.id));
            unroll_all(function, current, &mut chosen, &mut finished);
            (changed, forest) = (true, None);
            if !may_free_more {
                break;
            }
        }
        for (branch, refusal) in refusals.into_iter().filter(|_| allows_factors) {
            if explained.insert(function.origin(branch)) {
                context.remark(function, function.origin(branch), || refusal.to_string());
            }
            if refusal.is_final {
                function.set_loop_hints(branch, LoopHints { unroll: Unroll::Never, ..function.loop_hints(branch) });
                changed = true;
            }
        }
    }
    Ok(changed)
}

/// Tells of each loop whose pragma has not been followed.
pub fn warn(function: &mut Function, context: &mut Context) -> Result<bool> {
    let forest = simplify::analyses(function, context);
    for this in forest.loops.inner_first() {
        for &latch in
            forest.cfg.predecessors(forest.loops.header(this)).iter().filter(|&&it| forest.loops.contains(this, it))
        {
            if let Unroll::Enable | Unroll::Full | Unroll::Count(_) = forest.hints(function, this, latch).unroll {
                let origin = function.origin(function.terminator(latch));
                context
                    .remark(function, origin, || "this loop is not unrolled, although its pragma asks for that".into());
            }
        }
    }
    Ok(false)
}

/// The loops to unroll in this round. A refusal comes with the branch that closes its loop.
fn choose(
    threads: &Threads,
    limits: &mut Limits,
    finished: &View<Block>,
    refusals: &mut Vec<(Value, plan::Refusal)>,
) -> Vec<(LoopShape, Plan)> {
    let Threads { function, forest, .. } = *threads;
    let mut chosen = Vec::<(LoopShape, Plan)>::new();
    for this in forest.loops.inner_first() {
        // Inner loops come just before the loops around them.
        let has_inner = chosen.last().is_some_and(|(inner, _)| forest.loops.contains(this, inner.header));
        let Some((_, latch)) = forest.entry_and_latch(this) else { continue };
        let (header, hints) = (forest.loops.header(this), forest.hints(function, this, latch));
        if has_inner || finished.contains(header) || hints.unroll == Unroll::Never {
            continue;
        }
        match forest.shape(function, this) {
            Some(shape) => match plan::decide(threads, &shape, hints, limits) {
                Ok(plan) => chosen.push((shape, plan)),
                Err(refusal) => refusals.push((function.terminator(latch), refusal)),
            },
            None => refusals.push((function.terminator(latch), plan::Refusal::tangled(hints))),
        }
    }
    chosen
}

fn unroll_all(function: &mut Function, forest: &Forest, chosen: &mut [(LoopShape, Plan)], finished: &mut View<Block>) {
    simplify::isolate(function, forest, chosen.iter_mut().map(|(shape, _)| shape));
    for (shape, plan) in chosen.iter_mut() {
        for exit in &mut plan.exits {
            exit.leave = function.successors(exit.from)[usize::from(function.successors(exit.from)[0] == exit.stay)];
        }
        // A count is built before loops are closed, as it may use the values of another loop.
        if let Method::Remainder { count, held, .. } = &mut plan.method {
            let builder = &mut Builder::before(function, function.terminator(shape.entry));
            *held = rewrite::hold_count(builder, count);
        }
    }
    lcssa::close(function, forest, chosen.iter().map(|(shape, _)| shape));
    let mut copier = Copier::new(function, forest);
    for (shape, plan) in chosen.iter() {
        finished.insert(shape.header);
        rewrite::unroll(&mut copier, shape, plan).into_iter().for_each(|header| _ = finished.insert(header));
    }
    remove_unreachable(function);
    chosen.iter().flat_map(|(shape, _)| &shape.exits).for_each(|&(_, exit)| code::remove_single_phis(function, exit));
}

/// Where the source has the loop: the branch that closes it has the line of its `for`.
fn origin(function: &Function, shape: &LoopShape) -> Origin {
    function.origin(function.terminator(shape.latch))
}
