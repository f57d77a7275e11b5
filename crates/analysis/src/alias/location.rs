//! The memory that an instruction touches through one pointer.

use raddle_ir::{Access, Function, Opcode, Value};

/// The memory that an instruction reads or writes through one pointer.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct MemoryLocation {
    /// Its first byte.
    pub pointer: Value,
    /// Its length in bytes. With none, it is anywhere in the pointer's object, before the pointer too.
    pub size: Option<u64>,
    /// What else the instruction says of it.
    pub access: Access,
}

impl MemoryLocation {
    /// What a load, an atomic operation or a copy reads.
    pub fn read_by(function: &Function, value: Value) -> Option<Self> {
        match function.opcode(value) {
            Opcode::Load | Opcode::AtomicRmw | Opcode::CmpXchg => Some(Self::of(function, value, 0)),
            Opcode::MemCpy | Opcode::MemMove => Some(Self::of(function, value, 1)),
            _ => None,
        }
    }

    /// What a store, an atomic operation, a copy or a fill writes.
    pub fn written_by(function: &Function, value: Value) -> Option<Self> {
        use Opcode::*;
        matches!(function.opcode(value), Store | AtomicRmw | CmpXchg | MemCpy | MemMove | MemSet)
            .then(|| Self::of(function, value, 0))
    }

    fn of(function: &Function, value: Value, pointer: usize) -> Self {
        let inst = function.inst(value);
        let size = match inst.opcode {
            Opcode::MemCpy | Opcode::MemMove | Opcode::MemSet => {
                function.as_constant(function.operand(value, 2)).map(|length| length as u64)
            }
            Opcode::Store => Some(function.ty(inst.args[1]).store_size().into()),
            _ => Some(inst.ty.store_size().into()),
        };
        let has_tag = matches!(inst.opcode, Opcode::Load | Opcode::Store | Opcode::AtomicRmw);
        let access = if has_tag { inst.access() } else { inst.access().without_tag() };
        Self { pointer: function.operand(value, pointer), size, access }
    }
}
