//! A translation unit as queries see it.

use raddle_base::{Id, Position, View};
use raddle_syntax::{Kind as _, NodeId, Outline, Site, Views};

use crate::entities::EntityId;
use crate::preprocess::Origins;
use crate::types::{Shape, Ty};
use crate::unit::{Kind, Unit};

/// They say where control branches, and stand for no text of their own.
const MARKERS: [Kind; 8] =
    [Kind::Shortcut, Kind::Then, Kind::Else, Kind::Resume, Kind::Head, Kind::Test, Kind::Turn, Kind::Select];
/// Kinds that are no construct of the language, and have no view of their own.
const HELPERS: [Kind; 7] =
    [Kind::Discard, Kind::Aside, Kind::Bound, Kind::Subject, Kind::Temporary, Kind::TypeName, Kind::Initialize];
const OWN_VIEWS: [&str; 7] = ["int", "float", "vec", "fn", "aggregate", "tail", "unboxed"];

/// A source file with no error, as a tree with its views.
pub struct Analysis {
    pub(crate) unit: Unit,
    pub(crate) views: Views,
    pub(crate) origins: Origins,
}

impl Analysis {
    /// The files that its positions lie in, in the order of those.
    pub fn files(&self) -> Vec<(String, Vec<u8>)> {
        self.origins.files()
    }

    /// The tokens of a node, with a space between them.
    pub fn text(&self, node: NodeId) -> String {
        let [start, end] = self.unit.tree[node].span.map(|token| token.0 as usize);
        let tokens = self.unit.tokens.get(start..end).unwrap_or_default();
        Vec::from_iter(tokens.iter().map(|token| self.unit.names.show(token.text))).join(" ")
    }

    /// A function returns the value of these nodes.
    fn tail(&self) -> View<NodeId> {
        let tree = &self.unit.tree;
        let mut pending =
            Vec::from_iter(tree.view(&[Kind::Return]).iter().filter_map(|it| tree[it].operands()[0].some()));
        let mut tail = View::empty(self.count());
        while let Some(node) = pending.pop() {
            let [left, right] = tree[node].operands();
            match tree[node].kind {
                Kind::Comma => pending.push(right),
                Kind::Conditional if tree[left].kind == Kind::Else => {
                    pending.extend(tree[left].operands()[1].some().into_iter().chain([right]))
                }
                _ => {}
            }
            tail.insert(node);
        }
        tail
    }
}

impl Outline for Analysis {
    fn count(&self) -> usize {
        self.unit.tree.end().index()
    }

    fn names(&self) -> Vec<&'static str> {
        let hidden = Kind::ALL.iter().filter(|row| MARKERS.contains(&row.0) || HELPERS.contains(&row.0));
        Views::names::<Kind>().filter(|name| hidden.clone().all(|row| row.1 != *name)).chain(OWN_VIEWS).collect()
    }

    fn view(&self, name: &str) -> Option<View<NodeId>> {
        let (unit, types) = (&self.unit, &self.unit.types);
        // A definition has the type of what it defines.
        let ty = |node| match unit.tree[node].kind {
            Kind::Declare | Kind::Parameter | Kind::Function => unit.entities[EntityId(unit.tree[node].links[0])].ty,
            _ => unit.ty(node),
        };
        let typed = |test: &dyn Fn(Ty) -> bool| Some(View::from_fn(self.count(), |node| test(ty(node))));
        match name {
            "int" => typed(&|ty| types.is_integer(ty)),
            "float" => typed(&|ty| matches!(types.shape(ty), Shape::Float(_))),
            "unboxed" => typed(&|ty| types.is_integer(ty) || matches!(types.shape(ty), Shape::Float(_))),
            "vec" => typed(&|ty| matches!(types.shape(ty), Shape::Vector(..))),
            "fn" => typed(&|ty| matches!(types.shape(ty), Shape::Function(_))),
            "aggregate" => typed(&|ty| matches!(types.shape(ty), Shape::Array(..) | Shape::Record(_))),
            "tail" => Some(self.tail()),
            _ => self.views.named(&unit.tree, name),
        }
    }

    fn site(&self, id: NodeId) -> Site {
        let (unit, node) = (&self.unit, &self.unit.tree[id]);
        let anchor = anchor(unit, &self.origins, id);
        let [start, end] = node.span.map(Id::index);
        let end = if node.kind == Kind::Parameter { start + 1 } else { end };
        let is_made_up = match node.kind {
            // The 1 that `++` adds.
            Kind::Literal => id.0 + 1 < unit.tree.end().0 && unit.tree[NodeId(id.0 + 1)].kind == Kind::Step,
            kind => kind == Kind::Discard || MARKERS.contains(&kind),
        };
        let ends = unit.tokens.get(start..end).and_then(|it| it.first().zip(it.last()));
        let extent = ends.filter(|_| anchor != Position::NONE && !is_made_up).map(|(&first, &last)| {
            let length = if last.expansion.some().is_some() { 0 } else { unit.names.text(last.text).len() as u32 };
            (self.origins.position(first), self.origins.position(last), length)
        });
        Site { first: node.first, anchor, extent }
    }

    fn functions(&self) -> Vec<(String, NodeId)> {
        let name = |node: NodeId| self.unit.entities[EntityId(self.unit.tree[node].links[0])].name.some();
        let functions = self.unit.tree.view(&[Kind::Function]);
        functions.iter().filter_map(|node| Some((self.unit.names.show(name(node)?).into_owned(), node))).collect()
    }
}

/// The position that a node's instructions have, unless it is the built-in library's.
pub(crate) fn anchor(unit: &Unit, origins: &Origins, node: NodeId) -> Position {
    Some(origins.position(unit.token(unit.tree[node].token))).filter(|&it| !origins.is_built_in(it)).unwrap_or_default()
}
