//! `bfloat`, which each generation of targets has more of. The host rounds it twice, so software judges it.

use rustc_apfloat::ieee::{BFloat, Double, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::{Outputs, Suite, float, float_result, integer, operands};

type Meaning = fn([u128; 3]) -> BFloat;

fn of(bits: u128) -> BFloat {
    BFloat::from_bits(bits & 0xffff)
}

const OPERATIONS: [(&str, Meaning); 13] = [
    ("fadd T %a, %b", |[a, b, _]| (of(a) + of(b)).value),
    ("fsub T %a, %b", |[a, b, _]| (of(a) - of(b)).value),
    ("fmul T %a, %b", |[a, b, _]| (of(a) * of(b)).value),
    ("fdiv T %a, %b", |[a, b, _]| (of(a) / of(b)).value),
    ("frem T %a, %b", |[a, b, _]| of(a).c_fmod(of(b)).value),
    ("fneg T %a", |[a, ..]| -of(a)),
    ("call T @llvm.fabs.S(T %a)", |[a, ..]| of(a).abs()),
    ("call T @llvm.copysign.S(T %a, T %b)", |[a, b, _]| of(a).copy_sign(of(b))),
    ("call T @llvm.minimum.S(T %a, T %b)", |[a, b, _]| of(a).minimum(of(b))),
    ("call T @llvm.maximum.S(T %a, T %b)", |[a, b, _]| of(a).maximum(of(b))),
    ("call T @llvm.floor.S(T %a)", |[a, ..]| of(a).round_to_integral(Round::TowardNegative).value),
    ("call T @llvm.round.S(T %a)", |[a, ..]| of(a).round_to_integral(Round::NearestTiesToAway).value),
    ("call T @llvm.fma.S(T %a, T %b, T %c)", |[a, b, c]| of(a).mul_add(of(b), of(c)).value),
];

const CONVERSIONS: [(&str, &str, u32, Meaning); 10] = [
    ("fptrunc", "float", 32, |[a, ..]| Single::from_bits(a).convert(&mut false).value),
    ("fptrunc", "double", 64, |[a, ..]| Double::from_bits(a).convert(&mut false).value),
    ("sitofp", "i8", 8, |[a, ..]| BFloat::from_i128((a as i8).into()).value),
    ("uitofp", "i16", 16, |[a, ..]| BFloat::from_u128((a as u16).into()).value),
    ("sitofp", "i32", 32, |[a, ..]| BFloat::from_i128((a as i32).into()).value),
    ("uitofp", "i32", 32, |[a, ..]| BFloat::from_u128((a as u32).into()).value),
    ("sitofp", "i64", 64, |[a, ..]| BFloat::from_i128((a as i64).into()).value),
    ("uitofp", "i64", 64, |[a, ..]| BFloat::from_u128((a as u64).into()).value),
    ("sitofp", "i128", 128, |[a, ..]| BFloat::from_i128(a as i128).value),
    ("uitofp", "i128", 128, |[a, ..]| BFloat::from_u128(a).value),
];

#[test]
fn operations_round_once() {
    let (mut suite, mut meanings, stored) = (Suite::new(16), Vec::new(), float_result("bfloat", 16));
    suite.take_operands(1000, |random| float(random, 16, 7));
    // The product is a tie, and the addend is too small for even `double` to notice.
    suite.inputs[0][0] = [0x3f88, 0x3f88, 0x0080].into_iter().flat_map(u128::to_le_bytes).collect();
    for (code, meaning) in OPERATIONS {
        let spell = |ty, suffix| code.replace('T', ty).replace('S', suffix);
        suite.add(format!("{}%f = {}{stored}", operands("bfloat", 16), spell("bfloat", "bf16")));
        let splat = |name| format!("%{name}2 = insertelement <2 x bfloat> zeroinitializer, bfloat %{name}, i32 1\n");
        let packed = spell("<2 x bfloat>", "v2bf16").replace("%a", "%a2").replace("%b", "%b2").replace("%c", "%c2");
        let pairs = operands("bfloat", 16) + &["a", "b", "c"].map(splat).concat();
        suite.add(format!("{pairs}%v = {packed}\n%f = extractelement <2 x bfloat> %v, i32 1{stored}"));
        meanings.extend([meaning; 2]);
    }
    for (how, ty, bits, meaning) in CONVERSIONS {
        suite.take_operands(1000, |random| match ty {
            "float" => float(random, 32, 23),
            "double" => float(random, 64, 52),
            _ => integer(random, bits),
        });
        suite.add(format!("{}%f = {how} {ty} %a to bfloat{stored}", operands(ty, bits)));
        meanings.push(meaning);
    }

    let expect = |meaning: Meaning, input: &[u8]| {
        let result = meaning(std::array::from_fn(|at| u128::from_le_bytes(input[at * 16..][..16].try_into().unwrap())));
        if result.is_nan() { BFloat::from_u128(7).value } else { result }.to_bits().to_le_bytes().to_vec()
    };
    let cases = suite.cases.iter().zip(meanings);
    let expected: Outputs = cases
        .map(|(case, meaning)| suite.inputs[case.inputs].iter().map(|input| expect(meaning, input)).collect())
        .collect();
    suite.check_ptx(&["sm_70", "sm_80", "sm_90"], &expected);
}
