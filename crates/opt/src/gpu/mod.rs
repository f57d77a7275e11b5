//! Passes for GPUs. On any other target they change nothing.

pub mod address_spaces;
pub mod fma_contract;
pub mod lower_args;
pub mod read_only_loads;
pub mod reflect;
