//! Rolls up a loop that was unrolled in the source.
//!
//! ```text
//! for (i = 0; i < n; i += 2) { a[i] = b[i] * k; a[i + 1] = b[i + 1] * k; }    =>    for (...; i++) a[i] = b[i] * k;
//! ```
//!
//! Its accesses must fall into equal runs, each of which does what the first would do a fraction of an iteration later. So
//! the same accesses are made in the same order.

use raddle_analysis::{Recurrence, Stream};
use raddle_base::Result;
use raddle_ir::{Builder, Function, Opcode, Properties, Shape, Value};

use super::counted::{self, Counted};
use super::one_by_one::{self, Edit, Site};
use crate::code;
use crate::manager::pass::Context;

const MAX_FACTOR: usize = 16;
/// How many pairs of values may be compared.
const BUDGET: u32 = 4096;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    one_by_one::run(function, context, "this loop is rolled up", look)
}

struct Matcher<'m, 'a> {
    function: &'m Function,
    site: &'m Site<'a>,
    this: &'m mut Counted<'a>,
    factor: usize,
    /// The operands in the first run that move evenly: each user, the operand's index, and its recurrence.
    moving: Vec<(Value, usize, Recurrence)>,
    budget: u32,
}

fn look<'a>(function: &Function, site: &'a Site<'a>) -> Option<Edit<'a>> {
    let mut this =
        Counted::straight(function, site.forest, site.shape).filter(|it| it.streams.iter().any(|it| it.writes))?;
    counted::counters(function, &mut this.evolution, site.shape).filter(|_| site.results(function).is_empty())?;
    let count = this.streams.len();
    let (factor, moving) =
        (2..=MAX_FACTOR).rev().filter(|&factor| count.is_multiple_of(factor)).find_map(|factor| {
            let mut matcher = Matcher { function, site, this: &mut this, factor, moving: Vec::new(), budget: BUDGET };
            (count / factor..count).all(|index| matcher.repeats(index)).then_some((factor, matcher.moving))
        })?;
    Some(Box::new(move |function| roll(function, &this, factor, &moving)))
}

impl Matcher<'_, '_> {
    /// Whether an access does what its counterpart in the first run does.
    fn repeats(&mut self, index: usize) -> bool {
        let length = self.this.streams.len() / self.factor;
        let [first, own]: [&Stream; 2] = [index % length, index].map(|index| &self.this.streams[index]);
        let (pair, run, writes) = ([first.access, own.access], index / length, own.writes);
        (first.writes, first.size) == (own.writes, own.size)
            && first.step != 0
            && (0..=usize::from(writes)).all(|operand| self.operands_agree(pair, operand, run))
    }

    fn operands_agree(&mut self, users: [Value; 2], index: usize, run: usize) -> bool {
        let (function, length) = (self.function, self.this.streams.len() / self.factor);
        let pair @ [first, own] = users.map(|user| function.operand(user, index));
        let [a, b] = pair.map(|value| function.inst(value));
        self.budget = self.budget.saturating_sub(1);
        if self.budget == 0 || a.ty != b.ty || self.site.is_invariant(function, first) {
            return self.budget > 0 && first == own;
        }
        if let [Some(early), Some(late)] = pair.map(|value| self.this.evolution.recurrence(function, value)) {
            let part = early
                .step
                .as_constant()
                .filter(|step| step % self.factor as i64 == 0)
                .map(|step| step / self.factor as i64);
            let start = part.map(|part| early.start.plus(&raddle_analysis::Linear::constant(part), run as i64));
            let agrees = start.is_some_and(|start| late == Recurrence { start, ..early.clone() });
            self.moving.extend((run == 1).then_some((users[0], index, early)));
            return agrees;
        }
        match pair.map(|value| self.this.streams.iter().position(|stream| stream.access == value)) {
            [Some(early), Some(late)] => early < length && late == early + run * length,
            _ => {
                let is_same = (a.opcode, a.flags, &a.args[a.opcode.arity()..])
                    == (b.opcode, b.flags, &b.args[b.opcode.arity()..]);
                let is_plain = a.opcode.is(Properties::PURE) && a.opcode.shape() != Shape::List;
                is_same && is_plain && (0..a.opcode.arity()).all(|operand| self.operands_agree(pair, operand, run))
            }
        }
    }
}

fn roll(function: &mut Function, this: &Counted, factor: usize, moving: &[(Value, usize, Recurrence)]) {
    let builder = &mut Builder::before(function, function.terminator(this.shape.entry));
    let (rounds, within_last) = (this.back_edges(builder), builder.int(raddle_ir::Type::I64, factor as i64 - 1));
    let back_edges = counted::advance(builder, within_last, factor as i64, rounds);
    let starts = Vec::from_iter(moving.iter().map(|(user, index, recurrence)| {
        let ty = builder.ty(builder.operand(*user, *index));
        this.evolution.expand_from(builder, recurrence.base, &recurrence.start, ty)
    }));
    let counter = counted::recount(function, this.shape, back_edges);
    let builder = &mut Builder::before(function, code::after_phis(function, this.shape.header));
    for ((user, index, recurrence), start) in moving.iter().zip(starts) {
        let value = counted::advance(builder, start, recurrence.step.constant / factor as i64, counter);
        builder.set_operand(*user, *index, value);
    }
    let (first, rest) = this.streams.split_at(this.streams.len() / factor);
    for (kept, repeat) in first.iter().cycle().zip(rest) {
        function
            .set_access(kept.access, function.inst(kept.access).access().common(function.inst(repeat.access).access()));
        if function.opcode(repeat.access) == Opcode::Store {
            function.remove(repeat.access);
        }
    }
}
