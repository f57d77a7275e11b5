//! Keeps one of each set of equal symbols.
//!
//! Two symbols have two addresses, and a program may compare them. So a symbol goes only if nothing can see its address.

pub mod constants;
pub mod functions;

use raddle_base::{Table, View};
use raddle_ir::{Module, SymbolId};

/// Removes the symbols that have a twin.
fn replace(module: &mut Module, twins: &Table<SymbolId, SymbolId>) -> bool {
    let kept = View::from_fn(twins.len(), |id| twins[id] == id);
    if kept.count() < twins.len() {
        module.symbols.items_mut().iter_mut().for_each(|symbol| symbol.remap_symbols(|id| twins[id]));
        module.bodies.items_mut().iter_mut().flatten().for_each(|body| body.remap_symbols(|id| twins[id]));
        module.retain(&kept);
    }
    kept.count() < twins.len()
}
