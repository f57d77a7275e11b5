//! Templates. One is kept as its tokens, and an instance is those tokens parsed with its parameters bound.

use raddle_syntax::{Name, TokenId};
use rustc_hash::FxHashMap;

use super::deduction::Deduced;
use crate::diagnostics::Severity;
use crate::entities::{EntityId, Instance, Marks, Role, ScopeId, ScopeKind, TemplateId};
use crate::parse::attributes::Attributes;
use crate::parse::declarators::Declarator;
use crate::parse::scopes::Space;
use crate::parse::{Parsed, Parser, fail};
use crate::types::{Argument, Shape, Ty};
use crate::words::*;

/// How many instantiations may wait for each other, and how many instances one template may have.
const MAX_DEPTH: u32 = 900;
const MAX_INSTANCES: usize = 1 << 14;

pub struct Template {
    pub parameters: Vec<Parameter>,
    /// The scope that it is declared in.
    scope: ScopeId,
    /// Where its declaration starts, after its parameters.
    start: TokenId,
    pub form: Form,
    has_body: bool,
    /// With none for arguments that make no declaration.
    instances: FxHashMap<Vec<Argument>, Option<EntityId>>,
    /// The specializations of a struct template, each with its arguments as a pattern.
    specializations: Vec<(TemplateId, Vec<Argument>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// With its type as a pattern.
    Function(Ty),
    Record,
    Alias,
    Variable,
}

#[derive(Clone, Copy)]
pub struct Parameter {
    name: Name,
    token: TokenId,
    /// Where the type of a value starts. A parameter that is a type has none.
    ty: TokenId,
    default: TokenId,
}

impl Template {
    pub fn is_function(&self) -> bool {
        matches!(self.form, Form::Function(_))
    }
}

impl Parser<'_> {
    pub(super) fn template_declaration(&mut self) -> Parsed<()> {
        let token = self.advance();
        if !self.eat(LESS) {
            return self.explicit_instance(true);
        } else if self.cursor.next == GREATER && !matches!(self.peek(1), STRUCT | CLASS | UNION) {
            return self.advance_then(|this| this.explicit_instance(false));
        }
        let scope = self.bindings.scope();
        let placeholders = self.new_scope(ScopeKind::Arguments, Name::NONE, scope);
        let (outer, was_in_pattern) =
            (self.bindings.enter(placeholders), std::mem::replace(&mut self.cpp.is_in_pattern, true));
        let parsed = self.aside(|this| {
            let parameters = this.template_parameters(placeholders)?;
            let (start, instances, specializations) = (this.cursor.at, FxHashMap::default(), Vec::new());
            let template =
                Template { parameters, scope, start, form: Form::Record, has_body: false, instances, specializations };
            match this.cursor.next {
                STRUCT | CLASS | UNION => this.record_template(template),
                FRIEND if matches!(this.peek(1), STRUCT | CLASS) => Ok(this.skip_to(&[SEMICOLON])),
                TEMPLATE => Err(this.unsupported(token, "member templates that are defined outside of their struct")),
                USING => {
                    let (name, token) = (this.peek(1), this.advance_then(Self::identifier)?);
                    let start = this.expect(ASSIGN).map(|_| this.cursor.at)?;
                    this.skip_to(&[SEMICOLON]);
                    this.add_template(name, token, Template { form: Form::Alias, start, ..template }).map(drop)
                }
                _ => this.function_template(template),
            }
        });
        self.cpp.is_in_pattern = was_in_pattern;
        self.bindings.restore(outer);
        parsed
    }

    /// Binds each parameter to a placeholder, in `scope`.
    fn template_parameters(&mut self, scope: ScopeId) -> Parsed<Vec<Parameter>> {
        let mut parameters = Vec::new();
        self.cursor.is_in_angles = true;
        while self.cursor.next != GREATER {
            let start = self.cursor.at;
            let is_type = matches!(self.cursor.next, TYPENAME | CLASS) && !matches!(self.peek(2), SCOPE | LESS);
            match self.cursor.next {
                TEMPLATE => return Err(self.unsupported(start, "templates as parameters of templates")),
                _ if is_type => _ = self.advance(),
                _ => _ = self.value_parameter_type()?,
            }
            if self.cursor.next == ELLIPSIS {
                return Err(self.unsupported(self.cursor.at, "variadic templates"));
            }
            let (name, token) =
                if self.at_identifier() { (self.cursor.next, self.advance()) } else { (Name::NONE, start) };
            let default = if self.eat(ASSIGN) { self.cursor.at } else { TokenId::NONE };
            self.skip_expression();
            let placeholder = self.types.intern(Shape::Parameter(parameters.len() as u32));
            let parameter = Parameter { name, token, ty: if is_type { TokenId::NONE } else { start }, default };
            let role = if is_type { Role::Type } else { Role::Constant };
            self.bind_parameter(scope, parameter, role, placeholder);
            parameters.push(parameter);
            if !self.eat(COMMA) {
                break;
            }
        }
        self.cursor.is_in_angles = false;
        self.close_angles().map(|()| parameters)
    }

    fn value_parameter_type(&mut self) -> Parsed<Ty> {
        let mut ty = self.typed_specifiers()?.ty.bare();
        while self.eat(STAR) {
            ty = self.types.pointer(ty);
        }
        Ok(ty)
    }

    fn bind_parameter(&mut self, scope: ScopeId, parameter: Parameter, role: Role, ty: Ty) -> EntityId {
        let entity = self.new_entity(role, parameter.name, parameter.token, ty, Marks::NONE);
        parameter
            .name
            .some()
            .into_iter()
            .for_each(|name| self.bindings.bind_member(scope, name, Space::Ordinary, entity));
        entity
    }

    /// Declares a template, or declares it again.
    fn add_template(&mut self, name: Name, token: TokenId, mut template: Template) -> Parsed<EntityId> {
        let (scope, is_function) = (self.owner(), template.is_function());
        let earlier = std::iter::successors(self.bindings.member(scope, name, Space::Ordinary), |&it| {
            self.entities[it].overload.some()
        });
        let kinds = |template: &Template| Vec::from_iter(template.parameters.iter().map(|it| it.ty == TokenId::NONE));
        let is_same = |&entity: &EntityId| {
            matches!(self.entities[entity].role, Role::Template(id)
                if self.templates[id].form == template.form && kinds(&self.templates[id]) == kinds(&template)
                    && !(self.templates[id].has_body && template.has_body && is_function))
        };
        if let Some(old) = earlier.into_iter().find(is_same) {
            let id = self.template_of(old);
            let known = &mut self.templates[id];
            if template.has_body {
                template
                    .parameters
                    .iter_mut()
                    .zip(&known.parameters)
                    .for_each(|(new, old)| new.default = new.default.min(old.default));
                (known.parameters, known.start, known.has_body) = (template.parameters, template.start, true);
            }
            return Ok(old);
        }
        let role = Role::Template(self.templates.push(template));
        let entity = self.new_entity(role, name, token, Ty::VOID, Marks::NONE);
        match self.bindings.member(scope, name, Space::Ordinary) {
            _ if is_function => self.add_overload(entity, scope)?,
            Some(other) => return Err(self.conflict(token, other)),
            None => self.bindings.bind_member(scope, name, Space::Ordinary, entity),
        }
        Ok(entity)
    }

    pub(super) fn template_of(&self, entity: EntityId) -> TemplateId {
        let Role::Template(id) = self.entities[entity].role else { unreachable!("it is a template") };
        id
    }

    fn record_template(&mut self, mut template: Template) -> Parsed<()> {
        self.advance();
        while self.at_attribute() {
            self.advance();
            self.skip();
        }
        let (name, token) = (self.cursor.next, self.identifier()?);
        let pattern = (self.cursor.next == LESS).then(|| self.template_arguments()).transpose()?;
        if self.cursor.next == COLON {
            return Err(self.unsupported(self.cursor.at, "inheritance"));
        }
        template.has_body = self.cursor.next == LBRACE;
        self.skip_to(&[SEMICOLON]);
        match (pattern, self.lookup(name, Space::Ordinary).map(|entity| self.entities[entity].role)) {
            (None, _) => _ = self.add_template(name, token, template)?,
            (Some(pattern), Some(Role::Template(primary))) if template.has_body => {
                let own = self.templates.push(template);
                self.templates[primary].specializations.push((own, pattern));
            }
            (Some(_), Some(Role::Template(_))) => {}
            (Some(_), _) => fail!(self, token, "there is no template `{}` to specialize", self.spelling(token)),
        }
        self.expect(SEMICOLON).map(drop)
    }

    fn function_template(&mut self, mut template: Template) -> Parsed<()> {
        let declarator = self.sole_declarator()?;
        if declarator.home.is_some() || declarator.arguments.is_some() {
            return Err(self.unsupported(declarator.token, "this form of template"));
        }
        let is_function = self.types.prototype(declarator.ty).is_some();
        template.form = if is_function { Form::Function(declarator.ty) } else { Form::Variable };
        template.has_body = is_function && matches!(self.cursor.next, LBRACE | COLON);
        if template.has_body {
            self.skip_body();
        } else {
            self.skip_to(&[SEMICOLON]);
        }
        let is_friend = declarator.attributes.marks.contains(Marks::FRIEND);
        let outer = is_friend.then(|| self.bindings.enter(self.namespace_around(self.owner())));
        let entity = self.add_template(declarator.name, declarator.token, template);
        outer.into_iter().for_each(|outer| self.bindings.restore(outer));
        let entity = entity?;
        self.entities[entity].marks |= declarator.attributes.marks & (Marks::METHOD | Marks::EXPLICIT);
        self.entities[entity].extra_mut().pattern = Some(declarator.ty);
        if let (CONSTRUCTOR, ScopeKind::Type(class)) = (declarator.name, self.scopes[self.owner()].kind)
            && let Shape::Record(id) = self.types.shape(class)
        {
            self.types.records[id].has_constructors = true;
        }
        Ok(())
    }

    /// Specifiers and one declarator. A method gets its object.
    fn sole_declarator(&mut self) -> Parsed<Declarator> {
        let specifiers = self.specifiers()?;
        let mut declarator = self.declarator(&specifiers)?;
        if declarator.name == Name::NONE {
            return Err(self.expected("a name to declare"));
        }
        self.check_has_type(&specifiers, &declarator)?;
        if self.types.prototype(declarator.ty).is_some() {
            let scope = declarator.home.unwrap_or(self.owner());
            self.adopt(&mut declarator, scope)?;
        }
        Ok(declarator)
    }

    /// `template` with no parameters, which asks for an instance, or `template <>`, which replaces one.
    fn explicit_instance(&mut self, is_request: bool) -> Parsed<()> {
        if matches!(self.cursor.next, STRUCT | CLASS) {
            return self.specifiers().and_then(|it| self.complete(it.ty));
        }
        let (start, mut declarator) = (self.mark(), self.sole_declarator()?);
        let Some(function) = self.deduce_declaration(&declarator) else {
            fail!(self, declarator.token, "no template `{}` has this type", self.spelling(declarator.token))
        };
        if is_request {
            let entity = &mut self.entities[function];
            entity.marks |= Marks::USED.when(entity.is(Marks::KERNEL));
            return self.need(function);
        }
        let entity = &mut self.entities[function];
        entity.marks = entity.marks.without(Marks::DEFINED | Marks::INLINE | Marks::ALWAYS_INLINE) | Marks::PROVIDED;
        entity.extra_mut().body = None;
        self.annotate_function(function, &mut declarator);
        if self.cursor.next == LBRACE { self.define_function(function, declarator, start) } else { Ok(()) }
    }

    pub(super) fn template_arguments(&mut self) -> Parsed<Vec<Argument>> {
        self.expect(LESS)?;
        let (is_in_angles, mut arguments) = (std::mem::replace(&mut self.cursor.is_in_angles, true), Vec::new());
        while !matches!(self.cursor.next, GREATER | SHR) {
            arguments.push(self.nested(|this| this.aside(Self::template_argument))?);
            if !self.eat(COMMA) {
                break;
            }
        }
        self.cursor.is_in_angles = is_in_angles;
        self.close_angles().map(|()| arguments)
    }

    fn template_argument(&mut self) -> Parsed<Argument> {
        if self.at_type_name() {
            let ty = self.type_name()?;
            (ty == Ty::OPAQUE).then(|| self.skip_expression());
            return Ok(Argument::Type(ty));
        } else if let Some(ty) = self.dependent_value(&[COMMA, GREATER, SHR]) {
            return Ok(if let Shape::Parameter(index) = self.types.shape(ty) {
                Argument::Parameter(index)
            } else {
                Argument::Type(ty)
            });
        }
        let (token, node) = (self.cursor.at, self.conditional()?);
        match self.integer(node) {
            Some(number) => Ok(Argument::Value(self.ty(node).bare(), number)),
            None if self.ty(node) == Ty::NULL => Ok(Argument::Value(Ty::NULL, 0)),
            None if self.types.is_integer(self.ty(node)) => fail!(self, token, "this must be a constant"),
            None => Err(self.unsupported(token, "template arguments that are neither types nor integers")),
        }
    }

    /// In a pattern, skips an expression that names a parameter. Gives that parameter if it is all of the expression.
    pub(in crate::parse) fn dependent_value(&mut self, ends: &[Name]) -> Option<Ty> {
        let start = Some(self.cursor).filter(|_| self.cpp.is_in_pattern)?;
        let is_alone = ends.contains(&self.peek(1));
        self.skip_expression();
        let placeholder = (start.at.0..self.cursor.at.0).find_map(|token| {
            let ty = self.lookup(self.text(TokenId(token)), Space::Ordinary).map(|entity| self.entities[entity].ty)?;
            matches!(self.types.shape(ty), Shape::Parameter(_)).then_some(ty)
        });
        self.cursor = if placeholder.is_some() { self.cursor } else { start };
        placeholder.map(|ty| if is_alone { ty } else { Ty::OPAQUE })
    }

    /// The instance that follows the name of a template other than a function's. Any other entity stays as it is.
    pub(super) fn with_arguments(&mut self, mut entity: EntityId) -> Parsed<EntityId> {
        let token = self.cursor.at;
        let own_name = self.types.record(self.entities[entity].ty).filter(|it| it.name == self.entities[entity].name);
        if let Some(instance) =
            own_name.and_then(|record| self.scopes[record.scope].instance.as_ref()).filter(|_| self.cursor.next == LESS)
        {
            entity = instance.template;
        }
        let (Role::Template(id), LESS, false) =
            (self.entities[entity].role, self.cursor.next, self.is_callable(entity))
        else {
            return Ok(entity);
        };
        let (arguments, form, name) = (self.template_arguments()?, self.templates[id].form, self.entities[entity].name);
        if arguments.iter().any(|&argument| {
            matches!(argument, Argument::Parameter(_))
                || matches!(argument, Argument::Type(ty) if self.is_dependent(ty))
        }) {
            let pattern = (entity, arguments);
            let known = self.types.patterns.iter().find(|known| *known.1 == pattern).map(|known| known.0);
            let pattern = known.unwrap_or_else(|| self.types.patterns.push(pattern));
            let ty = if form == Form::Record { self.types.intern(Shape::Instance(pattern)) } else { Ty::OPAQUE };
            return Ok(self.new_entity(Role::Type, Name::NONE, token, ty, Marks::NONE));
        }
        let (scope, arguments) = self.bind_arguments(id, arguments.into_iter().map(Some).collect(), token)?;
        if let Some(&Some(known)) = self.templates[id].instances.get(&arguments) {
            return Ok(known);
        }
        let instance = Instance { template: entity, arguments: arguments.clone() };
        let made = self.instantiating(id, scope, token, |this| match form {
            Form::Variable => {
                let (start, declarator) = (this.mark(), this.sole_declarator()?);
                let outer = this.bindings.open_block();
                let mut declarator = declarator;
                declarator.attributes.marks |= Marks::STATIC;
                let variable = this.variable_declarator(declarator, start);
                this.bindings.restore(outer);
                variable
            }
            Form::Alias => this.type_name().map(|ty| this.new_entity(Role::Type, Name::NONE, token, ty, Marks::NONE)),
            _ => {
                let ty = this.new_record(name, this.cursor.next == UNION);
                let (own, entity) = (
                    this.types.record(ty).expect("it is one").scope,
                    this.new_entity(Role::Type, name, token, ty, Marks::NONE),
                );
                this.scopes[own].instance = Some(instance);
                this.bindings.bind_member(own, name, Space::Ordinary, entity);
                Ok(entity)
            }
        })?;
        self.templates[id].instances.insert(arguments, Some(made));
        Ok(made)
    }

    /// Parses a template's tokens with its parameters bound in `scope`.
    fn instantiating<T: Send>(
        &mut self,
        id: TemplateId,
        scope: ScopeId,
        token: TokenId,
        rule: impl FnOnce(&mut Self) -> Parsed<T> + Send,
    ) -> Parsed<T> {
        if self.cpp.instantiations >= MAX_DEPTH || self.templates[id].instances.len() >= MAX_INSTANCES {
            fail!(self, token, "this template is instantiated without end");
        }
        let (is_in_pattern, function) =
            (std::mem::take(&mut self.cpp.is_in_pattern), std::mem::take(&mut self.function));
        self.cpp.instantiations += 1;
        let result = self.replay(self.templates[id].start, scope, |this| this.aside(rule));
        (self.cpp.is_in_pattern, self.function) = (is_in_pattern, function);
        self.cpp.instantiations -= 1;
        result
    }

    /// A scope that binds a template's parameters, and all its arguments: those given, then the defaults.
    fn bind_arguments(&mut self, id: TemplateId, given: Deduced, token: TokenId) -> Parsed<(ScopeId, Vec<Argument>)> {
        let parameters = self.templates[id].parameters.clone();
        if given.len() > parameters.len() {
            fail!(self, token, "this template takes {} arguments, and gets {}", parameters.len(), given.len());
        }
        let (scope, mut arguments) =
            (self.new_scope(ScopeKind::Arguments, Name::NONE, self.templates[id].scope), Vec::new());
        let is_in_pattern = std::mem::take(&mut self.cpp.is_in_pattern);
        let bound = parameters.into_iter().enumerate().try_for_each(|(index, parameter)| {
            let argument = match (given.get(index).copied().flatten(), parameter.default.some()) {
                (Some(argument), _) => argument,
                (None, Some(default)) => self.replay(default, scope, |this| {
                    this.cursor.is_in_angles = true;
                    this.aside(Self::template_argument)
                })?,
                (None, None) => fail!(self, token, "argument {} of this template is missing", index + 1),
            };
            arguments.push(match (argument, parameter.ty.some()) {
                (Argument::Type(ty), None) => {
                    self.bind_parameter(scope, parameter, Role::Type, ty);
                    argument
                }
                (Argument::Value(own, number), Some(start)) => {
                    let ty = self.replay(start, scope, Self::value_parameter_type)?;
                    let ty = if ty == Ty::AUTO { own } else { ty };
                    let bits = self.convert_bits(number as u128 & self.types.ir(own).mask(), own, ty).unwrap_or(0);
                    let entity = self.bind_parameter(scope, parameter, Role::Constant, ty);
                    self.entities[entity].value = Some(bits);
                    Argument::Value(ty, self.types.number(ty, bits))
                }
                (Argument::Type(_), _) => fail!(self, token, "argument {} of this template must be a value", index + 1),
                _ => fail!(self, token, "argument {} of this template must be a type", index + 1),
            });
            Ok(())
        });
        self.cpp.is_in_pattern = is_in_pattern;
        bound.map(|()| (scope, arguments))
    }

    /// The instance of a function template, unless these arguments make no declaration. That is no error.
    pub(super) fn instantiate_function(&mut self, template: EntityId, given: Deduced) -> Option<EntityId> {
        let (id, errors, token) = (self.template_of(template), self.diagnostics.len(), self.entities[template].token);
        let complete = Option::<Vec<_>>::from_iter(given.iter().copied());
        if let Some(&known) = complete.and_then(|arguments| self.templates[id].instances.get(&arguments)) {
            return known;
        }
        let function = self.bind_arguments(id, given, token).ok().and_then(|(scope, arguments)| {
            if let Some(&known) = self.templates[id].instances.get(&arguments) {
                return known;
            }
            let instance = Instance { template, arguments: arguments.clone() };
            let function = self.instantiating(id, scope, token, |this| {
                let mut declarator = this.sole_declarator()?;
                let function =
                    this.new_entity(Role::Function, declarator.name, declarator.token, declarator.ty, Marks::NONE);
                this.entities[function].scope = this.entities[template].scope;
                this.entities[function].extra_mut().instance = Some(instance);
                this.annotate_function(function, &mut declarator);
                this.take_template_body(function, declarator, scope);
                Ok(function)
            });
            *self.templates[id].instances.entry(arguments).or_insert(function.ok())
        });
        if self.cpp.instantiations < MAX_DEPTH && self.templates[id].instances.len() < MAX_INSTANCES {
            self.diagnostics.truncate(errors);
        }
        function
    }

    fn take_template_body(&mut self, function: EntityId, declarator: Declarator, scope: ScopeId) {
        if matches!(self.cursor.next, LBRACE | COLON) {
            self.entities[function].marks |= Marks::DEFINED;
            let (start, extra) = (self.cursor.at, self.entities[function].extra_mut());
            (extra.body, extra.parameters) = (Some((start, scope)), declarator.parameters);
        } else if self.cursor.next == ASSIGN {
            self.entities[function].marks |= Marks::DELETED;
        }
    }

    /// Gives an instance its body, if its template has been defined since it was made.
    pub(in crate::parse) fn find_template_body(&mut self, function: EntityId) -> Parsed<()> {
        let entity = &self.entities[function];
        let Some(instance) = entity.instance().filter(|_| !entity.is(Marks::DEFINED | Marks::PROVIDED)).cloned() else {
            return Ok(());
        };
        let (id, token) = (self.template_of(instance.template), entity.token);
        let (scope, _) = self.bind_arguments(id, instance.arguments.into_iter().map(Some).collect(), token)?;
        self.instantiating(id, scope, token, |this| {
            this.sole_declarator().map(|it| this.take_template_body(function, it, scope))
        })
    }

    /// Parses the body of an instance of a struct template, if `ty` is one that has none yet.
    #[inline]
    pub(in crate::parse) fn complete(&mut self, ty: Ty) -> Parsed<()> {
        let Shape::Record(id) = self.types.shape(self.types.innermost(ty)) else { return Ok(()) };
        let record = &self.types.records[id];
        match record
            .scope
            .some()
            .filter(|_| record.layout.is_none())
            .and_then(|scope| self.scopes[scope].instance.clone())
        {
            Some(instance) if !self.cpp.completed.contains(id) => self.instantiate_record(id, instance),
            _ => Ok(()),
        }
    }

    fn instantiate_record(&mut self, record: crate::types::RecordId, instance: Instance) -> Parsed<()> {
        let (own, token) = (self.types.records[record].scope, self.entities[instance.template].token);
        let (id, scope) = match self.specialization(&instance, token)? {
            Some(special) => special,
            None => (self.template_of(instance.template), self.scopes[own].parent),
        };
        if !self.templates[id].has_body {
            return Ok(());
        }
        let scope = if scope == self.scopes[own].parent {
            self.bind_arguments(id, instance.arguments.iter().copied().map(Some).collect(), token)?.0
        } else {
            scope
        };
        self.cpp.completed.insert(record);
        self.scopes[own].parent = scope;
        let errors = self.diagnostics.len();
        self.instantiating(id, scope, token, |this| {
            let mut attributes = Attributes::default();
            this.advance_then(|this| this.attributes(&mut attributes))?;
            this.skip_to(&[LBRACE]);
            this.record_body(record, attributes)
        })?;
        if self.diagnostics.len() > errors && self.cpp.instantiations < 4 {
            let ty = self.types.intern(Shape::Record(record));
            self.report(Severity::Note, token, format!("in `{}`", self.show(ty)));
        }
        Ok(())
    }

    /// The most special of the specializations that fit an instance, and a scope with its parameters.
    fn specialization(&mut self, instance: &Instance, token: TokenId) -> Parsed<Option<(TemplateId, ScopeId)>> {
        let (primary, errors, mut fitting) = (self.template_of(instance.template), self.diagnostics.len(), Vec::new());
        for (id, pattern) in self.templates[primary].specializations.clone() {
            let Some(deduced) = self.match_arguments(id, &pattern, &instance.arguments) else { continue };
            let Ok((scope, _)) = self.bind_arguments(id, deduced, token) else { continue };
            let spelled = self.instantiating(id, scope, token, |this| {
                this.skip_to(&[LESS]);
                let given = this.template_arguments()?;
                this.bind_arguments(primary, given.into_iter().map(Some).collect(), token)
            });
            fitting.extend(
                spelled.is_ok_and(|(_, arguments)| arguments == instance.arguments).then_some((id, scope, pattern)),
            );
        }
        self.diagnostics.truncate(errors);
        let is_best = |best: &&(TemplateId, ScopeId, Vec<Argument>)| {
            fitting.iter().all(|other| other.0 == best.0 || self.match_arguments(other.0, &other.2, &best.2).is_some())
        };
        match fitting.iter().find(is_best) {
            None if !fitting.is_empty() => {
                fail!(self, token, "several specializations of this template fit equally well")
            }
            best => Ok(best.map(|best| (best.0, best.1))),
        }
    }
}
