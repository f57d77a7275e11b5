//! The stopwatches: for a library, for ptxas, and for LLVM's commands.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow, bail, ensure};
use raddle_judges::{judge, libdevice, llvm, nvidia_libnvrtc, nvidia_libnvvm, ptxas_command};

use super::Options;
use crate::corpus::{Case, Set};
use crate::project::show;
use crate::system::{self, Clock};
use crate::worker::{Cost, Worker};

/// A library, and the environment that it runs in.
pub struct Side {
    library: PathBuf,
    environment: Vec<(&'static str, &'static str)>,
}

impl Side {
    pub fn with(mut self, variable: &'static str, value: &'static str) -> Self {
        self.environment.push((variable, value));
        self
    }

    fn worker(&self) -> Worker {
        Worker::new(&self.library, &self.environment)
    }
}

pub struct Bench<'a> {
    pub options: &'a Options,
    library: PathBuf,
    /// Why cases failed. A failure voids the figures, but the run goes on, which helps during development.
    failures: BTreeMap<String, String>,
}

impl<'a> Bench<'a> {
    pub fn new(options: &'a Options, library: PathBuf) -> Self {
        Self { options, library, failures: BTreeMap::new() }
    }

    pub fn finish(self) -> Result<()> {
        match self.failures.first_key_value() {
            Some((case, log)) => {
                bail!("the figures are void: {} cases failed, first {case}: {log}", self.failures.len())
            }
            None => Ok(()),
        }
    }

    /// Whether a case has failed.
    pub fn is_void(&self) -> bool {
        !self.failures.is_empty()
    }

    pub fn cases(&self, set: Set) -> Result<Vec<Case>> {
        let cases = self.options.selection.cases(set)?;
        ensure!(!cases.is_empty(), "no case of the {set} set matches");
        Ok(cases)
    }

    pub fn ours(&self) -> Side {
        Side { library: self.library.clone(), environment: Vec::new() }
    }

    /// The `raddle` command.
    pub fn command(&self) -> Command {
        Command::new(self.library.with_file_name("raddle"))
    }

    /// Our libnvrtc, and NVIDIA's unless peers are left out.
    pub fn nvrtcs(&self) -> (Side, Option<Side>) {
        let side = |library| Side { library, environment: Vec::new() };
        (side(self.library.with_file_name("libnvrtc.so")), (!self.options.no_peer).then(|| side(nvidia_libnvrtc())))
    }

    /// Measures raddle, and then libNVVM unless peers are left out.
    pub fn both<T>(&mut self, measure: impl Fn(&mut Self, &Side) -> Result<T>) -> Result<(T, Option<T>)> {
        let ours = measure(self, &self.ours())?;
        let nvidia = Side { library: nvidia_libnvvm(), environment: Vec::new() };
        Ok((ours, (!self.options.no_peer).then(|| measure(self, &nvidia)).transpose()?))
    }

    /// The seconds that each case takes, one after another in one process.
    pub fn compile_times(&mut self, side: &Side, cases: &[Case], clock: Clock) -> Result<Vec<f64>> {
        best_of(self.options, || {
            let mut worker = side.worker();
            cases.iter().map(|case| Ok(self.compile(&mut worker, case)?.1.compile.by(clock))).collect()
        })
    }

    /// What a case costs as the first of a new process.
    pub fn first_cost(&mut self, side: &Side, case: &Case) -> Result<Cost> {
        Ok(self.compile(&mut side.worker(), case)?.1)
    }

    /// The seconds that the ptxas command takes on each case's PTX.
    pub fn ptxas_times(&mut self, side: &Side, cases: &[Case]) -> Result<Vec<f64>> {
        let (mut worker, options) = (side.worker(), self.options);
        let modules = cases.iter().map(|case| Ok(self.compile(&mut worker, case)?.0)).collect::<Result<Vec<_>>>()?;
        best_of(options, || {
            let time = |(case, ptx): (&Case, &String)| {
                let mut command = ptxas_command(ptx);
                let (verdict, elapsed) = system::time(|| judge(&mut command, ptx.as_bytes()));
                if let Err(complaint) = verdict {
                    self.failures.entry(case.name.clone()).or_insert(complaint);
                }
                elapsed.by(options.clock)
            };
            Ok(cases.iter().zip(&modules).map(time).collect())
        })
    }

    fn compile(&mut self, worker: &mut Worker, case: &Case) -> Result<(String, Cost)> {
        let reply = worker.compile(&case.job)?;
        let ptx = reply.ptx.unwrap_or_else(|log| {
            self.failures.insert(case.name.clone(), log);
            String::new()
        });
        Ok((ptx, reply.cost))
    }
}

/// The seconds that `opt -O3` and `llc -O3` take on all cases, and how much of that they take on empty modules.
///
/// LLVM's clock starts after libdevice is linked, with only the functions that a case needs. It reads text,
/// as raddle does, and hands bitcode from one command to the other.
pub fn llvm_times(options: &Options, cases: &[Case]) -> Result<(f64, f64)> {
    let folder = tempfile::tempdir()?;
    let (linked, empty) = (folder.path().join("linked.ll"), folder.path().join("empty.ll"));
    std::fs::write(&empty, "target triple = \"nvptx64-nvidia-cuda\"\n")?;
    let (mut total, mut starts) = (0.0, 0.0);
    for case in cases {
        let mut link = Command::new(llvm("llvm-link"));
        link.args(["--only-needed", "--internalize", "-S", "-o"]).arg(&linked).args(&case.job.modules);
        succeed(link.arg(libdevice()))?;
        let time = |module| llvm_time(module, &case.job.target(), options.clock);
        let best = best_of(options, || Ok(vec![time(&linked)?, time(&empty)?]))?;
        total += best[0];
        starts += best[1];
    }
    Ok((total, starts))
}

fn llvm_time(module: &Path, target: &str, clock: Clock) -> Result<f64> {
    let [bitcode, ptx] = ["bc", "ptx"].map(|extension| module.with_extension(extension));
    let mut seconds = 0.0;
    for (tool, input, output) in [("opt", module, &bitcode), ("llc", &bitcode, &ptx)] {
        let mut command = Command::new(llvm(tool));
        command.args(["-O3", "-mattr=+ptx88", &format!("-mcpu={target}")]).arg(input).arg("-o").arg(output);
        let (result, elapsed) = system::time(|| succeed(&mut command));
        result?;
        seconds += elapsed.by(clock);
    }
    Ok(seconds)
}

pub fn succeed(command: &mut Command) -> Result<()> {
    judge(command, &[]).map(drop).map_err(|complaint| anyhow!("`{}` failed: {complaint}", show(command)))
}

/// The least of each time over all rounds.
pub fn best_of(options: &Options, mut round: impl FnMut() -> Result<Vec<f64>>) -> Result<Vec<f64>> {
    let mut best = round()?;
    for _ in 1..options.rounds.get() {
        best.iter_mut().zip(round()?).for_each(|(best, time)| *best = best.min(time));
    }
    Ok(best)
}

/// The commands take turns, and must all print the same.
pub fn race(bench: &Bench, commands: &mut [Command], input: &[u8]) -> Result<Vec<f64>> {
    let mut expected = None;
    best_of(bench.options, || {
        let time = |command: &mut Command| {
            let (output, elapsed) = system::time(|| judge(command, input));
            let output = output.map_err(|complaint| anyhow!("{command:?}: {complaint}"))?.stdout;
            ensure!(*expected.get_or_insert_with(|| output.clone()) == output, "{command:?} prints something else");
            Ok(elapsed.by(bench.options.clock))
        };
        commands.iter_mut().map(time).collect()
    })
}
