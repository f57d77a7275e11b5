//! The names of a function's parameters, values and blocks. Looking them up is much of what parsing costs.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use raddle_base::Id;
use raddle_ir::Block;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::cursor::Name;
use crate::constants::LocalId;

/// About how many bytes of a body there are for each name in it.
const BYTES_PER_NAME: usize = 64;

/// Each name has a [`LocalId`] from its first mention on.
#[derive(Default)]
pub struct Locals<'a> {
    pub all: Vec<Local>,
    /// By their [ranks](rank), for those below `dense`.
    numbered: Vec<LocalId>,
    /// The size of the body, so that a huge number costs nothing.
    dense: usize,
    sparse: FxHashMap<usize, LocalId>,
    named: HashTable<u32>,
    names: Vec<(Key<'a>, LocalId)>,
}

#[derive(Clone, Copy)]
pub struct Local {
    /// The offset of its first mention, as long as it is not defined.
    pub awaited_since: Option<u32>,
    /// What it names, if it is a label.
    pub block: Block,
}

impl<'a> Locals<'a> {
    /// Starts on a body of `size` bytes.
    pub fn reset(&mut self, size: usize) {
        self.all.clear();
        self.numbered.clear();
        self.all.reserve(size / BYTES_PER_NAME);
        self.names.clear();
        (self.dense, self.sparse) = (size, FxHashMap::default());
        // Clearing takes time for the whole capacity, which one huge function must not make the others pay.
        if self.named.capacity() > size.max(1 << 10) {
            self.named = HashTable::new();
        }
        self.named.clear();
    }

    /// The local with this name, which stands at offset `at`.
    #[inline(always)]
    pub fn mention(&mut self, name: Name<'a>, at: usize) -> LocalId {
        let fresh = LocalId::new(self.all.len());
        let id = match rank(name) {
            Ok(rank) => self.by_rank(rank, fresh),
            Err(text) => self.by_text(text, fresh),
        };
        if id == fresh {
            self.all.push(Local { awaited_since: Some(at as u32), block: Block::NONE });
        }
        id
    }

    #[inline(always)]
    fn by_rank(&mut self, rank: usize, fresh: LocalId) -> LocalId {
        let Some(id) = self.numbered.get_mut(rank) else { return self.by_high_rank(rank, fresh) };
        *id = fresh.min(*id);
        *id
    }

    #[cold]
    fn by_high_rank(&mut self, rank: usize, fresh: LocalId) -> LocalId {
        if rank >= self.dense {
            return *self.sparse.entry(rank).or_insert(fresh);
        }
        self.numbered.resize(self.dense.min(2 * rank + 256), LocalId::NONE);
        self.numbered[rank] = fresh;
        fresh
    }

    #[inline(never)]
    fn by_text(&mut self, text: &'a [u8], fresh: LocalId) -> LocalId {
        let (key, names) = (Key::new(text), &mut self.names);
        let hash = key.hash();
        if let Some(&index) = self.named.find(hash, |&index| names[index as usize].0.is(&key)) {
            return names[index as usize].1;
        }
        if names.is_empty() {
            names.reserve(self.dense / BYTES_PER_NAME);
            self.named.reserve(self.dense / BYTES_PER_NAME, |_| 0);
        }
        names.push((key, fresh));
        self.named.insert_unique(hash, names.len() as u32 - 1, |&index| names[index as usize].0.hash());
        fresh
    }
}

/// A small number for a name that only counts, as LLVM's `%7` and llvmlite's `%.7` do. Otherwise its text.
#[inline(always)]
fn rank(name: Name<'_>) -> Result<usize, &[u8]> {
    match name {
        Name::Number(number) => Ok(2 * number as usize),
        Name::Text(text @ [b'.', digits @ ..]) if matches!(digits, [b'1'..=b'9', ..]) && digits.len() < 8 => {
            let add = |sum, digit: &u8| digit.is_ascii_digit().then(|| 10 * sum + usize::from(digit - b'0'));
            digits.iter().try_fold(0, add).map(|number| 2 * number + 1).ok_or(text)
        }
        Name::Text(text) => Err(text),
    }
}

/// A name's last byte, and the first and last bytes of the rest as two words. Most names are no longer than that.
#[derive(Clone, Copy)]
struct Key<'a> {
    text: &'a [u8],
    ends: [u64; 2],
    last: u8,
}

impl<'a> Key<'a> {
    const SHORT: usize = 16;

    #[inline]
    fn new(text: &'a [u8]) -> Self {
        let (&last, text) = text.split_last().unwrap_or((&0, text));
        let ends = if let (Some(&first), Some(&last)) = (text.first_chunk(), text.last_chunk()) {
            [u64::from_le_bytes(first), u64::from_le_bytes(last)]
        } else if let (Some(&first), Some(&last)) = (text.first_chunk(), text.last_chunk()) {
            [u32::from_le_bytes(first).into(), u32::from_le_bytes(last).into()]
        } else if let (Some(&first), Some(&last)) = (text.first(), text.last()) {
            [u64::from(first) << 8 | u64::from(text[text.len() / 2]), last.into()]
        } else {
            [0, 0]
        };
        Self { text, ends, last }
    }

    /// Front ends count their names up. Those that differ only in the last digit get neighbouring places in the table,
    /// which in a huge function saves most of the misses of the cache. The top bits tell neighbours apart.
    #[inline]
    fn hash(&self) -> u64 {
        self.hash_of_stem().wrapping_add(u64::from(self.last) << 57 | u64::from(self.last))
    }

    #[inline]
    fn hash_of_stem(&self) -> u64 {
        if self.text.len() > Self::SHORT {
            return FxBuildHasher.hash_one(self.text);
        }
        let product =
            u128::from(self.ends[0] ^ 0x243f_6a88_85a3_08d3) * u128::from(self.ends[1] ^ 0x9e37_79b9_7f4a_7c15);
        (product as u64 ^ (product >> 64) as u64).wrapping_add(self.text.len() as u64)
    }

    #[inline]
    fn is(&self, other: &Self) -> bool {
        let len = self.text.len();
        (self.ends, self.last) == (other.ends, other.last)
            && len == other.text.len()
            && (len <= Self::SHORT || self.text == other.text)
    }
}
