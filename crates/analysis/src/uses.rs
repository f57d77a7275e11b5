//! Def-use: a packed index from each value to the instructions that use it.

use raddle_base::{Groups, Id};
use raddle_ir::{Function, OpcodeSet, Value};

/// The users of each value, as they were when this was built.
#[derive(Debug)]
pub struct Uses(Groups<Value, Value>);

impl Uses {
    /// The users of each value of `function`.
    pub fn new(function: &Function) -> Self {
        let mut pairs = Vec::with_capacity(function.value_count() * 2);
        for user in &function.view(&OpcodeSet::PLACED) {
            pairs.extend(function.operands(user).map(|operand| (operand, user)));
        }
        Self(Groups::new(function.value_count(), &pairs))
    }

    /// How many values the function had. Newer ones are not known.
    pub fn value_count(&self) -> usize {
        self.0.len()
    }

    /// The instructions that use `value`, once for each use, by rising number.
    pub fn of(&self, value: Value) -> &[Value] {
        self.0.get(value)
    }
}

/// A constant that was made since, and that nothing uses, makes no difference.
impl PartialEq for Uses {
    fn eq(&self, other: &Self) -> bool {
        (0..self.0.len().max(other.0.len())).map(Value::new).all(|value| self.of(value) == other.of(value))
    }
}
