//! Two accesses from one base: whether the distance between them can be small enough for them to overlap.
//!
//! The distance is a constant and a sum of scaled integers. Their ranges bound it, and the greatest common divisor of
//! their scales fixes its remainder: `a[2 * i]` is never `a[2 * j + 1]`.

use raddle_ir::{Effects, Opcode, Properties, Value};
use smallvec::SmallVec;

use super::memo::Address;
use super::{Alias, MemoryLocation, Query, Timing};
use crate::{Base, Extension, Linear, Term};

/// How many levels of operands show that a value is the same in every iteration.
const FIXED_DEPTH: u32 = 3;
/// A sum within this of zero has not wrapped, and neither has one that adds a size to it.
const FAR: i128 = 1 << 62;

/// The bytes from one address to another, before anything cancels.
pub(super) struct Distance {
    from: SmallVec<[Term; 8]>,
    to: SmallVec<[Term; 8]>,
    constant: i64,
    may_wrap: bool,
    pointers: [Value; 2],
}

impl Distance {
    pub fn between(from: &Address, to: &Address) -> Self {
        let (a, b) = (&from.linear.offset, &to.linear.offset);
        Self {
            from: SmallVec::from_slice(&a.terms),
            to: SmallVec::from_slice(&b.terms),
            constant: b.constant.wrapping_sub(a.constant),
            may_wrap: from.may_wrap || to.may_wrap,
            pointers: [from.pointer, to.pointer],
        }
    }
}

impl Query<'_> {
    pub(super) fn by_offsets(&mut self, [a, b]: [&MemoryLocation; 2], timing: Timing) -> Alias {
        let places = [self.address(a.pointer), self.address(b.pointer)];
        let [from, to] = places.map(|place| &self.tables.addresses[place]);
        let base = from.linear.base;
        if base != to.linear.base {
            return self.through_merges([a, b], timing);
        }
        let (Some(a_size), Some(b_size)) = (a.size, b.size) else { return Alias::May };
        match to.linear.distance_from(&from.linear) {
            Some(distance) if timing == Timing::Together => at_distance(distance, [a_size, b_size]),
            _ => self.at_varying_distance(base, Distance::between(from, to), [a_size, b_size], timing),
        }
    }

    pub(super) fn at_varying_distance(&mut self, base: Base, sum: Distance, sizes: [u64; 2], timing: Timing) -> Alias {
        if matches!(base, Base::Value(base) if !self.is_one_value(base, timing)) {
            return Alias::May;
        }
        let Distance { from, to: mut terms, constant, may_wrap, pointers } = sum;
        for term in from {
            match terms.iter_mut().find(|other| (other.value, other.extension) == (term.value, term.extension)) {
                Some(twin) if self.is_one_value(term.value, timing) => twin.scale = twin.scale.wrapping_sub(term.scale),
                _ => terms.push(Term { scale: term.scale.wrapping_neg(), ..term }),
            }
        }
        terms.retain(|term| term.scale != 0);
        match *terms {
            [] => at_distance(constant, sizes),
            _ if self.stays_clear(&terms, constant, may_wrap, sizes) => Alias::No,
            [term]
                if !may_wrap && only_zero_overlaps(term, constant, sizes) && self.is_one_value(term.value, timing) =>
            {
                let is_guarded = pointers.into_iter().any(|pointer| self.is_guarded(term.value, pointer));
                if is_guarded { Alias::No } else { Alias::May }
            }
            [a, b] => self.of_neighbours([a, b], constant, sizes, timing).unwrap_or(Alias::May),
            _ => Alias::May,
        }
    }

    /// Whether the range or the remainder of a distance rules out an overlap.
    fn stays_clear(&mut self, terms: &[Term], constant: i64, may_wrap: bool, sizes: [u64; 2]) -> bool {
        let [before, after] = sizes.map(i128::from);
        let (mut least, mut most) = (i128::from(constant), i128::from(constant));
        let (mut divisor, mut zeros) = (0, u32::MAX);
        for term in terms {
            let Some(known) = self.range(term.value) else { return false };
            let ends = match term.extension {
                Extension::Zero => [known.umin, known.umax].map(i128::from),
                _ => [known.smin, known.smax].map(i128::from),
            };
            let [low, high] = ends.map(|end| end * i128::from(term.scale));
            (least, most) = (least.saturating_add(low.min(high)), most.saturating_add(low.max(high)));
            divisor = gcd(divisor, term.scale.unsigned_abs());
            zeros = zeros.min(term.scale.trailing_zeros() + known.trailing_zeros());
        }
        let misses = |step: i128| {
            let remainder = i128::from(constant).rem_euclid(step);
            remainder >= before && step - remainder >= after
        };
        // A sum that wraps keeps only its remainders by powers of two.
        let is_exact = !may_wrap || (-FAR < least && most < FAR);
        misses(1 << zeros.min(63)) || (is_exact && (least >= before || most <= -after || misses(divisor.into())))
    }

    /// `a[i]` and `a[i + 1]` where the narrow sum may wrap: the indices are one apart, or all their range but one.
    fn of_neighbours(&mut self, [a, b]: [Term; 2], constant: i64, sizes: [u64; 2], timing: Timing) -> Option<Alias> {
        let ty = self.function.ty(a.value);
        if a.scale != b.scale.wrapping_neg() || a.extension != b.extension || ty != self.function.ty(b.value) {
            return None;
        }
        let [x, y] = [a, b].map(|term| Linear::of(self.function, term.value));
        if ty.bits() >= 64 || x.terms != y.terms || !x.terms.iter().all(|term| self.is_one_value(term.value, timing)) {
            return None;
        }
        let gap = x.constant.wrapping_sub(y.constant) & ty.mask() as i64;
        let at = |gap: i64| at_distance(constant.wrapping_add(gap.wrapping_mul(a.scale)), sizes);
        (gap == 0 || at(gap) == at(gap | !ty.mask() as i64)).then(|| at(gap))
    }

    /// Whether a name means the same to both accesses.
    #[inline]
    pub(super) fn is_one_value(&mut self, value: Value, timing: Timing) -> bool {
        timing == Timing::Together || (timing == Timing::Apart && self.is_fixed(value, FIXED_DEPTH))
    }

    fn is_fixed(&mut self, value: Value, depth: u32) -> bool {
        let (function, opcode) = (self.function, self.function.opcode(value));
        let is_pure = match opcode {
            Opcode::Intrinsic => function.effects(value) == Effects::NONE,
            _ => opcode.is(Properties::PURE) && opcode != Opcode::Freeze,
        };
        self.is_computed_once(value)
            || (is_pure && depth > 0 && function.operands(value).all(|operand| self.is_fixed(operand, depth - 1)))
    }
}

/// For two accesses with these sizes, the second of which starts `distance` bytes after the first.
#[inline]
fn at_distance(distance: i64, [first, second]: [u64; 2]) -> Alias {
    match distance {
        0 => Alias::Must,
        _ if distance.unsigned_abs() < if distance > 0 { first } else { second } => Alias::Partial,
        _ => Alias::No,
    }
}

/// Whether one step of the term, either way, takes the accesses apart.
fn only_zero_overlaps(term: Term, constant: i64, [before, after]: [u64; 2]) -> bool {
    let (constant, step) = (i128::from(constant), i128::from(term.scale).abs());
    constant + step >= before.into() && step - constant >= after.into()
}

fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
