//! Input files, and 32-bit positions in them.

use crate::{Error, Result};

/// Some editors start a file with this. It is no part of the text.
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A byte of some input. All the inputs of a program share one range of positions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default)]
pub struct Position(u32);

impl Position {
    /// No place: code from a library, or code that the compiler made up.
    pub const NONE: Self = Self(0);

    /// This position, or `other` if this one is [`Self::NONE`].
    #[inline]
    pub fn or(self, other: Self) -> Self {
        if self == Self::NONE { other } else { self }
    }
}

/// One input.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// What to call it in messages.
    pub name: &'a str,
    /// Its contents.
    pub bytes: &'a [u8],
    start: Position,
}

impl<'a> Source<'a> {
    /// An input outside any [`Sources`]: all its positions are [`Position::NONE`].
    pub fn detached(name: &'a str, bytes: &'a [u8]) -> Self {
        Self { name, bytes, start: Position::NONE }
    }

    /// The input that [`Sources::add`] would give after the position `last`.
    pub fn after(last: Position, name: &'a str, bytes: &'a [u8]) -> Result<Self> {
        if u64::from(last.0) + 1 + bytes.len() as u64 >= u64::from(u32::MAX) {
            return Err(Error::new(Position::NONE, format!("{name}: a program's inputs may not exceed 4 GiB in all")));
        }
        Ok(Self { name, bytes, start: Position(last.0 + 1) })
    }

    /// An input again, from its [`whole`](Self::whole).
    #[inline]
    pub fn at(whole: Position, name: &'a str, bytes: &'a [u8]) -> Self {
        Self { name, bytes, start: whole }
    }

    /// The position of the byte at `offset`, which may be the end.
    #[inline]
    pub fn position(&self, offset: usize) -> Position {
        if self.start == Position::NONE { self.start } else { Position(self.start.0 + 1 + offset as u32) }
    }

    /// The position of the input as a whole, for formats that have no lines.
    pub fn whole(&self) -> Position {
        self.start
    }

    /// The position of its end.
    pub fn end(&self) -> Position {
        self.position(self.bytes.len())
    }

    /// The offset of one of its positions, unless that is the input as a whole.
    #[inline]
    pub fn offset(&self, position: Position) -> Option<usize> {
        (position.0 - self.start.0).checked_sub(1).map(|offset| self.bytes.len().min(offset as usize))
    }

    /// For finding the lines of many positions.
    pub fn lines(&self) -> Lines<'a> {
        let first = if self.bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let starts = [first].into_iter().chain(memchr::memchr_iter(b'\n', self.bytes).map(|newline| newline + 1));
        Lines { source: *self, starts: starts.collect(), is_ascii: self.bytes.is_ascii() }
    }

    /// The line and column of one of its positions.
    pub fn place(&self, position: Position) -> Place {
        let file = self.name.to_owned();
        let Some(offset) = self.offset(position) else {
            return Place { file, line_and_column: None, excerpt: String::new() };
        };
        let (before, after) = self.bytes.split_at(offset);
        let before = before.strip_prefix(BYTE_ORDER_MARK).unwrap_or(before);
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        let before = &before[memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1)..];
        let after = &after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())];
        let column = String::from_utf8_lossy(before).chars().count() + 1;
        Place { file, line_and_column: Some((line as u32, column as u32)), excerpt: excerpt(before, after) }
    }
}

/// An input, with the offset of each line's first byte.
pub struct Lines<'a> {
    /// The input.
    pub source: Source<'a>,
    starts: Vec<usize>,
    is_ascii: bool,
}

impl Lines<'_> {
    /// The line of one of the input's positions, from 1. The input as a whole has line 0.
    pub fn line(&self, position: Position) -> u32 {
        self.source
            .offset(position)
            .map_or(0, |offset| self.starts.partition_point(|&start| start <= offset).max(1) as u32)
    }

    /// The same, and its column in characters, from 1.
    pub fn line_and_column(&self, position: Position) -> (u32, u32) {
        let (Some(offset), line) = (self.source.offset(position), self.line(position)) else { return (0, 0) };
        let before = &self.source.bytes[self.starts[line as usize - 1].min(offset)..offset];
        (line, 1 + if self.is_ascii { before.len() } else { String::from_utf8_lossy(before).chars().count() } as u32)
    }
}

/// A position as users read it.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Place {
    /// The name of the input.
    pub file: String,
    /// The line and the column, from 1, unless the input as a whole is meant.
    pub line_and_column: Option<(u32, u32)>,
    /// The text around the position and, on a second line, a caret under it. Empty without a line.
    pub excerpt: String,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.file)?;
        self.line_and_column.map_or(Ok(()), |(line, column)| write!(f, ":{line}:{column}"))
    }
}

/// The inputs of one program.
#[derive(Default, Debug)]
pub struct Sources<'a> {
    sources: Vec<Source<'a>>,
}

impl<'a> Sources<'a> {
    /// Adds an input, and gives it its range of positions.
    pub fn add(&mut self, name: &'a str, bytes: &'a [u8]) -> Result<Source<'a>> {
        let source = Source::after(self.last(), name, bytes)?;
        self.sources.push(source);
        Ok(source)
    }

    /// The file, line and column of a position.
    pub fn place(&self, position: Position) -> Option<Place> {
        self.sources.iter().rev().find(|source| source.start <= position).map(|source| source.place(position))
    }

    /// The last position that is taken, or [`Position::NONE`].
    pub fn last(&self) -> Position {
        self.sources.last().map_or(Position::NONE, Source::end)
    }
}

/// Generated code has lines of many kilobytes, so only the part near the caret is shown.
fn excerpt(before: &[u8], after: &[u8]) -> String {
    const REACH: usize = 70;
    let printable = |bytes| String::from_utf8_lossy(bytes).replace(char::is_control, " ");
    let dots = |part: &[u8]| if part.len() > REACH { "..." } else { "" };
    let left = dots(before).to_owned() + &printable(&before[before.len().saturating_sub(REACH)..]);
    let right = printable(&after[..after.len().min(REACH)]) + dots(after);
    format!("{left}{right}\n{:indent$}^", "", indent = left.chars().count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_find_their_file_line_and_column() {
        let mut sources = Sources::default();
        let first = sources.add("a.ll", b"one\r\ntwo three\r\n").unwrap();
        let second = sources.add("b.bc", b"BC").unwrap();
        let place = sources.place(first.position(9)).unwrap();
        assert_eq!((place.file.as_str(), place.line_and_column), ("a.ll", Some((2, 5))));
        assert_eq!(place.excerpt, "two three\n    ^");
        assert_eq!(sources.place(first.position(16)).unwrap().line_and_column, Some((3, 1)));
        let whole = sources.place(second.whole()).unwrap();
        assert_eq!((whole.file.as_str(), whole.line_and_column), ("b.bc", None));
        assert_eq!(sources.place(Position::NONE), None);
    }
}
