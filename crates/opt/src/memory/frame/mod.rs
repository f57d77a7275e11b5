//! `stack-coloring`: gives slots whose lives do not overlap the same memory, and [explains](explain) those that are left.
//!
//! A life is an interval of the dominator tree's preorder, from the first access to the last. A path can leave an
//! interval and come back only by an edge that leads backwards across one of its ends, so it is widened until no edge
//! does. Its start stays if the slot is *born* there: all of it is written, at a place that dominates its other accesses.

mod explain;

use raddle_analysis::{Base, Dominators, LinearAddress, MemoryLocation};
use raddle_base::{Result, Table, View};
use raddle_ir::{Access, Block, Function, Inlining, Opcode, OpcodeSet, ParamFlags, Symbols, Value};

use super::families::{self, Families, Traits};
use super::spans::Budget;
use crate::manager::pass::Context;

/// How many of the latest places a slot looks among for a free one.
const MAX_PLACES: usize = 32;

/// The times of a slot's accesses.
#[derive(Clone, Copy)]
struct Life {
    slot: Value,
    start: u32,
    end: u32,
    blocks: [Block; 2],
    /// How many of its first bytes the first block writes, before anything reads it.
    filled: u64,
    is_read: bool,
    escapes: bool,
}

/// An edge that leads backwards, as the times of its target's start and of its source's end.
type Cycle = (u32, u32);

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let slots = function.view(&const { OpcodeSet::of(&[Opcode::Alloca]) });
    if slots.count() < 2 && !context.wants_remarks() {
        return Ok(false);
    }
    let families = Families::new(function, context.symbols);
    if context.wants_remarks() && context.target.is_gpu() {
        explain::slots(function, context, &families);
    }
    let dominators = context.analysis::<Dominators>(function);
    let (mut lives, cycles) = survey(function, context.symbols, &families, &dominators);
    let (outermost, mut budget) = (outermost(&cycles), Budget::FULL);
    for life in &mut lives {
        let is_born =
            life.filled >= function.slot_layout(life.slot).size && dominators.dominates(life.blocks[0], life.blocks[1]);
        life.widen(is_born, &cycles, &outermost, &mut budget);
    }
    lives.sort_unstable_by_key(|life| (life.start, life.slot));

    let (mut places, mut shared) = (Vec::<Life>::new(), View::default());
    for life in lives {
        let size = function.slot_layout(life.slot).size;
        let is_free = |place: &&mut Life| place.end < life.start && function.ty(place.slot) == function.ty(life.slot);
        let free = places.iter_mut().rev().take(MAX_PLACES).filter(is_free);
        match free.min_by_key(|place| function.slot_layout(place.slot).size.abs_diff(size)) {
            Some(place) => {
                place.end = life.end;
                [place.slot, life.slot].into_iter().for_each(|slot| _ = shared.insert(families.head(slot)));
                place.slot = unite(function, place.slot, life.slot);
            }
            None => places.push(life),
        }
    }
    if shared.any() {
        drop_tags(function, &families, &shared);
    }
    Ok(shared.any())
}

/// The lives of the slots whose every access is in sight, and the cycles in order.
fn survey(
    function: &Function,
    symbols: &Symbols,
    families: &Families,
    dominators: &Dominators,
) -> (Vec<Life>, Vec<Cycle>) {
    let mut numbers = Table::filled(function.value_count(), u32::MAX);
    let mut starts = Table::filled(function.block_count(), u32::MAX);
    let (mut lives, mut cycles, mut time) = (Vec::new(), Vec::new(), 0);
    for &block in dominators.preorder() {
        starts[block] = time;
        for value in function.insts(block) {
            time += 1;
            if function.opcode(value) == Opcode::Alloca
                && !families.traits(value).intersects(Traits::MIXED | Traits::COMPARED)
            {
                numbers[families.head(value)] = lives.len() as u32;
                lives.push(Life {
                    slot: value,
                    start: 0,
                    end: 0,
                    blocks: [block; 2],
                    filled: 0,
                    is_read: false,
                    escapes: false,
                });
            }
            let is_access =
                |&(_, usage): &(Value, Traits)| usage.intersects(Traits::READ | Traits::WRITTEN | Traits::ESCAPES);
            // A copy reads through its second operand before it writes through its first.
            for (pointer, usage) in families::uses(function, value).filter(is_access).rev() {
                if let Some(life) = lives.get_mut(numbers[families.head(pointer)] as usize) {
                    life.escapes |= usage.contains(Traits::ESCAPES) && !is_lent(function, value, pointer, symbols);
                    life.note(function, value, usage, (block, time));
                }
            }
        }
        time += 1;
        cycles.extend(
            function.successors(block).iter().map(|&target| (starts[target], time)).filter(|cycle| cycle.0 < time),
        );
    }
    lives.retain(|life| life.start != 0 && !life.escapes);
    cycles.sort_unstable();
    (lives, cycles)
}

/// Whether `user` takes the pointer itself, and wherever it does so only borrows it.
fn is_lent(function: &Function, user: Value, pointer: Value, symbols: &Symbols) -> bool {
    let mut places = function.operands(user).enumerate().filter(|each| each.1 == pointer).peekable();
    let takes_address = function.operands(user).any(|operand| function.opcode(operand) == Opcode::PtrToInt);
    !takes_address && places.peek().is_some() && places.all(|(index, _)| only_borrows(function, user, index, symbols))
}

/// Whether `call` is done with this argument when it returns, and will not be inlined with tags of its own.
fn only_borrows(function: &Function, call: Value, index: usize, symbols: &Symbols) -> bool {
    let Some((symbol, info)) =
        function.direct_callee(call).and_then(|id| Some((&symbols[id], symbols[id].function()?)))
    else {
        return false;
    };
    let mut params = info.signature.numbered_params();
    let keeps_no_copy = params.any(|(first, param)| first == index && param.flags.contains(ParamFlags::NO_CAPTURE));
    symbol.name == "vprintf" || (keeps_no_copy && info.inlining == Inlining::Never)
}

/// The stretches of time that overlapping cycles cover together.
fn outermost(cycles: &[Cycle]) -> Vec<Cycle> {
    let mut merged = cycles.to_vec();
    merged.dedup_by(|next, last| {
        let overlaps = next.0 < last.1;
        last.1 = if overlaps { last.1.max(next.1) } else { last.1 };
        overlaps
    });
    merged
}

impl Life {
    fn note(&mut self, function: &Function, access: Value, usage: Traits, (block, time): (Block, u32)) {
        if self.start == 0 {
            (self.start, self.blocks[0]) = (time, block);
        }
        (self.end, self.blocks[1]) = (time, block);
        self.is_read |= usage != Traits::WRITTEN;
        if let Some(written) =
            MemoryLocation::written_by(function, access).filter(|_| !self.is_read && block == self.blocks[0])
            && let Some((offset, size)) = self.offset_of(function, &written).zip(written.size)
            && offset <= self.filled
        {
            self.filled = self.filled.max(offset.saturating_add(size));
        }
    }

    fn offset_of(&self, function: &Function, location: &MemoryLocation) -> Option<u64> {
        let LinearAddress { base, offset } = LinearAddress::of(function, location.pointer);
        (base == Base::Value(self.slot) && offset.terms.is_empty()).then(|| offset.constant.try_into().ok())?
    }

    fn widen(&mut self, is_born: bool, cycles: &[Cycle], outermost: &[Cycle], budget: &mut Budget) {
        let around = |time: u32| {
            outermost.get(outermost.partition_point(|cycle| cycle.1 <= time)).filter(|cycle| cycle.0 < time)
        };
        let latest = around(self.end).map_or(self.end, |cycle| cycle.1);
        if !is_born {
            (self.start, self.end) = (around(self.start).map_or(self.start, |cycle| cycle.0), latest);
            return;
        }
        budget.renew();
        for &(start, end) in &cycles[cycles.partition_point(|cycle| cycle.0 < self.start)..] {
            if start > self.end || self.end == latest {
                break;
            }
            self.end = if budget.step() { self.end.max(end) } else { latest.max(self.end) };
        }
    }
}

/// Makes two slots one, which is large enough for either and stands before all uses.
fn unite(function: &mut Function, a: Value, b: Value) -> Value {
    let (kept, other) = if function.slot_layout(a).size < function.slot_layout(b).size { (b, a) } else { (a, b) };
    let align = function.slot_layout(a).align.max(function.slot_layout(b).align);
    function.set_inst(kept, function.inst(kept).with_immediate(Access::aligned(align)));
    function.replace(other, kept);
    function.unlink(kept);
    function.place(kept, Block::ENTRY, function.first(Block::ENTRY));
    kept
}

/// Accesses of different types now meet in the same bytes.
fn drop_tags(function: &mut Function, families: &Families, shared: &View<Value>) {
    use Opcode::*;
    let accesses = const { OpcodeSet::of(&[Load, Store, MemCpy, MemMove, MemSet]) };
    for access in &function.view(&accesses) {
        if families::uses(function, access).any(|(pointer, _)| shared.contains(families.head(pointer))) {
            let inst = function.inst(access);
            function.set_inst(access, inst.with_immediate(inst.access().without_tag()));
        }
    }
}
