//! Integer operations that machines lack, and those on widths that they lack.
//!
//! One mechanism serves every odd width, `i1` and `i8` among them: extend the operands to 32, 64 or 128 bits, operate
//! there, and truncate.

use raddle_ir::{Flags, Inst, IntPredicate, Opcode, Type};

use super::code::{Code, Operand, Term, Terms};
use super::{Outcome, wide};

/// An operation on scalar integers, or a `Select`.
pub fn expand<'a>(inst: &Inst, operands: &[Term<'a>]) -> Term<'a> {
    use Opcode::*;
    // Promises about the narrow operation need not hold for the ones that replace it.
    let inst = &inst.with_flags(Flags::NONE);
    let ty = operands[operands.len() - 1].ty;
    match (inst.opcode, operands) {
        (Trunc | ZExt | SExt, &[value]) => wide::resize(inst.opcode, value, inst.ty),
        (Select, &[condition, a, b]) if ty == Type::I1 => condition & a | !condition & b,
        (ICmp, &[a, b]) if ty == Type::I1 && inst.int_predicate().is_equality() => {
            a ^ b ^ u128::from(inst.int_predicate() == IntPredicate::Eq)
        }
        (UAddSat, &[a, b]) => (a + b).unless((a + b).below(a), u128::MAX),
        (USubSat, &[a, b]) => (a - b).unless(a.below(b), 0),
        (SAddSat, &[a, b]) => saturate(a, a + b, (a ^ (a + b)) & (b ^ (a + b))),
        (SSubSat, &[a, b]) => saturate(a, a - b, (a ^ b) & (a ^ (a - b))),
        (Fshl | Fshr, &[high, low, count]) => funnel_shift(inst.opcode, high, low, count),
        (Cttz, &[value]) => value.unary(BitReverse).unary(Ctlz),
        _ if ty == promoted(ty) => wide::expand(inst, operands),
        _ => promote(inst, operands, ty),
    }
}

/// The narrowest integer that holds this one, and that has every operation.
pub fn promoted(ty: Type) -> Type {
    Type::int(ty.bits().next_power_of_two().max(32))
}

/// The result of a signed operation on `first`, unless the sign of `overflow` says that it wrapped.
fn saturate<'a>(first: Term<'a>, result: Term<'a>, overflow: Term<'a>) -> Term<'a> {
    let limit = first.binary(Opcode::AShr, first.width() - 1) ^ (first.ty.sign_bit() - 1);
    result.unless(overflow.is_negative(), limit)
}

/// The count is taken modulo the width, and no single shift reaches the width.
fn funnel_shift<'a>(opcode: Opcode, high: Term<'a>, low: Term<'a>, count: Term<'a>) -> Term<'a> {
    let width = high.width();
    let count = if width.is_power_of_two() { count & (width - 1) } else { count.binary(Opcode::URem, width) };
    let rest = || (width - 1).like(count) - count;
    match (opcode, count.constant()) {
        (Opcode::Fshl, Some(0)) => high,
        (_, Some(0)) => low,
        (Opcode::Fshl, Some(count)) => high << count | low >> (width - count),
        (_, Some(count)) => high << (width - count) | low >> count,
        (Opcode::Fshl, None) => high << count | low >> 1 >> rest(),
        (_, None) => high << 1 << rest() | low >> count,
    }
}

fn promote<'a>(inst: &Inst, operands: &[Term<'a>], narrow: Type) -> Term<'a> {
    use Opcode::*;
    let (code, full) = (operands[0].code, promoted(narrow));
    let spare = u128::from(full.bits() - narrow.bits());
    let is_signed = |index| match inst.opcode {
        ICmp => inst.int_predicate().is_signed(),
        AShr => index == 0,
        opcode => matches!(opcode, SDiv | SRem | SMin | SMax | Abs | SMulHigh),
    };
    let mut operands = Terms::from_iter(operands.iter().enumerate().map(|(index, &operand)| match inst.opcode {
        Select if index == 0 => operand,
        _ => operand.cast(if is_signed(index) { SExt } else { ZExt }, full),
    }));
    if matches!(inst.opcode, UMulHigh | SMulHigh) {
        operands[0] = operands[0] << spare;
    }
    let result = code.like(inst, if inst.opcode == ICmp { Type::I1 } else { full }, &operands);
    match inst.opcode {
        Ctlz => result - spare,
        BitReverse | ByteSwap => result >> spare,
        _ => result,
    }
    .to(inst.ty)
}

/// Makes a switch compare a whole register: its value extended or, if that is too wide, the number of its case.
pub fn switch<'a>(code: &'a Code<'a>, operands: &[Term<'a>]) -> Outcome<'a> {
    let (value, full) = (operands[0], promoted(operands[0].ty));
    let new: Terms = if full == Type::I128 {
        let number = |number| code.constant(Type::I32, number);
        let cases = operands[1..].iter().zip(1..);
        let chosen = cases.fold(number(0), |chosen, (&case, index)| chosen.unless(value.eq(case), index));
        [chosen].into_iter().chain((1..operands.len() as u128).map(number)).collect()
    } else {
        operands.iter().map(|operand| operand.to(full)).collect()
    };
    new.iter().enumerate().for_each(|(index, operand)| code.builder().set_operand(code.at, index, operand.value));
    Outcome::Kept
}
