//! Removes the parameters and the results that nothing needs, from functions whose calls are all known.
//!
//! It is dead code elimination across functions: a value is presumed dead until something with an effect is found
//! to depend on it. So a parameter that is only handed on to another dead one goes too, around recursion as well.

use raddle_analysis::CallGraph;
use raddle_base::{Id, Result, Table, View};
use raddle_ir::{Function, Module, Opcode, OpcodeSet, SymbolId, Value};

use super::reshape::{Change, Shape, closed_functions, reshape};
use crate::manager::pass::ModuleContext;

const RETURNS: OpcodeSet = OpcodeSet::of(&[Opcode::Return]);

pub fn run(module: &mut Module, _: &mut ModuleContext) -> Result<bool> {
    let Some((graph, closed)) = closed_functions(module) else { return Ok(false) };
    let mut involved = closed.clone();
    closed.iter().flat_map(|id| &graph.calls[id]).for_each(|site| _ = involved.insert(site.caller));
    let (live, results) = Liveness::find(module, &graph, &closed, &involved);

    let shape = |id| {
        let signature = &module.bodies[id].as_ref()?.signature;
        let is_needed = |first: usize, len| (first..first + len).any(|number| live[id].contains(Value::new(number)));
        let change = |(first, len)| if is_needed(first, len) { Change::Keep } else { Change::Drop };
        let changes = Vec::from_iter(signature.numbered_params().map(|(first, param)| change((first, param.len()))));
        let keeps_result = signature.result.is_none() || results.contains(id);
        (!keeps_result || changes.contains(&Change::Drop)).then_some(Shape { id, changes, keeps_result })
    };
    let shapes = Vec::from_iter(closed.iter().filter_map(shape));
    if shapes.is_empty() {
        return Ok(false);
    }
    for id in &involved {
        let Some(body) = &mut module.bodies[id] else { continue };
        let mut dead = body.view(&OpcodeSet::PLACED);
        dead.and_not(&live[id]);
        dead.iter().for_each(|value| body.remove(value));
    }
    Ok(reshape(module, &graph, &shapes))
}

struct Liveness<'a> {
    module: &'a Module,
    graph: &'a CallGraph,
    closed: &'a View<SymbolId>,
    live: Table<SymbolId, View<Value>>,
    /// The closed functions whose result is used.
    results: View<SymbolId>,
    /// Live values whose operands have not been looked at.
    pending: Vec<(SymbolId, Value)>,
}

impl<'a> Liveness<'a> {
    /// The live values of the `involved` functions, and the functions whose results are live.
    fn find(
        module: &'a Module,
        graph: &'a CallGraph,
        closed: &'a View<SymbolId>,
        involved: &View<SymbolId>,
    ) -> (Table<SymbolId, View<Value>>, View<SymbolId>) {
        let live = module.symbols.ids().map(|_| View::default()).collect();
        let mut this = Self { module, graph, closed, live, results: View::default(), pending: Vec::new() };
        for id in involved {
            let body = this.body(id);
            let placed = body.view(&OpcodeSet::PLACED);
            placed.iter().filter(|&value| body.effects(value).must_run()).for_each(|root| this.mark(id, root));
        }
        while let Some((id, value)) = this.pending.pop() {
            this.visit(id, value);
        }
        (this.live, this.results)
    }

    fn body(&self, id: SymbolId) -> &'a Function {
        self.module.bodies[id].as_ref().expect("callers and closed functions have bodies")
    }

    fn closed_callee(&self, id: SymbolId, value: Value) -> Option<SymbolId> {
        self.body(id).direct_callee(value).filter(|&callee| self.closed.contains(callee))
    }

    fn mark(&mut self, id: SymbolId, value: Value) {
        if self.live[id].insert(value) {
            self.pending.push((id, value));
        }
    }

    /// Notes that live code uses `value`. A call may be live without that.
    fn need(&mut self, id: SymbolId, value: Value) {
        self.mark(id, value);
        if let Some(callee) = self.closed_callee(id, value).filter(|&callee| self.results.insert(callee)) {
            self.pending.extend(self.body(callee).view(&RETURNS).iter().map(|ret| (callee, ret)));
        }
    }

    fn visit(&mut self, id: SymbolId, value: Value) {
        let (body, is_closed) = (self.body(id), self.closed.contains(id));
        match (body.opcode(value), self.closed_callee(id, value)) {
            (Opcode::Return, _) if is_closed && !self.results.contains(id) => {}
            (Opcode::Param, _) if is_closed => {
                // The fields of a struct stay or go together.
                let mut params = body.signature.numbered_params().map(|(first, param)| first..first + param.len());
                let fields = params.find(|fields| fields.contains(&value.index())).unwrap_or_default();
                fields.for_each(|field| self.mark(id, Value::new(field)));
                for site in &self.graph.calls[id] {
                    if self.live[site.caller].contains(site.call) {
                        self.need(site.caller, self.body(site.caller).operand(site.call, value.index()));
                    }
                }
            }
            (_, Some(callee)) => {
                for (number, argument) in body.arguments(value).enumerate() {
                    if self.live[callee].contains(Value::new(number)) {
                        self.need(id, argument);
                    }
                }
            }
            _ => body.operands(value).for_each(|operand| self.need(id, operand)),
        }
    }
}
