//! Turns a branch on `a && b` or `a || b` back into two.
//!
//! The optimizer merges such branches, which helps it. But here a comparison and its jump are one operation, and a
//! truth value in a register takes three.

use raddle_analysis::conditions::parts;
use raddle_ir::{Builder, Function, Opcode, OpcodeSet, Value};

/// Says whether it has changed anything.
pub fn split(function: &mut Function) -> bool {
    let mut pending = Vec::from_iter(&function.view(&const { OpcodeSet::of(&[Opcode::Branch]) }));
    let blocks = function.block_count();
    while let Some(branch) = pending.pop() {
        let (Some(block), condition) = (function.block_of(branch), function.operand(branch, 0)) else { continue };
        let targets = [0, 1].map(|index| function.targets(branch)[index]);
        let Some((is_and, [first, second])) = connective(function, condition) else { continue };
        let is_test =
            |it| matches!(function.opcode(it), Opcode::ICmp | Opcode::FCmp) || connective(function, it).is_some();
        if function.block_of(condition) != Some(block)
            || targets[0] == targets[1]
            || !is_test(first)
            || !is_test(second)
        {
            continue;
        }
        let (middle, side) = (function.add_block(), usize::from(!is_and));
        function.set_operand(branch, 0, first);
        function.targets_mut(branch)[side] = middle;
        function.rename_predecessor(targets[side], block, middle);
        for phi in Vec::from_iter(function.phis(targets[1 - side])) {
            function.add_incoming(phi, middle, function.incoming_from(phi, block).expect("a predecessor"));
        }
        // The second test is repeated where it is needed. Selection drops the first copy, unless that has other uses.
        let (inst, is_near) = (function.inst(second), function.block_of(second) == Some(block));
        let origin = function.origin(branch);
        let mut builder = Builder::at_end(function, middle, origin);
        let second = if is_near { builder.emit(inst) } else { second };
        pending.extend([branch, builder.branch(second, targets[0], targets[1])]);
    }
    function.block_count() != blocks
}

/// Whether a condition needs both of two others or either, and those.
fn connective(function: &Function, condition: Value) -> Option<(bool, [Value; 2])> {
    [true, false].into_iter().find_map(|outcome| match parts(function, condition, outcome) {
        [Some(first), Some(second)] if first.1 == outcome && second.1 == outcome => {
            Some((outcome, [first.0, second.0]))
        }
        _ => None,
    })
}
