//! Splits a loop in two, so that what must run in order no longer holds up what could run in lanes.
//!
//! ```text
//! for (...) { a[i + 1] = a[i] * k; b[i] = c[i] + 1; }    =>    for (...) a[i + 1] = a[i] * k; for (...) b[i] = c[i] + 1;
//! ```
//!
//! The first loop gets the first stores, with all that they need. No access of it may depend on an earlier one of the second.

use raddle_analysis::{Dependence, Stream};
use raddle_base::Result;
use raddle_ir::{Builder, Function, Opcode, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::counted::Counted;
use super::one_by_one::{self, Edit, Site};
use crate::code;
use crate::control::edges::redirect;
use crate::manager::pass::Context;

const MAX_STORES: usize = 16;

type Slice = FxHashSet<Value>;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    one_by_one::run(function, context, "this loop is split in two", look)
}

fn look<'a>(function: &Function, site: &'a Site<'a>) -> Option<Edit<'a>> {
    let mut this = Counted::straight(function, site.forest, site.shape)?;
    let (block, results) = (site.shape.header, site.results(function));
    let carried =
        Vec::from_iter(function.phis(block).filter(|&phi| this.evolution.recurrence(function, phi).is_none()));
    let stores = Vec::from_iter(this.streams.iter().filter(|it| it.writes).map(|it| it.access));
    let streams =
        |slice: &Slice| Vec::from_iter(this.streams.iter().enumerate().filter(|it| slice.contains(&it.1.access)));
    let is_serial = |slice: &Slice| {
        let own = streams(slice);
        let leads_back = |earlier: &Stream, later: &Stream| {
            earlier.dependence(later, function, site.aliases) != Dependence::None
                && later.may_precede(earlier, 1, function, site.aliases)
        };
        carried.iter().any(|phi| slice.contains(phi))
            || own.iter().any(|a| own.iter().any(|b| a.0 < b.0 && leads_back(a.1, b.1)))
    };
    let first = (1..=stores.len().min(MAX_STORES)).find_map(|split| {
        let parts =
            [&stores[..split], &[&stores[split..], &results].concat()].map(|roots| slice(function, site, roots));
        let [first, second] = parts.each_ref().map(streams);
        let is_crossed = |&(late, later): &(usize, &Stream)| {
            first
                .iter()
                .any(|&(early, earlier)| later.may_precede(earlier, (late > early).into(), function, site.aliases))
        };
        let pays = !second.is_empty() && is_serial(&parts[0]) != is_serial(&parts[1]);
        (pays && !second.iter().any(is_crossed)).then(|| parts[0].clone())
    })?;
    Some(Box::new(move |function| split_off(function, site, &first)))
}

/// Some instructions of the loop, with its branch and all that those need.
fn slice(function: &Function, site: &Site, roots: &[Value]) -> Slice {
    let (mut pending, mut slice) = ([roots, &[function.terminator(site.shape.latch)]].concat(), Slice::default());
    while let Some(value) = pending.pop() {
        if !site.is_invariant(function, value) && slice.insert(value) {
            pending.extend(function.operands(value));
        }
    }
    slice
}

fn split_off(function: &mut Function, site: &Site, slice: &Slice) {
    let (shape, branch) = (site.shape, function.terminator(site.shape.latch));
    let (mut phis, mut body) = (Vec::from_iter(function.phis(shape.header)), code::body(function, shape.header));
    [&mut phis, &mut body].into_iter().for_each(|values| values.retain(|value| slice.contains(value)));
    let ([block, between], origin) = ([(); 2].map(|()| function.add_block()), function.origin(branch));
    let mut copies =
        FxHashMap::from_iter(phis.iter().map(|&phi| (phi, function.add_phi(block, function.ty(phi), origin))));
    let builder = &mut Builder::at_end(function, block, origin);
    code::copy_all(builder, &body, &mut copies);
    let copy_of = |value| copies.get(&value).copied().unwrap_or(value);
    for phi in phis {
        let (start, next) = shape.start_and_next(builder, phi);
        builder.set_incoming(copy_of(phi), &[(shape.entry, start), (block, copy_of(next))]);
    }
    let [if_true, if_false] =
        [0, 1].map(|side| if builder.targets(branch)[side] == shape.header { block } else { between });
    builder.origin = origin;
    let own = builder.branch(copy_of(builder.operand(branch, 0)), if_true, if_false);
    builder.inherit_loop_hints(own, branch);
    builder.go_to_end(between);
    builder.origin = builder.origin(builder.terminator(shape.entry));
    builder.jump(shape.header);
    redirect(function, shape.entry, shape.header, block);
    function.rename_predecessor(shape.header, shape.entry, between);
    body.retain(|&value| function.opcode(value) == Opcode::Store);
    body.into_iter().for_each(|store| function.remove(store));
}
