//! A source file as queries see it, whatever its language.

use raddle_base::{Position, View};

use crate::NodeId;

/// The nodes of a tree, with their places and their views. Each stands after its children.
pub trait Outline {
    /// How many nodes there are.
    fn count(&self) -> usize;

    /// The names of the views that [`Self::view`] gives.
    fn names(&self) -> Vec<&'static str>;

    /// The view with this name, if the language has it.
    fn view(&self, name: &str) -> Option<View<NodeId>>;

    /// Where a node is.
    fn site(&self, node: NodeId) -> Site;

    /// Each function that has a name, with its node.
    fn functions(&self) -> Vec<(String, NodeId)>;
}

/// Where a node is, in its tree and in the text.
#[derive(Clone, Copy)]
pub struct Site {
    /// The first node of its subtree.
    pub first: NodeId,
    /// The position that its instructions have. With none, no file shows it.
    pub anchor: Position,
    /// Where its first token starts.
    pub start: Position,
    /// Where its last token starts, and how many bytes of text that has at least.
    pub last: (Position, u32),
}
