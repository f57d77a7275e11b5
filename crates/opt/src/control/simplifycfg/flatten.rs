//! Trades branches for selects: threads that would diverge stay together.
//!
//! ```text
//! b0: br c, b1, b2                    b0: y = add x, 1
//! b1: y = add x, 1; br b2     =>          z = select c, y, x
//! b2: z = phi [b1, y], [b0, x]
//! ```
//!
//! Speculated code may give poison where it did not run before. Only a select that does not choose it ever uses it.

use raddle_ir::{Block, Builder, Effects, Inst, Opcode, Properties, Shape, Type, Value};
use smallvec::SmallVec;

use super::Simplifier;

const MAX_SELECTS: usize = 8;
/// For joining two conditions, which saves less than removing a whole `if` does.
const MAX_CONDITION_SELECTS: usize = 2;

/// For each phi of a join, what it gets on two edges.
type Choices = SmallVec<[(Value, [Value; 2]); 8]>;

impl Simplifier<'_> {
    /// Moves the instructions that both arms start with before the branch.
    pub(super) fn hoist_common(&mut self, block: Block) -> bool {
        let function = &mut *self.function;
        let (branch, &[if_true, if_false]) = (function.terminator(block), function.successors(block)) else {
            return false;
        };
        if [if_true, if_false].iter().any(|&arm| self.edges[arm] != 1 || arm == block) {
            return false;
        }
        let mut changed = false;
        while let (Some(first), Some(twin)) = (function.first(if_true), function.first(if_false)) {
            let (mut inst, mut other) = (function.inst(first), function.inst(twin));
            let effects = function.effects(first) | function.effects(twin);
            if inst.opcode == other.opcode && matches!(inst.opcode, Opcode::Load | Opcode::Store) {
                let access = inst.access().common(other.access());
                (inst, other) = (inst.with_immediate(access), other.with_immediate(access));
            }
            let is_same = match inst.opcode.shape() {
                Shape::List => {
                    inst.opcode.is(Properties::CALLS)
                        && (inst.opcode, inst.immediate()) == (other.opcode, other.immediate())
                        && function.operands(first).eq(function.operands(twin))
                }
                _ => inst.same_operation(&other),
            };
            if !is_same || effects.intersects(Effects::CONVERGENT | Effects::SIDE_EFFECT) {
                break;
            }
            function.set_inst(first, inst.with_flags(inst.flags & other.flags));
            function.move_before(first, branch);
            if inst.ty == Type::VOID {
                function.remove(twin)
            } else {
                function.replace(twin, first)
            }
            changed = true;
        }
        changed
    }

    /// Runs both arms of a cheap `if` or `if`-`else`, and selects between their values.
    pub(super) fn flatten_if(&mut self, block: Block) -> bool {
        let (branch, &[if_true, if_false]) = (self.function.terminator(block), self.function.successors(block)) else {
            return false;
        };
        let leads_to = |arm| match self.function.successors(arm) {
            &[join] if self.edges[arm] == 1 && arm != block => Some(join),
            _ => None,
        };
        // For each outcome, the block from which control comes to the join.
        let (join, sources) = match [if_true, if_false].map(leads_to) {
            [Some(join), Some(other)] if join == other => (join, [if_true, if_false]),
            [Some(join), _] if join == if_false => (join, [if_true, block]),
            [_, Some(join)] if join == if_true => (join, [block, if_false]),
            _ => return false,
        };
        let stores = self.twin_stores(sources).filter(|_| !sources.contains(&block));
        let is_cheap = |side: usize| sources[side] == block || self.is_cheap(sources[side], stores.map(|s| s[side]));
        let Some(choices) = (is_cheap(0) && is_cheap(1)).then(|| self.choices(join, sources, MAX_SELECTS)).flatten()
        else {
            return false;
        };

        let arms = sources.into_iter().filter(|&source| source != block);
        arms.clone().for_each(|arm| self.absorb(block, arm));
        let condition = self.function.operand(branch, 0);
        if let Some(stores) = stores {
            let [first, second] = stores.map(|store| self.function.inst(store));
            let mut builder = Builder::before(self.function, branch);
            builder.origin = builder.origin(stores[0]);
            let value = builder.select(condition, first.args[1], second.args[1]);
            builder.store(first.args[0], value, first.access().common(second.access()));
            stores.into_iter().for_each(|store| builder.remove(store));
        }
        self.select_choices(block, join, choices);
        self.jump_instead(block, join);
        arms.for_each(|arm| self.delete(arm));
        true
    }

    /// Joins the branch of `block` with that of a cheap successor, where both may go to the same place: `a && b`.
    pub(super) fn merge_conditions(&mut self, block: Block) -> bool {
        (0..2).any(|side| self.merge_condition(block, side))
    }

    fn merge_condition(&mut self, block: Block, side: usize) -> bool {
        let function = &*self.function;
        let branch = function.terminator(block);
        let (next, common) = (function.targets(branch)[side], function.targets(branch)[1 - side]);
        let second = function.terminator(next);
        if self.edges[next] != 1 || next == block || function.opcode(second) != Opcode::Branch {
            return false;
        }
        let &[if_true, if_false] = function.targets(second) else { return false };
        let closes_loop = self.headers.contains(block) || self.latches.contains(block) || self.latches.contains(next);
        if (if_true == common) == (if_false == common) || (closes_loop && self.options.keeps_loops) {
            return false;
        }
        let other = if if_true == common { if_false } else { if_true };
        let sources = if side == 0 { [next, block] } else { [block, next] };
        let choices = self.is_cheap(next, None).then(|| self.choices(common, sources, MAX_CONDITION_SELECTS));
        let Some(choices) = choices.flatten() else { return false };

        self.absorb(block, next);
        self.select_choices(block, common, choices);
        let mut builder = Builder::before(self.function, branch);
        let mut arms = [builder.boolean(if_true == common); 2];
        arms[side] = builder.operand(second, 0);
        let condition = builder.select(builder.operand(branch, 0), arms[0], arms[1]);
        builder.rename_predecessor(other, next, block);
        let merged = builder.with_targets(Inst::new(Opcode::Branch, Type::VOID, [condition]), [if_true, if_false]);
        self.set_terminator(block, merged);
        // The phis of `other` no longer name `next`, and searching a wide one in vain is slow.
        self.edges[other] -= 1;
        self.edges[common] -= 1;
        self.function.remove_predecessor(common, next);
        self.function.clear_block(next);
        true
    }

    /// The last store of each arm, if both are plain and write the same place.
    fn twin_stores(&self, arms: [Block; 2]) -> Option<[Value; 2]> {
        let function = &*self.function;
        let last_store = |arm| {
            let code = std::iter::successors(function.last(arm), |&value| function.previous(value));
            code.take(self.options.budget as usize).find(|&value| function.opcode(value) == Opcode::Store)
        };
        let stores = [last_store(arms[0])?, last_store(arms[1])?];
        let [a, b] = stores.map(|store| function.inst(store));
        let is_alike = a.args[0] == b.args[0] && function.ty(a.args[1]) == function.ty(b.args[1]);
        (is_alike && a.access().is_plain() && b.access().is_plain()).then_some(stores)
    }

    /// Whether the code of `arm`, but for one instruction, is cheap and safe to run regardless.
    fn is_cheap(&self, arm: Block, except: Option<Value>) -> bool {
        let (function, budget) = (&*self.function, self.options.budget);
        let code = function.insts(arm).take_while(|&value| value != function.terminator(arm));
        let spend = |left: u32, (count, value)| {
            let opcode = function.opcode(value);
            let is_safe = opcode != Opcode::Phi && function.effects(value) == Effects::NONE;
            left.checked_sub(opcode.cost()).filter(|_| is_safe && count < 2 * budget as usize)
        };
        budget > 0 && code.filter(|&value| Some(value) != except).enumerate().try_fold(budget, spend).is_some()
    }

    /// What the phis of `join` get from two of its predecessors, unless more than `limit` get different values.
    fn choices(&self, join: Block, sources: [Block; 2], limit: usize) -> Option<Choices> {
        let function = &*self.function;
        let choice =
            |phi| Some((phi, [function.incoming_from(phi, sources[0])?, function.incoming_from(phi, sources[1])?]));
        let choices: Choices =
            self.is_searchable(join).then(|| function.phis(join).map(choice).collect::<Option<_>>())??;
        (choices.iter().filter(|(_, [a, b])| a != b).count() <= limit).then_some(choices)
    }

    /// Moves the code of `arm` before the branch of `block`, which is to take over its edges.
    pub(super) fn absorb(&mut self, block: Block, arm: Block) {
        let function = &mut *self.function;
        while let Some(value) = function.first(arm).filter(|&value| value != function.terminator(arm)) {
            function.move_before(value, function.terminator(block));
        }
        self.inherit_edge(block, arm);
    }

    /// Has the phis of `join` get from `block` the choices that its condition makes.
    fn select_choices(&mut self, block: Block, join: Block, choices: Choices) {
        let branch = self.function.terminator(block);
        let mut builder = Builder::before(self.function, branch);
        builder.remove_predecessor(join, block);
        for (phi, [if_true, if_false]) in choices {
            let value = builder.select(builder.operand(branch, 0), if_true, if_false);
            builder.add_incoming(phi, block, value);
        }
    }
}
