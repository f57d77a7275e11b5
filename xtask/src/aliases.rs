//! Puts the same questions to our alias analysis and to LLVM's default stack, and compares the answers.
//!
//! Each case is inlined and cleaned, and both sides run `aa-eval` on that very text.

use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;

use crate::corpus::{Case, Selection, Set};
use crate::pool::Pool;
use crate::project::{Build, Compiler};

const CLEANING: &str = "globaldce,cgscc(function(nvvm-reflect,sroa,instcombine),always-inline,inline,\
    function(fixpoint<max=2>(sroa,instcombine,simplifycfg,early-cse,adce))),globaldce";

/// The two kinds of question: about the pointers alone, and about pairs of accesses with their tags.
const KINDS: [&str; 2] = ["pointers", "accesses"];
const LLVM_ANSWERS: [&str; 4] = ["no", "may", "partial", "must"];
const MAY: usize = 1;

#[derive(Args)]
pub struct Options {
    /// Our providers
    #[arg(long, value_name = "LIST", default_value = "default")]
    aa: String,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    pool: Pool,
    #[command(flatten)]
    build: Build,
}

/// For each kind of question, how often each answer was given.
type Counts = [[u64; 4]; 2];

pub fn run(options: &Options) -> Result<()> {
    let (compiler, cases) = (options.build.finish()?, options.selection.cases(Set::Clang)?);
    let compare = |_: &mut (), case: &Case| compare(case, &compiler, &options.aa).context(case.name.clone());
    let results = options.pool.map("aliases", &cases, || (), compare)?;

    println!("{} cases of the clang set.{}\n", cases.len(), options.selection.caveat());
    println!("| questions | by | no | may | partial | must |\n|---|---|--:|--:|--:|--:|");
    let total = |side: usize, kind: usize, answer: usize| results.iter().map(|it| it[side][kind][answer]).sum::<u64>();
    for (kind, name) in KINDS.iter().enumerate() {
        for (side, party) in ["raddle", "LLVM"].iter().enumerate() {
            let counts = [0, 1, 2, 3].map(|answer| total(side, kind, answer).to_string());
            println!("| {name} | {party} | {} |", counts.join(" | "));
        }
    }
    println!();
    for (case, [ours, theirs]) in cases.iter().zip(&results) {
        for (kind, name) in KINDS.iter().enumerate().filter(|&(kind, _)| ours[kind][MAY] > theirs[kind][MAY]) {
            println!("{}: {} \"may\" about {name}, and LLVM {}", case.name, ours[kind][MAY], theirs[kind][MAY]);
        }
    }
    ensure!((0..2).all(|kind| total(0, kind, MAY) <= total(1, kind, MAY)), "we leave more \"may\" than LLVM");
    Ok(())
}

/// Our counts and LLVM's.
fn compare(case: &Case, compiler: &Compiler, providers: &str) -> Result<[Counts; 2]> {
    let raddle = |passes: &str| {
        let mut command = Command::new(&compiler.command);
        command.args(["opt", &format!("--arch={}", case.job.target()), &format!("--passes={passes}")]);
        command
    };
    let cleaned = output(raddle(CLEANING).args(&case.job.modules), b"")?.0;
    // The reader folds a little, so only text that has been through it asks the same of both sides.
    let text = output(raddle("").arg("-"), cleaned.as_bytes())?.0;

    let ours = |passes| {
        let report = output(raddle(passes).args([&format!("--aa={providers}"), "-"]), text.as_bytes())?.1;
        anyhow::Ok(our_counts(&report))
    };
    let ours = [ours("aa-eval")?, ours("aa-eval<tags=1>")?];
    let theirs = |flags: &[&str]| {
        let mut command = Command::new(raddle_judges::llvm("opt"));
        command.args(["-disable-output", "-passes=require<globals-aa>,function(aa-eval)"]).args(flags);
        anyhow::Ok(llvm_counts(&output(&mut command, text.as_bytes())?.1))
    };
    let (pointers, both) = (theirs(&[])?, theirs(&["-evaluate-aa-metadata"])?);
    let theirs = [pointers, [0, 1, 2, 3].map(|answer| both[answer] - pointers[answer])];

    let [asked, asked_of_llvm] = [ours, theirs].map(|counts| counts.map(|kind| kind.iter().sum::<u64>()));
    ensure!(asked == asked_of_llvm, "we were asked {asked:?} questions, and LLVM {asked_of_llvm:?}");
    Ok([ours, theirs])
}

/// What a command writes to its standard output and its standard error.
fn output(command: &mut Command, input: &[u8]) -> Result<(String, String)> {
    let output = raddle_judges::judge(command, input).map_err(|message| anyhow!(message))?;
    Ok((String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?))
}

/// Adds up lines such as `alias: 3 no, 1 may, 0 partial, 0 must`.
fn our_counts(report: &str) -> [u64; 4] {
    let mut counts = [0; 4];
    for line in report.lines().filter_map(|line| line.strip_prefix("  alias: ")) {
        let numbers = line.split(' ').filter_map(|word| word.parse::<u64>().ok());
        counts.iter_mut().zip(numbers).for_each(|(count, number)| *count += number);
    }
    counts
}

/// Reads lines such as `3 no alias responses (75.0%)`. With no questions there are none.
fn llvm_counts(report: &str) -> [u64; 4] {
    LLVM_ANSWERS.map(|answer| {
        let count = |line: &str| line.split_once(&format!(" {answer} alias responses"))?.0.trim().parse().ok();
        report.lines().find_map(count).unwrap_or(0)
    })
}
