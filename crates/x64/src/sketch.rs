//! Writes machine code for tests.

use raddle_ir::Value;

use crate::machine::{
    Action, Address, Arithmetic, Base, Block, Callee, Code, Condition, Inst, Label, Op, Operand, Pinned, Transfer,
    Virtual,
};
use crate::registers::{RAX, RDI, Register};

/// Each method adds to the last block. Values and labels go by their numbers.
pub struct Sketch(pub Code);

pub fn value(number: u32) -> Operand {
    Virtual(number).into()
}

impl Sketch {
    /// It has the entry block, and room for 32 integers.
    pub fn new() -> Self {
        let mut code = Code::default();
        code.is_float.reset(32, false);
        code.blocks.reset(8, Block { insts: 0..0, frequency: 1.0, probability: 0.5 });
        Self(code).label(0)
    }

    pub fn label(mut self, label: u32) -> Self {
        self.0.order.push(Label(label));
        self.0.blocks[Label(label)].insts.start = self.0.insts.len();
        self.act(Op::Label, Operand::Label(Label(label)), Operand::None)
    }

    pub fn define(mut self, result: u32, op: Op, a: Operand, b: Operand) -> Self {
        self.0.insts.push(Inst { op, size: 8, result: Virtual(result), a, b, source: Value(0) });
        self.0.blocks[*self.0.order.last().unwrap()].insts.end = self.0.insts.len();
        self
    }

    pub fn act(self, op: Op, a: Operand, b: Operand) -> Self {
        self.define(Virtual::NONE.0, op, a, b)
    }

    pub fn number(self, result: u32) -> Self {
        self.define(result, Op::Move, Operand::Small(1), Operand::None)
    }

    pub fn add(self, result: u32, a: u32, b: u32) -> Self {
        self.define(result, Op::Arithmetic(Arithmetic::Add), value(a), value(b))
    }

    pub fn load(mut self, result: u32, pointer: u32) -> Self {
        let address = self.0.addresses.push(Address::of(Base::Virtual(Virtual(pointer))));
        self.define(result, Op::Move, Operand::Memory(address), Operand::None)
    }

    pub fn call(self, result: u32, argument: u32) -> Self {
        let after = [Transfer { to: value(result), from: Operand::Register(RAX) }];
        self.pinned(RDI, argument, Action::Call(Callee::Runtime("f".into())), &after)
    }

    pub fn give_back(self, result: u32) -> Self {
        self.pinned(RAX, result, Action::Return, &[])
    }

    pub fn pinned(mut self, register: Register, input: u32, action: Action, after: &[Transfer]) -> Self {
        let details = self.details(&[Transfer { to: Operand::Register(register), from: value(input) }], action, after);
        self.act(Op::Pinned, details, Operand::None)
    }

    /// Each copy is a phi and what it gets.
    pub fn jump(mut self, label: u32, copies: &[[u32; 2]]) -> Self {
        let copies = Vec::from_iter(copies.iter().map(|&[to, from]| Transfer { to: value(to), from: value(from) }));
        let details = self.details(&copies, Action::Nothing, &[]);
        self.act(Op::Jump, Operand::Label(Label(label)), details)
    }

    pub fn branch(self, tested: u32, targets: [u32; 2]) -> Self {
        let [a, b] = targets.map(|label| Operand::Label(Label(label)));
        self.act(Op::Compare, value(tested), Operand::Small(0)).act(Op::Branch(Condition::EQUAL), a, b)
    }

    fn details(&mut self, before: &[Transfer], action: Action, after: &[Transfer]) -> Operand {
        let [before, after] = [before, after].map(|transfers| {
            let start = self.0.transfers.len() as u32;
            self.0.transfers.extend_from_slice(transfers);
            start..self.0.transfers.len() as u32
        });
        Operand::Pinned(self.0.pinned.push(Pinned { before, action, after, clobbers: 0 }))
    }
}
