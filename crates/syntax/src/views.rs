//! The views that every language has, and the fixed point in which they refine each other.
//!
//! A constant makes a branch dead. The assignments in it no longer count, so a variable keeps its first value, which
//! makes more constants. The language says what a single node means, and this module carries that through the tree.

use std::ops::Range;

use raddle_base::{Groups, Id, Table, View};

use crate::{Kind, NodeId, Roles, Tree};

/// Each round is true as it stands, so the search may stop at any.
const MAX_ROUNDS: usize = 8;

/// What a parser has seen for itself.
pub struct Given {
    /// For each reference, its definition or none.
    pub bind: Table<NodeId, NodeId>,
    /// The references that assign.
    pub writes: View<NodeId>,
    /// The references whose address is taken.
    pub addresses: View<NodeId>,
    /// The definitions that last as long as the program. Any call may change such a variable.
    pub lasting: View<NodeId>,
    /// Those of them that are needed even if nothing refers to them.
    pub exported: View<NodeId>,
    /// The nodes that do something of their own, or read what may change. Calls of known functions are not among them.
    pub effects: View<NodeId>,
    /// The nodes that have one value already.
    pub constant: View<NodeId>,
}

impl Given {
    /// For so many nodes, of which nothing is known.
    pub fn nothing(count: usize) -> Self {
        let [writes, addresses, lasting, exported, effects, constant] = [(); 6].map(|()| View::empty(count));
        Self { bind: Table::filled(count, NodeId::NONE), writes, addresses, lasting, exported, effects, constant }
    }
}

/// What only the language knows.
pub trait Rules {
    /// Its kinds of node.
    type Kind: Kind;

    /// The tree that the views are of.
    fn tree(&self) -> &Tree<Self::Kind>;

    /// Looks at one node, whose children have been looked at. It may mark nodes constant or dead.
    fn refine(&mut self, node: NodeId, views: &mut Views);
}

/// One bit for each node, of each fact.
pub struct Views {
    /// For each reference, its definition or none.
    pub bind: Table<NodeId, NodeId>,
    /// It always has one value.
    pub constant: View<NodeId>,
    /// It never runs.
    pub dead: View<NodeId>,
    /// It has no effect, and its value depends only on local variables.
    pub pure: View<NodeId>,
    /// A definition that live code assigns to.
    pub mutable: View<NodeId>,
    /// A definition whose address live code takes.
    pub address_taken: View<NodeId>,
    /// Whether some node has died in this round.
    has_shrunk: bool,
}

impl Views {
    /// Finds all views. `rules` are asked about the nodes of `refinable` that are alive and not constant.
    pub fn settle(rules: &mut impl Rules, given: Given, refinable: &View<NodeId>) -> Self {
        let tree = rules.tree();
        let Given { bind, writes, addresses, lasting, exported, effects, constant } = given;
        let [dead, pure, mutable, address_taken] = [(); 4].map(|()| View::empty(tree.end().index()));
        let mut views = Self { bind, constant, dead, pure, mutable, address_taken, has_shrunk: false };
        for range in Vec::from_iter(tree.roots(0..tree.end().index()).map(|root| tree.range(root))) {
            for _ in 0..MAX_ROUNDS {
                let is_news = views.find_variables(range.clone(), &writes, &addresses);
                if views.has_shrunk && !is_news {
                    break;
                }
                views.has_shrunk = false;
                for node in refinable.iter_in(range.clone()) {
                    if !views.dead.contains(node) && !views.constant.contains(node) {
                        rules.refine(node, &mut views);
                    }
                }
                if !views.has_shrunk {
                    break;
                }
            }
            views.has_shrunk = false;
        }
        let tree = rules.tree();
        let owners = tree.enclosing(&lasting);
        views.find_unused(tree, &owners, &lasting, &exported);
        views.find_variables(0..tree.end().index(), &writes, &addresses);
        views.find_pure(tree, &owners, effects);
        views
    }

    /// Those of a language that has no names, and in which every node has an effect.
    pub fn of_commands(count: usize) -> Self {
        let [constant, dead, pure, mutable, address_taken] = [(); 5].map(|()| View::empty(count));
        Self {
            bind: Table::filled(count, NodeId::NONE),
            constant,
            dead,
            pure,
            mutable,
            address_taken,
            has_shrunk: false,
        }
    }

    /// Marks some whole subtrees dead.
    pub fn kill(&mut self, range: Range<usize>) {
        self.has_shrunk |= self.dead.count_in(range.clone()) < range.len();
        self.dead.fill(range, true);
    }

    /// Whether the definition of a local variable gives it the only value that it ever has.
    pub fn is_fixed(&self, definition: NodeId) -> bool {
        !self.mutable.contains(definition) && !self.address_taken.contains(definition)
    }

    /// Finds `mutable` and `address_taken` afresh, for the definitions in a range. Says whether they have changed.
    fn find_variables(&mut self, range: Range<usize>, writes: &View<NodeId>, addresses: &View<NodeId>) -> bool {
        let mut has_changed = false;
        for (references, definitions) in [(writes, &mut self.mutable), (addresses, &mut self.address_taken)] {
            let before = definitions.count_in(range.clone());
            definitions.fill(range.clone(), false);
            let live = references.iter_in(range.clone()).filter(|&reference| !self.dead.contains(reference));
            live.filter_map(|reference| self.bind[reference].some()).for_each(|it| _ = definitions.insert(it));
            has_changed |= definitions.count_in(range.clone()) != before;
        }
        has_changed
    }

    /// A lasting definition is dead unless live code of a needed one refers to it.
    fn find_unused<K: Kind>(
        &mut self,
        tree: &Tree<K>,
        owners: &Table<NodeId, NodeId>,
        lasting: &View<NodeId>,
        exported: &View<NodeId>,
    ) {
        let mut references = tree.having(Roles::REFERS);
        references.and_not(&self.dead);
        let (mut needed, mut pending) = (exported.clone(), Vec::from_iter(exported));
        while let Some(owner) = pending.pop() {
            for reference in references.iter_in(tree.range(owner)).filter(|&it| owners[it] == owner) {
                let definition = self.bind[reference].some();
                pending.extend(definition.filter(|&it| lasting.contains(it) && needed.insert(it)));
            }
        }
        // Inner definitions come last, as a needed one may stand within one that is not.
        let mut unused = View::empty(tree.end().index());
        for definition in Vec::from_iter(lasting).into_iter().rev() {
            unused.fill(tree.range(definition), !needed.contains(definition));
        }
        self.dead.or(&unused);
    }

    /// Functions are presumed pure, so that recursion is no obstacle, until an effect reaches them through calls.
    fn find_pure<K: Kind>(&mut self, tree: &Tree<K>, owners: &Table<NodeId, NodeId>, mut effects: View<NodeId>) {
        let mut known_calls = Vec::new();
        for call in &tree.having(Roles::CALLS) {
            match self.bind[tree[call].operands()[0]].some().filter(|&it| tree.roles(it).contains(Roles::FUNCTION)) {
                Some(callee) => known_calls.push((callee, call)),
                None => _ = effects.insert(call),
            }
        }
        effects.and_not(&self.dead);
        let calls = Groups::new(tree.end().index(), &known_calls);
        let mut impure = View::from_iter(effects.iter().filter_map(|node| owners[node].some()));
        let mut pending = Vec::from_iter(&impure);
        while let Some(function) = pending.pop() {
            for &call in calls[function].iter().filter(|&&call| !self.dead.contains(call)) {
                effects.insert(call);
                pending.extend(owners[call].some().filter(|&caller| impure.insert(caller)));
            }
        }
        let mut latest = None;
        self.pure = View::from_fn(tree.end().index(), |node| {
            latest = if effects.contains(node) { Some(node) } else { latest };
            latest < Some(tree[node].first)
        });
    }

    /// The names that [`Self::named`] knows.
    pub fn names<K: Kind>() -> impl Iterator<Item = &'static str> {
        let shared = "leaf group first def ref call loop const dead pure mutable address-taken";
        shared.split(' ').chain(K::ALL.iter().map(|row| row.1))
    }

    /// The view with this name, if every language has it.
    pub fn named<K: Kind>(&self, tree: &Tree<K>, name: &str) -> Option<View<NodeId>> {
        let having = |test: &dyn Fn(NodeId) -> bool| View::from_fn(tree.end().index(), test);
        Some(match name {
            "leaf" => having(&|node| tree[node].first == node),
            "group" => having(&|node| tree[node].first != node),
            "first" => tree.ids().filter_map(|parent| tree.children(parent).last()).collect(),
            "def" => tree.having(Roles::DEFINES),
            "ref" => tree.having(Roles::REFERS),
            "call" => tree.having(Roles::CALLS),
            "loop" => tree.having(Roles::LOOPS),
            "const" => self.constant.clone(),
            "dead" => self.dead.clone(),
            "pure" => self.pure.clone(),
            "mutable" => self.mutable.clone(),
            "address-taken" => self.address_taken.clone(),
            _ => tree.view(&[K::ALL.iter().find(|row| row.1 == name)?.0]),
        })
    }
}
