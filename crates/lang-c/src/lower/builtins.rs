//! The builtins that are nodes of their own.

use raddle_ir::{Access, AtomicOperation, Flags, FloatPredicate, Inst, IntPredicate, Opcode, Type, Value};
use raddle_syntax::NodeId;

use super::Lowered;
use super::abi::{self, REGISTERS};
use super::body::{Body, Operand};
use super::places::Place;
use crate::types::{Operator, Ty};
use crate::unit::Builtin;

/// In a `va_list`: the offsets of the next integer and float among the saved registers, then two pointers.
const NEXT_REGISTER: [u64; 2] = [0, 4];
const STACK_AREA: u64 = 8;
const REGISTER_AREA: u64 = 16;
const REGISTER_SIZES: [u32; 2] = [8, 16];

impl Body<'_, '_> {
    pub fn builtin(&mut self, id: NodeId) -> Lowered<Operand> {
        let (node, arguments, ty) = (&self.unit.tree[id], self.unit.arguments(id), self.unit.ty(id));
        let (builtin, detail, ir) = (Builtin::of(node.detail), node.links[0], self.types.ir(ty));
        let read_type = |index: usize| self.unit.facts[arguments[index]].converted;
        let value = match builtin {
            Builtin::Reinterpret => match self.operand(arguments[0]) {
                Operand::Value(value)
                    if ir.is_data()
                        && self.builder.ty(value).bits() * self.builder.ty(value).lanes() == ir.bits() * ir.lanes() =>
                {
                    self.builder.reinterpret(value, ir)
                }
                operand => {
                    let place = self.in_memory(operand, read_type(0))?;
                    return self.load(Operand::Place(Place { is_punned: true, is_temporary: false, ..place }), ty);
                }
            },
            Builtin::ConvertVector => {
                self.builder.cast(self.types.conversion(read_type(0), ty), self.value(arguments[0]), ir)
            }
            Builtin::Compose => return Ok(Operand::Pair([self.value(arguments[0]), self.value(arguments[1])])),
            Builtin::Shuffle => self.shuffle(arguments, ir),
            Builtin::Instruction => self.builder.unary(Opcode::ALL[detail as usize], self.value(arguments[0])),
            Builtin::CompareFloats => self.builder.fcmp(
                FloatPredicate::ALL[detail as usize],
                Flags::NONE,
                self.value(arguments[0]),
                self.value(arguments[1]),
            ),
            Builtin::Register => {
                let (variable, axis) =
                    (["tid", "ctaid", "ntid", "nctaid"][detail as usize / 3], ["x", "y", "z"][detail as usize % 3]);
                self.builder.intrinsic(&format!("llvm.nvvm.read.ptx.sreg.{variable}.{axis}"), &[Type::I32], &[])
            }
            Builtin::Unreachable => {
                self.builder.unreachable();
                self.go_nowhere();
                return Ok(Operand::Nothing);
            }
            Builtin::StartArguments => self.builder.intrinsic("llvm.va_start.p0", &[], &[self.value(arguments[0])]),
            Builtin::NextArgument => {
                let place = self.next_argument(Place::new(self.value(arguments[0]), 8), ty);
                return self.load(Operand::Place(place), ty);
            }
            Builtin::Overflow => self.overflow(Operator::of(detail as u16), arguments)?,
            _ => self.atomic(builtin, Access::from(detail), arguments, ir),
        };
        Ok(if ir == Type::VOID { Operand::Nothing } else { Operand::Value(value) })
    }

    fn shuffle(&mut self, arguments: &[NodeId], ty: Type) -> Value {
        let values = Vec::from_iter(arguments.iter().map(|&argument| self.value(argument)));
        let (last, count) = (values[values.len() - 1], self.builder.ty(values[0]).lanes());
        let has_mask = self.builder.ty(last).is_vector();
        let sources = [values[0], values[usize::from(values.len() > 2)]];
        let lanes = Vec::from_iter((0..ty.lanes()).map(|lane| {
            let index = if has_mask { self.builder.lane(last, lane) } else { values[2 + lane as usize] };
            let index = self.builder.resize(Opcode::ZExt, index, Type::I32);
            let [within, which] =
                [count - 1, count].map(|mask| self.builder.binary_constant(Opcode::And, index, mask.into()));
            let [first, second] = sources
                .map(|source| self.builder.build(Inst::new(Opcode::ExtractElement, ty.element(), [source, within])));
            let is_first = self.builder.icmp_constant(IntPredicate::Eq, which, 0);
            self.builder.select(is_first, first, second)
        }));
        self.builder.vector(ty, &lanes)
    }

    /// Computes in 128 bits, where only the product of two huge unsigned numbers wraps, and then to a negative one.
    fn overflow(&mut self, operator: Operator, arguments: &[NodeId]) -> Lowered<Value> {
        let types = [0, 1, 2].map(|index| self.unit.facts[arguments[index]].converted);
        let operands = [0, 1].map(|index| self.convert_scalar(self.value(arguments[index]), types[index], Ty::INT128));
        let (exact, ty) =
            (self.compute(operator, Ty::UINT128, operands), self.types.pointee(types[2]).expect("a pointer"));
        let result = self.builder.cast(Opcode::Trunc, exact, self.types.ir(ty));
        self.store(
            Operand::Place(Place::new(self.value(arguments[2]), self.types.align(ty))),
            ty,
            Operand::Value(result),
        )?;
        let back = self.convert_scalar(result, ty, Ty::INT128);
        Ok(self.builder.icmp(IntPredicate::Ne, back, exact))
    }

    fn atomic(&mut self, builtin: Builtin, access: Access, arguments: &[NodeId], ty: Type) -> Value {
        let (pointer, word) = (self.value(arguments[0]), Type::int(8 * access.align()));
        let last = self.value(arguments[arguments.len() - 1]);
        let is_float =
            matches!(builtin, Builtin::FetchAndUpdate | Builtin::UpdateAndFetch) && access.operation().is_float();
        let operand = if is_float { last } else { self.as_bits(last) };
        match builtin {
            Builtin::AtomicLoad => {
                let bits = self.builder.load(word, pointer, access);
                self.of_bits(bits, ty)
            }
            Builtin::AtomicStore => self.builder.store(pointer, operand, access),
            Builtin::CompareExchange | Builtin::CompareAndSwap => {
                let (second, plain) = (self.value(arguments[1]), Access::aligned(access.align()));
                let expected = if builtin == Builtin::CompareExchange {
                    self.builder.load(word, second, plain)
                } else {
                    self.as_bits(second)
                };
                let found = self.builder.memory(Opcode::CmpXchg, [pointer, expected, operand], access);
                let has_stored = self.builder.icmp(IntPredicate::Eq, found, expected);
                if builtin == Builtin::CompareExchange {
                    let [failed, after] = [(); 2].map(|()| self.builder.add_block());
                    self.builder.branch(has_stored, after, failed);
                    self.builder.go_to_end(failed);
                    self.builder.store(second, found, plain);
                    self.continue_at(after);
                }
                if ty == Type::I1 { has_stored } else { self.of_bits(found, ty) }
            }
            _ => {
                let old = self.builder.emit(
                    Inst::new(Opcode::AtomicRmw, self.builder.ty(operand), [pointer, operand]).with_immediate(access),
                );
                let result = if builtin == Builtin::UpdateAndFetch {
                    self.repeat(access.operation(), old, operand)
                } else {
                    old
                };
                self.of_bits(result, ty)
            }
        }
    }

    /// What an atomic operation has stored.
    fn repeat(&mut self, operation: AtomicOperation, old: Value, operand: Value) -> Value {
        use {AtomicOperation as A, Opcode::*};
        let opcode = match operation {
            A::Add => Add,
            A::Sub => Sub,
            A::And | A::Nand => And,
            A::Or => Or,
            A::Xor => Xor,
            A::SMin => SMin,
            A::SMax => SMax,
            A::UMin => UMin,
            A::UMax => UMax,
            A::FAdd => FAdd,
            A::FSub => FSub,
            A::MinNum => MinNum,
            A::MaxNum => MaxNum,
            _ => return operand,
        };
        let result = self.builder.binary(opcode, old, operand);
        if operation == A::Nand { self.builder.not(result) } else { result }
    }

    /// `va_arg`: the argument is among the saved registers if there were enough left for all of it.
    fn next_argument(&mut self, list: Place, ty: Ty) -> Place {
        let (layout, plain) = (self.types.layout(ty).expect("the parser has checked"), Access::aligned(1));
        let pieces = abi::pieces(self.unit, ty, &abi::way(self.unit, ty, false));
        let mut incoming = Vec::new();
        let join = self.builder.add_block();
        if !pieces.is_empty() {
            let (needed, mut end, mut fits) = (abi::registers(&pieces), 0, self.builder.boolean(true));
            let mut next = NEXT_REGISTER.map(|offset| self.load_piece(list, offset, Type::I32, plain));
            for class in 0..2 {
                end += REGISTERS[class] * REGISTER_SIZES[class];
                let has_room = self.builder.icmp_constant(
                    IntPredicate::Ule,
                    next[class],
                    (end - needed[class] * REGISTER_SIZES[class]).into(),
                );
                fits = self.builder.binary(Opcode::And, fits, has_room);
            }
            let [saved, stacked] = [(); 2].map(|()| self.builder.add_block());
            self.builder.branch(fits, saved, stacked);
            self.builder.go_to_end(saved);
            let (area, copy) = (self.load_piece(list, REGISTER_AREA, Type::PTR, plain), self.slot(ty, 8));
            for piece in &pieces {
                let class = abi::class(piece.ty);
                let offset = self.builder.cast(Opcode::ZExt, next[class], Type::I64);
                let address = self.builder.binary(Opcode::PtrAdd, area, offset);
                let value = self.builder.load(piece.ty, address, Access::aligned(8));
                self.store_piece(copy, piece.offset, value, plain);
                next[class] = self.builder.binary_constant(Opcode::Add, next[class], REGISTER_SIZES[class].into());
                self.store_piece(list, NEXT_REGISTER[class], next[class], plain);
            }
            self.builder.jump(join);
            self.builder.go_to_end(stacked);
            incoming.push((saved, copy.address));
        }
        let mut address = self.load_piece(list, STACK_AREA, Type::PTR, plain);
        if layout.align > 8 {
            let number = self.builder.cast(Opcode::PtrToInt, address, Type::I64);
            let zero = self.builder.constant(Type::I64, 0);
            let negated = self.builder.binary(Opcode::Sub, zero, number);
            let padding = self.builder.binary_constant(Opcode::And, negated, u128::from(layout.align) - 1);
            address = self.builder.binary(Opcode::PtrAdd, address, padding);
        }
        let after = self.builder.offset(address, layout.size.next_multiple_of(8) as i64, Flags::NONE);
        self.store_piece(list, STACK_AREA, after, plain);
        incoming.push((self.builder.block(), address));
        self.continue_at(join);
        Place { is_punned: true, ..Place::new(self.phi(&incoming), layout.align) }
    }
}
