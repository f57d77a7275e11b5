//! Facts about functions and modules, and the cache that keeps them while they hold.
//!
//! Internal to raddle: its interface may change in any release.

#![forbid(unsafe_code)]

mod alias;
mod cache;
mod call_graph;
pub mod conditions;
mod dependence;
mod evolution;
mod frequency;
mod frontiers;
pub mod layout;
mod linear;
mod loop_shape;
mod loops;
mod memory_ssa;
mod pressure;
mod ranges;
mod uniformity;
mod uses;

pub use alias::{
    Alias, AliasMemo, Aliases, FunctionAliases, MemoryLocation, ModuleAliases, Provider, Providers, Treatment,
    Treatments, keeps_type,
};
pub use cache::{Analysis, AnalysisId, AnalysisSet, Cache, Counts, check_dependencies};
pub use call_graph::{CallGraph, CallSite};
pub use dependence::{Dependence, Stream};
pub use evolution::{Evolution, ExitCount, Expression, Recurrence};
pub use frequency::{Frequencies, cold_blocks};
pub use frontiers::Frontiers;
pub use linear::{Base, Extension, Linear, LinearAddress, Term};
pub use loop_shape::{Forest, LoopShape};
pub use loops::{Loop, Loops};
pub use memory_ssa::{Clobbers, MemoryDefinition, MemorySsa, MemoryState};
pub use pressure::Pressure;
pub use raddle_ir::cfg::{Cfg, Dominators};
pub use ranges::{Known, Ranges};
pub use uniformity::Uniformity;
pub use uses::Uses;
