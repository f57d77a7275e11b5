//! A simulator for PTX from any compiler, with checkers and counters.
//!
//! ```text
//! text ─► syntax ─► program (link) ─► decode + instructions ─► code ─► run ─► fault, profile
//! ```
//!
//! It is written from the PTX manual, and shares no arithmetic and no tables with the compiler, so that one mistake
//! cannot hide in both.
//!
//! Internal to raddle: its interface may change in any release.

mod code;
mod decode;
mod fault;
mod formula;
mod instructions;
mod kernel;
mod lanes;
mod memory;
mod printf;
mod profile;
mod program;
mod race;
mod run;
mod simd;
mod syntax;
mod types;

pub use fault::{Fault, FaultKind, Line, Site, Witness};
pub use kernel::{
    Checks, Kernel, Launch, MAX_SHARED_BYTES, MULTIPROCESSORS, Outcome, Parameter, STEP_LIMIT, Signature,
    blocks_per_multiprocessor,
};
pub use memory::{Device, Extent, MemoryError};
pub use profile::{Counters, LineProfile};
pub use program::{LoadError, Module, Program};
pub use types::{Class, Type};
