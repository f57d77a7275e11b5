//! Declares functions, and parses their bodies.

use raddle_syntax::{Name, NodeId, TokenId};

use super::declarators::Declarator;
use super::scopes::Space;
use super::statements::{Labels, Switch};
use super::{Mark, Parsed, Parser, fail};
use crate::diagnostics::{Concern, Severity};
use crate::entities::{EntityId, Marks, Role, ScopeId, ScopeKind};
use crate::types::{Prototype, Ty};
use crate::unit::Kind;
use crate::words::*;

/// The function whose body is being parsed.
#[derive(Default)]
pub struct State {
    pub entity: Option<EntityId>,
    pub object: Option<Object>,
    /// The nodes that stand for an [`Object::Subject`].
    pub subjects: Vec<NodeId>,
    /// Whether it is host code, which is only skimmed.
    pub is_host: bool,
    pub labels: Labels,
    pub switches: Vec<Switch>,
    /// How many loops lie around the cursor.
    pub loops: u32,
    /// Whether the cursor is in the initializer of a static variable, where a compound literal is static too.
    pub is_in_static_initializer: bool,
}

/// What `this` points to.
#[derive(Clone, Copy)]
pub enum Object {
    /// A method has it as its first parameter.
    Parameter(EntityId),
    /// A struct of this type, whose default initializers run outside of a constructor.
    Subject(Ty),
}

impl Parser<'_> {
    /// Declares a function, and takes its body if one follows. Says whether one did.
    pub(super) fn function_declarator(&mut self, mut declarator: Declarator, start: Mark) -> Parsed<bool> {
        let is_old_style = self.types.prototype(declarator.ty).is_some_and(|prototype| prototype.is_old_style);
        let has_body = match self.cursor.next {
            LBRACE => true,
            COLON => declarator.name == CONSTRUCTOR,
            _ => is_old_style && !declarator.parameters.is_empty() && self.at_specifiers(),
        };
        if has_body && self.bindings.is_local() {
            return Err(self.unsupported(declarator.token, "nested functions"));
        }
        if has_body && is_old_style {
            self.old_style_parameters(&mut declarator)?;
        }
        let entity =
            if self.is_cpp() { self.declare_overload(&mut declarator)? } else { self.declare_function(&declarator)? };
        if has_body {
            self.define_function(entity, declarator, start)?;
        }
        Ok(has_body)
    }

    /// Takes the body that comes next.
    pub(super) fn define_function(&mut self, entity: EntityId, declarator: Declarator, start: Mark) -> Parsed<()> {
        if self.entities[entity].is(Marks::DEFINED) && !self.entities[entity].is(Marks::GNU_INLINE) {
            return Err(self.conflict(declarator.token, entity));
        }
        if self.entities[entity].is(Marks::C_LINKAGE)
            && !self.entities[entity].is(Marks::STATIC | Marks::METHOD | Marks::INLINE | Marks::BUILT_IN)
            && let Some(other) = self.cpp.unmangled.insert(declarator.name, entity)
        {
            return Err(self.conflict(declarator.token, other));
        }
        self.entities[entity].marks |= Marks::DEFINED;
        self.entities[entity].extra_mut().parameters = declarator.parameters;
        let scope = declarator.home.unwrap_or(self.bindings.scope());
        let is_in_struct = declarator.home.is_none() && matches!(self.scopes[scope].kind, ScopeKind::Type(_));
        self.entities[entity].marks |= Marks::INLINE.when(is_in_struct);
        if self.is_deferred(entity, scope) {
            self.defer_body(entity, scope);
        } else {
            let passed = self.types.prototype(declarator.ty).filter(|it| it.is_old_style).map(|_| declarator.ty);
            let outer = self.bindings.enter(scope);
            let parsed = self.function_body(entity, passed, Mark { token: declarator.token, ..start });
            self.bindings.restore(outer);
            parsed?;
        }
        Ok(())
    }

    /// The body of a method may use later members, and that of host code need never be parsed.
    fn is_deferred(&self, entity: EntityId, scope: ScopeId) -> bool {
        let entity = &self.entities[entity];
        let is_host = self.is_cpp() && !entity.is(Marks::KERNEL | Marks::DEVICE);
        is_host || entity.is(Marks::BUILT_IN) || matches!(self.scopes[scope].kind, ScopeKind::Type(_))
    }

    /// Skips the body that comes next.
    pub(super) fn defer_body(&mut self, entity: EntityId, scope: ScopeId) {
        self.entities[entity].extra_mut().body = Some((self.cursor.at, scope));
        self.skip_body();
        if self.entities[entity].is(Marks::NEEDED) {
            self.pending.push(entity);
        }
    }

    pub(super) fn skip_body(&mut self) {
        if self.eat(COLON) {
            while self.cursor.next != LBRACE && self.cursor.next != END {
                self.skip_to(&[LPAREN, LBRACE]);
                self.skip();
                self.eat(COMMA);
            }
        }
        self.skip();
    }

    /// Notes that code which may run names a function.
    #[inline]
    pub(super) fn need(&mut self, function: EntityId) -> Parsed<()> {
        if !self.is_cpp() && !self.entities[function].is(Marks::BUILT_IN) {
            return Ok(());
        }
        if self.function.is_host && !self.entities[function].is(Marks::KERNEL) {
            self.cpp.host.pending.push(function);
        } else if self.context.unevaluated == 0 && !self.entities[function].is(Marks::NEEDED) {
            self.entities[function].marks |= Marks::NEEDED;
            self.pending.push(function);
        }
        let result = self.types.prototype(self.entities[function].ty).map(|prototype| prototype.result);
        let is_wanted_now = self.entities[function].is(Marks::CONSTEXPR) || result.is_some_and(|it| self.has_auto(it));
        if is_wanted_now { self.deferred_body(function) } else { Ok(()) }
    }

    /// Exports the device functions that have external linkage, if anything else might call them.
    pub(super) fn share_functions(&mut self) {
        let has_kernel = || self.entities.items().iter().any(|entity| entity.is(Marks::KERNEL));
        if !self.is_cpp() || (!self.options.shares_functions && has_kernel()) {
            return;
        }
        for id in self.entities.ids() {
            let entity = &self.entities[id];
            let mut scopes = std::iter::successors(Some(entity.scope), |&it| self.scopes[it].parent.some());
            let is_private = entity.is(Marks::INLINE | Marks::CONSTEXPR | Marks::BUILT_IN | Marks::KERNEL)
                || (entity.is(Marks::STATIC) && self.scopes[entity.scope].kind == ScopeKind::Namespace)
                || (entity.instance().is_some() && !entity.is(Marks::PROVIDED))
                || scopes.any(|it| self.scopes[it].name == UNNAMED || self.scopes[it].instance.is_some());
            if entity.role == Role::Function && entity.marks.contains(Marks::DEVICE | Marks::DEFINED) && !is_private {
                self.entities[id].marks = entity.marks.without(Marks::STATIC) | Marks::EXPORTED | Marks::NEEDED;
                self.pending.push(id);
            }
        }
    }

    /// Parses a body that was skipped, unless that has been done.
    pub(super) fn deferred_body(&mut self, entity: EntityId) -> Parsed<()> {
        if self.entities[entity].is(Marks::PARSED) {
            return Ok(());
        }
        self.find_template_body(entity)?;
        self.find_outer_body(entity)?;
        let Some((start, scope)) = self.entities[entity].extra.as_ref().and_then(|extra| extra.body) else {
            return Ok(());
        };
        let (errors, name) = (self.diagnostics.len(), self.implicit(self.entities[entity].token));
        let parsed = self.replay(start, scope, |this| this.function_body(entity, None, name));
        let has_failed = self.has_failed_since(errors);
        if let Some(instance) = self.entities[entity].instance().filter(|_| has_failed) {
            let message = format!("in `{}{}`", self.spelling(name.token), self.show_arguments(&instance.arguments));
            self.report(Severity::Note, name.token, message);
        }
        // What goes wrong in host code is not reported, so device code that needs this body must parse it again.
        if self.cpp.host.is_skimming && (has_failed || self.is_host_only(entity)) {
            let entity = &mut self.entities[entity];
            (entity.marks, entity.definition) = (entity.marks.without(Marks::PARSED), NodeId::NONE);
        }
        parsed
    }

    fn declare_function(&mut self, declarator: &Declarator) -> Parsed<EntityId> {
        let &Declarator { name, token, ty, ref attributes, .. } = declarator;
        let outside =
            || self.bindings.member(ScopeId::FILE, name, Space::Ordinary).filter(|_| !self.is_built_in(token));
        let is_function = |&entity: &EntityId| self.entities[entity].role == Role::Function;
        let entity = match self.lookup_here(name, Space::Ordinary).or_else(|| outside().filter(is_function)) {
            Some(old) if !is_function(&old) => return Err(self.conflict(token, old)),
            // A call before any declaration has only guessed the type.
            Some(old)
                if self.entities[old].is(Marks::NEEDED) && !self.types.are_compatible(self.entities[old].ty, ty) =>
            {
                self.entities[old].ty = ty;
                old
            }
            Some(old) => self.redeclare(old, ty, token)?,
            None => self.new_entity(Role::Function, name, token, ty, Marks::NONE),
        };
        let marks = attributes.marks;
        let is_gnu = marks.contains(Marks::GNU_INLINE)
            || self.entities[entity].is(Marks::GNU_INLINE)
            || (self.options.host.has_old_inline && marks.contains(Marks::INLINE | Marks::EXTERN));
        let provides = match marks.contains(Marks::INLINE) {
            true => marks.contains(Marks::EXTERN) != (is_gnu || self.options.host.has_old_inline),
            false => !self.bindings.is_local() && (!is_gnu || self.cursor.next == LBRACE),
        };
        self.annotate(entity, attributes);
        let function = &mut self.entities[entity];
        function.marks = function.marks.without(Marks::NEEDED | Marks::PROVIDED.when(is_gnu))
            | Marks::PROVIDED.when(provides)
            | Marks::GNU_INLINE.when(is_gnu);
        self.bind(name, Space::Ordinary, entity);
        Ok(entity)
    }

    /// Declares a function that is called with no declaration in sight.
    pub(super) fn implicit_function(&mut self, token: TokenId) -> Parsed<EntityId> {
        let (name, text) = (self.text(token), self.spelling(token));
        if text.starts_with("__builtin_") {
            return Err(self.unsupported(token, &format!("`{text}`")));
        }
        self.warn(Concern::ImplicitFunction, token, format!("`{text}` is called, but not declared"));
        let builtin = self.names.intern(format!("__builtin_{text}").as_bytes());
        let ty = match self.lookup_in(ScopeId::LIBRARY, builtin, Space::Ordinary) {
            Some(known) => self.entities[known].ty,
            None => self.types.function(Prototype {
                result: Ty::INT,
                parameters: Vec::new(),
                is_variadic: false,
                is_old_style: true,
            }),
        };
        let entity = self.new_entity(Role::Function, name, token, ty, Marks::NEEDED);
        self.bindings.bind_member(ScopeId::FILE, name, Space::Ordinary, entity);
        Ok(entity)
    }

    /// The declarations between the names of the parameters and the body.
    fn old_style_parameters(&mut self, declarator: &mut Declarator) -> Parsed<()> {
        let outer = self.bindings.open_block();
        while self.cursor.next != LBRACE {
            let specifiers = self.typed_specifiers()?;
            loop {
                let own = self.declarator(&specifiers)?;
                match declarator.parameters.iter().position(|&it| self.entities[it].name == own.name) {
                    Some(index) => declarator.parameters[index] = self.parameter(&own),
                    None => fail!(self, own.token, "the function has no parameter of this name"),
                }
                if !self.eat(COMMA) {
                    break;
                }
            }
            self.expect(SEMICOLON)?;
        }
        self.bindings.restore(outer);
        let parameters =
            declarator.parameters.iter().map(|&it| self.argument_promotion(self.entities[it].ty)).collect();
        let prototype = Prototype { parameters, ..self.types.prototype(declarator.ty).expect("a function").clone() };
        declarator.ty = self.types.function(prototype);
        Ok(())
    }

    /// `old_style` is the type that a definition of that style has by itself.
    fn function_body(&mut self, entity: EntityId, old_style: Option<Ty>, start: Mark) -> Parsed<()> {
        let parameters = self.entities[entity].extra_mut().parameters.clone();
        let declared = self.types.prototype(self.entities[entity].ty).expect("a function");
        if let Some(own) = old_style.filter(|_| declared.is_old_style || declared.parameters.len() != parameters.len())
        {
            self.entities[entity].ty = own;
        }
        self.entities[entity].marks |= Marks::PARSED;
        let object =
            parameters.first().copied().filter(|_| self.entities[entity].is(Marks::METHOD)).map(Object::Parameter);
        let is_host = self.cpp.host.is_skimming && self.is_host_only(entity);
        let outer =
            std::mem::replace(&mut self.function, State { entity: Some(entity), object, is_host, ..State::default() });
        let block = self.bindings.open_block();
        let parsed = self.parameters_and_statements(entity, &parameters);
        self.bindings.restore(block);
        let labels = std::mem::replace(&mut self.function, outer).labels;
        let count = self.check_labels(labels);
        self.entities[entity].definition = self.statement_node(Kind::Function, start, [entity.0, count]);
        parsed
    }

    fn parameters_and_statements(&mut self, function: EntityId, parameters: &[EntityId]) -> Parsed<()> {
        for &parameter in parameters {
            let crate::entities::Entity { name, token, ty, .. } = self.entities[parameter];
            self.layout(ty, token, "a parameter")?;
            self.entities[parameter].definition =
                self.statement_node(Kind::Parameter, self.implicit(token), [parameter.0, 0]);
            if name != Name::NONE {
                self.bind(name, Space::Ordinary, parameter);
            }
        }
        let result = self.result_type();
        if result != Ty::VOID && !self.has_auto(result) {
            self.layout(result, self.entities[function].token, "a result")?;
        }
        if self.entities[function].name == CONSTRUCTOR {
            self.member_initializers(parameters[0])?;
        }
        let start = self.mark();
        self.block_items()?;
        self.statement_node(Kind::Block, start, [NodeId::NONE.0, 0]);
        if self.result_type() == Ty::AUTO {
            self.set_result_type(Ty::VOID);
        }
        Ok(())
    }

    pub(super) fn result_type(&self) -> Ty {
        let prototype = self.function.entity.and_then(|function| self.types.prototype(self.entities[function].ty));
        prototype.map_or(Ty::VOID, |prototype| prototype.result)
    }

    pub(super) fn set_result_type(&mut self, result: Ty) {
        let function = self.function.entity.expect("within a function");
        let prototype =
            Prototype { result, ..self.types.prototype(self.entities[function].ty).expect("a function").clone() };
        self.entities[function].ty = self.types.function(prototype);
    }
}
