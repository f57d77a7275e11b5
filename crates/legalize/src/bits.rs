//! Cuts values into other values, bit for bit. Bitcasts, split memory accesses and wide integers all use it.

use raddle_ir::Type;

use super::code::{Term, Terms};

/// The bits of some scalars, lowest first, and then zeros.
pub struct Stream<'a, 'p> {
    pieces: &'p [Term<'a>],
    /// The next piece, and how many of its bits are taken.
    index: usize,
    used: u32,
}

impl<'a, 'p> Stream<'a, 'p> {
    /// There must be at least one piece.
    pub fn new(pieces: &'p [Term<'a>]) -> Self {
        Self { pieces, index: 0, used: 0 }
    }

    /// The next bits, as a scalar or a vector.
    pub fn take(&mut self, ty: Type) -> Term<'a> {
        let lanes = Terms::from_iter((0..ty.lanes()).map(|_| self.take_scalar(ty.element())));
        if ty.is_vector() { lanes[0].code.vector(&lanes) } else { lanes[0] }
    }

    fn take_scalar(&mut self, ty: Type) -> Term<'a> {
        // Registers of these widths pair up, and come apart, in one move or none.
        let pairs_up = |bits| matches!(bits, 16 | 32 | 64);
        let (bits, used) = (ty.bits(), self.used);
        let term = match self.pieces[self.index.min(self.pieces.len())..] {
            [piece, ..] if used == 0 && piece.ty.bits() == bits => piece.reinterpret(ty),
            [low, high, ..] if used == 0 && low.ty == high.ty && low.ty.bits() * 2 == bits && pairs_up(bits / 2) => {
                join(low, high).reinterpret(ty)
            }
            [piece, ..] if piece.ty.bits() == bits * 2 && used % bits == 0 && pairs_up(bits) => {
                half(piece, used / bits, ty)
            }
            _ => return self.gather(Type::int(bits)).reinterpret(ty),
        };
        self.skip(bits);
        term
    }

    fn gather(&mut self, ty: Type) -> Term<'a> {
        let (mut gathered, mut filled) = (self.pieces[0].code.constant(ty, 0), 0);
        while let Some(piece) = self.pieces.get(self.index).filter(|_| filled < ty.bits()) {
            let count = (piece.ty.bits() - self.used).min(ty.bits() - filled);
            gathered = gathered | (piece.bits() >> u128::from(self.used)).to(ty) << u128::from(filled);
            filled += count;
            self.skip(count);
        }
        gathered
    }

    fn skip(&mut self, bits: u32) {
        self.used += bits;
        while let Some(piece) = self.pieces.get(self.index).filter(|piece| piece.ty.bits() <= self.used) {
            (self.index, self.used) = (self.index + 1, self.used - piece.ty.bits());
        }
    }
}

/// The integer whose halves these are. They have 16, 32 or 64 bits.
pub fn join<'a>(low: Term<'a>, high: Term<'a>) -> Term<'a> {
    match (low.constant(), high.constant()) {
        (Some(low_bits), Some(high_bits)) => {
            low.code.constant(Type::int(low.ty.bits() * 2), low_bits | high_bits << low.width())
        }
        _ => low.code.vector(&[low, high]).bits(),
    }
}

/// The low and the high half of an integer of 32, 64 or 128 bits.
pub fn halves(whole: Term) -> [Term; 2] {
    [0, 1].map(|index| half(whole, index, Type::int(whole.ty.bits() / 2)))
}

fn half(whole: Term, index: u32, ty: Type) -> Term {
    match whole.constant() {
        Some(bits) => whole.code.constant(ty, bits >> (index * ty.bits())),
        None => whole.reinterpret(ty.vector(2)).lane(index),
    }
}
