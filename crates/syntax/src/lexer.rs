//! The lexer of all languages.
//!
//! Most tokens are short words and punctuators of one byte, and take a short cut with few branches. All others are
//! measured by the [`Lexicon`]'s rules. A token that a line splice may cut is measured again, on a copy without them.

use std::borrow::Cow;

use raddle_base::{BYTE_ORDER_MARK, Source};

use crate::lexicon::{Lexeme, Start};
use crate::window::{WINDOW, plain_run, space_run};
use crate::{Expansion, Lexicon, Name, Names, Spacing, Token, TokenKind};

/// Cuts one input into tokens. Its only state is an offset, so it may be dropped and made again at any token.
#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    lexicon: &'a Lexicon,
    source: Source<'a>,
    /// Where the search for the next token starts.
    pub offset: usize,
}

/// What the general rules found.
#[derive(Clone, Copy)]
enum Found {
    Token(TokenKind, Name),
    Comment,
    Splice,
}

impl<'a> Lexer<'a> {
    /// A lexer at an offset: zero, or where another one stopped.
    #[inline]
    pub fn new(lexicon: &'a Lexicon, source: Source<'a>, offset: usize) -> Self {
        Self { lexicon, source, offset }
    }

    /// All the tokens that are left, with the end.
    pub fn tokens(mut self, names: &mut Names) -> Vec<Token> {
        let mut tokens = Vec::new();
        while tokens.last().is_none_or(|token: &Token| token.kind != TokenKind::End) {
            tokens.push(self.next(names));
        }
        tokens
    }

    /// The next token. After the last comes the end, again and again.
    #[inline(always)]
    pub fn next(&mut self, names: &mut Names) -> Token {
        self.scan::<false>(names)
    }

    /// The next token of this line. At the end of the line the lexer stays, and gives the end.
    #[inline]
    pub fn next_in_line(&mut self, names: &mut Names) -> Token {
        self.scan::<true>(names)
    }

    #[inline(always)]
    fn scan<const IN_LINE: bool>(&mut self, names: &mut Names) -> Token {
        let (lexicon, text) = (self.lexicon, self.source.bytes);
        let (mut at, mut spacing) = (self.offset, Spacing::NONE);
        if at == 0 {
            (at, spacing) = (first_offset(text), Spacing::LINE);
        }
        // Whether one space follows a token is too hard to predict for a branch.
        let has_space = text.get(at).is_some_and(|&byte| lexicon.byte(byte).start == Start::Space);
        at += usize::from(has_space);
        spacing |= Spacing::SPACE.when(has_space);

        let (kind, name, length) = loop {
            let Some(&first) = text.get(at) else { break (TokenKind::End, lexicon.spec.end, 0) };
            let first = lexicon.byte(first);
            if first.start == Start::Punctuator {
                if text.get(at + 1).is_some_and(|&next| first.seconds & lexicon.byte(next).as_second == 0) {
                    break (TokenKind::Punctuator, first.alone, 1);
                }
                if let Some(head) = text[at..].first_chunk()
                    && let Some((Lexeme::Punctuator(name), length @ 2..)) = lexicon.symbol(u32::from_le_bytes(*head))
                    && head[2] != b'\\'
                    && head[3] != b'\\'
                {
                    break (TokenKind::Punctuator, name, length);
                }
            } else if first.start == Start::Run {
                if let Some(window) = text[at..].first_chunk() {
                    let length = plain_run(window);
                    if length < WINDOW && lexicon.ends(first.run, window[length]) {
                        break (first.run, names.intern_short(window, length), length);
                    }
                    if let Some((name, length)) = lexicon.long_run(first.run, &text[at..], names) {
                        break (first.run, name, length);
                    }
                }
            } else if first.start != Start::Other {
                if IN_LINE && first.start == Start::Newline {
                    break (TokenKind::End, lexicon.spec.end, 0);
                }
                spacing |= Spacing::SPACE | Spacing::LINE.when(first.start == Start::Newline);
                at += 1 + lexicon.indentation(&text[at + 1..]);
                continue;
            }
            let (found, length) = lexicon.find(&text[at..], names);
            match found {
                Found::Token(kind, name) => break (kind, name, length),
                Found::Comment => spacing |= Spacing::SPACE,
                Found::Splice => {}
            }
            at += length;
        };
        self.offset = at + length;
        Token { text: name, position: self.source.position(at), expansion: Expansion::NONE, kind, spacing }
    }

    /// Leaves this line, and goes on to a line whose first token starts with a wanted byte. It makes no names.
    pub fn skip_lines_until(&mut self, is_wanted: impl Fn(u8) -> bool) {
        let (lexicon, text) = (self.lexicon, self.source.bytes);
        let (mut at, mut is_first) = (self.offset, false);
        // Up to here, the text needs a walk from lexeme to lexeme.
        let mut hazard = 0;
        while let Some(&byte) = text.get(at) {
            if let start @ (Start::Space | Start::Newline) = lexicon.byte(byte).start {
                is_first |= start == Start::Newline;
                at += 1 + lexicon.indentation(&text[at + 1..]);
                continue;
            }
            if is_first && is_wanted(byte) {
                break;
            }
            if let Some([one, other]) = lexicon.hazards.filter(|_| at > hazard) {
                hazard = memchr::memchr3(b'\n', one, other, &text[at..]).map_or(text.len(), |length| at + length);
                if text.get(hazard) == Some(&b'\n') && lexicon.without_final_splice(&text[..=hazard]).is_none() {
                    at = hazard;
                    continue;
                }
            }
            let (found, length) = lexicon.find_with(&text[at..], |_| Name::NONE);
            is_first &= !matches!(found, Found::Token(..));
            at += length;
        }
        self.offset = at;
    }
}

#[cold]
fn first_offset(text: &[u8]) -> usize {
    if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 }
}

impl Lexicon {
    /// How many spaces a text starts with, or fewer.
    #[inline(always)]
    fn indentation(&self, text: &[u8]) -> usize {
        let window = text.first_chunk().filter(|_| self.byte(b' ').start == Start::Space);
        window.map_or(0, space_run)
    }

    #[inline(never)]
    fn long_run(&self, kind: TokenKind, text: &[u8], names: &mut Names) -> Option<(Name, usize)> {
        let mut length = 0;
        while let run @ 1.. = plain_run(text[length..].first_chunk()?) {
            length += run;
        }
        self.ends(kind, text[length]).then(|| (names.intern(&text[..length]), length))
    }

    #[inline(never)]
    fn find(&self, text: &[u8], names: &mut Names) -> (Found, usize) {
        self.find_with(text, |spelling| names.intern(spelling))
    }

    /// What a text starts with, by the general rules, and its length.
    #[inline]
    fn find_with(&self, text: &[u8], mut intern: impl FnMut(&[u8]) -> Name) -> (Found, usize) {
        if let Some(length) = self.splice(text) {
            return (Found::Splice, length);
        }
        let (mut lexeme, mut length) = self.measure(text);
        let mut spelling = Cow::Borrowed(&text[..length]);
        // The rules look at most two bytes past a token. A literal with a splice in it seems not to end.
        let may_be_cut = match lexeme {
            Lexeme::Token(TokenKind::Stray) => true,
            Lexeme::Lines(_) | Lexeme::Comment(_) => false,
            _ => text[length..].iter().take(2).any(|&byte| byte == b'\\'),
        };
        if may_be_cut && self.spec.splices_lines {
            (lexeme, length, *spelling.to_mut()) = self.measure_spliced(text);
        }
        let found = match lexeme {
            Lexeme::Punctuator(name) => Found::Token(TokenKind::Punctuator, name),
            Lexeme::Token(kind) => Found::Token(kind, intern(&spelling)),
            Lexeme::Lines(kind) => Found::Token(kind, intern(&without_returns(&spelling))),
            Lexeme::Comment(index) => {
                return match self.comment(&self.spec.comments[index as usize], &text[length..]) {
                    Some(rest) => (Found::Comment, length + rest),
                    None => (Found::Token(TokenKind::Stray, intern(&spelling)), text.len()),
                };
            }
        };
        (found, length)
    }

    /// The first lexeme, its length with its splices, and its spelling without them.
    #[cold]
    fn measure_spliced(&self, text: &[u8]) -> (Lexeme, usize, Vec<u8>) {
        const LOOKAHEAD: usize = 20;
        // The copy, and where each of its bytes ends in the text.
        let (mut copy, mut ends) = (Vec::new(), Vec::new());
        let mut at = 0;
        loop {
            let wanted = 2 * (copy.len() + LOOKAHEAD);
            while at < text.len() && copy.len() < wanted {
                at += self.splice(&text[at..]).unwrap_or_else(|| {
                    copy.push(text[at]);
                    ends.push(at + 1);
                    1
                });
            }
            let (lexeme, length) = self.measure(&copy);
            if length + LOOKAHEAD < copy.len() || at == text.len() {
                copy.truncate(length);
                return (lexeme, ends[length - 1], copy);
            }
        }
    }
}

/// A text with line feeds alone as its line ends.
fn without_returns(text: &[u8]) -> Vec<u8> {
    (0..text.len()).filter(|&at| !text[at..].starts_with(b"\r\n")).map(|at| text[at]).collect()
}
