//! Compares neighbouring fields in one step.
//!
//! ```text
//! a->x == b->x & a->y == b->y    =>    *(long *)a == *(long *)b
//! ```
//!
//! All the loads are made in any case, in one block and with no write between them and the test. One side may be constants.
//! A `select` will not do for the `and`, as it hides a second field that is poison.

use raddle_analysis::{LinearAddress, conditions};
use raddle_base::Result;
use raddle_ir::{Access, Builder, Function, IntPredicate, Opcode, Type, Value};

use crate::manager::pass::Context;

/// How far back a load may stand.
const REACH: usize = 64;

/// Two values that must be equal, of which the first is a load.
type Equality = [Value; 2];

pub fn run(function: &mut Function, _: &mut Context) -> Result<bool> {
    let mut changed = false;
    for block in Vec::from_iter(function.blocks()) {
        let mut walk = function.walk(block);
        while let Some(root) = walk.next(function) {
            changed |= matches!(function.opcode(root), Opcode::And | Opcode::Or)
                && function.ty(root) == Type::I1
                && [true, false].into_iter().any(|outcome| merge(function, root, outcome));
        }
    }
    Ok(changed)
}

/// `root` has this outcome just if two conditions have theirs. The later one is merged with the last equality in the earlier.
fn merge(function: &mut Function, root: Value, outcome: bool) -> bool {
    let [Some(earlier), Some(later)] = conditions::parts(function, root, outcome) else { return false };
    let (rest, earlier) = match conditions::parts(function, earlier.0, earlier.1) {
        [Some(rest), Some(last)] if rest.1 == outcome => (Some(rest.0), last),
        _ => (None, earlier),
    };
    let [Some(a), Some(b)] = [earlier, later].map(|part| equality(function, root, part)) else { return false };
    let orders = [[a, b], [b, a], [a, [b[1], b[0]]], [[b[1], b[0]], a]];
    let Some([low, high]) =
        orders.into_iter().find(|[low, high]| (0..2).all(|side| follows(function, low[side], high[side])))
    else {
        return false;
    };
    let builder = &mut Builder::before(function, root);
    let [left, right] = [0, 1].map(|side| joined(builder, low[side], high[side]));
    let mut test = builder.icmp(if outcome { IntPredicate::Eq } else { IntPredicate::Ne }, left, right);
    if let Some(rest) = rest {
        let fixed = builder.boolean(!outcome);
        test = if outcome { builder.select(rest, test, fixed) } else { builder.select(rest, fixed, test) };
    }
    function.replace(root, test);
    true
}

fn equality(function: &Function, root: Value, (test, outcome): (Value, bool)) -> Option<Equality> {
    let inst = function.inst(test);
    let wanted = if outcome { IntPredicate::Eq } else { IntPredicate::Ne };
    (inst.opcode == Opcode::ICmp && inst.int_predicate() == wanted).then_some(())?;
    let before = std::iter::successors(function.previous(root), |&it| function.previous(it)).take(REACH);
    let quiet = before.take_while(|&it| !function.effects(it).must_run());
    let is_fresh = |value| function.opcode(value) == Opcode::Load && quiet.clone().any(|it| it == value);
    let pair @ [left, right] = [inst.args[0], inst.args[1]];
    let is_narrow = matches!(function.ty(left), Type::I8 | Type::I16 | Type::I32);
    (is_narrow && is_fresh(left) && (is_fresh(right) || function.opcode(right) == Opcode::Const)).then_some(pair)
}

fn follows(function: &Function, low: Value, high: Value) -> bool {
    let address = |load| LinearAddress::of(function, function.operand(load, 0));
    match [low, high].map(|it| function.opcode(it)) {
        _ if function.ty(low) != function.ty(high) => false,
        [Opcode::Load, Opcode::Load] => {
            address(high).distance_from(&address(low)) == Some(function.ty(low).store_size().into())
        }
        opcodes => opcodes == [Opcode::Const; 2],
    }
}

fn joined(builder: &mut Builder, low: Value, high: Value) -> Value {
    let (inst, bits) = (builder.inst(low), builder.ty(low).bits());
    match builder.as_constant(low).zip(builder.as_constant(high)) {
        Some((low, high)) => builder.constant(Type::int(2 * bits), low | high << bits),
        None => builder.load(Type::int(2 * bits), inst.args[0], Access::aligned(inst.access().align())),
    }
}
