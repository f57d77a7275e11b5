//! Sums, products, divisions, minima and maxima.

use raddle_analysis::{Extension, Linear};
use raddle_ir::Opcode::*;
use raddle_ir::{Flags, Inst, Type, Value};

use super::{Combiner, pointers};

pub(super) fn sum(code: &mut Combiner, value: Value, inst: Inst) -> Option<Value> {
    let [x, y, _] = inst.args;
    if inst.ty == Type::I1 {
        return Some(code.binary(Xor, x, y));
    }
    if inst.opcode == Sub {
        return difference(code, inst).or_else(|| pointers::difference(code, x, y)).or_else(|| cancel(code, value));
    }
    if let Some(addend) = code.as_constant(y) {
        // `~a` is `-1 - a`.
        let (minuend, a) = match code.pair(x, Sub) {
            Some((minuend, a)) => (code.as_constant(minuend)?, a),
            None => (u128::MAX, code.complemented(x)?),
        };
        return Some(code.subtract_from(minuend.wrapping_add(addend), a));
    }
    if x == y {
        let one = code.constant(inst.ty, 1);
        return Some(code.binary_with(Shl, inst.flags, x, one));
    }
    let has_difference = code.opcode(x) == Sub || code.opcode(y) == Sub;
    gather_factors(code, inst)
        .or_else(|| rejoin_division(code, x, y))
        .or_else(|| rejoin_division(code, y, x))
        .or_else(|| has_difference.then(|| cancel(code, value))?)
}

fn difference(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let [x, y, _] = inst.args;
    if let Some((_, a, b)) = code.common_operand(x, y, Add) {
        return Some(code.binary(Sub, a, b));
    }
    if let Some(minuend) = code.as_constant(x) {
        if let Some((a, addend)) = code.with_constant(y, Add) {
            return Some(code.subtract_from(minuend.wrapping_sub(addend), a));
        }
        let (a, b) = code.pair(y, Sub).filter(|_| minuend == 0 && code.has_one_use(y))?;
        return Some(code.binary(Sub, b, a));
    }
    if let Some((a, mask)) = code.with_constant(y, And)
        && a == x
    {
        return Some(code.binary_constant(And, x, !mask));
    }
    gather_factors(code, inst)
}

/// `a * x + b * x` becomes `(a + b) * x`.
fn gather_factors(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let [left, right, _] = inst.args;
    let ways = |value| [code.scaled(value), Some((value, 1))].into_iter().flatten();
    let ((x, a), (_, b)) =
        ways(left).find_map(|first| Some((first, ways(right).find(|second| second.0 == first.0)?)))?;
    let saves = [left, right].iter().any(|&side| side != x && code.has_one_use(side));
    saves.then(|| code.binary_constant(Mul, x, if inst.opcode == Add { a.wrapping_add(b) } else { a.wrapping_sub(b) }))
}

/// `x / d * d + x % d` is `x`.
fn rejoin_division(code: &Combiner, product: Value, remainder: Value) -> Option<Value> {
    let division = match code.opcode(remainder) {
        URem => UDiv,
        SRem => SDiv,
        _ => return None,
    };
    let [x, divisor, _] = code.inst(remainder).args;
    let by_constant = || code.scaled(product).filter(|&(_, factor)| code.is(divisor, factor)).map(|scaled| scaled.0);
    let quotient = code.partner(product, Mul, divisor).or_else(by_constant)?;
    (code.pair(quotient, division)? == (x, divisor)).then_some(x)
}

/// A sum in which all terms cancel, or all but one that is then added to a constant.
fn cancel(code: &mut Combiner, value: Value) -> Option<Value> {
    let ty = code.ty(value);
    let is_sum = |operand| matches!(code.opcode(operand), Add | Sub | Or | ZExt | SExt);
    if ty.bits() > 64 || !code.operands(value).any(is_sum) || code.operands(value).any(|it| code.opcode(it) == Const) {
        return None;
    }
    let sum = Linear::of(code, value);
    let constant = sum.constant as u128;
    match sum.terms[..] {
        [] => Some(code.constant(ty, constant)),
        [term] if term.extension == Extension::None && term.scale == 1 => {
            Some(code.binary_constant(Add, term.value, constant))
        }
        [term] if term.extension == Extension::None && term.scale == -1 => {
            Some(code.subtract_from(constant, term.value))
        }
        _ => None,
    }
}

pub(super) fn product(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let [x, y, _] = inst.args;
    if let Some(factor) = code.as_constant(y) {
        let (a, inner) = code.scaled(x).or_else(|| Some((code.negated(x)?, u128::MAX)))?;
        return Some(rescale(code, inst, a, inner, factor));
    }
    if let (Some(a), Some(b)) = (code.negated(x), code.negated(y)) {
        return Some(code.binary(Mul, a, b));
    }
    [(x, y), (y, x)].into_iter().find_map(|(a, b)| {
        if let Some(condition) = code.source(b, ZExt).filter(|&condition| code.ty(condition) == Type::I1) {
            let zero = code.constant(inst.ty, 0);
            return Some(code.select(condition, a, zero));
        }
        let count = power_of_two(code, b)?;
        Some(code.binary_with(Shl, inst.flags & Flags::NUW, a, count))
    })
}

/// `x * inner * outer`, for an instruction that scales `x * inner`.
pub(super) fn rescale(code: &mut Combiner, inst: Inst, x: Value, inner: u128, outer: u128) -> Value {
    // The true product is unchanged, so it wraps no more than before if the factor is positive and itself exact.
    let is_exact = inner.checked_mul(outer).is_some_and(|factor| factor < inst.ty.sign_bit());
    let flags = (inst.flags & code.flags(inst.args[0])).when(is_exact);
    let factor = code.constant(inst.ty, inner.wrapping_mul(outer));
    code.binary_with(Mul, flags, x, factor)
}

/// `n`, if `value` is `1 << n`.
fn power_of_two(code: &Combiner, value: Value) -> Option<Value> {
    code.pair(value, Shl).and_then(|(one, count)| code.is(one, 1).then_some(count))
}

pub(super) fn division(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let ([x, y, _], ty) = (inst.args, inst.ty);
    let (is_signed, is_quotient) = (matches!(inst.opcode, SDiv | SRem), matches!(inst.opcode, SDiv | UDiv));
    let no_wrap = if is_signed { Flags::NSW } else { Flags::NUW };
    let exact_factor = code.partner(x, Mul, y).filter(|_| code.flags(x).contains(no_wrap));
    let quotient = match exact_factor {
        _ if x == y => Some(code.constant(ty, 1)),
        _ if code.is(x, 0) => Some(x),
        _ if is_signed && code.is(y, u128::MAX) => {
            return Some(if is_quotient { code.negate(x) } else { code.constant(ty, 0) });
        }
        factor => factor,
    };
    if let Some(quotient) = quotient {
        return Some(if is_quotient { quotient } else { code.constant(ty, 0) });
    }
    if let Some(count) = power_of_two(code, y).filter(|_| !is_signed) {
        let mask = code.binary_constant(Add, y, u128::MAX);
        return Some(if is_quotient { code.binary(LShr, x, count) } else { code.binary(And, x, mask) });
    }
    let is_positive = |constant: &u128| (1..ty.sign_bit()).contains(constant);
    let divisor = code.as_constant(y).filter(is_positive)?;
    if let Some((a, factor)) = code.scaled(x).filter(|_| code.flags(x).contains(no_wrap))
        && is_positive(&factor)
    {
        if factor % divisor == 0 {
            let factor = code.constant(ty, if is_quotient { factor / divisor } else { 0 });
            return Some(code.binary_with(Mul, no_wrap, a, factor));
        }
        return (is_quotient && divisor % factor == 0).then(|| code.binary_constant(inst.opcode, a, divisor / factor));
    }
    let (a, inner) = code.with_constant(x, inst.opcode).filter(|(_, inner)| is_positive(inner))?;
    let divisor = if is_quotient { inner.checked_mul(divisor).filter(is_positive)? } else { divisor };
    (is_quotient || inner % divisor == 0).then(|| code.binary_constant(inst.opcode, a, divisor))
}

pub(super) fn extremum(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let [x, y, _] = inst.args;
    let opposite = match inst.opcode {
        UMin => UMax,
        UMax => UMin,
        SMin => SMax,
        _ => SMin,
    };
    for (a, b) in [(x, y), (y, x)] {
        if code.partner(b, inst.opcode, a).is_some() {
            return Some(b);
        }
        if code.partner(b, opposite, a).is_some() {
            return Some(a);
        }
        if inst.opcode == SMax && code.negated(b) == Some(a) {
            return Some(code.unary(Abs, a));
        }
    }
    let (extension, a, b) = code.both_unextended(x, y).filter(|_| code.is_free(x) && code.is_free(y))?;
    let opcode = match inst.opcode {
        SMin if extension == ZExt => UMin,
        SMax if extension == ZExt => UMax,
        opcode => opcode,
    };
    (code.ty(a) != Type::I1).then(|| {
        let narrow = code.binary(opcode, a, b);
        code.cast(extension, narrow, inst.ty)
    })
}
