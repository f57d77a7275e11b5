//! A [`Spec`] as tables, and the rules that measure one lexeme by them.

use memchr::{memchr, memchr_iter, memmem};

use crate::window::is_plain;
use crate::{Comment, Form, Literal, Name, Spec, TokenKind};

/// The tables of one language. Build them once.
pub struct Lexicon {
    pub(crate) spec: Spec,
    pub(crate) bytes: [Byte; 256],
    /// The punctuators and the openers of comments, by their first bytes and then the longest first.
    symbols: Vec<Symbol>,
    /// The bytes without which no lexeme leaves its line, if they are few enough for a fast search.
    pub(crate) hazards: Option<[u8; 2]>,
}

/// All that the lexer asks about one byte.
#[derive(Clone, Copy)]
pub(crate) struct Byte {
    pub start: Start,
    starts_word: bool,
    continues_word: bool,
    /// What a run of [plain](is_plain) bytes is, if this is its first.
    pub run: TokenKind,
    /// The kinds of such runs that are surely whole tokens if it follows, one bit each.
    ends: u8,
    /// The first of the symbols that may start with it.
    first_symbol: u16,
    /// The punctuator that it is by itself.
    pub alone: Name,
    /// Its bit as the second byte of a symbol. Bytes may share one.
    pub as_second: u16,
    /// The bits of the bytes after which it may be more than `alone`.
    pub seconds: u16,
}

/// What a byte starts, as far as the lexer's short cuts care.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    Space,
    Newline,
    /// A word or a number, in a language whose words go on with all [plain](is_plain) bytes.
    Run,
    Punctuator,
    Other,
}

struct Symbol {
    bytes: u32,
    mask: u32,
    length: usize,
    lexeme: Lexeme,
}

/// A stretch of text that is no white space.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lexeme {
    Token(TokenKind),
    /// A literal that may have line ends, and has no splices.
    Lines(TokenKind),
    Punctuator(Name),
    /// The opener of the comment with this index.
    Comment(u32),
}

impl Lexicon {
    /// The tables for a spec.
    pub fn new(spec: Spec) -> Self {
        let punctuators = spec.punctuators.iter().map(|&(text, name)| (text, Lexeme::Punctuator(name)));
        let comments = spec.comments.iter().zip(0..).map(|(comment, index)| (comment.open, Lexeme::Comment(index)));
        let mut spellings: Vec<_> = punctuators.chain(comments).map(|(text, is)| (text.as_bytes(), is)).collect();
        spellings.sort_by_key(|(text, _)| (text[0], std::cmp::Reverse(text.len())));

        let has_plain_words = (0..=u8::MAX).filter(|&byte| is_plain(byte)).all(spec.continues_word);
        let mut bytes: [Byte; 256] = std::array::from_fn(|byte| {
            let byte = byte as u8;
            let (starts_word, continues_word) = ((spec.starts_word)(byte), (spec.continues_word)(byte));
            let splices = spec.splices_lines && byte == b'\\';
            let start = match byte {
                b'\n' => Start::Newline,
                _ if (spec.is_space)(byte) => Start::Space,
                b'a'..=b'z' | b'A'..=b'Z' | b'_' if starts_word && has_plain_words => Start::Run,
                b'0'..=b'9' if has_plain_words => Start::Run,
                _ => Start::Other,
            };
            let ends_word = !continues_word && !splices && spec.literals.iter().all(|literal| literal.quote != byte);
            let ends_number = ends_word && !b".+-".contains(&byte) && Some(byte) != spec.numbers.separator;
            Byte {
                start,
                starts_word,
                continues_word,
                run: if byte.is_ascii_digit() { TokenKind::Number } else { TokenKind::Word },
                ends: u8::from(ends_word) << TokenKind::Word as u8 | u8::from(ends_number) << TokenKind::Number as u8,
                first_symbol: spellings.partition_point(|(text, _)| text[0] < byte) as u16,
                alone: Name::NONE,
                as_second: u16::from(splices) | u16::from(byte.is_ascii_digit()) << 1,
                seconds: u16::from(spec.numbers.leads.contains(&byte)) << 1,
            }
        });

        let mut bits = (2..u16::BITS).cycle().map(|bit| 1 << bit);
        for &(text, lexeme) in &spellings {
            let first = usize::from(text[0]);
            bytes[first].start = Start::Other;
            if let Some(&second) = text.get(1) {
                let second = &mut bytes[usize::from(second)].as_second;
                if *second == 0 {
                    *second = bits.next().unwrap_or(1);
                }
                bytes[first].seconds |= *second | 1;
            } else if let Lexeme::Punctuator(name) = lexeme {
                (bytes[first].start, bytes[first].alone) = (Start::Punctuator, name);
            }
        }

        let symbols = spellings.into_iter().map(|(text, lexeme)| {
            assert!(text.len() <= 4, "a symbol has at most four bytes");
            Symbol { bytes: first_four(text), mask: u32::MAX >> (32 - 8 * text.len()), length: text.len(), lexeme }
        });
        Self { bytes, symbols: symbols.collect(), hazards: hazards(&spec), spec }
    }

    #[inline(always)]
    pub(crate) fn byte(&self, byte: u8) -> &Byte {
        &self.bytes[usize::from(byte)]
    }

    /// Whether a run of plain bytes is surely a whole token of its kind, with this byte after it.
    #[inline(always)]
    pub(crate) fn ends(&self, kind: TokenKind, byte: u8) -> bool {
        self.byte(byte).ends >> kind as u8 & 1 != 0
    }

    /// The longest symbol that four bytes start with, and its length.
    #[inline(always)]
    pub(crate) fn symbol(&self, head: u32) -> Option<(Lexeme, usize)> {
        let symbols = self.symbols[usize::from(self.byte(head as u8).first_symbol)..].iter();
        let mut symbols = symbols.take_while(|symbol| symbol.bytes as u8 == head as u8);
        symbols.find(|symbol| head & symbol.mask == symbol.bytes).map(|symbol| (symbol.lexeme, symbol.length))
    }

    /// The first lexeme of a text and its length, as if there were no splices.
    #[inline]
    pub(crate) fn measure(&self, text: &[u8]) -> (Lexeme, usize) {
        let first = self.byte(text[0]);
        let is_digit = |at: usize| text.get(at).is_some_and(u8::is_ascii_digit);
        if is_digit(0) || is_digit(1) && self.spec.numbers.leads.contains(&text[0]) {
            return (Lexeme::Token(TokenKind::Number), self.number(text));
        }
        if let Some(symbol) = self.symbol(first_four(text)) {
            return symbol;
        }
        let word = if first.starts_word { self.word(text, 1) } else { 0 };
        let opens = |literal: &&Literal| {
            text.get(word) == Some(&literal.quote)
                && literal.prefixes.iter().any(|prefix| prefix.as_bytes() == &text[..word])
        };
        match self.spec.literals.iter().find(opens) {
            Some(literal) => self.literal(literal, text, word + 1),
            None if word == 0 => (Lexeme::Token(TokenKind::Stray), 1),
            None => (Lexeme::Token(TokenKind::Word), word),
        }
    }

    fn word(&self, text: &[u8], from: usize) -> usize {
        from + text[from..].iter().take_while(|&&byte| self.byte(byte).continues_word).count()
    }

    fn number(&self, text: &[u8]) -> usize {
        let numbers = &self.spec.numbers;
        let goes_on = |&at: &usize| match text[at] {
            byte if self.byte(byte).continues_word => true,
            b'.' | b'0'..=b'9' => true,
            b'+' | b'-' => numbers.exponents.contains(&text[at - 1]),
            byte => Some(byte) == numbers.separator && text.get(at + 1).is_some_and(|&next| is_plain(next)),
        };
        1 + (1..text.len()).take_while(goes_on).count()
    }

    /// A literal whose quote lies before `from`. One that does not end is a stray, as far as it might have gone.
    fn literal(&self, literal: &Literal, text: &[u8], from: usize) -> (Lexeme, usize) {
        let stray = Lexeme::Token(TokenKind::Stray);
        match literal.form {
            Form::Line | Form::Lines => {
                let mut is_escaped = false;
                for (at, &byte) in text.iter().enumerate().skip(from) {
                    if byte == b'\n' && literal.form == Form::Line {
                        return (stray, at - usize::from(text[at - 1] == b'\r'));
                    }
                    if byte == literal.quote && !is_escaped {
                        let lexeme = if literal.form == Form::Line { Lexeme::Token } else { Lexeme::Lines };
                        return (lexeme(literal.kind), at + 1);
                    }
                    is_escaped = byte == b'\\' && !is_escaped;
                }
                (stray, text.len())
            }
            Form::Raw => {
                const LONGEST_TAG: usize = 16;
                let Some(tag) = text[from..].iter().take(LONGEST_TAG + 1).position(|&byte| byte == b'(') else {
                    return (stray, from);
                };
                let close = [b")", &text[from..from + tag], &[literal.quote]].concat();
                let end = memmem::find(&text[from + tag..], &close).map(|at| from + tag + at + close.len());
                end.map_or((stray, text.len()), |end| (Lexeme::Lines(literal.kind), end))
            }
            Form::Word => match text.get(from) {
                Some(&byte) if self.byte(byte).continues_word => (Lexeme::Token(literal.kind), self.word(text, from)),
                Some(_) => (Lexeme::Token(literal.kind), from + 1),
                None => (stray, from),
            },
        }
    }

    /// The length of a comment after its opener, if it ends. A line feed is no part of the comment that it ends.
    pub(crate) fn comment(&self, comment: &Comment, text: &[u8]) -> Option<usize> {
        let Some(close) = comment.close else { return Some(self.line(text)) };
        let (&last, others) = close.as_bytes().split_last()?;
        let closes = |&at: &usize| {
            let strip = |text, byte| self.without_final_splices(text).strip_suffix(std::slice::from_ref(byte));
            others.iter().rev().try_fold(&text[..at], strip).is_some()
        };
        memchr_iter(last, text).find(closes).map(|at| at + 1)
    }

    /// The length of the first line, with those that are spliced to it.
    fn line(&self, text: &[u8]) -> usize {
        let mut from = 0;
        while let Some(length) = memchr(b'\n', &text[from..]) {
            from += length + 1;
            if self.without_final_splice(&text[..from]).is_none() {
                return from - 1;
            }
        }
        text.len()
    }

    /// The length of the splice that a text starts with. As in gcc, blanks may follow its backslash.
    #[inline]
    pub(crate) fn splice(&self, text: &[u8]) -> Option<usize> {
        let rest = text.strip_prefix(b"\\").filter(|_| self.spec.splices_lines)?;
        let blanks = rest.iter().take_while(|byte| is_blank(byte)).count();
        (rest.get(blanks) == Some(&b'\n')).then_some(blanks + 2)
    }

    #[inline]
    pub(crate) fn without_final_splice<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let line = text.strip_suffix(b"\n").filter(|_| self.spec.splices_lines)?;
        line[..line.len() - line.iter().rev().take_while(|byte| is_blank(byte)).count()].strip_suffix(b"\\")
    }

    #[inline]
    fn without_final_splices<'a>(&self, mut text: &'a [u8]) -> &'a [u8] {
        while let Some(shorter) = self.without_final_splice(text) {
            text = shorter;
        }
        text
    }
}

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r')
}

#[inline]
fn first_four(text: &[u8]) -> u32 {
    let padded = || std::array::from_fn(|at| text.get(at).copied().unwrap_or(0));
    u32::from_le_bytes(text.first_chunk().copied().unwrap_or_else(padded))
}

fn hazards(spec: &Spec) -> Option<[u8; 2]> {
    let comments = spec.comments.iter().filter(|comment| comment.close.is_some());
    let quotes = spec.literals.iter().filter(|literal| literal.form != Form::Line).map(|literal| literal.quote);
    let hazards: Vec<u8> = comments.map(|comment| comment.open.as_bytes()[0]).chain(quotes).collect();
    (hazards.len() <= 2).then(|| std::array::from_fn(|at| hazards.get(at).copied().unwrap_or(b'\n')))
}
