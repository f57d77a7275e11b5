//! What the manager tells of a run. It only collects: the caller decides what to print.

use std::time::{Duration, Instant};

use raddle_analysis::{AnalysisId, Counts};
use raddle_base::{Position, Table};
use raddle_ir::{Function, Location, LocationId, Origin, Symbol, SymbolId, Symbols, print};

/// Whatever the [`Switches`](crate::Switches) asked for. All but the times is the same on any number of threads.
#[derive(Default, Debug)]
pub struct Report {
    /// The IR that was printed after passes, and the lines of a bisection.
    pub dump: String,
    /// What is wrong with the profile.
    pub warnings: Vec<String>,
    /// Decisions of passes.
    pub remarks: Vec<Remark>,
    /// What they have done to which part of the input, if there are remarks.
    pub deeds: Vec<(Deed, Position)>,
    /// Each function after each pass that has changed it.
    pub snapshots: Vec<Snapshot>,
    /// Each run of a pass.
    pub spans: Vec<Span>,
    /// For each of [`AnalysisId::ALL`], its cache hits and misses.
    pub analyses: [Counts; AnalysisId::ALL.len()],
}

/// What a pass has done to an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Deed {
    /// To a call.
    Inlined,
    /// To the branch that closes a loop.
    Unrolled,
    /// To an access that has become part of a wider one.
    Vectorized,
}

/// A function as a pass has left it.
#[derive(Debug)]
pub struct Snapshot {
    /// The pass.
    pub pass: &'static str,
    /// The function's symbol.
    pub function: String,
    /// Its text, with the origin of each line.
    pub lines: Vec<(String, Origin)>,
    /// What those origins refer to.
    pub locations: Table<LocationId, Location>,
}

impl Snapshot {
    /// Of a function as it is now.
    pub fn new(pass: &'static str, symbols: &Symbols, id: SymbolId, body: &Function) -> Self {
        let lines = print::listing(symbols, id, body).into_iter();
        let lines = lines.map(|(text, value)| (text, value.map_or(Origin::NONE, |value| body.origin(value)))).collect();
        Self { pass, function: symbols[id].name.clone(), lines, locations: body.locations.clone() }
    }
}

/// A decision that a pass explains.
#[derive(Debug)]
pub struct Remark {
    /// The pass.
    pub pass: &'static str,
    /// The function that it is about.
    pub function: String,
    /// Where in the input.
    pub position: Position,
    /// Where in the user's source, if the input says, and then the calls that this was inlined at.
    pub locations: Vec<Location>,
    /// What was decided, and why.
    pub message: String,
    /// Whether it only tells of work that was done, which asks nothing of the user.
    pub is_routine: bool,
}

impl Remark {
    /// A remark on code of `symbol`. Where the code has no place of its own, it gets the function's.
    pub(crate) fn new(
        pass: &'static str,
        symbol: &Symbol,
        body: Option<&Function>,
        origin: Origin,
        message: String,
    ) -> Self {
        let chain = |body: &Function| {
            let first = body.locations.get(origin.location).or(body.locations.get(body.origin.location));
            std::iter::successors(first, |location| body.locations.get(location.inlined_at)).cloned().collect()
        };
        let (position, locations) = (origin.position.or(symbol.position), body.map(chain).unwrap_or_default());
        Self { pass, function: symbol.name.clone(), position, locations, message, is_routine: false }
    }
}

/// One run of a pass, or of another stage of the compiler.
#[derive(Debug)]
pub struct Span {
    /// The pass or the stage.
    pub name: &'static str,
    /// The function, or nothing for the whole module.
    pub function: String,
    /// When it began.
    pub start: Instant,
    /// How long it took.
    pub duration: Duration,
    /// The thread that ran it.
    pub thread: std::thread::ThreadId,
    /// Whether it changed anything.
    pub changed: bool,
}

impl Span {
    /// A span of this thread that ends now.
    pub fn since(start: Instant, name: &'static str, function: &str, changed: bool) -> Self {
        let (duration, thread) = (start.elapsed(), std::thread::current().id());
        Self { name, function: function.to_owned(), start, duration, thread, changed }
    }
}

/// The sum of one pass's spans.
#[derive(Default, Debug)]
pub struct PassStats {
    /// The pass.
    pub name: &'static str,
    /// How often it ran.
    pub runs: u64,
    /// How many of those runs changed something.
    pub changes: u64,
    /// Their time, over all threads.
    pub time: Duration,
}

impl Report {
    /// Appends the report of later work.
    pub fn append(&mut self, later: Self) {
        self.dump += &later.dump;
        self.warnings.extend(later.warnings);
        self.remarks.extend(later.remarks);
        self.deeds.extend(later.deeds);
        self.snapshots.extend(later.snapshots);
        self.spans.extend(later.spans);
        for (total, counts) in self.analyses.iter_mut().zip(later.analyses) {
            total.hits += counts.hits;
            total.misses += counts.misses;
        }
    }

    /// The spans summed by name, in the order of their first runs.
    pub fn stats(&self) -> Vec<PassStats> {
        let mut all: Vec<PassStats> = Vec::new();
        for span in &self.spans {
            let index = all.iter().position(|stats| stats.name == span.name).unwrap_or_else(|| {
                all.push(PassStats { name: span.name, ..PassStats::default() });
                all.len() - 1
            });
            all[index].runs += 1;
            all[index].changes += u64::from(span.changed);
            all[index].time += span.duration;
        }
        all
    }
}
