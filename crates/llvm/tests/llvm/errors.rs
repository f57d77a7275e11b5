//! Wrong and unsupported input gets an error that names the construct and its place.

use crate::try_read;

#[track_caller]
fn check(input: impl AsRef<[u8]>, expected: &str) {
    let error = try_read(input).err().unwrap_or_else(|| panic!("there is no error `{expected}`"));
    assert!(error.starts_with(expected), "`{error}` does not start with `{expected}`");
}

/// A function with this as its second line.
fn function(line: &str) -> String {
    format!("define void @f(i32 %n, ptr %p) {{\n{line}\nret void\n}}")
}

#[test]
fn mistakes_in_a_body() {
    for (line, expected) in [
        ("%a = ad i32 1, 2", "2:6: expected an instruction, found `ad` (in function `f`)"),
        ("%a = add i32 %n %n", "2:17: expected `,`, found `%`"),
        ("%a = add i32 %n, %m", "2:18: `%m` is not defined"),
        ("%a = add i64 %n, 1", "2:1: `%n` is `i32`, but is used as `i64`"),
        ("store float 0x3FB999999999999A, ptr %p", "2:13: expected an exact value of `float`"),
        ("%a = fadd i32 %n, 1", "2:1: `fadd` of type i32 is not valid with operands (i32, i32)"),
        ("%a = add i32 %n, 1.5", "2:18: expected a value of `i32`, found `1.5`"),
        ("%n = add i32 1, 2", "2:1: `%n` is defined twice"),
        ("%a = store i32 %n, ptr %p", "2:1: an instruction that has no value cannot have a name"),
        ("store i32 %a, ptr %p %a = load i32, ptr %p", "2:1: a value is used where its definition does not dominate"),
        ("store i32 %n, i32 %n", "2:1: an address must be a pointer"),
        ("store i32 %n, ptr %p, align 3", "2:29: an alignment must be a power of two"),
        ("store i32 0, ptr @nowhere", "2:18: `@nowhere` is not defined"),
        ("store {i32} {i32 %n}, ptr %p", "2:18: a constant cannot hold a local value"),
        ("store {i32} {i64 1}, ptr %p", "2:1: a constant does not match its type"),
        ("%a = extractvalue {i32} undef, 1", "2:1: a struct of 1 has no member 1"),
        ("%a = getelementptr {i32}, ptr %p, i32 0, i32 %n", "2:1: an index into a struct of 1 must be a constant"),
        ("%a = load %thing, ptr %p", "2:11: the type `%thing` is not defined"),
        ("br label %n", "2:1: control reaches a block that is empty or not defined"),
        ("br label %0", "2:1: nothing may branch to the entry block"),
        ("ret i32 %n", "2:1: `ret` is not valid with operands (i32)"),
        ("%a = call i64 @llvm.scmp.i64.i32(i32 %n, i64 1)", "2:1: `llvm.scmp.i64.i32` is called with the wrong types"),
        ("fence acquire, !dbg !7", "2:21: `!7` is not defined"),
    ] {
        check(function(line), expected);
    }
}

#[test]
fn mistakes_at_the_top_level() {
    for (text, expected) in [
        ("defin void @f()", "1:1: expected a definition or a declaration, found `defin`"),
        ("declare void @f()\ndeclare void @f()", "2:14: `@f` is defined twice"),
        ("@a = global ptr @b", "1:17: `@b` is not defined"),
        ("@a = global %t zeroinitializer", "1:13: the type `%t` is not defined"),
        ("@a = global [2 x i8] c\"abc\"", "1:22: the type of this string is `[3 x i8]`"),
        ("@a = addrspace(1) global ptr @a", "1:1: a global of type `ptr addrspace(1)` is used as `ptr`"),
        ("@a = global i32 ptrtoint (ptr @a to i32)", "1:1: an initializer may hold only numbers, and addresses"),
        ("define void @f() {\nret void", "1:18: this bracket is never closed"),
        ("attributes #0 = { nounwindd }", "1:19: expected an attribute, found `nounwindd`"),
        ("target datalayout = \"E-i64:64\"", "1:21: the data layout is not supported, because of `E`"),
        ("target datalayout = \"e-p1:32:32-i64:64\"", "1:21: the data layout is not supported, because of `p1:32:32`"),
        ("target triple = \"nvptx-nvidia-cuda\"", "1:17: the 32-bit target `nvptx` is not supported"),
    ] {
        check(text, expected);
    }
}

#[test]
fn what_the_ir_cannot_hold_is_named_in_both_forms() {
    for (line, expected) in [
        ("%a = load i8192, ptr %p", "the type `i8192` is not supported"),
        ("%a = add i256 1, 2", "`add` is not supported on an integer of over 128 bits"),
        ("%a = sitofp i32 %n to fp128", "the type `fp128` is not supported"),
        ("%a = load <vscale x 2 x i32>, ptr %p", "a scalable vector is not supported"),
        ("%a = load <256 x i8>, ptr %p", "a vector of 256 lanes is not supported"),
        ("%a = inttoptr i32 %n to ptr addrspace(270)", "a pointer into address space 270 is not supported"),
        ("%a = load [5000 x i8], ptr %p", "an aggregate value has 5000 fields"),
        ("indirectbr ptr %p, [label %next] next:", "`indirectbr` is not supported"),
        ("store ptr blockaddress(@f, %next), ptr %p br label %next next:", "`blockaddress` is not supported"),
        ("fence syncscope(\"agent\") acquire", "the scope `agent` is not supported"),
    ] {
        check(function(line), &format!("2:1: {expected}"));
        check(raddle_judges::to_bitcode(&function(line)), expected);
    }
}

#[test]
fn limits_hold_on_a_small_stack() {
    let nested = |open: &str, middle: &str, close: &str| open.repeat(100_000) + middle + &close.repeat(100_000);
    let chain = String::from_iter((0..1000).map(|number| format!("%t{number} = type {{ %t{} }}\n", number + 1)));
    let with_location = function("fence acquire, !dbg !0");
    let cases = [
        (format!("@a = external global {}", nested("{", "i8", "}")), "nested more than 128 deep"),
        (format!("@a = external global {}", nested("void (", "", ")")), "nested more than 128 deep"),
        (function(&format!("store i64 {}, ptr %p", nested("add (i64 ", "1", ", i64 1)"))), "nested more than 128 deep"),
        (chain + "%t1000 = type {}\n@a = global %t0 zeroinitializer", "nested more than 128 deep"),
        ("%t = type { %t }\n@a = global %t zeroinitializer".into(), "a type contains itself"),
        ("@a = alias i8, ptr @b\n@b = alias i8, ptr @a\n@c = global ptr @a".into(), "a constant contains itself"),
        ("@a = global [99999999999 x [99999999999 x i8]] zeroinitializer".into(), "a type is larger than"),
        (
            "@a = global {[9999999999 x i8], i8} {[9999999999 x i8] undef, i8 1}".into(),
            "initializers of a module may not",
        ),
        (function(&"insertvalue [4096 x i8] undef, i8 1, 0\n".repeat(2000)), "expand to more than"),
        (format!("{with_location} !0 = !DILocation(scope: !0, inlinedAt: !0)"), "debug metadata is a cycle"),
        (format!("{with_location} !0 = !DILocation(scope: !1) !1 = !DILexicalBlock(scope: !1)"), "is a cycle"),
    ];
    let run = move || {
        for (text, expected) in cases {
            let error = try_read(text).err().unwrap_or_default();
            assert!(error.contains(expected), "`{error}` does not contain `{expected}`");
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(run).unwrap().join().unwrap();
}

#[test]
fn other_kinds_of_file_are_named() {
    check("#include <cuda.h>\n", "this looks like C or CUDA source, and raddle reads LLVM IR");
    check("__global__ void k() {}", "this looks like C or CUDA source");
    check("//\n// Generated\n\n.version 8.0\n.target sm_90\n", "this looks like PTX");
    check(b"\x7fELF\x02\x01\x01\0\0\x01", "this looks like an ELF file");
    check("@a = global i8 0\nint x;", "2:1: expected a definition or a declaration");
}

#[test]
fn an_exported_alias_must_name_a_device_function() {
    check("@v = global i8 0\n@a = alias i8, ptr @v", "2:1: the alias `a` cannot be exported");
    check(
        "@a = alias void (), ptr @k\ndefine ptx_kernel void @k() { ret void }",
        "1:1: the alias `a` cannot be exported",
    );
}
