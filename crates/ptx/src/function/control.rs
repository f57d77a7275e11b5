//! Branches and switches, and the moves that phis turn into.
//!
//! A phi's registers are written on each edge into its block. If the edge leads forward in reverse post-order, the
//! block does not dominate the branch, so its phis are not live there and the moves may stand before the branch, even
//! on a critical edge. If the edge leads back they may be live, so the moves stand on the edge itself, and those that
//! read a phi of the same block read it before any is written.

use raddle_base::{Result, bail};
use raddle_ir::{Block, Inst, Opcode, Value};
use smallvec::SmallVec;

use super::Emitter;
use super::operands::Operand;
use crate::registers::{Class, Register};
use crate::text::{List, Piece, Text, put, statement};

/// A switch with so many cases, or fewer, compares them one by one.
const LINEAR_CASES: usize = 3;
/// No jump table is longer, whatever density the user allows.
const MAX_TABLE: i128 = 1 << 16;

/// A label. A block's has the block's number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Label(pub u32);

impl Piece for Label {
    #[inline]
    fn write(self, text: &mut Text) {
        put!(*text, "$L__", self.0);
    }
}

impl Emitter<'_> {
    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    /// Ends a block. `next` is the block that follows it in the text.
    pub fn terminator(&mut self, value: Value, inst: &Inst, next: Block) -> Result<()> {
        let function = self.function;
        let from = function.block_of(value).unwrap_or(Block::NONE);
        match (inst.opcode, function.targets(value)) {
            (Opcode::Jump, &[to]) => self.jump(from, to, next),
            (Opcode::Branch, &[to, other]) if to == other => self.jump(from, to, next),
            (Opcode::Branch, &[if_true, if_false]) => self.branch(from, inst.args[0], [if_true, if_false], next),
            (Opcode::Switch, _) => self.switch(from, value, next),
            (Opcode::Return, _) => return self.ret(value),
            // Without the `exit`, ptxas sees an edge to the next block, and may move where threads reconverge.
            (Opcode::Unreachable, _) => put!(self.text, "\ttrap;\n\texit;\n"),
            (opcode, _) => bail!(function.origin(value).position, "PTX has no `{}` of type {}", opcode.name(), inst.ty),
        }
        Ok(())
    }

    fn jump(&mut self, from: Block, to: Block, next: Block) {
        self.moves(from, to);
        if to != next {
            self.labelled.insert(to);
            statement!(self.text, "bra.uni ", Label(to.0));
        }
    }

    fn branch(&mut self, from: Block, condition: Value, targets: [Block; 2], next: Block) {
        let condition = self.in_register(self.operand(condition), Class::Predicate);
        let on_edge = targets.map(|to| self.leads_back(from, to) && !self.plan.transfers(from, to).is_empty());
        // The branch goes to one target, and what follows it goes to the other.
        let taken = usize::from(if on_edge[0] == on_edge[1] { targets[0] == next } else { on_edge[0] });
        let (to, other, guard) = (targets[taken], targets[1 - taken], ["@", "@!"][taken]);
        if on_edge[taken] {
            let edge = self.label();
            statement!(self.text, guard, condition, " bra ", edge);
            self.jump(from, other, Block::NONE);
            put!(self.text, edge, ":\n");
            return self.jump(from, to, next);
        }
        self.moves(from, to);
        self.labelled.insert(to);
        statement!(self.text, guard, condition, " bra ", Label(to.0));
        self.jump(from, other, next);
    }

    fn leads_back(&self, from: Block, to: Block) -> bool {
        self.plan.ranks[to] <= self.plan.ranks[from]
    }

    /// Gives the phis of `to` their values, as if all at once.
    fn moves(&mut self, from: Block, to: Block) {
        let mut moves = SmallVec::<[(Register, Operand); 16]>::new();
        for transfer in self.plan.transfers(from, to) {
            let ty = self.function.ty(transfer.phi);
            match (self.operand(transfer.phi), self.operand(transfer.value)) {
                (phi, value) if phi == value => {}
                (Operand::Register(phi), value) => moves.push((phi, value)),
                (phi, value) => {
                    for ((phi, ty), (value, _)) in self.leaves(phi, ty).into_iter().zip(self.leaves(value, ty)) {
                        moves.extend((phi != value).then(|| (self.in_register(phi, Class::of(ty)), value)));
                    }
                }
            }
        }
        if moves.len() > 1 && self.leads_back(from, to) {
            moves.sort_unstable_by_key(|&(phi, _)| phi);
            for index in 0..moves.len() {
                if let Operand::Register(source) = moves[index].1
                    && moves[..index].binary_search_by_key(&source, |&(phi, _)| phi).is_ok()
                {
                    let saved = self.register(source.class);
                    self.copy(saved, moves[index].1);
                    moves[index].1 = Operand::Register(saved);
                }
            }
        }
        moves.into_iter().for_each(|(phi, value)| self.copy(phi, value));
    }

    fn switch(&mut self, from: Block, switch: Value, next: Block) {
        let function = self.function;
        let (value, targets) = (function.operand(switch, 0), function.targets(switch));
        let value = self.in_register(self.operand(value), Class::of(function.ty(value)));

        // An edge that has moves gets a label of its own.
        let mut edges = Vec::from_iter(targets.iter().copied().filter(|&to| !self.plan.transfers(from, to).is_empty()));
        edges.sort_unstable();
        edges.dedup();
        let first_edge = self.labels;
        self.labels += edges.len() as u32;
        let mut label_of = |to: Block| {
            self.labelled.insert(to);
            Label(edges.binary_search(&to).map_or(to.0, |index| first_edge + index as u32))
        };
        let default = label_of(targets[0]);
        let constants = function.operands(switch).skip(1).map(|case| function.as_signed(case).unwrap_or(0) as i64);
        let mut cases = Vec::from_iter(constants.zip(targets[1..].iter().map(|&to| label_of(to))));
        cases.retain(|&(_, label)| label != default);
        cases.sort_unstable_by_key(|&(constant, _)| constant);

        self.dispatch(value, &cases, default);
        for (index, &to) in edges.iter().enumerate() {
            put!(self.text, Label(first_edge + index as u32), ":\n");
            self.jump(from, to, if index + 1 == edges.len() { next } else { Block::NONE });
        }
    }

    /// A binary search for the case, with jump tables where cases are dense. Its depth is the logarithm of their number.
    fn dispatch(&mut self, value: Register, cases: &[(i64, Label)], default: Label) {
        if cases.len() <= LINEAR_CASES {
            cases.iter().for_each(|&(constant, label)| self.branch_if("eq.s", value, constant, label));
            return statement!(self.text, "bra.uni ", default);
        }
        let range = i128::from(cases[cases.len() - 1].0) - i128::from(cases[0].0) + 1;
        if range <= MAX_TABLE
            && cases.len() as i128 * 100 >= range * i128::from(self.context.options.jump_table_density)
        {
            return self.jump_table(value, cases, default);
        }
        let ((low, high), upper) = (cases.split_at(cases.len() / 2), self.label());
        self.branch_if("ge.s", value, high[0].0, upper);
        self.dispatch(value, low, default);
        put!(self.text, upper, ":\n");
        self.dispatch(value, high, default);
    }

    fn jump_table(&mut self, value: Register, cases: &[(i64, Label)], default: Label) {
        let (first, last, bits) = (cases[0].0, cases[cases.len() - 1].0, value.class.ty().bits());
        let (distance, index, table) = (self.register(value.class), self.register(Class::B32), self.label());
        statement!(self.text, "sub.s", bits, " ", distance, ", ", value, ", ", first);
        self.branch_if("gt.u", distance, last - first, default);
        statement!(self.text, "cvt.u32.u", bits, " ", index, ", ", distance);
        let mut cases = cases.iter().peekable();
        let labels =
            (first..=last).map(|constant| cases.next_if(|case| case.0 == constant).map_or(default, |case| case.1));
        put!(self.text, table, ": .branchtargets ", List(labels), ";\n");
        statement!(self.text, "brx.idx ", index, ", ", table);
    }

    fn branch_if(&mut self, comparison: &str, value: Register, constant: i64, label: Label) {
        let holds = self.register(Class::Predicate);
        statement!(self.text, "setp.", comparison, value.class.ty().bits(), " ", holds, ", ", value, ", ", constant);
        statement!(self.text, "@", holds, " bra ", label);
    }
}
