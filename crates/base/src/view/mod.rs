//! Views: a fact about a program, as one bit for each node of a flat array.

mod descent;
mod kernels;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::marker::PhantomData;
use std::ops::Range;

use crate::Id;
pub use descent::Descent;
pub use kernels::{ByteSet, Kernels};

/// A set of ids, as a bit mask. Ids past its end are not in it, and inserting one makes it grow.
#[derive(Clone)]
pub struct View<K> {
    words: Vec<u64>,
    key: PhantomData<K>,
}

impl<K> Default for View<K> {
    fn default() -> Self {
        Self { words: Vec::new(), key: PhantomData }
    }
}

impl<K: Id> View<K> {
    /// The ids below `len` that pass a test, which is asked in order.
    pub fn from_fn(len: usize, mut test: impl FnMut(K) -> bool) -> Self {
        let word = |start: usize| (start..len.min(start + 64)).map(|at| u64::from(test(K::new(at))) << (at % 64)).sum();
        Self { words: (0..len).step_by(64).map(word).collect(), key: PhantomData }
    }

    /// Sets or clears the bits of a range.
    pub fn fill(&mut self, range: Range<usize>, bit: bool) {
        self.grow(range.end.div_ceil(64));
        for word in range.start / 64..range.end.div_ceil(64) {
            let mask = mask(word, &range);
            self.words[word] = if bit { self.words[word] | mask } else { self.words[word] & !mask };
        }
    }

    /// The ids within a range, in rising order.
    #[inline]
    pub fn iter_in(&self, range: Range<usize>) -> impl Iterator<Item = K> {
        (range.start / 64..range.end.div_ceil(64).min(self.words.len())).flat_map(move |word| {
            let rest = |bits: u64| Some(bits).filter(|&bits| bits != 0);
            let each =
                std::iter::successors(rest(self.words[word] & mask(word, &range)), move |bits| rest(bits & (bits - 1)));
            each.map(move |bits| K::new(64 * word + bits.trailing_zeros() as usize))
        })
    }

    /// The empty set, with room for ids below `len`.
    pub fn empty(len: usize) -> Self {
        Self { words: vec![0; len.div_ceil(64)], key: PhantomData }
    }

    /// All ids below `len`.
    pub fn full(len: usize) -> Self {
        let mut words = vec![u64::MAX; len / 64];
        words.push((1 << (len % 64)) - 1);
        Self { words, key: PhantomData }
    }

    /// The nodes whose byte in `column` is in `set`: how a column of kinds becomes a view.
    pub fn select(column: &[u8], set: &ByteSet) -> Self {
        let mut view = Self::empty(column.len());
        Kernels::best().select(column, set, &mut view.words);
        view
    }

    /// Whether `id` is in the set.
    #[inline]
    pub fn contains(&self, id: K) -> bool {
        self.words.get(id.index() / 64).is_some_and(|word| word >> (id.index() % 64) & 1 != 0)
    }

    /// Adds `id`, and says whether it is new.
    #[inline]
    pub fn insert(&mut self, id: K) -> bool {
        let (word, bit) = (id.index() / 64, 1 << (id.index() % 64));
        if word >= self.words.len() {
            self.grow(word + 1);
        }
        let new = self.words[word] & bit == 0;
        self.words[word] |= bit;
        new
    }

    #[cold]
    fn grow(&mut self, words: usize) {
        self.words.resize(words.max(self.words.len()), 0);
    }

    /// Takes `id` out.
    #[inline]
    pub fn remove(&mut self, id: K) {
        if let Some(word) = self.words.get_mut(id.index() / 64) {
            *word &= !(1 << (id.index() % 64));
        }
    }

    /// Takes everything out.
    pub fn clear(&mut self) {
        self.words.fill(0);
    }

    /// Keeps what is in `other` too.
    pub fn and(&mut self, other: &Self) {
        self.words.truncate(other.words.len());
        Kernels::best().and(&mut self.words, &other.words);
    }

    /// Adds what is in `other`.
    pub fn or(&mut self, other: &Self) {
        self.grow(other.words.len());
        Kernels::best().or(&mut self.words, &other.words);
    }

    /// Takes out what is in `other`.
    pub fn and_not(&mut self, other: &Self) {
        Kernels::best().and_not(&mut self.words, &other.words);
    }

    /// The number of ids in the set.
    pub fn count(&self) -> usize {
        Kernels::best().count(&self.words)
    }

    /// Whether the set has any id.
    pub fn any(&self) -> bool {
        Kernels::best().first_nonzero(&self.words).is_some()
    }

    /// The number of ids with an index in `range`.
    pub fn count_in(&self, range: Range<usize>) -> usize {
        let end = range.end.min(self.words.len() * 64);
        if range.start >= end {
            return 0;
        }
        let (first, last) = (range.start / 64, (end - 1) / 64);
        let below = self.words[first] & !(u64::MAX << (range.start % 64));
        let above = self.words[last] & !(u64::MAX >> (63 - (end - 1) % 64));
        Kernels::best().count(&self.words[first..=last]) - (below.count_ones() + above.count_ones()) as usize
    }

    /// The first id with an index in `range`.
    pub fn next_in(&self, range: Range<usize>) -> Option<K> {
        let words = &self.words[..range.end.div_ceil(64).min(self.words.len())];
        let mut word = range.start / 64;
        let mut bits = words.get(word)? & u64::MAX << (range.start % 64);
        if bits == 0 {
            word += 1 + Kernels::best().first_nonzero(&words[word + 1..])?;
            bits = words[word];
        }
        let index = word * 64 + bits.trailing_zeros() as usize;
        (index < range.end).then(|| K::new(index))
    }

    /// The ids, in rising order.
    #[inline]
    pub fn iter(&self) -> Ids<'_, K> {
        Ids { words: self.words.iter(), bits: 0, end: 0, key: PhantomData }
    }
}

/// The bits of a word that lie in a range, which must reach it.
#[inline]
fn mask(word: usize, range: &Range<usize>) -> u64 {
    let below =
        |bound: usize| 1_u64.checked_shl(bound.saturating_sub(64 * word).min(64) as u32).unwrap_or(0).wrapping_sub(1);
    below(range.end) & !below(range.start)
}

/// The ids of a [`View`], in rising order.
#[derive(Clone)]
pub struct Ids<'a, K> {
    words: std::slice::Iter<'a, u64>,
    bits: u64,
    end: usize,
    key: PhantomData<K>,
}

impl<K: Id> Iterator for Ids<'_, K> {
    type Item = K;

    #[inline]
    fn next(&mut self) -> Option<K> {
        while self.bits == 0 {
            self.bits = *self.words.next()?;
            self.end += 64;
        }
        let index = self.end - 64 + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(K::new(index))
    }
}

impl<'a, K: Id> IntoIterator for &'a View<K> {
    type Item = K;
    type IntoIter = Ids<'a, K>;
    fn into_iter(self) -> Ids<'a, K> {
        self.iter()
    }
}

impl<K: Id> FromIterator<K> for View<K> {
    fn from_iter<I: IntoIterator<Item = K>>(ids: I) -> Self {
        let mut view = Self::default();
        for id in ids {
            view.insert(id);
        }
        view
    }
}

impl<K: Id> PartialEq for View<K> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other)
    }
}

impl<K: Id> Eq for View<K> {}

impl<K: Id + std::fmt::Debug> std::fmt::Debug for View<K> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self).finish()
    }
}
