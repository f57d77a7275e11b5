//! Fits instructions of three addresses, which may all be on the stack, to the machine's.

use super::Emitter;
use super::buffer::Target;
use super::encode::{Form, Memory, Place};
use crate::machine::{Action, Anchor, Arithmetic, Callee, Condition, Conversion, Inst, Op, Operand, Reach, Shift, Sse};
use crate::registers::{FLOAT_SCRATCH, RAX, RCX, RSP, Register, SCRATCH};

impl Emitter<'_> {
    /// Any but a jump.
    #[inline]
    pub(super) fn instruction(&mut self, inst: &Inst) {
        let size = inst.size;
        match inst.op {
            Op::Label | Op::Jump | Op::Branch(_) => {}
            Op::Move => {
                let (to, from) = (self.home(inst.result), self.place(inst.a));
                self.assign(to, from, size, if size > 8 { FLOAT_SCRATCH } else { SCRATCH });
            }
            Op::Packed(simd, byte) => self.packed(inst, simd, byte),
            Op::Store | Op::Update(_) => self.write_memory(inst),
            Op::Copy => {
                let source = if inst.b == Operand::None { Place::Number(0) } else { self.place(inst.b) };
                self.load(FLOAT_SCRATCH, source, 16);
                let target = self.place(inst.a);
                self.encode(Form::float(0x11, 16), FLOAT_SCRATCH, target);
            }
            Op::Compare | Op::Test | Op::TryAdd | Op::BitTest | Op::FloatCompare => self.compare(inst),
            Op::X87(bytes) if inst.a == Operand::None => self.buffer.extend(&bytes),
            Op::X87([opcode, digit]) => {
                let memory = self.place(inst.a);
                self.encode(Form::plain(opcode.into()), Register(digit), memory);
            }
            Op::Pinned => self.pinned(inst),
            Op::Dispatch => {
                let target = self.place(inst.a);
                self.encode(Form::plain(0xff), Register(4), target);
            }
            _ => {
                let home = self.home(inst.result);
                let spare = if self.code.is_float[inst.result] { FLOAT_SCRATCH } else { SCRATCH };
                let result = self.compute(inst, if let Place::Register(own) = home { own } else { spare });
                self.assign(home, result.into(), 8, SCRATCH);
            }
        }
    }

    /// Emits a sum or a difference so that it sets the flags, if all that the next instruction does is to set those.
    #[inline]
    pub(super) fn with_flags(&mut self, inst: &Inst, next: &Inst) -> bool {
        let ((Op::Arithmetic(operation @ Arithmetic::Add), Op::TryAdd)
        | (Op::Arithmetic(operation @ Arithmetic::Subtract), Op::Compare)) = (inst.op, next.op)
        else {
            return false;
        };
        let is_same = (inst.size, inst.a, inst.b) == (next.size, next.a, next.b);
        let (true, Operand::Virtual(_), Operand::Virtual(_)) = (is_same, inst.a, inst.b) else { return false };
        // The operands outlive the instruction, so neither has the result's register.
        let Place::Register(own) = self.home(inst.result) else { return false };
        let [a, b] = [inst.a, inst.b].map(|operand| self.place(operand));
        self.load(own, a, 8);
        self.arithmetic(operation, inst.size, own.into(), b);
        true
    }

    /// Leaves the result in `own` or in a scratch register, and says which.
    #[inline]
    fn compute(&mut self, inst: &Inst, own: Register) -> Register {
        let size = inst.size;
        if let Op::Set(condition) = inst.op {
            self.encode(Form::sized(0x0f91 + u16::from(condition.0), 1), RAX, own.into());
            self.encode(Form::sized(0x0fb7, 1), own, own.into());
            return own;
        }
        let a = self.place(inst.a);
        let form = match (inst.op, size) {
            (Op::ZeroExtend, 4) => Form::plain(0x8b),
            (Op::ZeroExtend, _) => Form::sized(0x0fb7, size).prefixed(0),
            (Op::SignExtend(_), 4) => Form::sized(0x63, 8),
            (Op::SignExtend(to), _) => Form::sized(0x0fbf, size).prefixed(0).wide_if(to == 8),
            (Op::Scan { is_highest }, _) => Form::sized(0x0fbc + u16::from(is_highest), size),
            (Op::FloatUnary(conversion, is_long), _) => {
                // These keep the rest of their target, and would wait for whatever wrote it last.
                if conversion != Conversion::ToInteger && a != own.into() {
                    self.load(own, Place::Number(0), 16);
                }
                Form::float(conversion as u8, size).wide_if(is_long)
            }
            (Op::Unary(digit), _) => {
                self.load(own, a, 8);
                self.encode(Form::sized(0xf7, size), Register(digit), own.into());
                return own;
            }
            (Op::ByteSwap, _) => {
                self.load(own, a, 8);
                self.encode_short(0x0fc8, size, own);
                return own;
            }
            (Op::Allocate, _) => {
                self.arithmetic(Arithmetic::Subtract, 8, RSP.into(), a);
                self.align_stack();
                self.load(own, Place::Address(Memory::At(RSP, None, self.frame.outgoing_size())), 8);
                return own;
            }
            _ => {
                let b = self.place(inst.b);
                return match inst.op {
                    Op::Shift(shift) => self.shift(shift, size, own, [a, b]),
                    Op::Select(condition) => self.select(condition, size, own, [a, b]),
                    Op::Float(operation) => self.float(operation, size, own, [a, b]),
                    op => self.integer(op, size, own, [a, b]),
                };
            }
        };
        self.encode(form, own, a);
        own
    }

    /// Arithmetic or a multiplication.
    #[inline]
    fn integer(&mut self, op: Op, size: u8, mut own: Register, [mut a, mut b]: [Place; 2]) -> Register {
        let is_subtraction = op == Op::Arithmetic(Arithmetic::Subtract);
        if !is_subtraction && (b == own.into() || matches!(a, Place::Number(_))) {
            (a, b) = (b, a);
        }
        match (op, a, b) {
            (Op::Arithmetic(Arithmetic::Add), Place::Register(base), Place::Register(index)) if base != own => {
                self.load(own, Place::Address(Memory::At(base, Some((index, 0)), 0)), size)
            }
            (Op::Arithmetic(Arithmetic::Add), Place::Register(base), Place::Number(number)) if base != own => {
                self.load(own, Place::Address(Memory::At(base, None, number as i32)), size)
            }
            (Op::Multiply, Place::Register(_) | Place::Memory(_), Place::Number(number)) => {
                self.encode_with(Form::sized(0x69, size), own, a, number, 4)
            }
            // To load the first operand would lose the second, so that comes first.
            _ if b.reads(own) && a != own.into() && !(is_subtraction && own != SCRATCH && !b.reads(SCRATCH)) => {
                own = if a.reads(own) { SCRATCH } else { own };
                self.load(own, b, size);
                if is_subtraction {
                    self.encode(Form::sized(0xf7, size), Register(3), own.into());
                }
                self.combine(if is_subtraction { Op::Arithmetic(Arithmetic::Add) } else { op }, size, own, a);
            }
            _ => {
                own = if b.reads(own) && a != own.into() { SCRATCH } else { own };
                self.load(own, a, size);
                self.combine(op, size, own, b);
            }
        }
        own
    }

    #[inline]
    fn combine(&mut self, op: Op, size: u8, own: Register, operand: Place) {
        match (op, operand) {
            (Op::Arithmetic(operation), _) => self.arithmetic(operation, size, own.into(), operand),
            (_, Place::Number(number)) => self.encode_with(Form::sized(0x69, size), own, own.into(), number, 4),
            _ => self.encode(Form::sized(0x0faf, size), own, operand),
        }
    }

    fn shift(&mut self, shift: Shift, size: u8, own: Register, [value, count]: [Place; 2]) -> Register {
        let digit = Register(shift as u8);
        if let Place::Number(count) = count {
            if let (Shift::Left, 1, Place::Register(base)) = (shift, count, value) {
                return self.integer(Op::Arithmetic(Arithmetic::Add), size, own, [base.into(); 2]);
            }
            self.load(own, value, size);
            self.encode_with(Form::sized(0xc1, size), digit, own.into(), count, 1);
            return own;
        }
        let own = if own == RCX || count == own.into() { SCRATCH } else { own };
        self.load(own, value, size);
        self.load(RCX, count, 4);
        self.encode(Form::sized(0xd3, size), digit, own.into());
        own
    }

    fn select(&mut self, condition: Condition, size: u8, own: Register, [a, b]: [Place; 2]) -> Register {
        let (condition, a, b) = if a == own.into() { (condition.inverse(), b, a) } else { (condition, a, b) };
        let a = if let Place::Number(_) = a { self.in_register(a, SCRATCH).into() } else { a };
        self.load(own, b, size);
        self.encode(Form::sized(0x0f40 + u16::from(condition.0), size), own, a);
        own
    }

    fn float(&mut self, operation: Sse, size: u8, own: Register, [a, b]: [Place; 2]) -> Register {
        let (a, b) = if operation.commutes() && b == own.into() { (b, a) } else { (a, b) };
        let own = if b == own.into() && a != b { FLOAT_SCRATCH } else { own };
        self.load(own, a, 8);
        self.encode(Form::float(operation as u8, size), own, b);
        own
    }

    #[inline]
    fn compare(&mut self, inst: &Inst) {
        let (mut a, mut b, size) = (self.place(inst.a), self.place(inst.b), inst.size);
        if inst.op == Op::FloatCompare {
            let a = self.in_register(a, FLOAT_SCRATCH);
            return self.encode(Form::plain(0x0f2e).prefixed(if size == 8 { 0x66 } else { 0 }), a, b);
        } else if inst.op == Op::TryAdd {
            self.load(SCRATCH, a, size);
            return self.arithmetic(Arithmetic::Add, size, SCRATCH.into(), b);
        } else if inst.op == Op::BitTest {
            let mask = self.in_register(a, SCRATCH);
            return self
                .with_register(b, mask.into(), |this, bit| this.encode(Form::sized(0x0fa3, size), bit, mask.into()));
        } else if let (Place::Memory(_), Place::Memory(_)) = (a, b) {
            let loaded = if b.reads(SCRATCH) { &mut b } else { &mut a };
            let form = if size < 4 { Form::sized(0x0fb7, size).prefixed(0) } else { Form::sized(0x8b, size) };
            self.encode(form, SCRATCH, std::mem::replace(loaded, SCRATCH.into()));
        }
        match (inst.op, a, b) {
            (Op::Compare, Place::Register(own), Place::Number(0)) => self.encode(Form::sized(0x85, size), own, a),
            (Op::Compare, ..) => self.arithmetic(Arithmetic::Compare, size, a, b),
            // Only equality is tested, so bytes that the mask clears need not be read.
            (_, _, Place::Number(mask)) => {
                let size = if (0..=0xff).contains(&mask) { 1 } else { size };
                self.encode_with(Form::sized(0xf7, size), RAX, a, mask, size.min(4))
            }
            (_, Place::Register(own), other) | (_, other, Place::Register(own)) => {
                self.encode(Form::sized(0x85, size), own, other)
            }
            _ => unreachable!("one is in a register"),
        }
    }

    /// A store or an update.
    #[inline]
    fn write_memory(&mut self, inst: &Inst) {
        let (target, value) = (self.place(inst.a), self.place(inst.b));
        let write = |this: &mut Self, value| match (inst.op, target) {
            (Op::Update(operation), _) => this.arithmetic(operation, inst.size, target, value),
            (_, Place::Memory(memory)) => this.store(memory, value, inst.size),
            _ => unreachable!("a store goes to memory"),
        };
        match value {
            Place::Memory(_) if inst.size > 8 || (inst.op == Op::Store && inst.size >= 4 && target.reads(SCRATCH)) => {
                self.load(FLOAT_SCRATCH, value, inst.size);
                write(self, FLOAT_SCRATCH.into());
            }
            Place::Memory(_) => self.with_register(value, target, |this, register| write(this, register.into())),
            _ => write(self, value),
        }
    }

    /// Has an operand in a register that `other` does not need. If none is free, one is borrowed.
    fn with_register(&mut self, operand: Place, other: Place, work: impl FnOnce(&mut Self, Register)) {
        if matches!(operand, Place::Register(_)) || !other.reads(SCRATCH) {
            let register = self.in_register(operand, SCRATCH);
            return work(self, register);
        }
        let borrowed = if other.reads(RAX) { RCX } else { RAX };
        self.load(FLOAT_SCRATCH, borrowed.into(), 8);
        self.load(borrowed, operand, 8);
        work(self, borrowed);
        self.load(borrowed, FLOAT_SCRATCH.into(), 8);
    }

    fn pinned(&mut self, inst: &Inst) {
        let (id, pinned) = self.code.details(inst).expect("it is pinned");
        let saves = self.assignment.saves.as_ref().map_or(&[][..], |saves| &saves[id]);
        saves.iter().for_each(|&(register, word, size)| self.store(self.frame.word(word), register.into(), size));
        self.transfer(self.code.transfers(&pinned.before));
        if matches!(pinned.action, Action::Call(_) | Action::TailCall(_) | Action::Return) {
            self.before_other_code();
        }
        match &pinned.action {
            Action::Nothing => {}
            Action::Bytes(bytes) => self.buffer.extend(bytes),
            Action::Enter(saved_arguments) => self.prologue(*saved_arguments),
            Action::Call(callee) => self.go_to(callee, 0xe8, 2),
            Action::TailCall(callee) => self.epilogue(|this| this.go_to(callee, 0xe9, 4)),
            Action::Return => self.epilogue(|this| this.buffer.extend(&[0xc3])),
            Action::Trap => self.buffer.extend(&[0x0f, 0x0b]),
            Action::FindThreadLocal(symbol) => {
                self.buffer.extend(&[0x66, 0x48, 0x8d, 0x3d]);
                self.buffer.refer(Target::Anchor(Anchor::Symbol(*symbol, Reach::ThreadIndex)), 0);
                self.buffer.extend(&[0x66, 0x66, 0x48]);
                self.go_to(&Callee::Runtime("__tls_get_addr".into()), 0xe8, 2);
            }
        }
        self.transfer(self.code.transfers(&pinned.after));
        saves
            .iter()
            .for_each(|&(register, word, size)| self.load(register, Place::Memory(self.frame.word(word)), size));
    }

    /// A call or a jump, by its opcode and by its extension of `FF`.
    fn go_to(&mut self, callee: &Callee, opcode: u8, digit: u8) {
        let target = match callee {
            Callee::Symbol(symbol) => Target::Anchor(Anchor::Symbol(*symbol, Reach::Call)),
            Callee::Runtime(name) => Target::Runtime(name.clone()),
            Callee::Indirect => return self.encode(Form::plain(0xff), Register(digit), SCRATCH.into()),
        };
        self.buffer.extend(&[opcode]);
        self.buffer.refer(target, 0);
    }
}
