//! The ranges of values in a loop, and what the branches before it say.

use raddle_ir::IntPredicate::{self, *};
use raddle_ir::{Function, Opcode, Type, Value};

use super::{Evolution, Recurrence};
use crate::conditions::{consequences, edge_condition};
use crate::{Extension, Known};

/// How many dominators are searched for a test that guards the loop.
const GUARD_DEPTH: usize = 8;

impl Evolution<'_> {
    /// The least and the greatest value of an integer up to iteration `last`, if it does not wrap on the way.
    pub fn range(&mut self, function: &Function, value: Value, last: u64, signed: bool) -> Option<(i128, i128)> {
        let ty = Some(function.ty(value)).filter(|ty| ty.is_int() && !ty.is_vector() && ty.bits() <= 64)?;
        if self.is_invariant(function, value) {
            return Some(self.bounds(function, value, signed));
        }
        let recurrence = self.recurrence(function, value)?;
        let travel = i128::from(recurrence.step.as_constant()?).checked_mul(last.into())?;
        let (starts, (least, most)) = (self.start_bounds(function, ty, &recurrence, signed), type_bounds(ty, signed));
        let (low, high) = (starts.0.checked_add(travel.min(0))?, starts.1.checked_add(travel.max(0))?);
        (least <= low && high <= most).then_some((low, high))
    }

    /// Whether a comparison of invariants is known to hold whenever the loop is entered.
    pub fn holds_on_entry(&self, function: &Function, predicate: IntPredicate, left: Value, right: Value) -> bool {
        let [lefts, rights] = [left, right].map(|value| self.bounds(function, value, predicate.is_signed()));
        let holds = |left: i128, right: i128| predicate.holds(left.cmp(&right));
        if !predicate.is_equality() && holds(lefts.0, rights.1) && holds(lefts.1, rights.0) {
            return true;
        }
        let (cfg, dominators) = (&self.forest.cfg, &self.forest.dominators);
        let above = std::iter::successors(Some(self.shape.entry), |&block| dominators.parent(block));
        let only_edge = |block| match *cfg.predecessors(block) {
            [from] => Some((from, block)),
            [from, latch] if dominators.dominates(block, latch) => Some((from, block)),
            _ => None,
        };
        let edges =
            [(self.shape.entry, self.shape.header)].into_iter().chain(above.take(GUARD_DEPTH).filter_map(only_edge));
        let tests = edges.filter_map(|(from, to)| edge_condition(function, from, to));
        let mut facts = tests.flat_map(|(condition, outcome)| consequences(function, condition, outcome));
        facts.any(|(fact, outcome)| implies(function, fact, outcome, (predicate, left, right)))
    }

    /// The least and the greatest value that a recurrence of type `ty` may have in the first iteration.
    pub(super) fn start_bounds(
        &self,
        function: &Function,
        ty: Type,
        recurrence: &Recurrence,
        signed: bool,
    ) -> (i128, i128) {
        let (least, most) = type_bounds(ty, signed);
        let constant = i128::from(recurrence.start.constant);
        if recurrence.start.terms.is_empty() {
            let start = if signed { constant } else { constant & most };
            return (start, start);
        }
        let sum = recurrence.start.terms.iter().try_fold((constant, constant), |(low, high), term| {
            self.as_formula(term.value).is_none().then_some(())?;
            let ends = self.bounds(function, term.value, term.extension == Extension::Sign);
            let [a, b] = [ends.0, ends.1].map(|end| end.checked_mul(term.scale.into()));
            Some((low.checked_add(a?.min(b?))?, high.checked_add(a?.max(b?))?))
        });
        sum.filter(|&(low, high)| least <= low && high <= most).unwrap_or((least, most))
    }

    /// The least and the greatest number that an integer of up to 64 bits may be, as the loop is entered.
    pub(super) fn bounds(&self, function: &Function, value: Value, signed: bool) -> (i128, i128) {
        let analyzed = self.ranges.and_then(|ranges| ranges.at(value, self.shape.entry));
        ends(analyzed.or_else(|| Known::of(function, value)), function.ty(value), signed)
    }
}

/// Whether `goal` holds if `fact` is `outcome`.
fn implies(function: &Function, fact: Value, outcome: bool, goal: (IntPredicate, Value, Value)) -> bool {
    let inst = function.inst(fact);
    if inst.opcode != Opcode::ICmp || function.ty(inst.args[0]).bits() > 64 {
        return false;
    }
    let known = inst.int_predicate().given(outcome);
    let [a, b, _] = inst.args;
    let (wanted, left, right) = if goal.1 == a { goal } else { (goal.0.swapped(), goal.2, goal.1) };
    if left != a || (right == b && known.decides(wanted) == Some(true)) {
        return left == a;
    }
    // Both compare one value with a constant: the numbers that pass the first test are a range.
    let signed = wanted.is_signed();
    let number = |value| if signed { function.as_signed(value) } else { function.as_constant(value)?.try_into().ok() };
    let (Some(edge), Some(limit)) = (number(b), number(right)) else { return false };
    let (low, high) = ends(Known::of(function, a), function.ty(a), signed);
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

fn ends(known: Option<Known>, ty: Type, signed: bool) -> (i128, i128) {
    match known {
        Some(known) if signed => (known.smin.into(), known.smax.into()),
        Some(known) => (known.umin.into(), known.umax.into()),
        None => type_bounds(ty, signed),
    }
}

pub(super) fn type_bounds(ty: Type, signed: bool) -> (i128, i128) {
    if signed { (-(ty.sign_bit() as i128), ty.sign_bit() as i128 - 1) } else { (0, ty.mask() as i128) }
}
