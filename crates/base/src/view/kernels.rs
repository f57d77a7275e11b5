//! The loops under views, and the choice among their versions.

#![allow(unsafe_code)]

use std::sync::OnceLock;

/// A set of byte values below 128, laid out for a byte shuffle: row `value % 16`, bit `value / 16`.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct ByteSet(pub(super) [u8; 16]);

impl ByteSet {
    /// The empty set.
    pub const EMPTY: Self = Self([0; 16]);

    /// This set and `value`, which is below 128.
    pub const fn with(mut self, value: u8) -> Self {
        self.0[value as usize % 16] |= 1 << (value / 16);
        self
    }

    /// Whether `value` is in the set.
    #[inline]
    pub const fn contains(&self, value: u8) -> bool {
        self.0[value as usize % 16] as u32 >> (value / 16) & 1 != 0
    }

    /// Whether any byte of `column` is in the set. It makes no view, and stops early.
    pub fn occurs_in(&self, column: &[u8]) -> bool {
        column.chunks(8 * 64).any(|part| {
            let mut words = [0; 8];
            Kernels::best().select(part, self, &mut words);
            words != [0; 8]
        })
    }
}

/// One version of every kernel. Only versions that this processor can run are ever handed out.
pub struct Kernels {
    pub(super) name: &'static str,
    pub(super) and: unsafe fn(&mut [u64], &[u64]),
    pub(super) or: unsafe fn(&mut [u64], &[u64]),
    pub(super) and_not: unsafe fn(&mut [u64], &[u64]),
    pub(super) count: unsafe fn(&[u64]) -> usize,
    pub(super) first_nonzero: unsafe fn(&[u64]) -> Option<usize>,
    pub(super) select: unsafe fn(&[u8], &ByteSet, &mut [u64]),
}

/// Safe methods that call the kernels.
macro_rules! dispatch {
    ($($name:ident($($argument:ident: $ty:ty),*) $(-> $result:ty)?;)*) => {$(
        #[inline]
        pub(super) fn $name(&self, $($argument: $ty),*) $(-> $result)? {
            // SAFETY: a kernel asks only for processor features, and `available` checked those.
            unsafe { (self.$name)($($argument),*) }
        }
    )*};
}

impl Kernels {
    /// The widest version that this processor runs, unless `RADDLE_SIMD` names another that it runs.
    #[inline]
    pub fn best() -> &'static Self {
        static BEST: OnceLock<&Kernels> = OnceLock::new();
        BEST.get_or_init(|| {
            let (wanted, all) = (std::env::var("RADDLE_SIMD").unwrap_or_default(), Self::available());
            all.iter().find(|kernels| kernels.name == wanted).unwrap_or(&all[0])
        })
    }

    /// Every version that this processor runs, widest first.
    pub fn available() -> Vec<&'static Self> {
        let mut all = Vec::new();
        #[cfg(target_arch = "x86_64")]
        all.extend(super::x86::available());
        all.push(&PORTABLE);
        all
    }

    /// `portable`, `avx2` or `avx512`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    dispatch! {
        and(words: &mut [u64], other: &[u64]);
        or(words: &mut [u64], other: &[u64]);
        and_not(words: &mut [u64], other: &[u64]);
        count(words: &[u64]) -> usize;
        first_nonzero(words: &[u64]) -> Option<usize>;
        select(column: &[u8], set: &ByteSet, words: &mut [u64]);
    }
}

pub(super) static PORTABLE: Kernels = Kernels {
    name: "portable",
    and: |words, other| combine(words, other, |a, b| a & b),
    or: |words, other| combine(words, other, |a, b| a | b),
    and_not: |words, other| combine(words, other, |a, b| a & !b),
    count,
    first_nonzero,
    select,
};

// These are inlined into the wide versions, where the compiler vectorizes them for the features in force.

#[inline(always)]
pub(super) fn combine(words: &mut [u64], other: &[u64], operation: impl Fn(u64, u64) -> u64) {
    for (word, &other) in words.iter_mut().zip(other) {
        *word = operation(*word, other);
    }
}

#[inline(always)]
pub(super) fn count(words: &[u64]) -> usize {
    words.iter().map(|word| word.count_ones() as usize).sum()
}

#[inline(always)]
pub(super) fn first_nonzero(words: &[u64]) -> Option<usize> {
    let lines = words.as_chunks::<8>().0.iter();
    let start = 8 * lines.take_while(|line| line.iter().fold(0, |any, word| any | word) == 0).count();
    Some(start + words[start..].iter().position(|&word| word != 0)?)
}

fn select(column: &[u8], set: &ByteSet, words: &mut [u64]) {
    for (word, bytes) in words.iter_mut().zip(column.chunks(64)) {
        *word = bytes.iter().rev().fold(0, |word, &byte| word << 1 | u64::from(set.contains(byte)));
    }
}
