//! Answers `__nvvm_reflect("NAME")`, by which a library asks for the target and the options.
//!
//! The code that an answer rules out may hold instructions that the target lacks, so it goes at once, even at `-O0`.

use raddle_base::{Result, bail};
use raddle_ir::{Function, Opcode, OpcodeSet, Symbols, Value, cfg};

use crate::control::simplifycfg;
use crate::manager::pass::Context;
use crate::scalar::instcombine;

/// An answer reaches its branch through at most so many phis that each wait for another branch to fold.
const MAX_ROUNDS: usize = 8;

pub fn run(function: &mut Function, context: &mut Context) -> Result<bool> {
    let mut changed = false;
    for call in &function.view(&const { OpcodeSet::of(&[Opcode::Call, Opcode::Intrinsic]) }) {
        let callee =
            function.direct_callee(call).map(|id| &*context.symbols[id].name).or(function.intrinsic_name(call));
        if !matches!(callee, Some("__nvvm_reflect" | "__nvvm_reflect_ocl" | "llvm.nvvm.reflect"))
            || !context.target.is_gpu()
        {
            continue;
        }
        let name = function.arguments(call).next().and_then(|pointer| string_at(function, pointer, context.symbols));
        let Some(name) = name.filter(|_| function.ty(call).is_int()) else {
            bail!(function.origin(call).position, "`__nvvm_reflect` must take a constant string and give an integer");
        };
        let from_module = context.reflect.iter().find(|(known, _)| known == name).map(|&(_, answer)| answer);
        let answer = context.target.reflect(name).max(from_module).unwrap_or(0);
        let answer = function.constant(function.ty(call), answer.into());
        function.replace(call, answer);
        changed = true;
    }
    for _ in 0..if changed { MAX_ROUNDS } else { 0 } {
        let order = cfg::reverse_post_order(function);
        instcombine::combine(function, &order, context.symbols);
        if !simplifycfg::simplify(function, order, 0) {
            break;
        }
    }
    Ok(changed)
}

fn string_at<'a>(function: &Function, pointer: Value, symbols: &'a Symbols) -> Option<&'a str> {
    let (id, offset) = function.as_address(pointer)?;
    let bytes = symbols[id].variable()?.initializer.as_ref()?.bytes.get(usize::try_from(offset).ok()?..)?;
    str::from_utf8(bytes.split(|&byte| byte == 0).next()?).ok()
}
