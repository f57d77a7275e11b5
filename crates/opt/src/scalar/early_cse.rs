//! Reuses what dominating code has already computed, loaded, stored or tested.
//!
//! Blocks are visited in the order of the dominator tree, so a table entry that does not dominate the current block
//! never will again, and may be overwritten. Memory has a generation, which any write or join ends; a load is reused
//! only within one. Stack slots and volatile, atomic or convergent operations are never merged.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use raddle_analysis::{Cfg, Dominators};
use raddle_base::{Result, Table};
use raddle_ir::{AddressSpace, Block, Effects, Function, Inst, Opcode, Properties, Shape, Value};

use crate::manager::pass::Context;

/// The generation of memory that never changes.
const FOREVER: u32 = 0;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let (cfg, dominators) = (context.analysis::<Cfg>(function), context.analysis::<Dominators>(function));
    let mut table = Known { entries: HashTable::with_capacity(64), dominators: &dominators };
    let mut generation_at_end = Table::filled(function.block_count(), FOREVER);
    let (mut latest, mut changed) = (FOREVER, false);
    let mut fresh = || {
        latest += 1;
        latest
    };
    for &block in dominators.preorder() {
        let mut generation = match *cfg.predecessors(block) {
            [predecessor] => {
                table.assume_edge(function, predecessor, block);
                generation_at_end[predecessor]
            }
            _ => fresh(),
        };
        let mut walk = function.walk(block);
        while let Some(value) = walk.next(function) {
            if function.effects(value).contains(Effects::WRITES) {
                generation = fresh();
            }
            changed |= table.visit(function, value, block, generation);
        }
        generation_at_end[block] = generation;
    }
    Ok(changed)
}

struct Known<'a> {
    entries: HashTable<Fact>,
    dominators: &'a Dominators,
}

/// In `block` and all that it dominates, `key` has `value`.
struct Fact {
    /// An instruction in canonical form. A list's operands are not in it, but with `value`; their hash is.
    key: Inst,
    value: Value,
    block: Block,
}

impl Known<'_> {
    /// Notes the outcome of the branch that alone leads to `block`.
    fn assume_edge(&mut self, function: &mut Function, predecessor: Block, block: Block) {
        let branch = function.terminator(predecessor);
        if let (Opcode::Branch, &[if_true, if_false]) = (function.opcode(branch), function.targets(branch))
            && if_true != if_false
        {
            let outcome = function.boolean(block == if_true);
            self.find_or_add(function, outcome_key(function.operand(branch, 0)), outcome, block);
        }
    }

    #[inline]
    fn visit(&mut self, function: &mut Function, value: Value, block: Block, generation: u32) -> bool {
        let inst = function.inst(value);
        let load_key = |ty, generation: u32| Inst::new(Opcode::Load, ty, [inst.args[0]]).with_immediate(generation);
        let key = match inst.opcode {
            Opcode::Branch => return self.decide(function, value, block),
            Opcode::Select if self.decide(function, value, block) => return true,
            Opcode::Store if inst.access().is_plain() => {
                self.find_or_add(function, load_key(function.ty(inst.args[1]), generation), inst.args[1], block);
                return false;
            }
            Opcode::Load if inst.access().is_plain() => {
                let is_fixed =
                    inst.access().is_invariant() || function.ty(inst.args[0]).space() == Some(AddressSpace::CONSTANT);
                load_key(inst.ty, if is_fixed { FOREVER } else { generation })
            }
            Opcode::Phi => list_key(function, value, block.0),
            Opcode::BuildVector => list_key(function, value, 0),
            Opcode::Call | Opcode::Intrinsic | Opcode::Asm if Effects::TRAPS.contains(function.effects(value)) => {
                list_key(function, value, inst.immediate())
            }
            opcode if opcode.is(Properties::PURE) => canonical(inst),
            _ => return false,
        };
        let Some(earlier) = self.find_or_add(function, key, value, block) else { return false };
        if inst.opcode.is(Properties::PURE) {
            function.set_flags(earlier, function.inst(earlier).flags & inst.flags);
        }
        function.replace(value, earlier);
        true
    }

    /// Puts the outcome in place of a condition that a dominating branch has tested.
    fn decide(&self, function: &mut Function, user: Value, block: Block) -> bool {
        let key = outcome_key(function.operand(user, 0));
        let known = self.entries.find(key.hash(), |fact| fact.key.same_operation(&key));
        let Some(fact) = known.filter(|fact| self.dominators.dominates(fact.block, block)) else { return false };
        let changes = fact.value != key.args[0];
        function.set_operand(user, 0, fact.value);
        changes
    }

    /// The value that `key` is known to have in `block`. If it has none, it has `value` from here on.
    #[inline]
    fn find_or_add(&mut self, function: &Function, key: Inst, value: Value, block: Block) -> Option<Value> {
        let matches = |fact: &Fact| {
            fact.key.same_operation(&key)
                && (key.opcode.shape() != Shape::List || same_list(function, fact.value, value))
        };
        match self.entries.entry(key.hash(), matches, |fact| fact.key.hash()) {
            Entry::Occupied(entry) if self.dominators.dominates(entry.get().block, block) => {
                return Some(entry.get().value);
            }
            entry => entry.insert(Fact { key, value, block }),
        };
        None
    }
}

fn outcome_key(condition: Value) -> Inst {
    Inst::new(Opcode::Branch, raddle_ir::Type::VOID, [condition])
}

#[inline]
fn canonical(mut inst: Inst) -> Inst {
    if inst.args[0] > inst.args[1] {
        match inst.opcode {
            Opcode::ICmp => inst = inst.with_immediate(inst.int_predicate().swapped()),
            Opcode::FCmp => inst = inst.with_immediate(inst.float_predicate().swapped()),
            opcode if opcode.is(Properties::COMMUTES) => {}
            _ => return inst,
        }
        inst.args.swap(0, 1);
    }
    inst
}

fn list_key(function: &Function, value: Value, detail: u32) -> Inst {
    let hash = function
        .operands(value)
        .fold(0_u32, |hash, operand| (hash.rotate_left(5) ^ operand.0).wrapping_mul(0x9e37_79b9));
    Inst::new(function.opcode(value), function.ty(value), [Value(hash)]).with_immediate(detail)
}

fn same_list(function: &Function, a: Value, b: Value) -> bool {
    function.operands(a).eq(function.operands(b)) && function.targets(a) == function.targets(b)
}
