//! Comparisons of integers.

use raddle_analysis::conditions::Interval;
use raddle_ir::IntPredicate::*;
use raddle_ir::Opcode::*;
use raddle_ir::{Flags, Inst, IntPredicate, Type, Value, eval};

use super::Combiner;
use super::conditions::{Question, implied};

pub(super) fn integers(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let (predicate, [x, y, _]) = (inst.int_predicate(), inst.args);
    match code.as_constant(y) {
        Some(constant) => through_select(code, inst)
            .or_else(|| through_extremum(code, inst, constant))
            .or_else(|| as_equality(code, predicate, x, constant))
            .or_else(|| sign_test(code, predicate, x, constant))
            .or_else(|| with_constant(code, predicate, x, constant)),
        None => cancel(code, predicate, x, y).or_else(|| cancel(code, predicate.swapped(), y, x)).or_else(|| {
            let (extension, a, b) = code.both_unextended(x, y)?;
            Some(code.icmp(if extension == ZExt { predicate.unsigned() } else { predicate }, a, b))
        }),
    }
}

/// The promise under which sums are ordered as their true values are. Equality needs none.
fn no_wrap(predicate: IntPredicate) -> Flags {
    if predicate.is_signed() { Flags::NSW } else { Flags::NUW.when(!predicate.is_equality()) }
}

/// Compares each arm of a select, where that decides something.
fn through_select(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let (predicate, [select, constant, _]) = (inst.int_predicate(), inst.args);
    let Inst { opcode: Select, ty, args: [condition, if_true, if_false], .. } = code.inst(select) else { return None };
    let arms = [(if_true, true), (if_false, false)].map(|(arm, outcome)| {
        let answer = match code.as_constant(arm).zip(code.as_constant(constant)) {
            Some((a, b)) => eval::evaluate(&inst, ty, [a, b, 0]).map(|bit| bit == 1),
            None => implied(code, condition, outcome, Question::Comparison(predicate, arm, constant)),
        };
        (arm, answer)
    });
    let decided = arms.iter().filter(|arm| arm.1.is_some()).count();
    (decided + usize::from(code.has_one_use(select)) >= 2).then(|| {
        let [if_true, if_false] = arms.map(|(arm, answer)| match answer {
            Some(answer) => code.boolean(answer),
            None => code.icmp(predicate, arm, constant),
        });
        code.select(condition, if_true, if_false)
    })
}

/// `max(x, 0) > 0` is `x > 0`: the bound either decides the comparison, or plays no part in it.
fn through_extremum(code: &mut Combiner, inst: Inst, constant: u128) -> Option<Value> {
    let (predicate, value) = (inst.int_predicate(), inst.args[0]);
    let opcode = Some(code.opcode(value)).filter(|opcode| matches!(opcode, SMin | SMax | UMin | UMax))?;
    let (x, bound) = code.with_constant(value, opcode)?;
    if predicate.is_equality() || predicate.is_signed() != matches!(opcode, SMin | SMax) {
        return None;
    }
    let at_bound = eval::evaluate(&inst, code.ty(x), [bound, constant, 0])? == 1;
    let beyond_bound = matches!(predicate.unsigned(), Ugt | Uge) == matches!(opcode, SMax | UMax);
    Some(if at_bound == beyond_bound { code.boolean(at_bound) } else { code.icmp(predicate, x, inst.args[1]) })
}

/// `x <= 0` is `x == 0` for an unsigned `x`.
fn as_equality(code: &mut Combiner, predicate: IntPredicate, value: Value, constant: u128) -> Option<Value> {
    let interval = (!predicate.is_equality()).then(|| Interval::passing(predicate, constant, code.ty(value)))??;
    let (predicate, constant) = interval.as_comparison().filter(|test| test.0.is_equality())?;
    Some(code.icmp_constant(predicate, value, constant))
}

/// Tests the sign of what `value` takes its sign from.
fn sign_test(code: &mut Combiner, predicate: IntPredicate, value: Value, constant: u128) -> Option<Value> {
    let ty = code.ty(value);
    let (x, is_negative) = if predicate.is_equality() && constant == 0 {
        let top_bit = code.shifted(value, LShr).or(code.shifted(value, AShr)).filter(|it| it.1 == ty.bits() - 1);
        let masked = code.with_constant(value, And).filter(|it| it.1 == ty.sign_bit());
        (top_bit.map(|it| it.0).or(masked.map(|it| it.0))?, predicate == Ne)
    } else {
        let opcode = Some(code.opcode(value)).filter(|opcode| matches!(opcode, Xor | And | Or | AShr))?;
        let is_negative = Interval::passing(predicate, constant, ty)?.as_sign_test()?;
        let (x, constant) = code.with_constant(value, opcode)?;
        match (opcode, constant & ty.sign_bit() != 0) {
            (Xor, flips) => (x, is_negative != flips),
            (And, true) | (Or, false) | (AShr, _) => (x, is_negative),
            _ => return None,
        }
    };
    Some(if is_negative { code.icmp_constant(Slt, x, 0) } else { code.icmp_constant(Sgt, x, u128::MAX) })
}

/// Undoes the operation that makes `value`, on both sides.
fn with_constant(code: &mut Combiner, predicate: IntPredicate, value: Value, constant: u128) -> Option<Value> {
    let Inst { opcode, ty, flags, args: [x, y, _] } = code.inst(value);
    let (is_equality, is_exact) = (predicate.is_equality(), flags.contains(no_wrap(predicate)));
    let (predicate, constant) = match opcode {
        // With other uses, both the operand and the result would have to be kept.
        _ if !is_equality && !code.has_one_use(value) => return None,
        Add => {
            let addend = code.as_constant(y)?;
            let fits = match predicate.is_signed() {
                true => {
                    ty.signed(constant).checked_sub(ty.signed(addend)) == Some(ty.signed(constant.wrapping_sub(addend)))
                }
                false => constant >= addend,
            };
            match is_exact && fits {
                true => (predicate, constant.wrapping_sub(addend)),
                false => Interval::passing(predicate, constant, ty)?.less(addend).as_comparison()?,
            }
        }
        Sub if constant == 0 && is_exact && predicate.is_signed() => return Some(code.icmp(predicate, x, y)),
        Sub if is_equality => {
            let minuend = code.as_constant(x)?;
            return Some(code.icmp_constant(predicate, y, minuend.wrapping_sub(constant)));
        }
        Xor if is_equality => (predicate, constant ^ code.as_constant(y)?),
        Abs | BitReverse | ByteSwap | Ctpop if is_equality && constant == 0 => (predicate, 0),
        Mul | Shl if constant == 0 && is_exact && flags.intersects(Flags::NSW | Flags::NUW) => {
            code.scaled(value).filter(|(_, factor)| (1..ty.sign_bit()).contains(factor))?;
            (predicate, 0)
        }
        LShr | UDiv if is_equality && constant == 0 && code.has_one_use(value) => {
            let limit =
                code.shifted(value, LShr).map(|it| 1 << it.1).or(code.with_constant(value, UDiv).map(|it| it.1))?;
            (if predicate == Eq { Ult } else { Uge }, limit)
        }
        SRem if is_equality && constant == 0 && code.has_one_use(value) => {
            let divisor = code.as_constant(y).filter(|divisor| divisor.is_power_of_two())?;
            let low = code.binary_constant(And, x, divisor - 1);
            return Some(code.icmp_constant(predicate, low, 0));
        }
        PtrToInt if is_equality && constant == 0 => (predicate, 0),
        _ => return None,
    };
    Some(code.icmp_constant(predicate, x, constant))
}

/// Drops what both sides have in common.
fn cancel(code: &mut Combiner, predicate: IntPredicate, x: Value, y: Value) -> Option<Value> {
    let is_exact = |value| code.flags(value).contains(no_wrap(predicate));
    if let Some(addend) = code.partner(x, Add, y).filter(|_| is_exact(x)) {
        return Some(code.icmp_constant(predicate, addend, 0));
    }
    if let Some((_, a, b)) = code.common_operand(x, y, Add).filter(|_| is_exact(x) && is_exact(y))
        && (code.has_one_use(x) && code.has_one_use(y) || code.opcode(a) == Const && code.opcode(b) == Const)
    {
        return Some(code.icmp(predicate, a, b));
    }
    if let (Some(a), Some(b)) = (code.source(x, PtrToInt), code.source(y, PtrToInt)) {
        return (code.ty(a) == code.ty(b)).then(|| code.icmp(predicate, a, b));
    }
    if let (Some(a), Some(b)) = (code.complemented(x), code.complemented(y)) {
        return Some(code.icmp(predicate, b, a));
    }
    let bounding = match predicate {
        Sle | Sgt => SMin,
        Sge | Slt => SMax,
        Ule | Ugt => UMin,
        Uge | Ult => UMax,
        Eq | Ne => {
            let differs = (code.ty(x) == Type::I1).then(|| code.binary(Xor, x, y))?;
            return Some(if predicate == Ne { differs } else { code.not(differs) });
        }
    };
    code.partner(x, bounding, y).map(|_| code.boolean(predicate.holds(std::cmp::Ordering::Equal)))
}
