//! Turns the debug metadata of variables and their types into a function's description.
//!
//! Only a function's own variables count, not those that the input has inlined, and only where an expression leaves them whole.

use std::sync::Arc;

use raddle_base::{Result, Table};
use raddle_ir::debug::{Entry, EntryId, Kind, ScopeId, SharedTypes, Subprogram, Types, Variable, VariableId};
use rustc_hash::FxHashMap;

use crate::debug::{Node, NodeId, Nodes};
use crate::limits;

/// What a node says, for a debugger. A reference that is absent is [`NodeId::NONE`].
pub enum Detail {
    Type(TypeNode),
    Variable { name: String, scope: NodeId, line: u32, ty: NodeId, argument: u32 },
    Subprogram { name: String, ty: NodeId },
    Tuple(Vec<NodeId>),
    EmptyExpression,
    Other,
}

/// Any of the nodes that make up types.
pub struct TypeNode {
    /// Its `DW_TAG`.
    pub tag: u64,
    pub name: String,
    pub of: NodeId,
    pub bits: u64,
    pub offset: u64,
    pub flags: u64,
    /// As in [`Entry::number`].
    pub number: Option<i64>,
    /// The tuple of its parts.
    pub parts: NodeId,
}

/// The tags that we know, by their numbers and their names after `DW_TAG_`. Qualifiers that we drop become typedefs with no name.
pub const TAGS: [(u64, &str, Kind); 19] = [
    (0x01, "array_type", Kind::Array),
    (0x02, "class_type", Kind::Struct),
    (0x04, "enumeration_type", Kind::Enum),
    (0x0d, "member", Kind::Member),
    (0x0f, "pointer_type", Kind::Pointer),
    (0x10, "reference_type", Kind::Reference),
    (0x13, "structure_type", Kind::Struct),
    (SUBROUTINE, "subroutine_type", Kind::Function),
    (0x16, "typedef", Kind::Typedef),
    (0x17, "union_type", Kind::Union),
    (0x1c, "inheritance", Kind::Member),
    (SUBRANGE, "subrange_type", Kind::Dimension),
    (BASE, "base_type", Kind::Base),
    (0x26, "const_type", Kind::Const),
    (ENUMERATOR, "enumerator", Kind::Enumerator),
    (VARIANT_PART, "variant_part", Kind::Variants),
    (0x35, "volatile_type", Kind::Volatile),
    (0x37, "restrict_type", Kind::Typedef),
    (0x42, "rvalue_reference_type", Kind::Reference),
];
pub const SUBROUTINE: u64 = 0x15;
pub const SUBRANGE: u64 = 0x21;
pub const BASE: u64 = 0x24;
pub const ENUMERATOR: u64 = 0x28;
pub const VARIANT_PART: u64 = 0x33;

/// The `DW_ATE` encodings, from 1 on.
pub const ENCODINGS: [&str; 8] =
    ["address", "boolean", "complex_float", "float", "signed", "signed_char", "unsigned", "unsigned_char"];

pub const FORWARD: u64 = 1 << 2;
pub const VECTOR: u64 = 1 << 11;
pub const STATIC: u64 = 1 << 12;
pub const BIT_FIELD: u64 = 1 << 19;
/// The flags that we heed.
pub const FLAGS: [(u64, &str); 4] = [
    (FORWARD, "DIFlagFwdDecl"),
    (VECTOR, "DIFlagVector"),
    (STATIC, "DIFlagStaticMember"),
    (BIT_FIELD, "DIFlagBitField"),
];

impl TypeNode {
    pub fn new(tag: u64) -> Self {
        Self {
            tag,
            name: String::new(),
            of: NodeId::NONE,
            bits: 0,
            offset: 0,
            flags: 0,
            number: None,
            parts: NodeId::NONE,
        }
    }
}

/// The types that the functions so far have referred to.
#[derive(Default)]
pub struct ModuleTypes {
    types: Types,
    entries: FxHashMap<NodeId, EntryId>,
    shared: SharedTypes,
}

impl ModuleTypes {
    /// Hands them to those functions.
    pub fn finish(self) {
        _ = self.shared.set(self.types);
    }
}

/// The description of one function, in the making.
pub struct Describer<'a> {
    nodes: &'a dyn Nodes,
    subprogram: NodeId,
    module: &'a mut ModuleTypes,
    /// The entries of the nodes that only this function sees.
    entries: FxHashMap<NodeId, EntryId>,
    pending: Vec<(NodeId, EntryId)>,
    parents: Table<ScopeId, ScopeId>,
    /// For each scope's node, its number if it is in this function.
    scopes: FxHashMap<NodeId, Option<ScopeId>>,
    pub variables: Table<VariableId, Variable>,
}

impl<'a> Describer<'a> {
    pub fn new(nodes: &'a dyn Nodes, subprogram: NodeId, module: &'a mut ModuleTypes) -> Self {
        let (entries, pending, parents, variables) = Default::default();
        Self {
            nodes,
            subprogram,
            module,
            entries,
            pending,
            parents,
            scopes: FxHashMap::from_iter([(subprogram, Some(ScopeId::NONE))]),
            variables,
        }
    }

    pub fn scope(&mut self, mut node: NodeId) -> Result<Option<ScopeId>> {
        let mut chain = Vec::new();
        let mut scope = loop {
            match self.scopes.get(&node) {
                Some(&known) => break known,
                None if node == NodeId::NONE || chain.len() == limits::DEBUG_CHAIN => break None,
                None => match self.nodes.node(node)? {
                    Node::Block { parent, .. } => chain.push(std::mem::replace(&mut node, parent)),
                    _ => break None,
                },
            }
        };
        for node in chain.into_iter().rev() {
            scope = scope.map(|parent| self.parents.push(parent));
            self.scopes.insert(node, scope);
        }
        Ok(scope)
    }

    /// Adds the variables of these nodes that are the function's own, the parameters first.
    pub fn add_variables(&mut self, nodes: impl Iterator<Item = NodeId>) -> Result<FxHashMap<NodeId, VariableId>> {
        let (mut found, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
        for node in nodes.filter(|&node| seen.insert(node)) {
            if let Detail::Variable { name, scope, line, ty, argument } = self.detail(node)?
                && let Some(scope) = self.scope(scope)?
            {
                let variable = Variable { name, line, ty: self.entry(ty), scope, is_parameter: argument > 0, size: 0 };
                found.push((argument.wrapping_sub(1), node, variable));
            }
        }
        found.sort_by_key(|it| it.0);
        self.fill()?;
        Ok(found.into_iter().map(|(_, node, variable)| (node, self.variables.push(variable))).collect())
    }

    /// The bytes of a variable's type, if it tells.
    pub fn size(&self, variable: VariableId) -> Option<u64> {
        let chain = std::iter::successors(self.module.types.get(self.variables[variable].ty), |entry| {
            self.module.types.get(entry.of)
        });
        chain.take(limits::DEBUG_CHAIN).find_map(|entry| entry.bits).map(|bits| bits.div_ceil(8))
    }

    pub fn finish(mut self) -> Result<Option<Arc<Subprogram>>> {
        let Detail::Subprogram { name, ty } = self.detail(self.subprogram)? else { return Ok(None) };
        let signature = self.entry(ty);
        self.fill()?;
        let result = self.module.types.get(signature).map_or(EntryId::NONE, |it| it.of);
        let subprogram = Subprogram {
            name,
            types: self.module.shared.clone(),
            result,
            scopes: self.parents,
            variables: self.variables,
        };
        Ok(Some(Arc::new(subprogram)))
    }

    pub fn detail(&self, node: NodeId) -> Result<Detail> {
        node.some().map_or(Ok(Detail::Other), |node| self.nodes.detail(node))
    }

    fn entry(&mut self, node: NodeId) -> EntryId {
        let add = || {
            let id = self.module.types.push(Entry::new(Kind::Unknown, String::new(), EntryId::NONE));
            self.pending.push((node, id));
            id
        };
        let entries = if self.nodes.outlasts_function(node) { &mut self.module.entries } else { &mut self.entries };
        node.some().map_or(EntryId::NONE, |node| *entries.entry(node).or_insert_with(add))
    }

    fn fill(&mut self) -> Result<()> {
        while let Some((node, id)) = self.pending.pop() {
            let Detail::Type(ty) = self.detail(node)? else { continue };
            let kind = match TAGS.iter().find(|row| row.0 == ty.tag).map_or(Kind::Unknown, |row| row.2) {
                Kind::Member if ty.flags & STATIC != 0 => Kind::Unknown,
                Kind::Member if ty.flags & BIT_FIELD != 0 => Kind::BitField,
                Kind::Array if ty.flags & VECTOR != 0 => Kind::Vector,
                kind => kind,
            };
            let mut parts = if let Detail::Tuple(parts) = self.detail(ty.parts)? { parts } else { Vec::new() };
            // A function's first type is that of its result.
            let of = if kind == Kind::Function && !parts.is_empty() { parts.remove(0) } else { ty.of };
            let is_sized = ty.bits > 0 || (matches!(kind, Kind::Struct | Kind::Union) && ty.flags & FORWARD == 0);
            let (of, parts) = (self.entry(of), parts.into_iter().map(|part| self.entry(part)).collect());
            self.module.types[id] = Entry {
                kind,
                name: ty.name,
                of,
                bits: is_sized.then_some(ty.bits),
                offset: ty.offset,
                number: ty.number,
                parts,
            };
        }
        Ok(())
    }
}
