//! Joins a loop with the one just after it, if they run equally often.
//!
//! ```text
//! for (...) a[i] = b[i] + 1; for (...) c[i] = a[i] * 2;    =>    for (...) { a[i] = b[i] + 1; c[i] = a[i] * 2; }
//! ```
//!
//! The second may use no result of the first, and no iteration of it may touch what a later one of the first does.

use raddle_analysis::LoopShape;
use raddle_base::Result;
use raddle_ir::{Block, Builder, Function, Opcode};

use super::counted::Counted;
use super::one_by_one::{self, Edit, Site};
use crate::code;
use crate::manager::pass::Context;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    // The joined loop has the second one's header, and may have had its turn.
    let mut rounds = 0;
    while rounds < MAX_ROUNDS && one_by_one::run(function, context, "this loop is joined with the next", look)? {
        rounds += 1;
    }
    Ok(rounds > 0)
}

const MAX_ROUNDS: usize = 4;

fn look<'a>(function: &Function, site: &'a Site<'a>) -> Option<Edit<'a>> {
    let (forest, first) = (site.forest, Counted::straight(function, site.forest, site.shape)?);
    let exit = site.shape.exits[0].1;
    let between = Some(exit).filter(|&exit| forest.loops.headed_by(exit).is_none());
    let header = match between.map(|between| (forest.cfg.predecessors(between), function.successors(between))) {
        None => exit,
        Some((&[_], &[next])) => next,
        Some(_) => return None,
    };
    let shape = forest.shape(function, forest.loops.headed_by(header)?).filter(|it| it.blocks.len() == 1)?;
    let second = first.beside(function, &shape).ok().filter(|second| second.count == first.count)?;
    let is_result = |value| {
        function.block_of(value).is_some_and(|block| {
            block == site.shape.header || (Some(block) == between && function.opcode(value) == Opcode::Phi)
        })
    };
    let waiting = between.map_or(Vec::new(), |between| code::body(function, between));
    let is_free = |&value: &_| !function.operands(value).any(is_result);
    let is_crossed = |later: &raddle_analysis::Stream| {
        first.streams.iter().any(|earlier| later.may_precede(earlier, 1, function, site.aliases))
    };
    let is_legal = waiting.iter().all(|it| is_free(it) && code::only_computes(function, *it))
        && function.insts(header).all(|it| is_free(&it))
        && !second.streams.iter().any(is_crossed);
    is_legal.then_some(Box::new(move |function: &mut Function| join(function, site.shape, header)))
}

/// Moves the first loop's code to the top of the second, which its exit block leads to.
fn join(function: &mut Function, first: &LoopShape, second: Block) {
    let (between, top) = (first.exits[0].1, code::after_phis(function, second));
    code::remove_single_phis(function, between);
    code::body(function, first.header).into_iter().for_each(|value| function.move_before(value, top));
    for phi in Vec::from_iter(function.phis(first.header)) {
        let (start, next) = first.start_and_next(function, phi);
        function.move_before(phi, function.first(second).expect("it has its branch"));
        function.set_incoming(phi, &[(between, start), (second, next)]);
    }
    let branch = function.terminator(first.header);
    Builder::before(function, branch).jump(between);
    function.remove(branch);
}
