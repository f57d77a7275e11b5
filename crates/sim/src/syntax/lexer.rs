//! Tokens, and the constant expressions that every part of the grammar shares.

use raddle_base::{Error, Result, Source, bail};

use super::Number;

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Token<'a> {
    Name(&'a str),
    /// A directive or a modifier, without its dot.
    Dotted(&'a str),
    Number(Number),
    /// A string, without its quotes.
    Text(&'a str),
    Sign(u8),
    End,
}

/// Operands and initializers nest no deeper, which keeps recursion off the end of the stack.
const DEEPEST: u32 = 64;

/// Binary operators: the first sign, the second if any, the precedence and the meaning.
type Operator = (u8, Option<u8>, u8, fn(i64, i64) -> Option<i64>);
const OPERATORS: &[Operator] = &[
    (b'|', None, 1, |a, b| Some(a | b)),
    (b'^', None, 2, |a, b| Some(a ^ b)),
    (b'&', None, 3, |a, b| Some(a & b)),
    (b'<', Some(b'<'), 4, |a, b| a.checked_shl(b.try_into().ok()?)),
    (b'>', Some(b'>'), 4, |a, b| a.checked_shr(b.try_into().ok()?)),
    (b'+', None, 5, |a, b| Some(a.wrapping_add(b))),
    (b'-', None, 5, |a, b| Some(a.wrapping_sub(b))),
    (b'*', None, 6, |a, b| Some(a.wrapping_mul(b))),
    (b'/', None, 6, i64::checked_div),
];

pub(super) struct Lexer<'a> {
    source: Source<'a>,
    text: &'a str,
    pub token: Token<'a>,
    /// Where the token starts and ends.
    pub start: usize,
    end: usize,
    depth: u32,
}

impl<'a> Lexer<'a> {
    pub fn new(source: Source<'a>, text: &'a str, offset: usize) -> Result<Self> {
        let mut lexer = Self { source, text, token: Token::End, start: offset, end: offset, depth: 0 };
        lexer.advance()?;
        Ok(lexer)
    }

    /// Moves on, and returns the token that was current.
    pub fn advance(&mut self) -> Result<Token<'a>> {
        self.start = self.after_blanks(self.end)?;
        let rest = &self.text[self.start..];
        let (token, length) = match *rest.as_bytes() {
            [] => (Token::End, 0),
            [b'0'..=b'9', ..] => self.number(rest)?,
            [b'.', ..] => {
                let length = word_end(rest.as_bytes(), true);
                (Token::Dotted(&rest[1..length]), length)
            }
            [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | b'%', ..] => {
                let length = word_end(rest.as_bytes(), false);
                (Token::Name(&rest[..length]), length)
            }
            [b'"', ..] => {
                let length = self.after_string(self.start)? - self.start;
                (Token::Text(&rest[1..length - 1]), length)
            }
            [sign, ..] if sign.is_ascii_punctuation() => (Token::Sign(sign), 1),
            _ => return Err(self.error(format!("unexpected character {:?}", rest.chars().next().unwrap_or('?')))),
        };
        self.end = self.start + length;
        Ok(std::mem::replace(&mut self.token, token))
    }

    fn after_blanks(&self, mut at: usize) -> Result<usize> {
        let bytes = self.text.as_bytes();
        loop {
            at += match bytes[at..] {
                [b' ' | b'\t'..=b'\r' | 0, ..] => 1,
                [0xef, 0xbb, 0xbf, ..] if at == 0 => 3,
                [b'/', b'/', ..] => memchr::memchr2(b'\n', b'\r', &bytes[at..]).unwrap_or(bytes.len() - at),
                [b'/', b'*', ..] => match memchr::memmem::find(&bytes[at + 2..], b"*/") {
                    Some(length) => length + 4,
                    None => bail!(self.source.position(at), "this comment never ends"),
                },
                _ => return Ok(at),
            };
        }
    }

    fn after_string(&self, start: usize) -> Result<usize> {
        let mut at = start + 1;
        loop {
            match self.text.as_bytes().get(at) {
                Some(b'"') => return Ok(at + 1),
                Some(b'\\') => at += 2,
                Some(b'\n') | None => bail!(self.source.position(start), "this string never ends"),
                Some(_) => at += 1,
            }
        }
    }

    fn number(&self, rest: &str) -> Result<(Token<'a>, usize)> {
        let bytes = rest.as_bytes();
        let is_decimal = !matches!(bytes, [b'0', b'x' | b'X' | b'f' | b'F' | b'd' | b'D' | b'b' | b'B', ..]);
        let goes_on = |at: usize| match bytes[at] {
            b'+' | b'-' => is_decimal && bytes[at - 1] | 0x20 == b'e',
            byte => byte.is_ascii_alphanumeric() || byte == b'.',
        };
        let text = &rest[..(1..bytes.len()).find(|&at| !goes_on(at)).unwrap_or(bytes.len())];
        let digits = |from: usize, radix| u64::from_str_radix(text.trim_end_matches('U').get(from..)?, radix).ok();
        let number = match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => digits(2, 16).map(Number::Integer),
            [b'0', b'b' | b'B', ..] => digits(2, 2).map(Number::Integer),
            [b'0', b'f' | b'F', ..] if text.len() == 10 => digits(2, 16).map(|bits| Number::Single(bits as u32)),
            [b'0', b'd' | b'D', ..] if text.len() == 18 => digits(2, 16).map(f64::from_bits).map(Number::Double),
            _ if text.contains(['.', 'e', 'E']) => text.parse().ok().map(Number::Double),
            [first, ..] => digits(0, if *first == b'0' { 8 } else { 10 }).map(Number::Integer),
            [] => None,
        };
        let number = number.ok_or_else(|| self.error(format!("`{text}` is not a number")))?;
        Ok((Token::Number(number), text.len()))
    }

    /// Skips from an opening brace to just past its partner.
    pub fn skip_braces(&mut self) -> Result<()> {
        let (mut at, mut depth) = (self.start, 0);
        loop {
            at = match self.text.as_bytes().get(at) {
                Some(b'}') if depth == 1 => break,
                Some(&brace @ (b'{' | b'}')) => {
                    depth += if brace == b'{' { 1 } else { -1 };
                    at + 1
                }
                Some(b'"') => self.after_string(at)?,
                Some(b'/') => self.after_blanks(at)?.max(at + 1),
                Some(_) => at + 1,
                None => return Err(self.error("this brace is never closed")),
            };
        }
        self.end = at + 1;
        self.advance().map(drop)
    }

    /// Skips to just past a sign.
    pub fn skip_past(&mut self, sign: u8) -> Result<()> {
        while self.token != Token::Sign(sign) && self.token != Token::End {
            self.advance()?;
        }
        self.expect(sign)
    }

    /// The text of the current token.
    pub fn spelling(&self) -> &'a str {
        &self.text[self.start..self.end]
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        self.error_at(self.start, message)
    }

    pub fn error_at(&self, offset: usize, message: impl Into<String>) -> Error {
        Error::new(self.source.position(offset), message)
    }

    pub fn expected(&self, what: &str) -> Error {
        match self.token {
            Token::End => self.error(format!("expected {what}, but the module ends")),
            _ => self.error(format!("expected {what}, found `{}`", self.spelling().escape_debug())),
        }
    }

    /// Takes a token, if it is next.
    pub fn take(&mut self, token: Token) -> Result<bool> {
        if self.token != token {
            return Ok(false);
        }
        self.advance().map(|_| true)
    }

    pub fn eat(&mut self, sign: u8) -> Result<bool> {
        self.take(Token::Sign(sign))
    }

    pub fn expect(&mut self, sign: u8) -> Result<()> {
        if self.eat(sign)? { Ok(()) } else { Err(self.expected(&format!("`{}`", sign as char))) }
    }

    pub fn name(&mut self) -> Result<&'a str> {
        let Token::Name(name) = self.token else { return Err(self.expected("a name")) };
        self.advance().map(|_| name)
    }

    /// Takes a directive or modifier, if one is next.
    pub fn dotted(&mut self) -> Result<Option<&'a str>> {
        let Token::Dotted(name) = self.token else { return Ok(None) };
        self.advance().map(|_| Some(name))
    }

    /// A literal that counts something.
    pub fn count(&mut self) -> Result<u32> {
        match self.token {
            Token::Number(Number::Integer(count)) if count <= u32::MAX.into() => self.advance().map(|_| count as u32),
            _ => Err(self.expected("a whole number of 32 bits")),
        }
    }

    /// Items between commas, up to and with the closing sign.
    pub fn list<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.nested(|lexer| {
            let mut items = Vec::new();
            while !lexer.eat(close)? {
                if !items.is_empty() && !lexer.eat(b',')? {
                    return Err(lexer.expected(&format!("`,` or `{}`", close as char)));
                }
                items.push(item(lexer)?);
            }
            Ok(items)
        })
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == DEEPEST {
            return Err(self.error(format!("this nests more than {DEEPEST} deep")));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    pub fn integer(&mut self) -> Result<i64> {
        let start = self.start;
        let integer = self.expression()?.integer();
        integer.map(|value| value as i64).ok_or_else(|| self.error_at(start, "expected an integer"))
    }

    /// The `+ 4` or `- 4` after a name, or 0.
    pub fn offset(&mut self) -> Result<i64> {
        if matches!(self.token, Token::Sign(b'+' | b'-')) { self.integer() } else { Ok(0) }
    }

    pub fn expression(&mut self) -> Result<Number> {
        self.operators_above(0)
    }

    fn operators_above(&mut self, floor: u8) -> Result<Number> {
        let mut left = self.unary()?;
        while let Some(&(_, second, precedence, meaning)) =
            OPERATORS.iter().find(|row| self.token == Token::Sign(row.0) && row.2 > floor)
        {
            let at = self.start;
            self.advance()?;
            second.map_or(Ok(()), |sign| self.expect(sign))?;
            let operands = left.integer().zip(self.operators_above(precedence)?.integer());
            let result = operands.and_then(|(a, b)| meaning(a as i64, b as i64));
            left = Number::Integer(result.ok_or_else(|| self.error_at(at, "this has no integer value"))? as u64);
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Number> {
        let at = self.start;
        let sign = match self.token {
            Token::Number(number) => return self.advance().map(|_| number),
            Token::Sign(sign @ (b'(' | b'+' | b'-' | b'~')) => self.advance().map(|_| sign)?,
            _ => return Err(self.expected("an operand")),
        };
        Ok(match (sign, self.nested(if sign == b'(' { Self::expression } else { Self::unary })?) {
            (b'(', number) => self.expect(b')').map(|()| number)?,
            (b'+', number) => number,
            (b'-', Number::Integer(value)) => Number::Integer(value.wrapping_neg()),
            (b'-', Number::Single(bits)) => Number::Single(bits ^ 1 << 31),
            (b'-', Number::Double(value)) => Number::Double(-value),
            (_, Number::Integer(value)) => Number::Integer(!value),
            _ => return Err(self.error_at(at, "`~` needs an integer")),
        })
    }
}

/// The length of the word at the start. A modifier may go on after `::`.
fn word_end(bytes: &[u8], is_modifier: bool) -> usize {
    let mut at = 1;
    loop {
        at += match bytes[at..] {
            [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$', ..] => 1,
            [b':', b':', ..] if is_modifier => 2,
            _ => return at,
        };
    }
}
