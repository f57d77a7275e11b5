//! Passes on loops.

pub mod lcssa;
pub mod licm;
#[allow(dead_code)]
pub mod simplify;
