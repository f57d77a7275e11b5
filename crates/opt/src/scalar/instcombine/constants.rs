//! Loads from variables that never change.

use raddle_ir::{Function, Symbols, Value};

/// The scalar that a load finds in the initializer of a constant.
pub fn load_constant(function: &mut Function, load: Value, symbols: &Symbols) -> Option<Value> {
    let load = function.inst(load);
    let (id, offset) = function.as_address(load.args[0])?;
    let symbol = &symbols[id];
    let variable = symbol.variable().filter(|variable| variable.is_constant && !variable.externally_initialized)?;
    let initializer = variable.initializer.as_ref().filter(|initializer| !initializer.is_undefined)?;
    let start = u64::try_from(offset).ok()?;
    let end = start + u64::from(load.ty.store_size());
    if !load.access().is_plain() || load.ty.is_vector() || symbol.linkage.is_replaceable() || end > variable.layout.size
    {
        return None;
    }
    let relocations = &initializer.relocations;
    match relocations.get(relocations.partition_point(|relocation| relocation.offset + 8 <= start)) {
        Some(relocation) if relocation.offset < end => {
            let is_exact = relocation.offset == start && load.ty.space() == Some(relocation.space);
            is_exact.then(|| function.address(load.ty, relocation.symbol, relocation.addend))
        }
        _ => {
            let byte = |index| u128::from(initializer.bytes.get(index as usize).copied().unwrap_or(0));
            Some(function.constant(load.ty, (start..end).rev().fold(0, |bits, index| bits << 8 | byte(index))))
        }
    }
}
