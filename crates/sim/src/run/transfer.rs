//! Checks a warp's access to one storage, and moves its values.

use std::ops::Range;
use std::sync::Mutex;

use super::access::Request;
use super::diagnosis::Problem;
use crate::code::AtomicKind;
use crate::lanes::{Mask, Row};
use crate::memory::Storage;
use crate::race::{Kind, Shadow, Visit};
use crate::simd::with_simd;
use crate::types::Type;

/// Makes strong accesses of 128 bits whole, as the host has no atomics that wide.
static WIDE: Mutex<()> = Mutex::new(());

/// A result, or the lane that failed and why.
pub(super) type Attempt<T> = Result<T, (usize, Problem)>;

/// The lanes that were served.
pub(super) struct Served {
    pub lanes: Mask,
    pub may_have_changed_memory: bool,
}

pub(super) struct Transfer<'a> {
    pub request: &'a Request<'a>,
    pub storage: &'a Storage,
    /// What a store writes, or a load reads. An atomic takes its operands from these, and leaves the old value in place
    /// of the first.
    pub values: &'a mut [Row],
    pub checks_unwritten: bool,
    pub may_read_padding: bool,
    pub race: Option<(&'a mut Shadow, Visit<'a>)>,
}

impl Transfer<'_> {
    /// Serves those lanes that fall within a range of the storage, as the first of them must. `start` is the address
    /// of the storage.
    pub fn run_within(self, start: u64, range: Range<usize>, lanes: Mask) -> Attempt<Served> {
        let Request { addresses, bytes, .. } = *self.request;
        let room = |size: usize| (size + 1).saturating_sub(bytes) as u64;
        let (first, limit) = (range.start as u64, room(range.len()));
        with_simd(
            #[inline(always)]
            || {
                let offsets = Row::from_fn(|lane| addresses[lane].wrapping_sub(start));
                let within = offsets.lanes_where(|offset| offset.wrapping_sub(first) < limit);
                match lanes.first() {
                    Some(lane) if within.contains(lane) => self.run(&offsets, lanes & within),
                    // Only a misaligned access can be within the storage and yet leave a page.
                    Some(lane) if offsets[lane] < room(self.storage.len()) => Err((lane, Problem::Misaligned)),
                    lane => Err((lane.unwrap_or(0), Problem::OutOfBounds)),
                }
            },
        )
    }

    /// Serves lanes whose offsets are in bounds.
    #[inline(always)]
    pub fn run(mut self, offsets: &Row, lanes: Mask) -> Attempt<Served> {
        let Request { addresses, bytes, element, kind, atomic, .. } = *self.request;
        let is_misaligned = |address| address & (bytes as u64 - 1) != 0;
        if is_misaligned(addresses.iter().fold(0, |bits, address| bits | address))
            && let Some(lane) = lanes.iter().find(|&lane| is_misaligned(addresses[lane]))
        {
            return Err((lane, Problem::Misaligned));
        }
        if let Some((shadow, visit)) = &mut self.race {
            let repeats = |lane| atomic.is_none() && repeats(self.storage, element, self.values, offsets, lanes, lane);
            let verdict = match kind.writes() {
                true => shadow.write(visit, offsets, bytes, lanes, &repeats),
                false => shadow.read(visit, offsets, bytes, lanes),
            };
            verdict.map_err(|(lane, other)| (lane, Problem::Race(other)))?;
        }
        let may_have_changed_memory = match element.bytes() {
            1 => self.run_elements::<1>(offsets, lanes),
            2 => self.run_elements::<2>(offsets, lanes),
            4 => self.run_elements::<4>(offsets, lanes),
            _ => self.run_elements::<8>(offsets, lanes),
        }?;
        Ok(Served { lanes, may_have_changed_memory })
    }

    fn run_elements<const N: usize>(&mut self, offsets: &Row, lanes: Mask) -> Attempt<bool> {
        let (&Request { bytes, kind, atomic, .. }, storage) = (self.request, self.storage);
        let reads = !kind.writes() || atomic.is_some_and(|atomic| atomic.kind != AtomicKind::Exchange);
        if self.checks_unwritten && reads {
            // Compilers copy padding along with its neighbours, so one written element is enough.
            let unwritten =
                (0..bytes).step_by(N).fold(lanes, |lanes, step| storage.never_written::<N>(offsets, step, lanes));
            let is_padding = |lane: usize| self.may_read_padding && storage.is_beside_written(offsets[lane] as usize);
            unwritten
                .iter()
                .find(|&lane| !is_padding(lane))
                .map_or(Ok(()), |lane| Err((lane, Problem::Uninitialized)))?;
        }
        let alone = (N == 8 && bytes == 16 && kind.is_strong()).then(|| WIDE.lock());
        if alone.is_some() && atomic.is_some() {
            return Ok(!lanes.filter(|lane| self.exchange_wide(offsets[lane] as usize, lane)).is_empty());
        }
        if let (Some(atomic), [first, second, ..]) = (atomic, &mut *self.values) {
            let mut has_changed = false;
            for lane in lanes.iter() {
                let (old, changed) =
                    storage.update::<N>(offsets[lane] as usize, |old| (atomic.update)(old, first[lane], second[lane]));
                (first[lane], has_changed) = (old, has_changed | changed);
            }
            return Ok(has_changed);
        }
        for (step, row) in (0..).step_by(N).zip(&mut *self.values) {
            match kind.writes() {
                true => storage.scatter::<N>(offsets, step, lanes, row),
                false => storage.gather::<N>(offsets, step, lanes, row),
            }
        }
        Ok(kind.writes())
    }

    /// An exchange or a compare-and-swap of 128 bits. Says whether memory changed.
    fn exchange_wide(&mut self, offset: usize, lane: usize) -> bool {
        let [b, c] = [0, 2].map(|row| [self.values[row][lane], self.values[row + 1][lane]]);
        let old = [0, 8].map(|step| self.storage.load::<8>(offset + step));
        let new = match self.request.kind {
            Kind::CompareAndSwap if old == b => c,
            Kind::CompareAndSwap => old,
            _ => b,
        };
        for (half, bits) in new.into_iter().enumerate() {
            self.values[half][lane] = self.storage.update::<8>(offset + half * 8, |_| bits).0;
        }
        old != new
    }
}

/// Whether a lane stores what is there already: what the last lane before it stores there, or else what memory holds.
fn repeats(storage: &Storage, element: Type, values: &[Row], offsets: &Row, lanes: Mask, lane: usize) -> bool {
    let earlier = (0..lane).rev().find(|&other| lanes.contains(other) && offsets[other] == offsets[lane]);
    let load = match element.bytes() {
        1 => Storage::load::<1>,
        2 => Storage::load::<2>,
        4 => Storage::load::<4>,
        _ => Storage::load::<8>,
    };
    (offsets[lane] as usize..).step_by(element.bytes()).zip(values).all(|(offset, row)| {
        let present = earlier.map_or_else(|| load(storage, offset), |other| row[other]);
        element.extend(present ^ row[lane]) == 0
    })
}
