//! Gives each symbol a name that PTX takes.
//!
//! A legal name stays. In any other, each illegal byte becomes `_$_` as in NVIDIA's compiler, and a number is added if
//! that name is taken.

use std::borrow::Cow;

use raddle_base::Table;
use raddle_ir::{SymbolId, Symbols};
use rustc_hash::{FxHashMap, FxHashSet};

use super::RESULT;
use crate::function::FRAME;

/// Identifiers that PTX, or the body of every function, has a use for. So have those that start as labels do.
const RESERVED: [&str; 9] = ["", "_", "$", "A7", "WARP_SZ", "function_name", "inlined_at", RESULT, FRAME];

pub(super) fn assign(symbols: &Symbols) -> Table<SymbolId, Cow<'_, str>> {
    let mut names = Table::from_iter(symbols.items().iter().map(|symbol| Cow::from(&symbol.name)));
    let illegal = Vec::from_iter(names.iter().filter_map(|(id, name)| (!is_legal(name)).then_some(id)));
    if illegal.is_empty() {
        return names;
    }
    let mut taken = FxHashSet::from_iter(names.items().iter().cloned());
    let mut copies = FxHashMap::<String, u32>::default();
    for id in illegal {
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
