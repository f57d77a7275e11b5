//! The headers that stand in for the toolkit's.

/// The name and the text of each. The prelude, which precedes every source, comes first.
pub const HEADERS: &[(&str, &str)] = &[];
