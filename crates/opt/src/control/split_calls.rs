//! Copies a call to the two paths that meet just before it, if one of them gives it a constant. Each copy can then be inlined or
//! specialized on its own. Threads that came by different paths would no longer make the call together, so it must not be convergent.

use raddle_base::Result;
use raddle_ir::{Builder, Effects, Function, Opcode, OpcodeSet, Type, Value};

use super::edges::{join_edges, replace_by_copies};
use crate::code;
use crate::manager::pass::Context;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let mut changed = false;
    for call in &function.view(&const { OpcodeSet::of(&[Opcode::Call]) }) {
        let Some(block) = function.block_of(call).filter(|&block| code::after_phis(function, block) == call) else {
            continue;
        };
        let is_own_phi = |function: &Function, value| {
            function.opcode(value) == Opcode::Phi && function.block_of(value) == Some(block)
        };
        let brings_constant =
            |&it: &Value| is_own_phi(function, it) && function.operands(it).any(|it| function.opcode(it).is_constant());
        let Some(&[first, second]) = function.operands(call).find(brings_constant).map(|phi| function.targets(phi))
        else {
            continue;
        };
        let is_convergent = context.target.is_gpu() && function.effects(call).contains(Effects::CONVERGENT);
        let callee = function.direct_callee(call).map(|id| context.symbols[id].name.as_bytes());
        if is_convergent || function.ty(call) == Type::TUPLE || callee.is_some_and(raddle_ir::returns_twice) {
            continue;
        }
        let copies = [first, second].map(|source| {
            let arm =
                if function.successors(source).len() > 1 { join_edges(function, &[source], block) } else { source };
            let on_path = |function: &Function, it| {
                is_own_phi(function, it).then(|| function.incoming_from(it, arm)).flatten().unwrap_or(it)
            };
            (arm, code::copy(&mut Builder::before(function, function.terminator(arm)), call, on_path))
        });
        replace_by_copies(function, call, &copies);
        changed = true;
    }
    Ok(changed)
}
