//! Operations on vectors, lane by lane.

use raddle_ir::{Inst, Opcode};

use super::code::{Term, Terms};

pub(crate) fn expand<'a>(inst: &Inst, operands: &[Term<'a>]) -> Term<'a> {
    let code = operands[0].code;
    let lanes: Terms = match (inst.opcode, operands) {
        (Opcode::ExtractElement, &[vector, index]) => {
            return (1..vector.ty.lanes())
                .fold(vector.lane(0), |chosen, lane| chosen.unless(index.eq(u128::from(lane)), vector.lane(lane)));
        }
        (Opcode::InsertElement, &[vector, element, index]) => {
            (0..vector.ty.lanes()).map(|lane| vector.lane(lane).unless(index.eq(u128::from(lane)), element)).collect()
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
