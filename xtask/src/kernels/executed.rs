//! `cargo xtask executed`: what real kernels execute in the simulator, from our PTX and from NVIDIA's.
//!
//! Static counts reward a compiler for not unrolling. These do not.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use raddle_judges::nvidia_libnvvm;
use raddle_sim::{Counters, LineProfile};
use serde::{Deserialize, Serialize};

use super::launch::Launch;
use super::version::Loaded;
use super::{Cases, Compilers};
use crate::corpus::{Level, Selection, Set};
use crate::memo::{Question, Verdict};
use crate::pool::Pool;
use crate::project::{Build, read_text, write_output};
use crate::statistics::geometric_mean;

/// Remembered counts hold as long as the simulator's models do.
const MODELS: &str = include_str!("../../../crates/sim/src/profile.rs");

type Figure = (&'static str, fn(&Counts) -> u64);

const FIGURES: [Figure; 6] = [
    ("instructions", |counts| counts.instructions),
    ("transactions", |counts| counts.global_sectors + counts.shared_passes + counts.local_requests),
    ("global_requests", |counts| counts.global_requests),
    ("global_sectors", |counts| counts.global_sectors),
    ("shared_passes", |counts| counts.shared_passes),
    ("local_requests", |counts| counts.local_requests),
];
/// Those that the report sums up.
const MAIN_FIGURES: [Figure; 2] = [FIGURES[0], FIGURES[1]];

#[derive(Args)]
pub struct Options {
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

/// What the warps of a kernel did, over all its launches.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Counts {
    instructions: u64,
    global_requests: u64,
    global_sectors: u64,
    shared_passes: u64,
    local_requests: u64,
    loops: bool,
}

/// One kernel, from both compilers.
struct Pair<'a> {
    set: Set,
    launch: &'a Launch,
    ours: Counts,
    theirs: Counts,
}

pub fn run(options: &Options) -> Result<()> {
    let (compiler, cases) = (options.build.finish()?, Cases::select(&options.selection)?);
    let new_compilers = || Compilers::new(&compiler);
    let results = options.pool.map("executed", &cases.launches_by_case(), new_compilers, |compilers, launches| {
        let (set, case) = cases.case_of(&launches[0])?;
        let mut count = |level| {
            let file = compilers.write_ptx(set, &case, level)?;
            count_all(&file.to_string_lossy(), &read_text(&file)?, launches)
        };
        Ok(Vec::from_iter(count(Some(Level::Full))?.into_iter().zip(count(None)?).map(|counts| (set, counts))))
    })?;

    let (mut pairs, mut failures) = (BTreeMap::new(), String::new());
    for (launch, (set, counts)) in cases.launches.iter().zip(results.into_iter().flatten()) {
        match counts {
            (Ok(ours), Ok(theirs)) => {
                let none = Pair { set, launch, ours: Counts::default(), theirs: Counts::default() };
                let pair = pairs.entry((&launch.case, &launch.kernel)).or_insert(none);
                (pair.ours, pair.theirs) = (pair.ours.plus(ours), pair.theirs.plus(theirs));
            }
            (Err(fault), _) | (_, Err(fault)) => writeln!(failures, "\n{} {}\n{fault}", launch.case, launch.kernel)?,
        }
    }
    let pairs = Vec::from_iter(pairs.into_values());
    print_summary(&pairs);
    MAIN_FIGURES.into_iter().for_each(|figure| print_worst(&pairs, figure, options.worst));
    let table = write_output("executed.tsv", table(&pairs)?)?;
    println!("\nEvery kernel is in {}.{}", table.display(), options.selection.caveat());
    ensure!(failures.is_empty(), "these launches are missing above:\n{failures}");
    Ok(())
}

/// The counts of each launch. The module is loaded only if some are not remembered.
fn count_all(file: &str, ptx: &str, launches: &[Launch]) -> Result<Vec<Verdict<Counts>>> {
    let (question, loaded) = (Question::new("executed", &nvidia_libnvvm())?.with(MODELS).with(ptx), OnceCell::new());
    let count = |launch: &Launch| {
        let loaded = loaded.get_or_init(|| Loaded::new(file, ptx)).as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let (kernel, profile) = loaded.profile(launch)?;
        anyhow::Ok(Counts::new(&profile, body_lines(ptx, &kernel), launch.threads()))
    };
    let ask = |launch: &Launch| {
        question.clone().with(launch.fingerprint()).ask(|| Ok(count(launch).map_err(|error| format!("{error:#}"))))
    };
    launches.iter().map(ask).collect()
}

/// The numbers of the lines from a kernel's head to the next function's.
fn body_lines(ptx: &str, kernel: &str) -> Range<usize> {
    let head = format!(".entry {kernel}(");
    let mut lines = (1..).zip(ptx.lines()).skip_while(|(_, line)| !line.contains(&head));
    let start = lines.next().map_or(usize::MAX, |(number, _)| number);
    let end = lines.find(|(_, line)| line.contains(".entry ") || line.contains(".func "));
    start..end.map_or(usize::MAX, |(number, _)| number)
}

impl Counts {
    /// A kernel loops if threads reach one of its own branches more often than there are threads.
    fn new(profile: &[LineProfile], body: Range<usize>, threads: u64) -> Self {
        let mut total = Counters::default();
        profile.iter().for_each(|line| total += line.counters);
        let mut own = profile.iter().filter(|line| body.contains(&(line.line.line as usize)));
        Self {
            instructions: total.instructions,
            global_requests: total.global_requests,
            global_sectors: total.global_transactions,
            shared_passes: total.shared_requests + total.bank_conflicts,
            local_requests: total.local_requests,
            loops: own.any(|LineProfile { counters, .. }| {
                counters.branches == counters.instructions && counters.thread_instructions > threads
            }),
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            instructions: self.instructions + other.instructions,
            global_requests: self.global_requests + other.global_requests,
            global_sectors: self.global_sectors + other.global_sectors,
            shared_passes: self.shared_passes + other.shared_passes,
            local_requests: self.local_requests + other.local_requests,
            loops: self.loops || other.loops,
        }
    }
}

impl Pair<'_> {
    fn loops(&self) -> bool {
        self.ours.loops || self.theirs.loops
    }

    fn ratio(&self, (_, figure): Figure) -> f64 {
        figure(&self.ours) as f64 / figure(&self.theirs) as f64
    }
}

fn print_summary(pairs: &[Pair]) {
    println!("Ours / NVIDIA's, as the simulator executes the PTX. Ratios are geometric means.\n");
    println!("| kernels | count | instructions | memory transactions |\n|---|--:|--:|--:|");
    let row = |name: &str, belongs: &dyn Fn(&Pair) -> bool| {
        let group = Vec::from_iter(pairs.iter().filter(|pair| belongs(pair)));
        if !group.is_empty() {
            let [instructions, transactions] =
                MAIN_FIGURES.map(|figure| geometric_mean(group.iter().map(|pair| pair.ratio(figure))));
            println!("| {name} | {} | {instructions:.3} | {transactions:.3} |", group.len());
        }
    };
    row("all that loop", &|pair| pair.loops());
    Set::IR.into_iter().for_each(|set| row(&format!("of those, {set}"), &|pair| pair.loops() && pair.set == set));
    row("those that do not loop", &|pair| !pair.loops());
}

fn print_worst(pairs: &[Pair], figure: Figure, count: usize) {
    let mut worst = Vec::from_iter(pairs.iter().filter(|pair| pair.loops() && pair.ratio(figure) > 1.0));
    worst.sort_by(|a, b| b.ratio(figure).total_cmp(&a.ratio(figure)));
    worst.truncate(count);
    if !worst.is_empty() {
        println!("\nThe worst that loop, by {}:\n", figure.0);
        println!("| case | kernel | ratio | instructions | memory transactions |\n|---|---|--:|--:|--:|");
    }
    for pair in worst {
        let counts = MAIN_FIGURES.map(|(_, figure)| format!("{} / {}", figure(&pair.ours), figure(&pair.theirs)));
        let Launch { case, kernel, .. } = pair.launch;
        println!("| {case} | `{kernel:.70}` | {:.2} | {} |", pair.ratio(figure), counts.join(" | "));
    }
}

fn table(pairs: &[Pair]) -> Result<String> {
    let columns = FIGURES.map(|(name, _)| format!("{name}\tnvidia_{name}"));
    let mut text = format!("case\tloops\t{}\tkernel\n", columns.join("\t"));
    for pair in pairs {
        let counts = FIGURES.map(|(_, figure)| format!("{}\t{}", figure(&pair.ours), figure(&pair.theirs)));
        writeln!(text, "{}\t{}\t{}\t{}", pair.launch.case, pair.loops(), counts.join("\t"), pair.launch.kernel)?;
    }
    Ok(text)
}

#[test]
fn a_second_trip_is_a_loop_and_a_second_call_is_not() -> Result<()> {
    let ptx = ".version 8.0\n.target sm_90\n.address_size 64
        .func f() { .reg .pred %p; setp.eq.u32 %p, 0, 0;
            @%p bra end;
            end: ret; }
        .entry k(.param .u32 trips) { .reg .pred %p; .reg .u32 %n; ld.param.u32 %n, [trips]; call f; call f;
            again: sub.u32 %n, %n, 1; setp.ne.u32 %p, %n, 0;
            @%p bra again;
            ret; }";
    let count = |trips: i32| {
        let launch = Launch::new("case", "k".into(), &[1], &[64], vec![trips.into()]);
        let (kernel, profile) = Loaded::new("k.ptx", ptx)?.profile(&launch)?;
        anyhow::Ok(Counts::new(&profile, body_lines(ptx, &kernel), launch.threads()))
    };
    let (once, twice) = (count(1)?, count(2)?);
    assert!(!once.loops && twice.loops);
    assert_eq!(twice.instructions - once.instructions, 2 * 3);
    Ok(())
}
