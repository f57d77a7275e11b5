//! `cargo xtask quality`: compares what ptxas makes of our PTX and of NVIDIA's, kernel by kernel.

mod llvm;
mod report;

use std::collections::BTreeMap;
use std::fmt;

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

#[derive(Args)]
pub struct Options {
    /// The sets to compare on [default: numba, clang and tinygrad]
    #[arg(long, value_delimiter = ',')]
    set: Vec<Set>,
    #[command(flatten)]
    selection: Selection,
    /// How many of the worst kernels to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    worst: usize,
    /// Give the same figures for LLVM's opt -O3 and llc
    #[arg(long)]
    llvm: bool,
    #[command(flatten)]
    pool: Pool,
    #[command(flatten)]
    build: Build,
}

/// A compiler that is compared with NVIDIA's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Raddle,
    Llvm,
}

/// One kernel, from one side and from NVIDIA.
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
    /// The cases that gave no machine code, and why.
    failures: Vec<(String, String)>,
}

type Groups = BTreeMap<(String, Side), Group>;

pub fn run(options: &Options) -> Result<()> {
    let (compiler, mut groups) = (options.build.finish()?, Groups::new());
    for &set in if options.set.is_empty() { &[Set::Numba, Set::Clang, Set::Tinygrad][..] } else { &options.set } {
        let cases = options.selection.cases(set)?;
        let new_compilers = || (Worker::new(&compiler.library_for(set), &[]), Reference::new());
        let results = options.pool.map(&set.to_string(), &cases, new_compilers, |(ours, reference), case| {
            let theirs = measure(set, Ok(reference.ptx(set, case)?))?;
            let theirs = theirs.map_err(|said| anyhow!("ptxas refuses NVIDIA's PTX for {}: {said}", case.name))?;
            let mut sides = vec![(Side::Raddle, measure(set, ours.compile(&case.job)?.ptx)?)];
            if options.llvm && set != Set::Tinygrad && !is_debug(case) && !theirs.is_empty() {
                sides.push((Side::Llvm, measure(set, llvm::ptx(&case.job)?)?));
            }
            Ok((sides, theirs))
        })?;
        for (case, (sides, theirs)) in cases.iter().zip(results) {
            let name = if is_debug(case) { format!("{set}, -g or -opt=0") } else { set.to_string() };
            for (side, kernels) in sides {
                groups.entry((name.clone(), side)).or_default().add(case, kernels, theirs.clone());
            }
        }
    }
    ensure!(!groups.is_empty(), "no case matches");
    finish(&groups, options)
}

/// The kernels of a module, under names that pair.
fn measure(set: Set, ptx: Verdict<String>) -> Result<Verdict<Kernels>> {
    match ptx.map_or_else(|complaint| Ok(Err(complaint)), |ptx| ptxas::assemble(&ptx, Effort::Full))? {
        Ok(kernels) if set == Set::Clang => demangle(kernels).map(Ok),
        verdict => Ok(verdict),
    }
}

fn finish(groups: &Groups, options: &Options) -> Result<()> {
    report::print_summary(groups);
    let mut failures = Vec::new();
    for ((name, side), group) in groups {
        if *side == Side::Llvm {
            report::print_refusals(name, group);
        } else {
            report::print_worst(name, group, options.worst);
            report::print_stack_users(name, group);
            failures.extend(&group.failures);
        }
    }
    let table = write_output("quality.tsv", report::table(groups, Side::Raddle)?)?;
    println!("\nEvery paired kernel is in {}.{}", table.display(), options.selection.caveat());
    if options.llvm {
        println!("LLVM's are in {}.", write_output("quality-llvm.tsv", report::table(groups, Side::Llvm)?)?.display());
    }
    let first = failures.first().map(|(case, said)| format!("{case}: {}", said.lines().next().unwrap_or_default()));
    let (count, first) = (failures.len(), first.unwrap_or_default());
    ensure!(count == 0, "{count} cases are missing above: run `cargo xtask check`. The first is {first}");
    Ok(())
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
fn is_debug(case: &Case) -> bool {
    case.job.options.iter().any(|option| option == "-g" || option == "-opt=0")
}

impl Group {
    fn add(&mut self, case: &Case, ours: Verdict<Kernels>, mut theirs: Kernels) {
        let ours = match ours {
            Ok(ours) => ours,
            Err(complaint) => return self.failures.push((case.name.clone(), complaint)),
        };
        for (kernel, ours) in ours {
            match theirs.remove(&kernel) {
                Some(theirs) => self.pairs.push(Pair { case: case.name.clone(), kernel, ours, theirs }),
                None => self.only_ours += 1,
            }
        }
        self.only_theirs += theirs.len();
    }
}

impl fmt::Display for Side {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(if *self == Self::Raddle { "raddle" } else { "LLVM" })
    }
}

#[test]
fn static_functions_pair_across_compilers() -> Result<()> {
    let name = |mangled: &str| demangle(Kernels::from([(mangled.to_owned(), Figures::default())]));
    assert_eq!(name("_ZL1kIXadL_ZL3addffEEEvv")?, name("_Z1kIXadL_ZN13_INTERNAL_1_a3addEffEEEvv")?);
    assert_ne!(name("_ZL1kIXadL_ZL3mulffEEEvv")?, name("_Z1kIXadL_ZN13_INTERNAL_1_a3addEffEEEvv")?);
    Ok(())
}
