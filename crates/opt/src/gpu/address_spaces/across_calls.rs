//! Carries spaces into and out of the functions that stay out of line, where all their calls are known.
//!
//! A parameter points into the one space that all its arguments do, and a result into that of all returned values.
//! Both stay generic pointers, so no signature changes: only the accesses through them do.

use raddle_analysis::CallGraph;
use raddle_base::{Result, Table, View};
use raddle_ir::{AddressSpace, Function, Module, Opcode, OpcodeSet, Passing, SymbolId, Type, Value, cfg};

use super::{Boundary, Spaces, Survey, meet};
use crate::ipo::reshape::{closed_functions, privatize};
use crate::manager::pass::ModuleContext;

/// A sweep carries news all the way down or up the call graph. An unfinished search proves nothing.
const MAX_SWEEPS: usize = 12;

/// What is known at the boundaries of closed functions.
pub(super) struct Summaries {
    pub closed: View<SymbolId>,
    /// For each flat parameter.
    pub params: Table<SymbolId, Vec<Option<AddressSpace>>>,
    /// For a function whose one result is a pointer.
    pub results: Table<SymbolId, Option<AddressSpace>>,
}

pub fn run(module: &mut Module, context: &mut ModuleContext) -> Result<bool> {
    let Some((graph, closed)) = closed_functions(module).filter(|_| context.target.is_gpu()) else { return Ok(false) };
    let has_pointers =
        |body: &Function| body.signature.param_types().chain(body.signature.result_types()).any(|ty| ty == Type::PTR);
    let closed = View::from_iter(closed.iter().filter(|&id| module.bodies[id].as_ref().is_some_and(has_pointers)));
    let Some(summaries) = summarize(module, &graph, closed) else { return Ok(false) };
    let mut affected = summaries.closed.clone();
    for id in
        summaries.closed.iter().filter(|&id| summaries.results[id].is_some_and(|space| space != AddressSpace::GENERIC))
    {
        graph.calls[id].iter().for_each(|site| _ = affected.insert(site.caller));
    }
    let mut changed = false;
    for id in &affected {
        let Some(body) = &mut module.bodies[id] else { continue };
        let boundary = Boundary { symbols: &module.symbols, id, summaries: Some(&summaries) };
        changed |=
            Survey::new(body, &cfg::reverse_post_order(body), &boundary).is_some_and(|survey| survey.apply(body));
    }
    summaries.closed.iter().filter(|_| changed).for_each(|id| privatize(module, id));
    Ok(changed)
}

fn summarize(module: &Module, graph: &CallGraph, closed: View<SymbolId>) -> Option<Summaries> {
    let mut stale = closed.clone();
    closed.iter().flat_map(|id| &graph.calls[id]).for_each(|site| _ = stale.insert(site.caller));
    let unknown = |id| match &module.bodies[id] {
        Some(body) if closed.contains(id) => Vec::from_iter(body.signature.params.iter().flat_map(|param| {
            // The callee has its own copy of what is passed by value.
            let space = matches!(param.passing, Passing::ByValue { .. }).then_some(AddressSpace::GENERIC);
            std::iter::repeat_n(space, param.len())
        })),
        _ => Vec::new(),
    };
    let params = module.symbols.ids().map(unknown).collect();
    let mut summaries = Summaries { closed, params, results: Table::filled(module.symbols.len(), None) };
    let mut order = graph.waves.concat().concat();
    for _ in 0..MAX_SWEEPS {
        order.reverse();
        for &id in &order {
            if let Some(body) = module.bodies[id].as_ref().filter(|_| stale.contains(id)) {
                stale.remove(id);
                let boundary = Boundary { symbols: &module.symbols, id, summaries: Some(&summaries) };
                let survey = Survey::new(body, &cfg::reverse_post_order(body), &boundary)?;
                summaries.learn(id, body, &survey.spaces, graph, &mut stale);
            }
        }
        if !stale.any() {
            return Some(summaries);
        }
    }
    None
}

impl Summaries {
    /// Takes in what a function passes and returns, and marks those functions stale that it is news to.
    fn learn(&mut self, id: SymbolId, body: &Function, spaces: &Spaces, graph: &CallGraph, stale: &mut View<SymbolId>) {
        // Across a call, null may be the base of any address.
        let lower = |known: &mut Option<AddressSpace>, value: Value| {
            let space = if body.opcode(value) == Opcode::Const { Some(AddressSpace::GENERIC) } else { spaces[value] };
            let old = std::mem::replace(known, meet(*known, space));
            old != *known
        };
        for value in &body.view(&const { OpcodeSet::of(&[Opcode::Call, Opcode::Return]) }) {
            if let Some(callee) = body.direct_callee(value).filter(|&callee| self.closed.contains(callee)) {
                for (known, argument) in self.params[callee].iter_mut().zip(body.arguments(value)) {
                    if body.ty(argument) == Type::PTR && lower(known, argument) {
                        stale.insert(callee);
                    }
                }
            } else if body.opcode(value) == Opcode::Return
                && self.closed.contains(id)
                && body.signature.call_type() == Type::PTR
                && lower(&mut self.results[id], body.operand(value, 0))
            {
                graph.calls[id].iter().for_each(|site| _ = stale.insert(site.caller));
            }
        }
    }
}
