//! Decides which calls to inline.
//!
//! Callees are finished before their callers, so their size is their optimized size, and the calls that come along
//! with an inlined body have been refused once already, unless they were indirect.
//! Functions of one component are never inlined into each other.

use raddle_base::Result;
use raddle_ir::{Function, Inlining, Opcode, OpcodeSet, Passing, Signature, SymbolId, Value};
use rustc_hash::FxHashMap;

use super::clone::Inliner;
use crate::manager::pass::{Callees, Context};

/// No function grows past this many values, which stops inlining that doubles at every level.
const MAX_CALLER_SIZE: usize = 1 << 20;
/// Code is copied and optimized again at each level, so without a limit a long chain of calls takes quadratic time.
const MAX_DEPTH: u32 = 48;
/// A callee this small is no larger than its call.
const TINY: usize = 16;
const HINT_FACTOR: usize = 3;
/// Each round inlines the calls that the one before has made direct.
const MAX_ROUNDS: usize = 4;

/// Inlines the calls that are marked `alwaysinline`, or whose callee is.
pub fn always(function: &mut Function, callees: &Callees, context: &mut Context) -> Result<bool> {
    Ok(inline_calls(function, callees, context, None))
}

/// Inlines those too whose callee is small, or has no other use.
pub fn by_cost(function: &mut Function, callees: &Callees, context: &mut Context) -> Result<bool> {
    let threshold = context.target.inline_threshold() as usize * context.option("threshold") as usize / 100;
    Ok(inline_calls(function, callees, context, Some(threshold)))
}

fn inline_calls(function: &mut Function, callees: &Callees, context: &mut Context, threshold: Option<usize>) -> bool {
    let mut inliner = Inliner::default();
    let mut calls = Vec::from_iter(&function.view(&const { OpcodeSet::of(&[Opcode::Call]) }));
    for _ in 0..MAX_ROUNDS {
        let direct = Vec::from_iter(calls.iter().filter_map(|&call| Some((call, function.direct_callee(call)?))));
        let mut sites = FxHashMap::<SymbolId, u32>::default();
        direct.iter().for_each(|&(_, callee)| *sites.entry(callee).or_default() += 1);
        // Last to first, since splitting a block costs the length of its tail.
        for &(call, id) in direct.iter().rev() {
            let is_only_use = callees.callers[id] == 1 && sites[&id] == 1;
            if let Some(body) = decide(function, Site { call, id, is_only_use }, callees, context, threshold) {
                inliner.inline(function, call, body);
            }
        }
        calls = inliner.take_direct_calls();
    }
    inliner.finish(function)
}

/// A direct call.
struct Site {
    call: Value,
    id: SymbolId,
    is_only_use: bool,
}

/// The body to put in place of a call, if any. With no threshold, only `alwaysinline` counts.
fn decide<'a>(
    function: &Function,
    site: Site,
    callees: &Callees<'a>,
    context: &mut Context,
    threshold: Option<usize>,
) -> Option<&'a Function> {
    let (symbol, at_call) = (&context.symbols[site.id], function.callee(site.call).inlining);
    let wish = if at_call == Inlining::Default { symbol.function()?.inlining } else { at_call };
    let limit = match (wish, threshold) {
        (Inlining::Always, _) => usize::MAX,
        (_, None) => return None,
        _ if symbol.linkage.is_discardable() && site.is_only_use => usize::MAX,
        (Inlining::Hint, Some(threshold)) => threshold * HINT_FACTOR,
        (_, Some(threshold)) => threshold,
    };
    let verdict = match &callees.bodies[site.id] {
        _ if wish == Inlining::Never => Err("it is marked noinline"),
        None if callees.callers[site.id] == 0 => Err("its body is in another module"),
        None => Err("it is recursive"),
        Some(_) if symbol.linkage.is_replaceable() && wish != Inlining::Always => Err("the linker may replace it"),
        Some(body) => obstacle(function, site.call, body, limit).map_or(Ok(body), Err),
    };
    if verdict.is_ok() || threshold.is_some() {
        let name = symbol.name.escape_debug();
        context.remark(function, function.origin(site.call), || match verdict {
            Ok(_) => format!("inlined `{name}`"),
            Err(reason) => format!("did not inline `{name}`: {reason}"),
        });
    }
    verdict.ok()
}

/// Why `call` cannot or should not be replaced by `body`, if there is a reason.
fn obstacle(function: &Function, call: Value, body: &Function, limit: usize) -> Option<&'static str> {
    let size = body.value_count();
    Some(if body.signature.variadic_from.is_some() {
        "it is variadic"
    } else if !passes_alike(&function.callee(call).signature, &body.signature) {
        "the call's type is not the function's"
    } else if size > limit {
        "it is too large; mark it alwaysinline to insist"
    } else if size > TINY && function.value_count() + size > MAX_CALLER_SIZE {
        "the caller has grown too large"
    } else if size > TINY && body.inline_depth >= MAX_DEPTH {
        "too many levels of calls are inlined into it already"
    } else if body.has_any(&const { OpcodeSet::of(&[Opcode::DynamicAlloca]) }) {
        "it allocates a varying amount of stack"
    } else {
        return None;
    })
}

/// Whether a call fits a function, and has no argument copied that the function does not.
fn passes_alike(call: &Signature, body: &Signature) -> bool {
    let copied =
        |passing: &Passing| if let Passing::ByValue { layout, .. } = passing { Some(layout.size) } else { None };
    call.fits(body)
        && call
            .params
            .iter()
            .zip(&body.params)
            .all(|(a, b)| copied(&a.passing).is_none_or(|size| copied(&b.passing) == Some(size)))
}
