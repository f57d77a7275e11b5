//! The sections that run Numba programs: the simulator's speed and memory, and the wait for a first launch.

use std::collections::HashMap;
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use raddle_judges::judge;

use super::measure::Bench;
use super::table::{Row, Unit};
use crate::project::{root, show};
use crate::python::Package;
use crate::system::Clock;

/// A kernel of `tools/bench_simulator.py`, a size that takes Numba's simulator seconds, and one that takes ours as long.
const KERNELS: [(&str, u32, u32); 3] = [("matmul", 64, 512), ("reduction", 8192, 1 << 22), ("stencil", 128, 4096)];
const MEMORY_SIZE: u32 = 1 << 22;
const MEMORY_GRIDS: [u32; 2] = [400, 40_000];

/// The keys of `tools/bench_first_launch.py`, and their rows.
const STAGES: [(&str, &str); 5] = [
    ("whole", "the whole wait"),
    ("python", "of that, Numba's Python"),
    ("compiler", "of that, IR to PTX"),
    ("ptxas", "of that, ptxas in nvJitLink"),
    ("import", "before that, imports and the context"),
];
const PEERS: [(&str, &str); 2] = [("nvidia-lto", "libNVVM, Numba's default (LTO)"), ("nvidia", "libNVVM, lto=False")];

/// What a script printed.
type Figures = HashMap<String, f64>;

#[derive(Clone, Copy)]
enum Simulator {
    Checked,
    Unchecked,
    Numbas,
}

pub fn simulator(bench: &Bench, package: &Package) -> Result<()> {
    let options = bench.options;
    let launch = |simulator, kernel, numbers: &[u32]| {
        least(bench, simulate(package, simulator).arg(kernel).args(numbers.iter().map(u32::to_string)))
    };
    let clock = clock_name(options.clock);
    for (kernel, size, _) in KERNELS {
        let ours = launch(Simulator::Checked, kernel, &[size])?;
        let theirs = (!options.no_peer).then(|| launch(Simulator::Numbas, kernel, &[size])).transpose()?;
        let what = format!("simulator, {kernel} of {size}, {} threads, checks on", ours["threads"]);
        let row = Row::new(what, Unit::Seconds, ours[clock]);
        row.against("NUMBA_ENABLE_CUDASIM", theirs.map(|theirs| theirs[clock])).aiming_at(300.0).print(bench);
    }
    for (kernel, _, size) in KERNELS {
        let (on, off) = (launch(Simulator::Checked, kernel, &[size])?, launch(Simulator::Unchecked, kernel, &[size])?);
        let [rate_off, rate_on] = [&off, &on].map(|figures| figures["threads"] / figures[clock] / 1e6);
        let what = format!("simulator, {kernel} of {size}, checks off ({rate_off:.3} M threads/s; on: {rate_on:.3})");
        Row::new(what, Unit::Seconds, off[clock]).against("checks on", Some(on[clock])).print(bench);
    }
    let [few, many] = MEMORY_GRIDS.map(|blocks| launch(Simulator::Checked, "reduction", &[MEMORY_SIZE, blocks]));
    let (few, many) = (few?, many?);
    for (key, part) in [("growth", "growth in the launch"), ("peak", "whole process")] {
        let what = format!("simulator, peak memory, reduction of {MEMORY_SIZE} in {} blocks: {part}", MEMORY_GRIDS[0]);
        Row::new(what, Unit::Bytes, few[key]).against("100 times the blocks", Some(many[key])).print(bench);
    }
    Ok(())
}

fn simulate(package: &Package, simulator: Simulator) -> Command {
    let mut python = package.python();
    python.env("NUMBA_ENABLE_CUDASIM", "0");
    match simulator {
        Simulator::Checked => python.args(["-m", "raddle", "--simulate"]).env("RADDLE_CHECKS", "all"),
        Simulator::Unchecked => python.args(["-m", "raddle", "--simulate"]).env("RADDLE_CHECKS", "none"),
        Simulator::Numbas => python.env("NUMBA_ENABLE_CUDASIM", "1"),
    };
    python.arg(root().join("tools/bench_simulator.py"));
    python
}

pub fn first_launch(bench: &Bench, package: &Package) -> Result<()> {
    let options = bench.options;
    let script = root().join("tools/bench_first_launch.py");
    for size in ["small", "large"] {
        let wait =
            |compiler| least(bench, package.python().arg(&script).args([compiler, size, clock_name(options.clock)]));
        let ours = wait("raddle")?;
        let print = |peer, theirs: Option<Figures>| {
            for (key, stage) in STAGES {
                let row = Row::new(format!("first launch, {size} kernel: {stage}"), Unit::Seconds, ours[key]);
                row.against(peer, theirs.as_ref().map(|theirs| theirs[key])).print(bench);
            }
        };
        if options.no_peer {
            print("", None);
            continue;
        }
        for (compiler, peer) in PEERS {
            print(peer, Some(wait(compiler)?));
        }
    }
    Ok(())
}

fn clock_name(clock: Clock) -> &'static str {
    if clock == Clock::Wall { "wall" } else { "cpu" }
}

/// Runs a script once for each round, and keeps the least of each figure.
fn least(bench: &Bench, script: &mut Command) -> Result<Figures> {
    let mut least = Figures::new();
    for _ in 0..bench.options.rounds.get() {
        let output = judge(script, &[]).map_err(|complaint| anyhow!("`{}` failed: {complaint}", show(script)))?;
        let figures: Figures = serde_json::from_slice(&output.stdout).with_context(|| show(script))?;
        for (key, figure) in figures {
            least.entry(key).and_modify(|least| *least = least.min(figure)).or_insert(figure);
        }
    }
    Ok(least)
}
