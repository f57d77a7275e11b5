//! Every floating-point operation and conversion, for the formats that the host has.

use super::integers::WIDTHS;
use super::{Suite, float, float_result, integer, operands, result};

/// The name, the suffix of intrinsics, the width and the bits after the point.
const FORMATS: [(&str, &str, u32, u32); 3] =
    [("half", "f16", 16, 10), ("float", "f32", 32, 23), ("double", "f64", 64, 52)];

const PREDICATES: [&str; 14] =
    ["oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une"];

// Rule: `minimum` passes a NaN on, `minimumnum` drops it, and both put -0 below +0.
#[test]
fn arithmetic() {
    let mut suite = Suite::new(16);
    for (ty, suffix, bits, fraction) in FORMATS {
        suite.take_operands(400, |random| float(random, bits, fraction));
        let spell = |code: &str| operands(ty, bits) + &code.replace('T', ty).replace('S', suffix);
        let body = |code: &str| spell(code) + &float_result(ty, bits);
        for operation in ["fadd", "fsub", "fmul", "fdiv", "frem"] {
            suite.add(body(&format!("%f = {operation} T %a, %b")));
            suite.add(body(&format!("%f = {operation} T 1.0, %b")));
        }
        for name in ["fabs", "sqrt", "floor", "ceil", "trunc", "rint", "round", "roundeven", "canonicalize"] {
            suite.add(body(&format!("%f = call T @llvm.{name}.S(T %a)")));
        }
        let binary = |name| body(&format!("%f = call T @llvm.{name}.S(T %a, T %b)"));
        for name in ["minimum", "maximum", "minimumnum", "maximumnum", "copysign"] {
            suite.add(binary(name));
        }
        suite.add(body("%f = fneg T %a"));
        suite.add(body("%f = call T @llvm.fma.S(T %a, T %b, T %c)"));
        suite.add(body("%t = trunc i128 %c.whole to i1\n%f = select i1 %t, T %a, T 2.0"));
        for range in [40, 400, 4500] {
            let exponent =
                format!("%u = trunc i128 %b.whole to i16\n%s = srem i16 %u, {}\n%n = sext i16 %s to i32", range / 2);
            suite.add(body(&format!("{exponent}\n%f = call T @llvm.ldexp.S.i32(T %a, i32 %n)")));
        }
        if bits > 16 {
            suite.add(body(
                "%u = trunc i128 %b.whole to i5\n%n = sext i5 %u to i32\n%f = call T @llvm.powi.S.i32(T %a, i32 %n)",
            ));
        }
        for predicate in PREDICATES {
            suite.add(spell(&format!("%r = fcmp {predicate} T %a, %b")) + &result("i1", 1));
        }
    }
    suite.check(&["sm_70", "sm_80"]);
}

// Rule: `minnum` is a third operation, which drops a NaN and promises nothing about zeros.
/// The host may give either zero, and either answer for a signalling NaN, so the legalized code does not run there.
#[test]
fn minnum_and_maxnum_ignore_nan() {
    let mut suite = Suite { needs_gpu: true, ..Suite::new(16) };
    for (ty, suffix, bits, fraction) in FORMATS {
        suite.take_operands(200, |random| float(random, bits, fraction));
        let body = |name| {
            format!(
                "{}%f = call {ty} @llvm.{name}.{suffix}({ty} %a, {ty} %b){}",
                operands(ty, bits),
                float_result(ty, bits)
            )
        };
        suite.add(body("minnum")).reference = Some(body("minimumnum"));
        suite.add(body("maxnum")).reference = Some(body("maximumnum"));
    }
    suite.check(&["sm_70", "sm_80"]);
}

#[test]
fn conversions() {
    let mut suite = Suite::new(16);
    for (ty, suffix, bits, fraction) in FORMATS {
        suite.take_operands(150, |random| float(random, bits, fraction));
        for (to, _, to_bits, _) in FORMATS.into_iter().filter(|format| format.2 != bits) {
            let how = if to_bits < bits { "fptrunc" } else { "fpext" };
            suite.add(format!("{}%f = {how} {ty} %a to {to}{}", operands(ty, bits), float_result(to, to_bits)));
        }
        for (width, how) in WIDTHS.into_iter().flat_map(|width| [(width, "fptosi"), (width, "fptoui")]) {
            let convert = format!("%r = call i{width} @llvm.{how}.sat.i{width}.{suffix}({ty} %a)");
            suite.add(operands(ty, bits) + &convert + &result(&format!("i{width}"), width));
        }
    }
    for width in WIDTHS {
        suite.take_operands(150, |random| integer(random, width));
        for ((ty, _, bits, _), how) in FORMATS.into_iter().flat_map(|format| [(format, "sitofp"), (format, "uitofp")]) {
            let convert = format!("%f = {how} i{width} %a to {ty}");
            suite.add(operands(&format!("i{width}"), width) + &convert + &float_result(ty, bits));
        }
    }
    suite.check(&["sm_70"]);
}
