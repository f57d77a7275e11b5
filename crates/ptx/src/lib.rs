//! The PTX back end. Internal to raddle: no stable interface.

#![forbid(unsafe_code)]

pub mod target;

pub use target::{Needs, PtxVersion, Target};
