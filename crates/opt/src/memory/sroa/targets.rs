//! Finds where the pointers that are chosen or computed at run time may point, among the slots.

use raddle_analysis::{Dominators, Linear};
use raddle_base::{Table, View};
use raddle_ir::{Function, Opcode, Value};
use smallvec::{SmallVec, smallvec};

use crate::memory::alignment;
use crate::memory::families::{DERIVATIONS, Families, Traits};

/// A pointer that steps through a loop has more places with each sweep, and soon more than this.
const MAX_PLACES: usize = 16;
/// An unfinished search proves nothing, and is thrown away.
const MAX_SWEEPS: usize = 2 * MAX_PLACES + 2;

/// The offsets in a slot that are `offset` plus a multiple of `stride`, which is zero or a power of two.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub slot: Value,
    pub offset: i64,
    pub stride: u32,
}

/// Where one pointer may point.
#[derive(Clone, PartialEq, Eq, Default)]
pub struct Targets {
    /// In order.
    pub places: SmallVec<[Place; 2]>,
    pub may_be_null: bool,
    /// Whether it may point to other memory.
    pub may_be_foreign: bool,
}

/// The targets of all pointers that may point into slots.
pub struct Pointers {
    /// The slots and the pointers that are computed from them, each after those that dominate it.
    pub order: Vec<Value>,
    numbers: Table<Value, u32>,
    /// Those of other pointers, of null and of undef, and then one for each pointer of the families.
    targets: Vec<Targets>,
    /// The families with a pointer that has too many places. Nothing is known of them.
    pub lost: View<Value>,
}

impl Pointers {
    pub fn new(function: &Function, families: &Families, dominators: &Dominators) -> Option<Self> {
        let all = dominators.preorder().iter().flat_map(|&block| function.insts(block));
        let is_member = |&value: &Value| {
            (function.opcode(value) == Opcode::Alloca || DERIVATIONS.contains(function.opcode(value)))
                && families.traits(value).contains(Traits::SLOT)
        };
        let mut order = Vec::from_iter(all.filter(is_member));
        let mut targets = vec![Targets::default(); order.len() + 3];
        (targets[0].may_be_foreign, targets[1].may_be_null) = (true, true);
        let mut numbers = Table::filled(function.value_count(), 0);
        order.iter().zip(3..).for_each(|(&pointer, number)| numbers[pointer] = number);
        let mut pointers = Self { order: Vec::new(), numbers, targets, lost: View::default() };
        (0..MAX_SWEEPS).find(|_| !pointers.sweep(function, families, &order))?;
        order.retain(|&pointer| !pointers.of(function, pointer).places.is_empty());
        Some(Self { order, ..pointers })
    }

    /// The targets of a pointer that was there at the start.
    pub fn of(&self, function: &Function, pointer: Value) -> &Targets {
        &self.targets[match self.numbers[pointer] {
            0 if function.as_constant(pointer) == Some(0) => 1,
            0 if function.is_undefined(pointer) => 2,
            number => number as usize,
        }]
    }

    /// Says whether it learned anything.
    fn sweep(&mut self, function: &Function, families: &Families, order: &[Value]) -> bool {
        let mut changed = false;
        for &pointer in order {
            if self.lost.contains(families.head(pointer)) {
                continue;
            }
            let found = self.transfer(function, pointer);
            if found.places.len() > MAX_PLACES {
                self.lost.insert(families.head(pointer));
            }
            let known = &mut self.targets[self.numbers[pointer] as usize];
            changed |= *known != found;
            *known = found;
        }
        changed
    }

    fn transfer(&self, function: &Function, pointer: Value) -> Targets {
        let mut found = Targets::default();
        if function.opcode(pointer) == Opcode::Alloca {
            return Targets { places: smallvec![Place { slot: pointer, offset: 0, stride: 0 }], ..found };
        }
        for source in function.operands(pointer).filter(|&source| function.ty(source).is_pointer()) {
            let source = self.of(function, source);
            found.places.extend_from_slice(&source.places);
            found.may_be_null |= source.may_be_null;
            found.may_be_foreign |= source.may_be_foreign;
        }
        if function.opcode(pointer) == Opcode::PtrAdd {
            let mut step = Linear::of(function, function.operand(pointer, 1));
            let constant = std::mem::take(&mut step.constant);
            let stride = if step.terms.is_empty() { 0 } else { alignment::of_offset(function, &step) };
            for place in &mut found.places {
                place.stride = (place.stride | stride) & (place.stride | stride).wrapping_neg();
                place.offset = place.offset.wrapping_add(constant) & i64::from(place.stride).wrapping_sub(1);
            }
        }
        found.places.sort_unstable();
        found.places.dedup();
        found
    }
}
