//! What an iteration costs, as it is and once its counters are constants.

use raddle_analysis::{Forest, LoopShape};
use raddle_ir::{Effects, Function, Opcode, Properties, Value};
use rustc_hash::FxHashSet;

/// How many instructions are looked through to see where an address comes from.
const INDEX_BUDGET: u32 = 32;

/// The measures of one iteration.
#[derive(Default)]
pub struct Size {
    /// The instructions that each copy in a loop adds. Counters and the addresses that follow them are not repeated.
    pub repeated: u64,
    /// The instructions that a copy leaves if the whole loop is unrolled.
    pub unrolled: u64,
    /// All its values, which is what making a copy takes.
    pub values: u64,
    /// Whether it indexes an array on the stack by counters alone, so that unrolling may put the array in registers.
    pub indexes_slot: bool,
    /// Whether an inner loop's test depends on counters alone.
    pub bounds_inner_loop: bool,
    pub has_call: bool,
    /// The effects of all its instructions but the terminators.
    pub effects: Effects,
}

pub fn measure(function: &Function, forest: &Forest, shape: &LoopShape) -> Size {
    let mut size = Size::default();
    // What is a constant in each copy, and what is an invariant plus a multiple of the iteration.
    let (mut constant, mut affine) = (FxHashSet::default(), FxHashSet::default());
    for value in shape.insts(function) {
        let (inst, block) = (function.inst(value), function.block_of(value));
        let is_invariant = |operand| forest.is_invariant(function, shape.id, operand);
        let is_constant = |operand| function.opcode(operand).is_constant() || constant.contains(&operand);
        let is_affine = |operand| is_invariant(operand) || affine.contains(&operand);
        let (folds, follows) = match inst.opcode {
            Opcode::Phi if block == Some(shape.header) => {
                let (start, next) = shape.start_and_next(function, value);
                let is_counter = function.opcode(next).is(Properties::PURE)
                    && function.operands(next).all(|operand| operand == value || is_invariant(operand));
                let stays_constant = function.operands(next).all(|operand| operand == value || is_constant(operand));
                (is_counter && is_constant(start) && stays_constant, is_counter)
            }
            Opcode::Add | Opcode::Sub | Opcode::Or | Opcode::Mul | Opcode::Shl | Opcode::PtrAdd => {
                (function.operands(value).all(is_constant), function.operands(value).all(is_affine))
            }
            Opcode::SExt | Opcode::ZExt | Opcode::Trunc => (is_constant(inst.args[0]), is_affine(inst.args[0])),
            Opcode::Branch | Opcode::Switch => (function.operands(value).all(is_constant), false),
            opcode => (opcode.is(Properties::PURE) && function.operands(value).all(is_constant), false),
        };
        let is_in_slot = matches!(inst.opcode, Opcode::Load | Opcode::Store | Opcode::MemCpy | Opcode::MemSet)
            && (0..if inst.opcode == Opcode::MemCpy { 2 } else { 1 }).any(|index| {
                Sources::of(function, forest, shape, function.operand(value, index)).is_some_and(|it| it.slot)
            });
        if inst.opcode == Opcode::Branch && block.and_then(|block| forest.loops.around(block)) != Some(shape.id) {
            size.bounds_inner_loop |= Sources::of(function, forest, shape, inst.args[0]).is_some();
        }
        let weight = weight(inst.opcode);
        let closes = block == Some(shape.latch) && inst.opcode == Opcode::Branch;
        size.values += 1;
        size.repeated += if follows || closes { 0 } else { weight };
        size.unrolled += if folds || follows || is_in_slot { 0 } else { weight };
        size.indexes_slot |= is_in_slot;
        size.has_call |= inst.opcode == Opcode::Call;
        size.effects |= function.effects(value).when(!inst.opcode.is(Properties::ENDS_BLOCK));
        constant.extend(folds.then_some(value));
        affine.extend(follows.then_some(value));
    }
    size
}

/// Between a count of instructions and their cost in the machine: a division is a few more than an addition.
fn weight(opcode: Opcode) -> u64 {
    opcode.cost().div_ceil(2).into()
}

/// What a value is computed from, if that is only constants, stack slots and the phis of loops' headers.
struct Sources<'a> {
    function: &'a Function,
    forest: &'a Forest,
    shape: &'a LoopShape,
    budget: u32,
    slot: bool,
    counter: bool,
}

impl<'a> Sources<'a> {
    /// The sources of `value`, if a phi of this loop or of an inner one is among them.
    fn of(function: &'a Function, forest: &'a Forest, shape: &'a LoopShape, value: Value) -> Option<Self> {
        let mut sources = Self { function, forest, shape, budget: INDEX_BUDGET, slot: false, counter: false };
        (sources.visit(value) && sources.counter).then_some(sources)
    }

    fn visit(&mut self, value: Value) -> bool {
        let (function, opcode) = (self.function, self.function.opcode(value));
        let Some(block) = function.block_of(value) else { return opcode == Opcode::Const };
        let Some(budget) = self.budget.checked_sub(1) else { return false };
        self.budget = budget;
        match opcode {
            Opcode::Alloca => self.slot = true,
            Opcode::Phi => {
                let edges = self.forest.loops.headed_by(block).and_then(|this| self.forest.entry_and_latch(this));
                self.counter |= self.forest.loops.contains(self.shape.id, block);
                let start = edges.and_then(|(entry, _)| function.incoming_from(value, entry));
                return start.is_some_and(|start| self.visit(start));
            }
            _ => return opcode.is(Properties::PURE) && function.operands(value).all(|operand| self.visit(operand)),
        }
        true
    }
}
