//! Scalar replacement of aggregates: turns stack slots into SSA values.
//!
//! A slot qualifies when its address only ever feeds plain accesses at constant offsets, so that those are all that
//! can see it. It is cut wherever an access begins or ends, and each piece becomes a variable. An access that spans
//! several pieces is split, or put together from them. Phis are made only where some load needs one.
//!
//! [`slots`] finds the accesses, [`pieces`] cuts, and [`rename`] builds SSA form. Before that, [`choices`] may
//! have to turn accesses through a pointer with several [`targets`] into direct ones.

mod choices;
mod pieces;
mod rename;
mod slots;
mod targets;

use raddle_analysis::{Cfg, Dominators, Frontiers};
use raddle_base::Result;
use raddle_ir::{Function, Opcode, OpcodeSet, Value};

use crate::manager::pass::Context;
pub use rename::Graph;

/// A slot whose address was kept in another qualifies once that one is gone. Each round frees one such level.
const MAX_ROUNDS: usize = 8;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let (max_size, max_elements) = (context.option("max-size"), context.option("max-elements"));
    for round in 0..MAX_ROUNDS {
        let (cfg, dominators) = (context.analysis::<Cfg>(function), context.analysis::<Dominators>(function));
        let slots = function.view(&const { OpcodeSet::of(&[Opcode::Alloca]) });
        let survey = slots::survey(function, slots.iter(), &dominators, max_size);
        let qualifies = !survey.pointers.is_empty();
        if qualifies {
            let frontiers = context.analysis::<Frontiers>(function);
            dissolve(function, &survey, &Graph { cfg: &cfg, dominators: &dominators, frontiers: &frontiers });
        }
        let may_choose = survey.has_choice || survey.fewest_elements.is_some_and(|elements| elements <= max_elements);
        let goes_on =
            survey.frees_more || may_choose && choices::resolve(function, context.symbols, &dominators, max_elements);
        if function.block_count() != cfg.block_count() {
            context.control_flow_changed();
        }
        if !goes_on {
            return Ok(round > 0 || qualifies);
        }
    }
    Ok(true)
}

/// Turns just these slots into SSA values. They all qualify.
pub fn promote(function: &mut Function, slots: &[Value], graph: &Graph) {
    let left =
        |function: &Function| Vec::from_iter(slots.iter().copied().filter(|&slot| function.block_of(slot).is_some()));
    let next = |function: &Function| slots::survey(function, left(function).into_iter(), graph.dominators, u32::MAX);
    while let Some(survey) = Some(next(function)).filter(|survey| !survey.pointers.is_empty()) {
        dissolve(function, &survey, graph);
    }
}

fn dissolve(function: &mut Function, survey: &slots::Survey, graph: &Graph) {
    rename::rename(function, &survey.touches, &pieces::Pieces::new(survey), graph);
    survey.pointers.iter().for_each(|&pointer| function.remove(pointer));
}
