//! Variadic calls, and vectors in inline assembly.
//!
//! A variadic call stores its extra arguments in a buffer on the stack, each at its natural alignment, and passes that
//! as one more parameter. A `va_list` is a generic pointer to the next of them.

use std::sync::Arc;

use raddle_base::{Position, Result, bail};
use raddle_ir::{
    Access, AddressSpace, Callee, Entity, FunctionInfo, Inst, Layout, Module, Opcode, OpcodeSet, Param, Passing,
    Signature, Symbol, Type, Value,
};
use raddle_legalize::{Code, Outcome, Term, Terms};

use crate::abi::{Extras, VARIADIC_ALIGN};
use crate::select::is_lanes;

/// Turns the calls of a `printf` that the module only declares into calls of `vprintf`, which the driver provides.
pub(crate) fn redirect_printf(module: &mut Module) -> Result<()> {
    let Some(printf) = module.find("printf").filter(|&id| !module.defines(id)) else { return Ok(()) };
    let vprintf = module.find("vprintf").unwrap_or_else(|| {
        let entity = Entity::Function(FunctionInfo::new(Arc::new(Signature::of(&[Type::PTR; 2], &[Type::I32]))));
        module.add(Symbol { name: "vprintf".into(), entity, ..module.symbols[printf].clone() }, None)
    });
    for function in module.bodies.items_mut().iter_mut().flatten() {
        for call in &function.view(&const { OpcodeSet::of(&[Opcode::Call]) }) {
            let is_printf = function.block_of(call).is_some() && function.direct_callee(call) == Some(printf);
            if is_printf && function.callee(call).signature.variadic_from == Some(1) {
                let mut operands = Vec::from_iter(function.operands(call));
                operands.pop();
                operands.push(function.address(Type::PTR, vprintf, 0));
                let code = Code::before(function, call);
                variadic(&code, &Vec::from_iter(operands.into_iter().map(|value| code.term(value))), Extras::Generic)?;
            }
        }
    }
    Ok(())
}

pub(super) fn variadic<'a>(code: &'a Code<'a>, operands: &[Term<'a>], extras: Extras) -> Result<Outcome<'a>> {
    let callee = code.builder().callee(code.at).clone();
    let fixed = callee.signature.variadic_from.unwrap_or(0).min(callee.signature.params.len());
    let mut layout = Layout { size: 0, align: VARIADIC_ALIGN };
    let extra = callee.signature.numbered_params().skip(fixed);
    let extra = Vec::from_iter(extra.map(|(first, param)| (layout.push(param.layout()), &operands[first..], param)));
    if extras == Extras::Copied && layout.align > VARIADIC_ALIGN {
        bail!(Position::NONE, "before sm_100, a variadic argument may be aligned to at most {VARIADIC_ALIGN} bytes");
    }
    let layout = Layout { size: layout.size.max(1), ..layout }.padded();
    let buffer = match extras {
        Extras::Generic if extra.is_empty() => code.constant(Type::PTR, 0),
        _ => code.with(|builder| builder.alloca(Type::PTR, layout)),
    };
    for (offset, values, param) in extra {
        store_argument(buffer.offset(offset), Access::aligned(layout.align).at_offset(offset), param, values);
    }

    let local = Type::pointer(AddressSpace::LOCAL);
    let (buffer, passing) = match extras {
        Extras::Copied => (buffer, Passing::ByValue { pointer: Type::PTR, layout, type_align: 1 }),
        Extras::Local => (buffer.cast(Opcode::AddrSpaceCast, local), Passing::Scalar(local)),
        Extras::Generic => (buffer, Passing::Scalar(Type::PTR)),
    };
    let mut params = callee.signature.params[..fixed].to_vec();
    let flat = params.iter().map(Param::len).sum();
    params.push(Param::new(passing));
    let (result, variadic_from) = (callee.signature.result.clone(), (extras == Extras::Copied).then_some(fixed));
    let operands = operands[..flat].iter().copied().chain([buffer, operands[operands.len() - 1]]);
    retype(code, &callee, Signature { params, result, variadic_from }, operands);
    Ok(Outcome::Kept)
}

fn store_argument<'a>(place: Term<'a>, access: Access, param: &Param, values: &[Term<'a>]) {
    match &param.passing {
        Passing::Scalar(_) => place.store(values[0], access),
        Passing::Aggregate(aggregate) => {
            for (field, &value) in aggregate.fields.iter().zip(values) {
                place.offset(field.offset).store(value, access.at_offset(field.offset));
            }
        }
        Passing::ByValue { layout, .. } => {
            let copy = [place, values[0], place.code.constant(Type::I64, layout.size.into())].map(|term| term.value);
            place.code.builder().memory(Opcode::MemCpy, copy, access.with_source_align(layout.align));
        }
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
