//! Makes a variable of each field of an internal one, so that `globalopt` and alias analysis can take them one by one.
//!
//! Every use of its address must be a load or a store at a constant offset, and no two may overlap in part. The host can read a
//! GPU's variable by name, so there only shared memory is split.

use std::collections::BTreeMap;

use raddle_analysis::MemoryLocation;
use raddle_base::{Result, View};
use raddle_ir::{
    AddressSpace, Entity, Initializer, Layout, Module, Opcode, OpcodeSet, Relocation, Symbol, SymbolId, Value, Variable,
};

use super::globalopt::is_private;
use crate::manager::pass::ModuleContext;

const MAX_FIELDS: usize = 32;

#[derive(Default)]
struct Field {
    size: u64,
    /// Each function, with its load or store.
    accesses: Vec<(SymbolId, Value)>,
}

type Fields = BTreeMap<u64, Field>;

pub fn run(module: &mut Module, context: &mut ModuleContext) -> Result<bool> {
    let is_own = |symbol: &Symbol| {
        symbol.placement.is_none() && (!context.target.is_gpu() || symbol.space() == AddressSpace::SHARED)
    };
    let candidates = module.symbols.iter().filter(|&(id, symbol)| is_own(symbol) && is_private(module, id));
    let mut variables = BTreeMap::from_iter(candidates.map(|(id, _)| (id, Fields::new())));
    module.symbols.items().iter().flat_map(Symbol::relocations).for_each(|it| _ = variables.remove(&it.symbol));
    survey(module, &mut variables);
    variables.retain(|&id, fields| (2..=MAX_FIELDS).contains(&fields.len()) && are_apart(&module.symbols[id], fields));
    for (&id, (&offset, field)) in variables.iter().flat_map(|(id, fields)| fields.iter().map(move |field| (id, field)))
    {
        let whole = &module.symbols[id];
        let entity = Entity::Variable(part(whole.variable().expect("a variable"), offset, field.size));
        let symbol =
            module.add(Symbol::new(module.fresh_name(&whole.name), whole.linkage, whole.position, entity), None);
        for &(function, access) in &field.accesses {
            let body = module.bodies[function].as_mut().expect("it has the access");
            let address = body.address(body.ty(body.operand(access, 0)), symbol, 0);
            body.set_operand(access, 0, address);
        }
    }
    if !variables.is_empty() {
        module.retain(&View::from_fn(module.symbols.len(), |id| !variables.contains_key(&id)));
    }
    Ok(!variables.is_empty())
}

/// Finds the fields, and drops the variables that are used in another way.
fn survey(module: &Module, variables: &mut BTreeMap<SymbolId, Fields>) {
    for (function, body) in module.functions() {
        for user in &body.view(&OpcodeSet::PLACED) {
            for (index, (id, offset)) in
                body.operands(user).enumerate().filter_map(|(index, it)| Some((index, body.as_address(it)?)))
            {
                let is_access = index == 0 && matches!(body.opcode(user), Opcode::Load | Opcode::Store);
                let location = is_access
                    .then(|| MemoryLocation::read_by(body, user).or(MemoryLocation::written_by(body, user)))
                    .flatten();
                match (location.and_then(|it| it.size).zip(u64::try_from(offset).ok()), variables.get_mut(&id)) {
                    (Some((size, offset)), Some(fields)) => {
                        let field = fields.entry(offset).or_default();
                        field.size = field.size.max(size);
                        field.accesses.push((function, user));
                    }
                    _ => _ = variables.remove(&id),
                }
            }
        }
    }
}

fn are_apart(symbol: &Symbol, fields: &Fields) -> bool {
    let limits = fields.keys().copied().skip(1).chain(symbol.variable().map(|variable| variable.layout.size));
    let cuts = |border: u64| symbol.relocations().iter().any(|it| (it.offset + 1..it.offset + 8).contains(&border));
    fields
        .iter()
        .zip(limits)
        .all(|((&start, field), limit)| start + field.size <= limit && !cuts(start) && !cuts(start + field.size))
}

fn part(whole: &Variable, offset: u64, size: u64) -> Variable {
    let initializer = whole.initializer.as_ref().map(|all| {
        let relocations = all.relocations.iter().filter(|it| (offset..offset + size).contains(&it.offset));
        Initializer {
            is_undefined: all.is_undefined,
            bytes: all.bytes.iter().copied().skip(offset as usize).take(size as usize).collect(),
            relocations: relocations.map(|&it| Relocation { offset: it.offset - offset, ..it }).collect(),
        }
    });
    let align = 1 << (offset | u64::from(whole.layout.align)).trailing_zeros();
    Variable { layout: Layout { size, align }, initializer, ..whole.clone() }
}
