//! Decides which symbols stay, and which others may see.

use raddle_base::Result;
use raddle_ir::{Linkage, Module};

use crate::manager::pass::ModuleContext;

/// Takes the module for the whole program: nothing outside it refers to a definition, but to its entry points.
pub fn internalize(module: &mut Module, _: &mut ModuleContext) -> Result<bool> {
    let mut changed = false;
    for id in module.symbols.ids() {
        let symbol = &module.symbols[id];
        let set_by_host = symbol.variable().is_some_and(|variable| variable.externally_initialized);
        let is_entry = symbol.is_kernel() || symbol.used || symbol.name == "main" || set_by_host;
        if module.defines(id)
            && !is_entry
            && !matches!(symbol.linkage, Linkage::Internal | Linkage::AvailableExternally)
        {
            module.symbols[id].linkage = Linkage::Internal;
            changed = true;
        }
    }
    Ok(changed)
}

/// Removes the symbols that are not needed.
pub fn globaldce(module: &mut Module, _: &mut ModuleContext) -> Result<bool> {
    let needed = module.needed();
    let changed = needed.count() < module.symbols.len();
    if changed {
        module.retain(&needed);
    }
    Ok(changed)
}
