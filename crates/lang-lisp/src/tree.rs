//! The tree of one top-level form, with its columns and views. Its root is a function of no parameters.

use raddle_base::{Id, Table, View};
use raddle_syntax::{Name, NodeId, Tree, Views};
use rustc_hash::FxHashMap;

use crate::globals::GlobalId;
use crate::runtime::cells::Cell;
use crate::runtime::value::Value;
use crate::types::Ty;

raddle_syntax::kinds! {
    /// The kinds of node. Each comment starts with the children.
    pub enum Kind {
        /// None: its value is in the column.
        Literal "literal";
        /// None. The first link is its definition.
        Local "local" REFERS;
        /// None. The first link is the global.
        Global "global" REFERS;
        /// The callee, which is also the first link, and the arguments.
        Call "invoke" CALLS;
        /// The arguments. The detail is the row.
        Primitive "primitive";
        /// The elements.
        Vector "vector-literal";
        /// The keys and the values.
        Map "map-literal";
        /// The condition, and two arms.
        If "if";
        /// Forms, of which the last gives the value.
        Do "do";
        /// Bindings, and the body.
        Let "let" SCOPES;
        /// The value. The detail of this and of the next two is its hint, counted from 1.
        Binding "binding" DEFINES;
        /// The first value. `recur` gives it others.
        Variable "variable" DEFINES;
        /// None.
        Parameter "parameter" DEFINES;
        /// The value. The detail is the hint.
        Hinted "hinted";
        /// Variables, and the body.
        Loop "loop-form" LOOPS SCOPES;
        /// The new values.
        Recur "recur";
        /// None. It is the function itself, under its own name.
        Own "own-name" DEFINES;
        /// Parameters, and the body. The detail is 1 if the last parameter takes the rest.
        Clause "clause" SCOPES;
        /// Its `Own`, and its clauses. The first link is its name, or none.
        Function "function" SCOPES FUNCTION;
        /// The value. The first link is the global, and the detail is its purpose.
        Define "define" DEFINES;
    }
}

raddle_base::id!(pub UnitId, "unit");

/// A function of the source.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Code {
    pub unit: UnitId,
    pub node: NodeId,
}

/// What the parser makes.
pub struct Syntax {
    pub tree: Tree<Kind>,
    /// For each constant, its value. For other nodes it is absent.
    pub values: Table<NodeId, Value>,
}

pub struct Unit {
    pub tree: Tree<Kind>,
    pub values: Table<NodeId, Value>,
    pub views: Views,
    /// Its value is that of the function around it.
    pub tail: View<NodeId>,
    /// A definition whose value is used for more than to be called.
    pub escapes: View<NodeId>,
    /// A loop or a clause that may start again, by `recur` or by a tail call of its function's name.
    pub repeats: View<NodeId>,
    /// For each function that has any, the definitions outside of it that it uses.
    pub captures: FxHashMap<NodeId, Vec<NodeId>>,
    /// How many nodes all earlier units have.
    pub base: u32,
    /// Whether it is the prelude's.
    pub is_core: bool,
    /// For each node, how often it has run, if that is counted.
    pub counters: Table<NodeId, Cell>,
}

impl Default for Syntax {
    fn default() -> Self {
        Self { tree: Tree::with_capacity(16), values: Table::new() }
    }
}

/// The children of a node, from the first.
pub fn children(tree: &Tree<Kind>, parent: NodeId) -> Vec<NodeId> {
    let mut children = Vec::from_iter(tree.children(parent));
    children.reverse();
    children
}

/// The last child, which is the body or the value of most that have one.
pub fn last(parent: NodeId) -> NodeId {
    NodeId(parent.0 - 1)
}

impl Unit {
    pub fn root(&self) -> NodeId {
        NodeId::new(self.values.len() - 1)
    }

    /// The constant or the function that the form is, or that it only defines.
    pub fn needs_no_code(&self) -> Option<NodeId> {
        let body = last(last(self.root()));
        let value = if self.tree[body].kind == Kind::Define { last(body) } else { body };
        Some(value).filter(|&value| self.views.constant.contains(value) || self.tree[value].kind == Kind::Function)
    }

    /// The globals that the form has a definition of.
    pub fn defined(&self) -> impl Iterator<Item = GlobalId> {
        self.tree.ids().filter(|&id| self.tree[id].kind == Kind::Define).map(|id| GlobalId(self.tree[id].links[0]))
    }

    /// Whether the form is `(load "name")`.
    pub fn only_loads(&self) -> bool {
        let body = last(last(self.root()));
        let is_load = self.tree[body].kind == Kind::Primitive
            && usize::from(self.tree[body].detail) == crate::primitives::row("load");
        is_load && self.views.constant.contains(last(body))
    }

    pub fn children(&self, parent: NodeId) -> Vec<NodeId> {
        children(&self.tree, parent)
    }

    pub fn hint(&self, node: NodeId) -> Option<Ty> {
        self.tree[node].detail.checked_sub(1).map(|number| Ty::HINTS[usize::from(number)].1)
    }

    pub fn name(&self, function: NodeId) -> Name {
        Name(self.tree[function].links[0])
    }

    pub fn own(&self, function: NodeId) -> NodeId {
        self.tree[function].first
    }

    pub fn captures(&self, function: NodeId) -> &[NodeId] {
        self.captures.get(&function).map_or(&[], Vec::as_slice)
    }

    pub fn clauses(&self, function: NodeId) -> impl Iterator<Item = NodeId> {
        self.tree.children(function).filter(|&child| self.tree[child].kind == Kind::Clause)
    }

    /// How many arguments a clause needs, and whether it takes more.
    pub fn arity(&self, clause: NodeId) -> (usize, bool) {
        let takes_rest = self.tree[clause].detail == 1;
        (self.tree.children(clause).count() - 1 - usize::from(takes_rest), takes_rest)
    }

    /// The clause for so many arguments. One that takes just those comes before one that takes the rest.
    pub fn clause_for(&self, function: NodeId, count: usize) -> Option<NodeId> {
        let exact = self.clauses(function).find(|&clause| self.arity(clause) == (count, false));
        exact.or_else(|| {
            self.clauses(function).find(|&clause| matches!(self.arity(clause), (least, true) if least <= count))
        })
    }

    pub fn has_loops(&self, clause: NodeId) -> bool {
        self.repeats.count_in(self.tree.range(clause)) > 0
    }

    /// The nodes that lowering would look at.
    pub fn size(&self, root: NodeId) -> usize {
        self.tree.range(root).len() - self.views.dead.count_in(self.tree.range(root))
    }
}
