//! Passes on loops.

mod copy;
pub mod deletion;
pub mod indvars;
pub mod lcssa;
pub mod licm;
pub mod reduce;
pub mod rotate;
#[allow(dead_code)]
pub mod simplify;
pub mod unroll;
pub mod unswitch;
