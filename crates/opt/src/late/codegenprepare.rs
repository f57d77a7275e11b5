//! Avoids the machine's slow divisions, and has [`pairs`] join the halves of words.
//!
//! A division by a constant becomes a multiplication. One that the machine does far faster on narrow operands tests
//! for those first, since a 64-bit index rarely needs its upper half:
//!
//! ```text
//! q = sdiv a, b    =>    if (a | b) >> 32 == 0 { q = zext(udiv(trunc a, trunc b)) } else { q = sdiv a, b }
//! ```
//!
//! The two arms meet again at once, so no other instruction gains a control dependence.

use raddle_base::Result;
use raddle_ir::{Builder, Function, Inst, IntPredicate, Opcode, OpcodeSet, Type, Value, cfg};

use super::{division, pairs};
use crate::manager::pass::Context;

pub const DIVISIONS: OpcodeSet = OpcodeSet::of(&[Opcode::UDiv, Opcode::SDiv, Opcode::URem, Opcode::SRem]);
pub const CANDIDATES: OpcodeSet = OpcodeSet::of(&[Opcode::UDiv, Opcode::SDiv, Opcode::URem, Opcode::SRem, Opcode::Or]);

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let (mut slow, mut changed) = (Vec::new(), context.target.pairs_halves() && pairs::join_halves(function));
    if !function.has_any(&DIVISIONS) {
        return Ok(changed);
    }
    for block in cfg::reverse_post_order(function) {
        let mut walk = function.walk(block);
        while let Some(value) = walk.next(function) {
            let ty = function.ty(value);
            if !DIVISIONS.contains(function.opcode(value)) || ty.is_vector() || !(2..=64).contains(&ty.bits()) {
                continue;
            }
            let inst = function.inst(value);
            match function.as_constant(inst.args[1]) {
                Some(0) => {}
                Some(divisor) => {
                    let result = by_constant(&mut Builder::before(function, value), &inst, divisor);
                    function.replace(value, result);
                    changed = true;
                }
                None => slow.extend(context.target.faster_division(ty).map(|narrow| (value, narrow))),
            }
        }
    }
    if !slow.is_empty() {
        function.gather_slots();
    }
    // Last to first, since splitting a block costs the length of its tail.
    Ok(slow
        .into_iter()
        .rev()
        .fold(changed, |changed, (value, narrow)| changed | try_narrow_first(function, value, narrow)))
}

fn by_constant(builder: &mut Builder, inst: &Inst, divisor: u128) -> Value {
    let dividend = inst.args[0];
    let quotient = match inst.opcode {
        Opcode::UDiv | Opcode::URem => division::unsigned(builder, dividend, divisor),
        Opcode::SDiv => division::signed(builder, dividend, inst.ty.signed(divisor), inst.flags),
        _ => division::signed(builder, dividend, inst.ty.signed(divisor), Default::default()),
    };
    if matches!(inst.opcode, Opcode::UDiv | Opcode::SDiv) {
        return quotient;
    }
    let minus_multiple = builder.binary_constant(Opcode::Mul, quotient, divisor.wrapping_neg());
    builder.binary(Opcode::Add, minus_multiple, dividend)
}

fn try_narrow_first(function: &mut Function, division: Value, narrow: Type) -> bool {
    let inst = function.inst(division);
    let operands = [inst.args[0], inst.args[1]];
    let is_wide = |operand: &Value| function.as_constant(*operand).is_some_and(|bits| bits > narrow.mask());
    if operands.iter().any(is_wide) {
        return false;
    }
    let mut doubtful = operands.map(|operand| (function.possible_bits(operand) > narrow.mask()).then_some(operand));
    let mut builder = Builder::before(function, division);
    // A division may take a dividend that is poison, and a branch may not.
    doubtful[0] = doubtful[0].map(|dividend| builder.unary(Opcode::Freeze, dividend));
    let Some(bits) = doubtful.into_iter().flatten().reduce(|a, b| builder.binary(Opcode::Or, a, b)) else {
        let result = divide_narrow(&mut builder, &inst, narrow);
        function.replace(division, result);
        return true;
    };
    let upper = builder.binary_constant(Opcode::And, bits, !narrow.mask());
    let fits = builder.icmp_constant(IntPredicate::Eq, upper, 0);

    let (head, origin) = (builder.block(), builder.origin);
    let join = function.split_before(division);
    let arms = [function.add_block(), function.add_block()];
    let mut builder = Builder::at_end(function, head, origin);
    builder.branch(fits, arms[0], arms[1]);
    let incoming = arms.map(|arm| {
        builder.go_to_end(arm);
        let result = if arm == arms[0] { divide_narrow(&mut builder, &inst, narrow) } else { builder.emit(inst) };
        builder.jump(join);
        (arm, result)
    });
    let phi = function.add_phi(join, inst.ty, origin);
    function.set_incoming(phi, &incoming);
    function.replace(division, phi);
    true
}

/// Operands that fit the narrow type are not negative, so a signed division is an unsigned one.
fn divide_narrow(builder: &mut Builder, inst: &Inst, narrow: Type) -> Value {
    let opcode = if matches!(inst.opcode, Opcode::UDiv | Opcode::SDiv) { Opcode::UDiv } else { Opcode::URem };
    let [dividend, divisor] = [0, 1].map(|index| builder.cast(Opcode::Trunc, inst.args[index], narrow));
    let result = builder.binary(opcode, dividend, divisor);
    builder.cast(Opcode::ZExt, result, inst.ty)
}
