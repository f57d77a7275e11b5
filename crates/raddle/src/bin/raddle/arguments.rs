//! The command line's grammar.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use clap::{Args, Parser, Subcommand, ValueEnum};
use raddle::internal::Tuning;
use raddle::{Arch, Emit, OptLevel, Options, PtxVersion};
use raddle_opt::{Pipeline, Switches};

use crate::Failure;

/// An optimizing compiler from NVVM IR and LLVM IR to PTX.
#[derive(Parser)]
#[command(name = "raddle", version)]
pub struct CommandLine {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Link modules and compile them to PTX
    Compile {
        /// How hard to optimize: 0 to 3
        #[arg(short = 'O', value_name = "LEVEL", default_value = "3", value_parser = parse::<OptLevel>, overrides_with = "level")]
        level: OptLevel,
        /// What to write
        #[arg(long, value_enum, default_value = "ptx")]
        emit: Format,
        /// The PTX version to write [default: the lowest that the code allows]
        #[arg(long, value_name = "X.Y", value_parser = parse::<PtxVersion>)]
        ptx_version: Option<PtxVersion>,
        /// Compile for a debugger. Line information needs only the input's debug metadata
        #[arg(short = 'g')]
        debug: bool,
        #[command(flatten)]
        job: Job,
    },
    /// Run a pipeline of passes, and print LLVM IR
    Opt {
        /// For example `inline,function(sroa,fixpoint<max=4>(instcombine,simplifycfg))`
        #[arg(long, value_name = "PIPELINE", default_value = "default<O3>")]
        passes: String,
        #[command(flatten)]
        job: Job,
    },
    /// List the passes and the default pipelines
    Passes,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// PTX
    Ptx,
    /// The optimized module, as LLVM IR
    Llvm,
}

impl From<Format> for Emit {
    fn from(format: Format) -> Self {
        match format {
            Format::Ptx => Self::Ptx,
            Format::Llvm => Self::Llvm,
        }
    }
}

/// What `compile` and `opt` share.
#[derive(Args)]
pub struct Job {
    /// NVVM IR or LLVM IR, as text or bitcode; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// The GPU: sm_70 to sm_121, with the `a` and `f` variants
    #[arg(long, default_value_t = Options::default().arch, value_parser = parse::<Arch>)]
    arch: Arch,
    /// NVIDIA's math library. Without this, `compile` looks for an installed one when a module calls it
    #[arg(long, value_name = "PATH")]
    pub libdevice: Option<PathBuf>,
    /// The most threads to use; 0 is the default: RADDLE_THREADS, or every core
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    #[command(flatten, next_help_heading = "Floating point")]
    floats: Floats,
    #[command(flatten, next_help_heading = "Pass manager (it prints to standard error)")]
    pub switches: ManagerSwitches,
}

#[derive(Args)]
struct Floats {
    /// Flush single-precision subnormals to zero
    #[arg(long)]
    ftz: bool,
    /// Approximate single-precision divisions
    #[arg(long)]
    no_prec_div: bool,
    /// Approximate single-precision square roots
    #[arg(long)]
    no_prec_sqrt: bool,
    /// Never fuse a multiplication with an addition
    #[arg(long)]
    no_fma: bool,
}

#[derive(Args)]
pub struct ManagerSwitches {
    /// Leave these passes out
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    disable_pass: Vec<String>,
    /// Print the IR after these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    print_after: Vec<String>,
    /// Print the IR after each pass that changed it
    #[arg(long)]
    print_changed: bool,
    /// After each pass, verify the IR and the analyses that the pass claims to preserve
    #[arg(long)]
    verify_each: bool,
    /// Run only the first N optional passes, and list them all
    #[arg(long, value_name = "N")]
    opt_bisect_limit: Option<u64>,
    /// Print what the passes decided, and why
    #[arg(long)]
    remarks: bool,
    /// Write the time of each pass to FILE, in Chrome's trace format
    #[arg(long, value_name = "FILE")]
    pub time_trace: Option<PathBuf>,
    /// Print each pass's runs, changes and time, and each analysis's cache hits and misses
    #[arg(long)]
    pub stats: bool,
}

impl Job {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.arch = self.arch;
        options.threads = self.threads.and_then(NonZeroUsize::new);
        options.flush_to_zero = self.floats.ftz;
        options.precise_division = !self.floats.no_prec_div;
        options.precise_sqrt = !self.floats.no_prec_sqrt;
        options.fma = !self.floats.no_fma;
        options
    }
}

impl ManagerSwitches {
    pub fn tuning(&self, pipeline: Option<String>) -> Result<Tuning, Failure> {
        let failure = |message| format!("error: {message}");
        let passes =
            |names: &[String]| names.iter().map(|name| Switches::pass_named(name)).collect::<Result<Vec<_>, _>>();
        let switches = Switches {
            disabled: passes(&self.disable_pass).map_err(failure)?,
            print_after: passes(&self.print_after).map_err(failure)?,
            print_changed: self.print_changed,
            verify_each: self.verify_each,
            bisect_limit: self.opt_bisect_limit,
            remarks: self.remarks,
            timing: self.stats || self.time_trace.is_some(),
            ..Switches::default()
        };
        if let Some(pass) = switches.disabled.iter().find(|pass| pass.mandatory) {
            return Err(failure(format!("`{}` is mandatory, and cannot be disabled", pass.name)));
        }
        let pipeline = pipeline.as_deref().map(Pipeline::parse).transpose().map_err(failure)?;
        Ok(Tuning { pipeline, switches, ..Tuning::default() })
    }
}

/// nvcc and LLVM's tools spell these options with one dash, and so do fingers that are used to them.
pub fn with_two_dashes(argument: OsString) -> OsString {
    match argument.to_str() {
        Some(text) if matches!(text.split('=').next(), Some("-arch" | "-passes")) => format!("-{text}").into(),
        _ => argument,
    }
}

/// clap adds its own "error:".
fn parse<T: FromStr<Err = raddle::Error>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: raddle::Error| error.message().to_owned())
}
