//! Drops the work that goes into bits that nothing reads.
//!
//! The bits that are demanded of each integer flow backwards from the instructions with effects. An operation that
//! changes none of them goes, and one of 64 bits of which only the low word is read becomes one of 32. The other bits
//! of a value may thus change, so the flags of what is computed from them are dropped.

use raddle_analysis::{Cfg, Uses};
use raddle_base::{Descent, Result, Table, View};
use raddle_ir::Opcode::*;
use raddle_ir::{Builder, Flags, Function, Inst, OpcodeSet, Properties, Type, Value};

use crate::manager::pass::Context;

/// Only these leave some bits of an operand unread.
pub const SELECTIVE: OpcodeSet = OpcodeSet::of(&[Trunc, And, Or, Shl, LShr, AShr]);
const WORD: Type = Type::I32;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let cfg = context.analysis::<Cfg>(function);
    let demanded = demanded_bits(function);
    let is_partial = |function: &Function, value| {
        is_tracked(function.ty(value)) && u128::from(demanded[value]) != function.ty(value).mask()
    };
    let values = cfg.order().iter().flat_map(|&block| function.insts(block));
    let partial =
        Vec::from_iter(values.filter(|&value| is_transparent(function, value) && is_partial(function, value)));
    let planned = Vec::from_iter(partial.iter().filter_map(|&value| Some((value, plan(function, value, &demanded)?))));
    if planned.is_empty() {
        return Ok(false);
    }
    let uses = context.analysis::<Uses>(function);
    let (mut pending, mut altered) = (Vec::from_iter(planned.iter().map(|step| step.0)), View::default());
    while let Some(value) = pending.pop() {
        for &user in uses.of(value) {
            if is_transparent(function, user) && altered.insert(user) {
                function.set_flags(user, Flags::NONE);
                pending.extend(is_partial(function, user).then_some(user));
            }
        }
    }
    let mut body = Table::filled(function.block_count(), Value::NONE);
    for (value, rewrite) in planned {
        let simpler = match (rewrite, function.block_of(value)) {
            // A block's phis all come before its other instructions are touched.
            (Rewrite::Narrow, Some(block)) if function.opcode(value) == Phi => {
                let first = || function.insts(block).find(|&value| function.opcode(value) != Phi);
                body[block] = body[block].some().or_else(first).expect("a block has a terminator");
                narrow_phi(function, value, body[block])
            }
            _ => rewritten(function, value, rewrite),
        };
        function.replace(value, simpler);
    }
    Ok(true)
}

fn is_tracked(ty: Type) -> bool {
    ty.is_int() && ty.bits() <= 64
}

/// Whether an instruction needs no more of its operands than goes into the bits that are read of it.
fn is_transparent(function: &Function, value: Value) -> bool {
    let opcode = function.opcode(value);
    is_tracked(function.ty(value)) && (opcode == Phi || opcode.is(Properties::PURE) && !opcode.is(Properties::TRAPS))
}

/// For each integer, the bits that may be read. A value is visited again only when it gains a bit.
fn demanded_bits(function: &Function) -> Table<Value, u64> {
    let mut demanded = Table::filled(function.value_count(), 0);
    let placed = function.view(&OpcodeSet::PLACED);
    let mut pending = Descent::from(View::from_iter(placed.iter().filter(|&value| !is_transparent(function, value))));
    while let Some(user) = pending.pop() {
        let narrows = is_transparent(function, user);
        for (index, operand) in function.operands(user).enumerate().filter(|it| is_tracked(function.ty(it.1))) {
            let bits = if narrows { demand(function, user, index, demanded[user]) } else { u64::MAX };
            let bits = demanded[operand] | bits & function.ty(operand).mask() as u64;
            if std::mem::replace(&mut demanded[operand], bits) != bits && is_transparent(function, operand) {
                pending.push(operand);
            }
        }
    }
    demanded
}

/// The bits of one operand that go into the bits `read` of `user`.
fn demand(function: &Function, user: Value, index: usize, read: u64) -> u64 {
    let inst = function.inst(user);
    let constant = || function.as_constant(inst.args[1]).filter(|_| index == 0).map(|bits| bits as u64);
    let count = || constant().filter(|&count| count < inst.ty.bits().into());
    let up_to_highest = u64::MAX.unbounded_shr(read.leading_zeros());
    let sign = |ty: Type, is_read: bool| u64::from(is_read) << (ty.bits() - 1);
    match inst.opcode {
        Add | Sub | Mul => up_to_highest,
        And => read & constant().unwrap_or(u64::MAX),
        Or => read & !constant().unwrap_or(0),
        Xor | Phi | Trunc | ZExt => read,
        Select if index > 0 => read,
        SExt => {
            let from = function.ty(inst.args[0]);
            read | sign(from, u128::from(read) > from.mask())
        }
        Shl if index == 0 => count().map_or(up_to_highest, |count| read >> count),
        LShr => count().map_or(u64::MAX, |count| read << count),
        AShr => {
            count().map_or(u64::MAX, |count| read << count | sign(inst.ty, u128::from(read) > inst.ty.mask() >> count))
        }
        _ => u64::MAX,
    }
}

#[derive(Clone, Copy)]
enum Rewrite {
    Zero,
    Operand(usize),
    /// The copies of the sign are not read, so zeros will do.
    Unsigned,
    Narrow,
}

fn plan(function: &Function, value: Value, demanded: &Table<Value, u64>) -> Option<Rewrite> {
    let (inst, read) = (function.inst(value), u128::from(demanded[value]));
    let [x, y, _] = inst.args;
    // Only a constant's bits are to be trusted: those of another operand that are not read may be about to change.
    let is_silent = |seen: u128| function.as_constant(y).is_some_and(|bits| bits & seen == 0);
    let count = || function.as_constant(y).filter(|&count| count < inst.ty.bits().into());
    let is_word = inst.ty == Type::I64 && read <= WORD.mask();
    let is_computed = |operand| matches!(function.opcode(operand), ZExt | SExt | Phi | Add | Sub | Mul | Shl | Select);
    Some(match inst.opcode {
        _ if read == 0 => Rewrite::Zero,
        And if function.as_constant(y).is_some_and(|mask| read & !mask == 0) => Rewrite::Operand(0),
        Or | Xor if is_silent(read) => Rewrite::Operand(0),
        Add if is_silent(u128::MAX >> read.leading_zeros()) => Rewrite::Operand(0),
        Or | Xor if is_shifted_away(function, y, read) => Rewrite::Operand(0),
        Or | Xor if is_shifted_away(function, x, read) => Rewrite::Operand(1),
        SExt if read <= function.ty(x).mask() => Rewrite::Unsigned,
        AShr if count().is_some_and(|count| read <= inst.ty.mask() >> count) => Rewrite::Unsigned,
        Phi if is_word => Rewrite::Narrow,
        Shl if is_word && count()? < WORD.bits().into() && is_computed(x) => Rewrite::Narrow,
        Add | Sub | Mul | And | Or | Xor | Select if is_word && function.operands(value).any(is_computed) => {
            Rewrite::Narrow
        }
        _ => return None,
    })
}

/// Whether a shift or an extension fills all the bits that are read with zeros.
fn is_shifted_away(function: &Function, value: Value, read: u128) -> bool {
    let Inst { opcode, ty, args: [x, y, _], .. } = function.inst(value);
    let count = || function.as_constant(y).filter(|&count| count < ty.bits().into());
    match opcode {
        ZExt => read & function.ty(x).mask() == 0,
        Shl => count().is_some_and(|count| read >> count == 0),
        LShr => count().is_some_and(|count| read & ty.mask() >> count == 0),
        _ => false,
    }
}

fn rewritten(function: &mut Function, value: Value, rewrite: Rewrite) -> Value {
    let mut inst = function.inst(value).with_flags(Flags::NONE);
    let mut builder = Builder::before(function, value);
    match rewrite {
        Rewrite::Zero => builder.constant(inst.ty, 0),
        Rewrite::Operand(index) => inst.args[index],
        Rewrite::Unsigned => builder.build(Inst { opcode: if inst.opcode == SExt { ZExt } else { LShr }, ..inst }),
        Rewrite::Narrow => {
            for operand in &mut inst.args[usize::from(inst.opcode == Select)..inst.opcode.arity()] {
                *operand = builder.cast(Trunc, *operand, WORD);
            }
            let word = builder.build(Inst { ty: WORD, ..inst });
            builder.cast(ZExt, word, inst.ty)
        }
    }
}

/// The extension, just before `next`, of a phi of the operands' low words.
fn narrow_phi(function: &mut Function, phi: Value, next: Value) -> Value {
    let mut builder = Builder::before(function, phi);
    let (block, origin) = (builder.block(), builder.origin);
    let mut incoming = Vec::from_iter(builder.incoming(phi));
    for (from, operand) in &mut incoming {
        let end = builder.terminator(*from);
        builder.go_before(end);
        *operand = builder.cast(Trunc, *operand, WORD);
    }
    let word = builder.add_phi(block, WORD, origin);
    builder.set_incoming(word, &incoming);
    builder.go_before(next);
    builder.cast(ZExt, word, Type::I64)
}
