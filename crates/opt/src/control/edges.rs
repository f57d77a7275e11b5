//! Moves edges of the control-flow graph.

use raddle_base::View;
use raddle_ir::{Block, Builder, Function, Type, Value};

use crate::scalar::phis::only_value;

/// Leads the edges from `sources` to `target` through a new block.
pub fn join_edges(function: &mut Function, sources: &[Block], target: Block) -> Block {
    let (join, origin) = (function.add_block(), function.origin(function.terminator(sources[0])));
    Builder::at_end(function, join, origin).jump(target);
    sources.iter().for_each(|&source| redirect(function, source, target, join));
    if let &[source] = sources {
        function.rename_predecessor(target, source, join);
        return join;
    }
    // Few sources are searched for, and many are looked up.
    let many = (sources.len() > 8).then(|| View::from_iter(sources.iter().copied()));
    let is_source = |block: Block| many.as_ref().map_or_else(|| sources.contains(&block), |many| many.contains(block));
    let mut walk = function.walk(target);
    while let Some(phi) = walk.next_phi(function) {
        let incoming = Vec::from_iter(function.incoming(phi).filter(|&(from, _)| is_source(from)));
        let value = only_value(incoming.iter().map(|pair| pair.1), Value::NONE).unwrap_or_else(|| {
            let joined = function.add_phi(join, function.ty(phi), function.origin(phi));
            function.set_incoming(joined, &incoming);
            joined
        });
        function.add_incoming(phi, join, value);
    }
    function.retain_predecessors(target, |block| !is_source(block));
    join
}

/// Lets an instruction run only if a condition holds, and the one just after it, if given, only if not. Gives the blocks from
/// which control then comes to what follows.
pub fn make_conditional(
    function: &mut Function,
    condition: Value,
    if_true: Value,
    if_false: Option<Value>,
) -> [Block; 2] {
    let (head, origin) = (function.block_of(if_true).expect("it stands in a block"), function.origin(if_true));
    function.gather_slots();
    let join = function.split_before(function.next(if_false.unwrap_or(if_true)).expect("a terminator follows"));
    let [second, first] = [if_false, Some(if_true)].map(|value| value.map(|value| function.split_before(value)));
    [first, second].into_iter().flatten().for_each(|arm| _ = Builder::at_end(function, arm, origin).jump(join));
    Builder::at_end(function, head, origin).branch(condition, first.unwrap_or(join), second.unwrap_or(join));
    [first, second].map(|arm| arm.unwrap_or(head))
}

/// Removes an instruction of which each predecessor of its block has a copy.
pub fn replace_by_copies(function: &mut Function, value: Value, copies: &[(Block, Value)]) {
    match function.block_of(value).filter(|_| function.ty(value) != Type::VOID) {
        Some(block) => {
            let phi = function.add_phi(block, function.ty(value), function.origin(value));
            function.set_incoming(phi, copies);
            function.replace(value, phi);
        }
        None => function.remove(value),
    }
}

/// Makes the edges from `source` to `old` lead to `new`. Phis are the caller's concern.
pub fn redirect(function: &mut Function, source: Block, old: Block, new: Block) {
    let targets = function.targets_mut(function.terminator(source));
    targets.iter_mut().filter(|target| **target == old).for_each(|target| *target = new);
}
