//! What the operating system knows of this process: time, memory and limits.

#![allow(unsafe_code)]

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

/// A way to count time.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Clock {
    /// What a user waits for
    Wall,
    /// User and system time of all threads: steadier on a busy machine
    Cpu,
}

/// How many seconds something took, by both clocks.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Elapsed {
    wall: f64,
    cpu: f64,
}

impl Elapsed {
    pub fn by(self, clock: Clock) -> f64 {
        match clock {
            Clock::Wall => self.wall,
            Clock::Cpu => self.cpu,
        }
    }
}

/// Times some work, with the child processes that it waits for.
pub fn time<T>(work: impl FnOnce() -> T) -> (T, Elapsed) {
    let (cpu, start) = (cpu_seconds(), Instant::now());
    let result = work();
    (result, Elapsed { wall: start.elapsed().as_secs_f64(), cpu: cpu_seconds() - cpu })
}

fn cpu_seconds() -> f64 {
    // SAFETY: both structures are plain integers, and each call writes only the one that it is given.
    let (own, children) = unsafe {
        let (mut own, mut children): (libc::timespec, libc::rusage) = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut own);
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut children);
        (own, children)
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6;
    own.tv_sec as f64 + own.tv_nsec as f64 * 1e-9 + seconds(children.ru_utime) + seconds(children.ru_stime)
}

/// The most bytes that this process has had resident.
pub fn peak_memory() -> Result<u64> {
    // Unlike getrusage's figure, this one does not start from the parent's.
    Ok(field("/proc/self/status", "VmHWM")?.trim_end_matches(" kB").parse::<u64>()? * 1024)
}

/// Runs a command, and gives the most bytes that it or any process of its own had resident.
pub fn peak_memory_of(command: &mut std::process::Command) -> Result<u64> {
    let id = command.spawn()?.id() as libc::pid_t;
    // SAFETY: the structure is plain integers, and the call writes only it and the status.
    let (status, usage) = unsafe {
        let (mut status, mut usage): (libc::c_int, libc::rusage) = (-1, std::mem::zeroed());
        libc::wait4(id, &mut status, 0, &mut usage);
        (status, usage)
    };
    anyhow::ensure!(status == 0, "`{}` failed", crate::project::show(command));
    Ok(usage.ru_maxrss as u64 * 1024)
}

/// The processor's name.
pub fn processor() -> String {
    field("/proc/cpuinfo", "model name").unwrap_or_else(|_| std::env::consts::ARCH.to_owned())
}

fn field(file: &str, name: &str) -> Result<String> {
    let text = fs::read_to_string(file)?;
    let line = text.lines().find_map(|line| line.strip_prefix(name)?.trim_start().strip_prefix(':'));
    Ok(line.with_context(|| format!("{file} has no {name}"))?.trim().to_owned())
}

/// How many threads can run at once.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn is_root() -> bool {
    // SAFETY: the call has no preconditions.
    unsafe { libc::geteuid() == 0 }
}

/// Has SIGALRM end this process in so many seconds. Zero calls that off.
pub fn set_alarm(seconds: u32) {
    // SAFETY: the call has no preconditions.
    unsafe { libc::alarm(seconds) };
}

/// Makes allocations fail past so many bytes. A lower limit that is already in force stays.
pub fn limit_memory(bytes: u64) {
    // SAFETY: the call only reads the structure.
    unsafe { libc::setrlimit(libc::RLIMIT_DATA, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes }) };
}
