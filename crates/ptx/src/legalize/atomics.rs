//! Atomic operations that PTX lacks, as loops around a compare-and-swap of the word that holds the value.
//!
//! On memory that is private to the thread PTX has no atomics at all, and none are needed.

use raddle_base::Result;
use raddle_ir::{Access, AtomicOperation, Inst, Opcode, Ordering, Type};
use raddle_legalize::atomics::apply;
use raddle_legalize::{Operand, Term};

use super::memory::needed_ordering;
use crate::select;
use crate::target::Target;

/// An `AtomicRmw`.
pub(super) fn update<'a>(pointer: Term<'a>, operand: Term<'a>, access: Access, target: Target) -> Result<Term<'a>> {
    let (code, ty, operation) = (pointer.code, operand.ty, access.operation());
    let access = needed_ordering(pointer, ty, access)?;
    if access.ordering() == Ordering::NotAtomic {
        return Ok(update_private(pointer, ty, access, |old| apply(operation, old, operand)));
    }
    let addition = match operation {
        AtomicOperation::Sub => Some(AtomicOperation::Add),
        AtomicOperation::FSub => Some(AtomicOperation::FAdd),
        _ => None,
    };
    if let Some(addition) = addition
        && select::atomic(addition, ty).is_some_and(|(_, needs)| target.has(needs))
    {
        let inst = Inst::new(Opcode::AtomicRmw, ty, [pointer.value, (-operand).value]);
        return Ok(code.with(|builder| builder.emit(inst.with_immediate(access.with_operation(addition)))));
    }

    let word = Word::around(pointer, ty, access);
    let [seen] = code.repeat([word.load()], |[guess]| {
        let seen = word.swap(guess, word.with(guess, apply(operation, word.field(guess), operand)));
        ([seen], seen.ne(guess))
    });
    Ok(word.field(seen))
}

/// A `CmpXchg`.
pub(super) fn compare_exchange<'a>(
    pointer: Term<'a>,
    expected: Term<'a>,
    new: Term<'a>,
    access: Access,
) -> Result<Term<'a>> {
    let access = needed_ordering(pointer, new.ty, access)?;
    if access.ordering() == Ordering::NotAtomic {
        return Ok(update_private(pointer, new.ty, access, |old| old.unless(old.eq(expected), new)));
    }
    // Only a change of the neighbours is a reason to try again.
    let word = Word::around(pointer, new.ty, access);
    let [seen] = pointer.code.repeat([word.load()], |[neighbours]| {
        let guess = word.with(neighbours, expected);
        let seen = word.swap(guess, word.with(neighbours, new));
        ([seen], seen.ne(guess) & word.field(seen).eq(expected))
    });
    Ok(word.field(seen))
}

fn update_private<'a>(
    pointer: Term<'a>,
    ty: Type,
    access: Access,
    change: impl FnOnce(Term<'a>) -> Term<'a>,
) -> Term<'a> {
    let access = Access::aligned(access.align()).with_volatile(access.is_volatile());
    let old = pointer.load(ty, access);
    pointer.store(change(old), access);
    old
}

/// The aligned integer of at least 32 bits that holds a value.
struct Word<'a> {
    pointer: Term<'a>,
    access: Access,
    /// The value's type, and its lowest bit in the word.
    field: Type,
    shift: Term<'a>,
}

impl<'a> Word<'a> {
    fn around(pointer: Term<'a>, field: Type, access: Access) -> Self {
        let ty = Type::int(field.bits().max(32));
        let access = access.with_operation(AtomicOperation::Exchange);
        if access.align() >= 4 {
            return Self { pointer, access, field, shift: pointer.code.constant(ty, 0) };
        }
        let bytes = pointer.bits() & 3;
        Self { pointer: pointer.plus(-bytes), access: access.with_align(4), field, shift: bytes.to(ty) << 3 }
    }

    fn load(&self) -> Term<'a> {
        self.pointer.load(self.shift.ty, self.access.with_atomic(Ordering::Relaxed, self.access.scope()))
    }

    fn swap(&self, expected: Term<'a>, new: Term<'a>) -> Term<'a> {
        let operands = [self.pointer.value, expected.value, new.value];
        self.pointer.code.with(|builder| builder.memory(Opcode::CmpXchg, operands, self.access))
    }

    fn field(&self, word: Term<'a>) -> Term<'a> {
        (word >> self.shift).to(Type::int(self.field.bits())).reinterpret(self.field)
    }

    /// The word with another value in it.
    fn with(&self, word: Term<'a>, value: Term<'a>) -> Term<'a> {
        word & !(self.field.mask().like(word) << self.shift) | value.bits().to(word.ty) << self.shift
    }
}
