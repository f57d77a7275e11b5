//! Names with `::` and template arguments in them.

use raddle_syntax::{Name, TokenId, TokenKind};

use super::operator_name;
use crate::entities::{EntityId, Marks, Role, ScopeId, ScopeKind};
use crate::parse::declarators::Declarator;
use crate::parse::scopes::Space;
use crate::parse::specifiers::is_simple_type;
use crate::parse::{Cursor, Parsed, Parser, fail};
use crate::types::{Shape, Ty};
use crate::words::*;

/// A name, as far as it tells what it stands for. A function's template arguments are not part of it.
#[derive(Clone, Copy)]
pub struct Path {
    /// The scope before its last `::`.
    pub scope: Option<ScopeId>,
    pub name: Name,
    pub token: TokenId,
    pub entity: Option<EntityId>,
}

pub struct Remembered {
    start: (TokenId, ScopeId, usize),
    end: Cursor,
    path: Path,
}

impl Parser<'_> {
    #[inline]
    pub(in crate::parse) fn path(&mut self) -> Parsed<Path> {
        if self.cursor.next != SCOPE && self.cursor.next != OPERATOR && !matches!(self.peek(1), SCOPE | LESS) {
            let (name, token) = (self.cursor.next, self.identifier()?);
            return Ok(Path { scope: None, name, token, entity: self.find(None, name) });
        }
        let start = (self.cursor.at, self.bindings.scope(), self.entities.len());
        if let Some(last) = self.cpp.last_path.as_ref().filter(|last| last.start == start) {
            self.cursor = last.end;
            return Ok(last.path);
        }
        let path = self.nested(Self::long_path)?;
        self.cpp.last_path =
            Some(Remembered { start: (start.0, start.1, self.entities.len()), end: self.cursor, path });
        Ok(path)
    }

    fn long_path(&mut self) -> Parsed<Path> {
        let mut scope = self.eat(SCOPE).then_some(ScopeId::FILE);
        loop {
            self.eat(TEMPLATE);
            let (token, name) = self.unqualified_id()?;
            let entity = self.find(scope, name).map(|entity| self.with_arguments(entity)).transpose()?;
            let Some(outer) = entity.filter(|_| self.cursor.next == SCOPE) else {
                return Ok(Path { scope, name, token, entity });
            };
            match self.scope_of(outer, token)? {
                Some(inner) => scope = self.advance_then(|_| Ok(Some(inner)))?,
                None => return self.dependent_path(self.entities[outer].ty, token),
            }
        }
    }

    /// The scopes that a name starts with. The cursor stops at its last part.
    pub(super) fn qualifier(&mut self) -> Parsed<Option<ScopeId>> {
        let mut scope = self.eat(SCOPE).then_some(ScopeId::FILE);
        while self.at_identifier() && matches!(self.peek(1), SCOPE | LESS) {
            let (cursor, token) = (self.cursor, self.advance());
            let entity = self.find(scope, self.text(token)).map(|entity| self.with_arguments(entity)).transpose()?;
            let (Some(entity), SCOPE) = (entity, self.cursor.next) else {
                self.cursor = cursor;
                break;
            };
            match self.scope_of(entity, token)? {
                Some(inner) => scope = self.advance_then(|_| Ok(Some(inner)))?,
                None => return Err(self.unsupported(token, "a name that depends on a template's parameters here")),
            }
        }
        Ok(scope)
    }

    /// An identifier, or `operator` with its symbol.
    pub(super) fn unqualified_id(&mut self) -> Parsed<(TokenId, Name)> {
        if self.cursor.next == TILDE {
            return Err(self.unsupported(self.cursor.at, "destructors"));
        } else if self.cursor.next != OPERATOR {
            return self.identifier().map(|token| (token, self.text(token)));
        }
        let (token, symbol) = (self.advance(), self.cursor.next);
        if self.token(self.cursor.at).kind != TokenKind::Punctuator || matches!(symbol, AND | OR | COMMA) {
            return Err(self.unsupported(token, &format!("`operator {}` here", self.spelling(self.cursor.at))));
        }
        self.skip();
        Ok((token, operator_name(&mut self.names, symbol)))
    }

    /// What a name stands for, in one scope or from here.
    #[inline]
    pub(super) fn find(&mut self, scope: Option<ScopeId>, name: Name) -> Option<EntityId> {
        let mut entity = match scope {
            None => self.lookup(name, Space::Ordinary).map(|found| self.visible(found))?,
            Some(ScopeId::FILE) => self.lookup_from(ScopeId::FILE, name, Space::Ordinary)?,
            Some(scope) => self.lookup_in(scope, name, Space::Ordinary)?,
        };
        if let Role::Using(home) = self.entities[entity].role {
            let home = if home == ScopeId::FILE && self.entities[entity].is(Marks::BUILT_IN) {
                ScopeId::LIBRARY
            } else {
                home
            };
            let target = self.lookup_from(home, name, Space::Ordinary).filter(|&target| target != entity)?;
            entity = if self.is_callable(target) { entity } else { target };
        }
        Some(entity)
    }

    /// What a name stands for at the cursor, where `found` may be declared further on. Tokens that are replayed must
    /// not see that, though they may if nothing else has the name.
    #[inline]
    fn visible(&mut self, found: EntityId) -> EntityId {
        let mut chain = std::iter::successors(Some(found), |&it| self.entities[it].overload.some());
        if !chain.all(|it| self.comes_after(it, self.cursor.at)) {
            return found;
        }
        let (name, outer) = (self.entities[found].name, self.scopes[self.entities[found].scope].parent);
        let other = outer.some().and_then(|outer| self.lookup_from(outer, name, Space::Ordinary));
        other.filter(|&other| other != found).map_or(found, |other| self.visible(other))
    }

    /// Whether an entity is first declared in a namespace, further on than a token.
    #[inline]
    pub(super) fn comes_after(&self, entity: EntityId, token: TokenId) -> bool {
        let entity = &self.entities[entity];
        entity.token > token && !entity.is(Marks::BUILT_IN) && self.scopes[entity.scope].kind == ScopeKind::Namespace
    }

    /// The scope that a name before `::` opens, unless it depends on a template's parameters.
    fn scope_of(&mut self, entity: EntityId, token: TokenId) -> Parsed<Option<ScopeId>> {
        let ty = self.entities[entity].ty;
        Ok(Some(match (self.entities[entity].role, self.types.shape(ty)) {
            (Role::Namespace(scope), _) => scope,
            (Role::Type, Shape::Record(id)) => self.complete(ty).map(|()| self.types.records[id].scope)?,
            (Role::Type, Shape::Enum(id)) => self.types.enums[id].scope,
            (Role::Type, Shape::Parameter(_) | Shape::Instance(_) | Shape::Opaque(_)) => return Ok(None),
            _ => fail!(self, token, "`{}` has no members", self.spelling(token)),
        }))
    }

    /// The rest of a path in a pattern, of which only the names can be known.
    fn dependent_path(&mut self, mut ty: Ty, token: TokenId) -> Parsed<Path> {
        while self.eat(SCOPE) {
            let (is_template, name) = (self.eat(TEMPLATE), self.cursor.next);
            self.identifier()?;
            ty = match is_template {
                true => self.template_arguments().map(|_| Ty::OPAQUE)?,
                false => self.types.intern(Shape::Opaque(Some((ty.bare(), name)))),
            };
        }
        let entity = Some(self.new_entity(Role::Type, Name::NONE, token, ty, Marks::NONE));
        Ok(Path { scope: None, name: self.text(token), token, entity })
    }

    #[inline]
    pub(in crate::parse) fn at_named_type(&mut self) -> bool {
        let entity = self.looking_ahead(Self::path).ok().and_then(|path| path.entity);
        entity.is_some_and(|entity| self.is_type(entity))
    }

    pub(in crate::parse) fn named_type(&mut self) -> Parsed<Ty> {
        let path = match self.is_cpp() {
            true => self.path()?,
            false => {
                let (name, token) = (self.cursor.next, self.advance());
                Path { scope: None, name, token, entity: self.lookup(name, Space::Ordinary) }
            }
        };
        match path.entity.filter(|&entity| self.is_type(entity)) {
            Some(entity) => Ok(self.entities[entity].ty),
            None => fail!(self, path.token, "there is no type `{}`", self.spelling(path.token)),
        }
    }

    /// Whether the type that comes next starts an expression, as in `float(x)`.
    pub(in crate::parse) fn at_functional_cast(&mut self) -> bool {
        self.looking_ahead(|this| {
            this.eat(TYPENAME);
            if is_simple_type(this.cursor.next) {
                this.advance();
            } else if this.path().is_err() {
                return false;
            }
            match (this.cursor.next, this.peek(1)) {
                (LPAREN, STAR | AMPERSAND) => {
                    this.skip();
                    !matches!(this.cursor.next, LPAREN | LBRACKET)
                }
                (next, _) => matches!(next, LPAREN | LBRACE),
            }
        })
    }

    /// Whether the name of a constructor comes next, and not that of its struct as a type.
    pub(in crate::parse) fn at_constructor(&mut self) -> bool {
        if !self.is_cpp() || self.bindings.is_local() {
            return false;
        }
        let owner = self.owner();
        self.looking_ahead(|this| {
            let Ok(Path { scope, name, .. }) = this.path() else { return false };
            let class = &this.scopes[scope.unwrap_or(owner)];
            let may_be_a_type = scope.is_none() && matches!(this.peek(1), STAR | AMPERSAND);
            matches!(class.kind, ScopeKind::Type(_))
                && class.name == name
                && this.cursor.next == LPAREN
                && !may_be_a_type
        })
    }

    /// The name in a declarator, if it has one. What follows it is looked up in the name's own scope.
    pub(in crate::parse) fn declarator_id(&mut self, declarator: &mut Declarator) -> Parsed<()> {
        if !self.at_identifier() && !matches!(self.cursor.next, OPERATOR | TILDE) {
            return Ok(());
        }
        declarator.home = if self.peek(1) == SCOPE || self.peek(1) == LESS { self.qualifier()? } else { None };
        if let Some(home) = declarator.home.filter(|&home| home != self.owner() || self.bindings.is_local()) {
            self.bindings.enter(home);
        }
        let owner = &self.scopes[self.owner()];
        let is_constructor =
            matches!(owner.kind, ScopeKind::Type(_)) && owner.name == self.cursor.next && self.peek(1) == LPAREN;
        if self.cursor.next == OPERATOR && self.token(TokenId(self.cursor.at.0 + 1)).kind == TokenKind::Word {
            (declarator.name, declarator.token) = (OPERATOR, self.advance());
            declarator.ty = self.typed_specifiers()?.ty;
            while matches!(self.cursor.next, STAR | AMPERSAND) {
                let is_pointer = self.cursor.next == STAR;
                self.advance();
                declarator.ty =
                    if is_pointer { self.types.pointer(declarator.ty) } else { self.types.reference(declarator.ty) };
            }
            return Ok(());
        }
        (declarator.token, declarator.name) = self.unqualified_id()?;
        if is_constructor && !self.bindings.is_local() {
            (declarator.name, declarator.ty) = (CONSTRUCTOR, Ty::VOID);
        } else if self.cursor.next == LESS {
            declarator.arguments = Some(self.template_arguments()?);
        }
        Ok(())
    }

    /// Skips an expression, up to the `,` or the bracket that ends it. A `<` after a template's name opens a bracket.
    pub(in crate::parse) fn skip_expression(&mut self) {
        let mut angles = 0_u32;
        loop {
            match self.cursor.next {
                END | SEMICOLON | RPAREN | RBRACKET | RBRACE => return,
                COMMA if angles == 0 => return,
                GREATER | SHR if angles > 0 || self.cursor.is_in_angles => {
                    let Some(fewer) = angles.checked_sub(1) else { return };
                    angles = self.close_angles().map_or(0, |()| fewer);
                    continue;
                }
                STATIC_CAST | REINTERPRET_CAST | CONST_CAST => angles += 1,
                word if self.peek(1) == LESS && self.at_identifier() => {
                    let is_qualified = matches!(self.text(TokenId(self.cursor.at.0 - 1)), SCOPE | TEMPLATE);
                    let found = self.lookup(word, Space::Ordinary);
                    angles += u32::from(
                        is_qualified || found.is_some_and(|it| matches!(self.entities[it].role, Role::Template(_))),
                    );
                }
                _ => {}
            }
            self.skip();
        }
    }

    /// Takes a `>`, which may be half of a `>>`.
    pub(super) fn close_angles(&mut self) -> Parsed<()> {
        if self.cursor.next == SHR {
            self.cursor.next = GREATER;
            return Ok(());
        }
        self.expect(GREATER).map(drop)
    }
}
