//! Strength reduction: an address that costs much to compute in each iteration becomes a pointer that steps.
//!
//! ```text
//! for k { load b + 4 * (k * n + j) }    =>    p = b + 4 * j;  for k { load p;  p += 4 * n }
//! ```
//!
//! An address equals its recurrence or is poison, so the pointer may stand for it. Addresses that lie a constant apart
//! share one. Each pointer holds registers for the whole loop, so only innermost loops get any, and only a few.

use raddle_analysis::{Evolution, Forest, LoopShape, Recurrence};
use raddle_base::Result;
use raddle_ir::{Builder, Flags, Function, Opcode, Type, Value};
use smallvec::SmallVec;

use super::simplify;
use crate::Target;
use crate::manager::pass::Context;

/// How many different recurrences one loop is searched for.
const MAX_STREAMS: usize = 32;
/// How many instructions of one address are counted.
const MAX_SLICE: usize = 12;
/// A constant that every machine's addressing modes take.
const MAX_OFFSET: u64 = 1 << 22;

/// Accesses whose addresses move together.
struct Stream {
    /// That of the first access.
    recurrence: Recurrence,
    ty: Type,
    /// Each with its distance from the first.
    accesses: SmallVec<[(Value, i64); 2]>,
    /// What the dearest of their addresses costs in an iteration.
    cost: u32,
}

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let blocks = function.block_count();
    let forest = simplify::forest(function, context);
    let mut changed = function.block_count() != blocks;
    for this in forest.loops.inner_first().filter(|&this| forest.loops.height(this) == 0) {
        let Some(shape) = forest.shape(function, this) else { continue };
        let mut evolution = Evolution::new(&forest, &shape);
        let mut streams = find_streams(function, &forest, &shape, &mut evolution, context.target);
        streams.retain(|stream| stream.cost >= words(stream.ty, context.target) + context.option("gain"));
        streams.sort_by_key(|stream| std::cmp::Reverse(stream.cost));
        for stream in streams.iter().take(context.option("pointers") as usize) {
            add_pointer(function, &shape, &evolution, stream);
            changed = true;
        }
    }
    Ok(changed)
}

fn find_streams(
    function: &Function,
    forest: &Forest,
    shape: &LoopShape,
    evolution: &mut Evolution,
    target: &dyn Target,
) -> Vec<Stream> {
    let mut streams = Vec::<Stream>::new();
    let is_access = |&value: &Value| matches!(function.opcode(value), Opcode::Load | Opcode::Store | Opcode::AtomicRmw);
    for access in shape.insts(function).filter(is_access) {
        let pointer = function.operand(access, 0);
        let Some(recurrence) = evolution.recurrence(function, pointer).filter(|found| !found.is_invariant()) else {
            continue;
        };
        let (ty, cost) = (function.ty(pointer), varying_cost(function, forest, shape, pointer, target));
        let distance = |stream: &Stream| {
            let (first, this) = (&stream.recurrence, &recurrence);
            let bytes = this.start.constant.wrapping_sub(first.start.constant);
            let is_alike = stream.ty == ty
                && first.base == this.base
                && first.step == this.step
                && first.start.terms == this.start.terms;
            (is_alike && bytes.unsigned_abs() <= MAX_OFFSET).then_some(bytes)
        };
        if let Some((bytes, stream)) = streams.iter_mut().find_map(|stream| Some((distance(stream)?, stream))) {
            stream.accesses.push((access, bytes));
            stream.cost = stream.cost.max(cost);
        } else if streams.len() < MAX_STREAMS {
            streams.push(Stream { recurrence, ty, accesses: smallvec::smallvec![(access, 0)], cost });
        }
    }
    streams
}

/// The machine instructions that an iteration spends on a pointer.
fn varying_cost(function: &Function, forest: &Forest, shape: &LoopShape, pointer: Value, target: &dyn Target) -> u32 {
    let mut slice: SmallVec<[_; MAX_SLICE]> = smallvec::smallvec![function.base_and_offset(pointer).0];
    let (mut done, mut cost) = (0, 0);
    while let Some(&value) = slice.get(done).filter(|_| done < MAX_SLICE) {
        done += 1;
        let inst = function.inst(value);
        if inst.opcode == Opcode::Phi || forest.is_invariant(function, shape.id, value) {
            continue;
        }
        // Extending an index and scaling it by a constant come with the addition to the pointer.
        cost += match inst.opcode {
            Opcode::Shl | Opcode::SExt | Opcode::ZExt | Opcode::Trunc => 0,
            Opcode::Mul if function.as_constant(inst.args[1]).is_none() => words(inst.ty, target) * 2 - 1,
            Opcode::Mul => 0,
            _ => words(inst.ty, target),
        };
        let new = SmallVec::<[_; 3]>::from_iter(function.operands(value).filter(|operand| !slice.contains(operand)));
        slice.extend(new);
    }
    cost
}

/// The registers that a type takes, and so the instructions that an addition takes.
fn words(ty: Type, target: &dyn Target) -> u32 {
    ty.bits().div_ceil(target.register_bits())
}

fn add_pointer(function: &mut Function, shape: &LoopShape, evolution: &Evolution, stream: &Stream) {
    let Stream { recurrence, ty, accesses, .. } = stream;
    let (entry, latch) = (function.terminator(shape.entry), function.terminator(shape.latch));
    let mut builder = Builder::before(function, entry);
    let start = evolution.expand_from(&mut builder, recurrence.base, &recurrence.start, *ty);
    let step = evolution.expand(&mut builder, &recurrence.step, ty.as_int());
    let origin = builder.origin(accesses[0].0);
    let pointer = builder.add_phi(shape.header, *ty, origin);
    builder.go_before(latch);
    let next = builder.binary(Opcode::PtrAdd, pointer, step);
    builder.set_incoming(pointer, &[(shape.entry, start), (shape.latch, next)]);
    for &(access, bytes) in accesses {
        builder.go_before(access);
        let address = builder.offset(pointer, bytes, Flags::NONE);
        builder.set_operand(access, 0, address);
    }
}
