//! Alias tags: what the front end and the inliner know of an access, beyond its address.
//!
//! A tag only ever says what an access does *not* touch. So a part of an access may keep the tag, an access that
//! stands for several keeps it only if all have it ([`Access::common`]), and dropping one is always correct.
//! `Load`, `Store` and `AtomicRmw` have tags. On anything else, such as a copy with its two locations, one means nothing.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::Access;

/// A function's tags, which an [`Access`] names by number, and the scopes that they speak of.
#[derive(Clone, Debug, Default)]
pub struct Tags {
    tags: Vec<Tag>,
    /// For each scope, all the scopes of its domain.
    domains: Vec<ScopeSet>,
}

/// Scopes of one function, as a bit for each.
pub type ScopeSet = u64;

/// LLVM's `!tbaa`, `!alias.scope` and `!noalias` together.
///
/// Unlike LLVM's, a scope holds for a whole run of its function, and so between the iterations of any loop. Passes may
/// copy and move accesses without a thought for it. Only one that puts the body in a loop must [`Tags::drop_scopes`].
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Tag {
    /// The type that the source accesses.
    pub ty: Option<Arc<TypeTag>>,
    /// The scopes that the access is in.
    pub scopes: ScopeSet,
    /// The scopes whose accesses it stays clear of.
    pub avoids: ScopeSet,
}

impl Tags {
    /// Whether no access has a tag.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.tags.is_empty()
    }

    /// The tag of an access.
    #[inline]
    pub fn of(&self, access: Access) -> Option<&Tag> {
        self.tags.get(access.tag().wrapping_sub(1) as usize)
    }

    /// `access` with `tag` in place of its own, or with none if the table is full.
    pub fn attach(&mut self, access: Access, tag: Tag) -> Access {
        if tag == Tag::default() {
            return access.without_tag();
        }
        let index = self.tags.iter().position(|known| *known == tag).unwrap_or(self.tags.len());
        if index == Access::MAX_TAG as usize {
            return access.without_tag();
        }
        self.tags.extend((index == self.tags.len()).then_some(tag));
        access.with_tag(index as u32 + 1)
    }

    /// For each scope, all the scopes of its domain.
    pub fn domains(&self) -> &[ScopeSet] {
        &self.domains
    }

    /// The number of a new scope, in the domain of `sibling` or in a new one. None is left after 64.
    pub fn add_scope(&mut self, sibling: Option<u32>) -> Option<u32> {
        let scope = Some(self.domains.len() as u32).filter(|&scope| scope < ScopeSet::BITS)?;
        let domain = sibling.map_or(0, |sibling| self.domains[sibling as usize]) | 1 << scope;
        self.domains.iter_mut().filter(|known| **known & domain != 0).for_each(|known| *known = domain);
        self.domains.push(domain);
        Some(scope)
    }

    /// Adds a new scope for each of `other`'s, in order, and gives the number of the first.
    pub fn import_scopes(&mut self, other: &Self) -> Option<u32> {
        let first = self.domains.len();
        (!other.domains.is_empty() && first + other.domains.len() <= ScopeSet::BITS as usize).then(|| {
            self.domains.extend(other.domains.iter().map(|domain| domain << first));
            first as u32
        })
    }

    /// Forgets every scope.
    pub fn drop_scopes(&mut self) {
        self.domains.clear();
        self.tags.iter_mut().for_each(|tag| (tag.scopes, tag.avoids) = (0, 0));
    }
}

/// An access of a scalar within an object. It names no module, so tags from any two may be compared.
#[derive(Debug)]
pub struct TypeTag {
    /// The type of the object.
    pub base: Arc<SourceType>,
    /// The type of the scalar.
    pub access: Arc<SourceType>,
    /// Where in the object the scalar is.
    pub offset: u64,
}

impl PartialEq for TypeTag {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.base == other.base && self.offset == other.offset && self.access == other.access
    }
}

impl Eq for TypeTag {}

impl TypeTag {
    /// The types that the scalar lies in, each with its offset there: the object, ever smaller parts of it, the
    /// scalar's own type, and then the ever more general types that may access it.
    pub fn path(&self) -> impl Iterator<Item = (&SourceType, u64)> {
        std::iter::successors(Some((&*self.base, self.offset)), |&(ty, offset)| {
            let before = ty.members.partition_point(|&(_, start)| start <= offset);
            let (member, start) = &ty.members[before.checked_sub(1)?];
            Some((&**member, offset - start))
        })
    }
}

/// A type of the source language. Two with the same name and members are one.
#[derive(Debug)]
pub struct SourceType {
    name: Box<[u8]>,
    members: Box<[(Arc<SourceType>, u64)]>,
    /// A hash of all that, which stands for it in comparisons.
    fingerprint: u64,
    depth: u32,
}

impl SourceType {
    /// How deep types may nest.
    pub const MAX_DEPTH: u32 = 32;

    /// A struct with its fields by rising offset, a scalar with the more general type as its one member, or a root.
    pub fn new(name: &[u8], members: Vec<(Arc<Self>, u64)>) -> Option<Self> {
        let depth = members.iter().map(|(member, _)| member.depth + 1).max().unwrap_or(0);
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        members.iter().for_each(|(member, offset)| (member.fingerprint, offset).hash(&mut hasher));
        (depth <= Self::MAX_DEPTH && members.is_sorted_by_key(|member| member.1)).then(|| Self {
            name: name.into(),
            members: members.into(),
            fingerprint: hasher.finish(),
            depth,
        })
    }

    /// Its name.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// Its members, each with its offset.
    pub fn members(&self) -> &[(Arc<Self>, u64)] {
        &self.members
    }

    /// A number that only equal types share.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }
}

impl PartialEq for SourceType {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}
