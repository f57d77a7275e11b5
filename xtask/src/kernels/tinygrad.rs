//! `cargo xtask tinygrad`: compiles tinygrad's kernels through our libnvrtc, and runs them beside NVRTC's PTX.

use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use serde::Deserialize;

use super::compare;
use super::launch::{Argument, Launch, output};
use super::tensor::{Element, Tensor, between};
use super::version::{self, Loaded, Written};
use crate::corpus::{Case, Set};
use crate::driver::Driver;
use crate::failures;
use crate::memo::Verdict;
use crate::project::{Build, read, write_output};
use crate::ptxas::{self, Effort};
use crate::reference::Reference;
use crate::worker::Worker;

/// The floats of each launch. Signs exercise comparisons, and positive numbers keep logarithms and roots finite.
const INPUTS: [Range<f64>; 2] = [-2.0..2.0, 0.25..1.0];
/// The integers are labels and indices, which kernels compare with counters.
const INTEGERS: Range<f64> = 0.0..10.0;
/// A buffer repeats so many random values. It is a prime, so that no stride meets the period.
const PERIOD: usize = 8191;
/// A launch that would take more warp instructions loses blocks, unless whole grids are wanted.
const BUDGET: u64 = 250_000;

#[derive(Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    pub common: super::Options,
    /// Run every block of the longest kernels too
    #[arg(long)]
    pub whole_grids: bool,
}

impl Options {
    pub fn slice(build: Build) -> Self {
        Self { common: super::Options::slice(build), whole_grids: false }
    }
}

/// A launch, as `tools/tinygrad_cuda.py` records it.
#[derive(Deserialize)]
struct Recorded {
    kernel: String,
    grid: Vec<usize>,
    block: Option<Vec<usize>>,
    buffers: Vec<Buffer>,
}

#[derive(Deserialize)]
struct Buffer {
    element: String,
    length: usize,
    is_written: bool,
}

/// The steps that a kernel must pass, in order.
const STEPS: [&str; 3] = ["compile", "assemble", "give NVRTC's results"];

struct Passed {
    /// The largest, from NVRTC's results.
    distance: f64,
    has_whole_grid: bool,
}

/// An error has the step that failed, and why.
type Outcome = Result<Passed, (usize, String)>;

/// Runs them through a driver, or else in the simulator.
pub fn run(Options { common: options, whole_grids }: &Options, driver: Option<&Driver>) -> Result<()> {
    let (compiler, cases) = (options.build.finish()?, options.selection.cases(Set::Tinygrad)?);
    ensure!(!cases.is_empty(), "no kernel matches");
    let new_compilers = || (Worker::new(&compiler.library_for(Set::Tinygrad), &[]), Reference::new());
    let outcomes = options.pool.map("tinygrad", &cases, new_compilers, |(ours, reference), case| {
        let ours = match ours.compile(&case.job)?.ptx {
            Ok(ptx) => ptx,
            Err(log) => return Ok(Err((0, log))),
        };
        if let Err(complaint) = ptxas::assemble(&ours, Effort::Full)? {
            return Ok(Err((1, complaint)));
        }
        let (mut launches, theirs) = (launches(case)?, reference.ptx(Set::Tinygrad, case)?);
        let has_whole_grid = *whole_grids || fit_to_budget(&mut launches, &theirs)?;
        let passed =
            run_both(case, &launches, [&ours, &theirs], driver).map(|distance| Passed { distance, has_whole_grid });
        Ok(passed.map_err(|error| (2, format!("{error:#}"))))
    })?;
    report(&cases, &outcomes, options.selection.caveat())
}

pub(super) fn launches(case: &Case) -> Result<Vec<Launch>> {
    let recorded: Recorded = serde_json::from_slice(&read(&case.job.modules[0].with_extension("json"))?)?;
    let Recorded { kernel, grid, block, buffers } = &recorded;
    fastrand::seed(twox_hash::XxHash3_64::oneshot(case.name.as_bytes()));
    let launch = |floats: Range<f64>| {
        let arguments = buffers.iter().map(|buffer| buffer.argument(floats.clone())).collect::<Result<_>>()?;
        Ok(Launch::new(&case.name, kernel.clone(), grid, block.as_deref().unwrap_or_default(), arguments))
    };
    INPUTS.into_iter().map(launch).collect()
}

/// Halves the longest side of the grid while that is over the budget, and returns whether it is still whole.
///
/// tinygrad's blocks are independent, and all do about the same work, which one block of NVIDIA's PTX shows.
fn fit_to_budget(launches: &mut [Launch], ptx: &str) -> Result<bool> {
    let whole = std::mem::replace(&mut launches[0].grid, [1; 3]);
    let (_, profile) = Loaded::new("nvidia", ptx)?.profile(&launches[0])?;
    let most_blocks = (BUDGET / profile.iter().map(|line| line.counters.instructions).sum::<u64>()).max(1);
    let mut grid = whole;
    while u64::from(grid.iter().product::<u32>()) > most_blocks {
        grid.iter_mut().max().into_iter().for_each(|side| *side = side.div_ceil(2));
    }
    launches.iter_mut().for_each(|launch| launch.grid = grid);
    Ok(grid == whole)
}

impl Buffer {
    /// An output starts with values too, since a kernel may update it in place.
    fn argument(&self, floats: Range<f64>) -> Result<Argument> {
        let (element, range) = match &*self.element {
            "float" => (Element::F32, floats),
            "half" => (Element::F16, floats),
            "__bf16" => (Element::Bf16, floats),
            "bool" => (Element::U8, 0.0..2.0),
            "unsigned char" | "signed char" => (Element::U8, INTEGERS),
            "short" | "unsigned short" => (Element::I16, INTEGERS),
            "int" => (Element::I32, INTEGERS),
            "unsigned int" => (Element::U32, 0.0..f64::from(u32::MAX)),
            "long" | "unsigned long" => (Element::I64, INTEGERS),
            other => bail!("a buffer has the unknown type {other}"),
        };
        let mut bytes = between(element, self.length.min(PERIOD), range).bytes.repeat(self.length.div_ceil(PERIOD));
        bytes.truncate(self.length * element.size());
        let contents = Tensor { bytes, values: Vec::new() };
        Ok(if self.is_written { output(element, self.length).starting_from(&contents).into() } else { contents.into() })
    }
}

/// The largest distance between the two versions' outputs. Both PTX files stay, because faults name their lines.
fn run_both(case: &Case, launches: &[Launch], [ours, theirs]: [&str; 2], driver: Option<&Driver>) -> Result<f64> {
    let run = |name: &str, ptx: &str| {
        let file = write_output(&format!("tinygrad/{}-{name}.ptx", case.name), ptx)?;
        let runs = version::run(&file.to_string_lossy(), ptx, launches, driver)?;
        runs.into_iter().collect::<Result<Vec<_>>>().with_context(|| name.to_owned())
    };
    let (theirs, ours) = (run("nvidia", theirs)?, run("raddle", ours)?);
    ensure!(theirs.iter().flatten().any(has_new_numbers), "no launch writes a finite number, which proves nothing");
    let outputs = launches.iter().flat_map(|launch| &launch.arguments).filter_map(|argument| match argument {
        Argument::Output(output) => Some(output),
        _ => None,
    });
    let pairs = ours.iter().flatten().zip(theirs.iter().flatten());
    let mut distances = outputs.zip(pairs).map(|(output, (ours, theirs))| distance(ours, theirs, output.tolerance));
    distances.try_fold(0.0, |largest, distance| Ok(distance.map_err(|said| anyhow!(said))?.max(largest)))
}

fn has_new_numbers(Written { before, after }: &Written) -> bool {
    before.values.iter().zip(&after.values).any(|(before, after)| after.is_finite() && before != after)
}

/// Random inputs make infinities and NaNs. Those must be in the same places, and the rest within the tolerance.
fn distance(ours: &Written, theirs: &Written, tolerance: f64) -> Verdict<f64> {
    let (ours, theirs) = (&ours.after, &theirs.after);
    if ours.bytes == theirs.bytes {
        return Ok(0.0);
    }
    let is_alike = |ours: f64, theirs: f64| theirs.is_finite() || ours == theirs || ours.is_nan() && theirs.is_nan();
    let pairs = || ours.values.iter().copied().zip(theirs.values.iter().copied());
    if let Some((index, (ours, theirs))) = pairs().enumerate().find(|&(_, (ours, theirs))| !is_alike(ours, theirs)) {
        return Err(format!("element {index} is {ours}, not {theirs}"));
    }
    let finite = pairs().map(|(ours, theirs)| if theirs.is_finite() { (ours, theirs) } else { (0.0, 0.0) });
    match finite.unzip::<_, _, Vec<_>, Vec<_>>() {
        _ if tolerance == 0.0 => Err("the bits differ".to_owned()),
        (ours, theirs) if ours == theirs => Ok(0.0),
        (ours, theirs) => compare::distance(&ours, &theirs, tolerance),
    }
}

fn report(cases: &[Case], outcomes: &[Outcome], caveat: &str) -> Result<()> {
    let (mut left, mut counts) = (cases.len(), Vec::new());
    for (step, name) in STEPS.iter().enumerate() {
        let failed = cases.iter().zip(outcomes).filter_map(|(case, outcome)| match outcome {
            Err((at, message)) if *at == step => Some((&*case.name, &**message)),
            _ => None,
        });
        left -= failed.clone().count();
        counts.push(format!("{left} {name}"));
        failures::print(&format!("Kernels that do not {name}"), failed);
    }
    let equal = outcomes.iter().flatten().filter(|passed| passed.distance == 0.0).count();
    println!("Of {} kernels, {}: {equal} with no difference at all.{caveat}", cases.len(), counts.join(", "));
    match outcomes.iter().flatten().filter(|passed| !passed.has_whole_grid).count() {
        0 => {}
        cut => println!("{cut} of them ran on a part of their grid: --whole-grids runs it all."),
    }
    ensure!(left == cases.len(), "{} kernels failed", cases.len() - left);
    Ok(())
}

#[test]
fn infinities_must_agree_and_do_not_hide_a_difference() {
    let written =
        |values: [f64; 3]| Written { before: Tensor::new(Element::F32, []), after: Tensor::new(Element::F32, values) };
    let theirs = written([1.0, f64::INFINITY, f64::NAN]);
    assert_eq!(distance(&written([1.25, f64::INFINITY, f64::NAN]), &theirs, 0.25), Ok(0.25));
    for wrong in [[1.5, f64::INFINITY, f64::NAN], [1.0, 2.0, f64::NAN], [f64::NAN, f64::INFINITY, f64::NAN]] {
        assert!(distance(&written(wrong), &theirs, 0.25).is_err());
    }
}
