//! Runs launches from one compiler's PTX for a case.

use anyhow::{Result, anyhow, bail, ensure};
use raddle_sim::{Checks, Device, FaultKind, Kernel, LineProfile, Module, Outcome, Program, Signature};

use super::launch::{Argument, Launch};
use super::tensor::{Element, Tensor};
use crate::driver::{self, Driver};
use crate::names::demangle;
use crate::simulate::simulate;

/// The outputs of a launch, or what went wrong.
pub type Run = Result<Vec<Written>>;

/// An output, around a launch.
pub struct Written {
    pub before: Tensor,
    pub after: Tensor,
}

/// Runs each launch through a driver, or else in the simulator. `file` is what faults call the PTX.
pub fn run(file: &str, ptx: &str, launches: &[Launch], driver: Option<&Driver>) -> Result<Vec<Run>> {
    let loaded = Loaded::new(file, ptx)?;
    let module = driver.map(|driver| driver.module(ptx)).transpose().map_err(|said| anyhow!(said))?;
    let run = |launch: &Launch| {
        let simulation = loaded.prepare(launch)?;
        let after = match &module {
            Some(module) => module.run_as(&simulation.call, launch.is_cooperative).map_err(|said| anyhow!(said))?,
            None => simulation.run()?,
        };
        outputs(launch, simulation.call.buffers, after)
    };
    Ok(launches.iter().map(run).collect())
}

/// A module in the simulator.
pub struct Loaded {
    device: Device,
    program: Program,
    /// Each kernel's name, demangled and as it is.
    names: Vec<(String, String)>,
}

impl Loaded {
    pub fn new(file: &str, ptx: &str) -> Result<Self> {
        let device = Device::new();
        let program = device.load(&[Module { name: file, text: ptx }])?;
        let mangled: Vec<String> = program.kernel_names().map(str::to_owned).collect();
        Ok(Self { names: demangle(&mangled)?.into_iter().zip(mangled).collect(), device, program })
    }

    /// Runs a launch with no checkers. Returns its kernel's name in the PTX, and the counters of each line.
    pub fn profile(&self, launch: &Launch) -> Result<(String, Vec<LineProfile>)> {
        let simulation = self.prepare(launch)?;
        match simulation.run_with(Checks::NONE, true)?.0 {
            Outcome { fault: Some(fault), .. } => bail!("{fault}"),
            Outcome { profile, .. } => Ok((simulation.call.kernel, profile)),
        }
    }

    /// A launch as a driver takes it.
    pub fn call(&self, launch: &Launch) -> Result<driver::Launch> {
        Ok(self.prepare(launch)?.call)
    }

    fn prepare<'a>(&'a self, launch: &'a Launch) -> Result<Simulation<'a>> {
        let found: Vec<_> = self.names.iter().filter(|(demangled, _)| is_named(demangled, &launch.kernel)).collect();
        let [(_, name)] = found[..] else { bail!("{} kernels have this name", found.len()) };
        let kernel = self.program.kernel(name)?;
        Ok(Simulation { device: &self.device, call: lay_out(launch, kernel.signature())?, kernel, launch })
    }
}

fn is_named(demangled: &str, pattern: &str) -> bool {
    let mut pieces = pattern.split('*');
    let start = demangled.trim_start_matches("void ").strip_prefix(pieces.next().unwrap_or_default());
    let rest = start.and_then(|start| pieces.try_fold(start, |rest, piece| Some(rest.split_once(piece)?.1)));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('(') || pattern.ends_with('*'))
}

/// Turns the arguments into bytes and buffers. Uninitialized memory is zeros here, as it is in the simulator.
fn lay_out(launch: &Launch, signature: &Signature) -> Result<driver::Launch> {
    let count = signature.parameters.len();
    ensure!(launch.arguments.len() == count, "the kernel has {count} parameters, not {}", launch.arguments.len());
    let (mut buffers, mut arguments) = (Vec::new(), Vec::new());
    for (number, (argument, parameter)) in launch.arguments.iter().zip(&signature.parameters).enumerate() {
        let bytes = match argument {
            Argument::Integer(number) => number.to_le_bytes().into_iter().take(parameter.size).collect(),
            Argument::Float(number) => if parameter.size == 8 { Element::F64 } else { Element::F32 }.encode(*number),
            Argument::Bytes(bytes) | Argument::Input(bytes) => bytes.clone(),
            Argument::Scratch(size) => vec![0; *size],
            Argument::Output(output) => output.initial.clone().unwrap_or(vec![0; output.count * output.element.size()]),
        };
        let size = if argument.is_array() { size_of::<u64>() } else { bytes.len() };
        ensure!(size == parameter.size, "parameter {number} has {} bytes, not {size}", parameter.size);
        if argument.is_array() {
            arguments.push(driver::Argument::Buffer(buffers.len()));
            buffers.push(bytes);
        } else {
            arguments.push(driver::Argument::Bytes(bytes));
        }
    }
    let (kernel, shared_bytes) = (signature.name.clone(), launch.shared_bytes as u32);
    Ok(driver::Launch { kernel, grid: launch.grid, block: launch.block, shared_bytes, buffers, arguments })
}

struct Simulation<'a> {
    device: &'a Device,
    kernel: Kernel,
    launch: &'a Launch,
    call: driver::Launch,
}

impl Simulation<'_> {
    /// Runs with every checker that the launch's flaws allow, and returns what the buffers hold afterwards.
    fn run(&self) -> Result<Vec<Vec<u8>>> {
        let mut checks = Checks::ALL;
        for flaw in &self.launch.flaws {
            match self.run_with(checks, false)?.0.fault {
                Some(fault) if fault.kind == flaw.kind => {}
                Some(fault) => bail!("{fault}"),
                None => bail!("no checker reports that {}", flaw.cause),
            }
            match flaw.kind {
                FaultKind::Race => checks.races = false,
                FaultKind::Uninitialized => checks.uninitialized = false,
                FaultKind::DivergentBarrier => checks.barriers = false,
                kind => bail!("the check for {kind:?} is always on"),
            }
        }
        let (outcome, buffers) = self.run_with(checks, false)?;
        outcome.fault.map_or(Ok(buffers), |fault| Err(anyhow!("{fault}")))
    }

    fn run_with(&self, checks: Checks, profile: bool) -> Result<(Outcome, Vec<Vec<u8>>)> {
        let Self { device, kernel, launch, call } = self;
        let is_initialized = |number: usize| launch.arguments[number].is_initialized();
        simulate(device, kernel, call, is_initialized, |settings| {
            (settings.cooperative, settings.checks, settings.profile) = (launch.is_cooperative, checks, profile);
        })
    }
}

/// Picks the outputs from among the buffers, and makes sure that the inputs are as they were.
fn outputs(launch: &Launch, before: Vec<Vec<u8>>, after: Vec<Vec<u8>>) -> Result<Vec<Written>> {
    let arrays = launch.arguments.iter().enumerate().filter(|(_, argument)| argument.is_array());
    let mut outputs = Vec::new();
    for ((number, argument), (before, after)) in arrays.zip(before.into_iter().zip(after)) {
        match argument {
            Argument::Input(_) => ensure!(after == before, "argument {number}, an input, has changed"),
            Argument::Output(output) => {
                let [before, after] = [before, after].map(|bytes| Tensor::read(output.element, bytes));
                outputs.push(Written { before, after });
            }
            _ => {}
        }
    }
    Ok(outputs)
}

#[test]
fn a_pattern_covers_the_whole_name() {
    assert!(is_named("sum_f32", "sum_f32") && !is_named("fast_sum_f32", "sum_f32") && !is_named("sum_f32", "sum"));
    assert!(is_named("void norm<32, float>(float*)", "norm<*, float>"));
    assert!(!is_named("void norm<32, double>(float*)", "norm<*, float>"));
}
