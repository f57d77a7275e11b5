//! The tables that `quality` prints and writes.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;

use super::{Group, Groups, Pair, Side};
use crate::ptxas::Figures;
use crate::statistics::geometric_mean;

/// A kernel is close to NVIDIA's when neither its instructions nor its registers exceed them by more.
const CLOSE: f64 = 1.15;
/// So many kernels, by NVIDIA's instructions, are also summed up alone.
const LARGEST: usize = 100;

pub fn print_summary(groups: &Groups) {
    println!(
        "Each compiler's / NVIDIA's, after ptxas. Ratios are geometric means; bytes are totals, in so many kernels.\n"
    );
    println!(
        "| set | compiler | kernels | unpaired | instructions | registers | within {CLOSE} on both | spill bytes | \
         stack bytes |\n|---|---|--:|--:|--:|--:|--:|--:|--:|"
    );
    for ((name, side), group) in
        groups.iter().filter(|(_, group)| group.pairs.len() + group.only_ours + group.only_theirs > 0)
    {
        let mut pairs = Vec::from_iter(&group.pairs);
        let unpaired = format!("{} / {}", group.only_ours, group.only_theirs);
        println!("| {name} | {side} | {} | {unpaired} | {} |", pairs.len(), figures(&pairs));
        if pairs.len() > LARGEST {
            pairs.sort_by_key(|pair| Reverse(pair.theirs.instructions));
            println!("| {name}, the largest | {side} | {LARGEST} | | {} |", figures(&pairs[..LARGEST]));
        }
    }
}

fn figures(pairs: &[&Pair]) -> String {
    let mean = |ratio: fn(&Pair) -> f64| geometric_mean(pairs.iter().map(|pair| ratio(pair)));
    let close = pairs.iter().filter(|pair| pair.worse_ratio() <= CLOSE).count();
    format!(
        "{:.3} | {:.3} | {:.1}% | {} | {}",
        mean(Pair::instructions),
        mean(Pair::registers),
        100.0 * close as f64 / pairs.len() as f64,
        totals(pairs, |figures| figures.spill_bytes),
        totals(pairs, |figures| figures.stack_bytes),
    )
}

/// Both sides' total bytes, and how many kernels have any. Most have none, which rules out a mean of ratios.
fn totals(pairs: &[&Pair], bytes: fn(&Figures) -> u64) -> String {
    let side = |figures: fn(&Pair) -> &Figures| {
        let all = pairs.iter().map(|pair| bytes(figures(pair)));
        format!("{} in {}", all.clone().sum::<u64>(), all.filter(|&bytes| bytes > 0).count())
    };
    format!("{} / {}", side(|pair| &pair.ours), side(|pair| &pair.theirs))
}

/// Says which cases LLVM's figures lack, by its complaint.
pub fn print_refusals(name: &str, group: &Group) {
    let mut by_complaint = BTreeMap::<String, Vec<&str>>::new();
    for (case, complaint) in &group.failures {
        by_complaint.entry(crate::reduce::gist(complaint)).or_default().push(case);
    }
    if !by_complaint.is_empty() {
        println!("\nLLVM's figures for {name} lack {} cases, which it or ptxas refuses:\n", group.failures.len());
    }
    for (complaint, cases) in by_complaint {
        println!("- {}, such as {}: {complaint:.150}", cases.len(), cases[0]);
    }
}

pub fn print_worst(name: &str, group: &Group, count: usize) {
    let mut pairs: Vec<&Pair> = group.pairs.iter().filter(|pair| pair.worse_ratio() > 1.0).collect();
    pairs.sort_by(|a, b| b.worse_ratio().total_cmp(&a.worse_ratio()));
    pairs.truncate(count);
    if !pairs.is_empty() {
        println!("\nThe worst kernels of {name}:\n");
        println!("| case | kernel | instructions | registers | spill bytes | stack bytes |\n|---|---|--:|--:|--:|--:|");
    }
    for pair in pairs {
        let kernel = pair.kernel.replace('|', r"\|");
        println!("| {} | `{kernel:.70}` | {} |", pair.case, pair.columns(" / ").join(" | "));
    }
}

/// Lists, by family, the kernels that spill or use a stack where NVIDIA's does not.
pub fn print_stack_users(name: &str, group: &Group) {
    let spills = |pair: &Pair| pair.ours.spill_bytes > 0 && pair.theirs.spill_bytes == 0;
    let has_stack = |pair: &Pair| pair.ours.stack_bytes > 0 && pair.theirs.stack_bytes == 0;
    let mut families = BTreeMap::<&str, Vec<&Pair>>::new();
    for pair in group.pairs.iter().filter(|pair| spills(pair) || has_stack(pair)) {
        families.entry(family(&pair.case, &pair.kernel)).or_default().push(pair);
    }
    let mut families = Vec::from_iter(families);
    families.sort_by_key(|(_, pairs)| Reverse(pairs.len()));
    if !families.is_empty() {
        let count: usize = families.iter().map(|(_, pairs)| pairs.len()).sum();
        println!("\n{count} kernels of {name} spill or use a stack where NVIDIA's does not:\n");
        println!("| family | kernels | that spill | largest stack | in | kernel |\n|---|--:|--:|--:|---|---|");
    }
    for (family, pairs) in families {
        let Some(worst) = pairs.iter().max_by_key(|pair| pair.ours.stack_bytes) else { continue };
        let (spilling, kernel) = (pairs.iter().filter(|pair| spills(pair)).count(), worst.kernel.replace('|', r"\|"));
        let (count, bytes, case) = (pairs.len(), worst.ours.stack_bytes, &worst.case);
        println!("| `{family}` | {count} | {spilling} | {bytes} | {case} | `{kernel:.70}` |");
    }
}

/// A kernel's template or, if it has none, its source file or Numba's test module.
fn family<'a>(case: &'a str, kernel: &'a str) -> &'a str {
    let head = kernel.split('(').next().unwrap_or(kernel);
    match (head.split_once('<'), case.rsplit_once('-')) {
        (Some((template, _)), _) => template.rsplit([' ', ':']).next().unwrap_or(template),
        (None, Some((module, hash))) if hash.len() == 10 && hash.chars().all(|c| c.is_ascii_hexdigit()) => module,
        _ => case,
    }
}

pub fn table(groups: &Groups, wanted: Side) -> Result<String> {
    let columns =
        ["instructions", "registers", "spill_bytes", "stack_bytes"].map(|name| format!("{name}\tnvidia_{name}"));
    let mut text = format!("set\tcase\t{}\tkernel\n", columns.join("\t"));
    for ((name, _), group) in groups.iter().filter(|((_, side), _)| *side == wanted) {
        for pair in &group.pairs {
            writeln!(text, "{name}\t{}\t{}\t{}", pair.case, pair.columns("\t").join("\t"), pair.kernel)?;
        }
    }
    Ok(text)
}

impl Pair {
    fn instructions(&self) -> f64 {
        self.ours.instructions as f64 / self.theirs.instructions as f64
    }

    fn registers(&self) -> f64 {
        self.ours.registers as f64 / self.theirs.registers as f64
    }

    fn worse_ratio(&self) -> f64 {
        self.instructions().max(self.registers())
    }

    /// Ours and theirs, for each of the four figures.
    fn columns(&self, between: &str) -> [String; 4] {
        let list = |of: Figures| [of.instructions, of.registers, of.spill_bytes, of.stack_bytes];
        std::array::from_fn(|at| format!("{}{between}{}", list(self.ours)[at], list(self.theirs)[at]))
    }
}

#[test]
fn a_family_is_a_template_or_a_source() {
    assert_eq!(family("ggml-argsort", "void cub::Sort<float, 3>(float*)"), "Sort");
    assert_eq!(family("dfdx-sin", "sin_fwd_f32(Op<float>)"), "dfdx-sin");
    assert_eq!(family("atomics-0e0d22dbb8", "_ZN5numba"), "atomics");
}
