//! Cuts the slots into pieces, and gives each a type.
//!
//! Both sides of a copy get the same cuts, so a copy moves whole pieces and never packs two into one integer, where
//! a poison field would spoil its neighbour.

use raddle_base::Table;
use raddle_ir::{Function, Opcode, Type};

use super::slots::{Survey, Touch};

raddle_base::id!(
    /// The bytes from one cut to the next.
    pub Piece, "piece"
);

pub struct Pieces {
    cuts: Cuts,
    /// For each word of `cuts`, the number of cuts before it.
    ranks: Vec<u32>,
    starts: Table<Piece, u32>,
    types: Table<Piece, Type>,
}

impl Pieces {
    pub fn new(function: &Function, survey: &Survey) -> Self {
        let mut cuts = Cuts(vec![0; survey.bytes as usize / 64 + 1]);
        let mut bulk = Vec::<Touch>::new();
        for touch in &survey.touches {
            let ty = accessed_type(function, touch);
            let step = ty.map_or(touch.size, |ty| ty.element().store_size());
            for start in touch.reads.into_iter().chain(touch.writes) {
                for lane in 0..=ty.map_or(1, Type::lanes) {
                    cuts.add(start + lane * step);
                }
            }
            bulk.extend(ty.is_none().then_some(touch));
        }
        // Copies mostly form chains, which a sweep in each direction settles.
        while bulk.iter().chain(bulk.iter().rev()).fold(false, |added, touch| added | cuts.refine(touch)) {}

        let (mut ranks, mut starts) = (Vec::with_capacity(cuts.0.len()), Table::new());
        for (&word, base) in cuts.0.iter().zip((0..).step_by(64)) {
            ranks.push(starts.len() as u32);
            let bits = std::iter::successors(Some(word), |bits| Some(bits & bits.wrapping_sub(1)))
                .take_while(|&bits| bits != 0);
            bits.for_each(|bits| _ = starts.push(base + bits.trailing_zeros()));
        }
        let mut pieces = Self { cuts, ranks, types: Table::filled(starts.len(), Type::VOID), starts };
        pieces.choose_types(function, &survey.touches, &bulk);
        pieces
    }

    /// A piece has the type that it is accessed as. If there are several, one that has all its bits.
    fn choose_types(&mut self, function: &Function, touches: &[Touch], bulk: &[Touch]) {
        for touch in touches {
            let accessed = accessed_type(function, touch).map(Type::element);
            for start in touch.reads.into_iter().chain(touch.writes) {
                for piece in self.covering(start, touch.size) {
                    let size = self.size(piece);
                    self.propose(piece, accessed.filter(|ty| ty.store_size() == size).unwrap_or(Type::int(8 * size)));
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
        let word = cut as usize / 64;
        Piece(self.ranks[word] + (self.cuts.0[word] & !(u64::MAX << (cut % 64))).count_ones())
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

/// The type of a load or a store. Copies and fills have none.
#[inline]
fn accessed_type(function: &Function, touch: &Touch) -> Option<Type> {
    match function.opcode(touch.value) {
        Opcode::Load => Some(function.ty(touch.value)),
        Opcode::Store => Some(function.ty(function.operand(touch.value, 1))),
        _ => None,
    }
}

/// One bit for each byte, and one for the end: whether a piece starts there.
struct Cuts(Vec<u64>);

impl Cuts {
    #[inline]
    fn has(&self, at: u32) -> bool {
        self.0[at as usize / 64] >> (at % 64) & 1 != 0
    }

    /// Says whether the cut is new.
    #[inline]
    fn add(&mut self, at: u32) -> bool {
        let is_new = !self.has(at);
        self.0[at as usize / 64] |= 1 << (at % 64);
        is_new
    }

    /// Gives a copy or a fill the same cuts on both sides, and pieces of 1, 2, 4 or 8 bytes. Says whether it cut.
    fn refine(&mut self, touch: &Touch) -> bool {
        let Some(one) = touch.reads.or(touch.writes) else { return false };
        let other = touch.writes.unwrap_or(one);
        let (mut offset, mut added) = (0, false);
        while offset < touch.size {
            offset += match (1..=8).find(|step| self.has(one + offset + step) || self.has(other + offset + step)) {
                Some(gap) if gap.is_power_of_two() => gap,
                gap => 1 << gap.unwrap_or(8).ilog2().min(offset.trailing_zeros()),
            };
            added |= self.add(one + offset) | self.add(other + offset);
        }
        added
    }
}
