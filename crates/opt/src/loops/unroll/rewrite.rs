//! Carries out a plan on a loop that is isolated and closed. What is left of the original may be unreachable.

use raddle_analysis::{ExitCount, Expression, LoopShape};
use raddle_ir::{Block, Builder, Function, Inst, IntPredicate, LoopHints, Opcode, Unroll, Value};

use super::plan::{Method, Plan};
use crate::loops::copy::{Carried, Copier, Edge};

/// Builds the trip count, and gives an instruction that uses it. Closing other loops keeps that use up to date.
pub fn hold_count(builder: &mut Builder, count: &Expression) -> Value {
    let count = count.expand(builder);
    let trips = builder.binary_constant(Opcode::Add, count, 1);
    builder.emit(Inst::new(Opcode::Freeze, builder.ty(trips), [trips]))
}

/// Gives the header of the unrolled loop, if one is left.
pub fn unroll(copier: &mut Copier, shape: &LoopShape, plan: &Plan) -> Option<Block> {
    match plan.method {
        Method::Full => in_full(copier, shape, plan),
        Method::Tested => with_tests(copier, shape, plan),
        Method::Remainder { held, may_stop: true, .. } => with_remainder(copier, shape, plan, held),
        Method::Remainder { held, .. } => {
            let trips = copier.builder.operand(held, 0);
            copier.builder.remove(held);
            with_remainder(copier, shape, plan, trips)
        }
    }
}

fn in_full(copier: &mut Copier, shape: &LoopShape, plan: &Plan) -> Option<Block> {
    let (mut edge, mut carried) = copier.detach(shape);
    for iteration in 0..plan.factor {
        let outcome = |exit: &ExitCount| match iteration >= exit.max {
            true => Some(exit.leave),
            false => exit.is_constant().then_some(exit.stay),
        };
        edge = copier.iteration(shape, edge, &mut carried, |block| outcome(exit_at(plan, block)?))?;
    }
    unreachable!("the last copy leaves the loop")
}

/// A test with a constant count can fail in just one of the copies.
fn with_tests(copier: &mut Copier, shape: &LoopShape, plan: &Plan) -> Option<Block> {
    let (entry, starts) = copier.detach(shape);
    let (body, phis) = copier.open_loop(shape, entry, &starts);
    let (mut edge, mut carried) = (body, phis.clone());
    for copy in 0..plan.factor {
        let outcome = |exit: &ExitCount| (exit.is_constant() && exit.max % plan.factor != copy).then_some(exit.stay);
        edge = copier.iteration(shape, edge, &mut carried, |block| outcome(exit_at(plan, block)?))?;
    }
    copier.close_loop(body.from, &phis, edge, &carried, plan.hints);
    Some(body.from)
}

/// ```text
/// if (trips >= factor) {
///     do { copies } while (another round fits);
///     if (trips % factor == 0) goto exit;
/// }
/// the original loop
/// ```
fn with_remainder(copier: &mut Copier, shape: &LoopShape, plan: &Plan, trips: Value) -> Option<Block> {
    let (exit, origin) = (shape.exits[0].1, copier.builder.origin(copier.builder.terminator(shape.latch)));
    let (entry, starts) = copier.detach(shape);
    let [preheader, rest] = [(); 2].map(|()| copier.builder.add_block());
    let builder = &mut copier.builder;
    builder.go_to_end(entry.from);
    builder.origin = origin;
    let count = builder.binary_constant(Opcode::Sub, trips, 1);
    let odd_trips = remainder(builder, count, trips, plan.factor);
    let is_short = builder.icmp_constant(IntPredicate::Ult, count, (plan.factor - 1).into());
    builder.branch(is_short, rest, preheader);
    builder.go_to_end(preheader);
    let even_trips = builder.binary(Opcode::Sub, trips, odd_trips);
    let counter = tested_counter(builder, shape, even_trips).map(|(index, step)| {
        let distance = builder.binary(Opcode::Mul, even_trips, step);
        (index, builder.binary(Opcode::Add, starts[index], distance))
    });

    let (body, phis) = copier.open_loop(shape, Edge { from: preheader, ..entry }, &starts);
    let (mut edge, mut carried) = (body, phis.clone());
    for _ in 0..plan.factor {
        let next = copier.iteration(shape, edge, &mut carried, |block| (block == shape.latch).then_some(shape.header));
        let Some(next) = next else {
            // What one copy gives the next traps it in an inner loop.
            enter_remainder(copier, shape, plan, rest, &[(entry.from, &starts)]);
            return None;
        };
        edge = next;
    }
    let (latch, after) = (copier.continue_along(edge), copier.builder.add_block());
    let builder = &mut copier.builder;
    builder.origin = origin;
    let goes_on = match counter {
        Some((index, end)) => builder.icmp(IntPredicate::Ne, carried[index], end),
        None => {
            let ty = builder.ty(count);
            let left = builder.add_phi(body.from, ty, origin);
            let fewer = builder.binary_constant(Opcode::Sub, left, plan.factor.into());
            builder.set_incoming(left, &[(preheader, even_trips), (latch, fewer)]);
            builder.icmp_constant(IntPredicate::Ne, fewer, 0)
        }
    };
    builder.branch(goes_on, shape.header, after);
    copier.close_loop(body.from, &phis, Edge { from: latch, ..edge }, &carried, plan.hints);

    copier.builder.go_to_end(after);
    let is_done = copier.builder.icmp_constant(IntPredicate::Eq, odd_trips, 0);
    copier.builder.branch(is_done, exit, rest);
    copier.add_to_phis(exit, shape.latch, after);
    enter_remainder(copier, shape, plan, rest, &[(entry.from, &starts), (after, &carried)]);
    Some(body.from)
}

/// Fills `rest`, where `arrivals` meet with fewer iterations left than the factor.
fn enter_remainder(copier: &mut Copier, shape: &LoopShape, plan: &Plan, rest: Block, arrivals: &[(Block, &Carried)]) {
    let (builder, mut carried) = (&mut copier.builder, Carried::new());
    for (index, phi) in Carried::from_iter(builder.phis(shape.header)).into_iter().enumerate() {
        let (ty, origin) = (builder.ty(phi), builder.origin(phi));
        carried.push(builder.add_phi(rest, ty, origin));
        builder.set_incoming(carried[index], &Vec::from_iter(arrivals.iter().map(|(from, all)| (*from, all[index]))));
    }
    let edge = Edge { from: rest, to: shape.header };
    if plan.factor == 2 {
        copier.iteration(shape, edge, &mut carried, |block| (block == shape.latch).then_some(shape.exits[0].1));
        return;
    }
    copier.lead(edge, shape.header);
    let builder = &mut copier.builder;
    for (phi, start) in Carried::from_iter(builder.phis(shape.header)).into_iter().zip(carried) {
        let (_, next) = shape.start_and_next(builder, phi);
        builder.set_incoming(phi, &[(rest, start), (shape.latch, next)]);
    }
    let latch = builder.terminator(shape.latch);
    builder.set_loop_hints(latch, LoopHints { unroll: Unroll::Never, ..plan.hints });
}

/// `trips % factor`, where `trips` is `count + 1` and may have wrapped to zero.
fn remainder(builder: &mut Builder, count: Value, trips: Value, factor: u64) -> Value {
    if factor.is_power_of_two() {
        return builder.binary_constant(Opcode::And, trips, (factor - 1).into());
    }
    let last = builder.binary_constant(Opcode::URem, count, factor.into());
    let is_whole = builder.icmp_constant(IntPredicate::Eq, last, (factor - 1).into());
    let (next, zero) = (builder.binary_constant(Opcode::Add, last, 1), builder.splat(builder.ty(count), 0));
    builder.select(is_whole, zero, next)
}

/// The position and the constant step of a phi whose next value the latch compares, if it has the type of `count`.
/// That value is never poison, and never repeats, so it can count the rounds too.
fn tested_counter(function: &Function, shape: &LoopShape, count: Value) -> Option<(usize, Value)> {
    let test = function.inst(function.operand(function.terminator(shape.latch), 0));
    let is_outside = |value| function.block_of(value).is_none_or(|block| !shape.blocks.contains(&block));
    let tested = match test.args {
        [tested, limit, _] | [limit, tested, _] if test.opcode == Opcode::ICmp && is_outside(limit) => tested,
        _ => return None,
    };
    function.phis(shape.header).enumerate().find_map(|(index, phi)| {
        let (_, next) = shape.start_and_next(function, phi);
        let Inst { opcode, ty, args: [left, step, _], .. } = function.inst(next);
        let is_counter = opcode == Opcode::Add && left == phi && function.opcode(step) == Opcode::Const;
        (next == tested && is_counter && ty == function.ty(count)).then_some((index, step))
    })
}

fn exit_at(plan: &Plan, block: Block) -> Option<&ExitCount> {
    plan.exits.iter().find(|exit| exit.from == block)
}
