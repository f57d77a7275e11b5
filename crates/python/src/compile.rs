//! The native half of `raddle.compile` and `raddle.remarks`.

use std::num::NonZeroUsize;
use std::str::FromStr;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use raddle::{Emit, Library, Options, Program};

use crate::results;

/// A module's name and contents.
type Module = (String, PyBackedBytes);

/// `_compile.Job`: what to compile, and how.
#[derive(FromPyObject)]
pub struct Job<'py> {
    modules: Vec<Module>,
    libdevice: Option<Module>,
    options: Bound<'py, PyDict>,
}

#[pyfunction]
pub fn compile(py: Python<'_>, job: Job<'_>, emit: &str) -> PyResult<String> {
    let (mut program, mut options) = job.prepare()?;
    options.emit = match emit {
        "ptx" => Emit::Ptx,
        "llvm" => Emit::Llvm,
        _ => return Err(PyValueError::new_err(format!("emit is 'ptx' or 'llvm', not {emit:?}"))),
    };
    let output = py.detach(|| program.compile(&options));
    Ok(output.map_err(|error| results::error(py, &error))?.into_text())
}

#[pyfunction]
pub fn remarks<'py>(py: Python<'py>, job: Job<'_>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let (mut program, mut options) = job.prepare()?;
    options.remarks = true;
    let output = py.detach(|| program.compile(&options)).map_err(|error| results::error(py, &error))?;
    output.remarks().iter().map(|remark| results::remark(py, remark)).collect()
}

impl Job<'_> {
    pub fn prepare(&self) -> PyResult<(Program, Options)> {
        let mut program = Program::new();
        self.modules.iter().for_each(|(name, bytes)| program.add_module(name, &**bytes));
        match &self.libdevice {
            Some((name, bytes)) => program.add_library(&Library::new(name, bytes)),
            None => program.add_installed_libdevice(),
        }
        let mut options = Options::default();
        for (name, value) in &self.options {
            match &*name.extract::<String>()? {
                "arch" => options.arch = parse(&value)?,
                "opt_level" => options.opt_level = parse(&value)?,
                "ptx_version" => options.ptx_version = (!value.is_none()).then(|| parse(&value)).transpose()?,
                "debug" => options.debug = value.extract()?,
                "flush_to_zero" => options.flush_to_zero = value.extract()?,
                "precise_division" => options.precise_division = value.extract()?,
                "precise_sqrt" => options.precise_sqrt = value.extract()?,
                "fma" => options.fma = value.extract()?,
                "max_registers" => options.max_registers = value.extract()?,
                "threads" => options.threads = value.extract::<Option<_>>()?.and_then(NonZeroUsize::new),
                _ => return Err(PyTypeError::new_err(format!("unexpected keyword argument '{name}'"))),
            }
        }
        Ok((program, options))
    }
}

fn parse<T: FromStr<Err = raddle::Error>>(value: &Bound<'_, PyAny>) -> PyResult<T> {
    value.str()?.to_str()?.parse().map_err(|error| results::error(value.py(), &error))
}
