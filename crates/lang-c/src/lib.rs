//! C and CUDA C, from source to SSA.
//!
//! Internal to raddle: its interface may change in any release.

#![forbid(unsafe_code)]

mod cuda;
mod diagnostics;
mod options;
mod preprocess;
mod words;

use std::time::Duration;

use raddle_base::Position;
use raddle_ir::Module;

pub use options::{Dialect, Macro, Options};

/// What came of a source file.
pub struct Compiled {
    /// The code, unless there was an error.
    pub module: Option<Module>,
    /// Errors and warnings, as users read them. Each ends its line.
    pub log: String,
    /// The files that positions in `module` lie in, the source first. They take their positions in this order, as
    /// [`Sources::add`](raddle_base::Sources::add) gives them.
    pub files: Vec<(String, Vec<u8>)>,
    /// The symbol of each name expression.
    pub lowered_names: Vec<String>,
    /// The time of each stage: `preprocess`, `parse`, `views` and `lower`.
    pub stages: Vec<(&'static str, Duration)>,
}

/// Compiles a source file. Its positions follow `last`, the last that is taken already or [`Position::NONE`].
pub fn compile(name: &str, source: &[u8], last: Position, options: &Options) -> Compiled {
    let _ = (name, source, last, options);
    unimplemented!()
}
