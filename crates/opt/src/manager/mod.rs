//! Runs pipelines. The manager alone schedules, skips, times, dumps and verifies: a pass holds only its algorithm.

pub mod pass;
pub mod pipeline;
pub mod report;
mod unit;

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use raddle_analysis::{CallGraph, ModuleAliases, Provider, Providers};
use raddle_base::{Error, Position, Result, View, parallel};
use raddle_ir::{Function, Module, SymbolId, print, verify};

use crate::Target;
use crate::ipo::inline;
use pass::{Callees, Level, ModuleContext, Pass, Run};
use pipeline::{Pipeline, Step};
use report::{Report, Snapshot, Span};
use unit::Unit;

/// How to run a pipeline, and what to report.
#[derive(Clone, Default, Debug)]
pub struct Switches {
    /// The most threads to use.
    pub threads: usize,
    /// Passes to leave out. Mandatory ones run all the same.
    pub disabled: Vec<&'static Pass>,
    /// What alias analysis may use. With none, what it does at `-O3`.
    pub aliases: Option<Providers>,
    /// Passes after which to print the IR.
    pub print_after: Vec<&'static Pass>,
    /// Print the IR after each pass that changed it.
    pub print_changed: bool,
    /// After each pass, verify the IR, and compute afresh the analyses that it claims to preserve.
    pub verify_each: bool,
    /// Run only so many optional passes, and list them all.
    pub bisect_limit: Option<u64>,
    /// Collect remarks.
    pub remarks: bool,
    /// Collect a snapshot after each change.
    pub snapshots: bool,
    /// Collect a span for each run.
    pub timing: bool,
    /// What `pgo-instr-use` and `sample-profile` go by.
    pub profile: Option<std::sync::Arc<crate::profile::Profile>>,
    /// The name of the input. In a profile, it tells the private functions of two files apart.
    pub file: String,
    /// The file to which a program adds the counts of `pgo-instr-gen`, if not [the usual one](crate::profile::FILE).
    pub profile_output: Option<Vec<u8>>,
}

impl Switches {
    /// Whether the IR is printed or verified between passes.
    pub fn watches_passes(&self) -> bool {
        self.print_changed || self.verify_each || !self.print_after.is_empty()
    }

    /// Leaves out the passes with these names, or says why one cannot be.
    pub fn disable<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) -> std::result::Result<(), String> {
        for name in names {
            let pass = Self::pass_named(name)?;
            if pass.mandatory {
                return Err(format!("`{}` is mandatory, and cannot be disabled", pass.name));
            }
            self.disabled.push(pass);
        }
        Ok(())
    }

    /// The pass that a switch names, or a message that offers the nearest.
    pub fn pass_named(name: &str) -> std::result::Result<&'static Pass, String> {
        crate::find_pass(name).ok_or_else(|| pipeline::unknown_pass(name))
    }
}

/// Runs `pipeline` on a verified module that has no unreachable blocks. `report` is filled even if that fails.
pub fn run(
    module: &mut Module,
    pipeline: &Pipeline,
    target: &dyn Target,
    switches: &Switches,
    report: &mut Report,
) -> Result<()> {
    if switches.verify_each {
        raddle_analysis::check_dependencies().map_err(|cycle| Error::new(Position::NONE, cycle))?;
    }
    Manager { target, switches, optional_runs: AtomicU64::new(0) }.steps(module, &pipeline.0, report).map(drop)
}

struct Manager<'a> {
    target: &'a dyn Target,
    switches: &'a Switches,
    /// Counted only in a bisection, which runs on one thread.
    optional_runs: AtomicU64,
}

impl Manager<'_> {
    fn steps(&self, module: &mut Module, steps: &[Step], report: &mut Report) -> Result<bool> {
        let mut changed = false;
        for step in steps {
            changed |= match step {
                Step::Pass(pass, options) => self.module_pass(module, pass, options, report)?,
                Step::Fixpoint(max, body) => repeat(*max, || self.steps(module, body, report))?,
                Step::Each(Level::Component, body) => {
                    let graph = CallGraph::new(module);
                    let single_use = inline::single_use(module, &graph);
                    let mut changed = false;
                    for wave in &graph.waves {
                        changed |= self.wave(module, wave.concat(), Some((&graph, &single_use)), body, report)?;
                    }
                    changed
                }
                Step::Each(_, body) => {
                    let functions = module.functions().map(|(id, _)| id).collect();
                    self.wave(module, functions, None, body, report)?
                }
            };
        }
        Ok(changed)
    }

    fn module_pass(
        &self,
        module: &mut Module,
        pass: &'static Pass,
        options: &[u32],
        report: &mut Report,
    ) -> Result<bool> {
        let (Run::Module(run) | Run::BackEnd(run)) = pass.run else { unreachable!("{pass:?} is nested too shallowly") };
        if !self.admits(pass, "the module", report) {
            return Ok(false);
        }
        let start = self.switches.timing.then(Instant::now);
        let changed =
            run(module, &mut ModuleContext { target: self.target, switches: self.switches, report, pass, options })?;
        report.spans.extend(start.map(|start| Span::since(start, pass.name, "", changed)));
        if changed && self.switches.snapshots {
            report
                .snapshots
                .extend(module.functions().map(|(id, body)| Snapshot::new(pass.name, &module.symbols, id, body)));
        }
        if self.prints(pass, changed) {
            report.dump += &format!("; *** after {} ***\n{}\n", pass.name, print::module(module));
        }
        if self.switches.verify_each {
            verify::module(module).map_err(|error| blame(pass, &error))?;
        }
        Ok(changed)
    }

    /// Runs `steps` on functions that are independent of each other. Their bodies leave the module meanwhile.
    fn wave(
        &self,
        module: &mut Module,
        ids: Vec<SymbolId>,
        graph: Option<(&CallGraph, &View<SymbolId>)>,
        steps: &[Step],
        report: &mut Report,
    ) -> Result<bool> {
        // It would not outlast inlining, and there is less to work out afterwards.
        let whole = graph.is_none().then(|| ModuleAliases::new(module, self.providers())).flatten();
        let bodies = Vec::from_iter(ids.into_iter().filter_map(|id| Some((id, module.bodies[id].take()?))));
        // A small function is much work once its callees are inlined.
        let callees = bodies.iter().flat_map(|&(id, _)| graph.map_or(&[][..], |(graph, _)| &graph.callees[id]));
        let callees = callees.filter_map(|&id| module.bodies[id].as_ref());
        let size = bodies.iter().map(|(_, body)| body).chain(callees).map(Function::value_count).sum();
        let threads =
            if self.switches.bisect_limit.is_some() { 1 } else { parallel::threads_for(size, self.switches.threads) };
        let callees = graph.map(|(graph, single_use)| Callees { bodies: &module.bodies, graph, single_use });
        let results = parallel::map(threads, bodies, |(), (id, mut body): (SymbolId, Function)| {
            let (changed, report) =
                Unit::new(self, module, id, callees.as_ref()).knowing(whole.as_ref()).run(&mut body, steps);
            (id, body, changed, report)
        });
        let mut any_changed = Ok(false);
        for (id, body, changed, function_report) in results {
            module.bodies[id] = Some(body);
            report.append(function_report);
            any_changed = any_changed.and_then(|any| Ok(any | changed?));
        }
        any_changed
    }

    fn providers(&self) -> Providers {
        let providers = self.switches.aliases.unwrap_or_default();
        if self.target.is_gpu() { providers } else { providers.without(Provider::Gpu) }
    }

    /// Whether the switches let this run of a pass happen.
    fn admits(&self, pass: &Pass, subject: &str, report: &mut Report) -> bool {
        if pass.mandatory || self.switches.disabled.contains(&pass) {
            return pass.mandatory;
        }
        let Some(limit) = self.switches.bisect_limit else { return true };
        let number = self.optional_runs.fetch_add(1, Ordering::Relaxed) + 1;
        let verb = if number <= limit { "running" } else { "NOT running" };
        report.dump += &format!("BISECT: {verb} pass ({number}) {} on {}\n", pass.name, subject.escape_debug());
        number <= limit
    }

    fn prints(&self, pass: &Pass, changed: bool) -> bool {
        (changed && self.switches.print_changed) || self.switches.print_after.contains(&pass)
    }
}

/// Runs `round` until it changes nothing, at most `max` times. Says whether any round changed something.
fn repeat(max: u32, mut round: impl FnMut() -> Result<bool>) -> Result<bool> {
    let mut rounds = 0;
    while rounds < max && round()? {
        rounds += 1;
    }
    Ok(rounds > 0)
}

fn blame(pass: &Pass, error: &Error) -> Error {
    Error::new(error.position(), format!("internal error: after `{}`, {error}", pass.name))
}
