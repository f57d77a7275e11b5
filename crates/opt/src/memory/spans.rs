//! Memory operations in the form that passes compare them in: as ranges of bytes in *streams*.
//!
//! A stream is all the addresses that differ from each other by a constant. Within one, a comparison of numbers says
//! whether two accesses overlap, or lie side by side. Alias analysis is asked only about different streams.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use raddle_analysis::{Aliases, LinearAddress, MemoryLocation};
use raddle_base::Table;
use raddle_ir::{Block, Effects, Function, Opcode, Value};
use rustc_hash::FxBuildHasher;

/// Reading and writing.
pub const ACCESS: Effects = Effects::READS.with(Effects::WRITES);
/// Offsets and lengths stay far below this, so that sums of a few cannot wrap.
const FAR: u64 = 1 << 48;

raddle_base::id!(
    /// The addresses that are a constant apart.
    pub Stream, "stream"
);

/// Some bytes of a stream.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Span {
    pub stream: Stream,
    pub start: i64,
    pub end: i64,
}

impl Span {
    pub fn size(self) -> u64 {
        self.end.abs_diff(self.start)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.stream == other.stream && self.start < other.end && other.start < self.end
    }

    pub fn covers(self, other: Self) -> bool {
        self.stream == other.stream && self.start <= other.start && other.end <= self.end
    }
}

/// One piece of memory, in both descriptions.
#[derive(Clone, Copy)]
pub struct Extent {
    pub span: Span,
    pub location: MemoryLocation,
}

/// An instruction that has to do with memory. Only a plain one of a known length has spans.
#[derive(Clone, Copy)]
pub struct Operation {
    pub value: Value,
    pub effects: Effects,
    pub reads: Option<Span>,
    pub writes: Option<Span>,
}

impl Operation {
    /// What is left of an operation that was removed.
    pub const GONE: Self = Self { value: Value::NONE, effects: Effects::NONE, reads: None, writes: None };

    pub fn source(&self, function: &Function) -> Option<Extent> {
        Some(Extent { span: self.reads?, location: MemoryLocation::read_by(function, self.value)? })
    }

    pub fn target(&self, function: &Function) -> Option<Extent> {
        Some(Extent { span: self.writes?, location: MemoryLocation::written_by(function, self.value)? })
    }

    /// Whether it may do any of `effects` to `extent`, whose stream must mean the same addresses at both places.
    pub fn may(&self, effects: Effects, extent: &Extent, function: &Function, aliases: &Aliases) -> bool {
        let mut in_doubt = Effects::NONE;
        for (effect, own) in [(Effects::READS, self.reads), (Effects::WRITES, self.writes)] {
            match own {
                _ if !(self.effects & effects).contains(effect) => {}
                Some(own) if own.overlaps(extent.span) => return true,
                Some(own) if own.stream == extent.span.stream => {}
                _ => in_doubt |= effect,
            }
        }
        in_doubt != Effects::NONE && aliases.mod_ref(function, self.value, &extent.location).intersects(in_doubt)
    }
}

/// Whether the thread may end at the instruction, or wait there for another: then what follows need not run.
pub fn may_stop(function: &Function, value: Value) -> bool {
    let effects = function.effects(value);
    effects.contains(Effects::SIDE_EFFECT)
        && (effects.contains(Effects::WRITES) || matches!(function.opcode(value), Opcode::Call | Opcode::Asm))
}

/// The operations of some blocks, end to end.
pub struct Listing {
    pub operations: Vec<Operation>,
    pub streams: Streams,
    ranges: Table<Block, Range<u32>>,
}

impl Listing {
    /// Lists all that touches memory or has a side effect, terminators apart.
    pub fn new(function: &Function, blocks: impl Iterator<Item = Block>) -> Self {
        let (mut operations, mut streams) = (Vec::new(), Streams::default());
        let mut ranges = Table::filled(function.block_count(), 0..0);
        for block in blocks {
            let start = operations.len() as u32;
            let matters = |&value: &Value| {
                function.effects(value).intersects(ACCESS | Effects::SIDE_EFFECT) && value != function.terminator(block)
            };
            operations.extend(function.insts(block).filter(matters).map(|value| streams.operation(function, value)));
            ranges[block] = start..operations.len() as u32;
        }
        Self { operations, streams, ranges }
    }

    /// The places of a block's operations.
    pub fn range(&self, block: Block) -> Range<usize> {
        self.ranges[block].start as usize..self.ranges[block].end as usize
    }
}

/// Bounds all the searches of one run of a pass, so that a few may be long, but not all.
pub struct Budget {
    saved: usize,
    left: usize,
}

impl Budget {
    /// Ordinary functions never use up the first savings.
    pub const FULL: Self = Self { saved: 4096, left: 0 };
    const EARNED_BY_EACH: usize = 24;
    const MOST_FOR_EACH: usize = 512;

    /// Starts a search.
    pub fn renew(&mut self) {
        self.saved += self.left + Self::EARNED_BY_EACH;
        self.left = self.saved.min(Self::MOST_FOR_EACH);
        self.saved -= self.left;
    }

    /// Takes a step, if the search has one left.
    pub fn step(&mut self) -> bool {
        self.left.checked_sub(1).map(|left| self.left = left).is_some()
    }
}

/// The streams that have been met.
#[derive(Default)]
pub struct Streams {
    origins: Table<Stream, LinearAddress>,
    index: HashTable<Stream>,
}

impl Streams {
    /// Describes an instruction.
    pub fn operation(&mut self, function: &Function, value: Value) -> Operation {
        let mut span = |location: Option<MemoryLocation>| self.span(function, &location?);
        Operation {
            value,
            effects: function.effects(value),
            reads: span(MemoryLocation::read_by(function, value)),
            writes: span(MemoryLocation::written_by(function, value)),
        }
    }

    /// The bytes of a plain location of a known length.
    pub fn span(&mut self, function: &Function, location: &MemoryLocation) -> Option<Span> {
        let size = location.size.filter(|size| location.access.is_plain() && (1..FAR).contains(size))?;
        let mut origin = LinearAddress::of(function, location.pointer);
        let start = Some(std::mem::take(&mut origin.offset.constant)).filter(|start| start.unsigned_abs() < FAR)?;
        let hash = FxBuildHasher.hash_one(&origin);
        let stream = self.index.find(hash, |&known| self.origins[known] == origin).copied().unwrap_or_else(|| {
            let stream = self.origins.push(origin);
            self.index.insert_unique(hash, stream, |&known| FxBuildHasher.hash_one(&self.origins[known]));
            stream
        });
        Some(Span { stream, start, end: start + size as i64 })
    }

    /// The address that the stream's offsets count from.
    pub fn origin(&self, stream: Stream) -> &LinearAddress {
        &self.origins[stream]
    }
}
