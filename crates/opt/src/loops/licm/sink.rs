//! Moves arithmetic out of a loop to the one block after it that uses the result.
//!
//! Its operands there are those of its last run: a path that defined one anew and then missed the instruction would
//! show that the instruction does not dominate its use.

use raddle_analysis::Forest;
use raddle_base::Table;
use raddle_ir::{Block, Function, Opcode, Properties, Value};

/// Stands for the users of a value that more than one block uses.
const SEVERAL: Block = Block(u32::MAX - 1);

pub fn run(function: &mut Function, forest: &Forest) -> bool {
    let mut users = Table::filled(function.value_count(), Block::NONE);
    let note = |users: &mut Table<Value, Block>, value, block| {
        users[value] = if users[value] == Block::NONE || users[value] == block { block } else { SEVERAL };
    };
    for &block in forest.cfg.order() {
        function
            .phis(block)
            .flat_map(|phi| function.incoming(phi))
            .for_each(|(from, value)| note(&mut users, value, from));
    }
    // For each block, what was last moved to its start.
    let mut starts = Table::filled(function.block_count(), Value::NONE);
    let mut changed = false;
    for &block in forest.cfg.order().iter().rev() {
        let (this, mut next) = (forest.loops.around(block), function.last(block));
        while let Some(value) = next.filter(|&value| function.opcode(value) != Opcode::Phi) {
            next = function.previous(value);
            let (user, mut home) = (users[value], block);
            if let Some(this) = this.filter(|_| user != Block::NONE && user != SEVERAL)
                && function.opcode(value).is(Properties::PURE)
                && function.opcode(value) != Opcode::Result
                && !forest.loops.contains(this, user)
                && forest.loops.around(user).is_none_or(|outer| forest.loops.contains(outer, block))
            {
                let first = starts[user].some().unwrap_or_else(|| crate::code::after_phis(function, user));
                function.move_before(value, first);
                starts[user] = value;
                (home, changed) = (user, true);
            }
            function.operands(value).for_each(|operand| note(&mut users, operand, home));
        }
    }
    changed
}
