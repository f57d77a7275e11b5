//! Integers of more than 128 bits, which clang makes of long runs of bit-fields.
//!
//! Such a value is split into limbs of 64 bits, as a struct is into fields, so memory, phis and calls need nothing
//! more. Here are the operations that bit-fields need.

use raddle_base::Result;
use raddle_ir::{IntPredicate, Opcode, Type, Value};

use super::{Lowered, Lowering};
use crate::constants::Operation;
use crate::types::Ty;

/// An integer of any width as `i64`s, the lowest first. The last stands for all that would follow it.
type Limbs = Vec<Value>;

impl Lowering<'_> {
    /// Whether the first operand or the result is a long integer, and the operation looks inside it.
    #[inline]
    pub(super) fn is_long(&self, operation: Operation, operands: &[Lowered]) -> bool {
        let is_long = |ty| self.scratch.tables.types.long_bits(ty).is_some();
        match (operation, operands) {
            (Operation::Cast(.., to), [a]) => is_long(a.ty) || is_long(to),
            (Operation::Uniform(..) | Operation::ICmp(_), [a, _]) => is_long(a.ty),
            _ => false,
        }
    }

    #[cold]
    pub(super) fn operate_on_long(&mut self, operation: Operation, operands: &[Lowered]) -> Result<Lowered> {
        use Opcode::*;
        match (operation, operands) {
            (_, &[a, b]) if a.ty != b.ty => Err(self.mismatch(b.ty, a.ty)),
            (Operation::Uniform(opcode @ (And | Or | Xor), _), &[a, b]) => self.gather(a.ty, |this, index, _| {
                let (a, b) = (this.field(a, index), this.field(b, index));
                Ok(this.builder.binary(opcode, a, b))
            }),
            (Operation::Uniform(opcode @ (Shl | LShr | AShr), _), &[a, count]) => {
                let count = self.limbs(count, ZExt)?;
                let known = Option::<Vec<u128>>::from_iter(count.iter().map(|&limb| self.builder.as_constant(limb)));
                let Some(known) = known else {
                    refuse!("an integer of over 128 bits may be shifted only by a constant")
                };
                // A count beyond the width gives poison, so any will do for it.
                let count = i64::from(known[0] as u32);
                let limbs = self.limbs(a, if opcode == AShr { SExt } else { ZExt })?;
                self.window(&limbs, if opcode == Shl { -count } else { count }, a.ty)
            }
            (Operation::Cast(opcode @ (Trunc | ZExt | SExt), _, to), &[a]) => {
                let limbs = self.limbs(a, if opcode == SExt { SExt } else { ZExt })?;
                self.window(&limbs, 0, to)
            }
            (Operation::ICmp(predicate), &[a, b]) if predicate.is_equality() => {
                let mut equal = self.builder.boolean(true);
                for index in 0..self.width(a.ty)? {
                    let (a, b) = (self.field(a, index), self.field(b, index));
                    let same = self.builder.icmp(IntPredicate::Eq, a, b);
                    equal = self.builder.binary(And, equal, same);
                }
                let outcome = self.builder.icmp_constant(predicate, equal, 1);
                Ok(self.lowered(outcome))
            }
            (Operation::Uniform(opcode, _) | Operation::Cast(opcode, ..), _) => {
                refuse!("`{}` is not supported on an integer of over 128 bits", opcode.name())
            }
            _ => refuse!("only `eq` and `ne` can compare integers of over 128 bits"),
        }
    }

    fn limbs(&mut self, value: Lowered, extension: Opcode) -> Result<Limbs> {
        self.check_is_int(value.ty)?;
        let mut limbs = Limbs::new();
        for index in 0..self.width(value.ty)? {
            let field = self.builder.resolve(self.field(value, index));
            limbs.push(self.builder.resize(extension, field, Type::I64));
            if self.builder.ty(field).bits() > 64 {
                let whole = self.builder.resize(extension, field, Type::I128);
                let high = self.builder.binary_constant(Opcode::LShr, whole, 64);
                limbs.push(self.builder.cast(Opcode::Trunc, high, Type::I64));
            }
        }
        let top = limbs[limbs.len() - 1];
        limbs.push(match extension {
            Opcode::SExt => self.builder.binary_constant(Opcode::AShr, top, 63),
            _ => self.builder.constant(Type::I64, 0),
        });
        Ok(limbs)
    }

    /// The integer of type `ty` that starts at bit `start` of `limbs`. Below bit 0 there are zeros.
    fn window(&mut self, limbs: &Limbs, start: i64, ty: Ty) -> Result<Lowered> {
        self.check_is_int(ty)?;
        self.gather(ty, |this, _, field| {
            let builder = &mut this.builder;
            let start = start + 8 * field.offset as i64;
            let mut whole = builder.constant(field.ty, 0);
            for index in start.div_euclid(64).max(0)..=(start + i64::from(field.ty.bits()) - 1).div_euclid(64) {
                let (limb, place) = (limbs[(index as usize).min(limbs.len() - 1)], 64 * index - start);
                let part = builder.binary_constant(Opcode::LShr, limb, (-place).max(0) as u128);
                let part = builder.resize(Opcode::ZExt, part, field.ty);
                let part = builder.binary_constant(Opcode::Shl, part, place.max(0) as u128);
                whole = builder.binary(Opcode::Or, whole, part);
            }
            Ok(whole)
        })
    }

    fn check_is_int(&self, ty: Ty) -> Result<()> {
        let types = &self.scratch.tables.types;
        let is_int = matches!(ty, Ty::Plain(plain) if plain.is_int()) || types.long_bits(ty).is_some();
        if is_int { Ok(()) } else { Err(types.not_a_value(ty)) }
    }
}
