//! How often a loop runs: for each test that every iteration makes, the iteration in which it fails.

use raddle_ir::IntPredicate::{self, *};
use raddle_ir::{Block, Function, Opcode, Type, Value};
use smallvec::SmallVec;

use super::{Evolution, Recurrence, trace, whole};
use crate::{Extension, Linear};

/// How many dominators are searched for a test that guards the loop.
const GUARD_DEPTH: usize = 8;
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
            let predicate = if stays { inst.int_predicate() } else { inst.int_predicate().inverse() };
            self.comparison(function, predicate, inst.args[0], inst.args[1])
        } else if let Some(parts) = conjuncts(function, condition, stays).filter(|_| depth > 0) {
            let counts = parts.into_iter().filter_map(|part| self.condition(function, part, stays, depth - 1));
            counts.map(|count| count.max).min().map(|max| Count { exact: None, max })
        } else {
            None
        };
        if solved.as_ref().is_some_and(|count| count.exact.is_some()) {
            return solved;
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
            _ if predicate.is_equality() || ty.is_pointer() => None,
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
        let limits = bounds(function, limit, predicate.is_signed());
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
        let starts = self.start_bounds(function, counter, recurrence, predicate.is_signed());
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
        let count = self.symbolic_steps(function, predicate, (counter, recurrence), (limit, &end), exact.is_some());
        Some(Count { exact: count.map(|count| (count, ty)), max })
    }

    /// [`Self::until_past`] as a sum, for a counter that is known not to wrap.
    fn symbolic_steps(
        &mut self,
        function: &Function,
        predicate: IntPredicate,
        (counter, recurrence): (Value, &Recurrence),
        (limit, end): (Value, &Linear),
        is_flagged: bool,
    ) -> Option<Linear> {
        let (ty, step) = (function.ty(counter), recurrence.step.as_constant()?);
        let (stride, direction, is_inclusive) = (step.unsigned_abs(), step.signum(), predicate.holds(0.cmp(&0)));
        let end = if self.is_invariant(function, limit) && !end.terms.is_empty() { &whole(limit) } else { end };
        // A rotated loop tests the next value, and is entered only if the first passed the same test.
        let is_next = |&phi: &Value| self.shape.start_and_next(function, phi).1 == counter;
        if let Some(phi) = function.operands(counter).find(|phi| self.is_header_phi(function, *phi) && is_next(phi))
            && let (first, _) = self.shape.start_and_next(function, phi)
            && self.increment(function, phi).is_some()
            && (is_flagged || stride == 1)
            && self.holds_on_entry(function, predicate, first, limit)
        {
            let first = function.as_signed(first).map_or_else(|| whole(first), |first| Linear::constant(first as i64));
            let distance = Linear::constant(i64::from(is_inclusive) - 1).plus(&end.plus(&first, -1), direction);
            return Some(self.quotient(&distance, stride, ty));
        }
        if is_inclusive {
            return None;
        }
        let opcode = match predicate {
            Ult => Opcode::UMax,
            Slt => Opcode::SMax,
            Ugt => Opcode::UMin,
            _ => Opcode::SMin,
        };
        let end = self.formula(opcode, ty, end, &recurrence.start);
        let distance = Linear::default().plus(&end.plus(&recurrence.start, -1), direction);
        if stride == 1 {
            return Some(distance);
        }
        // Rounding up in this way cannot overflow.
        let one = self.formula(Opcode::UMin, ty, &distance, &Linear::constant(1));
        Some(self.quotient(&distance.plus(&one, -1), stride, ty).plus(&one, 1))
    }

    /// Whether a comparison of invariants is known to hold whenever the loop is entered.
    pub fn holds_on_entry(&self, function: &Function, predicate: IntPredicate, left: Value, right: Value) -> bool {
        let [lefts, rights] = [left, right].map(|value| bounds(function, value, predicate.is_signed()));
        let holds = |left: i128, right: i128| predicate.holds(left.cmp(&right));
        if !predicate.is_equality() && holds(lefts.0, rights.1) && holds(lefts.1, rights.0) {
            return true;
        }
        let (cfg, dominators) = (&self.forest.cfg, &self.forest.dominators);
        let above = std::iter::successors(Some(self.shape.entry), |&block| dominators.parent(block));
        let only_edge = |block| if let &[from] = cfg.predecessors(block) { Some((from, block)) } else { None };
        let mut edges =
            [(self.shape.entry, self.shape.header)].into_iter().chain(above.take(GUARD_DEPTH).filter_map(only_edge));
        edges.any(|(from, to)| {
            let branch = function.terminator(from);
            let (Opcode::Branch, &[if_true, if_false]) = (function.opcode(branch), function.targets(branch)) else {
                return false;
            };
            let (condition, outcome) = (function.operand(branch, 0), if_true == to);
            let facts = conjuncts(function, condition, outcome).unwrap_or([condition; 2]);
            (if_true == to) != (if_false == to)
                && facts.iter().any(|&fact| implies(function, fact, outcome, (predicate, left, right)))
        })
    }

    /// The least and the greatest value that a counter may have in the first iteration.
    fn start_bounds(&self, function: &Function, counter: Value, recurrence: &Recurrence, signed: bool) -> (i128, i128) {
        let ty = function.ty(counter);
        let (least, most) = type_bounds(ty, signed);
        let constant = i128::from(recurrence.start.constant);
        if recurrence.start.terms.is_empty() {
            let start = if signed { constant } else { constant & most };
            return (start, start);
        }
        let sum = recurrence.start.terms.iter().try_fold((constant, constant), |(low, high), term| {
            self.as_formula(term.value).is_none().then_some(())?;
            let ends = bounds(function, term.value, term.extension == Extension::Sign);
            let [a, b] = [ends.0, ends.1].map(|end| end.checked_mul(term.scale.into()));
            Some((low.checked_add(a?.min(b?))?, high.checked_add(a?.max(b?))?))
        });
        sum.filter(|&(low, high)| least <= low && high <= most).unwrap_or((least, most))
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

/// The two conditions that are both `outcome` whenever this one is.
fn conjuncts(function: &Function, condition: Value, outcome: bool) -> Option<[Value; 2]> {
    let inst = function.inst(condition);
    let [first, second, third] = inst.args;
    match (inst.opcode, outcome) {
        (Opcode::And, true) | (Opcode::Or, false) => Some([first, second]),
        (Opcode::Select, true) if function.as_constant(third) == Some(0) => Some([first, second]),
        (Opcode::Select, false) if function.as_constant(second) == Some(1) => Some([first, third]),
        _ => None,
    }
}

/// Whether `goal` holds if `fact` is `outcome`.
fn implies(function: &Function, fact: Value, outcome: bool, goal: (IntPredicate, Value, Value)) -> bool {
    let inst = function.inst(fact);
    if inst.opcode != Opcode::ICmp {
        return false;
    }
    let known = if outcome { inst.int_predicate() } else { inst.int_predicate().inverse() };
    let [a, b, _] = inst.args;
    let (wanted, left, right) = if goal.1 == a { goal } else { (goal.0.swapped(), goal.2, goal.1) };
    if left != a || (right == b && known == wanted) {
        return left == a;
    }
    // Both compare one value with a constant: the numbers that pass the first test are a range.
    let signed = wanted.is_signed();
    let number = |value| if signed { function.as_signed(value) } else { function.as_constant(value)?.try_into().ok() };
    let (Some(edge), Some(limit)) = (number(b), number(right)) else { return false };
    let (low, high) = bounds(function, a, signed);
    let (low, high) = match known.unsigned() {
        Ne if edge == low => (low.saturating_add(1), high),
        _ if known.is_signed() != signed => return false,
        Ult => (low, edge.saturating_sub(1)),
        Ule => (low, edge),
        Ugt => (edge.saturating_add(1), high),
        Uge => (edge, high),
        _ => return false,
    };
    !wanted.is_equality() && wanted.holds(low.cmp(&limit)) && wanted.holds(high.cmp(&limit))
}

/// The least and the greatest number that an integer may be.
fn bounds(function: &Function, value: Value, signed: bool) -> (i128, i128) {
    let ty = function.ty(value);
    let number = |bits: u128| if signed { ty.signed(bits) } else { bits.try_into().unwrap_or(i128::MAX) };
    if let Some(bits) = function.as_constant(value) {
        return (number(bits), number(bits));
    }
    let (possible, sign) = (function.possible_bits(value), if signed { ty.sign_bit() } else { 0 });
    (number(possible & sign), number(possible & !sign))
}

fn type_bounds(ty: Type, signed: bool) -> (i128, i128) {
    if signed { (-(ty.sign_bit() as i128), ty.sign_bit() as i128 - 1) } else { (0, ty.mask() as i128) }
}
