//! Property tests of the IR, against slow and plain references.

mod dominators;
mod folding;
