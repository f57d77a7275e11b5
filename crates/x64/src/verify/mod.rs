//! Checks machine code, and the places that its values were given.
//!
//! It shares nothing with the allocators but the description of instructions, so that one mistake cannot hide in both.

mod places;
mod shape;
#[cfg(test)]
mod tests;

use raddle_base::{Error, Position};

use crate::allocate::Assignment;
use crate::machine::Code;

/// What is wrong, if anything.
type Verdict = Result<(), String>;

/// Checks what the allocators and the emitter take for granted.
pub fn code(code: &Code) -> raddle_base::Result<()> {
    shape::check(code).map_err(|fault| blame("selection and scheduling", &fault))
}

/// Checks that each use finds its value.
pub fn assignment(code: &Code, assignment: &Assignment) -> raddle_base::Result<()> {
    places::check(code, assignment).map_err(|fault| blame("register allocation", &fault))
}

fn blame(stage: &str, fault: &str) -> Error {
    Error::new(Position::NONE, format!("internal error: after {stage}, {fault}"))
}
