//! A test case: device code in LLVM IR, and how to launch it.

use std::collections::BTreeSet;

use crate::driver::Launch;

const HEADER: &str = "target datalayout = \"e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64\"\n\
                      target triple = \"nvptx64-nvidia-cuda\"\n";

pub struct Case {
    pub seed: u32,
    /// Its variables and functions. Cases that share a module have no name in common.
    pub definitions: String,
    /// The intrinsics that it calls.
    pub declarations: BTreeSet<String>,
    /// The types of the kernel's parameters, with `byval` and its alignment where they have it.
    pub parameters: Vec<String>,
    pub launch: Launch,
    /// A construct in it that LLVM's back end is known to get wrong.
    pub llvm_gap: Option<&'static str>,
}

/// What a kernel's buffers hold when it has run.
pub type Buffers = Vec<Vec<u8>>;

/// One module of all the cases, so that they share the cost of starting each tool.
pub fn module(cases: &[&Case]) -> String {
    HEADER.to_owned() + &body(cases)
}

/// The same without a target.
pub fn body(cases: &[&Case]) -> String {
    let declarations: BTreeSet<_> = cases.iter().flat_map(|case| &case.declarations).collect();
    let parts = cases.iter().map(|case| &case.definitions).chain(declarations);
    parts.flat_map(|part| ["\n", part, "\n"]).collect()
}
