//! Persistent vectors (after Bagwell and Hickey). A short one is a tuple. A long one is a tree of full tuples, and a
//! last one that is kept apart, so that most additions touch only that.
//!
//! An edit copies the path to its place, but for the nodes that its transient owns, which it changes in place.

use super::heap::Heap;
use super::object::{Header, Object, Owner, Shape};
use super::value::Value;

const BITS: usize = 5;
pub const WIDTH: usize = 1 << BITS;

#[derive(Clone, Copy)]
pub struct Vector {
    pub count: usize,
    /// How far an index is shifted to choose among the root's children.
    shift: usize,
    /// Or `nil`.
    root: Value,
    tail: Object,
}

impl Value {
    /// A vector, transient or not.
    #[inline]
    pub fn as_vector(self) -> Option<Vector> {
        let object = self.target();
        match self.shape()? {
            Shape::Tuple => Some(Vector { count: object.len(), shift: 0, root: Value::NIL, tail: object }),
            Shape::Vector | Shape::TransientVector => {
                let [count, shift] = [1, 2].map(|index| object.get(index).payload() as usize);
                Some(Vector { count, shift, root: object.get(3), tail: object.get(4).target() })
            }
            _ => None,
        }
    }

    /// The elements, if it is a vector.
    pub fn vector_values(self) -> impl DoubleEndedIterator<Item = Self> {
        self.as_vector().into_iter().flat_map(|vector| (0..vector.count).map(move |index| vector.at(index)))
    }
}

impl Vector {
    #[inline]
    pub fn at(self, index: usize) -> Value {
        self.leaf(index).get(1 + index % WIDTH)
    }

    #[inline]
    fn leaf(self, index: usize) -> Object {
        if index >= self.count - self.tail.len() {
            return self.tail;
        }
        let levels = (1..=self.shift / BITS).rev();
        levels.fold(self.root.target(), |node, level| node.get(1 + (index >> (level * BITS)) % WIDTH).target())
    }

    /// With another value at an index, which may be the count.
    pub fn with(mut self, heap: &mut Heap, owner: Owner, index: usize, value: Value) -> Self {
        let in_tree = self.count - self.tail.len();
        if index < in_tree {
            self.root = put(heap, owner, self.root, self.shift, index, 0, value);
            return self;
        } else if index == in_tree + WIDTH {
            if in_tree == WIDTH << self.shift {
                (self.root, self.shift) = (tuple(heap, owner, &[&[self.root]]).value(), self.shift + BITS);
            }
            let full = self.tail.value();
            self.root = if in_tree == 0 { full } else { put(heap, owner, self.root, self.shift, in_tree, BITS, full) };
            self.tail = tuple(heap, owner, &[&[value]]);
        } else {
            self.tail = set(heap, owner, self.tail, index - in_tree, value);
        }
        Self { count: self.count.max(index + 1), ..self }
    }

    /// Without its last element. The tree keeps a leaf that becomes the tail, until another takes its place.
    pub fn popped(mut self, heap: &mut Heap, owner: Owner) -> Self {
        if self.tail.len() == 1 && self.count > 1 {
            self.tail = self.leaf(self.count - 2);
            if self.shift > 0 && self.count - 1 - WIDTH <= 1 << self.shift {
                (self.root, self.shift) = (self.root.target().get(1), self.shift - BITS);
            }
        } else if owner != Owner::NOBODY && self.tail.owner() == owner {
            self.tail.set_header(Header::new(Shape::Tuple, self.tail.len() - 1, owner));
        } else {
            self.tail = tuple(heap, owner, &[&self.tail.values()[..self.tail.len() - 1]]);
        }
        Self { count: self.count - 1, ..self }
    }

    pub fn fields(self) -> [Value; 4] {
        [Value::count(self.count), Value::count(self.shift), self.root, self.tail.value()]
    }

    pub fn persistent(self, heap: &mut Heap) -> Value {
        if self.count <= WIDTH { self.tail } else { heap.record(Shape::Vector, Owner::NOBODY, &[&self.fields()], 0) }
            .value()
    }
}

/// Puts a value in a tree, at the level whose shift is `bottom`. What the path lacks is made.
fn put(heap: &mut Heap, owner: Owner, node: Value, shift: usize, index: usize, bottom: usize, value: Value) -> Value {
    let node = if node == Value::NIL { tuple(heap, owner, &[]) } else { node.target() };
    let slot = (index >> shift) % WIDTH;
    let child = node.values().get(slot).copied().unwrap_or(Value::NIL);
    let child = if shift == bottom { value } else { put(heap, owner, child, shift - BITS, index, bottom, value) };
    set(heap, owner, node, slot, child).value()
}

/// A tuple with a value in a slot, which may be the first that it lacks.
#[inline]
fn set(heap: &mut Heap, owner: Owner, node: Object, slot: usize, value: Value) -> Object {
    if owner == Owner::NOBODY || node.owner() != owner {
        let values = node.values();
        return tuple(heap, owner, &[&values[..slot], &[value], values.get(slot + 1..).unwrap_or_default()]);
    }
    node.set_header(Header::new(Shape::Tuple, node.len().max(slot + 1), owner));
    heap.change(node, 1 + slot, value);
    node
}

/// One that a transient owns has room to grow.
#[inline]
fn tuple(heap: &mut Heap, owner: Owner, pieces: &[&[Value]]) -> Object {
    heap.record(Shape::Tuple, owner, pieces, if owner == Owner::NOBODY { 0 } else { WIDTH })
}

impl Heap {
    pub fn vector(&mut self, values: &[Value]) -> Value {
        let (first, rest) = values.split_at(values.len().min(WIDTH));
        let short = tuple(self, Owner::NOBODY, &[first]).value().as_vector().expect("a tuple is a vector");
        let owner = self.new_owner();
        rest.iter().fold(short, |vector, &value| vector.with(self, owner, vector.count, value)).persistent(self)
    }
}
