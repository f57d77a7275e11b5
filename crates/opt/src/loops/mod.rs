//! Passes on loops.

pub mod lcssa;
pub mod licm;
pub mod reduce;
#[allow(dead_code)]
pub mod simplify;
