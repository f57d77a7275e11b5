//! Tests of the whole compiler, through its library and its command.

mod abi;
mod aliases;
mod cc;
mod command;
mod cuda_library;
mod dialects;
mod evaluation;
mod languages;
mod launch;
mod library;
mod manager;
mod numbering;
mod passes;
mod random_loops;
mod random_pointers;
mod random_programs;
mod random_redundancy;
mod remarks;
mod source;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use raddle::internal::Tuning;
use raddle::{Emit, Options, Program};
use raddle_opt::Pipeline;

/// A module after `pipeline`, which is verified after each pass.
fn optimize(text: &str, pipeline: &str) -> String {
    let mut tuning = Tuning { pipeline: Some(Pipeline::parse(pipeline).unwrap()), ..Tuning::default() };
    tuning.switches.verify_each = true;
    let mut options = Options::default();
    (options.emit, options.arch) = (Emit::Llvm, "sm_90".parse().unwrap());
    program(text)
        .compile_with(&options, &mut tuning)
        .unwrap_or_else(|error| panic!("{pipeline}: {error}\n{text}"))
        .into_text()
}

fn program(text: impl Into<Vec<u8>>) -> Program {
    let mut program = Program::new();
    program.add_module("test.ll", text);
    program
}

fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name)
}

fn raddle() -> Command {
    Command::new(env!("CARGO_BIN_EXE_raddle"))
}

/// The exit status, the standard output and the standard error of a command.
fn outcome(command: &mut Command) -> (i32, String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    (status.code().expect("no signal ended it"), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}
