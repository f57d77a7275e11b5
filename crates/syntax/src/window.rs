//! Measures a run of bytes without a branch: the length of a word or of an indentation cannot be predicted.

/// How many bytes are looked at together.
pub const WINDOW: usize = 16;

/// The bytes that words have in nearly all languages.
#[inline(always)]
pub fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

#[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
pub use portable::{plain_run, space_run};
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
pub use x86::{plain_run, space_run};

#[cfg(any(test, not(all(target_arch = "x86_64", target_feature = "sse2"))))]
mod portable {
    use super::{WINDOW, is_plain};

    /// How many of the first bytes are plain.
    #[inline]
    pub fn plain_run(window: &[u8; WINDOW]) -> usize {
        window.iter().take_while(|&&byte| is_plain(byte)).count()
    }

    /// How many of the first bytes are spaces.
    #[inline]
    pub fn space_run(window: &[u8; WINDOW]) -> usize {
        window.iter().take_while(|&&byte| byte == b' ').count()
    }
}

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
#[allow(unsafe_code)]
mod x86 {
    use std::arch::x86_64::{
        _mm_add_epi8, _mm_cmpeq_epi8, _mm_cmplt_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_or_si128, _mm_set1_epi8,
    };

    use super::WINDOW;

    #[inline(always)]
    pub fn plain_run(window: &[u8; WINDOW]) -> usize {
        // SAFETY: the target has SSE2, and the load reads exactly the window.
        unsafe {
            let all = |byte: u8| _mm_set1_epi8(byte as i8);
            // Comparisons are signed, so a range is moved to start at the least byte.
            let within =
                |bytes, first: u8, count: u8| _mm_cmplt_epi8(_mm_add_epi8(bytes, all(0x80 - first)), all(0x80 + count));
            let bytes = _mm_loadu_si128(window.as_ptr().cast());
            let letters = within(_mm_or_si128(bytes, all(0x20)), b'a', 26);
            let others = _mm_or_si128(within(bytes, b'0', 10), _mm_cmpeq_epi8(bytes, all(b'_')));
            _mm_movemask_epi8(_mm_or_si128(letters, others)).trailing_ones() as usize
        }
    }

    #[inline(always)]
    pub fn space_run(window: &[u8; WINDOW]) -> usize {
        // SAFETY: the target has SSE2, and the load reads exactly the window.
        unsafe {
            let spaces = _mm_cmpeq_epi8(_mm_loadu_si128(window.as_ptr().cast()), _mm_set1_epi8(b' ' as i8));
            _mm_movemask_epi8(spaces).trailing_ones() as usize
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_agree_with_the_portable_ones() {
        for (filler, byte, at) in (0..256 * WINDOW * 2).map(|case| (b"a "[case % 2], (case / 2) as u8, case / 512)) {
            let mut window = [filler; WINDOW];
            window[at] = byte;
            assert_eq!(plain_run(&window), portable::plain_run(&window));
            assert_eq!(space_run(&window), portable::space_run(&window));
        }
    }
}
