//! The order of blocks in a back end's text: reverse post-order, but with the blocks of each loop together.
//!
//! A loop then runs from its header to its last latch with no jump around the code that follows it. Every block still
//! comes after those that dominate it.

use raddle_base::{Groups, Id};
use raddle_ir::{Block, Function};

use crate::{Cfg, Dominators, Loop, Loops};

/// The reachable blocks.
pub fn arrange(function: &Function, cfg: &Cfg) -> Vec<Block> {
    let leads_back = |&block: &Block| function.successors(block).iter().any(|&to| cfg.rank(to) <= cfg.rank(block));
    if !cfg.order().iter().any(leads_back) {
        return cfg.order().to_vec();
    }
    around_loops(cfg, &Loops::new(cfg, &Dominators::new(cfg)))
}

/// The same, where the loops are known.
pub fn around_loops(cfg: &Cfg, loops: &Loops) -> Vec<Block> {
    let headed_by = |block| loops.around(block).filter(|&this| loops.header(this) == block);
    // A header stands for its whole loop, among the blocks of the loop around that. The function is one more loop.
    let whole = Loop::new(loops.inner_first().count());
    let level = |block| headed_by(block).map_or(loops.around(block), |this| loops.parent(this)).unwrap_or(whole);
    let members =
        Groups::new(whole.index() + 1, &Vec::from_iter(cfg.order().iter().map(|&block| (level(block), block))));

    let mut order = Vec::with_capacity(cfg.order().len());
    let mut pending = Vec::from_iter(members[whole].iter().rev());
    while let Some(&block) = pending.pop() {
        order.push(block);
        pending.extend(headed_by(block).iter().flat_map(|&this| members[this].iter().rev()));
    }
    order
}
