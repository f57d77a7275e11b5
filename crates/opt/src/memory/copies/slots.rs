//! Replaces a slot that starts as a copy with the memory that it is a copy of.
//!
//! The copy must fill the slot and dominate all its other accesses, and nobody may be able to tell the two addresses
//! apart. Then the two can be one if neither is written after the copy, or if the source is a slot that is never used
//! again.
//!
//! "After" is by the preorder of the dominator tree. A write that comes earlier in it is not dominated by the copy, so
//! even in a loop no path leads from it to an access of the slot but through the copy.

use raddle_analysis::{Base, Dominators, LinearAddress};
use raddle_base::{Table, View};
use raddle_ir::{Block, Builder, Flags, Function, Opcode, Symbols, Type, Value};

use super::BULK;
use crate::memory::alignment;
use crate::memory::families::{self, Families, Traits};

/// When a family is accessed. Instructions are numbered from 1.
#[derive(Clone, Copy)]
struct Life {
    first: u32,
    last: u32,
    last_write: u32,
    last_block: Block,
    /// The most alignment that an access claims.
    align: u32,
    /// Whether an access names the space, which ties it to the stack.
    names_space: bool,
}

struct Merger<'a> {
    symbols: &'a Symbols,
    dominators: &'a Dominators,
    families: Families,
    lives: Table<Value, Life>,
    /// The blocks from which a path may lead back to them or to an earlier one.
    repeating: View<Block>,
}

pub fn merge(function: &mut Function, symbols: &Symbols, dominators: &Dominators) -> bool {
    if !function.view(&BULK).iter().any(|copy| filled_slot(function, copy).is_some()) {
        return false;
    }
    let unused =
        Life { first: u32::MAX, last: 0, last_write: 0, last_block: Block::ENTRY, align: 1, names_space: false };
    let mut merger = Merger {
        symbols,
        dominators,
        families: Families::new(function, symbols),
        lives: Table::filled(function.value_count(), unused),
        repeating: repeating_blocks(function, dominators),
    };
    let accesses = merger.survey(function);
    let mut merged = View::default();
    for &(access, time, head) in &accesses {
        if let Some(slot) = filled_slot(function, access)
            && merger.merge(function, access, slot, time).is_some()
        {
            merged.insert(merger.families.head(slot));
        }
        // A copy may have changed the type of the bytes, so the types of accesses no longer tell them apart.
        if merged.contains(head) && function.block_of(access).is_some() {
            let inst = function.inst(access);
            function.set_inst(access, inst.with_immediate(inst.access().without_tag()));
        }
    }
    merged.any()
}

/// The slot that a plain copy writes all of.
fn filled_slot(function: &Function, copy: Value) -> Option<Value> {
    let is_copy = matches!(function.opcode(copy), Opcode::MemCpy | Opcode::MemMove);
    let slot = is_copy.then(|| function.operand(copy, 0)).filter(|&slot| function.opcode(slot) == Opcode::Alloca)?;
    let is_whole = function.as_constant(function.operand(copy, 2)) == Some(function.slot_layout(slot).size.into());
    (is_whole && function.inst(copy).access().is_plain()).then_some(slot)
}

fn repeating_blocks(function: &Function, dominators: &Dominators) -> View<Block> {
    let mut places = Table::filled(function.block_count(), 0);
    dominators.preorder().iter().enumerate().for_each(|(place, &block)| places[block] = place);
    let mut earliest_target = usize::MAX;
    View::from_iter(dominators.preorder().iter().copied().rev().filter(|&block| {
        earliest_target =
            function.successors(block).iter().map(|&target| places[target]).fold(earliest_target, usize::min);
        earliest_target <= places[block]
    }))
}

impl Merger<'_> {
    /// Finds the lives, and gives each access with its time and its family.
    fn survey(&mut self, function: &Function) -> Vec<(Value, u32, Value)> {
        let mut accesses = Vec::new();
        let in_order =
            self.dominators.preorder().iter().flat_map(|&block| function.insts(block).map(move |value| (block, value)));
        for ((block, value), time) in in_order.zip(1..) {
            let is_access = |&(_, usage): &(Value, Traits)| usage.intersects(Traits::READ | Traits::WRITTEN);
            for (pointer, usage) in families::uses(function, value).filter(is_access) {
                let (head, inst) = (self.families.head(pointer), function.inst(value));
                let life = &mut self.lives[head];
                (life.first, life.last, life.last_block) = (life.first.min(time), time, block);
                life.last_write = if usage.contains(Traits::WRITTEN) { time } else { life.last_write };
                life.names_space |= function.ty(pointer) != Type::PTR;
                if inst.opcode != Opcode::Intrinsic {
                    life.align = life.align.max(inst.access().align()).max(inst.access().source_align());
                    accesses.push((value, time, head));
                }
            }
        }
        accesses
    }

    fn merge(&mut self, function: &mut Function, copy: Value, slot: Value, time: u32) -> Option<()> {
        let (life, block) = (self.lives[self.families.head(slot)], function.block_of(copy)?);
        let source = LinearAddress::of(function, function.operand(copy, 1));
        let (layout, offset) = (alignment::object(function, self.symbols, source.base)?, source.offset.constant);
        let is_possible = !self.families.traits(slot).intersects(Traits::MIXED | Traits::COMPARED | Traits::ESCAPES)
            && life.first == time
            && self.dominators.dominates(block, life.last_block)
            && source.base != Base::Value(slot)
            && source.offset.terms.is_empty()
            && offset % i64::from(life.align) == 0;
        // Memory that is not ours can be neither written nor moved, and is in another space.
        let can_borrow = life.last_write == time && layout.align >= life.align && !life.names_space;
        let ty = function.ty(slot);
        let home = match source.base {
            _ if !is_possible => return None,
            Base::Symbol(id) => {
                let variable = self.symbols[id].variable()?;
                (variable.is_read_only() && can_borrow && ty == Type::PTR).then(|| function.address(ty, id, offset))?
            }
            Base::Value(base) if function.ty(base) != ty => return None,
            Base::Value(base) => {
                let (head, is_slot) = (self.families.head(base), function.opcode(base) == Opcode::Alloca);
                let own = self.lives[head];
                let is_shared = own.last_write < time && life.last_write == time;
                let is_moved = own.last == time && !self.repeating.contains(block);
                let is_one = if is_slot { is_shared || is_moved } else { is_shared && can_borrow && !own.names_space };
                if !is_one || self.families.traits(base).intersects(Traits::MIXED | Traits::ESCAPES) {
                    return None;
                }
                let last_write = if life.last_write == time { own.last_write } else { life.last_write };
                self.lives[head] = Life { last: own.last.max(life.last), last_write, ..own };
                pointer_into(function, base, offset, life.align.max(function.slot_layout(slot).align))
            }
        };
        function.remove(copy);
        function.replace(slot, home);
        Some(())
    }
}

/// A pointer into a slot or a parameter, at the very start of the function.
fn pointer_into(function: &mut Function, base: Value, offset: i64, align: u32) -> Value {
    let mut next = function.first(Block::ENTRY);
    if function.opcode(base) == Opcode::Alloca {
        alignment::raise(function, base, align);
        function.unlink(base);
        next = function.first(Block::ENTRY);
        function.place(base, Block::ENTRY, next);
    }
    Builder::before(function, next.expect("the entry block has a terminator")).offset(base, offset, Flags::INBOUNDS)
}
