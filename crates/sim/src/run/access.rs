//! Loads, stores and atomics: where a warp's addresses lead, and the checks on the way.

use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::{Arc, PoisonError};

use super::diagnosis::Problem;
use super::execute::Runner;
use super::transfer::{Attempt, Served, Transfer};
use super::{Grid, Result, Worker};
use crate::Checks;
use crate::code::{Access, Action, Address, Atomic, AtomicKind, Idiom, Pc};
use crate::lanes::{Mask, Row, WARP};
use crate::memory::{self, Allocation, space_of, variable_at, window};
use crate::race::{Horizons, Kind, Mark, Pages, Visit};
use crate::types::{Class, Space, Type};

/// A worker remembers so many allocations.
const MAPPINGS: usize = 16;
/// What the race check may take of the host's memory.
pub(super) const MAX_SHADOW_BYTES: u64 = 8 << 30;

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
const READS_BEFORE_SWAP: [Kind; 2] = [Kind::ReadBeforeSwap, Kind::StrongRead];
const WRITES: [Kind; 2] = [Kind::Write, Kind::StrongWrite];

impl Runner<'_> {
    #[inline(always)]
    pub fn load(&mut self, access: &Access, lanes: Mask) -> Result<()> {
        let (addresses, mut values) = (self.addresses(&access.address), self.scratch(access.values.len()));
        let kinds = if self.grid.code.origins[self.strand.pc].precedes_swap { READS_BEFORE_SWAP } else { READS };
        self.transfer(&Request::new(access, kinds, &addresses), lanes, &mut values[..access.values.len()])?;
        self.deliver(access, &mut values, lanes);
        self.worker.scratch = values;
        Ok(())
    }

    #[inline(always)]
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

    /// It may land at any moment from now on, so it is checked now as well as when it does.
    pub fn store_later(&mut self, access: &Access, lanes: Mask) -> Result<()> {
        let addresses = self.addresses(&access.address);
        self.move_values(&Request::new(access, WRITES, &addresses), lanes, &mut [])?;
        let values = access.values.iter().map(|&slot| *self.frame().get(slot)).collect();
        self.warp.late_stores.push(LateStore { pc: self.strand.pc, lanes, addresses, values, ages: [0; WARP] });
        Ok(())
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

    #[inline(always)]
    fn addresses(&mut self, address: &Address) -> Row {
        let (frame, window) = (self.frame(), window(address.space));
        let (base, kept) = (frame.get(address.base), if address.is_narrow { u32::MAX.into() } else { u64::MAX });
        Row::from_fn(|lane| (base[lane].wrapping_add_signed(address.offset) & kept).wrapping_add(window))
    }

    #[inline(always)]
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

    /// Moves values between rows and memory, one stretch of memory at a time. With no rows it only checks.
    pub fn move_values(&mut self, request: &Request, lanes: Mask, values: &mut [Row]) -> Result<()> {
        let (mut rest, mut has_changed, mut is_private) = (lanes, false, true);
        while let Some(lane) = rest.first() {
            let served = self.serve(lane, request, rest, values);
            let served = served.map_err(|(lane, problem)| self.diagnose(request, lane, problem))?;
            if matches!(space_of(request.addresses[lane]), Space::Global | Space::Shared) {
                if !matches!(self.idiom(), Some(Idiom::Speculated | Idiom::MergedTail)) {
                    self.strand.trail.note_access(self.strand.path().collect(), lane);
                }
                (has_changed, is_private) = (has_changed | served.may_have_changed_memory, false);
            }
            rest -= served.lanes;
        }
        if has_changed {
            self.note_change();
        }
        if !is_private && (request.kind == Kind::StrongRead || request.atomic.is_some()) {
            self.acquire(lanes, has_changed);
        }
        Ok(())
    }

    #[inline]
    fn idiom(&self) -> Option<Idiom> {
        self.grid.code.origins[self.strand.pc].idiom
    }

    fn acquire(&mut self, lanes: Mask, has_changed: bool) {
        self.note_look(!has_changed);
        std::sync::atomic::fence(Acquire);
        let news = Horizons { warp: 0, block: self.block.released, device: self.grid.released.load(Relaxed) };
        if news.block | news.device != 0 {
            self.block.now = self.block.now.max(news.device.saturating_add(1));
            self.warp.knowledge.tell(lanes, self.warp.live, news);
        }
    }

    /// Serves `lane`, which is the first of `lanes`, and the others whose addresses lie in the same stretch of memory.
    fn serve(&mut self, lane: usize, request: &Request, lanes: Mask, values: &mut [Row]) -> Attempt<Served> {
        let (grid, address, stray) = (self.grid, request.addresses[lane], (lane, Problem::OutOfBounds));
        let space = space_of(address);
        match (request.space, space) {
            (_, Space::Constant | Space::Parameter) if request.kind.writes() => return Err((lane, Problem::ReadOnly)),
            (_, Space::Local) if request.atomic.is_some() => return Err((lane, Problem::Private)),
            (Space::Generic, _) | (Space::Global, Space::Constant | Space::Parameter) => {}
            (named, actual) if named == actual => {}
            _ => return Err((lane, Problem::WrongSpace)),
        }
        let checks = match (self.idiom(), space) {
            (Some(Idiom::Speculated), _) | (Some(Idiom::Carried | Idiom::CopiedByte), Space::Local) => Checks::NONE,
            _ => grid.launch.checks,
        };
        let is_announcement = values.is_empty();
        let transfer = Transfer {
            request,
            storage: &grid.parameters,
            values,
            checks_unwritten: checks.uninitialized,
            may_read_padding: self.idiom() == Some(Idiom::CopiedByte),
            race: None,
        };
        let visit = Visit {
            mark: Mark::new(request.kind, self.block.number, self.warp.thread(0), self.block.now, self.strand.pc),
            knowledge: &self.warp.knowledge,
            echoes: &mut self.block.echoes,
            addresses: request.addresses,
            is_within_block: space == Space::Shared,
            is_announcement,
            start: 0,
        };
        match space {
            Space::Parameter => transfer.run_within(window(space), 0..grid.parameters.len(), lanes),
            Space::Local => {
                let (stack, mut offsets) = (&self.warp.stack, Row::ZERO);
                let lanes = lanes.filter(|lane| space_of(request.addresses[lane]) == Space::Local);
                for lane in lanes.iter() {
                    offsets[lane] = stack
                        .locate(lane, request.addresses[lane], request.bytes)
                        .ok_or((lane, Problem::OutOfBounds))?;
                }
                Transfer { storage: &stack.storage, ..transfer }.run(&offsets, lanes)
            }
            Space::Shared => {
                let (index, offset) = variable_at(address);
                let (storage, shadow) = self.block.shared.get_mut(index).ok_or(stray)?;
                let transfer = Transfer { storage, race: checks.races.then_some((shadow, visit)), ..transfer };
                transfer.run_within(address.wrapping_sub(offset), 0..storage.len(), lanes)
            }
            _ => {
                let Mapping { allocation, pages } = self.worker.map(grid, address).ok_or(stray)?;
                let transfer = Transfer { storage: &allocation.storage, ..transfer };
                let Some(pages) = pages.as_ref().filter(|_| checks.races) else {
                    return transfer.run_within(allocation.start, 0..allocation.storage.len(), lanes);
                };
                let (shadow, start, range) = pages.page((address - allocation.start) as usize);
                let shadow = &mut *shadow.lock().unwrap_or_else(PoisonError::into_inner);
                let before = shadow.bytes();
                let transfer = Transfer { race: Some((shadow, Visit { start, ..visit })), ..transfer };
                let served = transfer.run_within(allocation.start, range, lanes);
                match shadow.bytes() - before {
                    growth @ 1.. if grid.shadow_bytes.fetch_add(growth, Relaxed) > MAX_SHADOW_BYTES => {
                        Err((lane, Problem::TooMuchToCheck))
                    }
                    _ => served,
                }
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
            let mut shadows = grid.shadows.lock().unwrap_or_else(PoisonError::into_inner);
            let pages = || Arc::new(Pages::new(allocation.start, allocation.storage.len()));
            shadows.entry(allocation.start).or_insert_with(pages).clone()
        });
        self.mappings.truncate(MAPPINGS - 1);
        self.mappings.insert(0, Mapping { allocation, pages });
        self.mappings.first()
    }
}
