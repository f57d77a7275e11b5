//! Takes a remainder from the quotient of the same operands: `x % y` becomes `x - x / y * y`.
//!
//! Both are undefined for the same operands, so the division may move up to a remainder that dominates it.

use raddle_analysis::Dominators;
use raddle_base::Result;
use raddle_ir::Opcode::*;
use raddle_ir::{Builder, Flags, Function, OpcodeSet, Value};
use rustc_hash::FxHashMap;

use crate::manager::pass::Context;

pub const REMAINDERS: OpcodeSet = OpcodeSet::of(&[URem, SRem]);
const QUOTIENTS: OpcodeSet = OpcodeSet::of(&[UDiv, SDiv]);

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    if !function.has_any(&QUOTIENTS) {
        return Ok(false);
    }
    let dominators = context.analysis::<Dominators>(function);
    // Down the dominator tree, an entry that does not dominate one block will dominate no later one.
    let mut earlier = FxHashMap::<_, Value>::default();
    let mut changed = false;
    for &block in dominators.preorder() {
        let mut walk = function.walk(block);
        while let Some(value) = walk.next(function) {
            let (inst, is_remainder) = (function.inst(value), REMAINDERS.contains(function.opcode(value)));
            let [x, y, _] = inst.args;
            if !is_remainder && !QUOTIENTS.contains(inst.opcode) || function.is_undefined(x) {
                continue;
            }
            let key = (matches!(inst.opcode, SDiv | SRem), x, y);
            let dominates = |other: &Value| function.block_of(*other).is_some_and(|at| dominators.dominates(at, block));
            match earlier.get(&key).copied().filter(dominates) {
                Some(other) if REMAINDERS.contains(function.opcode(other)) == is_remainder => continue,
                Some(quotient) if is_remainder => derive(function, value, quotient),
                Some(remainder) => {
                    function.move_before(value, remainder);
                    derive(function, remainder, value);
                    earlier.insert(key, value);
                }
                None => {
                    earlier.insert(key, value);
                    continue;
                }
            }
            changed = true;
        }
    }
    Ok(changed)
}

fn derive(function: &mut Function, remainder: Value, quotient: Value) {
    // An `exact` quotient is poison just where there is a remainder.
    function.set_flags(quotient, Flags::NONE);
    let inst = function.inst(remainder);
    let no_wrap = if inst.opcode == SRem { Flags::NSW } else { Flags::NUW };
    let mut builder = Builder::before(function, remainder);
    let product = builder.binary_with(Mul, no_wrap, quotient, inst.args[1]);
    let rest = builder.binary_with(Sub, no_wrap, inst.args[0], product);
    function.replace(remainder, rest);
}
