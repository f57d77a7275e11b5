//! Atomic operations, as plain arithmetic.

use raddle_ir::{AtomicOperation, IntPredicate, Opcode};

use crate::Term;

/// The value that an operation leaves in memory.
pub fn apply<'a>(operation: AtomicOperation, old: Term<'a>, operand: Term<'a>) -> Term<'a> {
    use AtomicOperation::*;
    let opcode = match operation {
        Exchange => return operand,
        Nand => return !(old & operand),
        Increment => return old.below(operand).select(old + 1, 0),
        Decrement => return (old - 1).unless(old.eq(0) | old.icmp(IntPredicate::Ugt, operand), operand),
        SubIfNoWrap => return old.below(operand).select(old, old - operand),
        Add => Opcode::Add,
        Sub => Opcode::Sub,
        And => Opcode::And,
        Or => Opcode::Or,
        Xor => Opcode::Xor,
        SMax => Opcode::SMax,
        SMin => Opcode::SMin,
        UMax => Opcode::UMax,
        UMin => Opcode::UMin,
        SubSaturating => Opcode::USubSat,
        FAdd => Opcode::FAdd,
        FSub => Opcode::FSub,
        MaxNum => Opcode::MaxNum,
        MinNum => Opcode::MinNum,
        Maximum => Opcode::Maximum,
        Minimum => Opcode::Minimum,
    };
    old.binary(opcode, operand)
}
