//! 128-bit integers, as pairs of 64-bit ones.

use raddle_ir::{Inst, IntPredicate, Opcode, Type};

use super::bits::{halves, join};
use super::code::{Operand, Term};

/// A `Trunc`, `ZExt` or `SExt` from or to more than 64 bits.
pub(super) fn resize(opcode: Opcode, value: Term, ty: Type) -> Term {
    let is_narrow = value.width() <= 64;
    match opcode {
        Opcode::Trunc => halves(value.to(Type::I128))[0].to(ty),
        _ if ty != Type::I128 => value.cast(opcode, Type::I128).to(ty),
        Opcode::ZExt => join(value.to(Type::I64), value.code.constant(Type::I64, 0)),
        _ if is_narrow => {
            let low = value.cast(opcode, Type::I64);
            join(low, low.binary(Opcode::AShr, 63))
        }
        _ => (value.to(ty) << (128 - value.width())).binary(Opcode::AShr, 128 - value.width()),
    }
}

/// An operation on `i128`, or a `ByteSwap` of `i64`.
pub(super) fn expand<'a>(inst: &Inst, operands: &[Term<'a>]) -> Term<'a> {
    use Opcode::*;
    let opcode = inst.opcode;
    match (opcode, operands) {
        (Select, &[condition, a, b]) => {
            let ([a_low, a_high], [b_low, b_high]) = (halves(a), halves(b));
            join(condition.select(a_low, b_low), condition.select(a_high, b_high))
        }
        (Abs, &[value]) => value.unless(value.is_negative(), -value),
        (_, &[value]) => unary(opcode, halves(value)),
        (ICmp, &[a, b]) => compare(inst.int_predicate(), halves(a), halves(b)),
        (UMin, &[a, b]) => a.below(b).select(a, b),
        (UMax, &[a, b]) => a.below(b).select(b, a),
        (SMin, &[a, b]) => a.icmp(IntPredicate::Slt, b).select(a, b),
        (SMax, &[a, b]) => a.icmp(IntPredicate::Slt, b).select(b, a),
        (Shl | LShr | AShr, &[value, count]) => shift(opcode, halves(value), halves(count)[0]),
        (UMulHigh, &[a, b]) => multiply_high(a, b),
        (SMulHigh, &[a, b]) => a.binary(UMulHigh, b) - (a.binary(AShr, 127) & b) - (b.binary(AShr, 127) & a),
        (UDiv, &[a, b]) => divide(a, b)[0],
        (URem, &[a, b]) => divide(a, b)[1],
        (SDiv | SRem, &[a, b]) => {
            let magnitude = a.unary(Abs).binary(if opcode == SDiv { UDiv } else { URem }, b.unary(Abs));
            magnitude.unless(if opcode == SDiv { a ^ b } else { a }.is_negative(), -magnitude)
        }
        _ => arithmetic(opcode, halves(operands[0]), halves(operands[1])),
    }
}

fn unary<'a>(opcode: Opcode, [low, high]: [Term<'a>; 2]) -> Term<'a> {
    let (of_low, of_high) = (low.unary(opcode), high.unary(opcode));
    match opcode {
        Opcode::Ctlz => of_high.unless(high.eq(0), of_low + 64).to(Type::I128),
        Opcode::Ctpop => (of_low + of_high).to(Type::I128),
        _ => join(of_high, of_low),
    }
}

fn compare<'a>(predicate: IntPredicate, [a_low, a_high]: [Term<'a>; 2], [b_low, b_high]: [Term<'a>; 2]) -> Term<'a> {
    match predicate {
        IntPredicate::Eq | IntPredicate::Ne => ((a_low ^ b_low) | (a_high ^ b_high)).icmp(predicate, 0),
        IntPredicate::Slt | IntPredicate::Sge if b_low.constant() == Some(0) => a_high.icmp(predicate, b_high),
        _ => a_high.eq(b_high).select(a_low.icmp(predicate.unsigned(), b_low), a_high.icmp(predicate, b_high)),
    }
}

fn shift<'a>(opcode: Opcode, [low, high]: [Term<'a>; 2], count: Term<'a>) -> Term<'a> {
    let (within, crosses) = (count & 63, (count & 64).ne(0));
    let funnel = |opcode| low.code.operation(opcode, Type::I64, &[high, low, within]);
    if opcode == Opcode::Shl {
        return join((low << within).unless(crosses, 0), funnel(Opcode::Fshl).unless(crosses, low << within));
    }
    let (shifted, fill) =
        (high.binary(opcode, within), if opcode == Opcode::AShr { high.binary(opcode, 63) } else { 0.like(high) });
    join(funnel(Opcode::Fshr).unless(crosses, shifted), shifted.unless(crosses, fill))
}

fn arithmetic<'a>(opcode: Opcode, [a_low, a_high]: [Term<'a>; 2], [b_low, b_high]: [Term<'a>; 2]) -> Term<'a> {
    let low = a_low.binary(opcode, b_low);
    let high = match opcode {
        Opcode::Add => a_high + b_high + low.below(a_low).to(Type::I64),
        Opcode::Sub => a_high - b_high - a_low.below(b_low).to(Type::I64),
        Opcode::Mul => a_low.binary(Opcode::UMulHigh, b_low) + a_low * b_high + a_high * b_low,
        _ => a_high.binary(opcode, b_high),
    };
    join(low, high)
}

fn multiply_high<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let [[a_low, a_high], [b_low, b_high]] = [a, b].map(|whole| halves(whole).map(|half| half.to(Type::I128)));
    let first = a_high * b_low + ((a_low * b_low) >> 64);
    let second = a_low * b_high + (first & u128::from(u64::MAX));
    a_high * b_high + (first >> 64) + (second >> 64)
}

/// The quotient and the remainder, one bit at a time from the dividend's highest.
fn divide<'a>(dividend: Term<'a>, divisor: Term<'a>) -> [Term<'a>; 2] {
    let zeros = (dividend | 1).unary(Opcode::Ctlz);
    let first = [dividend << zeros, 0.like(dividend), zeros.to(Type::I32)];
    // The dividend's bits leave `bits` at the top as the quotient's come in at the bottom.
    let [quotient, remainder, _] = dividend.code.repeat(first, |[bits, remainder, done]| {
        let remainder = remainder << 1 | bits >> 127;
        let fits = !remainder.below(divisor);
        ([bits << 1 | fits.to(Type::I128), remainder.unless(fits, remainder - divisor), done + 1], done.ne(127))
    });
    [quotient, remainder]
}
