//! Runs two iterations of an outer loop side by side, so that they share what the inner loop loads.
//!
//! ```text
//! for (i...) for (j...) y[i] += a[i][j] * x[j];    =>    for (i...; i += 2) for (j...) { y[i] += ...; y[i + 1] += ...; }
//! ```
//!
//! Each of the three blocks gets a copy of its code at its end. If the trip count is odd, the first iteration runs alone.

use raddle_analysis::LoopShape;
use raddle_base::Result;
use raddle_ir::{Builder, Function, Opcode, Type, Value};
use rustc_hash::FxHashMap;

use super::{Nest, OUTER};
use crate::code;
use crate::loops::copy::{Carried, Copier, Edge};
use crate::loops::counted;
use crate::loops::one_by_one::{self, Edit, Site};
use crate::manager::pass::Context;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    one_by_one::run(function, context, "this loop is unrolled by 2, within the loop that it holds", look)
}

fn look<'a>(function: &Function, site: &'a Site<'a>) -> Option<Edit<'a>> {
    let nest = Nest::of(function, site).filter(|nest| nest.counts[OUTER].0.as_constant() != Some(0))?;
    let is_shared = |grid: &super::Grid| {
        grid.steps[OUTER].as_constant() == Some(0) && function.block_of(grid.access) == Some(nest.inner.header)
    };
    nest.grids.iter().any(is_shared).then_some(())?;
    Some(Box::new(move |function| {
        let (counts, outer) = nest.prepare(function, site);
        peel_if_odd(function, site, &outer, counts[OUTER]);
        jam(function, &nest, &outer);
    }))
}

fn peel_if_odd(function: &mut Function, site: &Site, shape: &LoopShape, back_edges: Value) {
    let builder = &mut Builder::before(function, function.terminator(shape.entry));
    let (is_even, origin) = (builder.cast(Opcode::Trunc, back_edges, Type::I1), builder.origin);
    if builder.as_constant(is_even) == Some(1) {
        return;
    }
    let mut copier = Copier::new(function, site.forest);
    let (entry, starts) = copier.detach(shape);
    let ([alone, pairs], mut carried) = ([(); 2].map(|()| copier.builder.add_block()), starts.clone());
    copier.builder.go_to_end(shape.entry);
    copier.builder.origin = origin;
    copier.builder.branch(is_even, pairs, alone);
    let back = copier.iteration(shape, Edge { from: alone, ..entry }, &mut carried, |_| None);
    back.into_iter().for_each(|back| copier.lead(back, pairs));
    for (index, phi) in Carried::from_iter(function.phis(shape.header)).into_iter().enumerate() {
        let (start, (_, next)) =
            (function.add_phi(pairs, function.ty(phi), origin), shape.start_and_next(function, phi));
        let incoming = [(shape.entry, starts[index])].into_iter().chain(back.map(|back| (back.from, carried[index])));
        function.set_incoming(start, &Vec::from_iter(incoming));
        function.set_incoming(phi, &[(pairs, start), (shape.latch, next)]);
    }
    Builder::at_end(function, pairs, origin).jump(shape.header);
}

fn jam(function: &mut Function, nest: &Nest, outer: &LoopShape) {
    code::remove_single_phis(function, outer.latch);
    let inner = &nest.inner;
    let bodies = [outer.header, inner.header, outer.latch].map(|block| (block, code::body(function, block)));
    let builder = &mut Builder::before(function, function.terminator(outer.header));
    let (one, phis) = (builder.int(Type::I64, 1), Carried::from_iter(builder.phis(inner.header)));
    let mut copies =
        FxHashMap::from_iter(nest.counters.iter().map(|&(phi, step)| (phi, counted::advance(builder, phi, step, one))));
    for &phi in &phis {
        let (ty, origin) = (builder.ty(phi), builder.origin(phi));
        copies.insert(phi, builder.add_phi(inner.header, ty, origin));
    }
    for (block, body) in bodies {
        builder.go_before(builder.terminator(block));
        code::copy_all(builder, &body, &mut copies);
    }
    let copy_of = |value| copies.get(&value).copied().unwrap_or(value);
    for phi in phis {
        let incoming = Vec::from_iter(function.incoming(phi).map(|(from, value)| (from, copy_of(value))));
        function.set_incoming(copy_of(phi), &incoming);
    }
    for &(phi, _) in &nest.counters {
        let back = usize::from(function.targets(phi)[1] == outer.latch);
        function.set_operand(phi, back, copy_of(function.operand(phi, back)));
    }
    let branch = function.terminator(outer.latch);
    function.set_operand(branch, 0, copy_of(function.operand(branch, 0)));
}
