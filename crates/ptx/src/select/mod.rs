//! Finds the row of the selection table for an operation, and says what the emitter can write: what is legal.

mod rules;
mod template;

use raddle_base::Table;
use raddle_ir::{Access, AddressSpace, AtomicOperation, FloatPredicate, Function, Inst, Opcode, Ordering, Type, Value};

use crate::abi::Extras;
use crate::legalize::Video;
use crate::registers::{Class, is_packed, parts};
use crate::{Needs, Target};
use rules::RULES;
use template::Segment;

/// A row of the selection table.
pub(crate) struct Rule {
    opcode: Opcode,
    results: Types,
    /// The types that the first operand may have.
    sources: Types,
    pub needs: Needs,
    pub pattern: Pattern,
    pub template: &'static [Segment],
}

/// For each opcode, the range of its rows.
const ROWS: [(u8, u8); Opcode::ALL.len()] = {
    assert!(RULES.len() < 256);
    let (mut rows, mut index) = ([(0, 0); Opcode::ALL.len()], 0);
    while index < RULES.len() {
        let range = &mut rows[RULES[index].opcode as usize];
        assert!(range.1 == 0 || range.1 == index as u8, "the rows of an opcode stand together");
        *range = (if range.1 == 0 { index as u8 } else { range.0 }, index as u8 + 1);
        index += 1;
    }
    rows
};

/// The rows that fit an operation's types and the target, cheapest first.
#[inline]
pub(crate) fn candidates(opcode: Opcode, to: Type, from: Type, target: Target) -> impl Iterator<Item = &'static Rule> {
    let (start, end) = ROWS[opcode as usize];
    let (to, from) = (Types::of(to), Types::of(from));
    RULES[start.into()..end.into()]
        .iter()
        .filter(move |rule| rule.results.intersects(to) && rule.sources.intersects(from) && target.has(rule.needs))
}

/// The row that takes the operation whatever its operands are.
#[inline]
pub(crate) fn plain(opcode: Opcode, to: Type, from: Type, target: Target) -> Option<&'static Rule> {
    candidates(opcode, to, from, target).find(|rule| rule.pattern == Pattern::Plain)
}

raddle_base::flags! {
    /// The types that one register holds. A pointer counts as the integer of its width.
    pub struct Types: u16 {
        I1 = 1;
        I8 = 1 << 1;
        I16 = 1 << 2;
        I32 = 1 << 3;
        I64 = 1 << 4;
        /// Every other integer of less than 64 bits.
        ODD = 1 << 5;
        F16 = 1 << 6;
        BF16 = 1 << 7;
        F32 = 1 << 8;
        F64 = 1 << 9;
        I16X2 = 1 << 10;
        F16X2 = 1 << 11;
        BF16X2 = 1 << 12;
        ANY = 0x1fff;
    }
}

impl Types {
    #[inline]
    fn of(ty: Type) -> Self {
        const I16X2: Type = Type::I16.vector(2);
        const F16X2: Type = Type::F16.vector(2);
        const BF16X2: Type = Type::BF16.vector(2);
        match ty {
            Type::I1 => Self::I1,
            Type::I8 => Self::I8,
            Type::I16 => Self::I16,
            Type::I32 => Self::I32,
            Type::I64 | Type::PTR => Self::I64,
            Type::F16 => Self::F16,
            Type::BF16 => Self::BF16,
            Type::F32 => Self::F32,
            Type::F64 => Self::F64,
            I16X2 => Self::I16X2,
            F16X2 => Self::F16X2,
            BF16X2 => Self::BF16X2,
            _ if ty.is_pointer() => Self::I64.when(ty.bits() == 64) | Self::I32.when(ty.bits() == 32),
            _ => Self::ODD.when(ty.is_int() && ty.bits() < 64),
        }
    }
}

/// What a row asks of the operands, and which values it reads in their place.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Pattern {
    /// Nothing.
    Plain,
    /// `a * b + c`, where nothing else uses the product.
    MultiplyAdd,
    /// Both operands are 32-bit integers that were extended with their sign, or constants that could be.
    SignedWords,
    /// The same, with zeros.
    UnsignedWords,
    /// A 32-bit integer, extended with its sign and shifted by a small constant.
    SignedScale,
    /// The same, with zeros.
    UnsignedScale,
    /// A shift by a constant that is less than the width.
    ConstantCount,
    /// The second operand is all ones.
    Complement,
    /// `1.0 / a`.
    Reciprocal,
}

impl Pattern {
    /// The values for `$a`, `$b` and `$c`, with none for those that it lacks, if the instruction matches.
    #[inline]
    pub fn operands(
        self,
        function: &Function,
        uses: &Table<Value, u8>,
        value: Value,
        inst: &Inst,
    ) -> Option<[Value; 3]> {
        let ([left, right, _], none) = (inst.args, Value::NONE);
        let extension = match self {
            Self::SignedWords | Self::SignedScale => Opcode::SExt,
            _ => Opcode::ZExt,
        };
        match self {
            Self::Plain => {
                Some(std::array::from_fn(|index| if index < inst.opcode.arity() { inst.args[index] } else { none }))
            }
            Self::MultiplyAdd => [(left, right), (right, left)].into_iter().find_map(|(product, addend)| {
                let own = function.opcode(product) == Opcode::Mul
                    && uses[product] == 1
                    && function.block_of(product) == function.block_of(value);
                let [a, b, _] = own.then(|| function.inst(product).args)?;
                // A widening multiplication is cheaper than a full one, and ptxas gives it its addend.
                let widens = |how| word(function, a, how).and(word(function, b, how)).is_some();
                (!widens(Opcode::SExt) && !widens(Opcode::ZExt)).then_some([a, b, addend])
            }),
            Self::SignedWords | Self::UnsignedWords => {
                Some([word(function, left, extension)?, word(function, right, extension)?, none])
            }
            Self::SignedScale | Self::UnsignedScale => {
                (function.as_constant(right)? < 31).then_some([word(function, left, extension)?, right, none])
            }
            Self::ConstantCount => {
                (function.as_constant(right)? < inst.ty.bits().into()).then_some([left, right, none])
            }
            Self::Complement => (function.as_constant(right)? == inst.ty.mask()).then_some([left, none, none]),
            Self::Reciprocal => {
                let one = if inst.ty == Type::F32 { 1_f32.to_bits().into() } else { u128::from(1_f64.to_bits()) };
                (function.as_constant(left)? == one).then_some([right, none, none])
            }
        }
    }
}

/// What a 64-bit integer is the `extension` of, if that has 32 bits. A constant that fits stands for itself.
fn word(function: &Function, value: Value, extension: Opcode) -> Option<Value> {
    if let Some(constant) = function.as_signed(value) {
        let fits =
            if extension == Opcode::SExt { i32::try_from(constant).is_ok() } else { u32::try_from(constant).is_ok() };
        return fits.then_some(value);
    }
    let inst = function.inst(value);
    let source = matches!(inst.opcode, Opcode::ZExt | Opcode::SExt).then_some(inst.args[0])?;
    let is_either = || inst.flags.contains(raddle_ir::Flags::NON_NEGATIVE) || function.is_non_negative(source);
    (function.ty(source) == Type::I32 && (inst.opcode == extension || is_either())).then_some(source)
}

/// Whether the emitter can write the instruction as it is, or can say why nothing could.
#[inline]
pub(crate) fn is_legal(function: &Function, value: Value, target: Target) -> bool {
    use Opcode::*;
    let inst = function.inst(value);
    let type_of = |index: usize| function.ty(inst.args[index]);
    match inst.opcode {
        Phi | Freeze | BuildVector | PtrToInt | IntToPtr | Alloca | DynamicAlloca | Fence => true,
        Jump | Branch | Return | Unreachable => true,
        InsertElement | MemCpy | MemMove | MemSet | VaArg => false,
        ExtractElement => function.opcode(inst.args[1]) == Const,
        AddrSpaceCast => !inst.ty.is_vector(),
        Bitcast => is_free(&inst, type_of(0)) || joins_words(type_of(0), inst.ty) || joins_words(inst.ty, type_of(0)),
        Trunc if is_free(&inst, type_of(0)) => true,
        ZExt if inst.ty == Type::I128 => type_of(0).bits() > 64,
        FCmp if matches!(inst.float_predicate(), FloatPredicate::False | FloatPredicate::True) => false,
        Switch => matches!(function.ty(function.operand(value, 0)), Type::I16 | Type::I32 | Type::I64),
        Load => can_access(function, inst.args[0], inst.ty, inst.access()),
        Store => can_access(function, inst.args[0], type_of(1), inst.access()),
        AtomicRmw => {
            can_access(function, inst.args[0], inst.ty, inst.access())
                && atomic(inst.access().operation(), inst.ty).is_some_and(|(_, needs)| target.has(needs))
        }
        CmpXchg => inst.ty != Type::I8 && can_access(function, function.operand(value, 0), inst.ty, inst.access()),
        Call => Extras::of(target).are_packed(&function.callee(value).signature),
        Intrinsic => function.intrinsic_name(value).is_some_and(|name| name.starts_with("llvm.nvvm.")),
        Asm => {
            let signature = &function.callee(value).signature;
            !signature.param_types().chain(signature.result_types()).any(is_lanes)
                && Video::of(function, value).is_none()
        }
        Result => !is_lanes(inst.ty) || function.opcode(inst.args[0]) != Asm,
        opcode => plain(opcode, inst.ty, type_of(0), target).is_some(),
    }
}

/// Whether a `Trunc` or a `Bitcast` leaves the value in the registers that it is in.
#[inline]
pub(crate) fn is_free(inst: &Inst, from: Type) -> bool {
    match (parts(from), parts(inst.ty)) {
        _ if inst.opcode == Opcode::Trunc && from.is_vector() => false,
        (None, None) => Class::of(from) == Class::of(inst.ty),
        (Some((from, from_count)), Some((to, count))) => from.bits() == to.bits() && from_count == count,
        _ => false,
    }
}

/// Whether `pair` is two 32-bit lanes and `whole` is one register: one `mov` turns either into the other.
fn joins_words(pair: Type, whole: Type) -> bool {
    pair.lanes() == 2 && pair.bits() == 64 && !whole.is_vector()
}

/// Whether the type is a vector with a register for each lane.
pub(crate) fn is_lanes(ty: Type) -> bool {
    ty.is_vector() && !is_packed(ty)
}

/// Whether one instruction moves the type.
#[inline]
fn can_access(function: &Function, pointer: Value, ty: Type, access: Access) -> bool {
    let is_word = |ty: Type| matches!(ty.bits(), 8 | 16 | 32 | 64);
    let fits = if access.ordering() != Ordering::NotAtomic {
        !is_lanes(ty) && !is_private(function, pointer)
    } else if ty.is_vector() {
        matches!(ty.lanes(), 2 | 4) && is_word(ty.element()) && ty.bits() <= 128
    } else {
        is_word(ty)
    };
    fits && access.align() >= ty.store_size()
}

/// How many casts and offsets are looked through on the way from a pointer to its object.
pub(crate) const POINTER_STEPS: usize = 8;

/// Whether the pointer is known to lead to memory that no other thread writes. PTX has no atomics there.
pub(crate) fn is_private(function: &Function, mut pointer: Value) -> bool {
    for _ in 0..2 * POINTER_STEPS {
        let space = function.ty(pointer).space();
        match function.opcode(pointer) {
            _ if matches!(space, Some(AddressSpace::LOCAL | AddressSpace::CONSTANT | AddressSpace::PARAM)) => {
                return true;
            }
            Opcode::Alloca | Opcode::DynamicAlloca => return true,
            Opcode::PtrAdd | Opcode::AddrSpaceCast => pointer = function.operand(pointer, 0),
            _ => break,
        }
    }
    false
}

/// What `atom` needs for 128 bits.
pub(crate) const WIDE_ATOMICS: Needs = Needs::sm(90).ptx(8, 3);

/// The suffixes of the `atom` that does an operation, and what it needs.
pub(crate) fn atomic(operation: AtomicOperation, ty: Type) -> Option<(&'static str, Needs)> {
    use AtomicOperation::*;
    const SM90: Needs = Needs::sm(90).ptx(7, 8);
    let by_width = |narrow, wide| match ty.bits() {
        32 => Some((narrow, Needs::NOTHING)),
        64 => Some((wide, Needs::NOTHING)),
        _ => None,
    };
    match (operation, Types::of(ty)) {
        (Exchange, _) if ty == Type::I128 => Some((".exch.b128", WIDE_ATOMICS)),
        (Exchange, _) => by_width(".exch.b32", ".exch.b64"),
        (Add, _) => by_width(".add.u32", ".add.u64"),
        (And, _) => by_width(".and.b32", ".and.b64"),
        (Or, _) => by_width(".or.b32", ".or.b64"),
        (Xor, _) => by_width(".xor.b32", ".xor.b64"),
        (SMax, _) => by_width(".max.s32", ".max.s64"),
        (SMin, _) => by_width(".min.s32", ".min.s64"),
        (UMax, _) => by_width(".max.u32", ".max.u64"),
        (UMin, _) => by_width(".min.u32", ".min.u64"),
        (Increment, Types::I32) => Some((".inc.u32", Needs::NOTHING)),
        (Decrement, Types::I32) => Some((".dec.u32", Needs::NOTHING)),
        (FAdd, Types::F32 | Types::F64) => by_width(".add.f32", ".add.f64"),
        (FAdd, Types::F16) => Some((".add.noftz.f16", const { Needs::NOTHING.ptx(6, 3) })),
        (FAdd, Types::F16X2) => Some((".add.noftz.f16x2", const { Needs::NOTHING.ptx(6, 2) })),
        (FAdd, Types::BF16) => Some((".add.noftz.bf16", SM90)),
        (FAdd, Types::BF16X2) => Some((".add.noftz.bf16x2", SM90)),
        _ => None,
    }
}
