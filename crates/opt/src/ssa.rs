//! Keeps SSA form for a pass that gives a value several definitions, as one does that copies blocks.
//!
//! The pass assigns and reads *variables* as it pleases, and may change the control flow meanwhile. They are stack
//! slots until [`Variables::finish`] has `sroa` place their phis, all in one sweep.

use raddle_analysis::{Cfg, Dominators, Frontiers};
use raddle_ir::{Access, Block, Builder, Function, Opcode, Origin, Type, Value};

use crate::memory::sroa;

/// A value that may be assigned more than once. Until it is, it is undefined.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Variable {
    slot: Value,
    ty: Type,
}

/// The variables of one run of a pass.
#[derive(Default)]
#[must_use = "`finish` turns the variables into SSA values"]
pub struct Variables {
    slots: Vec<Value>,
}

impl Variables {
    /// Whether a variable may have this type.
    pub fn can_hold(ty: Type) -> bool {
        ty != Type::TUPLE && ty != Type::VOID && (!ty.is_vector() || ty.element().bits().is_multiple_of(8))
    }

    /// A new variable.
    pub fn declare(&mut self, function: &mut Function, ty: Type) -> Variable {
        debug_assert!(Self::can_hold(ty));
        let slot = Builder::at_end(function, Block::ENTRY, Origin::NONE).alloca(Type::PTR, ty.layout());
        self.slots.push(slot);
        Variable { slot, ty }
    }

    /// Turns the variables into SSA values. The function has no unreachable block.
    pub fn finish(self, function: &mut Function) {
        if !self.slots.is_empty() {
            let cfg = Cfg::new(function);
            let dominators = Dominators::new(&cfg);
            let frontiers = Frontiers::new(&cfg, &dominators);
            sroa::promote(
                function,
                &self.slots,
                &sroa::Graph { cfg: &cfg, dominators: &dominators, frontiers: &frontiers },
            );
        }
    }
}

impl Variable {
    /// Assigns `value`, just before `next`.
    pub fn write(self, function: &mut Function, value: Value, next: Value) {
        Builder::before(function, next).store(self.slot, value, Access::aligned(1));
    }

    /// Its value just before `next`.
    pub fn read(self, function: &mut Function, next: Value) -> Value {
        Builder::before(function, next).load(self.ty, self.slot, Access::aligned(1))
    }

    /// Makes an operand of `user` read the variable. A phi reads it at the end of that operand's predecessor.
    pub fn feed(self, function: &mut Function, user: Value, index: usize) {
        let is_phi = function.opcode(user) == Opcode::Phi;
        let next = if is_phi { function.terminator(function.targets(user)[index]) } else { user };
        let value = self.read(function, next);
        function.set_operand(user, index, value);
    }
}
