//! `steens-aa`: pointers that flow into each other are one class, and so is all that the pointers of a class point to.
//!
//! That takes one sweep over the constraints, with union-find. Pointers of two classes never point into one object.

use raddle_base::Table;

use super::constraints::{Constraint, Node};

/// The class of each node, named by one of its members.
pub fn solve(count: usize, constraints: &[Constraint]) -> Table<Node, Node> {
    let mut classes = Classes {
        parents: (0..count as u32).map(Node).collect(),
        contents: Table::filled(count, Node::NONE),
        pending: Vec::new(),
    };
    for &constraint in constraints {
        match constraint {
            Constraint::Object(_) => {}
            Constraint::Copy { to, from } => classes.pending.push((to, from)),
            Constraint::Load { to: value, from: pointer } | Constraint::Store { to: pointer, from: value } => {
                let class = classes.find(pointer);
                classes.add_contents(class, value);
            }
        }
        classes.unify_pending();
    }
    classes.parents.ids().map(|node| classes.find(node)).collect()
}

struct Classes {
    parents: Table<Node, Node>,
    /// For each class, a member of the class of the pointers that are stored where it points.
    contents: Table<Node, Node>,
    pending: Vec<(Node, Node)>,
}

impl Classes {
    fn find(&mut self, mut node: Node) -> Node {
        while self.parents[node] != node {
            self.parents[node] = self.parents[self.parents[node]];
            node = self.parents[node];
        }
        node
    }

    fn add_contents(&mut self, class: Node, value: Node) {
        match self.contents[class].some() {
            Some(known) => self.pending.push((known, value)),
            None => self.contents[class] = value,
        }
    }

    fn unify_pending(&mut self) {
        while let Some((a, b)) = self.pending.pop() {
            let (a, b) = (self.find(a), self.find(b));
            let (kept, merged) = (a.min(b), a.max(b));
            self.parents[merged] = kept;
            if let Some(contents) = self.contents[merged].some().filter(|_| kept != merged) {
                self.add_contents(kept, contents);
            }
        }
    }
}
