//! Counts iterations by running them, for a test that depends on constants alone: `for (o = 16; o > 0; o >>= 1)`.

use raddle_ir::{Function, Opcode, Properties, Shape, Value, eval};
use smallvec::SmallVec;

use crate::LoopShape;

const MAX_VALUES: usize = 24;
const MAX_ITERATIONS: u64 = 128;

/// The number of the first iteration in which `condition` is not `stays`.
pub fn first_failure(function: &Function, shape: &LoopShape, condition: Value, stays: bool) -> Option<u64> {
    let mut slice = Slice { function, shape, values: SmallVec::new(), budget: 2 * MAX_VALUES };
    slice.add(condition)?;
    // What a phi is given may bring in more phis.
    let mut done = 0;
    while let Some(&value) = slice.values.get(done) {
        if function.opcode(value) == Opcode::Phi {
            slice.add(shape.start_and_next(function, value).1)?;
        }
        done += 1;
    }
    let values = &slice.values;
    let read = |state: &[u128; MAX_VALUES], value| {
        function.as_constant(value).or_else(|| Some(state[values.iter().position(|&known| known == value)?]))
    };
    let mut state = [0; MAX_VALUES];
    for iteration in 0..=MAX_ITERATIONS {
        let previous = state;
        for (index, &value) in values.iter().enumerate() {
            let inst = function.inst(value);
            state[index] = if inst.opcode == Opcode::Phi {
                let (start, next) = shape.start_and_next(function, value);
                read(&previous, if iteration == 0 { start } else { next })?
            } else {
                let mut operands = [0; 3];
                for (bits, operand) in operands.iter_mut().zip(function.operands(value)) {
                    *bits = read(&state, operand)?;
                }
                eval::evaluate(&inst, function.ty(inst.args[0]), operands)?
            };
            if value == condition && state[index] != stays.into() {
                return Some(iteration);
            }
        }
    }
    None
}

/// The instructions that a condition depends on, each after its operands.
struct Slice<'a> {
    function: &'a Function,
    shape: &'a LoopShape,
    values: SmallVec<[Value; MAX_VALUES]>,
    budget: usize,
}

impl Slice<'_> {
    fn add(&mut self, value: Value) -> Option<()> {
        let (function, opcode) = (self.function, self.function.opcode(value));
        if opcode == Opcode::Const || self.values.contains(&value) {
            return Some(());
        }
        self.budget = self.budget.checked_sub(1).filter(|_| !function.ty(value).is_vector())?;
        if opcode == Opcode::Phi && function.block_of(value) == Some(self.shape.header) {
            function.as_constant(self.shape.start_and_next(function, value).0)?;
        } else if opcode.is(Properties::PURE) && opcode.shape() != Shape::List {
            function.operands(value).try_for_each(|operand| self.add(operand))?;
        } else {
            return None;
        }
        (self.values.len() < MAX_VALUES).then(|| self.values.push(value))
    }
}
