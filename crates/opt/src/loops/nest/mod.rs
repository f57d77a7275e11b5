//! Two counted loops, one within the other, whose iterations form a rectangle and may run in another order.
//!
//! The inner loop is one block, with one above it and one below. Two accesses of which one writes must never meet, or have
//! the same address in each iteration. That address then repeats only along one of the loops, whose order is kept, provided
//! that its rows do not overlap. Where the bounds are not constants, that is tested before the nest.

pub mod interchange;
pub mod jam;

use raddle_analysis::{Dependence, Evolution, Linear, LoopShape, Recurrence};
use raddle_ir::{Block, Builder, Function, IntPredicate, Opcode, Type, Value};

use super::counted;
use super::one_by_one::Site;
use crate::code;

const MAX_VALUES: usize = 200;
const OUTER: usize = 0;
const INNER: usize = 1;

struct Nest<'a> {
    inner: LoopShape,
    /// That of the outer loop. All sums here are its own, and invariant.
    evolution: Evolution<'a>,
    /// How often each loop takes its back edge.
    counts: [(Linear, Type); 2],
    /// The outer loop's phis, with their steps.
    counters: Vec<(Value, i64)>,
    grids: Vec<Grid>,
    /// Those whose rows may overlap, each with the loop that walks along a row.
    doubts: Vec<(usize, usize)>,
}

/// An access whose address moves evenly with both loops.
struct Grid {
    access: Value,
    first: Recurrence,
    steps: [Linear; 2],
    size: i64,
}

impl<'a> Nest<'a> {
    fn of(function: &Function, site: &'a Site<'a>) -> Option<Self> {
        let (forest, shape) = (site.forest, site.shape);
        let &[top, middle, bottom] = &shape.blocks[..] else { return None };
        let inner = forest.shape(function, forest.loops.headed_by(middle)?)?;
        let is_simple =
            function.successors(top) == [middle] && inner.exits[..] == [(middle, bottom)] && shape.exits.len() == 1;
        (is_simple && shape.insts(function).nth(MAX_VALUES).is_none() && site.results(function).is_empty())
            .then_some(())?;
        let (mut evolution, mut within) = (Evolution::new(forest, shape), Evolution::new(forest, &inner));
        let (count, ty) = within.exit_counts(function).pop()?.exact?;
        let count = evolution.of_inner(function, None, &count, ty).filter(Recurrence::is_invariant)?.start;
        let counts = [evolution.exit_counts(function).pop()?.exact?, (count, ty)];
        let accesses = shape.insts(function).filter(|&value| !code::only_computes(function, value));
        let grids = accesses
            .map(|access| Grid::of(function, &mut evolution, &mut within, middle, access))
            .collect::<Option<_>>()?;
        let counters = counted::counters(function, &mut evolution, shape)?;
        let mut nest = Self { inner: inner.clone(), evolution, counts, counters, grids, doubts: Vec::new() };
        for store in (0..nest.grids.len())
            .filter(|&index| function.opcode(nest.grids[index].access) == Opcode::Store)
            .collect::<Vec<_>>()
        {
            nest.admit(function, site, store)?;
        }
        Some(nest)
    }

    /// Fails if a store forbids another order.
    fn admit(&mut self, function: &Function, site: &Site, store: usize) -> Option<()> {
        let own = &self.grids[store];
        let mut rivals =
            self.grids.iter().filter(|it| !Dependence::is_impossible(function, site.aliases, [own.access, it.access]));
        rivals.all(|it| (&it.first, &it.steps, it.size) == (&own.first, &own.steps, own.size)).then_some(())?;
        let sizes = own.steps.each_ref().map(|step| step.as_constant().map(i64::unsigned_abs));
        let along = [OUTER, INNER]
            .into_iter()
            .filter(|&it| sizes[it].is_some_and(|step| step >= own.size as u64))
            .min_by_key(|&it| sizes[it])?;
        let trips = self.counts[along].0.as_constant().map(|count| (count as u128 & self.counts[along].1.mask()) + 1);
        match (sizes[1 - along], trips) {
            (Some(0), _) => Some(()),
            (Some(row), Some(trips)) => (u128::from(row) >= trips * u128::from(sizes[along]?)).then_some(()),
            _ => {
                self.doubts.push((store, along));
                Some(())
            }
        }
    }

    /// Builds the counts as `i64`s, and a second version of the nest if rows may overlap. Gives the shape of the first.
    fn prepare(&self, function: &mut Function, site: &Site) -> ([Value; 2], LoopShape) {
        let builder = &mut Builder::before(function, function.terminator(site.shape.entry));
        let counts = self.counts.each_ref().map(|(sum, ty)| {
            let count = self.evolution.expand(builder, sum, *ty);
            builder.resize(Opcode::ZExt, count, Type::I64)
        });
        let mut are_apart = builder.boolean(true);
        for &(grid, along) in &self.doubts {
            let steps = &self.grids[grid].steps;
            let (row, step) =
                (self.evolution.expand(builder, &steps[1 - along], Type::I64), steps[along].constant.abs());
            let (row, first) = (builder.unary(Opcode::Abs, row), builder.int(Type::I64, step));
            let span = counted::advance(builder, first, step, counts[along]);
            let fits = builder.icmp(IntPredicate::Uge, row, span);
            are_apart = builder.binary(Opcode::And, are_apart, fits);
        }
        (counts, site.guard(function, are_apart))
    }
}

impl Grid {
    fn of(
        function: &Function,
        outer: &mut Evolution,
        inner: &mut Evolution,
        middle: Block,
        access: Value,
    ) -> Option<Self> {
        let inst = function.inst(access);
        (matches!(inst.opcode, Opcode::Load | Opcode::Store) && inst.access().is_plain()).then_some(())?;
        let size = function.ty(if inst.opcode == Opcode::Store { inst.args[1] } else { access }).store_size().into();
        let (first, step) = match function.block_of(access) == Some(middle) {
            true => {
                let Recurrence { base, start, step } = inner.recurrence(function, inst.args[0])?;
                let step = outer.of_inner(function, None, &step, Type::I64).filter(Recurrence::is_invariant)?.start;
                (outer.of_inner(function, base, &start, Type::I64)?, step)
            }
            false => (outer.recurrence(function, inst.args[0])?, Linear::default()),
        };
        (function.ty(inst.args[0]).bits() == 64).then(|| Self {
            access,
            steps: [first.step.clone(), step],
            first,
            size,
        })
    }

    /// Whether a loop takes it no further than to the next element.
    fn is_dense(&self, along: usize) -> bool {
        self.steps[along].as_constant().is_some_and(|step| step.unsigned_abs() <= self.size as u64)
    }
}
