//! Rewrites the operations that the selector lacks into ones that it has.
//!
//! Integers of up to 64 bits and the three long floats are its own, and so are many operations on the vectors that fit a
//! register. It only holds other vectors, wider integers and 16-bit floats.

use raddle_base::{Position, Result, bail};
use raddle_ir::cfg::Cfg;
use raddle_ir::{Access, AtomicOperation, FloatPredicate, Function, Inst, Opcode, Ordering, Type, Value};
use raddle_legalize::bits::Stream;
use raddle_legalize::{Code, Machine, Operand, Outcome, Term, Terms, atomics, integers};

use crate::{Vectors, runtime};

struct X64(Vectors);

/// Legalizes the reachable blocks of a function, and gives their graph.
pub fn function(function: &mut Function, vectors: Vectors) -> Result<Cfg> {
    raddle_legalize::function(function, &X64(vectors))
}

/// Whether a general register holds it.
#[inline]
pub fn is_word(ty: Type) -> bool {
    (ty.is_int() && ty.bits() <= 64) || ty.is_pointer()
}

fn is_long_float(ty: Type) -> bool {
    matches!(ty, Type::F32 | Type::F64 | Type::F80)
}

/// Whether it lies in memory as it does in a slot or a register, so that it moves by whole bytes.
fn is_regular(ty: Type) -> bool {
    let lane = ty.element();
    (lane.bits() >= 8 && lane.bits().is_power_of_two()) || matches!(ty, Type::F80 | Type::I1)
}

impl Machine for X64 {
    #[inline]
    fn is_legal(&self, function: &Function, value: Value) -> bool {
        use Opcode::*;
        let inst = function.inst(value);
        let (ty, from) = (inst.ty, || function.ty(function.operand(value, 0)));
        let is_full = matches!(ty, Type::I32 | Type::I64);
        let is_whole = |ty: Type| is_regular(ty) && (is_word(ty) || ty.store_size() <= 8 || is_plain(&inst));
        match inst.opcode {
            Phi | Call | Asm | Result | Jump | Branch | Return | Unreachable | Alloca | DynamicAlloca | Freeze => true,
            BuildVector | Fence | MemCpy | MemMove | MemSet => true,
            Intrinsic if ty.is_float() => {
                is_long_float(ty)
                    && function.operands(value).all(|it| function.ty(it).is_float() || function.ty(it) == Type::I32)
            }
            Intrinsic => !ty.is_vector(),
            _ if ty.is_vector() && self.0.computes(function, value) => true,
            Load => is_whole(ty),
            Store => is_whole(function.ty(inst.args[1])),
            PtrAdd | Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr if is_word(ty) => true,
            UDiv | SDiv | URem | SRem | UMin | UMax | SMin | SMax | Abs if is_word(ty) => true,
            ICmp | Switch => is_word(from()),
            Trunc | ZExt if ty.is_int() && ty.bits().min(from().bits()) > 64 => true,
            Trunc | ZExt | SExt | PtrToInt | IntToPtr | AddrSpaceCast => is_word(ty) && is_word(from()),
            Select => !from().is_vector() && ty != Type::I128,
            UMulHigh | SMulHigh | Ctlz | Cttz | ByteSwap => is_full,
            Fshl | Fshr => is_full && inst.args[0] == inst.args[1],
            Bitcast => (is_regular(ty) && is_regular(from())) || !(ty.is_vector() || from().is_vector()),
            ExtractElement => function.as_constant(inst.args[1]).is_some(),
            FAdd | FSub | FMul | FDiv | FNeg | FAbs | Sqrt => is_long_float(ty),
            FCmp => {
                use FloatPredicate::*;
                is_long_float(from()) && !matches!(inst.float_predicate(), False | True | Oeq | Une)
            }
            FpExt | FpTrunc if is_long_float(ty) && is_long_float(from()) => true,
            SiToFp | UiToFp if is_long_float(ty) && is_word(from()) => inst.opcode == SiToFp || from() != Type::I64,
            FpToSi | FpToUi if is_long_float(from()) && is_word(ty) => inst.opcode == FpToSi || ty != Type::I64,
            CmpXchg => is_word(ty),
            AtomicRmw => {
                is_word(ty) && matches!(inst.access().operation(), AtomicOperation::Exchange | AtomicOperation::Add)
            }
            opcode => runtime::function(opcode, from(), ty).is_some(),
        }
    }

    fn expand<'a>(&self, code: &'a Code<'a>, inst: &Inst, operands: &[Term<'a>]) -> Result<Outcome<'a>> {
        use Opcode::*;
        let (ty, opcode) = (inst.ty, inst.opcode);
        Ok(Outcome::Replaced(match (opcode, operands) {
            (Switch, _) => return Ok(integers::switch(code, operands)),
            (Intrinsic, _) => intrinsic(code, ty, operands)?,
            (AtomicRmw, &[pointer, operand]) if ty.store_size() <= 8 => update(pointer, operand, inst.access()),
            (Load | Store | AtomicRmw | CmpXchg, _) if !is_plain(inst) => {
                bail!(Position::NONE, "x86-64 has atomic accesses only of 1, 2, 4 or 8 bytes")
            }
            (Load, &[pointer]) => {
                let pieces = pieces(ty).map(|(at, piece)| pointer.offset(at).load(piece, inst.access().at_offset(at)));
                Stream::new(&Terms::from_iter(pieces)).take(ty)
            }
            (Store, &[pointer, value]) => {
                let lanes = value.lanes();
                let mut stream = Stream::new(&lanes);
                for (at, piece) in pieces(value.ty) {
                    pointer.offset(at).store(stream.take(piece), inst.access().at_offset(at));
                }
                return Ok(Outcome::Removed);
            }
            _ if ty.is_vector() => raddle_legalize::operation(inst, operands)?,
            (Ctpop, &[value]) if matches!(ty, Type::I32 | Type::I64) => count_ones(value),
            (BitReverse, &[value]) if matches!(ty, Type::I32 | Type::I64) => reverse(value),
            (Cttz, &[value]) if is_word(ty) => (value.to(Type::I64) | 1 << value.width()).unary(Cttz).to(ty),
            (FCmp, &[a, b]) if is_long_float(a.ty) && inst.float_predicate() == FloatPredicate::Oeq => {
                a.fcmp(FloatPredicate::Ueq, b) & a.fcmp(FloatPredicate::Ord, b)
            }
            (FCmp, &[a, b]) if is_long_float(a.ty) && inst.float_predicate() == FloatPredicate::Une => {
                a.fcmp(FloatPredicate::One, b) | a.fcmp(FloatPredicate::Uno, b)
            }
            // The C library may take either of two zeros.
            (MinimumNum | MaximumNum, &[a, b]) => {
                let (plain, merge) = if opcode == MinimumNum { (MinNum, Or) } else { (MaxNum, And) };
                a.binary(plain, b)
                    .unless(a.fcmp(FloatPredicate::Oeq, b), a.bits().binary(merge, b.bits()).reinterpret(ty))
            }
            (FpExt, &[value]) if (value.ty, ty) == (Type::BF16, Type::F32) => {
                (value.bits().to(Type::I32) << 16).reinterpret(ty)
            }
            (UiToFp, &[value]) if value.ty == Type::I64 && is_long_float(ty) => from_unsigned(value, ty),
            (FpToUi, &[value]) if ty == Type::I64 && is_long_float(value.ty) => to_unsigned(value),
            (FpToUi | FpToSi, &[value]) if is_long_float(value.ty) => value.cast(opcode, Type::I128).to(ty),
            _ => raddle_legalize::operation(inst, operands)?,
        }))
    }
}

fn is_plain(inst: &Inst) -> bool {
    inst.access().ordering() == Ordering::NotAtomic
}

/// The offsets and types of the fewest words that cover a value in memory.
fn pieces(ty: Type) -> impl Iterator<Item = (u64, Type)> {
    let at = move |offset: u32| Some((offset, Type::int(8 << (ty.store_size() - offset).min(8).checked_ilog2()?)));
    let all = std::iter::successors(at(0), move |&(offset, piece)| at(offset + piece.store_size()));
    all.map(|(offset, piece)| (offset.into(), piece))
}

/// Lane by lane, in `float` at least, and with an `int` for an exponent.
fn intrinsic<'a>(code: &'a Code<'a>, ty: Type, operands: &[Term<'a>]) -> Result<Term<'a>> {
    let name = code.builder().intrinsic_name(code.at).expect("the opcode says so").to_owned();
    let widened = |ty: Type| if matches!(ty, Type::F16 | Type::BF16) { Type::F32 } else { ty };
    let stem = name.split('.').nth(1).unwrap_or_default();
    if operands.first().and_then(|first| runtime::intrinsic(stem, widened(first.ty.element()))).is_none() {
        bail!(Position::NONE, "x86-64 has no intrinsic `{}`", name.escape_debug());
    }
    let lanes = Terms::from_iter((0..ty.lanes()).map(|lane| {
        let operands = operands.iter().map(|it| it.lane(lane)).map(|it| match it.ty.bits() {
            _ if it.ty.is_float() => it.cast(Opcode::FpExt, widened(it.ty)).value,
            ..=32 => it.cast(Opcode::SExt, Type::I32).value,
            _ => it.binary(Opcode::SMin, 1 << 30).binary(Opcode::SMax, (-1_i128 << 30) as u128).to(Type::I32).value,
        });
        let operands = Vec::from_iter(operands);
        let result = code.with(|builder| builder.intrinsic(&name, &[widened(ty.element())], &operands));
        result.cast(Opcode::FpTrunc, ty.element())
    }));
    Ok(if ty.is_vector() { code.vector(&lanes) } else { lanes[0] })
}

/// An `AtomicRmw`, as an addition or as a loop around a compare-and-swap.
fn update<'a>(pointer: Term<'a>, operand: Term<'a>, access: Access) -> Term<'a> {
    let (code, ty) = (pointer.code, operand.ty);
    if access.operation() == AtomicOperation::Sub {
        let inst = Inst::new(Opcode::AtomicRmw, ty, [pointer.value, (-operand).value]);
        return code.with(|builder| builder.emit(inst.with_immediate(access.with_operation(AtomicOperation::Add))));
    }
    let exchange = access.with_operation(AtomicOperation::Exchange);
    let first = pointer.load(Type::int(ty.bits()), exchange.with_atomic(Ordering::Relaxed, access.scope()));
    let [seen] = code.repeat([first], |[guess]| {
        let new = atomics::apply(access.operation(), guess.reinterpret(ty), operand).bits();
        let seen = code.with(|it| it.memory(Opcode::CmpXchg, [pointer.value, guess.value, new.value], exchange));
        ([seen], seen.ne(guess))
    });
    seen.reinterpret(ty)
}

/// Every other bit, pair of bits and nibble.
const ALTERNATE: [u128; 3] = [u128::MAX / 3, u128::MAX / 5, u128::MAX / 17];

fn count_ones(value: Term) -> Term {
    let pairs = value - (value >> 1 & ALTERNATE[0]);
    let nibbles = (pairs & ALTERNATE[1]) + (pairs >> 2 & ALTERNATE[1]);
    (((nibbles + (nibbles >> 4)) & ALTERNATE[2]) * (u128::MAX / 0xff)) >> (value.width() - 8)
}

fn reverse(value: Term) -> Term {
    let steps = ALTERNATE.into_iter().zip([1, 2, 4]);
    steps.fold(value.unary(Opcode::ByteSwap), |bits, (mask, distance)| {
        (bits & mask) << distance | bits >> distance & mask
    })
}

fn from_unsigned(value: Term, ty: Type) -> Term {
    let signed = value.cast(Opcode::SiToFp, ty);
    // Half of it keeps its last bit, so that it rounds as the whole would.
    let large = match ty {
        Type::F80 => signed + 2_f64.powi(64),
        _ => (value >> 1 | value & 1).cast(Opcode::SiToFp, ty) * 2.0,
    };
    signed.unless(value.is_negative(), large)
}

fn to_unsigned(value: Term) -> Term {
    let limit = 2_f64.powi(63).like(value);
    let large = (value - limit).cast(Opcode::FpToSi, Type::I64) ^ Type::I64.sign_bit();
    value.cast(Opcode::FpToSi, Type::I64).unless(value.fcmp(FloatPredicate::Oge, limit), large)
}
