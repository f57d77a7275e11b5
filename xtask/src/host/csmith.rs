//! `cargo xtask csmith`: random C programs, each of which prints a checksum of its variables, against gcc.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use raddle_judges::{csmith_include, find_program};

use super::{Failure, LEVELS, Route, Stage, build_and_run, link, print_failures, run_within};
use crate::check::generate;
use crate::memo::Question;
use crate::pool::Pool;
use crate::project::{Build, Compiler, write_output};
use crate::shuffle::Shuffle;

/// csmith does not promise that a program ends. One that runs longer by gcc cannot judge us.
const PATIENCE: &str = "0.3";

#[derive(Args)]
pub struct Options {
    /// How many programs must be compared
    #[arg(long, default_value_t = 5000)]
    count: usize,
    /// The first seed
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// Another option for `raddle cc`, such as -fverify-each
    #[arg(long = "flag", allow_hyphen_values = true)]
    flags: Vec<String>,
    /// Give each program a random pipeline of all passes, from this series
    #[arg(long, value_name = "SERIES", num_args = 0..=1, default_missing_value = "0")]
    shuffle: Option<u32>,
    #[command(flatten)]
    pool: Pool,
    #[command(flatten)]
    build: Build,
}

impl Options {
    pub fn slice(build: Build) -> Self {
        Self { count: 20, seed: 1, flags: Vec::new(), shuffle: None, pool: Pool::default(), build }
    }
}

pub fn run(options: &Options) -> Result<()> {
    let (compiler, mut seed, mut compared, mut failures) = (options.build.finish()?, options.seed, 0, Vec::new());
    let shuffle = options.shuffle.map(|series| Shuffle::new(&compiler.command, series)).transpose()?;
    let flags = |seed| {
        let passes = shuffle.iter().flat_map(|it| ["-fverify-each".into(), format!("-fpasses={}", it.pipeline(seed))]);
        Vec::from_iter(options.flags.iter().cloned().chain(passes))
    };
    while compared < options.count {
        let seeds = Vec::from_iter((seed..).take(options.count - compared));
        let verdicts = options.pool.map("csmith", &seeds, || (), |(), &seed| check(&compiler, seed, &flags(seed)))?;
        compared += verdicts.iter().flatten().count();
        failures.extend(verdicts.into_iter().flatten().flatten());
        seed += seeds.len() as u32;
    }
    print_failures(&failures);
    ensure!(failures.is_empty(), "{} builds of {compared} programs disagree with gcc", failures.len());
    let endless = (seed - options.seed) as usize - compared;
    println!("All {compared} programs agree with gcc at -O0 and -O2. {endless} more run too long to judge.");
    Ok(())
}

/// The failures of one program, unless it cannot judge.
fn check(compiler: &Compiler, seed: u32, flags: &[String]) -> Result<Option<Vec<(String, Failure)>>> {
    let (text, folder) = (generate(seed, &[])?, tempfile::tempdir()?);
    let (source, include) = (folder.path().join("random.c"), format!("-I{}", csmith_include().display()));
    std::fs::write(&source, &text)?;
    let gcc = find_program("gcc").context("gcc is missing: run `cargo xtask setup`")?;
    // An empty answer says that it does not end.
    let expected = Question::new("gcc-csmith", &gcc)?.with(&text).ask(|| {
        match link(Command::new(&gcc).arg(&include).arg(&source), folder.path()) {
            Ok(()) => Ok(Ok(run_within(folder.path(), PATIENCE)?.unwrap_or_default())),
            Err(complaint) => Ok(Err(complaint)),
        }
    })?;
    let expected: String = expected.map_err(anyhow::Error::msg)?;
    let (flags, mut failures) = ([flags, &[include]].concat(), Vec::new());
    for level in LEVELS.into_iter().filter(|_| !expected.is_empty()) {
        let failure = match build_and_run(compiler, std::slice::from_ref(&source), &flags, level, Route::Memory)? {
            Ok(output) if output == expected => continue,
            Ok(_) => Failure { stage: Stage::Wrong, message: "it prints another checksum".into() },
            Err(failure) => failure,
        };
        failures.push((format!("{}(-O{level})", write_output(&format!("csmith/{seed}.c"), &text)?.display()), failure));
    }
    Ok((!expected.is_empty()).then_some(failures))
}
