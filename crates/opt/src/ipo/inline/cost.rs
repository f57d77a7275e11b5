//! What a callee's body will cost once it stands in place of a call.
//!
//! Code that constant arguments decide or rule out is free. So are accesses to the caller's stack slots, which `sroa`
//! will then turn into values.

use raddle_base::{Table, View};
use raddle_ir::{Block, Function, Opcode, Properties, Shape, Value, eval};

/// What is known of an argument, or of a value computed from arguments.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Known {
    Nothing,
    Bits(u128),
    /// It points into a stack slot, at a constant offset.
    Slot,
}

impl Known {
    /// What `function` shows of one of its values, with no search.
    pub fn of(function: &Function, value: Value) -> Self {
        match function.as_constant(value) {
            Some(bits) => Self::Bits(bits),
            None if function.opcode(function.base_and_offset(value).0) == Opcode::Alloca => Self::Slot,
            None => Self::Nothing,
        }
    }

    fn bits(self) -> Option<u128> {
        if let Self::Bits(bits) = self { Some(bits) } else { None }
    }
}

/// Whether `body` costs at most `limit` machine instructions with these arguments.
pub fn is_within(body: &Function, arguments: &[Known], limit: u32) -> bool {
    let mut estimate = Estimate { body, known: Table::from(arguments.to_vec()) };
    estimate.known.grow(body.value_count(), Known::Nothing);
    let (mut pending, mut seen, mut cost) = (vec![Block::ENTRY], View::empty(body.block_count()), 0);
    // Every path to a block passes its dominators, so in any order operands are seen before their users.
    while let Some(block) = pending.pop() {
        for value in body.insts(block) {
            cost += estimate.visit(value);
            if cost > limit {
                return false;
            }
        }
        pending.extend(estimate.successors(block).iter().filter(|&&successor| seen.insert(successor)));
    }
    true
}

struct Estimate<'a> {
    body: &'a Function,
    known: Table<Value, Known>,
}

impl<'a> Estimate<'a> {
    fn get(&self, value: Value) -> Known {
        self.body.as_constant(value).map_or(self.known[value], Known::Bits)
    }

    /// Learns what it can of an instruction's value, and gives its cost.
    fn visit(&mut self, value: Value) -> u32 {
        let inst = self.body.inst(value);
        let first = self.body.operands(value).next().map_or(Known::Nothing, |operand| self.get(operand));
        match (inst.opcode, first) {
            (Opcode::Load | Opcode::Store, Known::Slot) | (Opcode::Branch | Opcode::Switch, Known::Bits(_)) => {
                return 0;
            }
            (Opcode::PtrAdd, Known::Slot) if self.get(inst.args[1]).bits().is_some() => self.known[value] = first,
            (Opcode::Switch | Opcode::Call, _) => return inst.opcode.cost() + self.body.operands(value).len() as u32,
            (opcode, Known::Bits(_)) if opcode.is(Properties::PURE) && opcode.shape() != Shape::List => {
                let bits =
                    |index: usize| if index < opcode.arity() { self.get(inst.args[index]).bits() } else { Some(0) };
                let folded = || eval::evaluate(&inst, self.body.ty(inst.args[0]), [bits(0)?, bits(1)?, bits(2)?]);
                self.known[value] = folded().map_or(Known::Nothing, Known::Bits);
            }
            _ => {}
        }
        if self.known[value] == Known::Nothing { inst.opcode.cost() } else { 0 }
    }

    /// Where control may go from `block`.
    fn successors(&self, block: Block) -> &'a [Block] {
        let (body, terminator) = (self.body, self.body.terminator(block));
        let targets = body.targets(terminator);
        let condition = body.operands(terminator).next().and_then(|condition| self.get(condition).bits());
        let taken = match (body.opcode(terminator), condition) {
            (Opcode::Branch, Some(bits)) => usize::from(bits == 0),
            (Opcode::Switch, Some(bits)) => {
                let mut cases = body.operands(terminator).skip(1);
                cases.position(|case| body.as_constant(case) == Some(bits)).map_or(0, |case| case + 1)
            }
            _ => return targets,
        };
        &targets[taken..=taken]
    }
}
