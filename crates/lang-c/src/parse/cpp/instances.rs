//! Instances of templates. Each is the template's tokens, parsed with its parameters bound.

use raddle_syntax::{Name, TokenId};

use super::deduction::Deduced;
use super::templates::Form;
use crate::diagnostics::Severity;
use crate::entities::{Entity, EntityId, Instance, Marks, Role, ScopeId, ScopeKind, TemplateId};
use crate::parse::attributes::Attributes;
use crate::parse::declarators::Declarator;
use crate::parse::scopes::Space;
use crate::parse::{Parsed, Parser, fail};
use crate::types::{Argument, RecordId, Shape, Ty};
use crate::words::*;

/// How many instantiations may wait for each other, and how many instances one template may have.
const MAX_DEPTH: u32 = 900;
const MAX_INSTANCES: usize = 1 << 14;

impl Parser<'_> {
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
            let ty = self.as_pattern(entity, arguments, token);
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
                // As a local static, it takes no name in its template's scope.
                let (own, mut declarator) = (declarator.attributes.marks, declarator);
                declarator.attributes.marks |= Marks::STATIC;
                let variable = this.variable_declarator(declarator, start);
                this.bindings.restore(outer);
                variable.inspect(|&variable| {
                    let variable = &mut this.entities[variable];
                    variable.marks = variable.marks.without(Marks::STATIC) | own;
                    variable.extra_mut().instance = Some(instance);
                })
            }
            Form::Alias => this.type_name().map(|ty| this.new_entity(Role::Type, Name::NONE, token, ty, Marks::NONE)),
            _ => {
                let ty = this.new_record(name, this.cursor.next == UNION);
                let (own, entity) = (
                    this.types.record(ty).expect("it is one").scope,
                    this.new_entity(Role::Type, name, token, ty, Marks::NONE),
                );
                this.limit_depth(ty, instance.arguments.iter().filter_map(Argument::ty), token)?;
                this.scopes[own].instance = Some(instance);
                this.bindings.bind_member(own, name, Space::Ordinary, entity);
                Ok(entity)
            }
        })?;
        self.templates[id].instances.insert(arguments, Some(made));
        Ok(made)
    }

    /// What a template makes of arguments that depend on the parameters of another.
    fn as_pattern(&mut self, template: EntityId, arguments: Vec<Argument>, token: TokenId) -> Ty {
        let id = self.template_of(template);
        match self.templates[id].form {
            Form::Record => {
                let pattern = (template, arguments);
                let known = self.types.patterns.iter().find(|known| *known.1 == pattern).map(|known| known.0);
                let pattern = known.unwrap_or_else(|| self.types.patterns.push(pattern));
                self.types.intern(Shape::Instance(pattern))
            }
            Form::Alias => {
                let ty = self.tentatively(|this| {
                    let (scope, _) = this.bind_arguments(id, arguments.into_iter().map(Some).collect(), token)?;
                    this.instantiating(id, scope, token, |this| {
                        this.context.is_in_pattern = true;
                        this.type_name()
                    })
                });
                ty.unwrap_or(Ty::OPAQUE)
            }
            _ => Ty::OPAQUE,
        }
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
            let excess = match self.cpp.instantiations {
                MAX_DEPTH.. => format!("more than {MAX_DEPTH} instances wait for each other"),
                _ => format!("it has more than {MAX_INSTANCES} instances"),
            };
            let failed = self.error(token, format!("this template is instantiated without end: {excess}"));
            self.firm = self.diagnostics.len();
            return Err(failed);
        }
        let function = std::mem::take(&mut self.function);
        self.cpp.instantiations += 1;
        let result = self.replay(self.templates[id].start, scope, |this| this.apart(rule));
        self.function = function;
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
        for (index, parameter) in parameters.into_iter().enumerate() {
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
                (Argument::Parameter(index), Some(_)) => {
                    let placeholder = self.types.intern(Shape::Parameter(index));
                    self.bind_parameter(scope, parameter, Role::Constant, placeholder);
                    argument
                }
                (Argument::Type(_), _) => fail!(self, token, "argument {} of this template must be a value", index + 1),
                _ => fail!(self, token, "argument {} of this template must be a type", index + 1),
            });
        }
        Ok((scope, arguments))
    }

    /// The instance of a function template, unless these arguments make no declaration. That is no error.
    pub(super) fn instantiate_function(&mut self, template: EntityId, given: Deduced) -> Option<EntityId> {
        let (id, token) = (self.template_of(template), self.entities[template].token);
        let complete = Option::<Vec<_>>::from_iter(given.iter().copied());
        if let Some(&known) = complete.and_then(|arguments| self.templates[id].instances.get(&arguments)) {
            return known;
        }
        self.tentatively(|this| {
            let (scope, arguments) = this.bind_arguments(id, given, token).ok()?;
            if let Some(&known) = this.templates[id].instances.get(&arguments) {
                return known;
            }
            let instance = Instance { template, arguments: arguments.clone() };
            let function = this.instantiating(id, scope, token, |this| {
                let mut declarator = this.sole_declarator()?;
                let function =
                    this.new_entity(Role::Function, declarator.name, declarator.token, declarator.ty, Marks::NONE);
                this.entities[function].scope = this.entities[template].scope;
                this.entities[function].extra_mut().instance = Some(instance);
                this.annotate_function(function, &mut declarator);
                this.take_template_body(function, declarator, scope);
                Ok(function)
            });
            *this.templates[id].instances.entry(arguments).or_insert(function.ok())
        })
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

    /// Gives a method of an instance its body, if that stands outside of the struct.
    pub(in crate::parse) fn find_outer_body(&mut self, method: EntityId) -> Parsed<()> {
        let Entity { scope: class, name, token, ty, .. } = self.entities[method];
        let Some(instance) = self.scopes[class].instance.clone() else { return Ok(()) };
        for (id, pattern) in self.templates[self.template_of(instance.template)].methods.clone() {
            let deduced = self.match_arguments(id, &pattern, &instance.arguments);
            let Some(deduced) = deduced.filter(|_| !self.entities[method].is(Marks::DEFINED)) else { continue };
            let (scope, _) = self.bind_arguments(id, deduced, token)?;
            self.scopes[scope].parent = class;
            // That of another specialization may fit the arguments, and make no sense with them.
            let declarator = self.tentatively(|this| {
                this.instantiating(id, scope, token, |this| Ok((this.sole_declarator()?, this.cursor)))
            });
            if let Some((declarator, body)) = declarator.ok().filter(|it| (it.0.name, it.0.ty) == (name, ty)) {
                let cursor = std::mem::replace(&mut self.cursor, body);
                self.take_template_body(method, declarator, scope);
                self.cursor = cursor;
            }
        }
        Ok(())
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

    fn instantiate_record(&mut self, record: RecordId, instance: Instance) -> Parsed<()> {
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
        let parsed = self.instantiating(id, scope, token, |this| {
            let mut attributes = Attributes::default();
            this.advance_then(|this| this.attributes(&mut attributes))?;
            this.skip_to(&[LBRACE]);
            this.record_body(record, attributes)
        });
        if self.has_failed_since(errors) {
            let ty = self.types.intern(Shape::Record(record));
            if self.cpp.host.is_skimming {
                // The errors will not be reported, so device code must not get what is left of the struct.
                self.types.records[record].layout = None;
            } else if self.cpp.instantiations < 4 {
                self.report(Severity::Note, token, format!("in `{}`", self.show(ty)));
                self.firm = self.diagnostics.len();
            }
        }
        parsed
    }

    /// The most special of the specializations that fit an instance, and a scope with its parameters.
    fn specialization(&mut self, instance: &Instance, token: TokenId) -> Parsed<Option<(TemplateId, ScopeId)>> {
        let (primary, mut fitting) = (self.template_of(instance.template), Vec::new());
        for (id, pattern) in self.templates[primary].specializations.clone() {
            let Some(deduced) = self.match_arguments(id, &pattern, &instance.arguments) else { continue };
            let spelled = self.tentatively(|this| {
                let (scope, _) = this.bind_arguments(id, deduced, token)?;
                this.instantiating(id, scope, token, |this| {
                    this.skip_to(&[LESS]);
                    let given = this.template_arguments()?.into_iter().map(Some).collect();
                    Ok((scope, this.bind_arguments(primary, given, token)?.1))
                })
            });
            fitting.extend(spelled.ok().filter(|it| it.1 == instance.arguments).map(|(scope, _)| (id, scope, pattern)));
        }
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
