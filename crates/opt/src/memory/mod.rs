//! Passes on stack slots and memory.

pub mod sroa;
