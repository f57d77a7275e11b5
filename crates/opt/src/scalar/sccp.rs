//! Conditional constant propagation.
//!
//! It assumes that no block runs and that every value is constant, until a sweep shows otherwise. So it finds what
//! folding cannot: a value that stays the same around a loop only because a branch on it is never taken.
//! Branches get their constant conditions here, and `simplifycfg` removes their dead edges.

use raddle_analysis::Cfg;
use raddle_base::{Result, Table, View};
use raddle_ir::{Block, Function, Opcode, Properties, Shape, Value, eval};

use crate::control::taken_successor;
use crate::manager::pass::Context;

/// A sweep carries news around one more loop. An unfinished search proves nothing, and is thrown away.
const MAX_SWEEPS: usize = 16;

/// Where control may go from a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    NotReached,
    Only(Block),
    Any,
}

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let cfg = context.analysis::<Cfg>(function);
    Ok(propagate(function, &cfg))
}

/// Replaces the values that are constant, and says whether there were any.
pub fn propagate(function: &mut Function, cfg: &Cfg) -> bool {
    let mut solver = Solver {
        constants: Table::filled(function.value_count(), Value::NONE),
        varying: View::empty(function.value_count()),
        exits: Table::filled(function.block_count(), Exit::NotReached),
        function,
    };
    let has_back_edge =
        |&block: &Block| cfg.predecessors(block).last().is_some_and(|&last| cfg.rank(last) >= cfg.rank(block));
    let has_cycle = cfg.order().iter().any(has_back_edge);
    if !(0..MAX_SWEEPS).any(|_| !solver.sweep(cfg) || !has_cycle) {
        return false;
    }
    let mut changed = false;
    for (value, &constant) in solver.constants.iter() {
        if constant != Value::NONE && !solver.varying.contains(value) {
            solver.function.replace(value, constant);
            changed = true;
        }
    }
    changed
}

struct Solver<'f> {
    function: &'f mut Function,
    /// The one constant that each instruction has been seen to have, unless it is `varying`.
    constants: Table<Value, Value>,
    varying: View<Value>,
    exits: Table<Block, Exit>,
}

impl Solver<'_> {
    /// Visits every block that may run, and says whether anything was learned.
    fn sweep(&mut self, cfg: &Cfg) -> bool {
        let mut learned = false;
        for &block in cfg.order() {
            if block != Block::ENTRY && !cfg.predecessors(block).iter().any(|&from| self.flows(from, block)) {
                continue;
            }
            let mut walk = self.function.walk(block);
            while let Some(value) = walk.next(self.function) {
                if !self.varying.contains(value) {
                    match (self.evaluate(value, block), self.constants[value].some()) {
                        (Some(found), Some(known)) if found == known => continue,
                        (Some(found), None) => self.constants[value] = found,
                        _ => _ = self.varying.insert(value),
                    }
                    learned = true;
                }
            }
            let exit = self.exit(self.function.terminator(block));
            learned |= std::mem::replace(&mut self.exits[block], exit) != exit;
        }
        learned
    }

    fn flows(&self, from: Block, to: Block) -> bool {
        self.exits[from] == Exit::Any || self.exits[from] == Exit::Only(to)
    }

    /// The constant that an operand has so far. Its definition has been visited, since that dominates the use.
    #[inline]
    fn constant(&self, value: Value) -> Option<Value> {
        match self.function.opcode(value) {
            Opcode::Const | Opcode::Address => Some(value),
            _ if self.varying.contains(value) => None,
            _ => self.constants[value].some(),
        }
    }

    #[inline]
    fn evaluate(&mut self, value: Value, block: Block) -> Option<Value> {
        let inst = self.function.inst(value);
        if inst.opcode == Opcode::Phi {
            let live = self.function.incoming(value).filter(|&(from, _)| self.flows(from, block));
            let mut constants = live.map(|(_, operand)| self.constant(operand));
            let first = constants.next()??;
            return constants.all(|constant| constant == Some(first)).then_some(first);
        }
        if !inst.opcode.is(Properties::PURE) || inst.opcode.shape() == Shape::List {
            return None;
        }
        let bits = |operand| self.function.as_constant(self.constant(operand)?);
        if inst.opcode == Opcode::Select {
            return self.constant(inst.args[if bits(inst.args[0])? == 1 { 1 } else { 2 }]);
        }
        let mut operands = [0; 3];
        for (slot, &operand) in operands.iter_mut().zip(&inst.args[..inst.opcode.arity()]) {
            *slot = bits(operand)?;
        }
        let result = eval::evaluate(&inst, self.function.ty(inst.args[0]), operands)?;
        Some(self.function.constant(inst.ty, result))
    }

    fn exit(&self, terminator: Value) -> Exit {
        let operands = self.function.operands(terminator).map(|operand| self.constant(operand).unwrap_or(operand));
        taken_successor(self.function, operands, self.function.targets(terminator)).map_or(Exit::Any, Exit::Only)
    }
}
