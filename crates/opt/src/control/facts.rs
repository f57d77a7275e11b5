//! What the branches on the way to an edge say about values there.

use raddle_analysis::{Cfg, Dominators};
use raddle_ir::{Block, Function, IntPredicate, Opcode, Type, Value};
use smallvec::SmallVec;

/// How many dominators are asked.
const MAX_DOMINATORS: usize = 6;
/// How many facts are kept. It also bounds the search through `and` and `or`.
const MAX_FACTS: usize = 16;
/// A wider switch is not searched for the case that leads to a block.
pub const MAX_CASES: usize = 64;

/// Values that are known to equal constants, nearest first. Most are conditions.
#[derive(Default)]
pub struct Facts(SmallVec<[(Value, u128); MAX_FACTS]>);

impl Facts {
    /// What holds whenever control goes from `from` to `to`.
    pub fn on_edge(function: &Function, cfg: &Cfg, dominators: &Dominators, from: Block, to: Block) -> Self {
        let mut facts = Self::default();
        facts.learn_edge(function, from, to);
        for block in std::iter::successors(Some(from), |&block| dominators.parent(block)).take(MAX_DOMINATORS) {
            if let &[only] = cfg.predecessors(block) {
                facts.learn_edge(function, only, block);
            }
        }
        facts
    }

    fn learn_edge(&mut self, function: &Function, from: Block, to: Block) {
        let terminator = function.terminator(from);
        let targets = function.targets(terminator);
        let mut edges = (0..targets.len()).filter(|&index| targets[index] == to);
        let (true, Some(index)) = (targets.len() <= MAX_CASES, edges.next()) else { return };
        let bits = match function.opcode(terminator) {
            Opcode::Branch => Some(u128::from(index == 0)),
            Opcode::Switch if index > 0 => function.as_constant(function.operand(terminator, index)),
            _ => None,
        };
        if let Some(bits) = bits.filter(|_| edges.next().is_none()) {
            self.learn(function, function.operand(terminator, 0), bits);
        }
    }

    fn learn(&mut self, function: &Function, value: Value, bits: u128) {
        if self.0.len() == MAX_FACTS {
            return;
        }
        self.0.push((value, bits));
        if function.ty(value) != Type::I1 {
            return;
        }
        let inst = function.inst(value);
        let [a, b, c] = inst.args;
        let is = |operand, bits| function.as_constant(operand) == Some(bits);
        match (inst.opcode, bits) {
            (Opcode::Xor, _) if is(b, 1) => self.learn(function, a, bits ^ 1),
            (Opcode::And, 1) | (Opcode::Or, 0) => [a, b].into_iter().for_each(|part| self.learn(function, part, bits)),
            // An arm that is the opposite constant cannot have been chosen.
            (Opcode::Select, _) if is(b, bits ^ 1) || is(c, bits ^ 1) => {
                let chose_first = is(c, bits ^ 1);
                self.learn(function, a, chose_first.into());
                self.learn(function, if chose_first { b } else { c }, bits);
            }
            (Opcode::ICmp, _) if holding(inst.int_predicate(), bits) == IntPredicate::Eq => {
                function.as_constant(b).into_iter().for_each(|constant| self.learn(function, a, constant));
            }
            _ => {}
        }
    }

    /// The bits of `value`, if they are known.
    pub fn constant(&self, value: Value) -> Option<u128> {
        self.0.iter().find(|fact| fact.0 == value).map(|fact| fact.1)
    }

    /// The outcome of a comparison of scalars, if a known comparison implies it.
    pub fn compare(&self, function: &Function, predicate: IntPredicate, left: Value, right: Value) -> Option<bool> {
        self.0.iter().filter(|fact| function.opcode(fact.0) == Opcode::ICmp).find_map(|&(fact, bits)| {
            let fact = function.inst(fact);
            let known = holding(fact.int_predicate(), bits);
            match fact.args {
                [a, b, _] if (a, b) == (left, right) => decide(|asked| implies(known, asked), predicate),
                [a, b, _] if (b, a) == (left, right) => decide(|asked| implies(known.swapped(), asked), predicate),
                [a, b, _] if a == left => {
                    let (ty, bound) = (function.ty(left), function.as_constant(right)?);
                    let known = Interval::of(ty, known, function.as_constant(b)?)?;
                    let within = |asked| Interval::of(ty, asked, bound).is_some_and(|outer| known.is_within(outer, ty));
                    decide(within, predicate)
                }
                _ => None,
            }
        })
    }
}

/// The predicate that holds when a comparison by `predicate` gave `bits`.
fn holding(predicate: IntPredicate, bits: u128) -> IntPredicate {
    if bits == 1 { predicate } else { predicate.inverse() }
}

fn decide(follows: impl Fn(IntPredicate) -> bool, predicate: IntPredicate) -> Option<bool> {
    if follows(predicate) { Some(true) } else { follows(predicate.inverse()).then_some(false) }
}

/// Whether `asked` holds of any two values of which `known` does.
fn implies(known: IntPredicate, asked: IntPredicate) -> bool {
    use std::cmp::Ordering::*;
    let same_order = known.is_equality() || asked.is_equality() || known.is_signed() == asked.is_signed();
    same_order && [Less, Equal, Greater].into_iter().all(|order| !known.holds(order) || asked.holds(order))
}

/// The integers from `first` up to `last`, around the end of the type if need be.
#[derive(Clone, Copy)]
struct Interval {
    first: u128,
    last: u128,
}

impl Interval {
    /// The integers that compare so with `bound`, unless there are none.
    fn of(ty: Type, predicate: IntPredicate, bound: u128) -> Option<Self> {
        use IntPredicate::*;
        let least = if predicate.is_signed() { ty.sign_bit() } else { 0 };
        let [greatest, below, above] =
            [least.wrapping_sub(1), bound.wrapping_sub(1), bound.wrapping_add(1)].map(|bits| bits & ty.mask());
        let (first, last) = match predicate {
            Eq => (bound, bound),
            Ne => (above, below),
            Ult | Slt => (bound != least).then_some((least, below))?,
            Ule | Sle => (least, bound),
            Ugt | Sgt => (bound != greatest).then_some((above, greatest))?,
            Uge | Sge => (bound, greatest),
        };
        Some(Self { first, last })
    }

    fn is_within(self, outer: Self, ty: Type) -> bool {
        let [first, last, end] =
            [self.first, self.last, outer.last].map(|bits| bits.wrapping_sub(outer.first) & ty.mask());
        first <= last && last <= end
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TY: Type = Type::int(3);

    fn holds(predicate: IntPredicate, a: u128, b: u128) -> bool {
        predicate.holds(if predicate.is_signed() { TY.signed(a).cmp(&TY.signed(b)) } else { a.cmp(&b) })
    }

    #[test]
    fn implications_hold_for_all_small_integers() {
        let pairs = || (0..8).flat_map(|a| (0..8).map(move |b| (a, b)));
        for (known, asked) in IntPredicate::ALL.into_iter().flat_map(|a| IntPredicate::ALL.map(|b| (a, b))) {
            assert_eq!(implies(known, asked), pairs().all(|(a, b)| !holds(known, a, b) || holds(asked, a, b)));
            for (a, b) in pairs() {
                if let (Some(inner), Some(outer)) = (Interval::of(TY, known, a), Interval::of(TY, asked, b))
                    && inner.is_within(outer, TY)
                {
                    assert!((0..8).all(|x| !holds(known, x, a) || holds(asked, x, b)), "{known:?} {a} {asked:?} {b}");
                }
            }
        }
    }
}
