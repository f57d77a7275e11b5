//! Fuses a product with the sum or difference that alone uses it: `a * b + c` becomes `fma(a, b, c)`.
//!
//! That skips a rounding, so both operations must be marked `contract`, and the target must agree. A product with other
//! uses stays, since those would see another value than the sum did.

use raddle_analysis::Uses;
use raddle_base::Result;
use raddle_ir::{Builder, Flags, Function, Inst, Opcode, OpcodeSet};

use crate::manager::pass::Context;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let uses = context.analysis::<Uses>(function);
    let mut changed = false;
    for product in &function.view(&const { OpcodeSet::of(&[Opcode::FMul]) }) {
        let &[user] = uses.of(product) else { continue };
        let (multiplication, sum) = (function.inst(product), function.inst(user));
        let flags = sum.flags & multiplication.flags;
        if !matches!(sum.opcode, Opcode::FAdd | Opcode::FSub)
            || !flags.contains(Flags::CONTRACT)
            || !context.target.fuses(sum.ty)
        {
            continue;
        }
        let mut builder = Builder::before(function, user);
        let [mut left, right, _] = multiplication.args;
        let product_is_first = sum.args[0] == product;
        let mut addend = sum.args[usize::from(product_is_first)];
        if sum.opcode == Opcode::FSub {
            let subtracted = if product_is_first { &mut addend } else { &mut left };
            *subtracted = builder.unary(Opcode::FNeg, *subtracted);
        }
        // If the addend is a product too, its user is no longer a sum when its turn comes.
        let fused = Inst::new(Opcode::Fma, sum.ty, [left, right, addend]).with_flags(flags);
        function.set_inst(user, fused);
        function.remove(product);
        changed = true;
    }
    Ok(changed)
}
