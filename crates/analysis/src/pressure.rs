//! Register pressure: how many bits of values are alive at each point of a function.
//!
//! The blocks are taken in the order of [`layout`](crate::layout), and a value's life is one interval of that, as in a
//! linear-scan allocator. That takes linear time, and errs upwards where one arm of a branch lies within a life that
//! only the other arm has.

use std::ops::Range;

use raddle_base::Table;
use raddle_ir::{Block, Function, Opcode, Type, Value};

use crate::{Cfg, Loop, Loops, layout};

/// A life is stretched over at most so many loops around a use.
const MAX_LOOPS: usize = 16;

/// The lives of a function's values, and their sum at each point.
#[derive(PartialEq, Eq, Debug)]
pub struct Pressure {
    /// From the point of its definition to that of its last use.
    lives: Table<Value, Range<u32>>,
    /// The bits that are alive just after each point.
    bits: Vec<u32>,
}

impl Pressure {
    /// The pressure in `function`. Parameters and constants count for nothing: they can be fetched where they are used.
    pub fn new(function: &Function, cfg: &Cfg, loops: &Loops) -> Self {
        let order = layout::around_loops(cfg, loops);
        let (mut lives, mut point) = (Table::filled(function.value_count(), 0..0), 0);
        let mut loop_ends = Table::<Loop, u32>::filled(loops.inner_first().count(), 0);
        for &block in &order {
            for value in function.insts(block) {
                lives[value] = point..point;
                point += 1;
            }
            loops.around(block).into_iter().for_each(|this| loop_ends[this] = point);
        }
        for (inner, outer) in loops.inner_first().filter_map(|inner| Some((inner, loops.parent(inner)?))) {
            loop_ends[outer] = loop_ends[outer].max(loop_ends[inner]);
        }

        // What a loop uses and does not define lives to the loop's end.
        let mut extend = |value: Value, user: Value, block: Block| {
            let Some(home) = function.block_of(value) else { return };
            let around = std::iter::successors(loops.around(block), |&this| loops.parent(this)).take(MAX_LOOPS);
            let outermost = around.take_while(|&this| !loops.contains(this, home)).last();
            lives[value].end = lives[value].end.max(outermost.map_or(lives[user].start, |this| loop_ends[this]));
        };
        for &block in &order {
            for user in function.insts(block) {
                match function.opcode(user) {
                    Opcode::Phi => {
                        function.incoming(user).for_each(|(from, sent)| extend(sent, function.terminator(from), from))
                    }
                    _ => function.operands(user).for_each(|operand| extend(operand, user, block)),
                }
            }
        }

        let mut changes = vec![0_u32; point as usize + 1];
        for (value, life) in lives.iter().filter(|(_, life)| !life.is_empty()) {
            let (start, end, bits) = (life.start as usize, life.end as usize, Self::weight(function, value));
            changes[start] = changes[start].wrapping_add(bits);
            changes[end] = changes[end].wrapping_sub(bits);
        }
        let running =
            |sum: &mut u32, change| Some(std::mem::replace(sum, sum.wrapping_add(change)).wrapping_add(change));
        Self { lives, bits: changes.into_iter().scan(0, running).collect() }
    }

    /// The bits of registers that a value takes. Conditions have registers of their own, and a slot's address is a constant.
    pub fn weight(function: &Function, value: Value) -> u32 {
        let ty = function.ty(value);
        match function.opcode(value) {
            Opcode::Alloca => 0,
            _ if ty == Type::TUPLE || ty.element() == Type::I1 => 0,
            _ => ty.bits().next_multiple_of(32),
        }
    }

    /// The points from a value's definition to its last use. An instruction's own point is where its life starts.
    pub fn life(&self, value: Value) -> Range<u32> {
        self.lives.get(value).cloned().unwrap_or(0..0)
    }

    /// The bits that are alive just after each point.
    pub fn by_point(&self) -> &[u32] {
        &self.bits
    }
}
