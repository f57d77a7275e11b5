//! What a pass is, and what it is given.

use raddle_analysis::{Aliases, Analysis, AnalysisId, AnalysisSet, Cache, CallGraph, FunctionAliases, Providers};
use raddle_base::{Result, Table, View};
use raddle_ir::{Function, Module, OpcodeSet, Origin, Symbol, SymbolId, Symbols};

use super::Switches;
use super::report::{Remark, Report};
use crate::Target;

/// What a pass is run on. Each level but the last nests within those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Level {
    /// The whole module.
    Module,
    /// Each function of a call-graph component, once its callees are finished.
    Component,
    /// Each function.
    Function,
    /// The loops of each function.
    Loop,
    /// The whole module, on its way into the back end.
    BackEnd,
}

impl Level {
    /// Its name in a pipeline.
    pub fn name(self) -> &'static str {
        ["module", "cgscc", "function", "loop", "backend"][self as usize]
    }
}

/// A pass's entry point. It says whether it changed anything, and leaves no unreachable block behind.
#[derive(Clone, Copy)]
pub(crate) enum Run {
    Module(fn(&mut Module, &mut ModuleContext) -> Result<bool>),
    Component(fn(&mut Function, &Callees, &mut Context) -> Result<bool>),
    Function(fn(&mut Function, &mut Context) -> Result<bool>),
    /// It is run once on a function that has loops, and takes them all: one analysis then serves every loop.
    Loop(fn(&mut Function, &mut Context) -> Result<bool>),
    BackEnd(fn(&mut Module, &mut ModuleContext) -> Result<bool>),
}

/// The view that a pass works on. Where it is empty, the pass is not run.
#[derive(Clone, Copy)]
pub(crate) struct WorksOn {
    name: &'static str,
    pub opcodes: OpcodeSet,
}

impl WorksOn {
    pub const fn new(name: &'static str, opcodes: OpcodeSet) -> Self {
        Self { name, opcodes }
    }
}

/// A number that a pipeline may set: `name<option=value>`.
pub struct PassOption {
    /// Its name.
    pub name: &'static str,
    /// Its value if the pipeline sets none.
    pub default: u32,
    /// What it means.
    pub summary: &'static str,
}

impl PassOption {
    pub(crate) const fn new(name: &'static str, default: u32, summary: &'static str) -> Self {
        Self { name, default, summary }
    }
}

/// A row of the pass table.
pub struct Pass {
    /// Its own name.
    pub name: &'static str,
    /// The other capabilities that it delivers, by LLVM's names.
    pub delivers: &'static [&'static str],
    /// What it does, in one line.
    pub summary: &'static str,
    /// The analyses that it may ask for.
    pub requires: AnalysisSet,
    /// The analyses that still hold after it changed something.
    pub preserves: AnalysisSet,
    /// Its options.
    pub options: &'static [PassOption],
    /// Whether it runs at `-O0` too, and cannot be switched off.
    pub mandatory: bool,
    pub(crate) works_on: Option<WorksOn>,
    pub(crate) run: Run,
}

impl Pass {
    pub(crate) const fn new(name: &'static str, summary: &'static str, run: Run) -> Self {
        let none = AnalysisSet::NONE;
        Self {
            name,
            delivers: &[],
            summary,
            requires: none,
            preserves: none,
            options: &[],
            mandatory: false,
            works_on: None,
            run,
        }
    }

    pub(crate) const fn delivers(self, delivers: &'static [&'static str]) -> Self {
        Self { delivers, ..self }
    }

    pub(crate) const fn requires(self, analyses: &[AnalysisId]) -> Self {
        Self { requires: AnalysisSet::of(analyses), ..self }
    }

    pub(crate) const fn preserves(self, preserves: AnalysisSet) -> Self {
        Self { preserves, ..self }
    }

    pub(crate) const fn options(self, options: &'static [PassOption]) -> Self {
        Self { options, ..self }
    }

    pub(crate) const fn mandatory(self) -> Self {
        Self { mandatory: true, ..self }
    }

    pub(crate) const fn works_on(self, view: WorksOn) -> Self {
        Self { works_on: Some(view), ..self }
    }

    /// Every name that it answers to, its own first.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.name].into_iter().chain(self.delivers.iter().copied())
    }

    /// What it is run on.
    pub fn level(&self) -> Level {
        match self.run {
            Run::Module(_) => Level::Module,
            Run::Component(_) => Level::Component,
            Run::Function(_) => Level::Function,
            Run::Loop(_) => Level::Loop,
            Run::BackEnd(_) => Level::BackEnd,
        }
    }

    fn option_index(&self, name: &str) -> usize {
        self.options.iter().position(|option| option.name == name).expect("an option of this pass")
    }

    /// The name of the view that it works on, unless it looks at everything.
    pub fn view(&self) -> Option<&'static str> {
        self.works_on.map(|view| view.name)
    }
}

impl PartialEq for Pass {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl std::fmt::Debug for Pass {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

/// What a pass on the whole module is given.
pub(crate) struct ModuleContext<'a> {
    pub target: &'a dyn Target,
    pub switches: &'a Switches,
    /// For its text and its warnings.
    pub report: &'a mut Report,
    pub(super) pass: &'static Pass,
    pub(super) options: &'a [u32],
}

impl ModuleContext<'_> {
    /// The value of one of the pass's options.
    pub fn option(&self, name: &str) -> u32 {
        self.options[self.pass.option_index(name)]
    }
}

/// What a component's pass may see of other functions.
pub(crate) struct Callees<'a> {
    /// The bodies of earlier waves are finished. Those of this wave, the function's own among them, are absent.
    pub bodies: &'a Table<SymbolId, Option<Function>>,
    /// The graph as it was at the start.
    pub graph: &'a CallGraph,
    /// The functions that then existed only for one call, which could be inlined.
    pub single_use: &'a View<SymbolId>,
}

/// What a pass on one function is given.
pub(crate) struct Context<'a> {
    pub target: &'a dyn Target,
    pub symbols: &'a Symbols,
    /// The function's own symbol.
    pub symbol: &'a Symbol,
    pub id: SymbolId,
    /// The module's own values for `__nvvm_reflect`.
    pub reflect: &'a [(String, u32)],
    pub(super) pass: &'static Pass,
    pub(super) options: &'a [u32],
    pub(super) cache: &'a mut Cache,
    pub(super) is_deferred: &'a mut bool,
    pub(super) providers: Providers,
    pub(super) whole: Option<FunctionAliases<'a>>,
    pub(super) dump: &'a mut String,
    pub(super) remarks: Option<&'a mut Vec<Remark>>,
    pub(super) deeds: &'a mut Vec<(crate::Deed, raddle_base::Position)>,
}

impl<'a> Context<'a> {
    /// An analysis that the pass's row requires.
    pub fn analysis<A: Analysis>(&mut self, function: &Function) -> std::rc::Rc<A> {
        debug_assert!(self.pass.requires.contains(A::ID), "{} does not require {}", self.pass.name, A::ID.name());
        self.cache.get(function)
    }

    /// Drops every analysis, for a pass that mostly preserves the control flow but has just changed it.
    pub fn control_flow_changed(&mut self) {
        self.cache.invalidate(AnalysisSet::NONE);
    }

    /// Known bits, ranges and alignments, for the function as it is now. The pass requires `Cfg` and `Dominators`.
    pub fn ranges(&mut self, function: &Function) -> raddle_analysis::Ranges {
        let (cfg, dominators) = (self.analysis(function), self.analysis(function));
        raddle_analysis::Ranges::new(function, &cfg, &dominators, self.symbols, self.symbol)
    }

    /// Alias analysis, for the function as it is now.
    pub fn aliases(&mut self, function: &Function) -> Aliases<'a> {
        Aliases::new(self.symbols, self.symbol, self.providers, self.whole, self.cache.get(function))
    }

    /// The value of one of the pass's options.
    pub fn option(&self, name: &str) -> u32 {
        self.options[self.pass.option_index(name)]
    }

    /// Says that the function will become part of its one caller, where the optional steps that follow will see it.
    pub fn defer_to_caller(&mut self) {
        *self.is_deferred = true;
    }

    /// Adds to the text of the report, for a pass whose job is to print.
    pub fn print(&mut self, text: &str) {
        *self.dump += text;
    }

    /// Whether the user asked for remarks, so that it is worth looking for what to say.
    pub fn wants_remarks(&self) -> bool {
        self.remarks.is_some()
    }

    /// Notes what has been done to code of this origin, for queries.
    pub fn record(&mut self, deed: crate::Deed, origin: Origin) {
        self.deeds.extend(self.remarks.is_some().then_some((deed, origin.position)));
    }

    /// Tells of work that was done, for those who ask for this pass's remarks by name.
    pub fn routine_remark(&mut self, function: &Function, origin: Origin, message: impl FnOnce() -> String) {
        self.remark(function, origin, message);
        self.remarks.iter_mut().flat_map(|remarks| remarks.last_mut()).for_each(|remark| remark.is_routine = true);
    }

    /// Tells the user of a decision, if they asked.
    pub fn remark(&mut self, function: &Function, origin: Origin, message: impl FnOnce() -> String) {
        if let Some(remarks) = &mut self.remarks {
            remarks.push(Remark::new(self.pass.name, self.symbol, Some(function), origin, message()));
        }
    }
}
