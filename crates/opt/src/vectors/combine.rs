//! Does on a scalar what was done on a whole vector for the sake of one lane.
//!
//! ```text
//! extract(add(load p, v), 2)    =>    add(load (p + 8), extract(v, 2))
//! ```
//!
//! The scalar stands where the vector did, so a load sees the same memory.

use raddle_analysis::Uses;
use raddle_base::Result;
use raddle_ir::{Builder, Flags, Function, Inst, Opcode, OpcodeSet, Shape, Value};

use crate::manager::pass::Context;

pub const EXTRACTIONS: OpcodeSet = OpcodeSet::of(&[Opcode::ExtractElement]);
const MAX_DEPTH: u32 = 8;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let (uses, mut changed) = (context.analysis::<Uses>(function), false);
    for extraction in &function.view(&EXTRACTIONS) {
        let [vector, index, _] = function.inst(extraction).args;
        let lane = function.as_constant(index).filter(|&lane| lane < function.ty(vector).lanes().into());
        if let Some(scalar) = lane.and_then(|lane| scalarize(function, &uses, vector, lane as u32, MAX_DEPTH)) {
            function.replace(extraction, scalar);
            changed = true;
        }
    }
    Ok(changed)
}

/// Replaces a vector that has one use by one lane of it, if that is no more work.
fn scalarize(function: &mut Function, uses: &Uses, vector: Value, lane: u32, depth: u32) -> Option<Value> {
    let (mut inst, is_known) = (function.inst(vector), (vector.0 as usize) < uses.value_count());
    let ty = inst.ty.element();
    let scalar = match inst.opcode.shape() {
        _ if depth == 0 || !is_known || uses.of(vector).len() != 1 => return None,
        _ if inst.opcode == Opcode::Load && inst.access().is_plain() && ty.bits() == 8 * ty.store_size() => {
            let (mut builder, offset) = (Builder::before(function, vector), lane * ty.store_size());
            let pointer = builder.offset(inst.args[0], offset.into(), Flags::NONE);
            builder.load(ty, pointer, inst.access().at_offset(offset.into()).without_tag())
        }
        Shape::Int(_) | Shape::Float(_) | Shape::Cast if inst.opcode != Opcode::Bitcast => {
            for operand in &mut inst.args[..inst.opcode.arity()] {
                let scalar = scalarize(function, uses, *operand, lane, depth - 1);
                *operand = scalar.unwrap_or_else(|| Builder::before(function, vector).lane(*operand, lane));
            }
            Builder::before(function, vector).build(Inst { ty, ..inst })
        }
        _ => return None,
    };
    function.remove(vector);
    Some(scalar)
}
