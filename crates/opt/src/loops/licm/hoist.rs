//! Moves what is the same in each iteration to the preheader of the outermost loop that it can leave.
//!
//! An instruction may leave a loop when its operands are defined outside, it has no effect, and nothing in the loop may
//! write what it reads. If it can fault, it must also be certain to run once the loop is entered.

use std::cell::OnceCell;

use raddle_analysis::{Aliases, Forest, Loop, MemoryLocation, Pressure};
use raddle_base::{Table, View};
use raddle_ir::{Effects, Function, Opcode, OpcodeSet, Properties, Value};

use super::{Survey, is_always_readable};
use crate::control::edges::join_edges;
use crate::manager::pass::Context;
use crate::memory::spans::{Budget, Extent, Operation};

/// Leaving more loops at once would save next to nothing.
const MAX_LEVELS: usize = 8;

pub fn run(function: &mut Function, context: &mut Context, forest: &Forest) -> bool {
    let mut planner = Planner {
        function,
        context,
        forest,
        memory: OnceCell::new(),
        budget: Budget::FULL,
        leaves: Table::filled(function.value_count(), Loop::NONE),
    };
    let (mut invariant, mut wanted) = (Vec::new(), View::empty(function.value_count()));
    for &block in forest.cfg.order() {
        let Some(this) = forest.loops.around(block) else { continue };
        for value in function.insts(block) {
            if let Some(outermost) = planner.outermost(value, this) {
                planner.leaves[value] = outermost;
                invariant.push(value);
            }
            let stays_an_access =
                planner.leaves[value] == Loop::NONE && matches!(function.opcode(value), Opcode::Load | Opcode::Store);
            function.operands(value).skip(stays_an_access.into()).for_each(|operand| _ = wanted.insert(operand));
        }
    }
    // An access adds a constant to its address for free, while each hoisted sum would hold registers of its own.
    invariant.retain(|&value| wanted.contains(value) || function.base_and_offset(value).0 == value);

    let leaves = planner.leaves;
    let room = context.option("registers") * context.target.register_bits();
    spare_registers(function, forest, &mut invariant, &leaves, room);
    let mut ends = Table::filled(forest.loops.inner_first().len(), Value::NONE);
    for &value in &invariant {
        let this = leaves[value];
        if ends[this] == Value::NONE {
            let (entry, _) = forest.entry_and_latch(this).expect("each loop has one entry and one latch");
            let is_preheader = function.successors(entry).len() == 1;
            let preheader =
                if is_preheader { entry } else { join_edges(function, &[entry], forest.loops.header(this)) };
            ends[this] = function.terminator(preheader);
        }
        function.move_before(value, ends[this]);
    }
    !invariant.is_empty()
}

/// What a loop still uses of its invariants holds registers throughout. Where those are more bits than `room`, cheap
/// arithmetic stays: computing it again is better than spilling it.
fn spare_registers(
    function: &Function,
    forest: &Forest,
    invariant: &mut Vec<Value>,
    leaves: &Table<Value, Loop>,
    room: u32,
) {
    if invariant.iter().map(|&value| Pressure::weight(function, value)).sum::<u32>() <= room {
        return;
    }
    let mut unseen = View::from_iter(invariant.iter().copied());
    let staying = Vec::from_iter(function.view(&OpcodeSet::PLACED).iter().filter(|&value| !unseen.contains(value)));
    let mut held = Table::filled(forest.loops.inner_first().len(), 0);
    for operand in staying.into_iter().flat_map(|user| function.operands(user)) {
        if unseen.contains(operand) {
            unseen.remove(operand);
            held[leaves[operand]] += Pressure::weight(function, operand);
        }
    }
    let mut moves = View::empty(function.value_count());
    for &value in invariant.iter().rev() {
        let is_cheap = function.opcode(value).is(Properties::PURE) && function.opcode(value).cost() <= 1;
        if moves.contains(value) || !is_cheap || held[leaves[value]] <= room {
            function.operands(value).chain([value]).for_each(|needed| _ = moves.insert(needed));
        }
    }
    invariant.retain(|&value| moves.contains(value));
}

struct Planner<'a, 'c> {
    function: &'a Function,
    context: &'a mut Context<'c>,
    forest: &'a Forest,
    /// Made when the first instruction needs it.
    memory: OnceCell<Memory<'a, 'c>>,
    budget: Budget,
    /// For each instruction that can move, the outermost loop that it leaves.
    leaves: Table<Value, Loop>,
}

struct Memory<'a, 'c> {
    survey: Survey<'a>,
    aliases: Aliases<'c>,
    /// The places in the survey of the operations that may write.
    writers: Vec<usize>,
}

impl Planner<'_, '_> {
    fn outermost(&mut self, value: Value, own: Loop) -> Option<Loop> {
        let (function, loops) = (self.function, &*self.forest.loops);
        let effects = function.effects(value);
        if function.opcode(value) == Opcode::Phi || effects.without(Effects::READS | Effects::TRAPS) != Effects::NONE {
            return None;
        }
        let mut left = None;
        for this in std::iter::successors(Some(own), |&this| loops.parent(this)).take(MAX_LEVELS) {
            let is_outside = |operand: Value| match self.leaves[operand].some() {
                Some(left) => left == this || !loops.contains(this, loops.header(left)),
                None => self.forest.is_invariant(function, this, operand),
            };
            if !function.operands(value).all(is_outside)
                || !is_harmless(function, value) && !self.may_leave(value, this, left)
            {
                break;
            }
            left = Some(this);
        }
        left
    }

    /// Whether an instruction that reads or may fault can leave `this`, once it has left `inner`.
    fn may_leave(&mut self, value: Value, this: Loop, inner: Option<Loop>) -> bool {
        let (function, forest) = (self.function, self.forest);
        self.memory.get_or_init(|| {
            let survey = Survey::new(function, forest);
            let operations = survey.listing.operations.iter().enumerate();
            let writers =
                operations.filter(|(_, each)| each.effects.contains(Effects::WRITES)).map(|each| each.0).collect();
            Memory { survey, aliases: self.context.aliases(function).across_iterations(), writers }
        });
        let Memory { survey, aliases, writers } = self.memory.get_mut().expect("it was just made");
        let location = MemoryLocation::read_by(function, value);
        let is_reached = survey.always_runs(function, this, value)
            || inner.is_some_and(|inner| survey.always_reaches(this, forest.loops.header(inner)));
        if !is_reached
            && !location.is_some_and(|location| is_always_readable(function, self.context.symbols, &location))
        {
            return false;
        }
        let range = survey.operations(this);
        let [start, end] = [range.start, range.end].map(|bound| writers.partition_point(|&place| place < bound));
        if start == end || !function.effects(value).contains(Effects::READS) {
            return true;
        }
        let Some(location) = location else { return false };
        let Some(span) = survey.listing.streams.span(function, &location) else { return false };
        let clobbers = |writer: &Operation| writer.may(Effects::WRITES, &Extent { span, location }, function, aliases);
        self.budget.renew();
        aliases.is_constant(function, &location)
            || writers[start..end]
                .iter()
                .all(|&place| self.budget.step() && !clobbers(&survey.listing.operations[place]))
    }
}

/// Whether it may run anywhere that its operands are known.
fn is_harmless(function: &Function, value: Value) -> bool {
    match function.opcode(value) {
        Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem => {
            function.as_signed(function.operand(value, 1)).is_some_and(|divisor| !matches!(divisor, -1 | 0))
        }
        _ => function.effects(value) == Effects::NONE,
    }
}
