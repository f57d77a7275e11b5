//! Finds phis that can have only one value, also where they refer to each other around loops.
//!
//! It starts from the hope that every phi is a copy, and revises that in sweeps until nothing moves. A value that
//! reaches a web of phis on every path dominates them all, so it may replace them.

use raddle_base::Table;
use raddle_ir::{Block, Function, Opcode, OpcodeSet, Value};

/// A sweep carries news around one more loop. An unfinished search proves nothing, and is thrown away.
const MAX_SWEEPS: usize = 12;

/// Replaces the redundant phis of a function whose blocks stand in `order`.
pub fn remove_redundant(function: &mut Function, order: &[Block]) -> bool {
    if !function.view(&const { OpcodeSet::of(&[Opcode::Phi]) }).iter().any(|phi| function.has_changed(phi)) {
        return false;
    }
    let phis = Vec::from_iter(order.iter().flat_map(|&block| function.phis(block)));
    // What each phi is a copy of: itself if it is needed, and none until it has been visited.
    let mut originals = Table::filled(function.value_count(), Value::NONE);
    for _ in 0..MAX_SWEEPS {
        let mut is_stable = true;
        for &phi in &phis {
            let original = |operand| {
                if function.opcode(operand) == Opcode::Phi { originals[operand].some() } else { Some(operand) }
            };
            let operands = function.operands(phi).filter(|&operand| operand != phi).filter_map(original);
            let found = only_value(operands, phi).unwrap_or(phi);
            is_stable &= std::mem::replace(&mut originals[phi], found) == found;
        }
        if is_stable {
            let mut copies = phis.iter().filter(|&&phi| originals[phi] != phi).peekable();
            let any = copies.peek().is_some();
            copies.for_each(|&phi| function.replace(phi, originals[phi]));
            return any;
        }
    }
    false
}

/// The one value among `operands`, other than `phi` itself.
#[inline]
pub fn only_value(operands: impl Iterator<Item = Value>, phi: Value) -> Option<Value> {
    let mut others = operands.filter(|&operand| operand != phi);
    let first = others.next()?;
    others.all(|operand| operand == first).then_some(first)
}
