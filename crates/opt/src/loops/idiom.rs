//! Turns a loop's store into one `memset`, `memcpy` or `memmove` before the loop.
//!
//! Every iteration must make the store, each just after the last, and nothing else in the loop may touch that memory or
//! write the source. The functions that such operations call keep their loops, or they would call themselves.

use raddle_analysis::{Aliases, Dependence, Stream, Uses};
use raddle_base::Result;
use raddle_ir::{Access, Builder, Function, Opcode, Type, Value};

use super::counted::{self, Counted};
use super::simplify;
use crate::manager::pass::Context;

/// What a store becomes.
enum Idiom<'a> {
    Fill(Value),
    /// A `MemCpy` or a `MemMove`, with its source.
    Copy(Opcode, &'a Stream),
}

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let is_library =
        ["memset", "memcpy", "memmove", "bzero", "bcopy"].iter().any(|name| context.symbol.name.contains(name));
    if is_library || !context.target.has_library() {
        return Ok(false);
    }
    let (forest, aliases) = (simplify::analyses(function, context), context.aliases(function));
    let (shapes, uses) = (counted::innermost(function, &forest), context.analysis::<Uses>(function));
    let loops = Vec::from_iter(shapes.iter().filter_map(|shape| Counted::of(function, &forest, shape).ok()));
    let mut found = Vec::new();
    for this in &loops {
        let stores = this.streams.iter().filter(|it| it.writes && it.is_consecutive() && this.is_certain(function, it));
        let idioms = Vec::from_iter(
            stores.filter_map(|store| Some((store, recognize(function, &aliases, &uses, this, store)?))),
        );
        found.extend((!idioms.is_empty()).then_some((this, idioms)));
    }
    for (this, idioms) in &found {
        let preheader = crate::control::edges::join_edges(function, &[this.shape.entry], this.shape.header);
        idioms.iter().for_each(|(store, idiom)| replace(function, this, store, idiom, function.terminator(preheader)));
    }
    Ok(!found.is_empty())
}

fn recognize<'a>(
    function: &Function,
    aliases: &Aliases,
    uses: &Uses,
    this: &'a Counted,
    store: &Stream,
) -> Option<Idiom<'a>> {
    let stored = function.operand(store.access, 1);
    let (ty, source) = (function.ty(stored), this.streams.iter().find(|it| it.access == stored && it.is_consecutive()));
    let is_alone = |stream: &Stream| {
        let is_own = |other: &Stream| other.access == store.access || other.access == stored;
        this.streams
            .iter()
            .all(|other| is_own(other) || stream.dependence(other, function, aliases) == Dependence::None)
    };
    if ty.bits() != 8 * ty.store_size() || !is_alone(store) {
        return None;
    }
    let Some(source) = source else {
        let is_one_byte = function.as_constant(stored).is_some_and(|bits| bits == (bits & 0xff) * (ty.mask() / 0xff));
        let is_byte = ty == Type::I8 && this.forest.is_invariant(function, this.shape.id, stored);
        return (is_one_byte || is_byte).then_some(Idiom::Fill(stored));
    };
    match source.dependence(store, function, aliases) {
        _ if !is_alone(source) => None,
        Dependence::None => Some(Idiom::Copy(Opcode::MemCpy, source)),
        // Each element is read before it is overwritten. The load must have no other use, as it would run after the copy.
        Dependence::Distance(..0) if uses.of(stored) == [store.access] => Some(Idiom::Copy(Opcode::MemMove, source)),
        _ => None,
    }
}

fn replace(function: &mut Function, this: &Counted, store: &Stream, idiom: &Idiom, next: Value) {
    let (access, origin) =
        (Access::aligned(function.inst(store.access).access().align()), function.origin(store.access));
    let builder = &mut Builder::before(function, next);
    builder.origin = origin;
    let count = this.back_edges(builder);
    let trips = builder.binary_constant(Opcode::Add, count, 1);
    let (length, target) =
        (builder.binary_constant(Opcode::Mul, trips, store.size as u128), this.first_address(builder, store));
    let (opcode, source, access) = match *idiom {
        Idiom::Fill(value) => {
            (Opcode::MemSet, builder.as_constant(value).map_or(value, |bits| builder.constant(Type::I8, bits)), access)
        }
        Idiom::Copy(opcode, source) => {
            let align = builder.inst(source.access).access().align();
            (opcode, this.first_address(builder, source), access.with_source_align(align))
        }
    };
    builder.memory(opcode, [target, source, length], access);
    function.remove(store.access);
}
