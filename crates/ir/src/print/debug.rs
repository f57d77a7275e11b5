//! Metadata nodes, and the line tables that origins become.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use raddle_base::Table;
use rustc_hash::FxHashMap;

use super::syntax::{Escaped, list};
use crate::{DebugScope, Function, LocationId, LoopHints, Unroll};

/// The metadata of a module. A node's number is its index.
#[derive(Default)]
pub(super) struct Metadata {
    nodes: Vec<String>,
    numbers: FxHashMap<String, usize>,
    named: BTreeMap<&'static str, Vec<usize>>,
    unit: Option<usize>,
    /// The nodes of source types, by fingerprint.
    pub types: FxHashMap<u64, usize>,
}

/// The nodes of one function.
pub(super) struct Lines {
    pub subprogram: usize,
    pub locations: Table<LocationId, usize>,
    /// Line 0, for calls that have no place: LLVM demands one.
    pub nowhere: usize,
}

impl Metadata {
    /// The number of this node. Equal nodes share one.
    pub fn add(&mut self, node: String) -> usize {
        *self.numbers.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }

    pub fn add_named(&mut self, name: &'static str, node: String) -> usize {
        let number = self.add(node);
        self.named.entry(name).or_default().push(number);
        number
    }

    /// Adds the hints of a loop, if it has any. Each loop has a node of its own, which starts with itself.
    pub fn add_loop(&mut self, hints: LoopHints) -> Option<usize> {
        let unroll = match hints.unroll {
            Unroll::Default => None,
            Unroll::NotAtRunTime => Some("unroll.runtime.disable\"".into()),
            Unroll::Enable => Some("unroll.enable\"".into()),
            Unroll::Full => Some("unroll.full\"".into()),
            Unroll::Count(count) => Some(format!("unroll.count\", i32 {count}")),
            Unroll::Never => Some("unroll.disable\"".into()),
        };
        let properties = hints.must_progress.then(|| "mustprogress\"".to_owned()).into_iter().chain(unroll);
        let nodes =
            String::from_iter(properties.map(|it| format!(", !{}", self.add(format!("!{{!\"llvm.loop.{it}}}")))));
        (!nodes.is_empty()).then(|| self.add(format!("distinct !{{!{}{nodes}}}", self.nodes.len())))
    }

    /// Adds the places of a function, if it has any.
    pub fn add_lines(&mut self, name: &str, function: &Function) -> Option<Lines> {
        let own = function.locations.get(function.origin.location).or(function.locations.items().first())?;
        let node = self.subprogram(&own.scope, name, own.line);
        let subprogram = self.nodes.len();
        self.nodes.push(node);
        let mut locations = Table::new();
        for location in function.locations.items() {
            let (scope, inlined_at) = match location.inlined_at.some() {
                Some(call) => {
                    let callee = self.subprogram(&location.scope, &location.scope.function, 0);
                    (callee, format!(", inlinedAt: !{}", locations[call]))
                }
                None => {
                    let file = self.file(&location.scope);
                    (
                        format!("!DILexicalBlockFile(scope: !{subprogram}, file: !{file}, discriminator: 0)"),
                        String::new(),
                    )
                }
            };
            let (scope, line, column) = (self.add(scope), location.line, location.column.min(u16::MAX.into()));
            locations
                .push(self.add(format!("!DILocation(line: {line}, column: {column}, scope: !{scope}{inlined_at})")));
        }
        Some(Lines { subprogram, locations, nowhere: self.add(format!("!DILocation(line: 0, scope: !{subprogram})")) })
    }

    fn subprogram(&mut self, scope: &DebugScope, name: &str, line: u32) -> String {
        let file = self.file(scope);
        let unit = self.unit.unwrap_or_else(|| {
            self.add_named("llvm.module.flags", "!{i32 2, !\"Debug Info Version\", i32 3}".into());
            let unit =
                format!("distinct !DICompileUnit(language: DW_LANG_C, file: !{file}, emissionKind: LineTablesOnly)");
            self.add_named("llvm.dbg.cu", unit)
        });
        self.unit = Some(unit);
        let (name, ty) = (Escaped(name.as_bytes()), self.add("!DISubroutineType(types: !{})".into()));
        format!(
            "distinct !DISubprogram(name: \"{name}\", file: !{file}, line: {line}, type: !{ty}, \
             spFlags: DISPFlagDefinition, unit: !{unit})"
        )
    }

    fn file(&mut self, scope: &DebugScope) -> usize {
        let (file, directory) = (Escaped(scope.file.as_bytes()), Escaped(scope.directory.as_bytes()));
        self.add(format!("!DIFile(filename: \"{file}\", directory: \"{directory}\")"))
    }

    pub fn write(&self, out: &mut String) -> fmt::Result {
        out.extend((!self.nodes.is_empty()).then_some("\n"));
        for (name, numbers) in &self.named {
            writeln!(out, "!{name} = !{{{}}}", list(numbers.iter().map(|number| format!("!{number}"))))?;
        }
        self.nodes.iter().enumerate().try_for_each(|(number, node)| writeln!(out, "!{number} = {node}"))
    }
}
