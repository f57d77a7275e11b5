//! Errors in the user's input.

use crate::Position;

/// A result whose error has a place in the input.
pub type Result<T> = std::result::Result<T, Error>;

/// What is wrong, and where. It is one word, so that a `Result` stays in registers.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Error(Box<(Position, String)>);

impl Error {
    /// An error at `position`. The message starts in lower case and has no final stop.
    #[cold]
    pub fn new(position: Position, message: impl Into<String>) -> Self {
        Self(Box::new((position, message.into())))
    }

    /// Where it is.
    pub fn position(&self) -> Position {
        self.0.0
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.1
    }

    /// Gives the error a position, if it has none yet.
    #[cold]
    pub fn or_at(mut self, position: Position) -> Self {
        self.0.0 = self.0.0.or(position);
        self
    }

    /// Names the function that the error is in. Bitcode has no lines, so this may be all that the user gets.
    #[cold]
    pub fn in_function(mut self, name: &str) -> Self {
        self.0.1 += &format!(" (in function `{}`)", name.escape_debug());
        self
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

/// Returns an [`Error`] at a position, with a formatted message.
#[macro_export]
macro_rules! bail {
    ($position:expr, $($message:tt)*) => {
        return Err($crate::Error::new($position, format!($($message)*)))
    };
}
