//! Keeps a library in a child process.
//!
//! A crash or a hang then costs one case instead of the run, and a measurement can have a fresh process
//! and an environment of its own. Requests and replies are lines of JSON.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::corpus::Job;
use crate::nvrtc;
use crate::nvvm::{self, Input};
use crate::system::{self, Elapsed};

/// A compilation that takes longer counts as a hang.
pub const SECONDS_LIMIT: u32 = 120;
const MEMORY_LIMIT: u64 = 8 << 30;

/// What became of a job.
#[derive(Serialize, Deserialize)]
pub struct Reply {
    /// The PTX, or why there is none.
    pub ptx: Result<String, String>,
    pub cost: Cost,
}

/// What a job took, measured inside the child.
#[derive(Default, Serialize, Deserialize)]
pub struct Cost {
    /// Loading the library. Only the first job of a process pays for it.
    pub load: Elapsed,
    /// From the creation of the program to its destruction.
    pub compile: Elapsed,
    /// The peak resident bytes of the process with the input in memory, before both.
    pub peak_before: u64,
    /// The same after both.
    pub peak_after: u64,
}

/// A library in a child process, which starts with the first job and again after a crash.
pub struct Worker {
    library: PathBuf,
    environment: Vec<(&'static str, &'static str)>,
    process: Option<Process>,
}

struct Process {
    child: Child,
    replies: BufReader<ChildStdout>,
    stderr: File,
}

impl Worker {
    pub fn new(library: &Path, environment: &[(&'static str, &'static str)]) -> Self {
        Self { library: library.to_owned(), environment: environment.to_vec(), process: None }
    }

    pub fn library(&self) -> &Path {
        &self.library
    }

    pub fn compile(&mut self, job: &Job) -> Result<Reply> {
        self.compile_within(job, SECONDS_LIMIT)
    }

    pub fn compile_within(&mut self, job: &Job, seconds: u32) -> Result<Reply> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => self.start()?,
        };
        // Only the last job's words belong to a crash.
        process.stderr.set_len(0)?;
        process.stderr.rewind()?;
        let request = serde_json::to_string(&(job, seconds))? + "\n";
        let sent = process.child.stdin.as_mut().context("the worker has no input")?.write_all(request.as_bytes());
        let mut line = String::new();
        process.replies.read_line(&mut line)?;
        if sent.is_err() || !line.ends_with('\n') {
            return Ok(Reply { ptx: Err(process.cause_of_death(seconds)?), cost: Cost::default() });
        }
        self.process = Some(process);
        serde_json::from_str(&line).with_context(|| format!("the library printed {:?}", line.lines().next()))
    }

    fn start(&self) -> Result<Process> {
        let stderr = tempfile::tempfile()?;
        let mut command = Command::new("/proc/self/exe");
        command.arg("worker").arg(&self.library).envs(self.environment.iter().copied());
        // A backtrace for each of a thousand failing cases would take longer than the run.
        command.env("RUST_BACKTRACE", "0").env("RADDLE_LIBDEVICE", raddle_judges::libdevice());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.try_clone()?).spawn()?;
        let replies = BufReader::new(child.stdout.take().context("the worker has no output")?);
        Ok(Process { child, replies, stderr })
    }
}

impl Process {
    fn cause_of_death(&mut self, seconds: u32) -> Result<String> {
        let status = self.child.wait()?;
        if status.signal() == Some(libc::SIGALRM) {
            return Ok(format!("error: no result within {seconds} seconds"));
        }
        let mut last_words = Vec::new();
        self.stderr.rewind()?;
        self.stderr.read_to_end(&mut last_words)?;
        Ok(format!("error: the process died ({status})\n{}", String::from_utf8_lossy(&last_words).trim()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Waiting closes the child's input, at whose end it exits.
        let _ = self.child.wait();
    }
}

/// A library with one of NVIDIA's interfaces.
enum Library {
    Nvvm(nvvm::Library),
    Nvrtc(nvrtc::Library),
}

impl Library {
    fn load(path: &Path, job: &Job) -> Result<Self> {
        if job.is_for_nvrtc() {
            nvrtc::Library::load(path).map(Self::Nvrtc)
        } else {
            nvvm::Library::load(path).map(Self::Nvvm)
        }
    }

    fn compile(&self, input: &Input, libdevice: &[u8]) -> Result<Vec<u8>, String> {
        match self {
            Self::Nvvm(library) => library.compile(input, libdevice),
            Self::Nvrtc(library) => library.compile(input),
        }
    }
}

/// The child's side: answers requests until its input ends.
pub fn serve(path: &Path) -> Result<()> {
    system::limit_memory(MEMORY_LIMIT);
    let libdevice = nvvm::read_libdevice()?;
    let mut loaded = None;
    for request in io::stdin().lines() {
        let (job, seconds): (Job, u32) = serde_json::from_str(&request?)?;
        let input = Input::read(&job)?;
        let peak_before = system::peak_memory()?;
        system::set_alarm(seconds);
        let (library, load) = system::time(|| loaded.take().map_or_else(|| Library::load(path, &job), Ok));
        let library = loaded.insert(library?);
        let (ptx, compile) = system::time(|| library.compile(&input, &libdevice));
        system::set_alarm(0);
        let cost = Cost { load, compile, peak_before, peak_after: system::peak_memory()? };
        let ptx = ptx.and_then(|ptx| String::from_utf8(ptx).map_err(|_| "error: the PTX is not UTF-8".to_owned()));
        println!("{}", serde_json::to_string(&Reply { ptx, cost })?);
    }
    Ok(())
}
