//! Merges neighbouring loads, and neighbouring stores, into wide ones.
//!
//! ```text
//! a = load float, p, align 8          v = load <2 x float>, p, align 8
//! b = load float, p + 4         =>    a = v[0], b = v[1]
//! ```
//!
//! A wide access faults unless it is aligned to its size, so a [stream](super::spans) is cut into *windows* at the
//! addresses that are proven to be aligned, and only accesses within one window are merged. Loads meet at the first
//! of them and stores at the last, so each must be free to pass the operations in between.
//!
//! The pass works on *stretches*: parts of a block in which, if one instruction runs, all do. So no access is added
//! to any path, and the alignment that one access promises holds for all of its stream.

use raddle_analysis::{Aliases, Base, Ranges};
use raddle_base::Result;
use raddle_ir::{Access, AddressSpace, Builder, Effects, Flags, Function, Opcode, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::spans::{ACCESS, Operation, Span, Stream, Streams, may_stop};
use super::{alignment, mention};
use crate::manager::pass::Context;

/// How many memory operations an access may pass in one step. Further apart, its value would hold a register too long.
const REACH: usize = 128;

/// A load or a store that may be merged.
#[derive(Clone, Copy)]
struct Member {
    window: Window,
    /// Its place among the operations of the stretch.
    index: usize,
    span: Span,
    ty: Type,
}

/// What the members of one wide access have in common. Loads sort first: stores must see where those end up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Window {
    is_store: bool,
    stream: Stream,
    start: i64,
    space: AddressSpace,
    lane_bits: u32,
    /// The slot that must be aligned for it.
    slot: Option<Value>,
}

/// The alignment of a stream.
#[derive(Clone, Copy)]
struct Grid {
    align: u32,
    /// An offset that has this alignment.
    anchor: i64,
    /// The slot that must be given the alignment, if it is made use of.
    slot: Option<Value>,
}

impl Grid {
    /// The better of the two.
    fn or(self, other: Self) -> Self {
        if other.align > self.align { other } else { self }
    }

    fn align_at(self, offset: i64) -> u32 {
        1 << ((offset - self.anchor) | i64::from(self.align)).trailing_zeros()
    }
}

struct Vectorizer<'a, 'c> {
    function: &'a mut Function,
    context: &'a mut Context<'c>,
    aliases: Aliases<'c>,
    ranges: Option<Ranges>,
    widest: u32,
    streams: Streams,
    operations: Vec<Operation>,
    /// The bases that a remark has spoken of.
    explained: FxHashSet<Base>,
    changed: bool,
}

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let blocks = Vec::from_iter(function.blocks());
    let mut vectorizer = Vectorizer {
        aliases: context.aliases(function),
        ranges: None,
        widest: context.target.widest_access(),
        function,
        context,
        streams: Streams::default(),
        operations: Vec::new(),
        explained: FxHashSet::default(),
        changed: false,
    };
    let mut stretch = Vec::new();
    for block in blocks {
        let mut walk = vectorizer.function.walk(block);
        while let Some(value) = walk.next(vectorizer.function) {
            let function = &*vectorizer.function;
            if may_stop(function, value) || value == function.terminator(block) {
                vectorizer.stretch(&stretch);
                stretch.clear();
            } else if function.effects(value).intersects(ACCESS) {
                stretch.push(value);
            }
        }
    }
    Ok(vectorizer.changed)
}

impl Vectorizer<'_, '_> {
    fn stretch(&mut self, values: &[Value]) {
        let function = &*self.function;
        let count = |opcode| values.iter().filter(|&&value| function.opcode(value) == opcode).count();
        if count(Opcode::Load) < 2 && count(Opcode::Store) < 2 && !values.iter().any(|&value| is_split(function, value))
        {
            return;
        }
        self.operations.clear();
        self.operations.extend(values.iter().map(|&value| self.streams.operation(function, value)));
        let mut sides = Vec::with_capacity(values.len());
        for (index, operation) in self.operations.iter().enumerate() {
            sides.extend(operation.reads.map(|span| (span, false, index)));
            sides.extend(operation.writes.map(|span| (span, true, index)));
        }
        sides.sort_unstable();
        let mut members = Vec::new();
        for sides in sides.chunk_by(|a, b| a.0.stream == b.0.stream) {
            let grid = self.grid(sides);
            for &(span, is_store, index) in sides {
                self.realign(self.operations[index].value, is_store, span, grid);
                members.extend(self.member(span, is_store, index, grid));
            }
            self.explain_alignment(sides, grid);
        }
        members.sort_unstable_by_key(|member| (member.window, member.index));
        members
            .chunk_by(|a, b| a.window == b.window)
            .filter(|window| window.len() > 1)
            .for_each(|each| self.window(each));
    }

    /// The best alignment that a stream's accesses promise, that its address proves, or that its slot can be given.
    fn grid(&mut self, sides: &[(Span, bool, usize)]) -> Grid {
        let (function, symbols) = (&*self.function, self.context.symbols);
        let origin = self.streams.origin(sides[0].0.stream);
        let mut best = Grid { align: alignment::of_address(function, symbols, origin), anchor: 0, slot: None };
        for &(span, is_store, index) in sides {
            let align = promised(function, self.operations[index].value, is_store);
            best = best.or(Grid { align, anchor: span.start, slot: None });
        }
        if let Base::Value(slot) = origin.base
            && function.opcode(slot) == Opcode::Alloca
        {
            best = best.or(Grid { align: alignment::of_offset(function, &origin.offset), anchor: 0, slot: Some(slot) });
        }
        // Ranges see through phis, at the price of a look at the whole function.
        let is_computed = |value| matches!(function.opcode(value), Opcode::Phi | Opcode::Select | Opcode::IntToPtr);
        let has_hope = match origin.base {
            Base::Value(value) if is_computed(value) => true,
            base => alignment::of_base(function, symbols, base).min(self.widest) > best.align,
        };
        if has_hope && best.align < self.widest && sides.len() > 1 {
            let (span, is_store, index) = sides[0];
            let value = self.operations[index].value;
            let pointer = function.operand(value, is_source(function, value, is_store).into());
            if let Some(known) = self.ranges.get_or_insert_with(|| self.context.ranges(function)).of(pointer) {
                let align = 1 << (known.zeros | known.ones).trailing_ones().min(self.widest.ilog2());
                best = best.or(Grid { align, anchor: span.start - (known.ones % u64::from(align)) as i64, slot: None });
            }
        }
        Grid { align: best.align.min(self.widest), ..best }
    }

    /// Tells an access that the back end would split how well it is really aligned.
    fn realign(&mut self, value: Value, is_store: bool, span: Span, grid: Grid) {
        let align = grid.align_at(span.start).min(1 << span.size().clamp(1, self.widest.into()).ilog2());
        if align > promised(self.function, value, is_store) {
            let inst = self.function.inst(value);
            let access = match is_source(self.function, value, is_store) {
                true => inst.access().with_source_align(align),
                false => inst.access().with_align(align),
            };
            self.function.set_inst(value, inst.with_immediate(access));
            grid.slot.into_iter().for_each(|slot| alignment::raise(self.function, slot, align));
            self.changed = true;
        }
    }

    fn member(&self, span: Span, is_store: bool, index: usize, grid: Grid) -> Option<Member> {
        let inst = self.function.inst(self.operations[index].value);
        let ty = match inst.opcode {
            Opcode::Load => inst.ty,
            Opcode::Store => self.function.ty(inst.args[1]),
            _ => return None,
        };
        let (lane_bits, space) = (ty.element().bits(), self.function.ty(inst.args[0]).space()?);
        let start = span.start - (span.start - grid.anchor).rem_euclid(grid.align.into());
        let fits = span.size() < grid.align.into() && span.end <= start + i64::from(grid.align);
        let window = Window { is_store, stream: span.stream, start, space, lane_bits, slot: grid.slot };
        (fits && matches!(lane_bits, 8 | 16 | 32 | 64)).then_some(Member { window, index, span, ty })
    }

    /// Goes through a window's members in the order in which they run, and gathers those that can meet.
    fn window(&mut self, members: &[Member]) {
        let mut group = SmallVec::<[Member; 16]>::new();
        for member in members {
            if !group.is_empty() && !self.can_join(&group, member) {
                self.merge_group(&mut group);
                group.clear();
            }
            group.push(*member);
        }
        self.merge_group(&mut group);
    }

    fn can_join(&mut self, group: &[Member], member: &Member) -> bool {
        let (function, is_store) = (&*self.function, member.window.is_store);
        let (meeting, movers, conflicts) = match is_store {
            true => (group[group.len() - 1].index, group, ACCESS),
            false => (group[0].index, std::slice::from_ref(member), Effects::WRITES),
        };
        if member.index - meeting > REACH || group.iter().any(|other| other.span.overlaps(member.span)) {
            return false;
        }
        let blocker = movers.iter().find_map(|mover| {
            let own = &self.operations[mover.index];
            let extent = own.source(function).or(own.target(function))?;
            let mut passed = self.operations[meeting + 1..member.index].iter();
            passed.find(|operation| operation.may(conflicts, &extent, function, &self.aliases))
        });
        let Some(&Operation { value: blocker, reads, writes, .. }) = blocker else { return true };
        if [reads, writes].into_iter().flatten().all(|span| span.stream != member.span.stream) {
            self.explain(member.span.stream, member.index, |function| {
                format!(
                    "{} between them may touch the same memory: load first and store last, or in CUDA C++ declare the \
                     pointers `__restrict__`",
                    mention(function, blocker)
                )
            });
        }
        false
    }

    /// Merges each run of members that fills a power of two of bytes, and is aligned to it.
    fn merge_group(&mut self, group: &mut [Member]) {
        group.sort_unstable_by_key(|member| member.span);
        let mut rest = &group[..];
        while let Some(first) = rest.first() {
            let adjacent = 1 + rest.windows(2).take_while(|pair| pair[0].span.end == pair[1].span.start).count();
            let is_whole = |&count: &usize| {
                let size = rest[count - 1].span.end.abs_diff(first.span.start);
                size.is_power_of_two() && first.span.start.abs_diff(first.window.start).is_multiple_of(size)
            };
            let count = (2..=adjacent).rev().find(is_whole);
            count.into_iter().for_each(|count| self.merge(&rest[..count]));
            rest = &rest[count.unwrap_or(1)..];
        }
    }

    /// Replaces members that lie side by side with one access.
    fn merge(&mut self, run: &[Member]) {
        let (first, window) = (run[0], run[0].window);
        let span = Span { end: run[run.len() - 1].span.end, ..first.span };
        let by_place = run.iter().map(|member| (member.index, member.span.start));
        let (index, offset) = if window.is_store { by_place.max() } else { by_place.min() }.expect("a run has members");
        let values = SmallVec::<[Value; 16]>::from_iter(run.iter().map(|member| self.operations[member.index].value));
        values.iter().for_each(|&value| self.context.record(crate::Deed::Vectorized, self.function.origin(value)));
        let accesses = values.iter().map(|&value| self.function.inst(value).access());
        let access =
            accesses.reduce(Access::common).expect("a run has members").without_tag().with_align(span.size() as u32);
        let is_uniform = run.iter().all(|member| member.ty.element() == first.ty.element());
        let lane = if is_uniform { first.ty.element() } else { Type::int(window.lane_bits) };
        let ty = lane.vector(8 * span.size() as u32 / window.lane_bits);

        let mut builder = Builder::before(self.function, self.operations[index].value);
        let pointer = builder.operand(self.operations[index].value, 0);
        let pointer = builder.offset(pointer, span.start - offset, Flags::NONE);
        let wide = match window.is_store {
            true => merge_stores(builder, &values, ty, pointer, access),
            false => merge_loads(builder, &values, ty, pointer, access),
        };
        window.slot.into_iter().for_each(|slot| alignment::raise(self.function, slot, access.align()));
        let own = Operation { value: wide, ..self.operations[index] };
        run.iter().for_each(|member| self.operations[member.index] = Operation::GONE);
        self.operations[index] =
            Operation { reads: own.reads.and(Some(span)), writes: own.writes.and(Some(span)), ..own };
        self.changed = true;
    }

    /// Remarks on neighbours that only their alignment keeps apart.
    fn explain_alignment(&mut self, sides: &[(Span, bool, usize)], grid: Grid) {
        let is_pair = |pair: &&[(Span, bool, usize)]| {
            let size = pair[1].0.end.abs_diff(pair[0].0.start);
            pair[0].0.end == pair[1].0.start
                && pair[0].1 == pair[1].1
                && (u64::from(grid.align) + 1..=self.widest.into()).contains(&size)
        };
        if let Some(&[(span, _, index), _]) = sides.windows(2).find(is_pair) {
            self.explain(span.stream, index, |_| {
                format!(
                    "the address is only known to be aligned to {} bytes: if it always is to more, say so in CUDA C++ \
                     by a type such as `float4`",
                    grid.align
                )
            });
        }
    }

    /// Says once for each array in global memory why its accesses stay narrow. Elsewhere ptxas widens them itself.
    fn explain(&mut self, stream: Stream, index: usize, reason: impl FnOnce(&Function) -> String) {
        let (function, value) = (&*self.function, self.operations[index].value);
        if self.context.wants_remarks()
            && matches!(function.opcode(value), Opcode::Load | Opcode::Store)
            && function.ty(function.operand(value, 0)).space() == Some(AddressSpace::GLOBAL)
            && self.explained.insert(self.streams.origin(stream).base)
        {
            let name = function.opcode(value).name();
            let message =
                || format!("this {name} and its neighbour are not one wide {name}, since {}", reason(function));
            self.context.remark(function, function.origin(value), message);
        }
    }
}

/// Whether more alignment could save the back end from splitting the operation.
fn is_split(function: &Function, value: Value) -> bool {
    let inst = function.inst(value);
    match inst.opcode {
        Opcode::Load => inst.access().align() < inst.ty.store_size(),
        Opcode::Store => inst.access().align() < function.ty(inst.args[1]).store_size(),
        opcode => matches!(opcode, Opcode::MemCpy | Opcode::MemMove | Opcode::MemSet),
    }
}

fn is_source(function: &Function, value: Value, is_store: bool) -> bool {
    !is_store && function.opcode(value) != Opcode::Load
}

/// The alignment that an operation claims for what it writes, or for what it reads.
fn promised(function: &Function, value: Value, is_store: bool) -> u32 {
    let access = function.inst(value).access();
    if is_source(function, value, is_store) { access.source_align() } else { access.align() }
}

fn merge_loads(mut builder: Builder, loads: &[Value], ty: Type, pointer: Value, access: Access) -> Value {
    let wide = builder.load(ty, pointer, access);
    let mut numbers = 0..;
    let mut parts = SmallVec::<[Value; 16]>::new();
    for &load in loads {
        let own = builder.ty(load);
        let lanes = SmallVec::<[Value; 8]>::from_iter(numbers.by_ref().take(own.lanes() as usize).map(|number| {
            let lane = builder.lane(wide, number);
            builder.reinterpret(lane, own.element())
        }));
        parts.push(if own.is_vector() { builder.vector(own, &lanes) } else { lanes[0] });
    }
    loads.iter().zip(parts).for_each(|(&load, part)| builder.replace(load, part));
    wide
}

/// Each value keeps its own lanes: in one integer, a poison field would spoil its neighbours.
fn merge_stores(mut builder: Builder, stores: &[Value], ty: Type, pointer: Value, access: Access) -> Value {
    let mut lanes = SmallVec::<[Value; 16]>::new();
    for &store in stores {
        let value = builder.operand(store, 1);
        for number in 0..builder.ty(value).lanes() {
            let lane = if builder.ty(value).is_vector() { builder.lane(value, number) } else { value };
            lanes.push(builder.reinterpret(lane, ty.element()));
        }
    }
    let vector = builder.vector(ty, &lanes);
    let wide = builder.store(pointer, vector, access);
    stores.iter().for_each(|&store| builder.remove(store));
    wide
}
