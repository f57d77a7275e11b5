//! Turns results and errors into the classes of `raddle/_results.py`.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyTuple};
use raddle::simulator::{Counters, Fault, Line, Profile, Witness};
use raddle::{Error, ErrorKind, Match, Remark};

type Object<'py> = Bound<'py, PyAny>;

fn class<'py>(py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
    py.import("raddle._results")?.getattr(name)
}

/// Makes an object whose fields are all keywords, so that a later release may add some.
macro_rules! record {
    ($py:ident, $class:literal, $($field:ident: $value:expr),*) => {{
        let fields = PyDict::new($py);
        $(fields.set_item(stringify!($field), $value)?;)*
        class($py, $class)?.call((), Some(&fields))
    }};
}

/// A `ValueError` for a wrong call, and a `CompileError` for a wrong program.
pub fn error(py: Python<'_>, error: &Error) -> PyErr {
    use ErrorKind::*;
    if matches!(error.kind(), InvalidOption | InvalidLaunch | InvalidQuery | InvalidProfile | NoModule) {
        return PyValueError::new_err(error.message().to_owned());
    }
    let exception = || {
        let exception = class(py, "CompileError")?.call1((error.to_string(),))?;
        let (line, column) = error.line_and_column().unzip();
        exception.setattr("message", error.message())?;
        exception.setattr("file", error.file())?;
        exception.setattr("line", line)?;
        exception.setattr("column", column)?;
        Ok(exception)
    };
    exception().map_or_else(|failure| failure, PyErr::from_value)
}

/// A `raddle.Remark`.
pub fn remark<'py>(py: Python<'py>, remark: &Remark) -> PyResult<Object<'py>> {
    record!(py, "Remark",
        pass_name: remark.pass(),
        function: remark.function(),
        message: remark.message(),
        lines: tuple(py, remark.lines().iter().map(|each| line(py, each)))?,
        column: remark.column(),
        _text: remark.to_string()
    )
}

/// A `raddle.Match`.
pub fn found<'py>(py: Python<'py>, found: &Match) -> PyResult<Object<'py>> {
    record!(py, "Match",
        file: found.file(),
        line: found.start().0,
        column: found.start().1,
        end_line: found.end().0,
        end_column: found.end().1,
        text: found.text(),
        whole: found.is_whole(),
        source: found.source().map(|source| line(py, source)).transpose()?,
        _text: found.to_string()
    )
}

/// A `raddle.Outcome`.
pub fn outcome<'py>(py: Python<'py>, output: &str, counted: Option<&Profile>) -> PyResult<Object<'py>> {
    record!(py, "Outcome", output: output, profile: counted.map(|counted| profile(py, counted)).transpose()?)
}

/// A `raddle.Fault`.
pub fn fault<'py>(py: Python<'py>, fault: &Fault) -> PyResult<Object<'py>> {
    let exception = class(py, "Fault")?.call1((fault.to_string(),))?;
    exception.setattr("kind", class(py, "FaultKind")?.call1((fault.kind().to_string(),))?)?;
    exception.setattr("kernel", fault.kernel())?;
    exception.setattr("address", fault.address())?;
    exception.setattr("witnesses", tuple(py, fault.witnesses().iter().map(|each| witness(py, each)))?)?;
    Ok(exception)
}

fn witness<'py>(py: Python<'py>, witness: &Witness) -> PyResult<Object<'py>> {
    let [block, thread] = [witness.block(), witness.thread()].map(<(u32, u32, u32)>::from);
    let lines = tuple(py, witness.lines().iter().map(|each| line(py, each)))?;
    record!(py, "Witness", block: block, thread: thread, lines: lines)
}

/// A `raddle.Profile`.
pub fn profile<'py>(py: Python<'py>, profile: &Profile) -> PyResult<Object<'py>> {
    let lines = profile.lines().map(|(each, sums)| Ok((line(py, each)?, counters(py, sums)?)));
    let lines = lines.collect::<PyResult<Vec<_>>>()?.into_py_dict(py)?;
    record!(py, "Profile", lines: lines, total: counters(py, profile.total())?, _table: profile.to_string())
}

fn counters<'py>(py: Python<'py>, counters: &Counters) -> PyResult<Object<'py>> {
    class(py, "Counters")?.call((), Some(&counters.fields().into_py_dict(py)?))
}

fn line<'py>(py: Python<'py>, line: &Line) -> PyResult<Object<'py>> {
    class(py, "Line")?.call1((line.file(), line.number(), line.text()))
}

fn tuple<'py>(py: Python<'py>, items: impl Iterator<Item = PyResult<Object<'py>>>) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(py, items.collect::<PyResult<Vec<_>>>()?)
}
