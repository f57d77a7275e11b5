//! What PTX's instructions compute.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::mask;
use super::parse::{Instruction, Ty};

/// Evaluates `$body` with `$float` naming the format of `$ty`.
macro_rules! with_format {
    ($ty:expr, $float:ident => $body:expr) => {
        match ($ty.kind, $ty.bits >> u32::from($ty.is_pair)) {
            ('B', _) => {
                type $float = BFloat;
                $body
            }
            (_, 16) => {
                type $float = Half;
                $body
            }
            (_, 32) => {
                type $float = Single;
                $body
            }
            _ => {
                type $float = Double;
                $body
            }
        }
    };
}

pub fn compute(instruction: &Instruction, inputs: [u128; 3]) -> u128 {
    let (name, ty) = (instruction.words[0].as_str(), *instruction.types.last().expect("a typed instruction"));
    match name {
        "selp" => inputs[1 - (inputs[2] & 1) as usize],
        "cvt" => convert(instruction, inputs[0]),
        _ => operate(name, instruction, ty, inputs),
    }
}

/// What an `atom` leaves in memory.
pub fn atomic(instruction: &Instruction, old: u128, [first, second]: [u128; 2]) -> u128 {
    let ty = instruction.types[0];
    let names = ["exch", "cas", "inc", "dec", "add", "and", "or", "xor", "min", "max"];
    let first = first & mask(ty.bits);
    match *names.iter().find(|name| instruction.has(name)).unwrap() {
        "exch" => first,
        "cas" if old == first => second,
        "cas" => old,
        "inc" if old >= first => 0,
        "inc" => old + 1,
        "dec" if old == 0 || old > first => first,
        "dec" => old - 1,
        name => operate(name, instruction, ty, [old, first, 0]),
    }
}

fn operate(name: &str, instruction: &Instruction, ty: Ty, inputs: [u128; 3]) -> u128 {
    if !matches!(ty.kind, 'f' | 'B') {
        return integer(name, instruction, ty, inputs);
    }
    let width = ty.bits >> u32::from(ty.is_pair);
    let lane = |shift: u32| {
        let inputs = inputs.map(|input| input >> shift & mask(width));
        with_format!(ty, F => float(name, instruction, inputs.map(F::from_bits))) << shift
    };
    (0..ty.bits).step_by(width as usize).map(lane).sum()
}

fn integer(name: &str, instruction: &Instruction, ty: Ty, inputs: [u128; 3]) -> u128 {
    let [a, b, c] = inputs.map(|input| ty.extend(input) as i128);
    let count = (inputs[1] as u32).min(ty.bits);
    let product = a.wrapping_mul(b);
    (match name {
        "add" if instruction.has("sat") => (a + b).clamp(i32::MIN.into(), i32::MAX.into()),
        "sub" if instruction.has("sat") => (a - b).clamp(i32::MIN.into(), i32::MAX.into()),
        "add" => a + b,
        "sub" => a - b,
        "mul" if instruction.has("hi") => product >> ty.bits,
        "mul" => product,
        "mad" => product.wrapping_add(c),
        "div" => a.checked_div(b).unwrap_or(-1),
        "rem" => a.checked_rem(b).unwrap_or(-1),
        "and" => a & b,
        "or" => a | b,
        "xor" => a ^ b,
        "not" => !a,
        "shl" => a << count,
        "shr" => a >> count,
        "min" => a.min(b),
        "max" => a.max(b),
        "abs" => a.abs(),
        "clz" => (a.leading_zeros() - (128 - ty.bits)).into(),
        "popc" => a.count_ones().into(),
        "brev" => a.reverse_bits() >> (128 - ty.bits),
        "prmt" => (0..4).map(|byte| ((b << 32 | a) >> (8 * (c >> (4 * byte) & 7)) & 255) << (8 * byte)).sum(),
        "shf" if instruction.has("l") => (b << 32 | a) << (c & 31) >> 32,
        "shf" => (b << 32 | a) >> (c & 31),
        "setp" => compare(&instruction.words[1], Some(a.cmp(&b))).into(),
        _ => panic!("cannot run {instruction:?}"),
    }) as u128
}

fn compare(comparison: &str, order: Option<Ordering>) -> bool {
    let Some(order) = order else { return comparison == "nan" || comparison.ends_with('u') };
    match comparison.trim_end_matches('u') {
        "eq" => order.is_eq(),
        "ne" => order.is_ne(),
        "lt" => order.is_lt(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        "ge" => order.is_ge(),
        other => other == "num",
    }
}

fn float<F: Float>(name: &str, instruction: &Instruction, [a, b, c]: [F; 3]) -> u128 {
    let is_less = a < b || (a == b && a.is_negative());
    let result = match name {
        "add" => (a + b).value,
        "sub" => (a - b).value,
        "mul" => (a * b).value,
        "div" => (a / b).value,
        "rcp" => (F::from_u128(1).value / a).value,
        "fma" => a.mul_add(b, c).value,
        "neg" => -a,
        "abs" => a.abs(),
        "copysign" => b.copy_sign(a),
        "sqrt" if F::BITS == 32 => F::from_bits(f32::from_bits(a.to_bits() as u32).sqrt().to_bits().into()),
        "sqrt" => F::from_bits(f64::from_bits(a.to_bits() as u64).sqrt().to_bits().into()),
        "min" | "max" if instruction.has("NaN") && (a.is_nan() || b.is_nan()) => F::NAN,
        "min" | "max" if b.is_nan() || (!a.is_nan() && is_less == (name == "min")) => a,
        "min" | "max" => b,
        "setp" => return compare(&instruction.words[1], a.partial_cmp(&b)).into(),
        _ => panic!("cannot run {instruction:?}"),
    };
    result.to_bits()
}

/// Through a format that holds every value of every type.
fn convert(instruction: &Instruction, input: u128) -> u128 {
    let [to, from] = instruction.types[..] else { panic!("cannot run {instruction:?}") };
    let is_float = |ty: Ty| matches!(ty.kind, 'f' | 'B');
    let mut exact: Quad = match is_float(from) {
        true => with_format!(from, F => F::from_bits(input & mask(from.bits)).convert(&mut false).value),
        false if is_float(to) => Quad::from_i128(from.extend(input) as i128).value,
        false => return to.extend(from.extend(input)),
    };
    let roundings = [
        ("rzi", Round::TowardZero),
        ("rni", Round::NearestTiesToEven),
        ("rmi", Round::TowardNegative),
        ("rpi", Round::TowardPositive),
    ];
    if let Some(&(_, rounding)) = roundings.iter().find(|(name, _)| instruction.has(name)) {
        exact = exact.round_to_integral(rounding).value;
    }
    let directed = roundings.iter().find(|(name, _)| instruction.has(name.trim_end_matches('i')));
    let rounding = directed.map_or(Round::NearestTiesToEven, |&(_, rounding)| rounding);
    match to.kind {
        's' => exact.to_i128(to.bits as usize).value as u128,
        'u' => exact.to_u128(to.bits as usize).value,
        _ => with_format!(to, F => FloatConvert::<F>::convert_r(exact, rounding, &mut false).value.to_bits()),
    }
}
