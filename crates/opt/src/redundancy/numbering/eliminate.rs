//! Replaces each value with the *leader* of its class: the earliest member among those that dominate it.
//!
//! Blocks are taken in the order of the dominator tree. So a leader that does not dominate the block at hand never will
//! again, and a member that finds none becomes the next.

use hashbrown::HashTable;
use raddle_analysis::{Base, Cfg, Dominators};
use raddle_base::{Id, Table};
use raddle_ir::{Block, Builder, Flags, Function, Opcode, Properties, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::expressions::{Atom, Class, Fingerprint};
use super::loads;
use super::solver::{Member, Role, Solver};

/// How many of a class's latest leaders are looked at, to find one for a block that elimination has passed.
const RECENT: usize = 16;
/// The most instructions that an address may be made of, if it is to stand for one that is computed otherwise.
const MAX_ADDRESS_SIZE: usize = 16;

raddle_base::id!(LeaderId, "leader");

/// For each class, a list of its leaders, the latest first. None of them dominates another.
pub struct Leaders<'a> {
    pub cfg: &'a Cfg,
    dominators: &'a Dominators,
    latest: Table<Class, LeaderId>,
    leaders: Table<LeaderId, (Value, Block, LeaderId)>,
}

/// Eliminates what the solver has found, and says whether there was anything.
pub fn run(function: &mut Function, solver: &mut Solver, leaders: &mut Leaders) -> bool {
    leaders.latest.grow(solver.expressions.graph.value_count(), LeaderId::NONE);
    leaders.leaders.reserve(function.value_count());
    let preorder = leaders.dominators.preorder();
    let mut this = Eliminator { function, solver, leaders, addresses: HashTable::new(), changed: false };
    for &block in preorder {
        let mut walk = this.function.walk(block);
        while let Some(value) = walk.next(this.function) {
            this.visit(value, block);
        }
    }
    this.changed
}

struct Eliminator<'e, 's, 'l> {
    function: &'e mut Function,
    solver: &'e mut Solver<'s>,
    leaders: &'e mut Leaders<'l>,
    /// For each fingerprint of an address, the latest class that has it.
    addresses: HashTable<(Fingerprint, Class)>,
    changed: bool,
}

impl Eliminator<'_, '_, '_> {
    #[inline]
    fn visit(&mut self, value: Value, block: Block) {
        let Member { class, role, .. } = self.solver.member(value);
        if class == Class::NONE && role == Role::Copies {
            self.function.remove(value);
            self.changed = true;
        } else if let Some(leader) =
            class.some().and_then(|class| self.leader(class, block)).filter(|&leader| leader != value)
        {
            self.merge(value, role, leader);
        } else {
            if !self.solver.facts.is_empty() {
                self.apply_facts(value, block);
            }
            if class != Class::NONE && role != Role::Copies {
                let leader =
                    self.equal_address(value, class, block).unwrap_or_else(|| self.rewrite(value, class, role, block));
                self.leaders.add(class, leader, block);
            }
        }
    }

    #[inline]
    fn leader(&mut self, class: Class, block: Block) -> Option<Value> {
        self.leaders.among_latest(1, self.function, self.solver, class, block)
    }

    /// Replaces `value` with a leader, which keeps only the promises that both made.
    fn merge(&mut self, value: Value, role: Role, leader: Value) {
        let (inst, kept) = (self.function.inst(value), self.function.inst(leader));
        match role {
            Role::Computes if (inst.opcode, kept.opcode) == (Opcode::Load, Opcode::Load) => {
                // The leader has run, so its pointer is as aligned as it says.
                let access = kept.access().common(inst.access()).with_align(kept.access().align());
                self.function.set_access(leader, access);
            }
            Role::Computes => self.function.set_flags(leader, kept.flags & inst.flags),
            Role::Rewrites(flags) => self.function.set_flags(leader, kept.flags & flags),
            Role::Copies => {}
        }
        self.function.replace(value, leader);
        self.changed = true;
    }

    /// Replaces the operands that a dominating branch has found equal to something better.
    #[inline]
    fn apply_facts(&mut self, user: Value, block: Block) {
        let is_phi = self.function.opcode(user) == Opcode::Phi;
        let count = self.function.operands(user).len();
        for index in 0..count {
            let operand = self.function.operand(user, index);
            // A phi uses its operand at the end of a predecessor. Any other value than its own would cost a move there,
            // which only a condition is worth: later passes thread jumps on it.
            if is_phi && self.function.ty(operand) != Type::I1 {
                return;
            }
            let place = if is_phi { self.function.targets(user)[index] } else { block };
            let Some(class) = self.solver.member(operand).class.some() else { continue };
            let better = self.solver.refine(class, place);
            if better != class
                && let Some(leader) = self.leader(better, place)
            {
                self.function.set_operand(user, index, leader);
                self.changed = true;
            }
        }
    }

    /// Makes a new leader compute its class's expression, if it computes that in a roundabout way.
    #[inline]
    fn rewrite(&mut self, value: Value, class: Class, role: Role, block: Block) -> Value {
        let Role::Rewrites(flags) = role else { return value };
        let mut inst = self.solver.expressions.inst(class);
        self.changed = true;
        if let Some(atom @ (Atom::Part { whole: source, .. } | Atom::Fill(source))) =
            self.solver.expressions.as_atom(class)
        {
            let source = self.leader(source, block).expect(AVAILABLE);
            let built = loads::build(&mut Builder::before(self.function, value), atom, source, inst.ty);
            self.function.replace(value, built);
            return built;
        }
        for operand in &mut inst.args[..inst.opcode.arity()] {
            *operand = self.leader(Class::of(*operand), block).expect(AVAILABLE);
        }
        self.function.set_inst(value, inst.with_flags(flags));
        value
    }

    /// Replaces an address with a dominating one that is the same sum, grouped otherwise.
    ///
    /// One that adds a constant stays, since an access does that for nothing.
    #[inline]
    fn equal_address(&mut self, value: Value, class: Class, block: Block) -> Option<Value> {
        let expressions = &self.solver.expressions;
        let inst =
            Some(expressions.inst(class)).filter(|inst| inst.opcode == Opcode::PtrAdd && inst.ty.is_pointer())?;
        let mask = self.solver.setting.hash_mask;
        let hash =
            |print: &Fingerprint| print.variables.wrapping_add(print.constant as u64).wrapping_mul(SPREAD) & mask;
        let print = expressions.fingerprint(class);
        let entry = self.addresses.entry(hash(&print), |known| known.0 == print, |known| hash(&known.0));
        let other = std::mem::replace(&mut entry.or_insert((print, class)).into_mut().1, class);
        if other == class || expressions.is_constant(Class::of(inst.args[1])) || expressions.inst(other).ty != inst.ty {
            return None;
        }
        let sum = expressions.linear_address(class);
        if expressions.linear_address(other) != sum {
            return None;
        }
        let is_term = |class: Class| {
            sum.base == Base::Value(class.node()) || sum.offset.terms.iter().any(|term| term.value == class.node())
        };
        let leader = self.leader(other, block)?;
        // Its steps may wrap or leave the object where those of `value` do not.
        for step in self.steps_of_sum(leader, is_term)? {
            self.function.set_flags(step, Flags::NONE);
        }
        self.function.replace(value, leader);
        self.changed = true;
        Some(leader)
    }

    /// The instructions between an address and the terms of its sum, unless it rests on other values that cancel.
    fn steps_of_sum(&self, address: Value, is_term: impl Fn(Class) -> bool) -> Option<SmallVec<[Value; 8]>> {
        let mut steps: SmallVec<_> = smallvec![address];
        for index in 0..MAX_ADDRESS_SIZE {
            let Some(&step) = steps.get(index) else { return Some(steps) };
            if !self.function.opcode(step).is(Properties::PURE) {
                return None;
            }
            let is_step = |&operand: &Value| {
                !self.function.opcode(operand).is_constant() && !is_term(self.solver.member(operand).class)
            };
            steps.extend(self.function.operands(step).filter(is_step));
        }
        None
    }
}

const AVAILABLE: &str = "each part of an expression has a member that dominates its values";
/// An odd number that carries low bits up to the high ones, which a hash table looks at too.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

impl<'a> Leaders<'a> {
    pub fn new(cfg: &'a Cfg, dominators: &'a Dominators) -> Self {
        Self { cfg, dominators, latest: Table::new(), leaders: Table::new() }
    }

    /// Whether one block is known to dominate another. Nothing is known of one that splits an edge.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        dominator.max(block).index() < self.cfg.block_count() && self.dominators.dominates(dominator, block)
    }

    /// Makes `value` lead its class in `block` and all that it dominates.
    #[inline]
    pub fn add(&mut self, class: Class, value: Value, block: Block) {
        self.latest.grow(class.index() + 1, LeaderId::NONE);
        self.latest[class] = self.leaders.push((value, block, self.latest[class]));
    }

    /// Whether a class has several leaders.
    pub fn has_rivals(&self, class: Class) -> bool {
        self.latest
            .get(class)
            .and_then(|&latest| self.leaders.get(latest))
            .is_some_and(|leader| leader.2 != LeaderId::NONE)
    }

    /// The value that a class has at the end of `block`, if it has one there.
    pub fn at_end(&self, function: &mut Function, solver: &Solver, class: Class, block: Block) -> Option<Value> {
        self.among_latest(RECENT, function, solver, class, block)
    }

    #[inline]
    fn among_latest(
        &self,
        count: usize,
        function: &mut Function,
        solver: &Solver,
        class: Class,
        block: Block,
    ) -> Option<Value> {
        let latest = self.latest.get(class).and_then(|&latest| self.leaders.get(latest));
        let mut leaders = std::iter::successors(latest, |leader| self.leaders.get(leader.2)).take(count);
        if let Some(&(leader, ..)) = leaders.find(|leader| self.dominators.dominates(leader.1, block)) {
            return Some(function.resolve(leader));
        }
        if solver.expressions.is_constant(class) {
            return Some(function.import_constant(&solver.expressions.graph, class.node()));
        }
        // Elimination does not visit parameters, nor what is made later.
        let Atom::Unique(only) = solver.expressions.as_atom(class)? else { return None };
        Some(function.resolve(only))
            .filter(|&only| function.block_of(only).is_none_or(|own| self.dominates(own, block)))
    }
}
