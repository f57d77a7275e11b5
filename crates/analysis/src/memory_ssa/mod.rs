//! Memory as one SSA variable: each write makes a new *state* of it, and states meet in phis.
//!
//! This says only where writes lie. Which of them matter to a location is for [`Clobbers`] to find.
//!
//! A pass may keep it while it edits. A write that is removed stops no walk any more, and a read may move anywhere.
//! A write that is added or moved is not seen at its new place: the pass answers for that itself.

mod clobbers;

pub use clobbers::Clobbers;
use raddle_base::{Id, Table, View};
use raddle_ir::{Block, Effects, Function, OpcodeSet, Properties, Value};

use crate::{Cfg, Dominators, Loops};

raddle_base::id!(
    /// The contents of all memory, from one write or join to the next. It has a higher number than those that dominate
    /// it.
    pub MemoryState, "m"
);

impl MemoryState {
    /// Memory as the function finds it.
    pub const ENTRY: Self = Self(0);
}

/// What makes a [`MemoryState`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum MemoryDefinition {
    /// The caller.
    Entry,
    /// An instruction that may write: barriers, volatile loads and calls are among them.
    Write(Value),
    /// The start of a block that is entered with different states.
    Phi(Block),
}

/// The state of memory at each access, and at both ends of each block.
#[derive(PartialEq, Eq, Debug)]
pub struct MemorySsa {
    states: Table<MemoryState, Node>,
    /// For a read, the state that it sees. For a write, the state that it makes.
    accesses: Table<Value, MemoryState>,
    blocks: Table<Block, BlockStates>,
    /// The operands of all phis.
    incoming: Vec<(Block, MemoryState)>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
struct Node {
    definition: MemoryDefinition,
    /// The nearest state that dominates it.
    previous: MemoryState,
    /// The places of those that it dominates, itself first, in a preorder of the tree that `previous` makes.
    subtree: (u32, u32),
    /// A phi's range of `incoming`.
    operands: (u32, u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
struct BlockStates {
    start: MemoryState,
    end: MemoryState,
    /// The block's place in reverse post-order.
    rank: u32,
}

const MAY_ACCESS: OpcodeSet = OpcodeSet::having(Properties::READS.with(Properties::WRITES).with(Properties::CALLS));

impl MemorySsa {
    /// The states of `function`, found in one sweep.
    pub fn new(function: &Function, cfg: &Cfg, dominators: &Dominators, loops: &Loops) -> Self {
        let unknown = BlockStates { start: MemoryState::NONE, end: MemoryState::NONE, rank: u32::MAX };
        let candidates = function.view(&MAY_ACCESS);
        // The table ends at the last access, so that a constant which is made later leaves the result equal.
        let access_count = candidates.iter().last().map_or(0, |last| last.index() + 1);
        let mut this = Self {
            states: Table::new(),
            accesses: Table::filled(access_count, MemoryState::NONE),
            blocks: Table::filled(function.block_count(), unknown),
            incoming: Vec::new(),
        };
        this.define(MemoryDefinition::Entry, MemoryState::ENTRY);
        let writing_headers = writing_headers(function, &candidates, loops);
        for &block in cfg.order() {
            // The back edges of a loop that writes nothing bring no news. Any other edge from a later block may.
            let is_silent = |from| !writing_headers.contains(block) && dominators.dominates(block, from);
            let above = dominators.parent(block).map_or(MemoryState::ENTRY, |parent| this.at_end(parent));
            let start = if cfg.predecessors(block).iter().all(|&from| this.at_end(from) == above || is_silent(from)) {
                above
            } else {
                this.define(MemoryDefinition::Phi(block), above)
            };
            let mut end = start;
            for value in function.insts(block).filter(|&value| candidates.contains(value)) {
                if function.effects(value).contains(Effects::WRITES) {
                    end = this.define(MemoryDefinition::Write(value), end);
                }
                this.accesses[value] = end;
            }
            this.blocks[block] = BlockStates { start, end, rank: cfg.rank(block) };
        }
        this.connect_phis(cfg);
        this.measure_subtrees();
        this
    }

    fn define(&mut self, definition: MemoryDefinition, previous: MemoryState) -> MemoryState {
        self.states.push(Node { definition, previous, subtree: (0, 1), operands: (0, 0) })
    }

    fn connect_phis(&mut self, cfg: &Cfg) {
        for (_, node) in self.states.iter_mut() {
            if let MemoryDefinition::Phi(block) = node.definition {
                let start = self.incoming.len() as u32;
                self.incoming.extend(cfg.predecessors(block).iter().map(|&from| (from, self.blocks[from].end)));
                node.operands = (start, self.incoming.len() as u32);
            }
        }
    }

    fn measure_subtrees(&mut self) {
        // First each range is relative to its parent's start. Children take their room as they are met.
        for state in self.states.ids().skip(1).rev() {
            let (size, parent) = (self.states[state].subtree.1, self.states[state].previous);
            let start = self.states[parent].subtree.1;
            self.states[parent].subtree.1 += size;
            self.states[state].subtree = (start, start + size);
        }
        for state in self.states.ids().skip(1) {
            let base = self.states[self.states[state].previous].subtree.0;
            let (start, end) = self.states[state].subtree;
            self.states[state].subtree = (base + start, base + end);
        }
    }

    /// What makes a state.
    #[inline]
    pub fn definition(&self, state: MemoryState) -> MemoryDefinition {
        self.states[state].definition
    }

    /// The nearest state that dominates `state`: the one that a write changes, or that ends a phi's immediate
    /// dominator.
    #[inline]
    pub fn previous(&self, state: MemoryState) -> MemoryState {
        self.states[state].previous
    }

    /// A phi's predecessors in reverse post-order, each with its state. Other states have none.
    #[inline]
    pub fn incoming(&self, state: MemoryState) -> &[(Block, MemoryState)] {
        let (start, end) = self.states[state].operands;
        &self.incoming[start as usize..end as usize]
    }

    /// Whether every path to `state` passes `dominator`. A state dominates itself.
    #[inline]
    pub fn dominates(&self, dominator: MemoryState, state: MemoryState) -> bool {
        let (start, end) = self.states[dominator].subtree;
        (start..end).contains(&self.states[state].subtree.0)
    }

    /// The state just before an access or a call, where it stood when this was built. A newer instruction has none.
    #[inline]
    pub fn before(&self, access: Value) -> Option<MemoryState> {
        let after = self.after(access)?;
        Some(if self.definition(after) == MemoryDefinition::Write(access) { self.previous(after) } else { after })
    }

    /// The state just after it: a new one, if it may write.
    #[inline]
    pub fn after(&self, access: Value) -> Option<MemoryState> {
        self.accesses.get(access)?.some()
    }

    /// The state at the start of a block that was there when this was built: its phi, if it has one.
    #[inline]
    pub fn at_start(&self, block: Block) -> MemoryState {
        self.blocks[block].start
    }

    /// The state at the end of such a block.
    #[inline]
    pub fn at_end(&self, block: Block) -> MemoryState {
        self.blocks[block].end
    }

    /// The block in which a state is made.
    pub fn block_of(&self, function: &Function, state: MemoryState) -> Option<Block> {
        match self.definition(state) {
            MemoryDefinition::Entry => Some(Block::ENTRY),
            MemoryDefinition::Write(write) => function.block_of(write),
            MemoryDefinition::Phi(block) => Some(block),
        }
    }

    /// Whether `block` comes before `other` in reverse post-order. A block that was made since comes last.
    fn precedes(&self, block: Block, other: Block) -> bool {
        self.blocks.get(block).is_some_and(|states| states.rank < self.blocks[other].rank)
    }
}

/// The headers of the loops in which something may write.
fn writing_headers(function: &Function, candidates: &View<Value>, loops: &Loops) -> View<Block> {
    let mut headers = View::default();
    if loops.inner_first().next().is_none() {
        return headers;
    }
    for write in candidates.iter().filter(|&value| function.effects(value).contains(Effects::WRITES)) {
        let mut around = function.block_of(write).and_then(|block| loops.around(block));
        while let Some(this) = around.filter(|&this| headers.insert(loops.header(this))) {
            around = loops.parent(this);
        }
    }
    headers
}
