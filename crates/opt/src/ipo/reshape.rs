//! Changes the parameters and the result of functions whose calls are all known, and those calls with them.

use std::sync::Arc;

use raddle_analysis::CallGraph;
use raddle_base::{Id, View};
use raddle_ir::{
    Access, Builder, Callee, Entity, Flags, Function, Linkage, Module, Opcode, OpcodeSet, Origin, Param, Signature,
    SymbolId, Type, Value,
};

/// The module's call graph, and the functions that only its direct calls can reach, unless there are none.
pub fn closed_functions(module: &Module) -> Option<(CallGraph, View<SymbolId>)> {
    // Other modules that want a `linkonce` function have their own copy.
    let is_private =
        |id| matches!(module.symbols[id].linkage, Linkage::Internal | Linkage::LinkOnce) && !module.is_pinned(id);
    let mut private = module.functions().filter(|&(id, _)| is_private(id)).peekable();
    private.peek()?;
    let graph = CallGraph::new(module);
    let is_closed = |&(id, body): &(SymbolId, &Function)| {
        let mut calls =
            graph.calls[id].iter().filter_map(|site| Some(module.bodies[site.caller].as_ref()?.callee(site.call)));
        !graph.address_taken.contains(id)
            && !graph.calls[id].is_empty()
            && body.signature.variadic_from.is_none()
            && calls.all(|callee| pass_alike(&callee.signature, &body.signature))
    };
    let closed = View::from_iter(private.filter(is_closed).map(|(id, _)| id));
    closed.any().then_some((graph, closed))
}

fn pass_alike(a: &Signature, b: &Signature) -> bool {
    let passings = |signature: &Signature| {
        Vec::from_iter(signature.params.iter().chain(&signature.result).map(|param| param.passing.clone()))
    };
    a == b || (a.params.len() == b.params.len() && a.variadic_from.is_none() && passings(a) == passings(b))
}

/// Makes a closed function this module's own, before it comes to differ from the copies in other modules.
pub fn privatize(module: &mut Module, id: SymbolId) {
    module.symbols[id].linkage = Linkage::Internal;
}

/// What becomes of a parameter.
#[derive(Clone, PartialEq)]
pub enum Change {
    Keep,
    /// Nothing uses it.
    Drop,
    /// It points to these values, which the caller loads and passes in its place.
    Load(Vec<Piece>),
}

/// A value at a constant offset from a parameter.
#[derive(Clone, PartialEq)]
pub struct Piece {
    pub offset: i64,
    pub ty: Type,
    pub align: u32,
    /// The function's loads of it.
    pub loads: Vec<Value>,
}

/// The new form of a closed function.
pub struct Shape {
    pub id: SymbolId,
    /// One for each of the signature's parameters.
    pub changes: Vec<Change>,
    pub keeps_result: bool,
}

/// Gives functions their new shapes. Says whether there were any.
pub fn reshape(module: &mut Module, graph: &CallGraph, shapes: &[Shape]) -> bool {
    // All calls come first, since rebuilding a body renumbers those in it.
    let signatures = Vec::from_iter(shapes.iter().map(|shape| reshape_calls(module, graph, shape)));
    for (shape, signature) in shapes.iter().zip(signatures) {
        privatize(module, shape.id);
        if let (Entity::Function(info), Some(body)) =
            (&mut module.symbols[shape.id].entity, &mut module.bodies[shape.id])
        {
            info.signature = signature.clone();
            reshape_body(body, shape, signature);
        }
    }
    !shapes.is_empty()
}

fn reshape_calls(module: &mut Module, graph: &CallGraph, shape: &Shape) -> Arc<Signature> {
    let old = module.bodies[shape.id].as_ref().expect("a closed function has a body").signature.clone();
    let params = old.params.iter().zip(&shape.changes).flat_map(|(param, change)| match change {
        Change::Keep => vec![param.clone()],
        Change::Drop => Vec::new(),
        Change::Load(pieces) => pieces.iter().map(|piece| Param::scalar(piece.ty)).collect(),
    });
    let result = old.result.clone().filter(|_| shape.keeps_result);
    let signature = Arc::new(Signature { params: params.collect(), result, variadic_from: None });
    for site in &graph.calls[shape.id] {
        let Some(caller) = module.bodies[site.caller].as_mut().filter(|body| body.block_of(site.call).is_some()) else {
            continue;
        };
        let (arguments, mut operands) = (Vec::from_iter(caller.operands(site.call)), Vec::new());
        let mut builder = Builder::before(caller, site.call);
        for ((first, param), change) in old.numbered_params().zip(&shape.changes) {
            match change {
                Change::Keep => operands.extend(&arguments[first..first + param.len()]),
                Change::Drop => {}
                Change::Load(pieces) => operands.extend(pieces.iter().map(|piece| {
                    let pointer = builder.offset(arguments[first], piece.offset, Flags::NONE);
                    builder.load(piece.ty, pointer, Access::aligned(piece.align))
                })),
            }
        }
        operands.extend(arguments.last());
        let callee = Arc::new(Callee { signature: signature.clone(), ..Callee::clone(caller.callee(site.call)) });
        let (id, flags) = (caller.intern_callee(&callee), caller.inst(site.call).flags.when(shape.keeps_result));
        let call = caller.list(Opcode::Call, signature.call_type(), operands);
        caller.set_inst(site.call, call.with_immediate(id.0).with_flags(flags));
    }
    signature
}

fn reshape_body(body: &mut Function, shape: &Shape, signature: Arc<Signature>) {
    let (old, mut params) = (body.signature.clone(), Vec::new());
    for ((first, param), change) in old.numbered_params().zip(&shape.changes) {
        let values = (first..first + param.len()).map(Value::new);
        if let Change::Load(pieces) = change {
            for piece in pieces {
                let value = body.placeholder(piece.ty, Origin::NONE);
                piece.loads.iter().for_each(|&load| body.replace(load, value));
                params.push(value);
            }
        }
        if *change == Change::Keep {
            params.extend(values);
        } else {
            // Only offsets that nothing uses any more are left to use it.
            values.for_each(|value| body.replace(value, value));
        }
    }
    if !shape.keeps_result {
        for ret in &body.view(&const { OpcodeSet::of(&[Opcode::Return]) }) {
            let bare = body.list(Opcode::Return, Type::VOID, []);
            body.set_inst(ret, bare);
        }
    }
    body.compact_as(signature, &params);
}
