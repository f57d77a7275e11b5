//! The PTX back end, before its judges.

mod coverage;
mod execution;
mod intrinsics;
mod refusals;
mod simulated;
mod spelling;
mod support;
mod threads;
mod versions;
mod video;
