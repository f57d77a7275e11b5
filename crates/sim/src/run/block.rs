//! A block: its warps take turns, and share memory, barriers and a clock.

use std::sync::atomic::Ordering::Relaxed;

use super::barrier::Meeting;
use super::execute::Runner;
use super::skipping::Departure;
use super::warp::Warp;
use super::{Grid, Result, Worker, coordinates};
use crate::FaultKind;
use crate::lanes::{Mask, WARP};
use crate::memory::Storage;
use crate::race::{Echoes, Shadow, Time};

/// The barriers that a block has.
pub(super) const BARRIERS: usize = 16;

#[derive(Default)]
pub(super) struct Block {
    pub common: Common,
    pub warps: Vec<Warp>,
    pub meetings: [Meeting; BARRIERS],
}

/// What a running warp sees of its block.
#[derive(Default)]
pub(super) struct Common {
    pub number: u64,
    pub index: [u32; 3],
    pub shared: Vec<(Storage, Shadow)>,
    pub steps: u64,
    pub now: Time,
    /// The time of the latest release within the block.
    pub released: Time,
    pub departures: Vec<Departure>,
    pub echoes: Echoes,
    /// Whether, in this round, a thread looked at memory that others may change, and left it as it was.
    pub has_polled: bool,
    pub has_changed_memory: bool,
}

/// What came of giving each warp a turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Round {
    Finished,
    Worked,
    Polled { changed_memory: bool },
}

impl Block {
    /// Makes this the block with the given number, in the memory that it has.
    pub fn start(mut self, grid: &Grid, number: u64) -> Self {
        let mut shared = self.common.shared;
        if shared.is_empty() {
            let sizes = [grid.launch.shared_bytes]
                .into_iter()
                .chain(grid.code.shared[1..].iter().map(|variable| variable.size));
            shared.extend(sizes.map(|size| (Storage::unwritten(size).unwrap_or_default(), Shadow::new(size))));
        }
        // The shadows keep the marks of earlier blocks, which shared memory's horizon puts behind us.
        shared.iter().for_each(|(storage, _)| storage.reset(0, storage.len()));
        let (index, now) = (coordinates(number, grid.launch.grid), grid.released.load(Relaxed).saturating_add(1));
        self.common = Common { number, index, shared, now, ..Common::default() };
        self.meetings = Default::default();
        let threads = grid.launch.block_threads() as usize;
        self.warps.resize_with(threads.div_ceil(WARP), Warp::default);
        for (number, warp) in self.warps.iter_mut().enumerate() {
            warp.start(grid, number, Mask::below(threads - number * WARP));
        }
        self
    }

    pub fn number(&self) -> u64 {
        self.common.number
    }

    pub fn steps(&self) -> u64 {
        self.common.steps
    }

    pub fn run_round(&mut self, grid: &Grid, worker: &mut Worker) -> Result<Round> {
        (self.common.has_polled, self.common.has_changed_memory) = (false, false);
        for number in 0..self.warps.len() {
            if self.warps[number].wake() {
                Runner::take_turn(grid, worker, &mut self.common, &mut self.warps[number])?;
                self.arrive(grid, number)?;
            }
        }
        self.release_barriers(grid, worker)?;
        if self.warps.iter().all(|warp| warp.live.is_empty()) {
            return Ok(Round::Finished);
        }
        if !self.warps.iter_mut().any(Warp::wake) {
            let message = "every thread that is left waits for others that will never come".into();
            return Err(grid.kernel.fault(FaultKind::Deadlock, message, self.witnesses(grid)));
        }
        let changed_memory = self.common.has_changed_memory;
        Ok(if self.common.has_polled { Round::Polled { changed_memory } } else { Round::Worked })
    }
}

impl Common {
    /// Returns the time that has just ended.
    pub fn tick(&mut self) -> Time {
        let ended = self.now;
        self.now = ended.saturating_add(1);
        ended
    }
}
