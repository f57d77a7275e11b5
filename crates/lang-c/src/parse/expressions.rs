//! The grammar of expressions, from the comma down to postfix operators.

use raddle_syntax::{NodeId, TokenId};

use super::{Mark, Parsed, Parser, fail};
use crate::types::{Operator, Qualifiers, Shape, Ty};
use crate::unit::{Facts, Kind, Traits};
use crate::words::*;

const OR_PRECEDENCE: u8 = 1;
const AND_PRECEDENCE: u8 = 2;

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed {
        let start = self.mark();
        let mut left = self.assignment()?;
        while self.cursor.next == COMMA {
            self.discard(left);
            let (token, right) = (self.advance(), self.assignment()?);
            let facts = match self.is_cpp() {
                true => Facts::of(self.ty(right), self.facts[right].traits & Traits::LVALUE),
                false => Facts::of(self.read(right), Traits::NONE),
            };
            self.read(right);
            left = self.push(Kind::Comma, 0, start, token, [left.0, right.0], facts);
        }
        Ok(left)
    }

    pub(super) fn assignment(&mut self) -> Parsed {
        let start = self.mark();
        let left = self.conditional()?;
        let operator = Operator::of_update(self.cursor.next);
        if operator.is_none() && self.cursor.next != ASSIGN {
            return Ok(left);
        }
        let token = self.advance();
        let right = match self.cursor.next {
            LBRACE if self.is_cpp() => self.braced_value(self.ty(left).bare(), self.mark())?,
            _ => self.nested(Self::assignment)?,
        };
        if let Some(call) = self.overloaded_operator((start, token), &[left, right])? {
            let own = self.reference_behind(call).unwrap_or(call);
            let is_plain = self.arguments(own)[0] == left;
            self.facts[own].traits |= Traits::ASSIGNS.when(is_plain);
            return Ok(call);
        }
        match operator {
            Some(operator) => self.update(Kind::Update, operator, (start, token), [left, right]),
            None => self.assign((start, token), [left, right]),
        }
    }

    pub(super) fn conditional(&mut self) -> Parsed {
        let start = self.mark();
        let condition = self.binary(OR_PRECEDENCE)?;
        if self.cursor.next == QUESTION { self.nested(|this| this.arms(start, condition)) } else { Ok(condition) }
    }

    fn arms(&mut self, start: Mark, condition: NodeId) -> Parsed {
        let token = self.advance();
        let (then, first) = if self.cursor.next == COLON {
            // `a ?: b` evaluates `a` once, and then both tests and gives it.
            let ty = self.read(condition);
            let tested = self.value_node(Kind::Cast, 0, (start, token), [condition.0, 0], ty);
            let tested = self.test(tested)?;
            let then = self.statement_node(Kind::Then, start, [tested.0, 0]);
            (then, self.value_node(Kind::Cast, 0, (self.implicit(token), token), [condition.0, 0], ty))
        } else {
            let condition = self.test(condition)?;
            let then = self.statement_node(Kind::Then, start, [condition.0, 0]);
            let is_in_angles = std::mem::take(&mut self.cursor.is_in_angles);
            let first = self.expression()?;
            self.cursor.is_in_angles = is_in_angles;
            (then, first)
        };
        let middle = self.statement_node(Kind::Else, self.mark(), [then.0, first.0]);
        self.expect(COLON)?;
        let second = if self.is_cpp() { self.assignment()? } else { self.conditional()? };
        self.choice((start, token), middle, [first, second])
    }

    /// Operators of at least this precedence.
    fn binary(&mut self, least: u8) -> Parsed {
        let start = self.mark();
        let mut left = self.cast()?;
        loop {
            let (operator, precedence) = match self.cursor.next {
                GREATER | SHR if self.cursor.is_in_angles => return Ok(left),
                OR => (None, OR_PRECEDENCE),
                AND => (None, AND_PRECEDENCE),
                word => match Operator::spelled(word) {
                    Some((operator, precedence)) => (Some(operator), precedence),
                    None => return Ok(left),
                },
            };
            if precedence < least {
                return Ok(left);
            }
            let token = self.advance();
            left = match operator {
                Some(operator) => {
                    let right = self.binary(precedence + 1)?;
                    match self.overloaded_operator((start, token), &[left, right])? {
                        Some(call) => call,
                        None => self.operate(operator, (start, token), [left, right])?,
                    }
                }
                None => self.logical((start, token), left, precedence)?,
            };
        }
    }

    fn logical(&mut self, (start, token): (Mark, TokenId), left: NodeId, precedence: u8) -> Parsed {
        let (left, goes_on_if) = (self.test(left)?, u16::from(precedence == AND_PRECEDENCE));
        let shortcut =
            self.push(Kind::Shortcut, goes_on_if, start, token, [left.0, 0], Facts::of(Ty::VOID, Traits::NONE));
        let right = self.binary(precedence + 1)?;
        let right = self.test(right)?;
        Ok(self.value_node(Kind::Logical, 0, (start, token), [shortcut.0, right.0], self.truth_type()))
    }

    #[inline]
    fn cast(&mut self) -> Parsed {
        if self.cursor.next != LPAREN {
            return self.unary();
        }
        let start = self.mark();
        match self.parenthesized_type()? {
            None => self.unary(),
            Some(ty) if self.cursor.next == LBRACE => {
                let literal = self.compound_literal(ty, start)?;
                self.postfix(start, literal)
            }
            Some(ty) => {
                let operand = self.nested(Self::cast)?;
                self.explicit_cast(operand, ty, start)
            }
        }
    }

    /// A type between parentheses, if one comes next.
    pub(super) fn parenthesized_type(&mut self) -> Parsed<Option<Ty>> {
        let cursor = self.cursor;
        let is_one = self.eat(LPAREN) && self.cursor.next != EXTENSION && self.at_type_name();
        self.cursor = cursor;
        is_one.then(|| self.nested(|this| this.parenthesized(Self::type_name))).transpose()
    }

    #[inline]
    fn unary(&mut self) -> Parsed {
        let start = self.mark();
        match self.cursor.next {
            AMPERSAND | STAR | PLUS | MINUS | TILDE | BANG | INCREMENT | DECREMENT | AND | SIZEOF | ALIGNOF_
            | ALIGNOF__ | ALIGNOF___ | EXTENSION | REAL | REAL_ | IMAGINARY | IMAGINARY_ => {
                self.nested(|this| this.prefixed(start))
            }
            ALIGNOF if self.is_cpp() => self.nested(|this| this.prefixed(start)),
            _ => {
                let primary = self.primary()?;
                self.postfix(start, primary)
            }
        }
    }

    fn prefixed(&mut self, start: Mark) -> Parsed {
        let (word, token) = (self.cursor.next, self.advance());
        let operand = match word {
            SIZEOF | ALIGNOF | ALIGNOF_ | ALIGNOF__ | ALIGNOF___ => return self.measure(start, word == SIZEOF),
            AND if self.function.entity.is_some() => {
                let (label, ty) = (self.label()?, self.types.pointer(Ty::VOID));
                return Ok(self.value_node(Kind::LabelAddress, 0, (start, token), [label, 0], ty));
            }
            AND => fail!(self, token, "only a function has labels"),
            EXTENSION => return self.cast(),
            _ => self.cast()?,
        };
        if let Some(call) = self.overloaded_operator((start, token), &[operand])? {
            return Ok(call);
        }
        match word {
            AMPERSAND => self.address(operand, start),
            STAR => self.dereference((start, token), operand, NodeId::NONE),
            INCREMENT | DECREMENT => self.step(Kind::Update, (start, token), operand),
            REAL | REAL_ | IMAGINARY | IMAGINARY_ => {
                self.complex_part(start, operand, matches!(word, IMAGINARY | IMAGINARY_))
            }
            _ => self.prefix_operator(start, operand),
        }
    }

    /// `sizeof` and `alignof`, after the keyword.
    fn measure(&mut self, start: Mark, is_size: bool) -> Parsed {
        if self.cursor.next == ELLIPSIS {
            return Err(self.unsupported(start.token, "variadic templates"));
        }
        let inner = self.mark();
        self.context.unevaluated += 1;
        let operand = match self.parenthesized_type() {
            Ok(Some(ty)) if self.cursor.next == LBRACE => {
                self.compound_literal(ty, inner).and_then(|it| self.postfix(inner, it))
            }
            Ok(Some(ty)) => {
                let facts = Facts::of(self.types.referent(ty).unwrap_or(ty), Traits::NONE);
                Ok(self.push(Kind::TypeName, 0, inner, inner.token, [0; 2], facts))
            }
            Ok(None) => self.unary(),
            Err(failed) => Err(failed),
        };
        self.context.unevaluated -= 1;
        let operand = operand?;
        let ty = self.ty(operand);
        if self.field(operand).is_some_and(|field| field.bits.is_some()) {
            fail!(self, start.token, "a bit-field has no size or alignment in bytes");
        }
        if is_size && self.types.has_variable_size(ty) {
            return Ok(self.value_node(Kind::Size, 0, (start, start.token), [NodeId::NONE.0, operand.0], Ty::ULONG));
        }
        let bytes = match self.types.shape(ty) {
            Shape::Void | Shape::Function(_) if is_size => 1,
            _ if is_size => self.layout(ty, inner.token, "the operand")?.size,
            _ => {
                self.complete(ty)?;
                let asked = self.named(operand).and_then(|entity| Some(self.entities[entity].extra.as_ref()?.align));
                let placed = self.field(operand).map_or(u32::MAX, |field| {
                    let whole = self.types.align(self.ty(self.tree[operand].operands()[0]));
                    1 << (field.offset | u64::from(whole)).trailing_zeros()
                });
                self.types.align(ty).min(placed).max(asked.unwrap_or(0)).into()
            }
        };
        Ok(self.literal(start, Ty::ULONG, bytes.into()))
    }

    #[inline]
    fn postfix(&mut self, start: Mark, mut node: NodeId) -> Parsed {
        while matches!(self.cursor.next, LBRACKET | LPAREN | DOT | ARROW | INCREMENT | DECREMENT) {
            node = self.postfix_operator(start, node)?;
        }
        Ok(node)
    }

    fn postfix_operator(&mut self, start: Mark, mut node: NodeId) -> Parsed {
        let (word, token) = (self.cursor.next, self.cursor.at);
        match word {
            LBRACKET => {
                let index = self.nested(|this| this.within([LBRACKET, RBRACKET], Self::expression))?;
                self.overloaded_operator((start, token), &[node, index])?
                    .map_or_else(|| self.subscript((start, token), [node, index]), Ok)
            }
            LPAREN => {
                let arguments = self.argument_list(&[])?;
                let all = if self.is_cpp() { [&[node], &arguments[..]].concat() } else { Vec::new() };
                self.overloaded_operator((start, token), &all)?.map_or_else(|| self.call(start, node, &arguments), Ok)
            }
            DOT | ARROW => {
                self.advance();
                if word == ARROW {
                    node = self.overloaded_operator((start, token), &[node])?.unwrap_or(node);
                    node = self.dereference((start, token), node, NodeId::NONE)?;
                }
                self.member(start, node)
            }
            _ => {
                self.advance();
                if self.is_cpp() && self.types.record(self.ty(node)).is_some() {
                    let zero = self.literal(self.implicit(token), Ty::INT, 0);
                    if let Some(call) = self.overloaded_operator((start, token), &[node, zero])? {
                        return Ok(call);
                    }
                }
                self.step(Kind::Step, (start, token), node)
            }
        }
    }

    /// What follows a `.`.
    pub(super) fn member(&mut self, start: Mark, object: NodeId) -> Parsed {
        let ty = self.ty(object);
        let Shape::Record(record) = self.types.shape(ty) else {
            fail!(self, self.cursor.at, "`{}` has no members", self.show(ty))
        };
        if self.types.records[record].layout.is_none() {
            self.layout(ty, self.cursor.at, "an object")?;
        }
        match self.types.find_field(record, self.cursor.next) {
            Some(path) => {
                let token = self.advance();
                Ok(path.into_iter().fold(object, |object, index| self.select_field((start, token), object, index)))
            }
            None if self.is_cpp() => self.other_member(start, object),
            None => {
                fail!(self, self.cursor.at, "`{}` has no member `{}`", self.show(ty), self.spelling(self.cursor.at))
            }
        }
    }

    pub(super) fn select_field(&mut self, (start, token): (Mark, TokenId), object: NodeId, index: u32) -> NodeId {
        let whole = self.ty(object);
        let field = self.types.record(whole).expect("a record").fields[index as usize];
        let is_inherited = |&it: &Qualifiers| whole.is(it) && !(field.is_mutable && it == Qualifiers::CONST);
        let inherited = [Qualifiers::CONST, Qualifiers::VOLATILE].into_iter().filter(is_inherited);
        let ty = self.types.qualified(field.ty, inherited.fold(Qualifiers::NONE, Qualifiers::with));
        let facts = Facts::of(ty, self.facts[object].traits & Traits::LVALUE);
        self.object_node(Kind::Member, (start, token), [object.0, index], facts)
    }

    /// Adds a node that may name an object. One whose type is a reference names what that refers to.
    #[inline]
    pub(super) fn object_node(
        &mut self,
        kind: Kind,
        (start, token): (Mark, TokenId),
        links: [u32; 2],
        facts: Facts,
    ) -> NodeId {
        let node = self.push(kind, 0, start, token, links, facts);
        if let Some(address) = self.fold_place(node) {
            self.set_value(node, address, Traits::PLACED);
        }
        let Some(referent) = self.types.referent(facts.ty) else { return node };
        let pointer = self.types.pointer(referent);
        (self.facts[node].ty, self.facts[node].converted) = (pointer, pointer);
        self.push(Kind::Dereference, 1, start, token, [node.0, NodeId::NONE.0], Facts::of(referent, Traits::LVALUE))
    }

    /// The reference through which a node names its object.
    pub(super) fn reference_behind(&self, node: NodeId) -> Option<NodeId> {
        let node = &self.tree[node];
        (node.kind == Kind::Dereference && node.detail == 1).then(|| node.operands()[0])
    }
}
