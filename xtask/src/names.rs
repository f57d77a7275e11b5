//! Names of C++ kernels, in a form that clang and nvcc agree on.

use std::process::Command;

use anyhow::{Result, anyhow};
use raddle_judges::{judge, llvm};

/// Demangles names. The two compilers mangle static functions differently.
pub fn demangle<'a>(names: impl IntoIterator<Item = &'a String>) -> Result<Vec<String>> {
    let lines: String = names.into_iter().map(|name| format!("{name}\n")).collect();
    let output = judge(&mut Command::new(llvm("llvm-cxxfilt")), lines.as_bytes()).map_err(|said| anyhow!(said))?;
    Ok(String::from_utf8(output.stdout)?.lines().map(without_internal_namespaces).collect())
}

/// Drops the namespaces that nvcc invents for static functions.
fn without_internal_namespaces(name: &str) -> String {
    let mut pieces = name.split("_INTERNAL_");
    let first = pieces.next().unwrap_or_default();
    [first].into_iter().chain(pieces.map(|piece| piece.split_once("::").map_or(piece, |(_, rest)| rest))).collect()
}
