//! Variadic calls, and vectors in inline assembly.
//!
//! A variadic call stores its extra arguments on the stack, each at its natural alignment, and passes their address as
//! one more parameter. A `va_list` is a pointer to the next of them. That is also what `vprintf` takes.

use std::sync::Arc;

use raddle_base::{Position, Result, bail};
use raddle_ir::{Access, Callee, Entity, Inst, Layout, Module, Opcode, Param, Passing, Signature, Type, Value};

use super::Outcome;
use super::code::{Code, Term, Terms};
use crate::select::is_lanes;

/// Makes a `printf` that the module only declares stand for `vprintf`, which the driver provides.
pub(crate) fn redirect_printf(module: &mut Module) {
    let Some(printf) = module.find("printf").filter(|&id| !module.defines(id)) else { return };
    if module.symbols[printf].function().is_none_or(|info| info.signature.variadic_from != Some(1)) {
        return;
    }
    let Some(vprintf) = module.find("vprintf") else {
        module.symbols[printf].name = "vprintf".into();
        return;
    };
    if matches!(module.symbols[vprintf].entity, Entity::Function(_)) {
        let map = |id| if id == printf { vprintf } else { id };
        module.symbols.items_mut().iter_mut().for_each(|symbol| symbol.remap_symbols(map));
        module.bodies.items_mut().iter_mut().flatten().for_each(|body| body.remap_symbols(map));
    }
}

pub(super) fn variadic<'a>(code: &'a Code<'a>, operands: &[Term<'a>]) -> Result<Outcome<'a>> {
    let callee = code.builder().callee(code.at).clone();
    let fixed = callee.signature.variadic_from.unwrap_or(0).min(callee.signature.params.len());
    let mut layout = Layout { size: 0, align: 8 };
    let extra = callee.signature.numbered_params().skip(fixed);
    let extra = Vec::from_iter(extra.map(|(first, param)| (layout.push(layout_of(param)), &operands[first..], param)));
    let buffer = match layout.size {
        0 => code.constant(Type::PTR, 0),
        _ => code.with(|builder| builder.alloca(Type::PTR, layout.padded())),
    };
    for (offset, values, param) in extra {
        let access = Access::aligned(layout.align).at_offset(offset);
        match &param.passing {
            Passing::Scalar(_) => buffer.offset(offset).store(values[0], access),
            Passing::Aggregate(aggregate) => {
                for (field, &value) in aggregate.fields.iter().zip(values) {
                    buffer.offset(offset + field.offset).store(value, access.at_offset(field.offset));
                }
            }
            Passing::ByValue { layout, .. } => {
                let copy = [buffer.offset(offset), values[0], code.constant(Type::I64, layout.size.into())];
                code.builder().memory(
                    Opcode::MemCpy,
                    copy.map(|term| term.value),
                    access.with_source_align(layout.align),
                );
            }
        }
    }

    let mut params = callee.signature.params[..fixed].to_vec();
    let flat = params.iter().map(Param::len).sum();
    params.push(Param::scalar(Type::PTR));
    let operands = operands[..flat].iter().copied().chain([buffer, operands[operands.len() - 1]]);
    retype(code, &callee, Signature { params, result: callee.signature.result.clone(), variadic_from: None }, operands);
    Ok(Outcome::Kept)
}

fn layout_of(param: &Param) -> Layout {
    match &param.passing {
        Passing::Scalar(ty) => ty.layout(),
        Passing::Aggregate(aggregate) => aggregate.layout,
        Passing::ByValue { layout, .. } => *layout,
    }
}

/// Gives the call another signature and other operands where it stands, so that its `Result`s still find it.
fn retype<'a>(code: &Code, callee: &Callee, signature: Signature, operands: impl Iterator<Item = Term<'a>>) {
    let operands: Vec<Value> = operands.map(|operand| operand.value).collect();
    let (mut builder, ty) = (code.builder(), signature.call_type());
    let id = builder.intern_callee(&Arc::new(Callee { signature: Arc::new(signature), ..callee.clone() }));
    let opcode = builder.opcode(code.at);
    let inst = builder.list(opcode, ty, operands).with_immediate(id.0);
    builder.set_inst(code.at, inst);
}

/// A `VaArg`.
pub(super) fn next_argument(list: Term, ty: Type) -> Term {
    let (layout, cursor) = (ty.layout(), list.load(Type::PTR, Access::aligned(8)));
    let argument = cursor.plus(-cursor.bits() & u128::from(layout.align - 1));
    list.store(argument.offset(layout.size), Access::aligned(8));
    argument.load(ty, Access::aligned(layout.align))
}

/// The integer that a vector travels as into or out of inline assembly, where one register holds all its lanes.
fn register_type(ty: Type) -> Type {
    if is_lanes(ty) { Type::int(ty.bits()) } else { ty }
}

pub(super) fn assembly<'a>(code: &'a Code<'a>, operands: &[Term<'a>]) -> Result<Outcome<'a>> {
    let callee = code.builder().callee(code.at).clone();
    let old = &callee.signature;
    if let Some(ty) = old.param_types().chain(old.result_types()).find(|ty| ty.bits() > Type::MAX_INT_BITS) {
        bail!(Position::NONE, "no register of inline assembly holds a value of type {ty}");
    }
    let params = Vec::from_iter(old.param_types().map(register_type));
    let signature = Signature::of(&params, &Vec::from_iter(old.result_types().map(register_type)));
    let operands = Terms::from_iter(operands.iter().zip(params).map(|(operand, ty)| operand.reinterpret(ty)));
    if !is_lanes(old.call_type()) {
        retype(code, &callee, signature, operands.into_iter());
        return Ok(Outcome::Kept);
    }
    let new = Arc::new(Callee { signature: Arc::new(signature), ..(*callee).clone() });
    let operands = Vec::from_iter(operands.iter().map(|operand| operand.value));
    Ok(Outcome::Replaced(code.with(|builder| builder.call(&new, &operands)).reinterpret(old.call_type())))
}

/// A `Result` of inline assembly that is a vector. The assembly itself gives an integer by now.
pub(super) fn assembly_result<'a>(call: Term<'a>, inst: &Inst) -> Term<'a> {
    call.code.with(|builder| builder.result(call.value, inst.immediate(), register_type(inst.ty))).reinterpret(inst.ty)
}
