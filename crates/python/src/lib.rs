//! `raddle._native`: the native half of the Python package.
//!
//! The same shared object exports the C symbols of our libnvvm, so that the wheel holds the compiler once.
//! `raddle/_aliases.py` makes it known under the names that clients look for.
//!
//! Internal to raddle: no stable interface.

extern crate nvvm;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    Ok(())
}
