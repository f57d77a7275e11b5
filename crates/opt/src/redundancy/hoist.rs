//! Computes once, before a branch, what both of its successors compute.
//!
//! ```text
//! b0: br c, b1, b2                        b0: x = sdiv p, q; br c, b1, b2
//! b1: x = sdiv p, q; ...          =>      b1: ...
//! b2: y = sdiv p, q; ...                  b2: ...
//! ```
//!
//! Either way it was about to run, so no path gains work or a fault. Where the branch diverges, a warp runs it once and
//! not twice. Inner branches are taken first, so an operation rises through a whole nest of them.

use hashbrown::HashTable;
use raddle_analysis::{Aliases, Cfg, Dominators, MemoryLocation};
use raddle_base::Result;
use raddle_ir::{Block, Effects, Function, Inst, Opcode, Properties, Shape, Value};
use smallvec::SmallVec;

use crate::manager::pass::Context;

/// How far into a block it looks. What stands later would hold a register for too long.
const REACH: usize = 100;
/// How many writes a load may pass.
const MAX_WRITES: usize = 8;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let (cfg, dominators) = (context.analysis::<Cfg>(function), context.analysis::<Dominators>(function));
    let aliases = context.aliases(function);
    let (mut twins, mut changed) = (HashTable::new(), false);
    for &block in cfg.order().iter().rev() {
        let &[first, second] = function.successors(block) else { continue };
        if first == second || [first, second].iter().any(|&arm| dominators.parent(arm) != Some(block)) {
            continue;
        }
        twins.clear();
        for value in movable(function, first, &cfg, &aliases) {
            twins.insert_unique(hash(function, value), value, |&value| hash(function, value));
        }
        // An instruction can equal its twin only once the operands of both have risen.
        for value in movable(function, second, &cfg, &aliases) {
            if let Some(&twin) = twins.find(hash(function, value), |&twin| is_same(function, twin, value)) {
                rise(function, twin, value, block);
                changed = true;
            }
        }
    }
    Ok(changed)
}

/// The instructions that may run before `block` is entered, if their operands do. They are in order.
fn movable(function: &Function, block: Block, cfg: &Cfg, aliases: &Aliases) -> SmallVec<[Value; 32]> {
    // Another way into the block may bring other memory.
    let mut writes = (cfg.predecessors(block).len() == 1).then(SmallVec::<[Value; MAX_WRITES]>::new);
    let mut is_certain = true;
    let may_rise = |&value: &Value| {
        let (opcode, effects) = (function.opcode(value), function.effects(value));
        is_certain &= !effects.contains(Effects::SIDE_EFFECT);
        if effects.contains(Effects::WRITES) {
            writes.take_if(|writes| writes.len() == MAX_WRITES);
            writes.iter_mut().for_each(|writes| writes.push(value));
            return false;
        }
        if let (Opcode::Load, Some(location)) = (opcode, MemoryLocation::read_by(function, value)) {
            let spares = |&write: &Value| !aliases.mod_ref(function, write, &location).contains(Effects::WRITES);
            return is_certain && writes.as_ref().is_some_and(|writes| writes.iter().all(spares));
        }
        opcode.is(Properties::PURE | Properties::CALLS) && Effects::TRAPS.when(is_certain).contains(effects)
    };
    function.insts(block).take(REACH).filter(may_rise).collect()
}

/// Moves `twin` to the end of `block`, where it stands for `value` too, with the promises that both made.
fn rise(function: &mut Function, twin: Value, value: Value, block: Block) {
    let (kept, other) = (function.inst(twin), function.inst(value));
    if function.block_of(twin) != Some(block) {
        function.move_before(twin, function.terminator(block));
    }
    match kept.opcode {
        Opcode::Load => function.set_access(twin, kept.access().common(other.access())),
        _ => function.set_flags(twin, kept.flags & other.flags),
    }
    function.replace(value, twin);
}

/// An instruction without what twins may differ in: a load's details, the order of commuting operands, a list's place.
fn essence(function: &Function, value: Value) -> Inst {
    let mut inst = function.inst(value);
    if inst.opcode == Opcode::Load {
        inst = inst.with_immediate(0_u32);
    } else if inst.opcode.is(Properties::COMMUTES) {
        inst.args[..2].sort_unstable();
    } else if inst.opcode.shape() == Shape::List {
        inst.args[0] = function.operands(value).next().unwrap_or(Value::NONE);
    }
    inst
}

fn hash(function: &Function, value: Value) -> u64 {
    essence(function, value).hash()
}

fn is_same(function: &Function, a: Value, b: Value) -> bool {
    essence(function, a).same_operation(&essence(function, b))
        && (function.opcode(a).shape() != Shape::List || function.operands(a).eq(function.operands(b)))
}
