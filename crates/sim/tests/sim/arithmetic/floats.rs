//! Floating-point arithmetic and comparison, judged by `rustc_apfloat`.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::{Forms, ones, paired};

pub const ROUNDINGS: [(&str, Round); 4] = [
    ("rn", Round::NearestTiesToEven),
    ("rz", Round::TowardZero),
    ("rm", Round::TowardNegative),
    ("rp", Round::TowardPositive),
];

/// An operand of an instruction with these modifiers.
pub fn read<F: Float>(bits: u64, modifiers: &str) -> F {
    flush(F::from_bits(bits.into()), modifiers)
}

/// The result of an instruction with these modifiers.
pub fn write<F: Float>(value: F, modifiers: &str) -> u64 {
    let (value, has) = (flush(value, modifiers), |wanted| modifiers.split('.').any(|modifier| modifier == wanted));
    let result = match () {
        _ if value.is_nan() && has("sat") => F::ZERO,
        _ if value.is_nan() => return ones(F::BITS as u32 - 1),
        _ if value.is_negative() && (has("sat") || has("relu")) => F::ZERO,
        _ if has("sat") => value.min(one()),
        _ if has("satfinite") && value.is_infinite() => F::largest().copy_sign(value),
        _ => value,
    };
    result.to_bits() as u64
}

fn flush<F: Float>(value: F, modifiers: &str) -> F {
    if modifiers.contains(".ftz") && value.is_denormal() { F::ZERO.copy_sign(value) } else { value }
}

fn one<F: Float>() -> F {
    F::from_u128(1).value
}

/// Which NaN a double is has its own test.
pub fn check(forms: &Forms) {
    let is_nan = |bits| f64::from_bits(bits).is_nan();
    forms.check_with(|ty, expected, actual| expected == actual || ty == "f64" && is_nan(expected) && is_nan(actual));
}

/// Adds a form, and the same on pairs if they have it.
fn add<F: Float>(
    forms: &mut Forms,
    opcode: &str,
    ty: &str,
    arity: usize,
    operation: impl Fn([F; 4]) -> F + Clone + 'static,
) {
    let modifiers = opcode.to_owned();
    let meaning = move |operands: [u64; 4]| write(operation(operands.map(|bits| read(bits, &modifiers))), &modifiers);
    forms.add(&format!("{opcode}.{ty}"), &[ty; 4][..=arity], meaning.clone());
    let is_basic = ["add", "sub", "mul", "fma"].contains(&&opcode[..3]) && !opcode.contains(".sat");
    if F::BITS == 16 || F::BITS == 32 && is_basic {
        forms.add(
            &format!("{opcode}.{ty}x2"),
            &[format!("{ty}x2").as_str(); 4][..=arity],
            paired(F::BITS as u32, meaning),
        );
    }
}

fn rounded<F: Float + FloatConvert<Quad> + 'static>(forms: &mut Forms, ty: &str, variants: &[&str]) {
    for &(rounding, mode) in &ROUNDINGS[..if F::BITS == 16 { 1 } else { 4 }] {
        for variant in variants {
            let mut add = |name, arity, operation: fn([F; 4], Round) -> F| {
                add(forms, &format!("{name}.{rounding}{variant}"), ty, arity, move |operands| {
                    operation(operands, mode)
                });
            };
            add("fma", 3, |[a, b, c, _], mode| a.mul_add_r(b, c, mode).value);
            if !variant.contains("relu") {
                add("add", 2, |[a, b, ..], mode| a.add_r(b, mode).value);
                add("sub", 2, |[a, b, ..], mode| a.sub_r(b, mode).value);
                add("mul", 2, |[a, b, ..], mode| a.mul_r(b, mode).value);
            }
            if F::BITS > 16 && !variant.contains("sat") {
                add("mad", 3, |[a, b, c, _], mode| a.mul_add_r(b, c, mode).value);
                add("div", 2, |[a, b, ..], mode| a.div_r(b, mode).value);
                add("rcp", 1, |[a, ..], mode| one::<F>().div_r(a, mode).value);
                add("sqrt", 1, |[a, ..], mode| square_root(a, mode));
            }
        }
    }
}

/// The host gives the nearest root. Its exact square tells whether another mode wants its neighbour.
fn square_root<F: Float + FloatConvert<Quad>>(square: F, mode: Round) -> F {
    let bits = square.to_bits() as u64;
    let nearest = if F::BITS == 32 {
        f32::from_bits(bits as u32).sqrt().to_bits().into()
    } else {
        f64::from_bits(bits).sqrt().to_bits()
    };
    let (root, wide) = (F::from_bits(nearest.into()), |value: F| -> Quad { value.convert(&mut false).value });
    match ((wide(root) * wide(root)).value.partial_cmp(&wide(square)), mode) {
        (Some(Ordering::Greater), Round::TowardZero | Round::TowardNegative) => root.next_down().value,
        (Some(Ordering::Less), Round::TowardPositive) => root.next_up().value,
        _ => root,
    }
}

#[test]
fn every_rounding_is_exact() {
    let mut forms = Forms::default();
    rounded::<Half>(&mut forms, "f16", &["", ".ftz", ".sat", ".ftz.relu"]);
    rounded::<BFloat>(&mut forms, "bf16", &["", ".relu"]);
    rounded::<Single>(&mut forms, "f32", &["", ".ftz", ".sat", ".ftz.sat"]);
    rounded::<Double>(&mut forms, "f64", &[""]);
    // The addend all but cancels the product, and leaves what rounding took from it.
    forms.add_code("mul.rn.f64 %r, %a, %b; neg.f64 %r, %r; fma.rm.f64 %r, %a, %b, %r;", &["f64"; 3], |[a, b, ..]| {
        let [a, b] = [a, b].map(|bits| read::<Double>(bits, ""));
        write(a.mul_add_r(b, -(a * b).value, Round::TowardNegative).value, "")
    });
    check(&forms);
}

fn unrounded<F: Float + 'static>(forms: &mut Forms, ty: &str, variants: &[&str]) {
    for variant in variants {
        add(forms, &format!("abs{variant}"), ty, 1, |[a, ..]: [F; 4]| a.abs());
        add(forms, &format!("neg{variant}"), ty, 1, |[a, ..]: [F; 4]| -a);
        for (name, strict) in [("min", F::minimum as fn(F, F) -> F), ("max", F::maximum)] {
            let lenient = move |a: F, b: F| strict(if a.is_nan() { b } else { a }, if b.is_nan() { a } else { b });
            add(forms, &format!("{name}{variant}"), ty, 2, move |[a, b, ..]| lenient(a, b));
            if F::BITS < 64 {
                add(forms, &format!("{name}{variant}.NaN"), ty, 2, move |[a, b, ..]| strict(a, b));
                add(forms, &format!("{name}{variant}.xorsign.abs"), ty, 2, move |[a, b, ..]: [F; 4]| {
                    let magnitude = lenient(a.abs(), b.abs());
                    if a.is_negative() != b.is_negative() { -magnitude } else { magnitude }
                });
            }
            if F::BITS == 32 {
                add(forms, &format!("{name}{variant}"), ty, 3, move |[a, b, c, _]| lenient(lenient(a, b), c));
                add(forms, &format!("{name}{variant}.NaN.abs"), ty, 3, move |[a, b, c, _]: [F; 4]| {
                    strict(strict(a.abs(), b.abs()), c.abs())
                });
            }
        }
    }
    if F::BITS > 16 {
        let of = |bits| read::<F>(bits, "");
        forms.add(&format!("copysign.{ty}"), &[ty; 3], move |[a, b, ..]| of(b).copy_sign(of(a)).to_bits() as u64);
        let mut test = |name, test: fn(F) -> bool| {
            forms.add(&format!("testp.{name}.{ty}"), &["pred", ty], move |[a, ..]| test(of(a)).into())
        };
        test("finite", F::is_finite);
        test("infinite", F::is_infinite);
        test("number", |value| !value.is_nan());
        test("notanumber", F::is_nan);
        test("normal", |value| value.is_normal() || value.is_zero());
        test("subnormal", F::is_denormal);
    }
}

#[test]
fn signs_extremes_and_classes() {
    let mut forms = Forms::default();
    unrounded::<Half>(&mut forms, "f16", &["", ".ftz"]);
    unrounded::<BFloat>(&mut forms, "bf16", &[""]);
    unrounded::<Single>(&mut forms, "f32", &["", ".ftz"]);
    unrounded::<Double>(&mut forms, "f64", &[""]);
    check(&forms);
}

fn compared<F: Float + 'static>(forms: &mut Forms, ty: &str, variant: &'static str) {
    for name in ["eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"] {
        let holds = move |[a, b, ..]: [u64; 4]| {
            u64::from(match (read::<F>(a, variant).partial_cmp(&read(b, variant)), &name[..2]) {
                (None, _) => name.ends_with('u') || name == "nan",
                (Some(order), "eq") => order.is_eq(),
                (Some(order), "ne") => order.is_ne(),
                (Some(order), "lt") => order.is_lt(),
                (Some(order), "le") => order.is_le(),
                (Some(order), "gt") => order.is_gt(),
                (Some(order), "ge") => order.is_ge(),
                _ => name == "num",
            })
        };
        forms.add(&format!("setp.{name}{variant}.{ty}"), &["pred", ty, ty], holds);
        if !matches!(name, "lt" | "neu") {
            continue;
        }
        forms.add(&format!("set.{name}{variant}.s32.{ty}"), &["s32", ty, ty], move |operands| {
            holds(operands) * ones(32)
        });
        if F::BITS > 16 {
            forms.add_code(&format!("setp.{name}{variant}.{ty} %p|%r, %a, %b;"), &["pred", ty, ty], move |operands| {
                !holds(operands)
            });
            continue;
        }
        let (pair, truth) = (&*format!("{ty}x2"), one::<F>().to_bits() as u64);
        forms.add(&format!("set.{name}{variant}.{ty}.f16"), &[ty, "f16", "f16"], move |[a, b, ..]| {
            let [a, b] = [a, b].map(|bits| read::<Half>(bits, variant));
            u64::from(if name == "lt" { a < b } else { a != b }) * truth
        });
        forms.add(
            &format!("set.{name}{variant}.{pair}.{pair}"),
            &[pair; 3],
            paired(16, move |operands| holds(operands) * truth),
        );
        forms.add(
            &format!("set.{name}{variant}.u32.{pair}"),
            &[pair; 3],
            paired(16, move |operands| holds(operands) * 0xffff),
        );
        let code =
            format!("setp.{name}{variant}.{pair} %p|%q, %a, %b; selp.b32 %r, 1, 0, %p; @%q add.s32 %r, %r, 0x10000;");
        forms.add_code(&code, &[pair; 3], paired(16, holds));
    }
}

#[test]
fn comparisons() {
    let mut forms = Forms::default();
    for variant in ["", ".ftz"] {
        compared::<Half>(&mut forms, "f16", variant);
        compared::<Single>(&mut forms, "f32", variant);
        forms.add(&format!("slct{variant}.b64.f32"), &["b64", "b64", "b64", "f32"], move |[a, b, c, _]| {
            if read::<Single>(c, variant) >= Single::ZERO { a } else { b }
        });
    }
    compared::<BFloat>(&mut forms, "bf16", "");
    compared::<Double>(&mut forms, "f64", "");
    forms.check();
}

#[test]
fn doubles_keep_their_first_nan() {
    let mut forms = Forms::default();
    let nan = |operands: &[u64]| {
        operands.iter().find(|&&bits| f64::from_bits(bits).is_nan()).map_or(0xfff8 << 48, |bits| bits | 1 << 51)
    };
    // The nearest mode runs on the host's unit, and the others do not.
    for rounding in ["rn", "rz"] {
        for (name, arity) in [("sqrt", 1), ("sub", 2), ("mul", 2), ("div", 2), ("fma", 3)] {
            forms.add(&format!("{name}.{rounding}.f64"), &["f64"; 4][..=arity], move |operands| nan(&operands));
        }
    }
    forms.check_with(|_, expected, actual| expected == actual || !f64::from_bits(actual).is_nan());
}

#[test]
fn atomic_sums() {
    fn sum<F: Float>(modifiers: &'static str) -> impl Fn([u64; 4]) -> u64 {
        move |[a, b, ..]| write((read::<F>(a, modifiers) + read(b, modifiers)).value, modifiers)
    }
    let global = |bits, ty| format!("st.b{bits} [%at], %a; red.global.add.{ty} [%at], %b; ld.b{bits} %r, [%at];");
    let shared = ".shared .b32 cells[512]; mov.u32 %r, cells; mad.lo.u32 %word, %word, 4, %r;
        st.shared.b32 [%word], %a; red.shared.add.f32 [%word], %b; ld.shared.b32 %r, [%word];";
    let mut forms = Forms::default();
    forms.add_code(&global(16, "noftz.f16"), &["f16"; 3], sum::<Half>(""));
    forms.add_code(&global(32, "noftz.bf16x2"), &["bf16x2"; 3], paired(16, sum::<BFloat>("")));
    forms.add_code(&global(32, "f32"), &["f32"; 3], sum::<Single>(".ftz"));
    forms.add_code(shared, &["f32"; 3], sum::<Single>(""));
    forms.add_code(&global(64, "f64"), &["f64"; 3], sum::<Double>(""));
    check(&forms);
}
