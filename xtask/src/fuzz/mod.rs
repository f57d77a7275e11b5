//! Fuzzes each parser with libFuzzer, guided by coverage. The targets are in `crates/fuzz`.

mod seeds;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use crate::pool::Pool;
use crate::project::{self, cargo, output_path, word};

/// Naming the platform keeps the instrumentation out of build scripts.
const PLATFORM: &str = "x86_64-unknown-linux-gnu";
const INSTRUMENTATION: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
     -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table";
/// An input that takes more seconds or megabytes counts as a hang.
const LIMITS: [&str; 3] = ["-max_len=4096", "-timeout=20", "-rss_limit_mb=4096"];
/// A target stops after so many findings.
const MOST_FINDINGS: usize = 8;

#[derive(Args)]
pub struct Options {
    /// The parsers to fuzz [default: all]
    targets: Vec<Target>,
    /// How long to fuzz each
    #[arg(long, default_value = "1200")]
    seconds: u64,
    /// Build nothing, and use this build of `raddle-fuzz`
    #[arg(long, value_name = "PATH")]
    program: Option<PathBuf>,
    #[command(flatten)]
    pool: Pool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Target {
    LlvmText,
    Bitcode,
    Ptx,
    C,
    Lisp,
    Query,
    Pipeline,
    Profile,
}

pub fn run(options: &Options) -> Result<()> {
    let program = options.program.clone().map_or_else(build, Ok)?;
    let targets = if options.targets.is_empty() { Target::value_variants() } else { &options.targets };
    let findings = options.pool.map("fuzz", targets, || (), |(), &target| fuzz(&program, target, options.seconds))?;
    let count: usize = findings.iter().sum();
    ensure!(count == 0, "{count} findings: `RADDLE_FUZZ_TARGET=NAME {} FILE` shows one", program.display());
    Ok(())
}

fn build() -> Result<PathBuf> {
    let arguments = ["build", "--profile=fuzz", "--package=raddle-fuzz", "--features=engine", "--target", PLATFORM];
    project::run(cargo().args(arguments).env("RUSTFLAGS", INSTRUMENTATION))?;
    Ok(output_path(PLATFORM)?.join("fuzz/raddle-fuzz"))
}

/// Gives the number of findings. libFuzzer stops at each, and is started again.
fn fuzz(program: &Path, target: Target, seconds: u64) -> Result<usize> {
    let (name, scratch) = (word(target), tempfile::tempdir()?);
    let (corpus, found) = (raddle_judges::cache().join("fuzz").join(&name), output_path("findings")?.join(&name));
    [&corpus, &found].into_iter().try_for_each(fs::create_dir_all)?;
    if corpus.read_dir()?.next().is_none() {
        seeds::inputs(target)?
            .iter()
            .zip(0..)
            .try_for_each(|(seed, at)| fs::write(corpus.join(format!("{at}")), seed))?;
    }
    fs::write(scratch.path().join("words"), seeds::dictionary(target)?)?;
    let (end, mut findings, mut inputs) = (Instant::now() + Duration::from_secs(seconds), 0, 0);
    while findings < MOST_FINDINGS && Instant::now() < end {
        let mut command = Command::new(program);
        command.env("RADDLE_FUZZ_TARGET", &name).env("TMPDIR", scratch.path()).current_dir(scratch.path());
        command.args(LIMITS).args(["-dict=words", "-len_control=0", "-print_final_stats=1"]).arg(&corpus);
        command.arg(format!("-max_total_time={}", end.saturating_duration_since(Instant::now()).as_secs() + 1));
        let output = command.arg(format!("-artifact_prefix={}/", found.display())).output()?;
        let log = String::from_utf8_lossy(&output.stderr);
        let after = |start: &str| log.lines().find_map(|line| Some(line.split_once(start)?.1.trim()));
        inputs += after("number_of_executed_units:").and_then(|count| count.parse::<u64>().ok()).unwrap_or(0);
        if !output.status.success() {
            let cause = after("panicked at").or(after("ERROR: libFuzzer:")).unwrap_or("it has crashed");
            println!("{name}: {cause}\n  {}", after("Test unit written to").unwrap_or("no input was kept"));
            findings += 1;
        }
    }
    let taken = seconds - end.saturating_duration_since(Instant::now()).as_secs();
    println!("{name}: {inputs} inputs in {taken} s, and {findings} findings");
    Ok(findings)
}
