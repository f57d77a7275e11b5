//! Declarators: a name, and the pointers, arrays and functions that lead from it to the specifiers' type.

use raddle_ir::Layout;
use raddle_syntax::{Name, NodeId, TokenId};
use smallvec::SmallVec;

use super::attributes::Attributes;
use super::scopes::Space;
use super::specifiers::Specifiers;
use super::{Parsed, Parser, fail};
use crate::constexpr::{self, Need, Obstacle};
use crate::diagnostics::Severity;
use crate::entities::{EntityId, Marks, Role, ScopeId};
use crate::types::{Argument, Length, Prototype, Qualifiers, Shape, Ty};
use crate::unit::{Kind, Traits};
use crate::words::*;

/// Walks over a type recurse, so it may nest no deeper.
const MAX_DEPTH: u16 = 1000;

pub struct Declarator {
    /// None in a type's name.
    pub name: Name,
    pub token: TokenId,
    pub ty: Ty,
    /// With those of the specifiers.
    pub attributes: Attributes,
    /// If it declares a function: its parameters, and where the default argument of each starts.
    pub parameters: Vec<EntityId>,
    pub defaults: Vec<TokenId>,
    /// The qualifiers of a method's object, or those within the brackets of a parameter.
    pub qualifiers: Qualifiers,
    /// The scope before a `::`.
    pub home: Option<ScopeId>,
    /// The template arguments after the name.
    pub arguments: Option<Vec<Argument>>,
}

enum Derivation {
    Pointer(Qualifiers),
    Reference,
    Array(Length, TokenId),
    /// Its result is none, unless it follows the parameters.
    Function(Prototype),
}

type Derivations = SmallVec<[Derivation; 3]>;

impl Parser<'_> {
    pub(super) fn declarator(&mut self, specifiers: &Specifiers) -> Parsed<Declarator> {
        let mut declarator = Declarator {
            name: Name::NONE,
            token: self.cursor.at,
            ty: specifiers.ty,
            attributes: specifiers.attributes.clone(),
            parameters: Vec::new(),
            defaults: Vec::new(),
            qualifiers: Qualifiers::NONE,
            home: None,
            arguments: None,
        };
        let (mut derivations, outer) = (Derivations::new(), self.bindings.state());
        let parsed = self.derivations(&mut declarator, &mut derivations);
        if declarator.home.is_some() {
            self.bindings.restore(outer);
        }
        parsed?;
        self.declarator_suffix(&mut declarator.attributes)?;
        let Declarator { ty, token, attributes, .. } = &mut declarator;
        *ty = self.retype(*ty, attributes, *token)?;
        for derivation in derivations.into_iter().rev() {
            let parameters = if let Derivation::Function(it) = &derivation { &it.parameters[..] } else { &[] };
            let parts = SmallVec::<[Ty; 8]>::from_iter(parameters.iter().copied().chain([*ty]));
            *ty = self.derive(*ty, derivation, *token)?;
            self.limit_depth(*ty, parts, *token)?;
        }
        Ok(declarator)
    }

    /// Adds derivations in the order in which they are read aloud: from the name outwards.
    fn derivations(&mut self, declarator: &mut Declarator, derivations: &mut Derivations) -> Parsed<()> {
        let mut prefixes = Derivations::new();
        loop {
            self.attributes(&mut declarator.attributes)?;
            match self.cursor.next {
                STAR => prefixes
                    .push(Derivation::Pointer(self.advance_then(|this| this.qualifiers(&mut declarator.attributes))?)),
                AMPERSAND if self.is_cpp() => {
                    self.advance_then(|this| this.qualifiers(&mut declarator.attributes))?;
                    prefixes.push(Derivation::Reference);
                }
                AND if self.is_cpp() => return Err(self.unsupported(self.cursor.at, "rvalue references")),
                _ if self.is_cpp() && self.peek(1) == SCOPE && self.peek(2) == STAR => {
                    return Err(self.unsupported(self.cursor.at, "pointers to members"));
                }
                LBRACKET if self.is_cpp() && declarator.ty.bare() == Ty::AUTO => {
                    return Err(self.unsupported(self.cursor.at, "structured bindings"));
                }
                ELLIPSIS if self.is_cpp() && self.peek(1) != RPAREN => {
                    return Err(self.unsupported(self.cursor.at, "variadic templates"));
                }
                _ => break,
            }
        }
        if self.cursor.next == LPAREN && !self.at_parameters(false) {
            self.nested(|this| this.parenthesized(|this| this.derivations(declarator, derivations)))?;
        } else if self.is_cpp() {
            self.declarator_id(declarator)?;
        } else if self.at_identifier() {
            (declarator.name, declarator.token) = (self.cursor.next, self.advance());
        }
        loop {
            let (is_first, word) = (derivations.is_empty(), self.cursor.next);
            let derivation = match word {
                LBRACKET if self.peek(1) != LBRACKET => {
                    self.within([LBRACKET, RBRACKET], |this| this.array(declarator, is_first))?
                }
                LPAREN if !self.is_cpp() || self.at_parameters(true) => {
                    self.nested(|this| this.function(declarator, is_first))?
                }
                _ => break,
            };
            derivations.push(derivation);
        }
        derivations.extend(prefixes.into_iter().rev());
        Ok(())
    }

    /// Whether the `(` that comes next opens parameters, and not a declarator or the arguments of a constructor.
    fn at_parameters(&mut self, follows_name: bool) -> bool {
        let cursor = self.cursor;
        self.advance();
        while self.at_attribute() && !follows_name {
            self.advance();
            self.skip();
        }
        let is_list = matches!(self.cursor.next, RPAREN | ELLIPSIS)
            || self.at_type_name()
            || (follows_name && (!self.bindings.is_local() || self.context.is_in_pattern) && self.at_unknown_type());
        self.cursor = cursor;
        is_list
    }

    /// Whether a name that nothing declares comes next, as a type would.
    pub(super) fn at_unknown_type(&mut self) -> bool {
        let second = self.token(TokenId(self.cursor.at.0 + u32::from(self.cursor.next != END)));
        let is_followed =
            second.kind == raddle_syntax::TokenKind::Word && !matches!(second.text, ATTRIBUTE | ASM | ASM__);
        self.at_identifier()
            && (is_followed || second.text == STAR)
            && self.lookup(self.cursor.next, Space::Ordinary).is_none()
    }

    fn array(&mut self, declarator: &mut Declarator, is_first: bool) -> Parsed<Derivation> {
        self.eat(STATIC);
        let qualifiers = self.qualifiers(&mut Attributes::default())?;
        declarator.qualifiers = if is_first { qualifiers } else { declarator.qualifiers };
        self.eat(STATIC);
        let start = self.mark();
        if self.cursor.next == RBRACKET || (self.peek(1) == RBRACKET && self.eat(STAR)) {
            let is_unspecified = self.cursor.at != start.token && !is_first;
            return Ok(Derivation::Array(if is_unspecified { Length::Fixed(1) } else { Length::Unknown }, start.token));
        }
        if let Some(argument) = self.dependent_value(&[RBRACKET]) {
            let parameter = if let Shape::Parameter(index) = self.types.shape(argument) { index } else { u32::MAX };
            return Ok(Derivation::Array(Length::Parameter(parameter), start.token));
        }
        let node = self.assignment()?;
        if self.is_cpp() {
            self.demand(node, start.token, "the length of this array must be a constant")?;
        }
        let length = match self.integer(node) {
            Some(count) => Length::Fixed(
                count.try_into().or_else(|_| fail!(self, start.token, "an array cannot have {count} elements"))?,
            ),
            None if !self.types.is_integer(self.ty(node)) => {
                fail!(self, start.token, "the length of an array must be an integer")
            }
            None if !self.bindings.is_local() => {
                fail!(self, start.token, "the length of this array must be a constant")
            }
            None => {
                self.read_as(node, Ty::ULONG);
                Length::Variable(self.statement_node(Kind::Bound, start, [node.0, 0]))
            }
        };
        Ok(Derivation::Array(length, start.token))
    }

    fn function(&mut self, declarator: &mut Declarator, is_first: bool) -> Parsed<Derivation> {
        let (start, outer) = (self.mark(), self.bindings.open_block());
        let mut prototype =
            Prototype { result: Ty::NONE, parameters: Vec::new(), is_variadic: false, is_old_style: false };
        let (mut parameters, mut defaults) = (Vec::new(), Vec::new());
        self.parenthesized(|this| this.parameter_list(&mut prototype, &mut parameters, &mut defaults))?;
        let mut qualifiers = Qualifiers::NONE;
        if self.is_cpp() {
            qualifiers = self.qualifiers(&mut declarator.attributes)?;
            if (self.eat(NOEXCEPT) || self.eat(THROW)) && self.cursor.next == LPAREN {
                self.skip();
            }
            if self.eat(ARROW) {
                prototype.result = self.type_name()?;
            }
        }
        self.bindings.restore(outer);
        // The lengths of a parameter's arrays are computed only where a body follows.
        if self.bindings.is_local() {
            self.set_aside(start);
        }
        if is_first {
            (declarator.parameters, declarator.defaults, declarator.qualifiers) = (parameters, defaults, qualifiers);
        }
        Ok(Derivation::Function(prototype))
    }

    fn parameter_list(
        &mut self,
        prototype: &mut Prototype,
        parameters: &mut Vec<EntityId>,
        defaults: &mut Vec<TokenId>,
    ) -> Parsed<()> {
        if self.peek(1) == RPAREN && self.eat(VOID) {
            return Ok(());
        }
        let is_name_list = self.at_identifier() && matches!(self.peek(1), COMMA | RPAREN) && !self.at_specifiers();
        prototype.is_old_style = !self.is_cpp() && (is_name_list || self.cursor.next == RPAREN);
        while self.cursor.next != RPAREN {
            if self.eat(ELLIPSIS) {
                prototype.is_variadic = true;
                break;
            }
            let parameter = if prototype.is_old_style {
                let token = self.identifier()?;
                self.new_entity(Role::Local, self.text(token), token, Ty::INT, Marks::NONE)
            } else {
                let specifiers = self.typed_specifiers()?;
                let declarator = self.declarator(&specifiers)?;
                let parameter = self.parameter(&declarator);
                if self.entities[parameter].ty.bare() == Ty::VOID && parameters.is_empty() && self.cursor.next == RPAREN
                {
                    break;
                }
                prototype.parameters.push(self.passed_type(self.entities[parameter].ty));
                parameter
            };
            parameters.push(parameter);
            if self.is_cpp() && self.eat(ASSIGN) {
                defaults.resize(parameters.len() - 1, TokenId::NONE);
                defaults.push(self.cursor.at);
                self.skip_expression();
            }
            if !self.eat(COMMA) {
                break;
            }
        }
        Ok(())
    }

    /// Specifiers where C++, or a prototype, cannot do without a type.
    pub(super) fn typed_specifiers(&mut self) -> Parsed<Specifiers> {
        let (start, specifiers) = (self.cursor.at, self.specifiers()?);
        if !specifiers.has_type
            && self.at_identifier()
            && (self.cursor.at == start || self.is_cpp() || self.at_unknown_type())
        {
            fail!(self, self.cursor.at, "there is no type `{}`", self.spelling(self.cursor.at));
        }
        if self.cursor.at == start { Err(self.expected("a type")) } else { Ok(specifiers) }
    }

    /// Declares a parameter, whose array or function is a pointer.
    pub(super) fn parameter(&mut self, declarator: &Declarator) -> EntityId {
        let ty = match self.types.shape(declarator.ty) {
            Shape::Array(..) | Shape::Function(_) => {
                let pointer = self.types.decayed(declarator.ty);
                self.types.qualified(pointer, declarator.qualifiers)
            }
            _ => declarator.ty,
        };
        let entity = self.new_entity(Role::Local, declarator.name, declarator.token, ty, declarator.attributes.marks);
        if declarator.name != Name::NONE {
            self.bind(declarator.name, Space::Ordinary, entity);
        }
        entity
    }

    fn passed_type(&self, ty: Ty) -> Ty {
        let first =
            self.types.record(ty).filter(|record| record.is_transparent).and_then(|record| record.fields.first());
        first.map_or(ty, |field| field.ty).bare()
    }

    fn derive(&mut self, ty: Ty, derivation: Derivation, name: TokenId) -> Parsed<Ty> {
        Ok(match derivation {
            Derivation::Pointer(_) | Derivation::Array(..) if self.types.referent(ty).is_some() => {
                fail!(self, name, "there are no pointers to references, and no arrays of them")
            }
            Derivation::Pointer(qualifiers) => {
                let pointer = self.types.pointer(ty);
                self.types.qualified(pointer, qualifiers)
            }
            Derivation::Reference => self.types.reference(ty),
            Derivation::Array(length, token) => {
                if !self.context.is_in_pattern && !self.types.has_variable_size(ty) {
                    let element = self.layout(ty, token, "an element of an array")?;
                    if matches!(length, Length::Fixed(count) if element.size.saturating_mul(count) >= Layout::MAX_SIZE)
                    {
                        fail!(self, token, "this array is too large");
                    }
                }
                self.types.intern(Shape::Array(ty, length))
            }
            Derivation::Function(prototype) => {
                let result = if prototype.result == Ty::NONE { ty } else { prototype.result };
                if matches!(self.types.shape(result), Shape::Array(..) | Shape::Function(_)) {
                    fail!(self, name, "a function cannot return `{}`", self.show(result));
                }
                self.types.function(Prototype { result: result.bare(), ..prototype })
            }
        })
    }

    /// Notes that a type is made of others.
    pub(super) fn limit_depth(&mut self, ty: Ty, parts: impl IntoIterator<Item = Ty>, token: TokenId) -> Parsed<()> {
        if self.types.deepen(ty, parts) > MAX_DEPTH {
            fail!(self, token, "this type nests more than {MAX_DEPTH} levels deep");
        }
        Ok(())
    }

    /// The layout of a type that `what` needs to be complete.
    pub(super) fn layout(&mut self, ty: Ty, token: TokenId, what: &str) -> Parsed<Layout> {
        self.complete(ty)?;
        match self.types.layout(ty) {
            Some(layout) => Ok(layout),
            None => fail!(self, token, "{what} cannot have the incomplete type `{}`", self.show(ty)),
        }
    }

    /// An expression that must be an integer constant.
    pub(super) fn integer_constant(&mut self) -> Parsed<i128> {
        let node = self.constant_expression()?;
        Ok(self.integer(node).expect("it is one"))
    }

    pub(super) fn constant_expression(&mut self) -> Parsed<NodeId> {
        let (token, node) = (self.cursor.at, self.conditional()?);
        self.demand(node, token, "this must be an integer constant")?;
        if self.integer(node).is_none() {
            fail!(self, token, "this must be an integer constant");
        }
        Ok(node)
    }

    /// Makes a constant of a node, by running it if this is C++.
    pub(super) fn demand(&mut self, node: NodeId, token: TokenId, complaint: &str) -> Parsed<()> {
        if self.has(node, Traits::CONSTANT) || !self.is_cpp() {
            return Ok(());
        }
        match constexpr::number(&self.unit, &mut self.cpp.images, node, Need::Required) {
            Ok(bits) => self.set_value(node, bits, Traits::CONSTANT),
            Err(obstacle) => {
                let failed = self.error(token, complaint.into());
                let note = match obstacle {
                    Obstacle::Steps(most) => Some((token, format!("it takes more than {most} steps"))),
                    Obstacle::Depth(most) => {
                        Some((token, format!("its calls and their operands nest more than {most} deep")))
                    }
                    Obstacle::Node(obstacle) => Some(self.tree[obstacle.unwrap_or(node)].token)
                        .filter(|&at| at != token && !self.is_built_in(at))
                        .map(|at| (at, "it cannot be computed beyond this".into())),
                };
                note.into_iter().for_each(|(at, text)| self.report(Severity::Note, at, text));
                return Err(failed);
            }
        }
        Ok(())
    }
}
