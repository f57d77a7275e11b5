//! What an instruction is: 16 bytes. Where it stands is the function's business.

use crate::{Access, Opcode, Type};

raddle_base::id!(
    /// An instruction, a constant or a parameter of a function, and the value that it has.
    pub Value, "v"
);
raddle_base::id!(
    /// A basic block.
    pub Block, "b"
);

impl Block {
    /// Where a function starts. Nothing branches to it.
    pub const ENTRY: Self = Self(0);
}

raddle_base::flags! {
    /// Promises about an instruction, as in LLVM. Clearing one never changes what a correct program does. Integer and floating-point
    /// flags share bits: the opcode and the type say which are meant.
    pub struct Flags: u8 {
        /// No signed wrap: `Add`, `Sub`, `Mul`, `Shl`.
        NSW = 1;
        /// No unsigned wrap: `Add`, `Sub`, `Mul`, `Shl`.
        NUW = 1 << 1;
        /// No bit is lost: divisions and right shifts.
        EXACT = 1 << 2;
        /// The operands of an `Or` share no bit.
        DISJOINT = 1 << 3;
        /// The operand of a `ZExt` or `UiToFp` is not negative.
        NON_NEGATIVE = 1 << 4;
        /// A `PtrAdd` stays within its object.
        INBOUNDS = 1 << 5;

        /// `nnan`.
        NO_NAN = 1;
        /// `ninf`.
        NO_INFINITY = 1 << 1;
        /// `nsz`.
        NO_SIGNED_ZERO = 1 << 2;
        /// `arcp`.
        RECIPROCAL = 1 << 3;
        /// `contract`.
        CONTRACT = 1 << 4;
        /// `afn`.
        APPROXIMATE = 1 << 5;
        /// `reassoc`.
        REASSOCIATE = 1 << 6;
        /// `fast`: all the floating-point flags.
        FAST = 0x7f;
    }
}

/// A terminator's flags are its [`LoopHints`](crate::LoopHints), packed.
impl Flags {
    pub(crate) const fn from_bits(bits: u8) -> Self {
        Self(bits)
    }

    pub(crate) const fn bits(self) -> u8 {
        self.0
    }
}

/// An operation, its type, and three words that hold its operands.
///
/// The operands come first. With fewer than three, the last word is an immediate. A list of operands is a start
/// and a length in the function's pool, and then the immediate.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Inst {
    /// The operation.
    pub opcode: Opcode,
    /// Its promises.
    pub flags: Flags,
    /// The type of its value.
    pub ty: Type,
    /// The operands, of which [`Opcode::arity`] are real.
    pub args: [Value; 3],
}

const _: () = assert!(size_of::<Inst>() == 16);

impl Inst {
    /// An instruction with up to three operands.
    #[inline]
    pub fn new<const N: usize>(opcode: Opcode, ty: Type, operands: [Value; N]) -> Self {
        let args = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(Value(0)));
        Self { opcode, flags: Flags::NONE, ty, args }
    }

    /// The same with these flags.
    #[inline]
    pub fn with_flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    /// The same with this immediate.
    #[inline]
    pub fn with_immediate(mut self, immediate: impl Into<u32>) -> Self {
        self.args[2] = Value(immediate.into());
        self
    }

    /// The immediate, untyped.
    #[inline]
    pub fn immediate(&self) -> u32 {
        self.args[2].0
    }

    /// The details of a memory operation.
    #[inline]
    pub fn access(&self) -> Access {
        Access(self.immediate())
    }

    /// The predicate of an `ICmp`.
    #[inline]
    pub fn int_predicate(&self) -> IntPredicate {
        IntPredicate::ALL[self.immediate() as usize]
    }

    /// The predicate of an `FCmp`.
    #[inline]
    pub fn float_predicate(&self) -> FloatPredicate {
        FloatPredicate::ALL[self.immediate() as usize]
    }

    /// Whether both compute the same, flags apart. For lists, only if they are the same list.
    #[inline]
    pub fn same_operation(&self, other: &Self) -> bool {
        self.opcode == other.opcode && self.ty == other.ty && self.args == other.args
    }

    /// A hash that agrees with [`Self::same_operation`].
    #[inline]
    pub fn hash(&self) -> u64 {
        let [a, b, c] = self.args.map(|arg| u64::from(arg.0));
        let head = u64::from(self.opcode as u8) << 48 | u64::from(self.ty.code()) << 32;
        let product =
            u128::from((a | b << 32) ^ 0x243f_6a88_85a3_08d3) * u128::from((head | c) ^ 0x9e37_79b9_7f4a_7c15);
        (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26)
    }
}

/// How an `ICmp` compares. They stand in the order of LLVM's bitcode.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[allow(missing_docs)]
pub enum IntPredicate {
    Eq,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
}

impl IntPredicate {
    /// Every predicate, in order.
    pub const ALL: [Self; 10] = {
        use IntPredicate::*;
        [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
    };

    /// Its name in LLVM IR.
    pub const fn name(self) -> &'static str {
        ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"][self as usize]
    }

    /// The predicate that holds when this one has had that outcome.
    pub const fn given(self, outcome: bool) -> Self {
        if outcome { self } else { self.inverse() }
    }

    /// The predicate that holds when this one does not.
    pub const fn inverse(self) -> Self {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The predicate that says the same of swapped operands.
    pub const fn swapped(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    /// The same order on unsigned operands.
    pub const fn unsigned(self) -> Self {
        if self.is_signed() { Self::ALL[self as usize - 4] } else { self }
    }

    /// Whether it orders signed operands.
    pub const fn is_signed(self) -> bool {
        self as u8 >= Self::Sgt as u8
    }

    /// Whether it is `Eq` or `Ne`.
    pub const fn is_equality(self) -> bool {
        matches!(self, Self::Eq | Self::Ne)
    }

    /// Whether it holds for operands in this order.
    pub const fn holds(self, order: std::cmp::Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Ugt | Self::Sgt => order.is_gt(),
            Self::Uge | Self::Sge => order.is_ge(),
            Self::Ult | Self::Slt => order.is_lt(),
            Self::Ule | Self::Sle => order.is_le(),
        }
    }

    /// The orders for which it holds, as a set like that of a [`FloatPredicate`].
    pub const fn orders(self) -> u8 {
        [1, 6, 2, 3, 4, 5, 2, 3, 4, 5][self as usize]
    }

    /// Whether both speak of one order, which a signed and an unsigned one do not.
    pub const fn is_like(self, other: Self) -> bool {
        self.is_equality() || other.is_equality() || self.is_signed() == other.is_signed()
    }

    /// The outcome of `asked` on any two values of which this one holds, if that is always the same.
    pub fn decides(self, asked: Self) -> Option<bool> {
        let shared = self.orders() & asked.orders();
        (self.is_like(asked) && (shared == 0 || shared == self.orders())).then_some(shared != 0)
    }
}

impl From<IntPredicate> for u32 {
    fn from(predicate: IntPredicate) -> Self {
        predicate as Self
    }
}

/// How an `FCmp` compares. As in LLVM's bitcode, its number is a set: equal 1, greater 2, less 4, unordered 8.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[allow(missing_docs)]
pub enum FloatPredicate {
    False,
    Oeq,
    Ogt,
    Oge,
    Olt,
    Ole,
    One,
    Ord,
    Uno,
    Ueq,
    Ugt,
    Uge,
    Ult,
    Ule,
    Une,
    True,
}

impl FloatPredicate {
    /// Every predicate, in order.
    pub const ALL: [Self; 16] = {
        use FloatPredicate::*;
        [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True]
    };

    /// Its name in LLVM IR.
    pub const fn name(self) -> &'static str {
        [
            "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
            "true",
        ][self as usize]
    }

    /// The predicate that holds when this one does not.
    pub const fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 15]
    }

    /// The predicate that says the same of swapped operands.
    pub const fn swapped(self) -> Self {
        let set = self as usize;
        Self::ALL[set & 9 | (set & 2) << 1 | (set & 4) >> 1]
    }

    /// Whether it holds for operands in this order, or in none.
    pub const fn holds(self, order: Option<std::cmp::Ordering>) -> bool {
        let bit = match order {
            Some(std::cmp::Ordering::Equal) => 1,
            Some(std::cmp::Ordering::Greater) => 2,
            Some(std::cmp::Ordering::Less) => 4,
            None => 8,
        };
        self as u8 & bit != 0
    }
}

impl From<FloatPredicate> for u32 {
    fn from(predicate: FloatPredicate) -> Self {
        predicate as Self
    }
}
