//! The arithmetic of `#if`, in which every integer has 64 bits.

use raddle_syntax::{Name, Names, Token, TokenKind};

use super::Preprocessor;
use crate::Dialect;
use crate::words::{
    AMPERSAND, AND, BANG, CARET, COLON, COMMA, END, EQUAL, GREATER, GREATER_EQUAL, LESS, LESS_EQUAL, LPAREN, MINUS,
    NOT_EQUAL, OR, PERCENT, PIPE, PLUS, QUESTION, RPAREN, SHL, SHR, SLASH, STAR, TILDE,
};

impl Preprocessor<'_> {
    /// Whether the expression that lies in the output from `start` on is true. One with an error is false.
    pub(super) fn evaluate(&mut self, start: usize) -> bool {
        let is_cuda = self.options.dialect == Dialect::Cuda;
        let mut evaluator = Evaluator { tokens: &self.output[start..], names: &self.names, is_cuda, depth: 0 };
        match evaluator.expression(0, true).and_then(|value| evaluator.expect(END, "an operator").map(|()| value)) {
            Ok(value) => return value.bits != 0,
            Err(Failure::Expected(what, found)) => self.expected(what, found),
            Err(Failure::Other(message, at)) => self.error(at, message),
        }
        false
    }
}

#[derive(Clone, Copy)]
struct Value {
    bits: i64,
    is_unsigned: bool,
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self { bits: truth.into(), is_unsigned: false }
    }
}

enum Failure {
    Expected(&'static str, Token),
    Other(&'static str, Token),
}

struct Evaluator<'a> {
    /// What is left. The last is the end, and stays.
    tokens: &'a [Token],
    names: &'a Names,
    is_cuda: bool,
    depth: u32,
}

const DEPTH_LIMIT: u32 = 256;

/// The binary operators, from the loosest.
const LEVELS: &[&[Name]] = &[
    &[COMMA],
    &[QUESTION],
    &[OR],
    &[AND],
    &[PIPE],
    &[CARET],
    &[AMPERSAND],
    &[EQUAL, NOT_EQUAL],
    &[LESS, GREATER, LESS_EQUAL, GREATER_EQUAL],
    &[SHL, SHR],
    &[PLUS, MINUS],
    &[STAR, SLASH, PERCENT],
];

impl Evaluator<'_> {
    /// An expression whose operators have at least some level. One that is not live may divide by zero.
    fn expression(&mut self, least: usize, is_live: bool) -> Result<Value, Failure> {
        self.depth += 1;
        if self.depth > DEPTH_LIMIT {
            return Err(Failure::Other("this condition nests too deeply", self.tokens[0]));
        }
        let mut left = self.operand(is_live)?;
        loop {
            let (at, operator) = (self.tokens[0], self.operator());
            let level = LEVELS.iter().position(|level| level.contains(&operator));
            let Some(level) = level.filter(|&level| level >= least) else { break };
            self.advance();
            let is_true = left.bits != 0;
            left = if operator == QUESTION {
                let then = self.expression(0, is_live && is_true)?;
                self.expect(COLON, "`:`")?;
                let otherwise = self.expression(level, is_live && !is_true)?;
                let bits = if is_true { then.bits } else { otherwise.bits };
                Value { bits, is_unsigned: then.is_unsigned || otherwise.is_unsigned }
            } else {
                let is_decided = operator == if is_true { OR } else { AND };
                let right = self.expression(level + 1, is_live && !is_decided)?;
                if is_live && right.bits == 0 && matches!(operator, SLASH | PERCENT) {
                    return Err(Failure::Other("this condition divides by zero", at));
                }
                apply(operator, left, right)
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self, is_live: bool) -> Result<Value, Failure> {
        let (token, operator) = (self.tokens[0], self.operator());
        let text = self.names.text(token.text);
        self.advance();
        match (operator, token.kind) {
            (LPAREN, _) => {
                let value = self.expression(0, is_live)?;
                self.expect(RPAREN, "`)`").map(|()| value)
            }
            (PLUS | MINUS | TILDE | BANG, _) => {
                let value = self.expression(LEVELS.len(), is_live)?;
                Ok(match operator {
                    MINUS => Value { bits: value.bits.wrapping_neg(), ..value },
                    TILDE => Value { bits: !value.bits, ..value },
                    BANG => (value.bits == 0).into(),
                    _ => value,
                })
            }
            (_, TokenKind::Number) => integer(text).ok_or(Failure::Expected("an integer of at most 64 bits", token)),
            (_, TokenKind::Character) => character(text).ok_or(Failure::Expected("a character", token)),
            (_, TokenKind::Word) if self.tokens[0].text == LPAREN => {
                Err(Failure::Other("this is called like a macro, but is none", token))
            }
            (_, TokenKind::Word) if operator == token.text => Ok((self.is_cuda && text == b"true").into()),
            _ => Err(Failure::Expected("a value", token)),
        }
    }

    /// The next token's text, with the punctuator for an operator that C++ spells as a word.
    fn operator(&self) -> Name {
        let token = self.tokens[0];
        if !self.is_cuda || token.kind != TokenKind::Word {
            return token.text;
        }
        match self.names.text(token.text) {
            b"and" => AND,
            b"or" => OR,
            b"not" => BANG,
            b"not_eq" => NOT_EQUAL,
            b"bitand" => AMPERSAND,
            b"bitor" => PIPE,
            b"xor" => CARET,
            b"compl" => TILDE,
            _ => token.text,
        }
    }

    fn advance(&mut self) {
        self.tokens = &self.tokens[usize::from(self.tokens.len() > 1)..];
    }

    fn expect(&mut self, text: Name, what: &'static str) -> Result<(), Failure> {
        let found = self.tokens[0];
        self.advance();
        if found.text == text { Ok(()) } else { Err(Failure::Expected(what, found)) }
    }
}

fn apply(operator: Name, left: Value, right: Value) -> Value {
    let is_unsigned = left.is_unsigned || right.is_unsigned;
    let widen = |bits: i64, is_unsigned| if is_unsigned { i128::from(bits as u64) } else { i128::from(bits) };
    let (a, b) = (widen(left.bits, is_unsigned), widen(right.bits, is_unsigned));
    let number = |bits: i128| Value { bits: bits as i64, is_unsigned };
    match operator {
        OR => (a != 0 || b != 0).into(),
        AND => (a != 0 && b != 0).into(),
        EQUAL => (a == b).into(),
        NOT_EQUAL => (a != b).into(),
        LESS => (a < b).into(),
        GREATER => (a > b).into(),
        LESS_EQUAL => (a <= b).into(),
        GREATER_EQUAL => (a >= b).into(),
        PIPE => number(a | b),
        CARET => number(a ^ b),
        AMPERSAND => number(a & b),
        PLUS => number(a + b),
        MINUS => number(a - b),
        STAR => number(a.wrapping_mul(b)),
        SLASH => number(a.checked_div(b).unwrap_or(0)),
        PERCENT => number(a.checked_rem(b).unwrap_or(0)),
        // As in gcc, a negative count shifts the other way.
        SHL | SHR => {
            let (value, count) = (widen(left.bits, left.is_unsigned), widen(right.bits, right.is_unsigned));
            let distance = count.abs().min(64);
            let bits = if (operator == SHL) == (count >= 0) { value << distance } else { value >> distance };
            Value { bits: bits as i64, ..left }
        }
        _ => right,
    }
}

fn integer(text: &[u8]) -> Option<Value> {
    let (radix, digits) = match text {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    let (digits, suffix) = digits.split_at(digits.iter().take_while(|byte| !b"uUlL".contains(byte)).count());
    let is_unsigned = match &*suffix.to_ascii_lowercase() {
        b"" | b"l" | b"ll" => false,
        b"u" | b"ul" | b"lu" | b"ull" | b"llu" => true,
        _ => return None,
    };
    let add = |sum: u64, &byte| sum.checked_mul(radix)?.checked_add(char::from(byte).to_digit(radix as u32)?.into());
    let bits = digits.iter().filter(|&&byte| byte != b'\'').try_fold(0, add)? as i64;
    (!digits.is_empty()).then_some(Value { bits, is_unsigned: is_unsigned || bits < 0 })
}

fn character(text: &[u8]) -> Option<Value> {
    let (prefix, quoted) = text.split_at(memchr::memchr(b'\'', text)?);
    let mut rest = &quoted[1..quoted.len() - 1];
    let (mut value, mut count) = (0_u32, 0);
    while !rest.is_empty() {
        let (code, length) = match rest {
            [b'\\', escape @ ..] => escaped(escape).map(|(code, length)| (code, length + 1))?,
            [0x80..=0xff, ..] if !prefix.is_empty() => {
                let first = rest.utf8_chunks().next()?.valid().chars().next()?;
                (first.into(), first.len_utf8())
            }
            _ => (rest[0].into(), 1),
        };
        value = if prefix.is_empty() { value << 8 | code & 0xff } else { code };
        (rest, count) = (&rest[length..], count + 1);
    }
    let bits = match prefix {
        b"" if count == 1 => i64::from(value as i8),
        b"" | b"L" => i64::from(value as i32),
        _ => i64::from(value),
    };
    (count > 0).then_some(Value { bits, is_unsigned: !matches!(prefix, b"" | b"L") })
}

/// The code and the length of what follows a backslash.
fn escaped(text: &[u8]) -> Option<(u32, usize)> {
    let number = |skipped: usize, radix: u32, most: usize| {
        let digits = text[skipped..].iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
        let add = |(code, length): (u32, usize), digit| (code.wrapping_mul(radix) | digit, length + 1);
        Some(digits.fold((0, skipped), add)).filter(|&(_, length)| length > skipped)
    };
    match *text.first()? {
        b'0'..=b'7' => number(0, 8, 3),
        b'x' => number(1, 16, usize::MAX),
        b'u' => number(1, 16, 4),
        b'U' => number(1, 16, 8),
        b'e' | b'E' => Some((27, 1)),
        other => Some((memchr::memchr(other, b"abtnvfr").map_or(other.into(), |index| 7 + index as u32), 1)),
    }
}
