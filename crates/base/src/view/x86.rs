//! The AVX2 and AVX-512 versions of the view kernels.

#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::kernels::{self, ByteSet, Kernels};

/// The versions that this processor runs, widest first.
pub(super) fn available() -> impl Iterator<Item = &'static Kernels> {
    let avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt");
    let avx512 = avx2 && is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw");
    [avx512.then_some(&avx512::KERNELS), avx2.then_some(&avx2::KERNELS)].into_iter().flatten()
}

/// One version: the portable loops compiled for `$features`, and `select` on top of `$classify`.
macro_rules! version {
    ($name:ident, $features:literal, $classify:ident) => {
        mod $name {
            use super::*;

            pub(super) static KERNELS: Kernels =
                Kernels { name: stringify!($name), and, or, and_not, count, first_nonzero, select };

            #[target_feature(enable = $features)]
            fn and(words: &mut [u64], other: &[u64]) {
                kernels::combine(words, other, |a, b| a & b);
            }

            #[target_feature(enable = $features)]
            fn or(words: &mut [u64], other: &[u64]) {
                kernels::combine(words, other, |a, b| a | b);
            }

            #[target_feature(enable = $features)]
            fn and_not(words: &mut [u64], other: &[u64]) {
                kernels::combine(words, other, |a, b| a & !b);
            }

            #[target_feature(enable = $features)]
            fn count(words: &[u64]) -> usize {
                kernels::count(words)
            }

            #[target_feature(enable = $features)]
            fn first_nonzero(words: &[u64]) -> Option<usize> {
                kernels::first_nonzero(words)
            }

            #[target_feature(enable = $features)]
            fn select(column: &[u8], set: &ByteSet, words: &mut [u64]) {
                let (lines, rest) = column.as_chunks::<64>();
                for (word, line) in words.iter_mut().zip(lines) {
                    *word = $classify(line, set);
                }
                if let Some(word) = words.get_mut(lines.len()) {
                    let mut line = [u8::MAX; 64];
                    line[..rest.len()].copy_from_slice(rest);
                    *word = $classify(&line, set);
                }
            }
        }
    };
}

version!(avx2, "avx2,popcnt", classify_avx2);
version!(avx512, "avx512f,avx512bw,popcnt", classify_avx512);

/// Byte `n` is `1 << n`: a shuffle by the high nibble turns it into that nibble's bit in a row of a [`ByteSet`].
const BIT_OF_NIBBLE: i64 = 0x8040_2010_0804_0201_u64 as i64;

#[inline]
#[target_feature(enable = "avx2")]
fn rows(set: &ByteSet) -> __m128i {
    let rows = u128::from_le_bytes(set.0);
    _mm_set_epi64x((rows >> 64) as i64, rows as i64)
}

/// One bit for each byte of `line`: whether it is in `set`. A shuffle gives zero for bytes from 128 up.
#[inline]
#[target_feature(enable = "avx2")]
fn classify_avx2(line: &[u8; 64], set: &ByteSet) -> u64 {
    let half = |start: usize| {
        // SAFETY: `start` is 0 or 32, so the 32 bytes are within `line`. The load needs no alignment.
        let bytes = unsafe { _mm256_loadu_si256(line[start..].as_ptr().cast()) };
        let row = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(rows(set)), bytes);
        let nibble = _mm256_and_si256(_mm256_srli_epi16::<4>(bytes), _mm256_set1_epi8(7));
        let bit = _mm256_shuffle_epi8(_mm256_set1_epi64x(BIT_OF_NIBBLE), nibble);
        u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_and_si256(row, bit), bit)) as u32)
    };
    half(0) | half(32) << 32
}

/// As [`classify_avx2`], on the whole line at once.
#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
fn classify_avx512(line: &[u8; 64], set: &ByteSet) -> u64 {
    // SAFETY: `line` has 64 bytes. The load needs no alignment.
    let bytes = unsafe { _mm512_loadu_si512(line.as_ptr().cast()) };
    let row = _mm512_shuffle_epi8(_mm512_broadcast_i32x4(rows(set)), bytes);
    let nibble = _mm512_and_si512(_mm512_srli_epi16::<4>(bytes), _mm512_set1_epi8(7));
    _mm512_test_epi8_mask(row, _mm512_shuffle_epi8(_mm512_set1_epi64(BIT_OF_NIBBLE), nibble))
}
