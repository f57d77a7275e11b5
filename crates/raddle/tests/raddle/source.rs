//! C and CUDA C through the library and the command. The languages themselves are tested in `languages.rs`.

use std::fs;

use raddle::{ErrorKind, Language, Options, Program};

use crate::{example, outcome, raddle};

const ARITHMETIC: &str = "__global__ void k(float *x) { x[0] = x[1] / x[2]; x[3] = x[4] * x[5] + x[6]; }";

/// Runs the command in a folder with these files. Spaces part its arguments.
fn among(files: &[(&str, &str)], arguments: &str) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    outcome(
        raddle().current_dir(&folder).env("RADDLE_LIBDEVICE", raddle_judges::libdevice()).args(arguments.split(' ')),
    )
}

fn output_among(files: &[(&str, &str)], arguments: &str) -> String {
    let (status, output, messages) = among(files, arguments);
    assert_eq!((status, &*messages), (0, ""), "{arguments}");
    output
}

#[test]
fn the_examples_act_as_their_twins_in_ir() {
    let launch = |file, arguments: &str| outcome(raddle().arg("launch").arg(example(file)).args(arguments.split(' ')));
    let saxpy = "--kernel saxpy --grid 1 --block 32 6 -0.5 range:f32:6 ones:f32:2x3";
    let reverse = "--grid 1 --block 8 --no-check range:f32:8";
    for (source, twin, arguments) in [("saxpy.cu", "saxpy.ll", saxpy), ("reverse.cu", "reverse.ll", reverse)] {
        assert_eq!(launch(source, arguments), (0, launch(twin, arguments).1, String::new()));
    }
    let (status, _, report) = launch("reverse.cu", "--grid 1 --block 64 range:f32:64");
    assert!(status == 1 && report.contains("in `reverse`") && report.contains("of `tile`"), "{report}");
    assert!(report.contains("reverse.cu:7\n      data[threadIdx.x] = tile["), "{report}");
}

#[test]
fn the_preprocessors_options_are_nvccs() {
    let files = [
        (
            "src/k.cu",
            "#include <far.h>\n#include \"near.h\"\n__global__ void k(int *p) { *p = FAR + NEAR + FIRST + A + B(3) + __CUDA_ARCH__; }",
        ),
        ("src/near.h", "#define NEAR 20000"),
        ("far/far.h", "#define FAR 100000\n#ifdef GONE\n#error\n#endif"),
        ("first.h", "#define FIRST 3000"),
    ];
    for options in [
        "-Ifar -include first.h -UA -DA=40 -DB(x)=2*x -DGONE -UGONE -arch=sm_90",
        "-I far --pre-include=first.h -D A=1 -U A --define-macro A=40 -D B(x)=6 -arch sm_90 -std=c++17",
        "--include-path far --include first.h -DA=40 -DB(x)=6 --gpu-architecture=compute_90",
    ] {
        let output = output_among(&files, &format!("launch src/k.cu --grid 1 --block 1 {options} zeros:i32:1"));
        assert_eq!(output, "argument 0: i32[1] = [123946]\n", "{options}");
    }
}

#[test]
fn the_code_generators_options_are_nvccs() {
    let source = format!("{ARITHMETIC}\n__device__ float wave(float x) {{ return sinf(x); }}");
    let cases: [(&str, &[&str], &[&str]); 6] = [
        ("-O3", &["div.rn.f32", "fma.rn.f32"], &[".file", "wave"]),
        ("-lineinfo", &["\"k.cu\""], &[]),
        ("--fmad=false", &["mul.rn.f32"], &["fma"]),
        ("-ftz=true -prec-div=false", &["div.full.ftz.f32"], &[]),
        ("--use_fast_math -rdc=true", &["fma.rn.ftz.f32", "_Z4wavef", "sin.approx.ftz.f32"], &["div.rn"]),
        ("--prec-div true -use_fast_math", &["div.rn.ftz.f32"], &[]),
    ];
    for (options, present, absent) in cases {
        let ptx = output_among(&[("k.cu", &source)], &format!("compile k.cu {options}"));
        assert!(present.iter().all(|text| ptx.contains(text)), "{options}: {ptx}");
        assert!(!absent.iter().any(|text| ptx.contains(text)), "{options}: {ptx}");
        raddle_judges::assemble(&ptx).unwrap();
    }
}

#[test]
fn c_becomes_ir_for_the_host_and_never_ptx() {
    let source = "int pun(int *i, float *f) { *i = 1; *f = 0; return *i; }\n\
                  int main(void) { int x; return 7 + pun(&x, (float *)&x); }";
    let ir = output_among(&[("a.c", source)], "compile a.c --emit llvm -fno-strict-aliasing");
    assert_eq!(raddle_judges::run_llvm(&ir).status, raddle_judges::Status::Exited(7));
    assert!(!ir.contains("!tbaa") && output_among(&[("a.c", source)], "opt a.c --passes=dce").contains("!tbaa"));
    let (status, _, message) = among(&[("a.c", source)], "compile a.c");
    assert!(status == 1 && message.starts_with("a.c: error: ") && message.contains("--emit llvm"), "{message}");
}

#[test]
fn the_language_can_be_named_and_modules_link_with_source() {
    let files = [
        (
            "k.txt",
            "extern \"C\" __device__ int in_ir();\nextern \"C\" __device__ int in_cuda() { return 5; }\n\
                   __global__ void k(int *p) { *p = in_ir(); }",
        ),
        (
            "more.ll",
            "declare i32 @in_cuda()\ndefine i32 @in_ir() {\n%x = call i32 @in_cuda()\n%y = mul i32 %x, 3\nret i32 %y\n}",
        ),
    ];
    let output = output_among(&files, "launch -x cuda k.txt --link more.ll --grid 1 --block 1 zeros:i32:1");
    assert_eq!(output, "argument 0: i32[1] = [15]\n");
    assert_eq!(among(&files, "compile k.txt").0, 1);
}

#[test]
fn warnings_are_shown_once_and_errors_with_their_lines() {
    let files = [
        ("w.cu", "#warning mind the gap\n__global__ void k() {}"),
        ("e.cu", "#warning first\n__device__ int x = absent;"),
    ];
    for command in ["compile w.cu", "launch w.cu --grid 1 --block 1"] {
        let (status, _, messages) = among(&files, command);
        assert!(
            status == 0 && messages.starts_with("w.cu:1:") && messages.matches("warning: ").count() == 1,
            "{messages}"
        );
    }
    assert!(output_among(&files, "compile -w w.cu").contains(".entry"));
    let (status, _, messages) = among(&files, "compile e.cu");
    assert!(status == 1 && messages.matches("warning: ").count() == 1, "{messages}");
    assert!(messages.contains("e.cu:2:20: error: ") && messages.contains("int x = absent;"), "{messages}");
}

#[test]
fn the_stages_are_timed() {
    let (_, _, stats) = among(&[("k.cu", ARITHMETIC)], "compile k.cu --stats");
    assert!(
        ["(preprocess)", "(parse)", "(views)", "(lower)", "(emit)"].iter().all(|stage| stats.contains(stage)),
        "{stats}"
    );
}

#[test]
fn a_later_error_finds_its_line_in_any_file() {
    let mut program = Program::new();
    program.add_module("first.ll", "define void @f() {\nret void\n}");
    program.add_source("a.cu", Language::Cuda, "#include <twice.h>\n");
    program.add_source("b.cu", Language::Cuda, "#include <pad.h>\n\n\n__device__ int twice() { return 2; }");
    program.add_header("twice.h", "\n__device__ int twice() { return 1; }");
    program.add_header("pad.h", "// It takes positions too.\n");
    let error = program.compile(&Options::default()).unwrap_err();
    assert_eq!((error.file(), error.line_and_column().unzip().0), (Some("b.cu"), Some(4)), "{error}");
}

#[test]
fn an_error_of_the_front_end_has_the_first_ones_place() {
    let mut program = Program::new();
    program.add_source("c:k.cu", Language::Cuda, "#warning a: error: b\n__global__ void k() {\n  one;\n  two;\n}");
    let error = program.compile(&Options::default()).unwrap_err();
    assert_eq!(
        (error.kind(), error.file(), error.line_and_column()),
        (ErrorKind::InvalidSource, Some("c:k.cu"), Some((3, 3)))
    );
    assert!(error.message().contains("one") && !error.message().contains("two") && error.to_string().contains("two"));
}
