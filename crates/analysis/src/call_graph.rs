//! The call graph, as its strongly connected components.
//!
//! Any reference counts as a call, also one through the initializers of variables. So whatever call the optimizer
//! makes direct, its callee is in the caller's component or in an earlier one.

use raddle_base::{Groups, Table, View};
use raddle_ir::{Function, Module, Opcode, OpcodeSet, SymbolId, Value};

/// Which defined functions refer to which.
pub struct CallGraph {
    /// The components in waves: each refers only to itself and to earlier waves, so a wave's are independent.
    /// Variables are among their members.
    pub waves: Vec<Vec<Vec<SymbolId>>>,
    /// For each symbol, the defined ones that it refers to.
    pub callees: Groups<SymbolId, SymbolId>,
    /// For each defined function, its direct calls.
    pub calls: Groups<SymbolId, CallSite>,
    /// The defined symbols that are referred to in any other way.
    pub address_taken: View<SymbolId>,
    /// The symbols that refer to themselves, directly or not.
    pub recursive: View<SymbolId>,
}

/// A direct call.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct CallSite {
    pub caller: SymbolId,
    pub call: Value,
}

/// The references to defined symbols.
#[derive(Default)]
struct References {
    edges: Vec<(SymbolId, SymbolId)>,
    calls: Vec<(SymbolId, CallSite)>,
    address_taken: View<SymbolId>,
}

impl References {
    fn new(module: &Module) -> Self {
        let mut this = Self::default();
        for (id, symbol) in module.symbols.iter() {
            for relocation in symbol.relocations().iter().filter(|relocation| module.defines(relocation.symbol)) {
                this.edges.push((id, relocation.symbol));
                this.address_taken.insert(relocation.symbol);
            }
            module.bodies[id].iter().for_each(|body| this.scan(module, id, body));
        }
        this
    }

    fn scan(&mut self, module: &Module, caller: SymbolId, body: &Function) {
        let addresses = body.view(&const { OpcodeSet::of(&[Opcode::Address]) });
        if !addresses.any() {
            return;
        }
        let mut seen = View::empty(body.value_count());
        for user in &body.view(&OpcodeSet::PLACED) {
            for (from_end, operand) in body.operands(user).rev().enumerate().filter(|pair| addresses.contains(pair.1)) {
                let Some((id, _)) = body.as_address(operand).filter(|&(id, _)| module.defines(id)) else { continue };
                if seen.insert(operand) {
                    self.edges.push((caller, id));
                }
                if from_end == 0 && body.direct_callee(user).is_some() {
                    self.calls.push((id, CallSite { caller, call: user }));
                } else {
                    self.address_taken.insert(id);
                }
            }
        }
    }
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
        let References { edges, calls, address_taken } = References::new(module);
        let callees = Groups::new(module.symbols.len(), &edges);

        let mut waves: Vec<Vec<Vec<_>>> = Vec::new();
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
        let cycles =
            waves.iter().flatten().filter(|members| members.len() > 1 || callees[members[0]].contains(&members[0]));
        let recursive = cycles.flatten().copied().collect();
        Self { waves, callees, calls: Groups::new(module.symbols.len(), &calls), address_taken, recursive }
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
