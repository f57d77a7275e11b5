//! The loops that can be taken as a whole: they have a count, leave only at their ends, and do nothing but compute and
//! access streams of memory.

use raddle_analysis::{Evolution, Forest, Linear, LoopShape, Stream};
use raddle_ir::{Builder, Function, Opcode, Properties, Type, Value};

/// The most instructions that one may have. Its accesses are compared in pairs.
const MAX_VALUES: usize = 400;

/// Why a loop stays as it is.
pub type Refusal = &'static str;

pub struct Counted<'a> {
    pub forest: &'a Forest,
    pub shape: &'a LoopShape,
    pub evolution: Evolution<'a>,
    /// How often the back edge is taken, and a bound on that.
    count: (Linear, Type),
    pub most_back_edges: u64,
    /// All its accesses, in order.
    pub streams: Vec<Stream>,
}

/// The shapes of the loops that have no loop within them.
pub fn innermost(function: &Function, forest: &Forest) -> Vec<LoopShape> {
    let loops = forest.loops.inner_first().filter(|&this| forest.loops.height(this) == 0);
    loops.filter_map(|this| forest.shape(function, this)).collect()
}

impl<'a> Counted<'a> {
    pub fn of(function: &Function, forest: &'a Forest, shape: &'a LoopShape) -> Result<Self, Refusal> {
        if !matches!(shape.exits[..], [(from, _)] if from == shape.latch) {
            return Err("it has an exit elsewhere than at its end");
        } else if shape.insts(function).nth(MAX_VALUES).is_some() {
            return Err("it is too large");
        }
        let (mut evolution, mut streams) = (Evolution::new(forest, shape), Vec::new());
        let exit = evolution.exit_counts(function).pop().and_then(|exit| Some((exit.exact?, exit.max)));
        let (count, most_back_edges) = exit.ok_or("its trip count is not known when it starts")?;
        for value in shape.insts(function) {
            match function.opcode(value) {
                Opcode::Load | Opcode::Store => {
                    let stream = Stream::of(function, &mut evolution, value);
                    streams.push(stream.ok_or("it has an access that is not plain, or does not advance evenly")?);
                }
                Opcode::Phi | Opcode::Jump | Opcode::Branch => {}
                opcode if opcode.is(Properties::PURE) => {}
                _ => return Err("it has a call, a switch or an atomic operation"),
            }
        }
        Ok(Self { forest, shape, evolution, count, most_back_edges, streams })
    }

    /// Whether every iteration makes an access.
    pub fn is_certain(&self, function: &Function, stream: &Stream) -> bool {
        function.block_of(stream.access).is_some_and(|block| self.forest.dominators.dominates(block, self.shape.latch))
    }

    /// Builds the number of back edges that are taken, as an `i64`.
    pub fn back_edges(&self, builder: &mut Builder) -> Value {
        let count = self.evolution.expand(builder, &self.count.0, self.count.1);
        builder.resize(Opcode::ZExt, count, Type::I64)
    }

    /// Builds the address of a stream in the first iteration.
    pub fn first_address(&self, builder: &mut Builder, stream: &Stream) -> Value {
        let ty = builder.ty(builder.operand(stream.access, 0));
        self.evolution.expand_from(builder, stream.address.base, &stream.address.start, ty)
    }
}
