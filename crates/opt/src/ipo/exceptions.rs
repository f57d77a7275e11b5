//! Removes the ways that a call cannot end: by an exception, or by returning.
//!
//! An `invoke` is a call, then a branch on [`INVOKE`]. Nothing on a GPU throws, so there it is always lowered. On a CPU that would
//! skip handlers, so it takes a request, and the back end refuses what is left.

use raddle_analysis::CallGraph;
use raddle_base::{Result, View};
use raddle_ir::intrinsics::INVOKE;
use raddle_ir::{Builder, Function, Module, Opcode, OpcodeSet, SymbolId, Value, cfg};

use crate::control::{remove_unreachable, simplifycfg};
use crate::manager::pass::{Context, ModuleContext};

const CALLS: OpcodeSet = OpcodeSet::of(&[Opcode::Call]);
/// The functions of the C library that do not return.
const FINAL: [&str; 7] = ["abort", "exit", "_exit", "_Exit", "quick_exit", "longjmp", "siglongjmp"];

pub fn lower(function: &mut Function, context: &mut Context) -> Result<bool> {
    Ok((context.target.is_gpu() || context.option("host") != 0) && lower_invokes(function, |_, _| true))
}

/// Callees come first, so one that is left with no return passes that on.
pub fn prune(module: &mut Module, _: &mut ModuleContext) -> Result<bool> {
    let is_final = |id| !module.defines(id) && FINAL.contains(&&*module.symbols[id].name);
    let (mut never_returns, mut never_throws, mut changed) =
        (View::from_fn(module.symbols.len(), is_final), View::default(), false);
    for id in CallGraph::new(module).waves.into_iter().flatten().flatten() {
        let Some(body) = &mut module.bodies[id] else { continue };
        let is_in = |set: &View<SymbolId>, body: &Function, pointer| {
            body.as_address(pointer).is_some_and(|it| it.1 == 0 && set.contains(it.0))
        };
        changed |= lower_invokes(body, |body, callee| is_in(&never_throws, body, callee));
        // A function that does not return may still throw.
        if invokes(body).is_empty() {
            changed |= cut_after(body, &never_returns);
        }
        let is_certain = !module.symbols[id].linkage.is_replaceable();
        if is_certain && !body.has_any(&const { OpcodeSet::of(&[Opcode::Return]) }) {
            never_returns.insert(id);
        }
        if is_certain
            && body
                .view(&CALLS)
                .iter()
                .all(|call| body.direct_callee(call).is_some_and(|it| it == id || never_throws.contains(it)))
        {
            never_throws.insert(id);
        }
    }
    Ok(changed)
}

fn invokes(function: &Function) -> Vec<Value> {
    let intrinsics = function.view(&const { OpcodeSet::of(&[Opcode::Intrinsic]) });
    intrinsics
        .iter()
        .filter(|&it| {
            function.intrinsic_name(it) == Some(INVOKE)
                && function.operands(it).len() == 1
                && function.ty(it) == raddle_ir::Type::I1
        })
        .collect()
}

fn lower_invokes(function: &mut Function, is_safe: impl Fn(&Function, Value) -> bool) -> bool {
    let mut safe = invokes(function);
    safe.retain(|&invoke| is_safe(function, function.operand(invoke, 0)));
    if !safe.is_empty() {
        let never = function.boolean(false);
        safe.iter().for_each(|&invoke| function.replace(invoke, never));
        simplifycfg::simplify(function, cfg::reverse_post_order(function), 0);
    }
    !safe.is_empty()
}

fn cut_after(function: &mut Function, never_returns: &View<SymbolId>) -> bool {
    let mut calls = Vec::from_iter(
        function
            .view(&CALLS)
            .iter()
            .filter(|&it| function.direct_callee(it).is_some_and(|id| never_returns.contains(id))),
    );
    calls.retain(|&call| function.next(call).is_some_and(|next| function.opcode(next) != Opcode::Unreachable));
    if !calls.is_empty() {
        function.gather_slots();
        for &call in &calls {
            let (block, origin) = (function.block_of(call).expect("it is placed"), function.origin(call));
            function.split_before(function.next(call).expect("a terminator follows"));
            Builder::at_end(function, block, origin).unreachable();
        }
        remove_unreachable(function);
    }
    !calls.is_empty()
}
