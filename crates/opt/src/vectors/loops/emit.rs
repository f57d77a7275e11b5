//! Builds the vector loop of a plan before the original, which is isolated and closed.
//!
//! ```text
//! entry ─► start ─► body ⟲ ─► middle ─► exit
//!   └───────────────────────────┴─► rest ─► the original loop ─► exit
//! ```

use raddle_analysis::Linear;
use raddle_base::Table;
use raddle_ir::{Access, Block, Builder, Flags, Function, Inst, IntPredicate, Opcode, Type, Value};

use super::Plan;
use super::recipe::{Step, StepId};

pub fn vectorize(function: &mut Function, plan: &Plan) {
    let (shape, exit) = (plan.this.shape, plan.this.shape.exits[0].1);
    let origin = function.origin(function.terminator(shape.latch));
    let [start, body, middle, rest] = [(); 4].map(|()| function.add_block());
    function.remove(function.terminator(shape.entry));
    let builder = &mut Builder::at_end(function, shape.entry, origin);

    let count = plan.this.back_edges(builder);
    let trips = builder.binary_constant(Opcode::Add, count, u128::from(!plan.leaves_last));
    let done = builder.binary_constant(Opcode::And, trips, u64::from(plan.lanes).wrapping_neg().into());
    let starts = Vec::from_iter(plan.this.streams.iter().map(|stream| plan.this.first_address(builder, stream)));
    let is_long = builder.icmp_constant(IntPredicate::Ne, done, 0);
    let may_start = plan.checks.iter().fold(is_long, |all, check| {
        let passes = check.passes(builder, &plan.this.streams, &starts, done, plan.lanes);
        builder.binary(Opcode::And, all, passes)
    });
    builder.branch(may_start, start, rest);

    let shares = vector_loop(builder, plan, [start, body, middle], &starts, done);

    builder.go_to_end(middle);
    let results = plan.reductions.iter().zip(shares).map(|(reduction, shares)| reduction.finish(builder, shares));
    let results = Vec::from_iter(results);
    let mut resumed = Vec::from_iter(plan.reductions.iter().map(|it| it.phi).zip(results.iter().copied()));
    for (phi, recurrence) in &plan.counters {
        let (ty, first) = (builder.ty(*phi), shape.start_and_next(builder, *phi).0);
        let (step, done) = (
            plan.this.evolution.expand(builder, &recurrence.step, ty.as_int()),
            builder.resize(Opcode::ZExt, done, ty.as_int()),
        );
        let distance = builder.binary(Opcode::Mul, done, step);
        resumed
            .push((*phi, builder.binary(if ty.is_pointer() { Opcode::PtrAdd } else { Opcode::Add }, first, distance)));
    }
    if plan.leaves_last {
        builder.jump(rest);
    } else {
        let is_finished = builder.icmp(IntPredicate::Eq, done, trips);
        builder.branch(is_finished, exit, rest);
        for phi in Vec::from_iter(builder.phis(exit)) {
            let value = builder.operand(phi, 0);
            let result = plan.reductions.iter().position(|it| it.next == value).map_or(value, |index| results[index]);
            builder.add_incoming(phi, middle, result);
        }
    }

    for (phi, value) in resumed {
        let (ty, (first, next)) = (builder.ty(phi), shape.start_and_next(builder, phi));
        let merged = builder.add_phi(rest, ty, origin);
        builder.set_incoming(merged, &[(shape.entry, first), (middle, value)]);
        builder.set_incoming(phi, &[(rest, merged), (shape.latch, next)]);
    }
    builder.go_to_end(rest);
    builder.jump(shape.header);
}

/// Fills `start` and `body`, which make `done` iterations. Gives the last shares of each reduction.
fn vector_loop(
    builder: &mut Builder,
    plan: &Plan,
    [start, body, middle]: [Block; 3],
    starts: &[Value],
    done: Value,
) -> Vec<Value> {
    let (steps, lanes, origin) = (&plan.recipe.0, plan.lanes, builder.origin);
    let mut values = Table::<StepId, Value>::filled(steps.len(), Value::NONE);
    // Each phi of the body that is a counter, with what a round adds to it.
    let (mut counters, mut phis) = (Vec::new(), vec![Value::NONE; plan.reductions.len()]);
    let carried = |builder: &mut Builder, first: Value| {
        let ty = builder.ty(first);
        let phi = builder.add_phi(body, ty, origin);
        builder.add_incoming(phi, start, first);
        phi
    };
    builder.go_to_end(start);
    for (id, &(ref step, ty)) in steps.iter() {
        values[id] = match *step {
            Step::Constant(bits) => builder.splat(ty.vector(lanes), bits),
            Step::Invariant(value) => {
                let lane = if ty.is_int() { builder.resize(Opcode::SExt, value, ty) } else { value };
                spread(builder, lane, lanes)
            }
            // No store of the loop touches it.
            Step::Load(number, 0) => {
                let access = builder.inst(plan.this.streams[number].access).access();
                let lane = builder.load(ty, starts[number], access);
                spread(builder, lane, lanes)
            }
            Step::Counter(ref first, step) => {
                let first = first_counts(builder, plan, first, step, ty);
                let increase = builder.splat(ty.vector(lanes), step.wrapping_mul(lanes.into()) as u128 & ty.mask());
                counters.push((carried(builder, first), increase));
                counters[counters.len() - 1].0
            }
            Step::Share(index) => {
                let neutral = plan.reductions[index].neutral(builder);
                let first = spread(builder, neutral, lanes);
                phis[index] = carried(builder, first);
                phis[index]
            }
            _ => continue,
        };
    }
    let zero = builder.int(Type::I64, 0);
    let index = carried(builder, zero);
    builder.jump(body);

    builder.go_to_end(body);
    let mut shares = phis.clone();
    for (id, &(ref step, ty)) in steps.iter() {
        let place = |builder: &mut Builder, number: usize| place(builder, plan, number, starts[number], index);
        values[id] = match *step {
            Step::Load(number, 1) => {
                let (pointer, access) = place(builder, number);
                builder.load(ty.vector(lanes), pointer, access)
            }
            Step::Load(number, stride @ 2..) => {
                let (pointer, access) = place(builder, number);
                load_strided(builder, pointer, access, ty.vector(lanes), stride)
            }
            Step::Store(number, value) => {
                let (pointer, access) = place(builder, number);
                builder.store(pointer, values[value], access)
            }
            Step::Operation(opcode, flags, predicate, ref operands) => {
                let (mut inst, operands) =
                    (Inst::new(opcode, ty.vector(lanes), []), operands.iter().map(|&it| values[it]));
                inst.args.iter_mut().zip(operands).for_each(|(arg, operand)| *arg = operand);
                let inst =
                    if matches!(opcode, Opcode::ICmp | Opcode::FCmp) { inst.with_immediate(predicate) } else { inst };
                builder.build(inst.with_flags(flags))
            }
            Step::NextShare(number, next) => {
                builder.add_incoming(phis[number], body, values[next]);
                shares[number] = values[next];
                continue;
            }
            _ => continue,
        };
    }
    builder.origin = origin;
    for (phi, increase) in counters {
        let next = builder.binary(Opcode::Add, phi, increase);
        builder.add_incoming(phi, body, next);
    }
    let next = builder.binary_constant(Opcode::Add, index, lanes.into());
    builder.add_incoming(index, body, next);
    let goes_on = builder.icmp(IntPredicate::Ne, next, done);
    builder.branch(goes_on, body, middle);
    shares
}

/// Where a stream that begins at `start` is in iteration `index`, and how it is accessed.
fn place(builder: &mut Builder, plan: &Plan, number: usize, start: Value, index: Value) -> (Value, Access) {
    let stream = &plan.this.streams[number];
    builder.origin = builder.origin(stream.access);
    // Streams that move together share a pointer.
    let (base, offset) = builder.base_and_offset(start);
    let bytes = builder.binary_constant(Opcode::Mul, index, stream.step as u128);
    let pointer = builder.binary(Opcode::PtrAdd, base, bytes);
    (builder.offset(pointer, offset, Flags::NONE), builder.inst(stream.access).access().without_tag())
}

/// A vector of every so many elements, picked from whole vectors.
fn load_strided(builder: &mut Builder, pointer: Value, access: Access, ty: Type, stride: u32) -> Value {
    let lanes = ty.lanes();
    let parts = Vec::from_iter((0..stride).map(|part| u64::from(part * ty.store_size())).map(|offset| {
        let pointer = builder.offset(pointer, offset as i64, Flags::NONE);
        builder.load(ty, pointer, access.at_offset(offset))
    }));
    let picks = (0..lanes).map(|lane| builder.lane(parts[(lane * stride / lanes) as usize], lane * stride % lanes));
    let picks = Vec::from_iter(picks);
    builder.vector(ty, &picks)
}

/// What a counter is in the first iterations.
fn first_counts(builder: &mut Builder, plan: &Plan, first: &Linear, step: i64, ty: Type) -> Value {
    let first = plan.this.evolution.expand(builder, first, ty);
    let offsets = Vec::from_iter((0..plan.lanes).map(|lane| builder.int(ty, step.wrapping_mul(lane.into()))));
    let (first, offsets) = (spread(builder, first, plan.lanes), builder.vector(ty.vector(plan.lanes), &offsets));
    builder.binary(Opcode::Add, first, offsets)
}

fn spread(builder: &mut Builder, lane: Value, lanes: u32) -> Value {
    builder.vector(builder.ty(lane).vector(lanes), &vec![lane; lanes as usize])
}
