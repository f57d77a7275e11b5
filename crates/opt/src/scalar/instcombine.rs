//! Folds instructions again once their operands have changed.
//!
//! The identities are the builder's own. This pass adds those that need more than one instruction's operands:
//! phis that can have only one value, and loads from constants.

use raddle_analysis::Cfg;
use raddle_base::Result;
use raddle_ir::{Block, Builder, Function, Opcode, Origin, Properties, Symbols, Value};

use super::phis;
use crate::manager::pass::Context;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let cfg = context.analysis::<Cfg>(function);
    Ok(combine(function, cfg.order(), context.symbols))
}

/// Folds a function whose blocks stand in `order`, so that operands are folded before their users.
pub fn combine(function: &mut Function, order: &[Block], symbols: &Symbols) -> bool {
    let mut changed = phis::remove_redundant(function, order);
    let mut builder = Builder::at_end(function, Block::ENTRY, Origin::NONE);
    for &block in order {
        let mut walk = builder.walk(block);
        while let Some(value) = walk.next(&builder) {
            if builder.has_changed(value)
                && let Some(simpler) = simplify(&mut builder, value, symbols)
            {
                builder.replace(value, simpler);
                changed = true;
            }
        }
    }
    function.mark_unchanged();
    changed
}

#[inline]
fn simplify(builder: &mut Builder, value: Value, symbols: &Symbols) -> Option<Value> {
    match builder.opcode(value) {
        Opcode::Phi => phis::only_value(builder.operands(value), value),
        Opcode::Load => load_constant(builder, value, symbols),
        opcode if opcode.is(Properties::PURE) => {
            builder.go_before(value);
            builder.fold(builder.inst(value))
        }
        _ => None,
    }
}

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
