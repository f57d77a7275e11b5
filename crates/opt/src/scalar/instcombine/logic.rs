//! Bitwise operations and shifts.

use raddle_ir::Opcode::*;
use raddle_ir::{Flags, Inst, Opcode, Type, Value};

use super::{Combiner, arithmetic};

pub(super) fn bitwise(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let [x, y, _] = inst.args;
    let simpler = match code.as_constant(y) {
        Some(constant) => with_constant(code, inst, constant),
        None => absorb(code, inst, x, y)
            .or_else(|| absorb(code, inst, y, x))
            .or_else(|| rejoin(code, inst))
            .or_else(|| factor(code, inst))
            .or_else(|| (inst.opcode != And).then(|| rotation(code, inst))?),
    };
    simpler.or_else(|| {
        let (extension, a, b) = code.both_unextended(x, y).filter(|_| code.is_free(x) && code.is_free(y))?;
        let narrow = code.binary_with(inst.opcode, inst.flags, a, b);
        Some(code.cast(extension, narrow, inst.ty))
    })
}

fn with_constant(code: &mut Combiner, inst: Inst, constant: u128) -> Option<Value> {
    let (x, ty) = (inst.args[0], inst.ty);
    match inst.opcode {
        And => {
            let (a, inner) = code.with_constant(x, Or).or(code.with_constant(x, Xor)).or(code.with_constant(x, Add))?;
            let is_unseen = match code.opcode(x) {
                Add => inner.trailing_zeros() >= 128 - constant.leading_zeros(),
                _ => inner & constant == 0,
            };
            is_unseen.then(|| code.binary(And, a, inst.args[1]))
        }
        // An offset within a row is a sum, which an address or a product can take in.
        Or if ty.bits() >= 32 && matches!(code.opcode(x), Shl | Mul | Add) => {
            let free = code.possible_bits(x).trailing_zeros();
            (constant.unbounded_shr(free) == 0).then(|| code.binary_with(Add, Flags::NSW | Flags::NUW, x, inst.args[1]))
        }
        Xor if constant == ty.mask() => {
            if let Some((a, addend)) = code.with_constant(x, Add) {
                return Some(code.subtract_from(!addend, a));
            }
            let (minuend, a) = code.pair(x, Sub)?;
            let minuend = code.as_constant(minuend)?;
            Some(code.binary_constant(Add, a, !minuend))
        }
        _ => None,
    }
}

/// `x op y`, where `y` is made from `x`.
fn absorb(code: &mut Combiner, inst: Inst, x: Value, y: Value) -> Option<Value> {
    if code.complemented(y) == Some(x) {
        return Some(code.constant(inst.ty, if inst.opcode == And { 0 } else { u128::MAX }));
    }
    let inner = Some(code.opcode(y)).filter(|inner| matches!(inner, And | Or | Xor))?;
    let other = code.partner(y, inner, x)?;
    match (inst.opcode, inner) {
        (Xor, Xor) => Some(other),
        (And, And) | (Or, Or) => Some(y),
        (And, Or) | (Or, And) => Some(x),
        (Or, Xor) => Some(code.binary(Or, x, other)),
        _ => None,
    }
}

/// The `or` of two parts of one word, such as the halves of a `half2` that were taken apart.
fn rejoin(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let part = |value| {
        code.with_constant(value, And).or_else(|| {
            let low = code.source(value, ZExt)?;
            Some((code.source(low, Trunc).filter(|&word| code.ty(word) == inst.ty)?, code.ty(low).mask()))
        })
    };
    let ((word, first), (other, second)) = (part(inst.args[0])?, part(inst.args[1])?);
    (inst.opcode == Or && word == other).then(|| code.binary_constant(And, word, first | second))
}

/// Takes out what both sides do alike: a mask, a shift, or a complement.
fn factor(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let [x, y, _] = inst.args;
    let inner = code.opcode(x);
    if code.opcode(y) != inner {
        return None;
    }
    if let (Xor, Some((_, a, b))) = (inst.opcode, code.common_operand(x, y, Xor)) {
        return Some(code.binary(Xor, a, b));
    }
    if !code.has_one_use(x) || !code.has_one_use(y) {
        return None;
    }
    let (common, a, b) = match (inst.opcode, inner) {
        (_, And) | (And | Or, Or) => code.common_operand(x, y, inner)?,
        (And | Or, Xor) => {
            let (a, b) = (code.complemented(x)?, code.complemented(y)?);
            let dual = code.binary(if inst.opcode == And { Or } else { And }, a, b);
            return Some(code.not(dual));
        }
        (_, Shl | LShr | AShr) => {
            let ((a, count), (b, other_count)) = (code.pair(x, inner)?, code.pair(y, inner)?);
            (count == other_count).then_some((count, a, b))?
        }
        _ => return None,
    };
    let joined = code.binary(inst.opcode, a, b);
    Some(code.binary(inner, joined, common))
}

/// `x << n | x >> (32 - n)`. With a constant count the halves share no bit, so `^` and `+` do as well.
pub(super) fn rotation(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let [x, y, _] = inst.args;
    let [left, right] = [[x, y], [y, x]].into_iter().find(|pair| pair.map(|it| code.opcode(it)) == [Shl, LShr])?;
    let ([a, up, _], [b, down, _], bits) = (code.inst(left).args, code.inst(right).args, u128::from(inst.ty.bits()));
    if a != b || !(inst.ty == Type::I32 || bits == code.register_bits.into()) {
        return None;
    }
    let unmasked = |count| match code.inst(count) {
        Inst { opcode: And, args: [inner, mask, _], .. } if code.as_constant(mask) == Some(bits - 1) => inner,
        _ => count,
    };
    let is_rest = |count, other| {
        let Inst { opcode, args: [whole, taken, _], .. } = code.inst(unmasked(count));
        opcode == Sub && code.as_constant(whole).is_some_and(|it| it % bits == 0) && unmasked(taken) == unmasked(other)
    };
    let is_one = match [up, down].map(|count| code.as_constant(count)) {
        [Some(up), Some(down)] => up + down == bits,
        _ => inst.opcode == Or && (is_rest(down, up) || is_rest(up, down)),
    };
    let (opcode, count) = if is_one && is_rest(up, down) { (Fshr, down) } else { (Fshl, up) };
    is_one.then(|| code.build(Inst::new(opcode, inst.ty, [a, a, count])))
}

pub(super) fn shift(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let (x, ty) = (inst.args[0], inst.ty);
    let count = code.as_constant(inst.args[1]).filter(|&count| count < ty.bits().into())? as u32;
    let top = ty.bits() - 1;
    let inner = code.opcode(x);
    match (inst.opcode, inner) {
        (Shl, Mul) => code.scaled(x).map(|(a, factor)| arithmetic::rescale(code, inst, a, factor, 1 << count)),
        (Shl, LShr | AShr) => {
            let (a, lost) = code.shifted(x, inner)?;
            if code.flags(x).contains(Flags::EXACT) && lost <= count {
                return Some(code.binary_constant(Shl, a, (count - lost).into()));
            }
            (lost == count).then(|| code.binary_constant(And, a, ty.mask() << count))
        }
        (LShr | AShr, Shl) => undo_shift(code, inst, count),
        (LShr, AShr) if count == top => {
            let a = code.operand(x, 0);
            Some(code.binary(LShr, a, inst.args[1]))
        }
        (AShr, AShr) => {
            let (a, first) = code.shifted(x, AShr)?;
            Some(code.binary_constant(AShr, a, (first + count).min(top).into()))
        }
        (AShr, LShr | ZExt | And) if code.is_non_negative(x) => {
            Some(code.binary_with(LShr, inst.flags, x, inst.args[1]))
        }
        (LShr, ZExt) | (AShr, SExt) if code.has_one_use(x) && code.ty(code.operand(x, 0)) == Type::I32 => {
            let a = code.operand(x, 0);
            let narrow =
                (count < 32 || inner == SExt).then(|| code.binary_constant(inst.opcode, a, count.min(31).into()))?;
            Some(code.cast(inner, narrow, ty))
        }
        _ => None,
    }
}

/// A right shift of a left shift.
fn undo_shift(code: &mut Combiner, inst: Inst, count: u32) -> Option<Value> {
    let (x, ty) = (inst.args[0], inst.ty);
    let (a, up) = code.shifted(x, Shl)?;
    let (no_wrap, extension): (_, Opcode) = if inst.opcode == LShr { (Flags::NUW, ZExt) } else { (Flags::NSW, SExt) };
    if code.flags(x).contains(no_wrap) {
        let by = code.constant(ty, up.abs_diff(count).into());
        return Some(if up > count { code.binary_with(Shl, no_wrap, a, by) } else { code.binary(inst.opcode, a, by) });
    }
    // What is left is the low part, extended.
    let kept = Type::int(ty.bits() - count);
    let is_at_hand = matches!(code.opcode(a), ZExt | SExt) && code.ty(code.operand(a, 0)) == kept;
    (up == count && (is_at_hand || kept == Type::I32 && code.has_one_use(x))).then(|| {
        let low = code.cast(Trunc, a, kept);
        code.cast(extension, low, ty)
    })
}
