//! What Python needs of the driver beyond `cuda.h`: its settings, and the faults and counters of its launches.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use raddle::simulator::Fault;

use crate::results;

/// Changes the driver's settings, as if environment variables had these values.
#[pyfunction]
pub fn configure(values: Vec<(String, String)>) -> PyResult<()> {
    cuda::configure(&values).map_err(PyValueError::new_err)
}

/// Calls a function that launches kernels through the driver.
#[pyfunction]
pub fn observe(launch: &Bound<'_, PyAny>, profile: bool) -> PyResult<()> {
    let (result, observed) = cuda::observe(profile, || launch.call0());
    if let Some(fault) = observed.fault {
        let py = launch.py();
        let fault = Fault::from_internal(fault).map_err(|error| results::error(py, &error))?;
        return Err(PyErr::from_value(results::fault(py, &fault)?));
    }
    result.map(drop)
}
