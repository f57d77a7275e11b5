//! The expressions that operators start from: names, literals, and whatever stands between parentheses.

use raddle_base::Id;
use raddle_syntax::{Name, NodeId, TokenKind};

use super::scopes::Space;
use super::{Mark, Parsed, Parser, fail};
use crate::entities::{Entity, EntityId, Marks, Role};
use crate::types::Ty;
use crate::unit::{Facts, Kind, Traits};
use crate::words::*;

impl Parser<'_> {
    #[inline]
    pub(super) fn primary(&mut self) -> Parsed {
        let (start, word) = (self.mark(), self.cursor.next);
        match self.token(start.token).kind {
            TokenKind::Word if word.index() >= ALL.len() || !is_keyword(word, self.dialect) => {
                self.identifier_expression(start)
            }
            TokenKind::Number => self.number(),
            TokenKind::String => self.string(),
            TokenKind::Character => self.character(),
            _ if word == LPAREN => self.nested(|this| this.parenthesized(Self::group)),
            _ => self.nested(|this| this.keyword_expression(start)),
        }
    }

    fn identifier_expression(&mut self, start: Mark) -> Parsed {
        if self.is_cpp() {
            return self.id_expression(start);
        }
        let entity = match self.lookup(self.cursor.next, Space::Ordinary) {
            Some(entity) => entity,
            None if self.at_builtin() => return self.nested(Self::builtin),
            None if self.peek(1) == LPAREN => self.implicit_function(start.token)?,
            None => fail!(self, start.token, "`{}` is not declared", self.spelling(start.token)),
        };
        self.advance();
        self.name(entity, start)
    }

    /// A use of an entity.
    #[inline]
    pub(super) fn name(&mut self, entity: EntityId, start: Mark) -> Parsed {
        let Entity { role, value, .. } = self.entities[entity];
        match role {
            Role::Function => self.need(entity)?,
            Role::Local | Role::Static | Role::Constant => {}
            _ => fail!(self, start.token, "`{}` is no value", self.names.show(self.entities[entity].name)),
        }
        let facts = Facts::of(self.entities[entity].ty, Traits::LVALUE.when(role != Role::Constant));
        let node = self.object_node(Kind::Name, (start, start.token), [entity.0, 0], facts);
        if let Some(bits) = value {
            self.set_value(node, bits, Traits::CONSTANT);
        }
        Ok(node)
    }

    /// What stands between parentheses.
    fn group(&mut self) -> Parsed {
        if self.cursor.next != LBRACE {
            return self.expression();
        } else if self.function.entity.is_none() {
            fail!(self, self.cursor.at, "statements can stand only within a function");
        }
        let (start, outer) = (self.mark(), self.bindings.open_block());
        let last = self.block_items()?;
        self.bindings.restore(outer);
        let ty = last.map_or(Ty::VOID, |last| self.read(last));
        Ok(self.push(
            Kind::Block,
            0,
            start,
            start.token,
            [last.unwrap_or(NodeId::NONE).0, 0],
            Facts::of(ty, Traits::NONE),
        ))
    }

    fn keyword_expression(&mut self, start: Mark) -> Parsed {
        match self.cursor.next {
            GENERIC => self.advance_then(|this| this.parenthesized(Self::generic_selection)),
            FUNC | FUNCTION | PRETTY_FUNCTION => {
                let name = self.function.entity.map(|function| self.names.text(self.entities[function].name).to_vec());
                self.advance();
                Ok(self.string_node(start, Ty::CHAR, name.unwrap_or_default()))
            }
            _ if self.is_cpp() => self.cpp_primary(start),
            _ => Err(self.expected("an expression")),
        }
    }

    fn generic_selection(&mut self) -> Parsed {
        let (token, subject) = (self.cursor.at, self.aside(Self::assignment)?);
        let (ty, mut chosen, mut default) = (self.read(subject), None, None);
        while self.eat(COMMA) {
            let own = if self.eat(DEFAULT) { None } else { Some(self.aside(Self::type_name)?) };
            self.expect(COLON)?;
            match own {
                Some(own) if chosen.is_none() && self.types.are_compatible(own, ty) => {
                    chosen = Some(self.assignment()?)
                }
                _ => {
                    default = if own.is_none() { Some(self.cursor.at) } else { default };
                    self.skip_to(&[COMMA, RPAREN]);
                }
            }
        }
        match (chosen, default) {
            (Some(node), _) => Ok(node),
            (None, Some(start)) => {
                let cursor = self.cursor;
                self.seek(start);
                let node = self.assignment()?;
                self.cursor = cursor;
                Ok(node)
            }
            (None, None) => fail!(self, token, "this selection has no arm for `{}`", self.show(ty)),
        }
    }

    /// The braces after `(type)`.
    pub(super) fn compound_literal(&mut self, ty: Ty, start: Mark) -> Parsed {
        if self.is_cpp() {
            return self.braced_value(ty, start);
        }
        let is_static = self.function.entity.is_none() || self.function.is_in_static_initializer;
        let (initializer, ty) = self.initializer(ty, is_static)?;
        self.layout(ty, start.token, "a compound literal")?;
        if !is_static {
            return Ok(self.push(
                Kind::Temporary,
                0,
                start,
                start.token,
                [initializer, 0],
                Facts::of(ty, Traits::LVALUE),
            ));
        }
        let entity = self.new_entity(Role::Static, Name::NONE, start.token, ty, Marks::STATIC | Marks::DEFINED);
        self.entities[entity].definition = self.statement_node(Kind::Declare, start, [entity.0, initializer]);
        self.entities[entity].value = self.first_value(entity).filter(|_| self.function.entity.is_none());
        self.name(entity, start)
    }
}
