//! The PTX back end, before its judges.

mod execution;
mod intrinsics;
mod machine;
mod refusals;
mod spelling;
mod support;
