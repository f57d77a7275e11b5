//! The `.approx` and `.full` forms, judged by the host's mathematical library.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::floats::{read, write};
use super::{Forms, paired, width};

fn meaning<F>(opcode: &str, function: impl Fn(f64, f64) -> f64) -> impl Fn([u64; 4]) -> u64
where
    F: Float + FloatConvert<Double>,
    Double: FloatConvert<F>,
{
    move |operands| {
        let [a, b, ..] =
            operands.map(|bits| f64::from_bits(read::<F>(bits, opcode).convert(&mut false).value.to_bits() as u64));
        write::<F>(Double::from_bits(function(a, b).to_bits().into()).convert(&mut false).value, opcode)
    }
}

/// That is well within each of the manual's bounds. Zeros, infinities and NaNs must be exact.
#[test]
fn results_are_within_one_place() {
    type Function = fn(f64, f64) -> f64;
    const FUNCTIONS: [([&str; 2], Function); 10] = [
        (["rcp.approx", "rcp.approx.ftz"], |a, _| 1.0 / a),
        (["sqrt.approx", "sqrt.approx.ftz"], |a, _| a.sqrt()),
        (["rsqrt.approx", "rsqrt.approx.ftz"], |a, _| 1.0 / a.sqrt()),
        (["sin.approx", "sin.approx.ftz"], |a, _| a.sin()),
        (["cos.approx", "cos.approx.ftz"], |a, _| a.cos()),
        (["lg2.approx", "lg2.approx.ftz"], |a, _| a.log2()),
        (["ex2.approx", "ex2.approx.ftz"], |a, _| a.exp2()),
        (["tanh.approx"; 2], |a, _| a.tanh()),
        (["div.full", "div.full.ftz"], |a, b| a / b),
        (
            ["div.approx", "div.approx.ftz"],
            |a, b| if b.abs() > 2f64.powi(126) { a * (0.0 * b.signum()) } else { a / b },
        ),
    ];
    let mut forms = Forms::default();
    for (opcodes, function) in FUNCTIONS {
        for opcode in opcodes {
            let arity = if opcode.starts_with("div") { 2 } else { 1 };
            forms.add(&format!("{opcode}.f32"), &["f32"; 3][..=arity], meaning::<Single>(opcode, function));
        }
    }
    forms.add("ex2.approx.f16", &["f16"; 2], meaning::<Half>("", |a, _| a.exp2()));
    forms.add("ex2.approx.ftz.bf16x2", &["bf16x2"; 2], paired(16, meaning::<BFloat>(".ftz", |a, _| a.exp2())));
    forms.add("tanh.approx.f16x2", &["f16x2"; 2], paired(16, meaning::<Half>("", |a, _| a.tanh())));
    forms.add("tanh.approx.bf16", &["bf16"; 2], meaning::<BFloat>("", |a, _| a.tanh()));
    forms.check_with(|ty, expected, actual| {
        let is_ordinary = |bits| f32::from_bits(bits as u32).is_normal();
        expected == actual
            || width(ty) == 32 && is_ordinary(expected) && is_ordinary(actual) && expected.abs_diff(actual) == 1
    });
}

#[test]
fn rough_doubles_have_only_an_upper_word() {
    let mut forms = Forms::default();
    for (name, function) in [("rcp", f64::recip as fn(f64) -> f64), ("rsqrt", |a| 1.0 / a.sqrt())] {
        forms.add(&format!("{name}.approx.ftz.f64"), &["f64"; 2], move |[a, ..]| {
            let result = function(f64::from_bits(read::<Double>(a >> 32 << 32, ".ftz").to_bits() as u64));
            write(Double::from_bits(result.to_bits().into()), ".ftz")
                .saturating_add(u64::from(result.is_finite()) << 31)
                >> 32
                << 32
        });
    }
    forms.check();

    let mut forms = Forms::default();
    forms.add("rsqrt.approx.f64", &["f64"; 2], |[a, ..]| (1.0 / f64::from_bits(a).sqrt()).to_bits());
    super::floats::check(&forms);
}
