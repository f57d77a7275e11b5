//! How pointers flow through a module, as the constraints that both points-to analyses solve.
//!
//! Fields, order and calling context are ignored. All that cannot be followed goes through one node, [`OUTSIDE`]: what
//! flows into it has escaped, and what comes out of it may be anything that has. Integers count as outside, so a
//! pointer that is stored as one type and loaded as another is not lost.

use raddle_base::{Table, View};
use raddle_ir::{Function, Module, Opcode, OpcodeSet, ParamFlags, Passing, Properties, SymbolId, Type, Value};

use super::{CALLS, is_private};
use crate::Base;
use crate::alias::objects::{Kind, Object, derived_from};

raddle_base::id!(
    /// Something that holds pointers: a value, a symbol's address, or a function's result.
    pub Node, "node"
);

pub const OUTSIDE: Node = Node(0);

#[derive(Clone, Copy)]
pub enum Constraint {
    /// The node points to an object of its own.
    Object(Node),
    /// `to = from`
    Copy { to: Node, from: Node },
    /// `to = *from`
    Load { to: Node, from: Node },
    /// `*to = from`
    Store { to: Node, from: Node },
}

/// The node of each pointer.
#[derive(Default)]
pub struct Nodes {
    /// For a variable, its address. For a function whose callers are all known, its result. Otherwise outside.
    symbols: Table<SymbolId, Node>,
    bodies: Table<SymbolId, Body>,
    count: u32,
}

#[derive(Clone, Default)]
struct Body {
    numbering: u32,
    /// For each pointer its node and, unless it is a leaf, its last operand at the time.
    values: Table<Value, (Node, Value)>,
}

impl Nodes {
    pub fn count(&self) -> usize {
        self.count as usize
    }

    /// The node of an object in the function `id`, unless a pass has made it or given it another operand since.
    pub(super) fn of(&self, id: SymbolId, function: &Function, object: &Object) -> Option<Node> {
        let value = match object.base {
            Base::Symbol(symbol) => return Some(self.symbols[symbol]),
            Base::Value(value) => value,
        };
        let body = Some(&self.bodies[id]).filter(|body| body.numbering == function.numbering())?;
        let &(node, operand) = body.values.get(value).filter(|_| object.kind != Kind::Any)?;
        node.some().filter(|_| operand.some().map(|it| function.resolve(it)) == function.operands(value).next_back())
    }

    fn add(&mut self) -> Node {
        self.count += 1;
        Node(self.count - 1)
    }
}

/// Whether some private function takes or returns a pointer.
pub fn has_private_callee(module: &Module) -> bool {
    module.functions().any(|(id, body)| {
        is_private(module, id)
            && body.signature.param_types().chain(body.signature.result_types()).any(Type::is_pointer)
    })
}

pub fn collect(module: &Module) -> (Nodes, Vec<Constraint>) {
    let mut collector = Collector { module, nodes: Nodes::default(), constraints: Vec::new() };
    let outside = collector.nodes.add();
    collector.object(outside);
    collector.unknown_accesses(outside);
    collector.symbols();
    module.functions().for_each(|(id, body)| collector.number(id, body));
    for (id, body) in module.functions() {
        collector.params(id, body);
        body.view(&OpcodeSet::PLACED).iter().for_each(|value| collector.instruction(id, body, value));
    }
    (collector.nodes, collector.constraints)
}

struct Collector<'a> {
    module: &'a Module,
    nodes: Nodes,
    constraints: Vec<Constraint>,
}

impl Collector<'_> {
    fn symbols(&mut self) {
        let (module, open) = (self.module, open_functions(self.module));
        self.nodes.bodies = Table::filled(module.symbols.len(), Body::default());
        for (id, symbol) in module.symbols.iter() {
            let node = if is_private(module, id) && !open.contains(id) { self.nodes.add() } else { OUTSIDE };
            self.nodes.symbols.push(node);
            // A variable outlives the launch within which `noalias` holds, so what it holds is not followed.
            if node != OUTSIDE && symbol.variable().is_some() {
                self.object(node);
                self.unknown_accesses(node);
            }
        }
        for relocation in module.symbols.items().iter().flat_map(|symbol| symbol.relocations()) {
            self.copy(OUTSIDE, self.nodes.symbols[relocation.symbol]);
        }
    }

    fn number(&mut self, id: SymbolId, body: &Function) {
        let entry = |value| {
            let node = match body.as_address(value) {
                _ if !body.ty(value).is_pointer() => return (Node::NONE, Value::NONE),
                Some((symbol, _)) if self.module.symbols[symbol].variable().is_some() => self.nodes.symbols[symbol],
                _ if matches!(body.opcode(value), Opcode::Address | Opcode::Const) => OUTSIDE,
                _ => self.nodes.add(),
            };
            (node, body.operands(value).next_back().unwrap_or(Value::NONE))
        };
        let values = (0..body.value_count() as u32).map(Value).map(entry).collect();
        self.nodes.bodies[id] = Body { numbering: body.numbering(), values };
    }

    fn params(&mut self, id: SymbolId, body: &Function) {
        let (is_open, is_kernel) = (self.nodes.symbols[id] == OUTSIDE, self.module.symbols[id].is_kernel());
        for (first, param) in body.signature.numbered_params() {
            let is_object = matches!(param.passing, Passing::ByValue { .. })
                || (is_kernel && param.flags.contains(ParamFlags::NO_ALIAS));
            for value in (first..first + param.len()).map(|index| Value(index as u32)) {
                let node = self.node(id, value);
                if is_object {
                    self.object(node);
                    self.unknown_accesses(node);
                } else if is_open {
                    self.copy(node, OUTSIDE);
                }
            }
        }
    }

    fn instruction(&mut self, id: SymbolId, body: &Function, value: Value) {
        let (result, opcode) = (self.node(id, value), body.opcode(value));
        let operand = |this: &Self, index| this.node(id, body.operand(value, index));
        match (opcode, derived_from(body, value)) {
            (_, Some(operands)) if result != OUTSIDE => {
                for index in operands.filter(|&index| !is_null(body, body.operand(value, index))) {
                    self.copy(result, operand(self, index));
                }
            }
            (Opcode::ICmp, _) => {}
            (Opcode::Alloca | Opcode::DynamicAlloca, _) => self.object(result),
            (Opcode::Load, _) => self.constraints.push(Constraint::Load { to: result, from: operand(self, 0) }),
            (Opcode::Store | Opcode::MemSet, _) => {
                self.constraints.push(Constraint::Store { to: operand(self, 0), from: operand(self, 1) });
            }
            (Opcode::MemCpy | Opcode::MemMove, _) => {
                let (to, from, between) = (operand(self, 0), operand(self, 1), self.nodes.add());
                self.constraints
                    .extend([Constraint::Load { to: between, from }, Constraint::Store { to, from: between }]);
            }
            (Opcode::Return, _) => {
                body.operands(value).for_each(|result| self.copy(self.nodes.symbols[id], self.node(id, result)));
            }
            _ => match body.direct_callee(value).filter(|&callee| self.is_closed(callee)) {
                Some(callee) => self.call(id, body, value, callee),
                None => self.unknown(id, body, value),
            },
        }
    }

    fn is_closed(&self, function: SymbolId) -> bool {
        self.nodes.symbols[function] != OUTSIDE && self.module.bodies[function].is_some()
    }

    fn call(&mut self, id: SymbolId, body: &Function, call: Value, callee: SymbolId) {
        for (first, param) in body.callee(call).signature.numbered_params() {
            for index in first..first + param.len() {
                let argument = self.node(id, body.operand(call, index));
                match param.passing {
                    Passing::ByValue { .. } => self.constraints.push(Constraint::Load { to: OUTSIDE, from: argument }),
                    _ => self.copy(self.node(callee, Value(index as u32)), argument),
                }
            }
        }
        // Several results are picked apart by instructions that count as unknown.
        self.copy(self.node(id, call), self.nodes.symbols[callee]);
    }

    /// Any other instruction may do anything with its operands. An atomic operation at least keeps no pointer to them.
    fn unknown(&mut self, id: SymbolId, body: &Function, value: Value) {
        let opcode = body.opcode(value);
        let keeps_first = opcode.is(Properties::CALLS) || !matches!(opcode, Opcode::AtomicRmw | Opcode::CmpXchg);
        for (index, operand) in body.operands(value).enumerate() {
            let node = self.node(id, operand);
            if index == 0 && !keeps_first { self.unknown_accesses(node) } else { self.copy(OUTSIDE, node) }
        }
        self.copy(self.node(id, value), OUTSIDE);
    }

    #[inline]
    fn node(&self, id: SymbolId, value: Value) -> Node {
        self.nodes.bodies[id].values[value].0.some().unwrap_or(OUTSIDE)
    }

    fn object(&mut self, node: Node) {
        self.constraints.push(Constraint::Object(node));
    }

    #[inline]
    fn copy(&mut self, to: Node, from: Node) {
        self.constraints.extend((to != from).then_some(Constraint::Copy { to, from }));
    }

    fn unknown_accesses(&mut self, node: Node) {
        self.constraints.push(Constraint::Load { to: OUTSIDE, from: node });
        self.constraints.push(Constraint::Store { to: node, from: OUTSIDE });
    }
}

fn is_null(body: &Function, pointer: Value) -> bool {
    body.ty(pointer) == Type::PTR && body.as_constant(pointer) == Some(0)
}

/// The functions that are used other than as the callee of a call with their own signature.
fn open_functions(module: &Module) -> View<SymbolId> {
    let relocations = module.symbols.items().iter().flat_map(|symbol| symbol.relocations());
    let mut open = View::from_iter(relocations.map(|relocation| relocation.symbol));
    for (_, body) in module.functions() {
        for user in &body.view(&OpcodeSet::PLACED) {
            let is_plain_call = CALLS.contains(body.opcode(user)) && calls_as_defined(module, body, user);
            let operands = body.operands(user).rev().skip(usize::from(is_plain_call));
            operands.filter_map(|operand| body.as_address(operand)).for_each(|(symbol, _)| _ = open.insert(symbol));
        }
    }
    open.iter().filter(|&id| module.symbols[id].function().is_some()).collect()
}

fn calls_as_defined(module: &Module, body: &Function, call: Value) -> bool {
    let at_call = &body.callee(call).signature;
    body.direct_callee(call).and_then(|callee| module.bodies[callee].as_ref()).is_some_and(|callee| {
        let [ours, theirs] = [at_call, &callee.signature].map(|it| it.params.iter().map(|param| &param.passing));
        callee.signature.variadic_from.is_none() && ours.eq(theirs) && at_call.fits(&callee.signature)
    })
}
