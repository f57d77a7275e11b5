//! The call graph, as its strongly connected components.
//!
//! Any reference counts as a call, also one through the initializers of variables. So whatever call the optimizer
//! makes direct, its callee is in the caller's component or in an earlier one.

use raddle_base::{Groups, Table};
use raddle_ir::{Function, Module, SymbolId};

/// Which defined functions refer to which.
pub struct CallGraph {
    /// The components in waves: each refers only to itself and to earlier waves, so a wave's are independent.
    /// Variables are among their members.
    pub waves: Vec<Vec<Vec<SymbolId>>>,
    /// For each symbol, the defined ones that it refers to.
    pub callees: Groups<SymbolId, SymbolId>,
    /// For each defined symbol, how many others refer to it.
    pub callers: Table<SymbolId, u32>,
}

/// What Tarjan's search knows of a function.
#[derive(Clone, Copy)]
enum State {
    New,
    /// On the stack, and reaches back to this index of it.
    Open(usize),
    /// In a finished component of this wave.
    Done(usize),
}

impl CallGraph {
    /// The graph of `module`.
    pub fn new(module: &Module) -> Self {
        let mut edges = Vec::new();
        let mut callers = Table::filled(module.symbols.len(), 0);
        for (caller, symbol) in module.symbols.iter() {
            let in_body = module.bodies[caller].iter().flat_map(Function::referenced_symbols);
            let in_initializer = symbol.relocations().iter().map(|relocation| relocation.symbol);
            for callee in in_body.chain(in_initializer).filter(|&callee| module.defines(callee)) {
                callers[callee] += 1;
                edges.push((caller, callee));
            }
        }
        let callees = Groups::new(module.symbols.len(), &edges);

        let mut waves: Vec<Vec<_>> = Vec::new();
        let mut states = Table::filled(module.symbols.len(), State::New);
        let mut stack = Vec::new();
        // A function, its index on the stack, and the callees that are still to be looked at.
        let mut path: Vec<(SymbolId, usize, &[SymbolId])> = Vec::new();
        let mut roots = module.functions().map(|(id, _)| id);
        loop {
            let next = match path.last_mut() {
                Some((_, _, [])) => {
                    let Some((function, index, _)) = path.pop() else { break };
                    let reach = |id: &SymbolId| if let State::Open(low) = states[*id] { low } else { index };
                    let low = callees[function].iter().map(reach).fold(index, usize::min);
                    states[function] = State::Open(low);
                    if low == index {
                        close(stack.split_off(index), &callees, &mut states, &mut waves);
                    }
                    continue;
                }
                Some((_, _, remaining)) => remaining.split_off_first().copied(),
                None => roots.next(),
            };
            let Some(next) = next else { break };
            if let State::New = states[next] {
                states[next] = State::Open(stack.len());
                path.push((next, stack.len(), &callees[next]));
                stack.push(next);
            }
        }
        Self { waves, callees, callers }
    }
}

/// Puts a finished component into the first wave after all that it refers to.
fn close(
    component: Vec<SymbolId>,
    callees: &Groups<SymbolId, SymbolId>,
    states: &mut Table<SymbolId, State>,
    waves: &mut Vec<Vec<Vec<SymbolId>>>,
) {
    let after = |callee: &SymbolId| if let State::Done(wave) = states[*callee] { wave + 1 } else { 0 };
    let wave = component.iter().flat_map(|&member| &callees[member]).map(after).max().unwrap_or(0);
    component.iter().for_each(|&member| states[member] = State::Done(wave));
    waves.resize_with(waves.len().max(wave + 1), Vec::new);
    waves[wave].push(component);
}
