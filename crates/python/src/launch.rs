//! The native half of `raddle.launch`. It sees only copies of the arrays, so it can let go of the interpreter's lock.

use std::num::NonZeroUsize;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use raddle::Error;
use raddle::internal::Tuning;
use raddle::simulator::{Argument, Buffer, Kernel, Launch, Outcome, Parameter, Simulator};

use crate::compile::{Job, warn};
use crate::results;

/// `_launch.Settings`
#[derive(FromPyObject)]
pub struct Settings {
    kernel: Option<String>,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: usize,
    cooperative: bool,
    checks: String,
    profile: bool,
    step_limit: Option<u64>,
}

/// `_memory.Region`: a buffer, whose first `padding` bytes stay uninitialized.
#[derive(FromPyObject)]
pub struct Region {
    name: String,
    padding: usize,
    contents: PyBackedBytes,
}

/// `_memory.Value`
#[derive(FromPyObject)]
pub enum Value {
    /// A region's index, and an offset into it.
    Pointer(usize, usize),
    Bytes(PyBackedBytes),
    /// A NumPy scalar.
    Typed {
        number: Number,
        contents: PyBackedBytes,
    },
    Number(Number),
}

#[derive(FromPyObject, Clone, Copy)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

/// Gives a `raddle.Outcome` and what the regions hold now, or raises the fault.
#[pyfunction]
pub fn launch<'py>(
    py: Python<'py>,
    job: Job<'py>,
    settings: Settings,
    regions: Vec<Region>,
    values: Vec<Value>,
) -> PyResult<(Bound<'py, PyAny>, Vec<Vec<u8>>)> {
    let (program, options) = job.prepare()?;
    let launch = settings.launch(options.threads)?;
    let mut tuning = Tuning::default();
    let ran = py.detach(|| {
        let simulator = program.simulate_with(&options, &mut tuning)?;
        let kernel = settings.kernel.as_ref().map_or_else(|| simulator.only_kernel(), |name| simulator.kernel(name))?;
        run(&simulator, &kernel, &launch, &regions, &values)
    });
    warn(py, &tuning.warnings)?;
    let (outcome, contents) = ran.map_err(|error| results::error(py, &error))?;
    let output = String::from_utf8_lossy(outcome.output());
    if let Some(fault) = outcome.fault() {
        let exception = results::fault(py, fault)?;
        exception.setattr("output", output)?;
        return Err(PyErr::from_value(exception));
    }
    Ok((results::outcome(py, &output, settings.profile.then(|| outcome.profile()))?, contents))
}

fn run(
    simulator: &Simulator,
    kernel: &Kernel,
    launch: &Launch,
    regions: &[Region],
    values: &[Value],
) -> Result<(Outcome, Vec<Vec<u8>>), Error> {
    let buffers = regions.iter().map(|Region { name, padding, contents }| {
        let mut buffer = simulator.allocate(name, padding + contents.len())?;
        buffer.write(*padding, contents).map(|()| buffer)
    });
    let buffers = buffers.collect::<Result<Vec<_>, _>>()?;
    let arguments = values.iter().enumerate().map(|(at, value)| value.argument(kernel.parameters().get(at), &buffers));
    let outcome = kernel.launch(launch, &Vec::from_iter(arguments))?;
    Ok((outcome, buffers.iter().map(Buffer::to_vec).collect()))
}

impl Value {
    /// Where a parameter has a type of its own, that type counts.
    fn argument<'a>(&'a self, parameter: Option<&Parameter>, buffers: &'a [Buffer]) -> Argument<'a> {
        let number = |number| match number {
            Number::Integer(integer) => integer.into(),
            Number::Float(float) => float.into(),
        };
        match self {
            Self::Pointer(region, offset) => buffers[*region].at(*offset),
            Self::Typed { number: value, .. } if parameter.is_some_and(Parameter::is_number) => number(*value),
            Self::Bytes(contents) | Self::Typed { contents, .. } => Argument::bytes(contents),
            Self::Number(value) => number(*value),
        }
    }
}

impl Settings {
    fn launch(&self, threads: Option<NonZeroUsize>) -> PyResult<Launch> {
        let mut launch = Launch::new(self.grid, self.block);
        launch.shared_bytes = self.shared_bytes;
        launch.cooperative = self.cooperative;
        launch.profile = self.profile;
        launch.step_limit = self.step_limit.unwrap_or(launch.step_limit);
        launch.threads = threads;
        launch.checks =
            self.checks.parse().map_err(|error: Error| PyValueError::new_err(error.message().to_owned()))?;
        Ok(launch)
    }
}
