//! The command line's grammar.

use std::ffi::OsString;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::str::FromStr;

use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum, ValueHint};
use raddle::internal::Tuning;
use raddle::simulator::{self, Checks};
use raddle::{Arch, Emit, OptLevel, Options, PtxVersion};
use raddle_opt::{Pipeline, Switches};

use crate::Failure;
use crate::front_end::FrontEnd;

/// An optimizing compiler from CUDA C and IR to PTX and from C to x86-64, and a simulator that needs no GPU.
#[derive(Parser)]
#[command(name = "raddle", version)]
pub struct CommandLine {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a kernel in the simulator, and show the arrays that it changed
    #[command(after_help = ARGUMENT_FORMS)]
    Launch(Launch),
    /// Compile source files and modules of IR, linked together, to PTX
    Compile {
        /// What to write
        #[arg(long, value_enum, default_value = "ptx")]
        emit: Format,
        #[arg(long, hide = true)]
        passes: Option<String>,
        #[command(flatten)]
        code: Code,
        #[command(flatten)]
        job: Job,
    },
    /// Compile and link C for x86-64 Linux, with gcc's options
    Cc(Foreign),
    /// Compile and link CUDA C++ with nvcc's options, through clang's front end
    Nvcc(Foreign),
    /// Run a CUDA program with the simulator for its GPU
    Simulate {
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM", value_hint = ValueHint::CommandWithArguments)]
        words: Vec<OsString>,
    },
    /// Compile C, Lisp or Brainfuck into memory, and run it
    Run(Foreign),
    /// Read Lisp, run it and print its value, again and again
    Repl {
        /// Files to load first
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
        /// After each entry, say what was compiled
        #[arg(long)]
        stats: bool,
    },
    /// Find the parts of a program that some facts hold for
    #[command(after_help = crate::ask::QUERY_FORMS)]
    Query(crate::ask::Query),
    /// Write a page that shows source, SSA and final code side by side
    Explore(crate::ask::Explore),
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
    /// Say what was found of libdevice, ptxas, a driver, Numba and the rest, and how to get what was not
    Doctor,
    /// Print a script that completes raddle's commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// The words of a command with another compiler's options. Only completion looks at this.
#[derive(Args)]
pub struct Foreign {
    /// Options and files
    #[arg(value_name = "ARG", allow_hyphen_values = true)]
    words: Vec<PathBuf>,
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

const ARGUMENT_FORMS: &str = "\
An ARG is one of:
  3  -2.5  0xff       a number, converted to the parameter's type
  x.npy               an array from NumPy
  zeros:f32:1024      a new array; also ones:, range: (0, 1, 2, ...) and empty: (uninitialized)
  fill:f32:32x32:1.5  a new array of one value
  f16:1.5             a value with a type, for a parameter that does not say what it holds
  i32:3,f64:0.5       a struct, laid out as in C
The types are bool, i8 to i64, u8 to u64, f16, bf16, f32 and f64.";

#[derive(Args)]
pub struct Launch {
    /// CUDA C, Lisp, PTX, or NVVM IR or LLVM IR as text or bitcode; `-` is standard input
    pub file: PathBuf,
    /// The kernel's arguments
    #[arg(value_name = "ARG")]
    pub arguments: Vec<String>,
    /// The kernel to run, if there are several
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// The number of blocks
    #[arg(long, value_name = "X[,Y,Z]", value_parser = extents)]
    grid: [u32; 3],
    /// The number of threads in each block
    #[arg(long, value_name = "X[,Y,Z]", value_parser = extents)]
    block: [u32; 3],
    /// The size of the dynamic shared memory
    #[arg(long, value_name = "BYTES", default_value = "0")]
    shared: usize,
    /// Write argument N, counted from 0, to a file
    #[arg(long = "save", value_name = "N=OUT.npy")]
    pub saves: Vec<Save>,
    /// Show each line's instructions, divergence, memory transactions and bank conflicts
    #[arg(long)]
    pub profile: bool,
    /// Count how often each part of the source runs, for `query`, `explore` and `--profile-use`
    #[arg(long, value_name = "PROFILE", conflicts_with = "profile")]
    pub save_profile: Option<PathBuf>,
    /// Do not check for races, uninitialized reads and divergent barriers
    #[arg(long)]
    no_check: bool,
    /// Another file to link, of any of those kinds
    #[arg(long, value_name = "FILE")]
    pub link: Vec<PathBuf>,
    /// Let the grid synchronize as a whole
    #[arg(long)]
    cooperative: bool,
    /// Stop a block after so many warp instructions
    #[arg(long, value_name = "N", default_value_t = raddle_sim::STEP_LIMIT, value_parser = parse_limit)]
    step_limit: u64,
    #[command(flatten, next_help_heading = "Compiler")]
    pub code: Code,
    #[command(flatten)]
    pub compiler: Compiler,
}

impl Launch {
    pub fn settings(&self) -> simulator::Launch {
        let mut launch = simulator::Launch::new(self.grid, self.block);
        launch.shared_bytes = self.shared;
        launch.cooperative = self.cooperative;
        launch.checks = if self.no_check { Checks::NONE } else { Checks::ALL };
        launch.profile = self.profile;
        launch.step_limit = self.step_limit;
        launch.threads = self.compiler.options().threads;
        launch
    }
}

fn extents(text: &str) -> Result<[u32; 3], &'static str> {
    match text.split(',').map(|extent| extent.trim().parse()).collect::<Result<Vec<_>, _>>().as_deref() {
        Ok(&[x]) => Ok([x, 1, 1]),
        Ok(&[x, y]) => Ok([x, y, 1]),
        Ok(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("write one to three counts, as in `256` or `16,16`"),
    }
}

fn parse_limit(text: &str) -> Result<u64, &'static str> {
    text.parse().map(NonZeroU64::get).map_err(|_| "write a positive integer")
}

/// An argument to write to a file.
#[derive(Clone)]
pub struct Save {
    pub index: usize,
    pub path: PathBuf,
}

impl FromStr for Save {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=').filter(|(_, path)| !path.is_empty());
        let save = parts.and_then(|(index, path)| Some(Self { index: index.parse().ok()?, path: path.into() }));
        save.ok_or("write an argument's number and a file, as in `2=out.npy`")
    }
}

/// What `compile` and `launch` share.
#[derive(Args)]
pub struct Code {
    /// How hard to optimize: 0 to 3
    #[arg(short = 'O', value_name = "LEVEL", default_value = "3", value_parser = parse::<OptLevel>, overrides_with = "level")]
    level: OptLevel,
    /// The PTX version to write [default: the lowest that the code allows]
    #[arg(long, value_name = "X.Y", value_parser = parse::<PtxVersion>)]
    ptx_version: Option<PtxVersion>,
    /// Compile for a debugger. Line tables need only -lineinfo, or the IR's debug metadata
    #[arg(short = 'g')]
    debug: bool,
    /// A limit on registers, for kernels that state none
    #[arg(long, value_name = "N")]
    maxrregcount: Option<u32>,
    /// The share of its range that a switch must fill to get a jump table [default: none gets one]
    #[arg(long, value_name = "PERCENT")]
    jump_table_density: Option<u32>,
}

impl Code {
    pub fn apply(&self, mut options: Options) -> Options {
        (options.opt_level, options.ptx_version, options.debug) = (self.level, self.ptx_version, self.debug);
        (options.max_registers, options.jump_table_density) = (self.maxrregcount, self.jump_table_density);
        options
    }
}

/// What `compile` and `opt` share.
#[derive(Args)]
pub struct Job {
    /// CUDA C (.cu), C (.c), Lisp (.lisp), or NVVM IR or LLVM IR as text or bitcode; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub compiler: Compiler,
}

/// What every command that compiles takes.
#[derive(Args)]
pub struct Compiler {
    /// The GPU: sm_70 to sm_121, with the `a` and `f` variants
    #[arg(long, alias = "gpu-architecture", default_value_t = Options::default().arch, value_parser = parse::<Arch>)]
    arch: Arch,
    /// NVIDIA's math library. Without this, `compile` and `launch` look for an installed one when a module calls it
    #[arg(long, value_name = "PATH")]
    pub libdevice: Option<PathBuf>,
    /// The most threads to use; 0 is the default: RADDLE_THREADS, or every core
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    #[command(flatten, next_help_heading = "Source files")]
    pub front_end: FrontEnd,
    #[command(flatten, next_help_heading = "Floating point")]
    floats: Floats,
    #[command(flatten, next_help_heading = "Pass manager (it prints to standard error)")]
    pub switches: ManagerSwitches,
}

#[derive(Args)]
struct Floats {
    /// Flush to zero, and approximate single-precision divisions, square roots and math functions
    #[arg(long = "use_fast_math", alias = "use-fast-math")]
    use_fast_math: bool,
    /// Flush single-precision subnormals to zero
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    ftz: Option<bool>,
    /// Approximate single-precision divisions
    #[arg(long)]
    no_prec_div: bool,
    /// Approximate single-precision square roots
    #[arg(long)]
    no_prec_sqrt: bool,
    /// Never fuse a multiplication with an addition
    #[arg(long)]
    no_fma: bool,
    /// As nvcc spells it: `false` is --no-prec-div
    #[arg(long, value_name = "BOOL", action = ArgAction::Set)]
    prec_div: Option<bool>,
    /// As nvcc spells it: `false` is --no-prec-sqrt
    #[arg(long, value_name = "BOOL", action = ArgAction::Set)]
    prec_sqrt: Option<bool>,
    /// As nvcc spells it: `false` is --no-fma
    #[arg(long, value_name = "BOOL", action = ArgAction::Set)]
    fmad: Option<bool>,
}

impl Floats {
    /// As with nvcc, an option for one thing wins over `--use_fast_math`, wherever it stands.
    fn apply(&self, options: &mut Options) {
        if self.use_fast_math {
            options.use_fast_math();
        }
        options.flush_to_zero = self.ftz.unwrap_or(options.flush_to_zero);
        options.precise_division = self.prec_div.unwrap_or(options.precise_division) && !self.no_prec_div;
        options.precise_sqrt = self.prec_sqrt.unwrap_or(options.precise_sqrt) && !self.no_prec_sqrt;
        options.fma = self.fmad.unwrap_or(options.fma) && !self.no_fma;
    }
}

#[derive(Args, Default, PartialEq)]
pub struct ManagerSwitches {
    /// Leave these passes out
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    disable_pass: Vec<String>,
    /// Use these alias analyses, such as basic-aa,tbaa or default,anders-aa
    #[arg(long, value_name = "LIST")]
    aa: Option<String>,
    /// Print the IR after these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    print_after: Vec<String>,
    /// Optimize by a profile, such as `launch --save-profile` writes
    #[arg(long, value_name = "PROFILE")]
    profile_use: Option<PathBuf>,
    /// Print the IR after each pass that changed it
    #[arg(long)]
    print_changed: bool,
    /// After each pass, verify the IR and the analyses that the pass claims to preserve
    #[arg(long)]
    verify_each: bool,
    /// Run only the first N optional passes, and list them all
    #[arg(long, value_name = "N")]
    opt_bisect_limit: Option<u64>,
    /// Print what the passes decided, and why: all passes, or these
    #[arg(long, value_name = "PASS", value_delimiter = ',', num_args = 0.., require_equals = true)]
    pub remarks: Option<Vec<String>>,
    /// Write the time of each pass to FILE, in Chrome's trace format
    #[arg(long, value_name = "FILE")]
    pub time_trace: Option<PathBuf>,
    /// Print each pass's runs, changes and time, and each analysis's cache hits and misses
    #[arg(long)]
    pub stats: bool,
    #[arg(long, hide = true)]
    feign_bug: bool,
    #[arg(long, hide = true)]
    whole_cuda: bool,
}

impl Compiler {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.arch = self.arch;
        options.threads = self.threads.and_then(NonZeroUsize::new);
        self.front_end.apply(&mut options);
        self.floats.apply(&mut options);
        options
    }
}

impl ManagerSwitches {
    pub fn tuning(&self, pipeline: Option<String>) -> Result<Tuning, Failure> {
        let failure = |message| format!("error: {message}");
        let passes =
            |names: &[String]| names.iter().map(|name| Switches::pass_named(name)).collect::<Result<Vec<_>, _>>();
        let mut switches = Switches {
            print_after: passes(&self.print_after).map_err(failure)?,
            print_changed: self.print_changed,
            verify_each: self.verify_each,
            bisect_limit: self.opt_bisect_limit,
            aliases: self.aa.as_deref().map(str::parse).transpose().map_err(failure)?,
            remarks: self.remarks.as_deref().map(passes).transpose().map_err(failure)?.is_some(),
            timing: self.stats || self.time_trace.is_some(),
            ..Switches::default()
        };
        switches.disable(self.disable_pass.iter().map(String::as_str)).map_err(failure)?;
        let pipeline = pipeline.as_deref().map(Pipeline::parse).transpose().map_err(failure)?;
        let mut tuning = Tuning {
            pipeline,
            switches,
            feigns_bug: self.feign_bug,
            is_whole_cuda: self.whole_cuda,
            ..Tuning::default()
        };
        self.profile_use.iter().for_each(|path| crate::cc::instruments::guide(&mut tuning, path));
        Ok(tuning)
    }
}

/// The minus sign of typography, which stands for that of a negative number until the number is read.
pub const MINUS: char = '\u{2212}';

/// nvcc, gcc and LLVM's tools spell these options with one dash, and so do fingers that are used to them.
const ONE_DASH: [&str; 13] = [
    "arch",
    "fmad",
    "fno-strict-aliasing",
    "ftz",
    "include",
    "lineinfo",
    "maxrregcount",
    "passes",
    "prec-div",
    "prec-sqrt",
    "rdc",
    "std",
    "use_fast_math",
];

/// Rewrites the arguments that clap would take for short options.
pub fn respell(arguments: Vec<OsString>) -> impl Iterator<Item = OsString> {
    let is_launch = arguments.get(1).is_some_and(|command| command == "launch");
    let is_number = |text: &str| text.starts_with(|c: char| c.is_ascii_digit()) || text.parse::<f64>().is_ok();
    let is_foreign = arguments.get(1).is_some_and(|command| command == "simulate");
    arguments.into_iter().map(move |argument| match argument.to_str().and_then(|text| text.strip_prefix('-')) {
        _ if is_foreign => argument,
        Some(rest) if rest.split('=').next().is_some_and(|name| ONE_DASH.contains(&name)) => format!("--{rest}").into(),
        // clap's own rule for negative numbers misses `-1e-3`, `-0x10` and `-inf`.
        Some(rest) if is_launch && !rest.starts_with('-') && is_number(rest) => format!("{MINUS}{rest}").into(),
        _ => argument,
    })
}

/// clap adds its own "error:".
fn parse<T: FromStr<Err = raddle::Error>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: raddle::Error| error.message().to_owned())
}
