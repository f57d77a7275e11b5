//! Lets stack slots whose lives do not overlap share their memory. Most come from different inlined calls.
//!
//! It runs after the last `sroa`, so sharing keeps no slot in memory that could have left it. With the instructions
//! in reverse post-order, a slot lives from its first access to its last, and through every cycle that this touches.
//! A slot whose address is kept or compared anywhere is left alone.

use raddle_analysis::Cfg;
use raddle_base::{Result, Table, View};
use raddle_ir::{
    Block, Builder, Function, Inlining, Layout, Opcode, OpcodeSet, ParamFlags, Properties, Symbols, Value,
};

use crate::manager::pass::Context;

/// How many of the slots that stay are tried for each other one.
const MAX_HOMES: usize = 64;

/// The first and the last of some positions in reverse post-order.
type Span = (u32, u32);

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let slots = function.view(&const { OpcodeSet::of(&[Opcode::Alloca]) });
    if slots.count() < 2 {
        return Ok(false);
    }
    let lives = Lives::new(function, &context.analysis::<Cfg>(function), &slots, context.symbols);
    let private = slots.iter().filter(|&slot| !lives.escaped.contains(slot));
    let mut spans = Vec::from_iter(private.filter_map(|slot| Some((lives.spans[slot]?, slot))));
    spans.sort_unstable();

    let mut homes: Vec<Home> = Vec::new();
    for ((start, end), slot) in spans {
        let layout = function.slot_layout(slot);
        let is_free = |home: &&mut Home| home.end < start && function.ty(home.slots[0]) == function.ty(slot);
        let free = homes.iter_mut().rev().take(MAX_HOMES).filter(is_free);
        match free.min_by_key(|home| home.layout.size.abs_diff(layout.size)) {
            Some(home) => {
                home.layout =
                    Layout { size: home.layout.size.max(layout.size), align: home.layout.align.max(layout.align) };
                home.end = end;
                home.slots.push(slot);
            }
            None => homes.push(Home { slots: vec![slot], layout, end }),
        }
    }
    homes.retain(|home| home.slots.len() > 1);
    // The memory now changes its type, which no tag allows for.
    let shared = View::from_iter(homes.iter().flat_map(|home| home.slots.iter().copied()));
    for &(access, _) in lives.accesses.iter().filter(|(_, slot)| shared.contains(*slot)) {
        let inst = function.inst(access);
        function.set_inst(access, inst.with_immediate(inst.access().without_tag()));
    }
    for home in &homes {
        let ty = function.ty(home.slots[0]);
        let common = Builder::before(function, home.slots[0]).alloca(ty, home.layout);
        home.slots.iter().for_each(|&slot| function.replace(slot, common));
    }
    Ok(!homes.is_empty())
}

/// Slots that follow each other in one place.
struct Home {
    slots: Vec<Value>,
    layout: Layout,
    end: u32,
}

struct Lives {
    spans: Table<Value, Option<Span>>,
    escaped: View<Value>,
    /// Memory operations, each with its slot.
    accesses: Vec<(Value, Value)>,
}

impl Lives {
    fn new(function: &Function, cfg: &Cfg, slots: &View<Value>, symbols: &Symbols) -> Self {
        let mut this =
            Self { spans: Table::filled(function.value_count(), None), escaped: View::default(), accesses: Vec::new() };
        // The slot that each pointer may point into.
        let mut roots = Table::filled(function.value_count(), Value::NONE);
        slots.iter().for_each(|slot| roots[slot] = slot);
        let (mut position, mut cycle_end, mut merges) = (0, None, Vec::new());
        for &block in cfg.order() {
            cycle_end = cycle_end.filter(|&end| end >= cfg.rank(block)).max(last_latch(cfg, block));
            for user in function.insts(block) {
                // All of a cycle happens at one position.
                position += u32::from(cycle_end.is_none());
                for (index, operand) in function.operands(user).enumerate() {
                    let Some(slot) = roots[operand].some() else { continue };
                    match function.opcode(user) {
                        Opcode::PtrAdd | Opcode::AddrSpaceCast | Opcode::Select | Opcode::Phi => roots[user] = slot,
                        _ => this.touch(function, (user, index), slot, position, symbols),
                    }
                }
                merges.extend(matches!(function.opcode(user), Opcode::Select | Opcode::Phi).then_some(user));
            }
        }
        for merge in merges {
            let strays = function.operands(merge).filter_map(|operand| roots[operand].some());
            strays.filter(|&slot| slot != roots[merge]).for_each(|slot| _ = this.escaped.insert(slot));
        }
        this
    }

    fn touch(
        &mut self,
        function: &Function,
        (user, index): (Value, usize),
        slot: Value,
        position: u32,
        symbols: &Symbols,
    ) {
        let opcode = function.opcode(user);
        let is_copy = matches!(opcode, Opcode::MemCpy | Opcode::MemMove);
        if opcode.is(Properties::TRAPS) && opcode != Opcode::VaArg && index <= usize::from(is_copy) {
            self.accesses.push((user, slot));
        } else if !only_borrows(function, user, index, symbols) {
            self.escaped.insert(slot);
        }
        self.spans[slot] = Some((self.spans[slot].map_or(position, |span| span.0), position));
    }
}

/// The rank of the last block that leads back to `block`.
fn last_latch(cfg: &Cfg, block: Block) -> Option<u32> {
    cfg.predecessors(block).last().map(|&last| cfg.rank(last)).filter(|&rank| rank >= cfg.rank(block))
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
