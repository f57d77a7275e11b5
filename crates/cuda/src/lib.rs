//! `libcuda`: the C interface of NVIDIA's `cuda.h`, and the common part of its runtime's, over the simulator.
//!
//! There is one device, and all work is done before the call that asks for it returns. That is one of the orders that
//! streams and events allow, so they need only be valid.
//!
//! The C symbols are stable. The Rust interface is internal, and may change in any release.
//!
//! # Safety
//!
//! As in `cuda.h`: a host pointer is null or valid for its use. Handles and device addresses are checked.

#![allow(unsafe_code, non_snake_case)]

#[macro_use]
mod boundary;

mod context;
mod copy;
mod device;
mod driver;
mod fat;
mod function;
mod image;
mod launch;
mod link;
mod lookup;
mod memory;
mod module;
mod pool;
mod report;
mod runtime;
mod settings;
mod status;
mod stream;
mod unsupported;

pub use report::{Observed, observe};
pub use settings::configure;
