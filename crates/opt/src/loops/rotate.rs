//! Turns a loop that tests at its top into one that tests at its bottom, behind a copy of the test.
//!
//! ```text
//! while (i < n) { body }    =>    if (i < n) do { body } while (i < n);
//! ```
//!
//! An iteration then takes one branch in place of two, and the body runs whenever the preheader does, which lets code
//! be hoisted. The header runs just as often as before, the first time as its copy. One with a convergent operation is
//! not copied.

use raddle_analysis::{Forest, Loop};
use raddle_base::{Result, Table};
use raddle_ir::{Block, Builder, Effects, Function, LoopHints, Opcode, OpcodeSet, Type, Value};

use super::simplify;
use crate::code;
use crate::control::edges::join_edges;
use crate::control::remove_unreachable;
use crate::manager::pass::Context;
use crate::ssa::{Variable, Variables};

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let blocks = function.block_count();
    let (forest, max_size) = (simplify::forest(function, context), context.option("max-size"));
    let candidates = forest.loops.inner_first().filter(|&this| should_rotate(function, &forest, this, max_size));
    let candidates = Vec::from_iter(candidates);
    if candidates.is_empty() {
        return Ok(function.block_count() != blocks);
    }
    let rotations = Vec::from_iter(candidates.into_iter().filter_map(|this| prepare(function, &forest, this)));
    rotations.iter().for_each(|rotation| keep_loops_apart(function, &forest, rotation.header));
    let mut copies = Table::filled(function.value_count(), Value::NONE);
    rotations.iter().for_each(|rotation| copy_header(function, rotation, &mut copies));
    join_with_copies(function, &rotations, &copies);
    Ok(true)
}

struct Rotation {
    preheader: Block,
    header: Block,
    hints: LoopHints,
}

fn should_rotate(function: &Function, forest: &Forest, this: Loop, max_size: u32) -> bool {
    let header = forest.loops.header(this);
    let leaves = |block| function.successors(block).iter().any(|&next| !forest.loops.contains(this, next));
    let can_copy = |value| {
        let ty = function.ty(value);
        (ty == Type::VOID || Variables::can_hold(ty)) && !function.effects(value).contains(Effects::CONVERGENT)
    };
    function.opcode(function.terminator(header)) == Opcode::Branch
        && leaves(header)
        && forest.entry_and_latch(this).is_some_and(|(_, latch)| !leaves(latch))
        && function.insts(header).map(|value| function.opcode(value).cost()).sum::<u32>() <= max_size
        && function.insts(header).all(can_copy)
}

/// Gives the loop a preheader, and takes its hints off the block that will no longer be its latch.
fn prepare(function: &mut Function, forest: &Forest, this: Loop) -> Option<Rotation> {
    let (header, (entry, latch)) = (forest.loops.header(this), forest.entry_and_latch(this)?);
    let hints = forest.hints(function, this, latch);
    if hints != LoopHints::default() {
        function.set_loop_hints(function.terminator(latch), LoopHints::default());
    }
    let is_preheader = function.successors(entry).len() == 1;
    let preheader = if is_preheader { entry } else { join_edges(function, &[entry], header) };
    Some(Rotation { preheader, header, hints })
}

/// The header's successors each gain an edge, so neither may be the header of another loop.
fn keep_loops_apart(function: &mut Function, forest: &Forest, header: Block) {
    for index in 0..2 {
        let successor = function.successors(header)[index];
        match forest.loops.headed_by(successor) {
            Some(outer) if forest.loops.contains(outer, header) => {
                simplify::join_back_edges(function, forest, outer, &[header]);
            }
            Some(_) => _ = join_edges(function, &[header], successor),
            None => {}
        }
    }
}

/// Ends the preheader with the header's first run.
fn copy_header(function: &mut Function, rotation: &Rotation, copies: &mut Table<Value, Value>) {
    let &Rotation { preheader, header, hints } = rotation;
    let branch = function.terminator(header);
    function.remove(function.terminator(preheader));
    let origin = function.origin(branch);
    let mut builder = Builder::at_end(function, preheader, origin);
    let in_copy = |function: &Function, copies: &Table<Value, Value>, value| {
        if function.block_of(value) == Some(header) { copies[value] } else { value }
    };
    let mut walk = builder.walk(header);
    while let Some(value) = walk.next(&builder).filter(|&value| value != branch) {
        copies[value] = match builder.opcode(value) {
            Opcode::Phi => builder.incoming_from(value, preheader).expect("an operand for each predecessor"),
            _ => code::copy(&mut builder, value, |function, operand| in_copy(function, copies, operand)),
        };
    }
    let (condition, targets) = (in_copy(&builder, copies, builder.operand(branch, 0)), builder.targets(branch));
    let [if_true, if_false] = [targets[0], targets[1]];
    builder.origin = origin;
    match builder.as_constant(condition) {
        Some(bit) => builder.jump(if bit == 1 { if_true } else { if_false }),
        None => builder.branch(condition, if_true, if_false),
    };
    for index in 0..function.successors(preheader).len() {
        let mut walk = function.walk(function.successors(preheader)[index]);
        while let Some(phi) = walk.next_phi(function) {
            let value = function.incoming_from(phi, header).expect("an operand for each predecessor");
            function.add_incoming(phi, preheader, in_copy(function, copies, value));
        }
    }
    function.remove_predecessor(header, preheader);
    function.set_loop_hints(branch, hints);
}

/// Code outside a header now gets each of its values either from it or from its copy.
fn join_with_copies(function: &mut Function, rotations: &[Rotation], copies: &Table<Value, Value>) {
    let mut preheaders = Table::filled(function.block_count(), Block::NONE);
    rotations.iter().for_each(|rotation| preheaders[rotation.header] = rotation.preheader);
    let (mut variables, mut declared) =
        (Variables::default(), Table::<Value, Option<Variable>>::filled(copies.len(), None));
    let mut users = Vec::from_iter(&function.view(&OpcodeSet::PLACED));
    while let Some(user) = users.pop() {
        let count = function.operands(user).len();
        for index in 0..count {
            let value = function.operand(user, index);
            let Some(home) = function.block_of(value).filter(|&home| preheaders[home] != Block::NONE) else { continue };
            let is_phi = function.opcode(user) == Opcode::Phi;
            if Some(home) == if is_phi { Some(function.targets(user)[index]) } else { function.block_of(user) } {
                continue;
            }
            let variable = *declared[value].get_or_insert_with(|| {
                let (variable, guard) =
                    (variables.declare(function, function.ty(value)), function.terminator(preheaders[home]));
                variable.write(function, value, function.terminator(home));
                variable.write(function, copies[value], guard);
                // The copy may be a value of another header.
                users.extend(function.previous(guard));
                variable
            });
            variable.feed(function, user, index);
        }
    }
    remove_unreachable(function);
    variables.finish(function);
    rotations.iter().for_each(|rotation| code::remove_single_phis(function, rotation.header));
}
