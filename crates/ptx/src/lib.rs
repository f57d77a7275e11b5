//! The PTX back end. Internal to raddle: no stable interface.

#![forbid(unsafe_code)]

pub mod intrinsics;
mod options;
pub mod target;

pub use options::Options;
pub use target::{Needs, PtxVersion, Target};

use raddle_base::{Position, Result, bail};
use raddle_ir::Module;

/// The PTX of a module. It legalizes the module's functions in place.
pub fn emit(_module: &mut Module, _options: &Options) -> Result<String> {
    bail!(Position::NONE, "the PTX back end selects no instructions yet")
}
