//! Builds C for the host, with raddle as the compiler and clang as the assembler, and runs it.

pub mod programs;
pub mod torture;

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use raddle_judges::{judge, llvm, pipe};

use crate::check::run_command;
use crate::corpus::Level;
use crate::memo::{Question, Verdict};
use crate::project::Compiler;

const LEVELS: [Level; 2] = [Level::Off, Level::Full];
const LIBRARIES: [&str; 2] = ["-lm", "-latomic"];
const RUN_SECONDS: u32 = 30;
/// The status with which `timeout` ends.
const TIMED_OUT: i32 = 124;

/// Where a program's way ended, from the least grave to the gravest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    /// raddle said what it lacks.
    Refused,
    /// raddle crashed or hung.
    Crashed,
    /// clang or the linker refused our IR.
    Unbuilt,
    /// The program failed, or printed something else.
    Wrong,
}

struct Failure {
    stage: Stage,
    message: String,
}

/// Compiles each file to IR, builds one program of them all, runs it, and returns what it prints.
///
/// A run that succeeded is remembered by the IR, so that only what has changed is built again.
fn build_and_run(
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
    run_command(&command).map_err(|message| {
        let is_bug = ["panicked at", "raddle has a bug", "invalid IR"].iter().any(|sign| message.contains(sign));
        let is_refusal = !is_bug && message.contains(": error: ");
        Failure { stage: if is_refusal { Stage::Refused } else { Stage::Crashed }, message }
    })
}

/// Has a compiler that knows its inputs make `folder/program`.
fn link(compiler: &mut Command, folder: &Path) -> Verdict {
    judge(compiler.arg("-w").arg("-o").arg(folder.join("program")).args(LIBRARIES), &[]).map(drop)
}

/// Runs `folder/program` there, and returns what it prints.
fn run(folder: &Path) -> Result<Verdict<String>> {
    let mut command = Command::new("timeout");
    let output = pipe(command.arg(RUN_SECONDS.to_string()).arg("./program").current_dir(folder), &[])?;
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
        (Stage::Unbuilt, "IR that does not build"),
        (Stage::Wrong, "Wrong results"),
    ];
    for (stage, heading) in headings {
        let there = failures.iter().filter(|(_, failure)| failure.stage == stage);
        crate::failures::print(heading, there.map(|(case, failure)| (&**case, &*failure.message)));
    }
}
