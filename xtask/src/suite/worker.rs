//! A Python process that runs test modules. A crash or a hang fails one test, and a new process takes up the rest.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{Compiler, Device, Options, Outcome, Results, Verdict};
use crate::project::{root, word};
use crate::python::Package;

pub const SCRIPT: &str = "tools/numba_suite.py";
/// How much of a dead process's output explains its death.
const LAST_LINES: usize = 60;

#[derive(Clone, Serialize)]
pub struct Request {
    pub module: String,
    pub compiler: Compiler,
    /// Whether the checkers are on. A GPU has none.
    pub checks: Option<bool>,
    /// What `RADDLE_NVVM_OPTIONS` holds, unless this is empty.
    pub switches: String,
    /// The tests to run. None means all.
    pub only: Vec<String>,
    /// The tests to leave out.
    pub done: Vec<String>,
}

#[derive(Deserialize)]
enum Event {
    Started(String),
    Finished(String, Outcome),
    Done,
}

pub struct Worker<'a> {
    package: &'a Package,
    options: &'a Options,
    process: Option<Process>,
}

struct Process {
    child: Child,
    events: BufReader<ChildStdout>,
    /// Its working folder, with its output in `log`.
    folder: TempDir,
}

impl<'a> Worker<'a> {
    pub fn new(package: &'a Package, options: &'a Options) -> Self {
        Self { package, options, process: None }
    }

    pub fn run(&mut self, mut request: Request) -> Result<Results> {
        let mut results = Results::new();
        loop {
            let mut process = self.process.take().map_or_else(|| self.start(), Ok)?;
            let Some(test) = process.serve(&request, &mut results)? else {
                self.process = Some(process);
                return Ok(results);
            };
            let messages = vec![process.obituary()?];
            results.insert(test.clone(), Outcome { verdict: Verdict::Failed, messages, seconds: 0.0, unchecked: None });
            if test == request.module {
                return Ok(results);
            }
            request.done = results.keys().cloned().collect();
        }
    }

    fn start(&self) -> Result<Process> {
        let folder = tempfile::tempdir()?;
        let mut python = self.package.python();
        python.args(["-m", "raddle", "--compiler", &word(self.options.compiler)]);
        python.args((self.options.device == Device::Simulator).then_some("--simulate")).arg(root().join(SCRIPT));
        python.current_dir(&folder).env("PYTHONHASHSEED", "0").env_remove("PYTHONOPTIMIZE");
        python.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(folder.path().join("log"))?);
        let mut child = python.spawn().context("cannot start Python")?;
        Ok(Process { events: BufReader::new(child.stdout.take().expect("it is piped")), child, folder })
    }
}

impl Process {
    /// Collects a request's results. If the process dies, returns the test that it was in, or else the module.
    fn serve(&mut self, request: &Request, results: &mut Results) -> Result<Option<String>> {
        // If this fails the process is dead, which reading will show.
        let _ = writeln!(self.child.stdin.as_ref().expect("it is piped"), "{}", serde_json::to_string(request)?);
        let mut running = None;
        for line in (&mut self.events).lines() {
            match serde_json::from_str(&line?)? {
                Event::Started(test) => running = Some(test),
                Event::Finished(test, outcome) => {
                    results.insert(test, outcome);
                    running = None;
                }
                Event::Done => return Ok(None),
            }
        }
        Ok(running.or_else(|| Some(request.module.clone())))
    }

    fn obituary(&mut self) -> Result<String> {
        let status = self.child.wait()?;
        let log = fs::read(self.folder.path().join("log"))?;
        let log = String::from_utf8_lossy(&log);
        let last = Vec::from_iter(log.lines().skip(log.lines().count().saturating_sub(LAST_LINES)));
        Ok(format!("{}\nE   the worker ended with {status}", last.join("\n")))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // This closes its input first, which tells it to end.
        let _ = self.child.wait();
    }
}
