//! Shows every call that the intrinsic table accepts to ptxas, to LLVM and to NVIDIA's libNVVM.

mod compiled;
mod kernels;
mod meaning;
mod needs;
mod normal;

use std::collections::HashSet;

use raddle_ptx::Target;
use raddle_ptx::intrinsics::{Call, Example, Refusal, Selection, examples, select};

/// Each of the table's calls, once.
fn calls() -> Vec<Example> {
    let mut seen = HashSet::new();
    examples().into_iter().filter(|example| seen.insert(example.clone())).collect()
}

fn select_for(example: &Example, target: Target) -> Result<Selection, Refusal> {
    let Example { name, results, operands } = example;
    select(name, &Call { results, operands, target, flush_to_zero: false, precise_sqrt: true })
}

/// Fails with the first few of `problems`, if there are any.
fn report(problems: &[String]) {
    let shown = &problems[..problems.len().min(100)];
    assert!(problems.is_empty(), "{} problems, among them:\n{}", problems.len(), shown.join("\n"));
}
