//! Simplifies the control-flow graph: folds branches whose outcome is known, skips empty blocks, merges straight
//! lines, and turns a small `if` into selects.
//!
//! ```text
//! b0: br c, b1, b2                    b0: y = add x, 1
//! b1: y = add x, 1; br b2     =>          z = select c, y, x
//! b2: z = phi [b1, y], [b0, x]
//! ```
//!
//! No code is duplicated, and only code with no effect at all is speculated, so no convergent operation gains or
//! loses a control dependence.

use raddle_analysis::Cfg;
use raddle_base::{Result, Table};
use raddle_ir::{Block, Builder, Effects, Flags, Function, Inst, IntPredicate, Opcode, Type, Value};
use smallvec::SmallVec;

use super::{remove_unreachable, taken_successor};
use crate::manager::pass::Context;

/// Each round can collapse one more level of nested branches.
const MAX_ROUNDS: usize = 8;
/// Finding an edge's operand in a phi is a linear search, so joins of more edges than this are left alone.
const MAX_JOINED_EDGES: u32 = 64;
const MAX_SELECTS: usize = 8;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let order = context.analysis::<Cfg>(function).order().to_vec();
    Ok(simplify(function, order, context.option("speculate")))
}

/// Simplifies a function whose blocks stand in `order`, and speculates up to the cost of `budget` for each `if`.
pub fn simplify(function: &mut Function, mut order: Vec<Block>, budget: u32) -> bool {
    for round in 0..MAX_ROUNDS {
        let mut edges = Table::filled(function.block_count(), 0);
        edges[Block::ENTRY] = 1;
        order.iter().flat_map(|&block| function.successors(block)).for_each(|&successor| edges[successor] += 1);
        let mut simplifier = Simplifier { function, edges, budget };
        if !order.iter().fold(false, |changed, &block| changed | simplifier.block(block)) {
            return round > 0;
        }
        order = remove_unreachable(function);
    }
    true
}

struct Simplifier<'f> {
    function: &'f mut Function,
    /// The number of edges into each block. Those from blocks that have just become unreachable may still count.
    edges: Table<Block, u32>,
    budget: u32,
}

impl Simplifier<'_> {
    fn block(&mut self, block: Block) -> bool {
        let mut changed = false;
        while self.edges[block] > 0
            && (self.merge_successor(block)
                || self.fold_terminator(block)
                || self.skip_empty(block)
                || self.flatten_if(block))
        {
            changed = true;
        }
        changed
    }

    /// Appends a successor that only this block's jump leads to.
    fn merge_successor(&mut self, block: Block) -> bool {
        let function = &mut *self.function;
        let &[successor] = function.successors(block) else { return false };
        if successor == block || self.edges[successor] != 1 {
            return false;
        }
        function.remove(function.terminator(block));
        while let Some(first) = function.first(successor) {
            match function.opcode(first) {
                Opcode::Phi => function.replace(first, function.operand(first, 0)),
                _ => function.move_tail(first, block),
            }
        }
        self.edges[successor] = 0;
        true
    }

    fn fold_terminator(&mut self, block: Block) -> bool {
        let function = &mut *self.function;
        let terminator = function.terminator(block);
        if !matches!(function.opcode(terminator), Opcode::Branch | Opcode::Switch) {
            return false;
        }
        let (condition, targets) = (function.operand(terminator, 0), function.targets(terminator));
        // Control never gets to a block that starts with `unreachable`, so an edge to one does not count.
        let is_possible =
            |target: &&Block| function.first(**target).map(|first| function.opcode(first)) != Some(Opcode::Unreachable);
        let first = *targets.iter().find(is_possible).unwrap_or(&targets[0]);
        let all_alike = targets.iter().filter(is_possible).all(|&target| target == first);
        if let Some(taken) =
            taken_successor(function, function.operands(terminator), targets).or(all_alike.then_some(first))
        {
            self.jump_instead(block, taken);
            return true;
        }
        let &[first, second] = targets else { return false };
        let negated = |value| {
            let is_not =
                function.opcode(value) == Opcode::Xor && function.as_constant(function.operand(value, 1)) == Some(1);
            is_not.then(|| function.operand(value, 0))
        };
        let positive = if function.opcode(terminator) == Opcode::Switch {
            let case = function.operand(terminator, 1);
            Builder::before(function, terminator).icmp(IntPredicate::Eq, condition, case)
        } else if let Some(positive) = negated(condition).filter(|&positive| negated(positive).is_none()) {
            // In a loop that has just died, negations may form a cycle: stripping only a last one always ends.
            positive
        } else {
            return false;
        };
        let branch = function.with_targets(Inst::new(Opcode::Branch, Type::VOID, [positive]), [second, first]);
        function.set_inst(terminator, branch.with_flags(function.inst(terminator).flags));
        true
    }

    /// Replaces the terminator of `block` with a jump to one of its successors.
    fn jump_instead(&mut self, block: Block, kept: Block) {
        let terminator = self.function.terminator(block);
        let mut dropped = SmallVec::<[Block; 2]>::from_slice(self.function.targets(terminator));
        dropped.iter().for_each(|&successor| self.edges[successor] -= 1);
        dropped.sort_unstable();
        dropped.dedup();
        for successor in dropped.into_iter().filter(|&successor| successor != kept) {
            self.function.remove_predecessor(successor, block);
        }
        self.set_jump(terminator, kept);
    }

    fn set_jump(&mut self, terminator: Value, target: Block) {
        let jump = self.function.with_targets(Inst::new(Opcode::Jump, Type::VOID, []), [target]);
        self.function.set_inst(terminator, jump.with_flags(self.function.inst(terminator).flags));
        self.edges[target] += 1;
    }

    /// Leads edges past blocks that only jump on. One that leads to phis stays: it is where their moves will go.
    fn skip_empty(&mut self, block: Block) -> bool {
        let terminator = self.function.terminator(block);
        let mut changed = false;
        for index in 0..self.function.targets(terminator).len() {
            let empty = self.function.targets(terminator)[index];
            // Asking that the target is not empty too ends the search in a cycle of empty blocks.
            let is_plain =
                |target: &Block| self.function.phis(*target).next().is_none() && self.only_jumps_to(*target).is_none();
            let Some(target) = self.only_jumps_to(empty).filter(is_plain) else { continue };
            self.function.targets_mut(terminator)[index] = target;
            inherit_edge(self.function, terminator, empty);
            self.edges[target] += 1;
            self.edges[empty] -= 1;
            if self.edges[empty] == 0 {
                self.edges[target] -= 1;
                self.function.clear_block(empty);
            }
            changed = true;
        }
        changed
    }

    fn only_jumps_to(&self, block: Block) -> Option<Block> {
        let first = self.function.first(block)?;
        (self.function.opcode(first) == Opcode::Jump).then(|| self.function.targets(first)[0])
    }

    /// Runs both arms of a cheap `if` or `if`-`else`, and selects between their values.
    fn flatten_if(&mut self, block: Block) -> bool {
        let branch = self.function.terminator(block);
        let (Opcode::Branch, &[if_true, if_false]) = (self.function.opcode(branch), self.function.targets(branch))
        else {
            return false;
        };
        // For each outcome, the block from which control comes to the join.
        let (join, sources) = match [if_true, if_false].map(|arm| self.cheap_arm(arm).filter(|_| arm != block)) {
            [Some(join), Some(other)] if join == other => (join, [if_true, if_false]),
            [Some(join), _] if join == if_false => (join, [if_true, block]),
            [_, Some(join)] if join == if_true => (join, [block, if_false]),
            _ => return false,
        };
        let function = &mut *self.function;
        if self.edges[join] > MAX_JOINED_EDGES {
            return false;
        }
        let choice =
            |phi| Some((phi, function.incoming_from(phi, sources[0])?, function.incoming_from(phi, sources[1])?));
        let choices = SmallVec::<[_; 8]>::from_iter(function.phis(join).filter_map(choice));
        if choices.iter().filter(|(_, a, b)| a != b).count() > MAX_SELECTS {
            return false;
        }

        for arm in sources.into_iter().filter(|&source| source != block) {
            while let Some(value) = function.first(arm).filter(|&value| value != function.terminator(arm)) {
                function.move_before(value, branch);
            }
            inherit_edge(function, branch, arm);
            function.clear_block(arm);
            self.edges[arm] = 0;
        }
        function.retain_predecessors(join, |predecessor| !sources.contains(&predecessor));
        let condition = function.operand(branch, 0);
        let mut builder = Builder::before(function, branch);
        for (phi, if_true, if_false) in choices {
            let value = builder.select(condition, if_true, if_false);
            builder.add_incoming(phi, block, value);
        }
        self.edges[join] -= 2;
        self.set_jump(branch, join);
        true
    }

    /// If one edge leads to `arm`, and its code is cheap and safe to run regardless: where it jumps.
    fn cheap_arm(&self, arm: Block) -> Option<Block> {
        let function = &*self.function;
        let &[join] = function.successors(arm) else { return None };
        let mut code = function.insts(arm).take_while(|&value| value != function.terminator(arm)).enumerate();
        let spend = |left: u32, (count, value)| {
            let opcode = function.opcode(value);
            let is_safe = opcode != Opcode::Phi && function.effects(value) == Effects::NONE;
            left.checked_sub(opcode.cost()).filter(|_| is_safe && count < 2 * self.budget as usize)
        };
        (self.edges[arm] == 1 && self.budget > 0 && code.try_fold(self.budget, spend).is_some()).then_some(join)
    }
}

/// `terminator` takes over the edge that leaves `block`, and with it what the user said of the loop that it closes.
fn inherit_edge(function: &mut Function, terminator: Value, block: Block) {
    let hint = function.inst(function.terminator(block)).flags & Flags::NO_UNROLL;
    function.set_flags(terminator, function.inst(terminator).flags | hint);
}
