//! Makes indirect calls direct, so that they can be inlined.
//!
//! ```text
//! p(x)    =>    p == f ? f(x) : p(x)
//! ```
//!
//! The test makes any guess of a target right. `called-value-propagation` finds all targets that are possible, and then needs no
//! test for the last. `icall-promotion` takes the likeliest.

use raddle_analysis::CallGraph;
use raddle_base::{Id, Result, Table, View};
use raddle_ir::{Builder, Function, IntPredicate, Module, Opcode, OpcodeSet, Signature, SymbolId, Type, Value};
use rustc_hash::FxHashMap;

use super::globalopt::Accesses;
use super::reshape::closed_functions;
use crate::code;
use crate::control::edges::{make_conditional, replace_by_copies};
use crate::manager::pass::ModuleContext;

const MAX_TARGETS: usize = 4;
/// How many values the search for one call's targets may visit.
const BUDGET: usize = 64;
/// A guess needs this share of the indirect calls of all functions that fit.
const LIKELY: f32 = 0.7;

pub fn propagate(module: &mut Module, _: &mut ModuleContext) -> Result<bool> {
    let calls = indirect_calls(module);
    if calls.is_empty() {
        return Ok(false);
    }
    let is_private = |id: SymbolId| {
        super::globalopt::is_private(module, id) && module.symbols[id].variable().is_some_and(|it| it.layout.size == 8)
    };
    let cells = View::from_fn(module.symbols.len(), is_private);
    let search = Search { module, closed: closed_functions(module), accesses: Accesses::of(module, &cells), cells };
    let found = Vec::from_iter(calls.into_iter().filter_map(|(id, call)| Some((id, call, search.targets(id, call)?))));
    for (id, call, targets) in &found {
        let (function, (&last, others)) =
            (module.bodies[*id].as_mut().expect("a caller"), targets.split_last().expect("one at least"));
        let call = others.iter().fold(*call, |call, &target| try_target(function, call, target));
        aim(function, call, last);
    }
    Ok(!found.is_empty())
}

/// With a profile, a hot call gets the function that was most often entered by no direct call. With none, a call gets the only
/// function that fits it and whose address is taken.
pub fn promote(module: &mut Module, _: &mut ModuleContext) -> Result<bool> {
    let (calls, graph, mut changed) = (indirect_calls(module), CallGraph::new(module), false);
    let mut entries = Table::filled(module.symbols.len(), 0.0);
    for (id, body) in module.functions() {
        let direct =
            graph.calls[id].iter().filter_map(|site| module.bodies[site.caller].as_ref()?.origin(site.call).heat.get());
        entries[id] = (body.origin.heat.get().unwrap_or(0.0) - direct.sum::<f32>()).max(0.0);
    }
    // For each signature: how many functions have it, their entries, and the one with the most.
    let types =
        |signature: &Signature| (Vec::from_iter(signature.param_types()), Vec::from_iter(signature.result_types()));
    let mut groups = FxHashMap::<_, (usize, f32, SymbolId)>::default();
    for (id, info) in graph
        .address_taken
        .iter()
        .filter_map(|id| Some((id, module.symbols[id].function().filter(|it| !it.is_kernel)?)))
    {
        let (count, all, best) = groups.entry(types(&info.signature)).or_insert((0, 0.0, id));
        (*count, *all, *best) = (*count + 1, *all + entries[id], if entries[id] > entries[*best] { id } else { *best });
    }
    for (id, call) in calls {
        let function = module.bodies[id].as_mut().expect("a caller");
        let heat = function.origin(call).heat;
        let target =
            groups.get(&types(&function.callee(call).signature)).filter(|&&(count, all, best)| match heat.get() {
                Some(own) => heat.is_hot() && entries[best] >= LIKELY * all.max(own),
                None => count == 1,
            });
        target.into_iter().for_each(|&(.., target)| _ = try_target(function, call, target));
        changed |= target.is_some();
    }
    Ok(changed)
}

fn indirect_calls(module: &Module) -> Vec<(SymbolId, Value)> {
    let mut calls = Vec::new();
    for (id, body) in module.functions() {
        let is_wanted = |&call: &Value| {
            body.direct_callee(call).is_none()
                && body.ty(call) != Type::TUPLE
                && body.ty(pointer(body, call)) == Type::PTR
        };
        calls.extend(
            body.view(&const { OpcodeSet::of(&[Opcode::Call]) }).iter().filter(is_wanted).map(|call| (id, call)),
        );
    }
    calls
}

fn pointer(function: &Function, call: Value) -> Value {
    function.operands(call).next_back().expect("a call has a pointer")
}

fn aim(function: &mut Function, call: Value, target: SymbolId) {
    let (address, count) = (function.address(Type::PTR, target, 0), function.operands(call).len());
    function.set_operand(call, count - 1, address);
}

/// Gives the indirect call that is left.
fn try_target(function: &mut Function, call: Value, target: SymbolId) -> Value {
    let builder = &mut Builder::before(function, call);
    let address = builder.address(Type::PTR, target, 0);
    let is_target = builder.icmp(IntPredicate::Eq, pointer(builder, call), address);
    let [direct, indirect] = [(); 2].map(|()| code::copy(builder, call, |_, operand| operand));
    aim(function, direct, target);
    let [first, second] = make_conditional(function, is_target, direct, Some(indirect));
    replace_by_copies(function, call, &[(first, direct), (second, indirect)]);
    indirect
}

struct Search<'a> {
    module: &'a Module,
    closed: Option<(CallGraph, View<SymbolId>)>,
    /// The private variables that have room for one pointer.
    cells: View<SymbolId>,
    accesses: Accesses,
}

impl Search<'_> {
    /// All functions that a call may reach, if they are known and few. To call null is undefined.
    fn targets(&self, id: SymbolId, call: Value) -> Option<Vec<SymbolId>> {
        let body = |id: SymbolId| self.module.bodies[id].as_ref();
        let (mut seen, mut done, mut targets) = (vec![(id, pointer(body(id)?, call))], 0, Vec::new());
        while let Some(&(id, value)) = seen.get(done) {
            let (function, mut sources) = (body(id)?, Vec::new());
            (done < BUDGET && function.ty(value) == Type::PTR).then(|| done += 1)?;
            match function.opcode(value) {
                Opcode::Const if function.as_constant(value) == Some(0) => {}
                Opcode::Address => targets.push(function.as_address(value).filter(|it| it.1 == 0)?.0),
                Opcode::Phi => sources.extend(function.operands(value).map(|it| (id, it))),
                Opcode::Select => sources.extend(function.operands(value).skip(1).map(|it| (id, it))),
                Opcode::Param => {
                    let (graph, _) =
                        self.closed.as_ref().filter(|it| it.1.contains(id) && !function.signature.passes_by_value())?;
                    sources.extend(
                        graph.calls[id].iter().filter_map(|site| {
                            Some((site.caller, body(site.caller)?.operand(site.call, value.index())))
                        }),
                    );
                }
                Opcode::Load if function.inst(value).access().is_plain() => {
                    let variable = self.variable(function, function.operand(value, 0))?;
                    targets.extend(self.module.symbols[variable].relocations().iter().map(|it| it.symbol));
                    for &(_, writer, store) in self.accesses.stores.iter().filter(|store| store.0 == variable) {
                        sources.push((
                            writer,
                            body(writer).filter(|it| it.opcode(store) == Opcode::Store)?.operand(store, 1),
                        ));
                    }
                }
                _ => return None,
            }
            sources.retain(|source| !seen.contains(source));
            seen.extend(sources);
        }
        targets.sort_unstable();
        targets.dedup();
        let signature = &body(id)?.callee(call).signature;
        let fits = |&it: &SymbolId| {
            self.module.symbols[it].function().is_some_and(|info| !info.is_kernel && signature.fits(&info.signature))
        };
        ((1..=MAX_TARGETS).contains(&targets.len()) && targets.iter().all(fits)).then_some(targets)
    }

    /// What a pointer leads into, if all that it ever holds is in sight: a constant table of addresses, or a cell.
    fn variable(&self, function: &Function, mut pointer: Value) -> Option<SymbolId> {
        while function.opcode(pointer) == Opcode::PtrAdd {
            pointer = function.operand(pointer, 0);
        }
        let id = function.as_address(pointer)?.0;
        let (symbol, variable) = (&self.module.symbols[id], self.module.symbols[id].variable()?);
        let initializer = variable.initializer.as_ref()?;
        let is_table = variable.is_constant && !variable.externally_initialized && !symbol.linkage.is_replaceable();
        let is_cell = self.cells.contains(id) && !self.accesses.escaped.contains(id);
        let has_only_addresses =
            initializer.bytes.iter().all(|&byte| byte == 0) && initializer.relocations.iter().all(|it| it.addend == 0);
        ((is_table || is_cell) && has_only_addresses).then_some(id)
    }
}
