//! Inlines the test with which a large function may return at once, and leaves a call of the rest.
//!
//! ```text
//! f(p) { if (!p) return; ...much... }    f(q);    =>    if (q) f.rest(q);
//! ```

use raddle_analysis::{CallGraph, Cfg, Dominators};
use raddle_base::Result;
use raddle_ir::{Block, Function, Inlining, Module, Opcode, SymbolId};

use super::refusal::Refusal;
use crate::ipo::clone::Inliner;
use crate::ipo::outline::Region;
use crate::manager::pass::ModuleContext;

/// The rest must cost so many times the threshold, or `inline` had better take the whole.
const REST_FACTOR: u32 = 2;

pub fn run(module: &mut Module, context: &mut ModuleContext) -> Result<bool> {
    let (graph, symbols, threshold) = (CallGraph::new(module), module.symbols.len(), context.option("threshold"));
    // Callees come first, as a call that has been outlined is no longer where the graph has it.
    for &id in graph.waves.iter().flatten().flatten().filter(|&&id| !graph.recursive.contains(id)) {
        let Some(body) = &module.bodies[id] else { continue };
        let can_inline = |site: &&raddle_analysis::CallSite| {
            module.bodies[site.caller]
                .as_ref()
                .is_some_and(|caller| Refusal::obstacle(caller, site.call, &module.symbols[id], body).is_none())
        };
        let sites = Vec::from_iter(graph.calls[id].iter().filter(can_inline));
        let Some(rest) = rest(body, threshold).filter(|rest| !sites.is_empty() && rest.width(module, id).is_some())
        else {
            continue;
        };
        rest.outline(module, id, "rest", Inlining::Never);
        sites.into_iter().for_each(|site| inline(module, id, site.caller, site.call));
    }
    Ok(module.symbols.len() > symbols)
}

/// One side of the first branch, if all else is small and can return.
fn rest(function: &Function, threshold: u32) -> Option<Region> {
    let cfg = Cfg::new(function);
    let (dominators, whole) = (Dominators::new(&cfg), Region(cfg.order().to_vec()).cost(function));
    let sides = function.successors(Block::ENTRY).iter().map(|&side| Region::below(&dominators, side));
    let returns = |&block: &Block| function.opcode(function.terminator(block)) == Opcode::Return;
    sides.filter(|side| cfg.predecessors(side.0[0]).len() == 1 && function.successors(Block::ENTRY).len() == 2).find(
        |side| {
            let (cost, is_outside) = (side.cost(function), |block: &&Block| !dominators.dominates(side.0[0], **block));
            whole - cost <= threshold
                && cost > REST_FACTOR * threshold
                && cfg.order().iter().filter(is_outside).any(returns)
        },
    )
}

fn inline(module: &mut Module, callee: SymbolId, caller: SymbolId, call: raddle_ir::Value) {
    let (mut function, mut inliner) = (module.bodies[caller].take().expect("it has a call"), Inliner::default());
    if let (Some(body), Some(_)) = (&module.bodies[callee], function.block_of(call)) {
        inliner.inline(&mut function, call, body, &module.symbols);
        inliner.finish(&mut function);
    }
    module.bodies[caller] = Some(function);
}
