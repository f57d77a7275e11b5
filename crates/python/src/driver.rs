//! What Python needs of the driver beyond `cuda.h`: its settings, and the faults and counters of its launches.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use raddle::simulator::{Fault, Profile};

use crate::results;

/// Changes the driver's settings, as if environment variables had these values.
#[pyfunction]
pub fn configure(values: Vec<(String, String)>) -> PyResult<()> {
    cuda::configure(&values).map_err(PyValueError::new_err)
}

/// Calls a function that launches kernels through the driver. Raises their fault, or returns their profile if asked to.
#[pyfunction]
pub fn observe<'py>(launch: &Bound<'py, PyAny>, profile: bool) -> PyResult<Option<Bound<'py, PyAny>>> {
    let py = launch.py();
    let (result, observed) = cuda::observe(profile, || launch.call0());
    match (result, observed.fault.map(Fault::from_internal)) {
        (_, Some(Ok(fault))) => Err(PyErr::from_value(results::fault(py, &fault)?)),
        // Programs expect the driver's own error for a launch that never started.
        (Err(error), Some(Err(refusal))) => {
            error.value(py).call_method1("add_note", (refusal.message(),))?;
            Err(error)
        }
        (Err(error), None) => Err(error),
        (Ok(_), _) => profile.then(|| results::profile(py, &Profile::from_internal(observed.profile))).transpose(),
    }
}
