//! Turns debug metadata into a function's table of locations. Only the nodes that lead to a line are read.

use std::sync::Arc;

use raddle_base::{Result, Table};
use raddle_ir::debug::Within;
use raddle_ir::{DebugScope, Location, LocationId};
use rustc_hash::FxHashMap;

use crate::limits;

raddle_base::id!(
    /// A node of metadata. What the number means is the decoder's business.
    pub NodeId, "!"
);

/// A `DILocation`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Spot {
    pub line: u32,
    pub column: u32,
    pub scope: NodeId,
    pub inlined_at: NodeId,
}

/// What we need of a node. A reference that is absent is [`NodeId::NONE`].
pub enum Node {
    Location(Spot),
    /// `DILexicalBlock` or `DILexicalBlockFile`.
    Block {
        parent: NodeId,
        file: NodeId,
    },
    /// Its name is its linkage name, if it has one.
    Subprogram {
        name: String,
        file: NodeId,
        line: u32,
        unit: NodeId,
    },
    File {
        name: String,
        directory: String,
    },
    CompileUnit {
        wants_lines: bool,
    },
    Other,
}

/// A decoder, as it gives out debug metadata.
pub trait Nodes {
    fn node(&self, id: NodeId) -> Result<Node>;

    fn detail(&self, id: NodeId) -> Result<crate::variables::Detail>;

    /// Whether the number means the same node in every function.
    fn outlasts_function(&self, _: NodeId) -> bool {
        true
    }
}

/// A scope with the node of its file, unless its compile unit wants no lines.
type Scope = Option<(Arc<DebugScope>, NodeId)>;

/// The locations of one function.
#[derive(Default)]
pub struct Locations {
    pub table: Table<LocationId, Location>,
    by_node: FxHashMap<NodeId, LocationId>,
    by_spot: FxHashMap<Spot, LocationId>,
    scopes: FxHashMap<NodeId, Scope>,
}

impl Locations {
    /// The location that a `DILocation` names.
    pub fn of_node(&mut self, nodes: &dyn Nodes, mut id: NodeId) -> Result<LocationId> {
        // A location is entered after the one that it is inlined at, so go to the outermost one first.
        let mut chain = Vec::new();
        let mut outer = LocationId::NONE;
        while id != NodeId::NONE {
            if let Some(&known) = self.by_node.get(&id) {
                outer = known;
                break;
            }
            let Node::Location(spot) = nodes.node(id)? else { refuse!("a debug location must be a `DILocation`") };
            lengthen(&mut chain, (id, spot))?;
            id = spot.inlined_at;
        }
        for (id, spot) in chain.into_iter().rev() {
            outer = self.enter(nodes, spot, outer)?;
            self.by_node.insert(id, outer);
        }
        Ok(outer)
    }

    /// The location of a `DILocation` that is no node.
    pub fn of_spot(&mut self, nodes: &dyn Nodes, spot: Spot) -> Result<LocationId> {
        let outer = self.of_node(nodes, spot.inlined_at)?;
        self.enter(nodes, spot, outer)
    }

    /// The line that a `DISubprogram` is declared on.
    pub fn of_subprogram(&mut self, nodes: &dyn Nodes, id: NodeId) -> Result<LocationId> {
        let Node::Subprogram { line, .. } = nodes.node(id)? else { return Ok(LocationId::NONE) };
        self.of_spot(nodes, Spot { line, column: 0, scope: id, inlined_at: NodeId::NONE })
    }

    /// The locations that are not inlined, in order, each with the node of its scope.
    pub fn own_scopes(&self) -> Vec<(LocationId, NodeId)> {
        let own = self.by_spot.iter().filter(|(spot, id)| spot.inlined_at == NodeId::NONE && **id != LocationId::NONE);
        let mut own = Vec::from_iter(own.map(|(spot, &id)| (id, spot.scope)));
        own.sort_unstable();
        own
    }

    fn enter(&mut self, nodes: &dyn Nodes, spot: Spot, inlined_at: LocationId) -> Result<LocationId> {
        if let Some(&known) = self.by_spot.get(&spot) {
            return Ok(known);
        }
        let id = self.scope(nodes, spot.scope)?.map_or(LocationId::NONE, |(scope, _)| {
            self.table.push(Location {
                scope,
                line: spot.line,
                column: spot.column,
                inlined_at,
                within: Within::NOTHING,
            })
        });
        self.by_spot.insert(spot, id);
        Ok(id)
    }

    fn scope(&mut self, nodes: &dyn Nodes, mut id: NodeId) -> Result<Scope> {
        let mut blocks = Vec::new();
        let mut scope = loop {
            if let Some(known) = self.scopes.get(&id) {
                break known.clone();
            }
            match optional(nodes, id)? {
                Node::Block { parent, file } => lengthen(&mut blocks, (std::mem::replace(&mut id, parent), file))?,
                Node::Subprogram { name, file, unit, .. } => {
                    let silent = matches!(optional(nodes, unit)?, Node::CompileUnit { wants_lines: false });
                    self.scopes.insert(id, (!silent).then(|| in_file(nodes, name, file)).transpose()?);
                }
                _ => break None,
            }
        };
        for (id, file) in blocks.into_iter().rev() {
            if let Some((outer, _)) = scope.as_ref().filter(|outer| file != outer.1 && file != NodeId::NONE) {
                scope = Some(in_file(nodes, outer.function.clone(), file)?);
            }
            self.scopes.insert(id, scope.clone());
        }
        Ok(scope)
    }
}

fn in_file(nodes: &dyn Nodes, function: String, id: NodeId) -> Result<(Arc<DebugScope>, NodeId)> {
    let (file, directory) = match optional(nodes, id)? {
        Node::File { name, directory } => (name, directory),
        _ => Default::default(),
    };
    Ok((Arc::new(DebugScope { directory, file, function }), id))
}

fn optional(nodes: &dyn Nodes, id: NodeId) -> Result<Node> {
    id.some().map_or(Ok(Node::Other), |id| nodes.node(id))
}

fn lengthen<T>(chain: &mut Vec<T>, link: T) -> Result<()> {
    if chain.len() == limits::DEBUG_CHAIN {
        refuse!("debug metadata is a cycle, or a chain of more than {} nodes", limits::DEBUG_CHAIN);
    }
    chain.push(link);
    Ok(())
}
