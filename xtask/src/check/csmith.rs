//! Runs random C programs before and after `raddle opt`. Each prints a checksum of all its variables.

use std::process::Command;

use anyhow::{Result, anyhow, bail};
use raddle_judges::{Status, csmith, csmith_include, judge, llvm, run_llvm_within};

use super::report::{Outcome, Scope};
use super::{Check, Options, run_command, verify};
use crate::memo::{Question, Verdict};
use crate::project::{Compiler, show, write_output};

const SEEDS: u32 = 300;
const SLICE_SEEDS: u32 = 20;

/// csmith does not promise that a program ends. One that runs longer than this cannot judge us.
const SECONDS_BEFORE: u32 = 5;
const SECONDS_AFTER: u32 = 60;

/// A way to turn C into IR.
pub struct Form {
    name: &'static str,
    pub flags: &'static [&'static str],
    /// It is used on every Nth seed.
    every: u32,
}

pub const FORMS: [Form; 3] = [
    // Stack slots, lifetime markers and type-based alias information, as in the `clang` set.
    Form { name: "front-end", flags: &["-O1", "-Xclang", "-disable-llvm-passes"], every: 1 },
    Form { name: "O0", flags: &["-O0", "-Xclang", "-disable-O0-optnone"], every: 1 },
    // Phis, selects, odd widths, vectors and poison flags.
    Form { name: "O2", flags: &["-O2"], every: 3 },
];

pub fn check(scope: &Scope, options: &Options, compiler: &Compiler) -> Result<Vec<Outcome>> {
    if !options.wants(Check::Run) {
        return Ok(Vec::new());
    }
    let count = options.seeds.unwrap_or(if options.selection.slice { SLICE_SEEDS } else { SEEDS });
    let mut seeds = options.selection.pick(1..=count, |&seed| name(seed));
    seeds.retain(|&seed| scope.contains(&name(seed)));
    let pipelines = if options.passes.is_empty() { &["default<O3>".to_owned()][..] } else { &options.passes };
    options.pool.map("csmith", &seeds, || (), |(), &seed| check_program(seed, pipelines, compiler))
}

fn name(seed: u32) -> String {
    format!("csmith-{seed:04}")
}

fn check_program(seed: u32, pipelines: &[String], compiler: &Compiler) -> Result<Outcome> {
    let source = generate(seed, &[])?;
    let mut outcome = Outcome::new(&name(seed), source.len() as u64);
    for form in FORMS.iter().filter(|form| seed.is_multiple_of(form.every)) {
        let module = lower(&source, form)?;
        let Some(expected) = expected_output(&module)? else { break };
        let file = write_output(&format!("check/{}/{}.ll", name(seed), form.name), module)?;
        for pipeline in pipelines {
            let mut command = Command::new(&compiler.command);
            command.arg("opt").arg(format!("--passes={pipeline}")).arg(&file);
            let verdict = match run_command(&command) {
                Ok(optimized) => prints(&optimized, &expected)?,
                Err(complaint) => Err(complaint),
            };
            let reproduce = || Ok(format!("{} | {}", show(&command), show(Command::new(llvm("lli")).arg("-O0"))));
            outcome.record(Check::Run, verdict, reproduce)?;
        }
    }
    Ok(outcome)
}

/// The program that csmith writes for a seed, given these options.
pub fn generate(seed: u32, options: &[&str]) -> Result<Vec<u8>> {
    let question = Question::new("csmith", &csmith())?.with(seed.to_string());
    let source = options.iter().fold(question, Question::with).ask_bytes(|| {
        // csmith leaves a file in its working folder.
        let (folder, mut command) = (tempfile::tempdir()?, Command::new(csmith()));
        command.arg("--seed").arg(seed.to_string()).args(options).current_dir(&folder);
        Ok(judge(&mut command, &[]).map(|output| output.stdout))
    })?;
    source.map_err(|complaint| anyhow!("csmith fails on seed {seed}: {complaint}"))
}

fn lower(source: &[u8], form: &Form) -> Result<String> {
    let module = Question::new("clang", &llvm("clang"))?.with(form.flags.join(" ")).with(source).ask_bytes(|| {
        let mut command = Command::new(llvm("clang"));
        command.args(form.flags).arg("-I").arg(csmith_include()).args(["-w", "-S", "-emit-llvm", "-o-", "-xc", "-"]);
        Ok(judge(&mut command, source).map(|output| output.stdout))
    })?;
    Ok(String::from_utf8(module.map_err(|complaint| anyhow!("clang refuses a csmith program: {complaint}"))?)?)
}

/// What the untouched module prints, if it ends in time.
fn expected_output(module: &str) -> Result<Option<String>> {
    let output = Question::new("expected output", &llvm("lli"))?.with(module).ask(|| {
        let run = run_llvm_within(module, SECONDS_BEFORE);
        match run.status {
            Status::Exited(0) => Ok(Ok(Some(run.stdout))),
            Status::TimedOut => Ok(Ok(None)),
            status => bail!("a csmith program fails before optimization ({status:?}): {}", run.stderr),
        }
    })?;
    output.map_err(|complaint| anyhow!(complaint))
}

/// Whether a module is valid, prints what is expected, and exits with success.
fn prints(module: &str, expected: &str) -> Result<Verdict> {
    if let Err(complaint) = verify(module)? {
        return Ok(Err(complaint));
    }
    Question::new("prints", &llvm("lli"))?.with(module).with(expected).ask(|| {
        let run = run_llvm_within(module, SECONDS_AFTER);
        Ok(match run.status {
            Status::Exited(0) if run.stdout == expected => Ok(()),
            Status::Exited(0) => Err(format!("error: the output differs\nbefore: {expected}after:  {}", run.stdout)),
            status => Err(format!("error: the program fails: {status:?}\n{}", run.stderr)),
        })
    })
}
