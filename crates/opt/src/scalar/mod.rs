//! Passes on values.

pub mod bdce;
pub mod constant_intrinsics;
pub mod correlated;
pub mod dce;
pub mod div_rem_pairs;
pub mod early_cse;
pub mod float_to_int;
pub mod instcombine;
pub mod merge_compares;
pub mod phis;
pub mod reassociate;
pub mod sccp;
