//! `anders-aa`: the set of objects that each pointer may point into, as a bit mask. Two alias if their masks meet.
//!
//! Sets start empty and grow until every constraint holds. Until then they are too small, so past the budget all of them
//! are thrown away.

use raddle_base::Table;

use super::constraints::{Constraint, Node};

/// Objects, as a bit for each. The first is all memory outside. Where the rest run out, several objects share one.
pub type Set = u128;

const MAX_SWEEPS: usize = 32;

pub fn solve(count: usize, constraints: &[Constraint]) -> Option<Table<Node, Set>> {
    let mut sets = Table::filled(count, 0);
    let mut bits = std::iter::once(0).chain((1..Set::BITS).cycle());
    for constraint in constraints {
        if let Constraint::Object(node) = *constraint {
            sets[node] |= 1 << bits.next()?;
        }
    }
    let mut contents = [0; Set::BITS as usize];
    for sweep in 0..MAX_SWEEPS {
        let mut changed = false;
        let mut grow = |set: &mut Set, more: Set| {
            changed |= more & !*set != 0;
            *set |= more;
        };
        // Callees may stand before their callers or after them, so the sweeps take turns in both directions.
        for index in 0..constraints.len() {
            match constraints[if sweep % 2 == 0 { index } else { constraints.len() - 1 - index }] {
                Constraint::Object(_) => {}
                Constraint::Copy { to, from } => {
                    let more = sets[from];
                    grow(&mut sets[to], more);
                }
                Constraint::Load { to, from } => {
                    members(sets[from]).for_each(|object| grow(&mut sets[to], contents[object]));
                }
                Constraint::Store { to, from } => {
                    members(sets[to]).for_each(|object| grow(&mut contents[object], sets[from]));
                }
            }
        }
        if !changed {
            return Some(sets);
        }
    }
    None
}

fn members(set: Set) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(set), |&rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}
