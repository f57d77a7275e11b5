//! Primitives on numbers. Known types need no test. A tagged operand is tried as a small integer.

use raddle_ir::{Effects, Flags, FloatPredicate, IntPredicate, Opcode, Type, Value as Ssa};

use super::control::Detour;
use super::links::Jump;
use super::{Flow, Lowerer, Operand, Want};
use crate::primitives::{Op, TABLE, Trouble};
use crate::runtime::value::Value;
use crate::types::Ty;

impl Lowerer<'_> {
    pub(super) fn primitive(&mut self, row: usize, arguments: &[Operand], want: Want) -> Flow {
        let has_float = arguments.iter().any(|it| it.ty() == Ty::Float);
        let (value, ty) = match (TABLE[row].op, arguments) {
            (Op::Arithmetic(_, opcode), _) if has_float => (self.on_both(opcode, arguments, Ty::Float)?, Ty::Float),
            (Op::Arithmetic(opcode, _), _) => {
                return self.on_ints(row, arguments, Ty::Int, |this, it| this.checked(opcode, it));
            }
            (Op::Divide, _) => (self.on_both(Opcode::FDiv, arguments, Ty::Float)?, Ty::Float),
            (Op::Division(opcode, floors), _) => {
                return self.on_ints(row, arguments, Ty::Int, |this, both| this.division(opcode, floors, both));
            }
            (Op::Bits(opcode), _) => (self.on_both(opcode, arguments, Ty::Int)?, Ty::Int),
            (Op::Compare(predicate), [a, b]) if has_float => {
                let (a, b) = (self.number(a, Ty::Float)?, self.number(b, Ty::Float)?);
                (self.code.fcmp(ordered(predicate), Flags::NONE, a, b), Ty::Bool)
            }
            (Op::Compare(predicate), _) => {
                return self.on_ints(row, arguments, Ty::Bool, |this, [a, b]| Ok(this.code.icmp(predicate, a, b)));
            }
            (Op::Equal, [a, b]) => return self.equal(row, [a, b], arguments),
            (Op::Not, [a]) => {
                let truth = self.truth(a);
                (self.code.not(truth), Ty::Bool)
            }
            (Op::Float(opcode), [a]) => (self.number(a, Ty::Float).map(|it| self.code.unary(opcode, it))?, Ty::Float),
            (Op::Math(function), _) => (self.math(TABLE[row].name, function, arguments)?, Ty::Float),
            (Op::Abs, &[Operand::Value(number, Ty::Float)]) => (self.code.unary(Opcode::FAbs, number), Ty::Float),
            (Op::Abs, &[Operand::Value(number, Ty::Int)]) => {
                let fits = self.code.icmp_constant(IntPredicate::Ne, number, 1 << 63);
                self.check(fits, Trouble::Overflow, &[])?;
                (self.code.unary(Opcode::Abs, number), Ty::Int)
            }
            (Op::Double, [a]) => return self.coerce(a.clone(), Some(Ty::Float)),
            (Op::Long, &[Operand::Value(number, Ty::Float)]) => (self.truncated(number)?, Ty::Int),
            (Op::Long, [a]) => return self.or_ask(row, arguments, |this, detour| this.guarded(a, Ty::Int, detour)),
            (op @ (Op::ThreadIndex | Op::ThreadCount), _) => (self.threads(matches!(op, Op::ThreadCount)), Ty::Int),
            _ => return self.on_data(row, arguments, want),
        };
        Ok(Operand::Value(value, ty))
    }

    /// A fast way, and the primitive's Rust for the rest.
    pub(super) fn or_ask(
        &mut self,
        row: usize,
        arguments: &[Operand],
        fast: impl FnOnce(&mut Self, &mut Detour) -> Flow,
    ) -> Flow {
        self.either(fast, |this| this.ask_rarely(row, arguments))
    }

    fn on_ints(
        &mut self,
        row: usize,
        arguments: &[Operand],
        ty: Ty,
        work: impl FnOnce(&mut Self, [Ssa; 2]) -> Flow<Ssa>,
    ) -> Flow {
        self.or_ask(row, arguments, |this, detour| {
            let both = [this.small(&arguments[0], detour)?, this.small(&arguments[1], detour)?];
            work(this, both).map(|result| Operand::Value(result, ty))
        })
    }

    fn on_both(&mut self, opcode: Opcode, arguments: &[Operand], ty: Ty) -> Flow<Ssa> {
        let (a, mut b) = (self.number(&arguments[0], ty)?, self.number(&arguments[1], ty)?);
        if matches!(opcode, Opcode::Shl | Opcode::LShr | Opcode::AShr) {
            b = self.code.binary_constant(Opcode::And, b, 63);
        }
        Ok(self.code.binary(opcode, a, b))
    }

    /// With a constant, overflow is a matter of the other operand's range, which the optimizer often knows.
    fn checked(&mut self, opcode: Opcode, [a, b]: [Ssa; 2]) -> Flow<Ssa> {
        let [a, b] = if opcode != Opcode::Sub && self.code.as_signed(a).is_some() { [b, a] } else { [a, b] };
        let (least, most) = (i128::from(i64::MIN), i128::from(i64::MAX));
        let range = self.code.as_signed(b).map(|constant| match opcode {
            Opcode::Add => [least - constant, most - constant],
            Opcode::Sub => [least + constant, most + constant],
            _ if constant == 0 => [least, most],
            _ => if constant > 0 { [least, most] } else { [most, least] }.map(|end| end / constant),
        });
        if let Some([low, high]) = range {
            for (predicate, end) in [(IntPredicate::Sge, low.max(least)), (IntPredicate::Sle, high.min(most))] {
                let fits = self.code.icmp_constant(predicate, a, (end as u64).into());
                self.check(fits, Trouble::Overflow, &[])?;
            }
            return Ok(self.code.binary_with(opcode, Flags::NSW, a, b));
        }
        let result = self.code.binary(opcode, a, b);
        let overflows = self.code.overflows(opcode, [a, b], result);
        let fits = self.code.not(overflows);
        self.check(fits, Trouble::Overflow, &[]).map(|()| result)
    }

    fn division(&mut self, opcode: Opcode, floors: bool, [a, mut b]: [Ssa; 2]) -> Flow<Ssa> {
        let has_divisor = self.code.icmp_constant(IntPredicate::Ne, b, 0);
        self.check(has_divisor, Trouble::Division, &[])?;
        let is_safe = self.code.icmp_constant(IntPredicate::Ne, b, u64::MAX.into());
        if opcode == Opcode::SDiv {
            let is_negatable = self.code.icmp_constant(IntPredicate::Ne, a, 1 << 63);
            let fits = self.code.binary(Opcode::Or, is_safe, is_negatable);
            return self.check(fits, Trouble::Overflow, &[]).map(|()| self.code.binary(opcode, a, b));
        } else if let Some(power @ 1..) = self.code.as_signed(b).filter(|it| floors && it.count_ones() == 1) {
            return Ok(self.code.binary_constant(Opcode::And, a, power as u128 - 1));
        }
        let one = self.word(1);
        b = self.code.select(is_safe, b, one);
        let rest = self.code.binary(opcode, a, b);
        if !floors {
            return Ok(rest);
        }
        let (is_upward, moved) =
            (self.code.icmp_constant(IntPredicate::Sgt, b, 0), self.code.binary(Opcode::Add, rest, b));
        let [is_below, is_above] =
            [IntPredicate::Slt, IntPredicate::Sgt].map(|it| self.code.icmp_constant(it, rest, 0));
        let is_opposed = self.code.select(is_upward, is_below, is_above);
        Ok(self.code.select(is_opposed, moved, rest))
    }

    fn equal(&mut self, row: usize, [a, b]: [&Operand; 2], arguments: &[Operand]) -> Flow {
        let unique = |operand: &Operand| match *operand {
            Operand::Value(value, Ty::Any) => {
                self.code.as_constant(value).is_some_and(|bits| Value(bits as u64).is_unique())
            }
            Operand::Value(value, Ty::Int) => {
                self.code.as_signed(value).and_then(|it| Value::small(it as i64)).is_some()
            }
            _ => operand.ty() == Ty::Bool,
        };
        let truth = match (a, b) {
            (&Operand::Value(a, Ty::Float), &Operand::Value(b, Ty::Float)) => {
                self.code.fcmp(FloatPredicate::Oeq, Flags::NONE, a, b)
            }
            (&Operand::Value(a, ty), &Operand::Value(b, other)) if ty == other && ty.is_unboxed() => {
                self.code.icmp(IntPredicate::Eq, a, b)
            }
            _ if a.ty() != b.ty() && a.ty() != Ty::Any && b.ty() != Ty::Any => self.code.boolean(false),
            _ if unique(a) || unique(b) => {
                let (a, b) = (self.boxed(a)?, self.boxed(b)?);
                self.code.icmp(IntPredicate::Eq, a, b)
            }
            _ => {
                return self
                    .on_ints(row, arguments, Ty::Bool, |this, [a, b]| Ok(this.code.icmp(IntPredicate::Eq, a, b)));
            }
        };
        Ok(Operand::Value(truth, Ty::Bool))
    }

    fn truncated(&mut self, number: Ssa) -> Flow<Ssa> {
        for (predicate, end) in [(FloatPredicate::Oge, i64::MIN as f64), (FloatPredicate::Olt, -(i64::MIN as f64))] {
            let end = self.code.constant(Type::F64, end.to_bits().into());
            let fits = self.code.fcmp(predicate, Flags::NONE, number, end);
            self.check(fits, Trouble::Overflow, &[])?;
        }
        Ok(self.code.cast(Opcode::FpToSi, number, Type::I64))
    }

    /// A kernel calls libdevice.
    fn math(&mut self, name: &str, function: extern "C" fn(f64, f64) -> f64, arguments: &[Operand]) -> Flow<Ssa> {
        let numbers = arguments.iter().map(|it| self.number(it, Ty::Float)).collect::<Flow<Vec<_>>>()?;
        let (name, signature) = (
            format!("{}{name}", if self.is_kernel() { "__nv_" } else { "lisp." }),
            self.signature(&numbers, Type::F64, Jump::Allowed),
        );
        let pointer =
            self.external(name, (function as *const ()).expose_provenance() as u64, signature.clone(), Effects::NONE);
        Ok(self.emit_call(pointer, &numbers, signature, Effects::NONE))
    }

    /// The thread's place in the grid, or the grid's size. The host has one thread.
    fn threads(&mut self, wants_count: bool) -> Ssa {
        if !self.is_kernel() {
            return self.word(wants_count.into());
        }
        let [blocks, size, thread] = [if wants_count { "nctaid" } else { "ctaid" }, "ntid", "tid"].map(|name| {
            let register = self.code.intrinsic(&format!("llvm.nvvm.read.ptx.sreg.{name}.x"), &[Type::I32], &[]);
            self.code.cast(Opcode::ZExt, register, Type::I64)
        });
        let before = self.code.binary(Opcode::Mul, blocks, size);
        if wants_count { before } else { self.code.binary(Opcode::Add, before, thread) }
    }
}

fn ordered(predicate: IntPredicate) -> FloatPredicate {
    match predicate {
        IntPredicate::Slt => FloatPredicate::Olt,
        IntPredicate::Sle => FloatPredicate::Ole,
        IntPredicate::Sgt => FloatPredicate::Ogt,
        IntPredicate::Sge => FloatPredicate::Oge,
        _ => FloatPredicate::Oeq,
    }
}
