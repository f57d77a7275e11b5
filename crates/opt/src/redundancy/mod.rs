//! Passes that compute a value once, and at the best place.

pub mod hoist;
pub mod numbering;
pub mod sink;
pub mod tails;
