//! Finds races: accesses by two threads to the same bytes, of which one writes, with nothing to order them.
//!
//! Each block has a logical clock that ticks whenever its threads synchronize. Memory remembers its last write and two
//! reads, each with its thread and time. In place of a vector clock a thread has three *horizons*: the times up to which
//! it knows all that its warp, its block and the device have done. An earlier access is ordered before a thread's if it
//! lies within the horizon that suits the two.
//!
//! A horizon may cover more than the thread really learned: a lock acquires whatever has been released, through any
//! address. So a race can hide behind other synchronization, but ordered accesses are never reported.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::code::Pc;
use crate::lanes::{Mask, Row, WARP};

/// A tick of a block's clock. It stops at the greatest value, where everything counts as ordered.
pub(crate) type Time = u32;

/// What a thread knows.
#[derive(Clone, Copy, Default)]
pub(crate) struct Horizons {
    pub warp: Time,
    pub block: Time,
    pub device: Time,
}

impl Horizons {
    /// All that either knows. What is known of the device is known of the block, and that of the warp.
    #[inline]
    pub fn join(self, other: Self) -> Self {
        let device = self.device.max(other.device);
        let block = self.block.max(other.block).max(device);
        Self { warp: self.warp.max(other.warp).max(block), block, device }
    }
}

/// What each of a warp's threads knows. Most of the time they all know the same.
#[derive(Default)]
pub(crate) struct Knowledge {
    common: Horizons,
    /// The threads that know more than that.
    wiser: Mask,
    own: [Horizons; WARP],
}

impl Knowledge {
    pub fn forget(&mut self) {
        (self.common, self.wiser) = Default::default();
    }

    #[inline(always)]
    fn of(&self, lane: usize) -> Horizons {
        if self.wiser.contains(lane) { self.own[lane].join(self.common) } else { self.common }
    }

    /// All that any of these threads knows.
    pub fn pooled(&self, lanes: Mask) -> Horizons {
        (lanes & self.wiser).iter().fold(self.common, |known, lane| known.join(self.own[lane]))
    }

    /// Tells some of the `live` threads.
    pub fn tell(&mut self, lanes: Mask, live: Mask, news: Horizons) {
        if lanes.covers(live) {
            self.common = self.common.join(news);
        } else {
            lanes.iter().for_each(|lane| self.own[lane] = self.of(lane).join(news));
            self.wiser |= lanes;
        }
    }
}

/// An access. The default, at time 0, is before everything.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark {
    /// The operation, above the time.
    when: u64,
    /// From the top: 32 bits of the block's number, 16 of the thread's, 8 for [`Self::UNANIMOUS`] and 8 for the kind.
    who: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Read,
    Write,
    StrongRead,
    /// A volatile or relaxed store, or an atomic.
    StrongWrite,
    CompareAndSwap,
    /// A plain read that a compare-and-swap may follow.
    ReadBeforeSwap,
}

impl Kind {
    const ALL: [Self; 6] =
        [Self::Read, Self::Write, Self::StrongRead, Self::StrongWrite, Self::CompareAndSwap, Self::ReadBeforeSwap];

    pub fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::StrongRead | Self::ReadBeforeSwap)
    }

    pub fn is_strong(self) -> bool {
        !matches!(self, Self::Read | Self::Write | Self::ReadBeforeSwap)
    }

    /// Every compare-and-swap loop starts with a plain read, and is right whatever that sees.
    fn conflicts_with(self, other: Self) -> bool {
        match (self, other) {
            (Self::Write, _) | (_, Self::Write) => true,
            (Self::Read, other) | (other, Self::Read) => other.writes(),
            (Self::ReadBeforeSwap, other) | (other, Self::ReadBeforeSwap) => other == Self::StrongWrite,
            _ => false,
        }
    }
}

impl Mark {
    /// Several threads wrote the same value, so it cannot matter which came first.
    const UNANIMOUS: u64 = 1 << 8;
    const THREAD_SHIFT: u32 = 16;

    pub fn new(kind: Kind, block: u64, thread: usize, time: Time, pc: Pc) -> Self {
        let who = block << 32 | (thread as u64) << Self::THREAD_SHIFT | kind as u64;
        Self { when: u64::from(pc.0) << 32 | u64::from(time), who }
    }

    pub fn kind(self) -> Kind {
        Kind::ALL[usize::from(self.who as u8)]
    }

    /// Its block's number, given that of one not far from it.
    pub fn block(self, near: u64) -> u64 {
        near.wrapping_add_signed(((self.who >> 32).wrapping_sub(near) as i32).into())
    }

    pub fn thread(self) -> usize {
        usize::from((self.who >> Self::THREAD_SHIFT) as u16)
    }

    pub fn pc(self) -> Pc {
        Pc((self.when >> 32) as u32)
    }

    /// From the mark of a warp's first thread.
    #[inline(always)]
    fn of_lane(self, lane: usize) -> Self {
        Self { who: self.who + ((lane as u64) << Self::THREAD_SHIFT), ..self }
    }

    fn is_unanimous(self) -> bool {
        self.who & Self::UNANIMOUS != 0
    }
}

/// A block's threads that stored a value which another had stored already, by address. They may read it back.
///
/// There is a mark for each warp, that of its first thread, with the lanes that it stands for.
#[derive(Default)]
pub(crate) struct Echoes(FxHashMap<u64, SmallVec<[(Mark, Mask); 1]>>);

/// One access by some of a warp's threads.
pub(crate) struct Visit<'a> {
    /// That of the warp's first thread.
    pub mark: Mark,
    pub knowledge: &'a Knowledge,
    pub echoes: &'a mut Echoes,
    pub addresses: &'a Row,
    /// Whether it is a write that is yet to come, which leaves no mark.
    pub is_announcement: bool,
    /// Whether no other block can reach the memory, so that their marks are only left over.
    pub is_within_block: bool,
    /// The offset at which the shadow starts.
    pub start: u64,
}

/// One thread's part of a visit.
struct Visitor {
    mark: Mark,
    horizons: Horizons,
}

impl Visit<'_> {
    #[inline(always)]
    fn by(&self, lane: usize) -> Visitor {
        self.knowing(self.knowledge.of(lane), lane)
    }

    #[inline(always)]
    fn knowing(&self, mut horizons: Horizons, lane: usize) -> Visitor {
        horizons.device |= Time::from(self.is_within_block).wrapping_neg();
        Visitor { mark: self.mark.of_lane(lane), horizons }
    }

    /// The widest cell that a lane's access falls in.
    fn echo_key(&self, lane: usize) -> u64 {
        self.addresses[lane] / 16
    }

    fn echo(&mut self, lane: usize) {
        let echoes = self.echoes.0.entry(self.echo_key(lane)).or_default();
        match echoes.iter_mut().find(|(mark, _)| mark.thread() == self.mark.thread()) {
            Some((_, lanes)) => *lanes |= Mask::only(lane),
            None => echoes.push((self.mark, Mask::only(lane))),
        }
    }

    /// Whether a lane comes after a write of the same value, so that it reads that value whoever is first.
    #[cold]
    fn follows_echo(&self, lane: usize) -> bool {
        let mut echoes = self.echoes.0.get(&self.echo_key(lane)).into_iter().flatten();
        echoes.any(|&(mark, lanes)| lanes.iter().any(|other| self.by(lane).follows(mark.of_lane(other))))
    }
}

impl Visitor {
    #[inline(always)]
    fn follows(&self, earlier: Mark) -> bool {
        let distance = (self.mark.who ^ earlier.who) >> Mark::THREAD_SHIFT;
        let within_block = if distance < WARP as u64 { self.horizons.warp } else { self.horizons.block };
        let horizon = if distance <= u16::MAX.into() { within_block } else { self.horizons.device };
        (earlier.when as Time <= horizon) | (distance == 0)
    }

    #[inline(always)]
    fn races_with(&self, earlier: Mark) -> bool {
        !self.follows(earlier) && self.mark.kind().conflicts_with(earlier.kind())
    }
}

/// The lane that races, and the access that it races with.
type Verdict = Result<(), (usize, Mark)>;

/// The marks on a stretch of memory.
///
/// A cell stands for as many bytes as the narrowest access so far, and a column is empty until it is needed. So an
/// array that is only read, or only written, costs one mark for each element.
#[derive(Default)]
pub(crate) struct Shadow {
    size: usize,
    /// The logarithm of the bytes in a cell.
    shift: u32,
    /// The time of the latest write, which means something only within a block.
    written_at: Time,
    writes: Vec<Mark>,
    reads: Vec<Mark>,
    /// A read by a second thread, so that a writer always finds one that is not its own.
    others: Vec<Mark>,
}

impl Shadow {
    pub fn new(size: usize) -> Self {
        // Whole cells of the widest kind, so that splitting them leaves no bytes out.
        Self { size: size.next_multiple_of(16), shift: 4, ..Self::default() }
    }

    /// What its marks take of the host's memory.
    #[inline]
    pub fn bytes(&self) -> u64 {
        ((self.writes.len() + self.reads.len() + self.others.len()) * size_of::<Mark>()) as u64
    }

    /// Records reads of `bytes` at these offsets.
    #[inline(always)]
    pub fn read(&mut self, visit: &Visit, offsets: &Row, bytes: usize, lanes: Mask) -> Verdict {
        let (cells, count) = (self.refine(visit.start, bytes), self.size >> self.shift);
        // A cell keeps two readers, so a third adds nothing.
        let repeats = offsets.repeats() & Mask(lanes.0 << 1);
        let lanes = lanes - (repeats & Mask(repeats.0 << 1));
        // Between barriers a block mostly reads what it wrote before the last one, or what nobody writes.
        let is_settled =
            self.writes.is_empty() || visit.is_within_block && self.written_at <= visit.knowledge.common.block;
        for lane in if is_settled { Mask::NONE } else { lanes }.iter() {
            let visitor = visit.by(lane);
            let mut racing = self.writes[cells(offsets[lane])].iter().filter(|&&write| visitor.races_with(write));
            if let Some(&write) = racing.find(|write| !(write.is_unanimous() && visit.follows_echo(lane))) {
                return Err((lane, write));
            }
        }
        // Only what the whole warp knows decides which read to forget.
        let (reads, mut visitor) = (filled(&mut self.reads, count), visit.knowing(visit.knowledge.common, 0));
        for step in cells(visit.start) {
            let mut second = Mask::NONE;
            lanes.each(|lane| {
                let first = &mut reads[cells(offsets[lane]).start + step];
                visitor.mark = visit.mark.of_lane(lane);
                if visitor.follows(*first) { *first = visitor.mark } else { second |= Mask::only(lane) }
            });
            if !second.is_empty() {
                let others = filled(&mut self.others, count);
                second.each(|lane| others[cells(offsets[lane]).start + step] = visit.mark.of_lane(lane));
            }
        }
        Ok(())
    }

    /// Records writes. `repeats` says whether a lane writes the value that is already there.
    pub fn write(
        &mut self,
        visit: &mut Visit,
        offsets: &Row,
        bytes: usize,
        lanes: Mask,
        repeats: &dyn Fn(usize) -> bool,
    ) -> Verdict {
        let (cells, count) = (self.refine(visit.start, bytes), self.size >> self.shift);
        self.written_at = visit.mark.when as Time;
        let (writes, is_plain) = (filled(&mut self.writes, count), visit.mark.kind() == Kind::Write);
        for lane in lanes.iter() {
            let visitor = visit.by(lane);
            for cell in cells(offsets[lane]) {
                let last = writes[cell];
                let races = visitor.races_with(last) && !visit.is_announcement;
                if (races || last.is_unanimous() && !visitor.follows(last)) && repeats(lane) {
                    writes[cell].who |= Mark::UNANIMOUS;
                    visit.echo(lane);
                    continue;
                }
                let racing = |column: &[Mark]| column.get(cell).copied().filter(|&read| visitor.races_with(read));
                if let Some(other) =
                    races.then_some(last).or_else(|| racing(&self.reads)).or_else(|| racing(&self.others))
                {
                    return Err((lane, other));
                }
                if visit.is_announcement {
                    continue;
                }
                // A thread's atomic must not hide its own plain write from the atomics of others.
                if !is_plain && last.kind() == Kind::Write {
                    filled(&mut self.others, count)[cell] = last;
                }
                writes[cell] = visitor.mark;
            }
        }
        Ok(())
    }

    /// Makes the cells no wider than an access, and returns the function from its offset to its cells.
    #[inline]
    fn refine(&mut self, start: u64, bytes: usize) -> impl Fn(u64) -> Range<usize> + use<> {
        let shift = self.shift.min(bytes.trailing_zeros());
        if shift < self.shift {
            for column in [&mut self.writes, &mut self.reads, &mut self.others] {
                *column =
                    column.iter().flat_map(|&mark| std::iter::repeat_n(mark, 1 << (self.shift - shift))).collect();
            }
            self.shift = shift;
        }
        move |offset| {
            let first = offset.wrapping_sub(start) as usize >> shift;
            first..first + (bytes >> shift)
        }
    }
}

#[inline(always)]
fn filled(column: &mut Vec<Mark>, count: usize) -> &mut [Mark] {
    if column.is_empty() {
        *column = vec![Mark::default(); count];
    }
    column
}

/// The shadow of a global allocation during one launch, in pages that are made when they are first touched.
pub(crate) struct Pages {
    /// How far before the allocation the first page starts. The host's memory may start anywhere, but pages are aligned
    /// as the widest access is, so that none lies across two.
    skew: usize,
    size: usize,
    pages: Box<[OnceLock<Box<Mutex<Shadow>>>]>,
}

impl Pages {
    const BYTES: usize = 1 << 11;

    pub fn new(address: u64, size: usize) -> Self {
        let skew = address as usize % 32;
        Self { skew, size, pages: (0..(skew + size).div_ceil(Self::BYTES)).map(|_| OnceLock::new()).collect() }
    }

    /// The page with this offset, the offset at which it starts (modulo 2^64), and the offsets that it covers.
    #[inline]
    pub fn page(&self, offset: usize) -> (&Mutex<Shadow>, u64, Range<usize>) {
        let number = (offset + self.skew) / Self::BYTES;
        let (start, end) = (number * Self::BYTES, (self.skew + self.size).min((number + 1) * Self::BYTES));
        let shadow = self.pages[number].get_or_init(|| Box::new(Shadow::new(end - start).into()));
        (shadow, (start as u64).wrapping_sub(self.skew as u64), start.saturating_sub(self.skew)..end - self.skew)
    }
}
