//! Finds the space that a generic pointer points into, and makes accesses use it directly.
//!
//! Spaces flow from casts, variables, stack slots and a kernel's arguments (the host can pass only global memory),
//! through offsets, selects and phis. Each access then gets a twin of its pointer, computed in that space. The
//! generic pointer stays for other uses. A twin is only ever dereferenced, so null and undef fit any space.

pub mod across_calls;
mod intrinsics;

use raddle_analysis::Cfg;
use raddle_base::{Id, Result, Table, View};
use raddle_ir::{
    AddressSpace, Block, Builder, Function, Inst, Opcode, OpcodeSet, Origin, Passing, SymbolId, Symbols, Type, Value,
};

use crate::manager::pass::Context;

/// A sweep carries news around one more loop. An unfinished search proves nothing, and is thrown away.
const MAX_SWEEPS: usize = 32;
const ACCESSES: OpcodeSet = {
    use Opcode::*;
    OpcodeSet::of(&[Load, Store, AtomicRmw, CmpXchg, MemCpy, MemMove, MemSet, Intrinsic])
};

/// What is known of a generic pointer: none while it may still be in any one space.
type Spaces = Table<Value, Option<AddressSpace>>;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    if !context.target.is_gpu() {
        return Ok(false);
    }
    let boundary = Boundary { symbols: context.symbols, id: context.id, summaries: None };
    let survey = Survey::new(function, context.analysis::<Cfg>(function).order(), &boundary);
    Ok(survey.is_some_and(|survey| survey.apply(function)))
}

/// What is known of the pointers that come into a function.
struct Boundary<'a> {
    symbols: &'a Symbols,
    id: SymbolId,
    summaries: Option<&'a across_calls::Summaries>,
}

impl Boundary<'_> {
    fn is_kernel(&self) -> bool {
        self.symbols[self.id].is_kernel()
    }

    fn of(&self, id: SymbolId) -> Option<&across_calls::Summaries> {
        self.summaries.filter(|summaries| summaries.closed.contains(id))
    }
}

/// The generic pointers of a function, each after those that it is made from, and their spaces.
struct Survey {
    pointers: Vec<Value>,
    spaces: Spaces,
}

impl Survey {
    fn new(function: &Function, order: &[Block], boundary: &Boundary) -> Option<Self> {
        let in_order = order.iter().flat_map(|&block| function.insts(block));
        let pointers = Vec::from_iter(in_order.filter(|&value| function.ty(value) == Type::PTR));
        Some(Self { spaces: infer(function, &pointers, boundary)?, pointers })
    }

    /// Rewrites what uses the pointers whose space is known.
    fn apply(&self, function: &mut Function) -> bool {
        let (mut rewrites, mut answers) = (Vec::new(), Vec::new());
        for user in &function.view(&ACCESSES) {
            let opcode = function.opcode(user);
            let count = if matches!(opcode, Opcode::MemCpy | Opcode::MemMove) { 2 } else { 1 };
            for (index, pointer) in function.operands(user).enumerate().take(count) {
                let Some(space) = self.spaces[pointer].filter(|_| function.ty(pointer) == Type::PTR) else { continue };
                let only_reads = (opcode == Opcode::Load || index == 1) && function.inst(user).access().is_plain();
                let name = function.intrinsic_name(user);
                if name.map_or(can_access(space, only_reads), |name| intrinsics::has_form_for(name, space)) {
                    rewrites.push((user, index, pointer));
                }
                answers.extend(intrinsics::answer(function, user, space).map(|answer| (user, answer)));
            }
        }
        if !rewrites.is_empty() {
            let wanted = rewrites.iter().map(|rewrite| rewrite.2).collect();
            let twins = make_twins(function, &self.pointers, &self.spaces, wanted);
            for &(user, index, pointer) in &rewrites {
                function.set_operand(user, index, twins[pointer]);
                intrinsics::retarget(function, user);
            }
        }
        for &(question, answer) in &answers {
            let answer = function.boolean(answer);
            function.replace(question, answer);
        }
        !rewrites.is_empty() || !answers.is_empty()
    }
}

fn can_access(space: AddressSpace, only_reads: bool) -> bool {
    match space {
        AddressSpace::GLOBAL | AddressSpace::SHARED | AddressSpace::SHARED_CLUSTER | AddressSpace::LOCAL => true,
        AddressSpace::CONSTANT => only_reads,
        _ => false,
    }
}

fn infer(function: &Function, pointers: &[Value], boundary: &Boundary) -> Option<Spaces> {
    let mut spaces = Table::filled(function.value_count(), None);
    for address in &function.view(&const { OpcodeSet::of(&[Opcode::Address]) }) {
        let variable = function.as_address(address).and_then(|(id, _)| boundary.symbols[id].variable());
        spaces[address] = Some(match variable.map(|variable| variable.space) {
            Some(AddressSpace::GENERIC) => AddressSpace::GLOBAL,
            space => space.unwrap_or(AddressSpace::GENERIC),
        });
    }
    for (first, param) in function.signature.numbered_params() {
        let is_from_host = boundary.is_kernel() && !matches!(param.passing, Passing::ByValue { .. });
        let space = if is_from_host { AddressSpace::GLOBAL } else { AddressSpace::GENERIC };
        (first..first + param.len()).for_each(|number| spaces[Value::new(number)] = Some(space));
    }
    if let Some(summaries) = boundary.of(boundary.id) {
        function.params().zip(&summaries.params[boundary.id]).for_each(|(param, &space)| spaces[param] = space);
    }
    let has_phis = function.has_any(&const { OpcodeSet::of(&[Opcode::Phi]) });
    for _ in 0..MAX_SWEEPS {
        let mut is_stable = true;
        for &pointer in pointers {
            let found = meet(spaces[pointer], transfer(function, &spaces, pointer, boundary));
            is_stable &= std::mem::replace(&mut spaces[pointer], found) == found;
        }
        if is_stable || !has_phis {
            return Some(spaces);
        }
    }
    None
}

fn transfer(function: &Function, spaces: &Spaces, pointer: Value, boundary: &Boundary) -> Option<AddressSpace> {
    let source_space = || function.ty(function.operand(pointer, 0)).space();
    let of = |operand| match function.as_constant(operand) {
        Some(bits) if bits != 0 || function.opcode(pointer) == Opcode::PtrAdd => Some(AddressSpace::GENERIC),
        _ => spaces[operand],
    };
    match function.opcode(pointer) {
        Opcode::Alloca | Opcode::DynamicAlloca => Some(AddressSpace::LOCAL),
        Opcode::AddrSpaceCast => source_space(),
        Opcode::Freeze => of(function.operand(pointer, 0)),
        Opcode::Load | Opcode::ExtractElement | Opcode::IntToPtr
            if boundary.is_kernel() && is_argument_field(function, pointer) =>
        {
            Some(AddressSpace::GLOBAL)
        }
        Opcode::Call => {
            let known = function.direct_callee(pointer).and_then(|id| Some(boundary.of(id)?.results[id]));
            known.unwrap_or(Some(AddressSpace::GENERIC))
        }
        Opcode::PtrAdd | Opcode::Select | Opcode::Phi => sources(function, pointer).map(of).fold(None, meet),
        _ => Some(AddressSpace::GENERIC),
    }
}

/// Whether `value` is read from a by-value argument, perhaps as an integer or among the lanes of a vector.
fn is_argument_field(function: &Function, mut value: Value) -> bool {
    for wrapper in [Opcode::IntToPtr, Opcode::ExtractElement] {
        if function.opcode(value) == wrapper {
            value = function.operand(value, 0);
        }
    }
    function.opcode(value) == Opcode::Load
        && function.ty(function.operand(value, 0)).space() == Some(AddressSpace::PARAM)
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
