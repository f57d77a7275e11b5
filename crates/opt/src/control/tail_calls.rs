//! Turns a function's calls of itself into a loop, where it returns what they give.
//!
//! ```text
//! r = call f(n - 1)               sum = phi [entry, 0], [here, next]
//! s = add r, n            =>      next = add sum, n; br start
//! ret s                           (and every other `ret x` becomes `ret sum + x`)
//! ```
//!
//! The result may pass through one operation that is associative and commutative, so that its operands can be gathered
//! on the way down. All levels come to share one frame, so a function with stack slots is left alone. So is one with a
//! convergent operation, at which threads from different levels would meet.

use raddle_base::Result;
use raddle_ir::{Block, Builder, Effects, Function, Opcode, OpcodeSet, Passing, Properties, Type, Value};

use super::remove_unreachable;
use crate::manager::pass::Context;

/// How many instructions may stand between the call and the end of its block.
const MAX_DISTANCE: usize = 16;

/// A call whose result is returned.
struct TailCall {
    call: Value,
    /// The operation that the result passes through, and its other operand.
    step: Option<(Opcode, Value)>,
}

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let calls = function.view(&const { OpcodeSet::having(Properties::CALLS) });
    let is_recursive = |call: &Value| function.direct_callee(*call) == Some(context.id);
    let mut tails = Vec::from_iter(calls.iter().filter(is_recursive).filter_map(|call| tail_call(function, call)));
    let is_convergent = |call: Value| !is_recursive(&call) && function.effects(call).intersects(Effects::CONVERGENT);
    if tails.is_empty()
        || context.symbol.linkage.is_replaceable()
        || has_frame(function)
        || (context.target.is_gpu() && calls.iter().any(is_convergent))
    {
        return Ok(false);
    }
    let operation = tails.iter().find_map(|tail| Some(tail.step?.0));
    tails.retain(|tail| tail.step.is_none_or(|(opcode, _)| Some(opcode) == operation));
    make_loop(function, &tails, operation);
    // An alias scope held within one level of the recursion, and would now have to hold for all.
    function.tags.drop_scopes();
    Ok(true)
}

fn has_frame(function: &Function) -> bool {
    function.has_any(&const { OpcodeSet::of(&[Opcode::Alloca, Opcode::DynamicAlloca]) })
        || function.signature.variadic_from.is_some()
        || function.signature.params.iter().any(|param| matches!(param.passing, Passing::ByValue { .. }))
}

/// The operand that leaves the other as it is, for an operation whose operands may be gathered in any order.
fn identity(opcode: Opcode, ty: Type) -> Option<u128> {
    use Opcode::*;
    Some(match opcode {
        _ if !ty.is_int() => return None,
        Add | Or | Xor | UMax => 0,
        Mul => 1,
        And | UMin => ty.mask(),
        SMax => ty.sign_bit(),
        SMin => ty.sign_bit() - 1,
        _ => return None,
    })
}

fn tail_call(function: &Function, call: Value) -> Option<TailCall> {
    let (block, signature) = (function.block_of(call)?, &function.callee(call).signature);
    let end = function.terminator(block);
    let returned = returned_from(function, block)?;
    if !signature.fits(&function.signature) || signature.call_type() != function.signature.call_type() {
        return None;
    }
    let (mut step, mut result) = (None, call);
    let after = std::iter::successors(function.next(call), |&value| function.next(value));
    for (distance, value) in after.take_while(|&value| value != end).enumerate() {
        let inst = function.inst(value);
        if distance == MAX_DISTANCE || function.effects(value) != Effects::NONE {
            return None;
        } else if inst.opcode == Opcode::Result
            || function.operands(value).all(|operand| operand != call && operand != result)
        {
            continue;
        }
        identity(inst.opcode, inst.ty).filter(|_| step.is_none() && inst.args[0] != inst.args[1])?;
        (step, result) = (Some((inst.opcode, inst.args[usize::from(inst.args[0] == call)])), value);
    }
    let is_handed_on = |(number, &value): (usize, &Value)| match function.opcode(value) {
        Opcode::Result => (function.operand(value, 0), function.inst(value).immediate()) == (call, number as u32),
        _ => value == result,
    };
    returned.iter().enumerate().all(is_handed_on).then_some(TailCall { call, step })
}

/// What the function returns, if it does so at the end of `block` or at once after it.
fn returned_from(function: &Function, block: Block) -> Option<Vec<Value>> {
    let exit = if let &[exit] = function.successors(block) { exit } else { block };
    let ret = function.terminator(exit);
    let is_bare = exit == block || function.previous(ret).is_none_or(|last| function.opcode(last) == Opcode::Phi);
    let received = |value| match function.block_of(value) {
        Some(home) if home == exit && exit != block => function.incoming_from(value, block),
        _ => Some(value),
    };
    (function.opcode(ret) == Opcode::Return && is_bare).then(|| function.operands(ret).map(received).collect())?
}

fn make_loop(function: &mut Function, tails: &[TailCall], operation: Option<Opcode>) {
    let first = function.first(Block::ENTRY).expect("the entry block has a terminator");
    let (origin, users) = (function.origin, function.view(&OpcodeSet::PLACED));
    let header = function.split_before(first);
    Builder::at_end(function, Block::ENTRY, origin).jump(header);
    let carry = |function: &mut Function, initial: Value| {
        let phi = function.add_phi(header, function.ty(initial), origin);
        function.set_incoming(phi, &[(Block::ENTRY, initial)]);
        phi
    };
    let params = Vec::from_iter(function.params().map(|param| carry(function, param)));
    let current = |value: Value| params.get(value.0 as usize).copied().unwrap_or(value);
    for user in &users {
        for (index, operand) in Vec::from_iter(function.operands(user).enumerate()) {
            function.set_operand(user, index, current(operand));
        }
    }
    let ty = function.signature.call_type();
    let total = operation.and_then(|opcode| {
        let initial = function.constant(ty, identity(opcode, ty)?);
        Some((opcode, carry(function, initial)))
    });
    for tail in tails {
        let (block, arguments) =
            (function.block_of(tail.call).unwrap_or(header), Vec::from_iter(function.arguments(tail.call)));
        let end = function.terminator(block);
        function.successors(block).to_vec().into_iter().for_each(|exit| function.remove_predecessor(exit, block));
        params.iter().zip(arguments).for_each(|(&phi, argument)| function.add_incoming(phi, block, argument));
        let mut builder = Builder::before(function, end);
        if let Some((opcode, total)) = total {
            let next = tail.step.map_or(total, |(_, operand)| builder.binary(opcode, total, current(operand)));
            builder.add_incoming(total, block, next);
        }
        builder.jump(header);
        function.remove(end);
        remove_with_users(function, tail.call);
    }
    remove_unreachable(function);
    if let Some((opcode, total)) = total {
        for ret in &function.view(&const { OpcodeSet::of(&[Opcode::Return]) }) {
            let result = function.operand(ret, 0);
            let result = Builder::before(function, ret).binary(opcode, total, result);
            function.set_operand(ret, 0, result);
        }
    }
}

/// Removes a call, and the instructions after it in its block that use it.
fn remove_with_users(function: &mut Function, call: Value) {
    let after = std::iter::successors(function.next(call), |&value| function.next(value));
    let users = Vec::from_iter(after.filter(|&value| function.operands(value).any(|operand| operand == call)));
    users.into_iter().for_each(|user| function.replace(user, user));
    function.remove(call);
}
