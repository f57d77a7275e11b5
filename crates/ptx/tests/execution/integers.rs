//! Every integer operation at every kind of width.

use super::{Suite, integer, operands, result};

/// One of each register class that fills it and that does not, and those that have rules of their own.
pub const WIDTHS: [u32; 11] = [1, 5, 8, 16, 24, 32, 48, 64, 65, 96, 128];

const PREDICATES: [&str; 10] = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];

fn suite(cases: impl Fn(u32, &mut dyn FnMut(String, u32))) -> Suite {
    let mut suite = Suite::new(16);
    for bits in WIDTHS {
        suite.take_operands(48, |random| integer(random, bits));
        let ty = format!("i{bits}");
        cases(bits, &mut |code, to| {
            _ = suite.add(operands(&ty, bits) + &code.replace('T', &ty) + &result(&format!("i{to}"), to))
        });
    }
    suite
}

// Rule: the bits above a narrow value in its register are junk, until it is extended for a comparison, a division or a
// right shift.
#[test]
fn arithmetic() {
    let suite = suite(|bits, add| {
        for operation in ["add", "sub", "mul", "and", "or", "xor"] {
            add(format!("%r = {operation} T %a, %b"), bits);
        }
        add("%m = mul T %a, %b\n%r = add T %c, %m".into(), bits);
        add("%r = xor T %a, -1".into(), bits);
        add("%t = trunc i128 %c.whole to i1\n%r = select i1 %t, T %a, T %b".into(), bits);
        for operation in ["udiv", "urem", "sdiv", "srem"].into_iter().filter(|_| bits > 1) {
            let guard = "%n = add T %b, 1\n%bad = icmp ult T %n, 2\n%d = select i1 %bad, T 3, T %b";
            add(format!("{guard}\n%r = {operation} T %a, %d"), bits);
        }
        for operation in ["shl", "lshr", "ashr"].into_iter().filter(|_| bits > 1) {
            add(format!("%n = urem T %b, {bits}\n%r = {operation} T %a, %n"), bits);
            [1, bits / 2, bits - 1].into_iter().for_each(|count| add(format!("%r = {operation} T %a, {count}"), bits));
        }
        for predicate in PREDICATES {
            add(format!("%r = icmp {predicate} T %a, %b"), 1);
        }
        for test in ["slt T %a, 0", "sgt T %a, -1", "ult T %a, -1", "eq T %a, -1"] {
            add(format!("%r = icmp {test}"), 1);
        }
    });
    suite.check(&["sm_70"]);
}

// Rule: a funnel shift takes its count modulo the width, though PTX's own shifts clamp theirs.
#[test]
fn intrinsics() {
    let suite = suite(|bits, add| {
        for name in ["umin", "umax", "smin", "smax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"] {
            add(format!("%r = call T @llvm.{name}.T(T %a, T %b)"), bits);
        }
        for name in ["abs", "ctlz", "cttz"] {
            add(format!("%r = call T @llvm.{name}.T(T %a, i1 false)"), bits);
        }
        for name in ["ctpop", "bitreverse", "bswap"].into_iter().filter(|&name| name != "bswap" || bits % 16 == 0) {
            add(format!("%r = call T @llvm.{name}.T(T %a)"), bits);
        }
        // The counts are taken modulo the width.
        for (name, count) in [("fshl", "%c"), ("fshr", "%c"), ("fshl", "-1"), ("fshr", "-1")] {
            add(format!("%r = call T @llvm.{name}.T(T %a, T %b, T {count})"), bits);
        }
        for name in ["umul", "smul"] {
            add(
                format!(
                    "%p = call {{T, i1}} @llvm.{name}.with.overflow.T(T %a, T %b)\n%r = extractvalue {{T, i1}} %p, 1"
                ),
                1,
            );
        }
    });
    suite.check(&["sm_70"]);
}

// Rule: a narrow value is extended before it is converted, too.
#[test]
fn conversions_and_patterns() {
    let suite = suite(|bits, add| {
        for to in WIDTHS {
            // The arithmetic keeps the conversions from merging with those that make the operands.
            let convert = |how| format!("%s = sub T %a, %b\n%x = {how} T %s to i{to}\n%r = mul i{to} %x, %x");
            let ways: &[_] = if to < bits {
                &["trunc"]
            } else if to > bits {
                &["zext", "sext"]
            } else {
                &[]
            };
            ways.iter().for_each(|how| add(convert(how).replace("%x, %x", "%x, -1"), to));
        }
        for (first, second) in [("sext", "sext"), ("zext", "zext"), ("sext", "zext")].into_iter().filter(|_| bits == 32)
        {
            let widen =
                format!("%s = add T %a, %c\n%t = add T %b, %c\n%x = {first} T %s to i64\n%y = {second} T %t to i64");
            let factors = ["%y", "-3", "2147483647", "2147483648", "-2147483648", "4294967295", "4294967297"];
            factors.iter().for_each(|factor| add(format!("{widen}\n%r = mul i64 %x, {factor}"), 64));
            [2, 30, 31, 32].iter().for_each(|count| add(format!("{widen}\n%r = shl i64 %x, {count}"), 64));
        }
        let cases = if bits == 1 { "T 1, label %one" } else { "T 1, label %one T -1, label %two T 2, label %two" };
        let arms = "one:\nbr label %end\ntwo:\nbr label %end\nend:\n%r = phi T [%b, %one], [%c, %two], [-1, %start]";
        add(format!("br label %start\nstart:\nswitch T %a, label %end [{cases}]\n{arms}"), bits);
    });
    suite.check(&["sm_70"]);
}
