//! The PTX back end, before its judges.

mod coverage;
mod execution;
mod intrinsics;
mod machine;
mod refusals;
mod spelling;
mod support;
mod versions;
