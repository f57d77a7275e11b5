//! Integer arithmetic and comparison, judged by `i128`.

use super::{Forms, clamp, ones, paired, value, width};

const TYPES: [&str; 6] = ["u16", "s16", "u32", "s32", "u64", "s64"];

/// A name, and what it makes of two integers.
type Operation<R> = (&'static str, fn(i128, i128) -> R);

#[test]
fn arithmetic() {
    const OPERATIONS: [Operation<i128>; 7] = [
        ("add", |a, b| a + b),
        ("sub", |a, b| a - b),
        ("mul.lo", i128::wrapping_mul),
        ("min", i128::min),
        ("max", i128::max),
        ("div", |a, b| a.checked_div(b).unwrap_or(-1)),
        ("rem", |a, b| a.checked_rem(b).unwrap_or(-1)),
    ];
    let mut forms = Forms::default();
    for ty in TYPES {
        let (of, bits) = (move |bits| value(ty, bits), width(ty));
        for (name, operation) in OPERATIONS {
            let meaning = move |[a, b, ..]: [u64; 4]| operation(of(a), of(b)) as u64;
            forms.add(&format!("{name}.{ty}"), &[ty; 3], meaning);
            if bits == 16 && matches!(name, "add" | "min" | "max") {
                forms.add(&format!("{name}.{ty}x2"), &[format!("{ty}x2").as_str(); 3], paired(16, meaning));
            }
        }
        let product = move |a, b| of(a).wrapping_mul(of(b));
        forms.add(&format!("mul.hi.{ty}"), &[ty; 3], move |[a, b, ..]| (product(a, b) >> bits) as u64);
        forms.add(&format!("mad.lo.{ty}"), &[ty; 4], move |[a, b, c, _]| product(a, b).wrapping_add(of(c)) as u64);
        forms.add(&format!("mad.hi.{ty}"), &[ty; 4], move |[a, b, c, _]| ((product(a, b) >> bits) + of(c)) as u64);
        forms.add(&format!("sad.{ty}"), &[ty; 4], move |[a, b, c, _]| ((of(a) - of(b)).abs() + of(c)) as u64);
        if bits < 64 {
            let wide = format!("b{}", bits * 2);
            forms.add(&format!("mul.wide.{ty}"), &[&wide, ty, ty], move |[a, b, ..]| product(a, b) as u64);
            forms.add(&format!("mad.wide.{ty}"), &[&wide, ty, ty, &wide], move |[a, b, c, _]| {
                c.wrapping_add(product(a, b) as u64)
            });
        }
        if ty.starts_with('s') {
            forms.add(&format!("abs.{ty}"), &[ty; 2], move |[a, ..]| of(a).unsigned_abs() as u64);
            forms.add(&format!("neg.{ty}"), &[ty; 2], move |[a, ..]| -of(a) as u64);
        }
    }
    forms.check();
}

#[test]
fn limited_and_narrow_forms() {
    let (mut forms, of) = (Forms::default(), |bits| value("s32", bits));
    forms.add("add.sat.s32", &["s32"; 3], |[a, b, ..]| (a as i32).saturating_add(b as i32) as u64);
    forms.add("sub.sat.s32", &["s32"; 3], |[a, b, ..]| (a as i32).saturating_sub(b as i32) as u64);
    forms.add("mad.hi.sat.s32", &["s32"; 4], move |[a, b, c, _]| clamp("s32", ((of(a) * of(b)) >> 32) + of(c)));
    forms.add("min.relu.s32", &["s32"; 3], move |[a, b, ..]| of(a).min(of(b)).max(0) as u64);
    forms.add("max.relu.s16x2", &["s16x2"; 3], paired(16, |[a, b, ..]| (a as i16).max(b as i16).max(0) as u64));
    for (ty, narrow) in [("u32", "u24"), ("s32", "s24")] {
        for (part, shift) in [("lo", 0), ("hi", 16)] {
            let product = move |a, b| (value(narrow, a) * value(narrow, b)) >> shift;
            forms.add(&format!("mul24.{part}.{ty}"), &[ty; 3], move |[a, b, ..]| product(a, b) as u64);
            forms.add(&format!("mad24.{part}.{ty}"), &[ty; 4], move |[a, b, c, _]| (product(a, b) + of(c)) as u64);
            if (ty, part) == ("s32", "hi") {
                forms.add("mad24.hi.sat.s32", &[ty; 4], move |[a, b, c, _]| clamp(ty, product(a, b) + of(c)));
            }
        }
    }
    for (left, right) in [('u', 'u'), ('u', 's'), ('s', 'u'), ('s', 's')] {
        for (name, bits, first) in [("dp4a", 8, 0), ("dp2a.lo", 16, 0), ("dp2a.hi", 16, 2)] {
            forms.add(&format!("{name}.{left}32.{right}32"), &["b32"; 4], move |[a, b, c, _]| {
                let term = |at| {
                    value(&format!("{left}{bits}"), a >> (at * bits))
                        * value(&format!("{right}8"), b >> ((first + at) * 8))
                };
                ((0..32 / bits).map(term).sum::<i128>() + of(c)) as u64
            });
        }
    }
    forms.check();
}

/// `b:a` and `d:c` are numbers of two words. Each result is the high word, or what is carried out of it.
#[test]
fn carries() {
    let mut forms = Forms::default();
    for ty in ["u32", "s32", "u64", "s64"] {
        let (bits, types) = (width(ty), [ty; 5]);
        let join = move |high: u64, low: u64| u128::from(high) << bits | u128::from(low);
        let mut add = |code: &str, meaning: Box<dyn Fn([u64; 4]) -> u128>| {
            forms.add_code(&code.replace('T', ty), &types, move |operands| meaning(operands) as u64);
        };
        add(
            "add.cc.T %a, %a, %c; addc.T %r, %b, %d;",
            Box::new(move |[a, b, c, d]| join(b, a).wrapping_add(join(d, c)) >> bits),
        );
        add(
            "sub.cc.T %a, %a, %c; subc.T %r, %b, %d;",
            Box::new(move |[a, b, c, d]| join(b, a).wrapping_sub(join(d, c)) >> bits),
        );
        add(
            "add.cc.T %a, %a, %c; addc.cc.T %b, %b, %d; addc.T %r, 0, 0;",
            Box::new(move |[a, b, c, d]| (join(b, a) > join(ones(bits), ones(bits)) - join(d, c)).into()),
        );
        add(
            "sub.cc.T %a, %a, %c; subc.cc.T %b, %b, %d; subc.T %r, 1, 0;",
            Box::new(move |[a, b, c, d]| (join(b, a) >= join(d, c)).into()),
        );
        let total =
            move |[a, b, c, d]: [u64; 4]| (value(ty, a).wrapping_mul(value(ty, b)) as u128).wrapping_add(join(d, c));
        add("mad.lo.cc.T %r, %a, %b, %c;", Box::new(total));
        add("mad.lo.cc.T %c, %a, %b, %c; madc.hi.T %r, %a, %b, %d;", Box::new(move |operands| total(operands) >> bits));
        add(
            "mad.lo.cc.T %c, %a, %b, %c; madc.hi.cc.T %d, %a, %b, %d; madc.lo.T %r, 0, 0, 0;",
            Box::new(move |all @ [.., c, d]| (total(all) & join(ones(bits), ones(bits)) < join(d, c)).into()),
        );
    }
    forms.check();
}

#[test]
fn comparison_and_selection() {
    const RELATIONS: [Operation<bool>; 10] = [
        ("eq", |a, b| a == b),
        ("ne", |a, b| a != b),
        ("lt", |a, b| a < b),
        ("le", |a, b| a <= b),
        ("gt", |a, b| a > b),
        ("ge", |a, b| a >= b),
        ("lo", |a, b| a < b),
        ("ls", |a, b| a <= b),
        ("hi", |a, b| a > b),
        ("hs", |a, b| a >= b),
    ];
    let mut forms = Forms::default();
    for ty in TYPES {
        for &(name, relation) in &RELATIONS[..if ty.starts_with('u') { 10 } else { 6 }] {
            let holds = move |a, b| u64::from(relation(value(ty, a), value(ty, b)));
            forms.add(&format!("setp.{name}.{ty}"), &["pred", ty, ty], move |[a, b, ..]| holds(a, b));
            let code = format!("setp.{name}.xor.{ty} %c|%r, %a, %b, %c;");
            forms.add_code(&code, &["pred", ty, ty, "pred"], move |[a, b, c, _]| !holds(a, b) ^ c);
        }
        let is_less = move |a, b| u64::from(value(ty, a) < value(ty, b));
        let code = format!("setp.lt.and.{ty} %r|%q, %a, %b, !%c;");
        forms.add_code(&code, &["pred", ty, ty, "pred"], move |[a, b, c, _]| is_less(a, b) & !c);
        forms.add(&format!("set.lt.or.u32.{ty}"), &["u32", ty, ty, "pred"], move |[a, b, c, _]| {
            (is_less(a, b) | c) * ones(32)
        });
        forms.add(&format!("set.lt.f32.{ty}"), &["f32", ty, ty], move |[a, b, ..]| is_less(a, b) * 0x3f80_0000);
        forms.add(&format!("selp.{ty}"), &[ty, ty, ty, "pred"], |[a, b, c, _]| if c == 1 { a } else { b });
        forms.add(&format!("slct.{ty}.s32"), &[ty, ty, ty, "s32"], |[a, b, c, _]| if c as i32 >= 0 { a } else { b });
    }
    forms.check();
}

#[test]
fn video() {
    const OPERATIONS: [Operation<i128>; 7] = [
        ("vadd", |a, b| a + b),
        ("vsub", |a, b| a - b),
        ("vavrg", |a, b| if a + b >= 0 { (a + b + 1) >> 1 } else { (a + b) >> 1 }),
        ("vabsdiff", |a, b| (a - b).abs()),
        ("vmin", i128::min),
        ("vmax", i128::max),
        ("vset", |a, b| (a <= b).into()),
    ];
    let mut forms = Forms::default();
    for ((name, operation), bits) in OPERATIONS.into_iter().flat_map(|row| [(row, 8), (row, 16)]) {
        for (signs, suffix) in [("uuu", ""), ("sus", ".add"), ("sss", ".sat"), ("usu", ".sat")] {
            let types = signs.chars().skip(usize::from(name == "vset")).map(|sign| format!(".{sign}32"));
            let tail = if name == "vset" { ".le".to_owned() + &suffix.replace(".sat", "") } else { suffix.to_owned() };
            let [result, left, right] = [0, 1, 2].map(|at| format!("{}{bits}", &signs[at..=at]));
            forms.add(
                &format!("{name}{}{}{tail}", 32 / bits, String::from_iter(types)),
                &["b32"; 4],
                move |[a, b, c, _]| {
                    let parts = (0..32 / bits)
                        .map(|at| operation(value(&left, a >> (at * bits)), value(&right, b >> (at * bits))));
                    let narrow =
                        |part| (if suffix == ".sat" { clamp(&result, part) } else { part as u64 }) & ones(bits);
                    match suffix {
                        ".add" => c.wrapping_add(parts.sum::<i128>() as u64),
                        _ => parts.rfold(0, |all, part| all << bits | narrow(part)),
                    }
                },
            );
        }
    }
    forms.check();
}

#[test]
fn atomics() {
    let mut forms = Forms::default();
    let mut add = |name: &str, ty: &'static str, update: fn([i128; 3]) -> i128| {
        let (bits, operands) = (width(ty), if name == "cas" { "%b, %c" } else { "%b" });
        let code = format!("st.b{bits} [%at], %a; atom.{name}.{ty} %a, [%at], {operands}; ld.b{bits} %r, [%at];");
        forms.add_code(&code, &[ty; 4], move |[a, b, c, _]| update([a, b, c].map(|bits| value(ty, bits))) as u64);
    };
    for ty in ["b32", "b64"] {
        add("and", ty, |[old, b, _]| old & b);
        add("or", ty, |[old, b, _]| old | b);
        add("xor", ty, |[old, b, _]| old ^ b);
        add("exch", ty, |[_, b, _]| b);
    }
    for ty in ["b16", "b32", "b64"] {
        add("cas", ty, |[old, b, c]| if old == b { c } else { old });
    }
    for ty in ["u32", "s32", "u64", "s64"] {
        add("min", ty, |[old, b, _]| old.min(b));
        add("max", ty, |[old, b, _]| old.max(b));
    }
    for ty in ["u32", "s32", "u64"] {
        add("add", ty, |[old, b, _]| old + b);
    }
    add("inc", "u32", |[old, b, _]| if old >= b { 0 } else { old + 1 });
    add("dec", "u32", |[old, b, _]| if old == 0 || old > b { b } else { old - 1 });
    forms.check();
}
