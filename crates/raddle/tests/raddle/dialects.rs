//! What the same words mean in NVVM IR and in LLVM IR, and the modes and hints that a module gives itself.

use raddle::Options;

use crate::{optimize, program};

const NVVM: &str = "\n!nvvmir.version = !{!90}\n!90 = !{i32 2, i32 0}\n";

/// The PTX of a module. Its bitcode, and the module as raddle prints it, must give the same instructions.
fn ptx(text: &str, arch: &str) -> String {
    let text = format!("target triple = \"nvptx64-nvidia-cuda\"\n{text}");
    let ptx = compile(text.as_bytes(), arch);
    assert_eq!(compile(&raddle_judges::to_bitcode(&text), arch), ptx);
    let words = |ptx: &str| ptx.replace(|c: char| c.is_ascii_digit(), "");
    assert_eq!(words(&compile(optimize(&text, "").as_bytes(), arch)), words(&ptx));
    ptx
}

fn compile(module: &[u8], arch: &str) -> String {
    let mut options = Options::default();
    options.arch = arch.parse().unwrap();
    program(module).compile(&options).unwrap().into_text()
}

#[track_caller]
fn assert_has(ptx: &str, expected: &str) {
    assert!(ptx.contains(expected), "no `{expected}` in\n{ptx}");
}

fn made_by(producer: &str) -> String {
    format!("{NVVM}!llvm.ident = !{{!91}}\n!91 = !{{!\"{producer}\"}}\n")
}

#[test]
fn an_unscoped_atomic_means_what_its_dialect_says() {
    let code = "define i32 @f(ptr %p) { %old = atomicrmw add ptr %p, i32 1 seq_cst  ret i32 %old }";
    let system = "fence.sc.sys;\n\tatom.acquire.sys.add";
    for marks in [String::new(), made_by("Debian clang version 22.1.8"), made_by("rustc version 1.90.0")] {
        assert_has(&ptx(&format!("{code}{marks}"), "sm_90"), system);
    }
    for marks in [NVVM.into(), made_by("clang version 3.8.0 (tags/RELEASE_380/final)")] {
        let old = ptx(&format!("{code}{marks}"), "sm_90");
        assert!(old.contains("atom.add") && !old.contains("fence"), "{old}");
        assert_has(&ptx(&format!("{code}{marks}"), "sm_100"), system);
    }
}

fn multiply_add(flags: &str, attributes: &str) -> String {
    format!(
        "define float @f(float %a, float %b) {attributes} {{
           %product = fmul {flags} float %a, %b
           %sum = fadd {flags} float %product, %b
           ret float %sum
         }}"
    )
}

#[test]
fn llvm_ir_fuses_only_what_is_marked() {
    let strict = ptx(&multiply_add("", ""), "sm_90");
    assert!(strict.contains("mul.rn.f32") && strict.contains("add.rn.f32"), "{strict}");
    assert_has(&ptx(&multiply_add("contract", ""), "sm_90"), "fma.rn.f32");
    assert_has(&ptx(&(multiply_add("", "") + NVVM), "sm_90"), "fma.rn.f32");
}

#[test]
fn linked_modules_keep_their_dialects_even_in_print() {
    let mut program = program(multiply_add("", "") + NVVM);
    program.add_module("second.ll", multiply_add("", "").replace("@f", "@g"));
    let mut options = Options::default();
    options.emit = raddle::Emit::Llvm;
    let ptx = compile(program.compile(&options).unwrap().text().as_bytes(), "sm_90");
    assert!(ptx.contains("fma.rn.f32") && ptx.contains("add.rn.f32"), "{ptx}");
}

#[test]
fn a_module_may_ask_to_flush_subnormals() {
    let cases = [
        (r#""denormal-fp-math"="preserve-sign,preserve-sign""#, true),
        (r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#, true),
        (r#""nvptx-f32ftz"="true""#, true),
        (r#""nvptx-f32ftz"="false""#, false),
        (r#""denormal-fp-math"="preserve-sign" "denormal-fp-math-f32"="ieee,ieee""#, false),
    ];
    for (attributes, flushes) in cases {
        assert_eq!(ptx(&multiply_add("", attributes), "sm_90").contains("mul.rn.ftz.f32"), flushes, "{attributes}");
    }
    for (modes, flushes) in
        [("float: preservesign", true), ("preservesign|ieee", true), ("preservesign, float: ieee", false)]
    {
        let text = multiply_add("", &format!("denormal_fpenv({modes})"));
        assert_eq!(compile(text.as_bytes(), "sm_90").contains(".ftz"), flushes, "{modes}");
    }
    let flag = "\n!llvm.module.flags = !{!0}\n!0 = !{i32 4, !\"nvvm-reflect-ftz\", i32 1}";
    assert_has(&ptx(&(multiply_add("", "") + flag), "sm_90"), "mul.rn.ftz.f32");
}

#[test]
fn afn_approximates_divisions_and_roots_only_in_llvm_ir() {
    let code = "declare float @llvm.sqrt.f32(float)
        define float @f(float %a, float %b) {
          %quotient = fdiv afn float %a, %b
          %root = call afn float @llvm.sqrt.f32(float %quotient)
          %exact = fdiv float %root, %b
          ret float %exact
        }";
    assert!(!ptx(&format!("{code}{NVVM}"), "sm_90").contains(".approx"));
    let ptx = ptx(code, "sm_90");
    ["div.approx.f32", "sqrt.approx.f32", "div.rn.f32"].iter().for_each(|expected| assert_has(&ptx, expected));
}

#[test]
fn a_loop_that_must_not_be_unrolled_says_so_in_its_header() {
    let code = "define internal void @fill(ptr %p, i32 %n) {
        entry:  br label %header
        header: %i = phi i32 [0, %entry], [%next, %latch]
                %more = icmp slt i32 %i, %n
                br i1 %more, label %body, label %exit
        body:   store volatile i32 %i, ptr %p
                %next = add i32 %i, 1
                br label %latch
        latch:  br label %header, !llvm.loop !0
        exit:   ret void
        }
        define ptx_kernel void @k(ptr %p, i32 %n) { call void @fill(ptr %p, i32 %n)  ret void }
        !0 = distinct !{!0, !1, !2}
        !1 = !{!\"llvm.loop.mustprogress\"}";
    for (property, count) in [("disable\"", 1), ("count\", i32 1", 1), ("count\", i32 4", 2), ("full\"", 0)] {
        let ptx = ptx(&format!("{code}\n!2 = !{{!\"llvm.loop.unroll.{property}}}"), "sm_90");
        assert_eq!(ptx.matches(":\n\t.pragma \"nounroll\";").count(), count, "{ptx}");
    }
}

#[test]
fn from_sm_100_a_copied_parameter_has_at_least_its_types_alignment() {
    let code = "define ptx_kernel void @k(i32 %x, ptr byval({ i64, i64 }) align 4 %pair) { ret void }";
    assert_has(&ptx(code, "sm_90"), ".align 4 .b8 k_param_1[16]");
    assert_has(&ptx(code, "sm_100"), ".align 8 .b8 k_param_1[16]");
    assert_has(&compile(optimize(code, "").as_bytes(), "sm_100"), ".align 8 .b8 k_param_1[16]");
}

/// Overflow is told from the high half of a product, which LLVM can spell only with more bits than raddle reads.
#[test]
fn wide_products_are_printed_so_that_both_can_read_them() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut functions, mut calls) = (String::new(), String::new());
    for (sign, width) in ["s", "u"].into_iter().flat_map(|sign| [40, 65, 90, 127, 128].map(|width| (sign, width))) {
        let ty = format!("i{width}");
        functions += &format!(
            "define void @{sign}{ty}({ty} %a, {ty} %b) {{
               %pair = call {{ {ty}, i1 }} @llvm.{sign}mul.with.overflow.{ty}({ty} %a, {ty} %b)
               %overflows = extractvalue {{ {ty}, i1 }} %pair, 1
               %digit = select i1 %overflows, i32 49, i32 48
               call i32 @putchar(i32 %digit)
               ret void
             }}\n"
        );
        for _ in 0..100 {
            let bits = random.u32(2..width);
            let [a, b] = [bits, width - bits + random.u32(..6)].map(|bits| random.i128(..) >> (128 - bits.min(width)));
            let [a, b] = [a, b].map(|x| if sign == "u" && x < 0 { !x } else { x });
            calls += &format!("call void @{sign}{ty}({ty} {a}, {ty} {b})\n");
        }
    }
    let text = format!(
        "target triple = \"x86_64-unknown-linux-gnu\"\ndeclare i32 @putchar(i32)\n{functions}\
         define i32 @main() {{\n{calls}ret i32 0\n}}"
    );
    let expected = raddle_judges::run_llvm(&text);
    assert!(expected.stdout.len() == 1000 && expected.stdout.matches('1').count() > 20, "{expected:?}");
    assert_eq!(raddle_judges::run_llvm(&optimize(&optimize(&text, ""), "")), expected);
}

// Rule: the target does not decide the dialect. Typed and opaque pointers are both read for the oldest and the newest.
#[test]
fn old_and_new_dialects_serve_every_target() {
    let new = "define ptx_kernel void @k(ptr %p) {\n%q = getelementptr float, ptr %p, i64 3\nstore float 1.0, ptr %q\nret void\n}";
    let old = new.replace("ptx_kernel ", "").replace("ptr %", "float* %")
        + NVVM
        + "!nvvm.annotations = !{!0}\n!0 = !{void (float*)* @k, !\"kernel\", i32 1}";
    for arch in ["sm_70", "sm_90a", "sm_100", "sm_121"] {
        let expected = ptx(new, arch);
        assert_has(&expected, ".entry k(");
        assert_eq!(ptx(&old, arch), expected);
    }
}

#[test]
fn short_pointers_work_until_their_size_would_show() {
    let module = |more: &str, statement: &str| {
        format!(
            "target datalayout = \"e-p3:32:32:32-i64:64-p5:32:32\"\n{more}
            @tile = internal addrspace(3) global [4 x i32] undef
            define ptx_kernel void @k(ptr %out, i32 %index) {{
                %at = getelementptr i32, ptr addrspace(3) @tile, i32 %index
                call void asm sideeffect \"st.shared.b32 [$0], 7;\", \"r\"(ptr addrspace(3) %at)
                %value = load i32, ptr addrspace(3) %at
                store i32 %value, ptr %out
                {statement}
                ret void
            }}"
        )
    };
    let shell = crate::Shell::with(&[("k.ll", &module("", ""))]);
    assert_eq!(shell.run("raddle launch k.ll --grid 1 --block 1 zeros:i32:1 3"), "argument 0: i32[1] = [7]\n");
    raddle_judges::assemble(&shell.run("raddle compile k.ll")).unwrap();
    for (more, statement) in [
        ("", "store ptr addrspace(3) %at, ptr %out, align 4"),
        ("", "%next = getelementptr { ptr addrspace(3), i32 }, ptr %out, i32 1"),
        ("@kept = global ptr addrspace(3) @tile", ""),
        ("declare void @other(ptr addrspace(3))", ""),
    ] {
        let error = crate::program(module(more, statement)).compile(&Default::default()).unwrap_err();
        assert!(error.message().contains("of 32 bits is not supported"), "{error}");
    }
}
