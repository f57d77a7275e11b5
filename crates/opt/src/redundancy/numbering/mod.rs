//! Global value numbering: finds the values that are always equal, and keeps one of each.
//!
//! Values that are equal form a *class*. An instruction's class is that of its *expression*: its operation on the
//! classes of its operands, folded by the builder's identities and then hash-consed. The search is optimistic. It
//! assumes that no edge is taken until a branch shows otherwise, so a loop's phis are first seen with their entry
//! values alone, and part only when a back edge brings different ones. It is sparse too: after the first visit, an
//! instruction is looked at again only when something that it has read changes. Without loops that is one sweep.
//!
//! ```text
//! loop: i = phi [entry, 0], [loop, i']                 loop: i = phi [entry, 0], [loop, i']
//!       j = phi [entry, 0], [loop, j']                       store p, i
//!       store p, j; x = load p               =>              i' = add i, 1
//!       i' = add i, 1; j' = add 1, x
//! ```
//!
//! | file | its job |
//! |---|---|
//! | `expressions` | what a class is: hash-consing, folding, and fingerprints of sums |
//! | `solver`, `worklist` | the search, and the order of its visits |
//! | `phis`, `loads`, `facts` | the classes of phis, of loads, and of values that a branch has tested |
//! | `eliminate` | replaces each value with a leader of its class that dominates it |
//! | `translate` | phi-of-ops and partial redundancy: values that a join's predecessors already have |
//!
//! One invariant makes this legal: **wherever a value is defined, each part of its class's expression has a member that
//! dominates it.** So after elimination, a leader and a value that it replaces are one operation on the very same
//! operands, and the leader is no more poisonous once it has only the flags of both. Expressions have no flags at all,
//! so no identity rests on a promise that only some other member made.

mod eliminate;
mod expressions;
mod facts;
mod loads;
mod phis;
mod solver;
mod translate;
mod worklist;

use raddle_analysis::{Cfg, Clobbers, Dominators, MemorySsa};
use raddle_base::Result;
use raddle_ir::{Function, Symbols};

use crate::manager::pass::{Context, PassOption};
use solver::{Outlook, Solver};
use translate::Insertions;

/// The options of `newgvn`.
pub const OPTIONS: &[PassOption] = &options(0);
/// The options of `gvn`, which differs in one default.
pub const OPTIONS_WITH_PRE: &[PassOption] = &options(1);

const fn options(pre: u32) -> [PassOption; 6] {
    [
        PassOption::new(
            "numbering",
            2,
            "0 for none, 1 for one sweep that assumes nothing, 2 for the optimistic search",
        ),
        PassOption::new("phi-of-ops", 1, "whether a phi replaces a value that each predecessor has"),
        PassOption::new("pre", pre, "whether a costly value is computed in the one predecessor that lacks it"),
        PassOption::new("phi-threshold", 32, "the most phis of a block that are compared pairwise, not by hash"),
        PassOption::new("budget", 12, "the visits for each value, past which the optimistic search gives up"),
        PassOption::new("collide", 0, "whether all hashes collide, for tests"),
    ]
}

/// What the search is given, and never changes.
#[derive(Clone, Copy)]
struct Setting<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    memory: &'a MemorySsa,
    symbols: &'a Symbols,
    phi_threshold: usize,
    /// The bits of a hash that count.
    hash_mask: u64,
}

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let outlooks: &[Outlook] = match context.option("numbering") {
        0 => return Ok(false),
        1 => &[Outlook::Pessimistic],
        _ => &[Outlook::Optimistic { visits: context.option("budget") }, Outlook::Pessimistic],
    };
    let (cfg, dominators) = (context.analysis::<Cfg>(function), context.analysis::<Dominators>(function));
    let memory = context.analysis::<MemorySsa>(function);
    let setting = Setting {
        cfg: &cfg,
        dominators: &dominators,
        memory: &memory,
        symbols: context.symbols,
        phi_threshold: context.option("phi-threshold") as usize,
        hash_mask: if context.option("collide") == 0 { u64::MAX } else { 0 },
    };
    // A search that runs out of budget has proved nothing. The next starts afresh.
    let solve = |&outlook| Solver::solve(function, setting, Clobbers::new(&memory, context.aliases(function)), outlook);
    let mut solver = outlooks.iter().find_map(solve).expect("the pessimistic sweep has no budget");

    // With the dead edges gone, a value that reaches a join on all live ones dominates it.
    let mut changed = solver.remove_dead_edges(function);
    if changed {
        context.control_flow_changed();
    }
    let (cfg, dominators) = (context.analysis::<Cfg>(function), context.analysis::<Dominators>(function));
    let mut leaders = eliminate::Leaders::new(&cfg, &dominators);
    changed |= eliminate::run(function, &mut solver, &mut leaders);

    let insertions = match (context.option("pre"), context.option("phi-of-ops")) {
        (0, 0) => return Ok(changed),
        _ if !cfg.order().iter().any(|&block| translate::is_join(&cfg, block)) => return Ok(changed),
        (0, _) => Insertions::None,
        _ => Insertions::One,
    };
    // Earlier walks may rest on flags that elimination has dropped.
    solver.loads.clobbers = Clobbers::new(&memory, context.aliases(function));
    changed |= translate::run(function, &mut solver, &leaders, insertions);
    if function.block_count() > cfg.block_count() {
        context.control_flow_changed();
    }
    Ok(changed)
}
