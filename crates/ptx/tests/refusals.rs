//! What PTX cannot do is an error that names the construct and its line.

use raddle_base::Sources;
use raddle_ptx::Options;

use crate::support::options;

/// The input has the mark `; here` on the line that the error must name.
#[track_caller]
fn refuse(text: &str, options: &Options, message: &str) {
    let mut sources = Sources::default();
    let mut module = raddle_llvm::read(sources.add("test.ll", text.as_bytes()).unwrap(), 1).unwrap();
    let Err(error) = raddle_ptx::emit(&mut module, options) else { panic!("no error for {text}") };
    assert!(error.message().contains(message), "{error}");
    let line = text.lines().position(|line| line.contains("; here")).map(|index| index as u32 + 1);
    assert_eq!(sources.place(error.position()).and_then(|place| Some(place.line_and_column?.0)), line, "{error}");
}

#[test]
fn instructions() {
    for (instruction, message) in [
        ("%a = load volatile x86_fp80, ptr %p", "PTX has no `x86_fp80`"),
        ("%a = call float @llvm.sin.f32(float %x)", "call libdevice's `__nv_sin`"),
        ("%a = call afn double @llvm.exp2.f64(double %y)", "call libdevice's `__nv_exp2`"),
        ("%a = call ptr @llvm.returnaddress(i32 0)", "`llvm.returnaddress` is not supported"),
        ("call void @llvm.nvvm.cp.async.wait.all()", "needs sm_80 or later"),
        ("%a = atomicrmw add ptr %p, i128 1 monotonic", "needs sm_90 or later, but the target is sm_75"),
        ("%a = atomicrmw add ptr %p, i32 1 monotonic, align 2", "must be aligned to its size"),
        ("store i8 1, ptr addrspace(7) null", "needs sm_90 or later"),
        ("store i8 1, ptr addrspace(9) null", "address space 9"),
        ("store i8 1, ptr addrspace(4) null", "read-only"),
        ("call void @k(ptr %p)", "launched, but not called"),
        ("call void %p(<4 x i1> zeroinitializer)", "no way to pass or return a value of type <4 x i1>"),
        ("call void @llvm.va_start.p0(ptr %p)", "not variadic"),
        (r#"call void asm sideeffect "", "m"(ptr %p)"#, "no constraint `m`"),
        (r#"call void asm sideeffect "", "n"(ptr %p)"#, "only constants"),
        (r#"call void asm sideeffect "", "r"(i128 1)"#, "does not take a value of type i128"),
        (r#"call void asm sideeffect "$1", "l"(ptr %p)"#, "an operand `$1` that it lacks"),
        (r#"call void asm sideeffect "", "0"(ptr %p)"#, "output 0"),
        ("store i8 0, ptr @f_param_1", "rename the symbol"),
    ] {
        let start =
            "@f_param_1 = global i8 0\ndeclare ptx_kernel void @k(ptr)\ndefine void @f(ptr %p, float %x, double %y) {";
        refuse(&format!("{start}\n{instruction} ; here\nret void\n}}"), &options("sm_75"), message);
    }
}

#[test]
fn symbols() {
    for (text, message) in [
        ("@v = thread_local global i32 0 ; here", "thread-local"),
        ("@v = addrspace(3) global i32 1 ; here", "cannot have an initializer"),
        ("@v = addrspace(5) global i32 0 ; here", "outside the global, shared and constant"),
        (
            "@s = addrspace(3) global i32 undef\n@v = global ptr addrspace(3) @s ; here",
            "cannot hold this address of `s`",
        ),
        ("@a = internal global ptr @b ; here\n@b = internal global ptr @a", "cycle of initializers"),
        ("define ptx_kernel i32 @k() { ; here\nret i32 0\n}", "must return void"),
        ("define ptx_kernel void @k({} %e) { ; here\nret void\n}", "parameter of no bytes"),
        ("define ptx_kernel void @k() \"nvvm.cluster_dim\"=\"2\" { ; here\nret void\n}", "needs sm_90 or later"),
        ("define ptx_kernel void @k(ptr byval(i8) %p) { ; here\nstore i8 0, ptr %p\nret void\n}", "`lower-args`"),
        ("define void @f() {\n%s = alloca [4294967296 x i8] ; here\nstore i8 0, ptr %s\nret void\n}", "stack frame"),
    ] {
        refuse(text, &options("sm_75"), message);
    }
}

#[test]
fn versions() {
    let at_most = |target| Options { ptx_version: "7.0".parse().ok(), ..options(target) };
    refuse("", &at_most("sm_90"), "sm_90 needs PTX 7.8, not 7.0");
    let text = "define void @f(i64 %n) {\n%s = alloca i8, i64 %n ; here\nret void\n}";
    refuse(text, &at_most("sm_75"), "needs PTX 7.3, not 7.0");
}
