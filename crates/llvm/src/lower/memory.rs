//! Instructions that touch memory. An access to an aggregate becomes one for each field.

use std::ops::Range;

use raddle_base::{Id, Result};
use raddle_ir::{
    Access, AtomicOperation, Block, Flags, Inst, IntPredicate, Opcode, Ordering, Scope, Type, Value, verify,
};

use super::{Lowered, Lowering};
use crate::constants::{Operand, Term};
use crate::types::{Shape, Ty};
use crate::unit::Dialect;

/// Zeros are stored with a `MemSet` if they have more fields than this: in general, and into a whole stack slot, which
/// `sroa` will most likely dissolve.
const MOST_ZERO_STORES: [u64; 2] = [64, 4];

const RECENT_FIELDS: usize = 64;

/// The addresses of some fields, each by its block, its pointer and its offset.
pub(super) type RecentFields = [((Block, Value, u64), Value); RECENT_FIELDS];

pub(super) const NO_FIELDS: RecentFields = [((Block::NONE, Value::NONE, 0), Value::NONE); RECENT_FIELDS];

/// What the input says of a memory operation.
#[derive(Clone, Copy)]
pub struct Memory {
    /// Zero for that of the type.
    pub align: u32,
    pub volatile: bool,
    pub ordering: Ordering,
    pub scope: Scope,
}

impl Memory {
    pub const PLAIN: Self = Self { align: 0, volatile: false, ordering: Ordering::NotAtomic, scope: Scope::Default };

    /// The scope with this `syncscope`.
    pub fn scope_named(name: &[u8]) -> Result<Scope> {
        let Some(scope) = Scope::ALL.into_iter().find(|scope| scope.name().as_bytes() == name) else {
            refuse!("the scope `{}` is not supported", name.escape_ascii());
        };
        Ok(scope)
    }
}

impl Lowering<'_> {
    #[inline]
    pub fn load(&mut self, ty: Ty, pointer: Operand, memory: Memory) -> Result<Lowered> {
        let (pointer, access) = (self.pointer(pointer)?, self.access(ty, memory)?);
        self.gather(ty, |this, _, field| {
            let address = this.field_address(pointer, field.offset);
            Ok(this.builder.load(field.ty, address, access.at_offset(field.offset)))
        })
    }

    /// Notes `!invariant.load` on the instruction that made these values.
    pub fn mark_invariant(&mut self, values: Range<usize>) {
        for value in values.map(Value::new) {
            let inst = self.builder.inst(value);
            if inst.opcode == Opcode::Load && inst.access().is_plain() {
                self.builder.set_inst(value, inst.with_immediate(inst.access().with_invariant(true)));
            }
        }
    }

    #[inline]
    pub fn store(&mut self, value: Operand, pointer: Operand, memory: Memory) -> Result<()> {
        let (pointer, access) = (self.pointer(pointer)?, self.access(value.ty, memory)?);
        if let Ty::Plain(_) = value.ty {
            let value = self.value(value)?;
            self.builder.store(pointer, value, access);
            return Ok(());
        }
        self.store_aggregate(value, pointer, access)
    }

    fn store_aggregate(&mut self, value: Operand, pointer: Value, access: Access) -> Result<()> {
        let types = &mut self.scratch.tables.types;
        let clears_slot =
            value.term == Term::Zero && access.is_plain() && self.builder.opcode(pointer) == Opcode::Alloca;
        if matches!(value.term, Term::Zero | Term::Undef | Term::Poison)
            && types.field_count(value.ty)? > MOST_ZERO_STORES[usize::from(clears_slot)]
        {
            let size = self.builder.constant(Type::I64, types.layout(value.ty)?.size.into());
            let zero = self.builder.constant(Type::I8, 0);
            self.builder.memory(Opcode::MemSet, [pointer, zero, size], access);
            return Ok(());
        }
        let (numbers, value) = (types.fields(value.ty)?, self.operand(value)?);
        self.spend(numbers.len())?;
        for (index, number) in numbers.enumerate() {
            let (offset, field) = (self.scratch.tables.types.field(number).offset, self.field(value, index));
            let address = self.field_address(pointer, offset);
            self.builder.store(address, field, access.at_offset(offset));
        }
        Ok(())
    }

    /// Numba loads and stores the same structs over and over. Asking here is much cheaper than asking the builder.
    #[inline]
    fn field_address(&mut self, pointer: Value, offset: u64) -> Value {
        if offset == 0 {
            return pointer;
        }
        let (key, slot) =
            ((self.builder.block(), pointer, offset), (pointer.index() * 13 + offset as usize / 8) % RECENT_FIELDS);
        if self.scratch.recent_fields[slot].0 != key {
            self.scratch.recent_fields[slot] = (key, self.builder.offset(pointer, offset as i64, Flags::INBOUNDS));
        }
        self.scratch.recent_fields[slot].1
    }

    pub fn atomic_rmw(
        &mut self,
        operation: AtomicOperation,
        [pointer, value]: [Operand; 2],
        memory: Memory,
    ) -> Result<Lowered> {
        let (pointer, value) = (self.pointer(pointer)?, self.value(value)?);
        let ty = self.builder.ty(value);
        let access = self.atomic_access(ty, memory)?.with_operation(operation);
        let old = self.checked::<2>(Inst::new(Opcode::AtomicRmw, ty, [pointer, value]).with_immediate(access))?;
        Ok(self.lowered(old))
    }

    /// Ours is strong, so it succeeded if the old value is the expected one.
    pub fn compare_exchange(&mut self, [pointer, expected, new]: [Operand; 3], memory: Memory) -> Result<Lowered> {
        let operands = [self.pointer(pointer)?, self.value(expected)?, self.value(new)?];
        let types = operands.map(|operand| self.builder.ty(operand));
        let access = self.atomic_access(types[1], memory)?;
        verify::check_types(&Inst::new(Opcode::CmpXchg, types[1], []).with_immediate(access), &types)?;
        let old = self.builder.memory(Opcode::CmpXchg, operands, access);
        let results = [old, self.builder.icmp(IntPredicate::Eq, old, operands[1])];
        let pair = self.scratch.tables.types.intern(Shape::Struct, &[expected.ty, Ty::Plain(Type::I1)]);
        self.gather(pair, |_, index, _| Ok(results[index]))
    }

    pub fn fence(&mut self, memory: Memory) {
        let access = Access::aligned(1).with_atomic(memory.ordering, self.scope(memory));
        self.builder.emit(Inst::new(Opcode::Fence, Type::VOID, []).with_immediate(access));
    }

    pub fn next_argument(&mut self, list: Operand, ty: Ty) -> Result<Lowered> {
        let (list, plain) = (self.pointer(list)?, self.scratch.tables.types.plain(ty)?);
        let access = self.access(ty, Memory::PLAIN)?;
        let argument = self.builder.emit(Inst::new(Opcode::VaArg, plain, [list]).with_immediate(access));
        Ok(self.lowered(argument))
    }

    #[inline]
    pub(super) fn pointer(&mut self, operand: Operand) -> Result<Value> {
        match operand.ty {
            Ty::Plain(ty) if !ty.is_pointer() => refuse!("an address must be a pointer, and this is `{ty}`"),
            _ => self.value(operand),
        }
    }

    #[inline]
    fn access(&mut self, ty: Ty, memory: Memory) -> Result<Access> {
        if let Ty::Plain(ty) = ty {
            self.scratch.tables.types.check_long(ty)?;
        }
        let align = if memory.align == 0 { self.scratch.tables.types.layout(ty)?.align } else { memory.align };
        let access = Access::aligned(align).with_volatile(memory.volatile);
        match ty {
            _ if memory.ordering == Ordering::NotAtomic => Ok(access),
            Ty::Plain(_) => Ok(access.with_atomic(memory.ordering, self.scope(memory))),
            _ => Err(self.scratch.tables.types.not_a_value(ty)),
        }
    }

    fn scope(&self, memory: Memory) -> Scope {
        match (memory.scope, self.unit.dialect()) {
            (Scope::Default, Dialect::Llvm) => Scope::System,
            (scope, _) => scope,
        }
    }

    /// With no alignment given, an atomic operation is aligned to its size.
    fn atomic_access(&mut self, ty: Type, memory: Memory) -> Result<Access> {
        let align = if memory.align == 0 { ty.layout().align } else { memory.align };
        self.access(Ty::Plain(ty), Memory { align, ..memory })
    }
}
