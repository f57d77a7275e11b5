//! Remarks from end to end: CUDA C++ goes through clang, and the answers name its lines.

use std::num::NonZero;
use std::process::Command;
use std::sync::LazyLock;

use raddle::{Library, Options, Output, Remark};
use raddle_judges::{judge, llvm};

use crate::{example, outcome, program, raddle};

const SOURCE: &str = include_str!("remarks.cu");

static IR: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut clang = Command::new(llvm("clang"));
    clang.args(["-xcuda", "--cuda-device-only", "--cuda-gpu-arch=sm_90", "--cuda-feature=+ptx80", "-nocudainc"]);
    clang.args(["-nocudalib", "-O3", "-Xclang", "-disable-llvm-passes", "-gline-tables-only", "-S", "-emit-llvm"]);
    clang.args(["-o", "-", "remarks.cu"]).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/raddle"));
    judge(&mut clang, &[]).unwrap().stdout
});

fn compile(remarks: bool) -> Output {
    let mut options = Options::default();
    (options.arch, options.remarks) = ("sm_90".parse().unwrap(), remarks);
    program(&**IR).compile(&options).unwrap()
}

/// The numbers of the lines that end in these comments.
fn lines(comments: &[&str]) -> Vec<u32> {
    let number = |comment| SOURCE.lines().position(|line| line.ends_with(&format!("// {comment}"))).unwrap() as u32 + 1;
    comments.iter().map(number).collect()
}

#[test]
fn each_question_is_answered_at_its_line() {
    let answers: &[(&str, &str, &[&str], &[&str])] = &[
        ("stack-coloring", "local", &["index", "pick"], &["32 bytes", "not a constant", "shared memory"]),
        ("loop-unroll", "rolled", &["loop"], &["despite its pragma", "trip count", "constant step"]),
        ("loop-unroll", "partly", &["long"], &["only by 16", "despite its pragma", "too many", "`#pragma unroll N`"]),
        ("inline", "calls", &["call"], &["`apart`", "noinline"]),
        ("inline", "tree::size", &["recursion"], &["`tree::size`", "recursive"]),
        ("load-store-vectorizer", "narrow", &["loads"], &["wide", "aligned", "`float4`"]),
        ("read-only-loads", "narrow", &["loads"], &["not read-only", "`__restrict__`"]),
    ];
    let output = compile(true);
    let all = String::from_iter(output.remarks().iter().map(|remark| format!("{remark}\n")));
    for &(pass, function, comments, words) in answers {
        let is_answer = |remark: &Remark| {
            (remark.pass(), remark.function()) == (pass, function)
                && remark.lines().iter().map(|line| line.number()).eq(lines(comments))
                && remark.lines()[0].text().is_some_and(|text| text.ends_with(comments[0]))
                && words.iter().all(|word| remark.message().contains(word))
        };
        assert!(output.remarks().iter().any(is_answer), "{pass} does not say {words:?} of `{function}`:\n{all}");
    }
}

#[test]
fn remarks_are_said_once_and_change_nothing() {
    let (output, silent) = (compile(true), compile(false));
    assert_eq!((output.text(), silent.remarks()), (silent.text(), &[][..]));
    for (index, remark) in output.remarks().iter().enumerate() {
        assert!(!output.remarks()[..index].contains(remark) && !remark.message().contains("vprintf"), "{remark}");
    }
}

#[test]
fn remarks_are_the_same_on_any_number_of_threads() {
    let kernel = |number| {
        let sums = String::from_iter((0..200).map(|at| format!("%v{} = call i32 @apart(i32 %v{at})\n", at + 1)));
        format!("define ptx_kernel void @k{number}(ptr %p, i32 %v0) {{\n{sums}store i32 %v200, ptr %p\nret void\n}}\n")
    };
    let text = String::from_iter((0..100).map(kernel))
        + "define i32 @apart(i32 %x) noinline {\n%y = mul i32 %x, %x\nret i32 %y\n}";
    let [one, four] = [1, 4].map(|threads| {
        let mut options = Options::default();
        (options.remarks, options.threads) = (true, NonZero::new(threads));
        program(&*text).compile(&options).unwrap()
    });
    assert!(one.remarks().len() >= 20_000 && one == four);
    let first = &one.remarks()[0];
    assert_eq!((first.lines()[0].to_string(), first.function()), ("test.ll:2".into(), "k0"));
}

fn with_libdevice(ty: &str, name: &str) -> Output {
    let mut program = program(format!(
        "declare {ty} @{name}({ty})
        define {ty} @f({ty} %x) {{
          %y = call {ty} @{name}({ty} %x)
          ret {ty} %y
        }}"
    ));
    program.add_library(&Library::new("libdevice", &std::fs::read(raddle_judges::libdevice()).unwrap()));
    let mut options = Options::default();
    options.remarks = true;
    program.compile(&options).unwrap()
}

#[test]
fn nothing_is_said_of_libdevices_insides() {
    let output = with_libdevice("double", "__nv_sin");
    assert!(output.text().contains("trig_reduction_slowpath"));
    assert_eq!(output.remarks(), []);
}

#[test]
fn an_array_of_libdevice_is_not_blamed_on_its_caller() {
    let output = with_libdevice("float", "__nv_sinf");
    let messages = Vec::from_iter(output.remarks().iter().map(Remark::message));
    assert!(matches!(messages[..], [only] if only.contains("28 bytes") && only.contains("libdevice")), "{messages:?}");
}

#[test]
fn the_command_picks_remarks_by_pass() {
    let said = |option: &str| {
        let (status, _, messages) = outcome(raddle().arg("compile").arg(option).arg(example("saxpy.ll")));
        (status, ["[inline]", "[read-only-loads]"].map(|pass| messages.contains(pass)))
    };
    assert_eq!(said("--remarks"), (0, [false, true]));
    assert_eq!(said("--remarks=inline"), (0, [true, false]));
    assert_eq!(said("--remarks=sroa,read-only-loads"), (0, [false, true]));
    assert_eq!(said("--remarks=inline,read-only-loads"), (0, [true, true]));
    let (status, _, messages) = outcome(raddle().args(["compile", "--remarks=unroll"]).arg(example("saxpy.ll")));
    assert!(status != 0 && messages.contains("did you mean `loop-unroll`?"), "{messages}");
}
