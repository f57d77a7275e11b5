//! Methods and constructors.

use raddle_syntax::{Name, NodeId, TokenId};

use super::overloads::Call;
use crate::entities::{EntityId, Marks, Role, ScopeId, ScopeKind};
use crate::parse::declarators::Declarator;
use crate::parse::functions::Object;
use crate::parse::initializers::whole;
use crate::parse::{Mark, Parsed, Parser, fail};
use crate::types::{Length, Shape, Ty};
use crate::unit::{Kind, Part};
use crate::words::*;

/// Each element of an array is constructed by code of its own.
const MAX_CONSTRUCTED: u64 = 1 << 12;

impl Parser<'_> {
    /// Makes a method of a function that is declared in a struct: its object becomes its first parameter.
    pub(super) fn adopt(&mut self, declarator: &mut Declarator, scope: ScopeId) -> Parsed<()> {
        let ScopeKind::Type(class) = self.scopes[scope].kind else { return Ok(()) };
        // Outside of its struct, a static member does not say that it is one.
        let is_static = declarator.home.is_some()
            && self
                .members(class, declarator.name)
                .into_iter()
                .any(|it| !self.entities[it].is(Marks::METHOD) && self.entities[it].ty == declarator.ty);
        if is_static || declarator.attributes.marks.intersects(Marks::STATIC | Marks::FRIEND) {
            return Ok(());
        }
        let class = self.types.qualified(class, declarator.qualifiers);
        let (object, mut prototype) =
            (self.types.reference(class), self.types.prototype(declarator.ty).expect("a function").clone());
        prototype.parameters.insert(0, object);
        declarator.ty = self.types.function(prototype);
        declarator
            .parameters
            .insert(0, self.new_entity(Role::Local, Name::NONE, declarator.token, object, Marks::NONE));
        if !declarator.defaults.is_empty() {
            declarator.defaults.insert(0, TokenId::NONE);
        }
        declarator.attributes.marks |= Marks::METHOD;
        Ok(())
    }

    /// What follows the `=` after a function's declarator.
    pub(super) fn defaulted(&mut self, function: EntityId) -> Parsed<()> {
        self.unit.entities[function].marks |= match self.cursor.next {
            DEFAULT => Marks::TRIVIAL,
            DELETE => Marks::DELETED,
            _ => return Err(self.expected("`default` or `delete`")),
        };
        self.advance();
        Ok(())
    }

    /// Tells a struct of a constructor, or of an assignment that replaces the plain one.
    pub(super) fn note_special_member(&mut self, function: EntityId) -> Parsed<()> {
        let entity = &self.unit.entities[function];
        if let ScopeKind::Type(class) = self.scopes[entity.scope].kind
            && let Shape::Record(id) = self.types.shape(class)
            && self.names.text(entity.name) == b"operator="
            && self.takes_own_type(function)
            && !entity.is(Marks::TRIVIAL)
            && !self.is_built_in(entity.token)
        {
            self.unit.types.records[id].has_assignment = true;
        }
        let entity = &self.entities[function];
        let (CONSTRUCTOR, false, ScopeKind::Type(class)) =
            (entity.name, entity.is(Marks::TRIVIAL), self.scopes[entity.scope].kind)
        else {
            return Ok(());
        };
        if self.takes_own_type(function) && !entity.is(Marks::DELETED) {
            return Err(self.unsupported(entity.token, "copy constructors"));
        }
        let defaults = entity.extra.as_ref().map_or(&[][..], |extra| &extra.defaults);
        let takes_nothing = self.types.prototype(entity.ty).is_some_and(|it| it.parameters.len() == 1)
            || defaults.get(1).is_some_and(|&default| default != TokenId::NONE);
        if let Shape::Record(id) = self.types.shape(class) {
            let record = &mut self.unit.types.records[id];
            (record.has_constructors, record.needs_construction) = (true, record.needs_construction | takes_nothing);
        }
        Ok(())
    }

    /// `T(arguments)`.
    pub(in crate::parse) fn construct(&mut self, ty: Ty, arguments: &[NodeId], start: Mark) -> Parsed {
        if self.types.referent(ty).is_none() && ty.bare() != Ty::VOID {
            self.layout(ty, start.token, "a value")?;
        }
        let (ty, is_record) = (ty.bare(), self.types.record(ty).is_some());
        if let &[only] = arguments
            && (!is_record || self.ty(only).bare() == ty)
        {
            return self.explicit_cast(only, ty, start);
        }
        let constructors = self.members(ty, CONSTRUCTOR);
        // Conversions of the arguments come second, so that one which would lead back to a copy is not in the way.
        for allows_conversions in [false, true] {
            let call = Call { object: None, arguments, explicit: None, allows_conversions };
            match self.resolve(&constructors, call, start.token)? {
                Some(constructor) if !self.entities[constructor].is(Marks::TRIVIAL) => {
                    return self.call_function(constructor, call, (start, start.token));
                }
                _ => {}
            }
            if let (&[only], false) = (arguments, allows_conversions)
                && let Some(converted) = self.user_conversion(only, ty, true)?
            {
                return Ok(converted);
            }
        }
        if !arguments.is_empty() {
            return Err(self.no_overload(&constructors, arguments, start.token));
        }
        let mut parts = Vec::new();
        self.member_defaults(whole(ty), start.token, &mut parts)?;
        Ok(self.value_of_parts(ty, &parts, start))
    }

    /// The parentheses or braces that follow a variable's name. They may settle its `auto`.
    pub(in crate::parse) fn direct_initializer(&mut self, ty: &mut Ty, start: Mark) -> Parsed {
        let brackets = if self.cursor.next == LPAREN { [LPAREN, RPAREN] } else { [LBRACE, RBRACE] };
        let arguments = self.nested(|this| this.within(brackets, |this| this.arguments_up_to(brackets[1], &[])))?;
        match arguments[..] {
            [only] if self.types.record(*ty).is_none() && !self.types.is_real(*ty) => Ok(only),
            _ => self.construct(*ty, &arguments, start),
        }
    }

    /// The initializer of a variable that is declared without one, or none.
    pub(in crate::parse) fn default_initializer(&mut self, ty: Ty, token: TokenId) -> Parsed<u32> {
        if self.types.referent(ty).is_some() || self.has_auto(ty) {
            fail!(self, token, "a variable of type `{}` needs an initializer", self.show(ty));
        }
        let mut parts = Vec::new();
        self.default_parts(whole(ty), token, &mut parts)?;
        Ok(if parts.is_empty() { u32::MAX } else { self.add_initializer(&parts) })
    }

    /// Adds what an object needs even if nothing initializes it.
    fn default_parts(&mut self, target: Part, token: TokenId, parts: &mut Vec<Part>) -> Parsed<()> {
        if !self.is_cpp() {
            return Ok(());
        }
        self.complete(target.ty)?;
        match self.types.shape(target.ty) {
            _ if !self.types.record(self.types.innermost(target.ty)).is_some_and(|it| it.needs_construction) => {}
            Shape::Array(element, Length::Fixed(count @ ..=MAX_CONSTRUCTED)) => {
                let size = self.layout(element, token, "an element")?.size;
                for index in 0..count {
                    self.default_parts(Part { offset: target.offset + index * size, ..whole(element) }, token, parts)?;
                }
            }
            Shape::Array(..) => return Err(self.unsupported(token, "so large an array of structs with constructors")),
            _ => {
                let value = self.nested(|this| this.construct(target.ty, &[], this.implicit(token)))?;
                parts.push(Part { value: self.convert(value, target.ty)?, ..target });
            }
        }
        Ok(())
    }

    /// The same for each field of a struct, with the default initializers.
    fn member_defaults(&mut self, target: Part, token: TokenId, parts: &mut Vec<Part>) -> Parsed<()> {
        let count = self.types.record(target.ty).filter(|it| it.needs_construction).map_or(0, |it| it.fields.len());
        (0..count).try_for_each(|index| self.field_default(target, index, token, parts))
    }

    /// The same for one field, outside of a constructor.
    fn field_default(&mut self, target: Part, index: usize, token: TokenId, parts: &mut Vec<Part>) -> Parsed<()> {
        let object = self.function.object.replace(Object::Subject(target.ty.bare()));
        let first = self.function.subjects.len();
        let parsed = self.own_field_default(target, index, token, parts);
        parts.extend(self.function.subjects.drain(first..).map(|value| Part { value, ..target }));
        self.function.object = object;
        parsed
    }

    fn own_field_default(&mut self, target: Part, index: usize, token: TokenId, parts: &mut Vec<Part>) -> Parsed<()> {
        let record = self.types.record(target.ty).expect("a struct");
        let (default, scope, field) = (record.fields[index].default, record.scope, self.field_part(target, index));
        match default.some() {
            Some(start) => self.replay(start, scope, |this| this.initializer_at(field, parts)),
            None => self.default_parts(field, token, parts),
        }
    }

    /// Adds the defaults of the members and elements that braces have left out. Theirs are the parts from `first` on.
    pub(in crate::parse) fn fill_omitted(&mut self, target: Part, first: usize, parts: &mut Vec<Part>) -> Parsed<()> {
        if !self.types.record(self.types.innermost(target.ty)).is_some_and(|record| record.needs_construction) {
            return Ok(());
        }
        let token = self.cursor.at;
        let given = std::collections::BTreeSet::from_iter(parts[first..].iter().map(|it| it.offset - target.offset));
        let is_omitted = |offset: u64, size: u64| given.range(offset..offset + size).next().is_none();
        match self.types.shape(target.ty) {
            Shape::Record(id) => {
                for (index, field) in self.types.records[id].fields.clone().into_iter().enumerate() {
                    if is_omitted(field.offset, self.types.layout(field.ty).map_or(0, |layout| layout.size)) {
                        self.field_default(target, index, token, parts)?;
                    }
                }
            }
            Shape::Array(element, Length::Fixed(count)) => {
                let size = self.layout(element, token, "an element")?.size;
                for offset in (0..count).map(|index| index * size).filter(|&offset| is_omitted(offset, size)) {
                    self.default_parts(Part { offset: target.offset + offset, ..whole(element) }, token, parts)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The list before a constructor's body. Fields are initialized in the order of their declarations.
    pub(in crate::parse) fn member_initializers(&mut self, object: EntityId) -> Parsed<()> {
        let (token, mut listed) = (self.cursor.at, Vec::new());
        let class = self.types.referent(self.entities[object].ty).expect("an object");
        let Shape::Record(id) = self.types.shape(class) else { unreachable!("only structs have constructors") };
        while self.eat(COLON) || self.eat(COMMA) {
            let name = self.identifier()?;
            match self.types.find_field(id, self.text(name)) {
                Some(path) => listed.push((path, self.cursor.at)),
                None if self.text(name) == self.types.records[id].name => {
                    return self.initialize_own(object, name, |this, parts| this.initializer_at(whole(class), parts));
                }
                None => fail!(self, name, "`{}` has no member `{}`", self.show(class), self.spelling(name)),
            }
            self.skip();
        }
        let body = self.cursor;
        for index in 0..self.types.records[id].fields.len() {
            let mut own = listed.iter().filter(|(path, _)| path[0] as usize == index).peekable();
            if own.peek().is_none() {
                self.initialize_own(object, token, |this, parts| {
                    this.own_field_default(whole(class), index, token, parts)
                })?;
            }
            for (path, start) in own {
                let target = path.iter().fold(whole(class), |outer, &index| self.field_part(outer, index as usize));
                self.seek(*start);
                self.initialize_own(object, *start, |this, parts| this.initializer_at(target, parts))?;
            }
        }
        self.cursor = body;
        Ok(())
    }

    /// Stores the parts that `rule` gives into a constructor's object.
    fn initialize_own(
        &mut self,
        object: EntityId,
        token: TokenId,
        rule: impl FnOnce(&mut Self, &mut Vec<Part>) -> Parsed<()>,
    ) -> Parsed<()> {
        let (start, mut parts) = (self.implicit(token), Vec::new());
        rule(self, &mut parts)?;
        if !parts.is_empty() {
            let initializer = self.add_initializer(&parts);
            self.statement_node(Kind::Initialize, start, [object.0, initializer]);
        }
        Ok(())
    }

    /// Parses an initializer for a part of a larger object.
    fn initializer_at(&mut self, target: Part, parts: &mut Vec<Part>) -> Parsed<()> {
        let (initializer, _) = self.initializer(target.ty, false)?;
        let own = self.parts(initializer).unwrap_or_default();
        parts.extend((!matches!(own, [only] if only.ty == target.ty)).then_some(target));
        parts.extend(own.iter().map(|part| Part {
            offset: target.offset + part.offset,
            bits: part.bits.or(target.bits),
            ..*part
        }));
        Ok(())
    }

    fn field_part(&self, outer: Part, index: usize) -> Part {
        let field = self.types.record(outer.ty).expect("a struct").fields[index];
        Part { offset: outer.offset + field.offset, bits: field.bits, ..whole(field.ty) }
    }
}
