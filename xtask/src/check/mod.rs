//! `cargo xtask check`: puts the compiler's output for every case before independent judges.

mod csmith;
mod gpu;
mod layout;
mod load;
mod report;

use std::process::Command;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use raddle_judges::{judge, llvm, verify_llvm};

use crate::corpus::{Level, Selection, Set};
use crate::memo::{Question, Verdict};
use crate::pool::Pool;
use crate::project::Build;
use crate::ptxas::Effort;
use crate::worker::SECONDS_LIMIT;
pub use csmith::{FORMS, generate};
use report::{Report, Scope};

#[derive(Args)]
pub struct Options {
    /// The sets to check [default: all]
    #[arg(long, value_delimiter = ',')]
    set: Vec<Suite>,
    #[command(flatten)]
    selection: Selection,
    /// Take only the cases that failed when they were last checked
    #[arg(long)]
    failed: bool,
    /// The checks to make [default: all]
    #[arg(long, value_delimiter = ',', value_name = "CHECK")]
    only: Vec<Check>,
    /// Compile at this level alone [default: both]
    #[arg(long)]
    opt: Option<Level>,
    /// How much of ptxas to run
    #[arg(long, default_value = "full")]
    ptxas: Effort,
    /// A pipeline for the csmith programs. Repeat the option for several [default: default<O3>]
    #[arg(long, value_name = "PIPELINE")]
    passes: Vec<String>,
    /// How many csmith programs to make [default: 300, or 20 with --slice]
    #[arg(long, value_name = "N")]
    seeds: Option<u32>,
    #[command(flatten)]
    pool: Pool,
    #[command(flatten)]
    build: Build,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Suite {
    Numba,
    Clang,
    Csmith,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
enum Check {
    /// The C interface gives PTX
    Compile,
    /// ptxas accepts the PTX
    Ptxas,
    /// Kernels have the names and parameter layouts that libNVVM gives them (numba)
    Layout,
    /// The simulator decodes each kernel
    Load,
    /// The simulator decodes each kernel of NVIDIA's PTX
    LoadPeer,
    /// Bitcode gives the same PTX as text (clang)
    Bitcode,
    /// LLVM's verifier accepts the optimized IR
    Verify,
    /// A program prints the same after optimization as before (csmith)
    Run,
}

impl Options {
    /// Every check, on the slices.
    pub fn slice(build: Build) -> Self {
        Self {
            set: Vec::new(),
            selection: Selection::slices(),
            failed: false,
            only: Vec::new(),
            opt: None,
            ptxas: Effort::Full,
            passes: Vec::new(),
            seeds: None,
            pool: Pool::default(),
            build,
        }
    }

    fn wants(&self, check: Check) -> bool {
        self.only.is_empty() || self.only.contains(&check)
    }
}

pub fn run(options: &Options) -> Result<()> {
    let compiler = options.build.finish()?;
    let needs_command = options.wants(Check::Verify) || options.wants(Check::Run);
    ensure!(
        !needs_command || compiler.command.is_file(),
        "the verify and run checks need {}: leave them out with --only",
        compiler.command.display()
    );
    let scope = if options.failed { Scope::last_failures()? } else { Scope::All };
    let mut report = Report::default();
    for &suite in Suite::value_variants().iter().filter(|suite| options.set.is_empty() || options.set.contains(suite)) {
        let outcomes = match suite {
            Suite::Numba => gpu::check(Set::Numba, &scope, options, &compiler)?,
            Suite::Clang => gpu::check(Set::Clang, &scope, options, &compiler)?,
            Suite::Csmith => csmith::check(&scope, options, &compiler)?,
        };
        report.add(suite, outcomes);
    }
    let ptxas_caveat = if options.ptxas == Effort::Full { "" } else { " Not the whole of ptxas ran." };
    report.finish(&format!("{}{ptxas_caveat}", options.selection.caveat()))
}

/// Runs the `raddle` command within the time limit, and returns what it prints.
pub fn run_command(command: &Command) -> Verdict<String> {
    let mut limited = Command::new("timeout");
    limited.arg("--verbose").arg(SECONDS_LIMIT.to_string()).arg(command.get_program()).args(command.get_args());
    limited.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output = judge(limited.env("RUST_BACKTRACE", "0"), &[])?;
    String::from_utf8(output.stdout).map_err(|_| "error: the output is not UTF-8".to_owned())
}

/// LLVM's verdict on a module.
fn verify(module: &str) -> Result<Verdict> {
    if module.trim().is_empty() {
        return Ok(Err("error: the output is empty".to_owned()));
    }
    Question::new("verify", &llvm("opt"))?.with(module).ask(|| Ok(verify_llvm(module)))
}

/// A value's name on the command line.
fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
