//! Removes what only people and debuggers read.

use raddle_base::{Id, Result, Table, View};
use raddle_ir::{Linkage, LocationId, Module, Origin, Value};
use rustc_hash::FxHashSet;

use crate::manager::pass::ModuleContext;

/// Forgets the user's source, and the names that no other module needs.
pub fn all(module: &mut Module, context: &mut ModuleContext) -> Result<bool> {
    let private = View::from_fn(module.symbols.len(), |id| {
        module.symbols[id].linkage == Linkage::Internal && !module.is_pinned(id)
    });
    let kept = module.symbols.iter().filter(|it| !private.contains(it.0));
    let (taken, mut changed) = (FxHashSet::from_iter(kept.map(|it| it.1.name.clone())), debug(module, context)?);
    for (id, name) in private.iter().zip((0..).map(|number| format!("_{number}")).filter(|name| !taken.contains(name)))
    {
        changed |= std::mem::replace(&mut module.symbols[id].name, name.clone()) != name;
    }
    Ok(changed)
}

/// Forgets where in the user's source each instruction came from.
pub fn debug(module: &mut Module, _: &mut ModuleContext) -> Result<bool> {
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
