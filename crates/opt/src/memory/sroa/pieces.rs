//! Cuts the slots into pieces, and gives each a type.
//!
//! Both sides of a copy get the same cuts, so a copy moves whole pieces and never packs two into one integer, where
//! a poison field would spoil its neighbour.

use raddle_base::{Table, View};
use raddle_ir::Type;

use super::slots::{Survey, Touch};

const MAX_SWEEPS: usize = 32;

raddle_base::id!(
    /// The bytes from one cut to the next.
    pub Piece, "piece"
);

raddle_base::id!(
    /// A byte of the slots' common range.
    Byte, "byte"
);

pub struct Pieces {
    /// For each byte where a piece starts, that piece.
    numbers: Vec<Piece>,
    starts: Table<Piece, u32>,
    types: Table<Piece, Type>,
}

impl Pieces {
    pub fn new(survey: &Survey) -> Self {
        let mut cuts = View::empty(survey.bytes as usize + 1);
        let mut bulk = Vec::new();
        for touch in &survey.touches {
            let lanes = touch.ty.map_or(1, Type::lanes);
            for start in touch.starts() {
                cuts.insert(Byte(start));
                cuts.insert(Byte(start + touch.size));
                (1..lanes).for_each(|lane| _ = cuts.insert(Byte(start + lane * (touch.size / lanes))));
            }
            bulk.extend(touch.ty.is_none().then_some(*touch));
        }
        // Copies mostly form chains, which a sweep in each direction settles. Single bytes settle any.
        let mut sweep = || bulk.iter().chain(bulk.iter().rev()).fold(false, |added, it| added | refine(&mut cuts, it));
        if (0..MAX_SWEEPS).all(|_| sweep()) {
            let bytes = bulk.iter().flat_map(|touch| touch.starts().flat_map(|start| start..start + touch.size));
            bytes.for_each(|byte| _ = cuts.insert(Byte(byte)));
        }

        let starts = Table::from_iter(cuts.iter().map(|cut| cut.0));
        let mut numbers = vec![Piece::NONE; survey.bytes as usize + 1];
        starts.iter().for_each(|(piece, &start)| numbers[start as usize] = piece);
        let mut pieces = Self { numbers, types: Table::filled(starts.len(), Type::VOID), starts };
        pieces.choose_types(&survey.touches, &bulk);
        pieces
    }

    /// A piece has the type that it is accessed as. If there are several, one that has all its bits.
    fn choose_types(&mut self, touches: &[Touch], bulk: &[Touch]) {
        for touch in touches {
            for start in touch.starts() {
                // A scalar that is the type of its piece already is by far the most common case.
                if touch.ty == Some(self.types[self.at(start)]) {
                    continue;
                }
                for piece in self.covering(start, touch.size) {
                    let size = self.size(piece);
                    let accessed = touch.ty.map(Type::element).filter(|ty| ty.store_size() == size);
                    self.propose(piece, accessed.unwrap_or(Type::int(8 * size)));
                }
            }
        }
        for touch in bulk.iter().chain(bulk.iter().rev()) {
            if let (Some(from), Some(to)) = (touch.reads, touch.writes) {
                for (source, target) in self.covering(from, touch.size).zip(self.covering(to, touch.size)) {
                    self.propose(target, self.types[source]);
                    self.propose(source, self.types[target]);
                }
            }
        }
    }

    /// Pointers are preferred, since an integer hides the address space, then floats, then the widest integer.
    #[inline]
    fn propose(&mut self, piece: Piece, ty: Type) {
        let merit = |ty: Type| (ty.bits(), ty.is_pointer(), ty.is_float());
        if ty != self.types[piece] && merit(ty) > merit(self.types[piece]) {
            self.types[piece] = ty;
        }
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    /// The pieces that make up the `size` bytes from `start`. Both ends are cuts.
    #[inline]
    pub fn covering(&self, start: u32, size: u32) -> impl ExactSizeIterator<Item = Piece> + Clone + use<> {
        (self.at(start).0..self.at(start + size).0).map(Piece)
    }

    /// The piece that starts at this cut.
    #[inline]
    pub fn at(&self, cut: u32) -> Piece {
        self.numbers[cut as usize]
    }

    #[inline]
    pub fn start(&self, piece: Piece) -> u32 {
        self.starts[piece]
    }

    #[inline]
    pub fn size(&self, piece: Piece) -> u32 {
        self.starts[Piece(piece.0 + 1)] - self.starts[piece]
    }

    #[inline]
    pub fn ty(&self, piece: Piece) -> Type {
        self.types[piece]
    }
}

/// Gives a copy or a fill the same cuts on both sides, and pieces of 1, 2, 4 or 8 bytes. Says whether it cut.
fn refine(cuts: &mut View<Byte>, touch: &Touch) -> bool {
    let (mut offset, mut added) = (0, false);
    while offset < touch.size {
        let gap = |here: u32| Some(cuts.next_in(here as usize + 1..here as usize + 9)?.0 - here);
        offset += match touch.starts().filter_map(|start| gap(start + offset)).min() {
            Some(gap) if gap.is_power_of_two() => gap,
            gap => 1 << gap.unwrap_or(8).ilog2().min(offset.trailing_zeros()),
        };
        touch.starts().for_each(|start| added |= cuts.insert(Byte(start + offset)));
    }
    added
}
