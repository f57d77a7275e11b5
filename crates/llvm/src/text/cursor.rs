//! A place in the text, and the words, names, numbers and strings that start there.
//!
//! Whatever takes a token also takes the space and the comments after it, so the next byte always tells what follows.

use std::borrow::Cow;

use raddle_base::{Error, Position, Result, Source};

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    source: Source<'a>,
    pub at: usize,
}

/// What follows `%` or `@`, or stands before the colon of a label.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    /// Without its quotes, but with its escapes.
    Text(&'a [u8]),
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => String::from_utf8_lossy(text).escape_debug().fmt(f),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Other,
    Word,
    Space,
    /// It may start a comment.
    Comment,
}

const CLASSES: [Class; 256] = {
    let (mut classes, mut byte) = ([Class::Other; 256], 0);
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'$' | b'-' => Class::Word,
            b' ' | b'\t' | b'\n' | b'\r' => Class::Space,
            b';' | b'/' => Class::Comment,
            _ => Class::Other,
        };
        byte += 1;
    }
    classes
};

impl<'a> Cursor<'a> {
    /// At the first token from `at` on.
    pub fn new(source: Source<'a>, at: usize) -> Self {
        let mut cursor = Self { source, at };
        cursor.advance(0);
        cursor
    }

    /// The same text, at another place.
    pub fn moved_to(&self, at: usize) -> Self {
        Self::new(self.source, at)
    }

    #[inline]
    pub fn text(&self) -> &'a [u8] {
        self.source.bytes
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.text().get(self.at..).unwrap_or_default()
    }

    /// The next byte, or zero at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, distance: usize) -> u8 {
        self.text().get(self.at + distance).copied().unwrap_or(0)
    }

    /// Takes a token of `len` bytes.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        self.at += len;
        match self.text().get(self.at..self.at + 2) {
            Some(&[first, _]) if starts_token(first) => {}
            Some(&[b' ', second]) if starts_token(second) => self.at += 1,
            _ => self.skip_space(),
        }
    }

    #[inline(never)]
    fn skip_space(&mut self) {
        // This is how LLVM, and most other writers, go on to the next instruction.
        if let [b'\n', b' ', b' ', next, ..] = *self.rest()
            && starts_token(next)
        {
            self.at += 3;
            return;
        }
        loop {
            let rest = self.rest();
            let spaces = rest.iter().take_while(|&&byte| CLASSES[usize::from(byte)] == Class::Space).count();
            self.at += spaces;
            self.at += match &rest[spaces..] {
                comment @ [b';', ..] => memchr::memchr2(b'\n', b'\r', comment).unwrap_or(comment.len()),
                [b'/', b'*', comment @ ..] => match memchr::memmem::find(comment, b"*/") {
                    Some(len) => len + 4,
                    None => return,
                },
                _ => return,
            };
        }
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_token(&[byte])) }
    }

    /// Takes a comma, unless metadata follows it: that ends a list of operands.
    #[inline(always)]
    pub fn eat_separator(&mut self) -> bool {
        let start = self.at;
        let found = self.eat(b',') && self.peek() != b'!';
        if !found {
            self.at = start;
        }
        found
    }

    /// The word that comes next, which may be empty. It is not taken.
    #[inline]
    pub fn peek_word(&self) -> &'a [u8] {
        let rest = self.rest();
        &rest[..rest.iter().take_while(|&&byte| CLASSES[usize::from(byte)] == Class::Word).count()]
    }

    /// A word that may have pluses too: the sign of a number, and that of its exponent.
    pub fn peek_literal(&self) -> &'a [u8] {
        let rest = self.rest();
        &rest[..rest.iter().take_while(|&&byte| CLASSES[usize::from(byte)] == Class::Word || byte == b'+').count()]
    }

    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub fn eat_word<const N: usize>(&mut self, word: &[u8; N]) -> bool {
        let found = self.rest().first_chunk() == Some(word) && CLASSES[usize::from(self.peek_at(N))] != Class::Word;
        if found {
            self.advance(N);
        }
        found
    }

    #[inline(always)]
    pub fn expect_word<const N: usize>(&mut self, word: &[u8; N]) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_token(word)) }
    }

    /// An unsigned decimal number.
    #[inline(always)]
    pub fn number(&mut self) -> Result<u64> {
        self.short_number().map_or_else(|| self.long_number(), |number| Ok(number.into()))
    }

    /// A number of up to seven digits that no other part of a word follows. Nearly all are such.
    #[inline(always)]
    pub fn short_number(&mut self) -> Option<u32> {
        let mut number = 0;
        for (len, &byte) in self.rest().first_chunk::<8>()?.iter().enumerate() {
            if !byte.is_ascii_digit() {
                return (len > 0 && CLASSES[usize::from(byte)] != Class::Word && byte != b'+').then(|| {
                    self.advance(len);
                    number
                });
            }
            number = number * 10 + u32::from(byte - b'0');
        }
        None
    }

    #[inline(never)]
    fn long_number(&mut self) -> Result<u64> {
        let digits = self.rest().iter().take_while(|byte| byte.is_ascii_digit());
        let step = |number: u64, digit: &u8| number.saturating_mul(10).saturating_add((digit - b'0').into());
        let (len, number) = (digits.clone().count(), digits.fold(0, step));
        if len == 0 {
            return Err(self.expected("a number"));
        }
        self.advance(len);
        Ok(number)
    }

    #[inline]
    pub fn small_number(&mut self) -> Result<u32> {
        let at = self.at;
        self.number()?.try_into().map_err(|_| self.error_at(at, "this number is too large"))
    }

    /// `(number)`
    pub fn number_in_parentheses(&mut self) -> Result<u64> {
        self.expect(b'(')?;
        let number = self.number()?;
        self.expect(b')').map(|()| number)
    }

    /// A sigil, which the caller has seen, and a name.
    #[inline(always)]
    pub fn name(&mut self) -> Result<Name<'a>> {
        self.at += 1;
        let short = if self.peek() == b'"' {
            self.short_string().map(Name::Text)
        } else {
            self.short_number().map(Name::Number)
        };
        short.map_or_else(|| self.bare_name(), Ok)
    }

    /// A string that starts here and ends within two words, which are searched for its quote at once.
    #[inline(always)]
    fn short_string(&mut self) -> Option<&'a [u8]> {
        const ONES: u64 = u64::MAX / 0xff;
        let window: &[u8; 16] = self.text().get(self.at + 1..)?.first_chunk()?;
        let len = window.as_chunks().0.iter().zip([0, 8]).find_map(|(&word, start)| {
            let zero_at_quotes = u64::from_le_bytes(word) ^ (ONES * u64::from(b'"'));
            let found = zero_at_quotes.wrapping_sub(ONES) & !zero_at_quotes & ONES << 7;
            (found != 0).then(|| start + found.trailing_zeros() as usize / 8)
        })?;
        self.advance(len + 2);
        Some(&window[..len])
    }

    #[inline(never)]
    pub fn bare_name(&mut self) -> Result<Name<'a>> {
        match self.peek() {
            b'"' => self.raw_string().map(Name::Text),
            b'0'..=b'9' => self.small_number().map(Name::Number),
            byte if CLASSES[usize::from(byte)] == Class::Word => Ok(Name::Text(self.word())),
            _ => Err(self.expected("a name")),
        }
    }

    /// A string, with its escapes as they are. No quote is ever escaped as `\"`.
    #[inline]
    pub fn raw_string(&mut self) -> Result<&'a [u8]> {
        let [b'"', rest @ ..] = self.rest() else { return Err(self.expected("a string")) };
        let Some(len) = memchr::memchr(b'"', rest) else { return Err(self.error("this string does not end")) };
        self.advance(len + 2);
        Ok(&rest[..len])
    }

    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        self.raw_string().map(unescape)
    }

    /// A string that must be UTF-8.
    pub fn utf8_string(&mut self) -> Result<String> {
        let position = self.position();
        crate::unit::utf8(self.string()?, "this string").map_err(|error| error.or_at(position))
    }

    /// Skips the rest of the line: a `uselistorder` directive, which means nothing to us.
    pub fn skip_line(&mut self) {
        self.advance(memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len()));
    }

    /// Skips from an opening bracket to past the one that closes it, and returns the offset of that.
    pub fn skip_brackets(&mut self) -> Result<usize> {
        let (start, mut depth) = (self.at, 0_usize);
        if !matches!(self.peek(), b'(' | b'{' | b'[') {
            return Err(self.expected("a bracket"));
        }
        loop {
            let special = |byte: &u8| matches!(byte, b'(' | b')' | b'{' | b'}' | b'[' | b']' | b'"' | b';' | b'/');
            let Some(distance) = self.rest().iter().position(special) else {
                return Err(self.error_at(start, "this bracket is never closed"));
            };
            self.at += distance;
            match self.peek() {
                b'"' => _ = self.raw_string()?,
                b';' | b'/' => {
                    let before = self.at;
                    self.skip_space();
                    self.at = self.at.max(before + 1);
                }
                b'(' | b'{' | b'[' => (depth, self.at) = (depth + 1, self.at + 1),
                _ if depth > 1 => (depth, self.at) = (depth - 1, self.at + 1),
                _ => {
                    let close = self.at;
                    self.advance(1);
                    return Ok(close);
                }
            }
        }
    }

    #[inline]
    pub fn position(&self) -> Position {
        self.position_of(self.at)
    }

    #[inline]
    pub fn position_of(&self, at: usize) -> Position {
        self.source.position(at.min(self.text().len()))
    }

    /// The position of the input as a whole, which has no line to show.
    pub fn whole(&self) -> Position {
        self.source.whole()
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Error {
        self.error_at(self.at, message)
    }

    #[cold]
    pub fn error_at(&self, at: usize, message: impl Into<String>) -> Error {
        Error::new(self.position_of(at), message)
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        let (rest, len) = (self.rest(), self.peek_word().len().clamp(1, 40));
        match rest.get(..len) {
            Some(found) => self.error(format!("expected {what}, found `{}`", found.escape_ascii())),
            None => self.error(format!("expected {what}, found the end of the input")),
        }
    }

    #[cold]
    fn expected_token(&self, token: &[u8]) -> Error {
        self.expected(&format!("`{}`", token.escape_ascii()))
    }
}

#[inline]
pub fn starts_token(byte: u8) -> bool {
    matches!(CLASSES[usize::from(byte)], Class::Word | Class::Other)
}

/// Replaces `\\` and `\XX`.
#[inline]
pub fn unescape(raw: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', raw).is_none() {
        return raw.into();
    }
    let digit = |byte: u8| char::from(byte).to_digit(16).unwrap_or(0) as u8;
    let (mut bytes, mut rest) = (Vec::with_capacity(raw.len()), raw);
    loop {
        let (byte, len) = match *rest {
            [] => return bytes.into(),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                (digit(high) << 4 | digit(low), 3)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[len..];
    }
}
