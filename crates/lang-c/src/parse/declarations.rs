//! Declarations of typedefs and variables, and what all declarations share.

use raddle_syntax::{Name, NodeId, TokenId, TokenKind};

use super::declarators::Declarator;
use super::scopes::Space;
use super::specifiers::Specifiers;
use super::{Mark, Parsed, Parser, fail};
use crate::entities::{EntityId, Marks, Role, ScopeId, ScopeKind};
use crate::types::{Length, Qualifiers, Shape, Ty};
use crate::unit::Kind;
use crate::words::*;

/// What gives a variable in a function a place that outlasts the call.
const LASTING: Marks = Marks::STATIC.with(Marks::EXTERN).with(Marks::SHARED);

impl Parser<'_> {
    pub(super) fn external_declaration_or_skip(&mut self) {
        let (start, errors) = (self.cursor.at, self.diagnostics.len());
        self.recovering(Self::external_declaration);
        if self.diagnostics.len() > errors {
            self.excuse_host_declaration(start, errors);
        }
    }

    pub(super) fn external_declaration(&mut self) -> Parsed<()> {
        while self.eat(EXTENSION) {}
        if matches!(self.cursor.next, ASM | ASM_ | ASM__) {
            return self.outer_assembly();
        }
        self.declaration()
    }

    pub(super) fn declaration(&mut self) -> Parsed<()> {
        let mut start = self.mark();
        if self.other_declaration()? {
            return Ok(());
        }
        let specifiers = self.specifiers()?;
        if !specifiers.has_type && self.at_unknown_type() {
            fail!(self, self.cursor.at, "there is no type `{}`", self.spelling(self.cursor.at));
        }
        if self.eat(SEMICOLON) {
            return self.anonymous_union(&specifiers, start);
        }
        loop {
            let declarator = self.declarator(&specifiers)?;
            if self.init_declarator(&specifiers, declarator, start)? {
                return Ok(());
            } else if !self.eat(COMMA) {
                return self.expect(SEMICOLON).map(drop);
            }
            start = self.mark();
        }
    }

    fn anonymous_union(&mut self, specifiers: &Specifiers, start: Mark) -> Parsed<()> {
        let is_one = self.types.record(specifiers.ty).is_some_and(|it| it.is_union && it.name == Name::NONE);
        if is_one && self.is_cpp() {
            Err(self.unsupported(start.token, "anonymous unions outside of structs"))
        } else {
            Ok(())
        }
    }

    /// Parses a declaration that has no specifiers, if one comes next.
    pub(super) fn other_declaration(&mut self) -> Parsed<bool> {
        while self.eat(EXTENSION) {}
        match self.cursor.next {
            SEMICOLON => _ = self.advance(),
            PRAGMA_START => _ = self.pragma()?,
            STATIC_ASSERT_ => self.static_assertion()?,
            STATIC_ASSERT if self.is_cpp() => self.static_assertion()?,
            _ => return if self.is_cpp() { self.cpp_declaration() } else { Ok(false) },
        }
        Ok(true)
    }

    fn static_assertion(&mut self) -> Parsed<()> {
        let token = self.advance();
        let (number, message) = self.parenthesized(|this| {
            Ok((
                this.integer_constant()?,
                if this.eat(COMMA) { format!(": {}", this.plain_string()?) } else { String::new() },
            ))
        })?;
        if number == 0 {
            fail!(self, token, "this static assertion fails{}", message.replace(char::is_control, " "));
        }
        self.expect(SEMICOLON).map(drop)
    }

    /// Declares what a declarator names, with its initializer or its body. Says whether it had a body.
    pub(super) fn init_declarator(
        &mut self,
        specifiers: &Specifiers,
        declarator: Declarator,
        start: Mark,
    ) -> Parsed<bool> {
        if declarator.name == Name::NONE {
            return Err(self.expected("a name to declare"));
        }
        self.check_has_type(specifiers, &declarator)?;
        if declarator.attributes.marks.contains(Marks::TYPEDEF) {
            self.typedef(&declarator)?;
        } else if self.types.prototype(declarator.ty).is_some() {
            return self.function_declarator(declarator, start);
        } else {
            self.variable_declarator(declarator, start)?;
        }
        Ok(false)
    }

    /// Old C takes `int` where no type is spelled.
    pub(super) fn check_has_type(&mut self, specifiers: &Specifiers, declarator: &Declarator) -> Parsed<()> {
        if self.is_cpp() && !specifiers.has_type && !matches!(declarator.name, CONSTRUCTOR | OPERATOR) {
            fail!(self, declarator.token, "there is no type `{}`", self.spelling(declarator.token));
        }
        Ok(())
    }

    pub(super) fn typedef(&mut self, declarator: &Declarator) -> Parsed<()> {
        let &Declarator { name, token, mut ty, ref attributes, .. } = declarator;
        if attributes.align != 0 {
            ty = ty.aligned(attributes.align);
        }
        if let Shape::Record(id) = self.types.shape(ty) {
            let Self { unit: crate::unit::Unit { types, scopes, .. }, .. } = self;
            types.records[id].is_transparent |= attributes.marks.contains(Marks::TRANSPARENT);
            // A struct with no tag is mangled by its first typedef.
            if let Some(scope) = types.records[id].scope.some().filter(|&scope| scopes[scope].name == Name::NONE) {
                (scopes[scope].name, types.records[id].name) = (name, name);
            }
        }
        if let Some(old) = self.lookup_here(name, Space::Ordinary)
            && !(self.is_type(old) && self.types.are_compatible(self.entities[old].ty, ty))
        {
            return Err(self.conflict(token, old));
        }
        let entity = self.new_entity(Role::Type, name, token, ty, Marks::TYPEDEF);
        self.bind(name, Space::Ordinary, entity);
        Ok(())
    }

    #[cold]
    pub(super) fn conflict(&mut self, token: TokenId, old: EntityId) -> super::Failed {
        let failed = self.error(token, format!("this conflicts with an earlier `{}`", self.spelling(token)));
        self.note_entity(old, "that is");
        failed
    }

    pub(super) fn note_entity(&mut self, entity: EntityId, introduction: &str) {
        let crate::entities::Entity { token, ty, role, .. } = self.entities[entity];
        let what = if matches!(role, Role::Template(_)) { "a template".into() } else { format!("`{}`", self.show(ty)) };
        self.report(crate::diagnostics::Severity::Note, token, format!("{introduction} {what}"));
    }

    /// Declares a variable, and parses its initializer.
    pub(super) fn variable_declarator(&mut self, mut declarator: Declarator, start: Mark) -> Parsed<EntityId> {
        let (token, marks) = (declarator.token, declarator.attributes.marks);
        if marks.contains(Marks::CONSTEXPR) {
            declarator.ty = self.types.qualified(declarator.ty, Qualifiers::CONST);
        }
        let has_initializer =
            self.cursor.next == ASSIGN || (self.is_cpp() && matches!(self.cursor.next, LBRACE | LPAREN));
        let entity = self.declare_variable(&declarator)?;
        let (is_local, ty) = (self.entities[entity].role == Role::Local, self.entities[entity].ty);
        let is_member = matches!(self.scopes[self.owner()].kind, ScopeKind::Type(_)) && !self.bindings.is_local();
        if !has_initializer && (marks.contains(Marks::EXTERN) || is_member || self.entities[entity].alias().is_some()) {
            return Ok(entity);
        }
        if has_initializer && self.entities[entity].is(Marks::DEFINED) {
            return Err(self.conflict(token, entity));
        }
        if has_initializer && marks.contains(Marks::SHARED) {
            fail!(self, token, "a `__shared__` variable can have no initializer");
        }
        if self.types.has_variable_size(ty) && (has_initializer || !is_local) {
            fail!(self, token, "an array of variable length can have no initializer, and cannot be static");
        }
        let (initializer, ty) = match has_initializer {
            true if self.function.is_host => self.host_initializer(ty)?,
            true => self.initializer(ty, !is_local)?,
            false if marks.contains(Marks::SHARED) => (u32::MAX, ty),
            false => (self.default_initializer(ty, token)?, ty),
        };
        let is_tentative = !has_initializer && !self.is_cpp() && !self.bindings.is_local();
        if !is_tentative && !self.types.has_variable_size(ty) {
            self.layout(ty, token, "a variable")?;
        }
        if is_tentative && self.entities[entity].definition != NodeId::NONE {
            return Ok(entity);
        }
        let start = Mark { token: declarator.token, ..start };
        let definition = self.statement_node(Kind::Declare, start, [entity.0, initializer]);
        let variable = &mut self.entities[entity];
        (variable.ty, variable.definition) = (ty, definition);
        variable.marks |= Marks::DEFINED.when(has_initializer);
        // The host may change a `__constant__` variable, unless that is `const` too.
        if ty.is(Qualifiers::CONST) && !ty.is(Qualifiers::VOLATILE) && !variable.is(Marks::WEAK) {
            self.entities[entity].value = self.first_value(entity);
        }
        if let Some((function, name)) = declarator.attributes.cleanup().filter(|_| is_local) {
            self.cleanup(entity, function, name)?;
        }
        Ok(entity)
    }

    fn declare_variable(&mut self, declarator: &Declarator) -> Parsed<EntityId> {
        let &Declarator { name, token, ty, ref attributes, home, .. } = declarator;
        let (is_local, is_extern) = (self.bindings.is_local(), attributes.marks.contains(Marks::EXTERN));
        let role = if is_local && !attributes.marks.intersects(LASTING) { Role::Local } else { Role::Static };
        let here = home.map_or_else(
            || self.lookup_here(name, Space::Ordinary),
            |it| self.bindings.member(it, name, Space::Ordinary),
        );
        let here = here.filter(|&it| !(self.is_cpp() && self.lookup_here(name, Space::Tag) == Some(it)));
        let is_linked = !is_local || is_extern;
        let outside =
            || self.bindings.member(ScopeId::FILE, name, Space::Ordinary).filter(|_| is_extern && !self.is_cpp());
        let entity = match here.or_else(|| outside().filter(|&it| self.entities[it].role == Role::Static)) {
            Some(old) if is_linked && self.entities[old].role == Role::Static => self.redeclare(old, ty, token)?,
            Some(old) => return Err(self.conflict(token, old)),
            None => self.new_entity(role, name, token, ty, Marks::C_LINKAGE.when(self.context.is_in_extern_c)),
        };
        if !is_linked && role == Role::Static {
            self.entities[entity].marks |= Marks::STATIC;
            self.entities[entity].extra_mut().owner = self.function.entity;
        }
        self.annotate(entity, attributes);
        if role == Role::Local
            && self.entities[entity].label().is_some_and(|it| it.ends_with("sp") || it.ends_with("bp"))
        {
            return Err(self.unsupported(token, "a variable in the stack pointer or the frame pointer"));
        }
        if home.is_none() {
            self.bind(name, Space::Ordinary, entity);
        }
        Ok(entity)
    }

    /// Checks a further declaration of a variable or a function of C, and keeps the type that says more.
    pub(super) fn redeclare(&mut self, entity: EntityId, ty: Ty, token: TokenId) -> Parsed<EntityId> {
        let old = self.entities[entity].ty;
        if !self.types.are_compatible(old, ty) {
            return Err(self.conflict(token, entity));
        }
        let says_less = matches!(self.types.shape(ty), Shape::Array(_, Length::Unknown))
            || self.types.prototype(ty).is_some_and(|prototype| prototype.is_old_style);
        self.entities[entity].ty = if says_less { old } else { ty };
        Ok(entity)
    }

    /// `extern "C"`, with one declaration or with braces.
    pub(super) fn linkage_specification(&mut self) -> Parsed<bool> {
        if self.token(TokenId(self.cursor.at.0 + 1)).kind != TokenKind::String {
            return Ok(false);
        }
        let is_c = self.advance_then(Self::plain_string)? == "C";
        let outer = std::mem::replace(&mut self.context.is_in_extern_c, is_c);
        let result =
            if self.cursor.next == LBRACE { self.declarations_in_braces() } else { self.nested(Self::declaration) };
        self.context.is_in_extern_c = outer;
        result.map(|()| true)
    }

    pub(super) fn declarations_in_braces(&mut self) -> Parsed<()> {
        self.nested(|this| {
            this.within([LBRACE, RBRACE], |this| {
                while !matches!(this.cursor.next, RBRACE | END) && !this.has_given_up() {
                    this.external_declaration_or_skip();
                }
                Ok(())
            })
        })
    }
}
