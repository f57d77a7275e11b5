//! Makes a loop's checks once, before it.
//!
//! ```text
//! for (i = 0; i < n; i++) { if (i >= length) fail(); ... }    =>    if (n <= length) for (...) { ... } else the original
//! ```
//!
//! A check is an exit that ends the program. If it can be counted, and another exit comes in an earlier iteration, it is
//! never taken. Threads might choose different versions, so a loop with a convergent operation is left alone.

use raddle_analysis::{Evolution, ExitCount};
use raddle_base::Result;
use raddle_ir::{Block, Builder, Effects, Function, IntPredicate, Opcode, Type, Value};

use super::one_by_one::{self, Edit, Site};
use crate::manager::pass::Context;

const MAX_VALUES: usize = 400;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    one_by_one::run(function, context, "this loop has a version without its checks", look)
}

fn look<'a>(function: &Function, site: &'a Site<'a>) -> Option<Edit<'a>> {
    let is_convergent = |value| site.is_gpu && function.effects(value).contains(Effects::CONVERGENT);
    if site.shape.insts(function).nth(MAX_VALUES).is_some() || site.shape.insts(function).any(is_convergent) {
        return None;
    }
    let mut evolution = Evolution::new(site.forest, site.shape);
    let exits = evolution.exit_counts(function).into_iter().filter(|exit| exit.exact.is_some());
    let (checks, ends): (Vec<_>, Vec<_>) = exits.partition(|exit| is_dead_end(function, exit.leave));
    let end = ends.into_iter().next().filter(|_| !checks.is_empty())?;
    Some(Box::new(move |function| {
        let builder = &mut Builder::before(function, function.terminator(site.shape.entry));
        let (last, mut all_pass) = (iteration(builder, &evolution, &end), builder.boolean(true));
        // The first iteration may fail a check before it would branch on poison.
        let last = builder.unary(Opcode::Freeze, last);
        for check in &checks {
            let fails_in = iteration(builder, &evolution, check);
            let passes = builder.icmp(IntPredicate::Ugt, fails_in, last);
            all_pass = builder.binary(Opcode::And, all_pass, passes);
        }
        site.guard(function, all_pass);
        for check in &checks {
            let stays = function.boolean(function.successors(check.from)[0] == check.stay);
            function.set_operand(function.terminator(check.from), 0, stays);
        }
    }))
}

/// It may lie behind the block that isolates the loop.
fn is_dead_end(function: &Function, block: Block) -> bool {
    let next = |&block: &Block| Some(function.successors(block)).filter(|all| all.len() == 1).map(|all| all[0]);
    std::iter::successors(Some(block), next)
        .take(4)
        .any(|it| function.opcode(function.terminator(it)) == Opcode::Unreachable)
}

fn iteration(builder: &mut Builder, evolution: &Evolution, exit: &ExitCount) -> Value {
    let (sum, ty) = exit.exact.as_ref().expect("it is counted");
    let count = evolution.expand(builder, sum, *ty);
    builder.resize(Opcode::ZExt, count, Type::I64)
}
