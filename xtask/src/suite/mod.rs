//! Runs Numba's own tests, with their assertions, on the simulator or on a GPU.
//!
//! With NVIDIA's compiler this calibrates the simulator and its checkers. With ours it then judges the compiler.

mod known;
mod report;
mod worker;

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::pool::Pool;
use crate::project::{self, output_path, quote, read, root, word, write_output};
use crate::python::Package;
use crate::shuffle::Shuffle;
use known::Class;
use worker::{Request, Worker};

/// Quick modules that between them use most of the driver and of the simulator.
const SLICE: [&str; 6] =
    ["test_constmem", "test_cooperative_groups", "test_exception", "test_sm_creation", "test_sync", "test_warp_ops"];

#[derive(Args, Default)]
pub struct Options {
    /// Whose compiler makes the PTX
    #[arg(long, value_enum, default_value_t)]
    compiler: Compiler,
    /// What runs it
    #[arg(long, value_enum, default_value_t)]
    device: Device,
    /// Run only the tests that failed last time, and keep the other results
    #[arg(long)]
    failed: bool,
    /// After each pass, verify the IR and the analyses that the pass claims to preserve
    #[arg(long)]
    verify_each: bool,
    /// Run a random pipeline before the default one, another for each module. Another SERIES gives other pipelines
    #[arg(long, value_name = "SERIES", num_args = 0..=1, default_missing_value = "0")]
    shuffle: Option<u32>,
    /// The cargo profile to build raddle with
    #[arg(long, default_value = "release")]
    profile: String,
    #[command(flatten)]
    pool: Pool,
    /// Modules of `numba.cuda.tests.cudapy`, such as test_atomics [default: all]
    modules: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Default, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum Compiler {
    Nvidia,
    #[default]
    Raddle,
}

#[derive(Clone, Copy, PartialEq, Default, ValueEnum)]
enum Device {
    #[default]
    Simulator,
    Gpu,
}

/// Each test's outcome, by `module::Class::test`.
type Results = BTreeMap<String, Outcome>;

#[derive(Serialize, Deserialize)]
struct Outcome {
    verdict: Verdict,
    /// Why it was skipped, or how each of its subtests failed.
    messages: Vec<String>,
    /// Processor time, without that of child processes.
    seconds: f64,
    /// For a test that a checker is known to flag, a second run with the checkers off.
    unchecked: Option<Box<Outcome>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Verdict {
    Passed,
    Skipped,
    Failed,
}

pub fn run(options: &Options) -> Result<()> {
    let package = Package::stage(&options.profile)?;
    let modules = options.modules(&package)?;
    let file = format!("suite/{}-{}.json", word(options.device), word(options.compiler));
    let earlier = read(&output_path(&file)?).and_then(|text| Ok(serde_json::from_slice::<Results>(&text)?));
    let mut results =
        if options.failed { earlier.context("--failed needs a run")? } else { earlier.unwrap_or_default() };
    let shuffle = options.shuffle.map(|series| {
        Shuffle::new(&project::build(&options.profile, &["--package", "raddle"])?.join("raddle"), series)
    });
    let shuffle = shuffle.transpose()?;
    let requests =
        Vec::from_iter(modules.iter().filter_map(|module| options.request(module, shuffle.as_ref(), &results)));
    if !options.failed {
        results.retain(|test, _| !modules.iter().any(|module| module == module_of(test)));
    }

    // The file is rewritten after each module, so that an interrupted run loses little.
    let results = Mutex::new(results);
    let work = |worker: &mut Worker, request: &Request| {
        let outcomes = run_module(worker, request, options)?;
        if !request.switches.is_empty() && outcomes.values().any(|outcome| outcome.verdict == Verdict::Failed) {
            eprintln!("{} ran with RADDLE_NVVM_OPTIONS={}", request.module, quote(&request.switches));
        }
        let mut results = results.lock().expect("no thread panics with the lock");
        results.remove(&request.module);
        results.extend(outcomes);
        write_output(&file, serde_json::to_vec_pretty(&*results)?).map(drop)
    };
    options.pool.map("suite", &requests, || Worker::new(&package, options), work)?;

    let mut results = results.into_inner()?;
    results.retain(|test, _| modules.iter().any(|module| module == module_of(test)));
    report::print(&results, options, &output_path(&file)?)
}

fn run_module(worker: &mut Worker, request: &Request, options: &Options) -> Result<Results> {
    let mut results = worker.run(request.clone())?;
    let is_flagged =
        |test: &str, outcome| known::find(test, outcome, options).is_some_and(|k| k.class == Class::Flagged);
    let flagged = results.iter().filter(|(test, outcome)| is_flagged(test, outcome));
    let only = Vec::from_iter(flagged.map(|(test, _)| test.clone()));
    if !only.is_empty() {
        for (test, second) in worker.run(Request { only, checks: Some(false), ..request.clone() })? {
            results.entry(test).and_modify(|first| first.unchecked = Some(second.into()));
        }
    }
    Ok(results)
}

impl Options {
    /// What `cargo xtask test` runs.
    pub fn slice() -> Self {
        Self { profile: "dev".into(), modules: SLICE.map(String::from).into(), ..Self::default() }
    }

    fn modules(&self, package: &Package) -> Result<Vec<String>> {
        let listing = package.python().arg(root().join(worker::SCRIPT)).arg("--list").output()?;
        ensure!(listing.status.success(), "cannot list the modules: {}", String::from_utf8_lossy(&listing.stderr));
        let all = Vec::from_iter(String::from_utf8(listing.stdout)?.split_whitespace().map(String::from));
        for module in &self.modules {
            ensure!(all.contains(module), "Numba has no test module {module}: it has {}", all.join(" "));
        }
        Ok(if self.modules.is_empty() { all } else { self.modules.clone() })
    }

    /// What to run of a module, if anything.
    fn request(&self, module: &str, shuffle: Option<&Shuffle>, earlier: &Results) -> Option<Request> {
        let failures = earlier
            .iter()
            .filter(|(test, outcome)| self.failed && module_of(test) == module && outcome.verdict == Verdict::Failed);
        let mut only = Vec::from_iter(failures.map(|(test, _)| test.clone()));
        if self.failed && only.is_empty() {
            return None;
        }
        // A module that failed as a whole is run as a whole.
        if only.iter().any(|test| test == module) {
            only.clear();
        }
        let checks = (self.device == Device::Simulator).then_some(true);
        // Many tests look for optimized PTX, so the default pipeline stays.
        let passes = shuffle.map(|shuffle| {
            format!("-passes={},default<O3>", shuffle.pipeline(XxHash3_64::oneshot(module.as_bytes()) as u32))
        });
        let switches =
            Vec::from_iter(passes.as_deref().into_iter().chain(self.verify_each.then_some("-verify-each"))).join(" ");
        Some(Request { module: module.into(), compiler: self.compiler, checks, switches, only, done: Vec::new() })
    }
}

fn module_of(test: &str) -> &str {
    test.split_once("::").map_or(test, |(module, _)| module)
}
