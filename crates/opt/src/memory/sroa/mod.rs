//! Scalar replacement of aggregates: turns stack slots into SSA values.
//!
//! A slot qualifies when its address only ever feeds plain accesses at constant offsets, so that those are all that
//! can see it. It is cut wherever an access begins or ends, and each piece becomes a variable. An access that spans
//! several pieces is split, or put together from them. Phis are made only where some load needs one.
//!
//! [`slots`] finds the accesses, [`pieces`] cuts, and [`rename`] builds SSA form.

mod pieces;
mod rename;
mod slots;

use raddle_analysis::{Cfg, Dominators, Frontiers};
use raddle_base::Result;
use raddle_ir::Function;

use crate::manager::pass::Context;

/// A slot whose address was kept in another qualifies once that one is gone. Each round frees one such level.
const MAX_ROUNDS: usize = 8;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let (cfg, dominators) = (context.analysis::<Cfg>(function), context.analysis::<Dominators>(function));
    for round in 0..MAX_ROUNDS {
        let Some(survey) = slots::survey(function, &dominators, context.option("max-size")) else {
            return Ok(round > 0);
        };
        let pieces = pieces::Pieces::new(&survey);
        let frontiers = context.analysis::<Frontiers>(function);
        rename::rename(
            function,
            &survey.touches,
            &pieces,
            &rename::Graph { cfg: &cfg, dominators: &dominators, frontiers: &frontiers },
        );
        survey.pointers.iter().for_each(|&pointer| function.remove(pointer));
        if !survey.frees_more {
            break;
        }
    }
    Ok(true)
}
