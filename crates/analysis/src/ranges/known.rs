//! What is known of one integer: some of its bits, and an interval in each of the two orders.

use raddle_ir::{IntPredicate, Type};

/// A set of integers of up to 64 bits, which is never empty. Each of its three descriptions is tightened by the others.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Known {
    /// The width.
    pub bits: u32,
    /// The bits that are clear, within the width.
    pub zeros: u64,
    /// The bits that are set.
    pub ones: u64,
    /// The least value, read as unsigned.
    pub umin: u64,
    /// The greatest value, read as unsigned.
    pub umax: u64,
    /// The least value, read as signed.
    pub smin: i64,
    /// The greatest value, read as signed.
    pub smax: i64,
}

impl Known {
    /// Every integer of 1 to 64 bits.
    #[inline]
    pub const fn any(bits: u32) -> Self {
        let unused = 64 - bits;
        let (umax, smin, smax) = (u64::MAX >> unused, i64::MIN >> unused, i64::MAX >> unused);
        Self { bits, zeros: 0, ones: 0, umin: 0, umax, smin, smax }
    }

    /// Every value of a type, if it is a pointer or an integer of up to 64 bits.
    #[inline]
    pub fn of_type(ty: Type) -> Option<Self> {
        ((ty.is_int() || ty.is_pointer()) && ty.bits() <= 64).then(|| Self::any(ty.bits()))
    }

    /// One integer. Bits beyond the width are dropped.
    #[inline]
    pub fn constant(bits: u32, value: u64) -> Self {
        let any = Self::any(bits);
        let (ones, signed) = (value & any.umax, any.signed(value));
        Self { bits, zeros: any.umax & !ones, ones, umin: ones, umax: ones, smin: signed, smax: signed }
    }

    /// The integers from `umin` to `umax`.
    pub fn between(bits: u32, umin: u64, umax: u64) -> Self {
        Self { umin, umax, ..Self::any(bits) }.tightened_or_any()
    }

    /// The multiples of a power of two.
    pub fn multiple_of(bits: u32, power: u64) -> Self {
        Self { zeros: (power - 1) & Self::any(bits).umax, ..Self::any(bits) }.tightened_or_any()
    }

    /// All the bits of the width.
    #[inline]
    pub const fn mask(&self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// Bits of this width, read as a signed integer.
    #[inline]
    pub const fn signed(&self, value: u64) -> i64 {
        ((value << (64 - self.bits)) as i64) >> (64 - self.bits)
    }

    /// The value, if there is only one.
    #[inline]
    pub fn as_constant(&self) -> Option<u64> {
        (self.umin == self.umax).then_some(self.umin)
    }

    /// The bits that may be set.
    #[inline]
    pub fn possible(&self) -> u64 {
        self.mask() & !self.zeros
    }

    /// How many of the lowest bits are clear.
    #[inline]
    pub fn trailing_zeros(&self) -> u32 {
        self.zeros.trailing_ones()
    }

    /// Whether the sign bit is clear.
    #[inline]
    pub fn is_non_negative(&self) -> bool {
        self.smin >= 0
    }

    /// Whether truncating to `bits` and extending with zeros changes nothing.
    #[inline]
    pub fn fits_unsigned(&self, bits: u32) -> bool {
        self.umax <= Self::any(bits).umax
    }

    /// Whether truncating to `bits` and extending with the sign changes nothing.
    #[inline]
    pub fn fits_signed(&self, bits: u32) -> bool {
        self.smin >= Self::any(bits).smin && self.smax <= Self::any(bits).smax
    }

    /// Whether `value` may be among them.
    pub fn contains(&self, value: u64) -> bool {
        value & self.zeros == 0
            && value & self.ones == self.ones
            && (self.umin..=self.umax).contains(&value)
            && (self.smin..=self.smax).contains(&self.signed(value))
    }

    /// What holds for a value that is in either set.
    #[inline]
    pub fn union(&self, other: &Self) -> Self {
        Self {
            bits: self.bits,
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            umin: self.umin.min(other.umin),
            umax: self.umax.max(other.umax),
            smin: self.smin.min(other.smin),
            smax: self.smax.max(other.smax),
        }
    }

    /// What holds for a value that is in both sets, unless none can be.
    #[inline]
    pub fn intersection(&self, other: &Self) -> Option<Self> {
        let both = Self {
            bits: self.bits,
            zeros: self.zeros | other.zeros,
            ones: self.ones | other.ones,
            umin: self.umin.max(other.umin),
            umax: self.umax.min(other.umax),
            smin: self.smin.max(other.smin),
            smax: self.smax.min(other.smax),
        };
        both.tightened()
    }

    /// Those that stand in this relation to some value of `other`, unless none does.
    pub fn given(mut self, predicate: IntPredicate, other: &Self) -> Option<Self> {
        use IntPredicate::*;
        match predicate {
            Eq => return self.intersection(other),
            Ne if other.umin != other.umax => return Some(self),
            Ne if self.as_constant() == Some(other.umin) => return None,
            Ne => {
                self.umin = self.umin.checked_add((self.umin == other.umin).into())?;
                self.umax = self.umax.checked_sub((self.umax == other.umin).into())?;
                self.smin = self.smin.checked_add((self.smin == other.smin).into())?;
                self.smax = self.smax.checked_sub((self.smax == other.smin).into())?;
            }
            Ult | Ule => self.umax = self.umax.min(other.umax.checked_sub((predicate == Ult).into())?),
            Ugt | Uge => self.umin = self.umin.max(other.umin.checked_add((predicate == Ugt).into())?),
            Slt | Sle => self.smax = self.smax.min(other.smax.checked_sub((predicate == Slt).into())?),
            Sgt | Sge => self.smin = self.smin.max(other.smin.checked_add((predicate == Sgt).into())?),
        }
        self.tightened()
    }

    /// The outcome of a comparison, if it is the same for all values of both sides.
    pub fn compare(&self, predicate: IntPredicate, other: &Self) -> Option<bool> {
        if predicate.is_equality() {
            let is_equal = self.as_constant().is_some() && self.as_constant() == other.as_constant();
            let is_decided = is_equal || self.intersection(other).is_none();
            return is_decided.then_some(is_equal == (predicate == IntPredicate::Eq));
        }
        let extremes = match predicate.is_signed() {
            true => [self.smin.cmp(&other.smax), self.smax.cmp(&other.smin)],
            false => [self.umin.cmp(&other.umax), self.umax.cmp(&other.umin)],
        };
        let [first, second] = extremes.map(|order| predicate.holds(order));
        (first == second).then_some(first)
    }

    /// A set that holds `self` and `next`, and is so large that a chain of these soon ends.
    pub(super) fn widened(&self, next: &Self) -> Self {
        let (both, any) = (self.union(next), Self::any(self.bits));
        let low_bits = !u64::MAX.unbounded_shl((both.zeros | both.ones).trailing_ones());
        let wide = Self {
            bits: self.bits,
            zeros: both.zeros & low_bits,
            ones: both.ones & low_bits,
            umin: if both.umin < self.umin { 0 } else { self.umin },
            umax: if both.umax > self.umax { any.umax } else { self.umax },
            // A count that falls is often stopped at zero.
            smin: if both.smin < self.smin { if both.smin >= 0 { 0 } else { any.smin } } else { self.smin },
            smax: if both.smax > self.smax { any.smax } else { self.smax },
        };
        wide.tightened_or_any()
    }

    /// An empty set stands for a value that is always poison, of which anything may be said.
    #[inline]
    pub(super) fn tightened_or_any(self) -> Self {
        self.tightened().unwrap_or(Self::any(self.bits))
    }

    /// Lets each description narrow the others. None if they contradict each other.
    fn tightened(mut self) -> Option<Self> {
        let (mask, sign) = (self.mask(), 1 << (self.bits - 1));
        self.umin = self.umin.max(self.ones);
        self.umax = self.umax.min(self.possible());
        self.smin = self.smin.max(self.signed(self.ones | sign & !self.zeros));
        self.smax = self.smax.min(self.signed(self.possible() & (!sign | self.ones)));
        // As unsigned numbers, a signed interval around zero is two pieces: up to `top`, and from `bottom` on.
        let (bottom, top) = (self.smin as u64 & mask, self.smax as u64 & mask);
        let is_one_piece = (self.smin < 0) == (self.smax < 0);
        if is_one_piece || self.umin > top {
            self.umin = self.umin.max(bottom);
        }
        if is_one_piece || self.umax < bottom {
            self.umax = self.umax.min(top);
        }
        if (self.umin ^ self.umax) & sign == 0 {
            self.smin = self.smin.max(self.signed(self.umin));
            self.smax = self.smax.min(self.signed(self.umax));
        }
        let common = mask & !u64::MAX.unbounded_shr((self.umin ^ self.umax).leading_zeros());
        self.zeros |= common & !self.umin;
        self.ones |= common & self.umin;
        (self.umin <= self.umax && self.smin <= self.smax && self.zeros & self.ones == 0).then_some(self)
    }
}
