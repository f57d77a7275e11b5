//! Sums up a run, and holds its failures against the known ones.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};

use super::known::{self, Class, Known};
use super::{Options, Outcome, Results, Verdict};

/// Prints a run's report. A failure that is not known is an error.
pub fn print(results: &Results, options: &Options, file: &Path) -> Result<()> {
    let mut explained = BTreeMap::<(Class, &str), usize>::new();
    let mut unexplained = 0;
    for (test, outcome) in results {
        match (outcome.verdict, explanation(test, outcome, options)) {
            (Verdict::Failed, Some(known)) => *explained.entry((known.class, known.cause)).or_default() += 1,
            (Verdict::Failed, None) => {
                unexplained += 1;
                println!("FAILED {test}\n{}", summary(outcome.unchecked.as_deref().unwrap_or(outcome)));
            }
            (Verdict::Passed, _) if known::listing(test, options).next().is_some() => {
                println!("note: {test} is listed as a known failure, but passed");
            }
            _ => {}
        }
    }
    if !explained.is_empty() {
        println!("| known failures | class | cause |\n|--:|---|---|");
    }
    for ((class, cause), count) in explained {
        println!("| {count} | {} | {cause} |", class.name());
    }

    let count = |verdict| results.values().filter(|outcome| outcome.verdict == verdict).count();
    let (passed, failed) = (count(Verdict::Passed), count(Verdict::Failed));
    println!(
        "{passed} of {} passed ({:.1}%), and Numba skips {} more. Each result is in {}",
        passed + failed,
        100.0 * passed as f64 / (passed + failed).max(1) as f64,
        count(Verdict::Skipped),
        file.display(),
    );
    ensure!(unexplained == 0, "{unexplained} failures are not known ones; `--failed` runs the failures again");
    Ok(())
}

/// A checker's report explains a failure only if the test passes without the checkers.
fn explanation(test: &str, outcome: &Outcome, options: &Options) -> Option<&'static Known> {
    let passes_unchecked = outcome.unchecked.as_ref().is_some_and(|second| second.verdict == Verdict::Passed);
    known::find(test, outcome, options).filter(|known| known.class != Class::Flagged || passes_unchecked)
}

/// The start of the first failure's exception, which pytest marks with `E`.
fn summary(outcome: &Outcome) -> String {
    let lines = outcome.messages.iter().take(1).flat_map(|message| message.lines());
    let marked = lines.filter_map(|line| line.strip_prefix("E ")).take(6);
    marked.map(|line| format!("  {line:.200}\n")).collect()
}
