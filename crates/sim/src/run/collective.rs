//! Operations that a warp's threads do together, for which they may have to wait for each other.

use smallvec::SmallVec;

use super::Result;
use super::execute::{Flow, Runner};
use super::warp::{Span, State, Strand};
use crate::FaultKind;
use crate::code::{Action, Collective, Members};
use crate::lanes::{Mask, Row};
use crate::race::Horizons;

/// Threads that have come to a collective by the same instruction.
struct Party<'a> {
    collective: &'a Collective,
    frame: Span,
    lanes: Mask,
}

impl<'a> Runner<'a> {
    pub fn collective(&mut self, collective: &Collective, lanes: Mask) -> Result<Flow> {
        let frame = self.strand.frame;
        let (mut groups, mut rest) = (SmallVec::<[Mask; 8]>::new(), lanes);
        // Threads that name different members act apart, as the tiles of a warp do.
        while let Some(lane) = rest.first() {
            let (members, group) = self.group(&Party { collective, frame, lanes: rest }, lane);
            if !members.covers(group) {
                let message = format!("a thread is not among the members {:#010x} that it names", members.0);
                return Err(self.fault(FaultKind::DivergentBarrier, group - members, "takes part", message));
            }
            if matches!(collective.members, Members::Warp) && self.warp.live != Mask::ALL {
                let message =
                    format!("an instruction needs all 32 threads of a warp, which has {}", self.warp.live.len());
                return Err(self.fault(FaultKind::DivergentBarrier, lanes, "takes part", message));
            }
            groups.push(if group.covers(members & self.warp.live) { group } else { Mask::NONE });
            rest -= group;
        }
        if groups.contains(&Mask::NONE) {
            return Ok(self.wait(State::AtCollective, lanes));
        }
        groups.into_iter().for_each(|lanes| self.exchange(&[Party { collective, frame, lanes }]));
        Ok(Flow::Next)
    }

    /// The members that a thread names, and those of its party who name the same.
    fn group(&mut self, party: &Party, lane: usize) -> (Mask, Mask) {
        match party.collective.members {
            Members::Active => (party.lanes, party.lanes),
            Members::Warp => (Mask::ALL, party.lanes),
            Members::Named { mask, .. } => {
                let frame = self.warp.frame(self.grid, party.frame);
                let members = frame.get(mask)[lane] as u32;
                (Mask(members), party.lanes & frame.get(mask).lanes_where(|other| other as u32 == members))
            }
        }
    }

    /// Does the collectives whose members have all come, and says whether there was any.
    pub fn finish_collectives(&mut self) -> bool {
        let waiting = Vec::from_iter(self.warp.strands.iter().filter_map(|strand| self.party(strand)));
        let mut finished = Mask::NONE;
        for party in &waiting {
            let mut rest = party.lanes - finished;
            while let Some(lane) = rest.first() {
                let (members, group) = self.group(party, lane);
                rest -= group;
                let alike = waiting.iter().filter(|other| party.may_join(other));
                let parties = Vec::from_iter(alike.map(|other| {
                    let lanes = other.lanes.filter(|lane| self.group(other, lane).0 == members);
                    Party { lanes, ..*other }
                }));
                let present = parties.iter().fold(Mask::NONE, |present, party| present | party.lanes);
                if present.covers(members & self.warp.live) {
                    self.exchange(&parties);
                    finished |= present;
                }
            }
        }
        if !finished.is_empty() {
            for mut strand in std::mem::take(&mut self.warp.strands) {
                let freed = strand.split(strand.lanes & finished, strand.pc.next());
                self.warp.put(strand);
                self.warp.put(freed);
            }
        }
        !finished.is_empty()
    }

    fn party(&self, strand: &Strand) -> Option<Party<'a>> {
        match &self.grid.code.operations[strand.pc].action {
            Action::Collective(collective) if strand.state == State::AtCollective => {
                Some(Party { collective, frame: strand.frame, lanes: strand.lanes })
            }
            _ => None,
        }
    }

    /// Gathers the parties' inputs, does the operation once, and hands each party its outputs.
    fn exchange(&mut self, parties: &[Party]) {
        let Collective { inputs, outputs, exchange, orders_memory, .. } = parties[0].collective;
        let mut rows = std::mem::take(&mut self.worker.scratch);
        rows.clear();
        rows.resize(inputs.len() + outputs.len(), Row::ZERO);
        let ((inputs, outputs), mut lanes) = (rows.split_at_mut(inputs.len()), Mask::NONE);
        for party in parties {
            let frame = self.warp.frame(self.grid, party.frame);
            inputs
                .iter_mut()
                .zip(&party.collective.inputs)
                .for_each(|(row, &slot)| row.blend(frame.get(slot), party.lanes));
            lanes |= party.lanes;
        }
        exchange(inputs, outputs, lanes);
        for party in parties {
            let mut frame = self.warp.frame(self.grid, party.frame);
            outputs
                .iter()
                .zip(&party.collective.outputs)
                .for_each(|(row, &slot)| frame.get_mut(slot).blend(row, party.lanes));
        }
        self.worker.scratch = rows;
        if *orders_memory {
            let news = Horizons { warp: self.block.tick(), ..self.warp.knowledge.pooled(lanes) };
            self.warp.knowledge.tell(lanes, self.warp.live, news);
        }
    }
}

impl Party<'_> {
    fn may_join(&self, other: &Self) -> bool {
        match (self.collective.members, other.collective.members) {
            (Members::Named { opcode, .. }, Members::Named { opcode: other, .. }) => opcode == other,
            _ => std::ptr::eq(self.collective, other.collective) && self.frame == other.frame,
        }
    }
}
