//! Keeps one of each set of equal functions. One whose address may be seen stays, as a call of its twin.

use raddle_analysis::CallGraph;
use raddle_base::{Result, Table};
use raddle_ir::{
    Block, Builder, Callee, Function, Linkage, Module, Opcode, OpcodeSet, Properties, Shape, SymbolId, Value,
};
use rustc_hash::FxHashMap;

use super::replace;
use crate::manager::pass::ModuleContext;

/// A function with no more values is as small as a call.
const TINY: usize = 12;

pub fn run(module: &mut Module, _: &mut ModuleContext) -> Result<bool> {
    module.bodies.items_mut().iter_mut().flatten().for_each(Function::compact);
    let (graph, mut firsts, mut pairs) = (CallGraph::new(module), FxHashMap::<_, Vec<SymbolId>>::default(), Vec::new());
    for (id, body) in module.functions() {
        let symbol = &module.symbols[id];
        if !(symbol.is_kernel()
            || symbol.linkage.is_replaceable()
            || symbol.linkage == Linkage::AvailableExternally
            || symbol.placement.is_some())
        {
            let known = firsts.entry((&body.signature, spelling(id, body), callees(body))).or_default();
            match known
                .iter()
                .find(|&&it| module.bodies[it].as_ref().is_some_and(|other| agree_in_details(body, other)))
            {
                Some(&twin) => pairs.push((id, twin)),
                None => known.push(id),
            }
        }
    }
    let (mut twins, mut changed) = (Table::from_iter(module.symbols.ids()), false);
    for (id, twin) in pairs {
        if module.symbols[id].linkage.is_discardable() && !graph.address_taken.contains(id) && !module.is_pinned(id) {
            twins[id] = twin;
        } else if let Some(body) =
            module.bodies[id].as_mut().filter(|it| it.value_count() > TINY && it.signature.variadic_from.is_none())
        {
            *body = forwarder(body, twin);
            changed = true;
        }
    }
    Ok(replace(module, &twins) | changed)
}

/// A compact function as numbers, but for its callees and tags. A call of itself is spelled alike in any function.
fn spelling(id: SymbolId, body: &Function) -> Vec<u32> {
    let mut words = Vec::new();
    for value in body.blocks().flat_map(|block| body.insts(block)) {
        let inst = body.inst(value);
        words.extend([inst.opcode as u32, inst.ty.code().into(), body.operands(value).len() as u32]);
        for (from_end, operand) in body.operands(value).rev().enumerate() {
            let leaf = body.inst(operand);
            match body.as_constant(operand) {
                _ if from_end == 0 && body.direct_callee(value) == Some(id) => words.push(u32::MAX),
                Some(bits) => words.extend(
                    [leaf.ty.code().into()].into_iter().chain([0, 32, 64, 96].map(|shift| (bits >> shift) as u32)),
                ),
                None if leaf.opcode.is_constant() => words
                    .extend([leaf.opcode as u32, leaf.ty.code().into()].into_iter().chain(leaf.args.map(|it| it.0))),
                None => words.push(operand.0),
            }
            words.push(leaf.opcode as u32);
        }
        words.extend(body.targets(value).iter().map(|block| block.0));
        match inst.opcode.shape() {
            _ if !body.targets(value).is_empty() || inst.opcode.is(Properties::CALLS) => {}
            Shape::List => words.push(inst.immediate()),
            _ => words.extend(inst.args[inst.opcode.arity()..].iter().map(|it| it.0)),
        }
    }
    words
}

fn callees(body: &Function) -> Vec<&Callee> {
    body.view(&const { OpcodeSet::having(Properties::CALLS) }).iter().map(|call| &**body.callee(call)).collect()
}

fn agree_in_details(a: &Function, b: &Function) -> bool {
    let insts = |body: &Function| Vec::from_iter(body.blocks().flat_map(|block| body.insts(block)));
    let tag = |body: &Function, value: Value| body.tags.of(body.inst(value).access()).cloned();
    a.tags.domains() == b.tags.domains()
        && insts(a).into_iter().zip(insts(b)).all(|(ours, theirs)| match a.opcode(ours) {
            _ if ours != theirs || a.inst(ours).flags != b.inst(theirs).flags => false,
            Opcode::Load | Opcode::Store | Opcode::AtomicRmw => tag(a, ours) == tag(b, theirs),
            _ => true,
        })
}

fn forwarder(body: &Function, target: SymbolId) -> Function {
    let (mut function, signature) = (Function::new(body.signature.clone()), &body.signature);
    (function.origin, function.locations) = (body.origin, body.locations.clone());
    let builder = &mut Builder::at_end(&mut function, Block::ENTRY, body.origin);
    let call = builder.call_symbol(target, signature.clone(), &Vec::from_iter(body.params()));
    let results =
        Vec::from_iter(signature.result_types().zip(0..).map(|(ty, number)| builder.result(call, number, ty)));
    builder.ret(&results);
    function
}
