//! `cargo xtask torture`: gcc's execution tests, which abort when they are compiled wrongly.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::{Failure, LEVELS, Level, Route, Stage, build_and_run, print_failures};
use crate::corpus::{Selection, Set, stem_of};
use crate::pool::Pool;
use crate::project::{Build, Compiler, output_path, write_output};

/// The names of the tests that failed when they last ran.
const FAILED: &str = "torture/failed.txt";
/// The share of the tests that may be refused.
const MOST_REFUSED: f64 = 0.03;
/// Under `__OPTIMIZE__` these demand optimizations that raddle lacks, so they are built without that macro. They want
/// `fabs(x) < 0` folded, `floor` of a float narrowed, and `__builtin_constant_p` of a variable answered late.
const DEMAND_OPTIMIZATIONS: [&str; 3] = ["20020720-1", "20030125-1", "builtin-constant"];

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,
    /// Take only the tests that failed when they last ran
    #[arg(long)]
    failed: bool,
    /// Compile at this level alone [default: 0 and 2]
    #[arg(long)]
    opt: Option<Level>,
    /// How the code gets to run
    #[arg(long, default_value = "objects")]
    route: Route,
    #[command(flatten)]
    pool: Pool,
    #[command(flatten)]
    build: Build,
}

impl Options {
    pub fn slice(build: Build) -> Self {
        Self {
            selection: Selection::slices(),
            failed: false,
            opt: None,
            route: Route::Objects,
            pool: Pool::default(),
            build,
        }
    }
}

pub fn run(options: &Options) -> Result<()> {
    let (compiler, mut failed) = (options.build.finish()?, failed_before()?);
    let mut tests = options.selection.paths(Set::Torture, Some("c"))?;
    tests.retain(|test| !options.failed || failed.contains(&stem_of(test)));
    ensure!(!tests.is_empty(), "no test matches");
    let levels = options.opt.as_ref().map_or(&LEVELS[..], std::slice::from_ref);
    let verdicts =
        options.pool.map("torture", &tests, || (), |(), test| first_failure(&compiler, test, levels, options.route))?;

    let mut failures = Vec::new();
    for (name, verdict) in tests.iter().map(|test| stem_of(test)).zip(verdicts) {
        failed.remove(&name);
        if let Some((level, failure)) = verdict {
            let level = if failure.stage == Stage::Refused { String::new() } else { format!("(-O{level})") };
            failures.push((format!("{name}{level}"), failure));
            failed.insert(name);
        }
    }
    write_output(FAILED, Vec::from_iter(failed).join("\n"))?;
    report(tests.len(), &failures, if options.failed { " Only earlier failures." } else { options.selection.caveat() })
}

fn failed_before() -> Result<BTreeSet<String>> {
    Ok(fs::read_to_string(output_path(FAILED)?).unwrap_or_default().lines().map(str::to_owned).collect())
}

fn first_failure(
    compiler: &Compiler,
    test: &PathBuf,
    levels: &[Level],
    route: Route,
) -> Result<Option<(Level, Failure)>> {
    let mut flags = vec![format!("-I{}", test.with_file_name("include").display())];
    flags.extend(DEMAND_OPTIMIZATIONS.contains(&&*stem_of(test)).then(|| "-U__OPTIMIZE__".into()));
    for &level in levels {
        if let Err(failure) = build_and_run(compiler, std::slice::from_ref(test), &flags, level, route)? {
            return Ok(Some((level, failure)));
        }
    }
    Ok(None)
}

fn report(tests: usize, failures: &[(String, Failure)], caveat: &str) -> Result<()> {
    print_failures(failures);
    let all = failures.iter().map(|(test, failure)| format!("== {test}\n{}\n", failure.message.trim_end()));
    let list = write_output("torture/failures.txt", String::from_iter(all))?;
    let count = |stage| failures.iter().filter(|(_, failure)| failure.stage == stage).count();
    let [refused, crashed, unbuilt, wrong] = [Stage::Refused, Stage::Crashed, Stage::Unbuilt, Stage::Wrong].map(count);
    let passed = tests - failures.len();
    println!(
        "{passed} of {tests} tests pass ({:.1}%). {refused} are refused, {crashed} crash raddle, {unbuilt} do not build, \
         and {wrong} give wrong results.{caveat}",
        100.0 * passed as f64 / tests as f64
    );
    ensure!(refused == failures.len(), "some failures are no refusals: {} lists them all", list.display());
    let allowed = (tests as f64 * MOST_REFUSED).floor() as usize;
    ensure!(refused <= allowed, "more than {allowed} are refused: {} lists them all", list.display());
    Ok(())
}
