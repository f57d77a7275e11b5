//! `cargo xtask difftest`: random programs must give the same bytes as our PTX, as LLVM's PTX and as native code.

mod case;
mod csmith;
mod generate;
mod known;
mod native;
mod party;
mod report;
mod trial;
pub mod x64;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum};

use crate::driver::{Driver, Launch};
use crate::memo::Verdict;
use crate::pool::Pool;
use crate::project::{Build, Compiler};
use crate::shuffle::Shuffle;
use case::Case;
use native::Host;
pub use party::{Party, Setting};
use report::Report;
use trial::{Outcome, Reference, Trial};

/// After this many, more would say little.
const MOST_FAILURES: usize = 20;

#[derive(Args)]
pub struct Options {
    /// The sets to run [default: both, or kernels with --seed]
    #[arg(long, value_delimiter = ',')]
    set: Vec<Set>,
    /// How many cases of each set must judge [default: 20000 kernels, 2000 csmith programs]
    #[arg(long, value_name = "N")]
    count: Option<u32>,
    /// The first seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    from: u32,
    /// Run this case alone. Cut a failing kernel short, keep the files, and print the commands that made them
    #[arg(long, value_name = "N", conflicts_with_all = ["count", "from"])]
    seed: Option<u32>,
    /// The levels to compile at [default: all, or none with --passes or --shuffle]
    #[arg(long, value_delimiter = ',', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(..=3))]
    opt: Vec<u8>,
    /// A pipeline to compile with. Repeat the option for several
    #[arg(long, value_name = "PIPELINE")]
    passes: Vec<String>,
    /// Compile each module with a random pipeline of its own. Another SERIES gives other pipelines
    #[arg(long, value_name = "SERIES", num_args = 0..=1, default_missing_value = "0")]
    shuffle: Option<u32>,
    /// After each pass, verify the IR and the analyses that the pass claims to preserve
    #[arg(long)]
    verify_each: bool,
    /// Leave out LLVM's PTX, which tests the simulator and the cases but not our compiler
    #[arg(long)]
    no_llvm: bool,
    /// Take the right results from the simulator at -O0, and not from lli. The kernels then need nothing of LLVM
    #[arg(long, requires = "no_llvm")]
    against_simulator: bool,
    #[command(flatten)]
    pub pool: Pool,
    #[command(flatten)]
    pub build: Build,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Set {
    /// Generated kernels of many threads
    Kernels,
    /// csmith's C programs, in one thread
    Csmith,
}

pub fn run(options: &Options) -> Result<()> {
    let compiler = options.build.finish()?;
    run_on(&Driver::simulator(&compiler)?, &compiler, options)
}

/// The first few cases of each set, and fewer again with verification and random pipelines.
pub fn slice(build: Build) -> Result<()> {
    let compiler = build.finish()?;
    let driver = Driver::simulator(&compiler)?;
    let rounds =
        [(Set::Kernels, 300, false), (Set::Csmith, 20, false), (Set::Kernels, 200, true), (Set::Csmith, 10, true)];
    rounds.into_iter().try_for_each(|(set, count, is_shuffled)| {
        let options = Options {
            set: vec![set],
            count: Some(count),
            from: 0,
            seed: None,
            opt: Vec::from_iter(is_shuffled.then_some(3)),
            passes: Vec::new(),
            shuffle: is_shuffled.then_some(0),
            verify_each: is_shuffled,
            no_llvm: is_shuffled,
            against_simulator: false,
            pool: Pool::default(),
            build: build.clone(),
        };
        run_on(&driver, &compiler, &options)
    })
}

pub fn run_on(driver: &Driver, compiler: &Compiler, options: &Options) -> Result<()> {
    let simulator = options.against_simulator.then(|| Driver::simulator(compiler)).transpose()?;
    let reference =
        simulator.as_ref().map_or_else(|| Host::new().map(Reference::Native), |it| Ok(Reference::Driver(it)))?;
    let trial = Trial::new(driver, reference, compiler, options.parties(compiler)?, options.verify_each)?;
    let sets = match (&options.set[..], options.seed) {
        ([], Some(_)) => &[Set::Kernels],
        ([], None) => Set::value_variants(),
        (sets, _) => sets,
    };
    let mut report = Report::new(options, &trial.parties);
    for &set in sets {
        let outcomes = match options.seed {
            Some(seed) => vec![examine(&trial, set, seed)?],
            None => run_set(&trial, set, options)?,
        };
        report.print(set, &outcomes);
    }
    report.finish()
}

/// Takes seeds until enough cases have judged, or too many have failed.
fn run_set(trial: &Trial, set: Set, options: &Options) -> Result<Vec<Outcome>> {
    let (mut outcomes, mut next, failures) = (Vec::new(), options.from, AtomicUsize::new(0));
    let mut missing = options.count.unwrap_or(set.count());
    while missing > 0 && failures.load(Relaxed) < MOST_FAILURES {
        let end = next.checked_add(missing).ok_or_else(|| anyhow!("the seeds run out"))?;
        let work = |(): &mut (), seeds: &Range<u32>| {
            let outcomes =
                if failures.load(Relaxed) < MOST_FAILURES { set.run(trial, seeds.clone())? } else { Vec::new() };
            failures.fetch_add(outcomes.iter().filter(|outcome| outcome.has_failed()).count(), Relaxed);
            Ok(outcomes)
        };
        let round: Vec<_> =
            options.pool.map(set.name(), &set.batches(next..end), || (), work)?.into_iter().flatten().collect();
        missing -= round.iter().filter(|outcome| outcome.unfit.is_none()).count() as u32;
        outcomes.extend(round);
        next = end;
    }
    Ok(outcomes)
}

/// Runs one case, and keeps its files.
fn examine(trial: &Trial, set: Set, seed: u32) -> Result<Outcome> {
    let turn = set.turn(seed);
    let mut case = match set.case(seed)? {
        Ok(case) => case,
        Err(reason) => return Ok(Outcome::unfit(seed, reason)),
    };
    let run = |case: &Case| anyhow::Ok(trial.run(&[case], turn)?.remove(0));
    let mut outcome = run(&case)?;
    if set == Set::Kernels && outcome.has_failed() {
        // The statement after the last cut that passes is most often the culprit.
        let (mut low, mut high) = (0, generate::MOST_STATEMENTS);
        while low < high {
            let middle = low.midpoint(high);
            let shorter = generate::case(seed, middle);
            match run(&shorter)? {
                worse if worse.has_failed() => (high, case, outcome) = (middle, shorter, worse),
                _ => low = middle + 1,
            }
        }
        println!("It still fails when it is cut to {high} statements.");
    }
    let source = if set == Set::Csmith { Some(csmith::source(seed)?) } else { None };
    trial.keep(&format!("difftest/{}-{seed}", set.name()), &case, source, turn)?;
    Ok(outcome)
}

impl Options {
    fn parties(&self, compiler: &Compiler) -> Result<Vec<Party>> {
        let mut ours = Vec::from_iter(self.opt.iter().copied().map(Party::Level));
        ours.extend(self.passes.iter().cloned().map(Party::Pipeline));
        ours.extend(
            self.shuffle.map(|series| Shuffle::new(&compiler.command, series).map(Party::Shuffle)).transpose()?,
        );
        if ours.is_empty() {
            ours.extend((0..=3).map(Party::Level));
        }
        Ok(ours.into_iter().chain((!self.no_llvm).then_some(Party::Llvm)).collect())
    }
}

impl Set {
    /// A seed's module, its launch and its turn.
    pub fn module(self, seed: u32) -> Result<(String, Launch, usize)> {
        let case = self.case(seed)?.map_err(|reason| anyhow!("seed {seed} cannot judge: {reason}"))?;
        Ok((case::module(&[&case]), case.launch, self.turn(seed)))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Kernels => "kernels",
            Self::Csmith => "csmith",
        }
    }

    fn count(self) -> u32 {
        match self {
            Self::Kernels => 20_000,
            Self::Csmith => 2_000,
        }
    }

    /// How many cases share a module. csmith's programs all use the same names.
    fn batch_size(self) -> u32 {
        match self {
            Self::Kernels => 25,
            Self::Csmith => 1,
        }
    }

    /// The number of a seed's batch, which picks its target.
    fn turn(self, seed: u32) -> usize {
        (seed / self.batch_size()) as usize
    }

    /// Batches start at multiples of their size, so that runs share the judges' answers.
    fn batches(self, seeds: Range<u32>) -> Vec<Range<u32>> {
        let size = self.batch_size();
        let starts = (seeds.start / size * size..seeds.end).step_by(size as usize);
        starts.map(|start| start.max(seeds.start)..start.saturating_add(size).min(seeds.end)).collect()
    }

    fn case(self, seed: u32) -> Result<Verdict<Case>> {
        match self {
            Self::Kernels => Ok(known::annotate(generate::case(seed, generate::MOST_STATEMENTS))),
            Self::Csmith => csmith::case(seed),
        }
    }

    fn run(self, trial: &Trial, seeds: Range<u32>) -> Result<Vec<Outcome>> {
        let (mut cases, mut outcomes) = (Vec::new(), Vec::new());
        for seed in seeds.clone() {
            match self.case(seed)? {
                Ok(case) => cases.push(case),
                Err(reason) => outcomes.push(Outcome::unfit(seed, reason)),
            }
        }
        outcomes.extend(trial.run(&Vec::from_iter(&cases), self.turn(seeds.start))?);
        Ok(outcomes)
    }
}

#[test]
fn batches_cover_the_seeds_and_keep_their_places() {
    assert_eq!(Set::Kernels.batches(40..80), [40..50, 50..75, 75..80]);
    assert_eq!(Set::Csmith.batches(3..5), [3..4, 4..5]);
}
