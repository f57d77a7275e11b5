//! Closes loops: code outside a loop gets the loop's values only through phis in its exit blocks.
//!
//! A pass that copies a closed loop has only those phis to tell. They choose between equal values, so they change
//! nothing.

use raddle_analysis::{Forest, LoopShape};
use raddle_base::{Result, Table};
use raddle_ir::{Block, Function, Opcode, OpcodeSet, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::simplify;
use crate::manager::pass::Context;
use crate::ssa::Variables;

/// A value may get a phi in each exit block, so their number must be small.
const MAX_EXITS: usize = 64;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let values = function.value_count();
    let mut forest = simplify::forest(function, context);
    for height in 0.. {
        let mut shapes = forest.shapes(function);
        if shapes.iter().all(|shape| forest.loops.height(shape.id) < height) {
            break;
        }
        shapes.retain(|shape| forest.loops.height(shape.id) == height && can_close(function, shape));
        simplify::isolate(function, &forest, shapes.iter_mut());
        close(function, &forest, shapes.iter());
        forest = Forest::new(function);
    }
    Ok(function.value_count() != values)
}

/// Whether a phi or a variable could carry each value that may be used outside the loop.
pub fn can_close(function: &Function, shape: &LoopShape) -> bool {
    let targets = FxHashSet::from_iter(shape.exits.iter().map(|&(_, target)| target));
    targets.len() <= MAX_EXITS
        && shape.insts(function).all(|value| match function.ty(value) {
            Type::VOID => true,
            // `close` moves the picks of a call's results into the loop.
            Type::TUPLE => function.callee(value).signature.result_types().all(Variables::can_hold),
            ty => Variables::can_hold(ty),
        })
}

/// Closes loops that are [isolated](simplify::isolate), in one sweep over the function.
pub fn close<'a>(function: &mut Function, forest: &Forest, shapes: impl Iterator<Item = &'a LoopShape>) {
    let shapes = Vec::from_iter(shapes);
    let mut owners = Table::filled(function.block_count(), usize::MAX);
    for (owner, shape) in shapes.iter().enumerate() {
        shape.blocks.iter().for_each(|&block| owners[block] = owner);
    }
    let owner = |function: &Function, value| Some(owners[function.block_of(value)?]).filter(|&it| it != usize::MAX);
    for pick in &function.view(&const { OpcodeSet::of(&[Opcode::Result]) }) {
        let call = function.operand(pick, 0);
        if owner(function, call).is_some_and(|within| Some(within) != owner(function, pick)) {
            function.move_before(pick, function.next(call).expect("a terminator follows"));
        }
    }
    let mut escapes = Vec::new();
    for user in &function.view(&OpcodeSet::PLACED) {
        let Some(block) = function.block_of(user) else { continue };
        for (index, value) in function.operands(user).enumerate() {
            let place = if function.opcode(user) == Opcode::Phi { function.targets(user)[index] } else { block };
            if let Some(owner) = owner(function, value).filter(|&owner| owner != owners[place]) {
                escapes.push((owner, value, user, index));
            }
        }
    }
    escapes.sort_unstable();
    let mut variables = Variables::default();
    for escapes in escapes.chunk_by(|a, b| a.0 == b.0) {
        let mut exits = shapes[escapes[0].0].exits.clone();
        exits.sort_by_key(|exit| exit.1);
        for uses in escapes.chunk_by(|a, b| a.1 == b.1) {
            let value = uses[0].1;
            let phis = add_exit_phis(function, forest, &exits, value);
            if let &[phi] = &phis[..] {
                uses.iter().for_each(|&(_, _, user, index)| function.set_operand(user, index, phi));
                continue;
            }
            let variable = variables.declare(function, function.ty(value));
            for phi in phis {
                let mut later = std::iter::successors(Some(phi), |&value| function.next(value));
                let next = later.find(|&value| function.opcode(value) != Opcode::Phi).expect("a terminator follows");
                variable.write(function, phi, next);
            }
            uses.iter().for_each(|&(_, _, user, index)| variable.feed(function, user, index));
        }
    }
    variables.finish(function);
}

/// Gives `value` a phi in each exit block that it dominates. `exits` are sorted by those blocks.
fn add_exit_phis(function: &mut Function, forest: &Forest, exits: &[(Block, Block)], value: Value) -> Vec<Value> {
    let home = function.block_of(value).expect("a value of the loop");
    let is_dominated = |edges: &&[(Block, Block)]| edges.iter().all(|edge| forest.dominators.dominates(home, edge.0));
    let add_phi = |edges: &[(Block, Block)]| {
        let phi = function.add_phi(edges[0].1, function.ty(value), function.origin(value));
        function.set_incoming(phi, &SmallVec::<[_; 4]>::from_iter(edges.iter().map(|edge| (edge.0, value))));
        phi
    };
    exits.chunk_by(|a, b| a.1 == b.1).filter(is_dominated).map(add_phi).collect()
}
