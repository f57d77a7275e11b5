//! Primitives on lists, short vectors and arrays.

use raddle_ir::{Access, Flags, IntPredicate, Opcode, Type, Value as Ssa};

use super::control::Detour;
use super::values::FIXED;
use super::{Flow, Lowerer, Operand, Want};
use crate::primitives::{Op, TABLE, Trouble, row};
use crate::runtime::heap::LIMIT;
use crate::runtime::object::{DATA, Element, Header, LENGTH, Owner, Shape};
use crate::runtime::value::{Tag, Value};
use crate::runtime::vector::WIDTH;
use crate::types::Ty;

impl Lowerer<'_> {
    pub(super) fn on_data(&mut self, row: usize, arguments: &[Operand], want: Want) -> Flow {
        let array = arguments.first().and_then(|first| self.array(first));
        let any = |value| Operand::Value(value, Ty::Any);
        match (TABLE[row].op, arguments, array) {
            (Op::ArrayLength, _, Some((_, [_, length]))) => Ok(Operand::Value(length, Ty::Int)),
            (Op::ArrayGet, [_, index], Some(array)) => self.array_get(array, index),
            (Op::ArraySet, [_, index, value], Some(array)) => {
                self.array_set(array, index, value).map(|()| value.clone())
            }
            (Op::Is(tag), [value], _) if value.ty() != Ty::Any => {
                let holds = matches!((tag, value.ty()), (Tag::Float, Ty::Float) | (Tag::Function, Ty::Function));
                self.constant(holds.into())
            }
            _ if self.is_kernel() => self.ask(row, arguments),
            (Op::Is(tag), [value], _) => {
                self.boxed(value).map(|boxed| Operand::Value(self.has_tag(boxed, tag), Ty::Bool))
            }
            (Op::Cons, [first, rest], _) => self.or_ask(row, arguments, |this, detour| {
                let (rest, first) = (this.as_list(rest, detour)?, this.boxed(first)?);
                this.allocate(&[first, rest], Tag::Cons).map(any)
            }),
            (Op::Field(index), [list], _) => self.or_ask(row, arguments, |this, detour| {
                this.as_cons(list, detour).map(|cons| any(this.field(cons, index)))
            }),
            (Op::Seq, [list], _) => self.or_ask(row, arguments, |this, detour| {
                let empty = |this: &mut Self| this.require_empty(list, detour).and_then(|()| this.constant(Value::NIL));
                this.either(|this, other| this.as_cons(list, other).map(any), empty)
            }),
            (Op::Nth, [vector, index, ..], _) => self.or_ask(row, arguments, |this, detour| {
                let (vector, index) = (this.boxed(vector)?, this.small(index, detour)?);
                let length = this.length_of(vector, Shape::Tuple, detour)?;
                let is_within = this.code.icmp(IntPredicate::Ult, index, length);
                this.require(is_within, detour)?;
                let object = this.target(vector);
                let values = this.code.offset(object, 8, Flags::NONE);
                let place = this.indexed(values, index, 8);
                Ok(any(this.code.load(Type::I64, place, FIXED)))
            }),
            (Op::Apply, [function, collection], _) => self.apply(function, collection, want),
            _ => self.ask(row, arguments),
        }
    }

    fn as_cons(&mut self, list: &Operand, detour: &mut Detour) -> Flow<Ssa> {
        let boxed = self.boxed(list)?;
        let is_cons = self.has_tag(boxed, Tag::Cons);
        self.require(is_cons, detour).map(|()| boxed)
    }

    /// A list, for which `nil` does too.
    fn as_list(&mut self, list: &Operand, detour: &mut Detour) -> Flow<Ssa> {
        let empty = |this: &mut Self| this.require_empty(list, detour).and_then(|()| this.constant(Value::EMPTY));
        let list = self.either(|this, other| this.as_cons(list, other).map(|it| Operand::Value(it, Ty::Any)), empty)?;
        self.boxed(&list)
    }

    fn require_empty(&mut self, list: &Operand, detour: &mut Detour) -> Flow<()> {
        let boxed = self.boxed(list)?;
        let [is_empty, is_nil] = [Value::EMPTY, Value::NIL].map(|value| self.equals(boxed, value));
        let either = self.code.binary(Opcode::Or, is_empty, is_nil);
        self.require(either, detour)
    }

    pub(super) fn list(&mut self, elements: &[Operand]) -> Flow {
        let empty = self.word(Value::EMPTY.0);
        let list = elements.iter().try_rfold(empty, |rest, first| {
            self.boxed(first).and_then(|first| self.allocate(&[first, rest], Tag::Cons))
        });
        list.map(|list| Operand::Value(list, Ty::Any))
    }

    pub(super) fn vector(&mut self, elements: &[Operand]) -> Flow {
        if elements.len() > WIDTH {
            return self.list(elements).and_then(|list| self.ask(row("vec"), &[list]));
        }
        let mut words = vec![self.word(Header::new(Shape::Tuple, elements.len(), Owner::NOBODY).0)];
        elements.iter().try_for_each(|element| self.boxed(element).map(|boxed| words.push(boxed)))?;
        self.allocate(&words, Tag::Object).map(|vector| Operand::Value(vector, Ty::Vector))
    }

    /// What an array holds, where, and how many.
    fn array(&mut self, operand: &Operand) -> Option<(Element, [Ssa; 2])> {
        match *operand {
            Operand::Slice(element, parts) => Some((element, parts)),
            Operand::Value(object, Ty::Array(element)) => {
                let [data, length] = [DATA, LENGTH].map(|offset| self.code.offset(object, offset, Flags::NONE));
                // The mask changes nothing, and tells the optimizer that an index is far from overflowing.
                let length = self.code.load(Type::I64, length, FIXED);
                Some((element, [data, self.code.binary_constant(Opcode::And, length, 2 * LIMIT as u128 - 1)]))
            }
            _ => None,
        }
    }

    fn array_get(&mut self, array @ (element, _): (Element, [Ssa; 2]), index: &Operand) -> Flow {
        let (place, ty, access) = self.element(array, index)?;
        let value = self.code.load(ty, place, access);
        Ok(match element {
            Element::Float | Element::Double => {
                Operand::Value(self.code.cast(Opcode::FpExt, value, Type::F64), Ty::Float)
            }
            Element::Byte => Operand::Value(self.code.cast(Opcode::ZExt, value, Type::I64), Ty::Int),
            _ => Operand::Value(self.code.cast(Opcode::SExt, value, Type::I64), Ty::Int),
        })
    }

    fn array_set(&mut self, array @ (element, _): (Element, [Ssa; 2]), index: &Operand, value: &Operand) -> Flow<()> {
        let (place, ty, access) = self.element(array, index)?;
        let number = self.number(value, if element.is_float() { Ty::Float } else { Ty::Int })?;
        if matches!(element, Element::Byte | Element::Int) {
            let (range, kind) = (element.range(), self.word(element as u64));
            let above = self.code.binary_constant(Opcode::Sub, number, (*range.start() as u64).into());
            let fits = self.code.icmp_constant(IntPredicate::Ule, above, range.end().abs_diff(*range.start()).into());
            self.check(fits, Trouble::Narrowing, &[number, kind])?;
        }
        let narrow = self.code.cast(if element.is_float() { Opcode::FpTrunc } else { Opcode::Trunc }, number, ty);
        self.code.store(place, narrow, access);
        Ok(())
    }

    /// The address of an element that is there, and how to access it.
    fn element(
        &mut self,
        (element, [data, length]): (Element, [Ssa; 2]),
        index: &Operand,
    ) -> Flow<(Ssa, Type, Access)> {
        let index = self.number(index, Ty::Int)?;
        let is_within = self.code.icmp(IntPredicate::Ult, index, length);
        self.check(is_within, Trouble::Index, &[index, length])?;
        let ty = [Type::I8, Type::I32, Type::I64, Type::F32, Type::F64][element as usize];
        Ok((self.indexed(data, index, element.size()), ty, Access::aligned(element.size() as u32)))
    }

    fn indexed(&mut self, data: Ssa, index: Ssa, size: usize) -> Ssa {
        let offset = self.code.binary_constant(Opcode::Mul, index, size as u128);
        self.code.binary(Opcode::PtrAdd, data, offset)
    }
}
