//! Seeded operands for PTX's instructions, which favour the values that implementations get wrong.

use fastrand::Rng;

/// The bits of one of PTX's types. Beside those there is `count`: a `u32` that is mostly small.
pub fn width(ty: &str) -> u32 {
    match ty {
        "pred" => 1,
        "count" => 32,
        "e4m3" | "e5m2" => 8,
        _ if ty.ends_with("x2") => 2 * width(&ty[..ty.len() - 2]),
        _ => ty.trim_start_matches(char::is_alphabetic).parse().expect("a type ends in its width"),
    }
}

/// The bits of a value of a type.
pub fn operand(random: &mut Rng, ty: &str) -> u64 {
    match ty {
        _ if ty.ends_with("x2") => {
            operand(random, &ty[..ty.len() - 2]) << (width(ty) / 2) | operand(random, &ty[..ty.len() - 2])
        }
        "f16" => float(random, 16, 10),
        "bf16" => float(random, 16, 7),
        "f32" | "tf32" => float(random, 32, 23),
        "f64" => float(random, 64, 52),
        "count" => [random.u64(..34), random.u64(..70), random.u64(..300), integer(random, 32)][random.usize(..4)],
        "pred" | "e4m3" | "e5m2" => random.u64(..) & ones(width(ty)),
        _ => integer(random, width(ty)),
    }
}

/// Often at an edge, or at a tie for some format of floats.
fn integer(random: &mut Rng, bits: u32) -> u64 {
    let power = 1u64 << random.u32(..bits);
    let magnitude = match random.u8(..7) {
        0 => random.u64(..4),
        1 => (1 << (bits - 1)) - random.u64(..2),
        2 => power - random.u64(..2),
        3 => power | power >> [8, 11, 24, 53][random.usize(..4)] | random.u64(..2),
        4 => random.u64(..power),
        _ => random.u64(..),
    };
    (if random.u8(..4) == 0 { magnitude.wrapping_neg() } else { magnitude }) & ones(bits)
}

/// Often special, near the ends of some format's range, or short of digits.
fn float(random: &mut Rng, bits: u32, fraction: u32) -> u64 {
    let top = ones(bits - 1 - fraction);
    let exponent = match random.u8(..12) {
        0 => 0,
        1 => [top, top, top - 1, top - 2, 1][random.usize(..5)],
        2 | 3 => random.u64(..top),
        4 | 5 => (top / 2 + random.u64(..100)).saturating_sub(30).min(top - 1),
        6 => (top / 2 + [256, 0][random.usize(..2)]).saturating_sub(random.u64(125..152)).min(top - 1),
        _ => top / 2 - 3 + random.u64(..8),
    };
    let digits = match random.u8(..6) {
        0 => 0,
        1 => u64::MAX,
        2 | 3 => random.u64(..) << random.u32(..fraction) | random.u64(..2),
        _ => random.u64(..),
    };
    u64::from(random.bool()) << (bits - 1) | exponent << fraction | digits & ones(fraction)
}

/// A mask of the low `count` bits.
pub fn ones(count: u32) -> u64 {
    ((1u128 << count) - 1) as u64
}
