//! Alias analysis: whether two pieces of memory overlap, and whether an instruction touches one.

use raddle_ir::{Access, AddressSpace, Effects, Function, Opcode, Symbol, Symbols, Value};

use crate::{Base, LinearAddress};

/// How two locations lie to each other.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Alias {
    /// They share no byte.
    No,
    /// Nothing is known.
    May,
    /// They overlap, but start at different addresses.
    Partial,
    /// They start at one address.
    Must,
}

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
        Self { pointer: function.operand(value, pointer), size, access: inst.access() }
    }
}

/// Answers questions about one function's memory. A pass may keep it while it edits the function.
#[derive(Clone)]
pub struct Aliases<'a> {
    symbols: &'a Symbols,
    /// Whether a value that both locations are computed from is the same for both.
    is_same_iteration: bool,
}

impl<'a> Aliases<'a> {
    /// The answers for the function that is `symbol`.
    pub fn new(symbols: &'a Symbols, _symbol: &'a Symbol) -> Self {
        Self { symbols, is_same_iteration: true }
    }

    /// The same, for accesses with a back edge between them: there one SSA name is not one value.
    pub fn across_iterations(&self) -> Self {
        Self { is_same_iteration: false, ..self.clone() }
    }

    /// How two locations lie to each other.
    pub fn alias(&self, function: &Function, a: &MemoryLocation, b: &MemoryLocation) -> Alias {
        let [from, to] = [a, b].map(|location| LinearAddress::of(function, location.pointer));
        let is_object = |base| match base {
            Base::Symbol(id) => self.symbols[id].variable().is_some_and(|variable| variable.initializer.is_some()),
            Base::Value(value) => function.opcode(value) == Opcode::Alloca,
        };
        if from.base != to.base {
            return if is_object(from.base) && is_object(to.base) { Alias::No } else { Alias::May };
        }
        let is_fixed = self.is_same_iteration || (is_object(from.base) && from.offset.terms.is_empty());
        match (to.distance_from(&from).filter(|_| is_fixed), a.size, b.size) {
            (Some(0), Some(_), Some(_)) => Alias::Must,
            (Some(distance), Some(before), Some(after)) => {
                let first = if distance > 0 { before } else { after };
                if distance.unsigned_abs() < first { Alias::Partial } else { Alias::No }
            }
            _ => Alias::May,
        }
    }

    /// What `instruction` may do to `location`: some of [`Effects::READS`] and [`Effects::WRITES`].
    ///
    /// A barrier, a fence and a volatile or ordering access do both to all that another thread can see.
    pub fn mod_ref(&self, function: &Function, instruction: Value, location: &MemoryLocation) -> Effects {
        let effects = function.effects(instruction);
        let (read, written) =
            (MemoryLocation::read_by(function, instruction), MemoryLocation::written_by(function, instruction));
        let touches = |own: Option<_>| own.is_some_and(|own| self.alias(function, &own, location) != Alias::No);
        let possible = match read.or(written) {
            Some(own) if own.access.is_plain() => {
                Effects::READS.when(touches(read)) | Effects::WRITES.when(touches(written))
            }
            _ => effects & (Effects::READS | Effects::WRITES),
        };
        if self.is_constant(function, location) { possible & Effects::READS } else { possible }
    }

    /// Whether nothing writes the location while the function runs.
    pub fn is_constant(&self, function: &Function, location: &MemoryLocation) -> bool {
        location.access.is_invariant() || function.ty(location.pointer).space() == Some(AddressSpace::CONSTANT)
    }
}
