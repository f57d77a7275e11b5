//! Classes of types, their promotions, and the instructions that compute with them.

use raddle_ir::{Flags, FloatPredicate, Inst, IntPredicate, Opcode, Type, Value};
use raddle_syntax::Name;

use super::{Shape, Sign, Ty, Types};
use crate::words;

macro_rules! operators {
    ($($operator:ident $word:ident $($update:ident)? $precedence:literal;)*) => {
        /// A binary operator that evaluates both its operands.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
        pub enum Operator { $($operator),* }

        impl Operator {
            /// The operator that is a node's detail.
            #[inline]
            pub fn of(detail: u16) -> Self {
                [$(Self::$operator),*][usize::from(detail)]
            }

            /// The operator with this spelling, and its precedence. That of `||` is 1.
            #[inline]
            pub fn spelled(word: Name) -> Option<(Self, u8)> {
                match word {
                    $(words::$word => Some((Self::$operator, $precedence)),)*
                    _ => None,
                }
            }

            /// The operator of a compound assignment.
            #[inline]
            pub fn of_update(word: Name) -> Option<Self> {
                match word {
                    $($(words::$update => Some(Self::$operator),)?)*
                    _ => None,
                }
            }
        }
    };
}

operators! {
    Multiply STAR STAR_ASSIGN 10;
    Divide SLASH SLASH_ASSIGN 10;
    Add PLUS PLUS_ASSIGN 9;
    Subtract MINUS MINUS_ASSIGN 9;
    Remainder PERCENT PERCENT_ASSIGN 10;
    ShiftLeft SHL SHL_ASSIGN 8;
    ShiftRight SHR SHR_ASSIGN 8;
    And AMPERSAND AMPERSAND_ASSIGN 5;
    Xor CARET CARET_ASSIGN 4;
    Or PIPE PIPE_ASSIGN 3;
    Equal EQUAL 6;
    NotEqual NOT_EQUAL 6;
    Less LESS 7;
    LessOrEqual LESS_EQUAL 7;
    Greater GREATER 7;
    GreaterOrEqual GREATER_EQUAL 7;
}

impl Operator {
    pub fn is_comparison(self) -> bool {
        self >= Self::Equal
    }

    pub fn takes_only_integers(self) -> bool {
        (Self::Remainder..=Self::Or).contains(&self)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight)
    }
}

impl Types {
    /// An enum as its integers, and any other type as it is, without qualifiers.
    #[inline]
    pub fn underlying(&self, ty: Ty) -> Ty {
        if let Shape::Enum(id) = self.shape(ty) { self.enums[id].underlying } else { ty.bare() }
    }

    #[inline]
    pub fn is_integer(&self, ty: Ty) -> bool {
        matches!(self.shape(ty), Shape::Int(..) | Shape::Enum(_))
    }

    #[inline]
    pub fn is_real(&self, ty: Ty) -> bool {
        matches!(self.shape(ty), Shape::Int(..) | Shape::Enum(_) | Shape::Float(_))
    }

    #[inline]
    pub fn is_arithmetic(&self, ty: Ty) -> bool {
        self.is_real(ty) || matches!(self.shape(ty), Shape::Complex(_))
    }

    #[inline]
    pub fn is_pointer(&self, ty: Ty) -> bool {
        matches!(self.shape(ty), Shape::Pointer(_) | Shape::Null)
    }

    #[inline]
    pub fn is_scalar(&self, ty: Ty) -> bool {
        self.is_arithmetic(ty) || self.is_pointer(ty)
    }

    /// The type of the lanes of a vector, or of the parts of a complex number. Any other type is its own.
    #[inline]
    pub fn element(&self, ty: Ty) -> Ty {
        if let Shape::Vector(part, _) | Shape::Complex(part) = self.shape(ty) { part } else { ty }
    }

    #[inline]
    pub fn is_signed(&self, ty: Ty) -> bool {
        matches!(self.shape(self.underlying(self.element(ty))), Shape::Int(_, Sign::Signed))
    }

    /// The number that the bits of an integer stand for.
    pub fn number(&self, ty: Ty, bits: u128) -> i128 {
        if self.is_signed(ty) { self.ir(ty).signed(bits) } else { bits as i128 }
    }

    /// The standard integer of so many bytes.
    pub fn integer(bytes: u64, is_signed: bool) -> Option<Ty> {
        let signed = [Ty::SCHAR, Ty::SHORT, Ty::INT, Ty::LONG, Ty::INT128];
        let ty = *signed.get(bytes.checked_ilog2().filter(|_| bytes.is_power_of_two())? as usize)?;
        Some(if is_signed { ty } else { Self::unsigned(ty) })
    }

    /// The unsigned twin of a signed integer other than `char`, which follows it in the table.
    pub fn unsigned(ty: Ty) -> Ty {
        Ty(ty.0 + (1 << super::SHAPE_SHIFT))
    }

    /// The integer promotions.
    #[inline]
    pub fn promoted(&self, ty: Ty) -> Ty {
        if matches!(self.shape(ty), Shape::Enum(id) if self.enums[id].is_promoted_to_int) {
            return Ty::INT;
        }
        let ty = self.underlying(ty);
        if matches!(self.shape(ty), Shape::Int(..3, _)) { Ty::INT } else { ty }
    }

    /// The usual arithmetic conversions, of two promoted real types.
    #[inline]
    pub fn common(&self, a: Ty, b: Ty) -> Ty {
        let order = |ty| match self.shape(ty) {
            Shape::Int(rank, sign) => (false, rank, sign == Sign::Unsigned),
            Shape::Float(rank) => (true, rank, false),
            _ => (false, 0, false),
        };
        let (low, high) = if order(a) < order(b) { (a, b) } else { (b, a) };
        let needs_all_bits = self.is_signed(high) && order(low).2 && self.ir(low) == self.ir(high);
        if needs_all_bits { Self::unsigned(high) } else { high }
    }

    /// The instruction for an operator on two values of a scalar or vector type. It has no operands yet.
    #[inline]
    pub fn operation(&self, operator: Operator, ty: Ty) -> Inst {
        use {FloatPredicate as F, IntPredicate as I, Opcode::*};
        let (ir, is_signed) = (self.ir(ty), self.is_signed(ty));
        let class = if ir.element().is_float() { 2 } else { usize::from(is_signed) };
        let compute = |opcodes: [Opcode; 3]| Inst::new(opcodes[class], ir, [Value(0); 2]);
        // Only a scalar's overflow is undefined.
        let no_wrap = Flags::NSW.when(is_signed && !ir.is_vector() && ir.bits() >= 32 && !self.wraps);
        let compare = |signed: I, float: F| {
            let inst = Inst { ty: ir.with_element(Type::I1), ..compute([ICmp, ICmp, FCmp]) };
            inst.with_immediate([signed.unsigned() as u32, signed as u32, float as u32][class])
        };
        match operator {
            Operator::Multiply => compute([Mul, Mul, FMul]).with_flags(no_wrap),
            Operator::Divide => compute([UDiv, SDiv, FDiv]),
            Operator::Add => compute([Add, Add, FAdd]).with_flags(no_wrap),
            Operator::Subtract => compute([Sub, Sub, FSub]).with_flags(no_wrap),
            Operator::Remainder => compute([URem, SRem, FRem]),
            Operator::ShiftLeft => compute([Shl; 3]),
            Operator::ShiftRight => compute([LShr, AShr, AShr]),
            Operator::And => compute([And; 3]),
            Operator::Xor => compute([Xor; 3]),
            Operator::Or => compute([Or; 3]),
            Operator::Equal => compare(I::Eq, F::Oeq),
            Operator::NotEqual => compare(I::Ne, F::Une),
            Operator::Less => compare(I::Slt, F::Olt),
            Operator::LessOrEqual => compare(I::Sle, F::Ole),
            Operator::Greater => compare(I::Sgt, F::Ogt),
            Operator::GreaterOrEqual => compare(I::Sge, F::Oge),
        }
    }

    /// The cast between two scalars that differ in SSA. It is not for a truth value, nor between the 16-bit floats.
    #[inline]
    pub fn conversion(&self, from: Ty, to: Ty) -> Opcode {
        use Opcode::*;
        let (source, target) = (self.ir(from).element(), self.ir(to).element());
        let by_sign = |ty, opcodes: [Opcode; 2]| opcodes[usize::from(self.is_signed(ty))];
        match (source.is_float(), target.is_float(), source.bits() > target.bits()) {
            (true, true, narrows) => [FpExt, FpTrunc][usize::from(narrows)],
            (true, false, _) => by_sign(to, [FpToUi, FpToSi]),
            (false, true, _) => by_sign(from, [UiToFp, SiToFp]),
            (false, false, true) => Trunc,
            (false, false, false) => by_sign(from, [ZExt, SExt]),
        }
    }
}
