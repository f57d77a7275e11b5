//! Gives a kernel's by-value arguments a home.
//!
//! They arrive in the parameter space, which is read-only and has no ordinary address. If every use is a direct read,
//! the reads go there. Otherwise the kernel works on a copy on its stack, unless the argument is a grid constant:
//! that is the user's promise that the parameter itself will do.

use raddle_analysis::Uses;
use raddle_base::{Id, Result};
use raddle_ir::{
    Access, AddressSpace, Block, Builder, Function, Inst, Layout, Opcode, ParamFlags, Passing, Type, Value,
};

use crate::manager::pass::Context;

const IN_PARAMS: Type = Type::pointer(AddressSpace::PARAM);

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    if !context.symbol.is_kernel() {
        return Ok(false);
    }
    let mut changed = false;
    for (number, param) in function.signature.clone().numbered_params() {
        let Passing::ByValue { pointer, layout, .. } = param.passing else { continue };
        let (argument, uses) = (Value::new(number), context.analysis::<Uses>(function));
        let is_lowered =
            |user: &Value| function.opcode(*user) == Opcode::AddrSpaceCast && function.ty(*user) == IN_PARAMS;
        let users = Vec::from_iter(uses.of(argument).iter().copied().filter(|user| !is_lowered(user)));
        if users.is_empty() || pointer == IN_PARAMS {
            continue;
        }
        let home = match offsets_if_only_read(function, &uses, argument, &users) {
            Ok(offsets) => {
                offsets
                    .into_iter()
                    .for_each(|offset| function.set_inst(offset, Inst { ty: IN_PARAMS, ..function.inst(offset) }));
                at_entry(function).cast(Opcode::AddrSpaceCast, argument, IN_PARAMS)
            }
            Err(_) if param.flags.contains(ParamFlags::GRID_CONSTANT) => continue,
            Err(culprit) => {
                let (size, name) = (layout.size, function.opcode(culprit).name());
                let message =
                    || format!("a by-value argument of {size} bytes is copied, since this `{name}` is no direct read");
                context.remark(function, function.origin(culprit), message);
                copy(at_entry(function), argument, layout)
            }
        };
        for user in users {
            let positions = function.operands(user).enumerate().filter(|&(_, operand)| operand == argument);
            for (index, _) in Vec::from_iter(positions) {
                function.set_operand(user, index, home);
            }
        }
        changed = true;
    }
    Ok(changed)
}

/// The pointers that are derived from `argument`, if all are only read through. Otherwise a user that does more.
fn offsets_if_only_read(
    function: &Function,
    uses: &Uses,
    argument: Value,
    users: &[Value],
) -> std::result::Result<Vec<Value>, Value> {
    let mut offsets = Vec::new();
    let mut pending = Vec::from_iter(users.iter().map(|&user| (argument, user)));
    while let Some((pointer, user)) = pending.pop() {
        let inst = function.inst(user);
        match inst.opcode {
            Opcode::Load if inst.access().is_plain() => {}
            Opcode::MemCpy | Opcode::MemMove if inst.access().is_plain() && function.operand(user, 0) != pointer => {}
            Opcode::PtrAdd => {
                offsets.push(user);
                pending.extend(uses.of(user).iter().map(|&next| (user, next)));
            }
            _ => return Err(user),
        }
    }
    Ok(offsets)
}

fn at_entry(function: &mut Function) -> Builder<'_> {
    let first = function.first(Block::ENTRY).expect("the entry block has a terminator");
    let origin = function.origin;
    let mut builder = Builder::before(function, first);
    // What prepares the parameters belongs to the function's own line, not to its first statement's.
    builder.origin = origin;
    builder
}

fn copy(mut builder: Builder, argument: Value, layout: Layout) -> Value {
    let slot = builder.alloca(builder.ty(argument), layout);
    let source = builder.cast(Opcode::AddrSpaceCast, argument, IN_PARAMS);
    let size = builder.constant(Type::I64, layout.size.into());
    builder.memory(Opcode::MemCpy, [slot, source, size], Access::aligned(layout.align).with_source_align(layout.align));
    slot
}
