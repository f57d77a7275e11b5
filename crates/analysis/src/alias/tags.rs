//! `tbaa` and `scoped-noalias-aa`: what the tags of two accesses say.

use raddle_ir::{Function, Opcode, Tag, Tags, TypeTag, Value};

/// Whether the source language forbids the two accesses to overlap.
pub(super) fn types_differ(a: &Tag, b: &Tag) -> bool {
    let (Some(a), Some(b)) = (&a.ty, &b.ty) else { return false };
    let root = |tag: &TypeTag| tag.path().last().map(|(root, _)| root.fingerprint());
    match overlaps_within(a, b).or_else(|| overlaps_within(b, a)) {
        Some(overlaps) => !overlaps,
        // Types of two languages say nothing about each other.
        None => root(a) == root(b),
    }
}

/// Whether a store of what `earlier` has read or written leaves the memory with the type that it has.
///
/// Otherwise it must stay though it changes no bit: loads of its own type would pass the stores before it.
pub fn keeps_type(function: &Function, earlier: Value, store: Value) -> bool {
    let ty = |value| function.tags.of(function.inst(value).access())?.ty.as_ref();
    ty(earlier) == ty(store) || (ty(earlier).is_none() && function.opcode(earlier) != Opcode::Load)
}

/// If `outer` goes through an object of the type that `inner` starts from: whether they may go to the same field.
fn overlaps_within(outer: &TypeTag, inner: &TypeTag) -> Option<bool> {
    let (ty, offset) = outer.path().find(|(ty, _)| **ty == *inner.base)?;
    Some(offset == inner.offset || *ty == *outer.access || inner.base == inner.access)
}

/// Whether, in some domain, one access avoids every scope that the other is in.
pub(super) fn scopes_exclude(tags: &Tags, a: &Tag, b: &Tag) -> bool {
    [(a, b), (b, a)].into_iter().any(|(inside, outside)| {
        let mut candidates = inside.scopes & outside.avoids;
        while candidates != 0 {
            let domain = tags.domains()[candidates.trailing_zeros() as usize];
            if inside.scopes & domain & !outside.avoids == 0 {
                return true;
            }
            candidates &= !domain;
        }
        false
    })
}
