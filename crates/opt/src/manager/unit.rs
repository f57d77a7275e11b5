//! One function's way through its part of a pipeline.

use std::time::Instant;

use raddle_analysis::{AnalysisSet, Cache, Loops, ModuleAliases};
use raddle_base::{Result, bail};
use raddle_ir::{Function, Module, SymbolId, print, verify};

use super::pass::{Callees, Context, Level, Pass, Run};
use super::pipeline::Step;
use super::report::{Report, Span};
use super::{Manager, blame, repeat};

pub(super) struct Unit<'a> {
    manager: &'a Manager<'a>,
    module: &'a Module,
    id: SymbolId,
    callees: Option<&'a Callees<'a>>,
    whole: Option<&'a ModuleAliases>,
    cache: Cache,
    report: Report,
    /// The passes, with their options, that found nothing to do in the function as it is now.
    idle: Vec<(&'static Pass, &'a [u32])>,
    /// Whether the rest is left to its caller.
    is_deferred: bool,
}

impl<'a> Unit<'a> {
    pub fn new(manager: &'a Manager, module: &'a Module, id: SymbolId, callees: Option<&'a Callees>) -> Self {
        Self {
            manager,
            module,
            id,
            callees,
            whole: None,
            cache: Cache::default(),
            report: Report::default(),
            idle: Vec::new(),
            is_deferred: false,
        }
    }

    /// The same, with what the whole module shows of its pointers.
    pub fn knowing(self, whole: Option<&'a ModuleAliases>) -> Self {
        Self { whole, ..self }
    }

    /// Runs the steps, and says whether they changed the function. It is left compact, and so cheap to inline.
    pub fn run(mut self, function: &mut Function, steps: &'a [Step]) -> (Result<bool>, Report) {
        let symbol = &self.module.symbols[self.id];
        let changed = self.steps(function, steps);
        if changed == Ok(true) && !self.is_deferred {
            function.compact();
        }
        self.report.analyses = self.cache.counts;
        (changed.map_err(|error| error.or_at(symbol.position).in_function(&symbol.name)), self.report)
    }

    fn steps(&mut self, function: &mut Function, steps: &'a [Step]) -> Result<bool> {
        let mut changed = false;
        for step in steps {
            changed |= match step {
                Step::Pass(pass, options) => self.pass(function, pass, options)?,
                Step::Fixpoint(max, body) => repeat(*max, || self.steps(function, body))?,
                Step::Each(Level::Loop, _) if !self.has_loops(function) => false,
                Step::Each(_, body) => self.steps(function, body)?,
            };
        }
        Ok(changed)
    }

    fn pass(&mut self, function: &mut Function, pass: &'static Pass, options: &'a [u32]) -> Result<bool> {
        let (manager, symbols) = (self.manager, &self.module.symbols);
        let name = &symbols[self.id].name;
        let has_work = (pass.mandatory || !self.is_deferred)
            && !self.idle.contains(&(pass, options))
            && pass.works_on.is_none_or(|view| function.has_any(&view.opcodes))
            && (pass.level() != Level::Loop || self.has_loops(function));
        let mut changed = false;
        if has_work && manager.admits(pass, name, &mut self.report) {
            let start = manager.switches.timing.then(Instant::now);
            let values_before = function.value_count();
            changed = self.invoke(function, pass, options)?;
            if changed {
                self.cache.invalidate(pass.preserves);
                self.idle.clear();
            } else {
                // A pass may make constants as it thinks, and tables that are indexed by values are then too short.
                if function.value_count() != values_before {
                    self.cache.invalidate(AnalysisSet::CONTROL_FLOW);
                }
                self.idle.push((pass, options));
            }
            self.report.spans.extend(start.map(|start| Span::since(start, pass.name, name, changed)));
            if manager.switches.verify_each {
                self.check(function).map_err(|error| blame(pass, &error))?;
            }
        }
        if changed && manager.switches.snapshots {
            self.report.snapshots.push(super::report::Snapshot::new(pass.name, symbols, self.id, function));
        }
        if manager.prints(pass, changed) {
            let text = print::function(symbols, self.id, function);
            self.report.dump += &format!("; *** after {} on {} ***\n{text}\n", pass.name, name.escape_debug());
        }
        Ok(changed)
    }

    fn has_loops(&mut self, function: &Function) -> bool {
        function.block_count() > 1 && self.cache.get::<Loops>(function).inner_first().next().is_some()
    }

    fn invoke(&mut self, function: &mut Function, pass: &'static Pass, options: &[u32]) -> Result<bool> {
        let mut context = Context {
            target: self.manager.target,
            symbols: &self.module.symbols,
            symbol: &self.module.symbols[self.id],
            id: self.id,
            is_deferred: &mut self.is_deferred,
            reflect: &self.module.reflect,
            pass,
            options,
            cache: &mut self.cache,
            providers: self.manager.providers(),
            whole: self.whole.map(|whole| whole.within(self.id)),
            dump: &mut self.report.dump,
            deeds: &mut self.report.deeds,
            remarks: self.manager.switches.remarks.then_some(&mut self.report.remarks),
        };
        match (pass.run, self.callees) {
            (Run::Component(run), Some(callees)) => run(function, callees, &mut context),
            (Run::Function(run) | Run::Loop(run), _) => run(function, &mut context),
            _ => unreachable!("{pass:?} is nested at the wrong level"),
        }
    }

    fn check(&self, function: &Function) -> Result<()> {
        verify::function(function)?;
        if function.blocks().count() != raddle_ir::cfg::reverse_post_order(function).len() {
            bail!(function.origin.position, "an unreachable block is left");
        }
        match self.cache.find_stale(function) {
            Some(analysis) => bail!(function.origin.position, "the cached `{}` no longer holds", analysis.name()),
            None => Ok(()),
        }
    }
}
