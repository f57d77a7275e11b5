//! The expressions that only C++ has, and the variables that CUDA provides.

use raddle_syntax::NodeId;

use super::names::Path;
use crate::entities::{EntityId, Marks, Role, ScopeKind};
use crate::parse::functions::Object;
use crate::parse::operators::Site;
use crate::parse::specifiers::is_simple_type;
use crate::parse::{Mark, Parsed, Parser, fail};
use crate::types::{Qualifiers, Shape, Ty};
use crate::unit::{Builtin, Kind, Traits};
use crate::words::*;

impl Parser<'_> {
    /// An expression that starts with a keyword.
    pub(in crate::parse) fn cpp_primary(&mut self, start: Mark) -> Parsed {
        let feature = match self.cursor.next {
            word @ (TRUE | FALSE) => {
                return self.advance_then(|this| Ok(this.literal(start, Ty::BOOL, (word == TRUE).into())));
            }
            NULLPTR => return self.advance_then(|this| Ok(this.literal(start, Ty::NULL, 0))),
            THIS => {
                let object = self.advance_then(|this| this.object(start))?;
                return self.address(object, start);
            }
            STATIC_CAST | REINTERPRET_CAST | CONST_CAST => return self.named_cast(start),
            SCOPE | OPERATOR => return self.id_expression(start),
            word if is_simple_type(word) || matches!(word, TYPENAME | DECLTYPE) => {
                let ty = self.specifiers()?.ty;
                return self.functional_cast(ty, start);
            }
            LBRACKET => "lambdas",
            NEW | DELETE => "`new` and `delete`",
            THROW => "exceptions",
            _ => return Err(self.expected("an expression")),
        };
        Err(self.unsupported(start.token, feature))
    }

    /// `*this`.
    pub(super) fn object(&mut self, start: Mark) -> Parsed {
        match self.function.object {
            Some(Object::Parameter(object)) => self.name(object, self.implicit(start.token)),
            Some(Object::Subject(ty)) => {
                let facts = crate::unit::Facts::of(ty, Traits::LVALUE);
                let node = self.push(Kind::Subject, 0, self.implicit(start.token), start.token, [0; 2], facts);
                self.function.subjects.push(node);
                Ok(node)
            }
            None => fail!(self, start.token, "this needs an object, and stands in no method"),
        }
    }

    /// An expression that starts with a name.
    pub(in crate::parse) fn id_expression(&mut self, start: Mark) -> Parsed {
        if let Some(field) = self.own_field(start)? {
            return Ok(field);
        }
        let cursor = self.cursor;
        let path = self.path()?;
        let Some(entity) = path.entity else {
            self.cursor = cursor;
            return self.undeclared(path, start);
        };
        match self.entities[entity].role {
            Role::Type => self.functional_cast(self.entities[entity].ty, start),
            _ if self.is_callable(entity) => self.named_call(path, None, start),
            Role::Template(_) => Err(self.unsupported(path.token, "a struct template without its arguments")),
            _ => self.name(entity, start),
        }
    }

    /// A field of the method's own object, if the next name is one that no local variable hides.
    fn own_field(&mut self, start: Mark) -> Parsed<Option<NodeId>> {
        let Some(object) = self.function.object.filter(|_| !self.bindings.is_bound_locally(self.cursor.next)) else {
            return Ok(None);
        };
        let class = match object {
            Object::Parameter(object) => self.types.referent(self.entities[object].ty),
            Object::Subject(ty) => Some(ty),
        };
        if !matches!(class.map(|class| self.types.shape(class)), Some(Shape::Record(id)) if self.types.find_field(id, self.cursor.next).is_some())
        {
            return Ok(None);
        }
        let object = self.object(start)?;
        self.member(start, object).map(Some)
    }

    /// A name that nothing declares. The parser itself may know it, or the arguments of a call may lead to it.
    fn undeclared(&mut self, path: Path, start: Mark) -> Parsed {
        let variable = [THREAD_IDX, BLOCK_IDX, BLOCK_DIM, GRID_DIM].iter().position(|&name| name == path.name);
        let axis = [X, Y, Z].iter().position(|&axis| self.peek(1) == DOT && self.peek(2) == axis);
        let (ty, bits) = match (path.name, variable, axis) {
            (_, Some(variable), Some(axis)) if path.scope.is_none() => {
                self.seek(raddle_syntax::TokenId(start.token.0 + 3));
                return Ok(self.builtin_node(Builtin::Register, start, (3 * variable + axis) as u32, &[], Ty::UINT));
            }
            (_, Some(_), _) => {
                self.path()?;
                let function = self.library_function(&format!("__raddle_{}", self.spelling(path.token)), start)?;
                return self.call(start, function, &[]);
            }
            (RADDLE_ARCH, ..) => (Ty::INT, self.options.arch),
            (RADDLE_FAST_MATH, ..) => (Ty::BOOL, self.options.fast_math.into()),
            _ if self.at_builtin() => return self.nested(Self::builtin),
            _ => {
                self.path()?;
                if self.cursor.next == LPAREN && path.scope.is_none() {
                    return self.named_call(path, None, start);
                }
                fail!(self, path.token, "`{}` is not declared", self.spelling(path.token))
            }
        };
        self.advance_then(|this| Ok(this.literal(start, ty, bits.into())))
    }

    /// What follows a `.`, if it is no field.
    pub(in crate::parse) fn other_member(&mut self, start: Mark, object: NodeId) -> Parsed {
        let (ty, _) = (self.ty(object), self.eat(TEMPLATE));
        let (scope, (token, name)) = (self.types.record(ty).map(|record| record.scope), self.unqualified_id()?);
        match self.find(scope, name) {
            Some(entity) if self.is_callable(entity) => {
                self.named_call(Path { scope, name, token, entity: Some(entity) }, Some(object), start)
            }
            Some(entity) => {
                let node = self.name(entity, self.implicit(token))?;
                Ok(if self.named(object).is_some() { node } else { self.sequence((start, token), object, node) })
            }
            None => fail!(self, token, "`{}` has no member `{}`", self.show(ty), self.spelling(token)),
        }
    }

    /// `first, second`, where `second` is not read.
    pub(super) fn sequence(&mut self, (start, token): Site, first: NodeId, second: NodeId) -> NodeId {
        let facts = crate::unit::Facts::of(self.ty(second), Traits::NONE);
        self.push(Kind::Comma, 0, start, token, [first.0, second.0], facts)
    }

    /// A function's name, with the call that follows it if one does.
    fn named_call(&mut self, path: Path, mut object: Option<NodeId>, start: Mark) -> Parsed {
        let mut candidates = self.overloads(path);
        let is_template = candidates.iter().any(|&it| matches!(self.entities[it].role, Role::Template(_)));
        let explicit = (is_template && self.cursor.next == LESS).then(|| self.template_arguments()).transpose()?;
        if self.cursor.next == SHL && self.peek(1) == LESS {
            return self.launch(&candidates, explicit.as_deref(), (start, path.token));
        } else if self.cursor.next != LPAREN {
            let function = self.only_function(&candidates, explicit.as_deref(), path.token)?;
            return self.name(function, start);
        }
        let is_member =
            |this: &Self, it: EntityId| matches!(this.scopes[this.entities[it].scope].kind, ScopeKind::Type(_));
        if object.is_none() && self.function.object.is_some() && candidates.iter().any(|&it| is_member(self, it)) {
            object = Some(self.object(start)?);
        }
        let parameters = match candidates[..] {
            [only] => self
                .types
                .prototype(self.entities[only].ty)
                .map(|it| it.parameters[usize::from(self.entities[only].is(Marks::METHOD))..].to_vec()),
            _ => None,
        };
        let arguments = self.argument_list(&parameters.unwrap_or_default())?;
        if path.scope.is_none() && !candidates.iter().any(|&it| is_member(self, it)) {
            self.add_by_arguments(path.name, &arguments, &mut candidates);
        }
        if candidates.is_empty() {
            fail!(self, path.token, "`{}` is not declared", self.spelling(path.token));
        }
        let call = super::overloads::Call {
            object,
            arguments: &arguments,
            explicit: explicit.as_deref(),
            allows_conversions: true,
        };
        match self.resolve(&candidates, call, path.token)? {
            Some(function) => self.call_function(function, call, (start, path.token)),
            None if object.is_some_and(|it| self.ty(it).is(Qualifiers::CONST) && self.lacks_const(&candidates)) => {
                fail!(self, path.token, "the object is `const`, and `{}` is not", self.spelling(path.token))
            }
            None => Err(self.no_overload(&candidates, &arguments, path.token)),
        }
    }

    /// Whether all of these are methods that may change their object.
    fn lacks_const(&self, candidates: &[EntityId]) -> bool {
        candidates.iter().map(|&it| &self.entities[it]).all(|method| {
            let prototype = self.types.prototype(method.ty).filter(|_| method.is(Marks::METHOD));
            prototype.and_then(|it| self.types.referent(it.parameters[0])).is_some_and(|it| !it.is(Qualifiers::CONST))
        })
    }

    fn named_cast(&mut self, start: Mark) -> Parsed {
        let is_static = self.cursor.next == STATIC_CAST;
        self.advance_then(|this| this.expect(LESS))?;
        let is_in_angles = std::mem::replace(&mut self.cursor.is_in_angles, true);
        let ty = self.type_name()?;
        self.cursor.is_in_angles = is_in_angles;
        self.close_angles()?;
        let operand = self.parenthesized(Self::expression)?;
        match self.types.referent(ty) {
            Some(referent) if !is_static => self.alias_as(operand, referent, start),
            _ => self.explicit_cast(operand, ty, start),
        }
    }

    /// The object that `operand` names, as another type.
    fn alias_as(&mut self, operand: NodeId, ty: Ty, start: Mark) -> Parsed {
        let (address, pointer) = (self.address(operand, start)?, self.types.pointer(ty));
        let address = self.explicit_cast(address, pointer, start)?;
        self.dereference((start, start.token), address, NodeId::NONE)
    }

    /// What follows a type's name in an expression.
    fn functional_cast(&mut self, ty: Ty, start: Mark) -> Parsed {
        match self.cursor.next {
            LBRACE => self.braced_value(ty, start),
            LPAREN => {
                let arguments = self.argument_list(&[])?;
                self.construct(ty, &arguments, start)
            }
            _ => Err(self.expected("`(` or `{` after a type")),
        }
    }

    /// A cast, if it is to a reference, or to or from a struct.
    pub(in crate::parse) fn cpp_cast(&mut self, operand: NodeId, to: Ty, start: Mark) -> Parsed<Option<NodeId>> {
        let from = self.ty(operand);
        if let Some(referent) = self.types.referent(to) {
            if self.has(operand, Traits::LVALUE) && (from.bare() == referent.bare() || !self.converts(operand, to)) {
                return self.alias_as(operand, referent, start).map(Some);
            }
            return self.explicit_cast(operand, referent, start).map(Some);
        }
        if from.bare() == to || to == Ty::VOID {
            Ok(None)
        } else if self.types.record(to).is_some() {
            self.construct(to, &[operand], start).map(Some)
        } else if self.types.record(from).is_some() {
            self.user_conversion(operand, to, true)?.map(|value| self.explicit_cast(value, to, start)).transpose()
        } else {
            Ok(None)
        }
    }

    /// The end of a `?:` in which one arm must be converted to or from a struct.
    pub(in crate::parse) fn converting_choice(
        &mut self,
        site: Site,
        middle: NodeId,
        [first, second]: [NodeId; 2],
    ) -> Parsed {
        let types = [first, second].map(|arm| self.facts[arm].converted);
        let ways = [self.converts(second, types[0]), self.converts(first, types[1])];
        // Where each converts to the other, C++ gives up. Code that means `half` beside a number is served instead.
        let keeps_first = if ways[0] == ways[1] { self.types.record(types[0]).is_none() } else { ways[0] };
        let links = if keeps_first {
            [middle.0, self.convert(second, types[0])?.0]
        } else {
            let resume = self.statement_node(Kind::Resume, self.implicit(site.1), [middle.0, second.0]);
            [resume.0, self.convert(first, types[1])?.0]
        };
        Ok(self.value_node(Kind::Conditional, 0, site, links, types[usize::from(!keeps_first)]))
    }

    /// An expression of NVRTC's that names a kernel or a variable.
    pub(in crate::parse) fn name_expression(&mut self) -> Parsed<EntityId> {
        let token = self.cursor.at;
        self.eat(AMPERSAND);
        let node = self.expression()?;
        match self
            .named(node)
            .filter(|&it| self.cursor.next == END && matches!(self.entities[it].role, Role::Function | Role::Static))
        {
            Some(entity) => {
                self.entities[entity].marks |= Marks::USED;
                Ok(entity)
            }
            None => fail!(self, token, "a name expression must name a kernel or a variable"),
        }
    }
}
