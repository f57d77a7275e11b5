//! Conversions and arithmetic.

use std::sync::Arc;

use raddle_ir::checks::Checks;
use raddle_ir::{Callee, Effects, Flags, Inlining, Inst, IntPredicate, Opcode, Signature, Target, Type, Value};
use raddle_syntax::NodeId;

use super::Lowered;
use super::body::{Body, Operand};
use crate::types::{Operator, Qualifiers, Shape, Ty};
use crate::unit::{Kind, Traits};

impl Body<'_, '_> {
    /// Reads an operand of type `from` as `to`.
    #[inline]
    pub fn convert(&mut self, operand: Operand, from: Ty, to: Ty) -> Lowered<Operand> {
        let target = self.types.shape(to);
        if let Shape::Reference(referent) = target {
            let is_itself = matches!(operand, Operand::Place(_))
                && (from.bare() == referent.bare() || self.types.innermost(from) != from);
            let object = if is_itself { operand } else { self.convert(operand, from, referent)? };
            return Ok(Operand::Value(self.in_memory(object, referent)?.address));
        }
        let value = self.load(operand, from)?;
        let from =
            if matches!(self.types.shape(from), Shape::Array(..) | Shape::Function(_)) { Ty::NULL } else { from };
        Ok(match (value, target) {
            (_, Shape::Void) => Operand::Nothing,
            (_, Shape::Complex(part)) => self.as_complex(value, from, part),
            (Operand::Pair(parts), _) => {
                let [real, imaginary] = parts.map(|part| self.convert_scalar(part, self.types.element(from), to));
                Operand::Value(if to.bare() == Ty::BOOL {
                    self.builder.binary(Opcode::Or, real, imaginary)
                } else {
                    real
                })
            }
            (Operand::Value(vector), Shape::Vector(..)) if self.builder.ty(vector).is_vector() => {
                Operand::Value(self.builder.reinterpret(vector, self.types.ir(to)))
            }
            (Operand::Value(scalar), Shape::Vector(element, lanes)) => {
                let lane = self.convert_scalar(scalar, from, element);
                Operand::Value(self.builder.vector(self.types.ir(to), &vec![lane; lanes as usize]))
            }
            (Operand::Value(scalar), _) => Operand::Value(self.convert_scalar(scalar, from, to)),
            _ => value,
        })
    }

    fn as_complex(&mut self, value: Operand, from: Ty, part: Ty) -> Operand {
        match value {
            Operand::Pair(parts) => {
                Operand::Pair(parts.map(|it| self.convert_scalar(it, self.types.element(from), part)))
            }
            Operand::Value(real) => {
                Operand::Pair([self.convert_scalar(real, from, part), self.builder.constant(self.types.ir(part), 0)])
            }
            _ => value,
        }
    }

    #[inline]
    pub fn convert_scalar(&mut self, value: Value, from: Ty, to: Ty) -> Value {
        let (source, target) = (self.builder.ty(value), self.types.ir(to));
        let from = if source == Type::I1 { Ty::BOOL } else { from };
        if source == target {
            value
        } else if target == Type::I1 {
            let zero = self.builder.constant(source, 0);
            self.compute(Operator::NotEqual, from, [value, zero])
        } else if source.is_pointer() {
            self.builder.cast(Opcode::PtrToInt, value, target)
        } else if target.is_pointer() {
            let address = self.convert_scalar(value, from, Ty::ULONG);
            self.builder.cast(Opcode::IntToPtr, address, target)
        } else if source.is_float() && target.is_float() && source.bits() == target.bits() {
            let wide = self.builder.cast(Opcode::FpExt, value, Type::F32);
            self.builder.cast(Opcode::FpTrunc, wide, target)
        } else {
            self.builder.cast(self.types.conversion(from, to), value, target)
        }
    }

    #[inline]
    pub fn compute(&mut self, operator: Operator, ty: Ty, [left, right]: [Value; 2]) -> Value {
        let inst = self.types.operation(operator, ty);
        if self.checks != Checks::NONE {
            self.check_operation(inst, ty, [left, right]);
        }
        // As with nvcc, a product may fuse with any sum, unless `--fmad=false` tells the back end otherwise.
        let may_fuse = self.unit.is_cpp() && inst.ty.element().is_float();
        let flags = inst.flags | Flags::CONTRACT.when(may_fuse);
        self.builder.build(Inst { args: [left, right, inst.args[2]], flags, ..inst })
    }

    /// A comparison of vectors gives all ones in a lane for true.
    #[inline]
    pub fn widen_mask(&mut self, result: Operand, ty: Ty) -> Operand {
        match result {
            Operand::Value(mask) if self.types.ir(ty).is_vector() => {
                Operand::Value(self.builder.cast(Opcode::SExt, mask, self.types.ir(ty)))
            }
            _ => result,
        }
    }

    pub fn unary(&mut self, kind: Kind, operand: NodeId) -> Operand {
        let ty = self.unit.facts[operand].converted;
        match (kind, self.operand(operand)) {
            (Kind::Negate, Operand::Value(value)) => Operand::Value(self.negate(value, ty)),
            (Kind::Negate, Operand::Pair(parts)) => {
                Operand::Pair(parts.map(|part| self.negate(part, self.types.element(ty))))
            }
            (_, Operand::Pair([real, imaginary])) => {
                Operand::Pair([real, self.negate(imaginary, self.types.element(ty))])
            }
            (_, Operand::Value(value)) => Operand::Value(self.builder.not(value)),
            _ => Operand::Nothing,
        }
    }

    fn negate(&mut self, value: Value, ty: Ty) -> Value {
        if self.types.ir(ty).element().is_float() {
            return self.builder.unary(Opcode::FNeg, value);
        }
        let zero = self.builder.splat(self.types.ir(ty), 0);
        self.compute(Operator::Subtract, ty, [zero, value])
    }

    /// `ty` is that of the operands or, if either is complex, of its parts.
    #[inline]
    pub fn binary(&mut self, operator: Operator, ty: Ty, operands: [Operand; 2]) -> Operand {
        match operands {
            [Operand::Value(left), Operand::Value(right)] => Operand::Value(self.compute(operator, ty, [left, right])),
            _ => self.complex_arithmetic(operator, ty, operands),
        }
    }

    fn complex_arithmetic(&mut self, operator: Operator, ty: Ty, operands: [Operand; 2]) -> Operand {
        use {Operand::Pair, Operand::Value as Real, Operator::*};
        Pair(match (operator, operands) {
            (Add | Subtract, [Pair([a, b]), Pair([c, d])]) => {
                [[a, c], [b, d]].map(|pair| self.compute(operator, ty, pair))
            }
            (Add | Subtract, [Pair([a, b]), Real(c)]) => [self.compute(operator, ty, [a, c]), b],
            (Add, [Real(a), Pair([c, d])]) => [self.compute(Add, ty, [a, c]), d],
            (Subtract, [Real(a), Pair([c, d])]) => [self.compute(Subtract, ty, [a, c]), self.negate(d, ty)],
            (Multiply | Divide, [Pair(parts), Real(c)]) | (Multiply, [Real(c), Pair(parts)]) => {
                parts.map(|part| self.compute(operator, ty, [part, c]))
            }
            (Multiply | Divide, [left, Pair([c, d])]) => match self.as_complex(left, ty, ty) {
                Pair([a, b]) => self.product_or_quotient(operator, ty, [a, b, c, d]),
                _ => return Operand::Nothing,
            },
            (_, [Pair([a, b]), Pair([c, d])]) => {
                let [real, imaginary] = [[a, c], [b, d]].map(|pair| self.compute(operator, ty, pair));
                return Real(self.builder.binary(
                    if operator == Equal { Opcode::And } else { Opcode::Or },
                    real,
                    imaginary,
                ));
            }
            _ => return Operand::Nothing,
        })
    }

    /// `(a + bi) * (c + di)` or their quotient. The compiler's run time gets infinities and overflow right.
    fn product_or_quotient(&mut self, operator: Operator, ty: Ty, parts @ [a, b, c, d]: [Value; 4]) -> [Value; 2] {
        use Operator::*;
        let ir = self.types.ir(ty);
        let is_computed = !self.unit.is_cpp() && parts.iter().any(|&it| self.builder.as_constant(it).is_none());
        if let Some((name, signature)) = complex_helper(ir, operator == Divide).filter(|_| is_computed) {
            let (symbol, signature) = (self.program.by_name[&name], Arc::new(signature));
            let (callee, pointer) = (
                Callee { target: Target::Function, signature, effects: Effects::TRAPS, inlining: Inlining::Default },
                self.builder.address(Type::PTR, symbol, 0),
            );
            let call = self.builder.call(&Arc::new(callee), &[a, b, c, d, pointer]);
            return [0, 1].map(|part| {
                if ir == Type::F32 { self.builder.lane(call, part) } else { self.builder.result(call, part, ir) }
            });
        }
        let mut sum = |operator, pairs: [[Value; 2]; 2]| {
            let products = pairs.map(|pair| self.compute(Multiply, ty, pair));
            self.compute(operator, ty, products)
        };
        if operator == Multiply {
            return [sum(Subtract, [[a, c], [b, d]]), sum(Add, [[a, d], [b, c]])];
        }
        let (numerators, norm) =
            ([sum(Add, [[a, c], [b, d]]), sum(Subtract, [[b, c], [a, d]])], sum(Add, [[c, c], [d, d]]));
        numerators.map(|numerator| self.compute(Divide, ty, [numerator, norm]))
    }

    /// A pointer of type `ty`, moved by so many elements.
    #[inline]
    pub fn offset(&mut self, operator: Operator, ty: Ty, [pointer, count]: [Value; 2]) -> Lowered<Value> {
        let size = self.size(self.types.pointee(ty).unwrap_or(Ty::VOID))?;
        let count = if operator == Operator::Subtract { self.negate(count, Ty::ULONG) } else { count };
        let bytes = self.builder.binary_with(Opcode::Mul, Flags::NSW, count, size);
        Ok(self.builder.binary_with(Opcode::PtrAdd, Flags::INBOUNDS, pointer, bytes))
    }

    pub fn difference(&mut self, left: NodeId, right: NodeId) -> Lowered<Value> {
        let size = self.size(self.types.pointee(self.unit.facts[left].converted).unwrap_or(Ty::VOID))?;
        let [end, start] =
            [left, right].map(|pointer| self.builder.cast(Opcode::PtrToInt, self.value(pointer), Type::I64));
        let bytes = self.builder.binary(Opcode::Sub, end, start);
        Ok(match self.builder.as_constant(size).filter(|size| size.is_power_of_two()) {
            Some(size) => self.builder.binary_constant(Opcode::AShr, bytes, size.ilog2().into()),
            None => self.builder.binary_with(Opcode::SDiv, Flags::EXACT, bytes, size),
        })
    }

    /// A compound assignment, `++` or `--`.
    pub fn update(&mut self, id: NodeId) -> Lowered<Operand> {
        let (node, [target, _]) = (&self.unit.tree[id], self.unit.tree[id].operands());
        let (object, ty) = (self.operand(target), self.unit.ty(target));
        let (old, new) = match object {
            Operand::Place(place) if ty.is(Qualifiers::ATOMIC) => self.update_atomically(id, place)?,
            _ => {
                let old = self.load(object, ty)?;
                let new = self.updated(id, old)?;
                (old, self.store(object, ty, new)?)
            }
        };
        Ok(match node.kind {
            Kind::Step => old,
            _ if self.unit.has(id, Traits::ADDRESSED) && self.unit.is_cpp() => object,
            _ => new,
        })
    }

    fn updated(&mut self, id: NodeId, old: Operand) -> Lowered<Operand> {
        let (operator, [target, operand]) = (Operator::of(self.unit.tree[id].detail), self.unit.tree[id].operands());
        let (own, ty) = (self.unit.ty(target).bare(), self.unit.facts[operand].converted);
        match old {
            Operand::Value(pointer) if self.types.is_pointer(own) => {
                self.offset(operator, own, [pointer, self.value(operand)]).map(Operand::Value)
            }
            _ if self.types.ir(ty).is_vector() => {
                let left = self.convert(old, own, ty)?;
                let result = self.binary(operator, ty, [left, self.operand(operand)]);
                self.convert(result, ty, own)
            }
            _ => {
                let part = self.types.element(ty);
                let left = if let Operand::Pair(_) = old {
                    self.as_complex(old, own, part)
                } else {
                    self.convert(old, own, part)?
                };
                let result = self.binary(operator, part, [left, self.operand(operand)]);
                self.convert(result, part, own)
            }
        }
    }

    /// Gives the old value and the new one.
    fn update_atomically(&mut self, id: NodeId, place: super::places::Place) -> Lowered<(Operand, Operand)> {
        let ty = self.unit.ty(self.unit.tree[id].operands()[0]);
        let (access, retry, done) =
            (self.access(place, ty)?.with_volatile(false), self.builder.add_block(), self.builder.add_block());
        self.continue_at(retry);
        let old = self.load(Operand::Place(place), ty)?;
        // Atomic arithmetic wraps around.
        let checks = self.checks;
        self.checks = checks.without(Checks::OVERFLOW);
        let new = self.updated(id, old)?;
        self.checks = checks;
        let (Operand::Value(expected), Operand::Value(wanted)) = (old, new) else {
            unreachable!("an atomic object is a scalar")
        };
        let [expected, wanted] = [expected, wanted].map(|value| self.as_bits(value));
        let found = self.builder.memory(Opcode::CmpXchg, [place.address, expected, wanted], access);
        let has_stored = self.builder.icmp(IntPredicate::Eq, found, expected);
        self.builder.branch(has_stored, done, retry);
        self.builder.go_to_end(done);
        Ok((old, new))
    }

    /// A scalar as the integer that memory holds.
    pub fn as_bits(&mut self, value: Value) -> Value {
        match self.builder.ty(value) {
            Type::I1 => self.builder.cast(Opcode::ZExt, value, Type::I8),
            ty => self.builder.reinterpret(value, ty.as_int()),
        }
    }

    /// The reverse.
    pub fn of_bits(&mut self, bits: Value, ty: Type) -> Value {
        if ty == Type::I1 { self.builder.cast(Opcode::Trunc, bits, ty) } else { self.builder.reinterpret(bits, ty) }
    }
}

/// The function of the run time that multiplies or divides complex numbers of these parts, if there is one.
pub fn complex_helper(part: Type, divides: bool) -> Option<(String, Signature)> {
    let (_, mode) = [(Type::F32, 's'), (Type::F64, 'd'), (Type::F80, 'x')].into_iter().find(|mode| mode.0 == part)?;
    let results = if part == Type::F32 { &[part.vector(2)][..] } else { &[part; 2] };
    Some((format!("__{}{mode}c3", if divides { "div" } else { "mul" }), Signature::of(&[part; 4], results)))
}
