//! Where a branch has shown an integer not to be zero: under `if (i < n)`, `a[j]` is not `a[j + n]`.

use raddle_base::Id;
use raddle_ir::{Block, Function, IntPredicate, Opcode, OpcodeSet, Value};

use crate::{Cfg, Dominators};

/// How many tests of one integer a question looks at.
const MAX_TESTS: usize = 8;

pub(super) struct Guards {
    /// Integers by rising number, each with a block that is entered only if it is not zero.
    tests: Vec<(Value, Block)>,
    dominators: Dominators,
    cfg: Cfg,
}

impl Guards {
    pub fn new(function: &Function) -> Self {
        let (cfg, mut tests) = (Cfg::new(function), Vec::new());
        for branch in &function.view(&const { OpcodeSet::of(&[Opcode::Branch]) }) {
            let (test, targets) = (function.inst(function.operand(branch, 0)), function.targets(branch));
            if test.opcode != Opcode::ICmp || targets[0] == targets[1] {
                continue;
            }
            let ([left, right, _], predicate) = (test.args, test.int_predicate());
            for (&target, predicate) in targets.iter().zip([predicate, predicate.inverse()]) {
                let sides = [(left, predicate, right), (right, predicate.swapped(), left)].into_iter();
                let shown = sides.filter(|&(_, predicate, other)| rules_out_zero(function, predicate, other));
                tests.extend(shown.map(|side| (side.0, target)).filter(|_| cfg.predecessors(target).len() == 1));
            }
        }
        tests.sort_unstable();
        Self { tests, dominators: Dominators::new(&cfg), cfg }
    }

    /// Whether `value` is not zero in `block`.
    pub fn rule_out_zero(&self, value: Value, block: Block) -> bool {
        let tests = &self.tests[self.tests.partition_point(|test| test.0 < value)..];
        let mut tests = tests.iter().take(MAX_TESTS).take_while(|test| test.0 == value);
        block.index() < self.cfg.block_count()
            && self.cfg.is_reachable(block)
            && tests.any(|test| self.dominators.dominates(test.1, block))
    }
}

/// Whether zero never compares so with `other`.
fn rules_out_zero(function: &Function, predicate: IntPredicate, other: Value) -> bool {
    match function.as_signed(other) {
        Some(bound) if predicate.is_signed() => !predicate.holds(0.cmp(&bound)),
        Some(bound) => !predicate.holds(0.cmp(&bound.unsigned_abs())),
        None => predicate == IntPredicate::Ugt,
    }
}
