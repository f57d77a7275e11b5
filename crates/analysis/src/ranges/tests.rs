//! A set made from some samples must, after any operation, still hold what evaluation makes of those samples.

use fastrand::Rng;
use raddle_ir::Opcode::*;
use raddle_ir::{Flags, Inst, IntPredicate, Opcode, Type, Value, eval};

use super::Known;

const WIDTHS: [u32; 7] = [1, 3, 4, 8, 32, 63, 64];
const OPERATIONS: [Opcode; 21] = [
    Add, Sub, Mul, Shl, LShr, AShr, And, Or, Xor, UDiv, URem, SDiv, SRem, UMin, UMax, SMin, SMax, UMulHigh, USubSat,
    Abs, Ctlz,
];

/// A few values near each other or near an edge, and the least set that holds them.
fn sample(random: &mut Rng, bits: u32) -> ([u64; 3], Known) {
    let mask = Known::any(bits).umax;
    let centre = [0, 0, mask >> 1, random.u64(..) >> random.u32(..64)][random.usize(..4)];
    let (spread, step) = (random.u32(1..64).max(random.u32(1..64)).max(random.u32(..64)), random.u32(..3));
    let values = [(); 3].map(|()| centre.wrapping_add((random.i64(..) >> spread << step) as u64) & mask);
    let known = values.map(|value| Known::constant(bits, value));
    (values, known[0].union(&known[1]).union(&known[2]).tightened_or_any())
}

fn on_random_pairs(check: impl Fn(&mut Rng, [(u64, Known); 2])) {
    for seed in 0..60_000 {
        let random = &mut Rng::with_seed(seed);
        let bits = WIDTHS[random.usize(..WIDTHS.len())];
        let [(left, left_known), (right, right_known)] = [(); 2].map(|()| sample(random, bits));
        left.into_iter().zip(right).for_each(|(a, b)| check(random, [(a, left_known), (b, right_known)]));
    }
}

/// The flags that an operation on these operands could have without being poison.
fn kept_promises(opcode: Opcode, known: &Known, [a, b]: [u64; 2], result: u64) -> Flags {
    let exact = |a: i128, other: i128| match opcode {
        Add => a.checked_add(other),
        Sub => a.checked_sub(other),
        Mul => a.checked_mul(other),
        Shl => a.checked_mul(1 << b),
        _ => None,
    };
    Flags::NUW.when(exact(a.into(), b.into()) == Some(result.into()))
        | Flags::NSW.when(exact(known.signed(a).into(), known.signed(b).into()) == Some(known.signed(result).into()))
}

#[test]
fn results_are_within_what_is_known() {
    on_random_pairs(|random, [(a, left), (b, right)]| {
        let (from, to) = (Type::int(left.bits), Type::int(WIDTHS[random.usize(..WIDTHS.len())]));
        let inst = match random.u8(..8) {
            0 if to.bits() < from.bits() => Inst::new(Trunc, to, [Value(0)]),
            0 if to != from => Inst::new([ZExt, SExt][random.usize(..2)], to, [Value(0)]),
            1 => Inst::new(ICmp, Type::I1, []).with_immediate(IntPredicate::ALL[random.usize(..10)]),
            _ => Inst::new(OPERATIONS[random.usize(..OPERATIONS.len())], from, []),
        };
        let Some(result) = eval::evaluate(&inst, from, [a.into(), b.into(), 0]) else { return };
        let kept = kept_promises(inst.opcode, &left, [a, b], result as u64);
        let inst = inst.with_flags(kept.when(random.bool()));
        let known = Known::of_inst(&inst, |index| Some([left, right][index]));
        assert!(known.contains(result as u64), "{inst:?} of {a} in {left:?} and {b} in {right:?}: {known:?}");
        if matches!(inst.opcode, Add | Sub | Mul | Shl) {
            assert!(kept.contains(left.no_wrap(inst.opcode, &right)), "{inst:?} of {a} and {b} wraps");
        }
    });
}

#[test]
fn conditions_and_widening_lose_no_value() {
    on_random_pairs(|random, [(a, left), (b, right)]| {
        let predicate = IntPredicate::ALL[random.usize(..10)];
        let order = if predicate.is_signed() { left.signed(a).cmp(&left.signed(b)) } else { a.cmp(&b) };
        let predicate = if predicate.holds(order) { predicate } else { predicate.inverse() };
        assert!(left.given(predicate, &right).is_some_and(|known| known.contains(a)), "{a} {predicate:?} {b}");
        assert!(left.widened(&right).contains(a) && left.widened(&right).contains(b), "{left:?} with {right:?}");
    });
}
