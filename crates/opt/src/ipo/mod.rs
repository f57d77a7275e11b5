//! Passes across functions. Those on the symbol table alone are a few lines each, and stand here.

pub mod attributes;
mod clone;
pub mod dead_arguments;
pub mod exceptions;
pub mod globalopt;
pub mod inline;
pub mod ipsccp;
pub mod merge;
pub mod outline;
pub mod promote_arguments;
pub mod reshape;
mod scopes;
pub mod split_variables;
pub mod targets;

use raddle_base::{Id, Result, Table, View};
use raddle_ir::{Linkage, LocationId, Module, Origin, Value};
use rustc_hash::FxHashSet;

use crate::manager::pass::ModuleContext;

pub fn verify(module: &mut Module, _: &mut ModuleContext) -> Result<bool> {
    raddle_ir::verify::module(module).map(|()| false)
}

pub fn legalize(module: &mut Module, context: &mut ModuleContext) -> Result<bool> {
    context.target.legalize(module).map(|()| true)
}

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

/// Forgets the user's source, and the names that no other module needs.
pub fn strip(module: &mut Module, context: &mut ModuleContext) -> Result<bool> {
    let private = View::from_fn(module.symbols.len(), |id| {
        module.symbols[id].linkage == Linkage::Internal && !module.is_pinned(id)
    });
    let kept = module.symbols.iter().filter(|it| !private.contains(it.0));
    let (taken, mut changed) = (FxHashSet::from_iter(kept.map(|it| it.1.name.clone())), strip_debug(module, context)?);
    for (id, name) in private.iter().zip((0..).map(|number| format!("_{number}")).filter(|name| !taken.contains(name)))
    {
        changed |= std::mem::replace(&mut module.symbols[id].name, name.clone()) != name;
    }
    Ok(changed)
}

/// Forgets where in the user's source each instruction came from.
pub fn strip_debug(module: &mut Module, _: &mut ModuleContext) -> Result<bool> {
    let mut changed = false;
    module.symbols.items_mut().iter_mut().for_each(|symbol| changed |= symbol.description.take().is_some());
    for body in module.bodies.items_mut().iter_mut().flatten().filter(|body| !body.locations.is_empty()) {
        for value in (0..body.value_count()).map(Value::new) {
            body.set_origin(value, Origin { location: LocationId::NONE, ..body.origin(value) });
        }
        (body.origin.location, body.locations) = (LocationId::NONE, Table::new());
        changed = true;
    }
    Ok(changed)
}
