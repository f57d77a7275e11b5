//! `cvt`, judged by `rustc_apfloat` and `i128`.

use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, IeeeFloat, Semantics, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::floats::{ROUNDINGS, check, read, write};
use super::{Forms, clamp, ones, value, width};

const INTEGERS: [&str; 8] = ["u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64"];

/// `tf32`, without the 13 bits that it leaves unused.
struct Tensor;

impl Semantics for Tensor {
    const BITS: usize = 19;
    const EXP_BITS: usize = 8;
}

/// Results go to 64-bit registers, to show how they are extended.
#[test]
fn between_integers() {
    let mut forms = Forms::default();
    for (to, from) in INTEGERS.into_iter().flat_map(|to| INTEGERS.map(|from| (to, from))) {
        forms.add(&format!("cvt.{to}.{from}"), &["b64", "b64"], move |[a, ..]| value(to, value(from, a) as u64) as u64);
        if [i128::MIN, i128::MAX].iter().any(|&end| clamp(to, value(from, clamp(from, end))) != clamp(from, end)) {
            forms.add(&format!("cvt.sat.{to}.{from}"), &["b64", from], move |[a, ..]| clamp(to, value(from, a)));
        }
    }
    for ty in ["u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"] {
        let (bits, narrow) = (width(ty), move |bits| clamp(ty, value("s32", bits)) & ones(width(ty)));
        let (suffix, operands) = if bits == 16 { ("", 2) } else { (".b32", 3) };
        let meaning = move |[a, b, c, _]: [u64; 4]| c << (2 * bits) | narrow(a) << bits | narrow(b);
        forms.add(&format!("cvt.pack.sat.{ty}.s32{suffix}"), &["s32"; 4][..=operands], meaning);
    }
    forms.check();
}

fn with_integers<F: Float + 'static>(forms: &mut Forms, ty: &'static str, variant: &'static str) {
    for integer in INTEGERS.into_iter().filter(|&integer| ty != "bf16" || width(integer) > 8) {
        for (rounding, mode) in ROUNDINGS {
            forms.add(&format!("cvt.{rounding}{variant}.{ty}.{integer}"), &[ty, integer], move |[a, ..]| {
                write(F::from_i128_r(value(integer, a), mode).value, variant)
            });
            let register = if ty == "bf16" { integer } else { "b64" };
            forms.add(
                &format!("cvt.{rounding}i{variant}.{integer}.{ty}"),
                &[register, ty],
                move |[a, ..]| match read::<F>(a, variant) {
                    float if !float.is_nan() => clamp(integer, float.to_i128_r(100, mode, &mut false).value),
                    _ if ty == "f64" || width(integer) == 64 => value(integer, 1 << (width(integer) - 1)) as u64,
                    _ => 0,
                },
            );
        }
    }
    for (rounding, mode) in ROUNDINGS {
        forms.add(&format!("cvt.{rounding}i{variant}.{ty}.{ty}"), &[ty; 2], move |[a, ..]| {
            write(read::<F>(a, variant).round_to_integral(mode).value, variant)
        });
    }
}

#[test]
fn to_and_from_whole_numbers() {
    let mut forms = Forms::default();
    with_integers::<Half>(&mut forms, "f16", "");
    with_integers::<BFloat>(&mut forms, "bf16", "");
    with_integers::<Single>(&mut forms, "f32", "");
    with_integers::<Single>(&mut forms, "f32", ".ftz.sat");
    with_integers::<Double>(&mut forms, "f64", "");
    check(&forms);
}

/// The meaning of a conversion with these modifiers. Only singles are flushed.
fn converted<To: Float, From: Float + FloatConvert<To>>(modifiers: &str) -> impl Fn(u64) -> u64 + use<To, From> {
    let mode = ROUNDINGS.iter().find(|row| modifiers.starts_with(&format!(".{}", row.0))).map(|row| row.1);
    let mode = if modifiers.starts_with(".rna") { Round::NearestTiesToAway } else { mode.unwrap_or(Round::TowardZero) };
    let [to, from] = [To::BITS, From::BITS]
        .map(|bits| if bits == 32 { modifiers.to_owned() } else { modifiers.replace(".ftz", "") });
    move |bits| {
        let operand = read::<From>(bits, &from);
        match operand.convert_r(mode, &mut false).value {
            // `e4m3` has no infinity to overflow to.
            result if result.is_nan() && !operand.is_nan() => {
                write(if operand.is_negative() { -To::largest() } else { To::largest() }, &to)
            }
            result => write(result, &to),
        }
    }
}

fn single<To: Float + 'static, From: Float + FloatConvert<To> + 'static>(
    forms: &mut Forms,
    to: &str,
    from: &str,
    variants: &[&str],
) {
    for modifiers in variants {
        let convert = converted::<To, From>(modifiers);
        let unused = width(to) - To::BITS as u32;
        forms.add(&format!("cvt{modifiers}.{to}.{from}"), &[to, from], move |[a, ..]| convert(a) << unused);
    }
}

fn pair<To: Float + 'static, From: Float + FloatConvert<To> + 'static>(
    forms: &mut Forms,
    to: &str,
    from: &str,
    variants: &[&str],
) {
    for modifiers in variants {
        let (opcode, convert) = (format!("cvt{modifiers}.{to}.{from}"), converted::<To, From>(modifiers));
        let join = move |high, low| convert(high) << To::BITS | convert(low);
        if from.ends_with("x2") {
            forms.add(&opcode, &[to, from], move |[a, ..]| join(a >> From::BITS, a & ones(From::BITS as u32)));
        } else {
            forms.add(&opcode, &[to, from, from], move |[a, b, ..]| join(a, b));
        }
    }
}

#[test]
fn between_floats() {
    let forms = &mut Forms::default();
    let (modes, limited) = ([".rn", ".rz", ".rm", ".rp"], [".rn.relu", ".rz.satfinite", ".rn.relu.satfinite"]);
    single::<Single, Double>(forms, "f32", "f64", &[&modes[..], &[".rn.ftz", ".rp.sat"]].concat());
    single::<Half, Double>(forms, "f16", "f64", &modes);
    single::<BFloat, Double>(forms, "bf16", "f64", &modes);
    single::<Half, Single>(forms, "f16", "f32", &[&modes[..], &limited, &[".rp.ftz", ".rn.sat"]].concat());
    single::<BFloat, Single>(forms, "bf16", "f32", &[&modes[..], &limited, &[".rp.ftz"]].concat());
    single::<BFloat, Half>(forms, "bf16", "f16", &modes);
    single::<Half, BFloat>(forms, "f16", "bf16", &modes);
    single::<IeeeFloat<Tensor>, Single>(
        forms,
        "tf32",
        "f32",
        &[&limited[..], &[".rna", ".rna.satfinite", ".rn", ".rz"]].concat(),
    );
    single::<Single, Single>(forms, "f32", "f32", &["", ".ftz", ".sat"]);
    single::<Single, Half>(forms, "f32", "f16", &["", ".ftz", ".sat"]);
    single::<Single, BFloat>(forms, "f32", "bf16", &["", ".ftz"]);
    single::<Double, Half>(forms, "f64", "f16", &[""]);
    single::<Double, BFloat>(forms, "f64", "bf16", &[""]);
    single::<Double, Single>(forms, "f64", "f32", &["", ".ftz", ".sat"]);

    pair::<Half, Single>(forms, "f16x2", "f32", &[&modes[..2], &limited].concat());
    pair::<BFloat, Single>(forms, "bf16x2", "f32", &[&modes[..2], &limited].concat());
    let finite = [".rn.satfinite", ".rn.satfinite.relu"];
    pair::<Float8E4M3FN, Single>(forms, "e4m3x2", "f32", &finite);
    pair::<Float8E5M2, Single>(forms, "e5m2x2", "f32", &finite);
    pair::<Float8E4M3FN, Half>(forms, "e4m3x2", "f16x2", &finite);
    pair::<Float8E5M2, Half>(forms, "e5m2x2", "f16x2", &finite);
    pair::<Half, Float8E4M3FN>(forms, "f16x2", "e4m3x2", &[".rn", ".rn.relu"]);
    pair::<Half, Float8E5M2>(forms, "f16x2", "e5m2x2", &[".rn", ".rn.relu"]);
    check(forms);
}
