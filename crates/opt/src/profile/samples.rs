//! Guesses how often blocks ran from the samples on their lines.
//!
//! A sample measures time. So a line's samples are shared among its instructions, and a block runs as often as its average
//! instruction. A block that no sample fell on may still have run, so none is taken never to have.

use raddle_base::{Result, Table};
use raddle_ir::{Block, Function, Module, Value, cfg};
use rustc_hash::FxHashMap;

use super::{hot_count, set_heat};
use crate::manager::pass::ModuleContext;

/// With fewer, a function keeps the usual guesses.
const MIN_SAMPLES: f32 = 8.0;
/// What a block counts at least, in samples for each instruction.
const FLOOR: f32 = 0.02;
/// The instructions of a long line. A hot one makes its blocks hot even so.
const LINE: f32 = 16.0;

pub fn run(module: &mut Module, context: &mut ModuleContext) -> Result<bool> {
    let Some(profile) = context.switches.profile.as_ref().filter(|it| it.has_samples()) else { return Ok(false) };
    let hot = hot_count(profile.lines.values().flat_map(|lines| lines.values().copied()).collect()) / LINE;
    let mut sizes = FxHashMap::<(String, u32), f32>::default();
    for (_, body) in module.functions() {
        let insts = body.blocks().flat_map(|block| body.insts(block));
        insts.filter_map(|value| line(body, value)).for_each(|line| *sizes.entry(line).or_default() += 1.0);
    }
    let share = |line: (String, u32)| Some(*profile.lines.get(&line.0)?.get(&line.1)? as f32 / sizes[&line]);
    let mut changed = false;
    for body in module.bodies.items_mut().iter_mut().flatten() {
        let samples = |block| body.insts(block).filter_map(|value| share(line(body, value)?)).sum::<f32>();
        if body.blocks().map(samples).sum::<f32>() >= MIN_SAMPLES {
            let own = |block| (block, (samples(block) / body.insts(block).count() as f32).max(FLOOR) / hot);
            let counts = smooth(body, body.blocks().map(own).collect());
            set_heat(body, counts.into_iter());
            changed = true;
        }
    }
    // Lines that have moved mostly land where there is no code. The start of a function has some that no instruction shows.
    let starts = Vec::from_iter(module.functions().filter_map(|(_, body)| body.locations.get(body.origin.location)));
    for (file, lines) in profile.lines.iter().filter(|(file, _)| sizes.keys().any(|it| it.0 == **file)) {
        let has_code =
            |&line: &u32| sizes.contains_key(&(file.clone(), line)) || starts.iter().any(|it| it.line == line);
        let (stray, all) =
            (lines.iter().filter(|it| !has_code(it.0)).map(|it| it.1).sum::<u64>(), lines.values().sum::<u64>());
        if 8 * stray > all {
            context
                .report
                .warnings
                .push(format!("the profile is stale: it has samples on lines of {} with no code", file.escape_debug()));
        }
    }
    Ok(changed)
}

pub fn last_part(file: &str) -> &str {
    file.rsplit(['/', '\\']).next().unwrap_or(file)
}

fn line(function: &Function, value: Value) -> Option<(String, u32)> {
    function.locations.get(function.origin(value).location).map(|it| (last_part(&it.scope.file).into(), it.line))
}

/// Raises each block to what its neighbours show: it runs at least as often as one that only it leads to, or that leads only to it.
fn smooth(function: &Function, blocks: Vec<(Block, f32)>) -> Vec<(Block, f32)> {
    let (cfg, mut counts) = (cfg::Cfg::new(function), Table::filled(function.block_count(), 0.0_f32));
    blocks.into_iter().for_each(|(block, count)| counts[block] = count);
    for &block in cfg.order().iter().rev() {
        let own = function.successors(block).iter().filter(|&&it| cfg.predecessors(it).len() == 1);
        counts[block] = counts[block].max(own.map(|&it| counts[it]).sum());
    }
    for &block in cfg.order() {
        let own = cfg.predecessors(block).iter().filter(|&&it| function.successors(it).len() == 1);
        counts[block] = counts[block].max(own.map(|&it| counts[it]).sum());
    }
    cfg.order().iter().map(|&block| (block, counts[block])).collect()
}
