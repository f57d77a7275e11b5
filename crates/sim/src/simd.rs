//! Compiles a piece of code twice, for AVX2 and for any processor, and picks one at run time.

#![allow(unsafe_code)]

use crate::formula::{Operands, Run};
use crate::lanes::{Frame, Mask};

/// Runs a closure, which must be marked `#[inline(always)]`, as must the loops within it.
#[inline(always)]
pub(crate) fn with_simd<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if *x86::HAS_AVX2 {
        // SAFETY: the processor has the features that this is compiled for.
        return unsafe { x86::with_avx2(work) };
    }
    portably(work)
}

/// Makes the choice once, for a formula that will run many times.
pub(crate) fn boxed(work: impl Fn(&mut Frame, &Operands, Mask) + Send + Sync + 'static) -> Box<Run> {
    #[cfg(target_arch = "x86_64")]
    if *x86::HAS_AVX2 {
        // SAFETY: as above.
        return unsafe { x86::boxed_with_avx2(work) };
    }
    Box::new(work)
}

#[inline(never)]
fn portably<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::sync::LazyLock;

    use super::{Frame, Mask, Operands, Run};

    /// `RADDLE_SIMD=portable` says no, as it does for views.
    pub static HAS_AVX2: LazyLock<bool> = LazyLock::new(|| {
        raddle_base::view::Kernels::best().name() != "portable"
            && is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("popcnt")
    });

    #[target_feature(enable = "avx2,fma,popcnt")]
    pub fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    /// A closure has the features of the function that it is written in.
    #[target_feature(enable = "avx2,fma,popcnt")]
    #[allow(clippy::redundant_closure)]
    pub fn boxed_with_avx2(work: impl Fn(&mut Frame, &Operands, Mask) + Send + Sync + 'static) -> Box<Run> {
        Box::new(move |frame, operands, lanes| work(frame, operands, lanes))
    }
}
