//! gcc's command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use raddle::internal::Native;
use raddle::{Macro, OptLevel, Options};
use raddle_lang_c::{HostOptions, Listing, enables_avx};
use raddle_x64::Destination;

use super::gcc::{self, Standard};
use super::response::Words;
use super::{complaint, instruments, link, make};
use crate::Failure;

pub const HELP: &str = include_str!("help.txt");
const TRIPLE: &str = "x86_64-linux-gnu";

/// The options whose value is the rest of their word or, if that is empty, the next word.
const WITH_VALUE: [&str; 21] = [
    "-o",
    "-I",
    "-D",
    "-U",
    "-L",
    "-l",
    "-x",
    "-MF",
    "-MT",
    "-MQ",
    "-include",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-Xassembler",
    "-Xlinker",
    "-T",
    "-z",
    "-u",
    "-B",
    "--param",
];

/// The earliest wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum Goal {
    Preprocess,
    Check,
    Ir,
    Object,
    Run,
    #[default]
    Link,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    C,
    Ir,
    Lisp,
    Brainfuck,
    Assembly,
    /// Assembly that needs the preprocessor.
    MacroAssembly,
    /// It goes to the linker as it is.
    Other,
}

/// The linker gets these in their order.
pub enum Input {
    File(PathBuf, Kind),
    Library(String),
    LinkerOption(OsString),
}

pub struct Request {
    pub goal: Goal,
    pub inputs: Vec<Input>,
    pub output: Option<PathBuf>,
    /// What to print, in place of any work.
    pub answer: Option<String>,
    pub options: Options,
    pub host: HostOptions,
    pub native: Native,
    pub listing: Listing,
    pub make: make::Settings,
    pub link: link::Settings,
    pub instruments: instruments::Settings,
    pub assembler_options: Vec<OsString>,
    pub passes: Option<String>,
    /// Those of a program that is run.
    pub arguments: Vec<OsString>,
    /// Whether the run is counted, and the file for that if one is named.
    pub profile: Option<Option<PathBuf>>,
    pub watches: bool,
    pub is_verbose: bool,
    pub reports_time: bool,
    pub verifies: bool,
    pub feigns_bug: bool,
    pub warnings: gcc::Warnings,
    /// What `-x` has said.
    kind: Option<Kind>,
    standard: Option<Standard>,
    frame_pointer: Option<bool>,
    /// What `-mavx` or its like has said, which outranks `-march`.
    avx: Option<bool>,
    avx2: Option<bool>,
    pub has_avx2: bool,
    pub is_freestanding: bool,
    /// `-S` and `-emit-llvm`.
    wants_text: [bool; 2],
}

impl Request {
    pub fn parse(words: Vec<OsString>, is_run: bool) -> Result<Self, Failure> {
        let (mut request, mut words) = (Self::new(is_run), Words::new(words));
        while let Some(word) = words.next()? {
            let text = word.to_string_lossy();
            let kind = request.kind.map_or_else(|| kind_of(Path::new(&word)), Ok);
            // A script's arguments follow it with nothing between.
            let is_argument = !text.starts_with('-') && !matches!(kind, Ok(Kind::C | Kind::Ir));
            if is_run && (text == "--" || (is_argument && request.has_file())) {
                request.arguments = (text != "--").then_some(word).into_iter().chain(words.rest()).collect();
                break;
            } else if text == "-" || !text.starts_with('-') {
                let is_script = is_run && !request.has_file() && is_script(Path::new(&word));
                let is_other = matches!(kind, Ok(Kind::Lisp | Kind::Brainfuck));
                let is_c = (is_script && !is_other) || (text == "-" && request.kind.is_none());
                request.inputs.push(Input::File(word.into(), if is_c { Kind::C } else { kind? }));
                if is_script {
                    request.arguments =
                        words.rest().enumerate().filter(|it| *it != (0, "--".into())).map(|it| it.1).collect();
                    break;
                }
            } else if !request.flag(&text)? {
                let Some(name) = WITH_VALUE.into_iter().find(|name| text.starts_with(name) && text != "-undef") else {
                    return Err(complaint(format!("the option `{}` is not supported", text.escape_debug())));
                };
                let value = match &text[name.len()..] {
                    "" => words.next()?.ok_or_else(|| complaint(format!("{name} needs a value")))?,
                    _ if word.to_str().is_none() => {
                        return Err(complaint(format!("{name} needs a space before a value that is not UTF-8")));
                    }
                    rest => rest.into(),
                };
                request.option(name, value)?;
            }
        }
        request.settle().map(|()| request)
    }

    fn new(is_run: bool) -> Self {
        let mut options = Options::default();
        options.opt_level = OptLevel::O0;
        Self {
            goal: if is_run { Goal::Run } else { Goal::Link },
            inputs: Vec::new(),
            output: None,
            answer: None,
            options,
            host: HostOptions::default(),
            native: Native::default(),
            listing: Listing::Marked,
            make: make::Settings::default(),
            link: link::Settings::default(),
            instruments: instruments::Settings::default(),
            assembler_options: Vec::new(),
            passes: None,
            arguments: Vec::new(),
            profile: None,
            watches: false,
            is_verbose: false,
            reports_time: false,
            verifies: false,
            feigns_bug: false,
            warnings: gcc::Warnings::default(),
            kind: None,
            standard: None,
            frame_pointer: None,
            avx: None,
            avx2: None,
            has_avx2: false,
            is_freestanding: false,
            wants_text: [false; 2],
        }
    }

    /// Takes an option that is one word, if this is one.
    fn flag(&mut self, text: &str) -> Result<bool, Failure> {
        let version = || format!("raddle {}\n", env!("CARGO_PKG_VERSION"));
        match text {
            "-c" => self.goal = self.goal.min(Goal::Object),
            "-E" => self.goal = Goal::Preprocess,
            "-fsyntax-only" => self.goal = self.goal.min(Goal::Check),
            "-S" | "-emit-llvm" => self.wants_text[usize::from(text != "-S")] = true,
            "-P" if self.listing == Listing::Marked => self.listing = Listing::Plain,
            "-P" => {}
            "-dM" => self.listing = Listing::Macros,
            "-O0" => self.options.opt_level = OptLevel::O0,
            "-O" | "-O1" | "-Og" | "-Os" | "-Oz" => self.options.opt_level = OptLevel::O1,
            "-O2" => self.options.opt_level = OptLevel::O2,
            "-Ofast" => self.options.opt_level = OptLevel::O3,
            _ if text.strip_prefix("-O").is_some_and(|it| it.parse::<u8>().is_ok()) => {
                self.options.opt_level = OptLevel::O3
            }
            _ if text.starts_with("-g") => {
                self.options.line_info = text != "-g0";
                self.options.debug = !matches!(text, "-g0" | "-g1" | "-gline-tables-only");
            }
            _ if self.warnings.flag(text) || self.instruments.flag(text)? => {}
            "-ansi" => self.standard = Some(Standard::named("c89")?),
            "-pthread" => {
                self.options.macros.push(Macro::Define("_REENTRANT".into()));
                self.link.has_threads = true;
            }
            "-nostdinc" => self.host.lacks_system_folders = true,
            "-fPIC" | "-fpic" => self.native.destination = Destination::Library,
            "-fwrapv" | "-fno-strict-overflow" | "-fno-wrapv" => self.host.wraps = text != "-fno-wrapv",
            "-fstrict-aliasing" | "-fno-strict-aliasing" => self.options.strict_aliasing = !text.starts_with("-fno"),
            "-fcommon" | "-fno-common" => self.host.shares_tentatives = text == "-fcommon",
            "-fhosted" | "-fbuiltin" => self.is_freestanding = false,
            "-ffreestanding" | "-fno-tree-loop-distribute-patterns" => self.is_freestanding = true,
            _ if text.starts_with("-fno-builtin") => self.is_freestanding = true,
            "-fgnu89-inline" => self.host.has_old_inline = true,
            "-fomit-frame-pointer" | "-fno-omit-frame-pointer" => self.frame_pointer = Some(text.starts_with("-fno")),
            "-mno-avx" => (self.avx, self.avx2) = (Some(false), Some(false)),
            "-mno-avx2" => self.avx2 = Some(false),
            "-mavx2" => (self.avx, self.avx2) = (Some(true), Some(true)),
            _ if text.starts_with("-march=") => {
                (self.host.has_avx, self.has_avx2) = (enables_avx(&text[2..]), gcc::has_avx2(&text[7..]))
            }
            _ if text.strip_prefix("-m").is_some_and(enables_avx) && gcc::is_harmless(text) => self.avx = Some(true),
            "-ftime-report" => self.reports_time = true,
            "--watch" if self.goal == Goal::Run => self.watches = true,
            "--profile" if self.goal == Goal::Run => self.profile = Some(None),
            "-fverify-each" => self.verifies = true,
            "-ffeign-bug" => self.feigns_bug = true,
            "-v" => {
                eprintln!("{}Target: {TRIPLE}", version());
                self.is_verbose = true;
            }
            "--help" | "-h" => self.answer = Some(HELP.into()),
            "--version" => self.answer = Some(version()),
            "-dumpversion" | "-dumpfullversion" => self.answer = Some("4.2.1\n".into()),
            "-dumpmachine" | "-print-multiarch" => self.answer = Some(format!("{TRIPLE}\n")),
            "-print-search-dirs" => self.answer = Some(link::search_folders()),
            _ if self.make.flag(text) || self.link.flag(text, &mut self.inputs) => {}
            _ => match text.split_once(if text.starts_with("-W") { ',' } else { '=' }) {
                Some(("-std" | "--std", name)) => self.standard = Some(Standard::named(name)?),
                Some(("-fvisibility", kind)) => self.host.hides_definitions = matches!(kind, "hidden" | "internal"),
                Some(("--profile", path)) if self.goal == Goal::Run => self.profile = Some(Some(path.into())),
                Some(("-fpasses", pipeline)) => self.passes = Some(pipeline.into()),
                Some(("-print-prog-name", name)) => self.answer = Some(format!("{name}\n")),
                Some(("-print-file-name", name)) => self.answer = Some(format!("{}\n", link::find(name).display())),
                Some(("-Wl", list)) => self.inputs.extend(list.split(',').map(|it| Input::LinkerOption(it.into()))),
                Some(("-Wa", list)) => self.assembler_options.extend(list.split(',').map(OsString::from)),
                Some(("-Wp", list)) => return self.for_preprocessor(list),
                _ => return Ok(gcc::is_harmless(text)),
            },
        }
        Ok(true)
    }

    fn for_preprocessor(&mut self, list: &str) -> Result<bool, Failure> {
        if let Some((flag @ ("-MD" | "-MMD"), file)) = list.split_once(',') {
            return self.option("-MF", file.into()).map(|()| self.make.flag(flag));
        }
        for word in list.split(',') {
            let Some((name @ ("-D" | "-U" | "-I"), value)) = word.split_at_checked(2) else { return Ok(false) };
            self.option(name, value.into())?;
        }
        Ok(true)
    }

    fn option(&mut self, name: &str, value: OsString) -> Result<(), Failure> {
        let text = value.to_string_lossy().into_owned();
        match name {
            "-o" => self.output = Some(value.into()),
            "-iquote" => self.host.quoted_paths.push(value.into()),
            "-idirafter" => self.host.last_paths.push(value.into()),
            "-I" => self.options.include_paths.push(value.into()),
            "-isystem" => self.host.system_paths.push(value.into()),
            "-D" => self.options.macros.push(Macro::Define(text)),
            "-U" => self.options.macros.push(Macro::Undefine(text)),
            "-include" => {
                // It is sought where the command runs, before anywhere else.
                let here = std::path::absolute(&value).ok().filter(|path| path.is_file());
                self.options.pre_includes.push(here.map_or(text, |path| path.to_string_lossy().into_owned()));
            }
            "-L" => self.link.folders.push(value.into()),
            "-l" => self.inputs.push(Input::Library(text)),
            "-MF" => self.make.file = Some(value.into()),
            "-MT" => self.make.targets.push(text),
            "-MQ" => self.make.targets.push(crate::make::quote(&text)),
            "-Xassembler" => self.assembler_options.push(value),
            "-Xlinker" => self.inputs.push(Input::LinkerOption(value)),
            "-T" | "-z" | "-u" => self.inputs.extend([name.into(), value].map(Input::LinkerOption)),
            "-x" => {
                self.kind = match &*text {
                    "none" => None,
                    "c" | "cpp-output" | "c-header" => Some(Kind::C),
                    "ir" => Some(Kind::Ir),
                    "lisp" => Some(Kind::Lisp),
                    "brainfuck" => Some(Kind::Brainfuck),
                    "assembler" => Some(Kind::Assembly),
                    "assembler-with-cpp" => Some(Kind::MacroAssembly),
                    _ => return Err(complaint(format!("the language `{}` is not supported", text.escape_debug()))),
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// What follows from all options together.
    fn settle(&mut self) -> Result<(), Failure> {
        match self.wants_text {
            [true, true] => self.goal = self.goal.min(Goal::Ir),
            [false, false] => {}
            _ if self.goal == Goal::Preprocess => {}
            _ => return Err(complaint("raddle writes objects with no assembly between: use -c, or -S -emit-llvm")),
        }
        if self.make.replaces_output {
            self.goal = Goal::Preprocess;
        }
        match self.goal {
            Goal::Run => self.native.destination = Destination::Memory,
            Goal::Link if self.link.is_shared => self.native.destination = Destination::Library,
            Goal::Check => self.options.opt_level = OptLevel::O0,
            _ => {}
        }
        self.host.has_avx = self.avx.unwrap_or(self.host.has_avx);
        self.has_avx2 = self.avx2.unwrap_or(self.has_avx2);
        self.host.optimizes = self.options.opt_level > OptLevel::O0;
        self.native.keeps_frame_pointer = self.frame_pointer.unwrap_or(!self.host.optimizes);
        if self.native.destination == Destination::Library {
            self.options.macros.splice(..0, ["__PIC__=2", "__pic__=2"].map(|it| Macro::Define(it.into())));
        }
        if self.host.optimizes {
            let macros = [Macro::Define("__OPTIMIZE__".into()), Macro::Undefine("__NO_INLINE__".into())];
            self.options.macros.splice(..0, macros);
        }
        self.host.has_old_inline |= self.standard.is_some_and(Standard::has_old_inline);
        self.options.macros.splice(..0, gcc::macros(self.standard, self.host.has_old_inline));
        if self.options.line_info {
            self.host.directory = std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned();
        }
        if self.goal == Goal::Preprocess {
            self.inputs.iter_mut().for_each(|input| {
                if let Input::File(_, kind @ Kind::Other) = input {
                    *kind = Kind::C;
                }
            });
        }
        Ok(())
    }

    fn has_file(&self) -> bool {
        self.inputs.iter().any(|input| input.path().is_some())
    }

    /// Where what comes of an input goes, short of linking.
    pub fn output_for(&self, input: &Path) -> PathBuf {
        self.output.clone().unwrap_or_else(|| match self.goal {
            Goal::Preprocess => "-".into(),
            goal => beside_us(input, if goal == Goal::Ir { "ll" } else { "o" }),
        })
    }
}

impl Input {
    pub fn path(&self) -> Option<&Path> {
        if let Self::File(path, _) = self { Some(path) } else { None }
    }

    pub fn as_compiled(&self) -> Option<(&Path, Kind)> {
        match self {
            Self::File(path, kind) if *kind != Kind::Other => Some((path, *kind)),
            _ => None,
        }
    }
}

/// A file's name with another extension, in the current folder.
pub fn beside_us(path: &Path, extension: &str) -> PathBuf {
    Path::new(path.file_name().unwrap_or_default()).with_extension(extension)
}

fn kind_of(path: &Path) -> Result<Kind, Failure> {
    Ok(match path.extension().and_then(|extension| extension.to_str()).unwrap_or_default() {
        "c" | "i" => Kind::C,
        "ll" | "bc" => Kind::Ir,
        "lisp" => Kind::Lisp,
        "bf" | "b" => Kind::Brainfuck,
        "s" => Kind::Assembly,
        "S" | "sx" => Kind::MacroAssembly,
        "cc" | "cpp" | "cxx" | "C" | "cu" => {
            return Err(format!("{}: error: `raddle cc` compiles only C", path.display()));
        }
        _ => Kind::Other,
    })
}

fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    let read = path.is_file().then(|| std::io::Read::read_exact(&mut std::fs::File::open(path)?, &mut start));
    read.is_some() && start == *b"#!"
}
