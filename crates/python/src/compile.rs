//! The native half of `raddle.compile` and `raddle.remarks`.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::num::NonZeroUsize;
use std::str::FromStr;

use pyo3::exceptions::{PyTypeError, PyUserWarning, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use raddle::internal::show_warnings;
use raddle::{Emit, Language, Library, Macro, Options, Output, Program};

use crate::results;

/// `_compile.Job`: what to compile, and how.
#[derive(FromPyObject)]
pub struct Job<'py> {
    /// Each one's name, contents and language.
    modules: Vec<(String, PyBackedBytes, String)>,
    libdevice: Option<(String, PyBackedBytes)>,
    options: Bound<'py, PyDict>,
    headers: BTreeMap<String, PyBackedBytes>,
}

#[pyfunction]
pub fn compile(py: Python<'_>, job: Job<'_>, emit: &str) -> PyResult<String> {
    let (program, mut options) = job.prepare()?;
    options.emit = match emit {
        "ptx" => Emit::Ptx,
        "llvm" => Emit::Llvm,
        _ => return Err(PyValueError::new_err(format!("emit is 'ptx' or 'llvm', not {emit:?}"))),
    };
    Ok(run(py, program, &options)?.into_text())
}

#[pyfunction]
pub fn remarks<'py>(py: Python<'py>, job: Job<'_>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let (program, mut options) = job.prepare()?;
    (options.remarks, options.line_info) = (true, true);
    run(py, program, &options)?.remarks().iter().map(|remark| results::remark(py, remark)).collect()
}

fn run(py: Python<'_>, mut program: Program, options: &Options) -> PyResult<Output> {
    let output = py.detach(|| program.compile(options)).map_err(|error| results::error(py, &error))?;
    warn(py, output.warnings())?;
    Ok(output)
}

/// Passes the front end's warnings on as one of Python's, at the line that called the package.
pub fn warn(py: Python<'_>, warnings: &[raddle::Warning]) -> PyResult<()> {
    if warnings.is_empty() {
        return Ok(());
    }
    PyErr::warn(
        py,
        &py.get_type::<PyUserWarning>(),
        &CString::new(show_warnings(warnings).trim_end().replace('\0', " "))?,
        2,
    )
}

impl Job<'_> {
    pub fn prepare(&self) -> PyResult<(Program, Options)> {
        Ok((self.program()?, self.options()?))
    }

    fn program(&self) -> PyResult<Program> {
        let mut program = Program::new();
        for (name, bytes, language) in &self.modules {
            match &**language {
                "cuda" => program.add_source(name, Language::Cuda, &**bytes),
                "c" => program.add_source(name, Language::C, &**bytes),
                "llvm" => program.add_module(name, &**bytes),
                "lisp" => program.add_source(name, Language::Lisp, &**bytes),
                "brainfuck" => program.add_source(name, Language::Brainfuck, &**bytes),
                _ => {
                    return Err(PyValueError::new_err(format!(
                        "language is 'cuda', 'c', 'llvm', 'lisp' or 'brainfuck', not {language:?}"
                    )));
                }
            }
        }
        self.headers.iter().for_each(|(name, bytes)| program.add_header(name, &**bytes));
        match &self.libdevice {
            Some((name, bytes)) => program.add_library(&Library::new(name, bytes)),
            None => program.add_installed_libdevice(),
        }
        Ok(program)
    }

    fn options(&self) -> PyResult<Options> {
        let mut options = Options::default();
        if self.options.get_item("fast_math")?.map_or(Ok(false), |value| value.extract())? {
            options.use_fast_math();
        }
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
                "include_paths" => options.include_paths = value.extract()?,
                "macros" => options.macros = value.extract::<Vec<_>>()?.into_iter().map(Macro::Define).collect(),
                "line_info" => options.line_info = value.extract()?,
                "relocatable" => options.relocatable = value.extract()?,
                // It came first, so that the others win over it.
                "fast_math" => {}
                _ => return Err(PyTypeError::new_err(format!("unexpected keyword argument '{name}'"))),
            }
        }
        Ok(options)
    }
}

fn parse<T: FromStr<Err = raddle::Error>>(value: &Bound<'_, PyAny>) -> PyResult<T> {
    value.str()?.to_str()?.parse().map_err(|error| results::error(value.py(), &error))
}
