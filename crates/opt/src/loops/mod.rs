//! Passes on loops.

pub mod copy;
pub mod counted;
pub mod deletion;
pub mod distribute;
pub mod fusion;
pub mod idiom;
pub mod indvars;
pub mod lcssa;
pub mod licm;
pub mod load_elimination;
pub mod nest;
mod one_by_one;
pub mod predication;
pub mod reduce;
pub mod reroll;
pub mod rotate;
pub mod simplify;
pub mod sink;
pub mod unroll;
pub mod unswitch;
pub mod versioning;

use std::cell::OnceCell;

use raddle_analysis::{Forest, Uniformity};
use raddle_ir::{Block, Function};

use crate::manager::pass::Context;

/// Where threads go the same way. The analysis is made at the first question.
struct Threads<'a> {
    function: &'a Function,
    forest: &'a Forest,
    is_gpu: bool,
    is_kernel: bool,
    uniformity: OnceCell<Uniformity>,
}

impl<'a> Threads<'a> {
    fn new(function: &'a Function, forest: &'a Forest, context: &Context) -> Self {
        let is_kernel = context.symbol.function().is_some_and(|info| info.is_kernel);
        Self { function, forest, is_gpu: context.target.is_gpu(), is_kernel, uniformity: OnceCell::new() }
    }

    /// Whether all threads that get to the end of `block` together leave it by one edge.
    fn agree_at(&self, block: Block) -> bool {
        let analyze = || Uniformity::new(self.function, self.forest, self.is_kernel);
        !self.is_gpu || self.uniformity.get_or_init(analyze).is_uniform(self.function.terminator(block))
    }
}
