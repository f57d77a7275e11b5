//! What the search has yet to visit, and in which order.
//!
//! Blocks are taken in reverse post-order. News for an earlier block waits until its last predecessor has been passed:
//! a loop's phis then see all their back edges from the same round, and the loop settles before the search goes on.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use raddle_analysis::Cfg;
use raddle_base::{Id, Table, View};
use raddle_ir::{Block, Function, Value};

raddle_base::id!(
    /// A block's place in reverse post-order.
    Rank, "rank"
);
raddle_base::id!(
    /// A cell of a list of readers.
    Reading, "reading"
);

pub struct Worklist<'a> {
    cfg: &'a Cfg,
    blocks: View<Rank>,
    /// The instructions whose class may be out of date. A block's first visit takes all of its own anyway.
    stale: View<Value>,
    /// The rank after that of the block at hand.
    cursor: u32,
    /// Pairs of ranks: once past the first, go back to the second.
    rewinds: BinaryHeap<Reverse<(u32, u32)>>,
    /// For each value, the instructions whose class rests on its class. Empty where nothing can change twice.
    readers: Table<Value, Reading>,
    readings: Table<Reading, (Value, Reading)>,
}

impl<'a> Worklist<'a> {
    /// A list that holds the entry. It keeps track of who reads the values below `watched`.
    pub fn new(cfg: &'a Cfg, watched: usize) -> Self {
        Self {
            cfg,
            blocks: View::from_iter([Rank(0)]),
            stale: View::empty(watched),
            cursor: 0,
            rewinds: BinaryHeap::new(),
            readers: Table::filled(watched, Reading::NONE),
            readings: Vec::with_capacity(2 * watched).into(),
        }
    }

    /// The next block to visit.
    pub fn next_block(&mut self) -> Option<Block> {
        loop {
            let end = self.rewinds.peek().map_or(self.cfg.order().len(), |Reverse((due, _))| *due as usize + 1);
            if let Some(rank) = self.blocks.next_in(self.cursor as usize..end) {
                self.blocks.remove(rank);
                self.cursor = rank.0 + 1;
                return Some(self.cfg.order()[rank.index()]);
            }
            let Reverse((_, rank)) = self.rewinds.pop()?;
            self.cursor = self.cursor.min(rank);
        }
    }

    /// Asks for a visit of `block`.
    pub fn add_block(&mut self, block: Block) {
        let rank = self.cfg.rank(block);
        if self.blocks.insert(Rank(rank)) && rank < self.cursor {
            let last = self.cfg.predecessors(block).last().map_or(rank, |&last| self.cfg.rank(last));
            self.rewinds.push(Reverse((last.max(self.cursor - 1), rank)));
        }
    }

    /// Asks for the class of an instruction to be found again.
    pub fn add(&mut self, value: Value, block: Block) {
        self.stale.insert(value);
        self.add_block(block);
    }

    /// Whether that was asked for, since the last time.
    #[inline]
    pub fn take(&mut self, value: Value) -> bool {
        let is_stale = self.stale.contains(value);
        self.stale.remove(value);
        is_stale
    }

    /// Notes that the class of `reader` rests on that of `value` or, if it is a terminator, on where it leads.
    #[inline]
    pub fn watch(&mut self, value: Value, reader: Value) {
        if let Some(&rest) = self.readers.get(value) {
            self.readers[value] = self.readings.push((reader, rest));
        }
    }

    /// Adds all who have read `value`. They will say so again if they still need it.
    #[inline]
    pub fn announce(&mut self, function: &Function, value: Value) {
        while let Some(&(reader, rest)) = self.readers.get(value).and_then(|&first| self.readings.get(first)) {
            self.readers[value] = rest;
            self.add(reader, function.block_of(reader).expect("only instructions read"));
        }
    }

    /// Keeps track of no more readers.
    pub fn close(&mut self) {
        (self.readers, self.readings) = Default::default();
    }
}
