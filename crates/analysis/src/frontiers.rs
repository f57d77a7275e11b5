//! Dominance frontiers: where a block's dominance ends, and so where its definitions meet others.

use raddle_base::{Groups, Table};
use raddle_ir::Block;

use crate::{Cfg, Dominators};

/// The dominance frontier of each block.
#[derive(PartialEq, Eq, Debug)]
pub struct Frontiers(Groups<Block, Block>);

impl Frontiers {
    pub(crate) fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut pairs = Vec::new();
        let mut latest = Table::filled(cfg.block_count(), Block::NONE);
        for &join in cfg.order().iter().filter(|&&block| cfg.predecessors(block).len() > 1) {
            for &predecessor in cfg.predecessors(join) {
                let chain = std::iter::successors(Some(predecessor), |&block| dominators.parent(block));
                let below = chain.take_while(|&block| Some(block) != dominators.parent(join));
                let new = below.take_while(|&block| std::mem::replace(&mut latest[block], join) != join);
                pairs.extend(new.map(|block| (block, join)));
            }
        }
        Self(Groups::new(cfg.block_count(), &pairs))
    }

    /// The blocks that `block` does not strictly dominate, though it dominates a predecessor of each. They stand in
    /// reverse post-order.
    pub fn of(&self, block: Block) -> &[Block] {
        &self.0[block]
    }
}
