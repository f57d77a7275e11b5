//! How to read a source file.

use std::path::PathBuf;

/// A language, and with it the machine that it is compiled for.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Dialect {
    /// C17 with GNU's extensions, for x86-64 Linux.
    #[default]
    C,
    /// CUDA C with some of C++17, for a GPU.
    Cuda,
}

/// A `-D` or a `-U`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Macro {
    /// `NAME`, `NAME=BODY` or `NAME(a,b)=BODY`.
    Define(String),
    /// A name.
    Undefine(String),
}

/// How to read a source file.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The language.
    pub dialect: Dialect,
    /// `-I`, in order.
    pub include_paths: Vec<PathBuf>,
    /// Headers that are in memory, by the names that include them. They come before all files.
    pub headers: Vec<(String, Vec<u8>)>,
    /// `-include`: headers that are read before the source.
    pub pre_includes: Vec<String>,
    /// `-D` and `-U`, in order.
    pub macros: Vec<Macro>,
    /// The value of `__CUDA_ARCH__`, such as 900.
    pub arch: u32,
    /// Whether the target has the features of its `a` variant.
    pub is_arch_specific: bool,
    /// Whether the target is one such as `sm_100f`.
    pub is_family_specific: bool,
    /// Whether the source is compiled as by NVRTC, and not as by nvcc. It then has no host code.
    pub is_run_time: bool,
    /// Whether other modules may call its device functions. They may in any case if it has no kernel.
    pub shares_functions: bool,
    /// `--use_fast_math`: math functions become their approximations.
    pub fast_math: bool,
    /// `-lineinfo`.
    pub line_info: bool,
    /// Whether lines come with types, variables and scopes.
    pub describes: bool,
    /// Whether those variables are all kept in memory, where a debugger finds them.
    pub keeps_variables: bool,
    /// `-fno-strict-aliasing`: accesses get no type tags.
    pub ignores_types_in_aliasing: bool,
    /// NVRTC's name expressions, such as `&table` or `kernel<float, 4>`. Each is instantiated.
    pub name_expressions: Vec<String>,
    /// What to add to the code, for questions about its nodes.
    pub instrument: raddle_ir::instrument::Instrument,
    /// The most threads to use.
    pub threads: usize,
    /// What only C has.
    pub host: HostOptions,
}

/// What gcc's options say of C.
#[derive(Clone, Debug, Default)]
pub struct HostOptions {
    /// `-iquote`, in order.
    pub quoted_paths: Vec<PathBuf>,
    /// `-idirafter`, in order.
    pub last_paths: Vec<PathBuf>,
    /// `-isystem`, in order.
    pub system_paths: Vec<PathBuf>,
    /// `-nostdinc`: the system's own folders are not searched.
    pub lacks_system_folders: bool,
    /// Whether the source is assembly, which is only preprocessed.
    pub is_assembly: bool,
    /// Whether hints for the optimizer are worth lowering.
    pub optimizes: bool,
    /// Whether gcc would pass vectors in the registers of AVX. We cannot, so that is refused.
    pub has_avx: bool,
    /// `-fwrapv`: signed integers wrap around.
    pub wraps: bool,
    /// `-fsanitize`.
    pub checks: raddle_ir::checks::Checks,
    /// `-fvisibility=hidden`.
    pub hides_definitions: bool,
    /// `-fcommon`: several files may each have a tentative definition of one variable.
    pub shares_tentatives: bool,
    /// `-fgnu89-inline`.
    pub has_old_inline: bool,
    /// The folder that the names of files in line tables are relative to.
    pub directory: String,
}

/// Whether an option of gcc's, as the attribute or the pragma `optimize` has it, defines what C leaves undefined.
pub(crate) fn changes_meaning(option: &str) -> bool {
    ["wrapv", "trapv", "no-strict-"].iter().any(|part| option.contains(part))
}

/// The starts of the names of the processors that lack AVX.
const BEFORE_AVX: &str = "x86-64 nocona core2 nehalem corei7 westmere bonnell atom silvermont slm goldmont tremont k8 \
    opteron athlon amdfam10 barcelona btver1 nano eden";

/// Whether an option of gcc's turns AVX on. It has no `-m`, as in the attribute and the pragma `target`.
pub fn enables_avx(option: &str) -> bool {
    match option.strip_prefix("arch=") {
        Some("x86-64-v3" | "x86-64-v4" | "corei7-avx") => true,
        Some(processor) => !BEFORE_AVX.split(' ').any(|start| processor.starts_with(start)),
        None => ["avx", "fma", "f16c", "xop"].iter().any(|start| option.starts_with(start)),
    }
}

/// The same for a string literal with a list of them.
pub(crate) fn lists_avx(literal: &str) -> bool {
    literal.split(['"', ',']).any(enables_avx)
}
