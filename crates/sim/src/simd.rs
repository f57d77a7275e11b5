//! Compiles a piece of code twice, for AVX2 and for any processor, and picks one at run time.

#![allow(unsafe_code)]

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

#[inline(never)]
fn portably<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::sync::LazyLock;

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
}
