//! Passes on values.

pub mod adce;
pub mod early_cse;
pub mod instcombine;
pub mod phis;
pub mod sccp;
