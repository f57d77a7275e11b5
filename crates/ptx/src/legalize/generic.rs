//! LLVM's own intrinsics that have no opcode.

use raddle_base::{Position, Result, bail};
use raddle_ir::{Access, Builder, Flags, Inst, IntPredicate, Opcode, Type};
use raddle_legalize::conversions::power_of_two;
use raddle_legalize::{Code, Operand, Outcome, Term, Terms};

use crate::Options;

/// Functions that the hardware approximates for `float`: their names in LLVM and, after `llvm.nvvm.`, in NVVM.
const APPROXIMATIONS: [(&str, &str, &str); 5] = [
    ("exp2", "ex2.approx.f", "ex2.approx.ftz.f"),
    ("log2", "lg2.approx.f", "lg2.approx.ftz.f"),
    ("sin", "sin.approx.f", "sin.approx.ftz.f"),
    ("cos", "cos.approx.f", "cos.approx.ftz.f"),
    ("tanh", "tanh.approx.f32", "tanh.approx.f32"),
];

/// Functions that libdevice has under the same name.
const IN_LIBDEVICE: [&str; 20] = [
    "acos", "asin", "atan", "atan2", "cos", "cosh", "exp", "exp10", "exp2", "frexp", "log", "log10", "log2", "modf",
    "pow", "sin", "sincos", "sinh", "tan", "tanh",
];

pub(super) fn expand<'a>(
    code: &'a Code<'a>,
    inst: &Inst,
    operands: &[Term<'a>],
    options: &Options,
) -> Result<Outcome<'a>> {
    let callee = code.builder().callee(code.at).clone();
    let raddle_ir::Target::Intrinsic(full_name) = &callee.target else { unreachable!("the opcode says so") };
    let name = full_name.strip_prefix("llvm.").unwrap_or(full_name);
    let stem = name.split('.').next().unwrap_or(name);
    let read = |register: &str| code.with(|builder| builder.intrinsic(register, &[Type::I64], &[]));
    let are_pointers = operands.iter().all(|operand| operand.ty.is_pointer());
    match (stem, operands, inst.ty) {
        // The emitter writes these.
        ("trap" | "debugtrap", [], Type::VOID) => return Ok(Outcome::Kept),
        ("stacksave", [], ty) if ty.is_pointer() => return Ok(Outcome::Kept),
        ("stackrestore" | "va_start", [_], Type::VOID) if are_pointers => return Ok(Outcome::Kept),

        ("va_end", _, Type::VOID) => return Ok(Outcome::Removed),
        ("va_copy", &[to, from], Type::VOID) if are_pointers => {
            to.store(from.load(Type::PTR, Access::aligned(8)), Access::aligned(8));
            return Ok(Outcome::Removed);
        }
        // What `lower-constant-intrinsics` has not answered gets the answer that is always right.
        ("is", _, Type::I1) if name.starts_with("is.constant") => {
            let answer = |builder: &mut Builder| {
                let is_constant = builder.operands(code.at).all(|operand| builder.opcode(operand) == Opcode::Const);
                builder.boolean(is_constant)
            };
            return Ok(Outcome::Replaced(code.with(answer)));
        }
        ("objectsize", [_, _, ..], ty) if ty.is_int() => {
            let answer = |builder: &mut Builder| {
                let wants_least = builder.as_constant(builder.operand(code.at, 1)) != Some(0);
                builder.int(ty, if wants_least { 0 } else { -1 })
            };
            return Ok(Outcome::Replaced(code.with(answer)));
        }
        ("readcyclecounter", [], Type::I64) => return Ok(Outcome::Replaced(read("llvm.nvvm.read.ptx.sreg.clock64"))),
        ("readsteadycounter", [], Type::I64) => {
            return Ok(Outcome::Replaced(read("llvm.nvvm.read.ptx.sreg.globaltimer")));
        }
        _ => {}
    }

    let lane = |lane| {
        let operands = Terms::from_iter(operands.iter().map(|operand| operand.lane(lane)));
        on_scalars(stem, inst.flags, &operands, inst.ty.element(), options)
    };
    let has_lanes = operands.iter().all(|operand| !operand.ty.is_vector() || operand.ty.lanes() == inst.ty.lanes());
    let lanes = (has_lanes && inst.ty.is_data()).then(|| (0..inst.ty.lanes()).map(lane).collect::<Option<Terms>>());
    match lanes.flatten() {
        Some(lanes) => Ok(Outcome::Replaced(if inst.ty.is_vector() { code.vector(&lanes) } else { lanes[0] })),
        None if IN_LIBDEVICE.contains(&stem) => bail!(
            Position::NONE,
            "PTX has no instruction for `{}`: call libdevice's `__nv_{stem}` or `__nv_{stem}f`",
            full_name.escape_debug()
        ),
        None => bail!(Position::NONE, "the intrinsic `{}` is not supported with these types", full_name.escape_debug()),
    }
}

/// The value of an intrinsic that works lane by lane, if it is one and the types are right.
fn on_scalars<'a>(stem: &str, flags: Flags, operands: &[Term<'a>], ty: Type, options: &Options) -> Option<Term<'a>> {
    use Opcode::*;
    let x = *operands.first().filter(|x| x.ty.is_float() && x.ty == ty)?;
    Some(match (stem, &operands[1..]) {
        ("canonicalize", []) => x * 1.0,
        ("ldexp", &[exponent]) if exponent.ty.is_int() => scale(x, exponent),
        ("powi", &[exponent]) if exponent.ty.is_int() && exponent.width() > 1 => power(x, exponent),
        // As in llc, `ex2` is close enough to serve without `afn`.
        (_, []) if (flags.contains(Flags::APPROXIMATE) || stem == "exp2") && ty != Type::F64 => {
            let (_, exact, flushing) = APPROXIMATIONS.iter().find(|row| row.0 == stem)?;
            let name = format!("llvm.nvvm.{}", if options.flush_to_zero { flushing } else { exact });
            let operand = x.cast(FpExt, Type::F32).value;
            x.code.with(|builder| builder.intrinsic(&name, &[Type::F32], &[operand])).cast(FpTrunc, ty)
        }
        _ => return None,
    })
}

/// `ldexp`, with one rounding.
fn scale<'a>(value: Term<'a>, exponent: Term<'a>) -> Term<'a> {
    let clamp = |exponent: Term<'a>, least: i32, greatest: u128| {
        exponent.binary(Opcode::SMax, least as u128).binary(Opcode::SMin, greatest)
    };
    let exponent = if exponent.width() < 32 { exponent.cast(Opcode::SExt, Type::I32) } else { exponent };
    let mut exponent = clamp(exponent, -4000, 4000).to(Type::I32);
    if value.ty != Type::F64 {
        let exact = value.cast(Opcode::FpExt, Type::F64) * power_of_two(Type::F64, clamp(exponent, -400, 400));
        return exact.cast(Opcode::FpTrunc, value.ty);
    }
    // A step down is so short that it rounds only if the end result is zero anyway.
    let mut value = value;
    for _ in 0..2 {
        let step = 0.like(exponent).unless(exponent.icmp(IntPredicate::Sgt, 1023), 1023);
        let step = step.unless(exponent.icmp(IntPredicate::Slt, -1022_i32 as u128), -969_i32 as u128);
        (value, exponent) = (value * power_of_two(Type::F64, step), exponent - step);
    }
    value * power_of_two(Type::F64, clamp(exponent, -1022, 1023))
}

/// `powi`, by squaring.
fn power<'a>(base: Term<'a>, exponent: Term<'a>) -> Term<'a> {
    let first = [1.0.like(base), base, exponent.unary(Opcode::Abs)];
    let [product, ..] = base.code.repeat(first, |[product, square, rest]| {
        ([product.unless(rest.to(Type::I1), product * square), square * square, rest >> 1], (rest >> 1).ne(0))
    });
    product.unless(exponent.is_negative(), 1.0.like(base).binary(Opcode::FDiv, product))
}
