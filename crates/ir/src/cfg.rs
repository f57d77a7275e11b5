//! The control-flow graph and its dominator tree. They live here because the verifier needs them.

use raddle_base::{Groups, Table, View};

use crate::{Block, Function};

/// The blocks that the entry reaches, in an order where only back edges lead to earlier blocks.
///
/// A branch's first successor comes before its second.
pub fn reverse_post_order(function: &Function) -> Vec<Block> {
    order_of(function.block_count(), |block| function.successors(block))
}

fn order_of<'g>(block_count: usize, successors_of: impl Fn(Block) -> &'g [Block]) -> Vec<Block> {
    let mut order = Vec::with_capacity(block_count);
    let mut seen = View::empty(block_count);
    let mut path = vec![(Block::ENTRY, successors_of(Block::ENTRY).iter())];
    seen.insert(Block::ENTRY);
    while let Some((block, successors)) = path.last_mut() {
        match successors.rfind(|&&successor| seen.insert(successor)) {
            Some(&successor) => path.push((successor, successors_of(successor).iter())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

/// The reachable blocks and their predecessors.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Cfg {
    order: Vec<Block>,
    ranks: Table<Block, u32>,
    predecessors: Groups<Block, Block>,
}

const UNREACHABLE: u32 = u32::MAX;

impl Cfg {
    /// The graph of `function`.
    pub fn new(function: &Function) -> Self {
        Self::of_graph(function.block_count(), |block| function.successors(block))
    }

    /// Any graph that starts at [`Block::ENTRY`]. The dominators of a reversed one are post-dominators.
    pub fn of_graph<'g>(block_count: usize, successors: impl Fn(Block) -> &'g [Block]) -> Self {
        let order = order_of(block_count, &successors);
        let mut ranks = Table::filled(block_count, UNREACHABLE);
        let mut last_source = Table::filled(block_count, Block::NONE);
        let mut edges = Vec::with_capacity(order.len() * 2);
        for (&block, rank) in order.iter().zip(0..) {
            ranks[block] = rank;
            for &successor in successors(block) {
                if std::mem::replace(&mut last_source[successor], block) != block {
                    edges.push((successor, block));
                }
            }
        }
        Self { order, ranks, predecessors: Groups::new(block_count, &edges) }
    }

    /// One more than the highest block, reachable or not.
    pub fn block_count(&self) -> usize {
        self.ranks.len()
    }

    /// The reachable blocks, in reverse post-order.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The index of a reachable block in [`Self::order`].
    #[inline]
    pub fn rank(&self, block: Block) -> u32 {
        self.ranks[block]
    }

    /// Whether the entry reaches `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.ranks[block] != UNREACHABLE
    }

    /// The distinct reachable blocks that lead to `block`, in reverse post-order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// The blocks that may run more than once, in loops and in irreducible cycles.
    pub fn blocks_in_cycles(&self) -> View<Block> {
        // Kosaraju's second pass: in reverse post-order, what reaches a block and is not claimed yet is its component.
        let count = self.block_count();
        let (mut component, mut repeated) = (Table::filled(count, Block::NONE), View::empty(count));
        let mut pending = Vec::new();
        for &root in self.order() {
            if component[root] == Block::NONE {
                component[root] = root;
                pending.push(root);
            }
            while let Some(block) = pending.pop() {
                for &predecessor in self.predecessors(block) {
                    if component[predecessor] == Block::NONE {
                        component[predecessor] = root;
                        pending.push(predecessor);
                    }
                    if component[predecessor] == root {
                        repeated.insert(predecessor);
                    }
                }
            }
        }
        repeated
    }
}

/// The dominator tree of the reachable blocks.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Dominators {
    nodes: Table<Block, Node>,
    preorder: Vec<Block>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
struct Node {
    parent: Block,
    depth: u32,
    /// The node's subtree is `preorder[start..start + size]`.
    start: u32,
    size: u32,
}

impl Dominators {
    /// The tree of `cfg`, by the iteration of Cooper, Harvey and Kennedy.
    pub fn new(cfg: &Cfg) -> Self {
        let mut parents = vec![UNREACHABLE; cfg.order.len()];
        parents[0] = 0;
        // The first sweep sees only forward edges. If each other edge then leads to a dominator, as in any reducible
        // graph, none of them can change the tree.
        sweep(cfg, &mut parents);
        let tree = Self::from_parents(cfg, &parents);
        let is_settled = |&block: &Block| {
            let mut retreating =
                cfg.predecessors(block).iter().rev().take_while(|&&from| cfg.rank(from) >= cfg.rank(block));
            retreating.all(|&from| tree.dominates(block, from))
        };
        if cfg.order.iter().all(is_settled) {
            return tree;
        }
        while sweep(cfg, &mut parents) {}
        Self::from_parents(cfg, &parents)
    }

    fn from_parents(cfg: &Cfg, parents: &[u32]) -> Self {
        let mut sizes = vec![1; parents.len()];
        for rank in (1..parents.len()).rev() {
            sizes[parents[rank] as usize] += sizes[rank];
        }
        let mut nodes =
            Table::filled(cfg.ranks.len(), Node { parent: Block::NONE, depth: 0, start: u32::MAX, size: 0 });
        let mut preorder = vec![Block::ENTRY; parents.len()];
        let mut next_child = vec![1; parents.len()];
        nodes[Block::ENTRY] = Node { parent: Block::NONE, depth: 0, start: 0, size: sizes[0] };
        for (rank, &block) in cfg.order.iter().enumerate().skip(1) {
            let parent_rank = parents[rank] as usize;
            let (parent, start) = (cfg.order[parent_rank], next_child[parent_rank]);
            next_child[parent_rank] += sizes[rank];
            next_child[rank] = start + 1;
            nodes[block] = Node { parent, depth: nodes[parent].depth + 1, start, size: sizes[rank] };
            preorder[start as usize] = block;
        }
        Self { nodes, preorder }
    }

    /// The immediate dominator: none for the entry.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent.some()
    }

    /// The number of strict dominators.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block].depth
    }

    /// Whether every path to `block` passes `dominator`. A block dominates itself; false if either is unreachable.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (dominator, block) = (&self.nodes[dominator], &self.nodes[block]);
        block.start.wrapping_sub(dominator.start) < dominator.size
    }

    /// The reachable blocks, each before its subtree. Siblings keep their reverse post-order.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }
}

/// Improves, for each rank, the rank of the immediate dominator. Says whether any changed.
fn sweep(cfg: &Cfg, parents: &mut [u32]) -> bool {
    // A block that this visit already climbed through lies under the running answer: climbing on would be quadratic.
    let mut climbed = vec![0; parents.len()];
    let mut changed = false;
    for (rank, &block) in cfg.order.iter().enumerate().skip(1) {
        let mut common = UNREACHABLE;
        for &predecessor in cfg.predecessors(block) {
            let mut other = cfg.rank(predecessor);
            if parents[other as usize] == UNREACHABLE {
                continue;
            }
            if common == UNREACHABLE {
                common = other;
            }
            while other != common {
                if other < common {
                    common = parents[common as usize];
                } else if std::mem::replace(&mut climbed[other as usize], rank) == rank {
                    break;
                } else {
                    other = parents[other as usize];
                }
            }
        }
        changed |= std::mem::replace(&mut parents[rank], common) != common;
    }
    changed
}
