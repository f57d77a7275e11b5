//! Turns `!tbaa`, `!alias.scope` and `!noalias` into alias tags. A node is read when an access first needs it.
//!
//! A tag is only a hint, so metadata of any other form is ignored.

use std::sync::Arc;

use raddle_ir::{Access, ScopeSet, SourceType, Tags, TypeTag};
use rustc_hash::FxHashMap;

use crate::debug::NodeId;

/// The attachments that make up a tag.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TagPart {
    Type,
    Scopes,
    Avoids,
}

/// An element of a tuple.
pub enum Element {
    String(Vec<u8>),
    Number(u64),
    Node(NodeId),
}

/// A decoder, as it gives out tuples.
pub trait TagNodes {
    /// The elements of a tuple, if it has only such, and no more than [`crate::limits::TAG_ELEMENTS`].
    fn elements(&self, id: NodeId) -> Option<Vec<Element>>;

    /// Whether the id means the same node in every function.
    fn is_shared(&self, id: NodeId) -> bool;
}

/// What a thread has read of tags.
#[derive(Default)]
pub struct TagReader {
    types: FxHashMap<NodeId, Option<Arc<SourceType>>>,
    type_tags: FxHashMap<NodeId, Option<Arc<TypeTag>>>,
    /// Which of those ids hold only for the current function. So does all that follows.
    unshared: Vec<NodeId>,
    /// What a tag becomes with one more attachment.
    steps: FxHashMap<(u32, TagPart, NodeId), u32>,
    scopes: FxHashMap<NodeId, Option<u32>>,
    /// For each domain, one of its scopes.
    domains: FxHashMap<NodeId, u32>,
}

/// Types nest beyond the limit, or in a circle.
struct TooDeep;

impl TagReader {
    pub fn begin_function(&mut self) {
        for id in self.unshared.drain(..) {
            self.types.remove(&id);
            self.type_tags.remove(&id);
        }
        if !self.steps.is_empty() {
            self.steps.clear();
            self.scopes.clear();
            self.domains.clear();
        }
    }

    /// `access`, with the node `id` as one part of its tag.
    #[inline]
    pub fn attach(
        &mut self,
        tags: &mut Tags,
        access: Access,
        part: TagPart,
        id: NodeId,
        nodes: &dyn TagNodes,
    ) -> Access {
        let step = (access.tag(), part, id);
        if let Some(&tag) = self.steps.get(&step) {
            return access.with_tag(tag);
        }
        let mut tag = tags.of(access).cloned().unwrap_or_default();
        match part {
            TagPart::Type => tag.ty = self.type_tag(id, nodes),
            // To be in fewer scopes would be to promise more.
            TagPart::Scopes => {
                tag.scopes = self.scope_list(tags, id, nodes).filter(|list| list.1).map_or(0, |list| list.0)
            }
            TagPart::Avoids => tag.avoids = self.scope_list(tags, id, nodes).map_or(0, |list| list.0),
        }
        let access = tags.attach(access, tag);
        self.steps.insert(step, access.tag());
        access
    }

    fn type_tag(&mut self, id: NodeId, nodes: &dyn TagNodes) -> Option<Arc<TypeTag>> {
        if !self.type_tags.contains_key(&id) {
            let tag = self.read_type_tag(id, nodes).map(Arc::new);
            self.type_tags.insert(id, tag);
            self.unshared.extend((!nodes.is_shared(id)).then_some(id));
        }
        self.type_tags[&id].clone()
    }

    /// `!{base, access, offset}` or, in old modules, just a scalar type.
    fn read_type_tag(&mut self, id: NodeId, nodes: &dyn TagNodes) -> Option<TypeTag> {
        let (base, access, offset) = match *nodes.elements(id)? {
            [Element::Node(base), Element::Node(access), Element::Number(offset), ..] => (base, access, offset),
            [Element::String(_), Element::Node(_)] => (id, id, 0),
            _ => return None,
        };
        let mut ty = |id| self.source_type(id, nodes, SourceType::MAX_DEPTH).ok().flatten();
        let tag = TypeTag { base: ty(base)?, access: ty(access)?, offset };
        let leads_to_access = tag.path().any(|(ty, offset)| *ty == *tag.access && offset == 0);
        leads_to_access.then_some(tag)
    }

    /// A type that is too deep from here may not be from elsewhere, so that outcome is not remembered.
    fn source_type(&mut self, id: NodeId, nodes: &dyn TagNodes, room: u32) -> Result<Option<Arc<SourceType>>, TooDeep> {
        if !self.types.contains_key(&id) {
            let ty = self.read_type(id, nodes, room)?.map(Arc::new);
            self.types.insert(id, ty);
            self.unshared.extend((!nodes.is_shared(id)).then_some(id));
        }
        Ok(self.types[&id].clone())
    }

    /// `!{name, member, offset, ...}`, where the last offset may be left out.
    fn read_type(&mut self, id: NodeId, nodes: &dyn TagNodes, room: u32) -> Result<Option<SourceType>, TooDeep> {
        let elements = nodes.elements(id).unwrap_or_default();
        let [Element::String(name), rest @ ..] = &*elements else { return Ok(None) };
        let mut members = Vec::new();
        for pair in rest.chunks(2) {
            let (member, offset) = match *pair {
                [Element::Node(member), Element::Number(offset)] => (member, offset),
                [Element::Node(member)] => (member, 0),
                _ => return Ok(None),
            };
            let Some(member) = self.source_type(member, nodes, room.checked_sub(1).ok_or(TooDeep)?)? else {
                return Ok(None);
            };
            members.push((member, offset));
        }
        Ok(SourceType::new(name, members))
    }

    /// The scopes of a list, and whether that is all of them.
    fn scope_list(&mut self, tags: &mut Tags, id: NodeId, nodes: &dyn TagNodes) -> Option<(ScopeSet, bool)> {
        let (mut set, mut is_whole) = (0, true);
        for element in nodes.elements(id)? {
            let Element::Node(scope) = element else { return None };
            if !self.scopes.contains_key(&scope) {
                let number = self.read_scope(tags, scope, nodes);
                self.scopes.insert(scope, number);
            }
            match self.scopes[&scope] {
                Some(number) => set |= 1 << number,
                None => is_whole = false,
            }
        }
        Some((set, is_whole))
    }

    /// `!{identity, domain, ...}`
    fn read_scope(&mut self, tags: &mut Tags, id: NodeId, nodes: &dyn TagNodes) -> Option<u32> {
        let [_, Element::Node(domain), ..] = *nodes.elements(id)? else { return None };
        let scope = tags.add_scope(self.domains.get(&domain).copied())?;
        self.domains.insert(domain, scope);
        Some(scope)
    }
}
