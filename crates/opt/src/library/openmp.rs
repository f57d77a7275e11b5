//! Asks OpenMP's run time each question once, and drops a parallel region that does nothing.
//!
//! A parallel region is a function of its own, so the team and the thread stay the same throughout any function, unless it
//! enters a region by itself. `function-attrs` tells what a region does.

use raddle_analysis::Dominators;
use raddle_base::Result;
use raddle_ir::{Function, Type, Value};

use crate::manager::pass::Context;

const QUERIES: [&str; 9] = [
    "__kmpc_global_thread_num",
    "omp_get_thread_num",
    "omp_get_num_threads",
    "omp_in_parallel",
    "omp_get_level",
    "omp_get_active_level",
    "omp_get_thread_limit",
    "omp_get_num_procs",
    "omp_get_cancellation",
];
/// Each function that runs a region, and which of its arguments that is.
const FORKS: [(&str, usize); 2] = [("__kmpc_fork_call", 2), ("GOMP_parallel", 0)];
const ENTRIES: [&str; 4] =
    ["__kmpc_serialized_parallel", "__kmpc_end_serialized_parallel", "GOMP_parallel_start", "GOMP_parallel_end"];
/// These set up the next fork, whichever that is.
const CLAUSES: &str = "__kmpc_push_";

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let (dominators, symbols) = (context.analysis::<Dominators>(function), context.symbols);
    let named = |value| Some((value, &*symbols[function.direct_callee(value)?].name));
    let calls = Vec::from_iter(dominators.preorder().iter().flat_map(|&block| function.insts(block)).filter_map(named));
    let (may_merge, may_drop) =
        (!calls.iter().any(|it| ENTRIES.contains(&it.1)), !calls.iter().any(|it| it.1.starts_with(CLAUSES)));
    let (mut answers, mut changed) = ([None::<Value>; QUERIES.len()], false);
    for (call, name) in calls {
        let dominates = |&earlier: &Value| {
            function.block_of(earlier).zip(function.block_of(call)).is_some_and(|(a, b)| dominators.dominates(a, b))
        };
        let region = FORKS
            .iter()
            .find(|fork| fork.0 == name)
            .and_then(|fork| function.as_address(function.arguments(call).nth(fork.1)?));
        if let Some(query) =
            QUERIES.iter().position(|&query| query == name).filter(|_| may_merge && function.ty(call) == Type::I32)
        {
            let answer = *answers[query].insert(answers[query].filter(dominates).unwrap_or(call));
            if answer != call {
                function.replace(call, answer);
                changed = true;
            }
        } else if may_drop
            && function.ty(call) == Type::VOID
            && region.and_then(|it| symbols[it.0].function()).is_some_and(|it| !it.effects.must_run())
        {
            function.remove(call);
            changed = true;
        }
    }
    Ok(changed)
}
