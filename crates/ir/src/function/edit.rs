//! Changes to a function: single instructions, then edges and blocks. New code comes from the [`Builder`].
//!
//! [`Builder`]: crate::Builder

use std::hash::BuildHasher;
use std::sync::Arc;

use raddle_base::{Id, View};
use rustc_hash::FxBuildHasher;

use super::{Ends, Function, Link};
use crate::{Access, Block, Callee, CalleeId, Flags, Inst, Opcode, OpcodeSet, Origin, Shape, Type, Value};

impl Function {
    /// Makes room for `more` values.
    pub fn reserve(&mut self, more: usize) {
        self.insts.reserve(more);
        self.opcodes.reserve(more);
        self.links.reserve(more);
        self.origins.reserve(more);
    }

    /// Adds an instruction as it is, and in no block yet.
    #[inline]
    pub fn push(&mut self, inst: Inst, origin: Origin) -> Value {
        self.opcodes.push(inst.opcode as u8);
        self.links.push(Link::NOWHERE);
        self.origins.push(origin);
        self.insts.push(inst)
    }

    /// A stand-in for a value that is not known yet. [`Self::replace`] it when it is.
    pub fn placeholder(&mut self, ty: Type, origin: Origin) -> Value {
        self.push(Inst::new(Opcode::Placeholder, ty, []), origin)
    }

    /// An instruction of [`Shape::List`], with its operands stored in the pool.
    pub fn list(&mut self, opcode: Opcode, ty: Type, operands: impl IntoIterator<Item = Value>) -> Inst {
        let start = self.operand_pool.len();
        self.operand_pool.extend(operands);
        Inst::new(opcode, ty, [Value::new(start), Value::new(self.operand_pool.len() - start)])
    }

    /// Gives a terminator or a phi its blocks.
    pub fn with_targets(&mut self, inst: Inst, targets: impl IntoIterator<Item = Block>) -> Inst {
        let start = self.block_pool.len() as u32;
        self.block_pool.extend(targets);
        inst.with_immediate(start)
    }

    /// The id of `callee` in this function.
    pub fn intern_callee(&mut self, callee: &Arc<Callee>) -> CalleeId {
        // Most functions have few callees, and readers share them, so a look at the pointers saves hashing names.
        if let Some((id, _)) = self.callees.iter().rev().take(16).find(|(_, known)| Arc::ptr_eq(known, callee)) {
            return id;
        }
        let hash = |Callee { target, signature, .. }: &Callee| {
            // The rest seldom tells two apart, and is slow to hash.
            FxBuildHasher
                .hash_one((target, signature.param_types().fold(0, |all, ty| (all ^ ty.bits()).rotate_left(5))))
        };
        if let Some(&id) = self.callee_index.find(hash(callee), |&id| self.callees[id] == *callee) {
            return id;
        }
        let id = self.callees.push(callee.clone());
        self.callee_index.insert_unique(hash(callee), id, |&id| hash(&self.callees[id]));
        id
    }

    /// Turns `value` into another instruction, where it stands.
    #[inline]
    pub fn set_inst(&mut self, value: Value, inst: Inst) {
        self.rewrites += 1;
        self.overwrite(value, inst);
    }

    #[inline]
    fn overwrite(&mut self, value: Value, inst: Inst) {
        self.insts[value] = inst;
        self.opcodes[value.index()] = inst.opcode as u8;
        self.unchanged.remove(value);
    }

    /// Changes the flags of an instruction.
    #[inline]
    pub fn set_flags(&mut self, value: Value, flags: Flags) {
        self.rewrites += u64::from(self.insts[value].flags != flags);
        self.insts[value].flags = flags;
    }

    /// Changes the details of a memory operation.
    #[inline]
    pub fn set_access(&mut self, value: Value, access: Access) {
        self.overwrite(value, self.insts[value].with_immediate(access));
    }

    /// Changes where an instruction came from.
    pub fn set_origin(&mut self, value: Value, origin: Origin) {
        self.origins[value] = origin;
    }

    #[inline]
    pub(super) fn raw_operands_mut(&mut self, value: Value) -> &mut [Value] {
        let inst = &mut self.insts[value];
        match inst.opcode.shape() {
            Shape::List => &mut self.operand_pool[inst.args[0].index()..][..inst.args[1].index()],
            _ => &mut inst.args[..inst.opcode.arity()],
        }
    }

    /// Changes one operand.
    #[inline]
    pub fn set_operand(&mut self, value: Value, index: usize, operand: Value) {
        self.rewrites += 1;
        self.raw_operands_mut(value)[index] = operand;
        self.unchanged.remove(value);
    }

    /// Makes every use of `old` a use of `new`, and takes `old` out of its block. Takes constant time.
    ///
    /// A value that is replaced by itself can only be in a dead cycle, and becomes poison.
    #[inline]
    pub fn replace(&mut self, old: Value, new: Value) {
        let ty = self.ty(old);
        let new = self.resolve(new);
        let new = if new == old { self.poison(ty) } else { new };
        self.unlink(old);
        self.overwrite(old, Inst::new(Opcode::Forward, ty, [new]));
        self.has_forwards = true;
    }

    /// Removes an instruction that nothing uses, or that only code on its way out uses.
    #[inline]
    pub fn remove(&mut self, value: Value) {
        self.unlink(value);
        self.overwrite(value, Inst::new(Opcode::Removed, self.ty(value), []));
    }

    /// Rewrites the operands that name replaced values, so that reading them is free again.
    pub fn settle(&mut self) {
        if !self.has_forwards {
            return;
        }
        // Shortening the chains first keeps this linear. A chain mostly leads to earlier values.
        for value in &self.view(&const { OpcodeSet::of(&[Opcode::Forward]) }) {
            let (end, mut link) = (self.resolve(value), value);
            while link != end {
                link = std::mem::replace(&mut self.insts[link].args[0], end);
            }
        }
        for value in &self.view(&OpcodeSet::PLACED) {
            for index in 0..self.raw_operands(value).len() {
                let operand = self.raw_operands(value)[index];
                if self.opcodes[operand.index()] == Opcode::Forward as u8 {
                    self.set_operand(value, index, self.insts[operand].args[0]);
                }
            }
        }
    }

    /// Starts the clock of [`Self::has_changed`] afresh. Users of values that were just replaced still count.
    pub fn mark_unchanged(&mut self) {
        self.unchanged = View::full(self.value_count());
        self.settle();
    }

    /// Takes an instruction out of its block, to be placed again. A [`Walk`](super::Walk) may still pass through it.
    #[inline]
    pub fn unlink(&mut self, value: Value) {
        let Link { block, previous, next } = self.links[value];
        if block != Block::NONE {
            self.links[value].block = Block::NONE;
            self.join(block, previous, next);
        }
    }

    /// Makes `next` follow `previous`. Either may be none, for an end of the block.
    #[inline]
    fn join(&mut self, block: Block, previous: Value, next: Value) {
        match previous.some() {
            Some(previous) => self.links[previous].next = next,
            None => self.blocks[block].first = next,
        }
        match next.some() {
            Some(next) => self.links[next].previous = previous,
            None => self.blocks[block].last = previous,
        }
    }

    /// Places an instruction that stands nowhere: before `next` or, with none, at the end of `block`.
    #[inline]
    pub fn place(&mut self, value: Value, block: Block, next: Option<Value>) {
        let previous = next.map_or(self.blocks[block].last, |next| self.links[next].previous);
        self.links[value].block = block;
        self.join(block, previous, value);
        self.join(block, value, next.unwrap_or(Value::NONE));
    }

    /// Moves an instruction to stand just before `next`.
    pub fn move_before(&mut self, value: Value, next: Value) {
        self.unlink(value);
        self.place(value, self.links[next].block, Some(next));
    }

    /// Moves the stack slots to the start of the entry block, so that they stay in it when it is split.
    pub fn gather_slots(&mut self) {
        for slot in Vec::from_iter(&self.view(&const { OpcodeSet::of(&[Opcode::Alloca]) })).into_iter().rev() {
            if self.block_of(slot) == Some(Block::ENTRY) {
                self.unlink(slot);
                self.place(slot, Block::ENTRY, self.first(Block::ENTRY));
            }
        }
    }

    /// A new, empty block.
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(Ends::EMPTY)
    }

    /// Removes all the instructions of a block. The phis of its successors are the caller's concern.
    pub fn clear_block(&mut self, block: Block) {
        while let Some(value) = self.last(block) {
            self.remove(value);
        }
    }

    /// A new phi at the start of `block`, with no operands yet.
    pub fn add_phi(&mut self, block: Block, ty: Type, origin: Origin) -> Value {
        let phi = self.push(Inst::new(Opcode::Phi, ty, []), origin);
        self.place(phi, block, self.first(block));
        phi
    }

    /// Gives a phi all its operands: one for each distinct predecessor.
    pub fn set_incoming(&mut self, phi: Value, incoming: &[(Block, Value)]) {
        let inst = self.list(Opcode::Phi, self.ty(phi), incoming.iter().map(|pair| pair.1));
        let inst = self.with_targets(inst, incoming.iter().map(|pair| pair.0));
        self.set_inst(phi, inst);
    }

    /// Gives a phi one more operand, in amortized constant time.
    pub fn add_incoming(&mut self, phi: Value, predecessor: Block, value: Value) {
        let (start, len) = (self.insts[phi].args[0].index(), self.insts[phi].args[1].index());
        let targets = self.target_range(phi);
        // Spare room is marked as none. No list starts with that, so it cannot be a neighbour's.
        let has_room = len > 0
            && self.operand_pool.get(start + len) == Some(&Value::NONE)
            && self.block_pool.get(targets.end) == Some(&Block::NONE);
        if !has_room {
            self.insts[phi].args[0] = Value::new(self.operand_pool.len());
            self.insts[phi].args[2] = Value::new(self.block_pool.len());
            self.operand_pool.extend_from_within(start..start + len);
            self.operand_pool.extend(std::iter::repeat_n(Value::NONE, len + 1));
            self.block_pool.extend_from_within(targets);
            self.block_pool.extend(std::iter::repeat_n(Block::NONE, len + 1));
        }
        self.insts[phi].args[1].0 += 1;
        self.set_operand(phi, len, value);
        self.targets_mut(phi)[len] = predecessor;
    }

    /// The blocks that an instruction names, to change them. Phis are the caller's concern.
    #[inline]
    pub fn targets_mut(&mut self, value: Value) -> &mut [Block] {
        let range = self.target_range(value);
        &mut self.block_pool[range]
    }

    /// Drops from the phis of `block` the operands whose predecessor `keep` rejects.
    pub fn retain_predecessors(&mut self, block: Block, keep: impl Fn(Block) -> bool) {
        let mut walk = self.walk(block);
        while let Some(phi) = walk.next_phi(self) {
            let mut kept = 0;
            for index in 0..self.targets(phi).len() {
                let (predecessor, value) = (self.targets(phi)[index], self.raw_operands(phi)[index]);
                if keep(predecessor) {
                    self.targets_mut(phi)[kept] = predecessor;
                    self.raw_operands_mut(phi)[kept] = value;
                    kept += 1;
                }
            }
            if kept != self.targets(phi).len() {
                self.insts[phi].args[1] = Value::new(kept);
                self.unchanged.remove(phi);
            }
        }
    }

    /// Drops one predecessor from the phis of `block`. The last takes its place.
    pub fn remove_predecessor(&mut self, block: Block, predecessor: Block) {
        let mut walk = self.walk(block);
        while let Some(phi) = walk.next_phi(self) {
            if let Some(index) = self.find_predecessor(phi, predecessor) {
                let last = self.targets(phi).len() - 1;
                self.targets_mut(phi).swap(index, last);
                self.raw_operands_mut(phi).swap(index, last);
                self.insts[phi].args[1] = Value::new(last);
                self.unchanged.remove(phi);
            }
        }
    }

    /// Tells the phis of `block` that what came from `old` now comes from `new`.
    pub fn rename_predecessor(&mut self, block: Block, old: Block, new: Block) {
        let mut walk = self.walk(block);
        while let Some(phi) = walk.next_phi(self) {
            if let Some(index) = self.find_predecessor(phi, old) {
                self.targets_mut(phi)[index] = new;
            }
        }
    }

    /// Passes take a wide phi's predecessors in order, one way or the other, so the search spreads from the last find.
    fn find_predecessor(&mut self, phi: Value, predecessor: Block) -> Option<usize> {
        const WIDE: usize = 32;
        let targets = self.targets(phi);
        if targets.len() < WIDE {
            return targets.iter().position(|&target| target == predecessor);
        }
        let start = self.last_found.min(targets.len());
        let mut outwards = (0..=targets.len()).flat_map(|distance| [start + distance, start.wrapping_sub(distance)]);
        self.last_found = outwards.find(|&index| targets.get(index) == Some(&predecessor))?;
        Some(self.last_found)
    }

    /// Moves `first` and all that follows it to the end of `to`, and tells the successors' phis.
    pub fn move_tail(&mut self, first: Value, to: Block) {
        let Link { block: from, previous, .. } = self.links[first];
        let last = self.blocks[from].last;
        self.join(from, previous, Value::NONE);
        self.join(to, self.blocks[to].last, first);
        self.blocks[to].last = last;
        let mut value = first;
        while value != Value::NONE {
            self.links[value].block = to;
            value = self.links[value].next;
        }
        for index in 0..self.successors(to).len() {
            self.rename_predecessor(self.successors(to)[index], from, to);
        }
    }

    /// Moves `first` and all that follows it to a new block. The old block is left without a terminator.
    ///
    /// It takes time for each moved instruction: to split one block many times, go from its end to its start.
    pub fn split_before(&mut self, first: Value) -> Block {
        let block = self.add_block();
        self.move_tail(first, block);
        block
    }
}
