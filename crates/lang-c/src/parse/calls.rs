//! Calls.

use raddle_syntax::{NodeId, TokenId};
use smallvec::SmallVec;

use super::{Mark, Parsed, Parser, fail};
use crate::constexpr::{self, Need};
use crate::entities::{EntityId, Marks, Role};
use crate::types::{Shape, Ty};
use crate::unit::{Builtin, Facts, Kind, Traits};
use crate::words::*;

pub type Arguments = SmallVec<[NodeId; 8]>;

impl Parser<'_> {
    /// Expressions between parentheses. One in braces needs its type among `parameters`.
    pub(super) fn argument_list(&mut self, parameters: &[Ty]) -> Parsed<Arguments> {
        self.nested(|this| this.parenthesized(|this| this.arguments_up_to(RPAREN, parameters)))
    }

    pub(super) fn arguments_up_to(&mut self, end: raddle_syntax::Name, parameters: &[Ty]) -> Parsed<Arguments> {
        let mut arguments = Arguments::new();
        while self.cursor.next != end {
            arguments.push(match (self.cursor.next, parameters.get(arguments.len())) {
                (LBRACE, Some(&ty)) => self.braced_value(self.types.referent(ty).unwrap_or(ty).bare(), self.mark())?,
                (LBRACE, None) if self.is_cpp() => {
                    return Err(self.unsupported(self.cursor.at, "braces as an argument of an overloaded function"));
                }
                _ => self.assignment()?,
            });
            if !self.eat(COMMA) {
                break;
            } else if self.cursor.next == RPAREN {
                return Err(self.expected("an expression"));
            }
        }
        Ok(arguments)
    }

    pub(super) fn call(&mut self, start: Mark, callee: NodeId, arguments: &[NodeId]) -> Parsed {
        let (pointer, token) = (self.read(callee), self.tree[callee].token);
        let Some(Shape::Function(id)) = self.types.pointee(pointer).map(|ty| self.types.shape(ty)) else {
            fail!(self, token, "`{}` cannot be called", self.show(self.ty(callee)))
        };
        let prototype = &self.types.prototypes[id];
        let (result, count) = (prototype.result, if prototype.is_old_style { 0 } else { prototype.parameters.len() });
        if arguments.len() < count || (arguments.len() > count && !prototype.is_variadic && !prototype.is_old_style) {
            fail!(self, token, "this takes {count} arguments, and gets {}", arguments.len());
        }
        let mut converted = Arguments::new();
        for (index, &argument) in arguments.iter().enumerate() {
            converted.push(match index < count {
                true => self.convert(argument, self.types.prototypes[id].parameters[index])?,
                false => self.extra_argument(argument)?,
            });
        }
        if result != Ty::VOID {
            self.layout(result, token, "a result")?;
        }
        if let Some(function) = self.named(callee).filter(|&it| self.entities[it].is(Marks::KERNEL | Marks::DELETED)) {
            let what = if self.entities[function].is(Marks::KERNEL) { "a kernel" } else { "deleted" };
            fail!(self, token, "`{}` is {what}, and cannot be called", self.spelling(token));
        }
        let is_direct = self.named(callee).is_some_and(|it| self.entities[it].role == Role::Function);
        self.facts[callee].traits |= Traits::CALLED.when(is_direct);
        let list = self.add_list(&converted);
        let node = self.object_node(Kind::Call, (start, token), [callee.0, list], Facts::of(result, Traits::NONE));
        if self.named(callee).is_some_and(|it| self.entities[it].is(Marks::CONSTEXPR))
            && self.tree[node].kind == Kind::Call
            && let Ok(bits) = constexpr::number(&self.unit, &mut self.cpp.images, node, Need::Optional)
        {
            self.set_value(node, bits, Traits::CONSTANT);
        }
        Ok(node)
    }

    /// Has a function called with the address of a variable, when that goes out of scope.
    #[cold]
    pub(super) fn cleanup(&mut self, variable: EntityId, function: EntityId, token: TokenId) -> Parsed<()> {
        let prototype = self.types.prototype(self.entities[function].ty).expect("a function").clone();
        let parameter = match prototype.parameters[..] {
            _ if prototype.is_old_style => self.types.pointer(Ty::VOID),
            [only] if self.types.is_pointer(only) => only,
            _ => fail!(self, token, "the function of `cleanup` must take one pointer"),
        };
        if prototype.result != Ty::VOID {
            self.layout(prototype.result, token, "a result")?;
        }
        let start = self.implicit(token);
        let callee = self.name(function, start)?;
        self.read(callee);
        self.facts[callee].traits |= Traits::CALLED;
        let operand = self.implicit(token);
        let object = self.name(variable, operand)?;
        let address = self.address(object, operand)?;
        let address = self.convert(address, parameter)?;
        let list = self.add_list(&[address]);
        self.statement_node(Kind::Cleanup, start, [callee.0, list]);
        Ok(())
    }

    fn extra_argument(&mut self, argument: NodeId) -> Parsed {
        let ty = self.promoted_type(argument);
        self.layout(ty, self.tree[argument].token, "an argument")?;
        self.read_as(argument, self.argument_promotion(ty));
        Ok(argument)
    }

    /// Its arguments have been read.
    pub(super) fn builtin_node(
        &mut self,
        builtin: Builtin,
        start: Mark,
        detail: u32,
        arguments: &[NodeId],
        ty: Ty,
    ) -> NodeId {
        let site: (Mark, TokenId) = (start, start.token);
        let list = self.add_list(arguments);
        self.value_node(Kind::Builtin, builtin as u16, site, [detail, list], ty)
    }
}
