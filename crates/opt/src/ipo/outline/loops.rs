//! Makes a function of each outermost loop, to show it apart in a profiler, or to find which of them has a bug.

use raddle_analysis::Forest;
use raddle_base::Result;
use raddle_ir::{Function, Inlining, Module, Opcode};

use super::Region;
use crate::code::only_computes;
use crate::manager::pass::ModuleContext;

/// Each costs a walk over its function.
const MAX_LOOPS: usize = 128;

pub fn run(module: &mut Module, _: &mut ModuleContext) -> Result<bool> {
    let symbols = module.symbols.len();
    for id in module.symbols.ids() {
        for region in module.bodies[id].as_ref().map_or(Vec::new(), regions) {
            if region.width(module, id).is_some() {
                region.outline(module, id, "loop", Inlining::Never);
            }
        }
    }
    Ok(module.symbols.len() > symbols)
}

/// None, if the function is little more than one loop already.
fn regions(function: &Function) -> Vec<Region> {
    let Forest { cfg, loops, .. } = Forest::new(function);
    let outermost = loops.inner_first().filter(|&this| loops.parent(this).is_none()).take(MAX_LOOPS);
    let blocks = |this| loops.nest(this).rev().flat_map(|inner| loops.own_blocks(inner)).copied().collect();
    let regions = Vec::from_iter(outermost.map(|this| Region(blocks(this))));
    let mut around =
        cfg.order().iter().filter(|&&block| loops.around(block).is_none()).flat_map(|&block| function.insts(block));
    let is_idle =
        |value| only_computes(function, value) || matches!(function.opcode(value), Opcode::Return | Opcode::Store);
    if regions.len() == 1 && around.all(is_idle) { Vec::new() } else { regions }
}
