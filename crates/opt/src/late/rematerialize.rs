//! Computes a cheap value again where it is used, rather than keep it in a register all the way there.
//!
//! That pays only where registers are short, and only if the operands are alive at the use anyway. The instruction has
//! no effect and its operands dominate it, so a copy at any place that it dominates has the same value.

use raddle_analysis::{Pressure, Uses};
use raddle_base::Result;
use raddle_ir::{Block, Builder, Effects, Function, Opcode, OpcodeSet, Properties, Shape, Value};
use smallvec::SmallVec;

use crate::manager::pass::Context;

/// A value with more users is cheaper to keep.
const MAX_USERS: usize = 8;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let budget = context.option("registers") * context.target.register_bits();
    let pressure = context.analysis::<Pressure>(function);
    // For each point, how many before it are over the budget.
    let crowded = pressure
        .by_point()
        .iter()
        .scan(0, |count, &bits| Some(std::mem::replace(count, *count + u32::from(bits > budget))));
    let crowded = Vec::from_iter(crowded);
    if crowded.last() == Some(&0) {
        return Ok(false);
    }
    let uses = context.analysis::<Uses>(function);
    let mut changed = false;
    for value in &function.view(&const { OpcodeSet::having(Properties::PURE) }) {
        let life = pressure.life(value);
        let outlives = |operand| function.block_of(operand).is_none() || pressure.life(operand).end >= life.end;
        if is_cheap(function, value)
            && crowded[life.start as usize] < crowded[life.end as usize]
            && uses.of(value).len() <= MAX_USERS
            && function.operands(value).all(outlives)
        {
            changed |= copy_to_users(function, value, uses.of(value), &pressure);
        }
    }
    Ok(changed)
}

fn is_cheap(function: &Function, value: Value) -> bool {
    let opcode = function.opcode(value);
    opcode.cost() <= 1
        && opcode.shape() != Shape::List
        && opcode != Opcode::Freeze
        && function.effects(value) == Effects::NONE
        && Pressure::weight(function, value) > 0
}

/// Gives each other block that uses `value` a copy of its own, before the first user there.
fn copy_to_users(function: &mut Function, value: Value, users: &[Value], pressure: &Pressure) -> bool {
    let home = function.block_of(value);
    let mut users = SmallVec::<[_; MAX_USERS]>::from_slice(users);
    users.retain(|user| function.block_of(*user) != home);
    if users.iter().any(|&user| function.opcode(user) == Opcode::Phi) {
        return false;
    }
    users.sort_unstable_by_key(|&user| pressure.life(user).start);
    let mut latest: Option<(Option<Block>, Value)> = None;
    for &user in &users {
        let (block, inst, origin) = (function.block_of(user), function.inst(value), function.origin(value));
        let copy = latest.filter(|&(there, _)| there == block).map(|(_, copy)| copy).unwrap_or_else(|| {
            let mut builder = Builder::before(function, user);
            builder.origin = origin;
            builder.emit(inst)
        });
        latest = Some((block, copy));
        let count = function.operands(user).len();
        for index in 0..count {
            if function.operand(user, index) == value {
                function.set_operand(user, index, copy);
            }
        }
    }
    latest.is_some()
}
