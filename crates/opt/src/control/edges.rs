//! Moves edges of the control-flow graph.

use raddle_base::View;
use raddle_ir::{Block, Builder, Function, Value};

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

/// Makes the edges from `source` to `old` lead to `new`. Phis are the caller's concern.
pub fn redirect(function: &mut Function, source: Block, old: Block, new: Block) {
    let targets = function.targets_mut(function.terminator(source));
    targets.iter_mut().filter(|target| **target == old).for_each(|target| *target = new);
}
