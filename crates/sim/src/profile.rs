//! Counters, and the models of memory behind them.

use std::collections::BTreeMap;

use raddle_base::Table;
use smallvec::SmallVec;

use crate::code::Pc;
use crate::lanes::{Mask, Row, WARP};
use crate::memory::space_of;
use crate::types::Space;
use crate::{Kernel, Line};

/// The bytes that one global transaction moves.
const SECTOR: u64 = 32;
const BANKS: usize = 32;
const BANK_BYTES: usize = 4;

/// What one line did.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct LineProfile {
    /// A line of the source, or of the PTX where that says nothing of its source.
    pub line: Line,
    /// The sums over its instructions.
    pub counters: Counters,
}

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Counts of what ran. A warp counts once, however many of its threads take part.
        #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
        pub struct Counters {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl std::ops::AddAssign for Counters {
            fn add_assign(&mut self, other: Self) {
                $(self.$name += other.$name;)*
            }
        }
    };
}

counters! {
    /// Instructions.
    instructions,
    /// Instructions, once for each thread that was there, whatever its guard.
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

impl Counters {
    pub(crate) fn count_access(&mut self, addresses: &Row, lanes: Mask, bytes: usize) {
        let within = |space| lanes.filter(|lane| space_of(addresses[lane]) == space);
        let (global, shared) = (within(Space::Global), within(Space::Shared));
        self.global_requests += u64::from(!global.is_empty());
        self.global_transactions += distinct(global, |lane| addresses[lane] / SECTOR).len() as u64;
        self.global_ideal_transactions +=
            ((distinct(global, |lane| addresses[lane]).len() * bytes) as u64).div_ceil(SECTOR);
        self.shared_requests += u64::from(!shared.is_empty());
        self.bank_conflicts += bank_conflicts(addresses, shared, bytes);
        self.local_requests += u64::from(!within(Space::Local).is_empty());
    }
}

/// One pass serves a word of each bank, so wide accesses go a half or a quarter of the warp at a time.
fn bank_conflicts(addresses: &Row, lanes: Mask, bytes: usize) -> u64 {
    let together = (BANKS * BANK_BYTES / bytes).min(WARP);
    let parts = (0..WARP).step_by(together).map(|first| lanes & Mask(Mask::below(together).0 << first));
    let extra_passes = |part| {
        let mut words_in_bank = [0; BANKS];
        for word in distinct(part, |lane| addresses[lane] / BANK_BYTES as u64) {
            words_in_bank[word as usize % BANKS] += 1;
        }
        words_in_bank.into_iter().fold(1, u64::max) - 1
    };
    parts.map(extra_passes).sum()
}

fn distinct(lanes: Mask, key: impl Fn(usize) -> u64) -> SmallVec<[u64; WARP]> {
    let mut keys = SmallVec::from_iter(lanes.iter().map(key));
    keys.sort_unstable();
    keys.dedup();
    keys
}

/// Sums the counters of operations by their lines.
pub(crate) fn by_line<'a>(kernel: &Kernel, tables: impl Iterator<Item = &'a Table<Pc, Counters>>) -> Vec<LineProfile> {
    let mut lines = BTreeMap::<Line, Counters>::new();
    for (pc, &counters) in tables.flat_map(Table::iter).filter(|(_, counters)| **counters != Counters::default()) {
        let site = kernel.site(pc);
        *lines.entry(site.source.into_iter().next().unwrap_or(site.ptx)).or_default() += counters;
    }
    lines.into_iter().map(|(line, counters)| LineProfile { line, counters }).collect()
}
