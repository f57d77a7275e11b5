//! Tells the loads whose values matter from those whose values are only carried along.
//!
//! Correct programs read local memory that was never written: they copy structs that are partly filled, set one
//! bit-field of a fresh word, and load early what a `selp` then drops. Such a value is merged and stored again, and never
//! computed with: CUB even sends the empty part of a tile through shared memory.
//!
//! So the check for uninitialized local memory is kept to loads whose values are *observed*.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::syntax::{Instruction, Operand};

/// The instructions that only move bits from their inputs to their output.
const CARRIERS: [&str; 9] = ["mov", "and", "or", "shl", "shr", "prmt", "bfi", "lop3", "cvt"];

/// The registers whose values reach a computation, an address, or a store to global memory. Scopes are
/// ignored: a name is observed if any register of that name is.
pub(super) struct Observed<'a>(FxHashSet<&'a str>);

impl<'a> Observed<'a> {
    pub fn new(instructions: impl Iterator<Item = &'a Instruction<'a>>) -> Self {
        let (mut work, mut carried_into) = (Vec::new(), FxHashMap::<&str, Vec<&[Operand]>>::default());
        for Instruction { name, modifiers, operands, .. } in instructions {
            let Some((first, rest)) = operands.split_first() else { continue };
            let is_global = || modifiers.iter().any(|space| space.starts_with("global"));
            match *name {
                "selp" => {}
                "st" if !is_global() => work.push(&operands[..1]),
                _ if CARRIERS.contains(name) => {
                    first.for_each_name(&mut |output| carried_into.entry(output).or_default().push(rest))
                }
                _ if matches!(first, Operand::Address(..)) => work.push(operands),
                _ => work.push(rest),
            }
        }
        let mut observed = FxHashSet::default();
        while let Some(operands) = work.pop() {
            for operand in operands {
                operand.for_each_name(&mut |name| {
                    observed.insert(name);
                    work.extend(carried_into.remove(name).into_iter().flatten());
                });
            }
        }
        Self(observed)
    }

    /// Whether this is a load of a value that is not observed.
    pub fn is_idle_load(&self, instruction: &Instruction) -> bool {
        let mut is_idle = instruction.name == "ld";
        if let Some(output) = instruction.operands.first().filter(|_| is_idle) {
            output.for_each_name(&mut |name| is_idle &= !self.0.contains(name));
        }
        is_idle
    }
}
