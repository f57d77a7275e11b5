//! Vectors: arithmetic, lanes, and bitcasts between all shapes of one size.

use super::{Suite, float, operands, result};

#[test]
fn integer_vectors() {
    let mut suite = Suite::new(16);
    suite.take_operands(16, |random| random.u128(..));
    for (lanes, bits) in
        [(1, 32), (2, 8), (2, 16), (2, 32), (2, 64), (3, 16), (4, 8), (4, 32), (8, 16), (8, 1), (3, 24)]
    {
        let (ty, mask, width) = (format!("<{lanes} x i{bits}>"), format!("<{lanes} x i1>"), lanes * bits);
        let index = format!("%u = trunc i128 %c.whole to i32\n%i = urem i32 %u, {lanes}");
        for code in [
            "%r = add T %a, %b".to_owned(),
            "%r = xor T %a, %b".to_owned(),
            format!("%t = icmp slt T %a, %b\n%r = select {mask} %t, T %c, T %b"),
            "%t = trunc i128 %c.whole to i1\n%r = select i1 %t, T %a, T %b".to_owned(),
            format!(
                "%w = sext T %a to <{lanes} x i100>\n%s = lshr <{lanes} x i100> %w, splat (i100 70)\n%r = trunc <{lanes} x i100> %s to T"
            ),
            format!("{index}\n%e = extractelement T %b, i32 %i\n%r = insertelement T %a, i{bits} %e, i32 0"),
            format!("{index}\n%r = insertelement T %a, i{bits} 1, i32 %i"),
            format!("%r = shufflevector T %a, T %b, <{lanes} x i32> splat (i32 {lanes})"),
        ] {
            suite.add(operands(&ty, width) + &code.replace('T', &ty) + &result(&ty, width));
        }
    }
    suite.check(&["sm_70"]);
}

#[test]
fn float_vectors() {
    let mut suite = Suite::new(16);
    for (element, suffix, bits, fraction, counts) in
        [("half", "f16", 16, 10, [2, 3, 8]), ("float", "f32", 32, 23, [1, 2, 4])]
    {
        suite.take_operands(40, |random| {
            (0..128).step_by(bits as usize).map(|at| float(random, bits, fraction) << at).sum()
        });
        for lanes in counts {
            let (ty, width) = (format!("<{lanes} x {element}>"), lanes * bits);
            for code in [
                "%f = fsub T %a, %b",
                "%f = fmul T %a, splat (E 3.0)",
                "%f = fdiv T %a, %b",
                "%f = frem T %a, %b",
                "%f = fneg T %a",
                "%f = call T @llvm.fabs.S(T %a)",
                "%f = call T @llvm.minimum.S(T %a, T %b)",
                "%f = call T @llvm.fma.S(T %a, T %b, T %c)",
                "%t = trunc i128 %c.whole to i1\n%f = select i1 %t, T %a, T %b",
            ] {
                let code =
                    format!("{code}\n%nan = fcmp uno T %f, %f\n%r = select <{lanes} x i1> %nan, T splat (E 7.0), T %f");
                let code = code.replace('T', &ty).replace('E', element).replace('S', &format!("v{lanes}{suffix}"));
                suite.add(operands(&ty, width) + &code + &result(&ty, width));
            }
        }
    }
    suite.check(&["sm_70", "sm_80"]);
}

#[test]
fn bitcasts() {
    let mut suite = Suite::new(16);
    suite.take_operands(4, |random| random.u128(..));
    for width in [16, 32, 64, 96, 128] {
        let lanes = [1, 4, 8, 16, 24, 32, 48, 64].into_iter().filter(|bits| width % bits == 0 && width / bits <= 16);
        let mut types = Vec::from_iter(lanes.map(|bits| format!("<{} x i{bits}>", width / bits)));
        types.push(format!("i{width}"));
        for (from, to) in types.iter().flat_map(|from| types.iter().map(move |to| (from, to))) {
            let code = format!("%s = sub {from} %a, %b\n%t = bitcast {from} %s to {to}\n%r = add {to} %t, %t");
            suite.add(operands(from, width) + &code + &result(to, width));
        }
    }
    suite.check(&["sm_70"]);
}
