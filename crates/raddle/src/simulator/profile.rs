//! Counters for each line, and their table.

use std::collections::BTreeMap;
use std::fmt;

use raddle_sim::LineProfile;

use super::Line;
use crate::line::Quoter;

/// What each line that ran did. It displays as a table.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Profile {
    lines: Vec<(Line, Counters)>,
    total: Counters,
}

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Counts of what ran. A warp counts once, however many of its threads take part.
        #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
        #[non_exhaustive]
        pub struct Counters {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl Counters {
            fn new(counters: raddle_sim::Counters) -> Self {
                Self { $($name: counters.$name,)* }
            }

            /// Each field's name and value.
            pub fn fields(&self) -> impl Iterator<Item = (&'static str, u64)> {
                [$((stringify!($name), self.$name),)*].into_iter()
            }
        }
    };
}

counters! {
    /// Instructions of PTX.
    instructions,
    /// Instructions, once for each thread that was there.
    thread_instructions,
    /// Branches that have a choice.
    branches,
    /// Those at which a warp's threads parted.
    divergent_branches,
    /// Accesses to global memory.
    global_requests,
    /// The 32-byte sectors that they touched.
    global_transactions,
    /// The fewest sectors that could have held the same bytes.
    global_ideal_transactions,
    /// Accesses to shared memory.
    shared_requests,
    /// The further passes that they took because threads wanted different words of one bank.
    bank_conflicts,
    /// Accesses to local memory.
    local_requests,
}

impl Profile {
    pub(super) fn new(profile: Vec<LineProfile>, quoter: &mut Quoter) -> Self {
        let (mut sums, mut total) = (BTreeMap::<_, raddle_sim::Counters>::new(), raddle_sim::Counters::default());
        for LineProfile { line, counters } in profile {
            *sums.entry(line).or_default() += counters;
            total += counters;
        }
        let lines = sums.into_iter().map(|(line, counters)| (quoter.quote(line), Counters::new(counters)));
        Self { lines: lines.collect(), total: Counters::new(total) }
    }

    /// For the Python package, whose stand-in for the driver launches kernels on its own. Repeated lines are summed.
    #[doc(hidden)]
    pub fn from_internal(profile: Vec<LineProfile>) -> Self {
        Self::new(profile, &mut Quoter::default())
    }

    /// The lines, in the order of files and numbers. Inlined code counts for its own line, not for that of the call.
    pub fn lines(&self) -> impl Iterator<Item = (&Line, &Counters)> {
        self.lines.iter().map(|(line, counters)| (line, counters))
    }

    /// The sums over all lines.
    pub fn total(&self) -> &Counters {
        &self.total
    }
}

/// A column's heading, and its cell for a line. A column with no cells is left out.
type Column = (&'static str, fn(&Counters) -> Option<String>);

const COLUMNS: [Column; 10] = [
    ("instructions", |sums| Some(sums.instructions.to_string())),
    ("active", |sums| percent(sums.thread_instructions, sums.instructions * 32)),
    ("branches", |sums| count(sums.branches, sums.branches)),
    ("divergent", |sums| count(sums.divergent_branches, sums.branches)),
    ("global", |sums| count(sums.global_requests, sums.global_requests)),
    ("sectors", |sums| count(sums.global_transactions, sums.global_requests)),
    ("coalesced", |sums| percent(sums.global_ideal_transactions, sums.global_transactions)),
    ("shared", |sums| count(sums.shared_requests, sums.shared_requests)),
    ("conflicts", |sums| count(sums.bank_conflicts, sums.shared_requests)),
    ("local", |sums| count(sums.local_requests, sums.local_requests)),
];

fn count(count: u64, occasions: u64) -> Option<String> {
    (occasions > 0).then(|| count.to_string())
}

/// Rounds down, so that 100% means all.
fn percent(part: u64, whole: u64) -> Option<String> {
    (part * 100).checked_div(whole).map(|share| format!("{share}%"))
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = Vec::from_iter(COLUMNS.iter().filter(|(_, cell)| cell(&self.total).is_some()));
        let row = |sums, label: String, text| {
            (label, Vec::from_iter(columns.iter().map(|(_, cell)| cell(sums).unwrap_or_default())), text)
        };
        let mut rows = vec![("line".to_owned(), columns.iter().map(|column| column.0.into()).collect(), "")];
        rows.extend(self.lines().map(|(line, sums)| row(sums, line.to_string(), line.text().unwrap_or(""))));
        rows.push(row(&self.total, "total".into(), ""));

        let label_width = rows.iter().map(|row| row.0.chars().count()).fold(0, usize::max);
        let widths =
            Vec::from_iter((0..columns.len()).map(|at| rows.iter().map(|row| row.1[at].len()).fold(0, usize::max)));
        let lines = rows.iter().map(|(label, cells, text)| {
            let cells = String::from_iter(cells.iter().zip(&widths).map(|(cell, width)| format!("  {cell:>width$}")));
            format!("{label:<label_width$}{cells}  {text}").trim_end().to_owned()
        });
        f.write_str(&Vec::from_iter(lines).join("\n"))
    }
}
