//! Simplifies the internal variables whose every access is in sight.
//!
//! One that is never written becomes a constant, whose loads `instcombine` folds. One that is never read loses its
//! stores. The host can find a GPU module's variables by name, internal ones too. So those that it may set are marked
//! `externally_initialized` and are left alone, and only in shared memory, which it cannot read, do stores go.

use raddle_base::{Result, Table, View};
use raddle_ir::{
    AddressSpace, Entity, Function, Linkage, Module, Opcode, OpcodeSet, Symbol, SymbolId, Value, VariableKind, cfg,
};

use crate::manager::pass::ModuleContext;

pub fn run(module: &mut Module, context: &mut ModuleContext) -> Result<bool> {
    let is_written = |id| module.symbols[id].variable().is_some_and(|variable| !variable.is_constant);
    let candidates = View::from_iter(module.symbols.ids().filter(|&id| is_written(id) && is_private(module, id)));
    if !candidates.any() {
        return Ok(false);
    }
    let accesses = Accesses::of(module, &candidates);
    let mut changed = false;
    for id in candidates.iter().filter(|&id| !accesses.written.contains(id)) {
        if let Entity::Variable(variable) = &mut module.symbols[id].entity
            && variable.space != AddressSpace::SHARED
        {
            variable.is_constant = true;
            changed = true;
        }
    }
    for &(variable, function, store) in accesses.stores.iter().filter(|store| !accesses.read.contains(store.0)) {
        if !context.target.is_gpu() || module.symbols[variable].space() == AddressSpace::SHARED {
            module.bodies[function].iter_mut().for_each(|body| body.remove(store));
            // A debugger would show its first value.
            module.symbols[variable].description = None;
            changed = true;
        }
    }
    Ok(changed)
}

/// Whether a symbol is a variable that only this module's code can set.
pub fn is_private(module: &Module, id: SymbolId) -> bool {
    let symbol = &module.symbols[id];
    symbol.variable().is_some_and(|variable| {
        (symbol.linkage, variable.kind) == (Linkage::Internal, VariableKind::Plain)
            && variable.initializer.is_some()
            && !(variable.externally_initialized || module.is_pinned(id))
    })
}

/// What the module does with some variables.
#[derive(Default)]
pub struct Accesses {
    read: View<SymbolId>,
    written: View<SymbolId>,
    /// Those whose addresses are put to any other use than a plain access. They count as read and written.
    pub escaped: View<SymbolId>,
    /// Each is a variable, a function, and an instruction of it that does nothing but write the variable.
    pub stores: Vec<(SymbolId, SymbolId, Value)>,
}

impl Accesses {
    pub fn of(module: &Module, variables: &View<SymbolId>) -> Self {
        let mut accesses = Self::default();
        module.symbols.items().iter().flat_map(Symbol::relocations).for_each(|it| accesses.escape(it.symbol));
        module.functions().for_each(|(id, body)| accesses.survey(id, body, variables));
        accesses
    }

    fn escape(&mut self, variable: SymbolId) {
        [&mut self.read, &mut self.written, &mut self.escaped].into_iter().for_each(|view| _ = view.insert(variable));
    }

    fn survey(&mut self, id: SymbolId, body: &Function, candidates: &View<SymbolId>) {
        let addresses = body.view(&const { OpcodeSet::of(&[Opcode::Address]) });
        let of_candidate =
            |value| Some((value, body.as_address(value).filter(|address| candidates.contains(address.0))?.0));
        let mut roots = addresses.iter().filter_map(of_candidate).peekable();
        if roots.peek().is_none() {
            return;
        }
        // The variable that each pointer points into.
        let mut targets = Table::filled(body.value_count(), SymbolId::NONE);
        roots.for_each(|(address, variable)| targets[address] = variable);
        let code = cfg::reverse_post_order(body).into_iter().flat_map(|block| body.insts(block));
        // A phi may name what comes after it.
        let phis = body.view(&const { OpcodeSet::of(&[Opcode::Phi]) });
        for user in code.filter(|&value| !phis.contains(value)).chain(&phis) {
            let inst = body.inst(user);
            for (index, operand) in body.operands(user).enumerate() {
                let Some(variable) = targets[operand].some() else { continue };
                match (inst.opcode, index) {
                    (Opcode::PtrAdd | Opcode::AddrSpaceCast, 0) => targets[user] = variable,
                    (Opcode::Load, 0) | (Opcode::MemCpy | Opcode::MemMove, 1) if inst.access().is_plain() => {
                        self.read.insert(variable);
                    }
                    (Opcode::Store | Opcode::MemSet | Opcode::MemCpy | Opcode::MemMove, 0)
                        if inst.access().is_plain() =>
                    {
                        self.written.insert(variable);
                        self.stores.push((variable, id, user));
                    }
                    _ => self.escape(variable),
                }
            }
        }
    }
}
