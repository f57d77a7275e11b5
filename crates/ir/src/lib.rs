//! Flat SSA: the data, a builder that folds as it goes, a verifier, and a printer that writes LLVM IR.
//!
//! A [`Module`] is a table of [`Symbol`]s, and a [`Function`] for each that has a body. A function is flat arrays
//! of 16-byte [`Inst`]s, and the index of an instruction is its [`Value`]. There are no structs or arrays: readers
//! turn indexing into byte offsets and split aggregate values into their fields. Poison, flags and atomics mean
//! what they mean in LLVM.
//!
//! Internal to raddle: its interface may change in any release.

#![forbid(unsafe_code)]

mod access;
mod assemble;
mod builder;
mod call;
pub mod cfg;
pub mod checks;
pub mod debug;
pub mod eval;
mod faults;
mod fold;
mod function;
mod hints;
mod inst;
pub mod instrument;
pub mod intrinsics;
mod locals;
mod module;
mod opcode;
mod origin;
pub mod print;
mod tags;
mod types;
pub mod verify;

pub use access::{Access, AtomicOperation, Ordering, Scope};
pub use builder::Builder;
pub use call::{
    Aggregate, Callee, CalleeId, Effects, Field, InlineAsm, Inlining, Param, ParamFlags, Passing, Signature, Target,
};
pub use faults::Faults;
pub use function::{Function, Walk};
pub use hints::{LoopHints, Unroll};
pub use inst::{Block, Flags, FloatPredicate, Inst, IntPredicate, Value};
pub use locals::{Local, Locals};
pub use module::{
    Alias, Entity, FunctionInfo, Initializer, LaunchBounds, Linkage, Module, Placement, Relocation, Startup, Symbol,
    SymbolId, Symbols, Variable, VariableKind, returns_twice,
};
pub use opcode::{Opcode, OpcodeSet, Properties, Shape};
pub use origin::{DebugScope, Heat, Location, LocationId, Origin};
pub use tags::{ScopeSet, SourceType, Tag, Tags, TypeTag};
pub use types::{AddressSpace, FloatKind, Kind, Layout, Type};
