//! Finds the space that a generic pointer points into, and makes accesses use it directly.
//!
//! Spaces flow from casts, variables, stack slots and a kernel's arguments (the host can pass only global memory),
//! through offsets, selects and phis. Each access then gets a twin of its pointer, computed in that space. The
//! generic pointer stays for other uses. A twin is only ever dereferenced, so null and undef fit any space.

use raddle_analysis::Cfg;
use raddle_base::{Id, Result, Table, View};
use raddle_ir::{AddressSpace, Block, Builder, Function, Inst, Opcode, OpcodeSet, Origin, Passing, Type, Value};

use crate::manager::pass::Context;

/// A sweep carries news around one more loop. An unfinished search proves nothing, and is thrown away.
const MAX_SWEEPS: usize = 32;
const ACCESSES: OpcodeSet = {
    use Opcode::*;
    OpcodeSet::of(&[Load, Store, AtomicRmw, CmpXchg, MemCpy, MemMove, MemSet])
};

/// What is known of a generic pointer: none while it may still be in any one space.
type Spaces = Table<Value, Option<AddressSpace>>;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    if !context.target.is_gpu() {
        return Ok(false);
    }
    let cfg = context.analysis::<Cfg>(function);
    let in_order = cfg.order().iter().flat_map(|&block| function.insts(block));
    let pointers = Vec::from_iter(in_order.filter(|&value| function.ty(value) == Type::PTR));
    let Some(spaces) = infer(function, &pointers, context) else { return Ok(false) };

    let mut rewrites = Vec::new();
    for access in &function.view(&ACCESSES) {
        let opcode = function.opcode(access);
        for index in 0..if matches!(opcode, Opcode::MemCpy | Opcode::MemMove) { 2 } else { 1 } {
            let pointer = function.operand(access, index);
            let only_reads = (opcode == Opcode::Load || index == 1) && function.inst(access).access().is_plain();
            if function.ty(pointer) == Type::PTR && spaces[pointer].is_some_and(|space| can_access(space, only_reads)) {
                rewrites.push((access, index, pointer));
            }
        }
    }
    let twins = make_twins(function, &pointers, &spaces, rewrites.iter().map(|rewrite| rewrite.2).collect());
    rewrites.iter().for_each(|&(access, index, pointer)| function.set_operand(access, index, twins[pointer]));
    Ok(!rewrites.is_empty())
}

fn can_access(space: AddressSpace, only_reads: bool) -> bool {
    match space {
        AddressSpace::GLOBAL | AddressSpace::SHARED | AddressSpace::SHARED_CLUSTER | AddressSpace::LOCAL => true,
        AddressSpace::CONSTANT => only_reads,
        _ => false,
    }
}

fn infer(function: &Function, pointers: &[Value], context: &Context) -> Option<Spaces> {
    let mut spaces = Table::filled(function.value_count(), None);
    for address in &function.view(&const { OpcodeSet::of(&[Opcode::Address]) }) {
        let variable = function.as_address(address).and_then(|(id, _)| context.symbols[id].variable());
        spaces[address] = Some(match variable.map(|variable| variable.space) {
            Some(AddressSpace::GENERIC) => AddressSpace::GLOBAL,
            space => space.unwrap_or(AddressSpace::GENERIC),
        });
    }
    let is_kernel = context.symbol.is_kernel();
    for (first, param) in function.signature.numbered_params() {
        let is_from_host = is_kernel && !matches!(param.passing, Passing::ByValue { .. });
        let space = if is_from_host { AddressSpace::GLOBAL } else { AddressSpace::GENERIC };
        (first..first + param.len()).for_each(|number| spaces[Value::new(number)] = Some(space));
    }
    let has_phis = function.has_any(&const { OpcodeSet::of(&[Opcode::Phi]) });
    for _ in 0..MAX_SWEEPS {
        let mut is_stable = true;
        for &pointer in pointers {
            let found = meet(spaces[pointer], transfer(function, &spaces, pointer, is_kernel));
            is_stable &= std::mem::replace(&mut spaces[pointer], found) == found;
        }
        if is_stable || !has_phis {
            return Some(spaces);
        }
    }
    None
}

fn transfer(function: &Function, spaces: &Spaces, pointer: Value, is_kernel: bool) -> Option<AddressSpace> {
    let source_space = || function.ty(function.operand(pointer, 0)).space();
    let of = |operand| match function.as_constant(operand) {
        Some(bits) if bits != 0 || function.opcode(pointer) == Opcode::PtrAdd => Some(AddressSpace::GENERIC),
        _ => spaces[operand],
    };
    match function.opcode(pointer) {
        Opcode::Alloca => Some(AddressSpace::LOCAL),
        Opcode::AddrSpaceCast => source_space(),
        Opcode::Load if is_kernel && source_space() == Some(AddressSpace::PARAM) => Some(AddressSpace::GLOBAL),
        Opcode::PtrAdd | Opcode::Select | Opcode::Phi => sources(function, pointer).map(of).fold(None, meet),
        _ => Some(AddressSpace::GENERIC),
    }
}

fn meet(a: Option<AddressSpace>, b: Option<AddressSpace>) -> Option<AddressSpace> {
    if a.is_some() && b.is_some() && a != b { Some(AddressSpace::GENERIC) } else { a.or(b) }
}

/// The pointers that `pointer` is computed from, and takes its space from.
fn sources(function: &Function, pointer: Value) -> impl Iterator<Item = Value> {
    let is_derived = matches!(function.opcode(pointer), Opcode::PtrAdd | Opcode::Select | Opcode::Phi);
    function.operands(pointer).filter(move |&operand| is_derived && function.ty(operand) == Type::PTR)
}

/// Computes the `wanted` pointers, and all that they come from, once more in their own spaces.
fn make_twins(
    function: &mut Function,
    pointers: &[Value],
    spaces: &Spaces,
    mut wanted: Vec<Value>,
) -> Table<Value, Value> {
    let mut needed = View::empty(function.value_count());
    while let Some(pointer) = wanted.pop() {
        if spaces[pointer].is_some() && needed.insert(pointer) {
            wanted.extend(sources(function, pointer));
        }
    }
    let mut twins = Table::filled(function.value_count(), Value::NONE);
    let leaves = Vec::from_iter(needed.iter().filter(|&pointer| function.block_of(pointer).is_none()));
    let mut builder = Builder::at_end(function, Block::ENTRY, Origin::NONE);
    let mut phis = Vec::new();
    for pointer in leaves.into_iter().chain(pointers.iter().copied().filter(|&pointer| needed.contains(pointer))) {
        let (inst, ty) = (builder.inst(pointer), spaces[pointer].map_or(Type::PTR, Type::pointer));
        twins[pointer] = match (inst.opcode, builder.block_of(pointer)) {
            (Opcode::Phi, Some(block)) => {
                phis.push(pointer);
                let origin = builder.origin(pointer);
                builder.add_phi(block, ty, origin)
            }
            (opcode, block) => {
                let next = block.map_or(builder.first(Block::ENTRY), |_| builder.next(pointer));
                builder.go_before(next.expect("a terminator is no pointer"));
                if matches!(opcode, Opcode::PtrAdd | Opcode::Select) {
                    let mut args = inst.args;
                    args[..opcode.arity()].iter_mut().for_each(|arg| *arg = twin_of(&mut builder, &twins, *arg, ty));
                    builder.build(Inst { ty, args, ..inst })
                } else {
                    builder.cast(Opcode::AddrSpaceCast, pointer, ty)
                }
            }
        };
    }
    for phi in phis {
        let (mut incoming, ty) = (Vec::from_iter(function.incoming(phi)), function.ty(twins[phi]));
        incoming.iter_mut().for_each(|(_, value)| *value = twin_of(function, &twins, *value, ty));
        function.set_incoming(twins[phi], &incoming);
    }
    twins
}

/// What stands for an operand in a twin of type `ty`. A pointer with no twin can only come from null or undef.
fn twin_of(function: &mut Function, twins: &Table<Value, Value>, operand: Value, ty: Type) -> Value {
    if function.ty(operand) == Type::PTR {
        twins[operand].some().unwrap_or_else(|| function.constant(ty, 0))
    } else {
        operand
    }
}
