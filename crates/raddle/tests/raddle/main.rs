//! Tests of the whole compiler, through its library and its command.

mod abi;
mod aliases;
mod cc;
mod command;
mod cuda_library;
mod debugger;
mod dialects;
mod evaluation;
mod failures;
mod languages;
mod launch;
mod library;
mod lisp;
mod manager;
mod numbering;
mod nvcc;
mod passes;
mod profiles;
mod query;
mod random_loops;
mod random_nests;
mod random_pointers;
mod random_programs;
mod random_redundancy;
mod random_vectors;
mod remarks;
mod sanitizers;
mod source;
mod views;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use raddle::internal::Tuning;
use raddle::{Emit, Options, Program};
use raddle_opt::Pipeline;
use tempfile::TempDir;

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

/// A folder to run shell lines in, where `raddle` is ours.
struct Shell(TempDir);

impl Shell {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        for name in ["raddle", "raddle-cc", "raddle-nvcc"] {
            std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_raddle"), folder.path().join(name)).unwrap();
        }
        Self(folder)
    }

    fn attempt(&self, line: &str) -> (i32, String, String) {
        let path = format!("{}:{}", self.0.path().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command.env("VIRTUAL_ENV", raddle_judges::venv()).env("XDG_CACHE_HOME", self.0.path().join(".cache"));
        outcome(command.args(["-c", line]).current_dir(&self.0).env("PATH", path))
    }

    fn run(&self, line: &str) -> String {
        let (status, output, messages) = self.attempt(line);
        assert_eq!((status, &*messages), (0, ""), "{line}\n{output}");
        output
    }
}
