//! Small ways to look at code and to copy it, which passes of all kinds share.

use raddle_ir::{Block, Builder, Function, Opcode, Properties, Shape, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A folded copy of an instruction that is no phi and no terminator, with its operands mapped.
pub fn copy(builder: &mut Builder, value: Value, map: impl Fn(&Function, Value) -> Value) -> Value {
    let mut inst = builder.inst(value);
    builder.origin = builder.origin(value);
    if inst.opcode.shape() != Shape::List {
        inst.args[..inst.opcode.arity()].iter_mut().for_each(|operand| *operand = map(builder, *operand));
        return builder.build(inst);
    }
    let operands = SmallVec::<[_; 8]>::from_iter(builder.operands(value).map(|operand| map(builder, operand)));
    let list = builder.list(inst.opcode, inst.ty, operands);
    builder.emit(list.with_immediate(inst.immediate()).with_flags(inst.flags))
}

/// Copies instructions that are no phis and no terminators. `copies` has what stands for their operands, and gets them too.
pub fn copy_all(builder: &mut Builder, values: &[Value], copies: &mut FxHashMap<Value, Value>) {
    for &value in values {
        let copy = copy(builder, value, |_, operand| copies.get(&operand).copied().unwrap_or(operand));
        copies.insert(value, copy);
    }
}

/// The instructions of a block, between its phis and its terminator.
pub fn body(function: &Function, block: Block) -> Vec<Value> {
    let is_within = |&value: &Value| function.opcode(value) != Opcode::Phi && value != function.terminator(block);
    function.insts(block).filter(is_within).collect()
}

/// The first instruction of a block that is no phi.
pub fn after_phis(function: &Function, block: Block) -> Value {
    function.insts(block).find(|&value| function.opcode(value) != Opcode::Phi).expect("a terminator follows")
}

/// Removes the phis of a block that has one predecessor left.
pub fn remove_single_phis(function: &mut Function, block: Block) {
    while let Some(phi) = function.first(block).filter(|&it| function.opcode(it) == Opcode::Phi)
        && function.targets(phi).len() == 1
    {
        function.replace(phi, function.operand(phi, 0));
    }
}

/// Whether an instruction is pure, a phi, a jump or a branch.
pub fn only_computes(function: &Function, value: Value) -> bool {
    let opcode = function.opcode(value);
    opcode.is(Properties::PURE) || matches!(opcode, Opcode::Phi | Opcode::Jump | Opcode::Branch)
}
