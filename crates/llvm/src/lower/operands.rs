//! Makes values of operands: locals, literals, addresses and constant expressions.

use raddle_base::{Error, Id, Position, Result};
use raddle_ir::{Field, Type, Value};
use smallvec::SmallVec;

use super::{Local, Lowered, Lowering};
use crate::constants::{Constant, Evaluator, Known, LocalId, Operand, Term};
use crate::types::Ty;

impl Lowering<'_> {
    /// The value of a scalar or a vector.
    #[inline(always)]
    pub(super) fn value(&mut self, operand: Operand) -> Result<Value> {
        self.scratch.tables.types.plain(operand.ty)?;
        let lowered = self.operand(operand)?;
        Ok(self.builder.resolve(Value(lowered.at)))
    }

    #[inline(always)]
    pub(super) fn operand(&mut self, operand: Operand) -> Result<Lowered> {
        if let Term::Local(id) = operand.term
            && let Some(&Local::Defined(value)) = self.scratch.locals.get(id.index())
            && value.ty == operand.ty
        {
            return Ok(value);
        }
        self.make(operand)
    }

    /// Appends the flat values of an operand to the list of arguments.
    #[inline]
    pub(super) fn push_argument(&mut self, operand: Operand) -> Result<()> {
        let value = self.operand(operand)?;
        for field in 0..self.width(value.ty)? {
            self.scratch.arguments.push(self.field(value, field));
        }
        Ok(())
    }

    fn make(&mut self, operand: Operand) -> Result<Lowered> {
        let ty = operand.ty;
        match (operand.term, ty) {
            (Term::Bits(bits), Ty::Plain(plain)) if plain.is_data() => {
                Ok(Lowered { ty, at: self.builder.splat(plain, i128::from(bits) as u128).0 })
            }
            (Term::Zero, _) => self.gather(ty, |this, _, field| Ok(this.builder.splat(field.ty, 0))),
            (Term::Undef, _) => self.gather(ty, |this, _, field| Ok(this.builder.undef(field.ty))),
            (Term::Poison, _) => self.gather(ty, |this, _, field| Ok(this.builder.poison(field.ty))),
            (Term::Local(id), _) => match *self.local(id) {
                Local::Promised(value) | Local::Defined(value) if value.ty == ty => Ok(value),
                Local::Promised(value) | Local::Defined(value) => Err(self.misuse(id, value.ty, ty)),
                Local::Unknown => {
                    let origin = self.builder.origin;
                    let promised = self.gather(ty, |this, _, field| Ok(this.builder.placeholder(field.ty, origin)))?;
                    *self.local(id) = Local::Promised(promised);
                    Ok(promised)
                }
            },
            _ => self.constant(operand, 0),
        }
    }

    #[inline(never)]
    fn constant(&mut self, operand: Operand, depth: u32) -> Result<Lowered> {
        let ty = operand.ty;
        let mut evaluator =
            Evaluator { globals: &self.unit.globals, tables: &mut self.scratch.tables, fuel: &mut self.fuel };
        evaluator.descend(depth)?;
        if let Ty::Plain(pointer) = ty
            && pointer.is_pointer()
            && let Some(Known { address: Some((symbol, _)), number }) = evaluator.evaluate(operand, depth)?
        {
            return Ok(Lowered { ty, at: self.builder.address(pointer, symbol, number as i64).0 });
        }
        if let (Some(bits), Ty::Plain(plain)) = (self.scratch.tables.literal(operand), ty) {
            return Ok(Lowered { ty, at: self.builder.splat(plain, bits as u128).0 });
        }
        let constant = self.scratch.tables.constant(operand.term).cloned();
        let value = match (operand.term, constant.as_deref()) {
            (Term::Zero | Term::Undef | Term::Poison, _) => self.make(operand)?,
            (_, Some(Constant::Elements(_) | Constant::Bytes(_) | Constant::Limbs(_) | Constant::Wide(_))) => {
                self.elements(operand, depth)?
            }
            (_, Some(Constant::Expression(operation, operands))) => {
                let operands = operands.iter().map(|&operand| self.constant(operand, depth + 1));
                let operands: SmallVec<[_; 4]> = operands.collect::<Result<_>>()?;
                self.operate(*operation, &operands)?
            }
            (_, Some(Constant::Foreign(name))) => refuse!("`{name}` is not supported"),
            _ => {
                self.scratch.tables.types.layout(ty)?;
                refuse!("this is no constant of {}", self.scratch.tables.types.describe(ty))
            }
        };
        if value.ty == ty { Ok(value) } else { Err(self.mismatch(value.ty, ty)) }
    }

    /// A literal struct, array or vector.
    fn elements(&mut self, whole: Operand, depth: u32) -> Result<Lowered> {
        let types = &self.scratch.tables.types;
        let Some(len) = types.len(whole.ty) else { return Err(types.not_a_value(whole.ty)) };
        let mut values = Vec::with_capacity(self.width(whole.ty)?);
        for index in 0..len {
            let element = self.scratch.tables.element(whole, index)?;
            let element = self.constant(element, depth + 1)?;
            for field in 0..self.width(element.ty)? {
                values.push(self.field(element, field));
            }
        }
        match whole.ty {
            Ty::Plain(vector) => Ok(Lowered { ty: whole.ty, at: self.builder.vector(vector, &values).0 }),
            _ => self.gather(whole.ty, |_, index, _| Ok(values[index])),
        }
    }

    /// The value of type `ty` whose fields `make` gives, by their number. `make` may not itself gather.
    #[inline]
    pub(super) fn gather(
        &mut self,
        ty: Ty,
        mut make: impl FnMut(&mut Self, usize, Field) -> Result<Value>,
    ) -> Result<Lowered> {
        if let Ty::Plain(plain) = ty
            && plain.is_data()
        {
            return Ok(Lowered { ty, at: make(self, 0, Field { offset: 0, ty: plain })?.0 });
        }
        let (numbers, at) = (self.scratch.tables.types.fields(ty)?, self.scratch.fields.len() as u32);
        self.spend(numbers.len())?;
        for (index, number) in numbers.enumerate() {
            let value = make(self, index, self.scratch.tables.types.field(number))?;
            self.scratch.fields.push(value);
        }
        Ok(Lowered { ty, at })
    }

    /// The number of flat values that a value of this type has.
    #[inline]
    pub(super) fn width(&mut self, ty: Ty) -> Result<usize> {
        if let Ty::Plain(_) = ty {
            return Ok(1);
        }
        let width = self.scratch.tables.types.fields(ty)?.len();
        self.spend(width)?;
        Ok(width)
    }

    /// One flat value.
    #[inline]
    pub(super) fn field(&self, value: Lowered, index: usize) -> Value {
        if let Ty::Plain(_) = value.ty { Value(value.at) } else { self.scratch.fields[value.at as usize + index] }
    }

    /// The value and the type of a scalar or a vector.
    #[inline]
    pub(super) fn plain(&self, value: Lowered) -> Result<(Value, Type)> {
        let ty = self.scratch.tables.types.plain(value.ty)?;
        Ok((self.builder.resolve(Value(value.at)), ty))
    }

    #[inline]
    pub(super) fn lowered(&self, value: Value) -> Lowered {
        Lowered { ty: Ty::Plain(self.builder.ty(value)), at: value.0 }
    }

    #[cold]
    pub(super) fn misuse(&mut self, id: LocalId, actual: Ty, expected: Ty) -> Error {
        self.misused = Some(id);
        self.mismatch(actual, expected)
    }

    #[cold]
    pub(super) fn mismatch(&self, actual: Ty, expected: Ty) -> Error {
        let [actual, expected] = [actual, expected].map(|ty| self.scratch.tables.types.describe(ty));
        let expected = if actual == expected { "another one".into() } else { expected };
        Error::new(Position::NONE, format!("a value is {actual}, but is used as {expected}"))
    }
}
