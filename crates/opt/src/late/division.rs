//! Division by a constant, as a multiplication by its reciprocal and a shift.
//!
//! With `m` just above `2^(n+s) / d`, the upper half of `x * m`, shifted by `s`, is `x / d` for all `x` that are too
//! small for the excess of `m` to add up to one (Granlund and Montgomery, 1994).

use raddle_ir::{Builder, Flags, IntPredicate, Opcode, Type, Value};

/// `dividend / divisor` without a sign. The type has at most 64 bits, and the divisor is not zero.
pub fn unsigned(builder: &mut Builder, dividend: Value, divisor: u128) -> Value {
    let ty = builder.ty(dividend);
    if divisor.is_power_of_two() {
        return builder.binary_constant(Opcode::LShr, dividend, divisor.ilog2().into());
    }
    if divisor > ty.sign_bit() {
        let reaches = builder.icmp_constant(IntPredicate::Uge, dividend, divisor);
        return builder.cast(Opcode::ZExt, reaches, ty);
    }
    let largest = builder.possible_bits(dividend);
    // Shifting out the factors of two first makes the dividend smaller, which may be enough.
    for skipped in [0, divisor.trailing_zeros()] {
        if let Some((multiplier, shift)) = reciprocal(ty, divisor >> skipped, largest >> skipped) {
            let reduced = builder.binary_constant(Opcode::LShr, dividend, skipped.into());
            let high = builder.binary_constant(Opcode::UMulHigh, reduced, multiplier);
            return builder.binary_constant(Opcode::LShr, high, shift.into());
        }
    }
    // The multiplier needs one more bit. That bit adds the dividend, and halving first keeps the sum from overflowing.
    let log = divisor.ilog2();
    let multiplier = (((2 << log) - divisor) << ty.bits()) / divisor + 1;
    let high = builder.binary_constant(Opcode::UMulHigh, dividend, multiplier);
    let rest = builder.binary(Opcode::Sub, dividend, high);
    let half = builder.binary_constant(Opcode::LShr, rest, 1);
    let mean = builder.binary(Opcode::Add, half, high);
    builder.binary_constant(Opcode::LShr, mean, log.into())
}

/// `dividend / divisor`, rounded towards zero. The type has at most 64 bits, and the divisor is not zero.
pub fn signed(builder: &mut Builder, dividend: Value, divisor: i128, flags: Flags) -> Value {
    let (ty, magnitude) = (builder.ty(dividend), divisor.unsigned_abs());
    let top = u128::from(ty.bits() - 1);
    let quotient = if flags.contains(Flags::EXACT) {
        let reduced = builder.binary_constant(Opcode::AShr, dividend, magnitude.trailing_zeros().into());
        builder.binary_constant(Opcode::Mul, reduced, inverse(magnitude >> magnitude.trailing_zeros()))
    } else if magnitude == 1 || builder.is_non_negative(dividend) {
        unsigned(builder, dividend, magnitude)
    } else if magnitude.is_power_of_two() {
        // A shift rounds down, so a negative dividend is first raised by one less than the divisor.
        let log = u128::from(magnitude.ilog2());
        let sign = if log == 1 { dividend } else { builder.binary_constant(Opcode::AShr, dividend, top) };
        let bias = builder.binary_constant(Opcode::LShr, sign, top + 1 - log);
        let raised = builder.binary(Opcode::Add, dividend, bias);
        builder.binary_constant(Opcode::AShr, raised, log)
    } else {
        let (multiplier, shift) = reciprocal(ty, magnitude, ty.sign_bit()).expect("half of the range always has one");
        let mut high = builder.binary_constant(Opcode::SMulHigh, dividend, multiplier);
        if multiplier >= ty.sign_bit() {
            high = builder.binary(Opcode::Add, high, dividend);
        }
        let floor = builder.binary_constant(Opcode::AShr, high, shift.into());
        let is_negative = builder.binary_constant(Opcode::LShr, high, top);
        builder.binary(Opcode::Add, floor, is_negative)
    };
    if divisor < 0 { builder.binary_constant(Opcode::Mul, quotient, ty.mask()) } else { quotient }
}

/// A multiplier that fits the type, and the least shift, for dividends up to `largest`. The divisor is no power of two.
fn reciprocal(ty: Type, divisor: u128, largest: u128) -> Option<(u128, u32)> {
    (0..=divisor.ilog2()).find_map(|shift| {
        let one = 1 << (ty.bits() + shift);
        let multiplier = one / divisor + 1;
        ((multiplier * divisor - one) * largest < one).then_some((multiplier, shift))
    })
}

/// What an odd number is multiplied by to give one, modulo `2^64`. Each of Newton's steps doubles the right bits.
fn inverse(odd: u128) -> u128 {
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2_u128.wrapping_sub(odd.wrapping_mul(guess))))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use raddle_base::{Id, Table};
    use raddle_ir::{Block, Function, Origin, Signature, eval};

    use super::*;

    /// Builds code on a parameter of which only the bits of `mask` count, and runs it on each input.
    fn results(ty: Type, mask: u128, inputs: &[u128], build: impl Fn(&mut Builder, Value) -> Value) -> Vec<u128> {
        let mut function = Function::new(Arc::new(Signature::of(&[ty], &[])));
        let mut builder = Builder::at_end(&mut function, Block::ENTRY, Origin::NONE);
        let dividend = builder.binary_constant(Opcode::And, Value(0), mask);
        let result = build(&mut builder, dividend);
        let run = |&input: &u128| {
            let constants = (0..function.value_count()).map(|index| function.as_constant(Value::new(index)));
            let mut values: Table<Value, u128> = constants.map(|constant| constant.unwrap_or(input)).collect();
            for value in function.insts(Block::ENTRY) {
                let inst = function.inst(value);
                let operands =
                    [0, 1, 2].map(|index| if index < inst.opcode.arity() { values[inst.args[index]] } else { 0 });
                values[value] = eval::evaluate(&inst, function.ty(inst.args[0]), operands).unwrap() & inst.ty.mask();
            }
            values[result]
        };
        inputs.iter().map(run).collect()
    }

    fn check(ty: Type, mask: u128, divisor: u128, inputs: &[u128]) {
        let each = |divide: &dyn Fn(u128) -> u128| Vec::from_iter(inputs.iter().map(|&x| divide(x & mask) & ty.mask()));
        let got = results(ty, mask, inputs, |builder, x| unsigned(builder, x, divisor));
        assert_eq!(got, each(&|x| x / divisor), "{ty}: udiv by {divisor}");
        let divisor = ty.signed(divisor);
        let got = results(ty, mask, inputs, |builder, x| signed(builder, x, divisor, Flags::NONE));
        assert_eq!(got, each(&|x| (ty.signed(x) / divisor) as u128), "{ty}: sdiv by {divisor}");
        let quotients = Vec::from_iter(inputs.iter().map(|&x| ty.signed(x) / divisor));
        let multiples = Vec::from_iter(quotients.iter().map(|quotient| (quotient * divisor) as u128 & ty.mask()));
        let got = results(ty, ty.mask(), &multiples, |builder, x| signed(builder, x, divisor, Flags::EXACT));
        assert!(got.into_iter().eq(quotients.iter().map(|&q| q as u128 & ty.mask())), "{ty}: exact by {divisor}");
    }

    #[test]
    fn every_narrow_quotient_is_right() {
        for ty in [2, 3, 7, 8].map(Type::int) {
            let all = Vec::from_iter(0..=ty.mask());
            for mask in [ty.mask(), ty.mask() >> 1, ty.mask() >> 2] {
                all[1..].iter().for_each(|&divisor| check(ty, mask, divisor, &all));
            }
        }
    }

    /// An error shows first beside the largest multiples of the divisor.
    #[test]
    fn wide_quotients_are_right_at_the_edges() {
        for ty in [Type::I32, Type::I64] {
            let near_powers = (2..ty.bits()).flat_map(|log| [(1 << log) - 1, 1 << log, (1 << log) + 1]);
            for divisor in (1..300).chain(near_powers).flat_map(|d: u128| [d, d.wrapping_neg() & ty.mask()]) {
                let magnitude = ty.signed(divisor).unsigned_abs();
                let edges =
                    [0, ty.mask(), ty.sign_bit(), ty.mask() / divisor * divisor, ty.sign_bit() / magnitude * magnitude];
                let around = edges.into_iter().flat_map(|x| [x.wrapping_sub(1), x, x + 1]);
                let inputs = Vec::from_iter(around.flat_map(|x| [x, x.wrapping_neg()]).map(|x| x & ty.mask()));
                check(ty, ty.mask(), divisor, &inputs);
            }
        }
    }
}
