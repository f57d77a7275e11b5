//! The symbols of C++ entities, by the Itanium ABI, as nvcc spells them.

use std::fmt::Write;

use raddle_syntax::Name;

use crate::entities::{EntityId, Instance, Marks, Role, ScopeId, ScopeKind};
use crate::types::{Argument, Length, Qualifiers, Shape, Ty};
use crate::unit::Unit;
use crate::words;

const OPERATORS: &str = "+pl -mi *ml /dv %rm &an |or ^eo ~co !nt =aS <lt >gt +=pL -=mI *=mL /=dV %=rM &=aN |=oR ^=eO <<ls \
                         >>rs <<=lS >>=rS ==eq !=ne <=le >=ge ++pp --mm ->pt ()cl []ix";

/// What a later mention refers back to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Component {
    Type(Ty),
    Namespace(ScopeId),
    Template(EntityId),
}

struct Mangler<'a> {
    unit: &'a Unit,
    text: String,
    seen: Vec<Component>,
}

pub fn symbol(unit: &Unit, id: EntityId) -> String {
    let entity = &unit.entities[id];
    let is_plain_variable = entity.role == Role::Static
        && entity.scope <= ScopeId::FILE
        && entity.extra.as_ref().is_none_or(|it| it.owner.is_none() && it.instance.is_none());
    if !unit.is_cpp()
        || entity.is(Marks::C_LINKAGE)
        || is_plain_variable
        || (entity.role == Role::Static && entity.is(Marks::EXTERN))
    {
        return unit.names.show(entity.name).into_owned();
    }
    let mut mangler = Mangler { unit, text: "_Z".into(), seen: Vec::new() };
    mangler.encoding(id);
    mangler.text
}

impl Mangler<'_> {
    fn encoding(&mut self, id: EntityId) {
        let (unit, entity) = (self.unit, &self.unit.entities[id]);
        if let Some(function) = entity.extra.as_ref().and_then(|extra| extra.owner) {
            self.text.push('Z');
            if unit.entities[function].is(Marks::C_LINKAGE) {
                self.source_name(unit.entities[function].name)
            } else {
                self.encoding(function)
            }
            self.text.push('E');
            return self.source_name(entity.name);
        }
        let pattern = entity.instance().and_then(|instance| unit.entities[instance.template].extra.as_ref()?.pattern);
        let prototype = unit.types.prototype(pattern.unwrap_or(entity.ty));
        let is_method = usize::from(entity.is(Marks::METHOD));
        let is_nested = entity.scope > ScopeId::FILE;
        if is_nested {
            let object = prototype.filter(|_| is_method == 1).and_then(|it| unit.types.referent(it.parameters[0]));
            self.text.push('N');
            self.qualifiers(object.unwrap_or(Ty::VOID));
        }
        self.prefix(entity.scope);
        match (entity.name, prototype) {
            (words::CONSTRUCTOR, _) => self.text += "C1",
            (words::OPERATOR, Some(prototype)) => {
                self.text += "cv";
                self.ty(prototype.result);
            }
            (name, _) => self.function_name(name, prototype.map_or(0, |prototype| prototype.parameters.len())),
        }
        if let Some(instance) = entity.instance() {
            self.seen.push(Component::Template(instance.template));
            self.arguments(&instance.arguments);
        }
        self.text.extend(is_nested.then_some('E'));
        let (Some(pattern), Some(own)) = (prototype, unit.types.prototype(entity.ty)) else { return };
        // What depends on a parameter in a way that we do not keep is spelled as it came out.
        let known = |(&pattern, &own)| if self.is_opaque(pattern) { own } else { pattern };
        let result = (entity.instance().is_some() && entity.name != words::CONSTRUCTOR)
            .then(|| known((&pattern.result, &own.result)));
        let parameters = Vec::from_iter(pattern.parameters.iter().zip(&own.parameters).skip(is_method).map(known));
        result.into_iter().for_each(|result| self.ty(result));
        self.parameters(&parameters, own.is_variadic);
    }

    fn is_opaque(&self, ty: Ty) -> bool {
        match self.unit.types.shape(ty) {
            Shape::Pointer(inner)
            | Shape::Reference(inner)
            | Shape::Array(inner, Length::Fixed(_))
            | Shape::Opaque(Some((inner, _))) => self.is_opaque(inner),
            Shape::Instance(id) => {
                self.unit.types.patterns[id].1.iter().any(|it| matches!(*it, Argument::Type(ty) if self.is_opaque(ty)))
            }
            shape => matches!(shape, Shape::Opaque(None) | Shape::Array(..)),
        }
    }

    fn parameters(&mut self, parameters: &[Ty], is_variadic: bool) {
        parameters.iter().for_each(|&parameter| self.ty(parameter));
        self.text += if is_variadic {
            "z"
        } else if parameters.is_empty() {
            "v"
        } else {
            ""
        };
    }

    fn function_name(&mut self, name: Name, operands: usize) {
        let text = self.unit.names.show(name);
        let symbol = text.strip_prefix("operator").unwrap_or_default();
        let prefix = [("+", "ps"), ("-", "ng"), ("*", "de"), ("&", "ad")].into_iter().filter(|_| operands == 1);
        match prefix.chain(OPERATORS.split(' ').map(|row| row.split_at(row.len() - 2))).find(|row| row.0 == symbol) {
            Some((_, code)) => self.text += code,
            None => self.source_name(name),
        }
    }

    fn source_name(&mut self, name: Name) {
        let text = name.some().map_or("_".into(), |name| self.unit.names.show(name));
        _ = write!(self.text, "{}{text}", text.len());
    }

    /// The scope that a name is a member of, and so that which a struct or a namespace is within.
    fn around(&self, scope: ScopeId) -> ScopeId {
        let outer =
            std::iter::successors(self.unit.scopes[scope].parent.some(), |&it| self.unit.scopes[it].parent.some());
        outer.into_iter().find(|&it| self.unit.scopes[it].kind != ScopeKind::Arguments).unwrap_or(ScopeId::FILE)
    }

    fn prefix(&mut self, id: ScopeId) {
        let scope = &self.unit.scopes[id];
        let component =
            if let ScopeKind::Type(ty) = scope.kind { Component::Type(ty) } else { Component::Namespace(id) };
        if id <= ScopeId::FILE || self.refers_back(component) {
            return;
        }
        match &scope.instance {
            Some(Instance { template, arguments }) => self.instance(*template, arguments),
            None => {
                self.prefix(self.around(id));
                self.source_name(scope.name);
            }
        }
        self.seen.push(component);
    }

    fn instance(&mut self, template: EntityId, arguments: &[Argument]) {
        if !self.refers_back(Component::Template(template)) {
            self.prefix(self.unit.entities[template].scope);
            self.source_name(self.unit.entities[template].name);
            self.seen.push(Component::Template(template));
        }
        self.arguments(arguments);
    }

    fn arguments(&mut self, arguments: &[Argument]) {
        self.text.push('I');
        for &argument in arguments {
            match argument {
                Argument::Type(ty) => self.ty(ty),
                Argument::Value(ty, number) => {
                    self.text.push('L');
                    self.ty(ty);
                    _ = write!(self.text, "{}{}E", if number < 0 { "n" } else { "" }, number.unsigned_abs());
                }
                Argument::Parameter(index) => {
                    _ = write!(self.text, "XT{}_E", index.checked_sub(1).map_or(String::new(), |it| it.to_string()))
                }
            }
        }
        self.text.push('E');
    }

    fn refers_back(&mut self, component: Component) -> bool {
        let Some(index) = self.seen.iter().position(|&seen| seen == component) else { return false };
        let digits = std::iter::successors(index.checked_sub(1), |rest| Some(rest / 36).filter(|&rest| rest > 0));
        let digits = Vec::from_iter(digits.filter_map(|rest| char::from_digit((rest % 36) as u32, 36)));
        _ = write!(self.text, "S{}_", String::from_iter(digits.iter().rev()).to_uppercase());
        true
    }

    fn qualifiers(&mut self, ty: Ty) {
        let letters = [(Qualifiers::RESTRICT, 'r'), (Qualifiers::VOLATILE, 'V'), (Qualifiers::CONST, 'K')];
        self.text.extend(letters.into_iter().filter(|letter| ty.is(letter.0)).map(|letter| letter.1));
    }

    fn ty(&mut self, ty: Ty) {
        let is_qualified = ty.is(Qualifiers::CONST.with(Qualifiers::VOLATILE).with(Qualifiers::RESTRICT));
        let (types, ty) = (&self.unit.types, if is_qualified { ty } else { ty.bare() });
        if let (Some((_, letters)), false) = (ty.basic(), is_qualified) {
            return self.text.push_str(letters);
        } else if self.refers_back(Component::Type(ty)) {
            return;
        }
        let mut derived = |prefix: &str, inner| {
            self.text += prefix;
            self.ty(inner);
        };
        match types.shape(ty) {
            _ if is_qualified => {
                self.qualifiers(ty);
                self.ty(ty.bare());
            }
            Shape::Pointer(inner) => derived("P", inner),
            Shape::Reference(inner) => derived("R", inner),
            Shape::Complex(inner) => derived("C", inner),
            Shape::Vector(inner, lanes) => derived(&format!("Dv{lanes}_"), inner),
            Shape::Array(inner, Length::Fixed(length)) => derived(&format!("A{length}_"), inner),
            Shape::Array(inner, _) => derived("A_", inner),
            Shape::Parameter(index) => {
                _ = write!(self.text, "T{}_", index.checked_sub(1).map_or(String::new(), |it| it.to_string()))
            }
            Shape::Function(id) => {
                derived("F", types.prototypes[id].result);
                self.parameters(&types.prototypes[id].parameters, types.prototypes[id].is_variadic);
                self.text.push('E');
            }
            Shape::Instance(id) => {
                let (template, arguments) = &types.patterns[id];
                self.maybe_nested(self.unit.entities[*template].scope, |this| this.instance(*template, arguments));
            }
            Shape::Opaque(Some(_)) => {
                self.text.push('N');
                self.dependent_prefix(ty);
                return self.text.push('E');
            }
            Shape::Record(id) => return self.named_type(types.records[id].scope),
            Shape::Enum(id) => return self.named_type(types.enums[id].scope),
            _ => unreachable!("a basic type has its letters"),
        }
        self.seen.push(Component::Type(ty));
    }

    /// A type that depends on parameters, as the start of a nested name.
    fn dependent_prefix(&mut self, ty: Ty) {
        match self.unit.types.shape(ty) {
            _ if self.refers_back(Component::Type(ty)) => return,
            Shape::Opaque(Some((outer, name))) => {
                self.dependent_prefix(outer);
                self.source_name(name);
            }
            Shape::Instance(id) => {
                let (template, arguments) = &self.unit.types.patterns[id];
                self.instance(*template, arguments);
            }
            _ => return self.ty(ty),
        }
        self.seen.push(Component::Type(ty));
    }

    fn named_type(&mut self, scope: ScopeId) {
        self.maybe_nested(self.around(scope), |this| this.prefix(scope));
    }

    fn maybe_nested(&mut self, around: ScopeId, name: impl FnOnce(&mut Self)) {
        self.text.extend((around > ScopeId::FILE).then_some('N'));
        name(self);
        self.text.extend((around > ScopeId::FILE).then_some('E'));
    }
}
