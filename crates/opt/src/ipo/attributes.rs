//! Infers what functions do, callees first, and tells their calls.
//!
//! A function has the effects of its instructions, less those on its own stack. One with a loop or recursion may never
//! return, which is a side effect. Nothing is inferred of a body that the linker may replace, or of a kernel, which
//! nothing calls.

use std::sync::Arc;

use raddle_analysis::{AliasMemo, Aliases, Base, CallGraph, Cfg, MemoryLocation, Provider, Treatment, Treatments};
use raddle_base::{Id, Result};
use raddle_ir::{
    Access, Callee, Effects, Entity, Function, Module, Opcode, OpcodeSet, Ordering, ParamFlags, Passing, Properties,
    Signature, SymbolId, Symbols, Value,
};
use rustc_hash::FxHashMap;

use crate::manager::pass::ModuleContext;

const MEMORY: Effects = Effects::READS.with(Effects::WRITES);
const INFERRED: ParamFlags = ParamFlags::NO_CAPTURE.with(ParamFlags::READ_ONLY).with(ParamFlags::WRITE_ONLY);

pub fn run(module: &mut Module, _: &mut ModuleContext) -> Result<bool> {
    if module.functions().all(|(id, _)| module.symbols[id].is_kernel()) {
        return Ok(false);
    }
    let (graph, mut changed) = (CallGraph::new(module), false);
    for component in graph.waves.iter().flatten() {
        component.iter().for_each(|&id| changed |= tell_calls(module, id));
        let is_inferable = |&id: &SymbolId| {
            module.bodies[id].is_some()
                && !module.symbols[id].linkage.is_replaceable()
                && !module.symbols[id].is_kernel()
        };
        let mut members = Vec::from_iter(component.iter().copied().filter(is_inferable));
        members.sort_unstable();
        let summary = members.iter().fold(Summary::NOTHING, |all, &id| all.and(summarize(module, id, &members)));
        for &id in &members {
            changed |= record(module, id, summary);
        }
        if component.iter().any(|&id| graph.recursive.contains(id)) {
            component.iter().for_each(|&id| changed |= tell_calls(module, id));
        }
    }
    Ok(changed)
}

/// What some code may do.
#[derive(Clone, Copy)]
struct Summary {
    effects: Effects,
    argument_memory_only: bool,
}

impl Summary {
    /// A call is never taken to be safe where it did not run.
    const NOTHING: Self = Self { effects: Effects::TRAPS, argument_memory_only: true };

    fn and(self, other: Self) -> Self {
        let argument_memory_only = self.argument_memory_only && other.argument_memory_only;
        Self { effects: self.effects | other.effects, argument_memory_only }
    }
}

/// Calls among `members` add no effect of their own, since all members get the effects of all.
fn summarize(module: &Module, id: SymbolId, members: &[SymbolId]) -> Summary {
    let (symbols, body) = (&module.symbols, module.bodies[id].as_ref().expect("members have bodies"));
    let providers = [Provider::Basic].into_iter().collect();
    let aliases = Aliases::new(symbols, &symbols[id], providers, None, AliasMemo::new(body).into());
    let has_loop = body.block_count() > 1 && Cfg::new(body).blocks_in_cycles().any();
    let copies = body.signature.passes_by_value();
    let effects = Effects::SIDE_EFFECT.when(has_loop) | Effects::READS.when(copies);

    let class = const { OpcodeSet::having(Properties::READS.with(Properties::WRITES).with(Properties::CALLS)) };
    body.view(&class).iter().fold(Summary { effects, ..Summary::NOTHING }, |all, value| {
        all.and(match body.direct_callee(value) {
            Some(callee) if members.binary_search(&callee).is_ok() => {
                Summary { effects: Effects::SIDE_EFFECT, argument_memory_only: false }
            }
            _ => of_instruction(body, value, &aliases, symbols),
        })
    })
}

fn of_instruction(body: &Function, value: Value, aliases: &Aliases, symbols: &Symbols) -> Summary {
    let effects = body.effects(value);
    let through = |pointer, memory: Effects| {
        let location = MemoryLocation { pointer, size: None, access: Access::aligned(1) };
        let is_hidden = aliases.is_local(body, pointer) || aliases.is_constant(body, &location);
        let is_argument =
            matches!(aliases.underlying_object(body, pointer), Some(Base::Value(base)) if is_plain_param(body, base));
        Summary { effects: memory.when(!is_hidden), argument_memory_only: is_hidden || is_argument }
    };
    let rest = Summary { effects: effects.without(MEMORY), argument_memory_only: true };
    let anywhere = Summary { effects, argument_memory_only: !effects.intersects(MEMORY) };
    if body.opcode(value).is(Properties::CALLS) {
        let info = body.direct_callee(value).and_then(|callee| symbols[callee].function());
        let pointers = body.arguments(value).filter(|&argument| body.ty(argument).is_pointer());
        return match info.is_some_and(|info| info.argument_memory_only) {
            true => pointers.fold(rest, |all, pointer| all.and(through(pointer, effects & MEMORY))),
            false => anywhere,
        };
    }
    let (read, written) = (MemoryLocation::read_by(body, value), MemoryLocation::written_by(body, value));
    match read.or(written).map(|location| location.access) {
        Some(access) if !access.is_volatile() && access.ordering() <= Ordering::Relaxed => {
            let ordered = MEMORY.when(!access.is_plain());
            let both = [(read, Effects::READS), (written, Effects::WRITES)].into_iter();
            both.filter_map(|(at, memory)| Some(through(at?.pointer, memory | ordered))).fold(rest, Summary::and)
        }
        _ => anywhere,
    }
}

/// Whether a value is a parameter by itself, and not a field of one.
fn is_plain_param(body: &Function, value: Value) -> bool {
    let is_it = |(number, param): (usize, &raddle_ir::Param)| {
        number == value.index() && matches!(param.passing, Passing::Scalar(_))
    };
    body.opcode(value) == Opcode::Param && body.signature.numbered_params().any(is_it)
}

/// Adds a summary to what a function declares, and infers the attributes of its pointer parameters.
fn record(module: &mut Module, id: SymbolId, summary: Summary) -> bool {
    let (Some(body), Entity::Function(info)) = (&mut module.bodies[id], &mut module.symbols[id].entity) else {
        return false;
    };
    let (mut signature, mut treatments) = (Signature::clone(&body.signature), None);
    for ((number, old), param) in body.signature.numbered_params().zip(&mut signature.params) {
        if matches!(old.passing, Passing::Scalar(ty) if ty.is_pointer()) {
            let treatment = treatments.get_or_insert_with(|| Treatments::new(body)).of(Value::new(number));
            let never = |what| !treatment.intersects(Treatment::CAPTURED | what);
            param.flags |= ParamFlags::NO_CAPTURE.when(never(Treatment::RETURNED))
                | ParamFlags::READ_ONLY.when(never(Treatment::WRITTEN))
                | ParamFlags::WRITE_ONLY.when(never(Treatment::READ));
        }
    }
    let before = (info.effects, info.argument_memory_only, info.signature.clone());
    info.effects = info.effects & summary.effects;
    info.argument_memory_only |= summary.argument_memory_only && info.effects.intersects(MEMORY);
    body.signature = Arc::new(signature);
    info.signature = body.signature.clone();
    before != (info.effects, info.argument_memory_only, info.signature.clone())
}

/// Gives each direct call in a function what is known of its callee.
fn tell_calls(module: &mut Module, id: SymbolId) -> bool {
    let Some(body) = &mut module.bodies[id] else { return false };
    let (mut told, mut changed) = (FxHashMap::default(), false);
    for call in &body.view(&const { OpcodeSet::of(&[Opcode::Call]) }) {
        let Some(target) = body.direct_callee(call) else { continue };
        let (Some(info), inst) = (module.symbols[target].function(), body.inst(call)) else { continue };
        let callee = *told.entry((inst.immediate(), target)).or_insert_with(|| {
            let mut callee = Callee::clone(body.callee(call));
            let passings = [&callee.signature, &info.signature].map(|it| it.params.iter().map(|param| &param.passing));
            let [at_call, declared] = passings;
            if at_call.take(declared.len()).eq(declared) {
                callee.effects = callee.effects & info.effects;
                let params = Arc::make_mut(&mut callee.signature).params.iter_mut();
                params.zip(&info.signature.params).for_each(|(param, known)| param.flags |= known.flags & INFERRED);
            }
            body.intern_callee(&Arc::new(callee))
        });
        if callee.0 != inst.immediate() {
            body.set_inst(call, inst.with_immediate(callee.0));
            changed = true;
        }
    }
    changed
}
