//! Typed 32-bit ids, and the flat tables that they index.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// An index into one kind of table. Declare one with [`id!`](crate::id).
pub trait Id: Copy + Eq + 'static {
    /// The id with this index.
    fn new(index: usize) -> Self;
    /// Its index.
    fn index(self) -> usize;
}

/// Declares a typed id. It prints as its prefix and its index: `v12`.
#[macro_export]
macro_rules! id {
    ($(#[$doc:meta])* $visibility:vis $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name($visibility u32);

        #[allow(dead_code)]
        impl $name {
            /// Stands for "no such thing" in tables, where an `Option` would double the size.
            pub const NONE: Self = Self(u32::MAX);

            /// This id, unless it is [`Self::NONE`].
            #[inline]
            pub fn some(self) -> Option<Self> {
                (self != Self::NONE).then_some(self)
            }
        }

        impl $crate::Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }
            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }

        impl ::std::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                ::std::fmt::Display::fmt(self, f)
            }
        }
    };
}

/// A vector that only ids of type `K` can index.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Table<K, V> {
    items: Vec<V>,
    key: PhantomData<K>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<K, V> From<Vec<V>> for Table<K, V> {
    fn from(items: Vec<V>) -> Self {
        Self { items, key: PhantomData }
    }
}

impl<K, V> FromIterator<V> for Table<K, V> {
    fn from_iter<I: IntoIterator<Item = V>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<K: Id, V> Table<K, V> {
    /// An empty table.
    pub fn new() -> Self {
        Self::default()
    }

    /// `len` copies of `item`.
    pub fn filled(len: usize, item: V) -> Self
    where
        V: Clone,
    {
        vec![item; len].into()
    }

    /// Grows the table to at least `len` items.
    #[inline]
    pub fn grow(&mut self, len: usize, item: V)
    where
        V: Clone,
    {
        if len > self.items.len() {
            self.items.resize(len, item);
        }
    }

    /// Starts afresh with `len` copies of `item`, in the same memory.
    pub fn reset(&mut self, len: usize, item: V)
    where
        V: Clone,
    {
        self.items.clear();
        self.items.resize(len, item);
    }

    /// Removes all items, and keeps their room.
    pub fn clear(&mut self) {
        self.items.clear();
    }

    /// Makes room for `more` items.
    pub fn reserve(&mut self, more: usize) {
        self.items.reserve(more);
    }

    /// Appends an item and returns its id.
    #[inline]
    pub fn push(&mut self, item: V) -> K {
        self.items.push(item);
        K::new(self.items.len() - 1)
    }

    /// The item, if the table reaches that far.
    #[inline]
    pub fn get(&self, id: K) -> Option<&V> {
        self.items.get(id.index())
    }

    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether there is no item.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Every id, in order. The table is not borrowed.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K, V> {
        (0..self.items.len()).map(K::new)
    }

    /// Every id with its item.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> {
        self.ids().zip(&self.items)
    }

    /// Every id with its item, to change it.
    pub fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = (K, &mut V)> {
        self.ids().zip(&mut self.items)
    }

    /// The items.
    #[inline]
    pub fn items(&self) -> &[V] {
        &self.items
    }

    /// The items, to change them.
    #[inline]
    pub fn items_mut(&mut self) -> &mut [V] {
        &mut self.items
    }

    /// Gives up the items.
    pub fn into_items(self) -> Vec<V> {
        self.items
    }
}

impl<K: Id, V> Index<K> for Table<K, V> {
    type Output = V;
    #[inline]
    fn index(&self, id: K) -> &V {
        &self.items[id.index()]
    }
}

impl<K: Id, V> IndexMut<K> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, id: K) -> &mut V {
        &mut self.items[id.index()]
    }
}

/// A list of items for each id, packed into two arrays.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Groups<K, V> {
    starts: Vec<u32>,
    items: Vec<V>,
    key: PhantomData<K>,
}

impl<K: Id, V: Copy> Groups<K, V> {
    /// Groups `pairs` by their keys, all of which are below `keys`. Each group keeps the order of `pairs`.
    pub fn new(keys: usize, pairs: &[(K, V)]) -> Self {
        let mut starts = vec![0; keys + 1];
        for (key, _) in pairs {
            starts[key.index()] += 1;
        }
        let mut end = 0;
        for start in &mut starts {
            end += *start;
            *start = end;
        }
        let mut items = pairs.first().map_or_else(Vec::new, |first| vec![first.1; pairs.len()]);
        for &(key, item) in pairs.iter().rev() {
            starts[key.index()] -= 1;
            items[starts[key.index()] as usize] = item;
        }
        Self { starts, items, key: PhantomData }
    }

    /// The number of groups.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// The group of `id`, which is empty if there is none.
    #[inline]
    pub fn get(&self, id: K) -> &[V] {
        if id.index() < self.len() { &self[id] } else { &[] }
    }
}

impl<K: Id, V> Index<K> for Groups<K, V> {
    type Output = [V];
    #[inline]
    fn index(&self, id: K) -> &[V] {
        &self.items[self.starts[id.index()] as usize..self.starts[id.index() + 1] as usize]
    }
}
