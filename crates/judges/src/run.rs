//! Asks the judges for their verdicts.

use std::io::{self, Write};
use std::process::{Command, Output, Stdio};
use std::thread;

use crate::{llvm, ptxas};

/// The oldest GPU that the pinned ptxas makes code for.
const OLDEST_SM: u32 = 75;

/// External functions that ptxas resolves by itself.
const SYSTEM_CALLS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

/// How long [`run_llvm`] lets a program run.
const RUN_SECONDS: u32 = 20;

/// Runs ptxas on a module. The error is what ptxas said.
pub fn assemble(ptx: &str) -> Result<(), String> {
    judge(&mut ptxas_command(ptx), ptx.as_bytes()).map(drop)
}

/// The ptxas command that suits a module. It reads standard input and writes the cubin to standard output.
pub fn ptxas_command(ptx: &str) -> Command {
    let mut command = Command::new(ptxas());
    command.args(ptxas_arguments(ptx)).args(["-o", "/proc/self/fd/1", "-"]);
    command
}

/// The arguments that make ptxas compile all of a module for the module's own `.target`.
///
/// A module that refers to another, or has no kernel to keep its functions alive, needs `-c`.
pub fn ptxas_arguments(ptx: &str) -> Vec<String> {
    let lines = || ptx.lines().map(str::trim_start).filter(|line| line.starts_with('.'));
    let number = |sm: &str| sm.strip_prefix("sm_")?.trim_end_matches(['a', 'f']).parse::<u32>().ok();
    let target = lines()
        .find_map(|line| words(line.strip_prefix(".target")?).find(|word| word.starts_with("sm_")))
        .filter(|sm| number(sm) >= Some(OLDEST_SM));
    let mut arguments = vec![target.map_or(format!("-arch=sm_{OLDEST_SM}"), |sm| format!("-arch={sm}"))];

    let has_kernel = lines().any(|line| words(line).any(|word| word == ".entry"));
    let is_resolved = |line| words(line).any(|word| word == ".shared" || SYSTEM_CALLS.contains(&word));
    if !has_kernel || lines().any(|line| line.starts_with(".extern") && !is_resolved(line)) {
        arguments.push("-c".to_owned());
    }
    arguments
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '\t', ',', '(', ')', ';'])
}

/// Runs LLVM's verifier on a module. The error is what LLVM said.
///
/// Invalid debug information counts as an error, although LLVM itself only warns and drops it.
pub fn verify_llvm(text: &str) -> Result<(), String> {
    let mut command = Command::new(llvm("opt"));
    let output = judge(command.args(["-passes=verify", "-disable-output"]), text.as_bytes())?;
    let warnings = String::from_utf8_lossy(&output.stderr);
    if warnings.contains("ignoring invalid debug info") { Err(warnings.into_owned()) } else { Ok(()) }
}

/// A module's bitcode, as llvm-as writes it. Panics if LLVM refuses the text.
pub fn to_bitcode(text: &str) -> Vec<u8> {
    let output = judge(Command::new(llvm("llvm-as")).args(["-o", "-"]), text.as_bytes());
    output.unwrap_or_else(|message| panic!("llvm-as refused the module: {message}")).stdout
}

/// What a program did. Two runs are equal when their output and status are.
#[derive(Debug, Clone)]
pub struct Run {
    /// What it printed.
    pub stdout: String,
    /// What it, or lli, complained of.
    pub stderr: String,
    /// How it ended.
    pub status: Status,
}

impl PartialEq for Run {
    fn eq(&self, other: &Self) -> bool {
        self.stdout == other.stdout && self.status == other.status
    }
}

/// How a program ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// It exited with this status. lli exits with 1 when it refuses a module.
    Exited(i32),
    /// A signal ended it.
    Crashed,
    /// It ran past its time limit.
    TimedOut,
}

/// Runs the `main` of a host module with lli.
pub fn run_llvm(text: &str) -> Run {
    run_llvm_within(text, RUN_SECONDS)
}

/// Like [`run_llvm`], with a time limit of the caller's choice.
pub fn run_llvm_within(text: &str, seconds: u32) -> Run {
    let mut command = Command::new("timeout");
    command.arg(seconds.to_string()).arg(llvm("lli")).args(["-O0", "-"]);
    let output = pipe(&mut command, text.as_bytes()).expect("cannot start `timeout`");
    let status = match output.status.code() {
        Some(124) => Status::TimedOut,
        Some(code) => Status::Exited(code),
        None => Status::Crashed,
    };
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Run { stdout: text(&output.stdout), stderr: text(&output.stderr), status }
}

/// Runs a command on `input`. The error is what it said when it failed.
pub fn judge(command: &mut Command, input: &[u8]) -> Result<Output, String> {
    let output = pipe(command, input).unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    if output.status.success() {
        return Ok(output);
    }
    let message = String::from_utf8_lossy(&output.stderr);
    Err(if message.trim().is_empty() { output.status.to_string() } else { message.into_owned() })
}

/// Runs a command with `input` as its standard input, and collects its output.
pub fn pipe(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let mut stdin = child.stdin.take().expect("standard input is piped");
    thread::scope(|scope| {
        // A tool may stop reading at its first error. Its exit status says so.
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output()
    })
}
