//! The tables that `.loc` directives refer to: source files, and the names of inlined functions.

use std::sync::Arc;

use raddle_base::View;
use raddle_ir::{DebugScope, LocationId, Module, SymbolId};
use rustc_hash::FxHashMap;

use crate::text::{List, Piece, Text, put};
use crate::{Options, PtxVersion};

/// The version that lets a `.loc` say where its code was inlined.
pub(crate) const INLINED_AT: PtxVersion = PtxVersion::new(7, 2);

/// Whether the version that the user asked for, if any, has inlined places and the labels of their names.
pub(crate) fn shows_inlining(options: &Options) -> bool {
    options.ptx_version.is_none_or(|version| version >= INLINED_AT)
}

/// The label of a function's name in `.debug_str`.
pub(crate) struct FunctionName(pub u32);

impl Piece for FunctionName {
    fn write(self, text: &mut Text) {
        put!(*text, "$L__info_string", self.0);
    }
}

#[derive(Default)]
pub(crate) struct Lines {
    /// For the address of each scope, the number of its file and, if it was inlined, of its function's name.
    scopes: FxHashMap<usize, (u32, Option<u32>)>,
    files: Numbering,
    functions: Numbering,
}

/// Distinct strings, numbered from 1 as they are met.
#[derive(Default)]
struct Numbering {
    numbers: FxHashMap<String, u32>,
    strings: Vec<String>,
}

impl Numbering {
    fn number(&mut self, string: String) -> u32 {
        *self.numbers.entry(string).or_insert_with_key(|string| {
            self.strings.push(string.clone());
            self.strings.len() as u32
        })
    }
}

impl Lines {
    pub fn new(module: &Module, defined: &View<SymbolId>) -> Self {
        let mut lines = Self::default();
        let functions = module.functions().filter(|(id, _)| defined.contains(*id));
        for location in functions.flat_map(|(_, function)| function.locations.items()) {
            let scope = &location.scope;
            let numbers = lines.scopes.entry(key(scope)).or_insert_with(|| (lines.files.number(path(scope)), None));
            if location.inlined_at != LocationId::NONE && numbers.1.is_none() {
                numbers.1 = Some(lines.functions.number(scope.function.clone()));
            }
        }
        lines
    }

    /// The numbers of a scope's file and of its function's name.
    pub fn numbers(&self, scope: &Arc<DebugScope>) -> (u32, u32) {
        let (file, function) = self.scopes[&key(scope)];
        (file, function.unwrap_or(0))
    }

    /// The number of a scope's file.
    pub fn file(&self, scope: &DebugScope) -> u32 {
        self.files.numbers.get(&path(scope)).copied().unwrap_or(0)
    }

    /// Whether the target is to say `debug`. That keeps ptxas from optimizing, and is of no use without lines.
    pub fn is_for_debugger(&self, options: &Options) -> bool {
        options.debug && !self.scopes.is_empty()
    }

    pub fn write(&self, options: &Options, text: &mut Text) {
        for (file, number) in self.files.strings.iter().zip(1_u32..) {
            put!(*text, "\t.file\t", number, " \"", &*escape(file), "\"\n");
        }
        if !self.functions.strings.is_empty() && shows_inlining(options) {
            put!(*text, "\t.section\t.debug_str\n\t{\n");
            for (name, number) in self.functions.strings.iter().zip(1..) {
                put!(*text, FunctionName(number), ":\n.b8 ", List(name.bytes().chain([0]).map(u32::from)), "\n");
            }
            put!(*text, "\t}\n");
        }
    }
}

/// Scopes are shared, so their addresses spare hashing their strings. Nothing depends on the order of keys.
fn key(scope: &Arc<DebugScope>) -> usize {
    Arc::as_ptr(scope).addr()
}

fn path(scope: &DebugScope) -> String {
    let is_absolute = scope.file.starts_with(['/', '\\']) || scope.file.as_bytes().get(1) == Some(&b':');
    match scope.directory.as_str() {
        directory if is_absolute || directory.is_empty() => scope.file.clone(),
        directory => format!("{}/{}", directory.trim_end_matches('/'), scope.file),
    }
}

/// ptxas takes only printable ASCII, and ends a string at any quotation mark.
fn escape(path: &str) -> String {
    let mut escaped = String::new();
    for byte in path.bytes() {
        match byte {
            b'\\' => escaped.push_str("\\\\"),
            b' '..=b'~' if byte != b'"' => escaped.push(byte.into()),
            _ => escaped.push_str(&format!("\\{byte:03o}")),
        }
    }
    escaped
}
