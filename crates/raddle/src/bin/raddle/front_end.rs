//! The options for source files, in nvcc's spellings.

use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueEnum};
use raddle::{Language, Macro, Options};

#[derive(Args)]
pub struct FrontEnd {
    /// The language of the files, less those that end in .ll, .bc or .ptx [default: by extension, or else llvm]
    #[arg(short = 'x', value_name = "LANGUAGE", value_enum)]
    language: Option<Input>,
    /// A folder to search for headers
    #[arg(short = 'I', long = "include-path", value_name = "FOLDER")]
    include_paths: Vec<PathBuf>,
    /// A header to read before each source file; also -include
    #[arg(long = "pre-include", alias = "include", value_name = "HEADER")]
    pre_includes: Vec<String>,
    #[command(flatten)]
    macros: Macros,
    /// Write line tables; also -lineinfo
    #[arg(long, alias = "lineinfo")]
    generate_line_info: bool,
    /// Let accesses of any types overlap; also -fno-strict-aliasing
    #[arg(long)]
    fno_strict_aliasing: bool,
    /// Keep `__device__` functions visible to other PTX; also -rdc
    #[arg(long, alias = "rdc", value_name = "BOOL", action = ArgAction::Set, default_value = "false")]
    relocatable_device_code: bool,
    /// Print no warnings
    #[arg(short = 'w', long)]
    pub disable_warnings: bool,
    /// Build scripts pass it. There is one dialect of each language.
    #[arg(long, hide = true)]
    std: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Input {
    /// CUDA C
    #[value(alias = "cu")]
    Cuda,
    /// C, for the host
    C,
    /// The Lisp
    Lisp,
    /// Brainfuck, for the host
    Brainfuck,
    /// NVVM IR or LLVM IR, as text or bitcode; for `launch`, PTX too
    #[value(alias = "ir")]
    Llvm,
}

impl FrontEnd {
    /// The language of a file, unless it is IR or PTX.
    pub fn language_of(&self, path: &Path) -> Option<Language> {
        let is_module =
            path.extension().is_some_and(|extension| ["ll", "bc", "ptx"].iter().any(|each| extension == *each));
        match self.language {
            _ if is_module => None,
            Some(Input::Cuda) => Some(Language::Cuda),
            Some(Input::C) => Some(Language::C),
            Some(Input::Lisp) => Some(Language::Lisp),
            Some(Input::Brainfuck) => Some(Language::Brainfuck),
            Some(Input::Llvm) => None,
            None => Language::of(path),
        }
    }

    pub fn apply(&self, options: &mut Options) {
        options.include_paths.clone_from(&self.include_paths);
        options.pre_includes.clone_from(&self.pre_includes);
        options.macros.clone_from(&self.macros.0);
        options.line_info = self.generate_line_info;
        options.strict_aliasing = !self.fno_strict_aliasing;
        options.relocatable = self.relocatable_device_code;
    }
}

/// `-D` and `-U` in the order that they were given, which a derived parser would lose.
struct Macros(Vec<Macro>);

const DEFINE: &str = "define-macro";
const UNDEFINE: &str = "undefine-macro";

impl Args for Macros {
    fn augment_args(command: Command) -> Command {
        let option = |name, letter| Arg::new(name).short(letter).long(name).action(ArgAction::Append);
        command
            .arg(option(DEFINE, 'D').value_name("NAME[=BODY]").help("Define a macro"))
            .arg(option(UNDEFINE, 'U').value_name("NAME").help("Undefine a macro"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Macros {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |name, change: fn(String) -> Macro| {
            let values = matches.get_many::<String>(name).into_iter().flatten().cloned().map(change);
            matches.indices_of(name).into_iter().flatten().zip(values)
        };
        let mut macros = Vec::from_iter(given(DEFINE, Macro::Define).chain(given(UNDEFINE, Macro::Undefine)));
        macros.sort_by_key(|(index, _)| *index);
        Ok(Self(macros.into_iter().map(|(_, change)| change).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|macros| *self = macros)
    }
}
