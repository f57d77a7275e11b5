//! The loops that can be taken as a whole: they have a count, leave only at their ends, and do nothing but compute and
//! access streams of memory.

use raddle_analysis::{Evolution, Forest, Linear, LoopShape, Stream};
use raddle_ir::{Builder, Function, IntPredicate, Opcode, Type, Value};

/// The most instructions that one may have. Its accesses are compared in pairs.
const MAX_VALUES: usize = 400;

/// Why a loop stays as it is.
pub type Refusal = &'static str;

pub struct Counted<'a> {
    pub forest: &'a Forest,
    pub shape: &'a LoopShape,
    pub evolution: Evolution<'a>,
    /// How often the back edge is taken, and a bound on that.
    pub count: (Linear, Type),
    pub most_back_edges: u64,
    /// All its accesses, in order.
    pub streams: Vec<Stream>,
}

/// The shapes of the loops that have no loop within them.
pub fn innermost(function: &Function, forest: &Forest) -> Vec<LoopShape> {
    let loops = forest.loops.inner_first().filter(|&this| forest.loops.height(this) == 0);
    loops.filter_map(|this| forest.shape(function, this)).collect()
}

/// Builds `start + step * iterations`, of an integer or a pointer.
pub fn advance(builder: &mut Builder, start: Value, step: i64, iterations: Value) -> Value {
    let ty = builder.ty(start);
    let iterations = builder.resize(Opcode::ZExt, iterations, ty.as_int());
    let distance = builder.binary_constant(Opcode::Mul, iterations, step as u128);
    builder.binary(if ty.is_pointer() { Opcode::PtrAdd } else { Opcode::Add }, start, distance)
}

/// Makes the latch go back just so often. Gives the number of the iteration, which is an `i64` too.
pub fn recount(function: &mut Function, shape: &LoopShape, back_edges: Value) -> Value {
    let branch = function.terminator(shape.latch);
    let builder = &mut Builder::before(function, branch);
    let origin = builder.origin;
    let (counter, zero) = (builder.add_phi(shape.header, Type::I64, origin), builder.int(Type::I64, 0));
    let next = builder.binary_constant(Opcode::Add, counter, 1);
    builder.set_incoming(counter, &[(shape.entry, zero), (shape.latch, next)]);
    let predicate = if builder.targets(branch)[0] == shape.header { IntPredicate::Ne } else { IntPredicate::Eq };
    let test = builder.icmp(predicate, counter, back_edges);
    builder.set_operand(branch, 0, test);
    counter
}

/// Each phi of the header with its step, if all have a constant one.
pub fn counters(function: &Function, evolution: &mut Evolution, shape: &LoopShape) -> Option<Vec<(Value, i64)>> {
    function
        .phis(shape.header)
        .map(|phi| Some((phi, evolution.recurrence(function, phi)?.step.as_constant()?)))
        .collect()
}

impl<'a> Counted<'a> {
    pub fn of(function: &Function, forest: &'a Forest, shape: &'a LoopShape) -> Result<Self, Refusal> {
        Self::with(function, forest, shape, Evolution::new(forest, shape))
    }

    /// Another loop, whose count and streams can be compared with these.
    pub fn beside(&self, function: &Function, shape: &'a LoopShape) -> Result<Self, Refusal> {
        Self::with(function, self.forest, shape, self.evolution.beside(shape))
    }

    fn with(
        function: &Function,
        forest: &'a Forest,
        shape: &'a LoopShape,
        mut evolution: Evolution<'a>,
    ) -> Result<Self, Refusal> {
        if !matches!(shape.exits[..], [(from, _)] if from == shape.latch) {
            return Err("it has an exit elsewhere than at its end");
        } else if shape.insts(function).nth(MAX_VALUES).is_some() {
            return Err("it is too large");
        }
        let mut streams = Vec::new();
        let exit = evolution.exit_counts(function).pop().and_then(|exit| Some((exit.exact?, exit.max)));
        let (count, most_back_edges) = exit.ok_or("its trip count is not known when it starts")?;
        for value in shape.insts(function) {
            match function.opcode(value) {
                Opcode::Load | Opcode::Store => {
                    let stream = Stream::of(function, &mut evolution, value);
                    streams.push(stream.ok_or("it has an access that is not plain, or does not advance evenly")?);
                }
                _ if crate::code::only_computes(function, value) => {}
                _ => return Err("it has a call, a switch or an atomic operation"),
            }
        }
        Ok(Self { forest, shape, evolution, count, most_back_edges, streams })
    }

    /// The same for a loop of one block.
    pub fn straight(function: &Function, forest: &'a Forest, shape: &'a LoopShape) -> Option<Self> {
        (shape.blocks.len() == 1).then(|| Self::of(function, forest, shape).ok())?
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
