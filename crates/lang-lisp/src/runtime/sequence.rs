//! Any collection as a list of its elements, and the elements of arrays.

use super::conditions::Outcome;
use super::object::{Element, Object, Shape};
use super::value::Value;
use crate::Machine;
use crate::primitives::Trouble;

impl Value {
    /// The elements, if it is a list.
    pub fn cells(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.as_cons(), |(_, rest)| rest.as_cons()).map(|(first, _)| first)
    }
}

impl Machine {
    /// A map gives vectors of a key and a value, and a string gives strings of one character.
    pub(crate) fn elements(&mut self, collection: Value) -> Outcome<Vec<Value>> {
        let heap = &mut self.heap;
        Ok(match collection.shape() {
            None if collection.is_list() || collection == Value::NIL => collection.cells().collect(),
            Some(Shape::Tuple | Shape::Vector) => collection.vector_values().collect(),
            Some(Shape::Map) => {
                collection.as_map().into_iter().flat_map(|map| map.entries()).map(|it| heap.vector(&it)).collect()
            }
            Some(Shape::String) => {
                let characters = collection.as_str().unwrap_or_default().chars();
                characters.map(|character| heap.string(character.encode_utf8(&mut [0; 4]))).collect()
            }
            Some(Shape::Array) => {
                (0..collection.target().length()).map(|at| self.array_at(collection.target(), at)).collect()
            }
            _ => return Err(self.wrong_type("a collection", collection)),
        })
    }

    #[inline]
    pub(crate) fn list_of(&mut self, collection: Value) -> Outcome {
        if collection.is_list() {
            Ok(collection)
        } else {
            self.elements(collection).map(|all| self.heap.list(&all, Value::EMPTY))
        }
    }

    pub(crate) fn array_at(&mut self, array: Object, index: usize) -> Value {
        fn read<const N: usize>(array: Object, index: usize) -> [u8; N] {
            array.bytes().as_chunks().0[index]
        }
        match array.element() {
            Element::Byte => Value::count(array.bytes()[index].into()),
            Element::Int => self.heap.int(i32::from_le_bytes(read(array, index)).into()),
            Element::Long => self.heap.int(i64::from_le_bytes(read(array, index))),
            Element::Float => Value::float(f32::from_le_bytes(read(array, index)).into()),
            Element::Double => Value::float(f64::from_le_bytes(read(array, index))),
        }
    }

    pub(crate) fn set_in_array(&self, array: Object, index: usize, value: Value) -> Outcome<()> {
        let (element, size) = (array.element(), array.element().size());
        let bits = match element {
            Element::Float => (self.to_float(value)? as f32).to_bits().into(),
            Element::Double => self.to_float(value)?.to_bits(),
            _ => match self.to_int(value)? {
                number if element.range().contains(&number) => number as u64,
                number => return Err(Trouble::Narrowing.exit([number as u64, element as u64])),
            },
        };
        array.bytes()[index * size..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        Ok(())
    }
}
