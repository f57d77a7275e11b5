//! Pointers that are compared, subtracted, or sent through integers.

use raddle_analysis::LinearAddress;
use raddle_ir::Opcode::*;
use raddle_ir::{AddressSpace, Flags, Inst, IntPredicate, Value};

use super::Combiner;

pub(super) fn cast(code: &mut Combiner, inst: Inst) -> Option<Value> {
    // A sum stays an integer: either of its terms may lead to another object.
    if inst.opcode == IntToPtr {
        return code.source(inst.args[0], PtrToInt).filter(|&pointer| code.ty(pointer) == inst.ty);
    }
    let (base, offset) = code.pair(inst.args[0], PtrAdd).filter(|_| code.has_one_use(inst.args[0]))?;
    let address = if code.is(base, 0) { code.constant(inst.ty, 0) } else { code.source(base, IntToPtr)? };
    Some(code.binary(Add, address, offset))
}

/// The distance between two addresses that have one base.
pub(super) fn difference(code: &mut Combiner, x: Value, y: Value) -> Option<Value> {
    let (end, start) = (code.source(x, PtrToInt)?, code.source(y, PtrToInt)?);
    if let Some(distance) = distance(code, end, start) {
        let ty = code.ty(x);
        return Some(code.int(ty, distance));
    }
    let (base, offset) = code.pair(end, PtrAdd)?;
    if base == start {
        return Some(offset);
    }
    let (_, other) = code.pair(start, PtrAdd).filter(|sum| sum.0 == base)?;
    Some(code.binary(Sub, offset, other))
}

fn distance(code: &Combiner, end: Value, start: Value) -> Option<i64> {
    (code.ty(end) == code.ty(start))
        .then(|| LinearAddress::of(code, end).distance_from(&LinearAddress::of(code, start)))?
}

pub(super) fn compare(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let (predicate, [x, y, _]) = (inst.int_predicate(), inst.args);
    if !predicate.is_equality() {
        return None;
    }
    if code.is(y, 0) {
        if let Some(address) = code.source(x, IntToPtr) {
            return Some(code.icmp_constant(predicate, address, 0));
        }
        return is_object(code, x).then(|| code.boolean(predicate == IntPredicate::Ne));
    }
    let ty = code.ty(x).as_int();
    let distance = distance(code, x, y)? as u128 & ty.mask();
    Some(code.boolean((distance == 0) == (predicate == IntPredicate::Eq)))
}

/// Whether a generic pointer certainly points into a slot or a variable. In other spaces, an object may lie at zero.
fn is_object(code: &Combiner, pointer: Value) -> bool {
    let is_within = code.opcode(pointer) == PtrAdd && code.flags(pointer).contains(Flags::INBOUNDS);
    let base = if is_within { code.operand(pointer, 0) } else { pointer };
    let is_symbol = code.as_address(base).is_some_and(|(id, offset)| {
        let symbol = &code.symbols[id];
        let size = symbol.variable().map_or(0, |variable| variable.layout.size);
        !symbol.linkage.is_replaceable() && (0..=size as i64).contains(&offset)
    });
    code.ty(pointer).space() == Some(AddressSpace::GENERIC) && (is_symbol || code.opcode(base) == Alloca)
}
