//! Simplifies induction variables, by what scalar evolution says of them and of the trip count.
//!
//! - Code after a loop gets the last value of a counter from a formula, so that the loop may die.
//! - A counter whose whole range fits its type is marked as not wrapping, and comparisons that ranges decide go.
//! - On a GPU, where 64 bits take two registers and two instructions, such a counter is narrowed. None is widened.
//! - A step moves to the end of the iteration, so that the old and the new value share a register.
//! - Of two counters that are always equal, one goes. So does one that only the test uses, if another can take over:
//!   Numba's `range` counts down beside its index.
//!
//! Loops are taken from the outside in. No block or edge changes.

use raddle_analysis::{Evolution, ExitCount, Forest, LoopShape, Uses};
use raddle_base::Result;
use raddle_ir::{Builder, Flags, Function, Inst, IntPredicate, Opcode, Properties, Type, Value};
use rustc_hash::FxHashMap;

use super::simplify;
use crate::manager::pass::Context;

/// What a formula may cost before the loop: any, and one that may let the whole loop go.
const CHEAP: u32 = 1;
const WORTH_A_LOOP: u32 = 16;
/// How many steps of counters are expected in a row.
const MAX_STEPS: usize = 16;
/// What the bound of a new test may cost.
const BOUND_COST: u32 = 6;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let forest = simplify::analyses(function, context);
    let (uses, ranges) = (context.analysis::<Uses>(function), context.ranges(function));
    let mut changed = false;
    for this in forest.loops.inner_first().rev() {
        let Some(shape) = forest.shape(function, this) else { continue };
        let evolution = Evolution::new(&forest, &shape).with_ranges(&ranges);
        let mut pass = Simplifier { function, forest: &forest, shape: &shape, uses: &uses, evolution, changed: false };
        pass.simplify(context.target.is_gpu());
        changed |= pass.changed;
    }
    Ok(changed)
}

struct Simplifier<'a> {
    function: &'a mut Function,
    forest: &'a Forest,
    shape: &'a LoopShape,
    /// As they were at the start, which is good enough to judge what pays.
    uses: &'a Uses,
    evolution: Evolution<'a>,
    changed: bool,
}

/// A phi of the header, to which one `add` gives an invariant step.
#[derive(Clone, Copy)]
struct Counter {
    phi: Value,
    start: Value,
    step: Value,
    next: Value,
    /// Whether anything but the latch's test needs it.
    is_used: bool,
}

impl Simplifier<'_> {
    fn simplify(&mut self, narrows: bool) {
        let exits = self.evolution.exit_counts(self.function);
        let mut counters = Vec::from_iter(self.function.phis(self.shape.header).filter_map(|phi| self.counter(phi)));
        counters.iter().for_each(|counter| self.step_last(counter));
        if let ([exit], 1) = (&exits[..], self.shape.exits.len()) {
            self.replace_last_values(exit);
        }
        if let Some(last) = exits.iter().map(|exit| exit.max).min() {
            self.decide_comparisons(last);
            for counter in &mut counters {
                let range = self.mark_no_wrap(counter, last);
                if let Some(range) = range.filter(|_| narrows && counter.is_used) {
                    self.narrow(counter, range);
                }
            }
        }
        self.merge_equal(&mut counters);
        if let Some(exit) = exits.iter().find(|exit| exit.from == self.shape.latch) {
            self.test_a_used_counter(exit, &counters);
        }
    }

    fn counter(&self, phi: Value) -> Option<Counter> {
        let function = &*self.function;
        let step = self.evolution.increment(function, phi).filter(|_| !function.ty(phi).is_vector())?;
        let (start, next) = self.shape.start_and_next(function, phi);
        let test = function.operands(function.terminator(self.shape.latch)).next();
        let test = test.filter(|&test| self.uses.of(test).len() == 1);
        let mut users = self.uses.of(phi).iter().chain(self.uses.of(next));
        Some(Counter { phi, start, step, next, is_used: users.any(|&it| it != phi && it != next && Some(it) != test) })
    }

    /// Moves a step that only the next iteration needs to the latch, where it can take the register of its phi.
    fn step_last(&mut self, counter: &Counter) {
        let (function, latch) = (&mut *self.function, self.shape.latch);
        let branch = function.terminator(latch);
        let last = function.previous(branch).filter(|&test| function.opcode(test) == Opcode::ICmp).unwrap_or(branch);
        let is_needed_earlier = self.uses.of(counter.next).iter().any(|&user| user != counter.phi && user != last);
        let is_overtaken = |&user: &Value| user != counter.next && user != last && function.opcode(user) != Opcode::Phi;
        // Steps that already stand together at the end stay in their order.
        let mut later = std::iter::successors(Some(counter.next), |&value| function.next(value)).take(MAX_STEPS);
        let is_last = later.find(|&value| function.opcode(value) != Opcode::Add) == Some(last);
        if !is_needed_earlier && !is_last && self.uses.of(counter.phi).iter().any(is_overtaken) {
            function.move_before(counter.next, last);
            self.changed = true;
        }
    }

    /// For the only exit.
    fn replace_last_values(&mut self, exit: &ExitCount) {
        let Some((count, count_type)) = &exit.exact else { return };
        let (forest, shape) = (self.forest, self.shape);
        let is_outside = |function: &Function, user| {
            function.block_of(user).is_some_and(|block| !forest.loops.contains(shape.id, block))
        };
        let has_effect =
            |it| !self.function.opcode(it).is(Properties::ENDS_BLOCK) && self.function.effects(it).must_run();
        let limit = if shape.insts(self.function).any(has_effect) { CHEAP } else { WORTH_A_LOOP };
        let escapes = |&value: &Value| self.uses.of(value).iter().any(|&user| is_outside(self.function, user));
        for value in Vec::from_iter(shape.insts(self.function).filter(escapes)) {
            let Some(recurrence) = self.evolution.recurrence(self.function, value) else { continue };
            let ty = self.function.ty(value);
            let last = self.evolution.in_iteration(&recurrence, ty.as_int(), count, *count_type);
            if self.evolution.cost(&last) > limit {
                continue;
            }
            let builder = &mut Builder::before(self.function, self.function.terminator(shape.entry));
            let last = self.evolution.expand_from(builder, recurrence.base, &last, ty);
            for &user in self.uses.of(value) {
                // A user is listed once for each of its uses.
                let index = builder.operands(user).position(|operand| operand == value);
                if let Some(index) = index.filter(|_| is_outside(builder, user)) {
                    builder.set_operand(user, index, last);
                }
            }
            self.changed = true;
        }
    }

    /// No iteration comes after `last`.
    fn decide_comparisons(&mut self, last: u64) {
        let is_comparison = |&value: &Value| self.function.opcode(value) == Opcode::ICmp;
        for value in Vec::from_iter(self.shape.insts(self.function).filter(is_comparison)) {
            let inst = self.function.inst(value);
            let (predicate, [left, right, _]) = (inst.int_predicate(), inst.args);
            let signed = predicate.is_signed() || predicate.is_equality();
            let Some(lefts) = self.evolution.range(self.function, left, last, signed) else { continue };
            let Some(rights) = self.evolution.range(self.function, right, last, signed) else { continue };
            let [least, most] = [lefts.0.cmp(&rights.1), lefts.1.cmp(&rights.0)];
            if least == most || (!predicate.is_equality() && predicate.holds(least) == predicate.holds(most)) {
                let outcome = self.function.boolean(predicate.holds(least));
                self.function.replace(value, outcome);
                self.changed = true;
            }
        }
    }

    /// Gives the signed range of the counter, with its value after the last step, if it has one.
    fn mark_no_wrap(&mut self, counter: &Counter, last: u64) -> Option<(i128, i128)> {
        let (step, after) = (self.function.as_signed(counter.step)?, last.checked_add(1)?);
        let [signed, unsigned] =
            [true, false].map(|signed| self.evolution.range(self.function, counter.phi, after, signed));
        let old = self.function.inst(counter.next).flags;
        let new = old | Flags::NSW.when(signed.is_some()) | Flags::NUW.when(unsigned.is_some() && step > 0);
        if new != old {
            self.function.set_inst(counter.next, self.function.inst(counter.next).with_flags(new));
            self.changed = true;
        }
        signed
    }

    fn narrow(&mut self, counter: &mut Counter, (least, most): (i128, i128)) {
        let (wide, function) = (self.function.ty(counter.phi), &mut *self.function);
        let step = function.as_signed(counter.step).unwrap_or(i128::MAX);
        if wide != Type::I64 || [least, most, step].into_iter().any(|number| i32::try_from(number).is_err()) {
            return;
        }
        let (extension, flags) =
            if least >= 0 { (Opcode::ZExt, Flags::NON_NEGATIVE) } else { (Opcode::SExt, Flags::NONE) };
        let extended = |narrow| Inst::new(extension, wide, [narrow]).with_flags(flags);
        let phi = function.add_phi(self.shape.header, Type::I32, function.origin(counter.phi));
        let builder = &mut Builder::before(function, function.terminator(self.shape.entry));
        let (start, step) =
            (builder.cast(Opcode::Trunc, counter.start, Type::I32), builder.int(Type::I32, step as i64));
        builder.go_before(counter.next);
        let no_wrap = Flags::NSW | Flags::NUW.when(least >= 0 && builder.is_non_negative(step));
        let next = builder.emit(Inst::new(Opcode::Add, Type::I32, [phi, step]).with_flags(no_wrap));
        builder.set_incoming(phi, &[(self.shape.entry, start), (self.shape.latch, next)]);
        // The wide values become the extensions, so that they keep their users.
        builder.set_inst(counter.next, extended(next));
        let first = crate::code::after_phis(builder, self.shape.header);
        builder.set_inst(counter.phi, extended(phi));
        builder.move_before(counter.phi, first);
        (*counter, self.changed) = (Counter { phi, start, step, next, is_used: true }, true);
    }

    /// The counter that stays has no flag that the other lacks. To drop one would falsify the ranges of inner loops.
    fn merge_equal(&mut self, counters: &mut [Counter]) {
        let flags = Vec::from_iter(counters.iter().map(|counter| self.function.inst(counter.next).flags));
        let mut order = Vec::from_iter(0..counters.len());
        order.sort_by_key(|&index| [Flags::NSW, Flags::NUW].map(|flag| flags[index].contains(flag)));
        let mut known = FxHashMap::<_, usize>::default();
        for index in order {
            let counter = counters[index];
            let first = *known.entry((counter.start, counter.step)).or_insert(index);
            // Two phis of `undef` need not be equal.
            if first != index && flags[index].contains(flags[first]) && !self.function.is_undefined(counter.start) {
                self.function.replace(counter.phi, counters[first].phi);
                counters[first].is_used |= counter.is_used;
                (counters[index], self.changed) = (counters[first], true);
            }
        }
    }

    /// Makes the latch test a counter that is needed anyway, unless it does.
    fn test_a_used_counter(&mut self, exit: &ExitCount, counters: &[Counter]) -> Option<()> {
        let branch = self.function.terminator(exit.from);
        let (test, (count, count_type)) = (self.function.inst(self.function.operand(branch, 0)), exit.exact.as_ref()?);
        let mut used = counters.iter().filter(|counter| counter.is_used);
        let is_tested = |counter: &Counter| test.args[..2].iter().any(|&it| it == counter.phi || it == counter.next);
        if test.opcode != Opcode::ICmp || used.clone().any(is_tested) {
            return None;
        }
        let after = exit.max.checked_add(1)?;
        // One that starts from a constant and does not wrap is never poison, and passes its bound just once.
        let counter = used.find(|counter| {
            let flags = self.function.inst(counter.next).flags;
            let mut stays = |signed| self.evolution.range(self.function, counter.phi, after, signed).is_some();
            let is_rising = self.function.as_signed(counter.step).is_some_and(|step| step > 0);
            [counter.start, counter.step].iter().all(|&it| self.function.opcode(it) == Opcode::Const)
                && stays(true)
                && (!flags.contains(Flags::NUW) || (is_rising && stays(false)))
        })?;
        let (ty, recurrence) = (self.function.ty(counter.phi), self.evolution.recurrence(self.function, counter.next)?);
        let step = recurrence.step.as_constant().filter(|&step| step != 0)?;
        let bound = self.evolution.in_iteration(&recurrence, ty, count, *count_type);
        if self.evolution.cost(&bound) > BOUND_COST {
            return None;
        }
        let builder = &mut Builder::before(self.function, self.function.terminator(self.shape.entry));
        let bound = self.evolution.expand(builder, &bound, ty);
        builder.go_before(branch);
        let stays = if step > 0 { IntPredicate::Slt } else { IntPredicate::Sgt };
        let predicate = if builder.targets(branch)[0] == exit.stay { stays } else { stays.inverse() };
        let test = builder.icmp(predicate, counter.next, bound);
        builder.set_operand(branch, 0, test);
        self.changed = true;
        Some(())
    }
}
