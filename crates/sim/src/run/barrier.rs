//! A block's barriers. A warp arrives when all its live threads have.

use super::block::{BARRIERS, Block};
use super::warp::{State, Strand};
use super::{Grid, Result, Worker};
use crate::FaultKind;
use crate::code::{Action, Barrier, BarrierKind, Code, Reduction};
use crate::lanes::{Mask, Row, WARP};
use crate::race::Horizons;

/// Those who have come to one barrier.
#[derive(Clone, Copy, Default)]
pub(super) struct Meeting {
    /// How many warps it is for, if not all.
    size: Option<u32>,
    arrivals: u32,
    waiting: Mask,
    voters: u32,
    votes: u32,
    knowledge: Horizons,
}

fn barrier_of<'a>(code: &'a Code, strand: &Strand) -> Option<&'a Barrier> {
    match &code.operations[strand.pc].action {
        Action::Barrier(barrier) if strand.state == State::AtBarrier => Some(barrier),
        _ => None,
    }
}

impl Block {
    /// Counts a warp in, if all its threads are at the same barrier.
    pub fn arrive(&mut self, grid: &Grid, number: usize) -> Result<()> {
        let warp = &mut self.warps[number];
        let (mut first, mut votes, mut is_split) = (None, 0, false);
        for index in 0..warp.strands.len() {
            let Some(barrier) = barrier_of(grid.code, &warp.strands[index]) else { return Ok(()) };
            let Strand { lanes, frame, .. } = warp.strands[index];
            let frame = warp.frame(grid, frame);
            let read = |slot| frame.get(slot)[lanes.first().unwrap_or(0)] as u32;
            let name = (read(barrier.number) as usize, barrier.threads.map(read));
            if let BarrierKind::Reduce { predicate, .. } = barrier.kind {
                votes += (lanes & frame.get(predicate).lanes_where(|value| value & 1 != 0)).len();
            }
            let (first_name, first_barrier): (_, &Barrier) = *first.get_or_insert((name, barrier));
            if name != first_name {
                return Ok(());
            }
            is_split |= index != 0 && (barrier.is_aligned || first_barrier.is_aligned);
        }
        let Some(((name, threads), barrier)) = first else { return Ok(()) };
        let refuse = |kind, message| Err(grid.kernel.fault(kind, message, self.witnesses_in(grid, number..number + 1)));
        if is_split && grid.launch.checks.barriers {
            return refuse(FaultKind::DivergentBarrier, "the threads of one warp wait at different barriers".into());
        }
        if name >= BARRIERS || threads.is_some_and(|threads| threads == 0 || !threads.is_multiple_of(WARP as u32)) {
            let message = format!("a barrier needs a number below {BARRIERS}, and a multiple of {WARP} threads");
            return refuse(FaultKind::IllegalInstruction, message);
        }
        let (warp, meeting) = (&mut self.warps[number], &mut self.meetings[name]);
        meeting.size = threads.map(|threads| threads / WARP as u32);
        meeting.arrivals += 1;
        meeting.voters += warp.live.len();
        meeting.votes += votes;
        meeting.knowledge = meeting.knowledge.join(warp.knowledge.pooled(warp.live));
        if matches!(barrier.kind, BarrierKind::Arrive) {
            self.pass(grid, number, Meeting::default());
        } else {
            meeting.waiting |= Mask::only(number);
        }
        // At once, since the next warp to come belongs to the next meeting.
        if self.meetings[name].size == Some(self.meetings[name].arrivals) {
            self.release(grid, name);
        }
        Ok(())
    }

    /// Ends the meetings at which all live warps wait.
    pub fn release_barriers(&mut self, grid: &Grid, worker: &mut Worker) -> Result<()> {
        let live = Mask::below(self.warps.len()).filter(|warp| !self.warps[warp].live.is_empty());
        if let Some(name) = self.meetings.iter().position(|meeting| meeting.waiting == live && !live.is_empty()) {
            if grid.launch.checks.barriers && self.meetings[name].size.is_none() {
                self.check_departures(grid, worker, live)?;
            }
            self.common.shared.iter_mut().for_each(|(storage, _)| storage.settle());
            self.release(grid, name);
        }
        Ok(())
    }

    fn release(&mut self, grid: &Grid, name: usize) {
        let mut meeting = std::mem::take(&mut self.meetings[name]);
        meeting.knowledge.block = self.common.tick();
        meeting.waiting.iter().for_each(|warp| self.pass(grid, warp, meeting));
    }

    /// Moves a warp past its barrier.
    fn pass(&mut self, grid: &Grid, number: usize, meeting: Meeting) {
        let warp = &mut self.warps[number];
        warp.knowledge.tell(warp.live, warp.live, meeting.knowledge);
        for index in 0..warp.strands.len() {
            let Strand { lanes, frame, pc, .. } = warp.strands[index];
            if let Some(&Barrier { kind: BarrierKind::Reduce { output, reduction, .. }, .. }) =
                barrier_of(grid.code, &warp.strands[index])
            {
                let result = match reduction {
                    Reduction::Count => meeting.votes.into(),
                    Reduction::All => (meeting.votes == meeting.voters).into(),
                    Reduction::Any => (meeting.votes != 0).into(),
                };
                warp.frame(grid, frame).get_mut(output).blend(&Row::splat(result), lanes);
            }
            let strand = &mut warp.strands[index];
            strand.trail.note_barrier(strand.path().collect());
            (strand.pc, strand.state) = (pc.next(), State::Ready);
        }
    }
}
