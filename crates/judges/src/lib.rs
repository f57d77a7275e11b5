//! Finds and runs the outside tools that raddle is tested against: NVIDIA's toolkit, LLVM and csmith.
//!
//! `cargo xtask setup` installs them. A missing judge panics, so that no test passes by skipping it.
//!
//! Internal to raddle: no stable interface.

#![forbid(unsafe_code)]

mod locate;
pub mod operands;
mod run;

pub use locate::*;
pub use run::*;
