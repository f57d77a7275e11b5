//! Floats: `float` and `double` in SSE, and `long double` in slots, from which the x87 takes it for one operation.

use raddle_base::Result;
use raddle_ir::{Inst, Opcode, Properties, Type, Value};

use super::operands::Extension;
use super::{Selector, exact_size, working_size};
use crate::machine::{Address, Arithmetic, Base, Conversion, Op, Operand, Sse};
use crate::runtime;

/// Each operation with what SSE does it by, if that takes two operands, and its instruction in the x87.
const OPERATIONS: [(Opcode, Option<Sse>, [u8; 2]); 7] = [
    (Opcode::FAdd, Some(Sse::Add), [0xde, 0xc1]),
    (Opcode::FMul, Some(Sse::Multiply), [0xde, 0xc9]),
    (Opcode::FSub, Some(Sse::Subtract), [0xde, 0xe9]),
    (Opcode::FDiv, Some(Sse::Divide), [0xde, 0xf9]),
    (Opcode::FNeg, Some(Sse::Xor), [0xd9, 0xe0]),
    (Opcode::FAbs, Some(Sse::And), [0xd9, 0xe1]),
    (Opcode::Sqrt, None, [0xd9, 0xfa]),
];

/// For each type that the x87 converts, the instructions that push it and that pop it.
const X87_FORMS: [(Type, [u8; 2], [u8; 2]); 4] = [
    (Type::F32, [0xd9, 0], [0xd9, 3]),
    (Type::F64, [0xdd, 0], [0xdd, 3]),
    (Type::F80, [0xdb, 5], [0xdb, 7]),
    (Type::I64, [0xdf, 5], [0xdf, 7]),
];
const COMPARE_AND_POP: [u8; 2] = [0xdf, 0xe9];
const DROP: [u8; 2] = [0xdd, 0xd8];
const LOAD_CONTROL: [u8; 2] = [0xd9, 5];
const STORE_CONTROL: [u8; 2] = [0xd9, 7];
const TOWARDS_ZERO: i32 = 0xc00;

impl Selector<'_> {
    /// An operation on floats, a conversion, or a division of wide integers.
    pub(super) fn float(&mut self, inst: &Inst) -> Result<()> {
        let (a, ty) = (inst.args[0], inst.ty);
        let (from, operands) = (self.function.ty(a), &inst.args[..inst.opcode.arity()]);
        if let Some(name) = runtime::function(inst.opcode, from, ty) {
            return self.runtime_call(name, operands);
        }
        match OPERATIONS.iter().find(|row| row.0 == inst.opcode) {
            Some(&(_, _, bytes)) if ty == Type::F80 => {
                operands.iter().for_each(|&operand| self.push_value(operand));
                self.x87(bytes, None);
                self.pop_result();
            }
            Some(&(_, Some(operation), _)) => self.operation(inst, operation),
            Some(_) => {
                let a = self.float_or_memory(a);
                self.define(Op::FloatUnary(Conversion::SquareRoot, false), exact_size(ty), a, Operand::None);
            }
            None if from == Type::F80 || ty == Type::F80 => self.convert_long(inst),
            None => self.convert(inst),
        }
        Ok(())
    }

    fn operation(&mut self, inst: &Inst, operation: Sse) {
        let ([mut a, mut b, _], size, sign) = (inst.args, exact_size(inst.ty), inst.ty.sign_bit());
        match inst.opcode {
            Opcode::FNeg | Opcode::FAbs => {
                let a = self.register(a).into();
                let mask = self.pooled(if inst.opcode == Opcode::FNeg { sign } else { sign - 1 });
                self.define(Op::Float(operation), 16, a, mask);
            }
            _ => {
                if inst.opcode.is(Properties::COMMUTES) && self.is_foldable_load(a) {
                    (a, b) = (b, a);
                }
                let (a, b) = (self.register(a).into(), self.float_or_memory(b));
                self.define(Op::Float(operation), size, a, b);
            }
        }
    }

    fn float_or_memory(&mut self, value: Value) -> Operand {
        match self.function.as_constant(value) {
            Some(bits) => self.pooled(bits),
            None => self.folded_load(value).unwrap_or_else(|| self.register(value).into()),
        }
    }

    fn convert(&mut self, inst: &Inst) {
        let (value, from) = (inst.args[0], self.function.ty(inst.args[0]));
        let is_signed = matches!(inst.opcode, Opcode::SiToFp | Opcode::FpToSi);
        // An unsigned integer converts as a signed one with more bits.
        let is_long = |ty: Type| ty.bits() + u32::from(!is_signed) > 32;
        let (op, size, operand) = if from.is_int() {
            let operand = self.extended(value, Extension::signed_if(is_signed), if is_long(from) { 8 } else { 4 });
            let operand = self.in_register(operand, false).into();
            (Op::FloatUnary(Conversion::FromInteger, is_long(from)), exact_size(inst.ty), operand)
        } else if inst.ty.is_int() {
            (Op::FloatUnary(Conversion::ToInteger, is_long(inst.ty)), exact_size(from), self.float_or_memory(value))
        } else {
            (Op::FloatUnary(Conversion::ToOtherFloat, false), exact_size(from), self.float_or_memory(value))
        };
        self.define(op, size, operand, Operand::None);
    }

    fn convert_long(&mut self, inst: &Inst) {
        let (value, from) = (inst.args[0], self.function.ty(inst.args[0]));
        let room = Address::of(Base::Slot(self.temporary(Type::F80)));
        let memory = self.memory(room);
        if inst.ty == Type::F80 {
            let (operand, held) = match from.is_int() {
                true => (self.extended(value, Extension::signed_if(inst.opcode == Opcode::SiToFp), 8), Type::I64),
                false => (self.register(value).into(), from),
            };
            self.act(Op::Store, exact_size(held), memory, operand);
            self.push_x87(held, room);
            return self.pop_result();
        }
        self.push_value(value);
        if inst.ty.is_float() {
            self.pop_x87(inst.ty, room);
        } else {
            let [old, new] = [room.plus(8), room.plus(10)];
            self.x87(STORE_CONTROL, Some(old));
            let [old_word, new_word] = [old, new].map(|address| self.memory(address));
            let control = self.compute(Op::ZeroExtend, 2, old_word, Operand::None);
            let control = self.compute(Op::Arithmetic(Arithmetic::Or), 4, control, Operand::Small(TOWARDS_ZERO));
            self.act(Op::Store, 2, new_word, control);
            self.x87(LOAD_CONTROL, Some(new));
            self.pop_x87(Type::I64, room);
            self.x87(LOAD_CONTROL, Some(old));
        }
        self.define(Op::Move, working_size(inst.ty), memory, Operand::None);
    }

    pub(super) fn compare_floats(&mut self, [a, b]: [Value; 2]) {
        let ty = self.function.ty(a);
        if ty == Type::F80 {
            [b, a].into_iter().for_each(|operand| self.push_value(operand));
            [COMPARE_AND_POP, DROP].into_iter().for_each(|bytes| self.x87(bytes, None));
        } else {
            let (a, b) = (self.register(a).into(), self.float_or_memory(b));
            self.act(Op::FloatCompare, exact_size(ty), a, b);
        }
    }

    fn x87(&mut self, bytes: [u8; 2], address: Option<Address>) {
        let memory = address.map_or(Operand::None, |address| self.memory(address));
        self.act(Op::X87(bytes), 0, memory, Operand::None);
    }

    pub(super) fn push_value(&mut self, value: Value) {
        let home = self.home(value);
        self.push_x87(Type::F80, home);
    }

    fn pop_result(&mut self) {
        let home = self.home(self.at);
        self.pop_x87(Type::F80, home);
    }

    fn push_x87(&mut self, ty: Type, address: Address) {
        self.x87(X87_FORMS.iter().find(|row| row.0 == ty).expect("it is legal").1, Some(address));
    }

    pub(super) fn pop_x87(&mut self, ty: Type, address: Address) {
        self.x87(X87_FORMS.iter().find(|row| row.0 == ty).expect("it is legal").2, Some(address));
    }
}
