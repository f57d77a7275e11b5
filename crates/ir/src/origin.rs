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
    /// How often it ran, by a profile.
    pub heat: Heat,
}

/// How often code ran, as a multiple of the count from which it is hot.
///
/// Passes copy and move it with the rest of an origin, and only inlining scales it. So it is a guess, and never a fact.
/// That of a terminator speaks for its block, and that of a function's own origin for its calls.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Heat(u32);

impl Heat {
    /// No profile tells.
    pub const UNKNOWN: Self = Self(u32::MAX);

    /// So many times the count from which code is hot.
    pub fn new(multiple: f32) -> Self {
        Self(multiple.min(1e18).to_bits())
    }

    /// The multiple, if it is known.
    #[inline]
    pub fn get(self) -> Option<f32> {
        (self != Self::UNKNOWN).then(|| f32::from_bits(self.0))
    }

    /// Whether it is among the code that makes up nearly all of the run.
    pub fn is_hot(self) -> bool {
        self.get().is_some_and(|multiple| multiple >= 1.0)
    }

    /// Whether it is known not to have run.
    pub fn is_never(self) -> bool {
        self.get() == Some(0.0)
    }

    /// The share that falls to one call, of code whose function was entered so often.
    #[inline]
    pub fn at_call(self, entries: Self, call: Self) -> Self {
        match (call.get(), self.get(), entries.get()) {
            (Some(call), Some(own), Some(entries)) if entries > 0.0 => Self::new(own * (call / entries).min(1.0)),
            _ => call,
        }
    }
}

impl Origin {
    /// Nowhere.
    pub const NONE: Self = Self { position: Position::NONE, location: LocationId::NONE, heat: Heat::UNKNOWN };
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
    /// What a debugger is told besides.
    pub within: crate::debug::Within,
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
