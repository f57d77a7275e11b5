//! Tokens.

use raddle_base::Position;

use crate::Name;

raddle_base::id!(
    /// A [`Token`] of the stream that a tree was parsed from.
    pub TokenId, "token"
);

raddle_base::id!(
    /// One use of a macro, in a table of the language's own.
    pub Expansion, "expansion"
);

/// One token. A punctuator or a keyword is told by its `text` alone, which is among the first names.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Token {
    /// Its spelling, with the quotes and the prefix of a literal.
    pub text: Name,
    /// Where it is spelled.
    pub position: Position,
    /// The innermost use of a macro whose body it comes from, or none.
    pub expansion: Expansion,
    /// What it is.
    pub kind: TokenKind,
    /// What precedes it.
    pub spacing: Spacing,
}

const _: () = assert!(size_of::<Token>() == 16);

/// The classes of tokens.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum TokenKind {
    /// An identifier or a keyword.
    Word,
    /// An operator, a bracket or a separator.
    Punctuator,
    /// Anything that starts like a number.
    Number,
    /// A string literal.
    String,
    /// A character literal.
    Character,
    /// A byte that starts no token, or a literal that does not end.
    Stray,
    /// The end of the input.
    End,
}

raddle_base::flags! {
    /// What lies between a token and the one before.
    pub struct Spacing: u8 {
        /// White space or a comment.
        SPACE = 1;
        /// The start of a line.
        LINE = 1 << 1;
        /// Not spacing, but there is room here: a word that no macro may replace any more.
        PAINTED = 1 << 2;
    }
}
