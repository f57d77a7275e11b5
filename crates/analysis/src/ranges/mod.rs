//! Known bits and ranges of every integer, and the alignment of every pointer.
//!
//! One sweep down the dominator tree computes each value from its operands, as the branches above narrow them. A loop's
//! phis start from what enters the loop, and are widened until they hold what comes around it too. A last sweep then
//! narrows them again. All that is said of a value holds *unless it is poison*.

mod conditions;
mod known;
mod sources;
#[cfg(test)]
mod tests;
mod transfer;

use raddle_base::{Groups, Id, Table, View};
use raddle_ir::{
    Block, Function, IntPredicate, LaunchBounds, Opcode, OpcodeSet, Properties, Symbol, Symbols, Type, Value,
};

use crate::conditions::edge_condition;
use crate::{Cfg, Dominators};
use conditions::Claim;
pub use known::Known;

/// After so many sweeps a phi that still moves may be anything, and after two more every loop's phi may.
const PATIENT_SWEEPS: usize = 4;
/// How many enclosing facts about one value a question looks through.
const MAX_CLIMB: usize = 16;
/// How many levels of operands [`Known::of`] looks through.
const LOOK_DEPTH: u32 = 4;

/// The entry of a value that is no pointer and no integer of up to 64 bits.
const UNTRACKED: Known = Known { bits: 0, ..Known::any(1) };

raddle_base::id!(
    /// A [`Fact`]. They are numbered down the dominator tree.
    FactId, "fact"
);

/// What a branch says of a value, in the blocks that one of its edges dominates.
struct Fact {
    value: Value,
    claim: Claim,
    blocks: Span,
    /// The nearest fact about the same value that holds wherever this one does.
    outer: FactId,
    /// What is known of the value there, with the outer facts.
    known: Known,
}

/// A subtree of the dominator tree, as positions in its preorder.
#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    end: u32,
}

/// What is known of the values of one function. It stays true while they stay where they are, with their flags.
pub struct Ranges {
    values: Table<Value, Known>,
    spans: Table<Block, Span>,
    facts: Table<FactId, Fact>,
    facts_about: Groups<Value, FactId>,
}

impl Ranges {
    /// The ranges in `function`, which is the body of `symbol`.
    pub fn new(function: &Function, cfg: &Cfg, dominators: &Dominators, symbols: &Symbols, symbol: &Symbol) -> Self {
        let bounds = symbol.function().filter(|info| info.is_kernel).map(|info| info.bounds).unwrap_or_default();
        let mut ranges = Self::with_facts(function, cfg, dominators);
        ranges.seed(function, symbols);
        let order = dominators.preorder();
        let mut solver = Solver { ranges, function, order, bounds, cyclic: Vec::new(), changed: View::default() };
        solver.solve();
        solver.ranges
    }

    /// What holds for a value wherever it is used. None for other types, and for a value that was made since.
    #[inline]
    pub fn of(&self, value: Value) -> Option<Known> {
        self.values.get(value).filter(|known| known.bits != 0).copied()
    }

    /// What holds for a value in `block`, given the branches that lead there.
    #[inline]
    pub fn at(&self, value: Value, block: Block) -> Option<Known> {
        self.innermost_fact(value, block).map_or_else(|| self.of(value), |fact| Some(fact.known))
    }

    /// The power of two that a pointer is known to be a multiple of.
    pub fn alignment(&self, pointer: Value) -> u32 {
        self.of(pointer).map_or(1, |known| 1 << known.trailing_zeros().min(31))
    }

    /// The outcome that a comparison would have in `block`: by ranges, or as a branch compared the same two values.
    pub fn compare(&self, predicate: IntPredicate, left: Value, right: Value, block: Block) -> Option<bool> {
        self.at(left, block)?.compare(predicate, &self.at(right, block)?).or_else(|| {
            self.enclosing(self.innermost_fact(left, block)).find_map(|fact| match fact.claim {
                Claim::Compares(known, other) if other == right => known.decides(predicate),
                _ => None,
            })
        })
    }

    #[inline]
    fn innermost_fact(&self, value: Value, block: Block) -> Option<&Fact> {
        let about = self.facts_about.get(value);
        about.first()?;
        let position = self.spans.get(block)?.start;
        let latest = about[..about.partition_point(|&fact| self.facts[fact].blocks.start <= position)].last()?;
        self.enclosing(self.facts.get(*latest)).find(|fact| position < fact.blocks.end)
    }

    fn enclosing<'a>(&'a self, fact: Option<&'a Fact>) -> impl Iterator<Item = &'a Fact> {
        std::iter::successors(fact, |fact| self.facts.get(fact.outer)).take(MAX_CLIMB)
    }

    /// Finds what each branch claims, and where. What that amounts to is left to the sweeps.
    fn with_facts(function: &Function, cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut spans = Table::filled(function.block_count(), Span::default());
        for (start, &block) in dominators.preorder().iter().enumerate().rev() {
            spans[block] = Span { start: start as u32, end: spans[block].end.max(start as u32 + 1) };
            if let Some(parent) = dominators.parent(block) {
                spans[parent].end = spans[parent].end.max(spans[block].end);
            }
        }
        let mut facts = Table::<FactId, Fact>::new();
        let mut latest = Table::<Value, FactId>::new();
        for &block in dominators.preorder() {
            let [from, others @ ..] = cfg.predecessors(block) else { continue };
            let Some((condition, outcome)) = edge_condition(function, *from, block) else { continue };
            if others.iter().all(|&other| dominators.dominates(block, other)) {
                latest.grow(function.value_count(), FactId::NONE);
                conditions::claims(function, condition, outcome, |value, claim| {
                    let (blocks, mut outer) = (spans[block], latest[value]);
                    while let Some(ended) = facts.get(outer).filter(|fact| fact.blocks.end <= blocks.start) {
                        outer = ended.outer;
                    }
                    latest[value] = facts.push(Fact { value, claim, blocks, outer, known: UNTRACKED });
                });
            }
        }
        let facts_about = Groups::new(latest.len(), &Vec::from_iter(facts.iter().map(|(id, fact)| (fact.value, id))));
        Self { values: Table::filled(function.value_count(), UNTRACKED), spans, facts, facts_about }
    }

    fn seed(&mut self, function: &Function, symbols: &Symbols) {
        use Opcode::*;
        for value in &function.view(&const { OpcodeSet::of(&[Const, Address, Undef, Poison, Param, Alloca]) }) {
            if Known::of_type(function.ty(value)).is_some() {
                self.values[value] = sources::leaf(function, value, symbols);
            }
        }
        for (number, param) in function.signature.numbered_params() {
            if let align @ 2.. = sources::alignment(param) {
                let known = &mut self.values[Value::new(number)];
                *known = Known::multiple_of(known.bits, align.into());
            }
        }
    }
}

impl Known {
    /// What a short look at its operands shows of a value, with no analysis.
    pub fn of(function: &Function, value: Value) -> Option<Self> {
        Self::look(function, value, LOOK_DEPTH)
    }

    fn look(function: &Function, value: Value, depth: u32) -> Option<Self> {
        let (any, inst) = (Self::of_type(function.ty(value))?, function.inst(value));
        Some(match inst.opcode {
            Opcode::Const => Self::constant(any.bits, function.as_constant(value)? as u64),
            Opcode::Intrinsic => of_intrinsic(function, value, &LaunchBounds::default()).unwrap_or(any),
            _ if depth == 0 => any,
            _ => Self::of_inst(&inst, |index| Self::look(function, inst.args[index], depth - 1)),
        })
    }
}

fn of_intrinsic(function: &Function, call: Value, bounds: &LaunchBounds) -> Option<Known> {
    let (least, most) = sources::intrinsic(function.intrinsic_name(call)?, bounds)?;
    (function.ty(call) == Type::I32).then(|| Known::between(32, least, most))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sweep {
    First,
    /// Phis keep what they have been widened to.
    Rising,
    /// All is true already, so a phi is no more than its operands.
    Falling,
}

struct Solver<'a> {
    ranges: Ranges,
    function: &'a Function,
    order: &'a [Block],
    bounds: LaunchBounds,
    /// The phis that have an operand from later in the order.
    cyclic: Vec<(Value, Block)>,
    /// The values of which something else is known than in the sweep before.
    changed: View<Value>,
}

impl Solver<'_> {
    fn solve(&mut self) {
        self.sweep(Sweep::First);
        for round in 0.. {
            let (mut is_stable, mut may_fall) = (true, false);
            for index in 0..self.cyclic.len() {
                let (phi, block) = self.cyclic[index];
                let (assumed, found) = (self.ranges.values[phi], self.merge(phi, block, u32::MAX));
                may_fall |= found != assumed;
                if assumed.union(&found) != assumed || round >= PATIENT_SWEEPS + 2 {
                    let wider = if round < PATIENT_SWEEPS { assumed.widened(&found) } else { Known::any(assumed.bits) };
                    is_stable &= wider == assumed;
                    self.set(phi, wider);
                }
            }
            if is_stable {
                if may_fall {
                    self.sweep(Sweep::Falling);
                }
                return;
            }
            self.sweep(Sweep::Rising);
        }
    }

    fn sweep(&mut self, sweep: Sweep) {
        let (function, mut next_fact) = (self.function, FactId(0));
        for (&block, position) in self.order.iter().zip(0..) {
            while self.ranges.facts.get(next_fact).is_some_and(|fact| fact.blocks.start == position) {
                self.update_fact(next_fact, sweep);
                next_fact.0 += 1;
            }
            for value in function.insts(block) {
                let Some(any) = Known::of_type(function.ty(value)) else { continue };
                let known = match function.opcode(value) {
                    Opcode::Phi => self.phi(value, block, sweep),
                    opcode if opcode.is(Properties::PURE) => {
                        if sweep != Sweep::First && !self.is_stale(value) {
                            continue;
                        }
                        self.evaluate(value, block)
                    }
                    opcode if sweep != Sweep::First || opcode == Opcode::Alloca => continue,
                    _ => of_intrinsic(function, value, &self.bounds).unwrap_or(any),
                };
                self.set(value, known);
            }
        }
        self.changed.clear();
    }

    #[inline]
    fn set(&mut self, value: Value, known: Known) {
        if std::mem::replace(&mut self.ranges.values[value], known) != known {
            self.changed.insert(value);
        }
    }

    /// A select also depends on what its condition compares.
    #[inline]
    fn is_stale(&self, value: Value) -> bool {
        self.function.opcode(value) == Opcode::Select
            || self.function.operands(value).any(|operand| self.changed.contains(operand))
    }

    fn update_fact(&mut self, id: FactId, sweep: Sweep) {
        let Self { ranges, function, .. } = self;
        let Fact { value, claim, outer, blocks, .. } = ranges.facts[id];
        let before = ranges.facts.get(outer).map_or(ranges.values[value], |outer| outer.known);
        let known = match claim {
            Claim::Is(outcome) => Some(Known::constant(1, outcome.into())),
            Claim::Compares(predicate, other) => {
                // The facts from this one on are still those of the sweep before.
                let mut facts = ranges.enclosing(ranges.innermost_fact(other, self.order[blocks.start as usize]));
                let earlier = facts.find(|fact| fact.blocks.start < blocks.start);
                before.given(predicate, &earlier.map_or(ranges.values[other], |fact| fact.known))
            }
            Claim::Feeds(user) => {
                before.intersection(&conditions::invert(function, user, &ranges.facts[FactId(id.0 - 1)].known))
            }
        };
        let known = known.unwrap_or(before);
        if std::mem::replace(&mut ranges.facts[id].known, known) != known && sweep != Sweep::First {
            self.changed.insert(value);
        }
    }

    fn phi(&mut self, phi: Value, block: Block, sweep: Sweep) -> Known {
        let (position, old) = (self.ranges.spans[block].start, self.ranges.values[phi]);
        let is_cyclic = self.function.targets(phi).iter().any(|&from| self.ranges.spans[from].start >= position);
        match sweep {
            Sweep::First if is_cyclic => self.cyclic.push((phi, block)),
            Sweep::Rising if is_cyclic => return old.union(&self.merge(phi, block, position)),
            Sweep::Falling => return old.intersection(&self.merge(phi, block, u32::MAX)).unwrap_or(old),
            _ => {}
        }
        self.merge(phi, block, position)
    }

    /// What a phi gets from the predecessors that stand before `limit` in the order.
    fn merge(&self, phi: Value, block: Block, limit: u32) -> Known {
        let function = self.function;
        let incoming = function.incoming(phi).filter(|&(from, operand)| {
            self.ranges.spans[from].start < limit && function.opcode(operand) != Opcode::Poison
        });
        let known =
            incoming.filter_map(|(from, operand)| self.given(operand, from, edge_condition(function, from, block)));
        known.reduce(|all, next| all.union(&next)).unwrap_or(Known::any(function.ty(phi).bits()))
    }

    fn evaluate(&self, value: Value, block: Block) -> Known {
        let inst = self.function.inst(value);
        Known::of_inst(&inst, |index| match (inst.opcode, index) {
            (Opcode::Select, 1 | 2) => self.given(inst.args[index], block, Some((inst.args[0], index == 1))),
            _ => self.ranges.at(inst.args[index], block),
        })
    }

    /// What holds for `value` in `block` if a condition has some outcome.
    fn given(&self, value: Value, block: Block, condition: Option<(Value, bool)>) -> Option<Known> {
        let mut known = self.ranges.at(value, block)?;
        if let (Some((condition, outcome)), None) = (condition, known.as_constant()) {
            conditions::claims(self.function, condition, outcome, |subject, claim| {
                let narrowed = match claim {
                    _ if subject != value => None,
                    Claim::Is(outcome) => Some(Known::constant(1, outcome.into())),
                    Claim::Compares(predicate, other) => {
                        self.ranges.at(other, block).and_then(|other| known.given(predicate, &other))
                    }
                    Claim::Feeds(_) => None,
                };
                known = narrowed.unwrap_or(known);
            });
        }
        Some(known)
    }
}
