//! Moves code that seldom runs out of the way: into functions of its own, and on a CPU into a section of its own.
//!
//! Code is cold if a profile shows that it never ran or, with none, if it is marked unlikely or only ends the program.

use raddle_analysis::{Cfg, Dominators, cold_blocks};
use raddle_base::Result;
use raddle_ir::{Block, Function, Inlining, Module, SymbolId};

use super::Region;
use crate::manager::pass::ModuleContext;

/// The linker gathers the sections of this name.
const SECTION: &str = ".text.unlikely";
/// Each region costs a walk over its function.
const MAX_REGIONS: usize = 128;
/// What a value costs that crosses the call.
const CROSSING: u32 = 4;

pub fn run(module: &mut Module, context: &mut ModuleContext) -> Result<bool> {
    let (threshold, mut cold, mut changed) = (context.option("threshold"), Vec::new(), false);
    for id in module.symbols.ids() {
        let Some(body) = module.bodies[id].as_ref().filter(|_| module.symbols[id].section().is_none()) else {
            continue;
        };
        if body.origin.heat.is_never() {
            cold.push(id);
            continue;
        }
        let regions = regions(body).into_iter().map(|region| (region.cost(body), region));
        for (cost, region) in Vec::from_iter(regions.filter(|it| it.0 > threshold).take(MAX_REGIONS)) {
            if region.width(module, id).is_some_and(|width| cost > threshold + CROSSING * width) {
                cold.push(region.outline(module, id, "cold", Inlining::Never));
                changed = true;
            }
        }
    }
    cold.retain(|_| !context.target.is_gpu());
    cold.iter()
        .for_each(|&id: &SymbolId| module.symbols[id].placement.get_or_insert_default().section = Some(SECTION.into()));
    Ok(changed || !cold.is_empty())
}

/// The largest cold regions. What a cold block dominates is cold too.
fn regions(function: &Function) -> Vec<Region> {
    let cfg = Cfg::new(function);
    let (dominators, guessed) = (Dominators::new(&cfg), cold_blocks(function, &cfg));
    let is_cold = |block| {
        function.origin(function.terminator(block)).heat.get().map_or(guessed.contains(block), |heat| heat == 0.0)
    };
    let mut regions = Vec::<Region>::new();
    for &block in dominators.preorder().iter().filter(|&&block| is_cold(block) && !is_cold(Block::ENTRY)) {
        if regions.last().is_none_or(|last| !dominators.dominates(last.0[0], block)) {
            regions.push(Region::below(&dominators, block));
        }
    }
    regions
}
