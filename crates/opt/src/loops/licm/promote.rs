//! Keeps a piece of memory in a register while a loop runs: it is loaded before the loop, and stored after it.
//!
//! Its address must be invariant, and nothing in the loop may touch it but plain loads and stores of just that piece.
//! A store on a path that had none could race with another thread's, so the stores leave the loop only if one of them is
//! certain to run. Otherwise they stay, and only the loads go. Nor is private memory stored back on such a path: that would
//! read what may be unwritten, which the simulator reports.

use raddle_analysis::{Aliases, Forest, Loop};
use raddle_ir::{Access, Block, Builder, Flags, Function, Opcode, OpcodeSet, Origin, Type, Value};

use super::Survey;
use crate::control::edges::join_edges;
use crate::loops::simplify::join_back_edges;
use crate::manager::pass::Context;
use crate::memory::spans::{ACCESS, Budget, Extent, Operation};
use crate::ssa::{Variable, Variables};

/// Each exit gets a store of its own.
const MAX_EXITS: usize = 8;

/// A piece of memory that one loop keeps in a register.
struct Promotion {
    /// The pointer, as one that is defined outside the loop and an offset.
    place: (Value, i64),
    ty: Type,
    access: Access,
    origin: Origin,
    accesses: Vec<Value>,
    needs_first_value: bool,
    sinks_stores: bool,
}

/// What is done on an edge. Stores sort first, since an edge may leave one loop and enter another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Transfer {
    Store,
    Load,
}

/// Whether some loop stores to an invariant address.
pub fn has_candidates(function: &Function, forest: &Forest) -> bool {
    function.view(&const { OpcodeSet::of(&[Opcode::Store]) }).iter().any(|store| {
        let this = function.block_of(store).and_then(|block| forest.loops.around(block));
        this.is_some_and(|this| invariant_place(function, forest, this, store).is_some())
    })
}

pub fn run(function: &mut Function, context: &mut Context, forest: &Forest) -> bool {
    let aliases = context.aliases(function).across_iterations();
    let mut planner = Planner { function, aliases, survey: Survey::new(function, forest), budget: Budget::FULL };
    let (mut promotions, mut transfers) = (Vec::new(), Vec::new());
    for shape in forest.loops.inner_first().rev().filter_map(|this| forest.shape(function, this)) {
        if !(1..=MAX_EXITS).contains(&shape.exits.len()) {
            continue;
        }
        for place in planner.survey.operations(shape.id) {
            let store = planner.survey.listing.operations[place];
            if let Some(promotion) = planner.plan(shape.id, store) {
                let entry = promotion.needs_first_value.then_some(((shape.entry, shape.header), Transfer::Load));
                let exits = shape.exits.iter().filter(|_| promotion.sinks_stores).map(|&edge| (edge, Transfer::Store));
                transfers.extend(exits.chain(entry).map(|(edge, transfer)| (edge, transfer, promotions.len())));
                promotions.push(promotion);
            }
        }
    }
    transfers.sort_unstable();
    let mut variables = Variables::default();
    let registers = Vec::from_iter(promotions.iter().map(|promotion| variables.declare(function, promotion.ty)));
    for transfers in transfers.chunk_by(|a, b| a.0 == b.0) {
        let next = place_on(function, forest, transfers[0].0);
        transfers
            .iter()
            .for_each(|&(_, transfer, index)| promotions[index].transfer(function, registers[index], transfer, next));
    }
    promotions.iter().zip(registers).for_each(|(promotion, register)| promotion.rewrite(function, register));
    variables.finish(function);
    !promotions.is_empty()
}

fn invariant_place(function: &Function, forest: &Forest, this: Loop, store: Value) -> Option<(Value, i64)> {
    Some(function.base_and_offset(function.operand(store, 0)))
        .filter(|&(base, _)| forest.is_invariant(function, this, base))
}

struct Planner<'a> {
    function: &'a Function,
    aliases: Aliases<'a>,
    survey: Survey<'a>,
    budget: Budget,
}

impl Planner<'_> {
    /// Promotes what `store` writes, if it can. The accesses that will go are taken out of the survey.
    fn plan(&mut self, this: Loop, store: Operation) -> Option<Promotion> {
        let function = self.function;
        let mut extent = store.target(function).filter(|_| function.opcode(store.value) == Opcode::Store)?;
        let place = invariant_place(function, self.survey.forest, this, store.value)?;
        let ty = Some(function.ty(function.operand(store.value, 1))).filter(|&ty| Variables::can_hold(ty))?;
        let places = self.members(this, &mut extent, ty)?;
        let accesses = Vec::from_iter(places.iter().map(|&place| self.survey.listing.operations[place].value));

        let is_load = |value: Value| function.opcode(value) == Opcode::Load;
        let always = |value: Value| self.survey.always_runs(function, this, value);
        let always_stores = accesses.iter().any(|&value| !is_load(value) && always(value));
        let has_loads = accesses.iter().any(|&value| is_load(value));
        let sinks_stores = always_stores && !self.survey.loops[this].has_stop;
        let hoists_loads = has_loads && accesses.iter().any(|&value| always(value));
        if !sinks_stores && !hoists_loads {
            return None;
        }
        for (place, _) in places.into_iter().zip(&accesses).filter(|&(_, &value)| sinks_stores || is_load(value)) {
            self.survey.listing.operations[place] = Operation::GONE;
        }
        let (access, origin) = (extent.location.access.without_tag(), function.origin(store.value));
        Some(Promotion { place, ty, access, origin, accesses, needs_first_value: has_loads, sinks_stores })
    }

    /// The places of the loop's loads and stores of just `extent`, if nothing else there may touch it.
    fn members(&mut self, this: Loop, extent: &mut Extent, ty: Type) -> Option<Vec<usize>> {
        let (function, span) = (self.function, extent.span);
        let (range, operations) = (self.survey.operations(this), &self.survey.listing.operations);
        let is_member = |operation: &Operation| {
            operation.reads.or(operation.writes) == Some(span)
                && match function.opcode(operation.value) {
                    Opcode::Load => function.ty(operation.value) == ty,
                    opcode => opcode == Opcode::Store && function.ty(function.operand(operation.value, 1)) == ty,
                }
        };
        self.budget.renew();
        let mut members = Vec::new();
        for place in range.clone() {
            if !self.budget.step() {
                return None;
            }
            if is_member(&operations[place]) {
                extent.location.access = extent.location.access.common(function.inst(operations[place].value).access());
                members.push(place);
            }
        }
        let interferes = |other: &Operation| !is_member(other) && other.may(ACCESS, extent, function, &self.aliases);
        (!operations[range].iter().any(interferes)).then_some(members)
    }
}

/// The instruction before which code runs on just this edge.
fn place_on(function: &mut Function, forest: &Forest, (from, to): (Block, Block)) -> Value {
    if function.successors(from).len() == 1 {
        return function.terminator(from);
    }
    let block = match forest.loops.headed_by(to).filter(|&outer| forest.loops.contains(outer, from)) {
        Some(outer) => join_back_edges(function, forest, outer, &[from]),
        None if forest.cfg.predecessors(to).len() > 1 => join_edges(function, &[from], to),
        None => to,
    };
    crate::code::after_phis(function, block)
}

impl Promotion {
    fn transfer(&self, function: &mut Function, register: Variable, transfer: Transfer, next: Value) {
        let stored = (transfer == Transfer::Store).then(|| register.read(function, next));
        let mut builder = Builder::before(function, next);
        builder.origin = self.origin;
        let base = builder.resolve(self.place.0);
        let pointer = builder.offset(base, self.place.1, Flags::NONE);
        match stored {
            Some(value) => _ = builder.store(pointer, value, self.access),
            None => {
                let value = builder.load(self.ty, pointer, self.access);
                register.write(function, value, next);
            }
        }
    }

    fn rewrite(&self, function: &mut Function, register: Variable) {
        for &access in &self.accesses {
            if function.opcode(access) == Opcode::Load {
                let value = register.read(function, access);
                function.replace(access, value);
            } else {
                register.write(function, function.operand(access, 1), access);
                if self.sinks_stores {
                    function.remove(access);
                }
            }
        }
    }
}
