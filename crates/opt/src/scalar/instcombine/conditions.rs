//! Truth values: what one says of another, and when two make one.

use raddle_analysis::conditions::{Comparison, Interval, on_operands_of};
use raddle_ir::IntPredicate::*;
use raddle_ir::Opcode::*;
use raddle_ir::{Flags, FloatPredicate, Inst, IntPredicate, Type, Value};

use super::Combiner;

/// How many levels of `and`, `or` and `not` an implication looks through.
const DEPTH: u32 = 3;

/// A truth value, which need not have been built.
#[derive(Clone, Copy)]
pub(super) enum Question {
    Value(Value),
    Comparison(IntPredicate, Value, Value),
}

/// The outcome of `question` whenever `condition` has `outcome`.
pub(super) fn implied(code: &Combiner, condition: Value, outcome: bool, question: Question) -> Option<bool> {
    implied_within(code, (condition, outcome), question, DEPTH)
}

fn implied_within(code: &Combiner, given: (Value, bool), question: Question, depth: u32) -> Option<bool> {
    let (condition, outcome) = given;
    let comparison = match question {
        Question::Value(value) if value == condition => return Some(outcome),
        Question::Value(value) => code.comparison(value),
        Question::Comparison(predicate, left, right) => Some((predicate, left, right)),
    };
    if let (Some((predicate, left, right)), Some(asked)) = (code.comparison(condition), comparison) {
        return compare_implied(code, (predicate.given(outcome), left, right), asked);
    }
    let ask = |given, question| implied_within(code, given, question, depth.checked_sub(1)?);
    if let Some(positive) = code.complemented(condition) {
        return ask((positive, !outcome), question);
    }
    if let Question::Value(value) = question {
        if let Some(positive) = code.complemented(value) {
            return ask(given, Question::Value(positive)).map(|answer| !answer);
        }
        if let Some(Junction { is_and, parts }) = junction(code, value) {
            match parts.map(|part| ask(given, Question::Value(part))) {
                answers if answers.contains(&Some(!is_and)) => return Some(!is_and),
                [Some(_), Some(_)] => return Some(is_and),
                _ => {}
            }
        }
    }
    let Junction { is_and, parts } = junction(code, condition)?;
    let [first, second] = parts.map(|part| ask((part, outcome), question));
    if is_and == outcome { first.or(second) } else { first.filter(|_| first == second) }
}

fn compare_implied(code: &Combiner, known: Comparison, asked: Comparison) -> Option<bool> {
    if let Some(outcome) = on_operands_of(known, asked).and_then(|asked| known.0.decides(asked)) {
        return Some(outcome);
    }
    let ((x, known), (y, asked)) = (interval(code, known)?, interval(code, asked)?);
    (x == y).then(|| known.decides(asked))?
}

/// A conjunction or a disjunction. As a select, it is not poison if only its second part is and the first decides.
struct Junction {
    is_and: bool,
    parts: [Value; 2],
}

fn junction(code: &Combiner, value: Value) -> Option<Junction> {
    let Inst { opcode, ty, args: [a, b, c], .. } = code.inst(value);
    match opcode {
        _ if ty != Type::I1 => None,
        And | Or => Some(Junction { is_and: opcode == And, parts: [a, b] }),
        Select if code.is(c, 0) => Some(Junction { is_and: true, parts: [a, b] }),
        Select if code.is(b, 1) => Some(Junction { is_and: false, parts: [a, c] }),
        _ => None,
    }
}

/// One condition for a conjunction or a disjunction of two.
pub(super) fn merge(code: &mut Combiner, value: Value) -> Option<Value> {
    let Junction { is_and, parts: [a, b] } = junction(code, value)?;
    let is_eager = code.opcode(value) != Select;
    for (first, second) in [(a, b), (b, a)].into_iter().take(if is_eager { 2 } else { 1 }) {
        if let Some(answer) = implied(code, first, is_and, Question::Value(second)) {
            return Some(if answer == is_and { first } else { code.boolean(answer) });
        }
        // In `a || (!a && b)`, one part of the second is known wherever that matters.
        if let Some(inner) = junction(code, second).filter(|_| code.has_one_use(second)) {
            let is_neutral = |part| implied(code, first, is_and, Question::Value(part)) == Some(inner.is_and);
            if let Some(index) = inner.parts.into_iter().position(is_neutral) {
                let mut outer = code.inst(value);
                let slot = outer.args.iter().position(|&operand| operand == second)?;
                outer.args[slot] = inner.parts[1 - index];
                // An eager operation would pass on poison that the inner select held back.
                return (!is_eager || code.opcode(second) != Select || index == 1)
                    .then(|| code.build(outer.with_flags(Flags::NONE)));
            }
        }
    }
    match (code.opcode(a), code.opcode(b)) {
        (ICmp, ICmp) => {
            merge_integers(code, is_and, [a, b]).or_else(|| is_eager.then(|| bounds_check(code, is_and, [a, b]))?)
        }
        (FCmp, FCmp) => merge_floats(code, is_and, [a, b], is_eager),
        _ => None,
    }
}

fn merge_integers(code: &mut Combiner, is_and: bool, parts: [Value; 2]) -> Option<Value> {
    let (first, second) = (code.comparison(parts[0])?, code.comparison(parts[1])?);
    if let Some(other) = on_operands_of(first, second).filter(|&other| first.0.is_like(other)) {
        let (a, b, is_signed) = (first.0.orders(), other.orders(), first.0.is_signed() || other.is_signed());
        let set = if is_and { a & b } else { a | b };
        let fits = |it: &IntPredicate| it.orders() == set && (it.is_equality() || it.is_signed() == is_signed);
        return Some(match IntPredicate::ALL.into_iter().find(fits) {
            Some(predicate) => code.icmp(predicate, first.1, first.2),
            None => code.boolean(set != 0),
        });
    }
    let ((x, a), (y, b)) = (interval(code, first)?, interval(code, second)?);
    let interval = if is_and { a.complement().union(b.complement())?.complement() } else { a.union(b)? };
    if x != y {
        return None;
    }
    if let Some((predicate, constant)) = interval.as_comparison() {
        return Some(code.icmp_constant(predicate, x, constant));
    }
    (code.has_one_use(parts[0]) && code.has_one_use(parts[1]) && code.ty(x).bits() <= 32).then(|| {
        let distance = code.binary_constant(Sub, x, interval.start);
        code.icmp_constant(Ult, distance, interval.span + 1)
    })
}

/// `0 <= x && x < n` is one unsigned comparison if `n` is not negative.
fn bounds_check(code: &mut Combiner, is_and: bool, [a, b]: [Value; 2]) -> Option<Value> {
    [(a, b), (b, a)].into_iter().find_map(|(lower, upper)| {
        let (x, passing) = interval(code, code.comparison(lower)?)?;
        let interval = if is_and { passing } else { passing.complement() };
        let (predicate, limit) = match code.comparison(upper)? {
            (predicate, left, right) if left == x => (predicate, right),
            (predicate, left, right) => (predicate.swapped(), (right == x).then_some(left)?),
        };
        let is_upper = matches!(predicate.given(is_and), Slt | Sle);
        let is_check = is_upper && interval.as_sign_test() == Some(false) && code.is_non_negative(limit);
        is_check.then(|| code.icmp(predicate.unsigned(), x, limit))
    })
}

fn merge_floats(code: &mut Combiner, is_and: bool, parts: [Value; 2], is_eager: bool) -> Option<Value> {
    let [first, second] = parts.map(|part| code.inst(part));
    let ([x, y, _], [left, right, _]) = (first.args, second.args);
    let (a, b, flags) = (first.float_predicate(), second.float_predicate(), first.flags & second.flags);
    if (x, y) == (left, right) || (y, x) == (left, right) {
        let b = if x == left { b } else { b.swapped() };
        let set = if is_and { a as usize & b as usize } else { a as usize | b as usize };
        return Some(code.fcmp(FloatPredicate::ALL[set], flags, x, y));
    }
    let test = if is_and { FloatPredicate::Ord } else { FloatPredicate::Uno };
    let tests_two = is_eager && (a, b) == (test, test) && (x, left) == (y, right) && code.ty(x) == code.ty(left);
    tests_two.then(|| code.fcmp(test, flags, x, left))
}

/// The value that a comparison with a constant tests, less a constant addend, and where that passes.
fn interval(code: &Combiner, (predicate, left, right): Comparison) -> Option<(Value, Interval)> {
    let ty = Some(code.ty(left)).filter(|ty| ty.is_int())?;
    let interval = Interval::passing(predicate, code.as_constant(right)?, ty)?;
    Some(code.with_constant(left, Add).map_or((left, interval), |(x, addend)| (x, interval.less(addend))))
}
