//! Drives the passes that rebuild one loop at a time, and gives them a second version of a loop to fall back on.
//!
//! Such a pass is a function that looks at a loop and may give an [`Edit`]. The edit that is made comes of a second look,
//! once the loop is isolated and closed. It may leave dead values and unreachable blocks.

use std::rc::Rc;

use raddle_analysis::{Aliases, Forest, LoopShape, Uses};
use raddle_base::Result;
use raddle_ir::{Block, Function, Opcode, Value};

use super::copy::{Copier, Edge};
use super::{lcssa, simplify};
use crate::control::remove_unreachable;
use crate::manager::pass::Context;
use crate::scalar::dce;

/// Each edit costs a new analysis of the function.
const MAX_EDITS: usize = 64;

/// A loop, and what is known around it.
pub struct Site<'a> {
    pub forest: &'a Forest,
    pub shape: &'a LoopShape,
    pub aliases: &'a Aliases<'a>,
    pub is_gpu: bool,
    uses: &'a Uses,
}

pub type Edit<'a> = Box<dyn FnOnce(&mut Function) + 'a>;
type Look = for<'a> fn(&Function, &'a Site<'a>) -> Option<Edit<'a>>;

/// The pass requires `Cfg`, `Dominators`, `Loops` and `Uses`. `deed` is the remark on each loop that it changes.
pub fn run(function: &mut Function, context: &mut Context, deed: &str, look: Look) -> Result<bool> {
    let (forest, mut edits) = (simplify::analyses(function, context), 0);
    for header in forest.loops.inner_first().map(|this| forest.loops.header(this)) {
        let Some((forest, mut shape)) = find(function, context, header).filter(|_| edits < MAX_EDITS) else { continue };
        if !at_site(function, context, &forest, &shape, |function, site| look(function, site).is_some())
            || !lcssa::can_close(function, &shape)
        {
            continue;
        }
        simplify::isolate(function, &forest, [&mut shape].into_iter());
        lcssa::close(function, &forest, [&shape].into_iter());
        context.control_flow_changed();
        let (forest, shape) = find(function, context, header).expect("it is still a loop");
        let origin = function.origin(function.terminator(shape.latch));
        if at_site(function, context, &forest, &shape, |function, site| look(function, site).map(|edit| edit(function)))
            .is_some()
        {
            context.routine_remark(function, origin, || deed.into());
            remove_unreachable(function);
            dce::values(function, context)?;
            context.control_flow_changed();
        }
        edits += 1;
    }
    Ok(edits > 0)
}

fn find(function: &Function, context: &mut Context, header: Block) -> Option<(Forest, LoopShape)> {
    let forest = simplify::analyses(function, context);
    forest.shape(function, forest.loops.headed_by(header)?).map(|shape| (forest, shape))
}

fn at_site<T>(
    function: &mut Function,
    context: &mut Context,
    forest: &Forest,
    shape: &LoopShape,
    work: impl for<'a> FnOnce(&mut Function, &'a Site<'a>) -> T,
) -> T {
    let (aliases, uses): (_, Rc<Uses>) = (context.aliases(function), context.analysis(function));
    work(function, &Site { forest, shape, aliases: &aliases, is_gpu: context.target.is_gpu(), uses: &uses })
}

impl Site<'_> {
    pub fn is_invariant(&self, function: &Function, value: Value) -> bool {
        self.forest.is_invariant(function, self.shape.id, value)
    }

    /// The values of the loop that code outside it uses.
    pub fn results(&self, function: &Function) -> Vec<Value> {
        let escapes = |&value: &Value| self.uses.of(value).iter().any(|&user| self.is_invariant(function, user));
        self.shape.insts(function).filter(escapes).collect()
    }

    /// Lets the loop run only if a condition holds, which stands in its preheader, and a copy of it if not.
    ///
    /// Gives the loop's shape with its new preheader. The two versions share their exit blocks.
    pub fn guard(&self, function: &mut Function, condition: Value) -> LoopShape {
        let (shape, hints) = (self.shape, self.forest.hints(function, self.shape.id, self.shape.latch));
        if function.as_constant(condition) == Some(1) {
            return shape.clone();
        }
        let origin = function.origin(function.terminator(shape.entry));
        let mut copier = Copier::new(function, self.forest);
        let (entry, starts) = copier.detach(shape);
        let builder = &mut copier.builder;
        let [own, other] = [(); 2].map(|()| builder.add_block());
        builder.go_to_end(shape.entry);
        builder.origin = origin;
        let condition = builder.unary(Opcode::Freeze, condition);
        builder.branch(condition, own, other);
        builder.go_to_end(own);
        builder.jump(shape.header);
        builder.rename_predecessor(shape.header, shape.entry, own);
        let (body, phis) = copier.open_loop(shape, Edge { from: other, ..entry }, &starts);
        let mut carried = phis.clone();
        if let Some(back) = copier.iteration(shape, body, &mut carried, |_| None) {
            copier.close_loop(body.from, &phis, back, &carried, hints);
        }
        LoopShape { entry: own, ..shape.clone() }
    }
}
