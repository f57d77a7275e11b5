//! Constants. They stand in no block, and each exists once in a function, so equal constants are equal values.

use super::Function;
use crate::{Inst, Opcode, Origin, SymbolId, Type, Value};

impl Function {
    /// The scalar integer, float or pointer with these bits. Bits beyond the type are dropped.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        let bits = bits & ty.mask();
        if bits >> 64 != 0 {
            return self.wide_constant(ty, bits);
        }
        self.intern(Inst::new(Opcode::Const, ty, [Value(bits as u32), Value((bits >> 32) as u32)]))
    }

    /// A constant that is too wide for one instruction names the constants that are its halves.
    #[cold]
    fn wide_constant(&mut self, ty: Type, bits: u128) -> Value {
        let halves = [self.constant(Type::I64, bits), self.constant(Type::I64, bits >> 64)];
        self.intern(Inst::new(Opcode::Const, ty, halves).with_immediate(WIDE))
    }

    /// The scalar integer with this value, wrapped to the type.
    #[inline]
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.constant(ty, i128::from(value) as u128)
    }

    /// `true` or `false`.
    #[inline]
    pub fn boolean(&mut self, value: bool) -> Value {
        self.constant(Type::I1, value.into())
    }

    /// `undef`, of any type.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.intern(Inst::new(Opcode::Undef, ty, []))
    }

    /// `poison`, of any type.
    pub fn poison(&mut self, ty: Type) -> Value {
        self.intern(Inst::new(Opcode::Poison, ty, []))
    }

    /// The address of a symbol plus `offset`, as a pointer of type `ty`.
    pub fn address(&mut self, ty: Type, symbol: SymbolId, offset: i64) -> Value {
        let halves = [Value(offset as u32), Value((offset >> 32) as u32)];
        self.intern(Inst::new(Opcode::Address, ty, halves).with_immediate(symbol.0))
    }

    /// This function's copy of a constant of `source`.
    pub fn import_constant(&mut self, source: &Function, constant: Value) -> Value {
        match source.insts[constant] {
            inst if inst.opcode == Opcode::Const && inst.immediate() == WIDE => {
                self.wide_constant(inst.ty, source.wide_bits(&inst))
            }
            inst => self.intern(inst),
        }
    }

    #[inline]
    fn intern(&mut self, inst: Inst) -> Value {
        let hash = place(&inst);
        if let Some(&value) = self.constants.find(hash, |&value| self.insts[value] == inst) {
            return value;
        }
        if self.constants.capacity() == 0 {
            self.constants = hashbrown::HashTable::with_capacity(FIRST_CAPACITY);
        }
        let value = self.push(inst, Origin::NONE);
        self.constants.insert_unique(hash, value, |&value| place(&self.insts[value]));
        value
    }

    /// The bits of a `Const`, extended with zeros.
    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u128> {
        let inst = &self.insts[value];
        (inst.opcode == Opcode::Const)
            .then(|| if inst.immediate() == WIDE { self.wide_bits(inst) } else { low_bits(inst).into() })
    }

    #[cold]
    fn wide_bits(&self, inst: &Inst) -> u128 {
        u128::from(low_bits(&self.insts[inst.args[0]])) | u128::from(low_bits(&self.insts[inst.args[1]])) << 64
    }

    /// The bits of a `Const`, extended with its sign.
    #[inline]
    pub fn as_signed(&self, value: Value) -> Option<i128> {
        self.as_constant(value).map(|bits| self.ty(value).signed(bits))
    }

    /// The symbol and the offset of an `Address`.
    #[inline]
    pub fn as_address(&self, value: Value) -> Option<(SymbolId, i64)> {
        let inst = &self.insts[value];
        (inst.opcode == Opcode::Address).then(|| (SymbolId(inst.immediate()), low_bits(inst) as i64))
    }

    /// Whether the value is `undef` or `poison`.
    #[inline]
    pub fn is_undefined(&self, value: Value) -> bool {
        matches!(self.opcode(value), Opcode::Undef | Opcode::Poison)
    }

    /// Renumbers the symbols that the function refers to. Those that it no longer uses may map to none.
    pub fn remap_symbols(&mut self, map: impl Fn(SymbolId) -> SymbolId) {
        let addresses = self.view(&const { crate::OpcodeSet::of(&[Opcode::Address]) });
        for value in &addresses {
            if let Ok(entry) = self.constants.find_entry(place(&self.insts[value]), |&other| other == value) {
                entry.remove();
            }
        }
        for value in &addresses {
            let symbol = map(SymbolId(self.insts[value].immediate()));
            let inst = self.insts[value].with_immediate(symbol.0);
            if symbol == SymbolId::NONE {
                self.remove(value);
            } else if let Some(&twin) = self.constants.find(place(&inst), |&other| self.insts[other] == inst) {
                self.replace(value, twin);
            } else {
                self.insts[value] = inst;
                self.constants.insert_unique(place(&inst), value, |&value| place(&self.insts[value]));
            }
        }
    }
}

/// The hash of a constant. Neighbouring numbers get neighbouring places, so that a huge function's offsets and cases
/// mostly find the table in the cache. The top bits tell neighbours apart.
#[inline]
fn place(inst: &Inst) -> u64 {
    let (mut stem, low) = (*inst, u64::from(inst.args[0].0 % 32));
    stem.args[0].0 /= 32;
    stem.hash().wrapping_add(low << 57 | low)
}

/// Most functions have fewer constants, and so never rehash.
const FIRST_CAPACITY: usize = 56;

/// The immediate of a constant that has bits above the first 64.
const WIDE: u32 = 1;

#[inline]
fn low_bits(inst: &Inst) -> u64 {
    u64::from(inst.args[0].0) | u64::from(inst.args[1].0) << 32
}
