//! Passes on loops.

pub mod licm;
