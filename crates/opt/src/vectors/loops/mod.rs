//! Runs several iterations of an innermost loop at once, each in a lane of a vector.
//!
//! ```text
//! for (i = 0; i < n; i++)           if (n >= 8 && a and b do not overlap closely)
//!     if (b[i] > 0)          =>         for (; i < (n & -8); i += 8) s8 += b[i..i+8] > 0 ? a[i..i+8] : 0;
//!         s += a[i];                the original loop, for the rest
//! ```
//!
//! The loop must have a count, and one exit at its end. Its stores are consecutive, and its loads may also stay or skip a little. Its branches
//! become selects, so no store may be conditional, and no load unless the loop makes it anyway. What one iteration hands
//! the next is a counter or a reduction. Lanes keep the order of the statements and not that of the iterations, which is
//! legal unless a later statement touches what an earlier one does a few iterations on.

mod checks;
mod emit;
mod recipe;
mod reduction;

use raddle_analysis::{Aliases, Forest, LoopShape, Ranges, Recurrence, Stream, Uses};
use raddle_ir::{Function, Value};

use crate::loops::counted::{self, Counted, Refusal};
use crate::loops::{lcssa, simplify};
use crate::manager::pass::Context;
use crate::{Deed, Target};
use checks::Check;
use recipe::Recipe;
use reduction::Reduction;

/// A load may skip so many elements, less one.
const MAX_STRIDE: i64 = 4;
/// A loop that a profile shows to be shorter does not repay its checks.
const MIN_TRIPS: f32 = 8.0;

struct Plan<'a> {
    this: Counted<'a>,
    /// The phis of the header.
    counters: Vec<(Value, Recurrence)>,
    reductions: Vec<Reduction>,
    checks: Vec<Check>,
    recipe: Recipe,
    lanes: u32,
    /// Whether the original loop must make the last iteration, since what follows needs a value of that, or since a
    /// vector would read past the last element.
    leaves_last: bool,
}

/// What planning asks of a function.
struct Facts<'a> {
    function: &'a Function,
    ranges: Ranges,
    aliases: Aliases<'a>,
    uses: std::rc::Rc<Uses>,
    target: &'a dyn Target,
}

pub fn run(function: &mut Function, context: &mut Context) -> raddle_base::Result<bool> {
    if context.target.vector_bytes() == 0 {
        return Ok(false);
    }
    let forest = simplify::analyses(function, context);
    let mut shapes = counted::innermost(function, &forest);
    let facts = Facts::new(function, context);
    shapes.retain(|shape| {
        let (origin, verdict) = (function.origin(function.terminator(shape.latch)), plan(&facts, &forest, shape));
        context.routine_remark(function, origin, || match &verdict {
            Ok(plan) => format!("this loop is vectorized, with {} lanes", plan.lanes),
            Err(refusal) => format!("this loop is not vectorized, since {refusal}"),
        });
        verdict.is_ok()
    });
    if shapes.is_empty() {
        return Ok(false);
    }
    // One loop may start from the results of another, which get new definitions. So plans are made again, of closed loops.
    simplify::isolate(function, &forest, shapes.iter_mut());
    lcssa::close(function, &forest, shapes.iter());
    context.control_flow_changed();
    let forest = simplify::analyses(function, context);
    let again = |old: &LoopShape| forest.shape(function, forest.loops.headed_by(old.header)?);
    let (shapes, facts) = (Vec::from_iter(shapes.iter().filter_map(again)), Facts::new(function, context));
    for plan in Vec::from_iter(shapes.iter().filter_map(|shape| plan(&facts, &forest, shape).ok())) {
        plan.this.streams.iter().for_each(|stream| context.record(Deed::Vectorized, function.origin(stream.access)));
        emit::vectorize(function, &plan);
    }
    Ok(true)
}

impl<'a> Facts<'a> {
    fn new<'c: 'a>(function: &'a Function, context: &mut Context<'c>) -> Self {
        let (ranges, aliases, uses) = (context.ranges(function), context.aliases(function), context.analysis(function));
        Self { function, ranges, aliases, uses, target: context.target }
    }
}

fn plan<'a>(facts: &Facts, forest: &'a Forest, shape: &'a LoopShape) -> Result<Plan<'a>, Refusal> {
    let function = facts.function;
    let mut this = Counted::of(function, forest, shape)?;
    let is_harmless = |load: &Stream| {
        let covers = |other: &Stream| other.address == load.address && other.size >= load.size;
        !load.writes && this.streams.iter().any(|other| covers(other) && this.is_certain(function, other))
    };
    let is_strided = |it: &Stream| !it.writes && (0..=MAX_STRIDE).any(|stride| it.step == stride * it.size);
    if !this.streams.iter().all(|stream| stream.is_consecutive() || is_strided(stream)) {
        return Err("it has an access that does not go from one element to the next");
    } else if !this.streams.iter().all(|stream| this.is_certain(function, stream) || is_harmless(stream)) {
        return Err("it has an access that not every iteration makes");
    } else if !lcssa::can_close(function, shape) {
        return Err("it has a value with several results");
    } else if shape.measured_trips(function).is_some_and(|trips| trips < MIN_TRIPS) {
        return Err("the profile shows too few iterations");
    }
    let (mut counters, mut reductions) = (Vec::new(), Vec::new());
    for phi in function.phis(shape.header) {
        match this.evolution.recurrence(function, phi) {
            Some(recurrence) => counters.push((phi, recurrence)),
            None => reductions.push(Reduction::of(function, shape, phi)?),
        }
    }
    let recipe = Recipe::new(facts, forest, shape, &mut this.evolution, &this.streams, &reductions)?;
    let lanes = lanes(facts, shape, &recipe, this.most_back_edges)?;
    let checks = checks::find(function, &facts.aliases, &this.streams, lanes)?;
    let is_seen_outside = |value| facts.uses.of(value).iter().any(|&it| forest.is_invariant(function, shape.id, it));
    let leaves_last =
        shape.insts(function).any(|it| is_seen_outside(it) && reductions.iter().all(|own| own.next != it));
    let leaves_last = leaves_last || this.streams.iter().any(|stream| stream.step > stream.size);
    Ok(Plan { this, counters, reductions, checks, recipe, lanes, leaves_last })
}

/// As many as the widest type has room for, unless the loop is shorter.
fn lanes(facts: &Facts, shape: &LoopShape, recipe: &Recipe, most_back_edges: u64) -> Result<u32, Refusal> {
    let room = facts.target.vector_bytes() / recipe.widest_bytes().ok_or("it computes nothing in lanes")?;
    let lanes = room.min(1 << most_back_edges.saturating_add(1).ilog2().min(16));
    let cost = (lanes > 1).then(|| recipe.cost(facts.target, lanes)).flatten();
    let scalar: u32 = shape.insts(facts.function).map(|value| facts.function.opcode(value).cost().min(4)).sum();
    match cost {
        None => Err("the machine has no vectors for one of its operations, or it is too short"),
        // The scalar count has additions that addresses absorb.
        Some(cost) if 3 * cost > 2 * lanes * scalar => Err("that would not pay"),
        Some(_) => Ok(lanes),
    }
}
