//! Gives each symbol a name that PTX takes.
//!
//! A legal name stays. In any other, each illegal byte becomes `_$_` as in NVIDIA's compiler, and a number is added if
//! that name is taken. An internal symbol also gets a number if a function's parameter may have its name.

use std::borrow::Cow;

use raddle_base::Table;
use raddle_ir::{Linkage, SymbolId, Symbols};
use rustc_hash::{FxHashMap, FxHashSet};

use super::RESULT;
use crate::function::FRAME;

/// Identifiers that PTX, or the body of every function, has a use for. So have those that start as labels do.
const RESERVED: [&str; 9] = ["", "_", "$", "A7", "WARP_SZ", "function_name", "inlined_at", RESULT, FRAME];

pub(super) fn assign(symbols: &Symbols) -> Table<SymbolId, Cow<'_, str>> {
    let mut names = Table::from_iter(symbols.items().iter().map(|symbol| Cow::from(&symbol.name)));
    let owner = |id: SymbolId| parameter_owner(&symbols[id].name).filter(|_| symbols[id].linkage == Linkage::Internal);
    let mut unfit = Vec::from_iter(symbols.ids().filter(|&id| !is_legal(&names[id]) || owner(id).is_some()));
    if unfit.is_empty() {
        return names;
    }
    let mut taken = FxHashSet::from_iter(names.items().iter().cloned());
    unfit.retain(|&id| !is_legal(&names[id]) || owner(id).is_some_and(|function| taken.contains(function)));
    let mut copies = FxHashMap::<String, u32>::default();
    for id in unfit {
        let stem = escape(&names[id]);
        let copy = copies.entry(stem.clone()).or_default();
        let mut name = stem.clone();
        while taken.contains(name.as_str()) {
            *copy += 1;
            name = format!("{stem}${copy}");
        }
        names[id] = name.into();
        taken.insert(names[id].clone());
    }
    names
}

/// The function whose parameter would have this name.
pub(crate) fn parameter_owner(name: &str) -> Option<&str> {
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    stem.strip_suffix("_param_").filter(|_| stem.len() < name.len())
}

fn is_legal(name: &str) -> bool {
    // Without an early exit, the loop over a long mangled name is vectorized.
    name.bytes().fold(true, |legal, byte| legal & is_letter(byte))
        && !name.starts_with(|first: char| first.is_ascii_digit())
        && !name.starts_with("$L__")
        && !RESERVED.contains(&name)
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | (byte == b'_') | (byte == b'$')
}

fn escape(name: &str) -> String {
    let mut escaped = String::new();
    name.bytes().for_each(|byte| if is_letter(byte) { escaped.push(byte.into()) } else { escaped.push_str("_$_") });
    if is_legal(&escaped) { escaped } else { format!("_$_{escaped}") }
}
