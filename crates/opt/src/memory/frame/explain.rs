//! Says of each slot that is left which use keeps it in local memory, and what to do about that.

use raddle_analysis::{Linear, Loops};
use raddle_base::{Position, Table};
use raddle_ir::{Function, Opcode, OpcodeSet, Properties, Symbols, Value};

use crate::manager::pass::Context;
use crate::memory::families::{self, Families, Traits};

/// What keeps a slot in memory. Of several, the last counts: to mend an earlier one alone would not help.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    /// Nothing but its size, or an access beyond it.
    Access,
    Copy,
    Choice,
    Index,
    IndexInLoop,
    Volatile,
    Escape,
    /// It came with a function of libdevice.
    Library,
    /// It holds the arguments of a `printf`, which is nothing that the user could change.
    Printing,
}

pub fn slots(function: &Function, context: &mut Context, families: &Families) {
    let loops = context.analysis::<Loops>(function);
    let mut causes = Table::filled(function.value_count(), None);
    for user in &function.view(&OpcodeSet::PLACED) {
        for (pointer, usage) in
            families::uses(function, user).filter(|each| families.traits(each.0).contains(Traits::SLOT))
        {
            let (found, known) =
                (cause(function, context.symbols, &loops, user, usage), &mut causes[families.head(pointer)]);
            if found > known.map(|(cause, _)| cause) {
                *known = found.zip(Some(user));
            }
        }
    }
    let mut said = Vec::new();
    for slot in &function.view(&const { OpcodeSet::of(&[Opcode::Alloca]) }) {
        if let Some((cause, user)) = causes[families.head(slot)].filter(|&(cause, _)| cause != Cause::Printing) {
            let (origin, size) = (function.origin(user), function.slot_layout(slot).size);
            let cause = if function.origin(slot).position == Position::NONE { Cause::Library } else { cause };
            let message =
                format!("a variable of {size} bytes is in local memory, since {}", reason(function, cause, user));
            // Each inlined or unrolled copy of a function has its own slot, for one line of the source.
            if !said.iter().rev().take(64).any(|(position, text)| (position, text) == (&origin.position, &message)) {
                context.remark(function, origin, || message.clone());
                said.push((origin.position, message));
            }
        }
    }
}

fn cause(function: &Function, symbols: &Symbols, loops: &Loops, user: Value, usage: Traits) -> Option<Cause> {
    use Opcode::*;
    Some(match function.opcode(user) {
        Call if function.direct_callee(user).is_some_and(|callee| symbols[callee].name == "vprintf") => Cause::Printing,
        _ if usage.contains(Traits::ESCAPES) => Cause::Escape,
        Intrinsic => Cause::Escape,
        Load | Store | MemCpy | MemMove | MemSet if !function.inst(user).access().is_plain() => Cause::Volatile,
        Load | Store => Cause::Access,
        MemCpy | MemMove | MemSet if function.as_constant(function.operand(user, 2)).is_some() => Cause::Access,
        MemCpy | MemMove | MemSet => Cause::Copy,
        AddrSpaceCast => return None,
        PtrAdd if function.base_and_offset(user).0 != user => return None,
        PtrAdd => {
            let is_counter = |value| {
                let block = function.block_of(value).filter(|_| function.opcode(value) == Phi);
                block.is_some_and(|block| loops.headed_by(block).is_some())
            };
            let index = Linear::of(function, function.operand(user, 1));
            if index.terms.iter().all(|term| is_counter(term.value)) { Cause::IndexInLoop } else { Cause::Index }
        }
        Phi if function.block_of(user).is_some_and(|block| loops.headed_by(block).is_some()) => Cause::IndexInLoop,
        _ => Cause::Choice,
    })
}

fn reason(function: &Function, cause: Cause, user: Value) -> &'static str {
    match (cause, function.opcode(user)) {
        (Cause::Access, _) => {
            "it is too large for registers, or is copied in one long piece: use a smaller one, or shared memory"
        }
        (Cause::Copy, _) => "the length of this copy or fill is not a constant",
        (Cause::Choice, _) => "its address is chosen or looked at here: work with its value instead",
        (Cause::Index, _) => {
            "this index is not a constant, and registers cannot be indexed: choose among the elements with conditions, \
             or use shared memory"
        }
        (Cause::IndexInLoop, _) => {
            "this index counts in a loop that is not unrolled in full: see the remark on that loop"
        }
        (Cause::Library, _) => {
            "this math function of libdevice has a table there, as sines do for huge arguments: fast math avoids it"
        }
        (Cause::Volatile, _) => "this access is volatile or atomic: drop that, as no other thread sees the variable",
        (_, Opcode::Call) => {
            "its address is passed to a function that is not inlined: pass its value, or ask for inlining \
             (`__forceinline__`, or `forceinline=True` in Numba)"
        }
        (_, opcode) if opcode.is(Properties::CALLS) => "its address is given to inline assembly or to an intrinsic",
        (_, Opcode::AtomicRmw | Opcode::CmpXchg) => {
            "an atomic operation works on it: no other thread sees it, so use plain ones"
        }
        _ => "its address is stored, or used as a number, here",
    }
}
