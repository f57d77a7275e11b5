//! Lets a phi share its registers with the values that it receives, so that most of its moves vanish.
//!
//! A phi has two names: the *inbox* that each predecessor writes just before its branch, and the phi itself, which its
//! block starts by copying from there. That is correct on any graph, with no block on a critical edge. A move goes
//! when its two names become one *home*, and they may unless they hold different values at some point of the text.

use raddle_analysis::Cfg;
use raddle_base::{Groups, Id, Table};
use raddle_ir::{Block, Function, Opcode, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::plan::{Plan, Step};
use crate::registers::{Class, parts};

raddle_base::id!(
    /// An inbox, a phi or a value that a phi receives. One name of each home stands for it.
    pub(super) Name, "name"
);

/// The steps of work that each instruction pays for. Past them, moves stay.
const STEPS_PER_INSTRUCTION: usize = 24;
/// A value that lives through more blocks keeps its own registers.
const MAX_SEGMENTS: usize = 1 << 10;

/// Who shares registers with whom.
#[derive(Default)]
pub(super) struct Homes {
    /// For each name, the one that stands for its home. The inboxes come first, in the order of the plan's phis.
    pub leaders: Table<Name, Name>,
    /// The type of each name.
    pub types: Table<Name, Type>,
    names: Table<Value, Name>,
}

impl Homes {
    /// The homes for a plan whose blocks are written in `order`.
    pub fn new(function: &Function, plan: &Plan, cfg: &Cfg, order: &[Block]) -> Self {
        if plan.phis.is_empty() {
            return Self::default();
        }
        let mut coalescer = Coalescer::new(function, plan, cfg, order);
        let inboxes = Vec::from_iter(plan.phis.iter().map(|&phi| coalescer.inbox(phi)));
        let mut moves = Vec::from_iter(plan.transfers.iter().map(|&(from, (index, received))| {
            let (inbox, value) = (inboxes[index as usize], coalescer.original(received));
            let end = coalescer.spans[from].end;
            let is_forward =
                function.block_of(plan.phis[index as usize]).is_some_and(|to| coalescer.spans[to].start >= end);
            coalescer.ranges[inbox].push(Segment { start: end - 1, end, value });
            (is_forward, end, inbox, value)
        }));
        for (&inbox, &phi) in inboxes.iter().zip(&plan.phis) {
            coalescer.ranges[inbox].sort_unstable_by_key(|segment| segment.start);
            let own = coalescer.name(phi);
            coalescer.merge(inbox, own);
        }
        // The moves on back edges run most often, so they choose first.
        moves.sort_unstable();
        for (_, _, inbox, value) in moves {
            if coalescer.can_write(value, coalescer.homes.types[inbox]) {
                let source = coalescer.name(value);
                coalescer.merge(inbox, source);
            }
        }
        for name in coalescer.homes.leaders.ids() {
            coalescer.homes.leaders[name] = coalescer.leader(name);
        }
        coalescer.homes
    }

    /// The name of a phi, or of a value that is to be computed straight into a home.
    #[inline]
    pub fn name(&self, value: Value) -> Option<Name> {
        self.names.get(value)?.some()
    }
}

/// From `start` to just before `end`, a register holds `value`. An instruction reads before its point, and writes at it.
#[derive(Clone, Copy)]
struct Segment {
    start: u32,
    end: u32,
    value: Value,
}

/// Segments in order, that do not overlap.
type Range = SmallVec<[Segment; 2]>;

struct Coalescer<'a> {
    function: &'a Function,
    plan: &'a Plan,
    cfg: &'a Cfg,
    homes: Homes,
    /// For each leader, where its home is in use.
    ranges: Table<Name, Range>,
    /// The points of a block. Its phis take their values at the first, and it fills inboxes at the last.
    spans: Table<Block, std::ops::Range<u32>>,
    points: Table<Value, u32>,
    readers: Groups<Value, Value>,
    /// The last value that was found to be live on entry to each block.
    live_in: Table<Block, Value>,
    budget: usize,
}

impl<'a> Coalescer<'a> {
    fn new(function: &'a Function, plan: &'a Plan, cfg: &'a Cfg, order: &[Block]) -> Self {
        let mut spans = Table::filled(function.block_count(), 0..0);
        let (mut points, mut point) = (Table::filled(function.value_count(), 0), 0);
        for &block in order {
            let start = point;
            for value in function.insts(block) {
                point += u32::from(function.opcode(value) != Opcode::Phi);
                points[value] = point;
            }
            point += 1;
            // A branch reads its condition after the moves.
            points[function.terminator(block)] = point;
            spans[block] = start..point;
        }
        Self {
            function,
            plan,
            cfg,
            homes: Homes { names: Table::filled(function.value_count(), Name::NONE), ..Homes::default() },
            ranges: Table::new(),
            spans,
            points,
            readers: Groups::new(function.value_count(), &plan.reads),
            live_in: Table::filled(function.block_count(), Value::NONE),
            budget: (point as usize + plan.transfers.len() + 64) * STEPS_PER_INSTRUCTION,
        }
    }

    fn inbox(&mut self, phi: Value) -> Name {
        let start = self.points[phi];
        self.add(self.function.ty(phi), smallvec![Segment { start, end: start + 1, value: phi }])
    }

    fn add(&mut self, ty: Type, range: Range) -> Name {
        self.homes.types.push(ty);
        self.homes.leaders.push(Name::new(self.ranges.len()));
        self.ranges.push(range)
    }

    /// The value whose registers `value` is in.
    fn original(&self, mut value: Value) -> Value {
        for _ in 0..4 {
            if matches!(self.plan.steps[value], Step::Alias) {
                value = self.function.operand(value, 0);
            }
        }
        value
    }

    /// Whether the code for `value` can put it in given registers of type `ty`, once it has read its operands.
    fn can_write(&self, value: Value, ty: Type) -> bool {
        let own = self.function.ty(value);
        let is_one_register = parts(own).or(parts(ty)).is_none() && Class::of(own) == Class::of(ty);
        match self.plan.steps[value] {
            Step::Phi(_) => own == ty || is_one_register,
            Step::Rule(_) => is_one_register,
            Step::Own => is_one_register && self.function.opcode(value) == Opcode::Load,
            _ => false,
        }
    }

    fn name(&mut self, value: Value) -> Name {
        if self.homes.names[value] == Name::NONE {
            let everywhere = || smallvec![Segment { start: 0, end: u32::MAX, value }];
            let range = self.live_range(value).unwrap_or_else(everywhere);
            self.homes.names[value] = self.add(self.function.ty(value), range);
        }
        self.homes.names[value]
    }

    /// The paths from a value's definition to the instructions that read its registers.
    fn live_range(&mut self, value: Value) -> Option<Range> {
        let (function, definition) = (self.function, self.points[value]);
        let home = function.block_of(value)?;
        // Each is a block, and a point that the value must live to.
        let mut pending = SmallVec::<[_; 8]>::new();
        let mut holders: SmallVec<[_; 4]> = smallvec![value];
        while let Some(holder) = holders.pop() {
            for &reader in self.readers.get(holder) {
                if function.opcode(reader) == Opcode::Phi {
                    self.budget = self.budget.checked_sub(function.targets(reader).len() / 2)?;
                    let edges =
                        function.incoming(reader).filter(|&(from, sent)| sent == holder && self.cfg.is_reachable(from));
                    pending.extend(edges.map(|(from, _)| (from, self.spans[from].end)));
                } else {
                    pending.push((function.block_of(reader)?, self.points[reader]));
                    holders.extend(self.plan.may_share_registers(function, reader).then_some(reader));
                }
                self.budget = self.budget.checked_sub(1)?;
            }
        }
        let mut segments: Range = smallvec![Segment { start: definition, end: definition + 1, value }];
        while let Some((block, end)) = pending.pop() {
            self.budget = self.budget.checked_sub(1).filter(|_| segments.len() < MAX_SEGMENTS)?;
            segments.push(Segment {
                start: if block == home { definition } else { self.spans[block].start },
                end,
                value,
            });
            if block != home && std::mem::replace(&mut self.live_in[block], value) != value {
                pending.extend(self.cfg.predecessors(block).iter().map(|&from| (from, self.spans[from].end)));
            }
        }
        segments.sort_unstable_by_key(|segment| segment.start);
        segments.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            last.end = if touches { last.end.max(next.end) } else { last.end };
            touches
        });
        Some(segments)
    }

    fn leader(&mut self, mut name: Name) -> Name {
        let leaders = &mut self.homes.leaders;
        while leaders[name] != name {
            leaders[name] = leaders[leaders[name]];
            name = leaders[name];
        }
        name
    }

    /// Makes one home of two, if they never hold different values at once.
    fn merge(&mut self, a: Name, b: Name) {
        let (a, b) = (self.leader(a), self.leader(b));
        let (small, large) = if self.ranges[a].len() < self.ranges[b].len() { (a, b) } else { (b, a) };
        if a == b || self.budget < self.ranges[small].len() {
            return;
        }
        self.budget -= self.ranges[small].len();
        let clashes = |segment: &Segment| {
            let others = &self.ranges[large];
            others[overlapping(others, segment)].iter().any(|other| other.value != segment.value)
        };
        if self.ranges[small].iter().any(clashes) {
            return;
        }
        for segment in std::mem::take(&mut self.ranges[small]) {
            let range = &mut self.ranges[large];
            let covered = overlapping(range, &segment);
            // Moving the later segments is cheap, but not free.
            self.budget = self.budget.saturating_sub((range.len() - covered.end) / 16);
            let joined = range.drain(covered.clone()).fold(segment, |joined, other| Segment {
                start: joined.start.min(other.start),
                end: joined.end.max(other.end),
                ..joined
            });
            range.insert(covered.start, joined);
        }
        self.homes.leaders[small] = large;
    }
}

/// The indices of the segments that share a point with `segment`.
fn overlapping(range: &[Segment], segment: &Segment) -> std::ops::Range<usize> {
    range.partition_point(|other| other.end <= segment.start)..range.partition_point(|other| other.start < segment.end)
}
