//! Loop-invariant code motion: takes out of a loop what need not be done in each iteration.
//!
//! It [sinks](sink) what only code after the loop uses, [hoists](hoist) what is the same in each iteration, and
//! [promotes](promote) a piece of memory that the loop keeps writing to a register.

mod hoist;
mod promote;
mod sink;

use std::ops::Range;

use raddle_analysis::{Base, Forest, LinearAddress, Loop, MemoryLocation};
use raddle_base::{Result, Table, View};
use raddle_ir::{Block, Function, Linkage, Opcode, Symbols, Value};

use super::simplify;
use crate::manager::pass::Context;
use crate::memory::alignment;
use crate::memory::spans::{Listing, may_stop};

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let blocks = function.block_count();
    let mut forest = simplify::forest(function, context);
    let mut changed = sink::run(function, &forest);
    changed |= hoist::run(function, context, &forest);
    if promote::has_candidates(function, &forest) {
        if function.block_count() != forest.cfg.block_count() {
            forest = Forest::new(function);
        }
        changed |= promote::run(function, context, &forest);
    }
    Ok(changed || function.block_count() != blocks)
}

/// What each loop does to memory, and which of its code is certain to run.
struct Survey<'a> {
    forest: &'a Forest,
    /// By loop, inner ones first, so that the operations of a nest stand together.
    listing: Listing,
    loops: Table<Loop, Ends>,
    /// The instructions that follow a stop in their block.
    after_stop: View<Value>,
}

/// How a loop's first iteration may end: by the latch, by an exit, or at a [stop](may_stop).
#[derive(Clone, Copy)]
struct Ends {
    /// The first and the last block where it may, as places in the dominator tree's preorder.
    blocks: [u32; 2],
    /// The least and the greatest loop that an edge from within leads to. No loop counts as the greatest.
    targets: [Loop; 2],
    has_stop: bool,
}

fn hull<T: Ord + Copy>(a: [T; 2], b: [T; 2]) -> [T; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
}

impl<'a> Survey<'a> {
    fn new(function: &Function, forest: &'a Forest) -> Self {
        let loops = &*forest.loops;
        let listing = Listing::new(function, loops.inner_first().flat_map(|this| loops.own_blocks(this)).copied());
        let mut places = Table::filled(function.block_count(), 0);
        forest.dominators.preorder().iter().zip(0..).for_each(|(&block, place)| places[block] = place);
        let never = |this| Ends { blocks: [u32::MAX, 0], targets: [this; 2], has_stop: false };
        let (mut all, mut after_stop) = (Table::from_iter(loops.inner_first().map(never)), View::default());
        for this in loops.inner_first() {
            let mut ends: Ends = all[this];
            for &block in loops.own_blocks(this) {
                let mut operations = listing.operations[listing.range(block)].iter();
                let stop = operations.find(|operation| may_stop(function, operation.value)).map(|stop| stop.value);
                std::iter::successors(stop, |&value| function.next(value))
                    .for_each(|value| _ = after_stop.insert(value));
                let mut may_end = stop.is_some();
                for &target in function.successors(block) {
                    ends.targets = hull(ends.targets, [loops.around(target).unwrap_or(Loop::NONE); 2]);
                    may_end |= !loops.contains(this, target);
                }
                ends.has_stop |= stop.is_some();
                ends.blocks = if may_end { hull(ends.blocks, [places[block]; 2]) } else { ends.blocks };
            }
            let latches =
                forest.cfg.predecessors(loops.header(this)).iter().filter(|&&from| loops.contains(this, from));
            ends.blocks = latches.fold(ends.blocks, |blocks, &latch| hull(blocks, [places[latch]; 2]));
            all[this] = ends;
            if let Some(parent) = loops.parent(this) {
                let is_within =
                    |target: &Loop| target.some().is_some_and(|target| loops.contains(parent, loops.header(target)));
                let outer: &mut Ends = &mut all[parent];
                if ends.has_stop || !ends.targets.iter().all(is_within) {
                    *outer = Ends {
                        blocks: hull(outer.blocks, ends.blocks),
                        targets: hull(outer.targets, ends.targets),
                        has_stop: outer.has_stop || ends.has_stop,
                    };
                }
            }
        }
        Self { forest, listing, loops: all, after_stop }
    }

    /// The places of the operations in a loop and in those within it.
    fn operations(&self, this: Loop) -> Range<usize> {
        let loops = &self.forest.loops;
        let first = loops.header(loops.nest(this).next().unwrap_or(this));
        let last = *loops.own_blocks(this).last().expect("a loop has its header");
        self.listing.range(first).start..self.listing.range(last).end
    }

    /// Whether a thread that enters the loop gets to the start of `block`.
    fn always_reaches(&self, this: Loop, block: Block) -> bool {
        let dominators = &self.forest.dominators;
        self.loops[this].blocks.iter().all(|&end| dominators.dominates(block, dominators.preorder()[end as usize]))
    }

    /// Whether a thread that enters the loop runs the instruction.
    fn always_runs(&self, function: &Function, this: Loop, value: Value) -> bool {
        !self.after_stop.contains(value)
            && function.block_of(value).is_some_and(|block| self.always_reaches(this, block))
    }
}

/// Whether a location may be read where the program does not read it.
///
/// A stack slot may be unwritten as yet, and a checker would blame the program for reading it.
fn is_always_readable(function: &Function, symbols: &Symbols, location: &MemoryLocation) -> bool {
    let base = LinearAddress::of(function, location.pointer).base;
    !matches!(base, Base::Value(slot) if function.opcode(slot) == Opcode::Alloca)
        && is_safe(function, symbols, location)
}

/// Whether an access to a location neither faults nor races with a write, wherever it stands.
fn is_safe(function: &Function, symbols: &Symbols, location: &MemoryLocation) -> bool {
    let address = LinearAddress::of(function, location.pointer);
    let is_quiet = match address.base {
        Base::Symbol(id) => {
            symbols[id].linkage != Linkage::Weak && symbols[id].variable().is_some_and(|it| it.is_read_only())
        }
        Base::Value(_) => true,
    };
    let end = u64::try_from(address.offset.constant).ok().zip(location.size).map(|(start, size)| start + size);
    is_quiet
        && address.offset.terms.is_empty()
        && alignment::object(function, symbols, address.base).zip(end).is_some_and(|(layout, end)| end <= layout.size)
        && alignment::of_address(function, symbols, &address) >= location.access.align()
}
