//! Delays arithmetic within its block, for as long as its operands stay alive anyway.
//!
//! The processor reorders for itself, so all that counts here is registers. The result's life gets shorter, and no other
//! gets longer. An instruction that comes to be the last use of an operand can also take that one's register:
//!
//! ```text
//! next = pc + 4                word = load pc
//! word = load pc        ─►     next = pc + 4
//! jump loop(pc = next)         jump loop(pc = next)      which now copies nothing
//! ```
//!
//! What moves touches no memory and tests no flags. It never passes a use of its result, and never comes between a
//! comparison and what tests that.

use raddle_base::Table;

use crate::machine::{Code, Inst, Op, Operand, Virtual};

/// How many positions are tried, each way, for one where the flags are free.
const REACH: usize = 3;

#[derive(Default)]
pub struct Scheduler {
    /// For each value, the positions of the uses that have been placed.
    uses: Table<Virtual, Uses>,
    /// The instructions of one block, each with the index of the one before which it will stand, or with its own.
    positions: Vec<(u32, Inst)>,
}

/// In the order of the code. That only approximates a life, which may cost a register but is always legal.
#[derive(Clone, Copy)]
struct Uses {
    first: u32,
    last: u32,
}

impl Scheduler {
    /// It walks backwards, so users are placed before their operands.
    pub fn run(&mut self, code: &mut Code) {
        // What has moved past `setjmp` would run again, after its operands have died.
        if code.frame.is_entered_twice {
            return;
        }
        self.uses.reset(code.is_float.len(), Uses { first: u32::MAX, last: 0 });
        for &block in code.order.iter().rev() {
            let range = code.blocks[block].insts.clone();
            let (end, mut has_moved) = (range.end as u32 - 1, false);
            self.positions.clear();
            for (inst, index) in code.insts[range.clone()].iter().zip(range.start as u32..end + 1).rev() {
                let position = if is_movable(inst) { self.latest(code, index, end) } else { index };
                code.uses(inst, |value| {
                    let Uses { first, last } = self.uses[value];
                    self.uses[value] = Uses { first: first.min(position), last: last.max(position) };
                });
                self.positions.push((position, *inst));
                has_moved |= position > index + 1;
            }
            if has_moved {
                // Those with one position keep their order.
                self.positions.reverse();
                self.positions.sort_by_key(|&(position, _)| position);
                code.insts[range].iter_mut().zip(&self.positions).for_each(|(inst, placed)| *inst = placed.1);
            }
        }
    }

    /// The position for an instruction: before its first use, or sooner after the last use of an operand.
    #[inline]
    fn latest(&self, code: &Code, index: u32, end: u32) -> u32 {
        let (inst, mut death) = (&code.insts[index as usize], u32::MAX);
        code.uses(inst, |operand| death = death.min(self.uses[operand].last));
        if death <= index {
            return index;
        }
        // The x87 sets the flags one instruction early.
        let is_open = |&position: &u32| {
            let op = code.insts[position as usize].op;
            !op.reads_flags() && !matches!(op, Op::X87(_))
        };
        let limit = self.uses[inst.result].first.min(end);
        let wanted = (death.saturating_add(1)..limit).take(REACH).find(is_open);
        wanted.or_else(|| (index..=limit.min(death.saturating_add(1))).rev().take(REACH).find(is_open)).unwrap_or(index)
    }
}

#[inline]
fn is_movable(inst: &Inst) -> bool {
    inst.result != Virtual::NONE
        && !inst.op.reads_flags()
        && !matches!(inst.op, Op::Scan { .. } | Op::Allocate)
        && !matches!((inst.a, inst.b), (Operand::Memory(_), _) | (_, Operand::Memory(_)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::Condition;
    use crate::sketch::{Sketch, value};

    /// The values, in the order of their definitions.
    fn scheduled(Sketch(mut code): Sketch) -> Vec<u32> {
        Scheduler::default().run(&mut code);
        crate::verify::code(&code).unwrap();
        let mut order = Vec::new();
        code.insts.iter().for_each(|inst| code.definitions(inst, |value| order.push(value.0)));
        order
    }

    /// Defines two values that stay where they are.
    fn start() -> Sketch {
        Sketch::new().number(9).call(0, 9).call(1, 0)
    }

    #[test]
    fn arithmetic_waits_for_the_last_use_of_its_operand() {
        let code = start().add(2, 0, 0).load(3, 0).load(4, 3).add(5, 2, 4).give_back(5);
        assert_eq!(scheduled(code), [9, 0, 1, 3, 2, 4, 5]);
    }

    #[test]
    fn it_waits_no_longer_than_its_first_use() {
        let code = start().add(2, 0, 0).call(3, 1).call(4, 2).load(5, 0).give_back(5);
        assert_eq!(scheduled(code), [9, 0, 1, 3, 2, 4, 5]);
    }

    #[test]
    fn loads_and_last_uses_stay() {
        let code = start().load(2, 0).add(3, 0, 1).call(4, 0).add(5, 2, 3).give_back(5);
        assert_eq!(scheduled(code), [9, 0, 1, 2, 3, 4, 5]);
    }

    #[test]
    fn nothing_comes_between_a_comparison_and_its_test() {
        let branch = start().add(2, 0, 0).load(3, 1).branch(0, [1, 1]).label(1).give_back(2);
        assert_eq!(scheduled(branch), [9, 0, 1, 3, 2]);
        let compared = start().add(2, 0, 0).act(Op::Compare, value(0), value(1));
        let set = compared.define(3, Op::Set(Condition::LESS), Operand::None, Operand::None);
        assert_eq!(scheduled(set.load(4, 3).give_back(2)), [9, 0, 1, 3, 2, 4]);
    }

    #[test]
    fn nothing_passes_setjmp() {
        let mut code = start().add(2, 0, 0).call(3, 0).give_back(2);
        code.0.frame.is_entered_twice = true;
        assert_eq!(scheduled(code), [9, 0, 1, 2, 3]);
    }
}
