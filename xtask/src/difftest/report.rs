//! Prints what the cases came to. Every case is in one of the counts.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::party::Party;
use super::trial::Outcome;
use super::{MOST_FAILURES, Options, Set};
use crate::project::quote;

const SEEDS_SHOWN: usize = 6;

pub struct Report<'a> {
    options: &'a Options,
    parties: &'a [Party],
    failures: usize,
}

impl<'a> Report<'a> {
    pub fn new(options: &'a Options, parties: &'a [Party]) -> Self {
        Self { options, parties, failures: 0 }
    }

    pub fn print(&mut self, set: Set, outcomes: &[Outcome]) {
        let failed: Vec<_> = outcomes.iter().filter(|outcome| outcome.has_failed()).collect();
        let judged = outcomes.iter().filter(|outcome| outcome.unfit.is_none()).count();
        println!("{}: {} of {judged} cases agree", set.name(), judged - failed.len());
        print_groups(outcomes, |outcome| {
            outcome.unfit.iter().map(|reason| format!("cannot judge: {reason}")).collect()
        });
        print_groups(outcomes, |outcome| {
            outcome.llvm_defect.iter().map(|how| format!("without LLVM: {how}")).collect()
        });
        print_groups(outcomes, |outcome| {
            outcome.repeaters.iter().map(|party| format!("{party} repeats another party's PTX")).collect()
        });
        for outcome in failed.iter().take(MOST_FAILURES) {
            println!("\n{}", self.command(set, outcome.seed));
            let mut parties = BTreeMap::<_, Vec<_>>::new();
            for (party, complaint) in &outcome.complaints {
                parties.entry(complaint.lines().take(4).collect::<Vec<_>>()).or_default().push(party.as_str());
            }
            for (complaint, parties) in parties {
                println!("  {}: {}", parties.join(", "), complaint.join("\n    "));
            }
        }
        if failed.len() >= MOST_FAILURES {
            println!("\nThe set was given up after {MOST_FAILURES} failures.");
        }
        self.failures += failed.len();
    }

    pub fn finish(self) -> Result<()> {
        ensure!(self.failures == 0, "{} cases fail", self.failures);
        Ok(())
    }

    /// The command that runs one case again.
    fn command(&self, set: Set, seed: u32) -> String {
        let option = |party: &Party| match party.at(set.turn(seed)) {
            Party::Level(level) => format!(" --opt {level}"),
            Party::Pipeline(passes) => format!(" --passes {}", quote(&passes)),
            Party::Shuffle(_) | Party::Llvm => String::new(),
        };
        let Options { verify_each, no_llvm, build, .. } = self.options;
        let mut command = format!("cargo xtask difftest {} --set {} --seed {seed}", build.arguments(), set.name());
        command.extend(verify_each.then_some(" --verify-each").into_iter().chain(no_llvm.then_some(" --no-llvm")));
        command.extend(self.parties.iter().map(option));
        command
    }
}

/// Counts the cases that each remark applies to, and names the first few.
fn print_groups(outcomes: &[Outcome], remarks: impl Fn(&Outcome) -> Vec<String>) {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for outcome in outcomes {
        remarks(outcome)
            .into_iter()
            .for_each(|remark| groups.entry(remark).or_default().push(outcome.seed.to_string()));
    }
    for (remark, seeds) in groups {
        let more = if seeds.len() > SEEDS_SHOWN { ", ..." } else { "" };
        println!("{:>7}  {remark} (seeds {}{more})", seeds.len(), seeds[..seeds.len().min(SEEDS_SHOWN)].join(", "));
    }
}
