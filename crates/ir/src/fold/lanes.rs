//! Vectors that are put together only to be taken apart.

use super::defined_by;
use crate::{Builder, Inst, Opcode, Type, Value};

/// A simpler value for the vector of these lanes.
pub(crate) fn vector(builder: &mut Builder, ty: Type, lanes: &[Value]) -> Option<Value> {
    let first = builder.resolve(*lanes.first()?);
    if builder.is_undefined(first) && lanes.iter().all(|&lane| builder.resolve(lane) == first) {
        return Some(if builder.opcode(first) == Opcode::Poison { builder.poison(ty) } else { builder.undef(ty) });
    }
    let whole = defined_by(builder, first, Opcode::ExtractElement)?.args[0];
    let in_place = |(&lane, index)| {
        defined_by(builder, builder.resolve(lane), Opcode::ExtractElement)
            .is_some_and(|extract| extract.args[0] == whole && builder.as_constant(extract.args[1]) == Some(index))
    };
    (builder.ty(whole) == ty && lanes.iter().zip(0..).all(in_place)).then_some(whole)
}

pub(super) fn extract(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let vector = builder.inst(inst.args[0]);
    let lane = builder.as_constant(inst.args[1])? as u32;
    Some(match vector.opcode {
        _ if lane >= vector.ty.lanes() => builder.poison(inst.ty),
        Opcode::Poison => builder.poison(inst.ty),
        Opcode::Undef => builder.undef(inst.ty),
        Opcode::BuildVector => builder.operand(inst.args[0], lane as usize),
        Opcode::InsertElement if builder.as_constant(vector.args[2])? == lane.into() => vector.args[1],
        Opcode::InsertElement => builder.lane(vector.args[0], lane),
        Opcode::Bitcast => {
            let bits = builder.as_constant(vector.args[0])?;
            builder.constant(inst.ty, bits >> (lane * inst.ty.bits()))
        }
        _ => return None,
    })
}

pub(super) fn insert(builder: &mut Builder, inst: Inst) -> Option<Value> {
    let [vector, element, lane] = inst.args;
    let lane = builder.as_constant(lane)? as u32;
    if lane >= inst.ty.lanes() {
        return Some(builder.poison(inst.ty));
    }
    if !builder.is_undefined(vector) && builder.opcode(vector) != Opcode::BuildVector {
        return None;
    }
    let mut lanes = Vec::new();
    for index in 0..inst.ty.lanes() {
        let number = builder.constant(Type::I32, index.into());
        let old = Inst::new(Opcode::ExtractElement, inst.ty.element(), [vector, number]);
        lanes.push(if index == lane { element } else { extract(builder, old)? });
    }
    Some(builder.vector(inst.ty, &lanes))
}
