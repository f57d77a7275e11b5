//! Passes that shape code for the machine. They hide what other passes look for, so they run last.

pub mod codegenprepare;
mod division;
mod pairs;
pub mod rematerialize;
pub mod separate_offsets;
