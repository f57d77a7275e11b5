//! Intrinsics that take a few ordinary instructions. Each works on vectors too.

use raddle_base::Result;
use raddle_ir::{Flags, FloatKind, FloatPredicate, Inst, IntPredicate, Kind, Opcode, Type, Value};

use super::builtins::Signedness::{self, Signed, Unsigned};
use super::{Builtin, Lowering};

impl Lowering<'_> {
    /// The value, of type `ty` if all is well. It is none if the arguments are of the wrong kinds.
    pub(super) fn expand(
        &mut self,
        builtin: Builtin,
        flags: Flags,
        values: &[Value],
        ty: Type,
    ) -> Result<Option<Value>> {
        let Some(&first) = values.first() else { return Ok(None) };
        let from = self.builder.ty(first);
        let uniform = values.iter().all(|&value| self.builder.ty(value) == from);
        let (from_int, from_float) = (from.element().is_int(), from.element().is_float());
        let to_int = ty.element().is_int() && from.with_element(ty) == ty;
        let builder = &mut self.builder;
        Ok(Some(match (builtin, values) {
            (Builtin::MultiplyAdd, &[a, b, c]) if uniform && from_float => {
                let product = builder.binary_with(Opcode::FMul, flags | Flags::CONTRACT, a, b);
                builder.binary_with(Opcode::FAdd, flags | Flags::CONTRACT, product, c)
            }
            (Builtin::ThreeWay(signedness), &[a, b]) if uniform && from_int && to_int => {
                let above = if signedness == Signed { IntPredicate::Sgt } else { IntPredicate::Ugt };
                let [greater, less] = [above, above.swapped()].map(|predicate| {
                    let holds = builder.icmp(predicate, a, b);
                    builder.cast(Opcode::ZExt, holds, ty)
                });
                builder.binary(Opcode::Sub, greater, less)
            }
            (Builtin::SaturatingShift(signedness), &[a, b]) if uniform && from_int => {
                self.saturating_shift(signedness, a, b)
            }
            (Builtin::SaturatingToInt(signedness), &[a]) if to_int => self.saturating_to_int(signedness, a, ty)?,
            (Builtin::RoundToInt(rounding), &[a]) if from_float && to_int => {
                // A number that does not fit gives some value, and not poison.
                let whole = builder.unary(rounding, a);
                let converted = builder.cast(Opcode::FpToSi, whole, ty);
                builder.unary(Opcode::Freeze, converted)
            }
            (Builtin::FloatClass, &[a, classes]) => match builder.as_constant(classes) {
                Some(classes) => self.float_class(a, classes as u32)?,
                None => return Ok(None),
            },
            (Builtin::Reduce(opcode), [vector] | [_, vector]) if builder.ty(*vector).is_vector() => {
                let mut total = (values.len() == 2).then_some(first);
                for lane in 0..builder.ty(*vector).lanes() {
                    let lane = self.builder.lane(*vector, lane);
                    total = total.map_or(Ok(Some(lane)), |total| self.opcode(opcode, flags, &[total, lane], ty))?;
                }
                return Ok(total);
            }
            (Builtin::PointerMask, &[pointer, mask])
                if from.element().is_pointer() && builder.ty(mask) == from.as_int() =>
            {
                // Going back by the masked bits keeps the pointer based on its object.
                let address = builder.cast(Opcode::PtrToInt, pointer, from.as_int());
                let masked = builder.binary(Opcode::And, address, mask);
                let distance = builder.binary(Opcode::Sub, masked, address);
                builder.binary(Opcode::PtrAdd, pointer, distance)
            }
            (Builtin::ToHalfBits, &[a]) => {
                let half = self.cast(Opcode::FpTrunc, Flags::NONE, a, Type::F16)?;
                self.builder.cast(Opcode::Bitcast, half, Type::I16)
            }
            (Builtin::FromHalfBits, &[a]) if from == Type::I16 => {
                let half = builder.cast(Opcode::Bitcast, a, Type::F16);
                self.cast(Opcode::FpExt, Flags::NONE, half, ty)?
            }
            _ => return Ok(None),
        }))
    }

    /// The wrapped result, and whether it wrapped.
    pub(super) fn with_overflow(
        &mut self,
        opcode: Opcode,
        signedness: Signedness,
        a: Value,
        b: Value,
    ) -> Result<[Value; 2]> {
        let result = self.checked::<2>(Inst::new(opcode, self.builder.ty(a), [a, b]))?;
        let builder = &mut self.builder;
        let overflow = match (opcode, signedness) {
            (Opcode::Add, Unsigned) => builder.icmp(IntPredicate::Ult, result, a),
            (Opcode::Sub, Unsigned) => builder.icmp(IntPredicate::Ult, a, b),
            (_, Unsigned) => {
                let high = builder.binary(Opcode::UMulHigh, a, b);
                builder.icmp_constant(IntPredicate::Ne, high, 0)
            }
            (_, Signed) => builder.overflows(opcode, [a, b], result),
        };
        Ok([result, overflow])
    }

    fn saturating_shift(&mut self, signedness: Signedness, value: Value, count: Value) -> Value {
        let builder = &mut self.builder;
        let ty = builder.ty(value);
        let shifted = builder.binary(Opcode::Shl, value, count);
        let (undo, limit) = match signedness {
            Unsigned => (Opcode::LShr, builder.splat(ty, !0)),
            Signed => {
                let sign = builder.binary_constant(Opcode::AShr, value, (ty.element().bits() - 1).into());
                (Opcode::AShr, builder.binary_constant(Opcode::Xor, sign, ty.element().sign_bit() - 1))
            }
        };
        let back = builder.binary(undo, shifted, count);
        let fits = builder.icmp(IntPredicate::Eq, back, value);
        builder.select(fits, shifted, limit)
    }

    fn saturating_to_int(&mut self, signedness: Signedness, value: Value, ty: Type) -> Result<Value> {
        let from = self.builder.ty(value);
        let format = float_kind(from)?;
        let (bits, sign) = (ty.element().bits(), ty.element().sign_bit());
        // Each row is a test against a bound, and the result if it holds.
        let (opcode, clamps): (_, &[_]) = match signedness {
            Unsigned => {
                (Opcode::FpToUi, &[(FloatPredicate::Oge, format.power_of_two(bits), !0), (FloatPredicate::Ule, 0, 0)])
            }
            Signed => (
                Opcode::FpToSi,
                &[
                    (FloatPredicate::Oge, format.power_of_two(bits - 1), sign - 1),
                    (FloatPredicate::Ole, format.power_of_two(bits - 1) | from.element().sign_bit(), sign),
                    (FloatPredicate::Uno, 0, 0),
                ],
            ),
        };
        let builder = &mut self.builder;
        let converted = builder.cast(opcode, value, ty);
        Ok(clamps.iter().fold(converted, |otherwise, &(predicate, bound, result)| {
            let (bound, result) = (builder.splat(from, bound), builder.splat(ty, result));
            let holds = builder.fcmp(predicate, Flags::NONE, value, bound);
            builder.select(holds, result, otherwise)
        }))
    }

    /// Each class is a range of bit patterns, and neighbours among those asked for make one range.
    fn float_class(&mut self, value: Value, classes: u32) -> Result<Value> {
        let ty = self.builder.ty(value);
        let (sign, least_normal) = (ty.element().sign_bit(), 1 << float_kind(ty)?.fraction_bits());
        let infinity = sign - least_normal;
        // By rising magnitude: where a class starts, and its bits in `classes` for each sign.
        let table = [
            (0, 6, 5),
            (1, 7, 4),
            (least_normal, 8, 3),
            (infinity, 9, 2),
            (infinity + 1, 0, 0),
            (infinity + least_normal / 2, 1, 1),
        ];
        let wanted =
            table.map(|(start, positive, negative)| (start, [positive, negative].map(|bit| classes >> bit & 1 != 0)));
        let builder = &mut self.builder;
        let bits = builder.cast(Opcode::Bitcast, value, ty.as_int());
        let (mut any, mut end) = (builder.splat(ty.with_element(Type::I1), 0), sign);
        for run in wanted.chunk_by(|a, b| a.1 == b.1).rev() {
            let (start, signs) = run[0];
            let length = std::mem::replace(&mut end, start) - start;
            let (subject, start) = match signs {
                [false, false] => continue,
                [true, true] => (builder.binary_constant(Opcode::And, bits, sign - 1), start),
                [true, false] => (bits, start),
                [false, true] => (bits, start | sign),
            };
            let distance = builder.binary_constant(Opcode::Sub, subject, start);
            let within = builder.icmp_constant(IntPredicate::Ult, distance, length);
            any = builder.binary(Opcode::Or, any, within);
        }
        Ok(any)
    }
}

/// The format of a type's lanes, if it is laid out as IEEE 754 says.
fn float_kind(ty: Type) -> Result<FloatKind> {
    match ty.element().kind() {
        Kind::Float(kind) if kind != FloatKind::Extended => Ok(kind),
        _ => refuse!("this intrinsic is not supported on `{ty}`"),
    }
}
