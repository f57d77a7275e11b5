//! Dead store elimination. Copies and fills count as stores.
//!
//! A store goes if it writes what is there already, or if every path from it overwrites all its bytes, or ends the
//! life of their slot, before anything may read them. A barrier reads all that other threads can see. A copy or a fill
//! whose ends are overwritten is made shorter.

use raddle_analysis::{Aliases, Base, Cfg, keeps_type};
use raddle_base::{Result, Table, View};
use raddle_ir::{Block, Builder, Effects, Flags, Function, Opcode, OpcodeSet, Type, Value};
use smallvec::SmallVec;

use super::families::{Families, Traits};
use super::spans::{Budget, Extent, Listing, Operation, Span};
use crate::manager::pass::Context;

pub const STORES: OpcodeSet = OpcodeSet::of(&[Opcode::Store, Opcode::MemCpy, Opcode::MemMove, Opcode::MemSet]);

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let has_slots = function.has_any(&const { OpcodeSet::of(&[Opcode::Alloca]) });
    let mut changed = has_slots && remove_never_read(function, context);
    let stores = function.view(&STORES);
    if !has_slots && stores.count() < 2 && !stores.iter().any(|store| restores(function, store)) {
        return Ok(changed);
    }
    let cfg = context.analysis::<Cfg>(function);
    let listing = Listing::new(function, cfg.order().iter().copied());
    let overlapping = overlapping_writes(&listing);
    let visits = Table::filled(function.block_count(), 0);
    let mut paths = Paths { cfg: &cfg, listing, budget: Budget::FULL, visits, search: 0, pending: Vec::new() };
    let aliases = context.aliases(function);
    let places = Vec::from_iter((0..paths.listing.operations.len()).filter(|&place| {
        let operation = &paths.listing.operations[place];
        operation.writes.is_some() && stores.contains(operation.value)
    }));

    // These go first: one that stays only because it is redundant must not be the reason that another goes.
    for &place in &places {
        let store = paths.listing.operations[place].value;
        if stores_nothing(function, store)
            || (overlapping.contains(store) || restores(function, store))
                && paths.is_redundant(function, &aliases, place)
        {
            paths.remove(function, place);
            changed = true;
        }
    }
    for &place in &places {
        let Operation { value, writes: Some(span), .. } = paths.listing.operations[place] else { continue };
        if overlapping.contains(value) || paths.is_in_slot(function, span) {
            match paths.live_part(function, &aliases, place) {
                Some(live) => changed |= paths.trim(function, place, live),
                None => {
                    paths.remove(function, place);
                    changed = true;
                }
            }
        }
    }
    Ok(changed)
}

/// Removes the writes to slots that nothing reads, wherever they point within them.
fn remove_never_read(function: &mut Function, context: &Context) -> bool {
    let families = Families::new(function, context.symbols);
    let is_unread = |&store: &Value| {
        let traits = families.traits(function.operand(store, 0));
        traits.starts_only(Traits::SLOT)
            && !traits.intersects(Traits::READ | Traits::ESCAPES)
            && function.inst(store).access().is_plain()
    };
    let unread = Vec::from_iter(function.view(&STORES).iter().filter(is_unread));
    unread.iter().for_each(|&store| function.remove(store));
    !unread.is_empty()
}

/// Whether it stores the result of a load, or no defined value: only then can it be redundant all alone.
fn restores(function: &Function, store: Value) -> bool {
    function.opcode(function.operand(store, 1)) == Opcode::Load || stores_nothing(function, store)
}

/// Whatever is in memory will do for an undefined value.
fn stores_nothing(function: &Function, store: Value) -> bool {
    matches!(function.opcode(store), Opcode::Store | Opcode::MemSet)
        && function.is_undefined(function.operand(store, 1))
}

/// The writes that certainly share a byte with another.
fn overlapping_writes(listing: &Listing) -> View<Value> {
    let mut writes = Vec::from_iter(listing.operations.iter().filter_map(|each| Some((each.writes?, each.value))));
    writes.sort_unstable();
    let mut overlapping = View::default();
    writes.into_iter().reduce(|furthest, next| {
        if !furthest.0.overlaps(next.0) {
            return next;
        }
        overlapping.insert(furthest.1);
        overlapping.insert(next.1);
        if next.0.end > furthest.0.end { next } else { furthest }
    });
    overlapping
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Backwards,
    Forwards,
    /// Around loops too, for an address that is the same in every iteration.
    Around,
}

/// What a search makes of one operation.
#[derive(PartialEq, Eq)]
enum Verdict {
    GoOn,
    /// This path is as the search hopes.
    Settled,
    Failed,
}

/// Searches the paths from and to a store.
struct Paths<'a> {
    cfg: &'a Cfg,
    listing: Listing,
    budget: Budget,
    /// For each block, the latest search that reached it.
    visits: Table<Block, u32>,
    search: u32,
    pending: Vec<Block>,
}

impl Paths<'_> {
    /// Whether the memory holds, on every path to a store, what that would put there.
    fn is_redundant(&mut self, function: &Function, aliases: &Aliases, place: usize) -> bool {
        let store = self.listing.operations[place];
        let Some(extent) = store.target(function) else { return false };
        let (opcode, value) = (function.opcode(store.value), function.operand(store.value, 1));
        let byte = repeated_byte(function, store.value);
        let judge = |other: &Operation, _| {
            let holds_it = match (other.reads, other.writes) {
                (Some(read), None) => opcode == Opcode::Store && read == extent.span && other.value == value,
                (None, Some(written)) if written.covers(extent.span) => {
                    let is_same = function.opcode(other.value) == opcode && function.operand(other.value, 1) == value;
                    is_same && written == extent.span || byte.is_some() && byte == repeated_byte(function, other.value)
                }
                _ => false,
            };
            match holds_it && keeps_type(function, other.value, store.value) {
                true => Verdict::Settled,
                false if other.may(Effects::WRITES, &extent, function, aliases) => Verdict::Failed,
                false => Verdict::GoOn,
            }
        };
        store.reads.is_none() && self.all(function, place, Direction::Backwards, false, judge)
    }

    /// The bytes of a store that may be read, if there are any.
    fn live_part(&mut self, function: &Function, aliases: &Aliases, place: usize) -> Option<Span> {
        let mut live = self.listing.operations[place].target(function).expect("a store with a span");
        let is_slot = self.is_in_slot(function, live.span);
        let is_fixed = is_slot && self.listing.streams.origin(live.span.stream).offset.terms.is_empty();
        let across = aliases.across_iterations();
        let (direction, aliases) = if is_fixed { (Direction::Around, &across) } else { (Direction::Forwards, aliases) };
        let mut overwritten = SmallVec::<[Span; 4]>::new();
        let judge = |other: &Operation, is_certain: bool| {
            // The thread may end at a side effect, and then all but its stack is there for others to see.
            if !is_slot && other.effects.contains(Effects::SIDE_EFFECT)
                || other.may(Effects::READS, &live, function, aliases)
            {
                return Verdict::Failed;
            }
            match other.writes.filter(|written| written.overlaps(live.span)) {
                Some(written) if written.covers(live.span) => Verdict::Settled,
                Some(written) if is_certain => {
                    overwritten.push(written);
                    cut_ends(&mut live, &mut overwritten)
                }
                _ => Verdict::GoOn,
            }
        };
        (!self.all(function, place, direction, is_slot, judge)).then_some(live.span)
    }

    /// Whether `judge` settles every path from the operation at `place`. It is told if an operation is on all paths.
    fn all(
        &mut self,
        function: &Function,
        place: usize,
        direction: Direction,
        may_end: bool,
        mut judge: impl FnMut(&Operation, bool) -> Verdict,
    ) -> bool {
        let is_backwards = direction == Direction::Backwards;
        let mut block = function.block_of(self.listing.operations[place].value).expect("a store stands in a block");
        let whole = self.listing.range(block);
        let (mut range, mut is_first) = (if is_backwards { whole.start..place } else { place + 1..whole.end }, true);
        self.search += 1;
        self.pending.clear();
        self.budget.renew();
        loop {
            let mut verdict = Verdict::GoOn;
            while verdict == Verdict::GoOn
                && let Some(place) = if is_backwards { range.next_back() } else { range.next() }
            {
                let operation = &self.listing.operations[place];
                verdict = if self.budget.step() { judge(operation, is_first) } else { Verdict::Failed };
            }
            if verdict == Verdict::Failed
                || verdict == Verdict::GoOn && !self.leave(function, block, direction, may_end)
            {
                return false;
            }
            let Some(next) = self.pending.pop() else { return true };
            (block, range, is_first) = (next, self.listing.range(next), false);
        }
    }

    /// Notes the blocks that the search goes on to, unless it cannot go on.
    fn leave(&mut self, function: &Function, block: Block, direction: Direction, may_end: bool) -> bool {
        let cfg = self.cfg;
        let next = if direction == Direction::Backwards { cfg.predecessors(block) } else { function.successors(block) };
        (may_end || !next.is_empty())
            && next.iter().all(|&next| {
                if std::mem::replace(&mut self.visits[next], self.search) != self.search {
                    self.pending.push(next);
                }
                // Beyond a back edge, the same names stand for other addresses.
                self.budget.step()
                    && match direction {
                        Direction::Backwards => cfg.rank(next) < cfg.rank(block),
                        Direction::Forwards => cfg.rank(next) > cfg.rank(block),
                        Direction::Around => true,
                    }
            })
    }

    fn is_in_slot(&self, function: &Function, span: Span) -> bool {
        matches!(self.listing.streams.origin(span.stream).base, Base::Value(base) if function.opcode(base) == Opcode::Alloca)
    }

    fn remove(&mut self, function: &mut Function, place: usize) {
        function.remove(std::mem::replace(&mut self.listing.operations[place], Operation::GONE).value);
    }

    /// Shortens a copy or a fill to about its `live` part: it keeps its alignment, and so its wide accesses.
    fn trim(&mut self, function: &mut Function, place: usize, live: Span) -> bool {
        let Operation { value, writes: Some(whole), .. } = self.listing.operations[place] else { return false };
        let inst = function.inst(value);
        let unit = u64::from(inst.access().align().min(16));
        let skipped = live.start.abs_diff(whole.start) / unit * unit;
        let length = live.end.abs_diff(whole.start).next_multiple_of(unit).min(whole.size()) - skipped;
        if inst.opcode == Opcode::Store || length == whole.size() {
            return false;
        }
        let mut builder = Builder::before(function, value);
        for index in 0..if inst.opcode == Opcode::MemSet { 1 } else { 2 } {
            let pointer = builder.operand(value, index);
            let pointer = builder.offset(pointer, skipped as i64, Flags::INBOUNDS);
            builder.set_operand(value, index, pointer);
        }
        let length = function.constant(Type::I64, length.into());
        function.set_operand(value, 2, length);
        function.set_inst(value, inst.with_immediate(inst.access().at_offset(skipped).without_tag()));
        self.listing.operations[place] = self.listing.streams.operation(function, value);
        true
    }
}

/// Takes the `overwritten` spans off both ends of what is `live`, and keeps those that still lie within it.
fn cut_ends(live: &mut Extent, overwritten: &mut SmallVec<[Span; 4]>) -> Verdict {
    const MAX_HOLES: usize = 32;
    let span = &mut live.span;
    while let Some(index) = overwritten.iter().position(|hole| hole.start <= span.start || hole.end >= span.end) {
        let hole = overwritten.swap_remove(index);
        match hole.start <= span.start {
            true => span.start = span.start.max(hole.end),
            false => span.end = span.end.min(hole.start),
        }
    }
    overwritten.truncate(MAX_HOLES);
    if span.start < span.end { Verdict::GoOn } else { Verdict::Settled }
}

/// The constant that a store or a fill puts in each of its bytes.
fn repeated_byte(function: &Function, store: Value) -> Option<u8> {
    let value = function.operand(store, 1);
    let (bits, ty) = (function.as_constant(value)?, function.ty(value));
    let repeated = (u128::MAX / 0xff * (bits & 0xff)) & ty.mask();
    (ty.bits().is_multiple_of(8) && bits == repeated).then_some(bits as u8)
}
