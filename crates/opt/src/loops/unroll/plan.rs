//! Decides whether and how to unroll a loop, and says why.

use std::fmt;

use raddle_analysis::{Evolution, ExitCount, Expression, LoopShape};
use raddle_ir::{Effects, Function, LoopHints, Unroll, Value};
use smallvec::SmallVec;

use super::size::{self, Size};
use crate::loops::{Threads, lcssa};
use crate::manager::pass::Context;

/// So many times the threshold may be spent to put an array in registers.
const SLOT_BONUS: u64 = 8;
/// The most instructions that a pragma gets.
const PRAGMA_SIZE: u64 = 1 << 15;
/// A loop whose trip count only has a bound keeps its tests. It is unrolled up to this bound, and up to the second
/// where a pragma or an array asks for it.
const SMALL_BOUND: u64 = 4;
const EAGER_BOUND: u64 = 32;
/// The greatest factors. `ptxas` unrolls further where its schedule gains by it.
const CONSTANT_FACTOR: u64 = 16;
const RUN_TIME_FACTOR: u64 = 4;
/// The most that computing a trip count may cost.
const COUNT_COST: u32 = 16;

/// What one run may spend.
pub struct Limits {
    pub allows_factors: bool,
    /// Whether only loops that a profile shows to be hot get a factor.
    needs_heat: bool,
    /// The size of a loop that is unrolled in full.
    full: u64,
    /// The size of a body that is unrolled by a factor.
    partial: u64,
    /// The values that may still be copied. It keeps nests from multiplying without end.
    left: u64,
}

impl Limits {
    pub fn new(function: &Function, context: &Context) -> Self {
        let full = context.option("threshold").into();
        let left = (1 << 19) + 16 * function.value_count() as u64;
        Self { allows_factors: false, needs_heat: context.option("hot") != 0, full, partial: full * 4 / 9, left }
    }
}

/// How a loop is to be unrolled.
pub struct Plan {
    pub method: Method,
    /// The number of copies.
    pub factor: u64,
    pub exits: SmallVec<[ExitCount; 1]>,
    /// The hints of the loop that is left.
    pub hints: LoopHints,
    /// Why it is not unrolled in full, if a pragma or an array called for that.
    pub shortfall: Option<Refusal>,
}

pub enum Method {
    /// No loop is left.
    Full,
    /// Each copy keeps the tests that may fail in it.
    Tested,
    /// No copy has a test. The original loop runs the iterations that do not fill a round of them.
    Remainder {
        /// How often the back edge is taken.
        count: Expression,
        /// An instruction in the preheader whose operand is the trip count, which is one more.
        held: Value,
        /// Whether the loop may stop the thread before its first test, which would show the count not to be poison.
        may_stop: bool,
    },
}

/// Why a loop is not unrolled.
pub struct Refusal {
    cause: Cause,
    wish: Unroll,
    /// The factor that it got instead, or 1.
    factor: u64,
    keeps_array: bool,
    /// Whether a later compiler should leave the loop too.
    pub is_final: bool,
}

#[derive(Clone, Copy)]
enum Cause {
    Tangled,
    UnknownCount,
    VariableCount,
    TooLarge { size: u64, trips: Option<u64> },
    Convergent,
    InOrder,
    HasCall,
    HasInnerLoop,
    OtherExits,
    FunctionTooLarge,
    Seldom,
}

pub(in crate::loops) fn decide(
    threads: &Threads,
    shape: &LoopShape,
    hints: LoopHints,
    limits: &mut Limits,
) -> Result<Plan, Refusal> {
    let Threads { function, forest, .. } = *threads;
    let mut evolution = Evolution::new(forest, shape);
    let exits = evolution.exit_counts(function);
    let is_asked = hints.unroll >= Unroll::Enable;
    if exits.iter().all(|exit| exit.max >= PRAGMA_SIZE) && !limits.allows_factors {
        return Err(Refusal::new(Cause::UnknownCount, hints));
    }
    let size = size::measure(function, forest, shape);
    // What `ptxas` adds to a loop with a count of 64 bits costs many registers. It adds nothing to NVIDIA's.
    let is_wide = threads.is_gpu && exits.iter().any(|exit| exit.exact.as_ref().is_some_and(|(_, ty)| ty.bits() > 32));
    let refuse = |cause| {
        let is_final = is_wide && matches!(cause, Cause::InOrder);
        Refusal { keeps_array: size.indexes_slot, is_final, ..Refusal::new(cause, hints) }
    };
    let planner = Planner { threads, shape, exits: &exits, size: &size, wish: hints.unroll, limits };
    let (method, factor, shortfall) = match planner.in_full() {
        Ok(trips) => (Method::Full, trips, None),
        Err(cause) if !limits.allows_factors || hints.unroll == Unroll::Full => return Err(refuse(cause)),
        Err(first) => {
            // Only unrolling in full frees an array, so then that is what the user needs explained.
            let explained = |cause: Option<Cause>| refuse(cause.filter(|_| !size.indexes_slot).unwrap_or(first));
            let (method, factor) = planner.by_factor(&evolution).map_err(explained)?;
            let falls_short = size.indexes_slot || hints.unroll == Unroll::Enable;
            (method, factor, falls_short.then(|| Refusal { factor, ..refuse(first) }))
        }
    };
    if !lcssa::can_close(function, shape) {
        return Err(refuse(Cause::Tangled));
    }
    limits.left = limits.left.checked_sub(size.values * factor).ok_or(refuse(Cause::FunctionTooLarge))?;
    // A pragma has had its say, so `ptxas` must add nothing. Nor is any loop unrolled twice here.
    let is_final = is_asked || (matches!(method, Method::Remainder { .. }) && is_wide);
    let unroll = if is_final { Unroll::Never } else { Unroll::NotAtRunTime };
    Ok(Plan { method, factor, exits, hints: LoopHints { unroll, ..hints }, shortfall })
}

struct Planner<'a> {
    threads: &'a Threads<'a>,
    shape: &'a LoopShape,
    exits: &'a [ExitCount],
    size: &'a Size,
    wish: Unroll,
    limits: &'a Limits,
}

impl Planner<'_> {
    /// The number of copies that leave no loop, if they are worth making.
    fn in_full(&self) -> Result<u64, Cause> {
        let first = self.exits.iter().min_by_key(|exit| (exit.max, !exit.is_constant())).ok_or(Cause::UnknownCount)?;
        let (size, trips) = (self.size, first.max.saturating_add(1));
        // The last iteration of a loop that tests at its top is only that test.
        let bodies = if first.from == self.shape.header && first.from != self.shape.latch { first.max } else { trips };
        let is_asked = match self.wish {
            Unroll::Count(count) if u64::from(count) < bodies => return Err(Cause::VariableCount),
            wish => wish >= Unroll::Enable,
        };
        let is_eager = is_asked || size.indexes_slot;
        if !first.is_constant() && bodies > if is_eager { EAGER_BOUND } else { SMALL_BOUND } {
            return Err(Cause::VariableCount);
        }
        if self.has_inner_loop() && !is_eager && !size.bounds_inner_loop && bodies > 1 {
            return Err(Cause::HasInnerLoop);
        }
        let limit = match (is_asked, size.indexes_slot) {
            (true, _) => PRAGMA_SIZE,
            (_, true) => self.limits.full * SLOT_BONUS,
            _ => self.limits.full,
        };
        let each = size.unrolled.max(1);
        match bodies <= 1 || bodies.saturating_mul(each) <= limit {
            true => Ok(trips),
            false => Err(Cause::TooLarge { size: each, trips: Some(bodies) }),
        }
    }

    /// The method and the factor for a loop that stays one. With no cause, that against unrolling in full stands.
    fn by_factor(&self, evolution: &Evolution) -> Result<(Method, u64), Option<Cause>> {
        let each = self.size.repeated.max(1);
        if let Unroll::Count(count) = self.wish {
            let method = self.with_remainder(evolution).unwrap_or(Method::Tested);
            let fits = u64::from(count) * each <= PRAGMA_SIZE;
            return if fits {
                Ok((method, count.into()))
            } else {
                Err(Some(Cause::TooLarge { size: each, trips: None }))
            };
        }
        let function = self.threads.function;
        let is_short = self.shape.measured_trips(function).is_some_and(|trips| trips < 2.0 * RUN_TIME_FACTOR as f32);
        let is_hot = function.origin(function.terminator(self.shape.latch)).heat.is_hot();
        if self.wish < Unroll::Enable && (is_short || (self.limits.needs_heat && !is_hot)) {
            return Err(Some(Cause::Seldom));
        } else if self.has_inner_loop() || self.size.has_call {
            return Err(Some(if self.size.has_call { Cause::HasCall } else { Cause::HasInnerLoop }));
        }
        let fitting = Some(self.limits.partial / each).filter(|&factor| factor >= 2);
        let fitting = 1 << fitting.ok_or(Cause::TooLarge { size: each, trips: None })?.ilog2();
        if let Some(exit) = self.exits.iter().find(|exit| exit.is_constant()) {
            let trips = if exit.from == self.shape.latch { exit.max.saturating_add(1) } else { exit.max };
            // With no remainder to pay for, a small body may grow twice as far. Else `ptxas` unrolls it, at a cost in registers.
            let fitting = if fitting >= RUN_TIME_FACTOR { 2 * fitting } else { fitting };
            let (most, dividing) = (CONSTANT_FACTOR.min(fitting), 1 << trips.trailing_zeros().min(16));
            return Ok((Method::Tested, most.min(dividing.max(RUN_TIME_FACTOR))));
        }
        if self.wish == Unroll::NotAtRunTime {
            return Err(None);
        }
        Ok((self.with_remainder(evolution)?, RUN_TIME_FACTOR.min(fitting)))
    }

    fn with_remainder(&self, evolution: &Evolution) -> Result<Method, Option<Cause>> {
        let exit = self.exits.first().filter(|exit| !exit.is_constant()).ok_or(None)?;
        if self.shape.exits.len() > 1 || exit.from != self.shape.latch {
            return Err(Some(Cause::OtherExits));
        }
        let is_cheap = |(sum, ty): &(_, raddle_ir::Type)| ty.bits() >= 32 && evolution.cost(sum) <= COUNT_COST;
        let (sum, ty) = exit.exact.clone().filter(is_cheap).ok_or(Cause::UnknownCount)?;
        if self.size.effects.contains(Effects::CONVERGENT) {
            if !self.threads.agree_at(exit.from) {
                return Err(Some(Cause::Convergent));
            } else if self.wish < Unroll::Enable {
                return Err(Some(Cause::InOrder));
            }
        }
        let may_stop = self.size.effects.contains(Effects::SIDE_EFFECT) || self.has_inner_loop();
        Ok(Method::Remainder { count: evolution.expression(sum, ty), held: Value::NONE, may_stop })
    }

    fn has_inner_loop(&self) -> bool {
        self.threads.forest.loops.height(self.shape.id) > 0
    }
}

impl Refusal {
    fn new(cause: Cause, hints: LoopHints) -> Self {
        Self { cause, wish: hints.unroll, factor: 1, keeps_array: false, is_final: false }
    }

    /// For a loop that has no shape.
    pub fn tangled(hints: LoopHints) -> Self {
        Self::new(Cause::Tangled, hints)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.method {
            Method::Full => write!(f, "unrolled this loop in full"),
            Method::Tested => write!(f, "unrolled this loop by {}", self.factor),
            Method::Remainder { .. } => write!(
                f,
                "unrolled this loop by {}, with a remainder: its trip count is known only at run time",
                self.factor
            ),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const CONSTANT: &str = "make its bounds constants (a template argument in C++, a global or a closure's \
                                variable in Numba)";
        const BY_FACTOR: &str = "in CUDA C++, `#pragma unroll N` unrolls it by N";
        let despite = if self.wish >= Unroll::Enable { ", despite its pragma" } else { "" };
        let array = if self.keeps_array { ", so an array that it indexes stays in local memory" } else { "" };
        match self.factor {
            1 => write!(f, "did not unroll this loop{despite}{array}: ")?,
            factor => write!(f, "unrolled this loop only by {factor}{despite}{array}: ")?,
        }
        match self.cause {
            Cause::Tangled => {
                write!(f, "it has too many exits or levels of loops, or a jump into one; simplify its control flow")
            }
            Cause::UnknownCount => {
                write!(
                    f,
                    "its trip count cannot be told on entry; that takes a constant step, a bound that stays the same, \
                     and a counter that cannot wrap, such as a signed one"
                )
            }
            Cause::VariableCount => write!(f, "its trip count is not a constant; {CONSTANT}"),
            Cause::TooLarge { size, trips } => {
                match trips {
                    Some(trips) => write!(f, "{trips} iterations of {size} instructions are too many")?,
                    None => write!(f, "its body of {size} instructions is too large")?,
                }
                match self.wish {
                    Unroll::Count(_) => f.write_str("; ask for a smaller factor"),
                    Unroll::Enable | Unroll::Full => write!(f, "; {BY_FACTOR}"),
                    _ => f.write_str("; in CUDA C++, `#pragma unroll` raises the limit"),
                }
            }
            Cause::Convergent => {
                write!(
                    f,
                    "its trip count may differ between threads, which a remainder would part at a barrier, a warp \
                 operation or inline assembly; {CONSTANT}"
                )
            }
            Cause::InOrder => write!(
                f,
                "its barrier, warp operation or inline assembly keeps iterations from overlapping; {BY_FACTOR}"
            ),
            Cause::HasCall => write!(f, "its call or division outweighs its own test; {BY_FACTOR}"),
            Cause::Seldom => write!(f, "the profile shows too few iterations; {BY_FACTOR}"),
            Cause::HasInnerLoop => write!(f, "a loop remains within it; {BY_FACTOR}"),
            Cause::OtherExits => {
                write!(f, "it can leave before its end, so each copy would keep its tests; {BY_FACTOR}")
            }
            Cause::FunctionTooLarge => write!(f, "unrolling has made the function too large; unroll other loops less"),
        }
    }
}
