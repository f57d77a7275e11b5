//! Propagates constants into and out of the functions whose calls are all known.
//!
//! Callers come first: a parameter that every call gives the same constant becomes that, and `sccp` carries it on to
//! the function's own calls, some of which it may rule out. Then callees come first, for results in the same way.
//! A recursive call that hands on the parameter or the result is presumed to agree.

use raddle_analysis::{CallGraph, Cfg};
use raddle_base::{Id, Result, Table, View};
use raddle_ir::{Entity, Function, Module, Opcode, OpcodeSet, Passing, SymbolId, Symbols, Type, Value};

use super::reshape::{closed_functions, privatize};
use crate::control::simplifycfg;
use crate::manager::pass::ModuleContext;
use crate::scalar::sccp;

/// Results may make more arguments constant.
const MAX_ROUNDS: usize = 3;

pub fn run(module: &mut Module, _: &mut ModuleContext) -> Result<bool> {
    let Some((graph, closed)) = closed_functions(module) else { return Ok(false) };
    let order = graph.waves.concat().concat();
    let mut changed = false;
    for _ in 0..MAX_ROUNDS {
        for &id in order.iter().rev().filter(|&&id| closed.contains(id)) {
            changed |= bind_params(module, &graph, id);
        }
        let learned = propagate_results(module, &graph, &closed, &order);
        changed |= learned;
        if !learned {
            break;
        }
    }
    Ok(changed)
}

/// A constant, apart from any function.
#[derive(Clone, Copy, PartialEq)]
enum Constant {
    Bits(u128),
    Address(SymbolId, i64),
}

impl Constant {
    /// The one constant among these values of these functions. Undefined ones fit any.
    fn common<'a>(values: impl Iterator<Item = (&'a Function, Value)>) -> Option<Self> {
        let mut constants =
            values.filter(|&(function, value)| !function.is_undefined(value)).map(|(function, value)| {
                let address = || function.as_address(value).map(|(symbol, offset)| Self::Address(symbol, offset));
                function.as_constant(value).map(Self::Bits).or_else(address)
            });
        let first = constants.next()??;
        constants.all(|constant| constant == Some(first)).then_some(first)
    }
}

fn bind_params(module: &mut Module, graph: &CallGraph, id: SymbolId) -> bool {
    let Some(body) = &module.bodies[id] else { return false };
    let passed = |param: Value| {
        let arguments = graph.calls[id].iter().filter_map(|site| {
            let caller = module.bodies[site.caller].as_ref().filter(|caller| caller.block_of(site.call).is_some())?;
            Some((caller, caller.operand(site.call, param.index())))
                .filter(|&(_, argument)| (site.caller, argument) != (id, param))
        });
        Some((param, Constant::common(arguments)?))
    };
    let direct =
        body.signature.numbered_params().filter(|(_, param)| !matches!(param.passing, Passing::ByValue { .. }));
    let bindings =
        Vec::from_iter(direct.flat_map(|(first, param)| first..first + param.len()).map(Value::new).filter_map(passed));
    let changed = bind(module, id, &bindings);
    if changed {
        privatize(module, id);
    }
    changed
}

fn propagate_results(module: &mut Module, graph: &CallGraph, closed: &View<SymbolId>, order: &[SymbolId]) -> bool {
    let mut results = Table::filled(module.symbols.len(), Vec::new());
    let mut changed = false;
    for &id in order {
        let returning =
            Vec::from_iter(graph.callees[id].iter().filter(|&&callee| results[callee].iter().any(Option::is_some)));
        if !returning.is_empty() && bind_results(module, id, &results) {
            // The caller now relies on these very bodies.
            returning.into_iter().for_each(|&callee| privatize(module, callee));
            changed = true;
        }
        if closed.contains(id) {
            results[id] = results_of(module, id);
        }
    }
    changed
}

/// For each flat result of a function, the constant that it always is.
fn results_of(module: &Module, id: SymbolId) -> Vec<Option<Constant>> {
    let Some(body) = &module.bodies[id] else { return Vec::new() };
    let returns = body.view(&const { OpcodeSet::of(&[Opcode::Return]) });
    let result = |index| {
        let returned = returns.iter().map(|ret| body.operand(ret, index));
        // Returns have been merged, so a phi gathers them.
        let gathered = returned.flat_map(|value| {
            let is_phi = body.opcode(value) == Opcode::Phi;
            body.operands(value).filter(move |_| is_phi).chain((!is_phi).then_some(value))
        });
        Constant::common(gathered.filter(|&value| body.direct_callee(value) != Some(id)).map(|value| (body, value)))
    };
    (0..body.signature.result_types().count()).map(result).collect()
}

fn bind_results(module: &mut Module, id: SymbolId, results: &Table<SymbolId, Vec<Option<Constant>>>) -> bool {
    let Some(body) = &module.bodies[id] else { return false };
    let binding = |value| {
        let is_pick = body.opcode(value) == Opcode::Result;
        let (call, index) = if is_pick { (body.operand(value, 0), body.inst(value).immediate()) } else { (value, 0) };
        let constant = (*results[body.direct_callee(call)?].get(index as usize)?)?;
        (body.ty(value) != Type::TUPLE).then_some((value, constant))
    };
    let bindings =
        Vec::from_iter(body.view(&const { OpcodeSet::of(&[Opcode::Call, Opcode::Result]) }).iter().filter_map(binding));
    bind(module, id, &bindings)
}

/// Makes the users of some values use constants, and folds what follows. Says whether there were any users.
fn bind(module: &mut Module, id: SymbolId, bindings: &[(Value, Constant)]) -> bool {
    let Some(body) = module.bodies[id].as_mut().filter(|_| !bindings.is_empty()) else { return false };
    let mut constants = Table::filled(body.value_count(), None);
    bindings.iter().for_each(|&(value, constant)| constants[value] = Some(constant));
    let mut changed = false;
    for user in &body.view(&OpcodeSet::PLACED) {
        let count = body.operands(user).len();
        for index in 0..count {
            let operand = body.operand(user, index);
            let Some(&Some(constant)) = constants.get(operand) else { continue };
            let constant = match constant {
                Constant::Bits(bits) => body.constant(body.ty(operand), bits),
                Constant::Address(symbol, offset) => {
                    forget_argument_memory(&mut module.symbols, id);
                    body.address(body.ty(operand), symbol, offset)
                }
            };
            body.set_operand(user, index, constant);
            changed = true;
        }
    }
    if changed {
        let cfg = Cfg::new(body);
        sccp::propagate(body, &cfg);
        simplifycfg::simplify(body, cfg.order().to_vec(), 0);
    }
    changed
}

fn forget_argument_memory(symbols: &mut Symbols, id: SymbolId) {
    if let Entity::Function(info) = &mut symbols[id].entity {
        info.argument_memory_only = false;
    }
}
