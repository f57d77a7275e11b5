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
    fn functions(&self) -> Vec<(String, NodeId)> {
        Vec::new()
    }

    /// The directory, the file and the line that a node was compiled from, if the input says so.
    fn debug_line(&self, _: NodeId) -> Option<(&str, &str, u32)> {
        None
    }
}

/// Where a node is, in its tree and in the text.
#[derive(Clone, Copy)]
pub struct Site {
    /// The first node of its subtree.
    pub first: NodeId,
    /// The position that its instructions have, or none.
    pub anchor: Position,
    /// Where its first and its last token start, and the length of the last. That is 0 for the use of a macro.
    /// A node with no extent stands for no text, and no query finds it.
    pub extent: Option<(Position, Position, u32)>,
}
