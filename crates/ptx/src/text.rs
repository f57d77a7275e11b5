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
        text.extend_from_slice(self.as_bytes());
    }
}

impl Piece for u64 {
    #[inline]
    fn write(mut self, text: &mut Text) {
        // Growing by a fixed number of bytes and cutting back is quicker than growing by a variable number.
        let start = text.len();
        let count = self.checked_ilog10().unwrap_or(0) as usize + 1;
        text.extend_from_slice(&[0; 20]);
        text.truncate(start + count);
        for digit in text[start..].iter_mut().rev() {
            *digit = b'0' + (self % 10) as u8;
            self /= 10;
        }
    }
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
