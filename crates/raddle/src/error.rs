//! Errors as users see them.

use std::fmt;

use raddle_base::Place;

/// Why a compilation failed, or a launch was refused.
///
/// It prints as `file:line:column: error: message`, with the text at that place.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    place: Option<Place>,
}

/// What kind of thing went wrong.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option has a value that means nothing.
    InvalidOption,
    /// The program has no module.
    NoModule,
    /// A module is damaged, is not valid, uses what raddle cannot read, or does not link with the others.
    InvalidIr,
    /// A module is for a newer version of NVVM IR.
    IrVersion,
    /// The modules are valid, but cannot be compiled for this target.
    Compilation,
    /// A bug in raddle.
    Internal,
    /// A module of PTX is not valid, does not link with the others, or uses what the simulator lacks.
    InvalidPtx,
    /// The kernel's name, its arguments or the launch's shape are wrong, or its memory cannot be had.
    InvalidLaunch,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string(), place: None }
    }

    pub(crate) fn at(self, place: Option<Place>) -> Self {
        Self { place, ..self }
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The name of the module that it is in, if it is in one.
    pub fn file(&self) -> Option<&str> {
        self.place.as_ref().map(|place| &*place.file)
    }

    /// Its line and column, from 1, if it is in text.
    pub fn line_and_column(&self) -> Option<(u32, u32)> {
        self.place.as_ref()?.line_and_column
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(place) = &self.place else { return write!(f, "error: {}", self.message) };
        write!(f, "{place}: error: {}", self.message)?;
        place.excerpt.lines().try_for_each(|line| write!(f, "\n    {line}"))
    }
}

impl std::error::Error for Error {}
