//! The parts of a loop that transformations speak of: its entry, its latch, its blocks and its exits.

use std::rc::Rc;

use raddle_ir::{Block, Function, LoopHints, Value};
use smallvec::SmallVec;

use crate::{Cfg, Dominators, Loop, Loops};

/// A loop with more levels of loops within it has no shape. So each block is in few shapes, and a pass that walks
/// every shape stays linear.
const MAX_HEIGHT: u32 = 7;

/// The loops of a function, with the analyses that they rest on.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Forest {
    pub cfg: Rc<Cfg>,
    pub dominators: Rc<Dominators>,
    pub loops: Rc<Loops>,
}

/// A loop with one way in and one way back, and no cycle within it that is not a loop. `loop-simplify` gives every
/// loop the first two.
#[derive(Clone, Debug)]
pub struct LoopShape {
    /// The loop.
    pub id: Loop,
    /// The one block outside that leads to the header. It is a *preheader* if it leads nowhere else.
    pub entry: Block,
    /// The block that dominates the others.
    pub header: Block,
    /// The one block within that leads to the header.
    pub latch: Block,
    /// Its blocks, with those of inner loops, in reverse post-order.
    pub blocks: Vec<Block>,
    /// The distinct edges that leave it, in the order of their sources.
    pub exits: SmallVec<[(Block, Block); 2]>,
}

impl Forest {
    /// The loops of a function whose cached analyses no longer hold.
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        Self { cfg: cfg.into(), dominators: dominators.into(), loops: loops.into() }
    }

    /// The shapes of the loops that have one, inner ones first.
    pub fn shapes(&self, function: &Function) -> Vec<LoopShape> {
        self.loops.inner_first().filter_map(|this| self.shape(function, this)).collect()
    }

    /// The shape of a loop, if it has one.
    pub fn shape(&self, function: &Function, id: Loop) -> Option<LoopShape> {
        let Self { cfg, dominators, loops } = self;
        let (entry, latch) = self.entry_and_latch(id).filter(|_| loops.height(id) <= MAX_HEIGHT)?;
        let mut blocks = Vec::from_iter(loops.nest(id).flat_map(|inner| loops.own_blocks(inner)).copied());
        blocks.sort_unstable_by_key(|&block| cfg.rank(block));
        let mut exits = SmallVec::<[_; 2]>::new();
        for &block in &blocks {
            for &successor in function.successors(block) {
                if !loops.contains(id, successor) {
                    exits.push((block, successor));
                } else if cfg.rank(successor) <= cfg.rank(block) && !dominators.dominates(successor, block) {
                    return None;
                }
            }
        }
        exits.sort_unstable_by_key(|&(from, to)| (cfg.rank(from), to));
        exits.dedup();
        Some(LoopShape { id, entry, header: loops.header(id), latch, blocks, exits })
    }

    /// The predecessors of a loop's header, if just one is outside the loop and just one within.
    pub fn entry_and_latch(&self, this: Loop) -> Option<(Block, Block)> {
        // In reverse post-order the one outside comes first.
        let &[entry, latch] = self.cfg.predecessors(self.loops.header(this)) else { return None };
        Some((entry, latch))
    }

    /// Whether `value` is defined outside the loop.
    pub fn is_invariant(&self, function: &Function, this: Loop, value: Value) -> bool {
        function.block_of(value).is_none_or(|block| !self.loops.contains(this, block))
    }

    /// The hints that the terminator of `latch` has for this loop: none if it closes an inner loop too.
    pub fn hints(&self, function: &Function, this: Loop, latch: Block) -> LoopHints {
        let closes_inner = |&successor: &Block| {
            self.loops.headed_by(successor).is_some_and(|inner| inner < this && self.loops.contains(inner, latch))
        };
        match function.successors(latch).iter().any(closes_inner) {
            true => LoopHints::default(),
            false => function.loop_hints(function.terminator(latch)),
        }
    }
}

impl LoopShape {
    /// The instructions of the loop, each after those that dominate it.
    pub fn insts<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = Value> + 'a {
        self.blocks.iter().flat_map(|&block| function.insts(block))
    }

    /// How often a profile saw it run each time that it was entered: zero if it never was.
    pub fn measured_trips(&self, function: &Function) -> Option<f32> {
        let heat = |block| function.origin(function.terminator(block)).heat.get();
        let (rounds, entries) = (heat(self.header)?, heat(self.entry)?);
        // The branches around it may be copies of its own, with all of its heat. What follows them is not.
        let only_successor =
            |&block: &Block| Some(function.successors(block)).filter(|all| all.len() == 1).map(|all| all[0]);
        let leaving = |exit: Block| {
            std::iter::successors(Some(exit), only_successor).take(4).filter_map(heat).fold(rounds, f32::min)
        };
        let entries = entries.min(self.exits.iter().map(|exit| leaving(exit.1)).sum());
        Some(if rounds == 0.0 { 0.0 } else { rounds / entries })
    }

    /// What a phi of the header is in the first iteration, and in the one after this.
    pub fn start_and_next(&self, function: &Function, phi: Value) -> (Value, Value) {
        let (first, second) = (function.operand(phi, 0), function.operand(phi, 1));
        if function.targets(phi)[0] == self.latch { (second, first) } else { (first, second) }
    }
}
