//! Makes a call of a math function whose result nothing needs only if it would set `errno`.
//!
//! ```text
//! sqrt(x);    =>    if (x < 0) sqrt(x);
//! ```

use raddle_base::Result;
use raddle_ir::{Builder, Flags, FloatPredicate, Module, Opcode, Type};

use super::{float, rewrite_calls};
use crate::control::edges::make_conditional;
use crate::manager::pass::ModuleContext;

const ANY: f64 = f64::INFINITY;
const POSITIVE: [f64; 2] = [f32::MIN_POSITIVE as f64, ANY];

/// Each function, with arguments between which it sets nothing: for `double`, and for `float`.
const QUIET: &[(&str, [[f64; 2]; 2])] = &[
    ("sqrt", [[0.0, ANY]; 2]),
    ("log", [POSITIVE; 2]),
    ("log2", [POSITIVE; 2]),
    ("log10", [POSITIVE; 2]),
    ("acos", [[-1.0, 1.0]; 2]),
    ("asin", [[-1.0, 1.0]; 2]),
    ("acosh", [[1.0, ANY]; 2]),
    ("cosh", [[-710.0, 710.0], [-89.0, 89.0]]),
    ("exp", [[-708.0, 709.0], [-87.0, 88.0]]),
    ("exp2", [[-1022.0, 1023.0], [-126.0, 127.0]]),
];

pub fn run(module: &mut Module, context: &mut ModuleContext) -> Result<bool> {
    Ok(context.target.has_library()
        && rewrite_calls(module, |_, function, call| {
            let (name, ty) = (call.math(function, 1).filter(|_| !call.is_used)?, function.ty(call.value));
            let bounds = QUIET.iter().find(|row| row.0 == name)?.1[usize::from(ty == Type::F32)];
            let (argument, builder) = (function.operand(call.value, 0), &mut Builder::before(function, call.value));
            let mut is_loud = builder.boolean(false);
            for (bound, predicate) in
                bounds.into_iter().zip([FloatPredicate::Olt, FloatPredicate::Ogt]).filter(|it| it.0 != ANY)
            {
                let bound = float(builder, ty, bound);
                let is_beyond = builder.fcmp(predicate, Flags::NONE, argument, bound);
                is_loud = builder.binary(Opcode::Or, is_loud, is_beyond);
            }
            make_conditional(function, is_loud, call.value, None);
            Some(())
        }))
}
