//! Values of every kind go through calls and come back whole.

use std::fmt::Write;

use super::Suite;

fn suite() -> Suite {
    let mut suite = Suite { needs_gpu: true, ..Suite::new(64) };
    suite.take_inputs(4, |random| (0..64).map(|_| random.u8(..)).collect());
    suite
}

// Rule: odd widths and nested structs go through calls with the layout that they have in memory.
#[test]
fn arguments_and_results() {
    let mut suite = suite();
    let types = "i8;i16;i24;i32;i48;i64;i72;i128;half;float;double;ptr;<2 x half>;<4 x i8>;<3 x float>;<2 x i128>;\
        {i8, i32, i16};{i8};[3 x half];<{i8, i64, i16, <2 x float>}>;{i24, {}, i128};{}";
    for (number, ty) in types.split(';').enumerate() {
        writeln!(suite.prelude, "define {ty} @same{number}(i8 %x, {ty} %v) {{\nret {ty} %v\n}}").unwrap();
        let copy = format!("%v = load {ty}, ptr %p, align 1\nstore {ty} zeroinitializer, ptr %p, align 1\nret {ty} %v");
        writeln!(suite.prelude, "define {ty} @take{number}(ptr byval({ty}) %p) {{\n{copy}\n}}").unwrap();
        let (load, store) = (format!("%v = load {ty}, ptr %in\n"), format!("\nstore {ty} %r, ptr %out"));
        suite.add(format!("{load}%r = call {ty} @same{number}(i8 1, {ty} %v){store}"));
        suite.add(format!(
            "{load}%f = call ptr @same11(i8 0, ptr @same{number})\n%r = call {ty} %f(i8 1, {ty} %v){store}"
        ));
        suite.add(format!(
            "call {ty} @take{number}(ptr byval({ty}) %in)\n%r = call {ty} @take{number}(ptr byval({ty}) %in){store}"
        ));
    }
    suite.prelude += "define {i1, i1} @flags(i1 %a, {i1, i8} %b) {
          %c = extractvalue {i1, i8} %b, 0\n%r = insertvalue {i1, i1} {i1 0, i1 1}, i1 %a, 0
          %s = insertvalue {i1, i1} %r, i1 %c, 1\nret {i1, i1} %s
        }
        define i64 @factorial(i64 %n) {
          %done = icmp eq i64 %n, 0\nbr i1 %done, label %base, label %step
        base:\nret i64 1
        step:\n%m = sub i64 %n, 1\n%f = call i64 @factorial(i64 %m)\n%r = mul i64 %f, %n\nret i64 %r
        }\n";
    suite.add(
        "%v = load i8, ptr %in\n%a = trunc i8 %v to i1\n%n = icmp slt i8 %v, 0\n%b = insertvalue {i1, i8} zeroinitializer, i1 %n, 0
        %r = call {i1, i1} @flags(i1 %a, {i1, i8} %b)\n%x = extractvalue {i1, i1} %r, 0\n%y = extractvalue {i1, i1} %r, 1
        %s = select i1 %x, i8 1, i8 2\n%t = select i1 %y, i8 %s, i8 %v\nstore i8 %t, ptr %out"
            .into(),
    );
    suite.add(
        "%v = load i64, ptr %in\n%n = and i64 %v, 15\n%r = call i64 @factorial(i64 %n)\nstore i64 %r, ptr %out".into(),
    );
    suite.check(&["sm_70", "sm_100"]);
}

/// Callees from another compiler read all 32 bits, as this one does.
#[test]
fn small_integers_are_extended() {
    let mut suite = suite();
    suite.prelude = "define i32 @whole(i32 %v) {\nret i32 %v\n}\n".into();
    for ty in ["i1", "i8", "i11", "i16", "i24"] {
        for (attribute, extension) in [("signext", "sext"), ("zeroext", "zext"), ("", "zext")] {
            let body =
                |code| format!("%w = load i32, ptr %in\n%v = trunc i32 %w to {ty}\n{code}\nstore i32 %r, ptr %out");
            suite.add(body(format!("%r = call i32 @whole({ty} {attribute} %v)"))).reference =
                Some(body(format!("%r = {extension} {ty} %v to i32")));
        }
    }
    suite.check(&["sm_70"]);
}

#[test]
fn variadic_calls() {
    let mut suite = suite();
    suite.prelude = "define void @spread(ptr %out, i32 %count, ...) {
          %list = alloca [3 x ptr]\n%copy = alloca [3 x ptr]
          call void @llvm.va_start.p0(ptr %list)\n%none = icmp eq i32 %count, 0\nbr i1 %none, label %end, label %some
        some:
          %a = va_arg ptr %list, i32\ncall void @llvm.va_copy.p0(ptr %copy, ptr %list)
          %b = va_arg ptr %list, double\n%c = va_arg ptr %list, i32\n%d = va_arg ptr %list, i64
          %e = va_arg ptr %copy, double\ncall void @llvm.va_end.p0(ptr %copy)
          %s0 = insertvalue {i32, double, i32, i64, double} zeroinitializer, i32 %a, 0
          %s1 = insertvalue {i32, double, i32, i64, double} %s0, double %b, 1
          %s2 = insertvalue {i32, double, i32, i64, double} %s1, i32 %c, 2
          %s3 = insertvalue {i32, double, i32, i64, double} %s2, i64 %d, 3
          %s4 = insertvalue {i32, double, i32, i64, double} %s3, double %e, 4
          store {i32, double, i32, i64, double} %s4, ptr %out\nbr label %end
        end:\ncall void @llvm.va_end.p0(ptr %list)\nret void
        }
        define ptr @same(ptr %p) {\nret ptr %p\n}\n"
        .into();
    for callee in ["@spread", "%f"] {
        let start = format!(
            "%f = call ptr @same(ptr @spread)\n%x = load i32, ptr %in\n%y = load i64, ptr %in\ncall void (ptr, i32, ...) {callee}"
        );
        suite.add(format!("{start}(ptr %out, i32 4, i32 %x, double 2.5, i32 -7, i64 %y)"));
        suite.add(format!("{start}(ptr %out, i32 0)"));
    }
    suite.check(&["sm_70", "sm_100"]);
}
