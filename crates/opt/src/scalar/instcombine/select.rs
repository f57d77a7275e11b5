//! Selects.

use raddle_analysis::conditions::Interval;
use raddle_ir::Opcode::*;
use raddle_ir::{Flags, FloatPredicate, Inst, IntPredicate, Properties, Shape, Type, Value};

use super::conditions::{Question, implied};
use super::{Combiner, merges};

pub(super) fn simplify(code: &mut Combiner, inst: Inst) -> Option<Value> {
    settle_arms(code, inst)
        .or_else(|| merges::unchanged_arm(code, inst))
        .or_else(|| by_sign(code, inst))
        .or_else(|| clamp(code, inst))
        .or_else(|| float_extremum(code, inst))
        .or_else(|| narrow(code, inst))
        .or_else(|| factor(code, inst))
        .or_else(|| count(code, inst))
}

/// Within an arm, the condition is known, and so is all that follows from it.
fn settle_arms(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let [condition, if_true, if_false] = inst.args;
    let settled = [(if_true, true), (if_false, false)].map(|(arm, outcome)| {
        if code.opcode(arm) == Select
            && let Some(answer) = implied(code, condition, outcome, Question::Value(code.operand(arm, 0)))
        {
            return code.operand(arm, if answer { 1 } else { 2 });
        }
        let is_open = inst.ty == Type::I1 && code.opcode(arm) != Const;
        let answer = is_open.then(|| implied(code, condition, outcome, Question::Value(arm))).flatten();
        answer.map_or(arm, |answer| code.boolean(answer))
    });
    if settled != [if_true, if_false] {
        return Some(code.build(Inst { args: [condition, settled[0], settled[1]], ..inst }));
    }
    // With a comparison to invert, these two are a conjunction and a disjunction like any other.
    let is_inverted = inst.ty == Type::I1 && (code.is(if_true, 0) || code.is(if_false, 1));
    (is_inverted && matches!(code.opcode(condition), ICmp | FCmp) && code.has_one_use(condition)).then(|| {
        let inverse = code.not(condition);
        code.select(inverse, if_false, if_true)
    })
}

/// Absolute values, and division by a power of two that rounds down, as Python's does.
fn by_sign(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let [condition, if_true, if_false] = inst.args;
    let (predicate, x, constant) =
        code.comparison(condition).filter(|it| code.ty(it.1) == inst.ty && inst.ty.is_int())?;
    let interval = Interval::passing(predicate, code.as_constant(constant)?, inst.ty)?;
    // Zero is its own negation, so for an absolute value it may fall on either side.
    let sign_test = interval.as_sign_test();
    let is_negative = sign_test.or(interval.as_comparison().and_then(|test| match test {
        (IntPredicate::Sgt, 0) => Some(false),
        (IntPredicate::Slt, 1) if inst.ty != Type::I1 => Some(true),
        _ => None,
    }))?;
    let (if_negative, otherwise) = if is_negative { (if_true, if_false) } else { (if_false, if_true) };
    if otherwise == x && code.negated(if_negative) == Some(x) {
        return Some(code.unary(Abs, x));
    }
    sign_test?;
    let (dividend, divisor) =
        code.with_constant(x, SRem).filter(|it| it.1.is_power_of_two() && it.1 != inst.ty.sign_bit())?;
    let (_, correction) = code.with_constant(if_negative, Add).filter(|sum| sum.0 == otherwise)?;
    if otherwise == x && correction == divisor {
        return Some(code.binary_constant(And, dividend, divisor - 1));
    }
    let is_floor = code.with_constant(otherwise, SDiv) == Some((dividend, divisor)) && correction == inst.ty.mask();
    is_floor.then(|| code.binary_constant(AShr, dividend, divisor.trailing_zeros().into()))
}

/// `x > 4 ? x : 5` is a maximum too, although the constants differ.
fn clamp(code: &mut Combiner, inst: Inst) -> Option<Value> {
    use IntPredicate::*;
    let [condition, if_true, if_false] = inst.args;
    let (predicate, x, constant) = code.comparison(condition).filter(|_| inst.ty.is_int())?;
    let (predicate, bound) = if if_true == x { (predicate, if_false) } else { (predicate.inverse(), if_true) };
    (if_true == x || if_false == x).then_some(())?;
    let (constant, limit) = (code.as_constant(constant)?, code.as_constant(bound)?);
    let passing = Interval::passing(predicate, constant, inst.ty)?;
    let ways = [(SMax, [Sgt, Sge]), (SMin, [Slt, Sle]), (UMax, [Ugt, Uge]), (UMin, [Ult, Ule])];
    let (opcode, _) =
        ways.iter().find(|way| way.1.iter().any(|&it| Interval::passing(it, limit, inst.ty) == Some(passing)))?;
    Some(code.binary(*opcode, x, bound))
}

fn float_extremum(code: &mut Combiner, inst: Inst) -> Option<Value> {
    use FloatPredicate::*;
    let [condition, if_true, if_false] = inst.args;
    let operands = code.pair(condition, FCmp)?;
    let test = code.inst(condition);
    if !test.flags.contains(Flags::NO_NAN) || !inst.flags.contains(Flags::NO_SIGNED_ZERO) || !code.modes.keeps(inst.ty)
    {
        return None;
    }
    let predicate = match operands {
        _ if operands == (if_true, if_false) => test.float_predicate(),
        _ if operands == (if_false, if_true) => test.float_predicate().swapped(),
        _ => return None,
    };
    let opcode = match predicate {
        Olt | Ole | Ult | Ule => MinNum,
        Ogt | Oge | Ugt | Uge => MaxNum,
        _ => return None,
    };
    Some(code.binary_with(opcode, inst.flags, if_true, if_false))
}

fn narrow(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let [condition, if_true, if_false] = inst.args;
    (inst.ty.is_int() && (code.is_free(if_true) || code.is_free(if_false))).then_some(())?;
    let (extension, a, b) = code.both_unextended(if_true, if_false)?;
    let narrow = code.select(condition, a, b);
    Some(code.cast(extension, narrow, inst.ty))
}

/// Arms that differ in one operand only become one operation, on a select of that.
fn factor(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let [condition, if_true, if_false] = inst.args;
    let (first, second) = (code.inst(if_true), code.inst(if_false));
    let is_arithmetic = matches!(first.opcode.shape(), Shape::Int(1 | 2) | Shape::Float(1 | 2));
    // A product must stay in sight of the sum that may fuse with it, and a constant divisor or factor stays one.
    let is_apt = is_arithmetic && !first.opcode.is(Properties::TRAPS) && !matches!(first.opcode, FAdd | FSub | Mul);
    if !is_apt || first.opcode != second.opcode || !code.has_one_use(if_true) || !code.has_one_use(if_false) {
        return None;
    }
    let mut differing = (0..first.opcode.arity()).filter(|&index| first.args[index] != second.args[index]);
    let (Some(index), None) = (differing.next(), differing.next()) else { return None };
    let mut merged = first.with_flags(first.flags & second.flags);
    merged.args[index] = code.select(condition, first.args[index], second.args[index]);
    Some(code.build(merged))
}

/// `c ? x + 1 : x` in two words is cheaper as `x + c`, where the condition enters as a carry.
fn count(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let [condition, sum, x] = inst.args;
    let (_, step) =
        code.with_constant(sum, Add).filter(|it| it.0 == x && inst.ty == Type::I64 && code.has_one_use(sum))?;
    let extension = [(1, ZExt), (inst.ty.mask(), SExt)].into_iter().find(|way| way.0 == step)?.1;
    // Python's quotient has this form too, and may yet turn out to be a shift.
    (code.opcode(x) != SDiv).then(|| {
        let (step, flags) = (code.cast(extension, condition, inst.ty), code.flags(sum));
        code.binary_with(Add, flags, x, step)
    })
}
