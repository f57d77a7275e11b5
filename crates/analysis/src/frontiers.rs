//! Dominance frontiers: where a block's dominance ends, and so where its definitions meet others.
//!
//! A block's frontier is mostly its children's, less a few blocks. So frontiers are sorted lists that share their
//! tails, and a nest of loops takes linear space, although each block's frontier has all the headers around it.

use raddle_base::Table;
use raddle_ir::Block;

use crate::{Cfg, Dominators};

raddle_base::id!(
    /// A list of blocks, by its first cell.
    List, "list"
);

/// The dominance frontier of each block.
#[derive(PartialEq, Eq, Debug)]
pub struct Frontiers {
    lists: Table<Block, List>,
    cells: Table<List, (Member, List)>,
}

/// A block, after its depth in the dominator tree. Lists are in falling order of this.
type Member = (u32, Block);

impl Frontiers {
    /// The frontiers of a graph with this tree.
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut this = Self { lists: Table::filled(cfg.block_count(), List::NONE), cells: Table::new() };
        let mut joins = Vec::from_iter(
            cfg.order()
                .iter()
                .filter(|&&block| cfg.predecessors(block).len() > 1)
                .map(|&join| (dominators.depth(join), join)),
        );
        joins.sort_unstable();
        for member in joins {
            for &predecessor in cfg.predecessors(member.1) {
                this.lists[predecessor] = this.cells.push((member, this.lists[predecessor]));
            }
        }
        let mut front = Vec::new();
        for &block in dominators.preorder().iter().rev() {
            // Of the blocks that its subtree has edges to, it strictly dominates just those that are deeper than it.
            while let Some(&((depth, _), rest)) = this.cells.get(this.lists[block])
                && depth > dominators.depth(block)
            {
                this.lists[block] = rest;
            }
            if let Some(parent) = dominators.parent(block) {
                this.lists[parent] = this.merge(this.lists[parent], this.lists[block], &mut front);
            }
        }
        this
    }

    /// The union of two lists. Only what comes before their common tail is copied.
    fn merge(&mut self, mut a: List, mut b: List, front: &mut Vec<Member>) -> List {
        while let (Some(&(first, after_a)), Some(&(second, after_b))) = (self.cells.get(a), self.cells.get(b))
            && a != b
        {
            front.push(first.max(second));
            (a, b) = (if first >= second { after_a } else { a }, if second >= first { after_b } else { b });
        }
        front.drain(..).rev().fold(a.some().unwrap_or(b), |rest, member| self.cells.push((member, rest)))
    }

    /// The blocks that `block` does not strictly dominate, though it dominates a predecessor of each.
    ///
    /// Those that are deepest in the dominator tree come first.
    pub fn of(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(self.cells.get(self.lists[block]), |&&(_, rest)| self.cells.get(rest))
            .map(|((_, block), _)| *block)
    }
}
