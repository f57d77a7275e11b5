//! The search: gives each value that may be computed a class, and finds the edges that may be taken.

use raddle_analysis::Clobbers;
use raddle_base::{Id, Table, View};
use raddle_ir::{Block, Effects, Flags, Function, Inst, Opcode, Properties, Type, Value};
use smallvec::SmallVec;

use super::Setting;
use super::expressions::{Atom, Class, Expressions, Folded};
use super::facts::Facts;
use super::loads::Loads;
use super::worklist::Worklist;
use crate::control::{remove_unreachable, taken_successor};

/// A function's budget is that of one with so many more values, so that a small nest of loops has enough.
const SMALL_FUNCTION: u64 = 200;

/// What the search assumes of code that it has not reached.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outlook {
    /// That it never runs. To prove that may take so many visits for each value.
    Optimistic { visits: u32 },
    /// That it runs, and gives values like no others. One sweep is then enough.
    Pessimistic,
}

/// How an instruction belongs to its class.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It is the class's expression.
    Computes,
    /// It may be rewritten as the class's expression, with these flags.
    Rewrites(Flags),
    /// It is a copy of a constant or of a member that dominates it. For a store: it changes nothing.
    Copies,
}

/// What is known of a value.
#[derive(Clone, Copy)]
pub struct Member {
    pub class: Class,
    pub role: Role,
    /// Whether its expression shows nothing that the instruction and its operands do not, so that folding is no use.
    is_plain: bool,
    /// It rises within a block.
    position: u32,
}

impl Member {
    const UNSEEN: Self = Self { class: Class::NONE, role: Role::Computes, is_plain: true, position: 0 };
}

/// Where control may go from a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    NotReached,
    Only(Block),
    Any,
}

/// An instruction's class, and how it belongs there.
pub type Verdict = (Class, Role);

pub struct Solver<'a> {
    pub setting: Setting<'a>,
    pub expressions: Expressions,
    pub facts: Facts,
    pub loads: Loads<'a>,
    members: Table<Value, Member>,
    /// For each class, its earliest member in reverse post-order, unless that has left it since.
    earliest: Table<Class, Value>,
    exits: Table<Block, Exit>,
    visited: View<Block>,
    worklist: Worklist<'a>,
    /// The instruction at hand: all that is read, is read for it.
    reader: Value,
    /// Whether all that it has read so far is plain, and is the earliest of its class.
    has_plain_operands: bool,
    /// The work done so far, in instructions and operands of phis.
    pub steps: u64,
}

impl<'a> Solver<'a> {
    /// The classes of `function`, unless the search runs out of budget.
    pub fn solve(function: &Function, setting: Setting<'a>, clobbers: Clobbers<'a>, outlook: Outlook) -> Option<Self> {
        let (cfg, values) = (setting.cfg, function.value_count());
        let is_reentered =
            |&block: &Block| cfg.predecessors(block).last().is_some_and(|&last| cfg.rank(last) >= cfg.rank(block));
        let (exit, budget) = match outlook {
            Outlook::Optimistic { visits } if cfg.order().iter().any(is_reentered) => {
                (Exit::NotReached, Some(u64::from(visits) * (values as u64 + SMALL_FUNCTION)))
            }
            Outlook::Optimistic { .. } => (Exit::NotReached, None),
            Outlook::Pessimistic => (Exit::Any, None),
        };
        let mut this = Self {
            setting,
            expressions: Expressions::new(values, setting.hash_mask),
            facts: Facts::default(),
            loads: Loads::new(clobbers),
            members: Table::filled(values, Member::UNSEEN),
            earliest: Table::new(),
            exits: Table::filled(function.block_count(), exit),
            visited: View::empty(function.block_count()),
            worklist: Worklist::new(cfg, budget.map_or(0, |_| values)),
            reader: Value::NONE,
            has_plain_operands: true,
            steps: 0,
        };
        if outlook == Outlook::Pessimistic {
            cfg.order().iter().for_each(|&block| this.worklist.add_block(block));
        }
        while let Some(block) = this.worklist.next_block() {
            this.visit(function, block);
            if budget.is_some_and(|budget| this.steps > budget) {
                return None;
            }
        }
        this.worklist.close();
        Some(this)
    }

    /// Brings a block up to date. Its first instruction stands for what happens on entry, too.
    fn visit(&mut self, function: &Function, block: Block) {
        let is_new = self.visited.insert(block);
        for (value, position) in function.insts(block).zip(0..) {
            self.steps += 1;
            if !self.worklist.take(value) && !is_new {
                continue;
            }
            (self.reader, self.has_plain_operands) = (value, true);
            if position == 0 {
                self.learn_from_edge(function, block);
                self.visit_phis(function, block);
            }
            self.members[value].position = position;
            let inst = function.inst(value);
            let verdict = match inst.opcode {
                Opcode::Phi => continue,
                Opcode::Load if inst.access().is_plain() => self.visit_load(function, value, block),
                Opcode::Store if inst.access().is_plain() => {
                    self.members[value].role = self.visit_store(function, value, block);
                    continue;
                }
                opcode if opcode.is(Properties::ENDS_BLOCK) => return self.visit_terminator(function, value, block),
                _ if inst.ty == Type::VOID => continue,
                Opcode::BuildVector => self.visit_list(function, value, block),
                opcode if opcode.is(Properties::PURE) => self.visit_operation(function, value, block),
                opcode if opcode.is(Properties::CALLS) && REPEATABLE.contains(function.effects(value)) => {
                    self.visit_list(function, value, block)
                }
                _ => self.unique(function, value),
            };
            self.assign(function, value, verdict);
        }
    }

    #[inline]
    fn visit_operation(&mut self, function: &Function, value: Value, block: Block) -> Verdict {
        let mut inst = function.inst(value);
        for operand in &mut inst.args[..inst.opcode.arity()] {
            *operand = self.class_in(function, *operand, block).node();
        }
        if let Some(outcome) = self.implied_outcome(&inst, block) {
            return (self.expressions.boolean(outcome), Role::Copies);
        }
        if self.has_plain_operands && !function.has_changed(value) {
            return (self.expressions.intern(inst), Role::Computes);
        }
        self.classify(inst)
    }

    /// The class of an operation on classes.
    pub fn classify(&mut self, inst: Inst) -> Verdict {
        match self.expressions.fold(inst) {
            Some(Folded::Class(class)) => (class, Role::Copies),
            Some(Folded::Operation(simpler)) => (self.expressions.intern(simpler), Role::Rewrites(simpler.flags)),
            None => (self.expressions.intern(inst), Role::Computes),
        }
    }

    /// A vector of lanes, or a call whose result depends only on its operands and perhaps on memory.
    fn visit_list(&mut self, function: &Function, value: Value, block: Block) -> Verdict {
        let inst = function.inst(value);
        let mut operands = SmallVec::<[Value; 8]>::new();
        operands.extend(function.operands(value).map(|operand| self.class_in(function, operand, block).node()));
        let graph = &mut self.expressions.graph;
        if function.effects(value).contains(Effects::READS) {
            let state = self.setting.memory.before(value).expect("a call has a state");
            operands.push(graph.constant(Type::I32, state.0.into()));
        }
        let callee = if inst.opcode.is(Properties::CALLS) { graph.intern_callee(function.callee(value)).0 } else { 0 };
        let expression = graph.list(inst.opcode, inst.ty, operands).with_immediate(callee);
        (self.expressions.intern_list(expression), Role::Computes)
    }

    /// A class for `value` alone.
    pub fn unique(&mut self, function: &Function, value: Value) -> Verdict {
        (self.expressions.atom(function.ty(value), Atom::Unique(value)), Role::Computes)
    }

    /// Opens the edges that the terminator may take. None is ever closed again.
    fn visit_terminator(&mut self, function: &Function, terminator: Value, block: Block) {
        let targets = function.targets(terminator);
        let taken = match function.opcode(terminator) {
            Opcode::Branch | Opcode::Switch => {
                let condition = self.class_in(function, function.operand(terminator, 0), block);
                self.expressions.graph.as_constant(condition.node()).and_then(|_| {
                    let cases = function.operands(terminator).skip(1).map(|case| self.class(function, case).node());
                    let operands = SmallVec::<[Value; 8]>::from_iter([condition.node()].into_iter().chain(cases));
                    taken_successor(&self.expressions.graph, operands.into_iter(), targets)
                })
            }
            _ => None,
        };
        let exit = match (self.exits[block], taken) {
            (Exit::NotReached, Some(taken)) => Exit::Only(taken),
            (Exit::Only(known), Some(taken)) if known == taken => return,
            (Exit::Any, _) => return,
            _ => Exit::Any,
        };
        self.steps += targets.len() as u64;
        self.exits[block] = exit;
        self.worklist.announce(function, terminator);
        for &target in targets.iter().filter(|&&target| exit == Exit::Any || exit == Exit::Only(target)) {
            self.worklist.add_block(target);
        }
    }

    /// Whether control may pass along an edge of the graph.
    pub fn is_live(&mut self, function: &Function, from: Block, to: Block) -> bool {
        let is_live = self.exits[from] == Exit::Any || self.exits[from] == Exit::Only(to);
        if !is_live {
            self.worklist.watch(function.terminator(from), self.reader);
        }
        is_live
    }

    /// Puts `value` into a class, and tells its readers if that is news.
    #[inline]
    pub fn assign(&mut self, function: &Function, value: Value, (class, role): Verdict) {
        self.members.grow(value.index() + 1, Member::UNSEEN);
        let member = &mut self.members[value];
        member.role = role;
        member.is_plain =
            role == Role::Computes && (self.has_plain_operands || !function.opcode(value).is(Properties::PURE));
        if std::mem::replace(&mut member.class, class) != class {
            self.worklist.announce(function, value);
        }
        self.earliest.grow(class.index() + 1, Value::NONE);
        let place = |value| function.block_of(value).map(|block| self.setting.cfg.rank(block));
        if self.earliest_member(class).is_none_or(|known| known != value && place(value) < place(known)) {
            self.earliest[class] = value;
        }
    }

    /// The first member of a class in reverse post-order, as far as that is known.
    #[inline]
    pub fn earliest_member(&self, class: Class) -> Option<Value> {
        self.earliest.get(class)?.some().filter(|&value| self.members[value].class == class)
    }

    /// What is known of an instruction.
    #[inline]
    pub fn member(&self, value: Value) -> Member {
        self.members.get(value).copied().unwrap_or(Member::UNSEEN)
    }

    /// The class of a value that dominates the place at hand.
    #[inline]
    pub fn class(&mut self, function: &Function, value: Value) -> Class {
        let Member { class, is_plain, .. } = self.member(value);
        if class == Class::NONE {
            return self.meet(function, value);
        }
        if !function.opcode(value).is_constant() {
            self.worklist.watch(value, self.reader);
            self.has_plain_operands &= is_plain && self.earliest[class] == value;
        }
        class
    }

    /// The class of a constant or a parameter that is new to the search, or of an instruction that was made after it.
    fn meet(&mut self, function: &Function, value: Value) -> Class {
        let class = match function.opcode(value).is_constant() {
            true => Class::of(self.expressions.graph.import_constant(function, value)),
            false => self.unique(function, value).0,
        };
        self.members.grow(value.index() + 1, Member::UNSEEN);
        self.earliest.grow(class.index() + 1, Value::NONE);
        (self.members[value].class, self.earliest[class]) = (class, value);
        class
    }

    /// As [`Self::class`], with what branches have shown on the way to `block`.
    #[inline]
    pub fn class_in(&mut self, function: &Function, value: Value, block: Block) -> Class {
        let class = self.class(function, value);
        let refined = self.refine(class, block);
        self.has_plain_operands &= refined == class;
        refined
    }

    /// Whether `value` is in `class`. The instruction at hand is visited again when the answer may have changed.
    pub fn still_has(&mut self, value: Value, class: Class) -> bool {
        self.worklist.watch(value, self.reader);
        self.members[value].class == class
    }

    /// Whether every path to an instruction of `block`, or with none to its end, passes the instruction `earlier`.
    pub fn dominates(&self, function: &Function, earlier: Value, block: Block, later: Option<Value>) -> bool {
        match function.block_of(earlier) {
            Some(own) if own == block => {
                later.is_none_or(|later| self.members[earlier].position < self.members[later].position)
            }
            own => own.is_some_and(|own| self.setting.dominators.dominates(own, block)),
        }
    }

    /// Turns the branches that go one way into jumps, and removes the code that this cuts off. Says whether there were
    /// any.
    pub fn remove_dead_edges(&self, function: &mut Function) -> bool {
        let mut bereft = View::default();
        let mut changed = false;
        for &block in self.setting.cfg.order() {
            if let Exit::Only(taken) = self.exits[block] {
                let terminator = function.terminator(block);
                function.targets(terminator).iter().for_each(|&target| _ = bereft.insert(target));
                let jump = function.with_targets(Inst::new(Opcode::Jump, Type::VOID, []), [taken]);
                function.set_inst(terminator, jump);
                changed = true;
            }
        }
        for block in &bereft {
            function.retain_predecessors(block, |from| !matches!(self.exits[from], Exit::Only(to) if to != block));
        }
        if changed {
            remove_unreachable(function);
        }
        changed
    }
}

/// The effects of a call that gives the same again, from the same operands and the same memory.
const REPEATABLE: Effects = Effects::READS.with(Effects::TRAPS);
