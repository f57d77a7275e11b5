//! Logic, shifts and bit fields, judged one bit at a time.

use super::{Forms, value, width};

fn bit(bits: u64, place: u64) -> bool {
    place < 64 && bits >> place & 1 != 0
}

fn from_bits(bit: impl Fn(u64) -> bool) -> u64 {
    (0..64).filter(|&place| bit(place)).map(|place| 1 << place).sum()
}

#[test]
fn logic() {
    let mut forms = Forms::default();
    for ty in ["pred", "b16", "b32", "b64"] {
        forms.add(&format!("and.{ty}"), &[ty; 3], |[a, b, ..]| a & b);
        forms.add(&format!("or.{ty}"), &[ty; 3], |[a, b, ..]| a | b);
        forms.add(&format!("xor.{ty}"), &[ty; 3], |[a, b, ..]| a ^ b);
        forms.add(&format!("not.{ty}"), &[ty; 2], |[a, ..]| !a);
        if ty != "pred" {
            forms.add(&format!("cnot.{ty}"), &[ty; 2], |[a, ..]| (a == 0).into());
        }
    }
    // A table is its function of these three constants.
    let functions: [fn([u64; 4]) -> u64; 3] =
        [|[a, b, c, _]| a & b & !c, |[a, b, c, _]| (a & b | c) ^ a, |[a, b, c, _]| !(a | b) ^ c];
    for function in functions {
        let table = function([0xf0, 0xcc, 0xaa, 0]) & 0xff;
        forms.add_code(&format!("lop3.b32 %r, %a, %b, %c, {table};"), &["b32"; 4], function);
        let (code, types) =
            (format!("lop3.or.b32 %a|%r, %a, %b, %c, {table}, %d;"), ["pred", "b32", "b32", "b32", "pred"]);
        forms.add_code(&code, &types, move |operands| u64::from(function(operands) as u32 != 0) | operands[3]);
    }
    forms.check();
}

#[test]
fn shifts() {
    let mut forms = Forms::default();
    for ty in ["b16", "u16", "s16", "b32", "u32", "s32", "b64", "u64", "s64"] {
        forms.add(&format!("shr.{ty}"), &[ty, ty, "count"], move |[a, b, ..]| (value(ty, a) >> b.min(64)) as u64);
        if ty.starts_with('b') {
            forms.add(&format!("shl.{ty}"), &[ty, ty, "count"], |[a, b, ..]| from_bits(|at| at >= b && bit(a, at - b)));
        }
    }
    for mode in ["clamp", "wrap"] {
        let (types, limit) = (
            ["b32", "b32", "b32", "count"],
            move |count: u64| if mode == "clamp" { count.min(32) } else { count % 32 },
        );
        forms.add(&format!("shf.l.{mode}.b32"), &types, move |[a, b, c, _]| b << limit(c) | a >> (32 - limit(c)));
        forms.add(&format!("shf.r.{mode}.b32"), &types, move |[a, b, c, _]| b << (32 - limit(c)) | a >> limit(c));
        forms.add(&format!("bmsk.{mode}.b32"), &["b32", "count", "count"], move |[a, b, ..]| {
            from_bits(|at| (limit(a)..limit(a) + limit(b)).contains(&at))
        });
        for ty in ["u32", "s32"] {
            forms.add(&format!("szext.{mode}.{ty}"), &[ty, ty, "count"], move |[a, b, ..]| {
                from_bits(|at| if at < limit(b) { bit(a, at) } else { ty == "s32" && bit(a, limit(b).wrapping_sub(1)) })
            });
        }
    }
    forms.check();
}

#[test]
fn fields_and_counts() {
    let mut forms = Forms::default();
    for ty in ["b32", "b64"] {
        let top = u64::from(width(ty)) - 1;
        forms.add(&format!("popc.{ty}"), &["u32", ty], |[a, ..]| (0..64).filter(|&at| bit(a, at)).count() as u64);
        forms.add(&format!("clz.{ty}"), &["u32", ty], move |[a, ..]| {
            (0..=top).rev().take_while(|&at| !bit(a, at)).count() as u64
        });
        forms.add(&format!("brev.{ty}"), &[ty; 2], move |[a, ..]| from_bits(|at| bit(a, top.wrapping_sub(at))));
        forms.add(&format!("bfi.{ty}"), &[ty, ty, ty, "count", "count"], |[a, b, c, d]| {
            from_bits(|at| if (c % 256..c % 256 + d % 256).contains(&at) { bit(a, at - c % 256) } else { bit(b, at) })
        });
    }
    for ty in ["u32", "s32", "u64", "s64"] {
        let (top, is_signed) = (u64::from(width(ty)) - 1, ty.starts_with('s'));
        forms.add(&format!("bfe.{ty}"), &[ty, ty, "count", "count"], move |[a, b, c, _]| {
            let (start, length) = (b % 256, c % 256);
            let sign = is_signed && length > 0 && bit(a, (start + length - 1).min(top));
            from_bits(|at| if at < length && start + at <= top { bit(a, start + at) } else { sign })
        });
        let find = move |a| (0..=top).rev().find(|&at| bit(a, at) != (is_signed && bit(a, top)));
        forms.add(&format!("bfind.{ty}"), &["u32", ty], move |[a, ..]| find(a).unwrap_or(u64::MAX));
        forms
            .add(&format!("bfind.shiftamt.{ty}"), &["u32", ty], move |[a, ..]| find(a).map_or(u64::MAX, |at| top - at));
    }
    let code = "and.b32 %b, %b, 31; and.b32 %c, %c, 15; sub.s32 %c, %c, 8; fns.b32 %r, %a, %b, %c;";
    forms.add_code(code, &["b32", "b32", "count", "count"], |[mask, base, offset, _]| {
        let offset = (offset % 16) as i64 - 8;
        let walk = (0..32).map(|step| (base % 32).wrapping_add_signed(step * offset.signum()));
        walk.filter(|&at| bit(mask, at)).nth(offset.unsigned_abs().max(1) as usize - 1).unwrap_or(u64::MAX)
    });
    forms.check();
}

#[test]
fn permutations() {
    /// A mode, and the source of a byte from the selector and the byte's place.
    type Mode = (&'static str, fn(u64, u64) -> u64);
    const MODES: [Mode; 6] = [
        ("f4e", |selector, at| selector + at),
        ("b4e", |selector, at| (8 + selector - at) % 8),
        ("rc8", |selector, _| selector),
        ("ecl", u64::max),
        ("ecr", u64::min),
        ("rc16", |selector, at| selector % 2 * 2 + at % 2),
    ];
    let mut forms = Forms::default();
    for (mode, source) in MODES {
        forms.add(&format!("prmt.b32.{mode}"), &["b32"; 4], move |[a, b, c, _]| {
            from_bits(|at| bit(b << 32 | a, source(c % 4, at / 8) * 8 + at % 8))
        });
    }
    forms.add("prmt.b32", &["b32"; 4], |[a, b, c, _]| {
        from_bits(|at| bit(b << 32 | a, (c >> (at / 8 * 4)) % 8 * 8 + if bit(c, at / 8 * 4 + 3) { 7 } else { at % 8 }))
    });
    forms.check();
}
