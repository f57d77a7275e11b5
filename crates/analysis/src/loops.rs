//! Natural loops. A cycle with several entries is no loop, and is left alone.

use raddle_base::{Groups, Table};
use raddle_ir::Block;

use crate::{Cfg, Dominators};

raddle_base::id!(
    /// A loop. An inner loop has a lower number than the loops around it.
    pub Loop, "loop"
);

/// The loops of a function, and how they nest.
#[derive(PartialEq, Eq, Debug)]
pub struct Loops {
    headers: Table<Loop, Block>,
    parents: Table<Loop, Loop>,
    /// For each loop, the lowest number among it and the loops within it.
    firsts: Table<Loop, Loop>,
    /// For each loop, how many levels of loops are within it.
    heights: Table<Loop, u32>,
    innermost: Table<Block, Loop>,
    own_blocks: Groups<Loop, Block>,
}

impl Loops {
    /// The loops of a graph with this tree.
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let (mut headers, mut parents) = (Table::<Loop, _>::new(), Table::<Loop, _>::new());
        let mut innermost = Table::filled(cfg.block_count(), Loop::NONE);
        // A shortcut from each loop towards the outermost one found around it so far.
        let mut outer = Table::<Loop, Loop>::new();
        let mut pending = Vec::new();
        for &header in dominators.preorder().iter().rev() {
            pending.extend(cfg.predecessors(header).iter().filter(|&&latch| dominators.dominates(header, latch)));
            if pending.is_empty() {
                continue;
            }
            let this = headers.push(header);
            parents.push(Loop::NONE);
            outer.push(this);
            innermost[header] = this;
            while let Some(block) = pending.pop() {
                let Some(mut inner) = innermost[block].some() else {
                    innermost[block] = this;
                    pending.extend(cfg.predecessors(block));
                    continue;
                };
                while outer[inner] != inner {
                    inner = std::mem::replace(&mut outer[inner], this);
                }
                if inner != this {
                    (parents[inner], outer[inner]) = (this, this);
                    pending.extend(cfg.predecessors(headers[inner]));
                }
            }
        }
        Self::renumbered(cfg, &headers, &parents, innermost)
    }

    /// Numbers the loops in post-order, so that those within a loop are one range.
    fn renumbered(
        cfg: &Cfg,
        headers: &Table<Loop, Block>,
        parents: &Table<Loop, Loop>,
        mut innermost: Table<Block, Loop>,
    ) -> Self {
        let mut sizes = Table::<Loop, u32>::filled(headers.len(), 1);
        for (old, parent) in parents.iter().filter_map(|(old, parent)| Some((old, parent.some()?))) {
            sizes[parent] += sizes[old];
        }
        let (mut numbers, mut next_child, mut next_root) = (parents.clone(), sizes.clone(), 0);
        let (mut new_headers, mut new_parents, mut firsts) = (headers.clone(), parents.clone(), parents.clone());
        for old in headers.ids().rev() {
            let next = parents[old].some().map_or(&mut next_root, |parent| &mut next_child[parent]);
            let first = std::mem::replace(next, *next + sizes[old]);
            let new = Loop(first + sizes[old] - 1);
            (numbers[old], next_child[old]) = (new, first);
            (new_headers[new], firsts[new]) = (headers[old], Loop(first));
            new_parents[new] = parents[old].some().map_or(Loop::NONE, |parent| numbers[parent]);
        }
        innermost.items_mut().iter_mut().filter(|old| **old != Loop::NONE).for_each(|old| *old = numbers[*old]);
        let members = Vec::from_iter(cfg.order().iter().filter_map(|&block| Some((innermost[block].some()?, block))));
        let own_blocks = Groups::new(headers.len(), &members);
        let mut heights = Table::filled(headers.len(), 0);
        for (inner, parent) in new_parents.iter().filter_map(|(inner, parent)| Some((inner, parent.some()?))) {
            heights[parent] = u32::max(heights[parent], heights[inner] + 1);
        }
        Self { headers: new_headers, parents: new_parents, firsts, heights, innermost, own_blocks }
    }

    /// Every loop, inner ones first.
    pub fn inner_first(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.headers.ids()
    }

    /// The block through which control enters the loop.
    pub fn header(&self, this: Loop) -> Block {
        self.headers[this]
    }

    /// The loop just around this one.
    pub fn parent(&self, this: Loop) -> Option<Loop> {
        self.parents[this].some()
    }

    /// How many levels of loops are within this one.
    pub fn height(&self, this: Loop) -> u32 {
        self.heights[this]
    }

    /// The loop whose header `block` is.
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.around(block).filter(|&this| self.headers[this] == block)
    }

    /// The innermost loop that `block` is in.
    pub fn around(&self, block: Block) -> Option<Loop> {
        self.innermost.get(block)?.some()
    }

    /// The loop and all loops within it, inner ones first.
    pub fn nest(&self, this: Loop) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        (self.firsts[this].0..this.0 + 1).map(Loop)
    }

    /// Whether `block` is in the loop, or in one within it. A block that was made since is in none.
    pub fn contains(&self, this: Loop, block: Block) -> bool {
        self.around(block).is_some_and(|inner| (self.firsts[this]..=this).contains(&inner))
    }

    /// The blocks of the loop that are in no loop within it, in reverse post-order.
    pub fn own_blocks(&self, this: Loop) -> &[Block] {
        &self.own_blocks[this]
    }
}
