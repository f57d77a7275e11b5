//! Integers and addresses as sums: a constant, and values that are each multiplied by one.
//!
//! `p + 4 * sext(i + 1)` and `(p + 4 * sext(i)) + 4` are one sum, provided that `i + 1` does not wrap. That shows two
//! addresses to be equal, adjacent or apart, however they were computed.

use raddle_ir::{Flags, Function, Opcode, Value};
use smallvec::SmallVec;

/// How many instructions one sum may look through.
const BUDGET: u32 = 24;

/// The state of taking one sum apart.
struct Walk {
    budget: u32,
    may_wrap: bool,
}

impl Walk {
    const NEW: Self = Self { budget: BUDGET, may_wrap: false };
}

/// Whether a number is so large that a sum of products of such might overflow.
fn is_large(number: i64) -> bool {
    number.unsigned_abs() >= 1 << 28
}

/// How a value is brought to the width of a sum.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Extension {
    /// It has that width.
    None,
    /// By `zext`. A value that is known not to be negative always has this one.
    Zero,
    /// By `sext`.
    Sign,
}

/// `scale * extension(value)`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
#[allow(missing_docs)]
pub struct Term {
    pub value: Value,
    pub extension: Extension,
    pub scale: i64,
}

/// A sum. It holds modulo two to the width of what it stands for, which is at most 64 bits.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Linear {
    /// By rising value, with no two alike and no scale of zero.
    pub terms: SmallVec<[Term; 3]>,
    /// The rest.
    pub constant: i64,
}

/// A pointer as a base and a sum of bytes.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct LinearAddress {
    /// What the offsets and the casts between spaces start from.
    pub base: Base,
    /// The bytes from there.
    pub offset: Linear,
}

/// Where a [`LinearAddress`] starts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Base {
    /// The first byte of a variable or a function.
    Symbol(raddle_ir::SymbolId),
    /// Any other pointer. It is itself an offset if the chain of those was too long.
    Value(Value),
}

impl LinearAddress {
    /// A scalar pointer, taken apart.
    pub fn of(function: &Function, pointer: Value) -> Self {
        Self::with_wrapping(function, pointer).0
    }

    /// The same, and whether the offset may wrap. If not, it holds as a sum of unbounded signed integers.
    pub fn with_wrapping(function: &Function, mut pointer: Value) -> (Self, bool) {
        let (mut offset, mut walk) = (Linear::default(), Walk::NEW);
        loop {
            if let Some((symbol, bytes)) = function.as_address(pointer) {
                offset.constant = offset.constant.wrapping_add(bytes);
                return (Self { base: Base::Symbol(symbol), offset }, walk.may_wrap || is_large(bytes));
            }
            let inst = function.inst(pointer);
            if walk.budget == 0 || !matches!(inst.opcode, Opcode::PtrAdd | Opcode::AddrSpaceCast) {
                return (Self { base: Base::Value(pointer), offset }, walk.may_wrap);
            }
            walk.budget -= 1;
            if inst.opcode == Opcode::PtrAdd {
                walk.may_wrap |= !inst.flags.contains(Flags::INBOUNDS);
                offset.expand(function, Term { value: inst.args[1], extension: Extension::None, scale: 1 }, &mut walk);
            }
            pointer = inst.args[0];
        }
    }

    /// The bytes from `origin` to here, if they are always the same.
    pub fn distance_from(&self, origin: &Self) -> Option<i64> {
        (self.base == origin.base && self.offset.terms == origin.offset.terms)
            .then(|| self.offset.constant.wrapping_sub(origin.offset.constant))
    }
}

impl Linear {
    /// A scalar integer of up to 64 bits, taken apart.
    pub fn of(function: &Function, value: Value) -> Self {
        Self::extended(function, value, Extension::None)
    }

    /// The extension of a scalar integer, taken apart.
    pub fn extended(function: &Function, value: Value, extension: Extension) -> Self {
        let mut sum = Self::default();
        sum.expand(function, Term { value, extension, scale: 1 }, &mut { Walk::NEW });
        sum
    }

    /// The sum that is just this number.
    pub fn constant(constant: i64) -> Self {
        Self { terms: SmallVec::new(), constant }
    }

    /// Its value, if it has no terms.
    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// This sum plus `factor` times `other`.
    pub fn plus(&self, other: &Self, factor: i64) -> Self {
        let mut sum = self.clone();
        sum.add_scaled(other, factor);
        sum
    }

    /// Adds `factor` times `other`.
    pub fn add_scaled(&mut self, other: &Self, factor: i64) {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        other.terms.iter().for_each(|term| self.add(Term { scale: term.scale.wrapping_mul(factor), ..*term }));
    }

    /// Adds a term as it is.
    pub fn add(&mut self, term: Term) {
        match self.terms.binary_search_by_key(&(term.value, term.extension), |known| (known.value, known.extension)) {
            Ok(index) => self.terms[index].scale = self.terms[index].scale.wrapping_add(term.scale),
            Err(index) => self.terms.insert(index, term),
        }
        self.terms.retain(|term| term.scale != 0);
    }

    /// Adds a term, as the sum of its operands where its instruction is linear.
    fn expand(&mut self, function: &Function, term: Term, walk: &mut Walk) {
        walk.may_wrap |= is_large(term.scale);
        let constant = |value| match term.extension {
            Extension::Zero => function.as_constant(value).map(|bits| bits as i64),
            _ => function.as_signed(value).map(|number| number as i64),
        };
        if let Some(constant) = constant(term.value) {
            walk.may_wrap |= is_large(constant);
            self.constant = self.constant.wrapping_add(constant.wrapping_mul(term.scale));
            return;
        }
        let inst = function.inst(term.value);
        let [left, right, _] = inst.args;
        let part = |value, factor: i64| Term { value, scale: term.scale.wrapping_mul(factor), ..term };
        let extended = |extension| Term { value: left, extension, ..term };
        // An extension passes through an operation that does not wrap in its sense.
        let is_exact = match term.extension {
            Extension::None => true,
            Extension::Zero => inst.flags.contains(Flags::NUW),
            Extension::Sign => inst.flags.contains(Flags::NSW),
        };
        let parts = match inst.opcode {
            _ if walk.budget == 0 => [None, None],
            Opcode::Add if is_exact => [Some(part(left, 1)), Some(part(right, 1))],
            Opcode::Or if inst.flags.contains(Flags::DISJOINT) => [Some(part(left, 1)), Some(part(right, 1))],
            Opcode::Sub if is_exact => [Some(part(left, 1)), Some(part(right, -1))],
            Opcode::Mul if is_exact => [constant(right).map(|factor| part(left, factor)), None],
            Opcode::Shl if is_exact => {
                [function.as_constant(right).filter(|&count| count < 63).map(|count| part(left, 1 << count)), None]
            }
            Opcode::ZExt if inst.flags.contains(Flags::NON_NEGATIVE) && !is_unsigned_sum(function, left) => {
                [Some(extended(Extension::Sign)), None]
            }
            Opcode::ZExt => [Some(extended(Extension::Zero)), None],
            Opcode::SExt if term.extension != Extension::Zero => [Some(extended(Extension::Sign)), None],
            _ => [None, None],
        };
        if parts[0].is_none() {
            let is_either = term.extension == Extension::Sign && function.is_non_negative(term.value);
            return self.add(if is_either { Term { extension: Extension::Zero, ..term } } else { term });
        }
        walk.budget -= 1;
        let is_signed_sum = term.extension != Extension::None || inst.flags.intersects(Flags::NSW | Flags::DISJOINT);
        walk.may_wrap |= match inst.opcode {
            Opcode::ZExt | Opcode::SExt => false,
            Opcode::Mul => !is_signed_sum || constant(right).is_none_or(is_large),
            Opcode::Shl => !is_signed_sum || constant(right).is_none_or(|count| is_large(1 << (count & 63))),
            _ => !is_signed_sum,
        };
        parts.into_iter().flatten().for_each(|part| self.expand(function, part, walk));
    }
}

/// Whether only a `zext` would pass through the instruction.
fn is_unsigned_sum(function: &Function, value: Value) -> bool {
    let inst = function.inst(value);
    matches!(inst.opcode, Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl)
        && inst.flags & (Flags::NUW | Flags::NSW) == Flags::NUW
}
