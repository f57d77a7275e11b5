//! Stack slots. An `alloca` gets a fixed one wherever that is safe, even outside the entry block.

use raddle_base::{Result, View};
use raddle_ir::cfg::Cfg;
use raddle_ir::{Access, Block, Function, Inst, Layout, Opcode, Type, Value};

use super::{Lowered, Lowering};
use crate::constants::{Operand, Term};
use crate::types::Ty;

impl Lowering<'_> {
    /// `count` objects of type `ty`, or one.
    pub fn alloca(&mut self, ty: Ty, count: Option<Operand>, align: u32, pointer: Type) -> Result<Lowered> {
        let layout = self.scratch.tables.types.object_layout(ty, align)?;
        let count = count.filter(|count| count.term != Term::Bits(1)).map(|count| self.value(count)).transpose()?;
        if let Some(ty) = count.map(|count| self.builder.ty(count)).filter(|ty| !ty.is_int()) {
            refuse!("the count of an `alloca` must be an integer, and this is `{ty}`");
        }
        let known = count.map_or(Some(1), |count| self.builder.as_constant(count));
        let fixed = known.map(|count| layout.array(count.try_into().unwrap_or(u64::MAX)));
        let size = match fixed {
            Some(layout) if layout.size > Layout::MAX_SIZE => {
                refuse!("an `alloca` may not exceed {} bytes", Layout::MAX_SIZE)
            }
            Some(layout) if self.builder.block() == Block::ENTRY => {
                let slot = self.builder.alloca(pointer, layout);
                return Ok(self.lowered(slot));
            }
            Some(layout) => self.builder.constant(Type::I64, layout.size.into()),
            None => {
                let count = self.builder.resize(Opcode::ZExt, count.expect("no count is a known one"), Type::I64);
                self.builder.binary_constant(Opcode::Mul, count, layout.size.into())
            }
        };
        let inst = Inst::new(Opcode::DynamicAlloca, pointer, [size]).with_immediate(Access::aligned(layout.align));
        let slot = self.builder.emit(inst);
        self.scratch.late_slots.extend(fixed.map(|_| slot));
        Ok(self.lowered(slot))
    }

    /// Gives a fixed slot to each `alloca` of a constant size that runs at most once, or is done with before it runs
    /// again.
    pub(super) fn hoist_slots(&mut self) {
        if self.scratch.late_slots.is_empty() {
            return;
        }
        let cfg = Cfg::new(&self.builder);
        let (repeated, lasting) = (cfg.blocks_in_cycles(), lasting_pointers(&self.builder, &cfg));
        for &old in &self.scratch.late_slots {
            let inst = self.builder.inst(old);
            if let (Some(block), Some(size)) = (self.builder.block_of(old), self.builder.as_constant(inst.args[0]))
                && !(repeated.contains(block) && lasting.contains(old))
            {
                self.builder.origin = self.builder.origin(old);
                let new = self.builder.alloca(inst.ty, Layout { size: size as u64, align: inst.access().align() });
                self.builder.replace(old, new);
            }
        }
    }
}

/// The pointers that may outlive an iteration: they, or ones made from them, are handed on or cross a back edge.
fn lasting_pointers(function: &Function, cfg: &Cfg) -> View<Value> {
    use Opcode::*;
    let derives = |value| matches!(function.opcode(value), PtrAdd | AddrSpaceCast | Select | Phi);
    let mut pending = Vec::new();
    for &block in cfg.order() {
        for user in function.insts(block) {
            let is_passing = |index: usize| match function.opcode(user) {
                Phi => cfg.rank(function.targets(user)[index]) < cfg.rank(block),
                Store | MemSet => index == 0,
                opcode => derives(user) || matches!(opcode, Load | MemCpy | MemMove),
            };
            let operands = function.operands(user).enumerate();
            pending.extend(operands.filter(|&(index, _)| !is_passing(index)).map(|(_, operand)| operand));
        }
    }
    let mut lasting = View::empty(function.value_count());
    while let Some(value) = pending.pop() {
        if lasting.insert(value) && derives(value) {
            pending.extend(function.operands(value));
        }
    }
    lasting
}
