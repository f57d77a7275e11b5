//! What the branches on the way to an edge say about values there.

use raddle_analysis::conditions::{Interval, consequences, edge_case, edge_condition, on_operands_of};
use raddle_analysis::{Cfg, Dominators};
use raddle_ir::{Block, Function, IntPredicate, Opcode, Type, Value};
use smallvec::SmallVec;

/// How many dominators are asked.
const MAX_DOMINATORS: usize = 6;
/// How many facts are kept.
const MAX_FACTS: usize = 16;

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
        if let Some((condition, outcome)) = edge_condition(function, from, to) {
            self.learn(function, condition, outcome.into());
        } else if let Some([tested, case]) = edge_case(function, from, to) {
            function.as_constant(case).into_iter().for_each(|bits| self.learn(function, tested, bits));
        }
    }

    fn learn(&mut self, function: &Function, value: Value, bits: u128) {
        if function.ty(value) != Type::I1 {
            return self.add(value, bits);
        }
        for (condition, outcome) in consequences(function, value, bits == 1) {
            self.add(condition, outcome.into());
            let inst = function.inst(condition);
            if inst.opcode == Opcode::ICmp
                && inst.int_predicate().given(outcome) == IntPredicate::Eq
                && let Some(constant) = function.as_constant(inst.args[1])
            {
                self.add(inst.args[0], constant);
            }
        }
    }

    fn add(&mut self, value: Value, bits: u128) {
        self.0.extend((self.0.len() < MAX_FACTS).then_some((value, bits)));
    }

    /// The bits of `value`, if they are known.
    pub fn constant(&self, value: Value) -> Option<u128> {
        self.0.iter().find(|fact| fact.0 == value).map(|fact| fact.1)
    }

    /// The outcome of a comparison of scalars, if a known comparison implies it.
    pub fn compare(&self, function: &Function, predicate: IntPredicate, left: Value, right: Value) -> Option<bool> {
        self.0.iter().filter(|fact| function.opcode(fact.0) == Opcode::ICmp).find_map(|&(fact, bits)| {
            let fact = function.inst(fact);
            let (known, [a, b, _]) = (fact.int_predicate().given(bits == 1), fact.args);
            if let Some(asked) = on_operands_of((known, a, b), (predicate, left, right)) {
                return known.decides(asked);
            }
            let interval =
                |predicate, bound| Interval::passing(predicate, function.as_constant(bound)?, function.ty(a));
            (a == left).then(|| interval(known, b)?.decides(interval(predicate, right)?))?
        })
    }
}
