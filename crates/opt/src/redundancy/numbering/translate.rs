//! Values that the predecessors of a join already have: phi-of-ops, and partial redundancy.
//!
//! An instruction is *translated* to a predecessor by putting, for each phi of the join, what that edge brings. That
//! goes for the phi of memory too. If the result has a leader in each predecessor, a phi of those replaces the
//! instruction.
//!
//! ```text
//! a: store p, 1; br c      b: br c                  a: store p, 1; br c      b: y = load p; br c
//! c: x = load p                            =>       c: x = phi [a, 1], [b, y]
//! ```
//!
//! If just one predecessor lacks it, a costly instruction may move to that edge. It is certain to have run just after
//! the edge anyway, so no path gains any work or any fault. Cheap ones stay: both sides of a divergent branch run, and
//! a phi takes a register for longer.

use raddle_analysis::{Cfg, MemoryDefinition, MemoryLocation, Uses};
use raddle_base::Id;
use raddle_ir::{Block, Builder, Effects, Function, Opcode, Properties, Shape, Value};
use smallvec::SmallVec;

use super::eliminate::Leaders;
use super::expressions::Atom;
use super::loads::Read;
use super::solver::{Role, Solver};
use crate::control::edges::join_edges;

/// The most predecessors of a join.
const MAX_EDGES: usize = 8;
/// How many of a join's phis are searched for one that is equal to a new one.
const MAX_PHIS: usize = 64;
/// How deeply an operand that is computed in the join itself is translated.
const MAX_DEPTH: u32 = 5;
/// The cost from which an operation is worth a register.
const COSTLY: u32 = 4;

/// On how many edges an instruction may be added, to remove it from a join.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Insertions {
    None,
    One,
}

/// An edge into a join.
#[derive(Clone, Copy)]
struct Edge {
    /// Where it starts, as the analyses know it.
    from: Block,
    join: Block,
}

/// Replaces what it can at each join, and says whether there was anything.
pub fn run(function: &mut Function, solver: &mut Solver, leaders: &Leaders, insertions: Insertions) -> bool {
    let cfg = leaders.cfg;
    let mut this = Translator { function, solver, leaders, cfg, uses: None };
    let mut changed = false;
    for &block in cfg.order() {
        let is_join = is_join(cfg, block);
        let mut insertions = if is_join { insertions } else { Insertions::None };
        let mut walk = this.function.walk(block);
        while let Some(value) = walk.next(this.function) {
            if let Some(join) = this.join_of(value, block, is_join) {
                changed |= this.replace(value, join, if join == block { insertions } else { Insertions::None });
            }
            // What follows is no longer certain to run.
            if insertions == Insertions::One && this.function.effects(value).contains(Effects::SIDE_EFFECT) {
                insertions = Insertions::None;
            }
        }
    }
    changed
}

pub fn is_join(cfg: &Cfg, block: Block) -> bool {
    (2..=MAX_EDGES).contains(&cfg.predecessors(block).len())
}

struct Translator<'t, 's> {
    function: &'t mut Function,
    solver: &'t mut Solver<'s>,
    leaders: &'t Leaders<'t>,
    cfg: &'t Cfg,
    /// Counted when they are first needed.
    uses: Option<Uses>,
}

impl Translator<'_, '_> {
    /// The join whose predecessors may have `value`.
    #[inline]
    fn join_of(&self, value: Value, block: Block, is_in_join: bool) -> Option<Block> {
        let (function, memory) = (&*self.function, self.solver.setting.memory);
        if function.opcode(value) != Opcode::Load {
            let is_candidate = is_in_join && is_translatable(function, value) && !is_free(function, value);
            return (is_candidate && self.may_differ(value, block)).then_some(block);
        }
        let Atom::Contents { state, .. } = self.solver.expressions.as_atom(self.solver.member(value).class.some()?)?
        else {
            return None;
        };
        match memory.definition(state) {
            _ if is_in_join && memory.dominates(state, memory.at_start(block)) && self.may_differ(value, block) => {
                Some(block)
            }
            MemoryDefinition::Phi(join) if self.leaders.dominates(join, block) && is_join(self.cfg, join) => Some(join),
            _ => None,
        }
    }

    /// Whether there is a reason to think that a predecessor has the value.
    ///
    /// An operand of a cheap operation must be a phi: if that could be translated, it would be one by now.
    fn may_differ(&self, value: Value, join: Block) -> bool {
        let function = &*self.function;
        let mut own = function.operands(value).filter(|&operand| function.block_of(operand) == Some(join)).peekable();
        match own.peek() {
            Some(_) => is_costly(function, value) || own.all(|operand| function.opcode(operand) == Opcode::Phi),
            None => self.leaders.has_rivals(self.solver.member(value).class),
        }
    }

    /// Replaces `value` with a phi of `join`, if that is possible and pays.
    fn replace(&mut self, value: Value, join: Block, insertions: Insertions) -> bool {
        let is_costly = is_costly(self.function, value);
        let mut incoming = SmallVec::<[(Block, Value); MAX_EDGES]>::new();
        let mut lacking = None;
        for &from in self.cfg.predecessors(join) {
            let edge = Edge { from, join };
            match self.translate_root(value, edge) {
                Some(translated) => incoming.push((self.source(edge), translated)),
                None if insertions == Insertions::One && is_costly && lacking.is_none() => lacking = Some(edge),
                None => return false,
            }
        }
        if let Some(edge) = lacking {
            if !self.may_insert(value, edge) {
                return false;
            }
            let copy = self.insert(value, edge);
            incoming.push((self.source(edge), copy));
        }
        let Some(merged) = self.merge(value, join, &incoming, is_costly) else { return false };
        self.function.replace(value, merged);
        true
    }

    /// A value that is each of `incoming` on its edge. A cheap operation gets no new phi that would hold a register for
    /// long.
    fn merge(&mut self, value: Value, join: Block, incoming: &[(Block, Value)], is_costly: bool) -> Option<Value> {
        let function = &mut *self.function;
        let mut others = incoming.iter().map(|pair| pair.1).filter(|&other| other != value);
        let first = others.next()?;
        if others.all(|other| other == first) && function.block_of(first) != Some(join) {
            return Some(first);
        }
        let is_equal = |&phi: &Value| function.incoming(phi).all(|pair| incoming.contains(&pair));
        if let Some(phi) = function.phis(join).take(MAX_PHIS).find(is_equal) {
            return Some(phi);
        }
        let is_near = |&(from, operand): &(Block, Value)| {
            function.opcode(operand).is_constant()
                || (function.block_of(operand) == Some(from) && !self.leaders.dominates(join, from))
        };
        (is_costly || incoming.iter().all(is_near)).then(|| {
            let phi = function.add_phi(join, function.ty(value), function.origin(value));
            function.set_incoming(phi, incoming);
            phi
        })
    }

    /// The block that an edge leaves now.
    fn source(&self, edge: Edge) -> Block {
        let successors = self.function.successors(edge.from);
        let is_split =
            |next: &&Block| next.index() >= self.cfg.block_count() && self.function.successors(**next) == [edge.join];
        *successors.iter().take(2).find(is_split).unwrap_or(&edge.from)
    }

    /// What the instruction at hand would give, if it stood at the start of `edge`, provided that this is at hand
    /// there.
    fn translate_root(&mut self, value: Value, edge: Edge) -> Option<Value> {
        if self.function.opcode(value) != Opcode::Load {
            return self.translate(value, edge, MAX_DEPTH);
        }
        let location = MemoryLocation::read_by(self.function, value)?;
        let pointer = self.translate(location.pointer, edge, MAX_DEPTH)?;
        let (ty, state) = (self.function.ty(value), self.solver.setting.memory.at_end(edge.from));
        let read = Read { ty, location: MemoryLocation { pointer, ..location }, offset: 0, state, store: None };
        let (class, _) = self.solver.contents(self.function, read, edge.from, None);
        self.leaders.at_end(self.function, self.solver, class, edge.from)
    }

    /// The same for a phi, a pure operation, or a value from above the join.
    fn translate(&mut self, value: Value, edge: Edge, depth: u32) -> Option<Value> {
        if self.is_above(value, edge.join) {
            return Some(value);
        }
        let mut inst = self.function.inst(value);
        if inst.opcode == Opcode::Phi && self.function.block_of(value) == Some(edge.join) {
            return self.function.incoming_from(value, self.source(edge));
        }
        if depth == 0 || !is_translatable(self.function, value) {
            return None;
        }
        for operand in &mut inst.args[..inst.opcode.arity()] {
            let translated = self.translate(*operand, edge, depth - 1)?;
            *operand = self.solver.class(self.function, translated).node();
        }
        let (class, role) = self.solver.classify(inst);
        let leader = self.leaders.at_end(self.function, self.solver, class, edge.from)?;
        // A leader that promises more may be poison where `value` is not. So may one that is a phi by now.
        let promised = match role {
            Role::Computes => inst.flags,
            Role::Rewrites(flags) => flags,
            Role::Copies => return Some(leader),
        };
        let kept = self.function.inst(leader);
        (kept.opcode != Opcode::Phi && promised.contains(kept.flags)).then_some(leader)
    }

    fn is_above(&self, value: Value, join: Block) -> bool {
        self.function.block_of(value).is_none_or(|own| own != join && self.leaders.dominates(own, join))
    }

    /// Whether `value` may move to `edge`, with those of its operands that are missing there.
    fn may_insert(&mut self, value: Value, edge: Edge) -> bool {
        let is_forward = self.cfg.rank(edge.from) < self.cfg.rank(edge.join);
        let has_cases = self.function.opcode(self.function.terminator(edge.from)) == Opcode::Switch;
        is_forward && !has_cases && self.can_supply_operands(value, edge, MAX_DEPTH)
    }

    /// An operand that is missing must move along, or be free: otherwise the edge's path would compute it twice.
    fn can_supply_operands(&mut self, user: Value, edge: Edge, depth: u32) -> bool {
        let inst = self.function.inst(user);
        inst.args[..inst.opcode.arity()].iter().all(|&operand| {
            self.translate(operand, edge, MAX_DEPTH).is_some() || {
                let function = &*self.function;
                let is_only_use = self.uses.get_or_insert_with(|| Uses::new(function)).of(operand).len() == 1;
                depth > 0
                    && is_translatable(function, operand)
                    && (is_only_use || is_free(function, operand))
                    && self.can_supply_operands(operand, edge, depth - 1)
            }
        })
    }

    /// Copies `value` to `edge`, after those of its operands that are missing there.
    fn insert(&mut self, value: Value, edge: Edge) -> Value {
        if self.function.successors(self.source(edge)).len() > 1 {
            join_edges(self.function, &[edge.from], edge.join);
        }
        let mut inst = self.function.inst(value);
        for operand in &mut inst.args[..inst.opcode.arity()] {
            *operand = self.translate(*operand, edge, MAX_DEPTH).unwrap_or_else(|| self.insert(*operand, edge));
        }
        let (end, origin) = (self.function.terminator(self.source(edge)), self.function.origin(value));
        let mut builder = Builder::before(self.function, end);
        builder.origin = origin;
        builder.build(inst)
    }
}

/// Whether the instruction is a function of operands that it keeps within itself.
fn is_translatable(function: &Function, value: Value) -> bool {
    let opcode = function.opcode(value);
    opcode.is(Properties::PURE) && opcode.shape() != Shape::List && !matches!(opcode, Opcode::Freeze | Opcode::Result)
}

fn is_costly(function: &Function, value: Value) -> bool {
    function.opcode(value) == Opcode::Load || function.opcode(value).cost() >= COSTLY
}

/// Whether the instruction takes no machine instruction of its own.
fn is_free(function: &Function, value: Value) -> bool {
    function.opcode(value).cost() == 0 || function.base_and_offset(value).0 != value
}
