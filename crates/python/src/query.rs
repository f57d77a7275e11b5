//! The native half of `raddle.query`, `raddle.views` and `raddle.explore`.

use pyo3::prelude::*;
use raddle::{Analysis, Error};

use crate::compile::Job;
use crate::results;

#[pyfunction]
pub fn query<'py>(
    py: Python<'py>,
    job: Job<'_>,
    profile: Option<&[u8]>,
    query: &str,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    ask(py, &job, profile, |analysis| analysis.query(query))?.iter().map(|found| results::found(py, found)).collect()
}

#[pyfunction]
pub fn views(py: Python<'_>, job: Job<'_>) -> PyResult<Vec<(&'static str, &'static str)>> {
    ask(py, &job, None, |analysis| Ok(analysis.views()))
}

#[pyfunction]
pub fn page(py: Python<'_>, job: Job<'_>, profile: Option<&[u8]>) -> PyResult<String> {
    ask(py, &job, profile, Analysis::page)
}

fn ask<T: Send>(
    py: Python<'_>,
    job: &Job<'_>,
    profile: Option<&[u8]>,
    question: impl FnOnce(&mut Analysis) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let (program, options) = job.prepare()?;
    let answer = py.detach(move || {
        let mut analysis = program.analyze(&options)?;
        profile.into_iter().try_for_each(|profile| analysis.add_profile(profile))?;
        question(&mut analysis)
    });
    answer.map_err(|error| results::error(py, &error))
}
