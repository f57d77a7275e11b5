//! Gives each loop a preheader, one latch, and exit blocks that only the loop leads to.
//!
//! It only puts empty blocks on edges. The other passes on loops make just the parts that they need, with the
//! functions here, so that a loop which they leave alone costs no clean-up.

use raddle_analysis::{Cfg, Dominators, Forest, Loop, LoopShape, Loops};
use raddle_base::Result;
use raddle_ir::{Block, Function, LoopHints};
use smallvec::SmallVec;

use crate::control::edges::join_edges;
use crate::manager::pass::Context;

/// An exit edge may leave several loops, and each round sees to one level of them.
const MAX_ROUNDS: usize = 8;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let blocks = function.block_count();
    let mut forest = forest(function, context);
    for height in 0..MAX_ROUNDS as u32 {
        let before = function.block_count();
        let mut shapes = forest.shapes(function);
        shapes.retain(|shape| forest.loops.height(shape.id) == height);
        isolate(function, &forest, shapes.iter_mut());
        if function.block_count() != before {
            forest = Forest::new(function);
        }
    }
    Ok(function.block_count() != blocks)
}

/// The loops, once each has one entry and one latch. The function has changed if it has more blocks.
///
/// The pass must require `Cfg`, `Dominators` and `Loops`, and must not have changed the graph yet.
pub fn forest(function: &mut Function, context: &mut Context) -> Forest {
    let forest = analyses(function, context);
    with_single_edges(function, forest)
}

/// The loops as they are, for a pass that changes no edge.
pub fn analyses(function: &Function, context: &mut Context) -> Forest {
    let (cfg, dominators) = (context.analysis::<Cfg>(function), context.analysis::<Dominators>(function));
    Forest { cfg, dominators, loops: context.analysis::<Loops>(function) }
}

/// As [`forest`], for a pass that has changed the graph.
pub fn with_single_edges(function: &mut Function, forest: Forest) -> Forest {
    let blocks = function.block_count();
    for this in forest.loops.inner_first().filter(|&this| forest.entry_and_latch(this).is_none()) {
        let header = forest.loops.header(this);
        let (latches, entries): (Vec<_>, Vec<_>) =
            forest.cfg.predecessors(header).iter().partition(|&&block| forest.loops.contains(this, block));
        if entries.len() > 1 {
            join_edges(function, &entries, header);
        }
        if latches.len() > 1 {
            join_back_edges(function, &forest, this, &latches);
        }
    }
    if function.block_count() == blocks { forest } else { Forest::new(function) }
}

/// Gives loops, of which none is within another, preheaders and exit blocks of their own, and updates their shapes.
pub fn isolate<'a>(function: &mut Function, forest: &Forest, shapes: impl Iterator<Item = &'a mut LoopShape>) {
    let mut shapes = Vec::from_iter(shapes);
    shapes.iter_mut().for_each(|shape| dedicate_exits(function, forest, shape));
    for shape in shapes {
        // If another of the loops led straight here, its new exit block does now.
        let is_moved = !function.successors(shape.entry).contains(&shape.header);
        if is_moved {
            let leads_here = |block: &&Block| function.successors(**block) == [shape.header];
            shape.entry = *function.successors(shape.entry).iter().find(leads_here).expect("the new exit block");
        }
        if is_moved || function.successors(shape.entry).len() > 1 {
            shape.entry = join_edges(function, &[shape.entry], shape.header);
        }
    }
}

/// Makes sure that only the loop leads to its exit blocks.
pub fn dedicate_exits(function: &mut Function, forest: &Forest, shape: &mut LoopShape) {
    let mut exits = SmallVec::<[_; 4]>::from_iter(shape.exits.iter_mut());
    exits.sort_by_key(|exit| exit.1);
    for edges in exits.chunk_by_mut(|a, b| a.1 == b.1) {
        let target = edges[0].1;
        if forest.cfg.predecessors(target).len() > edges.len() {
            let sources = SmallVec::<[_; 4]>::from_iter(edges.iter().map(|edge| edge.0));
            let exit = match forest.loops.headed_by(target).filter(|&outer| forest.loops.contains(outer, sources[0])) {
                Some(outer) => join_back_edges(function, forest, outer, &sources),
                None => join_edges(function, &sources, target),
            };
            edges.iter_mut().for_each(|edge| edge.1 = exit);
        }
    }
}

/// [`join_edges`] for edges that close a loop. The new latch takes their hints.
pub fn join_back_edges(function: &mut Function, forest: &Forest, this: Loop, latches: &[Block]) -> Block {
    let mut all = LoopHints { must_progress: true, ..LoopHints::default() };
    for &latch in latches {
        let hints = forest.hints(function, this, latch);
        all = LoopHints { must_progress: all.must_progress && hints.must_progress, ..all.and(hints) };
        if hints != LoopHints::default() {
            function.set_loop_hints(function.terminator(latch), LoopHints::default());
        }
    }
    let latch = join_edges(function, latches, forest.loops.header(this));
    function.set_loop_hints(function.terminator(latch), all);
    latch
}
