//! Turns a function on one thread's values into one on a warp's rows.
//!
//! `unary`, `binary` and `ternary` inline the function into a loop over all 32 lanes, which the compiler vectorizes.
//! Idle lanes hold garbage, so the function must be total, and it should be
//! short. `each` shares one loop over the active lanes, and suits whatever is long or rare.

use crate::lanes::{Frame, Lane, Mask, Row, Slot};
use crate::simd;

/// The rows that a formula reads and writes. Inputs that it does not have are [`Slot::ZERO`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operands {
    pub output: Slot,
    pub inputs: [Slot; 4],
}

pub(crate) type Run = dyn Fn(&mut Frame, &Operands, Mask) + Send + Sync;

/// A pure function from up to four rows to one, lane by lane. Its output may be one of its inputs.
pub(crate) struct Formula(Box<Run>);

impl Formula {
    #[inline]
    pub fn run(&self, frame: &mut Frame, operands: &Operands, lanes: Mask) {
        (self.0)(frame, operands, lanes);
    }

    pub fn copy() -> Self {
        Self(simd::boxed(
            #[inline(always)]
            |frame, operands, lanes| frame.copy(operands.output, operands.inputs[0], lanes),
        ))
    }

    pub fn unary<A: Lane, R: Lane>(function: impl Fn(A) -> R + Send + Sync + 'static) -> Self {
        Self::vectorized::<1>(move |[a]| function(A::from_lane(a)).to_lane())
    }

    pub fn binary<A: Lane, B: Lane, R: Lane>(function: impl Fn(A, B) -> R + Send + Sync + 'static) -> Self {
        Self::vectorized::<2>(move |[a, b]| function(A::from_lane(a), B::from_lane(b)).to_lane())
    }

    pub fn ternary<A: Lane, B: Lane, C: Lane, R: Lane>(
        function: impl Fn(A, B, C) -> R + Send + Sync + 'static,
    ) -> Self {
        Self::vectorized::<3>(move |[a, b, c]| function(A::from_lane(a), B::from_lane(b), C::from_lane(c)).to_lane())
    }

    /// The function gets whole lanes, with whatever stands above their values.
    pub fn each(function: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Self {
        fn looped(function: Box<dyn Fn([u64; 4]) -> u64 + Send + Sync>) -> Formula {
            Formula(Box::new(move |frame, operands, lanes| {
                for lane in lanes.iter() {
                    frame.get_mut(operands.output)[lane] = function(operands.inputs.map(|slot| frame.get(slot)[lane]));
                }
            }))
        }
        looped(Box::new(function))
    }

    fn vectorized<const N: usize>(function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static) -> Self {
        Self(simd::boxed(
            #[inline(always)]
            move |frame, operands, lanes| sweep(&function, frame, operands, lanes),
        ))
    }
}

#[inline(always)]
fn sweep<const N: usize>(function: &impl Fn([u64; N]) -> u64, frame: &mut Frame, operands: &Operands, lanes: Mask) {
    let mut rows = [&Row::ZERO; N];
    for (row, slot) in rows.iter_mut().zip(operands.inputs) {
        *row = frame.get(slot);
    }
    let result = |lane: usize| function(std::array::from_fn(|input| rows[input][lane]));
    if let Some(lane) = lanes.single() {
        frame.get_mut(operands.output)[lane] = result(lane);
    } else {
        let row = Row::from_fn(result);
        frame.get_mut(operands.output).blend(&row, lanes);
    }
}
