//! `raddle._native`: the native half of the Python package.
//!
//! The same shared object exports the C symbols of our libnvvm, libnvrtc and libcuda, so that Python and its clients share
//! their state. `raddle/_aliases.py` makes it known under the names that clients look for.
//!
//! Internal to raddle: no stable interface.

extern crate nvrtc;
extern crate nvvm;

mod compile;
mod driver;
mod launch;
mod query;
mod results;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(driver::configure, module)?)?;
    module.add_function(wrap_pyfunction!(driver::observe, module)?)?;
    module.add_function(wrap_pyfunction!(compile::compile, module)?)?;
    module.add_function(wrap_pyfunction!(compile::remarks, module)?)?;
    module.add_function(wrap_pyfunction!(query::query, module)?)?;
    module.add_function(wrap_pyfunction!(query::views, module)?)?;
    module.add_function(wrap_pyfunction!(query::page, module)?)?;
    module.add_function(wrap_pyfunction!(launch::launch, module)?)?;
    Ok(())
}
