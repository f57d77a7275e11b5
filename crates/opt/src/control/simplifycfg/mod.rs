//! Simplifies the control-flow graph, by rules that each look at one block and its successors.
//!
//! Here are those that fold branches whose outcome is known and merge straight lines. [`forward`] leads edges past
//! empty blocks, [`flatten`] trades branches for selects, and [`switches`] finds simpler forms for a switch.
//!
//! No code is duplicated, and only code with no effect at all is speculated, so no convergent operation gains or
//! loses a control dependence.

mod flatten;
mod forward;
mod switches;

use raddle_analysis::Cfg;
use raddle_base::{Result, Table, View};
use raddle_ir::{Block, Builder, Function, Inst, LoopHints, Opcode, OpcodeSet, Type};
use smallvec::SmallVec;

use super::{remove_unreachable, taken_successor};
use crate::manager::pass::Context;

/// Each round can collapse one more level of nested branches.
const MAX_ROUNDS: usize = 8;
/// Finding an edge's operand in a phi is a linear search, so joins of more edges than this are left alone.
const MAX_JOINED_EDGES: u32 = 64;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let mut order = context.analysis::<Cfg>(function).order().to_vec();
    let merged = merge_returns(function, &mut order);
    let options = Options { budget: context.option("speculate"), keeps_loops: context.option("keep-loops") != 0 };
    Ok(simplify_with(function, order, options) | merged)
}

/// Simplifies a function whose blocks stand in `order`, and speculates up to the cost of `budget` for each `if`.
pub fn simplify(function: &mut Function, order: Vec<Block>, budget: u32) -> bool {
    simplify_with(function, order, Options { budget, keeps_loops: true })
}

#[derive(Clone, Copy)]
struct Options {
    budget: u32,
    /// Whether loops keep their preheaders, and each of their exits its own branch.
    keeps_loops: bool,
}

fn simplify_with(function: &mut Function, mut order: Vec<Block>, options: Options) -> bool {
    for round in 0..MAX_ROUNDS {
        let mut simplifier = Simplifier::new(function, &order, options);
        if !order.iter().fold(false, |changed, &block| changed | simplifier.block(block)) {
            return round > 0;
        }
        order = remove_unreachable(function);
    }
    true
}

/// Leaves one return, so that the branches to the others have a common destination.
fn merge_returns(function: &mut Function, order: &mut Vec<Block>) -> bool {
    let returns = Vec::from_iter(&function.view(&const { OpcodeSet::of(&[Opcode::Return]) }));
    let &[_, .., last] = &returns[..] else { return false };
    let (exit, origin) = (function.add_block(), function.origin(last));
    let count = function.operands(last).len();
    let join = |index| {
        let edge = |&ret| Some((function.block_of(ret)?, function.operand(ret, index)));
        let incoming = Vec::from_iter(returns.iter().filter_map(edge));
        let phi = function.add_phi(exit, function.ty(incoming[0].1), origin);
        function.set_incoming(phi, &incoming);
        phi
    };
    let results = Vec::from_iter((0..count).map(join));
    Builder::at_end(function, exit, origin).ret(&results);
    for ret in returns {
        let jump = function.with_targets(Inst::new(Opcode::Jump, Type::VOID, []), [exit]);
        function.set_inst(ret, jump);
    }
    order.push(exit);
    true
}

/// One round. What it knows of the graph dates from the round's start, and errs on the safe side since.
struct Simplifier<'f> {
    function: &'f mut Function,
    options: Options,
    /// The number of edges into each block. Those from blocks that have just become unreachable may still count.
    edges: Table<Block, u32>,
    /// The blocks that an edge leads back to. Every cycle has one.
    headers: View<Block>,
    /// The blocks that such an edge leaves.
    latches: View<Block>,
    /// Blocks of phis and a jump to a join. They dominate no other, so only the join's phis use theirs.
    funnels: View<Block>,
}

impl<'f> Simplifier<'f> {
    fn new(function: &'f mut Function, order: &[Block], options: Options) -> Self {
        let mut edges = Table::filled(function.block_count(), 0);
        let [mut seen, mut headers, mut latches] = [(); 3].map(|()| View::empty(function.block_count()));
        edges[Block::ENTRY] = 1;
        for &block in order {
            seen.insert(block);
            for &successor in function.successors(block) {
                edges[successor] += 1;
                if seen.contains(successor) {
                    headers.insert(successor);
                    latches.insert(block);
                }
            }
        }
        let is_funnel = |&block: &Block| {
            let jump = function.terminator(block);
            matches!(function.targets(jump), &[join] if edges[join] > 1 && !headers.contains(join))
                && function.previous(jump).is_some_and(|last| function.opcode(last) == Opcode::Phi)
        };
        let funnels = order.iter().copied().filter(is_funnel).collect();
        Self { function, options, edges, headers, latches, funnels }
    }

    fn block(&mut self, block: Block) -> bool {
        let mut changed = false;
        while self.edges[block] > 0 && self.step(block) {
            self.funnels.remove(block);
            changed = true;
        }
        changed
    }

    fn step(&mut self, block: Block) -> bool {
        match self.function.opcode(self.function.terminator(block)) {
            Opcode::Jump => self.merge_successor(block) || self.join_dead_end(block) || self.skip_empty(block),
            Opcode::Branch => {
                self.fold_terminator(block)
                    || self.strip_negation(block)
                    || self.skip_empty(block)
                    || self.hoist_common(block)
                    || self.flatten_if(block)
                    || self.merge_conditions(block)
                    || self.chain_to_switch(block)
            }
            Opcode::Switch => self.fold_terminator(block) || self.skip_empty(block) || self.simplify_switch(block),
            Opcode::Unreachable => self.trim_dead_end(block),
            _ => false,
        }
    }

    /// Appends a successor that only this block's jump leads to.
    fn merge_successor(&mut self, block: Block) -> bool {
        let successor = self.function.successors(block)[0];
        if successor == block || self.edges[successor] != 1 {
            return false;
        }
        self.inherit_roles(block, successor);
        let function = &mut *self.function;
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

    /// Whether `block` starts with `unreachable`: control never gets there, so an edge to it does not count.
    fn is_dead_end(&self, block: Block) -> bool {
        self.function.first(block).is_some_and(|first| self.function.opcode(first) == Opcode::Unreachable)
    }

    /// Removes what only leads to `unreachable`. A trap, a barrier, a store or a call that may not return stays.
    fn trim_dead_end(&mut self, block: Block) -> bool {
        let function = &mut *self.function;
        let (end, mut changed) = (function.terminator(block), false);
        while let Some(last) = function.previous(end).filter(|&last| !function.effects(last).must_run()) {
            function.remove(last);
            changed = true;
        }
        changed
    }

    fn join_dead_end(&mut self, block: Block) -> bool {
        let successor = self.function.successors(block)[0];
        let is_dead = self.is_dead_end(successor);
        if is_dead {
            self.edges[successor] -= 1;
            self.function.set_inst(self.function.terminator(block), Inst::new(Opcode::Unreachable, Type::VOID, []));
        }
        is_dead
    }

    /// Turns a branch or a switch that can go only one way into a jump.
    fn fold_terminator(&mut self, block: Block) -> bool {
        let function = &*self.function;
        let terminator = function.terminator(block);
        let targets = function.targets(terminator);
        let mut possible = targets.iter().copied().filter(|&target| !self.is_dead_end(target));
        let first = possible.next().unwrap_or(targets[0]);
        let taken = taken_successor(function, function.operands(terminator), targets);
        let taken = taken.or_else(|| possible.all(|target| target == first).then_some(first));
        taken.inspect(|&taken| self.jump_instead(block, taken)).is_some()
    }

    fn strip_negation(&mut self, block: Block) -> bool {
        let function = &mut *self.function;
        let branch = function.terminator(block);
        let negated = |value| {
            let is_not =
                function.opcode(value) == Opcode::Xor && function.as_constant(function.operand(value, 1)) == Some(1);
            is_not.then(|| function.operand(value, 0))
        };
        // In a loop that has just died, negations may form a cycle: stripping only a last one always ends.
        let positive = negated(function.operand(branch, 0)).filter(|&positive| negated(positive).is_none());
        let Some(positive) = positive else { return false };
        function.set_operand(branch, 0, positive);
        function.targets_mut(branch).swap(0, 1);
        true
    }

    /// Replaces the terminator of `block` with a jump to one of its successors.
    fn jump_instead(&mut self, block: Block, kept: Block) {
        let jump = self.function.with_targets(Inst::new(Opcode::Jump, Type::VOID, []), [kept]);
        self.set_terminator(block, jump);
    }

    /// Replaces the terminator of `block`. Successors that it loses forget it; new ones are the caller's concern.
    fn set_terminator(&mut self, block: Block, inst: Inst) {
        let function = &mut *self.function;
        let terminator = function.terminator(block);
        let mut old = SmallVec::<[Block; 4]>::from_slice(function.targets(terminator));
        function.set_inst(terminator, inst.with_flags(function.inst(terminator).flags));
        let mut new = SmallVec::<[Block; 4]>::from_slice(function.targets(terminator));
        old.iter().for_each(|&successor| self.edges[successor] -= 1);
        new.iter().for_each(|&successor| self.edges[successor] += 1);
        old.sort_unstable();
        old.dedup();
        new.sort_unstable();
        for successor in old.into_iter().filter(|successor| new.binary_search(successor).is_err()) {
            function.remove_predecessor(successor, block);
            if self.headers.contains(successor) {
                function.set_loop_hints(terminator, LoopHints::default());
            }
        }
    }

    /// Removes a block that no edge leads to any more.
    fn delete(&mut self, block: Block) {
        self.set_terminator(block, Inst::new(Opcode::Unreachable, Type::VOID, []));
        self.function.clear_block(block);
    }

    /// Whether the phis of `block` may be searched for an edge.
    fn is_searchable(&self, block: Block) -> bool {
        self.edges[block] <= MAX_JOINED_EDGES || self.function.phis(block).next().is_none()
    }

    fn inherit_roles(&mut self, heir: Block, block: Block) {
        for role in [&mut self.headers, &mut self.latches].into_iter().filter(|role| role.contains(block)) {
            role.insert(heir);
        }
    }

    /// `heir` takes over the edges that leave `block`, and with them what the user said of the loop that they close.
    fn inherit_edge(&mut self, heir: Block, block: Block) {
        self.inherit_roles(heir, block);
        let [terminator, old] = [heir, block].map(|block| self.function.terminator(block));
        self.function.inherit_loop_hints(terminator, old);
    }
}
