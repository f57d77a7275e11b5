//! LLVM's bitstream: nested blocks of records, which are lists of numbers.

use std::ops::Range;

use raddle_base::{Error, Position, Result};

use crate::limits;

/// The error for bitcode that no LLVM writes.
#[cold]
pub fn damaged(what: &str) -> Error {
    Error::new(Position::NONE, format!("the bitcode is damaged: {what}"))
}

/// Bits, from the lowest of each byte on. Past the end they are zeros.
pub struct Bits<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    /// A number of up to 32 bits.
    #[inline]
    fn fixed(&mut self, width: u32) -> u64 {
        let rest = self.bytes.get(self.at / 8..).unwrap_or_default();
        let word = rest.first_chunk().map_or_else(|| last_word(rest), |&word| u64::from_le_bytes(word));
        let number = word >> (self.at % 8) & ((1 << width) - 1);
        self.at += width as usize;
        number
    }

    /// A number in chunks of `width` bits, whose highest says that another follows.
    #[inline]
    pub fn variable(&mut self, width: u32) -> u64 {
        let more = 1 << (width - 1);
        let (mut number, mut shift) = (0, 0);
        loop {
            let chunk = self.fixed(width);
            number |= (chunk & !more) << shift;
            shift += width - 1;
            if chunk & more == 0 || shift >= 64 {
                return number;
            }
        }
    }

    /// A count of things that take at least a bit each.
    #[inline]
    fn count(&mut self, width: u32) -> Result<usize> {
        let count = self.variable(width);
        if count > self.left() as u64 { Err(damaged("it ends within a record")) } else { Ok(count as usize) }
    }

    pub fn left(&self) -> usize {
        (self.bytes.len() * 8).saturating_sub(self.at)
    }

    /// Takes whole bytes that start, and are padded, at a multiple of four.
    fn aligned_bytes(&mut self, len: usize) -> Result<Range<usize>> {
        let start = self.at.next_multiple_of(32) / 8;
        let end = start.checked_add(len).filter(|&end| end <= self.bytes.len());
        let end = end.ok_or_else(|| damaged("it ends within a block"))?;
        self.at = end.next_multiple_of(4) * 8;
        Ok(start..end)
    }
}

#[cold]
fn last_word(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// How one number of a record is written.
#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Letter,
}

/// A short way to write records of one form: some numbers, and then perhaps an array or a blob.
#[derive(Clone)]
struct Abbreviation {
    numbers: Vec<Encoding>,
    tail: Tail,
}

#[derive(Clone, Copy)]
enum Tail {
    None,
    Array(Encoding),
    Blob,
}

/// A block that is not opened yet.
#[derive(Clone)]
pub struct Extent {
    pub id: u64,
    /// The width of the number that starts each entry.
    pub width: u32,
    pub bytes: Range<usize>,
}

/// The abbreviations that all blocks of one kind start with.
#[derive(Default)]
pub struct BlockInfo {
    by_id: [Vec<Abbreviation>; 32],
}

impl BlockInfo {
    pub fn open<'a>(&'a self, bytes: &'a [u8], extent: &Extent) -> Block<'a> {
        let inherited = self.by_id.get(extent.id as usize).map_or(&[][..], Vec::as_slice);
        Block { inherited, ..Block::bare(bytes, extent) }
    }

    /// Takes in a `BLOCKINFO` block, whose records say which kind the abbreviations after them are for.
    pub fn read(&mut self, bytes: &[u8], extent: &Extent) -> Result<()> {
        const SET_BLOCK_ID: u64 = 1;
        let (mut block, mut record, mut id) = (Block::bare(bytes, extent), Record::default(), usize::MAX);
        loop {
            let code = block.next_record(&mut record)?;
            let own = std::mem::take(&mut block.own);
            self.by_id.get_mut(id).into_iter().for_each(|list| list.extend_from_slice(&own));
            match code {
                None => return Ok(()),
                Some(SET_BLOCK_ID) => id = record.fields().next()? as usize,
                Some(_) => {}
            }
        }
    }
}

/// The contents of the record that was read last.
#[derive(Default)]
pub struct Record {
    /// Its code, and then its fields.
    numbers: Vec<u64>,
    pub blob: Range<usize>,
}

impl Record {
    #[inline]
    pub fn fields(&self) -> Fields<'_> {
        Fields(&self.numbers[1..])
    }
}

/// The fields of a record that are not taken yet.
#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u64]);

impl<'a> Fields<'a> {
    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        self.0.split_off_first().copied().ok_or_else(|| damaged("a record is too short"))
    }

    /// A field that older writers leave out, or zero.
    #[inline]
    pub fn optional(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    /// The field so far ahead, or zero.
    #[inline]
    pub fn at(&self, index: usize) -> u64 {
        self.0.get(index).copied().unwrap_or(0)
    }

    pub fn take(&mut self, count: u64) -> Result<Self> {
        self.0.split_off(..count as usize).map(Fields).ok_or_else(|| damaged("a record is too short"))
    }

    /// All the rest, each as a byte.
    pub fn bytes(self) -> Vec<u8> {
        self.0.iter().map(|&byte| byte as u8).collect()
    }

    /// Skips a range of integers of `bits` bits.
    pub fn skip_range(&mut self, bits: u64) -> Result<()> {
        let words = if bits > 64 { self.next().map(|counts| (counts >> 32) + (counts & 0xffff_ffff))? } else { 2 };
        self.take(words).map(drop)
    }
}

/// A number whose lowest bit is its sign.
#[inline]
pub fn signed(number: u64) -> i64 {
    match (number >> 1, number & 1) {
        (magnitude, 0) => magnitude as i64,
        (0, _) => i64::MIN,
        (magnitude, _) => -(magnitude as i64),
    }
}

/// An open block.
pub struct Block<'a> {
    bits: Bits<'a>,
    width: u32,
    inherited: &'a [Abbreviation],
    own: Vec<Abbreviation>,
}

pub enum Entry {
    /// A record with this code.
    Record(u64),
    /// A block, which the stream is now past.
    Block(Extent),
    End,
}

impl<'a> Block<'a> {
    /// A block that inherits no abbreviations.
    pub fn bare(bytes: &'a [u8], extent: &Extent) -> Self {
        let bits = Bits { bytes: &bytes[..extent.bytes.end], at: extent.bytes.start * 8 };
        Self { bits, width: extent.width, inherited: &[], own: Vec::new() }
    }

    pub fn bits_left(&self) -> usize {
        self.bits.left()
    }

    /// The code of the next record, whatever blocks come before it.
    #[inline]
    pub fn next_record(&mut self, record: &mut Record) -> Result<Option<u64>> {
        loop {
            match self.next(record)? {
                Entry::Record(code) => return Ok(Some(code)),
                Entry::Block(_) => {}
                Entry::End => return Ok(None),
            }
        }
    }

    pub fn next(&mut self, record: &mut Record) -> Result<Entry> {
        loop {
            if self.bits.left() < self.width as usize {
                return Err(damaged("a block does not end"));
            }
            record.numbers.clear();
            record.blob = 0..0;
            match self.bits.fixed(self.width) {
                0 => return Ok(Entry::End),
                1 => return self.skip_block().map(Entry::Block),
                2 => {
                    self.define_abbreviation()?;
                    continue;
                }
                3 => {
                    record.numbers.push(self.bits.variable(6));
                    let count = self.bits.count(6)?;
                    record.numbers.extend((0..count).map(|_| self.bits.variable(6)));
                }
                id => self.abbreviated(id as usize - 4, record)?,
            }
            return record.numbers.first().map(|&code| Entry::Record(code)).ok_or_else(|| damaged("a record is empty"));
        }
    }

    fn skip_block(&mut self) -> Result<Extent> {
        let (id, width) = (self.bits.variable(8), self.bits.variable(4));
        self.bits.aligned_bytes(0)?;
        let len = (self.bits.fixed(32) as usize).saturating_mul(4);
        if !(2..=32).contains(&width) {
            return Err(damaged("a block has entries of no possible width"));
        }
        Ok(Extent { id, width: width as u32, bytes: self.bits.aligned_bytes(len)? })
    }

    fn define_abbreviation(&mut self) -> Result<()> {
        let count = self.bits.count(5)?;
        let mut abbreviation = Abbreviation { numbers: Vec::new(), tail: Tail::None };
        let mut in_array = false;
        for left in (0..count).rev() {
            let kind = if self.bits.fixed(1) == 1 { None } else { Some(self.bits.fixed(3)) };
            let width = if matches!(kind, Some(1 | 2)) { self.bits.variable(5) } else { 0 };
            let encoding = match (kind, width) {
                _ if count > limits::ABBREVIATION => return Err(damaged("an abbreviation is too long")),
                (None, _) if !in_array => Encoding::Literal(self.bits.variable(8)),
                (Some(1 | 2), 0) if !in_array => Encoding::Literal(0),
                (Some(1), 1..=32) => Encoding::Fixed(width as u32),
                (Some(2), 2..=32) => Encoding::Variable(width as u32),
                (Some(4), _) => Encoding::Letter,
                (Some(3), _) if left == 1 => {
                    in_array = true;
                    continue;
                }
                (Some(5), _) if left == 0 && !in_array => {
                    abbreviation.tail = Tail::Blob;
                    continue;
                }
                _ => return Err(damaged("an abbreviation is not valid")),
            };
            if in_array { abbreviation.tail = Tail::Array(encoding) } else { abbreviation.numbers.push(encoding) }
        }
        self.own.push(abbreviation);
        Ok(())
    }

    #[inline]
    fn abbreviated(&mut self, index: usize, record: &mut Record) -> Result<()> {
        let abbreviation = self.inherited.get(index).or_else(|| self.own.get(index - self.inherited.len()));
        let abbreviation = abbreviation.ok_or_else(|| damaged("an abbreviation is not defined"))?;
        let bits = &mut self.bits;
        record.numbers.extend(abbreviation.numbers.iter().map(|&encoding| decode(bits, encoding)));
        match abbreviation.tail {
            Tail::None => {}
            Tail::Array(encoding) => {
                let count = bits.count(6)?;
                record.numbers.extend((0..count).map(|_| decode(bits, encoding)));
            }
            Tail::Blob => record.blob = bits.count(6).and_then(|len| bits.aligned_bytes(len))?,
        }
        Ok(())
    }
}

#[inline]
fn decode(bits: &mut Bits, encoding: Encoding) -> u64 {
    const LETTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    match encoding {
        Encoding::Literal(number) => number,
        Encoding::Fixed(width) => bits.fixed(width),
        Encoding::Variable(width) => bits.variable(width),
        Encoding::Letter => LETTERS[bits.fixed(6) as usize].into(),
    }
}
