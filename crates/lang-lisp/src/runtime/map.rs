//! Persistent maps, as hash array mapped tries (Bagwell, 2001).
//!
//! A node is a bitmap and some pairs. A pair whose key is absent holds a child. A map of a few keys is one node with no
//! bits, which keeps their order; so are keys whose hashes are equal. Transients work as those of vectors do.

use super::conditions::Outcome;
use super::heap::{Class, Contents, Heap};
use super::object::{Header, Object, Owner, Shape};
use super::value::Value;
use crate::{Machine, error};

const BITS: u32 = 5;
/// The most keys that a map keeps in order.
const FEW: usize = 8;
/// The most keys with one hash, which a header can count.
const MOST_COLLISIONS: usize = 126;

#[derive(Clone, Copy)]
pub struct Map {
    pub count: usize,
    root: Object,
}

/// Where the last lookup has found its key, for an edit of that key to start from. Any edit or collection forgets it.
#[derive(Clone, Copy)]
pub struct Finger {
    root: Object,
    node: Object,
    at: usize,
}

/// A key on its way down, for a transient or for nobody.
#[derive(Clone, Copy)]
struct Search {
    key: Value,
    hash: u64,
    shift: u32,
    owner: Owner,
}

/// Where a key belongs in a node: the index of its word, and its bit.
enum Slot {
    Found(usize, u64),
    Child(usize, u64),
    /// Another key is there.
    Taken(usize),
    Vacant(usize, u64),
}

impl Value {
    /// A map, transient or not.
    #[inline]
    pub fn as_map(self) -> Option<Map> {
        let is_map = matches!(self.shape(), Some(Shape::Map | Shape::TransientMap));
        is_map.then(|| Map { count: self.target().get(1).payload() as usize, root: self.target().get(2).target() })
    }
}

impl Map {
    pub fn empty(heap: &mut Heap) -> Self {
        Self { count: 0, root: heap.record(Shape::Pairs, Owner::NOBODY, &[&[Value::count(0)]], 0) }
    }

    pub fn fields(self) -> [Value; 2] {
        [Value::count(self.count), self.root.value()]
    }

    pub fn persistent(self, heap: &mut Heap) -> Value {
        heap.record(Shape::Map, Owner::NOBODY, &[&self.fields()], 0).value()
    }

    /// Each key with its value.
    pub fn entries(self) -> Vec<[Value; 2]> {
        let (mut entries, mut pending) = (Vec::with_capacity(self.count), vec![self.root]);
        while let Some(node) = pending.pop() {
            for &[key, value] in node.values()[1..].as_chunks().0 {
                if key == Value::ABSENT { pending.push(value.target()) } else { entries.push([key, value]) }
            }
        }
        entries
    }
}

impl Search {
    fn deeper(self) -> Self {
        Self { shift: self.shift + BITS, ..self }
    }

    fn bit(self) -> u64 {
        1 << ((self.hash >> self.shift) % (1 << BITS))
    }
}

impl Machine {
    pub(crate) fn map_of(&mut self, keys_and_values: &[Value]) -> Outcome {
        let (pairs, []) = keys_and_values.as_chunks() else { return Err(error!(Arity, "the last key has no value")) };
        let (empty, owner) = (Map::empty(&mut self.heap), self.heap.new_owner());
        let map = pairs.iter().try_fold(empty, |map, &[key, value]| self.map_with(map, owner, key, value))?;
        Ok(map.persistent(&mut self.heap))
    }

    #[inline]
    pub(crate) fn map_get(&self, map: Map, key: Value) -> Outcome<Option<Value>> {
        let (mut node, mut search) = (map.root, self.search(map, Owner::NOBODY, key)?);
        loop {
            match self.locate(node, search)? {
                Slot::Found(at, _) => {
                    self.finger.set(Some(Finger { root: map.root, node, at }));
                    return Ok(Some(node.get(at + 1)));
                }
                Slot::Child(at, _) => (node, search) = (node.get(at + 1).target(), search.deeper()),
                _ => return Ok(None),
            }
        }
    }

    #[inline]
    pub(crate) fn map_with(&mut self, map: Map, owner: Owner, key: Value, value: Value) -> Outcome<Map> {
        if let Some(Finger { root, node, at }) = self.finger.get()
            && (root, node.get(at), node.owner()) == (map.root, key, owner)
            && owner != Owner::NOBODY
        {
            self.heap.change(node, at + 1, value);
            return Ok(map);
        }
        let edited = self.search_and_insert(map, owner, key, value);
        self.finger.set(None);
        edited
    }

    fn search_and_insert(&mut self, mut map: Map, owner: Owner, key: Value, value: Value) -> Outcome<Map> {
        if map.root.shape() == Shape::Pairs && map.count == FEW && self.map_get(map, key)?.is_none() {
            let tree = Map { count: 0, root: self.heap.record(Shape::Branch, owner, &[&[Value::count(0)]], 0) };
            map = map
                .entries()
                .into_iter()
                .try_fold(tree, |tree, [key, value]| self.map_with(tree, owner, key, value))?;
        }
        map.root = self.insert(map.root, self.search(map, owner, key)?, value, &mut map.count)?;
        Ok(map)
    }

    pub(crate) fn map_without(&mut self, map: Map, owner: Owner, key: Value) -> Outcome<Map> {
        let root = self.remove(map.root, self.search(map, owner, key)?)?;
        self.finger.set(None);
        Ok(root.map_or(map, |root| Map { count: map.count - 1, root }))
    }

    #[inline]
    fn search(&self, map: Map, owner: Owner, key: Value) -> Outcome<Search> {
        let hash = if map.root.shape() == Shape::Pairs { 0 } else { self.hash(key)? };
        Ok(Search { key, hash, shift: 0, owner })
    }

    #[inline(always)]
    fn locate(&self, node: Object, search: Search) -> Outcome<Slot> {
        if node.shape() == Shape::Pairs {
            for at in (2..node.len()).step_by(2) {
                if self.equal(search.key, node.get(at))? {
                    return Ok(Slot::Found(at, 0));
                }
            }
            return Ok(Slot::Vacant(1 + node.len(), 0));
        }
        let (bits, bit) = (node.get(1).payload(), search.bit());
        let at = 2 + 2 * count_ones(bits & (bit - 1));
        Ok(match () {
            _ if bits & bit == 0 => Slot::Vacant(at, bit),
            _ if node.get(at) == Value::ABSENT => Slot::Child(at, bit),
            _ if self.equal(search.key, node.get(at))? => Slot::Found(at, bit),
            _ => Slot::Taken(at),
        })
    }

    fn insert(&mut self, node: Object, search: Search, value: Value, count: &mut usize) -> Outcome<Object> {
        let (at, pair) = match self.locate(node, search)? {
            Slot::Found(at, _) => (at, [node.get(at), value]),
            Slot::Child(at, _) => {
                let child = self.insert(node.get(at + 1).target(), search.deeper(), value, count)?;
                (at, [Value::ABSENT, child.value()])
            }
            Slot::Taken(at) => {
                let other = Search { key: node.get(at), hash: self.hash(node.get(at))?, ..search.deeper() };
                let (shape, bit) =
                    if other.shift < u64::BITS { (Shape::Branch, other.bit()) } else { (Shape::Pairs, 0) };
                let words = [Value::count(bit as usize), other.key, node.get(at + 1)];
                let child = self.heap.record(shape, search.owner, &[&words], 5);
                (at, [Value::ABSENT, self.insert(child, search.deeper(), value, count)?.value()])
            }
            Slot::Vacant(..) if node.len() > 2 * MOST_COLLISIONS => {
                return Err(error!(Overflow, "over {MOST_COLLISIONS} keys of a map have one hash"));
            }
            Slot::Vacant(at, bit) => {
                *count += 1;
                return Ok(splice(&mut self.heap, node, search.owner, at..at, &[search.key, value], bit));
            }
        };
        Ok(replace(&mut self.heap, node, search.owner, at, pair))
    }

    /// The node without a key, if it had that.
    fn remove(&mut self, node: Object, search: Search) -> Outcome<Option<Object>> {
        let (at, bit) = match self.locate(node, search)? {
            Slot::Found(at, bit) => (at, bit),
            Slot::Child(at, bit) => match self.remove(node.get(at + 1).target(), search.deeper())? {
                Some(child) if child.len() == 1 => (at, bit),
                child => {
                    let pair = child.map(|child| [Value::ABSENT, child.value()]);
                    return Ok(pair.map(|pair| replace(&mut self.heap, node, search.owner, at, pair)));
                }
            },
            _ => return Ok(None),
        };
        Ok(Some(splice(&mut self.heap, node, search.owner, at..at + 2, &[], bit)))
    }
}

/// Rust would not use this instruction, which [`Machine::new`] has made sure of.
#[inline(always)]
fn count_ones(bits: u64) -> usize {
    let count;
    // SAFETY: It only computes.
    unsafe { std::arch::asm!("popcnt {0}, {0}", inout(reg) bits as usize => count, options(pure, nomem, nostack)) };
    count
}

#[inline]
fn replace(heap: &mut Heap, mut node: Object, owner: Owner, at: usize, [key, value]: [Value; 2]) -> Object {
    if node.get(at + 1) == value {
        return node;
    } else if owner != Owner::NOBODY && node.owner() == owner {
        heap.change(node, at + 1, value);
    } else {
        node = heap.record(node.shape(), owner, &[node.values()], 0);
        node.fill(at + 1, value);
    }
    node.fill(at, key);
    node
}

/// A node with a pair more or less, and its bit turned over.
fn splice(
    heap: &mut Heap,
    node: Object,
    owner: Owner,
    words: std::ops::Range<usize>,
    new: &[Value],
    bit: u64,
) -> Object {
    let (bits, length) = (Value::count((node.get(1).payload() ^ bit) as usize), node.len());
    let class = |length: usize| Class::of(1 + length, Contents::Values);
    if owner == Owner::NOBODY || node.owner() != owner || new.is_empty() || class(length) != class(length + 2) {
        let values = node.values();
        return heap.record(
            node.shape(),
            owner,
            &[&[bits], &values[1..words.start - 1], new, &values[words.end - 1..]],
            0,
        );
    }
    (words.start..=length).rev().for_each(|at| node.fill(at + 2, node.get(at)));
    node.set_header(Header::new(node.shape(), length + 2, owner));
    node.fill(1, bits);
    new.iter().zip(words.start..).for_each(|(&value, at)| heap.change(node, at, value));
    node
}
