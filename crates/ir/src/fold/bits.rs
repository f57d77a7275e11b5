//! The bits of an integer that are certainly zero, from a short look at how it is computed.

use crate::{Flags, Function, Opcode, Value, intrinsics};

const DEPTH: u32 = 5;

impl Function {
    /// The bits of a scalar integer that may be set, unless it is poison.
    pub fn possible_bits(&self, value: Value) -> u128 {
        look(self, value, DEPTH)
    }

    /// Whether a scalar integer's sign bit is certainly clear.
    pub fn is_non_negative(&self, value: Value) -> bool {
        self.possible_bits(value) & self.ty(value).sign_bit() == 0
    }
}

fn look(function: &Function, value: Value, depth: u32) -> u128 {
    use Opcode::*;
    let all = function.ty(value).mask();
    if depth == 0 || function.opcode(value) == Const {
        return function.as_constant(value).unwrap_or(all);
    }
    let inst = function.inst(value);
    let operand = |index: usize| look(function, inst.args[index], depth - 1);
    let count = || function.as_constant(inst.args[1]).filter(|&count| count < inst.ty.bits().into());
    let up_to = |limit: u128| u128::MAX.unbounded_shr(limit.leading_zeros());
    let sign = inst.ty.sign_bit();
    all & match inst.opcode {
        ZExt | Trunc => operand(0),
        SExt => function.ty(inst.args[0]).signed(operand(0)) as u128,
        And => operand(0) & operand(1),
        Or | Xor => operand(0) | operand(1),
        Select => operand(1) | operand(2),
        Shl => count().map_or(all, |count| operand(0) << count),
        LShr => count().map_or(all, |count| operand(0) >> count),
        UDiv | URem => up_to(operand(0)),
        Ctlz | Cttz | Ctpop => up_to(inst.ty.bits().into()),
        Intrinsic => function.intrinsic_name(value).and_then(intrinsics::possible_bits).unwrap_or(all),
        Add | Mul => {
            let (left, right) = (operand(0), operand(1));
            let (most, zeros) = match inst.opcode {
                Add => (left.saturating_add(right), (left | right).trailing_zeros()),
                _ => (left.saturating_mul(right), left.trailing_zeros() + right.trailing_zeros()),
            };
            let stays_positive = inst.flags.contains(Flags::NSW) && (left | right) & sign == 0;
            up_to(most) & u128::MAX.unbounded_shl(zeros) & if stays_positive { !sign } else { all }
        }
        _ => all,
    }
}
