//! How often a loop runs: for each test that every iteration makes, the iteration in which it fails.

use raddle_ir::IntPredicate::{self, *};
use raddle_ir::{Block, Flags, Function, Inst, Opcode, Type, Value};
use smallvec::SmallVec;

use super::bounds::type_bounds;
use super::{Evolution, Recurrence, trace, whole};
use crate::{Extension, Linear, conditions};

/// How many levels of `and` and `or` a condition may have.
const CONDITION_DEPTH: u32 = 3;

/// When a branch leaves the loop, unless another has before. Iterations are numbered from zero, so this is also the
/// number of times that the back edge is taken, and one less than the trip count.
#[derive(Clone, Debug)]
pub struct ExitCount {
    /// The block of the branch. It dominates the latch.
    pub from: Block,
    /// Its successor in the loop.
    pub stay: Block,
    /// Its successor outside.
    pub leave: Block,
    /// The iteration in which it leaves, as an unsigned sum of this type. It is poison if the condition is.
    pub exact: Option<(Linear, Type)>,
    /// If this iteration gets to the branch, it leaves.
    pub max: u64,
}

impl ExitCount {
    /// Whether it leaves in iteration [`Self::max`] and in no earlier one.
    pub fn is_constant(&self) -> bool {
        self.exact.as_ref().is_some_and(|(sum, _)| sum.terms.is_empty())
    }
}

struct Count {
    exact: Option<(Linear, Type)>,
    max: u64,
}

impl Count {
    fn constant(count: u64, ty: Type) -> Self {
        Self { exact: Some((Linear::constant(count as i64), ty)), max: count }
    }
}

impl Evolution<'_> {
    /// The exits that can be counted, in the order in which an iteration meets them.
    pub fn exit_counts(&mut self, function: &Function) -> SmallVec<[ExitCount; 1]> {
        let shape = self.shape;
        shape.exits.iter().filter_map(|&(from, leave)| self.exit_count(function, from, leave)).collect()
    }

    fn exit_count(&mut self, function: &Function, from: Block, leave: Block) -> Option<ExitCount> {
        let (forest, branch) = (self.forest, function.terminator(from));
        let is_regular =
            forest.loops.around(from) == Some(self.shape.id) && forest.dominators.dominates(from, self.shape.latch);
        let (true, Opcode::Branch, &[if_true, if_false]) =
            (is_regular, function.opcode(branch), function.targets(branch))
        else {
            return None;
        };
        let stays = if_false == leave;
        let Count { exact, max } = self.condition(function, function.operand(branch, 0), stays, CONDITION_DEPTH)?;
        Some(ExitCount { from, stay: if stays { if_true } else { if_false }, leave, exact, max })
    }

    /// The first iteration in which `condition` is not `stays`.
    fn condition(&mut self, function: &Function, condition: Value, stays: bool, depth: u32) -> Option<Count> {
        let inst = function.inst(condition);
        let solved = if inst.opcode == Opcode::ICmp {
            let predicate = inst.int_predicate().given(stays);
            self.comparison(function, predicate, inst.args[0], inst.args[1])
        } else {
            let parts = conditions::parts(function, condition, stays).into_iter().flatten();
            let counts = parts.filter_map(|(part, stays)| self.condition(function, part, stays, depth.checked_sub(1)?));
            counts.map(|count| count.max).min().map(|max| Count { exact: None, max })
        };
        if let Some((sum, ty)) = solved.as_ref().and_then(|count| count.exact.as_ref()) {
            // The terms of a start and a limit may cancel, and then the bound from their ranges is too high.
            return sum.as_constant().map(|count| Count::constant(count as u64 & ty.mask() as u64, *ty)).or(solved);
        }
        let traced = trace::first_failure(function, self.shape, condition, stays);
        traced.map(|count| Count::constant(count, Type::I32)).or(solved)
    }

    /// The first iteration in which a comparison fails.
    fn comparison(&mut self, function: &Function, predicate: IntPredicate, left: Value, right: Value) -> Option<Count> {
        let (first, second) = (self.recurrence(function, left)?, self.recurrence(function, right)?);
        let ty = function.ty(left);
        if predicate == Ne && first.base == second.base {
            let step = self.wrapped(function, &first.step.plus(&second.step, -1), ty.as_int()).as_constant()?;
            return self.until_equal(function, &second.start.plus(&first.start, -1), step, ty.as_int());
        }
        match (first.is_invariant(), second.is_invariant()) {
            _ if predicate.is_equality() => None,
            (false, true) if ty.is_pointer() => self.until_end(function, predicate, (left, &first), (right, &second)),
            (true, false) if ty.is_pointer() => {
                self.until_end(function, predicate.swapped(), (right, &second), (left, &first))
            }
            (false, true) => self.until_past(function, predicate, (left, &first), right),
            (true, false) => self.until_past(function, predicate.swapped(), (right, &second), left),
            _ => None,
        }
    }

    /// The number of steps that cover `distance` exactly, around the end of the type if need be.
    fn until_equal(&mut self, function: &Function, distance: &Linear, step: i64, ty: Type) -> Option<Count> {
        let distance = self.wrapped(function, &Linear::default().plus(distance, step.signum()), ty);
        let stride = Some(step.unsigned_abs()).filter(|&stride| stride != 0)?;
        if let Some(distance) = distance.as_constant() {
            let distance = distance as u64 & ty.mask() as u64;
            return distance.is_multiple_of(stride).then(|| Count::constant(distance / stride, ty));
        }
        let zeros = |term: &crate::Term| match self.as_formula(term.value) {
            Some(_) => term.scale.trailing_zeros(),
            None => term.scale.trailing_zeros() + function.possible_bits(term.value).trailing_zeros(),
        };
        let zeros = distance.terms.iter().map(zeros).fold(distance.constant.trailing_zeros(), u32::min);
        (stride.is_power_of_two() && stride.ilog2() <= zeros)
            .then(|| Count { exact: Some((self.quotient(&distance, stride, ty), ty)), max: ty.mask() as u64 / stride })
    }

    /// The first iteration in which a pointer is no longer before `end`. Within one object, they compare as their
    /// offsets do.
    fn until_end(
        &mut self,
        function: &Function,
        predicate: IntPredicate,
        (pointer, moving): (Value, &Recurrence),
        (end, fixed): (Value, &Recurrence),
    ) -> Option<Count> {
        let (ty, step) = (function.ty(pointer).as_int(), moving.step.as_constant()?);
        let is_within = |pointer| self.stays_in_bounds(function, pointer);
        if !(predicate == Ult && step > 0 && moving.base == fixed.base && is_within(pointer) && is_within(end)) {
            return None;
        }
        Some(match self.wrapped(function, &fixed.start.plus(&moving.start, -1), ty).as_constant() {
            Some(distance) => Count::constant((distance.max(0) as u64).div_ceil(step as u64), ty),
            None => {
                let count = self.steps_to(Slt, (&moving.start, step), &fixed.start, ty);
                Count { exact: Some((count, ty)), max: ty.mask() as u64 / step as u64 }
            }
        })
    }

    /// Whether all offsets that lead from its base to a pointer, which has a recurrence, are `inbounds`.
    fn stays_in_bounds(&self, function: &Function, pointer: Value) -> bool {
        let root = |mut pointer| {
            while function.opcode(pointer) == Opcode::PtrAdd {
                function.inst(pointer).flags.contains(Flags::INBOUNDS).then_some(())?;
                pointer = function.operand(pointer, 0);
            }
            Some(pointer).filter(|&root| function.as_address(root).is_none_or(|(_, offset)| offset >= 0))
        };
        root(pointer).is_some_and(|first| {
            let edges = self.is_header_phi(function, first).then(|| self.shape.start_and_next(function, first));
            edges.is_none_or(|(start, next)| root(start).and(root(next)).is_some())
        })
    }

    /// The first iteration in which `counter`, moving towards `limit`, is no longer on its side of it.
    fn until_past(
        &mut self,
        function: &Function,
        predicate: IntPredicate,
        (counter, recurrence): (Value, &Recurrence),
        limit: Value,
    ) -> Option<Count> {
        let (ty, step) = (function.ty(counter), recurrence.step.as_constant()?);
        let (rises, is_inclusive) = (matches!(predicate.unsigned(), Ult | Ule), predicate.holds(0.cmp(&0)));
        let (stride, direction) = (step.unsigned_abs(), step.signum());
        if rises != (step > 0) {
            return None;
        }
        let extension = if predicate.is_signed() { Extension::Sign } else { Extension::Zero };
        let exact = self.extended(function, counter, extension).filter(|exact| exact.step == recurrence.step);
        let limits = self.bounds(function, limit, predicate.is_signed());
        let furthest = if rises { limits.1 } else { limits.0 };
        // With no flag to say so, the counter does not wrap if there is room for a step beyond the limit.
        let beyond = furthest + i128::from(step) - i128::from(direction) * i128::from(!is_inclusive);
        let (least, most) = type_bounds(ty, predicate.is_signed());
        if exact.is_none() && !(least..=most).contains(&beyond) {
            return None;
        }
        let steps = |distance: i128| {
            let distance = distance * i128::from(direction) + i128::from(is_inclusive);
            (distance.max(0) as u128).div_ceil(stride.into()).try_into().ok()
        };
        let first = self.guarded_start(function, predicate, counter, limit).filter(|_| exact.is_some() || stride == 1);
        let starts = match first.map(|first| self.bounds(function, first, predicate.is_signed())) {
            Some((low, high)) => (low + i128::from(step), high + i128::from(step)),
            None => self.start_bounds(function, ty, recurrence, predicate.is_signed()),
        };
        if starts.0 == starts.1 && limits.0 == limits.1 {
            return steps(furthest - starts.0)
                .filter(|&count| count <= ty.mask() as u64)
                .map(|n| Count::constant(n, ty));
        }
        if let Some(exact) = &exact
            && let Some(end) = self.extended(function, limit, extension)
            && exact.start.terms == end.start.terms
            && let [Ok(start), Ok(end)] = [exact.start.constant, end.start.constant].map(i32::try_from)
            && (predicate.is_signed() || start.min(end) >= 0)
        {
            let count = steps(i128::from(end) - i128::from(start)).filter(|&count| count <= ty.mask() as u64);
            return count.map(|count| Count::constant(count, ty));
        }
        let max = steps(furthest - if rises { starts.0 } else { starts.1 }).unwrap_or(u64::MAX);
        let end = self.recurrence(function, limit)?.start;
        let end = if self.is_invariant(function, limit) && !end.terms.is_empty() { whole(limit) } else { end };
        let count = match first {
            Some(first) => {
                let first = function.as_signed(first).map_or_else(|| whole(first), |it| Linear::constant(it as i64));
                let distance = Linear::constant(i64::from(is_inclusive) - 1).plus(&end.plus(&first, -1), direction);
                Some(self.quotient(&distance, stride, ty))
            }
            None => (!is_inclusive).then(|| self.steps_to(predicate, (&recurrence.start, step), &end, ty)),
        };
        Some(Count { exact: count.map(|count| (count, ty)), max })
    }

    /// A rotated loop tests a phi's next value, and is entered only if the first passed the same test: that first one.
    fn guarded_start(&self, function: &Function, predicate: IntPredicate, next: Value, limit: Value) -> Option<Value> {
        let is_counter = |&phi: &Value| {
            self.is_header_phi(function, phi)
                && self.shape.start_and_next(function, phi).1 == next
                && self.increment(function, phi).is_some()
        };
        let (first, _) = self.shape.start_and_next(function, function.operands(next).find(is_counter)?);
        // Numba clamps a count to zero, and then tests the count as it was.
        let unclamped = match function.inst(first) {
            Inst { opcode: Opcode::SMax, args: [count, least, _], .. } => {
                self.holds_on_entry(function, Sge, count, least).then_some(count)
            }
            _ => None,
        };
        unclamped.into_iter().chain([first]).find(|&first| self.holds_on_entry(function, predicate, first, limit))
    }

    /// The number of steps from `start` until a strict comparison with `end` fails, which it may at once.
    fn steps_to(&mut self, predicate: IntPredicate, (start, step): (&Linear, i64), end: &Linear, ty: Type) -> Linear {
        let (stride, direction) = (step.unsigned_abs(), step.signum());
        let opcode = match predicate {
            Ult => Opcode::UMax,
            Slt => Opcode::SMax,
            Ugt => Opcode::UMin,
            _ => Opcode::SMin,
        };
        let end = self.formula(opcode, ty, end, start);
        let distance = Linear::default().plus(&end.plus(start, -1), direction);
        if stride == 1 {
            return distance;
        }
        // Rounding up in this way cannot overflow.
        let one = self.formula(Opcode::UMin, ty, &distance, &Linear::constant(1));
        self.quotient(&distance.plus(&one, -1), stride, ty).plus(&one, 1)
    }

    fn quotient(&mut self, dividend: &Linear, divisor: u64, ty: Type) -> Linear {
        match divisor {
            1 => dividend.clone(),
            _ if divisor.is_power_of_two() => {
                self.formula(Opcode::LShr, ty, dividend, &Linear::constant(divisor.ilog2().into()))
            }
            _ => self.formula(Opcode::UDiv, ty, dividend, &Linear::constant(divisor as i64)),
        }
    }

    fn is_header_phi(&self, function: &Function, value: Value) -> bool {
        function.opcode(value) == Opcode::Phi && function.block_of(value) == Some(self.shape.header)
    }
}
