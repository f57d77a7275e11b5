//! What a language says about its tokens. A [`Lexicon`](crate::Lexicon) turns it into the lexer's tables.

use crate::{Name, TokenKind};

/// The lexical rules of a language. Where two apply, the first wins: number, comment or punctuator, literal, word.
#[derive(Clone)]
pub struct Spec {
    /// The bytes that only part tokens. A line feed always does.
    pub is_space: fn(u8) -> bool,
    /// The first bytes of words.
    pub starts_word: fn(u8) -> bool,
    /// Their other bytes.
    pub continues_word: fn(u8) -> bool,
    /// How numbers go on.
    pub numbers: Numbers,
    /// The kinds of comments.
    pub comments: &'static [Comment],
    /// The kinds of strings and characters.
    pub literals: &'static [Literal],
    /// Spellings of at most four bytes, with the text that their tokens get. The longest match wins.
    pub punctuators: Vec<(&'static str, Name)>,
    /// The punctuators that come in pairs.
    pub brackets: &'static [(Name, Name)],
    /// Whether a backslash at the end of a line joins it to the next, wherever it stands.
    pub splices_lines: bool,
    /// The text of the token that ends the input.
    pub end: Name,
}

impl Spec {
    /// A language of white space alone, for others to start from.
    pub fn blank(end: Name) -> Self {
        Self {
            is_space: |byte| matches!(byte, b' ' | b'\t'..=b'\r'),
            starts_word: |_| false,
            continues_word: |_| false,
            numbers: Numbers::default(),
            comments: &[],
            literals: &[],
            punctuators: Vec::new(),
            brackets: &[],
            splices_lines: false,
            end,
        }
    }
}

/// A number starts with a digit, and goes on with digits, dots and the bytes of words. The language gives it a meaning.
#[derive(Clone, Copy, Default)]
pub struct Numbers {
    /// Bytes that start a number too, if a digit follows.
    pub leads: &'static [u8],
    /// Letters that a sign may follow.
    pub exponents: &'static [u8],
    /// A byte that may stand before a digit or a letter.
    pub separator: Option<u8>,
}

/// One kind of comment.
#[derive(Clone, Copy)]
pub struct Comment {
    /// What opens it, of at most four bytes.
    pub open: &'static str,
    /// What closes it, if not the end of the line.
    pub close: Option<&'static str>,
}

/// One kind of literal.
#[derive(Clone, Copy)]
pub struct Literal {
    /// What its tokens are.
    pub kind: TokenKind,
    /// The words that may stand right before the quote, the empty one among them.
    pub prefixes: &'static [&'static str],
    /// The byte that opens it.
    pub quote: u8,
    /// How it ends.
    pub form: Form,
}

/// How a literal ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// At the next quote that no backslash escapes, on the same line.
    Line,
    /// The same, on any line.
    Lines,
    /// As in C++: `"tag(` ends at `)tag"`.
    Raw,
    /// As in Lisp: after one character, and the rest of the word that this starts.
    Word,
}
