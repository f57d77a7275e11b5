//! Branches and switches, and the moves that phis turn into.
//!
//! The moves always stand before the branch, even on a critical edge: ptxas makes worse loops if an edge has a block of
//! its own. [`coalesce`](super::coalesce) keeps that right, and makes most of them needless.

use raddle_base::{Result, Table, bail};
use raddle_ir::{Block, Inst, Opcode, Value};

use super::Emitter;
use super::coalesce::Name;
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

    /// Gives each home its registers.
    pub fn reserve_homes(&mut self) {
        let homes = self.homes;
        self.home_registers = Table::filled(homes.leaders.len(), Operand::ZERO);
        for (name, &leader) in homes.leaders.iter() {
            if self.home_registers[leader] == Operand::ZERO {
                self.home_registers[leader] = self.fresh(homes.types[leader]);
            }
            self.home_registers[name] = self.home_registers[leader];
        }
    }

    /// The registers that a value must be computed into, if it has a home.
    #[inline]
    pub fn home(&self, value: Value) -> Option<Operand> {
        self.homes.name(value).map(|name| self.home_registers[name])
    }

    /// The value of a phi, at the start of its block.
    pub fn phi(&mut self, phi: Value, index: u32) -> Operand {
        let own = self.home(phi).expect("every phi has a home");
        self.copy_value(own, self.home_registers[Name(index)], self.function.ty(phi));
        own
    }

    /// Ends a block. `next` is the block that follows it in the text.
    pub fn terminator(&mut self, value: Value, inst: &Inst, next: Block) -> Result<()> {
        let function = self.function;
        for &(index, received) in &self.transfers[function.block_of(value).unwrap_or(Block::NONE)] {
            self.copy_value(self.home_registers[Name(index)], self.operand(received), function.ty(received));
        }
        match (inst.opcode, function.targets(value)) {
            (Opcode::Jump, &[to]) => self.jump(to, next),
            (Opcode::Branch, &[if_true, if_false]) => self.branch(inst.args[0], [if_true, if_false], next),
            (Opcode::Switch, _) => self.switch(value),
            (Opcode::Return, _) => return self.ret(value),
            // Without the `exit`, ptxas sees an edge to the next block, and may move where threads reconverge.
            (Opcode::Unreachable, _) => put!(self.text, "\ttrap;\n\texit;\n"),
            (opcode, _) => bail!(function.origin(value).position, "PTX has no `{}` of type {}", opcode.name(), inst.ty),
        }
        Ok(())
    }

    fn label_of(&mut self, block: Block) -> Label {
        self.labelled.insert(block);
        Label(block.0)
    }

    fn jump(&mut self, to: Block, next: Block) {
        if to != next {
            let label = self.label_of(to);
            statement!(self.text, "bra.uni ", label);
        }
    }

    /// The conditional branch is never to the next block, and is the one that leads back if there is one.
    fn branch(&mut self, condition: Value, targets: [Block; 2], next: Block) {
        let condition = self.in_register(self.operand(condition), Class::Predicate);
        let is_inverted = targets[0] == next || (targets[1] != next && self.plan.loop_headers.contains(targets[1]));
        let label = self.label_of(targets[usize::from(is_inverted)]);
        statement!(self.text, if is_inverted { "@!" } else { "@" }, condition, " bra ", label);
        self.jump(targets[usize::from(!is_inverted)], next);
    }

    fn switch(&mut self, switch: Value) {
        let function = self.function;
        let (value, targets) = (function.operand(switch, 0), function.targets(switch));
        let value = self.in_register(self.operand(value), Class::of(function.ty(value)));
        let default = self.label_of(targets[0]);
        let constants = function.operands(switch).skip(1).map(|case| function.as_signed(case).unwrap_or(0) as i64);
        let mut cases = Vec::from_iter(constants.zip(targets[1..].iter().map(|&to| self.label_of(to))));
        cases.retain(|&(_, label)| label != default);
        cases.sort_unstable_by_key(|&(constant, _)| constant);
        self.dispatch(value, &cases, default);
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
        let (first, last, bits) = (cases[0].0, cases[cases.len() - 1].0, value.class().ty().bits());
        let (distance, index, table) = (self.register(value.class()), self.register(Class::B32), self.label());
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
        statement!(self.text, "setp.", comparison, value.class().ty().bits(), " ", holds, ", ", value, ", ", constant);
        statement!(self.text, "@", holds, " bra ", label);
    }
}
