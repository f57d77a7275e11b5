//! Deduces the arguments of a template, and `auto`, by laying a pattern over a type.

use raddle_syntax::NodeId;

use super::names::Path;
use super::overloads::Call;
use super::templates::Form;
use crate::entities::{EntityId, Marks, Role, TemplateId};
use crate::parse::declarators::Declarator;
use crate::parse::{Parsed, Parser};
use crate::types::{Argument, Length, Shape, Ty, Types};

/// For each parameter of a template, its argument if that is known.
pub type Deduced = Vec<Option<Argument>>;

struct Matcher<'a> {
    types: &'a Types,
    scopes: &'a raddle_base::Table<crate::entities::ScopeId, crate::entities::Scope>,
    deduced: Deduced,
    /// The first parameters, whose arguments are spelled and so not deduced.
    explicit: usize,
    /// Whether what names no parameter must be equal too. In a call, a conversion may make up for it.
    is_exact: bool,
}

impl Matcher<'_> {
    fn ty(&mut self, pattern: Ty, actual: Ty) -> bool {
        if self.is_exact && !actual.qualifiers().covers(pattern.qualifiers()) {
            return false;
        }
        match (self.types.shape(pattern), self.types.shape(actual)) {
            (Shape::Opaque(_), _) => true,
            (Shape::Parameter(index), _) => self.bind(index, Argument::Type(actual.less(pattern))),
            (Shape::Pointer(a), Shape::Pointer(b)) | (Shape::Reference(a), Shape::Reference(b)) => self.ty(a, b),
            (Shape::Array(a, Length::Parameter(index)), Shape::Array(b, Length::Fixed(length))) => {
                self.bind(index, Argument::Value(Ty::ULONG, length.into())) && self.ty(a, b)
            }
            (Shape::Array(a, x), Shape::Array(b, y)) => (x == y || matches!(x, Length::Parameter(_))) && self.ty(a, b),
            (Shape::Function(a), Shape::Function(b)) => {
                let (a, b) = (&self.types.prototypes[a], &self.types.prototypes[b]);
                let mut pairs = a.parameters.iter().zip(&b.parameters);
                a.parameters.len() == b.parameters.len()
                    && self.ty(a.result, b.result)
                    && pairs.all(|(&a, &b)| self.ty(a, b))
            }
            (Shape::Instance(id), shape) => {
                let (template, arguments) = &self.types.patterns[id];
                let other = match shape {
                    Shape::Record(id) => self.scopes[self.types.records[id].scope]
                        .instance
                        .as_ref()
                        .map(|it| (it.template, &it.arguments)),
                    Shape::Instance(id) => Some((self.types.patterns[id].0, &self.types.patterns[id].1)),
                    _ => None,
                };
                other.is_some_and(|other| other.0 == *template && self.arguments(arguments, other.1))
            }
            _ => !self.is_exact || pattern == actual,
        }
    }

    fn arguments(&mut self, patterns: &[Argument], actuals: &[Argument]) -> bool {
        patterns.iter().zip(actuals).all(|pair| match (*pair.0, *pair.1) {
            (Argument::Type(pattern), Argument::Type(actual)) => self.ty(pattern, actual),
            (Argument::Type(pattern), _) => self.types.is_opaque(pattern),
            (Argument::Parameter(index), value) => self.bind(index, value),
            (Argument::Value(_, a), Argument::Value(_, b)) => a == b,
            _ => false,
        })
    }

    fn bind(&mut self, index: u32, argument: Argument) -> bool {
        let Some(slot) = self.deduced.get_mut(index as usize).filter(|_| index as usize >= self.explicit) else {
            return true;
        };
        match (*slot.get_or_insert(argument), argument) {
            (Argument::Value(_, a), Argument::Value(_, b)) => a == b,
            (known, _) => known == argument,
        }
    }
}

impl Parser<'_> {
    fn matcher(&self, id: TemplateId, explicit: &[Argument], is_exact: bool) -> Matcher<'_> {
        let mut deduced = Deduced::from_iter(explicit.iter().copied().map(Some));
        deduced.resize(self.templates[id].parameters.len().max(explicit.len()), None);
        Matcher { types: &self.types, scopes: &self.scopes, deduced, explicit: explicit.len(), is_exact }
    }

    fn pattern(&self, template: EntityId) -> Ty {
        let Form::Function(pattern) = self.templates[self.template_of(template)].form else {
            unreachable!("it is a function")
        };
        pattern
    }

    /// The parameters of a function template as patterns, without a method's object.
    fn parameter_patterns(&self, template: EntityId) -> &[Ty] {
        let prototype = self.types.prototype(self.pattern(template)).expect("a function");
        &prototype.parameters[usize::from(self.entities[template].is(Marks::METHOD))..]
    }

    /// The instance that a call asks for.
    pub(super) fn deduce_call(&mut self, template: EntityId, call: Call) -> Option<EntityId> {
        let mut pairs = Vec::new();
        for (pattern, &argument) in self.parameter_patterns(template).to_vec().into_iter().zip(call.arguments) {
            let Some(argument) = argument.some() else { continue };
            self.complete(self.ty(argument)).ok()?;
            pairs.push(self.seen_through(pattern, argument));
        }
        let mut matcher = self.matcher(self.template_of(template), call.explicit.unwrap_or_default(), false);
        let deduced =
            pairs.into_iter().all(|(pattern, actual)| matcher.ty(pattern, actual)).then_some(matcher.deduced)?;
        self.instantiate_function(template, deduced)
    }

    /// A parameter's pattern and an argument's type, as deduction compares them.
    fn seen_through(&mut self, pattern: Ty, argument: NodeId) -> (Ty, Ty) {
        match self.types.referent(pattern) {
            Some(referent) => (referent, self.ty(argument)),
            None => (pattern.bare(), self.unit.types.decayed(self.unit.ty(argument))),
        }
    }

    /// The instance that a declaration has the type of.
    pub(super) fn deduce_declaration(&mut self, declarator: &Declarator) -> Option<EntityId> {
        let &Declarator { home: scope, name, token, ty, .. } = declarator;
        let entity = self.find(scope, name);
        let mut fitting = Vec::new();
        for template in self.overloads(Path { scope, name, token, entity }) {
            let Role::Template(id) = self.entities[template].role else {
                // A method of an instance of a struct template can be replaced too.
                let is_member = scope.is_some_and(|scope| self.scopes[scope].instance.is_some());
                if is_member && self.entities[template].ty == ty {
                    return Some(template);
                }
                continue;
            };
            let mut matcher = self.matcher(id, declarator.arguments.as_deref().unwrap_or_default(), false);
            let deduced = matcher.ty(self.pattern(template), ty).then_some(matcher.deduced);
            let function = deduced.and_then(|deduced| self.instantiate_function(template, deduced));
            fitting.extend(function.filter(|&it| self.entities[it].ty == ty).map(|function| (template, function)));
        }
        fitting
            .into_iter()
            .reduce(|best, next| if self.is_more_special(next.0, best.0) { next } else { best })
            .map(|best| best.1)
    }

    pub(super) fn match_arguments(
        &self,
        id: TemplateId,
        patterns: &[Argument],
        actuals: &[Argument],
    ) -> Option<Deduced> {
        let mut matcher = self.matcher(id, &[], true);
        matcher.arguments(patterns, actuals).then_some(matcher.deduced)
    }

    /// Whether function template `b` takes all that `a` does, and more.
    pub(super) fn is_more_special(&self, a: EntityId, b: EntityId) -> bool {
        let takes = |general, special| {
            let plain = |&ty: &Ty| self.types.referent(ty).unwrap_or(ty).bare();
            let [patterns, actuals] =
                [general, special].map(|template| self.parameter_patterns(template).iter().map(plain));
            let mut matcher = self.matcher(self.template_of(general), &[], true);
            patterns.zip(actuals).all(|(pattern, actual)| matcher.ty(pattern, actual))
        };
        // Of two references that are otherwise alike, the one to `const` is the more special.
        let constants = |template| {
            let referents = self.parameter_patterns(template).iter().filter_map(|&ty| self.types.referent(ty));
            referents.filter(|it| it.is(crate::types::Qualifiers::CONST)).count()
        };
        takes(b, a) && (!takes(a, b) || constants(a) > constants(b))
    }

    /// Whether a type in a pattern names a parameter.
    pub(super) fn is_dependent(&self, ty: Ty) -> bool {
        match self.types.shape(ty) {
            Shape::Parameter(_) | Shape::Instance(_) | Shape::Opaque(_) | Shape::Array(_, Length::Parameter(_)) => true,
            Shape::Pointer(inner) | Shape::Reference(inner) | Shape::Array(inner, _) => self.is_dependent(inner),
            _ => self
                .types
                .prototype(ty)
                .is_some_and(|it| it.parameters.iter().chain([&it.result]).any(|&ty| self.is_dependent(ty))),
        }
    }

    #[inline]
    pub(in crate::parse) fn has_auto(&self, ty: Ty) -> bool {
        match self.types.shape(ty) {
            Shape::Pointer(inner) | Shape::Reference(inner) => self.has_auto(inner),
            shape => shape == Shape::Auto,
        }
    }

    /// The type that an initializer makes of one with `auto` in it.
    pub(in crate::parse) fn deduce_auto(&mut self, ty: Ty, value: NodeId) -> Parsed<Ty> {
        let (pattern, actual) = self.seen_through(ty, value);
        match self.replace_auto(pattern, actual) {
            Some(found) if self.types.referent(ty).is_some() => Ok(self.types.reference(found)),
            Some(found) => Ok(self.types.qualified(found, ty.qualifiers())),
            None => Err(self.no_conversion(value, ty)),
        }
    }

    fn replace_auto(&mut self, pattern: Ty, actual: Ty) -> Option<Ty> {
        let found = match self.types.pointee(pattern) {
            Some(inner) => {
                let pointee = self.replace_auto(inner, self.types.pointee(actual)?)?;
                self.types.pointer(pointee)
            }
            None => actual,
        };
        Some(self.types.qualified(found, pattern.qualifiers()))
    }
}
