//! Floating-point rules that depend on flags or on the options, and doubles that need only be floats.

use raddle_ir::FloatPredicate::*;
use raddle_ir::Opcode::*;
use raddle_ir::{Flags, FloatPredicate, Inst, Opcode, Type, Value, eval};

use super::Combiner;
use crate::manager::pass::Context;

/// How the target computes on `float`.
#[derive(Clone, Copy)]
pub(super) struct FloatModes {
    keeps_subnormals: bool,
    rounds_quotients: bool,
    rounds_roots: bool,
}

impl FloatModes {
    pub const UNKNOWN: Self = Self { keeps_subnormals: false, rounds_quotients: false, rounds_roots: false };

    pub fn of(context: &Context) -> Self {
        let is = |name, value| !context.target.is_gpu() || context.target.reflect(name) == Some(value);
        let module_flushes = context.reflect.iter().any(|(name, value)| name == "__CUDA_FTZ" && *value != 0);
        Self {
            keeps_subnormals: is("__CUDA_FTZ", 0) && !module_flushes,
            rounds_quotients: is("__CUDA_PREC_DIV", 1),
            rounds_roots: is("__CUDA_PREC_SQRT", 1),
        }
    }

    /// Whether arithmetic on this type takes subnormal numbers as they are.
    pub fn keeps(self, ty: Type) -> bool {
        self.keeps_subnormals || ty != Type::F32
    }
}

pub(super) fn arithmetic(code: &mut Combiner, inst: Inst) -> Option<Value> {
    match inst.opcode {
        FpTrunc => narrow(code, inst),
        FpExt => {
            let original = code.source(inst.args[0], FpExt).filter(|&half| code.ty(half) == Type::F16)?;
            Some(code.cast(FpExt, original, inst.ty))
        }
        _ => identity(code, inst).or_else(|| signs(code, inst)),
    }
}

fn identity(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let Inst { opcode, flags, ty, args: [x, y, z] } = inst;
    let is = |value, number: f64| code.as_constant(value).is_some_and(|bits| bits == eval::float_bits(ty, number));
    let (is_exact, any_zero) = (code.modes.keeps(ty), flags.contains(Flags::NO_SIGNED_ZERO));
    let is_zero = |value, zero: f64| is(value, zero) || any_zero && is(value, -zero);
    Some(match opcode {
        FAdd if is_exact && is_zero(y, -0.0) => x,
        // No conversion of an integer gives a negative zero.
        FAdd if is(y, 0.0) && matches!(code.opcode(x), SiToFp | UiToFp) => x,
        FSub if is_exact && is_zero(y, 0.0) => x,
        FSub if is_exact && is_zero(x, -0.0) => code.unary(FNeg, y),
        FSub if x == y && flags.contains(Flags::NO_NAN) => code.constant(ty, 0),
        FMul if is_exact && is(y, 1.0) => x,
        FMul if is_exact && is(y, -1.0) => code.unary(FNeg, x),
        FMul if any_zero && flags.contains(Flags::NO_NAN) && is_zero(y, 0.0) => y,
        Fma if is(y, 1.0) => code.binary_with(FAdd, flags.without(Flags::CONTRACT), x, z),
        FDiv if flags.contains(Flags::RECIPROCAL) => {
            let reciprocal = eval::evaluate(&inst, ty, [eval::float_bits(ty, 1.0), code.as_constant(y)?, 0])?;
            let is_normal = |bits| eval::evaluate(&inst, ty, [bits, bits, 0]).is_some();
            let reciprocal = is_normal(reciprocal).then(|| code.constant(ty, reciprocal))?;
            code.binary_with(FMul, flags, x, reciprocal)
        }
        MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum if is_exact && x == y => x,
        Floor | Ceil | RoundToZero | RoundEven | Round => {
            matches!(code.opcode(x), SiToFp | UiToFp | Floor | Ceil | RoundToZero | RoundEven | Round).then_some(x)?
        }
        _ => return None,
    })
}

fn signs(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let [x, y, z] = inst.args;
    let args = match inst.opcode {
        FMul | FDiv | Fma => match (code.source(x, FNeg), code.source(y, FNeg), code.as_constant(y)) {
            (Some(a), Some(b), _) => [a, b, z],
            (Some(a), _, Some(bits)) => [a, code.constant(inst.ty, bits ^ inst.ty.sign_bit()), z],
            _ => code.source(x, FAbs).filter(|_| x == y).map(|a| [a, a, z])?,
        },
        FAdd => return code.source(x, FNeg).map(|a| code.binary_with(FSub, inst.flags, y, a)),
        CopySign if code.modes.keeps(inst.ty) => {
            let is_negative = code.as_constant(y)? & inst.ty.sign_bit() != 0;
            let magnitude = code.unary(FAbs, x);
            return Some(if is_negative { code.unary(FNeg, magnitude) } else { magnitude });
        }
        _ => return None,
    };
    Some(code.build(Inst { args, ..inst }))
}

/// A double has more than twice the digits of a float, so rounding one operation twice is the same as rounding it once.
fn narrow(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let (value, modes) = (inst.args[0], code.modes);
    let wide = code.inst(value);
    if (wide.ty, inst.ty) != (Type::F64, Type::F32) || !modes.keeps_subnormals {
        return None;
    }
    let is_narrowable = match wide.opcode {
        FpExt => return as_float(code, value),
        SiToFp | UiToFp if code.ty(wide.args[0]).bits() <= 32 => {
            return Some(code.cast(wide.opcode, wide.args[0], inst.ty));
        }
        FAdd | FSub | FMul | FNeg | FAbs | CopySign | Floor | Ceil | RoundToZero | RoundEven => true,
        MinNum | MaxNum | MinimumNum | MaximumNum => true,
        FDiv => modes.rounds_quotients,
        Sqrt => modes.rounds_roots,
        _ => false,
    };
    (is_narrowable && code.has_one_use(value)).then_some(())?;
    // The result may now be infinite, and there was a rounding here that no fusion could have skipped.
    let mut narrow = Inst { ty: inst.ty, ..wide }.with_flags(wide.flags.without(Flags::NO_INFINITY | Flags::CONTRACT));
    for operand in narrow.args.iter_mut().take(wide.opcode.arity()) {
        *operand = as_float(code, *operand)?;
    }
    Some(code.build(narrow))
}

/// The float that a double is the extension of.
fn as_float(code: &mut Combiner, value: Value) -> Option<Value> {
    let Some(bits) = code.as_constant(value) else {
        return code.source(value, FpExt).filter(|&float| code.ty(float) == Type::F32);
    };
    let convert = |opcode: Opcode, from, to, bits| eval::evaluate(&Inst::new(opcode, to, []), from, [bits, 0, 0]);
    let float = convert(FpTrunc, Type::F64, Type::F32, bits)?;
    (convert(FpExt, Type::F32, Type::F64, float)? == bits).then(|| code.constant(Type::F32, float))
}

pub(super) fn compare(code: &mut Combiner, inst: Inst) -> Option<Value> {
    let (predicate, [x, y, _], ty) = (inst.float_predicate(), inst.args, code.ty(inst.args[0]));
    let tests_nan = matches!(predicate, Ord | Uno);
    if tests_nan && (inst.flags.contains(Flags::NO_NAN) || is_number(code, x) && is_number(code, y)) {
        return Some(code.boolean(predicate == Ord));
    }
    // A value is equal to itself or unordered, and the canonical test for that compares it with itself.
    if x == y && !tests_nan || x != y && tests_nan && is_number(code, y) {
        let holds = |order, set: FloatPredicate| if predicate.holds(order) { set as usize } else { 0 };
        let set = holds(Some(std::cmp::Ordering::Equal), Ord) | holds(None, Uno);
        return Some(code.fcmp(FloatPredicate::ALL[set], inst.flags, x, x));
    }
    if let Some(a) = code.source(x, FNeg) {
        let b =
            code.source(y, FNeg).or_else(|| code.as_constant(y).map(|bits| code.constant(ty, bits ^ ty.sign_bit())))?;
        return Some(code.fcmp(predicate.swapped(), inst.flags, a, b));
    }
    if let (SiToFp | UiToFp, Oeq | Ueq | One | Une, Some(0)) = (code.opcode(x), predicate, code.as_constant(y)) {
        let integer = code.operand(x, 0);
        let is_zero = code.icmp_constant(raddle_ir::IntPredicate::Eq, integer, 0);
        return Some(if matches!(predicate, Oeq | Ueq) { is_zero } else { code.not(is_zero) });
    }
    (ty == Type::F64 && code.opcode(x) == FpExt && code.modes.keeps_subnormals).then_some(())?;
    let (a, b) = (as_float(code, x)?, as_float(code, y)?);
    Some(code.fcmp(predicate, inst.flags, a, b))
}

/// Whether a value is certainly no NaN.
fn is_number(code: &Combiner, value: Value) -> bool {
    let ordered = Inst::new(FCmp, Type::I1, []).with_immediate(Ord);
    match code.as_constant(value) {
        Some(bits) => eval::evaluate(&ordered, code.ty(value), [bits, bits, 0]) == Some(1),
        None => matches!(code.opcode(value), SiToFp | UiToFp),
    }
}
