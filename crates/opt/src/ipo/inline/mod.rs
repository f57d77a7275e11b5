//! Decides which calls to inline.
//!
//! Callees are finished before their callers, so their size is their optimized size, and the calls that come along
//! with an inlined body have been refused once already, unless they were indirect.
//! Functions of one component are never inlined into each other.
//!
//! The exception is a function that exists only for one call. It will be inlined whatever its size, so it is
//! *deferred*: nothing is inlined into it, and its caller takes it as it is and goes on with its calls. A tree of such
//! functions is then copied and optimized once, and not once for each of its levels.

mod cost;
pub mod partial;
mod refusal;

use raddle_analysis::CallGraph;
use raddle_base::{Result, View};
use raddle_ir::{Block, Function, Inlining, Module, Opcode, OpcodeSet, SymbolId, Symbols, Value, cfg};
use rustc_hash::FxHashMap;

use super::clone::Inliner;
use crate::manager::pass::{Callees, Context};
use crate::scalar::instcombine;
use cost::Known;
use refusal::{Refusal, wish};

/// Copies make no function larger than this many values, which stops inlining that doubles at every level.
const MAX_CALLER_SIZE: usize = 1 << 20;
/// Code is copied and optimized again at each level, so without a limit a long chain of calls takes quadratic time.
const MAX_DEPTH: u32 = 48;
/// A callee this small is no larger than its call.
const TINY: usize = 16;
/// The limit for a callee that the user marked `inline`, as a multiple.
const HINT_FACTOR: u32 = 3;
/// The same for one that keeps a stack slot of the caller in memory for as long as it is called.
const SLOT_FACTOR: u32 = 3;
/// The limit for a call that only leads to a trap.
const COLD_LIMIT: u32 = 64;
/// The multiple for a call that a profile shows to be hot. One that never ran gets only what is [`TINY`].
const HOT_FACTOR: u32 = 4;
/// A callee with so many times more values than the limit is not examined.
const HOPELESS_FACTOR: usize = 8;
/// How often inlining may reveal the target of an indirect call that is then inlined in turn.
const MAX_REVEALS: u32 = 4;

/// Inlines the calls that are marked `alwaysinline`, or whose callee is.
pub fn always(function: &mut Function, callees: &Callees, context: &mut Context) -> Result<bool> {
    Ok(inline_calls(function, callees, context, None))
}

/// Inlines those too whose callee is cheap, or has no other use.
pub fn by_cost(function: &mut Function, callees: &Callees, context: &mut Context) -> Result<bool> {
    let threshold = context.target.inline_threshold().saturating_mul(context.option("threshold")) / 100;
    let revealed = reveal_targets(function, context.symbols);
    Ok(inline_calls(function, callees, context, Some(threshold)) | revealed)
}

/// Folds a function that has indirect calls, whose targets may stand in constant tables.
fn reveal_targets(function: &mut Function, symbols: &Symbols) -> bool {
    let calls = function.view(&const { OpcodeSet::of(&[Opcode::Call]) });
    calls.iter().any(|call| function.direct_callee(call).is_none())
        && instcombine::combine(function, &cfg::reverse_post_order(function), symbols)
}

/// The functions that exist only for one call, which can be inlined.
pub fn single_use(module: &Module, graph: &CallGraph) -> View<SymbolId> {
    let qualifies = |&(id, body): &(SymbolId, &Function)| {
        let (symbol, &[site]) = (&module.symbols[id], &graph.calls[id]) else { return false };
        let Some(caller) = &module.bodies[site.caller] else { return false };
        symbol.linkage.is_discardable()
            && !(symbol.used || symbol.is_kernel() || graph.address_taken.contains(id) || graph.recursive.contains(id))
            && Refusal::obstacle(caller, site.call, symbol, body).is_none()
    };
    module.functions().filter(qualifies).map(|(id, _)| id).collect()
}

/// With no threshold, only `alwaysinline` counts.
fn inline_calls(function: &mut Function, callees: &Callees, context: &mut Context, threshold: Option<u32>) -> bool {
    let is_always = context.symbol.function().is_some_and(|info| info.inlining == Inlining::Always);
    if callees.single_use.contains(context.id) && (threshold.is_some() || is_always) {
        context.defer_to_caller();
        return false;
    }
    let mut policy = Policy { callees, threshold, inlined: View::default(), estimates: FxHashMap::default() };
    let mut inliner = Inliner::default();
    // Last to first, since splitting a block costs the length of its tail.
    let mut pending = Vec::from_iter(calls_in_order(function).into_iter().map(|call| (call, 0)));
    while let Some((call, reveals)) = pending.pop() {
        let Some(id) = function.direct_callee(call) else { continue };
        let Some(body) = policy.decide(function, call, id, context) else { continue };
        let was_deferred = callees.single_use.contains(id);
        for copy in inliner.inline(function, call, body, context.symbols) {
            match copy.is_revealed {
                true if reveals < MAX_REVEALS => pending.push((copy.call, reveals + 1)),
                false if was_deferred => pending.push((copy.call, reveals)),
                _ => {}
            }
        }
    }
    inliner.finish(function)
}

/// The calls of a function. Those of one block are in its order.
fn calls_in_order(function: &Function) -> Vec<Value> {
    let calls = function.view(&const { OpcodeSet::of(&[Opcode::Call]) });
    let blocks = View::from_iter(calls.iter().filter_map(|call| function.block_of(call)));
    blocks.iter().flat_map(|block| function.insts(block)).filter(|&value| calls.contains(value)).collect()
}

struct Policy<'a> {
    callees: &'a Callees<'a>,
    threshold: Option<u32>,
    /// The single-use functions that have been inlined. An earlier pass may have copied their one call.
    inlined: View<SymbolId>,
    /// Whether a callee, with these arguments, is within this limit.
    estimates: FxHashMap<(SymbolId, Vec<Known>, u32), bool>,
}

impl<'a> Policy<'a> {
    /// The body to put in place of a call of `id`, if any.
    fn decide(
        &mut self,
        function: &Function,
        call: Value,
        id: SymbolId,
        context: &mut Context,
    ) -> Option<&'a Function> {
        let symbol = &context.symbols[id];
        let wish = wish(function, call, symbol);
        if wish != Inlining::Always && self.threshold.is_none() {
            return None;
        }
        let verdict = match &self.callees.bodies[id] {
            None if crate::gpu::is_runtime(symbol) => return None,
            None if wish == Inlining::Never => Err(Refusal::Forbidden),
            None if self.callees.graph.recursive.contains(id) => Err(Refusal::Recursive),
            None => Err(Refusal::NoBody),
            Some(body) => Refusal::obstacle(function, call, symbol, body)
                .or_else(|| self.weigh(function, call, id, body, wish))
                .map_or(Ok(body), Err),
        };
        if verdict.is_ok() || self.threshold.is_some() {
            let name = symbol.name.escape_debug();
            let origin = function.origin(call);
            match &verdict {
                Ok(_) => {
                    context.record(crate::Deed::Inlined, origin);
                    context.routine_remark(function, origin, || format!("inlined `{name}`"));
                }
                Err(refusal) => context.remark(function, origin, || format!("did not inline `{name}`: {refusal}")),
            }
        }
        verdict.ok()
    }

    /// Why a copy of `body` is not worth its size, if it is not.
    fn weigh(
        &mut self,
        function: &Function,
        call: Value,
        id: SymbolId,
        body: &Function,
        wish: Inlining,
    ) -> Option<Refusal> {
        let size = body.value_count();
        if (self.callees.single_use.contains(id) && self.inlined.insert(id))
            || (size <= TINY && !self.callees.single_use.contains(id))
        {
            return None;
        } else if function.value_count() + size > MAX_CALLER_SIZE {
            return Some(Refusal::CallerFull { limit: MAX_CALLER_SIZE });
        } else if body.inline_depth >= MAX_DEPTH {
            return Some(Refusal::TooDeep { limit: MAX_DEPTH });
        }
        let threshold = self.threshold.filter(|_| wish != Inlining::Always)?;
        let heat = function.origin(call).heat;
        let threshold = threshold.saturating_mul(HOT_FACTOR.pow(heat.is_hot().into()));
        if heat.is_never() && !function.arguments(call).any(|argument| Known::of(function, argument) == Known::Slot) {
            return Some(Refusal::NeverRan);
        }
        let is_cold = function.block_of(call).is_some_and(|block| is_cold(function, block));
        // Hardly any body costs more than it has values.
        if !is_cold && size <= threshold as usize {
            return None;
        }
        let arguments = Vec::from_iter(function.arguments(call).map(|argument| Known::of(function, argument)));
        let factor =
            HINT_FACTOR.pow((wish == Inlining::Hint).into()) * SLOT_FACTOR.pow(arguments.contains(&Known::Slot).into());
        let limit = if is_cold { COLD_LIMIT.min(threshold) } else { threshold.saturating_mul(factor) };
        let estimate = |(_, arguments, _): &(_, Vec<Known>, _)| cost::is_within(body, arguments, limit);
        let is_cheap = size <= limit as usize * HOPELESS_FACTOR
            && *self.estimates.entry((id, arguments, limit)).or_insert_with_key(estimate);
        (!is_cheap).then_some(if is_cold { Refusal::Cold { size } } else { Refusal::Costly { size, limit } })
    }
}

/// Whether `block` is a side path that ends the program. A callee that never returns may be the whole of the work.
fn is_cold(function: &Function, block: Block) -> bool {
    let end = function.terminator(block);
    let traps = |last| function.intrinsic_name(last) == Some("llvm.trap");
    block != Block::ENTRY && function.opcode(end) == Opcode::Unreachable && function.previous(end).is_some_and(traps)
}
