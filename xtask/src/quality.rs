//! `cargo xtask quality`: compares what ptxas makes of our PTX and of NVIDIA's, kernel by kernel.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Result, anyhow, ensure};
use clap::Args;

use crate::corpus::{Case, Selection, Set};
use crate::memo::Verdict;
use crate::names;
use crate::pool::Pool;
use crate::project::{Build, write_output};
use crate::ptxas::{self, Effort, Figures, Kernels};
use crate::reference::Reference;
use crate::worker::Worker;

/// A kernel is close to NVIDIA's when neither its instructions nor its registers exceed them by more.
const CLOSE: f64 = 1.15;

#[derive(Args)]
pub struct Options {
    /// The sets to compare on [default: all]
    #[arg(long, value_delimiter = ',')]
    set: Vec<Set>,
    #[command(flatten)]
    selection: Selection,
    /// How many of the worst kernels to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    worst: usize,
    #[command(flatten)]
    pool: Pool,
    #[command(flatten)]
    build: Build,
}

/// One kernel, from both compilers.
struct Pair {
    case: String,
    kernel: String,
    ours: Figures,
    theirs: Figures,
}

/// The kernels of cases that are summed up together.
#[derive(Default)]
struct Group {
    pairs: Vec<Pair>,
    only_ours: usize,
    only_theirs: usize,
}

pub fn run(options: &Options) -> Result<()> {
    let compiler = options.build.finish()?;
    let (mut groups, mut failures) = (BTreeMap::<String, Group>::new(), Vec::new());
    for &set in if options.set.is_empty() { &Set::ALL[..] } else { &options.set } {
        let cases = options.selection.cases(set)?;
        let new_compilers = || (Worker::new(&compiler.library, &[]), Reference::new());
        let results = options.pool.map(&set.to_string(), &cases, new_compilers, |(ours, reference), case| {
            measure(set, case, ours, reference)
        })?;
        for (case, result) in cases.iter().zip(results) {
            match result {
                Ok((ours, theirs)) => groups.entry(group_name(set, case)).or_default().add(case, ours, theirs),
                Err(complaint) => failures.push(format!("{}: {}", case.name, complaint.lines().next().unwrap_or(""))),
            }
        }
    }
    print_summary(&groups);
    groups.iter().for_each(|(name, group)| print_worst(name, group, options.worst));
    let table = write_output("quality.tsv", table(&groups)?)?;
    println!("\nEvery paired kernel is in {}.{}", table.display(), options.selection.caveat());
    let (count, first) = (failures.len(), failures.first().map_or("", String::as_str));
    ensure!(count == 0, "{count} cases are missing above: run `cargo xtask check`. The first is {first}");
    ensure!(!groups.is_empty(), "no case matches");
    Ok(())
}

/// Our kernels and NVIDIA's, under names that pair.
fn measure(set: Set, case: &Case, ours: &mut Worker, reference: &mut Reference) -> Result<Verdict<(Kernels, Kernels)>> {
    let theirs = ptxas::assemble(&reference.ptx(set, case)?, Effort::Full)?;
    let theirs = theirs.map_err(|complaint| anyhow!("ptxas refuses NVIDIA's PTX for {}: {complaint}", case.name))?;
    let ours = match ours.compile(&case.job)?.ptx {
        Ok(ptx) => ptxas::assemble(&ptx, Effort::Full)?,
        Err(complaint) => Err(complaint),
    };
    match ours {
        Ok(ours) if set == Set::Clang => Ok(Ok((demangle(ours)?, demangle(theirs)?))),
        ours => Ok(ours.map(|ours| (ours, theirs))),
    }
}

/// Renames kernels to their C++ names, because clang and nvcc mangle static functions differently.
fn demangle(kernels: Kernels) -> Result<Kernels> {
    let mut renamed = Kernels::new();
    for (name, (mangled, figures)) in names::demangle(kernels.keys())?.into_iter().zip(kernels) {
        renamed.insert(if renamed.contains_key(&name) { mangled } else { name }, figures);
    }
    Ok(renamed)
}

/// Debug builds are summed up apart: nobody tunes their code.
fn group_name(set: Set, case: &Case) -> String {
    let is_debug = case.job.options.iter().any(|option| option == "-g" || option == "-opt=0");
    if is_debug { format!("{set}, -g or -opt=0") } else { set.to_string() }
}

impl Group {
    fn add(&mut self, case: &Case, ours: Kernels, mut theirs: Kernels) {
        for (kernel, ours) in ours {
            match theirs.remove(&kernel) {
                Some(theirs) => self.pairs.push(Pair { case: case.name.clone(), kernel, ours, theirs }),
                None => self.only_ours += 1,
            }
        }
        self.only_theirs += theirs.len();
    }

    fn geometric_mean(&self, ratio: fn(&Pair) -> f64) -> f64 {
        (self.pairs.iter().map(|pair| ratio(pair).ln()).sum::<f64>() / self.pairs.len() as f64).exp()
    }

    /// Both sides' total bytes, and how many kernels have any. Most have none, which rules out a mean of ratios.
    fn totals(&self, bytes: fn(&Figures) -> u64) -> String {
        let side = |figures: fn(&Pair) -> &Figures| {
            let all = self.pairs.iter().map(|pair| bytes(figures(pair)));
            format!("{} in {}", all.clone().sum::<u64>(), all.filter(|&bytes| bytes > 0).count())
        };
        format!("{} / {}", side(|pair| &pair.ours), side(|pair| &pair.theirs))
    }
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

fn print_summary(groups: &BTreeMap<String, Group>) {
    println!("Ours / NVIDIA's, after ptxas. Ratios are geometric means; bytes are totals, in so many kernels.\n");
    println!(
        "| set | kernels | unpaired | instructions | registers | within {CLOSE} on both | spill bytes | stack bytes |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for (name, group) in groups.iter().filter(|(_, group)| group.pairs.len() + group.only_ours + group.only_theirs > 0)
    {
        let close = group.pairs.iter().filter(|pair| pair.worse_ratio() <= CLOSE).count();
        println!(
            "| {name} | {} | {} / {} | {:.3} | {:.3} | {:.1}% | {} | {} |",
            group.pairs.len(),
            group.only_ours,
            group.only_theirs,
            group.geometric_mean(Pair::instructions),
            group.geometric_mean(Pair::registers),
            100.0 * close as f64 / group.pairs.len() as f64,
            group.totals(|figures| figures.spill_bytes),
            group.totals(|figures| figures.stack_bytes),
        );
    }
}

fn print_worst(name: &str, group: &Group, count: usize) {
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

fn table(groups: &BTreeMap<String, Group>) -> Result<String> {
    let columns =
        ["instructions", "registers", "spill_bytes", "stack_bytes"].map(|name| format!("{name}\tnvidia_{name}"));
    let mut text = format!("set\tcase\t{}\tkernel\n", columns.join("\t"));
    for (name, group) in groups {
        for pair in &group.pairs {
            writeln!(text, "{name}\t{}\t{}\t{}", pair.case, pair.columns("\t").join("\t"), pair.kernel)?;
        }
    }
    Ok(text)
}

#[test]
fn static_functions_pair_across_compilers() -> Result<()> {
    let name = |mangled: &str| demangle(Kernels::from([(mangled.to_owned(), Figures::default())]));
    assert_eq!(name("_ZL1kIXadL_ZL3addffEEEvv")?, name("_Z1kIXadL_ZN13_INTERNAL_1_a3addEffEEEvv")?);
    assert_ne!(name("_ZL1kIXadL_ZL3mulffEEEvv")?, name("_Z1kIXadL_ZN13_INTERNAL_1_a3addEffEEEvv")?);
    Ok(())
}
