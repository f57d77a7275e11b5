//! Passes for GPUs. On any other target they change nothing.

pub mod address_spaces;
pub mod fma_contract;
pub mod lower_args;
pub mod read_only_loads;
pub mod reflect;

/// Whether the driver provides this function. None of those waits for another grid.
pub fn is_runtime(symbol: &raddle_ir::Symbol) -> bool {
    ["vprintf", "__assertfail", "malloc", "free"].contains(&&*symbol.name)
}
