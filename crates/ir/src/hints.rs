//! What the source says of a loop: LLVM's `!llvm.loop`.
//!
//! Hints stand on a terminator that leads back to the header, in place of its [`Flags`]. So they stay with the loop
//! for as long as a pass that rewrites a terminator keeps its flags. They speak of the innermost loop that it closes.
//! A terminator that may have lost that edge must drop them, or they would pass to the loop around.

use crate::{Flags, Function, Value};

/// The hints for one loop.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct LoopHints {
    /// How to unroll it.
    pub unroll: Unroll,
    /// Running forever without a side effect is undefined.
    pub must_progress: bool,
}

/// A wish about unrolling. Of two wishes for one loop, the later in this list wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub enum Unroll {
    /// As the optimizer sees fit.
    #[default]
    Default,
    /// Only if the trip count is a constant.
    NotAtRunTime,
    /// In full if possible, or else in part: `#pragma unroll`.
    Enable,
    /// In full, or not at all.
    Full,
    /// By this factor, of at least 2. One above 100 is kept as the next power of two.
    Count(u32),
    /// Not at all, and by no later compiler.
    Never,
}

const MUST_PROGRESS: u8 = 1 << 7;
/// The low bits are an index into this, then exact counts, then exponents of two.
const NAMED: [Unroll; 5] = [Unroll::Default, Unroll::NotAtRunTime, Unroll::Enable, Unroll::Full, Unroll::Never];
const FIRST_COUNT: u32 = NAMED.len() as u32;
const LARGEST_EXACT: u32 = 100;
const LARGEST_COUNT: u32 = 1 << 20;

impl LoopHints {
    /// What holds if both do.
    pub fn and(self, other: Self) -> Self {
        Self { unroll: self.unroll.max(other.unroll), must_progress: self.must_progress | other.must_progress }
    }

    fn pack(self) -> Flags {
        let code = match self.unroll {
            Unroll::Count(count) if count <= LARGEST_EXACT => FIRST_COUNT + count,
            Unroll::Count(count) => FIRST_COUNT + LARGEST_EXACT + count.min(LARGEST_COUNT).next_power_of_two().ilog2(),
            named => NAMED.iter().position(|&known| known == named).unwrap_or(0) as u32,
        };
        Flags::from_bits(code as u8 | if self.must_progress { MUST_PROGRESS } else { 0 })
    }

    fn unpack(flags: Flags) -> Self {
        let code = u32::from(flags.bits() & !MUST_PROGRESS);
        let unroll = match code.checked_sub(FIRST_COUNT) {
            None => NAMED[code as usize],
            Some(count) if count <= LARGEST_EXACT => Unroll::Count(count),
            Some(count) => Unroll::Count(1 << (count - LARGEST_EXACT)),
        };
        Self { unroll, must_progress: flags.bits() & MUST_PROGRESS != 0 }
    }
}

impl Function {
    /// The hints that a terminator has for the loop that it closes.
    pub fn loop_hints(&self, terminator: Value) -> LoopHints {
        LoopHints::unpack(self.inst(terminator).flags)
    }

    /// Changes the hints of a terminator.
    pub fn set_loop_hints(&mut self, terminator: Value, hints: LoopHints) {
        self.set_flags(terminator, hints.pack());
    }

    /// `terminator` takes over an edge of `other`, and with it the hints, unless it has its own.
    pub fn inherit_loop_hints(&mut self, terminator: Value, other: Value) {
        if self.inst(terminator).flags == Flags::NONE {
            self.set_flags(terminator, self.inst(other).flags);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hints_fit_in_the_flags() {
        let counts = (2..=LARGEST_EXACT).chain([128, 4096, LARGEST_COUNT]).map(Unroll::Count);
        for (unroll, must_progress) in NAMED.into_iter().chain(counts).flat_map(|it| [(it, false), (it, true)]) {
            let hints = LoopHints { unroll, must_progress };
            assert_eq!(LoopHints::unpack(hints.pack()), hints);
        }
        let huge = LoopHints { unroll: Unroll::Count(u32::MAX), must_progress: false };
        assert_eq!(LoopHints::unpack(huge.pack()).unroll, Unroll::Count(LARGEST_COUNT));
    }
}
