//! What an iteration costs, as it is and once its counters are constants.

use raddle_analysis::{Forest, LoopShape};
use raddle_ir::{Block, Effects, Function, Opcode, Properties, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::late::codegenprepare::DIVISIONS;

/// How many instructions are looked through to see where an address comes from.
const INDEX_BUDGET: u32 = 32;
/// The bytes that all of a thread's registers hold. Unrolling cannot free a larger array.
const MAX_ARRAY: u64 = 1024;
/// The share of all copies.
const WHOLE: u64 = 1 << 16;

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
    /// Whether it calls, or divides by a variable, which on a GPU is as long as a call.
    pub has_call: bool,
    /// The effects of all its instructions but the terminators.
    pub effects: Effects,
}

pub fn measure(function: &Function, forest: &Forest, shape: &LoopShape) -> Size {
    let mut size = Size::default();
    let mut kinds = Kinds { function, forest, shape, constant: FxHashSet::default(), affine: FxHashSet::default() };
    // For each block, the share of the copies that keep it: a branch that folds leaves one successor in each.
    let mut shares = FxHashMap::from_iter([(shape.header, WHOLE)]);
    for &block in &shape.blocks {
        let (share, terminator) = (shares[&block].min(WHOLE), function.terminator(block));
        for value in function.insts(block) {
            let opcode = function.opcode(value);
            let (folds, follows) = kinds.classify(value, block);
            let (weight, is_in_slot) = (weight(opcode), indexes_slot(function, forest, shape, value));
            size.values += 1;
            size.repeated += if follows || (value == terminator && block == shape.latch) { 0 } else { weight };
            size.unrolled += if folds || follows || is_in_slot { 0 } else { weight * share };
            size.indexes_slot |= is_in_slot;
            size.has_call |= opcode == Opcode::Call
                || (DIVISIONS.contains(opcode) && function.as_constant(function.operand(value, 1)).is_none());
            size.effects |= function.effects(value).when(value != terminator);
        }
        if function.opcode(terminator) == Opcode::Branch && forest.loops.around(block) != Some(shape.id) {
            size.bounds_inner_loop |= Sources::of(function, forest, shape, function.operand(terminator, 0)).is_some();
        }
        let within = function.successors(block).iter().filter(|&&next| forest.loops.contains(shape.id, next));
        let ways = if kinds.constant.contains(&terminator) { within.clone().count() as u64 } else { 1 };
        within.for_each(|&next| *shares.entry(next).or_default() += share.div_ceil(ways));
    }
    Size { unrolled: size.unrolled.div_ceil(WHOLE), ..size }
}

/// What values become in the copies.
struct Kinds<'a> {
    function: &'a Function,
    forest: &'a Forest,
    shape: &'a LoopShape,
    /// A constant in each copy, if the loop is unrolled in full.
    constant: FxHashSet<Value>,
    /// An invariant plus a multiple of the iteration, which addressing mostly absorbs.
    affine: FxHashSet<Value>,
}

impl Kinds<'_> {
    /// Whether `value` is constant, and whether it is affine. Its operands have been classified.
    fn classify(&mut self, value: Value, block: Block) -> (bool, bool) {
        use Opcode::*;
        let Self { function, forest, shape, .. } = *self;
        let is_invariant = |operand| forest.is_invariant(function, shape.id, operand);
        let is_constant = |operand| function.opcode(operand).is_constant() || self.constant.contains(&operand);
        let is_affine = |operand| is_invariant(operand) || self.affine.contains(&operand);
        let (folds, follows) = match function.opcode(value) {
            Phi if block == shape.header => {
                let (start, next) = shape.start_and_next(function, value);
                let steps = function.operands(next).filter(|&operand| operand != value);
                let is_counter = function.opcode(next).is(Properties::PURE) && steps.clone().all(is_invariant);
                (is_counter && is_constant(start) && steps.clone().all(is_constant), is_counter)
            }
            // A choice between constants is one, if what chooses is.
            Phi if forest.loops.headed_by(block).is_none() => {
                let chooser = forest.dominators.parent(block).map(|parent| function.terminator(parent));
                (chooser.is_some_and(is_constant) && function.operands(value).all(is_constant), false)
            }
            Add | Sub | Or | Mul | Shl | PtrAdd | SExt | ZExt | Trunc => {
                (function.operands(value).all(is_constant), function.operands(value).all(is_affine))
            }
            opcode if opcode.is(Properties::PURE) || matches!(opcode, Branch | Switch) => {
                (function.operands(value).all(is_constant), false)
            }
            _ => (false, false),
        };
        self.constant.extend(folds.then_some(value));
        self.affine.extend(follows.then_some(value));
        (folds, follows)
    }
}

fn indexes_slot(function: &Function, forest: &Forest, shape: &LoopShape, access: Value) -> bool {
    let pointers = match function.opcode(access) {
        Opcode::Load | Opcode::Store | Opcode::MemSet => 1,
        Opcode::MemCpy => 2,
        _ => return false,
    };
    let mut pointers = function.operands(access).take(pointers);
    pointers.any(|pointer| Sources::of(function, forest, shape, pointer).is_some_and(|sources| sources.slot))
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
            Opcode::Alloca => self.slot = function.slot_layout(value).size <= MAX_ARRAY,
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
