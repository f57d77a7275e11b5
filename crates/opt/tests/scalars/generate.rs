//! Random functions of integers. Each has few opcodes and few constants, which makes the chains that rules look for.

use std::sync::Arc;

use fastrand::Rng;
use raddle_base::Table;
use raddle_ir::Opcode::*;
use raddle_ir::cfg::{Cfg, Dominators};
use raddle_ir::{Block, Builder, Flags, Function, Inst, IntPredicate, Opcode, Origin, Signature, Type, Value};

const OPERATIONS: [Opcode; 40] = [
    Add, Add, Add, Add, Sub, Sub, Sub, Mul, Mul, UDiv, SDiv, URem, SRem, And, And, And, Or, Or, Or, Xor, Xor, Shl, Shl,
    LShr, AShr, UMin, UMax, SMin, SMax, SMulHigh, ICmp, ICmp, ICmp, ICmp, Select, Select, Select, ZExt, ZExt, SExt,
];

/// The successors of each block. The last returns.
const GRAPHS: [&[&[u32]]; 10] = [
    &[&[]],
    &[&[]],
    &[&[]],
    &[&[]],
    &[&[1, 2], &[3], &[3], &[]],
    &[&[1, 3], &[2, 3], &[3], &[]],
    &[&[1], &[1, 2], &[]],
    &[&[1], &[2, 3], &[1], &[]],
    &[&[1], &[2], &[2, 3], &[1, 4], &[]],
    &[&[1, 2], &[2, 3], &[1, 3], &[]],
];

/// An integer near zero, or near where some width wraps.
pub fn near_edge(random: &mut Rng) -> u128 {
    let edge = [0, 0, 0, 1 << 7, 1 << 31, 1 << 32, 1 << 63, random.u128(..)][random.usize(..8)];
    let edge = if random.bool() { edge } else { edge.wrapping_neg() };
    edge.wrapping_add((random.i128(-40..40) >> random.u32(..6)) as u128)
}

/// A function of two of the later `types`, which returns two of the last.
pub fn function(random: &mut Rng, types: &[Type; 4]) -> Function {
    let params = [types[2], if types[3] == Type::I64 { types[random.usize(2..4)] } else { types[2] }];
    let mut function = Function::new(Arc::new(Signature::of(&params, &[types[3]; 2])));
    let graph = Vec::from_iter(
        GRAPHS[random.usize(..GRAPHS.len())].iter().map(|it| Vec::from_iter(it.iter().map(|&n| Block(n)))),
    );
    graph[1..].iter().for_each(|_| _ = function.add_block());
    let cfg = Cfg::of_graph(graph.len(), |block| &graph[block.0 as usize]);
    let dominators = Dominators::new(&cfg);
    let mut maker = Maker {
        operations: [(); 4].map(|()| OPERATIONS[random.usize(..OPERATIONS.len())]),
        numbers: [random.u128(..9), near_edge(random)],
        values: function.params().collect(),
        builder: Builder::at_end(&mut function, Block::ENTRY, Origin::NONE),
        random,
        types,
    };
    let (mut at_end, mut phis) = (Table::filled(graph.len(), Vec::new()), Vec::new());
    for &block in dominators.preorder() {
        dominators.parent(block).into_iter().for_each(|parent| maker.values.clone_from(&at_end[parent]));
        maker.builder.go_to_end(block);
        for _ in 0..if cfg.predecessors(block).len() > 1 { maker.random.u8(..3) } else { 0 } {
            let ty = maker.builder.ty(maker.values[maker.random.usize(..maker.values.len())]);
            phis.push((maker.builder.add_phi(block, ty, Origin::NONE), block));
            maker.values.extend(phis.last().map(|phi| phi.0));
        }
        for _ in 0..if graph.len() == 1 { maker.random.u8(2..8) } else { maker.random.u8(..4) } {
            maker.step();
        }
        maker.end(&graph[block.0 as usize]);
        at_end[block] = maker.values.clone();
    }
    for (phi, block) in phis {
        for &from in cfg.predecessors(block) {
            maker.values.clone_from(&at_end[from]);
            let operand = maker.pick(maker.builder.ty(phi));
            maker.builder.add_incoming(phi, from, operand);
        }
    }
    function
}

struct Maker<'a> {
    builder: Builder<'a>,
    random: &'a mut Rng,
    types: &'a [Type; 4],
    operations: [Opcode; 4],
    numbers: [u128; 2],
    /// Those that dominate the place.
    values: Vec<Value>,
}

impl Maker<'_> {
    fn recent(&mut self, values: &[Value]) -> Value {
        values[values.len() - 1 - self.random.usize(..values.len()).min(self.random.usize(..5))]
    }

    fn pick(&mut self, ty: Type) -> Value {
        let candidates = Vec::from_iter(self.values.iter().copied().filter(|&value| self.builder.ty(value) == ty));
        if !candidates.is_empty() && self.random.u8(..8) < if ty == Type::I1 { 7 } else { 4 } {
            return self.recent(&candidates);
        }
        let ([small, large], half) = (self.numbers, (ty.bits() / 2).into());
        let constants =
            [small, small, small + 1, large, 0, 0, 1, u128::MAX, ty.sign_bit(), half, (ty.bits() - 1).into()];
        self.builder.constant(ty, constants[self.random.usize(..constants.len())])
    }

    fn step(&mut self) {
        let opcode = match self.random.u8(..6) {
            0 => [ICmp, ZExt, SExt][self.random.usize(..3)],
            _ => self.operations[self.random.usize(..4)],
        };
        let value = self.apply(opcode);
        self.values.push(value);
    }

    fn apply(&mut self, opcode: Opcode) -> Value {
        let mut candidates = self.values.clone();
        candidates.retain(|&value| self.builder.ty(value) != Type::I1 || self.random.bool() && opcode != ICmp);
        let first = self.recent(&candidates);
        let (ty, to) = (self.builder.ty(first), self.types[self.random.usize(..4).max(self.random.usize(..4))]);
        let mut pair = [first, self.pick(ty)];
        pair.rotate_left(usize::from(self.random.u8(..4) == 0));
        let inst = match opcode {
            ICmp => Inst::new(ICmp, Type::I1, pair).with_immediate(IntPredicate::ALL[self.random.usize(..10)]),
            Select => Inst::new(Select, ty, [self.condition(), pair[0], pair[1]]),
            ZExt | SExt if to == ty => return first,
            ZExt | SExt => Inst::new(if to.bits() < ty.bits() { Trunc } else { opcode }, to, [first]),
            _ => Inst::new(opcode, ty, pair),
        };
        let allowed: &[Flags] = match inst.opcode {
            Add | Sub | Mul | Shl => &[Flags::NSW, Flags::NUW],
            UDiv | SDiv | LShr | AShr => &[Flags::EXACT],
            Or => &[Flags::DISJOINT],
            ZExt => &[Flags::NON_NEGATIVE],
            _ => &[],
        };
        let flags = allowed.iter().fold(Flags::NONE, |flags, flag| flags | flag.when(self.random.u8(..3) == 0));
        self.builder.emit(inst.with_flags(flags))
    }

    fn condition(&mut self) -> Value {
        let [a, b] = [(); 2].map(|()| self.apply(ICmp));
        let (no, yes) = (self.builder.boolean(false), self.builder.boolean(true));
        let inst = match self.random.u8(..10) {
            0 => Inst::new(And, Type::I1, [a, b]),
            1 => Inst::new(Or, Type::I1, [a, b]),
            2 => Inst::new(Select, Type::I1, [a, b, no]),
            3 => Inst::new(Select, Type::I1, [a, yes, b]),
            4 => return self.pick(Type::I1),
            _ => return a,
        };
        self.builder.emit(inst)
    }

    fn end(&mut self, successors: &[Block]) {
        match *successors {
            [next] => self.builder.jump(next),
            [if_true, if_false] => {
                let condition = self.condition();
                self.builder.branch(condition, if_true, if_false)
            }
            _ => {
                let (last, wide) = (self.values[self.values.len() - 1], self.types[3]);
                let other = if self.random.bool() { last } else { self.recent(&self.values.clone()) };
                let results = [last, other].map(|value| match self.builder.ty(value) == wide {
                    true => value,
                    false => self.builder.emit(Inst::new(ZExt, wide, [value])),
                });
                self.builder.ret(&results)
            }
        };
    }
}
