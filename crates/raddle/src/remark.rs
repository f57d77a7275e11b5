//! The optimizer's decisions, in the terms of the user's source.

use std::fmt;

use raddle_base::{Position, Source, Sources};
use raddle_ir::Location;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::input_lines::line_starts;
use crate::line::{Line, Quoter};
use crate::names::source_name;
use crate::program::File;

/// A decision of the optimizer, with its reason and, where there is one, the remedy.
///
/// It displays as ``file:line:column: remark: in `function`: message [pass]``, then the line's text and the calls that
/// it was inlined at. The wording may change in any release.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Remark {
    pass: &'static str,
    function: String,
    message: String,
    lines: Vec<Line>,
    column: Option<u32>,
}

impl Remark {
    /// The pass that decided, by its own name in `raddle passes`.
    pub fn pass(&self) -> &str {
        self.pass
    }

    /// The function that the code was in by then, as its source names it.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// What was decided, why, and what would change that.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The line that it is about, then those of the calls that this was inlined at, outwards.
    ///
    /// For IR without debug information it is a line of that IR, and in bitcode there is none.
    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    /// The column in the first line, from 1.
    pub fn column(&self) -> Option<u32> {
        self.column
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.lines.first(), self.column) {
            (Some(line), Some(column)) => write!(f, "{line}:{column}: ")?,
            (Some(line), None) => write!(f, "{line}: ")?,
            (None, _) => {}
        }
        let [function, message] = [&self.function, &self.message].map(|text| text.replace(char::is_control, " "));
        write!(f, "remark: in `{function}`: {message} [{}]", self.pass)?;
        self.lines.first().and_then(Line::text).iter().try_for_each(|text| write!(f, "\n    {text}"))?;
        self.lines.iter().skip(1).try_for_each(|line| write!(f, "\n  inlined at {line}"))
    }
}

/// The passes' remarks on these modules and source files: each once, function by function, in the order of their lines.
pub(crate) fn explain(remarks: &[&raddle_opt::Remark], modules: &[File], source_files: &[File]) -> Vec<Remark> {
    if remarks.is_empty() {
        return Vec::new();
    }
    let mut sources = Sources::default();
    let sources = modules.iter().chain(source_files).map_while(|(name, bytes)| sources.add(name, bytes).ok());
    let inputs = sources.map(|source| (source, line_starts(source))).collect();
    let mut places = Places { inputs, modules: modules.len(), quoter: Quoter::new(source_files) };
    let (mut functions, mut said, mut explained) = (FxHashMap::default(), FxHashSet::default(), Vec::new());
    for remark in remarks.iter().filter(|remark| !is_about_a_library(remark)) {
        let next_rank = functions.len();
        let (rank, function) =
            functions.entry(&remark.function).or_insert_with(|| (next_rank, source_name(&remark.function)));
        let (lines, column) =
            places.in_source(&remark.locations).or_else(|| places.in_input(remark.position)).unwrap_or_default();
        let message = with_source_names(&remark.message);
        let remark = Remark { pass: remark.pass, function: function.clone(), message, lines, column };
        // Copies of a loop's body, and later runs of a pass, come to the same decision.
        if said.insert(remark.to_string()) {
            explained.push((*rank, remark));
        }
    }
    explained.sort_by_cached_key(|(rank, remark)| (*rank, Vec::from_iter(remark.lines.iter().rev().map(Line::number))));
    explained.into_iter().map(|(_, remark)| remark).collect()
}

/// Users cannot change libdevice. Its code has no position, and its internal functions get names with a prefix.
fn is_about_a_library(remark: &raddle_opt::Remark) -> bool {
    remark.position == Position::NONE || remark.message.contains("`__lib")
}

/// Demangles the names between backticks.
fn with_source_names(message: &str) -> String {
    Vec::from_iter(message.split('`').map(source_name)).join("`")
}

struct Places<'a> {
    /// Each module, then each source file, and where its lines start.
    inputs: Vec<(Source<'a>, Vec<usize>)>,
    /// How many of them are modules, whose lines are not worth quoting.
    modules: usize,
    quoter: Quoter<'a>,
}

impl Places<'_> {
    fn in_source(&mut self, locations: &[Location]) -> Option<(Vec<Line>, Option<u32>)> {
        let known = || locations.iter().filter(|location| location.line > 0);
        let column = Some(known().next()?.column).filter(|&column| column > 0);
        let lines = known().map(|at| self.quoter.quote_in(&at.scope.directory, &at.scope.file, at.line));
        Some((lines.collect(), column))
    }

    fn in_input(&mut self, position: Position) -> Option<(Vec<Line>, Option<u32>)> {
        let index = self.inputs.iter().rposition(|(source, _)| source.whole() <= position)?;
        let (source, starts) = &self.inputs[index];
        let number = starts.partition_point(|&start| source.position(start) <= position);
        let line = starts[number.checked_sub(1)?]..=source.bytes.len();
        let column = line.take_while(|&offset| source.position(offset) <= position).count();
        let line = if index < self.modules {
            Line::unquoted(source.name, number as u32)
        } else {
            self.quoter.quote_in("", source.name, number as u32)
        };
        Some((vec![line], Some(column as u32)))
    }
}
