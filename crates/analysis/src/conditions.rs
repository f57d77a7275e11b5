//! What the outcome of one condition says of others.

use raddle_ir::IntPredicate::{self, *};
use raddle_ir::{Block, Function, Opcode, Type, Value};
use smallvec::{SmallVec, smallvec};

/// How many parts of a condition are looked at.
const MAX_PARTS: usize = 16;
/// A wider switch is not searched for the case that leads to a block.
pub const MAX_CASES: usize = 64;

/// A predicate and its operands.
pub type Comparison = (IntPredicate, Value, Value);

/// The condition that decides whether control goes from `from` to `to`, and its outcome when it does.
#[inline]
pub fn edge_condition(function: &Function, from: Block, to: Block) -> Option<(Value, bool)> {
    let branch = function.terminator(from);
    match (function.opcode(branch), function.targets(branch)) {
        (Opcode::Branch, &[if_true, if_false]) if (if_true == to) != (if_false == to) => {
            Some((function.operand(branch, 0), to == if_true))
        }
        _ => None,
    }
}

/// What a switch at the end of `from` tests, and the one case that leads to `to`.
pub fn edge_case(function: &Function, from: Block, to: Block) -> Option<[Value; 2]> {
    let switch = Some(function.terminator(from)).filter(|&it| function.opcode(it) == Opcode::Switch)?;
    let targets = Some(function.targets(switch)).filter(|targets| targets.len() <= MAX_CASES)?;
    let mut edges = (0..targets.len()).filter(|&index| targets[index] == to);
    let (Some(index @ 1..), None) = (edges.next(), edges.next()) else { return None };
    Some([0, index].map(|index| function.operand(switch, index)))
}

/// The predicate by which `second` compares the operands of `first`, if it has the same.
pub fn on_operands_of((_, x, y): Comparison, (predicate, left, right): Comparison) -> Option<IntPredicate> {
    if (x, y) == (left, right) { Some(predicate) } else { ((y, x) == (left, right)).then(|| predicate.swapped()) }
}

/// The outcomes that are certain when `condition` has this one: its own, then those of its parts.
pub fn consequences(function: &Function, condition: Value, outcome: bool) -> impl Iterator<Item = (Value, bool)> {
    let mut pending: SmallVec<[(Value, bool); 8]> = smallvec![(condition, outcome)];
    let next = move || {
        let (condition, outcome) = pending.pop()?;
        pending.extend(parts(function, condition, outcome).into_iter().flatten());
        Some((condition, outcome))
    };
    std::iter::from_fn(next).take(MAX_PARTS)
}

/// The operands that have certain outcomes when `condition` has this one.
pub fn parts(function: &Function, condition: Value, outcome: bool) -> [Option<(Value, bool)>; 2] {
    let inst = function.inst(condition);
    let [a, b, c] = inst.args;
    let is = |value, bit: bool| function.as_constant(value) == Some(bit.into());
    match (inst.opcode, outcome) {
        (Opcode::And, true) | (Opcode::Or, false) => [Some((a, outcome)), Some((b, outcome))],
        // An arm that is the opposite constant cannot have been chosen.
        (Opcode::Select, _) if is(c, !outcome) => [Some((a, true)), Some((b, outcome))],
        (Opcode::Select, _) if is(b, !outcome) => [Some((a, false)), Some((c, outcome))],
        (Opcode::Xor, _) if is(b, true) => [Some((a, !outcome)), None],
        _ => [None; 2],
    }
}

/// The integers from `start` to `start + span`, around the circle. It is neither empty nor all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Interval {
    /// The first of them.
    pub start: u128,
    /// How many follow it.
    pub span: u128,
    mask: u128,
}

impl Interval {
    /// The integers of type `ty` that compare so with a constant.
    pub fn passing(predicate: IntPredicate, constant: u128, ty: Type) -> Option<Self> {
        let (mask, least) = (ty.mask(), if predicate.is_signed() { ty.sign_bit() } else { 0 });
        let (start, span) = match predicate {
            Eq => (constant, 0),
            Ule | Sle => (least, constant ^ least),
            Ult | Slt => (least, (constant ^ least).checked_sub(1)?),
            _ => return Some(Self::passing(predicate.inverse(), constant, ty)?.complement()),
        };
        (span < mask).then_some(Self { start, span, mask })
    }

    /// The same with `amount` taken from each.
    pub fn less(self, amount: u128) -> Self {
        Self { start: self.start.wrapping_sub(amount) & self.mask, ..self }
    }

    /// All other integers.
    pub fn complement(self) -> Self {
        Self { start: self.start.wrapping_add(self.span + 1) & self.mask, span: self.mask - self.span - 1, ..self }
    }

    /// Whether its integers are in `asked`, if all or none are.
    pub fn decides(self, asked: Self) -> Option<bool> {
        asked.covers(self).then_some(true).or(asked.complement().covers(self).then_some(false))
    }

    fn covers(self, other: Self) -> bool {
        other.less(self.start).start.saturating_add(other.span) <= self.span
    }

    /// The integers of both, if they form an interval.
    pub fn union(self, other: Self) -> Option<Self> {
        [(self, other), (other, self)].into_iter().find_map(|(first, second)| {
            let distance = second.less(first.start).start;
            let span = first.span.max(distance.saturating_add(second.span));
            (distance <= first.span + 1 && span < first.mask).then_some(Self { span, ..first })
        })
    }

    /// The one comparison that tests for it, if there is one.
    pub fn as_comparison(self) -> Option<(IntPredicate, u128)> {
        let (sign, after) = (self.mask ^ self.mask >> 1, self.complement());
        let before = self.start.wrapping_sub(1) & self.mask;
        Some(match (self.start, after.start) {
            _ if self.span == 0 => (Eq, self.start),
            _ if after.span == 0 => (Ne, after.start),
            (start, end) if start == sign => (Slt, end),
            (_, end) if end == sign => (Sgt, before),
            (0, end) => (Ult, end),
            (_, 0) => (Ugt, before),
            _ => return None,
        })
    }

    /// Whether it is the negative numbers, or all others.
    pub fn as_sign_test(self) -> Option<bool> {
        (self.span == self.mask >> 1 && self.start & self.span == 0).then_some(self.start != 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TY: Type = Type::int(3);

    fn holds(predicate: IntPredicate, a: u128, b: u128) -> bool {
        predicate.holds(if predicate.is_signed() { TY.signed(a).cmp(&TY.signed(b)) } else { a.cmp(&b) })
    }

    fn common(outcomes: impl Iterator<Item = bool>) -> Option<bool> {
        outcomes.map(Some).reduce(|a, b| a.filter(|_| a == b))?
    }

    #[test]
    fn decisions_are_exact_for_all_small_integers() {
        let pairs = || (0..8).flat_map(|a| (0..8).map(move |b| (a, b)));
        for (known, asked) in IntPredicate::ALL.into_iter().flat_map(|a| IntPredicate::ALL.map(|b| (a, b))) {
            let outcomes = pairs().filter(|&(a, b)| holds(known, a, b)).map(|(a, b)| holds(asked, a, b));
            assert_eq!(known.decides(asked), common(outcomes), "{known:?} {asked:?}");
            for (a, b) in pairs() {
                if let Some((inner, outer)) = Interval::passing(known, a, TY).zip(Interval::passing(asked, b, TY)) {
                    let outcomes = (0..8).filter(|&x| holds(known, x, a)).map(|x| holds(asked, x, b));
                    assert_eq!(inner.decides(outer), common(outcomes), "{known:?} {a} {asked:?} {b}");
                }
            }
        }
    }
}
