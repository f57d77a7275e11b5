//! Passes on the control-flow graph, and what they share.

pub mod edges;
mod facts;
pub mod jump_threading;
pub mod lower_switch;
pub mod simplifycfg;
pub mod speculate;
pub mod split_calls;
pub mod tail_calls;

use raddle_analysis::Cfg;
use raddle_base::View;
use raddle_ir::{Block, Effects, Function, OpcodeSet, Properties, Value, cfg};

/// Where a terminator with these operands and targets goes, if it is a branch or a switch on a constant.
pub fn taken_successor(
    function: &Function,
    mut operands: impl Iterator<Item = Value>,
    targets: &[Block],
) -> Option<Block> {
    let condition = operands.next()?;
    let bits = function.as_constant(condition)?;
    let mut cases = operands.peekable();
    let index = match cases.peek() {
        None => usize::from(bits == 0 && targets.len() == 2),
        Some(_) => cases.position(|case| case == condition).map_or(0, |case| case + 1),
    };
    targets.get(index).copied()
}

/// Removes the blocks that the entry does not reach, and gives the rest in reverse post-order.
pub fn remove_unreachable(function: &mut Function) -> Vec<Block> {
    let order = cfg::reverse_post_order(function);
    let reachable = View::from_iter(order.iter().copied());
    let mut bereft = View::default();
    for block in Vec::from_iter(function.blocks().filter(|&block| !reachable.contains(block))) {
        function.successors(block).iter().for_each(|&successor| _ = bereft.insert(successor));
        function.clear_block(block);
    }
    for block in &bereft {
        function.retain_predecessors(block, |predecessor| reachable.contains(predecessor));
    }
    order
}

/// The blocks from whose start some path reaches a convergent operation.
pub fn leading_to_convergent(function: &Function, cfg: &Cfg) -> View<Block> {
    let calls = function.view(&const { OpcodeSet::having(Properties::CALLS) });
    let convergent = calls.iter().filter(|&call| function.effects(call).intersects(Effects::CONVERGENT));
    let mut pending = Vec::from_iter(convergent.filter_map(|call| function.block_of(call)));
    let mut leading = View::empty(function.block_count());
    while let Some(block) = pending.pop() {
        if leading.insert(block) {
            pending.extend(cfg.predecessors(block));
        }
    }
    leading
}
