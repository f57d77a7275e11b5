//! C and CUDA C, from source to SSA.
//!
//! Internal to raddle: its interface may change in any release.

#![forbid(unsafe_code)]

mod constexpr;
mod cuda;
mod diagnostics;
mod entities;
mod fold;
mod lower;
mod mangle;
mod options;
mod outline;
mod parse;
mod preprocess;
mod stack;
mod types;
mod unit;
mod views;
mod words;

use std::time::{Duration, Instant};

use raddle_base::Position;
use raddle_ir::Module;
use raddle_ir::instrument::Counted;
use raddle_syntax::{Names, Views};

use diagnostics::{Diagnostic, Severity};
use preprocess::{Origins, Preprocessed};
use unit::Unit;

pub use diagnostics::Report;
pub use options::{Dialect, HostOptions, Macro, Options, enables_avx};
pub use outline::Analysis;
pub use preprocess::Dependency;

/// What came of a source file.
pub struct Compiled {
    /// The code, unless there was an error.
    pub module: Option<Module>,
    /// Errors and warnings, in their order.
    pub reports: Vec<Report>,
    /// The files that positions in `module` lie in, the source first. They take their positions in this order, as
    /// [`Sources::add`](raddle_base::Sources::add) gives them.
    pub files: Vec<(String, Vec<u8>)>,
    /// The headers that were read from files.
    pub dependencies: Vec<Dependency>,
    /// The symbol of each name expression.
    pub lowered_names: Vec<String>,
    /// The counter of each node, if the options asked for counts.
    pub counted: Counted,
    /// How many operations are checked, if the options asked for that.
    pub checks: Option<usize>,
    /// The time of each stage: `(preprocess)`, `(parse)`, `(views)` and `(lower)`.
    pub stages: Vec<(&'static str, Duration)>,
}

/// A source file, as far as its views.
struct Parsed {
    unit: Unit,
    /// None after an error.
    views: Option<Views>,
    origins: Origins,
    dependencies: Vec<Dependency>,
    diagnostics: Vec<Diagnostic>,
    stages: Vec<(&'static str, Duration)>,
}

/// Compiles a source file. Its positions follow `last`, the last that is taken already or [`Position::NONE`].
pub fn compile(name: &str, source: &[u8], last: Position, options: &Options) -> Compiled {
    let Parsed { unit, views, origins, dependencies, mut diagnostics, mut stages } =
        Parsed::new(name, source, last, options);
    let lowered = views.map(|views| timed(&mut stages, "(lower)", || lower::module(&unit, &views, &origins, options)));
    let (module, extras) = lowered.and_then(|it| it.map_err(|error| diagnostics.push(error)).ok()).unzip();
    let lower::Extras { lowered_names, counted, checks } = extras.unwrap_or_default();
    let reports = diagnostics::render(&diagnostics, &origins, &unit.names, options.dialect);
    Compiled { module, reports, files: origins.into_files(), dependencies, lowered_names, counted, checks, stages }
}

/// What `-E` writes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Listing {
    /// The tokens, with markers for their files and lines.
    Marked,
    /// The tokens alone.
    Plain,
    /// The macros that are defined at the end.
    Macros,
}

/// Only preprocesses a source file. Gives its text, its headers, and its errors and warnings.
pub fn preprocess(
    name: &str,
    source: &[u8],
    options: &Options,
    listing: Listing,
) -> (Vec<u8>, Vec<Dependency>, Vec<Report>) {
    let names = Names::extending(&parse::Library::of(options.dialect).names);
    let whole = preprocess::preprocess(name, source, Some(Position::NONE), names, options);
    let reports = diagnostics::render(&whole.diagnostics, &whole.origins, &whole.names, options.dialect);
    let text = if options.host.is_assembly { whole.list_assembly(listing) } else { whole.list(name, listing) };
    (text, whole.dependencies, reports)
}

/// Preprocesses and parses a source file, and finds its views. It fails with all that there is to report.
pub fn analyze(name: &str, source: &[u8], options: &Options) -> Result<Analysis, Vec<Report>> {
    match Parsed::new(name, source, Position::NONE, options) {
        Parsed { unit, views: Some(views), origins, .. } => Ok(Analysis { unit, views, origins }),
        Parsed { unit, origins, diagnostics, .. } => {
            Err(diagnostics::render(&diagnostics, &origins, &unit.names, options.dialect))
        }
    }
}

impl Parsed {
    fn new(name: &str, source: &[u8], last: Position, options: &Options) -> Self {
        let mut stages = Vec::new();
        let Preprocessed { names, tokens, origins, dependencies, mut diagnostics, is_cut_short, wishes, .. } =
            timed(&mut stages, "(preprocess)", || {
                let names = Names::extending(&parse::Library::of(options.dialect).names);
                preprocess::preprocess(name, source, Some(last), names, options)
            });
        let mut unit = Unit::new(options.dialect, names, tokens);
        unit.types.wraps = options.host.wraps;
        unit.has_avx = options.host.has_avx || wishes.has_avx;
        if !is_cut_short {
            let later;
            (unit, later) = timed(&mut stages, "(parse)", || parse::parse(unit, options));
            diagnostics.extend(later.into_iter().filter(|it| !it.is_silenced(&origins, &wishes.silenced)));
        }
        let is_sound = diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error);
        let views = is_sound.then(|| timed(&mut stages, "(views)", || views::settle(&mut unit)));
        Self { unit, views, origins, dependencies, diagnostics, stages }
    }
}

fn timed<T>(stages: &mut Vec<(&'static str, Duration)>, name: &'static str, stage: impl FnOnce() -> T) -> T {
    let (start, result) = (Instant::now(), stage());
    stages.push((name, start.elapsed()));
    result
}
