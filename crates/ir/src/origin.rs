//! Where an instruction came from.

use std::sync::Arc;

use raddle_base::Position;

raddle_base::id!(
    /// A [`Location`] in a function's table.
    pub LocationId, "location"
);

/// Where an instruction came from.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Origin {
    /// Its place in the compiler's input, for errors.
    pub position: Position,
    /// Its place in the user's source, from debug metadata, or [`LocationId::NONE`].
    pub location: LocationId,
}

impl Origin {
    /// Nowhere.
    pub const NONE: Self = Self { position: Position::NONE, location: LocationId::NONE };
}

/// A line and a column of the user's source.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Location {
    /// The file and the function.
    pub scope: Arc<DebugScope>,
    /// From 1, or 0 if the code belongs to no line.
    pub line: u32,
    /// From 1, or 0 if unknown.
    pub column: u32,
    /// The call that this code was inlined at, or [`LocationId::NONE`]. It stands earlier in the table.
    pub inlined_at: LocationId,
}

/// A function of the user's source, and the file that some of its lines are in.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct DebugScope {
    /// The directory that `file` is relative to. May be empty.
    pub directory: String,
    /// The file's name.
    pub file: String,
    /// The function's linkage name or, if it has none, its name.
    pub function: String,
}
