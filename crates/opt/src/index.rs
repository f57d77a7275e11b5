//! A hash index of expressions that mostly stays in the cache, however large the function is.
//!
//! An expression's newest operand was mostly defined just before it, and has few other users. So the first entries
//! with one such *anchor* stand in a table by anchor, which a pass walks nearly in order. Only the rest are hashed.

use hashbrown::HashTable;
use raddle_base::Id;

/// The number of an empty place.
const VACANT: u32 = u32::MAX;

/// Where an expression is looked for. Equal expressions must have equal keys.
#[derive(Clone, Copy)]
pub struct Key {
    pub anchor: Option<usize>,
    pub hash: u64,
}

/// A set of ids, each of which stands for an expression.
pub struct Index<K> {
    anchored: Vec<[u32; 2]>,
    /// Each with the upper half of its hash.
    hashed: HashTable<(u32, K)>,
}

impl<K: Id> Index<K> {
    /// An index for anchors up to about this one.
    pub fn new(anchors: usize) -> Self {
        Self { anchored: vec![[VACANT; 2]; anchors], hashed: HashTable::new() }
    }

    /// The entry with this key that `matches`.
    #[inline]
    pub fn find(&self, key: Key, matches: impl Fn(K) -> bool) -> Option<K> {
        if let Some(anchor) = key.anchor {
            for &number in self.anchored.get(anchor)? {
                if number == VACANT {
                    return None;
                } else if matches(K::new(number as usize)) {
                    return Some(K::new(number as usize));
                }
            }
        }
        let short = (key.hash >> 32) as u32;
        self.hashed.find(spread(short), |&(own, id)| own == short && matches(id)).map(|&(_, id)| id)
    }

    /// Adds an entry that [`Self::find`] does not find.
    #[inline]
    pub fn insert(&mut self, key: Key, id: K) {
        if let Some(anchor) = key.anchor {
            if anchor >= self.anchored.len() {
                self.anchored.resize(anchor + 1, [VACANT; 2]);
            }
            if let Some(place) = self.anchored[anchor].iter_mut().find(|place| **place == VACANT) {
                return *place = id.index() as u32;
            }
        }
        let short = (key.hash >> 32) as u32;
        self.hashed.insert_unique(spread(short), (short, id), |&(own, _)| spread(own));
    }
}

/// The table reads both ends of a hash.
fn spread(short: u32) -> u64 {
    u64::from(short) << 32 | u64::from(short)
}
