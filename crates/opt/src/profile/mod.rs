//! Profiles: how they are counted, and how they become the [`Heat`] of code.
//!
//! Heat only ever picks among correct ways to compile, so no profile can make a program wrong.

pub(crate) mod counting;
pub(crate) mod samples;

use raddle_base::{Result, Table};
use raddle_ir::{Block, Function, Heat, Linkage, Module, Opcode, Origin, Symbol, cfg};
use rustc_hash::FxHashMap;

use crate::manager::pass::ModuleContext;
pub use counting::{Record, count_blocks};

/// Where a counted program adds its counts, unless it is told otherwise.
pub const FILE: &str = "raddle.profile";
/// What starts a profile, before its version.
pub const HEADER: &str = "raddle profile ";
/// The version of the format.
pub const VERSION: u32 = 1;
/// The hottest blocks that together have this share of all counts are hot.
const HOT_SHARE: f64 = 0.995;

/// What runs of a program have shown.
#[derive(Default, Debug)]
pub struct Profile {
    /// For each function's [key], the count of each block for each of its shapes.
    functions: FxHashMap<String, Vec<(u64, Vec<u64>)>>,
    /// For the last part of each file's name, the samples on each line.
    lines: FxHashMap<String, FxHashMap<u32, u64>>,
}

impl Profile {
    /// Adds a run of a function.
    pub fn add_counts(&mut self, key: &str, shape: u64, counts: Vec<u64>) {
        let known = self.functions.entry(key.into()).or_default();
        match known.iter_mut().find(|it| it.0 == shape && it.1.len() == counts.len()) {
            Some((_, sums)) => sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum = sum.saturating_add(count)),
            None => known.push((shape, counts)),
        }
    }

    /// Adds one sample.
    pub fn add_sample(&mut self, file: &str, line: u32) {
        *self.lines.entry(samples::last_part(file).into()).or_default().entry(line).or_default() += 1;
    }

    /// Whether it needs code to have its lines.
    pub fn has_samples(&self) -> bool {
        !self.lines.is_empty()
    }

    /// Whether it has nothing to guide by.
    pub fn is_empty(&self) -> bool {
        self.functions.is_empty() && self.lines.is_empty()
    }
}

pub(crate) fn use_counts(module: &mut Module, context: &mut ModuleContext) -> Result<bool> {
    let Some(profile) = context.switches.profile.as_ref().filter(|it| !it.functions.is_empty()) else {
        return Ok(false);
    };
    let hot = hot_count(profile.functions.values().flatten().flat_map(|it| &it.1).copied().collect());
    let (mut stale, mut changed) = (Vec::new(), false);
    for (id, body) in module.bodies.iter_mut().filter_map(|(id, body)| Some((id, body.as_mut()?))) {
        let (name, order) = (&module.symbols[id].name, cfg::reverse_post_order(body));
        let Some(known) = profile.functions.get(&key(&module.symbols[id], &context.switches.file)) else { continue };
        let shape = shape(body, &order);
        match known.iter().find(|it| it.0 == shape && it.1.len() == order.len()) {
            Some((_, counts)) => set_heat(body, order.into_iter().zip(counts.iter().map(|&count| count as f32 / hot))),
            None => stale.push(name.escape_debug()),
        }
        changed |= body.origin.heat != Heat::UNKNOWN;
    }
    context.report.warnings.extend(match &stale[..] {
        [] if changed || module.functions().next().is_none() => None,
        [] => Some("the profile has none of these functions".into()),
        [only] => Some(format!("the profile is stale, and is not used for `{only}`")),
        [first, others @ ..] => {
            Some(format!("the profile is stale, and is not used for `{first}` and {} more", others.len()))
        }
    });
    Ok(changed)
}

/// A function's name as one word. That of a private one starts with the last part of its file's.
fn key(symbol: &Symbol, file: &str) -> String {
    let owner = if symbol.linkage == Linkage::Internal || symbol.name.is_empty() {
        &format!("{}:", samples::last_part(file))
    } else {
        ""
    };
    [owner, &symbol.name].concat().escape_default().to_string().replace(' ', "\\u{20}")
}

/// The 64-bit FNV-1a hash, over words, of each block's number of calls and the ranks of its successors.
fn shape(function: &Function, order: &[Block]) -> u64 {
    let mut ranks = Table::filled(function.block_count(), 0);
    order.iter().zip(1..).for_each(|(&block, rank)| ranks[block] = rank);
    let words = order.iter().flat_map(|&block| {
        let calls = function.insts(block).filter(|&value| function.opcode(value) == Opcode::Call).count() as u64;
        [calls].into_iter().chain(function.successors(block).iter().map(|&successor| ranks[successor])).chain([0])
    });
    words.fold(0xcbf2_9ce4_8422_2325, |hash, word| (hash ^ word).wrapping_mul(0x100_0000_01b3))
}

/// The count from which code is hot.
fn hot_count(mut counts: Vec<u64>) -> f32 {
    counts.sort_unstable_by(|a, b| b.cmp(a));
    let mut left = HOT_SHARE * counts.iter().map(|&count| count as f64).sum::<f64>();
    let last = counts.into_iter().find(|&count| {
        left -= count as f64;
        left <= 0.0
    });
    last.unwrap_or(0).max(1) as f32
}

fn set_heat(function: &mut Function, blocks: impl Iterator<Item = (Block, f32)>) {
    for (block, heat) in blocks.map(|(block, multiple)| (block, Heat::new(multiple))) {
        let mut walk = function.walk(block);
        while let Some(value) = walk.next(function) {
            function.set_origin(value, Origin { heat, ..function.origin(value) });
        }
    }
    function.origin.heat = function.origin(function.terminator(Block::ENTRY)).heat;
}
