//! The programs in `tests/c` and `tests/cuda` check themselves. gcc and nvcc compile them too, to judge the checks.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use raddle::simulator::{Launch, Simulator};
use raddle::{Emit, Language, Options, Program};
use raddle_judges::{assemble, in_toolkit, judge, libdevice, llvm};

const LEVELS: [&str; 2] = ["0", "3"];

#[test]
fn c_programs_pass_their_checks() {
    let folder = tempfile::tempdir().unwrap();
    let executable = folder.path().join("program");
    let run = |compiler: &mut Command, input: &str| {
        judge(compiler.args(["-w", "-", "-lm", "-latomic", "-o"]).arg(&executable), input.as_bytes()).unwrap();
        String::from_utf8(judge(&mut Command::new(&executable), b"").unwrap().stdout).unwrap()
    };
    for (name, source, mut options) in programs("c", "c") {
        assert_eq!(run(Command::new("gcc").args(["-xc", "-I"]).args(&options.include_paths), &source), "", "{name}");
        for level in LEVELS {
            (options.emit, options.opt_level) = (Emit::Llvm, level.parse().unwrap());
            let ir = compile(&source, Language::C, &options);
            assert_eq!(run(Command::new(llvm("clang")).arg("-xir"), &ir), "", "{name} at -O{level}");
        }
        // The last gives the optimizing back end nearly all that the front end wrote.
        for flags in [&["-O0"][..], &["-O1"], &["-O2"], &["-O2", "-fpasses=dce"]] {
            let mut ours = crate::raddle();
            assert_eq!(
                run(ours.args(["cc", "-I"]).args(&options.include_paths).args(flags), &source),
                "",
                "{name} {flags:?}"
            );
        }
    }
}

#[test]
fn cuda_programs_pass_their_checks_and_have_nvccs_symbols() {
    let run = |simulator: Simulator| {
        let outcome = simulator.kernel("test").unwrap().launch(&Launch::new([1; 3], [1; 3]), &[]).unwrap();
        let fault = outcome.fault().map_or(String::new(), ToString::to_string);
        (
            String::from_utf8_lossy(outcome.output()).into_owned() + &fault,
            BTreeSet::from_iter(simulator.kernel_names().map(str::to_owned)),
        )
    };
    for (name, source, mut options) in programs("cuda", "cu") {
        let expected = run(with_nvcc(&source, &options));
        assert_eq!(expected.0, "", "{name} by nvcc");
        for level in LEVELS {
            options.opt_level = level.parse().unwrap();
            assert_eq!(run(with_raddle(&source, &options)), expected, "{name} at -O{level}");
        }
    }
}

#[test]
fn the_look_of_a_file_changes_nothing() {
    let (_, source, options) = programs("cuda", "cu").remove(0);
    let variants = [
        ["\u{feff}", &source].concat().into_bytes(),
        source.replace('\n', "\r\n").into_bytes(),
        source.replace('\n', "\r").into_bytes(),
        source.replace("    ", "\t").into_bytes(),
        source.replace(";\n", "; // café\n").into_bytes(),
        [&b"/* caf\xe9 */"[..], source.trim_end().as_bytes()].concat(),
    ];
    let expected = compile(&source, Language::Cuda, &options);
    variants.iter().for_each(|variant| assert_eq!(compile(variant, Language::Cuda, &options), expected));
}

/// The name and the text of each program in a folder, and the options that it needs.
fn programs(folder: &str, extension: &str) -> Vec<(String, String, Options)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder);
    let paths = BTreeSet::from_iter(fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()));
    let mut options = Options::default();
    (options.arch, options.include_paths) = ("sm_90".parse().unwrap(), vec![folder]);
    let read = |path: PathBuf| (path.display().to_string(), fs::read_to_string(path).unwrap(), options.clone());
    let programs = Vec::from_iter(paths.into_iter().filter(|path| path.extension().unwrap() == extension).map(read));
    assert!(!programs.is_empty());
    programs
}

fn compile(source: impl AsRef<[u8]>, language: Language, options: &Options) -> String {
    let mut program = Program::new();
    program.add_source("source", language, source.as_ref());
    if language == Language::Cuda {
        program.add_library(&raddle::Library::new("libdevice", &fs::read(libdevice()).unwrap()));
    }
    let output = program.compile(options).unwrap_or_else(|error| panic!("{error}"));
    assert!(output.warnings().is_empty(), "{:?}", output.warnings());
    output.into_text()
}

pub fn with_raddle(source: &str, options: &Options) -> Simulator {
    let ptx = compile(source, Language::Cuda, options);
    assemble(&ptx).unwrap();
    load(ptx, options)
}

pub fn with_nvcc(source: &str, options: &Options) -> Simulator {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("source.cu"), source).unwrap();
    let mut nvcc = Command::new(in_toolkit("bin/nvcc"));
    nvcc.current_dir(&folder).args(["-ptx", "-w", "--expt-relaxed-constexpr", "source.cu"]);
    nvcc.args([format!("-arch={}", options.arch), format!("--fmad={}", options.fma)]);
    nvcc.args(options.include_paths.iter().map(|path| format!("-I{}", path.display())));
    judge(nvcc.args(options.fast_math_functions.then_some("--use_fast_math")), b"").unwrap();
    load(fs::read_to_string(folder.path().join("source.ptx")).unwrap(), options)
}

fn load(ptx: String, options: &Options) -> Simulator {
    let mut program = Program::new();
    program.add_module("source.ptx", ptx);
    program.simulate(options).unwrap()
}
