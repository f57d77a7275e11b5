//! Implicit conversions in C++: whether there is one, how good it is, and the calls that carry it out.

use std::cmp::Ordering;

use raddle_syntax::NodeId;

use super::overloads::Call;
use crate::entities::{EntityId, Marks};
use crate::parse::scopes::Space;
use crate::parse::{Parsed, Parser, fail};
use crate::types::{Qualifiers, Shape, Ty};
use crate::unit::Traits;
use crate::words::{CONSTRUCTOR, OPERATOR};

/// A standard conversion. Earlier ones are better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Exact,
    /// A pointer gains qualifiers.
    Qualified,
    Promotion,
    Conversion,
    PointerToBool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cost {
    /// For a reference that binds directly, also whether it adds qualifiers.
    Standard(Rank, Option<bool>),
    /// A constructor or a conversion function, and what follows it. With none, there are several.
    User(Option<EntityId>, Rank),
    Ellipsis,
}

impl Cost {
    /// The better is the less. Two that cannot be told apart are equal.
    pub fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Standard(a, Some(x)), Self::Standard(b, Some(y))) => (a, x).cmp(&(b, y)),
            (Self::Standard(a, _), Self::Standard(b, _)) => a.cmp(&b),
            (Self::User(f, a), Self::User(g, b)) if f == g => a.cmp(&b),
            _ => self.class().cmp(&other.class()),
        }
    }

    fn class(self) -> u8 {
        match self {
            Self::Standard(..) => 0,
            Self::User(..) => 1,
            Self::Ellipsis => 2,
        }
    }
}

impl Parser<'_> {
    pub(in crate::parse) fn converts(&mut self, node: NodeId, to: Ty) -> bool {
        self.cost(node, to, true).is_some()
    }

    /// The cost of passing a node as a parameter of type `to`. `may_call` allows a conversion of the user's.
    pub(super) fn cost(&mut self, node: NodeId, mut to: Ty, may_call: bool) -> Option<Cost> {
        let from = self.ty(node);
        if let Some(referent) = self.types.referent(to) {
            let is_const = self.types.innermost(referent).is(Qualifiers::CONST);
            if self.is_same_object(from, referent) {
                let [own, wanted] = [from, referent].map(|ty| self.types.innermost(ty).qualifiers());
                let binds = wanted.covers(own) && (is_const || self.has(node, Traits::LVALUE));
                return binds.then_some(Cost::Standard(Rank::Exact, Some(!own.covers(wanted))));
            }
            to = Some(referent).filter(|_| is_const)?;
        }
        let from = self.types.decayed(from);
        let rank = if self.is_null(node) && self.types.pointee(to).is_some() {
            Some(Rank::Conversion)
        } else {
            self.rank(from, to.bare())
        };
        match rank {
            Some(rank) => Some(Cost::Standard(rank, None)),
            None if may_call => self.user_cost(node, to.bare(), false),
            None => None,
        }
    }

    fn is_same_object(&self, a: Ty, b: Ty) -> bool {
        match (self.types.shape(a), self.types.shape(b)) {
            (Shape::Array(a, x), Shape::Array(b, y)) => x == y && self.is_same_object(a, b),
            _ => a.bare() == b.bare(),
        }
    }

    /// The standard conversion between two values.
    fn rank(&self, from: Ty, to: Ty) -> Option<Rank> {
        let types = &self.types;
        Some(match (types.shape(from), types.shape(to)) {
            _ if from == to => Rank::Exact,
            (Shape::Enum(id), _) if types.enums[id].is_scoped => return None,
            (_, Shape::Enum(_)) => return None,
            (Shape::Int(..) | Shape::Enum(_), Shape::Int(..)) if types.promoted(from) == to => Rank::Promotion,
            _ if (from, to) == (Ty::FLOAT, Ty::DOUBLE) => Rank::Promotion,
            _ if (types.is_arithmetic(from) && types.is_arithmetic(to)) || self.are_like_vectors(from, to) => {
                Rank::Conversion
            }
            (Shape::Pointer(_), _) if to == Ty::BOOL => Rank::PointerToBool,
            (Shape::Pointer(a), Shape::Pointer(b))
                if types.innermost(b).qualifiers().covers(types.innermost(a).qualifiers()) =>
            {
                match (types.pointee(a), types.pointee(b)) {
                    _ if self.is_same_object(a, b) => Rank::Qualified,
                    (Some(_), Some(_)) if b.is(Qualifiers::CONST) => {
                        self.rank(a.bare(), b.bare()).filter(|&it| it == Rank::Qualified)?
                    }
                    _ if b.bare() == Ty::VOID => Rank::Conversion,
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// The constructor or the conversion function that makes `to` of a node.
    fn user_cost(&mut self, node: NodeId, to: Ty, is_explicit: bool) -> Option<Cost> {
        let from = self.ty(node);
        self.complete(to).and_then(|()| self.complete(from)).ok()?;
        let is_allowed = |this: &Self, function: EntityId| is_explicit || !this.entities[function].is(Marks::EXPLICIT);
        let mut constructors = self.members(to, CONSTRUCTOR);
        constructors.retain(|&mut it| is_allowed(self, it));
        let call = Call { object: None, arguments: &[node], explicit: None, allows_conversions: false };
        match self.tentatively(|this| this.resolve(&constructors, call, this.tree[node].token)) {
            Ok(None) => {}
            found => return Some(Cost::User(found.ok().flatten(), Rank::Exact)),
        }
        let mut best = None::<((Rank, bool), Option<EntityId>)>;
        for function in self.members(from, OPERATOR).into_iter().filter(|&it| is_allowed(self, it)).collect::<Vec<_>>()
        {
            let Some(prototype) = self.types.prototype(self.entities[function].ty) else { continue };
            let (result, object) =
                (self.types.referent(prototype.result).unwrap_or(prototype.result), prototype.parameters[0]);
            let Some(Cost::Standard(_, adds)) = self.object_cost(node, object) else { continue };
            let Some(rank) = self
                .rank(result.bare(), to)
                .filter(|&rank| rank == Rank::Exact || !self.entities[function].is(Marks::EXPLICIT))
            else {
                continue;
            };
            let merit = (rank, adds == Some(true));
            best = match best {
                Some((known, _)) if known < merit => best,
                Some((known, _)) if known == merit => Some((merit, None)),
                _ => Some((merit, Some(function))),
            };
        }
        best.map(|((rank, _), function)| Cost::User(function, rank))
    }

    /// The cost of calling a method on a node. A temporary will do for any.
    pub(super) fn object_cost(&self, node: NodeId, parameter: Ty) -> Option<Cost> {
        let (own, class) = (self.ty(node), self.types.referent(parameter)?);
        let binds = own.bare() == class.bare() && class.qualifiers().covers(own.qualifiers());
        binds.then_some(Cost::Standard(Rank::Exact, Some(!own.qualifiers().covers(class.qualifiers()))))
    }

    /// A struct's functions of one name.
    pub(super) fn members(&mut self, ty: Ty, name: raddle_syntax::Name) -> super::overloads::Candidates {
        let first = self.types.record(ty).and_then(|record| self.bindings.member(record.scope, name, Space::Ordinary));
        std::iter::successors(first, |&entity| self.entities[entity].overload.some()).collect()
    }

    pub(in crate::parse) fn implicit_conversion(&mut self, node: NodeId, to: Ty) -> Parsed {
        let target = self.types.referent(to).unwrap_or(to).bare();
        let node = match self.cost(node, to, true) {
            Some(Cost::Standard(_, Some(_))) if self.has(node, Traits::LVALUE) && self.width(node).is_none() => {
                self.take_address(node);
                node
            }
            Some(Cost::Standard(..)) => node,
            _ => match self.user_conversion(node, target, false)? {
                Some(converted) if self.converts(converted, to) => converted,
                _ => return Err(self.no_conversion(node, to)),
            },
        };
        self.read_as(node, to.bare());
        Ok(node)
    }

    /// Calls what converts a node to a type, or to one with a standard conversion to that, if there is anything.
    pub(in crate::parse) fn user_conversion(
        &mut self,
        node: NodeId,
        to: Ty,
        is_explicit: bool,
    ) -> Parsed<Option<NodeId>> {
        let token = self.tree[node].token;
        match self.user_cost(node, to, is_explicit) {
            Some(Cost::User(Some(function), _)) => {
                let (object, arguments) = if self.entities[function].name == CONSTRUCTOR {
                    (None, &[node][..])
                } else {
                    (Some(node), &[][..])
                };
                let call = Call { object, arguments, explicit: None, allows_conversions: false };
                self.call_function(function, call, (self.implicit(token), token)).map(Some)
            }
            Some(_) => fail!(
                self,
                token,
                "there are several ways to make `{}` of `{}`",
                self.show(to),
                self.show(self.ty(node))
            ),
            None => Ok(None),
        }
    }

    /// Converts a struct for a built-in operator: to the one scalar that it offers, or else to its widest float.
    pub(in crate::parse) fn scalar_conversion(&mut self, node: NodeId) -> Parsed {
        self.complete(self.ty(node))?;
        let functions =
            self.members(self.ty(node), OPERATOR).into_iter().filter(|&it| !self.entities[it].is(Marks::EXPLICIT));
        let results = functions.filter_map(|it| Some(self.types.prototype(self.entities[it].ty)?.result));
        let mut offers = Vec::from_iter(
            results.map(|ty| self.types.referent(ty).unwrap_or(ty).bare()).filter(|&ty| self.types.is_scalar(ty)),
        );
        offers.dedup();
        let chosen = match offers[..] {
            [only] => Some(only),
            _ => [Ty::DOUBLE, Ty::FLOAT].into_iter().find(|ty| offers.contains(ty)),
        };
        Ok(chosen.map(|ty| self.user_conversion(node, ty, false)).transpose()?.flatten().unwrap_or(node))
    }
}
