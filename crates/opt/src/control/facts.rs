//! What the branches on the way to an edge say about values there.

use raddle_analysis::conditions::{Region, consequences};
use raddle_analysis::{Cfg, Dominators};
use raddle_ir::{Block, Function, IntPredicate, Opcode, Type, Value};
use smallvec::SmallVec;

/// How many dominators are asked.
const MAX_DOMINATORS: usize = 6;
/// How many facts are kept.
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
        if function.ty(value) != Type::I1 {
            return self.add(value, bits);
        }
        for (condition, outcome) in consequences(function, value, bits == 1) {
            self.add(condition, outcome.into());
            let inst = function.inst(condition);
            if inst.opcode == Opcode::ICmp
                && holding(inst.int_predicate(), outcome.into()) == IntPredicate::Eq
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
            let known = holding(fact.int_predicate(), bits);
            match fact.args {
                [a, b, _] if (a, b) == (left, right) => known.decides(predicate),
                [a, b, _] if (b, a) == (left, right) => known.swapped().decides(predicate),
                [a, b, _] if a == left => {
                    let region =
                        |predicate, bound| Region::passing(predicate, function.as_constant(bound)?, function.ty(a));
                    region(known, b)?.decides(region(predicate, right)?)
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
