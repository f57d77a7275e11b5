//! What works on any kind of collection, and the transients of vectors and maps.

use super::{Arguments, Trouble};
use crate::runtime::conditions::Outcome;
use crate::runtime::heap::LIMIT;
use crate::runtime::map::Map;
use crate::runtime::object::{Element, Header, Object, Owner, Shape};
use crate::runtime::value::Value;
use crate::runtime::vector::Vector;
use crate::{Machine, error};

/// A collection as edits see it.
#[derive(Clone, Copy)]
pub enum Collection {
    Nil,
    List(Value),
    Vector(Vector),
    Map(Map),
}

pub fn count(machine: &mut Machine, [collection, ..]: Arguments) -> Outcome {
    Ok(Value::count(match (collection.as_vector(), collection.as_map(), collection.as_str()) {
        (Some(Vector { count, .. }), ..) | (_, Some(Map { count, .. }), _) => count,
        (.., Some(text)) => text.chars().count(),
        _ if collection.shape() == Some(Shape::Array) => collection.target().length(),
        _ => machine.list_of(collection)?.cells().count(),
    }))
}

pub fn first(machine: &mut Machine, [collection, ..]: Arguments) -> Outcome {
    match collection.as_map() {
        Some(_) => Ok(machine.elements(collection)?.first().copied().unwrap_or(Value::NIL)),
        None => nth(machine, [collection, Value::count(0), Value::NIL]),
    }
}

pub fn nth(machine: &mut Machine, [sequence, index, default]: Arguments) -> Outcome {
    let index = machine.to_int(index)?;
    let found = match sequence.shape() {
        None if sequence.is_list() || sequence == Value::NIL => sequence.cells().nth(index as usize),
        Some(Shape::Tuple | Shape::Vector | Shape::TransientVector | Shape::String | Shape::Array) => {
            indexed(machine, sequence, index as usize)
        }
        _ => return Err(machine.wrong_type("a sequence", sequence)),
    };
    match found.or(default.given()) {
        Some(value) => Ok(value),
        None => Err(Trouble::Index.exit([index as u64, count(machine, [sequence; 3])?.payload()])),
    }
}

/// What is no collection has no keys.
pub fn get(machine: &mut Machine, [collection, key, default]: Arguments) -> Outcome {
    let found = match collection.as_map() {
        Some(map) => machine.map_get(map, key)?,
        None => key.as_small().and_then(|index| indexed(machine, collection, index as usize)),
    };
    Ok(found.or(default.given()).unwrap_or(Value::NIL))
}

pub fn contains(machine: &mut Machine, [collection, key, _]: Arguments) -> Outcome {
    Ok(match collection.as_map() {
        Some(map) => machine.map_get(map, key)?.is_some(),
        None if collection.is_list() => return Err(machine.wrong_type("a collection with keys", collection)),
        None => key.as_small().and_then(|index| indexed(machine, collection, index as usize)).is_some(),
    }
    .into())
}

#[inline]
fn indexed(machine: &mut Machine, collection: Value, index: usize) -> Option<Value> {
    if let Some(vector) = collection.as_vector() {
        (index < vector.count).then(|| vector.at(index))
    } else if let Some(text) = collection.as_str() {
        text.chars().nth(index).map(|character| machine.heap.string(character.encode_utf8(&mut [0; 4])))
    } else {
        collection
            .as_shape(Shape::Array)
            .filter(|array| index < array.length())
            .map(|array| machine.array_at(array, index))
    }
}

/// Makes an edit that leaves the old collection as it is.
#[inline]
pub fn persistently(
    machine: &mut Machine,
    [old, a, b]: Arguments,
    edit: impl Fn(&mut Machine, Collection, Owner, [Value; 2]) -> Outcome<Collection>,
) -> Outcome {
    let collection = match old.shape() {
        None if old == Value::NIL => Some(Collection::Nil),
        None => old.is_list().then_some(Collection::List(old)),
        Some(Shape::Map) => old.as_map().map(Collection::Map),
        _ => old.as_vector().filter(|_| old.is_vector()).map(Collection::Vector),
    };
    let collection = collection.ok_or_else(|| machine.wrong_type("a list, a vector or a map", old))?;
    Ok(edit(machine, collection, Owner::NOBODY, [a, b])?.into_value(machine))
}

/// Makes an edit of a transient.
#[inline]
pub fn in_place(
    machine: &mut Machine,
    [transient, a, b]: Arguments,
    edit: impl Fn(&mut Machine, Collection, Owner, [Value; 2]) -> Outcome<Collection>,
) -> Outcome {
    let (collection, object) = (as_transient(machine, transient)?, transient.target());
    let edited = edit(machine, collection, object.owner(), [a, b])?;
    let mut store =
        |fields: &[Value]| fields.iter().zip(1..).for_each(|(&value, at)| machine.heap.change(object, at, value));
    match edited {
        Collection::Vector(vector) => store(&vector.fields()),
        Collection::Map(map) => store(&map.fields()),
        _ => unreachable!("an edit keeps the kind of a transient"),
    }
    Ok(transient)
}

pub fn transient(machine: &mut Machine, [collection, ..]: Arguments) -> Outcome {
    let owner = machine.heap.new_owner();
    Ok(match (collection.as_vector(), collection.as_map()) {
        (Some(vector), _) if collection.is_vector() => {
            machine.heap.record(Shape::TransientVector, owner, &[&vector.fields()], 0)
        }
        (_, Some(map)) if collection.shape() == Some(Shape::Map) => {
            machine.heap.record(Shape::TransientMap, owner, &[&map.fields()], 0)
        }
        _ => return Err(machine.wrong_type("a vector or a map", collection)),
    }
    .value())
}

/// The transient gives up its nodes, so nothing can change them any more.
pub fn persistent(machine: &mut Machine, [transient, ..]: Arguments) -> Outcome {
    let (collection, object) = (as_transient(machine, transient)?, transient.target());
    object.set_header(Header::new(object.shape(), object.len(), Owner::NOBODY));
    Ok(collection.into_value(machine))
}

#[inline]
fn as_transient(machine: &Machine, value: Value) -> Outcome<Collection> {
    let collection = match value.shape() {
        Some(Shape::TransientVector) => value.as_vector().map(Collection::Vector),
        Some(Shape::TransientMap) => value.as_map().map(Collection::Map),
        _ => None,
    };
    match collection {
        Some(_) if value.target().owner() == Owner::NOBODY => {
            Err(error!(Type, "this transient has been made persistent"))
        }
        collection => collection.ok_or_else(|| machine.wrong_type("a transient", value)),
    }
}

impl Collection {
    fn into_value(self, machine: &mut Machine) -> Value {
        match self {
            Self::Nil => Value::NIL,
            Self::List(list) => list,
            Self::Vector(vector) => vector.persistent(&mut machine.heap),
            Self::Map(map) => map.persistent(&mut machine.heap),
        }
    }
}

#[inline]
pub fn assoc(
    machine: &mut Machine,
    collection: Collection,
    owner: Owner,
    [key, value]: [Value; 2],
) -> Outcome<Collection> {
    let map = match collection {
        Collection::Nil => Map::empty(&mut machine.heap),
        Collection::Map(map) => map,
        Collection::List(list) => return Err(machine.wrong_type("a vector or a map", list)),
        Collection::Vector(vector) => {
            let index = machine.to_int(key)? as usize;
            let edited = (index <= vector.count).then(|| vector.with(&mut machine.heap, owner, index, value));
            return edited
                .map(Collection::Vector)
                .ok_or_else(|| Trouble::Index.exit([index as u64, vector.count as u64]));
        }
    };
    machine.map_with(map, owner, key, value).map(Collection::Map)
}

pub fn dissoc(
    machine: &mut Machine,
    collection: Collection,
    owner: Owner,
    [key, _]: [Value; 2],
) -> Outcome<Collection> {
    match collection {
        Collection::Nil => Ok(collection),
        Collection::Map(map) => machine.map_without(map, owner, key).map(Collection::Map),
        _ => Err(error!(Type, "only a map can lose a key")),
    }
}

/// Adds where that is quick: to the front of a list, and to the end of a vector. A map takes a pair, or another map.
pub fn conj(
    machine: &mut Machine,
    collection: Collection,
    owner: Owner,
    [value, _]: [Value; 2],
) -> Outcome<Collection> {
    Ok(match (collection, value.as_vector()) {
        (Collection::Nil, _) => Collection::List(machine.heap.cons(value, Value::EMPTY)),
        (Collection::List(list), _) => Collection::List(machine.heap.cons(value, list)),
        (Collection::Vector(vector), _) => {
            Collection::Vector(vector.with(&mut machine.heap, owner, vector.count, value))
        }
        (_, Some(pair)) if pair.count == 2 => assoc(machine, collection, owner, [pair.at(0), pair.at(1)])?,
        _ if value == Value::NIL => collection,
        _ => {
            let other = value.as_map().ok_or_else(|| machine.wrong_type("a key and a value, or a map", value))?;
            other.entries().into_iter().try_fold(collection, |map, pair| assoc(machine, map, owner, pair))?
        }
    })
}

/// Takes away what `conj` would have added last.
pub fn pop(machine: &mut Machine, collection: Collection, owner: Owner, _: [Value; 2]) -> Outcome<Collection> {
    let popped = match collection {
        Collection::Nil => Some(collection),
        Collection::List(list) => list.as_cons().map(|(_, rest)| Collection::List(rest)),
        Collection::Vector(vector) => {
            (vector.count > 0).then(|| Collection::Vector(vector.popped(&mut machine.heap, owner)))
        }
        Collection::Map(_) => return Err(error!(Type, "a map has no last element")),
    };
    popped.ok_or_else(|| error!(Index, "there is nothing to pop"))
}

pub fn atom(machine: &Machine, value: Value) -> Outcome<Object> {
    value.as_shape(Shape::Atom).ok_or_else(|| machine.wrong_type("an atom", value))
}

/// So many zeros, or the numbers of a collection.
pub fn array(machine: &mut Machine, element: Element, from: Value) -> Outcome {
    let numbers = if from.as_int().is_some() { Vec::new() } else { machine.elements(from)? };
    let length = from.as_int().unwrap_or(numbers.len() as i64);
    if length as usize > LIMIT / element.size() {
        return Err(error!(Index, "an array cannot have {length} elements"));
    }
    let array = machine.heap.array(element, length as usize);
    numbers.into_iter().enumerate().try_for_each(|(index, number)| machine.set_in_array(array, index, number))?;
    Ok(array.value())
}

pub fn as_array(machine: &Machine, value: Value) -> Outcome<Object> {
    value.as_shape(Shape::Array).ok_or_else(|| machine.wrong_type("an array", value))
}

/// An array, and an index within it.
pub fn place(machine: &Machine, array: Value, index: Value) -> Outcome<(Object, usize)> {
    let (array, index) = (as_array(machine, array)?, machine.to_int(index)? as usize);
    if index < array.length() {
        Ok((array, index))
    } else {
        Err(Trouble::Index.exit([index as u64, array.length() as u64]))
    }
}
