//! The part of C++ that kernels use.

mod classes;
mod deduction;
mod expressions;
mod host;
mod instances;
mod names;
mod overloads;
mod ranking;
mod templates;

use raddle_base::View;
use raddle_syntax::{Name, Names, TokenId};

use super::scopes::Space;
use super::{Parsed, Parser, fail};
use crate::entities::{Marks, Role, ScopeId, ScopeKind};
use crate::types::{RecordId, Ty};
use crate::words::*;
pub use templates::Template;

#[derive(Default)]
pub struct State {
    /// The last path that was parsed. A path is first looked at, to tell a type from a value, and then taken.
    last_path: Option<names::Remembered>,
    /// The instances of struct templates whose bodies have been started.
    completed: View<RecordId>,
    /// How many instantiations wait for another.
    instantiations: u32,
    pub host: host::State,
    pub images: crate::constexpr::Images,
    /// The functions with C's linkage that have been defined, in whatever namespace.
    pub unmangled: rustc_hash::FxHashMap<Name, crate::entities::EntityId>,
}

/// The name of the functions that overload the operator with this first token.
pub fn operator_name(names: &mut Names, word: Name) -> Name {
    let text = match word {
        LPAREN => "operator()".into(),
        LBRACKET => "operator[]".into(),
        _ => format!("operator{}", names.show(word)),
    };
    names.intern(text.as_bytes())
}

impl Parser<'_> {
    /// Parses a declaration that only C++ has, if one comes next.
    pub(super) fn cpp_declaration(&mut self) -> Parsed<bool> {
        match self.cursor.next {
            EXTERN if self.peek(1) == TEMPLATE => self.skip_to(&[SEMICOLON]),
            EXTERN => return self.linkage_specification(),
            TEMPLATE => self.template_declaration()?,
            INLINE if self.peek(1) == NAMESPACE => self.advance_then(|this| this.namespace(true))?,
            NAMESPACE => self.namespace(false)?,
            USING => self.advance_then(Self::using)?,
            PUBLIC | PRIVATE | PROTECTED => _ = self.advance_then(|this| this.expect(COLON))?,
            FRIEND if matches!(self.peek(1), STRUCT | CLASS) => self.skip_to(&[SEMICOLON]),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn namespace(&mut self, is_inline: bool) -> Parsed<()> {
        let token = self.advance();
        if self.peek(1) == ASSIGN {
            let (name, token) = (self.cursor.next, self.identifier()?);
            let scope = self.advance_then(Self::namespace_name)?;
            let entity = self.new_entity(Role::Namespace(scope), name, token, Ty::VOID, Marks::NONE);
            self.bind(name, Space::Ordinary, entity);
            return self.expect(SEMICOLON).map(drop);
        }
        let outer = self.bindings.state();
        loop {
            let is_unnamed = self.cursor.next == LBRACE;
            let name = if is_unnamed { UNNAMED } else { self.identifier().map(|token| self.text(token))? };
            let scope = self.open_namespace(name, token)?;
            if is_unnamed || is_inline {
                self.show_members(scope);
            }
            self.bindings.enter(scope);
            if !self.eat(SCOPE) {
                break;
            }
        }
        let parsed = self.declarations_in_braces();
        self.bindings.restore(outer);
        parsed
    }

    fn open_namespace(&mut self, name: Name, token: TokenId) -> Parsed<ScopeId> {
        let owner = self.owner();
        let shared =
            (owner == ScopeId::FILE).then(|| self.lookup_in(ScopeId::LIBRARY, name, Space::Ordinary)).flatten();
        match self.lookup_here(name, Space::Ordinary).map(|it| (it, self.entities[it].role)) {
            Some((_, Role::Namespace(scope))) => Ok(scope),
            Some((other, _)) => Err(self.conflict(token, other)),
            None => {
                let scope = self.new_scope(ScopeKind::Namespace, name, owner);
                if let Some(Role::Namespace(built_in)) = shared.map(|it| self.entities[it].role) {
                    self.scopes[scope].usings.push(built_in);
                }
                let entity = self.new_entity(Role::Namespace(scope), name, token, Ty::VOID, Marks::NONE);
                self.bind(name, Space::Ordinary, entity);
                Ok(scope)
            }
        }
    }

    /// Makes the current scope show the members of a namespace, and of those that it uses.
    fn show_members(&mut self, namespace: ScopeId) {
        if self.bindings.is_local() {
            let scope = self.new_scope(ScopeKind::Arguments, Name::NONE, self.bindings.scope());
            self.bindings.look_from(scope);
        }
        let (scope, shown) = (self.bindings.scope(), [&[namespace], &self.scopes[namespace].usings[..]].concat());
        let usings = &mut self.scopes[scope].usings;
        shown.into_iter().for_each(|shown| usings.extend((!usings.contains(&shown)).then_some(shown)));
    }

    fn namespace_name(&mut self) -> Parsed<ScopeId> {
        let path = self.path()?;
        match path.entity.map(|entity| self.entities[entity].role) {
            Some(Role::Namespace(scope)) => Ok(scope),
            _ => fail!(self, path.token, "there is no namespace `{}`", self.spelling(path.token)),
        }
    }

    /// What follows `using`.
    fn using(&mut self) -> Parsed<()> {
        if self.eat(NAMESPACE) {
            let namespace = self.namespace_name()?;
            self.show_members(namespace);
        } else if self.peek(1) == ASSIGN {
            let (name, token) = (self.cursor.next, self.identifier()?);
            let ty = self.advance_then(Self::type_name)?;
            let entity = self.new_entity(Role::Type, name, token, ty, Marks::NONE);
            self.bind(name, Space::Ordinary, entity);
        } else {
            // The name is looked up when it is used, so that `std` does not load all that it names.
            let (scope, name, token) =
                self.qualifier().and_then(|scope| Ok((scope, self.cursor.next, self.identifier()?)))?;
            let Some(scope) = scope else { fail!(self, token, "`using` needs a name from another scope") };
            let entity = self.new_entity(Role::Using(scope), name, token, Ty::VOID, Marks::NONE);
            if scope != self.owner() || self.bindings.is_local() {
                self.entities[entity].overload =
                    self.lookup_here(name, Space::Ordinary).unwrap_or(crate::entities::EntityId::NONE);
                self.bind(name, Space::Ordinary, entity);
            }
        }
        self.expect(SEMICOLON).map(drop)
    }
}
