//! Moves an instruction down to the branch that alone uses it, so that other paths do not compute it.
//!
//! Its operands dominate the new place too, and it runs there no more often: it never enters a loop. A load moves only
//! if nothing on the way may write what it reads. Nothing with an effect moves, and so nothing convergent.
//!
//! Users are placed before their operands, so a whole expression sinks in one sweep.

use raddle_analysis::{Cfg, Clobbers, Dominators, Loops, MemoryLocation, MemorySsa};
use raddle_base::{Result, Table};
use raddle_ir::{Block, Effects, Function, Opcode, OpcodeSet, Properties, Type, Value};

use crate::manager::pass::Context;

/// How many levels of the dominator tree one question may climb. Past that, the instruction stays.
const MAX_CLIMB: usize = 32;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let (cfg, dominators) = (context.analysis::<Cfg>(function), context.analysis::<Dominators>(function));
    // A cycle with several entries is no loop, but must not be entered either.
    let is_reducible = |&block: &Block| {
        cfg.predecessors(block)
            .iter()
            .all(|&from| cfg.rank(from) < cfg.rank(block) || dominators.dominates(block, from))
    };
    if !cfg.order().iter().all(is_reducible) {
        return Ok(false);
    }
    let (loops, memory) = (context.analysis::<Loops>(function), context.analysis::<MemorySsa>(function));
    let mut sinker = Sinker {
        cfg: &cfg,
        dominators: &dominators,
        loops: &loops,
        memory: &memory,
        clobbers: Clobbers::new(&memory, context.aliases(function)),
        demands: Table::filled(function.value_count(), Block::NONE),
    };
    for phi in &function.view(&const { OpcodeSet::of(&[Opcode::Phi]) }) {
        function.incoming(phi).for_each(|(from, operand)| sinker.demand(function, operand, from));
    }
    Ok(cfg.order().iter().rev().fold(false, |changed, &block| changed | sinker.empty(function, block)))
}

struct Sinker<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    loops: &'a Loops,
    memory: &'a MemorySsa,
    clobbers: Clobbers<'a>,
    /// For each value, a block that dominates all the uses that have been placed.
    demands: Table<Value, Block>,
}

impl Sinker<'_> {
    /// Sinks what it can out of `block`, and says whether there was anything.
    fn empty(&mut self, function: &mut Function, block: Block) -> bool {
        let (mut next, mut changed) = (function.last(block), false);
        while let Some(value) = next.filter(|&value| function.opcode(value) != Opcode::Phi) {
            next = function.previous(value);
            let target = self.target(function, value, block);
            if let Some(target) = target {
                function.move_before(value, crate::code::after_phis(function, target));
                changed = true;
            }
            function.operands(value).for_each(|operand| self.demand(function, operand, target.unwrap_or(block)));
        }
        changed
    }

    /// Notes that `value` is used in `block`.
    #[inline]
    fn demand(&mut self, function: &Function, value: Value, block: Block) {
        let Some(own) = function.block_of(value) else { return };
        let known = self.demands[value].some().unwrap_or(block);
        let common = self.above(known).find(|&above| self.dominators.dominates(above, block));
        self.demands[value] = common.unwrap_or(own);
    }

    /// The lowest block that dominates the uses of `value` and that only a branch leads to, if the value may move
    /// there.
    #[inline]
    fn target(&mut self, function: &Function, value: Value, own: Block) -> Option<Block> {
        let demand = self.demands[value].some().filter(|&demand| demand != own && is_movable(function, value))?;
        let is_fit = |&block: &Block| {
            matches!(*self.cfg.predecessors(block), [from] if function.successors(from).len() > 1)
                && self.loops.around(block).is_none_or(|around| self.loops.contains(around, own))
        };
        let target = self.above(demand).take_while(|&block| block != own).find(is_fit)?;
        let Some(location) = MemoryLocation::read_by(function, value) else { return Some(target) };
        let written = self.clobbers.find(function, self.memory.at_start(target), &location);
        self.memory.dominates(written, self.memory.before(value)?).then_some(target)
    }

    /// A block and its nearest dominators.
    fn above(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(block), |&block| self.dominators.parent(block)).take(MAX_CLIMB)
    }
}

/// Whether the instruction only gives a value. The results of a call stay with it.
fn is_movable(function: &Function, value: Value) -> bool {
    match function.opcode(value) {
        Opcode::Load => function.inst(value).access().is_plain(),
        Opcode::Result => false,
        opcode => {
            opcode.is(Properties::PURE | Properties::CALLS)
                && Effects::TRAPS.contains(function.effects(value))
                && function.ty(value) != Type::TUPLE
        }
    }
}
