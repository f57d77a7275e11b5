//! The syntax tree: one array of small nodes, each after its children.
//!
//! A subtree is a contiguous range that ends in its root, so "within this function" is a range of bits, and a loop over
//! the array is a walk that needs no stack. A node never changes. What is learned of it goes to views and columns.

use std::ops::{Index, Range};

use raddle_base::view::ByteSet;
use raddle_base::{Id, Table, View};

use crate::TokenId;

raddle_base::id!(
    /// A [`Node`] of a tree.
    pub NodeId, "node"
);

raddle_base::flags! {
    /// What all nodes of a kind are, in terms that every language has.
    pub struct Roles: u8 {
        /// It gives something a name.
        DEFINES = 1;
        /// It is a use of a name.
        REFERS = 1 << 1;
        /// It calls what its first link gives.
        CALLS = 1 << 2;
        /// It repeats its children.
        LOOPS = 1 << 3;
        /// Names that are defined within it end with it.
        SCOPES = 1 << 4;
        /// Its children run when it is called, and not where it stands.
        FUNCTION = 1 << 5;
    }
}

/// The kinds of node of one language. [`kinds!`](crate::kinds) declares them.
pub trait Kind: Copy + Eq + 'static {
    /// Each kind, with the name of its view and its roles.
    const ALL: &[(Self, &str, Roles)];
    /// Its index in [`Self::ALL`].
    fn number(self) -> u8;
}

/// Declares the kinds of node of a language: each with the name of its view, and its [`Roles`].
#[macro_export]
macro_rules! kinds {
    ($(#[$doc:meta])* pub enum $name:ident { $($(#[$kind_doc:meta])* $kind:ident $view:literal $($role:ident)*;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum $name { $($(#[$kind_doc])* $kind),* }

        impl $crate::Kind for $name {
            const ALL: &[(Self, &str, $crate::Roles)] =
                &[$((Self::$kind, $view, $crate::Roles::NONE$(.with($crate::Roles::$role))*)),*];

            #[inline]
            fn number(self) -> u8 {
                self as u8
            }
        }
    };
}

/// One construct of the source.
#[derive(Clone, Copy, Debug)]
pub struct Node<K> {
    /// What it is.
    pub kind: K,
    /// What its kind leaves open, such as an operator.
    pub detail: u16,
    /// The token that stands for it: its name, its operator or its keyword.
    pub token: TokenId,
    /// Its first token, and the one after its last.
    pub span: [TokenId; 2],
    /// The first node of its subtree: itself, if it is a leaf.
    pub first: NodeId,
    /// Its operands, or other indices, as its kind has it.
    pub links: [u32; 2],
}

const _: () = assert!(size_of::<Node<u8>>() <= 28);

impl<K> Node<K> {
    /// The links, for a kind whose links are nodes.
    #[inline]
    pub fn operands(&self) -> [NodeId; 2] {
        self.links.map(NodeId)
    }
}

/// The nodes of one source file.
pub struct Tree<K> {
    nodes: Table<NodeId, Node<K>>,
    /// The kinds again, a byte each, from which a view is made at 32 or 64 nodes a step.
    kinds: Vec<u8>,
}

impl<K: Kind> Tree<K> {
    /// An empty tree, with room for so many nodes.
    pub fn with_capacity(nodes: usize) -> Self {
        Self { nodes: Vec::with_capacity(nodes).into(), kinds: Vec::with_capacity(nodes) }
    }

    /// The id that the next node gets.
    #[inline]
    pub fn end(&self) -> NodeId {
        NodeId::new(self.nodes.len())
    }

    /// Adds the parent of all that was added since `node.first`.
    #[inline]
    pub fn push(&mut self, node: Node<K>) -> NodeId {
        self.kinds.push(node.kind.number());
        self.nodes.push(node)
    }

    /// Every node, each after its children.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<K> {
        self.nodes.ids()
    }

    /// The indices of a subtree.
    #[inline]
    pub fn range(&self, root: NodeId) -> Range<usize> {
        self[root].first.index()..root.index() + 1
    }

    /// The roots of the subtrees that make up a range, from the last to the first.
    #[inline]
    pub fn roots(&self, range: Range<usize>) -> impl Iterator<Item = NodeId> {
        let before = move |end: usize| (end > range.start).then(|| NodeId::new(end - 1));
        std::iter::successors(before(range.end), move |&root| before(self[root].first.index()))
    }

    /// The children of a node, from the last to the first.
    #[inline]
    pub fn children(&self, parent: NodeId) -> impl Iterator<Item = NodeId> {
        self.roots(self[parent].first.index()..parent.index())
    }

    /// The nodes of these kinds.
    pub fn view(&self, kinds: &[K]) -> View<NodeId> {
        View::select(&self.kinds, &kinds.iter().fold(ByteSet::EMPTY, |set, kind| set.with(kind.number())))
    }

    /// The nodes that have any of these roles.
    pub fn having(&self, roles: Roles) -> View<NodeId> {
        self.view(&Vec::from_iter(K::ALL.iter().filter(|row| row.2.intersects(roles)).map(|row| row.0)))
    }

    /// The roles of one node.
    #[inline]
    pub fn roles(&self, node: NodeId) -> Roles {
        K::ALL[usize::from(self.kinds[node.index()])].2
    }

    /// For each node, the nearest of `containers` around it, or none. With the nodes that scope, this is `scope`.
    pub fn enclosing(&self, containers: &View<NodeId>) -> Table<NodeId, NodeId> {
        let (mut column, mut around) = (Table::filled(self.nodes.len(), NodeId::NONE), NodeId::NONE);
        for node in self.ids().rev() {
            while around.some().is_some_and(|around| node < self[around].first) {
                around = column[around];
            }
            column[node] = around;
            around = if containers.contains(node) { node } else { around };
        }
        column
    }
}

impl<K> Index<NodeId> for Tree<K> {
    type Output = Node<K>;

    #[inline]
    fn index(&self, node: NodeId) -> &Node<K> {
        &self.nodes[node]
    }
}
