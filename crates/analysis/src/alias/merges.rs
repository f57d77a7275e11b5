//! Accesses whose bases are phis or selects: an answer holds if it does for each value that they may have.
//!
//! Two phis of one block are compared edge by edge, and by induction: what comes around a loop may assume that the
//! phis were apart in the iteration before. An assumption lives only as long as the comparison that made it.

use raddle_ir::{Opcode, Value};
use smallvec::SmallVec;

use super::memo::Address;
use super::objects::Relation;
use super::offsets::Distance;
use super::{Alias, MemoryLocation, Query, Timing};
use crate::{Base, Linear};

/// How many comparisons one question may lead to.
const BUDGET: u32 = 24;

/// One of the two accesses, with some of its merges decided.
#[derive(Clone)]
struct Side {
    /// Its pointer has the same base, and only a part of the offset.
    address: Address,
    size: Option<u64>,
}

/// Two phis, each with a constant offset and a size.
type Claim = [(Value, i64, Option<u64>); 2];

struct Search {
    budget: u32,
    assumed_apart: SmallVec<[Claim; 4]>,
}

impl Query<'_> {
    pub(super) fn through_merges(&mut self, locations: [&MemoryLocation; 2], timing: Timing) -> Alias {
        let [a, b] = locations.map(|location| self.side(location.pointer, &Linear::default(), location.size));
        self.split(&a, &b, timing, &mut Search { budget: BUDGET, assumed_apart: SmallVec::new() })
    }

    fn side(&mut self, pointer: Value, offset: &Linear, size: Option<u64>) -> Side {
        let place = self.address(pointer);
        let mut address = self.tables.addresses[place].clone();
        address.linear.offset.add_scaled(offset, 1);
        address.may_wrap = true;
        Side { address, size }
    }

    fn compare(&mut self, a: &Side, b: &Side, timing: Timing, search: &mut Search) -> Alias {
        let Some(budget) = search.budget.checked_sub(1) else { return Alias::May };
        search.budget = budget;
        let (base, sources) = (a.address.linear.base, [a, b].map(|side| self.sources(side.address.pointer)));
        match (self.relate(sources, [a.size, b.size]), a.size, b.size) {
            (Relation::Distinct, ..) => Alias::No,
            (Relation::Unknown, ..) => Alias::May,
            _ if base != b.address.linear.base => self.split(a, b, timing, search),
            (_, Some(a_size), Some(b_size)) => {
                self.at_varying_distance(base, Distance::between(&a.address, &b.address), [a_size, b_size], timing)
            }
            _ => Alias::May,
        }
    }

    fn split(&mut self, a: &Side, b: &Side, timing: Timing, search: &mut Search) -> Alias {
        let function = self.function;
        let base = |side: &Side| match side.address.linear.base {
            Base::Value(value) => Some((function.opcode(value), value)),
            Base::Symbol(_) => None,
        };
        match (base(a), base(b)) {
            (Some((Opcode::Select, select)), other) => {
                let condition = function.operand(select, 0);
                let twin = other.filter(|&(opcode, other)| {
                    opcode == Opcode::Select
                        && function.operand(other, 0) == condition
                        && self.is_one_value(condition, timing)
                });
                agreed([1, 2].into_iter().map(|arm| {
                    let mut take = |select, side: &Side| {
                        self.side(function.operand(select, arm), &side.address.linear.offset, side.size)
                    };
                    let (a, twin) = (take(select, a), twin.map(|(_, twin)| take(twin, b)));
                    self.compare(&a, twin.as_ref().unwrap_or(b), timing, search)
                }))
            }
            (Some((Opcode::Phi, first)), Some((Opcode::Phi, second)))
                if function.block_of(first) == function.block_of(second) && self.is_one_value(first, timing) =>
            {
                self.edge_by_edge([(first, a), (second, b)], timing, search)
            }
            (Some((Opcode::Phi, phi)), other) if !matches!(other, Some((Opcode::Select, _))) => {
                self.each_incoming(phi, [a, b], timing.max(Timing::Apart), search)
            }
            (_, Some((Opcode::Phi | Opcode::Select, _))) => self.split(b, a, timing, search),
            _ => Alias::May,
        }
    }

    fn edge_by_edge(&mut self, sides: [(Value, &Side); 2], timing: Timing, search: &mut Search) -> Alias {
        let [(first, a), (second, b)] = sides;
        // The offsets may be computed after the phis, so only a constant difference can be taken along an edge.
        let (from, to) = (&a.address.linear.offset, &b.address.linear.offset);
        let cancels = from.terms == to.terms && from.terms.iter().all(|term| self.is_one_value(term.value, timing));
        let distance = to.constant.wrapping_sub(from.constant);
        let claim = match a.size.and(b.size).filter(|_| cancels) {
            Some(_) => [(first, distance.min(0).wrapping_neg(), a.size), (second, distance.max(0), b.size)],
            None => [(first, 0, None), (second, 0, None)],
        };
        if search.assumed_apart.iter().any(|&[x, y]| claim == [x, y] || claim == [y, x]) {
            return Alias::No;
        }
        search.assumed_apart.push(claim);
        let function = self.function;
        let answer = agreed(function.targets(first).iter().map(|&edge| {
            let [a, b] = claim.map(|(phi, constant, size)| {
                Some(self.side(function.incoming_from(phi, edge)?, &Linear { constant, ..Linear::default() }, size))
            });
            a.zip(b).map_or(Alias::May, |(a, b)| self.compare(&a, &b, Timing::Together, search))
        }));
        search.assumed_apart.pop();
        answer
    }

    /// What comes along an edge may be from an earlier iteration than `other` is, and than the phi's own offset.
    fn each_incoming(&mut self, phi: Value, [side, other]: [&Side; 2], timing: Timing, search: &mut Search) -> Alias {
        let (function, offset) = (self.function, &side.address.linear.offset);
        let size = side.size.filter(|_| offset.terms.iter().all(|term| self.is_one_value(term.value, timing)));
        agreed(function.operands(phi).map(|pointer| match self.side(pointer, offset, size) {
            step if step.address.linear.base == Base::Value(phi) => Alias::May,
            incoming => self.compare(&incoming, other, timing, search),
        }))
    }
}

/// The answer that all give, or "may".
fn agreed(mut answers: impl Iterator<Item = Alias>) -> Alias {
    match answers.next() {
        Some(first) if first != Alias::May && answers.all(|answer| answer == first) => first,
        _ => Alias::May,
    }
}
