//! Questions about a program, as set operations over its views.

mod expression;
mod facts;
mod ssa;

use std::fmt;
use std::sync::Arc;

use raddle_base::{Id, Lines, Position, View};
use raddle_ir::Module;
use raddle_ir::instrument::Instrument;
use raddle_syntax::{NodeId, Outline};
use rustc_hash::FxHashMap;

use crate::bug::without_panic;
use crate::counts::{Profile, sources};
use crate::line::Quoter;
use crate::program::File;
use crate::tuning::Tuning;
use crate::{Error, ErrorKind, Language, Line, Options, Program};

/// The views that every language has, though some are empty in some, and what a node in each is.
const COMMON: [(&str, &str); 32] = [
    ("whole", "it is all that its text stands for: no part of a macro's expansion, and no one of a template's copies"),
    ("group", "it has children"),
    ("leaf", "it has none"),
    ("first", "it is the first child of its parent"),
    ("def", "it gives something a name"),
    ("ref", "it is a use of a name"),
    ("call", "it calls a function"),
    ("int", "it is an integer"),
    ("float", "it is a floating-point number"),
    ("vec", "it is a vector"),
    ("map", "it is a map"),
    ("fn", "it is a function"),
    ("pure", "it reads and changes nothing but local variables"),
    ("const", "it always has one value"),
    ("tail", "its function returns its value"),
    ("dead", "it never runs"),
    ("loop", "it repeats"),
    ("mutable", "it defines a variable that live code assigns to"),
    ("address-taken", "it defines a variable whose address live code takes"),
    ("deref", "it goes through a pointer"),
    ("aggregate", "it is an array, a struct or a union"),
    ("inlined", "it is a call that the callee's code has replaced"),
    ("escapes", "it is a variable or a function whose address goes where it cannot be followed"),
    ("unboxed", "its value is held with no tag"),
    ("invariant", "it has one value in all rounds of the innermost loop around it"),
    ("induction", "each round of that loop adds the same to it"),
    ("vectorized", "it is an access that has become part of a wider one"),
    ("unrolled", "it is a loop that has been unrolled"),
    ("uniform", "it has one value in all threads of a warp that run it together"),
    ("local-memory", "it is a variable that stays on the stack, or an access of one"),
    ("executed", "some of it ran in the profiled run"),
    ("hot", "some of it ran at least a hundredth as often as what ran most, and more than once"),
];

/// What is known of one source file, or of some modules of IR: their nodes, and *views* of those.
///
/// ```
/// let mut program = raddle::Program::new();
/// let text = "static int twice(int x) { return 2 * x; } int f(int x) { return twice(x) + (0 ? twice(1) : 1); }";
/// program.add_source("f.c", raddle::Language::C, text);
/// let mut analysis = program.analyze(&raddle::Options::default())?;
/// let matches = analysis.query("call & pure & !dead")?;
/// assert_eq!(Vec::from_iter(matches.iter().map(|found| found.text())), ["twice(x)"]);
/// # Ok::<(), raddle::Error>(())
/// ```
///
/// A view is found when it is first asked for. Those that tell what the optimizer does run it, with the options given.
pub struct Analysis {
    pub(crate) program: Program,
    pub(crate) options: Options,
    pub(crate) outline: Box<dyn Outline + Send>,
    /// In the order of their positions.
    pub(crate) files: Vec<File>,
    /// The nodes that stand for some text.
    pub(crate) shown: View<NodeId>,
    /// For each node, how often it has run.
    pub(crate) counts: Option<Vec<u64>>,
    views: FxHashMap<String, Arc<View<NodeId>>>,
}

/// A node that a query has found. It displays as `file:line:column: text`, with the text on one short line.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Match {
    file: String,
    start: (u32, u32),
    end: (u32, u32),
    text: String,
    is_whole: bool,
    source: Option<Line>,
}

impl Program {
    /// Reads a program of one source file, or of modules of IR, for queries. Of Lisp, that runs the macros, which
    /// may read files or never end.
    pub fn analyze(&self, options: &Options) -> Result<Analysis, Error> {
        without_panic(|| {
            let mut program = self.only(|_| true);
            let (outline, files): (Box<dyn Outline + Send>, _) = match (&self.sources[..], self.modules.is_empty()) {
                ([], _) => ssa::outline(&mut program, options)?,
                ([source], true) => source.outline(self, options)?,
                _ => {
                    return Err(Error::new(
                        ErrorKind::InvalidQuery,
                        "a query is about one source file, or about IR alone",
                    ));
                }
            };
            let shown = View::from_fn(outline.count(), |node| outline.site(node).extent.is_some());
            Ok(Analysis {
                program,
                options: options.clone(),
                outline,
                files,
                shown,
                counts: None,
                views: FxHashMap::default(),
            })
        })
    }
}

impl Analysis {
    /// The name of each view, and what a node in it is. The language's own kinds of node come last.
    pub fn views(&self) -> Vec<(&'static str, &'static str)> {
        let own = self.outline.names().into_iter().filter(|name| COMMON.iter().all(|row| row.0 != *name));
        COMMON.into_iter().chain(own.map(|name| (name, "it is of this kind"))).collect()
    }

    /// The nodes that a query describes, in the order of the text.
    ///
    /// A query is made of the names of views, `in(FUNCTION)`, `!`, `&`, `|` and parentheses.
    pub fn query(&mut self, query: &str) -> Result<Vec<Match>, Error> {
        let (nodes, whole, places) = (self.select(query)?, self.view("whole")?, Places::new(&self.files));
        let mut extents =
            Vec::from_iter(nodes.iter().filter_map(|node| Some((places.extent(&*self.outline, node)?, node))));
        extents.sort_by_key(|((file, range), _)| (*file, range.start, std::cmp::Reverse(range.end)));
        let mut quoter = Quoter::new(&self.program.headers);
        let found = extents.into_iter().map(|((file, range), node)| {
            let lines = &places.0[file];
            let [start, end] =
                [range.start, range.end].map(|offset| lines.line_and_column(lines.source.position(offset)));
            Match {
                file: lines.source.name.into(),
                start,
                end,
                text: String::from_utf8_lossy(&lines.source.bytes[range]).into(),
                is_whole: whole.contains(node),
                source: self.outline.debug_line(node).map(|(folder, file, line)| quoter.quote_in(folder, file, line)),
            }
        });
        Ok(found.collect())
    }

    /// How many there are.
    pub fn count(&mut self, query: &str) -> Result<usize, Error> {
        self.select(query).map(|nodes| nodes.count())
    }

    /// Fills the views `executed` and `hot` from what `raddle run --profile` or `raddle launch --save-profile` has written.
    pub fn add_profile(&mut self, profile: &[u8]) -> Result<(), Error> {
        let anchors = Vec::from_iter((0..self.outline.count()).map(|node| self.outline.site(NodeId::new(node)).anchor));
        let counts = Profile::read(profile).and_then(|profile| {
            let stale = |file| format!("the profile is not of `{file}` as it is now: run the program again");
            profile.counts(&self.files, &anchors).map_err(stale)
        });
        let mut counts = counts.map_err(|message| Error::new(ErrorKind::InvalidProfile, message))?;
        self.folded().for_each(|(part, whole)| counts[part.index()] = counts[part.index()].max(counts[whole.index()]));
        self.counts = Some(counts);
        self.views.retain(|name, _| !["executed", "hot"].contains(&&**name));
        Ok(())
    }

    /// A constant emits only its value. These are the live nodes within one, each with that constant, whose facts they share.
    fn folded(&self) -> impl Iterator<Item = (NodeId, NodeId)> {
        let [constant, dead] = ["const", "dead"].map(|name| self.outline.view(name).unwrap_or_default());
        let mut around = None;
        (0..self.outline.count()).rev().map(NodeId::new).filter_map(move |node| {
            around.take_if(|&mut (first, _)| node < first);
            let whole = around.map(|it| it.1).filter(|_| !dead.contains(node));
            around = around.or_else(|| constant.contains(node).then(|| (self.outline.site(node).first, node)));
            Some((node, whole?))
        })
    }

    fn select(&mut self, query: &str) -> Result<View<NodeId>, Error> {
        without_panic(|| expression::evaluate(self, query))
    }

    /// The shown nodes of a view.
    pub(crate) fn view(&mut self, name: &str) -> Result<Arc<View<NodeId>>, Error> {
        if !self.views.contains_key(name) {
            if self.views().iter().all(|row| row.0 != name) {
                return Err(unknown("view", name, self.views().into_iter().map(|row| row.0)));
            }
            let is_optimized = self.language() != Some(Language::Lisp);
            let found = match (name, self.outline.view(name)) {
                (_, Some(view)) => vec![(name, view)],
                ("executed" | "hot", _) => self.run_views()?.into(),
                ("invariant" | "induction", _) => self.loop_views()?.into(),
                ("escapes", _) if is_optimized => vec![(name, self.escaping()?)],
                ("uniform", _) => vec![(name, self.uniform()?)],
                ("inlined" | "unrolled" | "vectorized" | "local-memory", _) => self.decisions()?,
                ("whole", _) => vec![(name, self.whole())],
                _ => vec![(name, View::default())],
            };
            for (name, mut view) in found {
                view.and(&self.shown);
                self.views.insert(name.into(), Arc::new(view));
            }
        }
        Ok(self.views[name].clone())
    }

    /// The nodes that hold all the others with their text.
    fn whole(&self) -> View<NodeId> {
        let (mut whole, mut last) = (View::empty(self.outline.count()), FxHashMap::default());
        for node in &self.shown {
            let site = self.outline.site(node);
            let (earliest, previous) = last.entry(site.extent).or_insert((node, node));
            whole.remove(std::mem::replace(previous, node));
            if site.first <= *earliest {
                whole.insert(node);
            }
        }
        whole
    }

    fn run_views(&self) -> Result<[(&'static str, View<NodeId>); 2], Error> {
        let missing = "`executed` and `hot` need a profile: make one with `raddle run --profile` or `raddle launch --save-profile`, and pass it";
        let counts = self.counts.as_ref().ok_or_else(|| Error::new(ErrorKind::InvalidProfile, missing))?;
        let least_hot = counts.iter().max().map_or(0, |most| most.div_ceil(100)).max(2);
        Ok([("executed", 1), ("hot", least_hot)].map(|(name, least)| {
            let mut latest = None;
            let within = |node: NodeId| {
                latest = if counts[node.index()] >= least { Some(node) } else { latest };
                latest >= Some(self.outline.site(node).first)
            };
            (name, View::from_fn(counts.len(), within))
        }))
    }

    pub(crate) fn language(&self) -> Option<Language> {
        self.program.sources.first().map(|source| source.language)
    }

    /// The code, before any pass. Only Lisp has more than one module.
    pub(crate) fn modules(&mut self, instrument: Instrument) -> Result<Vec<Module>, Error> {
        let (modules, files) = match &self.program.sources[..] {
            #[cfg(jit)]
            [source] if source.language == Language::Lisp => {
                let (analysis, files) = crate::lisp::analyze(source, instrument == Instrument::Probes)?;
                let is_same = analysis.count() == self.outline.count();
                (analysis.modules, if is_same { files } else { Vec::new() })
            }
            _ => {
                let module = self.program.read(&self.options, &mut Tuning { instrument, ..Tuning::default() })?;
                (vec![module], [&self.program.modules[..], &self.program.source_files].concat())
            }
        };
        // The program has been read again, and the numbers of its nodes must be the same.
        if files != self.files {
            return Err(Error::new(ErrorKind::InvalidSource, "the program has changed since it was analyzed"));
        }
        modules.into_iter().map(|module| self.program.with_libraries(module, &self.options)).collect()
    }
}

/// The lines of all files.
pub(crate) struct Places<'a>(pub Vec<Lines<'a>>);

impl<'a> Places<'a> {
    pub fn new(files: &'a [File]) -> Self {
        Self(sources(files).iter().map(|source| source.lines()).collect())
    }

    pub fn file(&self, position: Position) -> Option<usize> {
        self.0.partition_point(|lines| lines.source.whole() < position).checked_sub(1)
    }

    /// The file of a node, and its bytes in that.
    pub fn extent(&self, outline: &dyn Outline, node: NodeId) -> Option<(usize, std::ops::Range<usize>)> {
        let (first, last, length) = outline.site(node).extent?;
        let file = self.file(first)?;
        let source = self.0[file].source;
        let (start, last) = (source.offset(first)?, Some(last).filter(|last| (first..=source.end()).contains(last)));
        let end = match last.and_then(|last| source.offset(last)) {
            Some(last) if length > 0 => last + length as usize,
            last => last.unwrap_or(start) + macro_use(&source.bytes[last.unwrap_or(start)..]),
        };
        Some((file, start..end.min(source.bytes.len())))
    }
}

/// The length of a name, with the arguments that follow it at once.
fn macro_use(text: &[u8]) -> usize {
    let name =
        text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_' || !byte.is_ascii()).count();
    let mut depths = text[name..].iter().scan(0, |depth, &byte| {
        *depth += i32::from(byte == b'(') - i32::from(byte == b')');
        Some(*depth)
    });
    name + depths.position(|depth| depth <= 0).filter(|&close| close > 0).map_or(0, |close| close + 1)
}

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let nearest = known.min_by_key(|other| strsim::damerau_levenshtein(name, other));
    let advice = nearest.map_or(String::new(), |other| format!("; did you mean `{other}`?"));
    Error::new(ErrorKind::InvalidQuery, format!("there is no {what} `{}`{advice}", name.escape_debug()))
}

impl fmt::Debug for Analysis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Analysis").field("nodes", &self.shown.count()).finish_non_exhaustive()
    }
}

impl Match {
    /// The name of its file.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line and the column where it starts, from 1. A column counts characters.
    pub fn start(&self) -> (u32, u32) {
        self.start
    }

    /// Those just after its end.
    pub fn end(&self) -> (u32, u32) {
        self.end
    }

    /// Its text. What a macro has made has that of the macro's use.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether it is all that this text stands for, as in the view `whole`.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// For IR, the line that its debug information names.
    pub fn source(&self) -> Option<&Line> {
        self.source.as_ref()
    }
}

impl fmt::Display for Match {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = Vec::from_iter(self.text.split_whitespace().take(64));
        write!(f, "{}:{}:{}: {}", self.file, self.start.0, self.start.1, crate::line::tidy(&words.join(" ")))?;
        f.write_str(if self.is_whole { "" } else { " [in part]" })
    }
}
