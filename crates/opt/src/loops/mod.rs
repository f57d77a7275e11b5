//! Passes on loops.

#[allow(dead_code)]
mod copy;
pub mod lcssa;
pub mod licm;
pub mod reduce;
pub mod rotate;
#[allow(dead_code)]
pub mod simplify;
pub mod unroll;
