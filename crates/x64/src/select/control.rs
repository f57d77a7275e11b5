//! The ends of blocks, and the copies that phis become.

use raddle_base::{Result, View};
use raddle_ir::{Block, Inst, Opcode, Value};
use smallvec::SmallVec;

use super::{Selector, is_large};
use crate::machine::{self, Action, Address, Base, Label, Op, Operand, Transfer};

/// A block with more predecessors gets an index of them.
const FEW_PREDECESSORS: usize = 16;

impl Selector<'_> {
    pub(super) fn terminator(&mut self, inst: &Inst) -> Result<()> {
        let targets = self.function.targets(self.at);
        match inst.opcode {
            Opcode::Unreachable => self.pin(&[], Action::Trap, &[], 0),
            Opcode::Branch => {
                let condition = self.condition(inst.args[0]);
                let probability = self.code.blocks[Label(self.block.0)].probability;
                let [if_true, if_false] =
                    [self.edge(targets[0], probability), self.edge(targets[1], 1.0 - probability)];
                self.act(Op::Branch(condition), 0, Operand::Label(if_true), Operand::Label(if_false));
            }
            Opcode::Switch => self.switch(),
            _ => match (inst.opcode == Opcode::Return || self.estimate.is_some())
                .then(|| self.returned_from(self.block))
            {
                Some(Some(values)) => self.give_back(&values)?,
                _ => self.jump(targets[0]),
            },
        }
        for index in 0..self.tables.edges.len() {
            let (target, label) = self.tables.edges[index];
            self.start(label);
            self.jump(target);
        }
        self.tables.edges.clear();
        Ok(())
    }

    /// Leaves out a block that only returns, if all its predecessors do that for themselves.
    pub(super) fn still_reached(&self, order: &[Block]) -> Vec<Block> {
        let staying = order.iter().filter(|&&block| self.returned_from(block).is_none());
        let reached = View::from_iter(staying.flat_map(|&block| self.function.successors(block)).copied());
        order.iter().copied().filter(|&block| block == Block::ENTRY || reached.contains(block)).collect()
    }

    /// What a block returns, by itself or through a successor that does nothing else.
    pub(super) fn returned_from(&self, block: Block) -> Option<SmallVec<[Value; 2]>> {
        let (function, last) = (self.function, self.function.terminator(block));
        let next = match function.opcode(last) {
            Opcode::Return => return Some(function.operands(last).collect()),
            Opcode::Jump => function.targets(last)[0],
            _ => return None,
        };
        let end = function.insts(next).take(3).find(|&it| function.opcode(it) != Opcode::Phi)?;
        let value = |it| if function.block_of(it) == Some(next) { function.incoming_from(it, block) } else { Some(it) };
        let is_narrow = function.phis(next).all(|phi| function.targets(phi).len() <= 16 * FEW_PREDECESSORS);
        (function.opcode(end) == Opcode::Return && is_narrow).then(|| function.operands(end).map(value).collect())?
    }

    /// Where to go for a successor: to itself or, if it has phis, to a block that fills them. `share` is how likely
    /// that is.
    pub(super) fn edge(&mut self, target: Block, share: f32) -> Label {
        if self.function.phis(target).next().is_none() {
            return Label(target.0);
        }
        let label = self.new_block(share);
        self.tables.edges.push((target, label));
        label
    }

    /// A block that this share of the runs of the one at hand go through.
    pub(super) fn new_block(&mut self, share: f32) -> Label {
        let frequency = share * self.code.blocks[Label(self.block.0)].frequency;
        self.code.blocks.push(machine::Block { insts: 0..0, frequency, probability: 0.5 })
    }

    fn jump(&mut self, target: Block) {
        let (function, mut copies, mut large) = (self.function, SmallVec::<[_; 8]>::new(), Vec::new());
        // Before a jump back, the uses of its phis are yet to be seen.
        let is_known = self.tables.selected.contains(target) && target != self.block;
        let mut position = None;
        for phi in function.phis(target) {
            if is_known && !self.tables.needed.contains(phi) {
                continue;
            }
            let is_right = |&index: &usize| function.targets(phi).get(index) == Some(&self.block);
            let index = *position.insert(position.filter(is_right).unwrap_or_else(|| self.position_in(phi, target)));
            let (value, ty) = (function.operand(phi, index), function.ty(phi));
            if self.is_packed(phi) {
                let from = if function.is_undefined(value) { Operand::None } else { self.vector(value) };
                copies.push(Transfer { to: self.own_packed(phi).into(), from });
            } else if is_large(ty) {
                // All are read before any is written.
                let room = Address::of(Base::Slot(self.temporary(ty)));
                self.store(room, value);
                large.push((phi, room));
            } else if !function.is_undefined(value) {
                copies.push(Transfer { to: self.need(phi).into(), from: self.operand(value) });
            } else {
                copies.push(Transfer { to: self.need(phi).into(), from: Operand::None });
            }
        }
        for (phi, room) in large {
            let own = self.need(phi);
            self.load(own, function.ty(phi), room);
        }
        let copies = if copies.is_empty() { Operand::None } else { self.details(&copies, Action::Nothing, &[], 0) };
        self.act(Op::Jump, 0, Operand::Label(Label(target.0)), copies);
    }

    /// Which of a phi's operands comes from the block at hand.
    fn position_in(&mut self, phi: Value, target: Block) -> usize {
        let (predecessors, key) = (self.function.targets(phi), (self.block, target));
        if predecessors.len() > FEW_PREDECESSORS && !self.tables.positions.contains_key(&key) {
            self.tables.positions.extend(predecessors.iter().zip(0..).map(|(&from, index)| ((from, target), index)));
        }
        let known = self.tables.positions.get(&key).copied().filter(|&index| predecessors[index] == self.block);
        known.or_else(|| predecessors.iter().position(|&from| from == self.block)).expect("a predecessor")
    }
}
