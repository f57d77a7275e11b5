//! Loads, stores, copies and atomics, and the values that live in slots.

use raddle_base::Result;
use raddle_ir::{AtomicOperation, Inst, Opcode, Ordering, Properties, Type, Value};

use super::addresses::STACK_ALIGN;
use super::integers::{Rule, rule};
use super::operands::Extension;
use super::{Selector, exact_size, into, is_large};
use crate::abi::bytes_held;
use crate::legalize::is_word;
use crate::machine::{Action, Address, Arithmetic, Base, Callee, Op, Operand, Virtual};
use crate::registers::{RAX, RDI, RDX, RSI, SCRATCH};

/// A block of up to so many bytes is copied or filled with no call.
const MAX_UNROLLED: u32 = 128;
/// `lock or dword [rsp], 0`, which orders as `mfence` does and is faster.
const FENCE: [u8; 5] = [0xf0, 0x83, 0x0c, 0x24, 0];

impl Selector<'_> {
    #[inline]
    pub(super) fn access(&mut self, inst: &Inst) {
        let [first, second, _] = inst.args;
        let is_sequential = || inst.access().ordering() == Ordering::Sequential;
        match inst.opcode {
            Opcode::Load => {
                let (address, own) = (self.address(first), self.own(self.at));
                self.load(own, inst.ty, address);
            }
            Opcode::Store if self.updates(inst) => {}
            Opcode::Store => {
                let address = self.address(first);
                self.store(address, second);
                if is_sequential() {
                    self.fixed(&[], &FENCE, None, 0);
                }
            }
            Opcode::Fence if is_sequential() => self.fixed(&[], &FENCE, None, 0),
            Opcode::Fence => {}
            Opcode::Alloca => self.aligned_slot(self.function.slot_layout(self.at)),
            Opcode::DynamicAlloca => {
                let (size, align) = (self.simple(first), inst.access().align().max(STACK_ALIGN));
                let size = self.compute(Op::Arithmetic(Arithmetic::Add), 8, size, Operand::Small(align as i32 - 1));
                let size =
                    self.compute(Op::Arithmetic(Arithmetic::And), 8, size, Operand::Small(-(STACK_ALIGN as i32)));
                let lowest = self.compute(Op::Allocate, 8, size, Operand::None);
                let lowest = Address::of(Base::Virtual(self.in_register(lowest, false)));
                self.align_up(lowest, align);
                (self.code.frame.is_dynamic, self.code.frame.has_frame_pointer) = (true, true);
            }
            _ => self.atomic(inst),
        }
    }

    /// Defines a value of any type as the contents of memory.
    #[inline]
    pub(super) fn load(&mut self, own: Virtual, ty: Type, address: Address) {
        if is_large(ty) {
            let home = self.home_of(own, ty);
            return self.copy(home, address, bytes_held(ty));
        }
        let (memory, size) = (self.memory(address), exact_size(ty));
        match (size, ty.is_float()) {
            (4 | 8, _) => self.push(Op::Move, size, own, memory, Operand::None),
            (_, false) => self.push(Op::ZeroExtend, size, own, memory, Operand::None),
            (_, true) => {
                let bits = self.compute(Op::ZeroExtend, size, memory, Operand::None);
                self.push(Op::Move, 8, own, bits, Operand::None);
            }
        }
    }

    /// The reverse.
    #[inline]
    pub(super) fn store(&mut self, address: Address, value: Value) {
        let ty = self.function.ty(value);
        if self.is_packed(value) {
            return self.store_packed(address, value);
        } else if is_large(ty) {
            let home = self.home(value);
            return self.copy(address, home, bytes_held(ty));
        }
        let operand = match self.function.as_constant(value) {
            _ if is_word(ty) => self.extended(value, Extension::Zero, if ty == Type::I1 { 1 } else { 0 }),
            Some(bits) => {
                let number = self.number(ty.signed(bits) as i64);
                self.simplified(number)
            }
            None if ty.bits() == 16 => {
                let float = self.register(value).into();
                self.compute(Op::Move, 8, float, Operand::None)
            }
            None => self.register(value).into(),
        };
        let memory = self.memory(address);
        self.act(Op::Store, exact_size(ty), memory, operand);
    }

    /// Selects `*p = *p op x` as one instruction, if this store is that.
    #[inline]
    fn updates(&mut self, store: &Inst) -> bool {
        let [pointer, value, _] = store.args;
        let inst = self.function.inst(value);
        let Rule::Arithmetic(operation) = rule(inst.opcode) else { return false };
        let is_old = |it| self.is_foldable_load(it) && self.function.operand(it, 0) == pointer;
        let operand = match inst.args {
            _ if !self.is_part(value, inst.opcode) || !is_word(inst.ty) || !store.access().is_plain() => return false,
            [old, operand, _] if is_old(old) => operand,
            [operand, old, _] if is_old(old) && inst.opcode.is(Properties::COMMUTES) => operand,
            _ => return false,
        };
        let (address, operand) = (self.address(pointer), self.simple(operand));
        let memory = self.memory(address);
        self.act(Op::Update(operation), exact_size(inst.ty), memory, operand);
        true
    }

    /// With the pointer in the scratch register, and the operands in `rax` and `rdx`.
    fn atomic(&mut self, inst: &Inst) {
        let operands = self.function.operands(self.at).zip([SCRATCH, RAX, RDX]);
        let inputs = Vec::from_iter(operands.map(|(operand, register)| (register, self.operand(operand))));
        let (opcode, source): (&[u8], u8) = match (inst.opcode, inst.access().operation()) {
            (Opcode::CmpXchg, _) => (&[0x0f, 0xb0], RDX.0),
            (_, AtomicOperation::Add) => (&[0x0f, 0xc0], RAX.0),
            _ => (&[0x86], RAX.0),
        };
        let size = exact_size(inst.ty);
        let mut bytes = [&[0xf0, 0x66][..1 + usize::from(size == 2)], &[0x41 | size & 8], opcode].concat();
        *bytes.last_mut().expect("an opcode") += u8::from(size > 1);
        bytes.push(source << 3 | 3);
        self.fixed(&inputs, &bytes, Some(RAX), 0);
    }

    /// Vectors, and the same bits as another type.
    pub(super) fn rearrange(&mut self, inst: &Inst) {
        let (source, ty) = (self.function.operand(self.at, 0), inst.ty);
        let (from, own) = (self.function.ty(source), self.own(self.at));
        match inst.opcode {
            Opcode::BuildVector => {
                let (home, stride) = (self.home(self.at), u32::from(exact_size(from)));
                let lanes = self.function.operands(self.at).zip(0..);
                lanes.for_each(|(lane, number)| self.store(home.plus(number * stride), lane));
            }
            Opcode::ExtractElement if ty != Type::I1 && self.is_packed(source) => {
                let lane = self.shuffle(ty.vector(1), &[self.at]).expect("one lane is in order");
                self.define(Op::Move, 8, lane, Operand::None);
            }
            Opcode::ExtractElement => {
                let lane = self.function.as_constant(inst.args[1]).expect("it is legal") as u32 % from.lanes();
                let home = self.home(source);
                self.load(own, ty, home.plus(lane * u32::from(exact_size(ty))));
            }
            _ if is_large(ty) => {
                let home = self.home(self.at);
                self.store(home, source);
            }
            _ if is_large(from) => {
                let home = self.home(source);
                self.load(own, ty, home);
            }
            _ => {
                let operand = self.register(source).into();
                self.define(Op::Move, 8, operand, Operand::None);
            }
        }
    }

    /// A `Trunc` or a `ZExt` between integers of more than 64 bits.
    pub(super) fn resize_wide(&mut self, inst: &Inst) {
        let [to, from] = [self.at, inst.args[0]].map(|value| self.home(value));
        self.copy(to, from, 8);
        let [target, source] = [to, from].map(|home| self.memory(home.plus(8)));
        let mask = self.number((self.function.ty(inst.args[0]).mask() >> 64) as i64);
        let mask = self.simplified(mask);
        let high = self.compute(Op::Arithmetic(Arithmetic::And), 8, mask, source);
        self.act(Op::Store, 8, target, high);
    }

    /// A `MemCpy`, `MemMove` or `MemSet`.
    pub(super) fn block_operation(&mut self, inst: &Inst) -> Result<()> {
        let [to, from, length] = [0, 1, 2].map(|index| self.function.operand(self.at, index));
        let size = self.function.as_constant(length).filter(|&size| size <= MAX_UNROLLED.into()).map(|it| it as u32);
        match (inst.opcode, size, self.function.as_constant(from)) {
            (Opcode::MemCpy, Some(size), _) | (Opcode::MemMove, Some(size @ (0 | 1 | 2 | 4 | 8 | 16)), _) => {
                let [to, from] = [to, from].map(|pointer| self.address(pointer));
                self.copy(to, from, size);
            }
            (Opcode::MemSet, Some(size), Some(byte)) => {
                let (to, pattern) = (self.address(to), self.number((byte as u64 * (u64::MAX / 0xff)) as i64));
                let pattern = self.simplified(pattern);
                for (offset, piece) in pieces(size, if byte == 0 { 16 } else { 8 }) {
                    let (memory, is_wide) = (self.memory(to.plus(offset)), piece == 16);
                    let (op, operand) = if is_wide { (Op::Copy, Operand::None) } else { (Op::Store, pattern) };
                    self.act(op, piece, memory, operand);
                }
            }
            (opcode, ..) => self.runtime_call(opcode.name().into(), &[to, from, length])?,
        }
        Ok(())
    }

    /// The two places are the same, or apart.
    pub(super) fn copy(&mut self, to: Address, from: Address, size: u32) {
        if size > MAX_UNROLLED {
            let [to, from] = [to, from].map(|address| {
                let address = Operand::Address(self.code.addresses.push(address));
                self.simplified(address)
            });
            let before = [into(RDI, to), into(RSI, from), into(RDX, Operand::Small(size as i32))];
            self.code.frame.makes_calls = true;
            return self.pin(&before, Action::Call(Callee::Runtime("memcpy".into())), &[], 0);
        }
        for (offset, piece) in pieces(size, 16) {
            let [to, from] = [to, from].map(|address| self.memory(address.plus(offset)));
            if piece == 16 {
                self.act(Op::Copy, piece, to, from);
            } else {
                let bits = self.compute(if piece < 4 { Op::ZeroExtend } else { Op::Move }, piece, from, Operand::None);
                self.act(Op::Store, piece, to, bits);
            }
        }
    }
}

/// The offsets and sizes of accesses that cover so many bytes. The last may overlap the one before.
fn pieces(size: u32, widest: u32) -> impl Iterator<Item = (u32, u8)> {
    let at = move |offset: u32| {
        let rest = size.checked_sub(offset).filter(|&rest| rest > 0)?;
        let piece = if offset == 0 { 1 << rest.ilog2() } else { rest.next_power_of_two() }.min(widest);
        Some((offset.min(size - piece), piece as u8))
    };
    std::iter::successors(at(0), move |&(offset, piece)| at(offset + u32::from(piece)))
}
