//! Gathers a function's bytes. Jumps are left out until all else is there, and then each gets the least size it can.

use gimli::write::CallFrameInstruction;
use raddle_base::Position;
use raddle_base::{Id, Table};
use raddle_ir::LocationId;

use super::{Blob, Relocation};
use crate::machine::{Anchor, Callee, Code, Condition, Label, Reach};

/// Past so many rounds, every jump is long.
const MAX_ROUNDS: usize = 12;
/// A loop is aligned to so many bytes, if that takes no more than so many.
const LOOP_ALIGN: [u32; 2] = [16, 10];
/// Instructions that do nothing, by their lengths.
const NOPS: [&[u8]; 9] = [
    &[],
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

#[derive(Default)]
pub struct Buffer {
    bytes: Vec<u8>,
    gaps: Vec<Gap>,
    references: Vec<(Mark, Target, i32)>,
    unwinding: Vec<(Mark, CallFrameInstruction)>,
    lines: Vec<(Mark, LocationId)>,
    origins: Vec<(Mark, Position)>,
    labels: Table<Label, Mark>,
}

/// A place among the bytes, after so many gaps.
#[derive(Clone, Copy, Default)]
struct Mark {
    offset: u32,
    gaps: u32,
}

/// Where bytes are yet to come.
struct Gap {
    offset: u32,
    /// With none, it aligns what follows.
    jump: Option<(Option<Condition>, Label)>,
    size: u32,
    /// The sizes of all gaps up to its end.
    total: u32,
}

pub enum Target {
    Anchor(Anchor),
    Runtime(Box<str>),
}

impl Buffer {
    pub fn reset(&mut self, labels: usize) {
        self.bytes.clear();
        self.gaps.clear();
        self.lines.clear();
        self.origins.clear();
        self.references.clear();
        self.unwinding.clear();
        self.labels.reset(labels, Mark::default());
    }

    /// Adds the low bytes of a word.
    #[inline]
    pub fn put(&mut self, word: u128, length: usize) {
        self.bytes.extend_from_slice(&word.to_le_bytes());
        self.bytes.truncate(self.bytes.len() - 16 + length);
    }

    pub fn extend(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    fn mark(&self) -> Mark {
        Mark { offset: self.bytes.len() as u32, gaps: self.gaps.len() as u32 }
    }

    /// Adds four bytes for the distance from their end to a target, plus a number.
    pub fn refer(&mut self, target: Target, addend: i32) {
        self.references.push((self.mark(), target, addend - 4));
        self.put(0, 4);
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label] = self.mark();
    }

    pub fn jump(&mut self, condition: Option<Condition>, to: Label) {
        self.gaps.push(Gap { offset: self.bytes.len() as u32, jump: Some((condition, to)), size: 2, total: 0 });
    }

    pub fn align(&mut self) {
        self.gaps.push(Gap { offset: self.bytes.len() as u32, jump: None, size: 0, total: 0 });
    }

    /// Says how the frame differs from here on.
    pub fn unwind(&mut self, instruction: CallFrameInstruction) {
        self.unwinding.push((self.mark(), instruction));
    }

    pub fn origin(&mut self, position: Position) {
        if self.origins.last().is_none_or(|last| last.1 != position) {
            self.origins.push((self.mark(), position));
        }
    }

    pub fn line(&mut self, location: LocationId) {
        if self.lines.last().is_none_or(|last| last.1 != location) {
            self.lines.push((self.mark(), location));
        }
    }

    fn position(&self, mark: Mark) -> u32 {
        mark.offset + mark.gaps.checked_sub(1).map_or(0, |last| self.gaps[last as usize].total)
    }

    /// Lengthens jumps until each reaches its label.
    fn relax(&mut self) {
        for round in 0.. {
            let mut total = 0;
            for gap in &mut self.gaps {
                if gap.jump.is_none() {
                    let padding = (gap.offset + total).wrapping_neg() % LOOP_ALIGN[0];
                    gap.size = if padding <= LOOP_ALIGN[1] { padding } else { 0 };
                }
                total += gap.size;
                gap.total = total;
            }
            let mut has_grown = false;
            for index in 0..self.gaps.len() {
                let Gap { offset, jump: Some((condition, to)), size: 2, total } = self.gaps[index] else { continue };
                let distance = self.position(self.labels[to]).wrapping_sub(offset + total) as i32;
                if i8::try_from(distance).is_err() || round == MAX_ROUNDS {
                    (self.gaps[index].size, has_grown) = (5 + u32::from(condition.is_some()), true);
                }
            }
            if !has_grown {
                break;
            }
        }
    }

    /// The code, then its tables of jumps and its constants. `forward` gives the block that serves for a label.
    pub fn finish(&mut self, code: &Code, forward: impl Fn(Label) -> Label) -> Blob {
        self.relax();
        let (size, mut done) = (self.position(self.mark()), 0);
        let mut bytes = Vec::with_capacity(size as usize + 16);
        for &Gap { offset, jump, size, total } in &self.gaps {
            bytes.extend_from_slice(&self.bytes[std::mem::replace(&mut done, offset as usize)..offset as usize]);
            let Some((condition, to)) = jump else {
                [size.min(8), size.saturating_sub(8)].iter().for_each(|&it| bytes.extend_from_slice(NOPS[it as usize]));
                continue;
            };
            let [a, b, c, d] = self.position(self.labels[to]).wrapping_sub(offset + total).to_le_bytes();
            match (size, condition) {
                (2, _) => bytes.extend([condition.map_or(0xeb, |condition| 0x70 + condition.0), a]),
                (_, None) => bytes.extend([0xe9, a, b, c, d]),
                (_, Some(condition)) => bytes.extend([0x0f, 0x80 + condition.0, a, b, c, d]),
            }
        }
        bytes.extend_from_slice(&self.bytes[done..]);
        let tables = Vec::from_iter(code.tables.items().iter().map(|targets| {
            let start = pad(&mut bytes, 4);
            let distances =
                targets.iter().map(|&target| self.position(self.labels[forward(target)]).wrapping_sub(start));
            bytes.extend(distances.flat_map(u32::to_le_bytes));
            start
        }));
        let (mut constants, mut relocations) =
            (rustc_hash::FxHashMap::default(), Vec::with_capacity(self.references.len()));
        for (mark, target, addend) in &self.references {
            let (offset, addend) = (self.position(*mark), *addend);
            let mut relocate = |target, reach| relocations.push(Relocation { offset, target, reach, addend });
            let place = match *target {
                Target::Anchor(Anchor::Table(table)) => tables[table.index()],
                Target::Anchor(Anchor::Constant(id)) => *constants.entry(code.constants[id]).or_insert_with(|| {
                    let start = pad(&mut bytes, 16);
                    bytes.extend(code.constants[id].to_le_bytes());
                    start
                }),
                Target::Anchor(Anchor::Symbol(symbol, reach)) => {
                    relocate(Callee::Symbol(symbol), reach);
                    continue;
                }
                Target::Runtime(ref name) => {
                    relocate(Callee::Runtime(name.clone()), Reach::Call);
                    continue;
                }
            };
            let distance = place.wrapping_sub(offset).wrapping_add_signed(addend);
            bytes[offset as usize..][..4].copy_from_slice(&distance.to_le_bytes());
        }
        let unwinding = self.unwinding.iter().map(|(mark, it)| (self.position(*mark), it.clone())).collect();
        let lines = self.lines.iter().map(|&(mark, location)| (self.position(mark), location)).collect();
        let origins = self.origins.iter().map(|&(mark, origin)| (self.position(mark), origin)).collect();
        Blob { bytes, size, relocations, unwinding, lines, origins, locations: Table::new(), variables: Vec::new() }
    }
}

/// Gives the new length.
fn pad(bytes: &mut Vec<u8>, align: usize) -> u32 {
    bytes.resize(bytes.len().next_multiple_of(align), 0xcc);
    bytes.len() as u32
}
