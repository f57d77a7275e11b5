//! Families: the pointers that are computed from one another, and all that a function does with any of them.
//!
//! Offsets, casts, selects and phis join pointers into a family. That answers questions about a whole object in one
//! sweep, where alias analysis would need one for each pair of accesses: is it ever written, is it ever read?

use raddle_base::{Id, Table};
use raddle_ir::{Effects, Function, Opcode, OpcodeSet, ParamFlags, Passing, Symbols, Value};

raddle_base::flags! {
    /// Where a family's pointers start, and what is done with them.
    pub struct Traits: u16 {
        /// Some start at a stack slot.
        SLOT = 1;
        /// Some start at a `noalias` parameter.
        RESTRICTED = 1 << 1;
        /// Some start at a by-value parameter.
        BY_VALUE = 1 << 2;
        /// Some start at a variable that the program never writes.
        CONSTANT = 1 << 3;
        /// Some start elsewhere, and so may point to whatever other families do.
        FOREIGN = 1 << 4;
        /// Every kind of start.
        STARTS = 0x1f;
        /// It has more than one start.
        MIXED = 1 << 5;

        READ = 1 << 6;
        WRITTEN = 1 << 7;
        /// An address is looked at, in a way that gives nobody access.
        COMPARED = 1 << 8;
        /// An address gets out of sight.
        ESCAPES = 1 << 9;
    }
}

impl Traits {
    /// Whether all pointers start in these ways.
    pub fn starts_only(self, starts: Self) -> bool {
        !self.intersects(Self::STARTS.without(starts))
    }

    /// Whether no pointer from outside the family leads to what it reads or writes.
    pub fn is_sealed(self) -> bool {
        self.starts_only(Self::SLOT | Self::RESTRICTED | Self::BY_VALUE) && !self.contains(Self::ESCAPES)
    }
}

/// What computes a pointer from others.
pub const DERIVATIONS: OpcodeSet = {
    use Opcode::*;
    OpcodeSet::of(&[PtrAdd, AddrSpaceCast, Select, Phi, Freeze])
};

pub struct Families {
    /// For each value, the lowest of its family.
    heads: Table<Value, Value>,
    traits: Table<Value, Traits>,
}

impl Families {
    pub fn new(function: &Function, symbols: &Symbols) -> Self {
        let count = function.value_count();
        let mut families =
            Self { heads: Table::from_iter((0..count).map(Value::new)), traits: Table::filled(count, Traits::NONE) };
        families.unite(function);
        for (first, param) in function.signature.numbered_params() {
            let start = match param.passing {
                Passing::ByValue { .. } => Traits::BY_VALUE,
                _ if param.flags.contains(ParamFlags::NO_ALIAS) => Traits::RESTRICTED,
                _ => Traits::FOREIGN,
            };
            (first..first + param.len()).for_each(|number| families.start(Value::new(number), start));
        }
        for value in &function.view(&const { OpcodeSet::PLACED.with(&[Opcode::Address, Opcode::Const]) }) {
            if function.ty(value).is_pointer() && !DERIVATIONS.contains(function.opcode(value)) {
                families.start(value, start_of(function, symbols, value));
            }
            for (pointer, usage) in uses(function, value) {
                families.traits[families.heads[pointer]] |= usage;
            }
        }
        families
    }

    /// The value that stands for the family of a pointer that was there at the start.
    pub fn head(&self, pointer: Value) -> Value {
        self.heads[pointer]
    }

    /// What holds for that family.
    pub fn traits(&self, pointer: Value) -> Traits {
        self.traits[self.heads[pointer]]
    }

    fn unite(&mut self, function: &Function) {
        for derived in function.view(&DERIVATIONS).iter().filter(|&value| function.ty(value).is_pointer()) {
            // Null that is merely chosen leads nowhere, and would join all that is ever chosen with it.
            let is_choice = matches!(function.opcode(derived), Opcode::Select | Opcode::Phi);
            for source in function.operands(derived).filter(|&source| function.ty(source).is_pointer()) {
                if !(function.is_undefined(source) || is_choice && function.as_constant(source) == Some(0)) {
                    self.join(derived, source);
                }
            }
        }
        let addresses = function.view(&const { OpcodeSet::of(&[Opcode::Address]) });
        let mut addresses =
            Vec::from_iter(addresses.iter().filter_map(|value| Some((function.as_address(value)?.0, value))));
        addresses.sort_unstable();
        addresses.windows(2).filter(|pair| pair[0].0 == pair[1].0).for_each(|pair| self.join(pair[0].1, pair[1].1));
        self.heads.ids().for_each(|value| self.heads[value] = self.heads[self.heads[value]]);
    }

    fn join(&mut self, a: Value, b: Value) {
        let [a, b] = [a, b].map(|mut value| {
            while self.heads[value] != value {
                self.heads[value] = self.heads[self.heads[value]];
                value = self.heads[value];
            }
            value
        });
        self.heads[a.max(b)] = a.min(b);
    }

    fn start(&mut self, pointer: Value, start: Traits) {
        let traits = &mut self.traits[self.heads[pointer]];
        *traits |= start | Traits::MIXED.when(traits.intersects(Traits::STARTS));
    }
}

fn start_of(function: &Function, symbols: &Symbols, pointer: Value) -> Traits {
    let variable = function.as_address(pointer).and_then(|(id, _)| symbols[id].variable());
    match variable {
        Some(variable) if variable.is_read_only() => Traits::CONSTANT,
        _ if function.opcode(pointer) == Opcode::Alloca => Traits::SLOT,
        _ => Traits::FOREIGN,
    }
}

/// The pointers that an instruction uses, perhaps as integers, each with what it does to its family.
pub fn uses(function: &Function, user: Value) -> impl DoubleEndedIterator<Item = (Value, Traits)> {
    function.operands(user).enumerate().filter_map(move |(index, operand)| match function.opcode(operand) {
        _ if function.ty(operand).is_pointer() => Some((operand, use_of_pointer(function, user, index))),
        Opcode::PtrToInt => Some((function.operand(operand, 0), use_of_address(function, user))),
        _ => None,
    })
}

fn use_of_pointer(function: &Function, user: Value, index: usize) -> Traits {
    use Opcode::*;
    let (inst, effects) = (function.inst(user), function.effects(user));
    match (inst.opcode, index) {
        (opcode, _) if DERIVATIONS.contains(opcode) && inst.ty.is_pointer() => Traits::NONE,
        (ICmp | PtrToInt, _) => Traits::COMPARED,
        // Something that the compiler does not know of takes part in a volatile or atomic access.
        (Load | Store | AtomicRmw | CmpXchg | MemSet, 0) | (MemCpy | MemMove, _) if !inst.access().is_plain() => {
            Traits::READ | Traits::WRITTEN
        }
        (Load, _) | (MemCpy | MemMove, 1) => Traits::READ,
        (Store | MemCpy | MemMove | MemSet, 0) => Traits::WRITTEN,
        (Intrinsic, _) if !effects.contains(Effects::WRITES) && !matches!(inst.ty.element().bits(), 64) => {
            Traits::READ | Traits::COMPARED
        }
        _ => Traits::ESCAPES,
    }
}

/// A test of an address, as of its alignment, leaves nothing that a pointer could be made of.
fn use_of_address(function: &Function, user: Value) -> Traits {
    const LARGEST_ALIGNMENT: u128 = 1 << 10;
    let is_small = || function.as_constant(function.operand(user, 1)).is_some_and(|bits| bits <= LARGEST_ALIGNMENT);
    match function.opcode(user) {
        Opcode::ICmp => Traits::COMPARED,
        Opcode::And | Opcode::URem | Opcode::SRem if is_small() => Traits::COMPARED,
        _ => Traits::ESCAPES,
    }
}
