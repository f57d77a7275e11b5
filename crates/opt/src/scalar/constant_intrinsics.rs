//! Answers `llvm.is.constant` and `llvm.objectsize`, from what optimization has shown so far.
//!
//! "Not constant" and "size unknown" are always right, which is what the back end says of any that are left.

use raddle_base::Result;
use raddle_ir::{Function, Opcode, OpcodeSet, Symbols, Value};

use crate::manager::pass::Context;

pub const INTRINSICS: OpcodeSet = OpcodeSet::of(&[Opcode::Intrinsic]);

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let mut changed = false;
    for call in &function.view(&INTRINSICS) {
        let (name, ty) = (function.intrinsic_name(call).unwrap_or(""), function.ty(call));
        let answer = if name.starts_with("llvm.is.constant") {
            function.operands(call).all(|operand| function.opcode(operand) == Opcode::Const).into()
        } else if name.starts_with("llvm.objectsize") && function.operands(call).len() >= 2 {
            let wants_least = function.as_constant(function.operand(call, 1)) != Some(0);
            let size = bytes_from(function, function.operand(call, 0), context.symbols).map(u128::from);
            size.filter(|&size| ty.is_int() && size <= ty.mask()).unwrap_or(if wants_least { 0 } else { u128::MAX })
        } else {
            continue;
        };
        if ty.is_int() {
            let answer = function.constant(ty, answer);
            function.replace(call, answer);
            changed = true;
        }
    }
    Ok(changed)
}

/// The bytes from `pointer` to the end of the slot or the variable that it points into.
fn bytes_from(function: &Function, pointer: Value, symbols: &Symbols) -> Option<u64> {
    let (base, offset) = function.base_and_offset(pointer);
    let (size, offset) = match function.as_address(base) {
        Some((id, start)) => {
            let variable = symbols[id].variable().filter(|variable| variable.initializer.is_some())?;
            (!symbols[id].linkage.is_replaceable()).then_some((variable.layout.size, offset.wrapping_add(start)))?
        }
        None => (function.opcode(base) == Opcode::Alloca).then(|| (function.slot_layout(base).size, offset))?,
    };
    Some(size.saturating_sub(offset as u64))
}
