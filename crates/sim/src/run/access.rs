//! Loads, stores and atomics: where a warp's addresses lead, and the checks on the way.

use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use super::diagnosis::Problem;
use super::execute::Runner;
use super::{Grid, Result, Worker};
use crate::code::{Access, Action, Address, Atomic, AtomicKind, Pc};
use crate::lanes::{Mask, Row, WARP};
use crate::memory::{self, Allocation, Storage, space_of, variable_at, window};
use crate::race::{Horizons, Kind, Mark, Pages, Shadow, Time};
use crate::types::{Class, Space, Type};

/// A worker remembers so many allocations.
const MAPPINGS: usize = 16;

/// Makes strong accesses of 128 bits whole, as the host has no atomics that wide.
static WIDE: Mutex<()> = Mutex::new(());

/// An access of a whole warp.
pub(super) struct Request<'a> {
    /// The space that the instruction names.
    pub space: Space,
    pub element: Type,
    pub bytes: usize,
    pub kind: Kind,
    pub atomic: Option<&'a Atomic>,
    /// Generic ones.
    pub addresses: &'a Row,
}

/// An allocation, with its shadow if races are checked.
pub(super) struct Mapping {
    allocation: Arc<Allocation>,
    pages: Option<Arc<Pages>>,
}

/// A store that has not landed.
pub(super) struct LateStore {
    pc: Pc,
    lanes: Mask,
    addresses: Row,
    values: Vec<Row>,
    /// How many groups each thread has closed since.
    ages: [u32; WARP],
}

impl<'a> Request<'a> {
    fn new(access: &Access, kinds: [Kind; 2], addresses: &'a Row) -> Self {
        let (space, kind) = (access.address.space, kinds[usize::from(access.is_strong)]);
        Self { space, element: access.element, bytes: access.bytes(), kind, atomic: None, addresses }
    }
}

const READS: [Kind; 2] = [Kind::Read, Kind::StrongRead];
const WRITES: [Kind; 2] = [Kind::Write, Kind::StrongWrite];

impl Runner<'_> {
    pub fn load(&mut self, access: &Access, lanes: Mask) -> Result<()> {
        let (addresses, mut values) = (self.addresses(&access.address), self.scratch(access.values.len()));
        self.transfer(&Request::new(access, READS, &addresses), lanes, &mut values[..access.values.len()])?;
        self.deliver(access, &mut values, lanes);
        self.worker.scratch = values;
        Ok(())
    }

    pub fn store(&mut self, access: &Access, lanes: Mask) -> Result<()> {
        let (addresses, mut values) = (self.addresses(&access.address), self.scratch(access.values.len()));
        values.iter_mut().zip(&access.values).for_each(|(row, &slot)| *row = *self.frame().get(slot));
        self.transfer(&Request::new(access, WRITES, &addresses), lanes, &mut values[..access.values.len()])?;
        self.worker.scratch = values;
        Ok(())
    }

    pub fn atomic(&mut self, atomic: &Atomic, lanes: Mask) -> Result<()> {
        let (addresses, mut values) = (self.addresses(&atomic.access.address), self.scratch(atomic.operands.len()));
        values.iter_mut().zip(&atomic.operands).for_each(|(row, &slot)| *row = *self.frame().get(slot));
        let kind = if atomic.kind == AtomicKind::CompareAndSwap { Kind::CompareAndSwap } else { Kind::StrongWrite };
        self.transfer(
            &Request { atomic: Some(atomic), ..Request::new(&atomic.access, [kind; 2], &addresses) },
            lanes,
            &mut values,
        )?;
        self.deliver(&atomic.access, &mut values, lanes);
        self.worker.scratch = values;
        Ok(())
    }

    pub fn store_later(&mut self, access: &Access, lanes: Mask) {
        let (addresses, values) =
            (self.addresses(&access.address), access.values.iter().map(|&slot| *self.frame().get(slot)).collect());
        self.warp.late_stores.push(LateStore { pc: self.strand.pc, lanes, addresses, values, ages: [0; WARP] });
    }

    pub fn commit(&mut self, lanes: Mask) {
        for store in &mut self.warp.late_stores {
            lanes.iter().for_each(|lane| store.ages[lane] += 1);
        }
    }

    pub fn land_stores(&mut self, pending: u32, lanes: Mask) -> Result<()> {
        let (here, mut stores) = (self.strand.pc, std::mem::take(&mut self.warp.late_stores));
        for store in &mut stores {
            let due = (store.lanes & lanes).filter(|lane| store.ages[lane] > pending);
            if let (Action::StoreLater(access), false) = (&self.grid.code.operations[store.pc].action, due.is_empty()) {
                // Faults and counters belong to the copy, not to the wait.
                self.strand.pc = store.pc;
                self.transfer(&Request::new(access, WRITES, &store.addresses), due, &mut store.values)?;
                store.lanes -= due;
            }
        }
        stores.retain(|store| !store.lanes.is_empty());
        (self.strand.pc, self.warp.late_stores) = (here, stores);
        Ok(())
    }

    #[inline]
    fn scratch(&mut self, rows: usize) -> Vec<Row> {
        let mut scratch = std::mem::take(&mut self.worker.scratch);
        scratch.resize(rows.max(scratch.len()), Row::ZERO);
        scratch
    }

    #[inline]
    fn addresses(&mut self, address: &Address) -> Row {
        let (frame, window) = (self.frame(), window(address.space));
        let (base, kept) = (frame.get(address.base), if address.is_narrow { u32::MAX.into() } else { u64::MAX });
        Row::from_fn(|lane| (base[lane].wrapping_add_signed(address.offset) & kept).wrapping_add(window))
    }

    #[inline]
    fn deliver(&mut self, access: &Access, values: &mut [Row], lanes: Mask) {
        for (row, &output) in values.iter_mut().zip(&access.values) {
            if access.element.class() == Class::Signed {
                lanes.iter().for_each(|lane| row[lane] = access.element.extend(row[lane]));
            }
            self.set(output, row, lanes);
        }
    }

    fn transfer(&mut self, request: &Request, lanes: Mask, values: &mut [Row]) -> Result<()> {
        if let Some(counters) = self.counters() {
            counters.count_access(request.addresses, lanes, request.bytes);
        }
        self.move_values(request, lanes, values)
    }

    /// Moves values between rows and memory. An atomic takes its operands from the rows, and leaves the old value in
    /// place of the first.
    pub fn move_values(&mut self, request: &Request, lanes: Mask, values: &mut [Row]) -> Result<()> {
        let (mut rest, mut has_changed, mut is_private) = (lanes, false, true);
        while let Some(lane) = rest.first() {
            let moved = self.transfer_like(lane, request, rest, values);
            let (group, changed) = moved.map_err(|(lane, problem)| self.diagnose(request, lane, problem))?;
            if matches!(space_of(request.addresses[lane]), Space::Global | Space::Shared) {
                self.strand.last_access = Some((self.strand.place_in_kernel(), lane));
                (has_changed, is_private) = (has_changed | changed, false);
            }
            rest -= group;
        }
        if has_changed {
            self.note_change();
        }
        if !is_private && (request.kind == Kind::StrongRead || request.atomic.is_some()) {
            self.acquire(lanes, has_changed);
        }
        Ok(())
    }

    fn acquire(&mut self, lanes: Mask, has_changed: bool) {
        if !has_changed {
            self.note_poll();
        }
        std::sync::atomic::fence(Acquire);
        let news = Horizons { warp: 0, block: self.block.released, device: self.grid.released.load(Relaxed) };
        if news.block | news.device != 0 {
            self.block.now = self.block.now.max(news.device.saturating_add(1));
            self.warp.learn(lanes, news);
        }
    }

    /// Serves `lane`, and the others whose addresses lie in the same stretch of memory. Returns who they were, and
    /// whether memory may have changed.
    fn transfer_like(
        &mut self,
        lane: usize,
        request: &Request,
        lanes: Mask,
        values: &mut [Row],
    ) -> Attempt<(Mask, bool)> {
        let (grid, address, stray) = (self.grid, request.addresses[lane], (lane, Problem::OutOfBounds));
        let space = space_of(address);
        match (request.space, space) {
            (_, Space::Constant | Space::Parameter) if request.kind.writes() => return Err((lane, Problem::ReadOnly)),
            (_, Space::Local) if request.atomic.is_some() => return Err((lane, Problem::Private)),
            (Space::Generic, _) | (Space::Global, Space::Constant | Space::Parameter) => {}
            (named, actual) if named == actual => {}
            _ => return Err((lane, Problem::WrongSpace)),
        }
        let (time, block, thread) = (self.block.now, self.block.number as u32, self.warp.thread(0) as u16);
        let mark = Mark { time, block, pc: self.strand.pc, thread, kind: request.kind, is_unanimous: false };
        let checks = grid.launch.checks;
        let mut transfer = Transfer { request, values, checks_unwritten: checks.uninitialized, race: None };
        let race = |shadow, start, device| Race { shadow, start, mark, horizons: &self.warp.horizons, device };
        match space {
            Space::Local => {
                transfer.checks_unwritten &= !grid.code.origins[mark.pc].is_idle_load;
                let (stack, mut offsets) = (&self.warp.stack, Row::ZERO);
                let group = lanes.filter(|lane| space_of(request.addresses[lane]) == Space::Local);
                for lane in group.iter() {
                    offsets[lane] = stack
                        .locate(lane, request.addresses[lane], request.bytes)
                        .ok_or((lane, Problem::OutOfBounds))?;
                }
                transfer.run(&stack.storage, &offsets, group)
            }
            Space::Parameter => {
                transfer.run_within(&grid.parameters, window(space), 0..grid.parameters.len(), lane, lanes)
            }
            Space::Shared => {
                let (index, offset) = variable_at(address);
                let (storage, shadow) = self.block.shared.get_mut(index).ok_or(stray)?;
                transfer.race = checks.races.then(|| race(shadow, 0, Time::MAX));
                transfer.run_within(storage, address.wrapping_sub(offset), 0..storage.len(), lane, lanes)
            }
            _ => {
                let Mapping { allocation, pages } = self.worker.map(grid, address).ok_or(stray)?;
                let Allocation { start, storage, .. } = &**allocation;
                let Some(pages) = pages else {
                    return transfer.run_within(storage, *start, 0..storage.len(), lane, lanes);
                };
                // Pages are aligned in the address space, as accesses are, though the host's memory may start anywhere.
                let skew = *start as usize % Pages::SKEW;
                let number = ((address - start) as usize + skew) / Pages::BYTES;
                let range =
                    (number * Pages::BYTES).saturating_sub(skew)..storage.len().min((number + 1) * Pages::BYTES - skew);
                let mut shadow = pages.page(number).lock().unwrap_or_else(PoisonError::into_inner);
                let race = Some(race(&mut shadow, (number * Pages::BYTES).wrapping_sub(skew), 0));
                Transfer { race, ..transfer }.run_within(storage, *start, range, lane, lanes)
            }
        }
    }
}

impl Worker {
    #[inline]
    fn map(&mut self, grid: &Grid, address: u64) -> Option<&Mapping> {
        let holds = |Mapping { allocation, .. }: &Mapping| {
            address.wrapping_sub(allocation.start) < allocation.storage.len() as u64
                && !allocation.is_freed.load(Relaxed)
        };
        if let Some(index) = self.mappings.iter().position(holds) {
            return Some(&self.mappings[index]);
        }
        let allocation = grid.kernel.program.device.holder(address).filter(|found| found.storage.len() != 0)?;
        let pages = (grid.launch.checks.races && allocation.kind != memory::Kind::Constant).then(|| {
            let size = allocation.storage.len() + allocation.start as usize % Pages::SKEW;
            let mut shadows = grid.shadows.lock().unwrap_or_else(PoisonError::into_inner);
            shadows.entry(allocation.start).or_insert_with(|| Arc::new(Pages::new(size))).clone()
        });
        self.mappings.truncate(MAPPINGS - 1);
        self.mappings.insert(0, Mapping { allocation, pages });
        self.mappings.first()
    }
}

/// A result, or the lane that failed and why.
type Attempt<T> = std::result::Result<T, (usize, Problem)>;

/// A request, on its way into one storage.
struct Transfer<'a> {
    request: &'a Request<'a>,
    values: &'a mut [Row],
    checks_unwritten: bool,
    race: Option<Race<'a>>,
}

struct Race<'a> {
    shadow: &'a mut Shadow,
    /// The offset in the storage at which the shadow starts.
    start: usize,
    /// Lane 0's.
    mark: Mark,
    horizons: &'a [Horizons; WARP],
    /// What everyone knows of other blocks: everything, in memory that no other block can reach.
    device: Time,
}

impl Transfer<'_> {
    /// Serves the lanes that fall within a range of a storage, which `lane` must.
    #[inline]
    fn run_within(
        &mut self,
        storage: &Storage,
        start: u64,
        range: std::ops::Range<usize>,
        lane: usize,
        lanes: Mask,
    ) -> Attempt<(Mask, bool)> {
        let offsets = Row::from_fn(|lane| self.request.addresses[lane].wrapping_sub(start));
        let room = (range.len() + 1).saturating_sub(self.request.bytes) as u64;
        let group = lanes & offsets.lanes_where(|offset| offset.wrapping_sub(range.start as u64) < room);
        if !group.contains(lane) {
            let is_aligned = self.request.addresses[lane].is_multiple_of(self.request.bytes as u64);
            let is_inside = offsets[lane] < (storage.len() + 1).saturating_sub(self.request.bytes) as u64;
            return Err((lane, if is_inside && !is_aligned { Problem::Misaligned } else { Problem::OutOfBounds }));
        }
        self.run(storage, &offsets, group)
    }

    #[inline]
    fn run(&mut self, storage: &Storage, offsets: &Row, lanes: Mask) -> Attempt<(Mask, bool)> {
        if let Some(race) = &mut self.race {
            race.shadow.prepare(self.request.bytes);
        }
        let changed = match self.request.element.bytes() {
            1 => self.run_elements::<1>(storage, offsets, lanes),
            2 => self.run_elements::<2>(storage, offsets, lanes),
            4 => self.run_elements::<4>(storage, offsets, lanes),
            _ => self.run_elements::<8>(storage, offsets, lanes),
        };
        Ok((lanes, changed?))
    }

    fn run_elements<const N: usize>(&mut self, storage: &Storage, offsets: &Row, lanes: Mask) -> Attempt<bool> {
        let Request { bytes, kind, atomic, addresses, .. } = *self.request;
        let reads = !kind.writes() || atomic.is_some_and(|atomic| atomic.kind != AtomicKind::Exchange);
        let checks_unwritten = self.checks_unwritten && reads && storage.has_unwritten();
        let mut has_changed = kind.writes() && atomic.is_none();
        let is_wide = N == 8 && bytes == 16 && kind.is_strong();
        let _alone = is_wide.then(|| WIDE.lock());
        for lane in lanes.iter() {
            let offset = offsets[lane] as usize;
            let elements = || (offset..offset + bytes).step_by(N);
            if addresses[lane] as usize & (bytes - 1) != 0 {
                return Err((lane, Problem::Misaligned));
            }
            if let Some(Race { shadow, start, mark, horizons, device }) = &mut self.race {
                let mark = Mark { thread: mark.thread + lane as u16, ..*mark };
                let horizons = Horizons { device: horizons[lane].device | *device, ..horizons[lane] };
                let is_there =
                    |(offset, row): (usize, &Row)| (storage.load::<N>(offset) ^ row[lane]) << (64 - 8 * N) == 0;
                let changes_nothing = || atomic.is_none() && elements().zip(&*self.values).all(is_there);
                let checked = match offset.wrapping_sub(*start) {
                    offset if kind.writes() => shadow.write(offset, bytes, mark, &horizons, changes_nothing),
                    offset => shadow.read(offset, bytes, mark, &horizons),
                };
                checked.map_err(|other| (lane, Problem::Race(other)))?;
            }
            // Compilers copy padding along with its neighbours, so one written byte is enough.
            if checks_unwritten && !elements().any(|offset| storage.is_written::<N>(offset)) {
                return Err((lane, Problem::Uninitialized));
            }
            if is_wide && atomic.is_some() {
                has_changed |= self.exchange_wide(storage, offset, lane);
            } else if let Some(atomic) = atomic {
                let (b, c) = (self.values[0][lane], self.values[1][lane]);
                let (old, changed) = storage.update::<N>(offset, |old| (atomic.update)(old, b, c));
                (self.values[0][lane], has_changed) = (old, has_changed | changed);
            } else if kind.writes() {
                self.values
                    .iter()
                    .enumerate()
                    .for_each(|(index, row)| storage.store::<N>(offset + index * N, row[lane]));
            } else {
                self.values
                    .iter_mut()
                    .enumerate()
                    .for_each(|(index, row)| row[lane] = storage.load::<N>(offset + index * N));
            }
        }
        Ok(has_changed)
    }

    /// An exchange or a compare-and-swap of 128 bits. Says whether memory changed.
    fn exchange_wide(&mut self, storage: &Storage, offset: usize, lane: usize) -> bool {
        let [b, c] = [0, 2].map(|row| [self.values[row][lane], self.values[row + 1][lane]]);
        let old = [0, 8].map(|step| storage.load::<8>(offset + step));
        let new = match self.request.kind {
            Kind::CompareAndSwap if old == b => c,
            Kind::CompareAndSwap => old,
            _ => b,
        };
        for half in 0..2 {
            storage.store::<8>(offset + half * 8, new[half]);
            self.values[half][lane] = old[half];
        }
        old != new
    }
}
