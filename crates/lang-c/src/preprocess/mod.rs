//! The preprocessor.

use raddle_base::Position;
use raddle_syntax::{Names, Token};

use crate::Options;
use crate::diagnostics::Diagnostic;

pub struct Preprocessed {
    pub names: Names,
    /// The last is the end. A pragma for the parser stands between `PRAGMA_START` and `PRAGMA_END`.
    pub tokens: Vec<Token>,
    pub origins: Origins,
    pub diagnostics: Vec<Diagnostic>,
}

/// Where tokens come from: the files that were read, and the uses of macros.
pub struct Origins;

/// A position as debug information has it, after `#line`.
pub struct Line<'a> {
    pub file: &'a str,
    pub number: u32,
    pub column: u32,
}

impl Origins {
    /// Where the user sees a token: its own place, or that of the outermost macro whose body it comes from.
    pub fn position(&self, token: Token) -> Position {
        token.position
    }

    pub fn line(&self, _position: Position) -> Option<Line<'_>> {
        unimplemented!()
    }

    pub fn into_files(self) -> Vec<(String, Vec<u8>)> {
        unimplemented!()
    }
}

/// `names` start with the [words](crate::words). With no `last` position, tokens have none, and no macro is predefined.
pub fn preprocess(name: &str, source: &[u8], last: Option<Position>, names: Names, options: &Options) -> Preprocessed {
    let _ = (name, source, last, names, options);
    unimplemented!()
}
