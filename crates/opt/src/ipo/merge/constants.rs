//! Keeps one of each set of equal constants. Two string literals may share an address even where it is seen.

use raddle_base::{Result, Table, View};
use raddle_ir::{Module, SymbolId};
use rustc_hash::FxHashMap;

use super::replace;
use crate::ipo::globalopt::{Accesses, is_private};
use crate::manager::pass::ModuleContext;

/// How the names of literals start, from our front end and from clang.
const LITERALS: [&str; 2] = ["$literal", ".str"];

pub fn run(module: &mut Module, _: &mut ModuleContext) -> Result<bool> {
    let symbols = &module.symbols;
    let is_plain = |id| {
        symbols[id].variable().is_some_and(|it| it.is_constant && !it.thread_local) && symbols[id].placement.is_none()
    };
    let candidates = View::from_fn(symbols.len(), |id| is_plain(id) && is_private(module, id));
    let (escaped, mut twins) = (Accesses::of(module, &candidates).escaped, Table::from_iter(symbols.ids()));
    // For each content, the first constant and the first literal that have it.
    let mut firsts = FxHashMap::<_, [Option<SymbolId>; 2]>::default();
    for (id, variable) in candidates.iter().filter_map(|id| Some((id, symbols[id].variable()?))) {
        let addresses =
            Vec::from_iter(symbols[id].relocations().iter().map(|it| (it.offset, it.symbol, it.addend, it.space)));
        let bytes = variable.initializer.as_ref().map(|it| (it.is_undefined, &it.bytes));
        let [any, literal] = firsts.entry((variable.space, variable.layout, bytes, addresses)).or_default();
        let first = *any.get_or_insert(id);
        let literal =
            LITERALS.iter().any(|start| symbols[id].name.starts_with(start)).then(|| *literal.get_or_insert(id));
        twins[id] = if escaped.contains(id) { literal.unwrap_or(id) } else { first };
    }
    Ok(replace(module, &twins))
}
