//! Memory operations in the form that passes compare them in: as ranges of bytes in *streams*.
//!
//! A stream is all the addresses that differ from each other by a constant. Within one, a comparison of numbers says
//! whether two accesses overlap, or lie side by side. Alias analysis is asked only about different streams.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use raddle_analysis::{Aliases, LinearAddress, MemoryLocation};
use raddle_base::Table;
use raddle_ir::{Effects, Function, Opcode, Value};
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

    #[allow(dead_code)]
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
