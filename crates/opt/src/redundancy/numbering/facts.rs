//! What branches imply: in the blocks that an edge dominates, its condition has a known outcome.
//!
//! An outcome may make two values equal. But not every equality lets one stand for the other: equal pointers may belong
//! to different objects, and the two zeros of a float are equal too.

use raddle_analysis::conditions::{consequences, edge_case, edge_condition};
use raddle_base::{Id, Table};
use raddle_ir::{Block, FloatPredicate, Function, Inst, IntPredicate, Kind, Opcode, Type, Value};
use smallvec::SmallVec;

use super::expressions::{Class, swapped};
use super::solver::Solver;

/// How many of the latest facts about a class are looked at.
const RECENT: usize = 8;

raddle_base::id!(FactId, "fact");

/// For each class, a list of facts, the latest first.
#[derive(Default)]
pub struct Facts {
    latest: Table<Class, FactId>,
    facts: Table<FactId, (Fact, FactId)>,
}

#[derive(Clone, Copy)]
struct Fact {
    claim: Claim,
    edge: Edge,
}

#[derive(Clone, Copy)]
enum Claim {
    /// The subject may be replaced with this class.
    Equals(Class),
    /// This comparison holds. Its first operand is the subject.
    Holds(Inst),
}

/// The only edge into a block.
#[derive(Clone, Copy)]
struct Edge {
    target: Block,
    /// What its terminator tests, and the class that this had. A fact goes when that assumption does.
    tested: (Value, Class),
}

impl Facts {
    pub fn is_empty(&self) -> bool {
        self.facts.is_empty()
    }

    fn add(&mut self, subject: Class, claim: Claim, edge: Edge) {
        self.latest.grow(subject.index() + 1, FactId::NONE);
        self.latest[subject] = self.facts.push((Fact { claim, edge }, self.latest[subject]));
    }

    #[inline]
    fn first(&self, subject: Class) -> Option<FactId> {
        self.latest.get(subject)?.some()
    }
}

impl Solver<'_> {
    /// Notes what it takes to enter `block`, if only one edge leads there.
    pub fn learn_from_edge(&mut self, function: &Function, block: Block) {
        let &[from] = self.setting.cfg.predecessors(block) else { return };
        if let Some((tested, outcome)) = edge_condition(function, from, block) {
            let class = self.class(function, tested);
            self.learn_outcome(class, outcome, Edge { target: block, tested: (tested, class) });
        } else if let Some(values @ [tested, _]) = edge_case(function, from, block) {
            let [class, case] = values.map(|value| self.class(function, value));
            self.learn_equality(class, case, Edge { target: block, tested: (tested, class) });
        }
    }

    /// Notes the outcome of a condition, and of the parts that decide it.
    fn learn_outcome(&mut self, condition: Class, outcome: bool, edge: Edge) {
        let implied = consequences(&self.expressions.graph, condition.node(), outcome);
        for (condition, outcome) in SmallVec::<[_; 8]>::from_iter(implied) {
            let (condition, constant) = (Class::of(condition), self.expressions.boolean(outcome));
            self.learn_equality(condition, constant, edge);
            let inst = self.expressions.inst(condition);
            let holding = match (inst.opcode, outcome) {
                (Opcode::ICmp | Opcode::FCmp, true) => inst,
                (Opcode::ICmp, false) => inst.with_immediate(inst.int_predicate().inverse()),
                (Opcode::FCmp, false) => inst.with_immediate(inst.float_predicate().inverse()),
                _ => continue,
            };
            self.learn_comparison(holding, edge);
        }
    }

    fn learn_comparison(&mut self, comparison: Inst, edge: Edge) {
        let [left, right, _] = comparison.args.map(Class::of);
        self.facts.add(left, Claim::Holds(comparison), edge);
        let graph = &self.expressions.graph;
        let (ty, bits) = (graph.ty(right.node()), graph.as_constant(right.node()));
        let is_interchangeable = match comparison.opcode {
            Opcode::FCmp => {
                comparison.float_predicate() == FloatPredicate::Oeq
                    && bits.is_some_and(|bits| is_only_spelling(ty, bits))
            }
            // No object is at the generic null. In other spaces one may be.
            _ => comparison.int_predicate() == IntPredicate::Eq && (ty.is_int() || (ty, bits) == (Type::PTR, Some(0))),
        };
        if is_interchangeable {
            self.learn_equality(left, right, edge);
        }
    }

    /// A constant stands for a variable, and an older class for a younger one.
    fn learn_equality(&mut self, a: Class, b: Class, edge: Edge) {
        let age = |class| (!self.expressions.is_constant(class), class);
        let (kept, replaced) = if age(a) < age(b) { (a, b) } else { (b, a) };
        if !self.expressions.is_constant(replaced) && !self.expressions.graph.is_undefined(kept.node()) {
            self.facts.add(replaced, Claim::Equals(kept), edge);
        }
    }

    /// The best class that may stand for `class` in `block`. For a select on a known condition, that is an arm.
    #[inline]
    pub fn refine(&mut self, mut class: Class, block: Block) -> Class {
        let equal = |claim| if let Claim::Equals(other) = claim { Some(other) } else { None };
        if self.expressions.graph.opcode(class.node()) == Opcode::Select {
            let [condition, if_true, if_false] = self.expressions.inst(class).args.map(Class::of);
            let outcome = self.consult(condition, block, equal);
            if let Some(bit) = outcome.and_then(|outcome| self.expressions.graph.as_constant(outcome.node())) {
                class = if bit == 1 { if_true } else { if_false };
            }
        }
        self.consult(class, block, equal).unwrap_or(class)
    }

    /// The outcome of a comparison of classes, if an earlier one of the same two decides it.
    #[inline]
    pub fn implied_outcome(&mut self, inst: &Inst, block: Block) -> Option<bool> {
        if !matches!(inst.opcode, Opcode::ICmp | Opcode::FCmp) {
            return None;
        }
        [*inst, swapped(*inst)].into_iter().find_map(|asked| {
            self.consult(Class::of(asked.args[0]), block, |claim| match claim {
                Claim::Holds(known) if known.args[1] == asked.args[1] => implies(&known, &asked),
                _ => None,
            })
        })
    }

    /// The first answer that a fact about `subject` gives, among those that hold in `block`.
    #[inline]
    fn consult<T>(&mut self, subject: Class, block: Block, ask: impl Fn(Claim) -> Option<T>) -> Option<T> {
        let mut next = self.facts.first(subject)?;
        for _ in 0..RECENT {
            let (Fact { claim, edge }, rest) = self.facts.facts[next];
            if self.setting.dominators.dominates(edge.target, block)
                && let Some(answer) = ask(claim)
                && self.still_has(edge.tested.0, edge.tested.1)
            {
                return Some(answer);
            }
            next = rest.some()?;
        }
        None
    }
}

/// Whether no other float compares equal to this one. A zero has a twin, and subnormals may be flushed to it.
fn is_only_spelling(ty: Type, bits: u128) -> bool {
    matches!(ty.kind(), Kind::Float(kind) if ty.bits() <= 64 && (bits & !ty.sign_bit()) >> kind.fraction_bits() != 0)
}

/// The outcome of `asked`, if `known` holds for the same operands and decides it.
fn implies(known: &Inst, asked: &Inst) -> Option<bool> {
    if known.opcode == Opcode::ICmp {
        return known.int_predicate().decides(asked.int_predicate());
    }
    // A predicate is the set of orders for which it holds.
    let shared = known.immediate() & asked.immediate();
    (shared == 0 || shared == known.immediate()).then_some(shared != 0)
}
