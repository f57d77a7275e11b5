//! Leads an edge past a branch whose outcome is known on that edge.
//!
//! ```text
//! b2: s = phi [b0, 0], [b1, x]            b0: br b3
//!     c = icmp eq s, 0            =>      b2: c = icmp eq x, 0
//!     br c, b3, b4                            br c, b3, b4
//! ```
//!
//! The edges that decide a block's branch in the same way share a copy of the block, which ends in a jump. Each path
//! runs the same instructions as before. A loop's header is never copied, so no loop gains a second entry, and no
//! back edge is, so none gains a second latch.
//!
//! A convergent operation is never copied. And a block is where diverged threads meet again, so an edge is led
//! towards a convergent operation only if all threads that go that way will meet in one copy.

use raddle_analysis::conditions::MAX_CASES;
use raddle_analysis::{Cfg, Dominators};
use raddle_base::{Result, Table, View};
use raddle_ir::{Block, Builder, Effects, Function, Opcode, OpcodeSet, Properties, Shape, Type, Value, eval};

use super::edges::{join_edges, redirect};
use super::facts::Facts;
use super::{leading_to_convergent, remove_unreachable, simplifycfg};
use crate::code;
use crate::manager::pass::Context;
use crate::ssa::{Variable, Variables};

/// A round threads any number of edges, each past one block.
const MAX_ROUNDS: usize = 4;
/// How far a condition is followed to the phis that it is made from.
const MAX_DEPTH: u32 = 4;
const MAX_PHIS: usize = 32;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let limits = Limits { cost: context.option("threshold"), has_warps: context.target.is_gpu() };
    let cfg = context.analysis::<Cfg>(function);
    if !cfg.order().iter().any(|&block| may_bypass(function, &cfg, block, limits.cost)) {
        return Ok(false);
    }
    let mut plans = plan(function, &cfg, &context.analysis::<Dominators>(function), limits);
    let changed = !plans.is_empty();
    for round in 1..=MAX_ROUNDS {
        if plans.is_empty() {
            break;
        }
        thread(function, &std::mem::take(&mut plans));
        if round < MAX_ROUNDS {
            let cfg = Cfg::new(function);
            plans = plan(function, &cfg, &Dominators::new(&cfg), limits);
        }
    }
    Ok(changed)
}

#[derive(Clone, Copy)]
struct Limits {
    /// Of the code in a block that is copied.
    cost: u32,
    has_warps: bool,
}

/// The edges that are to bypass one block.
struct Plan {
    block: Block,
    /// Each is the number of the successor that is taken, and a predecessor. They are sorted.
    edges: Vec<(usize, Block)>,
}

/// Whether `block` is a join that ends in a choice, and is cheap and safe to copy.
fn may_bypass(function: &Function, cfg: &Cfg, block: Block, budget: u32) -> bool {
    let &[_, .., last] = cfg.predecessors(block) else { return false };
    if cfg.rank(last) >= cfg.rank(block) || !(2..=MAX_CASES).contains(&function.successors(block).len()) {
        return false;
    }
    let terminator = function.terminator(block);
    let spend = |left: u32, (count, value)| {
        let (opcode, ty) = (function.opcode(value), function.ty(value));
        let is_safe = !function.effects(value).intersects(Effects::CONVERGENT)
            && opcode != Opcode::Asm
            && (ty == Type::VOID || Variables::can_hold(ty));
        // Most conditions fold in the copy.
        let cost = if ty == Type::I1 && opcode.is(Properties::PURE) { 0 } else { opcode.cost() };
        left.checked_sub(cost).filter(|_| is_safe && count < MAX_PHIS + budget as usize)
    };
    function.insts(block).take_while(|&value| value != terminator).enumerate().try_fold(budget, spend).is_some()
}

fn plan(function: &Function, cfg: &Cfg, dominators: &Dominators, limits: Limits) -> Vec<Plan> {
    let (mut plans, mut planned) = (Vec::new(), View::default());
    let mut before_convergent = None;
    let mut incoming = Incoming::default();
    for &block in cfg.order().iter().filter(|&&block| may_bypass(function, cfg, block, limits.cost)) {
        let (predecessors, successors) = (cfg.predecessors(block), function.successors(block));
        incoming.gather(function, cfg, block);
        let mut edges = Vec::new();
        for (index, &from) in predecessors.iter().enumerate() {
            if !planned.contains(from) && function.successors(from).len() <= MAX_CASES {
                let facts = Facts::on_edge(function, cfg, dominators, from, block);
                let edge = Edge { function, block, facts, phis: &incoming.phis, received: incoming.on_edge(index) };
                edges.extend(edge.outcome().map(|taken| (taken, from)));
            }
        }
        edges.retain(|&(taken, _)| cfg.rank(successors[taken]) > cfg.rank(block));
        // Threads meet in the copy for their successor, unless some of them may still pass through the original.
        if limits.has_warps && (1..predecessors.len()).contains(&edges.len()) {
            let before_convergent = before_convergent.get_or_insert_with(|| leading_to_convergent(function, cfg));
            edges.retain(|&(taken, _)| !before_convergent.contains(successors[taken]));
        }
        if !edges.is_empty() {
            edges.sort_unstable();
            planned.insert(block);
            plans.push(Plan { block, edges });
        }
    }
    plans
}

/// The operands of one block's phis, by edge. Searching a wide phi for each edge would be quadratic.
#[derive(Default)]
struct Incoming {
    phis: Vec<Value>,
    /// A row for each predecessor, in the order of [`Cfg::predecessors`], with an operand for each phi.
    rows: Vec<Value>,
}

impl Incoming {
    fn gather(&mut self, function: &Function, cfg: &Cfg, block: Block) {
        let predecessors = cfg.predecessors(block);
        self.phis.clear();
        self.phis.extend(function.phis(block));
        self.rows.resize(self.phis.len() * predecessors.len(), Value::NONE);
        for (column, &phi) in self.phis.iter().enumerate() {
            for (from, value) in function.incoming(phi) {
                let row = predecessors.partition_point(|&other| cfg.rank(other) < cfg.rank(from));
                self.rows[row * self.phis.len() + column] = value;
            }
        }
    }

    fn on_edge(&self, index: usize) -> &[Value] {
        &self.rows[index * self.phis.len()..][..self.phis.len()]
    }
}

/// A block, as it is entered by one edge. That is no back edge, so the facts name no value of the block.
struct Edge<'a> {
    function: &'a Function,
    block: Block,
    facts: Facts,
    phis: &'a [Value],
    received: &'a [Value],
}

impl Edge<'_> {
    /// The number of the first edge to the successor that the block takes.
    fn outcome(&self) -> Option<usize> {
        let (function, terminator) = (self.function, self.function.terminator(self.block));
        let bits = self.evaluate(function.operand(terminator, 0), MAX_DEPTH)?;
        let targets = function.targets(terminator);
        let index = match function.opcode(terminator) {
            Opcode::Branch => usize::from(bits == 0),
            _ => (1..targets.len())
                .find(|&case| function.as_constant(function.operand(terminator, case)) == Some(bits))
                .unwrap_or(0),
        };
        targets.iter().position(|&target| target == targets[index])
    }

    fn translate(&self, value: Value) -> Value {
        self.phis.iter().position(|&phi| phi == value).map_or(value, |column| self.received[column])
    }

    fn evaluate(&self, value: Value, depth: u32) -> Option<u128> {
        let (function, value) = (self.function, self.translate(value));
        if let Some(bits) = function.as_constant(value).or_else(|| self.facts.constant(value)) {
            return Some(bits);
        }
        let inst = function.inst(value);
        let is_scalar = inst.opcode.is(Properties::PURE) && inst.opcode.shape() != Shape::List && !inst.ty.is_vector();
        if depth == 0 || !is_scalar {
            return None;
        }
        let operand = |index: usize| self.evaluate(inst.args[index], depth - 1);
        let from = function.ty(inst.args[0]);
        let known = [0, 1, 2].map(|index| if index < inst.opcode.arity() { operand(index) } else { Some(0) });
        match (inst.opcode, known) {
            // What is frozen may have been poison where the facts were found.
            (Opcode::Freeze, _) => function.as_constant(self.translate(inst.args[0])),
            (_, [Some(a), Some(b), Some(c)]) => eval::evaluate(&inst, from, [a, b, c]),
            (Opcode::Select, [Some(condition), a, b]) => [b, a][condition as usize],
            (Opcode::Select, [None, a, b]) => a.filter(|_| a == b),
            (Opcode::And, [a, b, _]) => a.or(b).filter(|&bits| bits == 0),
            (Opcode::Or, [a, b, _]) => a.or(b).filter(|&bits| bits == inst.ty.mask()),
            (Opcode::ICmp, _) => {
                let [left, right] = [0, 1].map(|index| self.translate(inst.args[index]));
                self.facts.compare(function, inst.int_predicate(), left, right).map(u128::from)
            }
            _ => None,
        }
    }
}

/// Carries out the plans. No block of theirs is the source of an edge of theirs.
fn thread(function: &mut Function, plans: &[Plan]) {
    // Behind a block of its own, a successor's phi is a use like any other.
    for plan in plans {
        for group in plan.edges.chunk_by(|a, b| a.0 == b.0) {
            let successor = function.successors(plan.block)[group[0].0];
            if function.phis(successor).next().is_some() {
                join_edges(function, &[plan.block], successor);
            }
        }
    }
    let variables = close_blocks(function, &View::from_iter(plans.iter().map(|plan| plan.block)));
    let mut copies = Table::filled(function.value_count(), Value::NONE);
    let mut bypasses = Table::filled(function.block_count(), Block::NONE);
    plans.iter().for_each(|plan| bypass(function, plan, &mut bypasses, &mut copies));
    let order = remove_unreachable(function);
    variables.finish(function);
    simplifycfg::simplify(function, order, 0);
}

/// Has all other blocks get the values of `blocks` through variables, so that those blocks can be copied.
fn close_blocks(function: &mut Function, blocks: &View<Block>) -> Variables {
    let mut variables = Variables::default();
    let mut homes: Table<Value, Option<Variable>> = Table::filled(function.value_count(), None);
    let own = View::from_iter(blocks.iter().flat_map(|block| function.insts(block)));
    for user in &function.view(&OpcodeSet::PLACED) {
        let count = function.operands(user).len();
        for index in 0..count {
            let value = function.operand(user, index);
            let Some(home) = own.contains(value).then(|| function.block_of(value)).flatten() else { continue };
            let is_phi = function.opcode(user) == Opcode::Phi;
            if Some(home) != if is_phi { Some(function.targets(user)[index]) } else { function.block_of(user) } {
                let variable = *homes[value].get_or_insert_with(|| {
                    let variable = variables.declare(function, function.ty(value));
                    variable.write(function, value, function.terminator(home));
                    variable
                });
                variable.feed(function, user, index);
            }
        }
    }
    variables
}

/// Leads the edges of a plan to copies of its block. The tables are scratch memory.
fn bypass(function: &mut Function, plan: &Plan, bypasses: &mut Table<Block, Block>, copies: &mut Table<Value, Value>) {
    let terminator = function.terminator(plan.block);
    let code = Vec::from_iter(function.insts(plan.block).take_while(|&value| value != terminator));
    for group in plan.edges.chunk_by(|a, b| a.0 == b.0) {
        let copy = function.add_block();
        for &(_, from) in group {
            bypasses[from] = copy;
            redirect(function, from, plan.block, copy);
        }
        let mut builder = Builder::at_end(function, copy, function.origin(terminator));
        for &value in &code {
            builder.origin = builder.origin(value);
            copies[value] = if builder.opcode(value) == Opcode::Phi {
                let incoming = Vec::from_iter(builder.incoming(value).filter(|&(from, _)| bypasses[from] == copy));
                join(&mut builder, &incoming)
            } else {
                let is_own = |function: &Function, operand| function.block_of(operand) == Some(plan.block);
                code::copy(&mut builder, value, |function, it| if is_own(function, it) { copies[it] } else { it })
            };
        }
        builder.origin = builder.origin(terminator);
        builder.jump(builder.targets(terminator)[group[0].0]);
    }
    plan.edges.iter().for_each(|&(_, from)| bypasses[from] = plan.block);
    function.retain_predecessors(plan.block, |from| bypasses[from] != plan.block);
}

/// The value that the builder's block receives: a new phi, unless all edges bring the same.
fn join(builder: &mut Builder, incoming: &[(Block, Value)]) -> Value {
    let first = incoming[0].1;
    if incoming.iter().all(|&(_, value)| value == first) {
        return first;
    }
    let (block, ty, origin) = (builder.block(), builder.ty(first), builder.origin);
    let phi = builder.add_phi(block, ty, origin);
    builder.set_incoming(phi, incoming);
    phi
}
