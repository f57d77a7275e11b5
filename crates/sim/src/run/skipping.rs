//! Finds threads that skip a barrier.
//!
//! Threads that have exited are not waited for, so an early return is fine. What is not fine is to go round a barrier
//! and carry on: to access memory past it, or to make a trip of its loop without it.

use raddle_base::View;

use super::block::Block;
use super::warp::Path;
use super::{Grid, Result, Worker};
use crate::FaultKind;
use crate::code::{Code, Pc};
use crate::lanes::Mask;

/// What a strand has done that may show it to have skipped a barrier. Each sign comes with a lane that gave it.
#[derive(Clone, Default, Hash)]
pub(super) struct Trail {
    access: Option<(Sign, usize)>,
    trip: Option<(Sign, usize)>,
    /// The barrier that it passed last, and the header of the outermost loop that has had a trip with it.
    barrier: Path,
    credited: Option<Pc>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Sign {
    /// The latest access to shared or global memory.
    Access(Path),
    /// The latest trip round a loop, if no barrier was in it. A loop's code stands together, from header to latch.
    Trip { header: Pc, latch: Pc },
}

/// A thread that has exited.
pub(super) struct Departure {
    sign: Sign,
    thread: usize,
}

impl Trail {
    #[inline]
    pub fn note_access(&mut self, path: Path, lane: usize) {
        self.access = Some((Sign::Access(path), lane));
    }

    pub fn note_barrier(&mut self, path: Path) {
        (self.barrier, self.credited, self.trip) = (path, None, None);
    }

    #[inline]
    pub fn note_trip(&mut self, header: Pc, latch: Pc, lanes: Mask) {
        let is_new = self.credited.is_none_or(|inner| header < inner);
        if is_new && self.barrier.iter().any(|pc| (header..latch).contains(pc)) {
            (self.credited, self.trip) = (Some(header), None);
        } else {
            self.trip = lanes.first().map(|lane| (Sign::Trip { header, latch }, lane));
        }
    }

    pub fn join(&mut self, other: Self) {
        (self.access, self.trip) = (self.access.take().max(other.access), self.trip.take().max(other.trip));
    }

    /// Records the signs of lanes that exit. One thread is witness enough for each.
    pub fn depart(self, lanes: Mask, first_thread: usize, departures: &mut Vec<Departure>) {
        for (sign, lane) in self.access.into_iter().chain(self.trip) {
            if lanes.contains(lane) && departures.iter().all(|departure| departure.sign != sign) {
                departures.push(Departure { sign, thread: first_thread + lane });
            }
        }
    }
}

impl Block {
    /// Comes when all the `live` warps wait at a barrier.
    pub fn check_departures(&self, grid: &Grid, worker: &mut Worker, live: Mask) -> Result<()> {
        for Departure { sign, thread } in &self.common.departures {
            let mut was_skipped = |barrier: Path| match sign {
                &Sign::Trip { header, latch } => barrier.iter().any(|pc| (header..latch).contains(pc)),
                Sign::Access(access) => {
                    let pair = worker.lies_past.entry((barrier, access.clone()));
                    *pair.or_insert_with_key(|(barrier, access)| lies_past(grid.code, barrier, access))
                }
            };
            let waits_there =
                |&warp: &usize| self.warps[warp].strands.iter().any(|strand| was_skipped(strand.path().collect()));
            if let Some(warp) = live.iter().find(waits_there) {
                let (action, path) = match sign {
                    Sign::Access(access) => ("went round it, and accessed memory", &access[..]),
                    Sign::Trip { latch, .. } => ("went round it, and on with its loop", std::slice::from_ref(latch)),
                };
                let mut witnesses = self.witnesses_in(grid, warp..warp + 1);
                witnesses.push(grid.witness(action, self.common.number, *thread, path.iter().copied()));
                let message = "only some of a block's threads come to a barrier".into();
                return Err(grid.kernel.fault(FaultKind::DivergentBarrier, message, witnesses));
            }
        }
        Ok(())
    }
}

/// Whether an access can come after a barrier, and never before it.
///
/// That is decided in the function where their calls part ways. A loop around a call that they share leads back.
fn lies_past(code: &Code, barrier: &Path, access: &Path) -> bool {
    for (&barrier, &access) in barrier.iter().zip(access) {
        if reaches(code, access.next(), barrier) {
            return false;
        }
        if barrier != access {
            return reaches(code, barrier, access);
        }
    }
    false
}

/// Whether a path within one function leads from one operation to another.
fn reaches(code: &Code, from: Pc, to: Pc) -> bool {
    let (mut seen, mut work) = (View::<Pc>::empty(code.operations.len()), vec![from]);
    while let Some(pc) = work.pop() {
        if seen.insert(pc) {
            let operation = &code.operations[pc];
            work.extend(operation.action.targets().iter().copied().chain(operation.falls_through().then(|| pc.next())));
        }
    }
    seen.contains(to)
}
