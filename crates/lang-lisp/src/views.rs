//! What the Lisp's nodes mean to the fixed point over views, and the views that only it has.

use raddle_base::{Id, Position, Table, View};
use raddle_syntax::{Given, Node, NodeId, Rules, Tree, Views};
use rustc_hash::FxHashMap;

use crate::Machine;
use crate::globals::GlobalId;
use crate::primitives::{Nature, TABLE};
use crate::runtime::value::Value;
use crate::tree::{Kind, Syntax, Unit, children, last};
use crate::types::Ty;

struct Refiner<'a> {
    machine: &'a mut Machine,
    syntax: &'a mut Syntax,
}

/// `definition` gives the node that a global always stands for, if the tree has that.
pub fn settle(machine: &mut Machine, mut syntax: Syntax, definition: impl Fn(GlobalId) -> Option<NodeId>) -> Unit {
    let given = given(machine, &syntax.tree, definition);
    let refinable = syntax.tree.view(&[Kind::Local, Kind::Primitive, Kind::If]);
    let views = Views::settle(&mut Refiner { machine, syntax: &mut syntax }, given, &refinable);
    let Syntax { tree, values } = syntax;
    let mut references = tree.view(&[Kind::Local]);
    references.and_not(&views.dead);
    references.and_not(&views.constant);
    let callees = View::from_iter(tree.view(&[Kind::Call]).iter().map(|call| tree[call].operands()[0]));
    let escapes = references.iter().filter(|&it| !callees.contains(it)).map(|it| views.bind[it]).collect();
    let (tail, captures) = (tail(&tree), captures(&tree, &references));
    let repeats = repeats(machine, &tree, &tail);
    Unit { tree, values, views, tail, escapes, repeats, captures, base: 0, is_core: false, counters: Table::new() }
}

fn given(machine: &Machine, tree: &Tree<Kind>, definition: impl Fn(GlobalId) -> Option<NodeId>) -> Given {
    let count = tree.end().index();
    let bind = tree.ids().map(|node| match tree[node].kind {
        Kind::Local => tree[node].operands()[0],
        Kind::Global => definition(GlobalId(tree[node].links[0])).unwrap_or(NodeId::NONE),
        _ => NodeId::NONE,
    });
    let bind = Table::<NodeId, NodeId>::from_iter(bind);
    // The prelude lets none of its own transients out.
    let has_mutables =
        tree.ids().any(|id| brings_mutable(machine, &tree[id]) && machine.position(tree[id].span) != Position::NONE);
    let least_effect = if has_mutables { Nature::Reads } else { Nature::Effect };
    let effects = View::from_fn(count, |node: NodeId| match tree[node].kind {
        Kind::Primitive => TABLE[usize::from(tree[node].detail)].nature >= least_effect,
        Kind::Global => bind[node] == NodeId::NONE,
        kind => kind == Kind::Define,
    });
    // Any function may be called from elsewhere, so none is dead for want of a use.
    let (lasting, constant) = (tree.view(&[Kind::Function]), tree.view(&[Kind::Literal]));
    Given { bind, exported: lasting.clone(), lasting, effects, constant, ..Given::nothing(count) }
}

/// Whether a node may be where an array or a transient comes from.
fn brings_mutable(machine: &Machine, node: &Node<Kind>) -> bool {
    let is_source = |name: &str| name.ends_with("-array") || ["transient", "eval"].contains(&name);
    match node.kind {
        Kind::Primitive => is_source(TABLE[usize::from(node.detail)].name),
        Kind::Global => is_source(&machine.names.show(machine.globals.all[GlobalId(node.links[0])].name)),
        Kind::Parameter => node.detail > 0 && matches!(Ty::HINTS[usize::from(node.detail) - 1].1, Ty::Array(_)),
        _ => false,
    }
}

impl Rules for Refiner<'_> {
    type Kind = Kind;

    fn tree(&self) -> &Tree<Kind> {
        &self.syntax.tree
    }

    fn refine(&mut self, node: NodeId, views: &mut Views) {
        let Syntax { tree, values } = &*self.syntax;
        let value = match (tree[node].kind, &children(tree, node)[..]) {
            (Kind::Local, _) => {
                let is_plain = |&binding: &NodeId| tree[binding].kind == Kind::Binding && tree[binding].detail == 0;
                Some(views.bind[node]).filter(is_plain).and_then(|binding| values[last(binding)].given())
            }
            (Kind::If, &[condition, yes, no]) => values[condition].given().and_then(|condition| {
                let [taken, other] = if condition.is_true() { [yes, no] } else { [no, yes] };
                views.kill(tree.range(other));
                values[taken].given()
            }),
            (_, arguments) => {
                let row = &TABLE[usize::from(tree[node].detail)];
                let is_known =
                    row.nature == Nature::Constant && arguments.iter().all(|&it| values[it] != Value::ABSENT);
                let arguments = [0, 1, 2].map(|index| arguments.get(index).map_or(Value::ABSENT, |&it| values[it]));
                is_known.then(|| (row.run)(self.machine, arguments).ok()).flatten()
            }
        };
        if let Some(value) = value {
            self.syntax.values[node] = value;
            views.constant.insert(node);
        }
    }
}

fn tail(tree: &Tree<Kind>) -> View<NodeId> {
    let mut tail = View::empty(tree.end().index());
    for node in tree.ids().rev() {
        let count = match tree[node].kind {
            Kind::Clause => 1,
            Kind::Do | Kind::Let | Kind::Loop if tail.contains(node) => 1,
            Kind::If if tail.contains(node) => 2,
            _ => 0,
        };
        tree.children(node).take(count).for_each(|child| _ = tail.insert(child));
    }
    tail
}

fn captures(tree: &Tree<Kind>, references: &View<NodeId>) -> FxHashMap<NodeId, Vec<NodeId>> {
    let (around, mut captures) = (tree.enclosing(&tree.view(&[Kind::Function])), FxHashMap::<_, Vec<_>>::default());
    for reference in references {
        let definition = tree[reference].operands()[0];
        let functions = std::iter::successors(around[reference].some(), |&function| around[function].some());
        for function in functions.take_while(|&function| definition < tree[function].first) {
            let list = captures.entry(function).or_default();
            if list.contains(&definition) {
                break;
            }
            list.push(definition);
        }
    }
    captures
}

fn repeats(machine: &Machine, tree: &Tree<Kind>, tail: &View<NodeId>) -> View<NodeId> {
    let [targets, clauses, functions] = [&[Kind::Clause, Kind::Loop][..], &[Kind::Clause], &[Kind::Function]]
        .map(|kinds| tree.enclosing(&tree.view(kinds)));
    let is_own = |&call: &NodeId| {
        let (callee, function) = (&tree[tree[call].operands()[0]], &tree[functions[call]]);
        match callee.kind {
            Kind::Local => callee.operands()[0] == function.first,
            kind => kind == Kind::Global && machine.globals.all[GlobalId(callee.links[0])].name.0 == function.links[0],
        }
    };
    let mut calls = tree.view(&[Kind::Call]);
    calls.and(tail);
    let by_call = calls.iter().filter(is_own).map(|call| clauses[call]);
    by_call.chain(tree.view(&[Kind::Recur]).iter().map(|recur| targets[recur])).collect()
}
