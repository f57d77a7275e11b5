//! Which entity a name stands for.
//!
//! Names within a function form one stack, with a chain for each name, so a lookup is one read. The file's names are a
//! table by name. Only the members of namespaces and structs are hashed.

use raddle_base::{Id, Table};
use raddle_syntax::{Name, NodeId, TokenId};
use rustc_hash::FxHashMap;

use super::Parser;
use crate::entities::{Entity, EntityId, Marks, Role, Scope, ScopeId, ScopeKind};
use crate::types::Ty;

/// Tags have names of their own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Ordinary,
    Tag,
}

#[derive(Clone, Copy)]
struct Slot {
    in_file: EntityId,
    /// One more than the index of its innermost local binding, or zero.
    local: u32,
}

const UNBOUND: [Slot; 2] = [Slot { in_file: EntityId::NONE, local: 0 }; 2];

struct Binding {
    name: Name,
    space: Space,
    entity: EntityId,
    hidden: u32,
}

pub struct Bindings {
    slots: Table<Name, [Slot; 2]>,
    locals: Vec<Binding>,
    members: FxHashMap<(ScopeId, Name, Space), EntityId>,
    state: State,
}

/// What is in sight.
#[derive(Clone, Copy)]
pub struct State {
    pub scope: ScopeId,
    /// Where in the stack the innermost block starts, if there is one.
    block: Option<u32>,
    /// The locals below this belong to a function whose parsing is suspended.
    floor: u32,
    height: u32,
}

impl Bindings {
    pub fn new(names: usize) -> Self {
        let state = State { scope: ScopeId::FILE, block: None, floor: 0, height: 0 };
        Self { slots: Table::filled(names, UNBOUND), locals: Vec::new(), members: FxHashMap::default(), state }
    }

    pub fn state(&self) -> State {
        State { height: self.locals.len() as u32, ..self.state }
    }

    pub fn scope(&self) -> ScopeId {
        self.state.scope
    }

    pub fn is_local(&self) -> bool {
        self.state.block.is_some()
    }

    /// Opens a block. Each of the following gives the state to [restore](Self::restore) at its end.
    #[inline]
    pub fn open_block(&mut self) -> State {
        let outer = self.state();
        self.state.block = Some(outer.height);
        outer
    }

    /// Declarations go to `scope` from here on.
    pub fn enter(&mut self, scope: ScopeId) -> State {
        let outer = self.state();
        (self.state.scope, self.state.block) = (scope, None);
        outer
    }

    /// Lookups go on to `scope`, for the rest of the block.
    pub fn look_from(&mut self, scope: ScopeId) {
        self.state.scope = scope;
    }

    pub fn is_bound_locally(&self, name: Name) -> bool {
        self.local(name, Space::Ordinary, self.state.floor).is_some()
    }

    /// As [`Self::enter`], and no local name is in sight.
    pub fn isolate(&mut self, scope: ScopeId) -> State {
        let outer = self.enter(scope);
        self.state.floor = outer.height;
        outer
    }

    #[inline]
    pub fn restore(&mut self, state: State) {
        for binding in self.locals.drain(state.height as usize..).rev() {
            self.slots[binding.name][binding.space as usize].local = binding.hidden;
        }
        self.state = state;
    }

    /// A local binding at or above `floor`.
    #[inline]
    fn local(&self, name: Name, space: Space, floor: u32) -> Option<EntityId> {
        let number = self.slots.get(name)?[space as usize].local;
        (number > floor).then(|| self.locals[number as usize - 1].entity)
    }

    #[inline]
    pub fn member(&self, scope: ScopeId, name: Name, space: Space) -> Option<EntityId> {
        match scope {
            ScopeId::FILE => self.slots.get(name)?[space as usize].in_file.some(),
            _ => self.members.get(&(scope, name, space)).copied(),
        }
    }

    pub fn bind_member(&mut self, scope: ScopeId, name: Name, space: Space, entity: EntityId) {
        if scope == ScopeId::FILE {
            self.slots.grow(name.index() + 1, UNBOUND);
            self.slots[name][space as usize].in_file = entity;
        } else {
            self.members.insert((scope, name, space), entity);
        }
    }
}

impl Parser<'_> {
    pub(super) fn open_file_scopes(&mut self) {
        self.new_scope(ScopeKind::Namespace, Name::NONE, ScopeId::NONE);
        self.new_scope(ScopeKind::Namespace, Name::NONE, ScopeId::LIBRARY);
    }

    pub(super) fn new_scope(&mut self, kind: ScopeKind, name: Name, parent: ScopeId) -> ScopeId {
        self.scopes.push(Scope { kind, name, parent, instance: None, usings: Vec::new() })
    }

    /// The scope that what is declared here is a member of.
    pub(super) fn owner(&self) -> ScopeId {
        let mut scope = self.bindings.scope();
        while self.scopes[scope].kind == ScopeKind::Arguments {
            scope = self.scopes[scope].parent;
        }
        scope
    }

    /// A new entity, which no name stands for yet.
    pub(super) fn new_entity(&mut self, role: Role, name: Name, token: TokenId, ty: Ty, marks: Marks) -> EntityId {
        let (scope, definition, overload) = (self.owner(), NodeId::NONE, EntityId::NONE);
        let marks = marks | Marks::BUILT_IN.when(self.is_built_in(token));
        self.entities.push(Entity {
            role,
            name,
            token,
            ty,
            marks,
            scope,
            definition,
            value: None,
            overload,
            extra: None,
        })
    }

    /// Makes a name stand for an entity in the innermost block or scope.
    #[inline]
    pub(super) fn bind(&mut self, name: Name, space: Space, entity: EntityId) {
        if !self.bindings.is_local() {
            return self.bindings.bind_member(self.owner(), name, space, entity);
        }
        let Bindings { slots, locals, .. } = &mut self.bindings;
        slots.grow(name.index() + 1, UNBOUND);
        let hidden = std::mem::replace(&mut slots[name][space as usize].local, locals.len() as u32 + 1);
        locals.push(Binding { name, space, entity, hidden });
    }

    /// What the innermost block or scope itself has for a name.
    pub(super) fn lookup_here(&self, name: Name, space: Space) -> Option<EntityId> {
        match self.bindings.state.block {
            Some(block) => self.bindings.local(name, space, block),
            None => self.bindings.member(self.owner(), name, space),
        }
    }

    #[inline]
    pub(super) fn lookup(&mut self, name: Name, space: Space) -> Option<EntityId> {
        let found = self.bindings.local(name, space, self.bindings.state.floor);
        found.or_else(|| self.lookup_from(self.bindings.scope(), name, space))
    }

    /// Looks in a scope, and then in those around it.
    #[inline]
    pub(super) fn lookup_from(&mut self, mut scope: ScopeId, name: Name, space: Space) -> Option<EntityId> {
        loop {
            if let Some(found) = self.lookup_in(scope, name, space) {
                return Some(found);
            }
            scope = self.scopes[scope].parent.some()?;
        }
    }

    /// Looks in one scope, and in the namespaces that it uses.
    #[inline]
    pub(super) fn lookup_in(&mut self, scope: ScopeId, name: Name, space: Space) -> Option<EntityId> {
        if scope == ScopeId::LIBRARY && !self.load(name) {
            return None;
        }
        let shown = [&scope].into_iter().chain(&self.scopes[scope].usings);
        shown.into_iter().find_map(|&scope| self.bindings.member(scope, name, space))
    }
}
