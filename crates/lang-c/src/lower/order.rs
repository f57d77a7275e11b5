//! The nodes that are lowered, and their order.
//!
//! That is the order of the array, but for two rules of C++: an assignment starts with its right side, and an object
//! is there before its initializers run.

use std::ops::Range;

use raddle_base::Id;
use raddle_syntax::{NodeId, Views};

use crate::entities::{EntityId, Role};
use crate::unit::{Kind, Traits, Unit};

#[derive(Clone, Copy)]
pub enum Step {
    Node(NodeId),
    /// The initializer of this node starts.
    Begin(NodeId),
}

/// The steps for a range of whole subtrees, from the last to the first. No node is dead or within a constant.
pub fn steps(unit: &Unit, views: &Views, range: Range<usize>) -> Vec<Step> {
    let mut steps = Vec::with_capacity(range.len());
    let mut pending = vec![(range, None)];
    while let Some((mut range, begin)) = pending.pop() {
        while !range.is_empty() {
            let (id, node) = (NodeId::new(range.end - 1), &unit.tree[NodeId::new(range.end - 1)]);
            let is_apart = match node.kind {
                Kind::Aside | Kind::Function => true,
                Kind::Declare if unit.entities[EntityId(node.links[0])].role != Role::Local => true,
                _ => views.dead.contains(id),
            };
            steps.extend((!is_apart).then_some(Step::Node(id)));
            let (before, within) = (range.start..node.first.index(), node.first.index()..id.index());
            if is_apart || views.constant.contains(id) {
                range = before;
            } else if let Some(left) = unit.assigned_last(id) {
                pending.extend([(before, begin), (left.index() + 1..within.end, None)]);
                pending.push((within.start..left.index() + 1, None));
                break;
            } else if unit.initializes_in_place(id) {
                pending.extend([(before, begin), (within, Some(id))]);
                break;
            } else {
                range.end -= 1;
            }
        }
        steps.extend(begin.filter(|_| range.is_empty()).map(Step::Begin));
    }
    steps
}

impl Unit {
    /// The left side of an assignment in C++.
    #[inline]
    fn assigned_last(&self, id: NodeId) -> Option<NodeId> {
        match self.tree[id].kind {
            _ if !self.is_cpp() => None,
            Kind::Assign | Kind::Update => Some(self.tree[id].operands()[0]),
            Kind::Call if self.has(id, Traits::ASSIGNS) => Some(self.arguments(id)[0]),
            _ => None,
        }
    }

    /// Whether a node has an initializer whose parts are each stored as soon as they are computed.
    #[inline]
    pub(super) fn initializes_in_place(&self, id: NodeId) -> bool {
        match self.tree[id].kind {
            _ if !self.is_cpp() => false,
            Kind::Initialize => true,
            Kind::Temporary => self.tree[id].links[0] != u32::MAX,
            Kind::Declare => {
                let ty = self.entities[EntityId(self.tree[id].links[0])].ty;
                self.types.ir(ty) == raddle_ir::Type::VOID
                    && self.parts(self.tree[id].links[1]).is_some_and(|parts| match parts {
                        [only] if only.ty == ty => self.built_in_place(only).is_some(),
                        _ => true,
                    })
            }
            _ => false,
        }
    }
}
