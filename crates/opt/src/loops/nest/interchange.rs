//! Swaps two loops, so that the inner one walks along memory.
//!
//! ```text
//! for (i...) for (j...) a[j][i] += 1;    =>    for (j...) for (i...) a[j][i] += 1;
//! ```
//!
//! The blocks stay where they are. Each loop gets the other's count, and all counters are computed in the inner one.

use raddle_analysis::{Evolution, LoopShape};
use raddle_base::Result;
use raddle_ir::{Builder, Function, Value};

use super::{INNER, Nest, OUTER};
use crate::code;
use crate::loops::counted;
use crate::loops::one_by_one::{self, Edit, Site};
use crate::manager::pass::Context;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    one_by_one::run(function, context, "this loop has changed places with the one within it", look)
}

fn look<'a>(function: &Function, site: &'a Site<'a>) -> Option<Edit<'a>> {
    let nest = Nest::of(function, site)?;
    let inner_counters = counted::counters(function, &mut Evolution::new(site.forest, &nest.inner), &nest.inner)?;
    let dense = |along| nest.grids.iter().filter(|grid| grid.is_dense(along)).count();
    let is_perfect = nest.grids.iter().all(|grid| function.block_of(grid.access) == Some(nest.inner.header));
    (is_perfect && dense(OUTER) > dense(INNER)).then_some(Box::new(move |function: &mut Function| {
        let (counts, outer) = nest.prepare(function, site);
        let (above, top) = (code::body(function, outer.header), code::after_phis(function, nest.inner.header));
        let slow = counted::recount(function, &outer, counts[INNER]);
        let fast = counted::recount(function, &nest.inner, counts[OUTER]);
        derive(function, &outer, &nest.counters, fast, top);
        above.into_iter().for_each(|value| function.move_before(value, top));
        derive(function, &nest.inner, &inner_counters, slow, top);
    }))
}

/// Computes a loop's counters from the number of an iteration, just before `next`.
fn derive(function: &mut Function, shape: &LoopShape, counters: &[(Value, i64)], iteration: Value, next: Value) {
    for &(phi, step) in counters {
        let (start, _) = shape.start_and_next(function, phi);
        let value = counted::advance(&mut Builder::before(function, next), start, step, iteration);
        function.replace(phi, value);
    }
}
