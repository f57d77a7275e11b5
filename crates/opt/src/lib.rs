//! The optimizer: a table of passes, pipelines in text, and the manager that runs them.
//!
//! Internal to raddle: its interface may change in any release.

#![forbid(unsafe_code)]

mod aliases;
mod code;
mod control;
mod dot;
mod gpu;
mod index;
mod ipo;
mod late;
mod library;
mod loops;
mod manager;
mod memory;
mod pipelines;
pub mod profile;
mod redundancy;
mod scalar;
mod ssa;
mod table;
mod target;
mod vectors;

pub use manager::pass::{Level, Pass, PassOption};
pub use manager::pipeline::Pipeline;
pub use manager::report::{Deed, PassStats, Remark, Report, Snapshot, Span};
pub use manager::{Switches, run};
pub use raddle_analysis::Providers;
pub use table::{PASSES, find_pass};
pub use target::Target;
