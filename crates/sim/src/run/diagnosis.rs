//! Puts faults into words: which threads, where they stood, and what an address belongs to.

use std::ops::Range;

use super::access::{MAX_SHADOW_BYTES, Request};
use super::block::Block;
use super::execute::Runner;
use super::warp::State;
use super::{Grid, coordinates};
use crate::code::Pc;
use crate::lanes::Mask;
use crate::memory::{space_of, variable_at, window};
use crate::race::Mark;
use crate::types::Space;
use crate::{Fault, FaultKind, Witness};

/// A report shows no more places at which threads wait, and no more calls.
const MOST_WITNESSES: usize = 4;
const MOST_CALLS: usize = 16;

/// What is wrong with an access.
#[derive(Clone, Copy)]
pub(super) enum Problem {
    OutOfBounds,
    ReadOnly,
    WrongSpace,
    /// An atomic on the stack.
    Private,
    Misaligned,
    Uninitialized,
    Race(Mark),
    TooMuchToCheck,
}

impl Grid<'_> {
    /// `path` leads from the kernel to where the thread stands.
    pub fn witness(
        &self,
        action: &str,
        block: u64,
        thread: usize,
        path: impl DoubleEndedIterator<Item = Pc>,
    ) -> Witness {
        Witness {
            action: action.into(),
            block: coordinates(block, self.launch.grid),
            thread: coordinates(thread as u64, self.launch.block),
            stack: path.rev().take(MOST_CALLS).map(|pc| self.kernel.site(pc)).collect(),
        }
    }
}

impl Block {
    /// A thread for each place at which some stand.
    pub fn witnesses(&self, grid: &Grid) -> Vec<Witness> {
        self.witnesses_in(grid, 0..self.warps.len())
    }

    pub fn witnesses_in(&self, grid: &Grid, warps: Range<usize>) -> Vec<Witness> {
        let threads = self.warps[warps].iter().flat_map(|warp| {
            warp.strands.iter().map(|strand| (warp.thread(strand.lanes.first().unwrap_or(0)), strand))
        });
        let mut threads = Vec::from_iter(threads);
        threads.sort_by_key(|&(thread, strand)| (Vec::from_iter(strand.path()), thread));
        threads.dedup_by(|(_, a), (_, b)| a.path().eq(b.path()));
        threads.sort_by_key(|&(thread, strand)| (strand.state != State::Ready, thread));
        let witness = |(thread, strand): (usize, &super::warp::Strand)| {
            let action = if strand.state == State::Ready { "spins" } else { "waits" };
            grid.witness(action, self.common.number, thread, strand.path())
        };
        threads.into_iter().take(MOST_WITNESSES).map(witness).collect()
    }
}

impl Runner<'_> {
    /// A fault of the first of these lanes, at the current operation.
    #[cold]
    pub fn fault(&self, kind: FaultKind, lanes: Mask, action: &str, message: String) -> Box<Fault> {
        let thread = self.warp.thread(lanes.first().unwrap_or(0));
        self.grid.kernel.fault(
            kind,
            message,
            vec![self.grid.witness(action, self.block.number, thread, self.strand.path())],
        )
    }

    #[cold]
    pub fn diagnose(&self, request: &Request, lane: usize, problem: Problem) -> Box<Fault> {
        let (noun, verb) = match request.atomic {
            Some(_) => ("atomic", "updates it"),
            None if request.kind.writes() => ("write", "writes it"),
            None => ("read", "reads it"),
        };
        let (kind, reason) = match problem {
            Problem::TooMuchToCheck => {
                let message = format!(
                    "checking this much memory for races takes over {} GiB: use less data, or switch that check off",
                    MAX_SHADOW_BYTES >> 30
                );
                return self.grid.kernel.fault(FaultKind::InvalidLaunch, message, Vec::new());
            }
            Problem::OutOfBounds => (FaultKind::OutOfBounds, String::new()),
            Problem::ReadOnly => (FaultKind::OutOfBounds, ", which is read-only".into()),
            Problem::WrongSpace => (FaultKind::OutOfBounds, format!(", which is not {} memory", request.space.name())),
            Problem::Private => (FaultKind::OutOfBounds, ", which atomics cannot reach".into()),
            Problem::Misaligned => (FaultKind::Misaligned, format!(", which is not a multiple of {}", request.bytes)),
            Problem::Uninitialized => (FaultKind::Uninitialized, ", where nothing was written".into()),
            Problem::Race(_) => (FaultKind::Race, ", with nothing to order it after another thread's access".into()),
        };
        let address = request.addresses[lane];
        let article = if request.bytes == 8 { "an" } else { "a" };
        let message = format!("{article} {}-byte {noun} at {}{reason}", request.bytes, self.describe(lane, address));
        let mut fault = self.fault(kind, Mask::only(lane), verb, message);
        fault.address = Some(address);
        if let Problem::Race(other) = problem {
            let (action, block) =
                (if other.kind().writes() { "wrote it" } else { "read it" }, other.block(self.block.number));
            fault.witnesses.push(self.grid.witness(action, block, other.thread(), [other.pc()].into_iter()));
        }
        fault
    }

    /// `byte 40 of argument 1 (32 bytes; global address 0x...)`
    fn describe(&self, lane: usize, address: u64) -> String {
        let (space, (index, offset)) = (space_of(address), variable_at(address));
        let owner = match space {
            Space::Shared => self
                .block
                .shared
                .get(index)
                .map(|(storage, _)| (offset, storage.len(), self.grid.code.shared[index].name.clone())),
            Space::Local => {
                self.warp.stack.size_of(lane, index).map(|size| (offset, size, "a function's local variables".into()))
            }
            Space::Parameter => {
                Some((address - window(space), self.grid.parameters.len(), "the kernel's parameters".into()))
            }
            _ => {
                let nearest = self.grid.kernel.program.device.nearest(address);
                nearest.map(|(extent, name)| (address.wrapping_sub(extent.start), extent.size, name))
            }
        };
        let address = format!("{} address {:#x}", space.name(), address - window(space));
        match owner {
            Some((offset, size, name)) => format!("byte {} of {name} ({size} bytes; {address})", offset as i64),
            None => format!("{address}, where nothing is"),
        }
    }
}
