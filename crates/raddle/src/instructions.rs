//! A module of IR as a tree: each function is the parent of its instructions.

use raddle_base::Id;
use raddle_ir::instrument::{Counted, Instrument};
use raddle_ir::{Builder, Module, Opcode, Properties, SymbolId, Value};

/// The nodes, in order. A function's own has no value.
pub(crate) fn nodes(module: &Module) -> Vec<(SymbolId, Value)> {
    let each = module.functions().flat_map(|(id, body)| {
        body.blocks().flat_map(|block| body.insts(block)).chain([Value::NONE]).map(move |value| (id, value))
    });
    each.collect()
}

pub(crate) fn anchor(module: &Module, (id, value): (SymbolId, Value)) -> raddle_base::Position {
    let instruction = module.bodies[id].as_ref().zip(value.some());
    instruction.map_or(module.symbols[id].position, |(body, value)| body.origin(value).position)
}

/// Adds a probe after each instruction, or counters for them.
pub(crate) fn instrument(module: &mut Module, instrument: &Instrument) -> Counted {
    let (nodes, is_atomic) = (nodes(module), module.is_for_gpu());
    let mut counted = Counted::from_iter(nodes.iter().map(|&node| (anchor(module, node), None)));
    let counters = instrument.counters(module, nodes.len());
    let mut shared = None;
    for (node, &(id, value)) in nodes.iter().enumerate().filter(|it| it.1.1 != Value::NONE) {
        let (body, node) = (module.bodies[id].as_mut().expect("it has instructions"), node as u32);
        let (block, ends_block) =
            (body.block_of(value).expect("it is placed"), body.opcode(value).is(Properties::ENDS_BLOCK));
        let next = nodes[node as usize + usize::from(counters.is_none() && !ends_block)..].iter().map(|it| it.1);
        // Phis stand first, and so do the entry's stack slots and the results of a call.
        let next = next
            .take_while(|&it| it != Value::NONE)
            .find(|&it| !matches!(body.opcode(it), Opcode::Phi | Opcode::Alloca | Opcode::Result));
        let (calls, mut code) =
            (body.opcode(value).is(Properties::CALLS), Builder::before(body, next.expect("a block ends")));
        let Some(counters) = counters else {
            code.probe(node, Some(value));
            continue;
        };
        let counter = shared.filter(|&(own, _)| own == (id, block.index())).map_or(node, |it| it.1);
        if counter == node {
            code.count(counters, node, is_atomic);
        }
        (shared, counted[node as usize].1) = ((!calls).then_some(((id, block.index()), counter)), Some(counter));
    }
    counted
}
