//! Declares templates. One is kept as its tokens, and its declaration is read as a *pattern*, for deduction.

use raddle_syntax::{Name, TokenId};
use rustc_hash::FxHashMap;

use crate::entities::{EntityId, Marks, Role, ScopeId, ScopeKind, TemplateId};
use crate::parse::declarators::Declarator;
use crate::parse::scopes::Space;
use crate::parse::{Parsed, Parser, fail};
use crate::types::{Argument, PatternId, Shape, Ty};
use crate::words::*;

pub struct Template {
    pub parameters: Vec<Parameter>,
    /// The scope that it is declared in.
    pub scope: ScopeId,
    /// Where its declaration starts, after its parameters.
    pub start: TokenId,
    pub form: Form,
    pub has_body: bool,
    /// With none for arguments that make no declaration.
    pub instances: FxHashMap<Vec<Argument>, Option<EntityId>>,
    /// The specializations of a struct template, each with its arguments as a pattern.
    pub specializations: Vec<(TemplateId, Vec<Argument>)>,
    /// Its methods that are defined outside of it, likewise.
    pub methods: Vec<(TemplateId, Vec<Argument>)>,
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
    pub ty: TokenId,
    pub default: TokenId,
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
            (self.bindings.enter(placeholders), std::mem::replace(&mut self.context.is_in_pattern, true));
        let parsed = self.aside(|this| {
            let parameters = this.template_parameters(placeholders)?;
            let (start, (instances, specializations, methods)) = (this.cursor.at, Default::default());
            let template = Template {
                parameters,
                scope,
                start,
                form: Form::Record,
                has_body: false,
                instances,
                specializations,
                methods,
            };
            match this.cursor.next {
                STRUCT | CLASS | UNION => this.record_template(template),
                FRIEND if matches!(this.peek(1), STRUCT | CLASS) => {
                    this.skip_to(&[SEMICOLON]);
                    Ok(())
                }
                TEMPLATE => Err(this.unsupported(token, "member templates that are defined outside of their struct")),
                USING => {
                    let (name, token) = (this.peek(1), this.advance_then(Self::identifier)?);
                    let start = this.expect(ASSIGN).map(|_| this.cursor.at)?;
                    this.skip_to(&[SEMICOLON]);
                    this.add_template(name, token, Template { form: Form::Alias, start, ..template }).map(drop)
                }
                _ => match this.looking_ahead(Self::owning_pattern) {
                    Some(pattern) => this.outer_member(template, pattern),
                    None => this.function_template(template),
                },
            }
        });
        self.context.is_in_pattern = was_in_pattern;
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

    pub(super) fn value_parameter_type(&mut self) -> Parsed<Ty> {
        let mut ty = self.typed_specifiers()?.ty.bare();
        while self.eat(STAR) {
            ty = self.types.pointer(ty);
        }
        Ok(ty)
    }

    pub(super) fn bind_parameter(&mut self, scope: ScopeId, parameter: Parameter, role: Role, ty: Ty) -> EntityId {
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
        self.skip_final();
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

    /// The `S<T>` of the declaration that comes next, if that declares `S<T>::member`.
    fn owning_pattern(&mut self) -> Option<PatternId> {
        while !matches!(self.cursor.next, LBRACE | SEMICOLON | ASSIGN | END) {
            let is_template = self.peek(1) == LESS && self.at_identifier();
            let entity = is_template.then(|| self.find(None, self.cursor.next)).flatten();
            self.skip();
            if let Some(instance) = entity.and_then(|entity| self.with_arguments(entity).ok())
                && let Shape::Instance(pattern) = self.types.shape(self.entities[instance].ty)
                && self.cursor.next == SCOPE
                && (self.peek(1) == OPERATOR || matches!(self.peek(2), LPAREN | LBRACKET | ASSIGN | SEMICOLON))
            {
                return Some(pattern);
            }
        }
        None
    }

    /// Keeps the definition of a member of a struct template, until an instance needs it.
    fn outer_member(&mut self, template: Template, pattern: PatternId) -> Parsed<()> {
        let (token, (owner, arguments)) = (self.cursor.at, self.types.patterns[pattern].clone());
        let mut last = END;
        while !matches!(self.cursor.next, LBRACE | COLON | SEMICOLON | END) {
            if self.cursor.next == ASSIGN && last != OPERATOR {
                return Err(self.unsupported(token, "a static member of a template that is initialized outside of it"));
            }
            last = self.cursor.next;
            self.skip();
        }
        if !self.eat(SEMICOLON) {
            self.skip_body();
            let (own, owner) = (self.templates.push(template), self.template_of(owner));
            self.templates[owner].methods.push((own, arguments));
        }
        Ok(())
    }

    fn function_template(&mut self, mut template: Template) -> Parsed<()> {
        let declarator = self.sole_declarator()?;
        if declarator.home.is_some() || declarator.arguments.is_some() {
            return Err(self.unsupported(declarator.token, "this form of template"));
        }
        if declarator.name == OPERATOR {
            return Err(self.unsupported(declarator.token, "conversion functions that are templates"));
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
        self.entities[entity].marks |= declarator.attributes.marks & (Marks::METHOD | Marks::EXPLICIT | Marks::KERNEL);
        self.entities[entity].extra_mut().pattern = Some(declarator.ty);
        if let (CONSTRUCTOR, ScopeKind::Type(class)) = (declarator.name, self.scopes[self.owner()].kind)
            && let Shape::Record(id) = self.types.shape(class)
        {
            self.types.records[id].has_constructors = true;
        }
        Ok(())
    }

    /// Specifiers and one declarator. A method gets its object.
    pub(super) fn sole_declarator(&mut self) -> Parsed<Declarator> {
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
            if self.is_host_only(function) {
                self.cpp.host.pending.push(function);
                return Ok(());
            }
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

    pub(super) fn template_argument(&mut self) -> Parsed<Argument> {
        if self.at_type_name() {
            let ty = self.type_name()?;
            self.types.is_opaque(ty).then(|| self.skip_expression());
            return Ok(Argument::Type(ty));
        } else if let Some(ty) = self.dependent_value(&[COMMA, GREATER, SHR]) {
            return Ok(if let Shape::Parameter(index) = self.types.shape(ty) {
                Argument::Parameter(index)
            } else {
                Argument::Type(ty)
            });
        }
        let (token, node) = (self.cursor.at, self.conditional()?);
        if self.types.is_integer(self.ty(node)) {
            self.demand(node, token, "this must be a constant")?;
        }
        match self.integer(node) {
            Some(number) => Ok(Argument::Value(self.ty(node).bare(), number)),
            None if self.ty(node) == Ty::NULL => Ok(Argument::Value(Ty::NULL, 0)),
            None => Err(self.unsupported(token, "template arguments that are neither types nor integers")),
        }
    }

    /// In a pattern, skips an expression that names a parameter. Gives that parameter if it is all of the expression.
    pub(in crate::parse) fn dependent_value(&mut self, ends: &[Name]) -> Option<Ty> {
        let start = Some(self.cursor).filter(|_| self.context.is_in_pattern)?;
        let is_alone = ends.contains(&self.peek(1));
        self.skip_expression();
        let placeholder = (start.at.0..self.cursor.at.0).find_map(|token| {
            let ty = self.lookup(self.text(TokenId(token)), Space::Ordinary).map(|entity| self.entities[entity].ty)?;
            matches!(self.types.shape(ty), Shape::Parameter(_)).then_some(ty)
        });
        self.cursor = if placeholder.is_some() { self.cursor } else { start };
        placeholder.map(|ty| if is_alone { ty } else { Ty::OPAQUE })
    }
}
