//! What users may choose.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::OnceLock;

use crate::{Error, ErrorKind};

/// How to compile. Start from the default, which is libNVVM's, and set fields.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The GPU. The default is `sm_75`.
    pub arch: Arch,
    /// How hard to optimize. The default is [`OptLevel::O3`].
    pub opt_level: OptLevel,
    /// What to write. The default is PTX.
    pub emit: Emit,
    /// The `.version` to write. With none, the lowest that the code allows, so that older drivers load it.
    pub ptx_version: Option<PtxVersion>,
    /// Flush single-precision subnormals to zero. Off by default.
    pub flush_to_zero: bool,
    /// Round single-precision divisions as IEEE 754 says. On by default.
    pub precise_division: bool,
    /// Round single-precision square roots as IEEE 754 says. On by default.
    pub precise_sqrt: bool,
    /// Fuse multiplications with additions. On by default.
    pub fma: bool,
    /// Compile for a debugger. Line information needs only the module's debug metadata, not this.
    pub debug: bool,
    /// The percentage of its range that a switch's cases must fill to get a jump table.
    /// With none, the default, no switch gets one.
    pub jump_table_density: Option<u32>,
    /// A limit on registers, for kernels that state none.
    pub max_registers: Option<u32>,
    /// Explain the optimizer's decisions, in [`Output::remarks`](crate::Output::remarks). Off by default.
    pub remarks: bool,
    /// The most threads to use. With none, `RADDLE_THREADS` or else every core. The output does not depend on it.
    pub threads: Option<NonZeroUsize>,
    /// For source: the folders to search for headers, in order.
    pub include_paths: Vec<PathBuf>,
    /// For source: headers to read before each file.
    pub pre_includes: Vec<String>,
    /// For source: macros to define and undefine, in order.
    pub macros: Vec<Macro>,
    /// For source: write line tables. Off by default.
    pub line_info: bool,
    /// For source: let `sinf`, `expf` and their like be the GPU's approximations. Off by default.
    pub fast_math_functions: bool,
    /// For source: take accesses of unrelated types to be apart. On by default.
    pub strict_aliasing: bool,
    /// For source: keep `__device__` functions visible, so that other PTX can call them. Off by default.
    pub relocatable: bool,
}

/// A change to the macros that a source file starts with.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Macro {
    /// `-D`: `NAME`, `NAME=BODY` or `NAME(a,b)=BODY`.
    Define(String),
    /// `-U`: a name.
    Undefine(String),
}

impl Default for Options {
    fn default() -> Self {
        let ptx = raddle_ptx::Options::default();
        Self {
            arch: Arch(ptx.target),
            opt_level: OptLevel::O3,
            emit: Emit::Ptx,
            ptx_version: None,
            flush_to_zero: ptx.flush_to_zero,
            precise_division: ptx.precise_division,
            precise_sqrt: ptx.precise_sqrt,
            fma: ptx.fma,
            debug: ptx.debug,
            jump_table_density: None,
            max_registers: None,
            remarks: false,
            threads: None,
            include_paths: Vec::new(),
            pre_includes: Vec::new(),
            macros: Vec::new(),
            line_info: false,
            fast_math_functions: false,
            strict_aliasing: true,
            relocatable: false,
        }
    }
}

impl Options {
    /// Does as nvcc's `--use_fast_math`: flushes to zero, fuses, and approximates divisions, roots and math functions.
    pub fn use_fast_math(&mut self) {
        (self.flush_to_zero, self.fma, self.fast_math_functions) = (true, true, true);
        (self.precise_division, self.precise_sqrt) = (false, false);
    }

    /// The back end's options for an input of so many bytes.
    pub(crate) fn for_ptx(&self, input_size: usize) -> raddle_ptx::Options {
        raddle_ptx::Options {
            target: self.arch.0,
            ptx_version: self.ptx_version.map(|version| version.0),
            flush_to_zero: self.flush_to_zero,
            precise_division: self.precise_division,
            precise_sqrt: self.precise_sqrt,
            fma: self.fma,
            debug: self.debug,
            jump_table_density: self.jump_table_density.unwrap_or(raddle_ptx::Options::default().jump_table_density),
            threads: self.threads_for(input_size),
        }
    }

    /// Counting the cores reads files, which takes longer than compiling a small module, so those never ask.
    pub(crate) fn threads_for(&self, input_size: usize) -> usize {
        const SMALL: usize = 32 << 10;
        self.threads.or_else(|| (input_size > SMALL).then(default_threads)).map_or(1, NonZeroUsize::get)
    }
}

/// `RADDLE_THREADS`, or else the number of cores.
pub fn default_threads() -> NonZeroUsize {
    static DEFAULT: OnceLock<NonZeroUsize> = OnceLock::new();
    let from_environment = || std::env::var("RADDLE_THREADS").ok()?.parse().ok();
    let cores = || std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    *DEFAULT.get_or_init(|| from_environment().unwrap_or_else(cores))
}

/// How hard to optimize.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
#[non_exhaustive]
pub enum OptLevel {
    /// Only what PTX needs.
    O0,
    /// Stack slots become registers, and small functions are inlined.
    O1,
    /// Nearly all.
    O2,
    /// All.
    O3,
}

impl FromStr for OptLevel {
    type Err = Error;

    /// Reads `0` to `3`.
    fn from_str(text: &str) -> Result<Self, Error> {
        let level =
            text.parse().ok().and_then(|level: usize| [Self::O0, Self::O1, Self::O2, Self::O3].get(level).copied());
        level.ok_or_else(|| Error::new(ErrorKind::InvalidOption, format!("unknown level {text:?}: use 0, 1, 2 or 3")))
    }
}

/// What a compilation writes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Emit {
    /// PTX.
    Ptx,
    /// The optimized module, as LLVM IR text.
    Llvm,
}

/// Wraps a type of the back end, which is read from and written as text.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub struct $name(pub(crate) $inner);

        impl FromStr for $name {
            type Err = Error;
            fn from_str(text: &str) -> Result<Self, Error> {
                text.parse().map(Self).map_err(|unknown| Error::new(ErrorKind::InvalidOption, unknown))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

named! {
    /// A GPU architecture, from `sm_70` to `sm_121`. Parse it from `sm_90a` or `compute_90a`.
    Arch(raddle_ptx::Target)
}

impl Arch {
    /// Every architecture, oldest first.
    #[doc(hidden)]
    pub fn all() -> impl Iterator<Item = Self> {
        raddle_ptx::Target::all().map(Self)
    }
}

named! {
    /// A version of the PTX instruction set. Parse it from `8.5`.
    PtxVersion(raddle_ptx::PtxVersion)
}
