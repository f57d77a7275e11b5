//! Asks for values, in the forms that instructions take.

use raddle_base::Id;
use raddle_ir::{Layout, Opcode, Type, Value};

use super::{Selector, exact_size, working_size};
use crate::abi::bytes_held;
use crate::legalize::is_word;
use crate::machine::{Address, Anchor, Arithmetic, Base, Op, Operand, Shift, Slot, Virtual};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extension {
    Zero,
    Sign,
}

impl Extension {
    pub fn signed_if(is_signed: bool) -> Self {
        if is_signed { Self::Sign } else { Self::Zero }
    }
}

impl Selector<'_> {
    /// A value that fits a register, as a move takes it: in a register, a number, or an address that needs none.
    #[inline]
    pub(super) fn operand(&mut self, value: Value) -> Operand {
        let value = self.source_of(value);
        let (function, ty) = (self.function, self.function.ty(value));
        match function.opcode(value) {
            Opcode::Const | Opcode::Undef | Opcode::Poison => match function.as_constant(value).unwrap_or(0) {
                bits @ 1.. if ty.is_float() => self.pooled(bits),
                1 if ty == Type::I1 => Operand::Small(1),
                bits => self.number(ty.signed(bits) as i64),
            },
            Opcode::Address => self.symbol_operand(value),
            Opcode::Alloca | Opcode::PtrAdd if self.is_in_frame(value) => {
                let address = self.address(value);
                Operand::Address(self.code.addresses.push(address))
            }
            _ => self.need(value).into(),
        }
    }

    /// The value whose register serves for this one too.
    #[inline]
    pub(super) fn source_of(&self, mut value: Value) -> Value {
        loop {
            let inst = self.function.inst(value);
            let is_same = match inst.opcode {
                Opcode::Trunc | Opcode::PtrToInt | Opcode::IntToPtr | Opcode::AddrSpaceCast | Opcode::Freeze => true,
                Opcode::ZExt => self.is_clean(inst.args[0]),
                _ => false,
            };
            // A constant stands sign-extended, so it is no source for a wider or a narrower one.
            if !is_same || !is_word(inst.ty) || self.function.opcode(inst.args[0]) == Opcode::Const {
                return value;
            }
            value = inst.args[0];
        }
    }

    /// Whether its register has only zeros above its type.
    #[inline]
    pub(super) fn is_clean(&self, value: Value) -> bool {
        use Opcode::*;
        let inst = self.function.inst(value);
        match inst.opcode {
            Load => inst.ty != Type::I1,
            ZExt | ICmp | FCmp => true,
            And if self.function.as_signed(inst.args[1]).is_some_and(|mask| mask >= 0) => true,
            Add | Sub | Mul | And | Or | Xor | Shl | AShr | SExt | Select | Fshl | Fshr | ByteSwap => {
                inst.ty == Type::I32
            }
            LShr => true,
            _ => false,
        }
    }

    /// Asks that a value be computed.
    #[inline]
    pub(super) fn need(&mut self, value: Value) -> Virtual {
        self.tables.needed.insert(value);
        let inst = self.function.inst(value);
        if inst.opcode != Opcode::Result {
            return self.own(value);
        }
        self.tables.needed.insert(inst.args[0]);
        Virtual(self.results_of(inst.args[0]).0 + inst.immediate())
    }

    /// The first result of a call. The others follow it.
    pub(super) fn results_of(&mut self, call: Value) -> Virtual {
        if self.function.ty(call) != Type::TUPLE {
            return self.own(call);
        }
        *self.tables.tuples.entry(call).or_insert_with(|| {
            let first = Virtual::new(self.code.is_float.len());
            self.function
                .callee(call)
                .signature
                .result_types()
                .for_each(|ty| _ = self.code.is_float.push(ty.is_float()));
            first
        })
    }

    pub(super) fn number(&mut self, number: i64) -> Operand {
        i32::try_from(number).map_or_else(|_| Operand::Large(self.code.constants.push(number as u128)), Operand::Small)
    }

    pub(super) fn pooled(&mut self, bits: u128) -> Operand {
        let address = self.constant_address(bits);
        self.memory(address)
    }

    fn constant_address(&mut self, bits: u128) -> Address {
        let recent = self.code.constants.iter().rev().take(16).find(|known| *known.1 == bits).map(|known| known.0);
        Address::of(Base::Image(Anchor::Constant(recent.unwrap_or_else(|| self.code.constants.push(bits)))))
    }

    #[inline]
    pub(super) fn memory(&mut self, address: Address) -> Operand {
        Operand::Memory(self.code.addresses.push(address))
    }

    /// A value in a register.
    #[inline]
    pub(super) fn register(&mut self, value: Value) -> Virtual {
        let operand = self.operand(value);
        self.in_register(operand, self.function.ty(value).is_float())
    }

    #[inline]
    pub(super) fn in_register(&mut self, operand: Operand, is_float: bool) -> Virtual {
        operand.as_virtual().unwrap_or_else(|| {
            let result = self.code.is_float.push(is_float);
            self.push(Op::Move, 8, result, operand, Operand::None);
            result
        })
    }

    /// An integer in a register, or a small one.
    #[inline]
    pub(super) fn simple(&mut self, value: Value) -> Operand {
        let operand = self.operand(value);
        self.simplified(operand)
    }

    #[inline]
    pub(super) fn simplified(&mut self, operand: Operand) -> Operand {
        if let Operand::Small(_) = operand { operand } else { self.in_register(operand, false).into() }
    }

    /// The memory that a value is loaded from, if the instruction at hand may read that for itself.
    #[inline]
    pub(super) fn folded_load(&mut self, value: Value) -> Option<Operand> {
        let address = self.is_foldable_load(value).then(|| self.address(self.function.operand(value, 0)))?;
        Some(self.memory(address))
    }

    #[inline]
    pub(super) fn is_foldable_load(&self, value: Value) -> bool {
        let inst = self.function.inst(value);
        inst.opcode == Opcode::Load
            && self.tables.uses[value] == 1
            && self.tables.epochs[value] == self.tables.epochs[self.at]
            && inst.access().is_plain()
            && inst.ty != Type::I1
    }

    /// The second operand of arithmetic.
    #[inline]
    pub(super) fn simple_or_memory(&mut self, value: Value) -> Operand {
        let is_full = matches!(self.function.ty(value).bits(), 32 | 64);
        is_full.then(|| self.folded_load(value)).flatten().unwrap_or_else(|| self.simple(value))
    }

    /// Whether a value has this opcode, and nothing is lost if its one user computes it too.
    #[inline]
    pub(super) fn is_part(&self, value: Value, opcode: Opcode) -> bool {
        self.function.opcode(value) == opcode && self.tables.uses[value] == 1 && self.is_near(value)
    }

    #[inline]
    pub(super) fn is_near(&self, value: Value) -> bool {
        self.function.block_of(value) == Some(self.block)
    }

    /// An integer that is extended to so many bytes, in a register or small.
    pub(super) fn extended(&mut self, value: Value, extension: Extension, size: u8) -> Operand {
        let ty = self.function.ty(value);
        if ty.bits() >= 8 * u32::from(size) || (extension == Extension::Zero && self.is_clean(value)) {
            return self.simple(value);
        } else if let Some(bits) = self.function.as_constant(value) {
            let number = self.number(if extension == Extension::Sign { ty.signed(bits) as i64 } else { bits as i64 });
            return self.simplified(number);
        }
        let result = self.code.is_float.push(false);
        self.extend(result, value, extension, size);
        result.into()
    }

    pub(super) fn extend(&mut self, result: Virtual, value: Value, extension: Extension, size: u8) {
        let ty = self.function.ty(value);
        if matches!(ty.bits(), 8 | 16 | 32) {
            let source = self.folded_load(value).unwrap_or_else(|| self.register(value).into());
            let op = if extension == Extension::Sign { Op::SignExtend(size) } else { Op::ZeroExtend };
            return self.push(op, exact_size(ty), result, source, Operand::None);
        }
        let (source, spare) = (self.register(value).into(), Operand::Small(8 * i32::from(size) - ty.bits() as i32));
        if extension == Extension::Zero {
            let mask = self.number(ty.mask() as i64);
            let mask = self.simplified(mask);
            self.push(Op::Arithmetic(Arithmetic::And), working_size(ty), result, source, mask);
        } else if ty == Type::I1 && self.is_clean(value) {
            self.push(crate::machine::NEGATE, size, result, source, Operand::None);
        } else {
            let high = self.compute(Op::Shift(Shift::Left), size, source, spare);
            self.push(Op::Shift(Shift::RightSigned), size, result, high, spare);
        }
    }

    pub(super) fn slot(&mut self, layout: Layout) -> Slot {
        self.code.slots.push(layout)
    }

    /// Room for a value of any type. Each lane has a power of two bytes, and sixteen may be read in any case.
    pub(super) fn temporary(&mut self, ty: Type) -> Slot {
        self.slot(Layout { size: u64::from(bytes_held(ty)).next_multiple_of(16), align: 16 })
    }

    /// Where a value that fits no register lies. A packed one is put there first.
    pub(super) fn home(&mut self, value: Value) -> Address {
        match self.function.as_constant(value) {
            Some(bits) => self.constant_address(bits),
            None => {
                let own = self.need(value);
                let home = self.home_of(own, self.function.ty(value));
                if self.is_packed(value) {
                    self.store_packed(home, value);
                }
                home
            }
        }
    }

    pub(super) fn home_of(&mut self, own: Virtual, ty: Type) -> Address {
        let slot = self.tables.homes.get(&own).copied().unwrap_or_else(|| self.temporary(ty));
        Address::of(Base::Slot(*self.tables.homes.entry(own).or_insert(slot)))
    }
}
