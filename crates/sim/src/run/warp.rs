//! A warp, and the strands into which its threads diverge.
//!
//! The strand that is furthest behind runs first, and strands that come to the same place become one.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::Grid;
use super::access::LateStore;
use super::skipping::Trail;
use crate::code::Pc;
use crate::lanes::{Frame, Mask, Row, WARP};
use crate::memory::Stack;
use crate::race::Knowledge;

#[derive(Default)]
pub(super) struct Warp {
    pub number: usize,
    /// The threads that have not exited.
    pub live: Mask,
    /// All but the one that is running.
    pub strands: Vec<Strand>,
    /// A stack of frames. Strands in different functions use the same rows, each in its own lanes.
    pub registers: Vec<Row>,
    pub stack: Stack,
    pub knowledge: Knowledge,
    pub late_stores: Vec<LateStore>,
}

/// Threads that are at the same place, by way of the same calls.
#[derive(Clone, Hash)]
pub(super) struct Strand {
    pub lanes: Mask,
    pub pc: Pc,
    pub frame: Span,
    pub callers: Vec<Caller>,
    pub state: State,
    pub trail: Trail,
}

/// A place in the kernel, then in the function that is called there, and so on.
pub(super) type Path = SmallVec<[Pc; 4]>;

/// The rows of a frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Span {
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Caller {
    pub pc: Pc,
    pub frame: Span,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum State {
    Ready,
    /// It has let the others go first, until the warp's next turn.
    Yielded,
    AtCollective,
    AtBarrier,
}

impl Warp {
    pub fn start(&mut self, grid: &Grid, number: usize, lanes: Mask) {
        (self.number, self.live) = (number, lanes);
        self.knowledge.forget();
        self.late_stores.clear();
        (0..WARP).for_each(|lane| self.stack.truncate(lane, 0));
        self.registers.clear();
        if let Some(kernel) = &grid.code.functions[grid.kernel.id] {
            self.registers.resize(kernel.rows, Row::GARBAGE);
            let (pc, frame) = (kernel.entry, Span { start: 0, end: kernel.rows });
            self.strands.push(Strand {
                lanes,
                pc,
                frame,
                callers: Vec::new(),
                state: State::Ready,
                trail: Trail::default(),
            });
        }
    }

    #[inline(always)]
    pub fn frame<'a>(&'a mut self, grid: &'a Grid, span: Span) -> Frame<'a> {
        Frame { registers: &mut self.registers[span.start..], constants: &grid.constants }
    }

    /// Ends all yielding, and says whether any strand can run.
    pub fn wake(&mut self) -> bool {
        let runnable = self.strands.iter_mut().filter(|strand| matches!(strand.state, State::Ready | State::Yielded));
        runnable.map(|strand| strand.state = State::Ready).count() != 0
    }

    /// Puts a strand among the others, and joins it to one that is at the same place.
    pub fn put(&mut self, strand: Strand) {
        let is_twin = |other: &&mut Strand| {
            (other.pc, other.state) == (strand.pc, strand.state) && other.callers == strand.callers
        };
        match self.strands.iter_mut().find(is_twin) {
            _ if strand.lanes.is_empty() => {}
            Some(twin) => {
                twin.lanes |= strand.lanes;
                twin.trail.join(strand.trail);
            }
            None => self.strands.push(strand),
        }
    }

    /// Takes out the ready strand that is furthest behind.
    pub fn take_next(&mut self) -> Option<Strand> {
        let ready = self.strands.iter().enumerate().filter(|(_, strand)| strand.state == State::Ready);
        let (index, _) = ready.min_by(|(_, a), (_, b)| a.compare(b))?;
        Some(self.strands.swap_remove(index))
    }

    /// The number in the block of one of its threads.
    pub fn thread(&self, lane: usize) -> usize {
        self.number * WARP + lane
    }
}

impl Strand {
    /// Its place in the kernel, then in the function that it called there, and so on.
    pub fn path(&self) -> impl DoubleEndedIterator<Item = Pc> {
        self.callers.iter().map(|caller| caller.pc).chain([self.pc])
    }

    fn compare(&self, other: &Self) -> Ordering {
        self.path().cmp(other.path())
    }

    /// Takes some of its lanes away, as a ready strand at another place.
    pub fn split(&mut self, lanes: Mask, pc: Pc) -> Self {
        self.lanes -= lanes;
        Self { lanes, pc, state: State::Ready, ..self.clone() }
    }
}
