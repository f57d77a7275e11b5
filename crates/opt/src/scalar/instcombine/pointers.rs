//! Pointers that are compared, subtracted, or sent through integers.

use raddle_analysis::{Extension, Linear, LinearAddress};
use raddle_ir::Opcode::*;
use raddle_ir::{AddressSpace, Flags, Inst, IntPredicate, Type, Value};

use super::Combiner;

/// How many sums may lie between a pointer's integer and its way back.
const MAX_SUMS: usize = 4;

pub(super) fn cast(code: &mut Combiner, inst: Inst) -> Option<Value> {
    if inst.opcode == IntToPtr {
        return indexed(code, inst.args[0], inst.ty, MAX_SUMS);
    }
    let (base, offset) = code.pair(inst.args[0], PtrAdd).filter(|_| code.has_one_use(inst.args[0]))?;
    let address = if code.is(base, 0) { code.constant(inst.ty, 0) } else { code.source(base, IntToPtr)? };
    Some(code.binary(Add, address, offset))
}

/// `inttoptr(ptrtoint(p) + index)` as `p + index`, which keeps its space and its object in sight.
fn indexed(code: &mut Combiner, address: Value, ty: Type, budget: usize) -> Option<Value> {
    if let Some(pointer) = code.source(address, PtrToInt) {
        return (code.ty(pointer) == ty).then_some(pointer);
    }
    let ((a, b), budget) = (code.pair(address, Add)?, budget.checked_sub(1)?);
    [(a, b), (b, a)].into_iter().find_map(|(base, offset)| {
        let pointer = (matches!(code.opcode(base), PtrToInt | Add) && is_index(code, offset))
            .then(|| indexed(code, base, ty, budget))??;
        Some(code.binary(PtrAdd, pointer, offset))
    })
}

/// Whether an integer is made of products and narrow values only. Any other might carry an address of its own.
fn is_index(code: &Combiner, offset: Value) -> bool {
    Linear::of(code, offset).terms.iter().all(|term| {
        let is_scaled = term.scale.unsigned_abs() > 1 || code.opcode(term.value) == Mul;
        code.opcode(term.value) != PtrToInt && (is_scaled || term.extension != Extension::None)
    })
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
