//! Does once, after a join, what all its predecessors do last.
//!
//! ```text
//! if c { x = load p } else { y = load q }     =>     r = phi p, q
//! z = phi x, y                                       z = load r
//! ```
//!
//! Every path runs the instruction just as before, and in the same order with the others. Only operations that are
//! pure, and plain loads and stores, move: so nothing convergent does. Emptied arms then become selects.

use raddle_analysis::Cfg;
use raddle_base::{Result, Table};
use raddle_ir::{Block, Function, Inst, Opcode, OpcodeSet, Properties, Shape, Value};
use smallvec::SmallVec;

use crate::manager::pass::Context;

const MAX_PREDECESSORS: usize = 4;
/// A join with more phis is not searched.
const MAX_PHIS: usize = 16;

/// One value for each predecessor.
type Row = SmallVec<[Value; MAX_PREDECESSORS]>;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let cfg = context.analysis::<Cfg>(function);
    let mut uses = Table::new();
    let mut changed = false;
    for &join in cfg.order() {
        let arms = cfg.predecessors(join);
        let falls_in = |&arm: &Block| function.successors(arm) == [join] && cfg.rank(arm) < cfg.rank(join);
        if !(2..=MAX_PREDECESSORS).contains(&arms.len()) || !arms.iter().all(falls_in) {
            continue;
        }
        while let Some(row) = last_alike(function, arms) {
            if uses.is_empty() {
                uses = count_uses(function);
            }
            if !sink(function, join, arms, &row, &mut uses) {
                break;
            }
            changed = true;
        }
    }
    Ok(changed)
}

/// The last instruction of each arm, if they are one operation that may move, and need at most one more phi.
fn last_alike(function: &Function, arms: &[Block]) -> Option<Row> {
    let row: Row = arms.iter().map(|&arm| function.previous(function.terminator(arm))).collect::<Option<_>>()?;
    let first = function.inst(row[0]);
    let is_access = matches!(first.opcode, Opcode::Load | Opcode::Store);
    let is_pure = first.opcode.is(Properties::PURE) && first.opcode.shape() != Shape::List;
    let is_alike = |&value: &Value| {
        let other = function.inst(value);
        let same_detail = match first.opcode {
            _ if is_access => other.access().is_plain(),
            Opcode::Result | Opcode::ExtractElement | Opcode::InsertElement => false,
            opcode => opcode.arity() == 3 || other.immediate() == first.immediate(),
        };
        let types = |value| function.operands(value).map(|operand| function.ty(operand));
        other.opcode == first.opcode && other.ty == first.ty && same_detail && types(value).eq(types(row[0]))
    };
    if !(is_access || is_pure) || !row.iter().all(is_alike) {
        return None;
    }
    let mut phis = 0;
    for index in 0..first.opcode.arity() {
        let operands = column(function, &row, index);
        let model = function.inst(operands[0]);
        // Equal operations are merged in their turn, with no phi.
        let is_twin =
            |&operand: &Value| model.opcode.is(Properties::PURE) && function.inst(operand).same_operation(&model);
        if operands.iter().all(|&operand| operand == operands[0]) || operands.iter().all(is_twin) {
            continue;
        }
        // A phi would hide a constant from its instruction, and a stack slot or a variable from its access.
        let is_fixed = |&operand: &Value| {
            let root = function.opcode(function.base_and_offset(operand).0);
            (root.is_constant() && (first.opcode, index) != (Opcode::Store, 1))
                || matches!(root, Opcode::Alloca | Opcode::AddrSpaceCast if is_access)
        };
        phis += if operands.iter().any(is_fixed) { 2 } else { 1 };
    }
    (phis <= 1).then_some(row)
}

fn column(function: &Function, row: &Row, index: usize) -> Row {
    row.iter().map(|&value| function.operand(value, index)).collect()
}

/// How often each value is used, or more often.
fn count_uses(function: &Function) -> Table<Value, u32> {
    let mut uses = Table::filled(function.value_count(), 0);
    function.view(&OpcodeSet::PLACED).iter().flat_map(|user| function.operands(user)).for_each(|used| uses[used] += 1);
    uses
}

/// Replaces a row with one instruction at the start of `join`, if just one phi uses it, or nothing does.
fn sink(function: &mut Function, join: Block, arms: &[Block], row: &Row, uses: &mut Table<Value, u32>) -> bool {
    let mut inst = function.inst(row[0]);
    let Some(start) = function.insts(join).take(MAX_PHIS).find(|&value| function.opcode(value) != Opcode::Phi) else {
        return false;
    };
    let merges = |&phi: &Value| {
        arms.iter().zip(row).all(|(&arm, &value)| uses[value] == 1 && function.incoming_from(phi, arm) == Some(value))
    };
    let merger = function.phis(join).find(merges);
    if merger.is_none() && inst.opcode != Opcode::Store {
        return false;
    }
    let origin = function.origin(row[0]);
    for index in 0..inst.opcode.arity() {
        let operands = column(function, row, index);
        if operands.iter().any(|&operand| operand != operands[0]) {
            inst.args[index] = function.add_phi(join, function.ty(operands[0]), origin);
            function.set_incoming(inst.args[index], &Vec::from_iter(arms.iter().copied().zip(operands)));
        }
    }
    let inst = row.iter().fold(inst, |inst: Inst, &value| match (inst.opcode, function.inst(value)) {
        (Opcode::Load | Opcode::Store, other) => inst.with_immediate(inst.access().common(other.access())),
        (_, other) => inst.with_flags(inst.flags & other.flags),
    });
    let merged = function.push(inst, origin);
    function.place(merged, join, Some(start));
    uses.grow(function.value_count(), 1);
    if let Some(phi) = merger {
        uses[merged] = uses[phi];
        function.replace(phi, merged);
    }
    row.iter().for_each(|&value| function.remove(value));
    true
}
