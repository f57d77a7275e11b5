//! What we read means what LLVM takes it to mean: programs print the same before and after.

use std::fmt::Write;
use std::process::Command;

use raddle_ir::print;
use raddle_judges::{Status, csmith, csmith_include, judge, llvm, run_llvm};

use crate::{PROGRAM, read_both_forms};

#[track_caller]
fn check(text: &str) {
    let expected = run_llvm(text);
    assert_eq!(expected.status, Status::Exited(0), "{}", expected.stderr);
    assert!(!expected.stdout.is_empty());
    let actual = run_llvm(&print::module(&read_both_forms(text)));
    assert_eq!(actual.status, expected.status, "{}", actual.stderr);
    for (line, (actual, expected)) in actual.stdout.lines().zip(expected.stdout.lines()).enumerate() {
        assert_eq!(actual, expected, "in line {line} of the output");
    }
    assert_eq!(actual.stdout.len(), expected.stdout.len());
}

#[test]
fn less_common_constructs() {
    check(PROGRAM);
}

/// A program that calls intrinsics on lists of arguments, and prints the bits of each result.
#[derive(Default)]
struct Calls {
    functions: String,
    main: String,
    count: usize,
}

impl Calls {
    /// `call` computes `%result`, an integer of type `result`, from `%a` and `%b`, which get every pair of `values`.
    fn add(&mut self, ty: &str, values: &[String], call: &str, result: &str) {
        self.count += 1;
        let name = format!("@case{}", self.count);
        let show = format!("%wide = zext {result} %result to i128\ncall void @show(i128 %wide)");
        writeln!(self.functions, "define void {name}({ty} %a, {ty} %b) {{\n{call}\n{show}\nret void\n}}").unwrap();
        for a in values {
            for b in &values[..if call.contains("%b") { values.len() } else { 1 }] {
                writeln!(self.main, "call void {name}({ty} {a}, {ty} {b})").unwrap();
            }
        }
    }

    fn check(self) {
        const PRELUDE: &str = r#"
            target triple = "x86_64-unknown-linux-gnu"
            @format = constant [11 x i8] c"%llx %llx\0A\00"
            declare i32 @printf(ptr, ...)
            define void @show(i128 %wide) {
                %low = trunc i128 %wide to i64
                %shifted = lshr i128 %wide, 64
                %high = trunc i128 %shifted to i64
                call i32 (ptr, ...) @printf(ptr @format, i64 %high, i64 %low)
                ret void
            }"#;
        check(&format!("{PRELUDE}\n{}define i32 @main() {{\n{}ret i32 0\n}}", self.functions, self.main));
    }
}

#[test]
fn integer_intrinsics() {
    let mut calls = Calls::default();
    for bits in [5, 32, 64] {
        let (ty, sign) = (format!("i{bits}"), 1_i128 << (bits - 1));
        let values = [0, 1, 2, -1, -3, sign - 1, -sign, 1 << (bits / 2), sign / 2].map(|value| value.to_string());
        for name in ["sadd", "uadd", "ssub", "usub", "smul", "umul"] {
            let call = format!("%pair = call {{{ty}, i1}} @llvm.{name}.with.overflow.{ty}({ty} %a, {ty} %b)");
            for (index, result) in [ty.as_str(), "i1"].into_iter().enumerate() {
                calls.add(&ty, &values, &format!("{call}\n%result = extractvalue {{{ty}, i1}} %pair, {index}"), result);
            }
        }
        for name in ["scmp", "ucmp"] {
            calls.add(&ty, &values, &format!("%result = call i8 @llvm.{name}.i8.{ty}({ty} %a, {ty} %b)"), "i8");
        }
        for name in ["sshl.sat", "ushl.sat", "smin", "uadd.sat"] {
            let call = format!("%count = and {ty} %b, 3\n%result = call {ty} @llvm.{name}.{ty}({ty} %a, {ty} %count)");
            calls.add(&ty, &values, &call, &ty);
        }
    }
    calls.check();
}

#[test]
fn float_intrinsics() {
    let mut calls = Calls::default();
    let mut random = fastrand::Rng::with_seed(1);
    for (ty, suffix, bits, fraction) in [("half", "f16", 16, 10), ("float", "f32", 32, 23), ("double", "f64", 64, 52)] {
        let (sign, normal) = (1_u64 << (bits - 1), 1_u64 << fraction);
        let (infinity, one) = (sign - normal, sign / 2 - normal);
        let edges = [1, normal, infinity, infinity + 1, infinity + normal / 2, sign - 1];
        let powers = [0, 7, 8, 15, 31, 32, 63, 64].map(|power| infinity.min(one + power * normal));
        let magnitudes = edges.into_iter().chain(powers).flat_map(|bits| [bits - 1, bits]);
        let values = Vec::from_iter(magnitudes.flat_map(|bits| [bits, bits | sign]).map(|bits| bits.to_string()));
        let mut add = |call: String, result: &str| {
            calls.add(
                &format!("i{bits}"),
                &values,
                &format!("%x = bitcast i{bits} %a to {ty}\n%result = {call}"),
                result,
            );
        };
        for classes in (0..10).map(|class| 1 << class).chain((0..12).map(|_| random.u32(..1024))) {
            add(format!("call i1 @llvm.is.fpclass.{suffix}({ty} %x, i32 {classes})"), "i1");
        }
        for (name, to) in ["fptosi", "fptoui"].into_iter().flat_map(|name| ["i8", "i32", "i64"].map(|to| (name, to))) {
            add(format!("call {to} @llvm.{name}.sat.{to}.{suffix}({ty} %x)"), to);
        }
    }
    calls.check();
}

#[test]
fn random_c_programs() {
    for (seed, options) in [("3", ["-O0", "-g"]), ("11", ["-O2", "-g"]), ("17", ["-O1", "-ffast-math"])] {
        let mut generate = Command::new(csmith());
        generate.args(["--seed", seed, "--max-funcs", "4", "--packed-struct"]).current_dir(std::env::temp_dir());
        let source = judge(&mut generate, b"").unwrap().stdout;
        let mut compile = Command::new(llvm("clang"));
        compile.args(["-w", "-S", "-emit-llvm", "-o", "-", "-xc", "-"]).args(options).arg("-I").arg(csmith_include());
        check(&String::from_utf8(judge(&mut compile, &source).unwrap().stdout).unwrap());
    }
}

#[test]
fn long_integers_do_what_bit_fields_need() {
    let mut calls = Calls::default();
    let numbers = [
        "0",
        "-1",
        "18446744073709551616",
        "-9876543210987654321098765432109876543210",
        "1234567890123456789012345678901234567890",
    ];
    let values = numbers.map(str::to_owned);
    for width in [136, 192, 250] {
        let ty = format!("i{width}");
        let mut operations = Vec::from(["and", "or", "xor"].map(|name| format!("%long = {name} {ty} %a, %b")));
        for (name, count) in
            ["shl", "lshr", "ashr"].into_iter().flat_map(|name| [0, 7, 64, 100, 135].map(|count| (name, count)))
        {
            operations.push(format!("%long = {name} {ty} %a, {count}"));
        }
        for (name, narrow) in [("sext", 24), ("sext", 100), ("zext", 128), ("sext", 130)] {
            operations.push(format!("%short = trunc {ty} %a to i{narrow}\n%long = {name} i{narrow} %short to {ty}"));
        }
        operations.push(format!(
            "%p = alloca {ty}, align 8\nstore {ty} %a, ptr %p, align 8\n%long = load {ty}, ptr %p, align 8"
        ));
        for operation in operations {
            calls.add(&ty, &values, &format!("{operation}\n%result = trunc {ty} %long to i120"), "i120");
            let upper = format!("%upper = lshr {ty} %long, {}\n%result = trunc {ty} %upper to i127", width - 127);
            calls.add(&ty, &values, &format!("{operation}\n{upper}"), "i127");
        }
        calls.add(&ty, &values, &format!("%result = icmp ne {ty} %a, %b"), "i1");
    }
    calls.check();
}

#[test]
fn llvm_23s_floats_are_the_older_ones() {
    for (ty, new, old) in [
        ("float", "f0x3FB8AA3B", "0x3FF7154760000000"),
        ("float", "1.000000e-01", "0x3FB99999A0000000"),
        ("float", "-0x1.8p+1", "-3.0"),
        ("float", "+snan(0x1)", "0x7FF0000020000000"),
        ("double", "-inf", "0xFFF0000000000000"),
        ("double", "+nan(0xAE98)", "0x7FF800000000AE98"),
        ("half", "-qnan", "0xHFE00"),
        ("half", "1.000000e-01", "0xH2E66"),
        ("bfloat", "f0x3F81", "0xR3F81"),
        ("x86_fp80", "+inf", "0xK7FFF8000000000000000"),
        ("x86_fp80", "1.000000e-01", "0xK3FFBCCCCCCCCCCCCCCCD"),
    ] {
        let [new, old] = [new, old].map(|number| crate::read(format!("@g = global [1 x {ty}] [{ty} {number}]")));
        crate::assert_same(&new, &old);
    }
}
