//! What the user may choose about the PTX.

use crate::{PtxVersion, Target};

/// The options of the back end. The defaults are those of NVIDIA's tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The GPU.
    pub target: Target,
    /// The `.version` to write: an error if the code needs more. With none, the lowest that the code allows.
    pub ptx_version: Option<PtxVersion>,
    /// Whether single-precision operations flush subnormal numbers to zero.
    pub flush_to_zero: bool,
    /// Whether single-precision divisions and reciprocals round as IEEE 754 says.
    pub precise_division: bool,
    /// Whether single-precision square roots round as IEEE 754 says.
    pub precise_sqrt: bool,
    /// Whether ptxas may fuse a multiplication with an addition.
    pub fma: bool,
    /// Whether the code is for a debugger: the `-g` flag. Line information needs only the module's metadata.
    pub debug: bool,
    /// The percentage of its range that a switch's cases must fill to get a jump table. Above 100, none does.
    pub jump_table_density: u32,
    /// The most threads to use. The output does not depend on it.
    pub threads: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            target: Target::default(),
            ptx_version: None,
            flush_to_zero: false,
            precise_division: true,
            precise_sqrt: true,
            fma: true,
            debug: false,
            jump_table_density: 101,
            threads: 1,
        }
    }
}
