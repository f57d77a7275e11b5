//! Computes in integers what comes from integers and goes back to them.
//!
//! ```text
//! (int)((double)a + (double)b)    =>    (int)((long)a + (long)b)
//! ```
//!
//! No value on the way may be too large for the float to hold exactly, so nothing was ever rounded. The sign of a zero is lost,
//! which neither a conversion nor a comparison sees.

use raddle_analysis::Known;
use raddle_base::Result;
use raddle_ir::Opcode::*;
use raddle_ir::{Builder, Function, Inst, IntPredicate, OpcodeSet, Type, Value};

use crate::manager::pass::Context;

pub const ROOTS: OpcodeSet = OpcodeSet::of(&[FpToSi, FpToUi, FCmp]);
const MAX_DEPTH: u32 = 5;

pub fn run(function: &mut Function, _: &mut Context) -> Result<bool> {
    let mut changed = false;
    for root in &function.view(&ROOTS) {
        let inst = function.inst(root);
        // A predicate is a set of orders, and with no NaN one of none or of all is a constant.
        let predicate = IntPredicate::ALL
            .into_iter()
            .rfind(|it| inst.opcode == FCmp && u32::from(it.orders()) == inst.immediate() & 7);
        if function.operands(root).all(|operand| magnitude(function, operand, MAX_DEPTH).is_some())
            && (inst.opcode != FCmp || predicate.is_some())
        {
            let builder = &mut Builder::before(function, root);
            let first = as_integer(builder, inst.args[0]);
            let value = match predicate {
                Some(predicate) => {
                    let second = as_integer(builder, inst.args[1]);
                    builder.icmp(predicate, first, second)
                }
                None => builder.resize(SExt, first, inst.ty),
            };
            function.replace(root, value);
            changed = true;
        }
    }
    Ok(changed)
}

/// A bound on a float that is always an integer, and exact.
fn magnitude(function: &Function, value: Value, depth: u32) -> Option<u128> {
    let Inst { opcode, ty, args, .. } = function.inst(value);
    let operand = |index: usize| magnitude(function, args[index], depth.checked_sub(1)?);
    let most = match opcode {
        Const => constant(function, value)?.unsigned_abs().into(),
        UiToFp => Known::of(function, args[0])?.umax.into(),
        SiToFp => Known::of(function, args[0]).map(|it| it.smin.unsigned_abs().max(it.smax.unsigned_abs()))?.into(),
        FNeg | FAbs | FpExt => operand(0)?,
        FAdd | FSub => operand(0)? + operand(1)?,
        FMul => operand(0)? * operand(1)?,
        _ => return None,
    };
    let digits =
        [(Type::F32, f32::MANTISSA_DIGITS), (Type::F64, f64::MANTISSA_DIGITS)].into_iter().find(|it| it.0 == ty)?.1;
    (most <= 1 << digits).then_some(most)
}

fn constant(function: &Function, value: Value) -> Option<i64> {
    let bits = function.as_constant(value)?;
    let number =
        if function.ty(value) == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) };
    (number.fract() == 0.0).then_some(number as i64)
}

fn as_integer(builder: &mut Builder, value: Value) -> Value {
    let Inst { opcode, args: [first, second, _], .. } = builder.inst(value);
    let zero = builder.int(Type::I64, 0);
    let (opcode, operands) = match opcode {
        Const => {
            let number = constant(builder, value).expect("it has a magnitude");
            return builder.int(Type::I64, number);
        }
        UiToFp | SiToFp => return builder.resize(if opcode == SiToFp { SExt } else { ZExt }, first, Type::I64),
        FAbs | FpExt => {
            let operand = as_integer(builder, first);
            return if opcode == FAbs { builder.unary(Abs, operand) } else { operand };
        }
        FNeg => (Sub, [zero, as_integer(builder, first)]),
        _ => (
            if opcode == FAdd {
                Add
            } else if opcode == FSub {
                Sub
            } else {
                Mul
            },
            [first, second].map(|it| as_integer(builder, it)),
        ),
    };
    builder.binary(opcode, operands[0], operands[1])
}
