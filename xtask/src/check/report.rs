//! Counts the verdicts, and groups the failures by what they have in common.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;

use anyhow::{Result, ensure};

use super::{Check, Suite, name};
use crate::memo::Verdict;
use crate::project::{output_path, write_output};

const FAILED_CASES: &str = "check/failed.txt";
const GROUPS_SHOWN: usize = 25;
const EXAMPLES_SHOWN: usize = 2;
const LINES_SHOWN: usize = 5;
const COLUMNS_SHOWN: usize = 240;

/// Which cases a run is about.
pub enum Scope {
    All,
    Named(BTreeSet<String>),
}

impl Scope {
    pub fn last_failures() -> Result<Self> {
        Ok(Self::Named(failed_cases()?))
    }

    pub fn contains(&self, case: &str) -> bool {
        match self {
            Self::All => true,
            Self::Named(cases) => cases.contains(case),
        }
    }
}

fn failed_cases() -> Result<BTreeSet<String>> {
    Ok(fs::read_to_string(output_path(FAILED_CASES)?).unwrap_or_default().lines().map(str::to_owned).collect())
}

/// All verdicts on one case.
pub struct Outcome {
    case: String,
    bytes: u64,
    verdicts: Vec<(Check, Option<Failure>)>,
}

struct Failure {
    message: String,
    /// A shell command that shows it.
    command: String,
}

impl Outcome {
    pub fn new(case: &str, bytes: u64) -> Self {
        Self { case: case.to_owned(), bytes, verdicts: Vec::new() }
    }

    /// Notes a verdict, and passes a success on. `reproduce` is asked for a command on failure.
    pub fn record<T>(
        &mut self,
        check: Check,
        verdict: Verdict<T>,
        reproduce: impl FnOnce() -> Result<String>,
    ) -> Result<Option<T>> {
        let (answer, failure) = match verdict {
            Ok(answer) => (Some(answer), None),
            Err(message) => (None, Some(Failure { message, command: reproduce()? })),
        };
        self.verdicts.push((check, failure));
        Ok(answer)
    }

    fn failures(&self) -> impl Iterator<Item = (Check, &Failure)> {
        self.verdicts.iter().filter_map(|(check, failure)| Some((*check, failure.as_ref()?)))
    }
}

#[derive(Default)]
pub struct Report {
    suites: Vec<(Suite, Vec<Outcome>)>,
}

impl Report {
    pub fn add(&mut self, suite: Suite, outcomes: Vec<Outcome>) {
        self.suites.push((suite, outcomes));
    }

    /// Prints the report. It is an error if any case failed, or if nothing was checked.
    pub fn finish(&self, caveat: &str) -> Result<()> {
        let checked = self.outcomes().filter(|outcome| !outcome.verdicts.is_empty()).count();
        ensure!(checked > 0, "nothing was checked: no case matches");
        print!("{}", self.failures(GROUPS_SHOWN, EXAMPLES_SHOWN)?);
        let all_failures = write_output("check/failures.txt", self.failures(usize::MAX, usize::MAX)?)?;
        self.remember_failed_cases()?;
        self.print_counts();
        let failed = self.outcomes().filter(|outcome| outcome.failures().next().is_some()).count();
        ensure!(failed == 0, "{failed} of {checked} cases failed: {} lists them all", all_failures.display());
        println!("\nAll {checked} cases passed.{caveat}");
        Ok(())
    }

    fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.suites.iter().flat_map(|(_, outcomes)| outcomes)
    }

    /// The commonest failures first, each with its smallest cases.
    fn failures(&self, group_limit: usize, example_limit: usize) -> Result<String> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for outcome in self.outcomes() {
            for (check, failure) in outcome.failures() {
                let group = groups.entry((check, gist(&failure.message))).or_default();
                if group.last().is_none_or(|(last, _): &(&Outcome, _)| last.case != outcome.case) {
                    group.push((outcome, failure));
                }
            }
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|(_, cases)| Reverse(cases.len()));

        let mut text = String::new();
        for ((check, gist), cases) in groups.iter_mut().take(group_limit) {
            writeln!(text, "[{}] {} × {gist}", name(*check), cases.len())?;
            cases.sort_by_key(|(outcome, _)| outcome.bytes);
            for (outcome, failure) in cases.iter().take(example_limit) {
                writeln!(text, "  {}: $ {}", outcome.case, failure.command)?;
                for line in failure.message.lines().take(LINES_SHOWN) {
                    writeln!(text, "      {line:.COLUMNS_SHOWN$}")?;
                }
            }
            writeln!(text)?;
        }
        if groups.len() > group_limit {
            writeln!(text, "... and {} more kinds of failure\n", groups.len() - group_limit)?;
        }
        Ok(text)
    }

    /// Keeps the list for `--failed`. Cases that this run left out stay on it.
    fn remember_failed_cases(&self) -> Result<()> {
        let mut failed = failed_cases()?;
        for outcome in self.outcomes() {
            if outcome.failures().next().is_some() {
                failed.insert(outcome.case.clone());
            } else if !outcome.verdicts.is_empty() {
                failed.remove(&outcome.case);
            }
        }
        write_output(FAILED_CASES, Vec::from_iter(failed).join("\n")).map(drop)
    }

    fn print_counts(&self) {
        println!("| set | cases | check | passed | failed |\n|---|--:|---|--:|--:|");
        for (suite, outcomes) in &self.suites {
            let mut counts = BTreeMap::<Check, [usize; 2]>::new();
            for (check, failure) in outcomes.iter().flat_map(|outcome| &outcome.verdicts) {
                counts.entry(*check).or_default()[usize::from(failure.is_some())] += 1;
            }
            for (check, [passed, failed]) in counts {
                println!("| {} | {} | {} | {passed} | {failed} |", name(*suite), outcomes.len(), name(check));
            }
            let endless = outcomes.iter().filter(|outcome| outcome.verdicts.is_empty()).count();
            if *suite == Suite::Csmith && endless > 0 {
                println!("| csmith | {endless} of them | none: they run too long before optimization | | |");
            }
        }
    }
}

/// The line of a message that says what is wrong, without the places, names and numbers of one case.
fn gist(message: &str) -> String {
    let mut lines = message.lines().filter(|line| !line.trim().is_empty());
    let first = lines.clone().next().unwrap_or_default();
    // LLVM's verifier gives the reason first, and ends with a line that is always the same.
    let telling = |line: &&str| (line.contains("error") || line.contains("fatal")) && !line.contains("is broken");
    let line = lines.find(telling).unwrap_or(first);
    let line = line.find("error").map_or(line, |at| &line[at..]);
    let words: Vec<&str> = line.split_whitespace().map(generalize).collect();
    format!("{:.COLUMNS_SHOWN$}", words.join(" "))
}

fn generalize(word: &str) -> &str {
    let bare = word.trim_matches(|c| "'\"`()[],;:".contains(c));
    let is_name =
        bare.starts_with(['%', '$']) || bare.starts_with('@') && !bare.contains("llvm.") || bare.contains("_Z");
    let is_number = bare.starts_with(|c: char| c.is_ascii_digit()) || bare.starts_with('!');
    if is_name || is_number || bare.starts_with('/') { "_" } else { word }
}

#[test]
fn failures_of_one_kind_have_one_gist() {
    let ptxas = "ptxas info : 0 bytes gmem\nptxas -, line 12; error   : Unknown symbol '%rd7'\nptxas fatal : aborted";
    assert_eq!(gist(ptxas), "error : Unknown symbol _");
    assert_eq!(gist("a/0.ll:3:14: error: `@llvm.odd` in `@f` takes 2"), "error: `@llvm.odd` in _ takes _");
    let verifier = "Instruction does not dominate all uses!\n  %a = add\nopt: -: error: input module is broken!";
    assert_eq!(gist(verifier), "Instruction does not dominate all uses!");
}
