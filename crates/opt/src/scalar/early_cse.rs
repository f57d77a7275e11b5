//! Reuses what dominating code has already computed, loaded, stored or tested.
//!
//! Blocks are visited in the order of the dominator tree, so a table entry that does not dominate the current block
//! never will again, and may be overwritten. Memory has a generation, which any write or join ends; a load is reused
//! only within one. Stack slots and volatile, atomic or convergent operations are never merged.

use raddle_analysis::conditions::edge_condition;
use raddle_analysis::{Cfg, Dominators};
use raddle_base::{Id, Result, Table};
use raddle_ir::{AddressSpace, Block, Effects, Function, Inst, Opcode, OpcodeSet, Properties, Shape, Value};
use smallvec::SmallVec;

use crate::index::{Index, Key};
use crate::manager::pass::Context;

/// The generation of memory that never changes.
const FOREVER: u32 = 0;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let (cfg, dominators) = (context.analysis::<Cfg>(function), context.analysis::<Dominators>(function));
    let mut table = Available {
        facts: Vec::with_capacity(function.view(&OpcodeSet::PLACED).count()).into(),
        index: Index::new(function.value_count()),
        tests: Table::new(),
        dominators: &dominators,
    };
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
            if function.opcode(value) != Opcode::Phi {
                changed |= table.apply_outcomes(function, value, |_| block);
            }
            changed |= table.visit(function, value, block, generation);
        }
        generation_at_end[block] = generation;
    }
    // A phi's operand is used at the end of its predecessor, which may have been visited after the phi.
    for phi in &function.view(&const { OpcodeSet::of(&[Opcode::Phi]) }) {
        let predecessors = SmallVec::<[Block; 4]>::from_slice(function.targets(phi));
        changed |= table.apply_outcomes(function, phi, |index| predecessors[index]);
    }
    Ok(changed)
}

struct Available<'a> {
    facts: Table<FactId, Fact>,
    index: Index<FactId>,
    /// For each condition, the latest blocks that are entered only when it is true, and only when it is false.
    tests: Table<Value, [Block; 2]>,
    dominators: &'a Dominators,
}

raddle_base::id!(FactId, "fact");

/// In `block` and all that it dominates, `key` has `value`.
struct Fact {
    /// An instruction in canonical form. A list's operands are not in it, but with `value`; their hash is.
    key: Inst,
    value: Value,
    block: Block,
}

impl Available<'_> {
    /// Notes the outcome of the branch that alone leads to `block`.
    fn assume_edge(&mut self, function: &Function, predecessor: Block, block: Block) {
        if let Some((condition, outcome)) = edge_condition(function, predecessor, block) {
            self.tests.grow(function.value_count(), [Block::NONE; 2]);
            self.tests[condition][usize::from(!outcome)] = block;
        }
    }

    #[inline]
    fn visit(&mut self, function: &mut Function, value: Value, block: Block, generation: u32) -> bool {
        let inst = function.inst(value);
        let load_key = |ty, generation: u32| Inst::new(Opcode::Load, ty, [inst.args[0]]).with_immediate(generation);
        let key = match inst.opcode {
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
        if inst.opcode.is(Properties::PURE | Properties::CALLS) {
            function.set_flags(earlier, function.inst(earlier).flags & inst.flags);
        }
        function.replace(value, earlier);
        true
    }

    /// Simplifies the operands of `user` by what dominating branches have tested: a tested condition becomes its
    /// outcome, and a select on one becomes its arm. `used_in` gives the block where each operand is used.
    #[inline]
    fn apply_outcomes(&self, function: &mut Function, user: Value, used_in: impl Fn(usize) -> Block) -> bool {
        let mut changed = false;
        let count = function.operands(user).len();
        for index in 0..count {
            let operand = function.operand(user, index);
            let is_select = function.opcode(operand) == Opcode::Select;
            let condition = if is_select { function.operand(operand, 0) } else { operand };
            let sides = self.tests.get(condition).filter(|_| function.opcode(condition) != Opcode::Const);
            let holds = |side: &Block| side.some().is_some_and(|side| self.dominators.dominates(side, used_in(index)));
            if let Some(side) = sides.and_then(|sides| sides.iter().position(holds)) {
                let simpler = if is_select { function.operand(operand, 1 + side) } else { function.boolean(side == 0) };
                function.set_operand(user, index, simpler);
                changed = true;
            }
        }
        changed
    }

    /// The value that `key` is known to have in `block`. If it has none, it has `value` from here on.
    #[inline]
    fn find_or_add(&mut self, function: &Function, key: Inst, value: Value, block: Block) -> Option<Value> {
        let matches = |id| {
            let fact: &Fact = &self.facts[id];
            fact.key.same_operation(&key)
                && (key.opcode.shape() != Shape::List || same_list(function, fact.value, value))
        };
        let operands = key.args[..key.opcode.arity()].iter();
        let place = Key { anchor: operands.max().map(|newest| newest.index()), hash: key.hash() };
        let fact = Fact { key, value, block };
        match self.index.find(place, matches) {
            Some(id) if self.dominators.dominates(self.facts[id].block, block) => return Some(self.facts[id].value),
            Some(id) => self.facts[id] = fact,
            None => self.index.insert(place, self.facts.push(fact)),
        }
        None
    }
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
