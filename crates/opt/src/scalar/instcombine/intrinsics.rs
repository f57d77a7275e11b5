//! NVVM's intrinsics on constants, and doubles that are taken apart only to be put together.
//!
//! Evaluation refuses NaNs, subnormal floats and conversions out of range, which are all that sets these apart from
//! the opcodes, and their `.ftz` forms from the others.

use raddle_ir::Opcode::*;
use raddle_ir::{Inst, Opcode, Type, Value, eval};

use super::Combiner;

/// By the start of its name, what an intrinsic computes.
#[rustfmt::skip]
const OPERATIONS: &[(&str, Opcode)] = &[
    ("add.rn.", FAdd), ("mul.rn.", FMul), ("div.rn.", FDiv), ("fma.rn.", Fma), ("sqrt.rn.", Sqrt),
    ("fabs.", FAbs), ("fmin.", MinimumNum), ("fmax.", MaximumNum),
    ("floor.", Floor), ("ceil.", Ceil), ("trunc.", RoundToZero), ("round.", RoundEven),
    ("d2f.rn", FpTrunc), ("clz.ll", Ctlz), ("popc.ll", Ctpop),
];
const CONVERSIONS: [(&str, Opcode); 4] = [("i", FpToSi), ("ll", FpToSi), ("ui", FpToUi), ("ull", FpToUi)];
const ROUNDINGS: [(&str, Opcode); 4] = [("rn", RoundEven), ("rz", RoundToZero), ("rm", Floor), ("rp", Ceil)];
/// What may follow the start of a name without changing its meaning.
const SUFFIXES: [&str; 5] = ["", "f", "d", "ftz.f", ".ftz"];

pub(super) fn fold(code: &mut Combiner, call: Value) -> Option<Value> {
    let first = code.operands(call).next()?;
    if code.opcode(first) == Intrinsic {
        return round_trip(code, call, first).filter(|&value| code.ty(value) == code.ty(call));
    }
    let (ty, from) = (code.ty(call), code.ty(first));
    let mut operands = [0; 3];
    for (index, operand) in code.operands(call).enumerate() {
        *operands.get_mut(index)? = code.as_constant(operand)?;
    }
    (ty.is_int() || ty.is_float()).then_some(())?;
    let bits = evaluate(name(code, call)?, ty, from, operands)?;
    Some(code.constant(ty, bits))
}

fn name<'a>(code: &'a Combiner, value: Value) -> Option<&'a str> {
    code.intrinsic_name(value)?.strip_prefix("llvm.nvvm.")
}

fn round_trip(code: &Combiner, call: Value, first: Value) -> Option<Value> {
    let operand = |value, index| code.operands(value).nth(index);
    match (name(code, call)?, name(code, first)?) {
        ("d2i.lo", "lohi.i2d") => operand(first, 0),
        ("d2i.hi", "lohi.i2d") => operand(first, 1),
        ("lohi.i2d", "d2i.lo") => {
            let high = operand(call, 1).filter(|&high| name(code, high) == Some("d2i.hi"))?;
            operand(first, 0).filter(|&whole| Some(whole) == operand(high, 0))
        }
        _ => None,
    }
}

fn evaluate(name: &str, ty: Type, from: Type, operands @ [a, b, c]: [u128; 3]) -> Option<u128> {
    let apply = |opcode, ty, operands| eval::evaluate(&Inst::new(opcode, ty, []), from, operands);
    let is = |start| name.strip_prefix(start).is_some_and(|rest| SUFFIXES.contains(&rest));
    if let Some(&(_, opcode)) = OPERATIONS.iter().find(|row| is(row.0)) {
        return apply(opcode, ty, operands);
    }
    match name {
        "d2i.lo" => Some(a),
        "d2i.hi" => Some(a >> 32),
        "lohi.i2d" => Some(b << 32 | a),
        "prmt" => Some((0..4).map(|lane| permuted_byte(b << 32 | a, c >> (4 * lane)) << (8 * lane)).sum()),
        _ if is("rcp.rn.") && from.is_float() => apply(FDiv, ty, [eval::float_bits(from, 1.0), a, 0]),
        _ => {
            let conversion = name.strip_prefix("f2").or(name.strip_prefix("d2"))?;
            let (integer, rounding) = conversion.trim_end_matches(".ftz").split_once('.')?;
            let find = |rows: [(&str, Opcode); 4], name| rows.iter().find(|row| row.0 == name).map(|row| row.1);
            apply(find(CONVERSIONS, integer)?, ty, [apply(find(ROUNDINGS, rounding)?, from, operands)?, 0, 0])
        }
    }
}

/// A selector's low three bits pick a byte, and its fourth asks for copies of that byte's sign.
fn permuted_byte(bytes: u128, selector: u128) -> u128 {
    let byte = bytes >> (8 * (selector & 7)) & 0xff;
    if selector & 8 == 0 { byte } else { (byte >> 7) * 0xff }
}
