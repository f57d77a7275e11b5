//! Interned text. After the lexer, names are integers.

use std::hash::BuildHasher;

use raddle_base::Id;
use rustc_hash::FxBuildHasher;

use crate::window::WINDOW;

raddle_base::id!(
    /// The spelling of a token. Equal spellings have equal names.
    pub Name, "name"
);

/// A set of spellings, numbered in the order of their first mention. It may extend a set that all compilations share.
#[derive(Clone, Default)]
pub struct Names {
    base: Option<&'static Names>,
    /// How many names `base` has.
    first: usize,
    bytes: Vec<u8>,
    /// Where each name ends in `bytes`.
    ends: Vec<u32>,
    /// An open hash table, whose length is zero or a power of two. Beside our own names it has those of `base` that
    /// were asked for: the next time, one probe finds them.
    slots: Vec<(Key, Name)>,
    /// How many slots are taken.
    taken: usize,
}

/// No spelling has this key.
const FREE: (Key, Name) = (Key(u64::MAX, 0), Name::NONE);

/// For each length, the bits of that many bytes.
const MASKS: [u128; WINDOW] = {
    let (mut masks, mut length) = ([0; WINDOW], 0);
    while length < WINDOW {
        masks[length] = (1 << (8 * length)) - 1;
        length += 1;
    }
    masks
};

/// The bytes and the length of a spelling that is shorter than a window, so that finding it reads no text.
/// A longer one has its hash.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key(u64, u64);

impl Key {
    #[inline]
    fn of(text: &[u8]) -> Self {
        if text.len() >= WINDOW {
            return Self(FxBuildHasher.hash_one(text), u64::MAX);
        }
        let bytes = text.iter().rev().fold(0, |bytes, &byte| bytes << 8 | u128::from(byte));
        Self::short(bytes, text.len())
    }

    #[inline(always)]
    fn short(bytes: u128, length: usize) -> Self {
        Self(bytes as u64, (bytes >> 64) as u64 | (length as u64) << 56)
    }

    #[inline(always)]
    fn hash(self) -> usize {
        let product = u128::from(self.0 ^ 0x243f_6a88_85a3_08d3) * u128::from(self.1 ^ 0x9e37_79b9_7f4a_7c15);
        (product >> 64) as usize ^ product as usize
    }
}

impl Names {
    /// A set whose first names are these words, which differ.
    pub fn of(words: &[&str]) -> Self {
        let mut names = Self::default();
        for (index, word) in words.iter().enumerate() {
            assert_eq!(names.intern(word.as_bytes()).index(), index, "the word `{word}` stands twice");
        }
        names
    }

    /// A set that starts with all of `base`, at no cost.
    pub fn extending(base: &'static Names) -> Self {
        Self { base: Some(base), first: base.count(), ..Self::default() }
    }

    /// How many names there are.
    #[inline]
    pub fn count(&self) -> usize {
        self.first + self.ends.len()
    }

    /// Makes room to look up so many more spellings.
    #[inline]
    pub fn reserve(&mut self, count: usize) {
        let length = 2 * (self.taken + count);
        if length > self.slots.len() {
            let slots = std::mem::replace(&mut self.slots, vec![FREE; length.next_power_of_two().max(256)]);
            slots.into_iter().filter(|slot| slot.1 != Name::NONE).for_each(|slot| self.place(slot));
        }
    }

    /// The name of a spelling.
    #[inline]
    pub fn intern(&mut self, text: &[u8]) -> Name {
        self.intern_by(Key::of(text), text)
    }

    /// The name of the first `length` bytes of a window, which are not all of it.
    #[inline(always)]
    pub(crate) fn intern_short(&mut self, window: &[u8; WINDOW], length: usize) -> Name {
        let key = Key::short(u128::from_le_bytes(*window) & MASKS[length], length);
        match self.entry(key.hash()) {
            Some(&(found, name)) if found == key => name,
            _ => self.intern_by(key, &window[..length]),
        }
    }

    #[inline(never)]
    fn intern_by(&mut self, key: Key, text: &[u8]) -> Name {
        if let Some(name) = self.find(key, text) {
            return name;
        }
        let mut bases = std::iter::successors(self.base, |names| names.base);
        let name = bases.find_map(|base| base.find(key, text)).unwrap_or_else(|| {
            self.bytes.extend_from_slice(text);
            self.ends.push(self.bytes.len() as u32);
            Name::new(self.count() - 1)
        });
        self.reserve(1);
        self.taken += 1;
        self.place((key, name));
        name
    }

    #[inline(always)]
    fn entry(&self, slot: usize) -> Option<&(Key, Name)> {
        self.slots.get(slot & self.slots.len().wrapping_sub(1))
    }

    #[inline(always)]
    fn find(&self, key: Key, text: &[u8]) -> Option<Name> {
        let mut slot = key.hash();
        loop {
            let &(found, name) = self.entry(slot).filter(|entry| entry.1 != Name::NONE)?;
            if found == key && (text.len() < WINDOW || self.text(name) == text) {
                return Some(name);
            }
            slot = slot.wrapping_add(1);
        }
    }

    fn place(&mut self, entry: (Key, Name)) {
        let mask = self.slots.len() - 1;
        let mut slot = entry.0.hash() & mask;
        while self.slots[slot].1 != Name::NONE {
            slot = (slot + 1) & mask;
        }
        self.slots[slot] = entry;
    }

    /// The spelling of a name.
    #[inline]
    pub fn text(&self, name: Name) -> &[u8] {
        let mut owner = self;
        while let Some(base) = owner.base.filter(|_| name.index() < owner.first) {
            owner = base;
        }
        let index = name.index() - owner.first;
        let start = index.checked_sub(1).map_or(0, |before| owner.ends[before]);
        &owner.bytes[start as usize..owner.ends[index] as usize]
    }

    /// The same, for a message or a symbol.
    pub fn show(&self, name: Name) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.text(name))
    }
}
