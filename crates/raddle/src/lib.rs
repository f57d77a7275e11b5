//! raddle compiles CUDA C, and NVVM IR and LLVM IR as text or bitcode, to PTX. Its [`simulator`] runs kernels with no GPU.
//!
//! ```
//! let kernel = "define ptx_kernel void @clear(ptr %out) {
//!     store i32 0, ptr %out
//!     ret void
//! }";
//! let mut options = raddle::Options::default();
//! options.arch = "sm_90".parse()?;
//!
//! let mut program = raddle::Program::new();
//! program.add_module("clear.ll", kernel);
//! let output = program.compile(&options)?;
//! assert!(output.text().contains(".entry clear("));
//! # Ok::<(), raddle::Error>(())
//! ```
//!
//! Any number of threads may compile at once. The output depends on the input and the options alone.

#![forbid(unsafe_code)]

mod bug;
mod counts;
mod error;
#[cfg(feature = "queries")]
mod explore;
mod guide;
#[cfg(jit)]
mod incremental;
mod input_lines;
mod instructions;
mod libdevice;
mod library;
mod line;
#[cfg(jit)]
mod lisp;
mod machine;
mod names;
#[cfg(feature = "native")]
mod native;
mod options;
mod program;
#[cfg(feature = "queries")]
mod query;
mod remark;
#[cfg(feature = "simulator")]
pub mod simulator;
mod source;
mod spelling;
mod toolkit;
mod tuning;

pub use error::{Error, ErrorKind, Warning};
pub use library::Library;
pub use line::Line;
pub use options::{Arch, Emit, Macro, OptLevel, Options, PtxVersion};
pub use program::{Output, Program};
#[cfg(feature = "queries")]
pub use query::{Analysis, Match};
pub use remark::Remark;
pub use source::Language;

/// What the `raddle` command and the drop-in libraries need beyond the public interface. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use raddle_ir::instrument::Instrument;
    pub use raddle_opt::Pipeline;

    pub use crate::counts::{Counters, join_profiles, write_profile};
    pub use crate::error::show_warnings;
    #[cfg(jit)]
    pub use crate::incremental::Pieces;
    #[cfg(jit)]
    pub use crate::lisp::{lisp_error, lisp_options};
    #[cfg(feature = "native")]
    pub use crate::native::Native;
    pub use crate::options::default_threads;
    #[cfg(feature = "simulator")]
    pub use crate::simulator::argument::round;
    pub use crate::source::RunTime;
    pub use crate::spelling::spell_options;
    pub use crate::toolkit::{find_clang, find_libdevice, find_nvcc, find_program, find_ptxas};
    pub use crate::tuning::Tuning;
}
