//! The questions that rules ask about operands.

use raddle_analysis::Known;
use raddle_ir::Opcode::*;
use raddle_ir::{Flags, IntPredicate, Opcode, Properties, Type, Value};

use super::Combiner;

impl Combiner<'_> {
    /// Whether the instruction goes away with the one that is being rewritten.
    #[inline]
    pub fn has_one_use(&self, value: Value) -> bool {
        self.uses.get(value).is_some_and(|&uses| uses == 1)
    }

    /// Whether `value` is the constant with these bits, cut to its width.
    #[inline]
    pub fn is(&self, value: Value, bits: u128) -> bool {
        self.as_constant(value).is_some_and(|constant| constant == bits & self.ty(value).mask())
    }

    #[inline]
    pub fn flags(&self, value: Value) -> Flags {
        self.inst(value).flags
    }

    /// The first operand, if `value` has this opcode.
    #[inline]
    pub fn source(&self, value: Value, opcode: Opcode) -> Option<Value> {
        (self.opcode(value) == opcode).then(|| self.operand(value, 0))
    }

    /// Both operands, if `value` has this opcode.
    #[inline]
    pub fn pair(&self, value: Value, opcode: Opcode) -> Option<(Value, Value)> {
        (self.opcode(value) == opcode).then(|| (self.operand(value, 0), self.operand(value, 1)))
    }

    /// The first operand and the constant that is the second, if `value` has this opcode.
    #[inline]
    pub fn with_constant(&self, value: Value, opcode: Opcode) -> Option<(Value, u128)> {
        let (left, right) = self.pair(value, opcode)?;
        Some((left, self.as_constant(right)?))
    }

    /// The other operand, if `value` has this commutative opcode and `operand` on either side.
    #[inline]
    pub fn partner(&self, value: Value, opcode: Opcode, operand: Value) -> Option<Value> {
        let (left, right) = self.pair(value, opcode)?;
        if left == operand { Some(right) } else { (right == operand).then_some(left) }
    }

    /// If both have this opcode and an operand in common: that, and the other operand of each.
    pub fn common_operand(&self, first: Value, second: Value, opcode: Opcode) -> Option<(Value, Value, Value)> {
        debug_assert!(opcode.is(Properties::COMMUTES));
        let (a, b) = self.pair(first, opcode)?;
        [(a, b), (b, a)]
            .into_iter()
            .find_map(|(common, own)| Some((common, own, self.partner(second, opcode, common)?)))
    }

    /// `x`, if `value` is `0 - x`.
    pub fn negated(&self, value: Value) -> Option<Value> {
        self.pair(value, Sub).and_then(|(zero, x)| self.is(zero, 0).then_some(x))
    }

    /// `x`, if `value` is `~x`.
    pub fn complemented(&self, value: Value) -> Option<Value> {
        self.pair(value, Xor).and_then(|(x, ones)| self.is(ones, u128::MAX).then_some(x))
    }

    /// `x` and the factor, if `value` is a product with a constant or a shift by one.
    pub fn scaled(&self, value: Value) -> Option<(Value, u128)> {
        self.with_constant(value, Mul).or_else(|| self.shifted(value, Shl).map(|(x, count)| (x, 1 << count)))
    }

    /// `x` and the count, if `value` is this shift by a constant that is less than the width.
    #[inline]
    pub fn shifted(&self, value: Value, opcode: Opcode) -> Option<(Value, u32)> {
        let (x, count) = self.with_constant(value, opcode)?;
        (count < self.ty(value).bits().into()).then_some((x, count as u32))
    }

    /// The predicate and the operands of a comparison of integers.
    pub fn comparison(&self, value: Value) -> Option<(IntPredicate, Value, Value)> {
        let (left, right) = self.pair(value, ICmp)?;
        Some((self.inst(value).int_predicate(), left, right))
    }

    /// What a short look shows of an integer.
    pub fn known(&self, value: Value) -> Option<Known> {
        Known::of(self, value)
    }

    /// The extension and the narrow type of a value that is better computed narrow: from a predicate, or from a word.
    pub fn extension(&self, value: Value) -> Option<(Opcode, Type)> {
        let opcode = Some(self.opcode(value)).filter(|opcode| matches!(opcode, ZExt | SExt))?;
        let narrow = self.ty(self.operand(value, 0));
        (narrow == Type::I1 || narrow == Type::I32).then_some((opcode, narrow))
    }

    /// The value of type `narrow` of which `value` is this extension, if it is a constant or there for the taking.
    pub fn unextended(&mut self, value: Value, extension: Opcode, narrow: Type) -> Option<Value> {
        if let Some(bits) = self.as_constant(value) {
            let extended = if extension == ZExt { bits & narrow.mask() } else { narrow.signed(bits) as u128 };
            return (extended & self.ty(value).mask() == bits).then(|| self.constant(narrow, bits));
        }
        let source = self.source(value, ZExt).or(self.source(value, SExt)).filter(|&it| self.ty(it) == narrow)?;
        let is_either = || {
            self.opcode(value) == ZExt && self.flags(value).contains(Flags::NON_NEGATIVE)
                || self.is_non_negative(source)
        };
        (self.opcode(value) == extension || is_either()).then_some(source)
    }

    /// An extension, and the two narrow values of which these are that extension. One of them is no constant.
    pub fn both_unextended(&mut self, left: Value, right: Value) -> Option<(Opcode, Value, Value)> {
        [left, right].into_iter().find_map(|model| {
            let (extension, narrow) = self.extension(model)?;
            Some((extension, self.unextended(left, extension, narrow)?, self.unextended(right, extension, narrow)?))
        })
    }

    /// Whether a value is a constant, or goes away with the instruction that is being rewritten.
    pub fn is_free(&self, value: Value) -> bool {
        self.opcode(value) == Const || self.has_one_use(value)
    }

    /// `0 - x`.
    pub fn negate(&mut self, x: Value) -> Value {
        self.subtract_from(0, x)
    }

    /// `constant - x`.
    pub fn subtract_from(&mut self, constant: u128, x: Value) -> Value {
        let ty = self.ty(x);
        let constant = self.constant(ty, constant);
        self.binary(Sub, constant, x)
    }
}
