//! Builds C for the host, and runs it.

pub mod csmith;
pub mod programs;
pub mod torture;

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;
use raddle_judges::{judge, llvm, pipe};

use crate::check::run_command;
use crate::memo::{Question, Verdict};
use crate::project::Compiler;

const LEVELS: [Level; 2] = [0, 2];
const LIBRARIES: [&str; 2] = ["-lm", "-latomic"];
const RUN_SECONDS: &str = "30";
/// The status with which `timeout` ends.
const TIMED_OUT: i32 = 124;

/// What follows `-O`.
type Level = u8;

/// How a program gets to run.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Route {
    /// Through `raddle cc` and the system's linker
    Objects,
    /// Through `raddle run`
    Memory,
    /// Through our LLVM IR, with clang as the assembler
    Llvm,
}

/// Where a program's way ended, from the least grave to the gravest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    /// raddle said what it lacks.
    Refused,
    /// raddle crashed or hung.
    Crashed,
    /// clang or the linker refused our output.
    Unbuilt,
    /// The program failed, or printed something else.
    Wrong,
}

struct Failure {
    stage: Stage,
    message: String,
}

/// Builds one program of some files, runs it, and returns what it prints.
fn build_and_run(
    compiler: &Compiler,
    sources: &[PathBuf],
    flags: &[String],
    level: Level,
    route: Route,
) -> Result<Result<String, Failure>> {
    let (folder, mut command) = (tempfile::tempdir()?, Command::new(&compiler.command));
    let verdict = match route {
        Route::Llvm => return through_llvm(compiler, sources, flags, level),
        Route::Objects => {
            command.args(["cc", "-w", &format!("-O{level}")]).args(flags).args(sources).args(LIBRARIES);
            if let Err(message) = run_command(command.arg("-o").arg(folder.path().join("program"))) {
                return Ok(Err(Failure::of_compiler(message)));
            }
            run(folder.path())?
        }
        Route::Memory => {
            let mut command = Command::new("timeout");
            command.arg(RUN_SECONDS).arg(&compiler.command).args(["run", "-w", "-lm", &format!("-O{level}")]);
            outcome(command.args(flags).args(sources).current_dir(&folder))?
        }
    };
    Ok(verdict.map_err(|message| match Failure::of_compiler(message) {
        failure if failure.message.contains("error: ") => failure,
        failure => Failure { stage: Stage::Wrong, ..failure },
    }))
}

/// A run that succeeded is remembered by the IR, so that only what has changed is built again.
fn through_llvm(
    compiler: &Compiler,
    sources: &[PathBuf],
    flags: &[String],
    level: Level,
) -> Result<Result<String, Failure>> {
    let modules = sources.iter().map(|source| to_ir(compiler, source, flags, level));
    let modules = match modules.collect::<Result<Vec<_>, _>>() {
        Ok(modules) => modules,
        Err(failure) => return Ok(Err(failure)),
    };
    let mut stage = Stage::Unbuilt;
    let verdict = modules.iter().fold(Question::new("host-run", &llvm("clang"))?, Question::with).ask(|| {
        let folder = tempfile::tempdir()?;
        let mut clang = Command::new(llvm("clang"));
        for (number, module) in modules.iter().enumerate() {
            let file = folder.path().join(format!("{number}.ll"));
            std::fs::write(&file, module)?;
            clang.arg(file);
        }
        if let Err(complaint) = link(clang.arg("-O0"), folder.path()) {
            return Ok(Err(complaint));
        }
        stage = Stage::Wrong;
        run(folder.path())
    })?;
    Ok(verdict.map_err(|message| Failure { stage, message }))
}

fn to_ir(compiler: &Compiler, source: &Path, flags: &[String], level: Level) -> Result<String, Failure> {
    let mut command = Command::new(&compiler.command);
    command.args(["compile", "-w", "--emit=llvm", "--threads=1", &format!("-O{level}")]).args(flags).arg(source);
    run_command(&command).map_err(Failure::of_compiler)
}

impl Failure {
    fn of_compiler(message: String) -> Self {
        let stage = match () {
            _ if ["panicked at", "raddle has a bug", "invalid IR"].iter().any(|sign| message.contains(sign)) => {
                Stage::Crashed
            }
            _ if message.contains("raddle: error: ") => Stage::Unbuilt,
            _ if message.contains(": error: ") => Stage::Refused,
            _ => Stage::Crashed,
        };
        Self { stage, message }
    }
}

/// Has a compiler that knows its inputs make `folder/program`.
fn link(compiler: &mut Command, folder: &Path) -> Verdict {
    judge(compiler.arg("-w").arg("-o").arg(folder.join("program")).args(LIBRARIES), &[]).map(drop)
}

/// Runs `folder/program` there, and returns what it prints.
fn run(folder: &Path) -> Result<Verdict<String>> {
    run_within(folder, RUN_SECONDS)
}

fn run_within(folder: &Path, seconds: &str) -> Result<Verdict<String>> {
    outcome(Command::new("timeout").args([seconds, "./program"]).current_dir(folder))
}

fn outcome(command: &mut Command) -> Result<Verdict<String>> {
    let output = pipe(command, &[])?;
    let said = String::from_utf8_lossy(&output.stderr);
    Ok(match (output.status.code(), output.status.signal()) {
        (Some(0), _) => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        (Some(TIMED_OUT), _) => Err("it does not end".to_owned()),
        (_, Some(libc::SIGABRT)) => Err(format!("it aborts\n{said}")),
        _ => Err(format!("it ends with {}\n{said}", output.status)),
    })
}

/// Prints the failures of each stage, the gravest last.
fn print_failures(failures: &[(String, Failure)]) {
    let headings = [
        (Stage::Refused, "Refused"),
        (Stage::Crashed, "Crashes and hangs of raddle"),
        (Stage::Unbuilt, "Output that does not link"),
        (Stage::Wrong, "Wrong results"),
    ];
    for (stage, heading) in headings {
        let there = failures.iter().filter(|(_, failure)| failure.stage == stage);
        crate::failures::print(heading, there.map(|(case, failure)| (&**case, &*failure.message)));
    }
}
