//! Addressing modes, and the ways to symbols.

use std::borrow::Cow;

use raddle_base::Id;
use raddle_ir::{Layout, Opcode, SymbolId, Value};

use super::{Selector, into, out_of};
use crate::Destination;
use crate::machine::{Action, Address, Anchor, Arithmetic, Base, Callee, Op, Operand, Reach, Virtual};
use crate::registers::{RAX, RDI};

/// The stack is aligned to this. A slot that needs more finds its place at run time.
pub const STACK_ALIGN: u32 = 16;
/// A few offsets below this may be added up, and to that of a slot or a symbol, with no overflow.
const MAX_OFFSET: u32 = 1 << 24;

impl Selector<'_> {
    /// The address that a pointer holds.
    #[inline]
    pub(super) fn address(&mut self, pointer: Value) -> Address {
        self.sum(pointer, false)
    }

    /// A pointer or an integer as an address. With `is_root`, its own operation is folded wherever it stands.
    pub(super) fn sum(&mut self, mut base: Value, is_root: bool) -> Address {
        let (mut index, mut offset) = (None, 0);
        for step in 0..4 {
            let inst = self.function.inst(base);
            if !matches!(inst.opcode, Opcode::PtrAdd | Opcode::Add) {
                break;
            }
            let [mut left, mut right, _] = inst.args;
            let is_own = is_root && step == 0;
            // Past a loop's step, to use the old value would keep it alive beside the new one.
            let is_step = self.function.opcode(left) == Opcode::Phi && self.tables.uses[base] > 1;
            if !is_own && is_step && self.function.operands(left).any(|operand| operand == base) {
                break;
            }
            let is_cheap = is_own || self.is_part(base, inst.opcode) || (!is_root && self.is_near(base));
            match self.small_offset(right) {
                Some(bytes) if is_cheap || inst.opcode == Opcode::PtrAdd => offset += bytes,
                None if is_cheap && index.is_none() && self.function.as_constant(right).is_none() => {
                    if inst.opcode == Opcode::Add && self.scaled(left).is_some() {
                        (left, right) = (right, left);
                    }
                    index = Some(right);
                }
                _ if is_own => index = Some(right),
                _ => break,
            }
            base = left;
        }
        let mut address = self.base(base, index.is_some());
        if let Some(index) = index {
            let (mut index, shift) = self.scaled(index).unwrap_or((index, 0));
            if self.is_part(index, Opcode::Add)
                && let Some(bytes) = self.small_offset(self.function.operand(index, 1))
            {
                (index, offset) = (self.function.operand(index, 0), offset + (bytes << shift));
            }
            (address.index, address.shift) = (self.register(index), shift);
        }
        address.plus(offset as u32)
    }

    fn small_offset(&self, value: Value) -> Option<i32> {
        self.function.as_signed(value).filter(|bytes| bytes.unsigned_abs() < MAX_OFFSET.into()).map(|it| it as i32)
    }

    /// A value as another, shifted by what an address can.
    #[inline]
    pub(super) fn scaled(&self, value: Value) -> Option<(Value, u8)> {
        let inst = self.function.inst(value);
        let shift = match (inst.opcode, matches!(inst.opcode, Opcode::Shl | Opcode::Mul).then(|| inst.args[1])?) {
            (Opcode::Shl, count) => self.function.as_constant(count)?,
            (_, factor) => self.function.as_constant(factor).filter(|it| it.is_power_of_two())?.ilog2().into(),
        };
        (shift <= 3).then_some((inst.args[0], shift as u8))
    }

    #[inline]
    fn base(&mut self, value: Value, has_index: bool) -> Address {
        if self.is_slot(value) {
            let (own, layout) = (Virtual::new(value.index()), self.function.slot_layout(value));
            let slot = *self.tables.homes.entry(own).or_insert_with(|| {
                let slot = self.code.slots.push(layout);
                self.code.variables.extend(self.function.variable_in(value).map(|location| (location, slot)));
                slot
            });
            return Address::of(Base::Slot(slot));
        }
        match self.operand(value) {
            Operand::Address(id) if !has_index => self.code.addresses[id],
            operand => Address::of(Base::Virtual(self.in_register(operand, false))),
        }
    }

    #[inline]
    fn is_slot(&self, value: Value) -> bool {
        self.function.opcode(value) == Opcode::Alloca && self.function.slot_layout(value).align <= STACK_ALIGN
    }

    /// Whether a pointer is at a fixed place in the frame.
    #[inline]
    pub(super) fn is_in_frame(&self, pointer: Value) -> bool {
        let (base, offset) = self.function.base_and_offset(pointer);
        self.is_slot(base) && offset.unsigned_abs() < MAX_OFFSET.into()
    }

    /// An alloca that needs more alignment than the stack has.
    pub(super) fn aligned_slot(&mut self, Layout { size, align }: Layout) {
        let slot = self.slot(Layout { size: size + u64::from(align - STACK_ALIGN), align: STACK_ALIGN });
        self.align_up(Address::of(Base::Slot(slot)), align);
    }

    /// Defines the value at hand as the first address from this one on with an alignment.
    pub(super) fn align_up(&mut self, address: Address, align: u32) {
        let last = Operand::Address(self.code.addresses.push(address.plus(align - 1)));
        let last = self.simplified(last);
        self.define(Op::Arithmetic(Arithmetic::And), 8, last, Operand::Small((align as i32).wrapping_neg()));
    }

    /// An `Address`.
    pub(super) fn symbol_operand(&mut self, value: Value) -> Operand {
        let (symbol, offset) = self.function.as_address(value).expect("the opcode says so");
        let start = if self.context.symbols[symbol].variable().is_some_and(|variable| variable.thread_local) {
            self.thread_local(symbol)
        } else if !self.context.near.contains(symbol) {
            let word = self.memory(anchored(symbol, Reach::Indirect));
            self.compute(Op::Move, 8, word, Operand::None)
        } else if offset.unsigned_abs() < MAX_OFFSET.into() {
            return Operand::Address(self.code.addresses.push(anchored(symbol, Reach::Direct).plus(offset as u32)));
        } else {
            Operand::Address(self.code.addresses.push(anchored(symbol, Reach::Direct)))
        };
        if offset == 0 {
            return start;
        }
        let offset = self.number(offset);
        let [start, offset] = [start, offset].map(|operand| self.simplified(operand));
        self.compute(Op::Arithmetic(Arithmetic::Add), 8, start, offset)
    }

    fn thread_local(&mut self, symbol: SymbolId) -> Operand {
        /// `mov rax, fs:0`.
        const THREAD_POINTER: &[u8] = &[0x64, 0x48, 0x8b, 0x04, 0x25, 0, 0, 0, 0];
        let (result, destination) = (self.code.is_float.push(false).into(), self.context.options.destination);
        let after = [out_of(RAX, result)];
        self.code.frame.makes_calls |= destination != Destination::Executable;
        match destination {
            Destination::Executable => {
                self.pin(&[], Action::Bytes(Cow::Borrowed(THREAD_POINTER)), &after, RAX.bit());
                let word = self.memory(anchored(symbol, Reach::ThreadOffset));
                let offset = self.compute(Op::Move, 8, word, Operand::None);
                return self.compute(Op::Arithmetic(Arithmetic::Add), 8, result, offset);
            }
            Destination::Library => self.pin(&[], Action::FindThreadLocal(symbol), &after, 0),
            // The symbol names what the compiler's run time makes each thread's copy from.
            Destination::Memory => {
                let word = self.memory(anchored(symbol, Reach::Indirect));
                self.pin(&[into(RDI, word)], Action::Call(Callee::Runtime("__emutls_get_address".into())), &after, 0);
            }
        }
        result
    }
}

fn anchored(symbol: SymbolId, reach: Reach) -> Address {
    Address::of(Base::Image(Anchor::Symbol(symbol, reach)))
}
