//! Equality by value, and the hash that goes with it. A hash depends on no address, so maps keep one order from run to run.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::cells::Entry;
use super::conditions::Outcome;
use super::object::Shape;
use super::value::{Tag, Value};
use crate::Machine;

impl Machine {
    /// An integer equals no double. A list and a vector are equal if their elements are.
    #[inline]
    pub(crate) fn equal(&self, a: Value, b: Value) -> Outcome<bool> {
        if a.is_unique() { Ok(a == b) } else { self.equal_within(a, b) }
    }

    fn equal_within(&self, a: Value, b: Value) -> Outcome<bool> {
        self.check_stack()?;
        Ok(match (a.shape(), b.shape()) {
            _ if a.is(Tag::Float) => a.as_float() == b.as_float(),
            _ if a == b => true,
            _ if is_sequential(a) && is_sequential(b) => {
                let (mut left, mut right) = (in_order(a), in_order(b));
                loop {
                    match (left.next(), right.next()) {
                        (Some(a), Some(b)) if self.equal(a, b)? => {}
                        (a, b) => break a.is_none() && b.is_none(),
                    }
                }
            }
            (Some(Shape::Large), _) => a.as_int() == b.as_int(),
            (Some(Shape::String), _) => a.as_str() == b.as_str(),
            (Some(Shape::Map), Some(Shape::Map)) => {
                let Some((a, b)) = a.as_map().zip(b.as_map()).filter(|(a, b)| a.count == b.count) else {
                    return Ok(false);
                };
                for [key, value] in a.entries() {
                    if !self.map_get(b, key)?.map_or(Ok(false), |other| self.equal(value, other))? {
                        return Ok(false);
                    }
                }
                true
            }
            _ => false,
        })
    }

    #[inline]
    pub(crate) fn hash(&self, value: Value) -> Outcome<u64> {
        if value.is(Tag::Small) { Ok(mix(value.0)) } else { self.hash_within(value).map(mix) }
    }

    fn hash_within(&self, value: Value) -> Outcome<u64> {
        self.check_stack()?;
        let of_bytes = |bytes: &[u8]| FxBuildHasher.hash_one(bytes);
        let chain = |all: u64, next| Ok(mix(all).wrapping_add(self.hash(next)?));
        Ok(match (value.tag(), value.shape()) {
            _ if is_sequential(value) => in_order(value).try_fold(1, chain)?,
            (Tag::Symbol | Tag::Keyword, _) => of_bytes(self.names.text(value.name())),
            (Tag::Function, _) => Entry::of(value).instance().into(),
            (_, Some(Shape::String)) => of_bytes(value.target().bytes()),
            (_, Some(Shape::Large)) => value.target().get(1).0,
            (_, Some(Shape::Map)) => {
                let mut entries = value.as_map().into_iter().flat_map(|map| map.entries());
                entries.try_fold(2_u64, |sum, pair| Ok(sum.wrapping_add(mix(pair.into_iter().try_fold(0, chain)?))))?
            }
            // These equal only themselves, and are numbered as they are made.
            (_, Some(_)) => value.target().owner().0,
            _ if value.as_float() == Some(0.0) => 0,
            _ => value.0,
        })
    }
}

fn is_sequential(value: Value) -> bool {
    value.is_list() || value.is_vector()
}

fn in_order(sequence: Value) -> impl Iterator<Item = Value> {
    sequence.cells().chain(sequence.vector_values())
}

#[inline]
fn mix(bits: u64) -> u64 {
    let product = u128::from(bits ^ 0x2d35_8dcc_aa6c_78a5) * 0x8bb8_4b93_962e_acc9;
    (product >> 64) as u64 ^ product as u64
}
