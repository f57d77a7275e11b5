//! The buffer that PTX is written into. Nothing here allocates for a piece or goes through `fmt`.

/// Appends each [`Piece`] to a [`Text`].
macro_rules! put {
    ($text:expr, $($piece:expr),+ $(,)?) => {{ $($crate::text::Piece::write($piece, &mut $text);)+ }};
}

/// Appends the pieces as one indented statement.
macro_rules! statement {
    ($text:expr, $($piece:expr),+ $(,)?) => { $crate::text::put!($text, "\t", $($piece),+, ";\n") };
}

pub(crate) use {put, statement};

/// PTX text. It is UTF-8, because every piece is.
pub(crate) type Text = Vec<u8>;

/// Something that has a spelling in PTX.
pub(crate) trait Piece {
    fn write(self, text: &mut Text);
}

impl Piece for &str {
    #[inline]
    fn write(self, text: &mut Text) {
        if !self.is_empty() {
            text.extend_from_slice(self.as_bytes());
        }
    }
}

/// Up to 16 bytes of text. Appending all 16 and cutting back is quicker than a copy of variable length.
#[derive(Clone, Copy)]
pub(crate) struct Short {
    bytes: u128,
    len: usize,
}

impl Short {
    pub const EMPTY: Self = Self { bytes: 0, len: 0 };
    pub const CAPACITY: usize = 16;

    pub const fn of(text: &str) -> Self {
        let mut short = Self::EMPTY;
        while short.len < text.len() {
            short.push(text.as_bytes()[short.len]);
        }
        short
    }

    pub const fn len(self) -> usize {
        self.len
    }

    pub const fn push(&mut self, byte: u8) {
        self.bytes |= (byte as u128) << (8 * self.len);
        self.len += 1;
    }
}

impl Piece for Short {
    #[inline]
    fn write(self, text: &mut Text) {
        let end = text.len() + self.len;
        text.extend_from_slice(&self.bytes.to_le_bytes());
        text.truncate(end);
    }
}

/// The eight decimal digits of a number below 10^8, the first lowest, each in a byte. It has no branch to mispredict.
#[inline]
fn digits(number: u64) -> u64 {
    let fours = (number / 10_000) | (number % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x7f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    tens | (twos - 10 * tens) << 8
}

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
const EIGHT_DIGITS: u64 = 100_000_000;

impl Piece for u64 {
    #[inline]
    fn write(self, text: &mut Text) {
        if self >= EIGHT_DIGITS {
            return write_long(self, text);
        }
        let digits = digits(self);
        let skipped = (digits | 1 << 56).trailing_zeros() / 8;
        let end = text.len() + 8 - skipped as usize;
        text.extend_from_slice(&((digits | ZEROS) >> (8 * skipped)).to_le_bytes());
        text.truncate(end);
    }
}

#[cold]
fn write_long(number: u64, text: &mut Text) {
    (number / EIGHT_DIGITS).write(text);
    text.extend_from_slice(&(digits(number % EIGHT_DIGITS) | ZEROS).to_le_bytes());
}

impl Piece for u32 {
    #[inline]
    fn write(self, text: &mut Text) {
        u64::from(self).write(text);
    }
}

impl Piece for usize {
    #[inline]
    fn write(self, text: &mut Text) {
        (self as u64).write(text);
    }
}

impl Piece for i64 {
    #[inline]
    fn write(self, text: &mut Text) {
        if self < 0 {
            text.push(b'-');
        }
        self.unsigned_abs().write(text);
    }
}

/// The lowest `digits` hexadecimal digits of `bits`.
#[derive(Clone, Copy)]
pub(crate) struct Hex {
    pub bits: u64,
    pub digits: u32,
}

impl Piece for Hex {
    fn write(self, text: &mut Text) {
        text.extend((0..self.digits).rev().map(|digit| b"0123456789ABCDEF"[(self.bits >> (4 * digit) & 15) as usize]));
    }
}

/// A displacement after a register or a name: nothing for zero.
#[derive(Clone, Copy)]
pub(crate) struct Offset(pub i64);

impl Piece for Offset {
    #[inline]
    fn write(self, text: &mut Text) {
        if self.0 != 0 {
            put!(*text, "+", self.0);
        }
    }
}

/// Pieces with commas between them.
#[derive(Clone, Copy)]
pub(crate) struct List<I>(pub I);

impl<I: IntoIterator<Item: Piece>> Piece for List<I> {
    fn write(self, text: &mut Text) {
        for (index, piece) in self.0.into_iter().enumerate() {
            if index > 0 {
                put!(*text, ", ");
            }
            piece.write(text);
        }
    }
}

impl<A: Piece, B: Piece> Piece for (A, B) {
    #[inline]
    fn write(self, text: &mut Text) {
        put!(*text, self.0, self.1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_spelled_as_the_standard_library_spells_them() {
        let edges = (0..20).flat_map(|power| [10_u64.pow(power) - 1, 10_u64.pow(power)]);
        for number in (0..20_000).chain((0..10_000).map(|high| high * 10_001)).chain(edges).chain([u64::MAX]) {
            let mut text = Text::new();
            put!(text, number, " ", number as i64);
            assert_eq!(text, format!("{number} {}", number as i64).as_bytes());
        }
    }
}
