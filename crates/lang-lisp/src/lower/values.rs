//! Tags: how to put them on, to test them and to take them off.

use std::rc::Rc;

use raddle_ir::{Access, Flags, IntPredicate, Opcode, Type, Value as Ssa};

use super::control::Detour;
use super::{Closure, Fact, Flow, Lowerer, Operand};
use crate::primitives::{Trouble, row};
use crate::runtime::cells::{Entry, MOST_ARGUMENTS};
use crate::runtime::object::{Header, Shape};
use crate::runtime::services::Service;
use crate::runtime::value::{TAG_BITS, TAG_MASK, Tag, Value};
use crate::types::Ty;

/// What stays as it is for the life of its object.
pub const FIXED: Access = Access::aligned(8).with_invariant(true);

pub fn held_as(ty: Ty) -> Type {
    match ty {
        Ty::Float => Type::F64,
        Ty::Bool => Type::I1,
        Ty::Array(_) => Type::PTR,
        _ => Type::I64,
    }
}

impl Lowerer<'_> {
    pub(super) fn word(&mut self, bits: u64) -> Ssa {
        self.code.constant(Type::I64, bits.into())
    }

    pub(super) fn constant(&mut self, value: Value) -> Flow {
        let ty = Ty::of(value);
        let bits = match ty {
            Ty::Function => return Ok(Operand::Function(value)),
            Ty::Int => value.as_int().unwrap_or_default() as u64,
            Ty::Float => value.as_float().unwrap_or_default().to_bits(),
            Ty::Bool => value.is_true().into(),
            _ => return self.boxed_constant(value).and_then(|boxed| self.unboxed(boxed, ty)),
        };
        Ok(Operand::Value(self.code.constant(held_as(ty), bits.into()), ty))
    }

    pub(super) fn boxed_constant(&mut self, value: Value) -> Flow<Ssa> {
        match self.machine.keep(value) {
            Some(_) if self.is_kernel() => self.refuse(&format!("use {}", self.machine.brief(value))),
            Some(cell) => Ok(self.load_cell("constant", cell, true)),
            None => Ok(self.word(value.0)),
        }
    }

    /// A value as one of a type that covers its own.
    pub(super) fn convert(&mut self, operand: &Operand, ty: Ty) -> Flow<Ssa> {
        match *operand {
            Operand::Value(value, own) if own == ty => Ok(value),
            _ => self.boxed(operand),
        }
    }

    pub(super) fn boxed(&mut self, operand: &Operand) -> Flow<Ssa> {
        let (value, ty) = match *operand {
            Operand::Value(value, ty) if !ty.is_unboxed() => return Ok(value),
            Operand::Value(value, ty) if !self.is_kernel() => (value, ty),
            Operand::Function(function) => {
                let code = self.machine.code_of(Entry::of(function));
                self.note(code.unit, code.node, Fact::Escapes);
                return self.boxed_constant(function);
            }
            Operand::Closure(ref closure) => return closure.object.map_or_else(|| self.make(closure), Ok),
            _ => return self.refuse("make a list, as `println` does, or hold both 0 and 0.0 in one variable"),
        };
        Ok(match ty {
            Ty::Int => self.boxed_int(value)?,
            Ty::Float => {
                let (bits, count) = (self.code.cast(Opcode::Bitcast, value, Type::I64), self.word(TAG_BITS.into()));
                let turned = self.code.build(raddle_ir::Inst::new(Opcode::Fshl, Type::I64, [bits, bits, count]));
                self.code.binary_constant(Opcode::Xor, turned, TAG_MASK.into())
            }
            Ty::Bool => {
                let [yes, no] = [Value::TRUE, Value::FALSE].map(|truth| self.word(truth.0));
                self.code.select(value, yes, no)
            }
            _ => self.tagged(value, Tag::Object),
        })
    }

    fn boxed_int(&mut self, number: Ssa) -> Flow<Ssa> {
        let small = |this: &mut Self, detour: &mut Detour| {
            let boxed = this.code.binary_constant(Opcode::Shl, number, TAG_BITS.into());
            let back = this.code.binary_constant(Opcode::AShr, boxed, TAG_BITS.into());
            let fits = this.code.icmp(IntPredicate::Eq, back, number);
            this.require(fits, detour).map(|()| Operand::Value(boxed, Ty::Any))
        };
        let boxed = self.either(small, |this| this.rarely(Service::BoxInt, "box", &[number]))?;
        self.boxed(&boxed)
    }

    /// A tagged value that is known to have this type.
    pub(super) fn unboxed(&mut self, boxed: Ssa, ty: Ty) -> Flow {
        let value = match ty {
            Ty::Int => {
                let small = |this: &mut Self, detour: &mut Detour| {
                    this.small(&Operand::Value(boxed, Ty::Any), detour).map(|number| Operand::Value(number, ty))
                };
                return self.either(small, |this| {
                    this.unlikely();
                    Ok(Operand::Value(this.field(boxed, 1), ty))
                });
            }
            Ty::Float => {
                let (turned, count) = (
                    self.code.binary_constant(Opcode::Xor, boxed, TAG_MASK.into()),
                    self.word(64 - u64::from(TAG_BITS)),
                );
                let bits = self.code.build(raddle_ir::Inst::new(Opcode::Fshl, Type::I64, [turned, turned, count]));
                self.code.cast(Opcode::Bitcast, bits, Type::F64)
            }
            Ty::Bool => self.equals(boxed, Value::TRUE),
            Ty::Array(_) => self.target(boxed),
            _ => boxed,
        };
        Ok(Operand::Value(value, ty))
    }

    /// The value as one of this type, with a detour for any other, and for a large integer.
    pub(super) fn guarded(&mut self, operand: &Operand, ty: Ty, detour: &mut Detour) -> Flow {
        if operand.ty() == ty || !ty.is_unboxed() {
            return Ok(operand.clone());
        } else if operand.ty() != Ty::Any {
            let never = self.code.boolean(false);
            self.require(never, detour)?;
        }
        let boxed = self.boxed(operand)?;
        let fits = match ty {
            Ty::Int => self.has_tag(boxed, Tag::Small),
            Ty::Float => self.has_tag(boxed, Tag::Float),
            Ty::Array(element) => {
                let length = self.length_of(boxed, Shape::Array, detour)?;
                self.code.icmp_constant(IntPredicate::Eq, length, element as u128)
            }
            _ => {
                let [yes, no] = [Value::TRUE, Value::FALSE].map(|truth| self.equals(boxed, truth));
                self.code.binary(Opcode::Or, yes, no)
            }
        };
        self.require(fits, detour)?;
        match ty {
            Ty::Int => Ok(Operand::Value(self.code.binary_constant(Opcode::AShr, boxed, TAG_BITS.into()), ty)),
            _ => self.unboxed(boxed, ty),
        }
    }

    /// An integer, with a detour for one that is tagged and large, and for all else.
    pub(super) fn small(&mut self, operand: &Operand, detour: &mut Detour) -> Flow<Ssa> {
        self.guarded(operand, Ty::Int, detour).and_then(|number| self.convert(&number, Ty::Int))
    }

    /// The length in the header of an object of this shape, with a detour for all else.
    pub(super) fn length_of(&mut self, boxed: Ssa, shape: Shape, detour: &mut Detour) -> Flow<Ssa> {
        let is_object = self.has_tag(boxed, Tag::Object);
        self.require(is_object, detour)?;
        let (object, access) = (self.target(boxed), FIXED.with_align(1));
        let found = self.code.load(Type::I8, object, access);
        let fits = self.code.icmp_constant(IntPredicate::Eq, found, shape as u128);
        self.require(fits, detour)?;
        let place = self.code.offset(object, Header::LENGTH_BYTE, Flags::NONE);
        let length = self.code.load(Type::I8, place, access);
        Ok(self.code.cast(Opcode::ZExt, length, Type::I64))
    }

    /// A value as its hint has it. An integer does for a double, and anything else is an error.
    pub(super) fn coerce(&mut self, operand: Operand, hint: Option<Ty>) -> Flow {
        let Some(ty) = hint.filter(|&ty| ty != operand.ty()) else { return Ok(operand) };
        if let (Operand::Value(number, Ty::Int), Ty::Float) = (&operand, ty) {
            return Ok(Operand::Value(self.code.cast(Opcode::SiToFp, *number, Type::F64), ty));
        } else if self.is_kernel() {
            return self.refuse(&format!("take this for a `{}`", ty.name()));
        }
        let slow = |this: &mut Self| match ty {
            Ty::Array(element) => {
                let words = [this.boxed(&operand)?, this.word(element as u64)];
                this.fail(Trouble::NotArray, &words)
            }
            _ => this.ask_rarely(row(if ty == Ty::Int { "%int" } else { "double" }), std::slice::from_ref(&operand)),
        };
        self.either(|this, detour| this.guarded(&operand, ty, detour), slow)
    }

    /// The same, for an integer or a double that is needed at once.
    pub(super) fn number(&mut self, operand: &Operand, ty: Ty) -> Flow<Ssa> {
        self.coerce(operand.clone(), Some(ty)).and_then(|number| self.convert(&number, ty))
    }

    pub(super) fn truth(&mut self, operand: &Operand) -> Ssa {
        match *operand {
            Operand::Value(truth, Ty::Bool) => truth,
            Operand::Value(boxed, Ty::Any) => {
                let either = self.code.binary_constant(Opcode::Or, boxed, (Value::NIL.0 ^ Value::FALSE.0).into());
                self.code.icmp_constant(IntPredicate::Ne, either, Value::FALSE.0.into())
            }
            _ => self.code.boolean(true),
        }
    }

    pub(super) fn equals(&mut self, boxed: Ssa, value: Value) -> Ssa {
        self.code.icmp_constant(IntPredicate::Eq, boxed, value.0.into())
    }

    pub(super) fn has_tag(&mut self, boxed: Ssa, tag: Tag) -> Ssa {
        let found = self.code.cast(Opcode::Trunc, boxed, Type::I16);
        self.code.icmp_constant(
            if tag == Tag::Float { IntPredicate::Uge } else { IntPredicate::Eq },
            found,
            tag as u128,
        )
    }

    pub(super) fn tagged(&mut self, pointer: Ssa, tag: Tag) -> Ssa {
        let address = self.code.cast(Opcode::PtrToInt, pointer, Type::I64);
        let payload = self.code.binary_constant(Opcode::Shl, address, TAG_BITS.into());
        self.code.binary_constant(Opcode::Or, payload, tag as u128)
    }

    pub(super) fn target(&mut self, boxed: Ssa) -> Ssa {
        let address = self.code.binary_constant(Opcode::LShr, boxed, TAG_BITS.into());
        self.code.cast(Opcode::IntToPtr, address, Type::PTR)
    }

    /// A word of what a value points to.
    pub(super) fn field(&mut self, boxed: Ssa, index: usize) -> Ssa {
        let object = self.target(boxed);
        let place = self.code.offset(object, 8 * index as i64, Flags::NONE);
        self.code.load(Type::I64, place, FIXED)
    }

    /// The same operand. If it is a function, that now has its object.
    pub(super) fn with_object(&mut self, operand: Operand) -> Flow {
        match &operand {
            Operand::Closure(closure) if closure.object.is_none() && !self.is_kernel() => {
                let object = Some(self.make(closure)?);
                Ok(Operand::Closure(Rc::new(Closure {
                    code: closure.code,
                    captures: closure.captures.clone(),
                    object,
                })))
            }
            _ => Ok(operand),
        }
    }

    fn make(&mut self, &Closure { code, ref captures, .. }: &Closure) -> Flow<Ssa> {
        self.machine.check_stack()?;
        if captures.len() >= MOST_ARGUMENTS / 2 {
            let (position, most) = (self.code.origin.position, MOST_ARGUMENTS / 2 - 1);
            return Err(crate::error!(Syntax at position, "a function may use {most} names from around it").into());
        }
        self.note(code.unit, code.node, Fact::Escapes);
        let entry = self.machine.entry(code, captures.iter().map(|it| it.ty().as_key()).collect());
        let symbol =
            self.data(format!("{}.entry.{}", self.machine.function_name(code), entry.instance()), entry.address(), 3);
        let address = self.code.address(Type::PTR, symbol, 0);
        let mut words = vec![self.code.cast(Opcode::PtrToInt, address, Type::I64)];
        captures.iter().try_for_each(|capture| self.boxed(capture).map(|boxed| words.push(boxed)))?;
        self.allocate(&words, Tag::Function)
    }
}
