//! `globals-aa`: private variables whose address is never taken, and which functions read and write them.
//!
//! Such a variable is only ever accessed by its name. No argument and no loaded pointer points to it, and a call touches
//! it only if the callee names it, calls one that does, or synchronizes with other threads.

use raddle_base::Table;
use raddle_ir::{Effects, Function, Module, Opcode, OpcodeSet, Ordering, Properties, SymbolId};

use super::{CALLS, is_private};
use crate::alias::objects::{Kind, Object};
use crate::{Base, CallGraph, Treatment, Treatments};

/// Hidden variables, as a bit for each. Past 64, several share one.
type Variables = u64;

pub struct Globals {
    /// For each symbol its bit, or zero unless it is hidden.
    bits: Table<SymbolId, Variables>,
    /// For each function, what a call reads and what it writes.
    touched: Table<SymbolId, [Variables; 2]>,
}

impl Globals {
    pub fn new(module: &Module) -> Option<Self> {
        let is_candidate =
            |id| module.symbols[id].variable().is_some_and(|it| !it.is_constant) && is_private(module, id);
        if !module.symbols.ids().any(is_candidate) || !module.functions().any(|(_, body)| has_strangers(module, body)) {
            return None;
        }
        let mut bits: Table<SymbolId, _> =
            module.symbols.ids().map(|id| Variables::from(is_candidate(id)) << (id.0 % Variables::BITS)).collect();
        let mut touched = Table::filled(module.symbols.len(), [Variables::MAX; 2]);
        module.symbols.items().iter().flat_map(|symbol| symbol.relocations()).for_each(|it| bits[it.symbol] = 0);
        for (id, body) in module.functions() {
            let own = note_uses(body, &mut bits);
            touched[id] = if module.symbols[id].linkage.is_replaceable() { touched[id] } else { own };
        }
        if module.functions().any(|(_, body)| body.has_any(&CALLS)) {
            add_callees(module, &mut touched);
        }
        Some(Self { bits, touched })
    }

    pub(super) fn separates(&self, a: &Object, b: &Object) -> bool {
        let is_hidden = |object: &Object| matches!(object.base, Base::Symbol(id) if self.bits[id] != 0);
        (is_hidden(a) && b.kind != Kind::Any) || (is_hidden(b) && a.kind != Kind::Any)
    }

    pub fn effects_on(&self, callee: SymbolId, variable: SymbolId) -> Option<Effects> {
        let (bit, [read, written]) = (self.bits[variable], self.touched[callee]);
        (bit != 0).then(|| Effects::READS.when(read & bit != 0) | Effects::WRITES.when(written & bit != 0))
    }
}

/// Whether a function has a call, or a pointer that the other providers cannot tell from a variable.
fn has_strangers(module: &Module, body: &Function) -> bool {
    let makers = body.view(&const { OpcodeSet::of(&[Opcode::Load, Opcode::IntToPtr]) });
    !module.is_for_gpu() || body.has_any(&CALLS) || makers.iter().any(|value| body.ty(value).is_pointer())
}

/// What a function itself reads and writes. A variable whose address it gives away loses its bit.
fn note_uses(body: &Function, bits: &mut Table<SymbolId, Variables>) -> [Variables; 2] {
    let (mut touched, mut treatments) = ([0; 2], None);
    for value in &body.view(&const { OpcodeSet::of(&[Opcode::Address]) }) {
        let Some((variable, _)) = body.as_address(value).filter(|&(id, _)| bits[id] != 0) else { continue };
        let treatment = treatments.get_or_insert_with(|| Treatments::new(body)).of(value);
        if !(Treatment::READ | Treatment::WRITTEN).contains(treatment) {
            bits[variable] = 0;
        }
        for (set, kind) in touched.iter_mut().zip([Treatment::READ, Treatment::WRITTEN]) {
            *set |= if treatment.contains(kind) { bits[variable] } else { 0 };
        }
    }
    // What synchronizes, or runs unknown code that may call back, touches everything.
    let class = const { OpcodeSet::having(Properties::READS.with(Properties::WRITES).with(Properties::CALLS)) };
    let is_unknown = body.view(&class).iter().any(|value| match body.opcode(value) {
        Opcode::Call => body.direct_callee(value).is_none(),
        Opcode::Intrinsic | Opcode::Asm => body.effects(value).may_synchronize(),
        _ => body.inst(value).access().is_volatile() || body.inst(value).access().ordering() > Ordering::Relaxed,
    });
    if is_unknown { [Variables::MAX; 2] } else { touched }
}

fn add_callees(module: &Module, touched: &mut Table<SymbolId, [Variables; 2]>) {
    for component in CallGraph::new(module).waves.iter().flatten() {
        let mut all = [0; 2];
        for (id, body) in component.iter().filter_map(|&id| Some((id, module.bodies[id].as_ref()?))) {
            let calls = body.view(&CALLS);
            let calls = calls.iter().filter(|&call| body.effects(call).intersects(Effects::READS | Effects::WRITES));
            for id in calls.filter_map(|call| body.direct_callee(call)).chain([id]) {
                all = [all[0] | touched[id][0], all[1] | touched[id][1]];
            }
        }
        component.iter().filter(|&&id| module.bodies[id].is_some()).for_each(|&id| touched[id] = all);
    }
}
