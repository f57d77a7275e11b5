//! Leads edges past blocks that only jump on, or that only gather values for the phis of the next.

use raddle_ir::{Block, Opcode, Value};
use smallvec::SmallVec;

use super::{MAX_JOINED_EDGES, Simplifier};

impl Simplifier<'_> {
    pub(super) fn skip_empty(&mut self, block: Block) -> bool {
        let mut changed = false;
        for index in 0..self.function.successors(block).len() {
            let empty = self.function.successors(block)[index];
            if let Some(target) = self.forwards_to(empty) {
                changed |= self.skip(block, index, target);
            }
        }
        changed
    }

    /// Where `block` jumps, if it does nothing else, and has no part to play in a loop.
    fn forwards_to(&self, block: Block) -> Option<Block> {
        let function = &*self.function;
        let &[target] = function.successors(block) else { return None };
        let is_empty = function.opcode(function.first(block)?) == Opcode::Jump || self.funnels.contains(block);
        // A latch that several edges lead to is where threads meet before the next iteration.
        let serves_loop = self.headers.contains(target)
            && if self.latches.contains(block) { self.edges[block] > 1 } else { self.options.keeps_loops };
        (is_empty && !serves_loop && !self.headers.contains(block)).then_some(target)
    }

    /// Leads an edge of `block` past the empty block at its end, unless the phis of `target` need that.
    fn skip(&mut self, block: Block, index: usize, target: Block) -> bool {
        let terminator = self.function.terminator(block);
        let empty = self.function.targets(terminator)[index];
        let has_phis = |block| self.function.phis(block).next().is_some();
        if (has_phis(target) || has_phis(empty)) && !self.hand_over(block, empty, target) {
            return false;
        }
        self.function.targets_mut(terminator)[index] = target;
        self.inherit_edge(block, empty);
        self.edges[target] += 1;
        self.edges[empty] -= 1;
        if self.edges[empty] == 0 {
            self.delete(empty);
        } else if self.funnels.contains(empty) && !self.function.targets(terminator).contains(&empty) {
            self.function.remove_predecessor(empty, block);
        }
        true
    }

    /// Has the phis of `target` take from `block` what they get from it by way of `empty`, if they can.
    fn hand_over(&mut self, block: Block, empty: Block, target: Block) -> bool {
        let function = &*self.function;
        let successors = function.successors(block);
        if successors.len() > MAX_JOINED_EDGES as usize || !self.is_searchable(empty) || !self.is_searchable(target) {
            return false;
        }
        let passed = |phi| {
            let value = function.incoming_from(phi, empty)?;
            let is_own = function.block_of(value) == Some(empty);
            Some((phi, if is_own { function.incoming_from(value, block)? } else { value }))
        };
        let Some(passed) = function.phis(target).map(passed).collect::<Option<SmallVec<[(Value, Value); 8]>>>() else {
            return false;
        };
        if successors.contains(&target) {
            return passed.iter().all(|&(phi, value)| function.incoming_from(phi, block) == Some(value));
        }
        passed.into_iter().for_each(|(phi, value)| self.function.add_incoming(phi, block, value));
        true
    }
}
