//! Interned text. After the lexer, names are integers.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use raddle_base::Id;
use rustc_hash::FxBuildHasher;

raddle_base::id!(
    /// The spelling of a token. Equal spellings have equal names.
    pub Name, "name"
);

/// A set of spellings, numbered in the order of their first mention. It may extend a set that all compilations share.
#[derive(Default)]
pub struct Names {
    base: Option<&'static Names>,
    /// How many names `base` has.
    first: usize,
    bytes: Vec<u8>,
    /// Where each name ends in `bytes`.
    ends: Vec<u32>,
    table: HashTable<Name>,
}

impl Names {
    /// A set whose first names are these words, which differ.
    pub fn of(words: &[&str]) -> Self {
        let mut names = Self::default();
        words.iter().for_each(|word| _ = names.intern(word.as_bytes()));
        assert_eq!(names.count(), words.len(), "a word stands twice");
        names
    }

    /// A set that starts with all of `base`, at no cost.
    pub fn extending(base: &'static Names) -> Self {
        Self { base: Some(base), first: base.count(), ..Self::default() }
    }

    /// How many names there are.
    pub fn count(&self) -> usize {
        self.first + self.ends.len()
    }

    /// The name of a spelling.
    pub fn intern(&mut self, text: &[u8]) -> Name {
        let hash = FxBuildHasher.hash_one(text);
        self.find(hash, text).unwrap_or_else(|| {
            let name = Name::new(self.count());
            self.bytes.extend_from_slice(text);
            self.ends.push(self.bytes.len() as u32);
            let mut table = std::mem::take(&mut self.table);
            table.insert_unique(hash, name, |&name| FxBuildHasher.hash_one(self.text(name)));
            self.table = table;
            name
        })
    }

    fn find(&self, hash: u64, text: &[u8]) -> Option<Name> {
        let own = || self.table.find(hash, |&name| self.text(name) == text).copied();
        self.base.and_then(|base| base.find(hash, text)).or_else(own)
    }

    /// The spelling of a name.
    pub fn text(&self, name: Name) -> &[u8] {
        match (name.index().checked_sub(self.first), self.base) {
            (None, Some(base)) => base.text(name),
            (index, _) => {
                let index = index.unwrap_or(0);
                &self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before]) as usize..self.ends[index] as usize]
            }
        }
    }

    /// The same, for a message or a symbol.
    pub fn show(&self, name: Name) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.text(name))
    }
}
