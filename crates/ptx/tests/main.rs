//! The PTX back end, before its judges.

mod intrinsics;
