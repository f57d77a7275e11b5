//! Operations on vectors: lane by lane, or pair by pair where PTX has the operation on two 16-bit lanes.

use raddle_ir::{Inst, Opcode};

use super::code::{Term, Terms};
use crate::select;

pub(super) fn expand<'a>(inst: &Inst, operands: &[Term<'a>]) -> Term<'a> {
    let code = operands[0].code;
    let lanes: Terms = match (inst.opcode, operands) {
        (Opcode::ExtractElement, &[vector, index]) => {
            return (1..vector.ty.lanes())
                .fold(vector.lane(0), |chosen, lane| chosen.unless(index.eq(u128::from(lane)), vector.lane(lane)));
        }
        (Opcode::InsertElement, &[vector, element, index]) => {
            (0..vector.ty.lanes()).map(|lane| vector.lane(lane).unless(index.eq(u128::from(lane)), element)).collect()
        }
        _ if works_on_pairs(inst, operands[0]) => {
            let pair = |operand: Term<'a>, low| match operand.ty.is_vector() {
                true => code.vector(&[operand.lane(low), operand.lane(low + 1)]),
                false => operand,
            };
            let apply = |low| {
                code.like(
                    inst,
                    inst.ty.vector(2),
                    &Terms::from_iter(operands.iter().map(|&operand| pair(operand, low))),
                )
            };
            (0..inst.ty.lanes()).step_by(2).flat_map(|low| apply(low).lanes()).collect()
        }
        _ => {
            let apply = |lane| {
                code.like(inst, inst.ty.element(), &Terms::from_iter(operands.iter().map(|operand| operand.lane(lane))))
            };
            (0..inst.ty.lanes()).map(apply).collect()
        }
    };
    code.vector(&lanes)
}

fn works_on_pairs(inst: &Inst, first: Term) -> bool {
    let from = if first.ty.is_vector() { first.ty.vector(2) } else { first.ty };
    inst.ty.lanes().is_multiple_of(2)
        && select::plain(inst.opcode, inst.ty.vector(2), from, first.code.options.target).is_some()
}
