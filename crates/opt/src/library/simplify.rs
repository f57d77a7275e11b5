//! Folds calls of the C library whose arguments are known, and puts cheaper operations or calls in place of others.

use raddle_base::Result;
use raddle_ir::{Access, Builder, Function, Module, Opcode, Type, Value};

use super::{Call, float, rewrite_calls};
use crate::manager::pass::ModuleContext;

/// Those that never set `errno`.
const MATH: &[(&str, Opcode)] = &[
    ("fabs", Opcode::FAbs),
    ("floor", Opcode::Floor),
    ("ceil", Opcode::Ceil),
    ("trunc", Opcode::RoundToZero),
    ("round", Opcode::Round),
];

pub fn run(module: &mut Module, context: &mut ModuleContext) -> Result<bool> {
    let has_files = !context.target.is_gpu();
    Ok(context.target.has_library()
        && rewrite_calls(module, |module, function, call| {
            let builder = &mut Builder::before(function, call.value);
            let value = math(builder, call).or_else(|| strings(module, builder, call));
            let value = value.or_else(|| (has_files && !call.is_used).then(|| output(module, builder, call))?)?;
            function.replace(call.value, value);
            Some(())
        }))
}

fn math(builder: &mut Builder, call: Call) -> Option<Value> {
    let first = builder.arguments(call.value).next()?;
    if let Some(&(_, opcode)) = MATH.iter().find(|row| call.math(builder, 1) == Some(row.0)) {
        return Some(builder.unary(opcode, first));
    }
    let (exponent, ty) =
        (builder.arguments(call.value).nth(1).filter(|_| call.math(builder, 2) == Some("pow"))?, builder.ty(first));
    let [zero, one, two] = [0.0, 1.0, 2.0].map(|number| float(builder, ty, number));
    match exponent {
        _ if exponent == two => Some(builder.binary(Opcode::FMul, first, first)),
        _ => (exponent == zero).then_some(one).or((exponent == one).then_some(first)),
    }
}

fn strings(module: &Module, builder: &mut Builder, call: Call) -> Option<Value> {
    const PTR: Type = Type::PTR;
    let (arguments, ty) = (Vec::from_iter(builder.arguments(call.value)), builder.ty(call.value));
    let (types, text) = (Vec::from_iter(arguments.iter().map(|&it| builder.ty(it))), |index: usize| {
        string(module, builder, arguments[index])
    });
    let bytes = Access::aligned(1).with_source_align(1);
    match (call.name, &types[..], ty) {
        ("strlen", [PTR], Type::I64) => text(0).map(|text| builder.int(ty, text.len() as i64)),
        ("strcmp", [PTR, PTR], Type::I32) => text(0).zip(text(1)).map(|(a, b)| builder.int(ty, a.cmp(&b) as i64)),
        ("strcpy", [PTR, PTR], PTR) => {
            let length = text(1).map(|text| builder.int(Type::I64, text.len() as i64 + 1))?;
            builder.memory(Opcode::MemCpy, [arguments[0], arguments[1], length], bytes);
            Some(arguments[0])
        }
        ("memcpy" | "memmove", [PTR, PTR, Type::I64], PTR) => {
            builder.memory(
                if call.name == "memcpy" { Opcode::MemCpy } else { Opcode::MemMove },
                [arguments[0], arguments[1], arguments[2]],
                bytes,
            );
            Some(arguments[0])
        }
        // Bytes order as the number that starts with the first of them.
        ("memcmp", [PTR, PTR, Type::I64], Type::I32) => {
            let word = Type::int(
                8 * builder.as_constant(arguments[2]).filter(|length| matches!(length, 1 | 2 | 4 | 8))? as u32,
            );
            let [a, b] = [0, 1].map(|index| {
                let loaded = builder.load(word, arguments[index], Access::aligned(1));
                if word == Type::I8 { loaded } else { builder.unary(Opcode::ByteSwap, loaded) }
            });
            let [above, below] = [(a, b), (b, a)].map(|(a, b)| {
                let is_greater = builder.icmp(raddle_ir::IntPredicate::Ugt, a, b);
                builder.cast(Opcode::ZExt, is_greater, ty)
            });
            Some(builder.binary(Opcode::Sub, above, below))
        }
        _ => None,
    }
}

/// `printf` with nothing to format.
fn output(module: &mut Module, builder: &mut Builder, call: Call) -> Option<Value> {
    let arguments = Vec::from_iter(builder.arguments(call.value));
    let format = string(module, builder, *arguments.first()?)
        .filter(|_| (call.name, builder.ty(call.value)) == ("printf", Type::I32))?;
    let (name, argument) = match (&format[..], &arguments[1..]) {
        (b"%s\n", &[text]) if builder.ty(text) == Type::PTR => ("puts", text),
        (b"%c", &[byte]) if builder.ty(byte) == Type::I32 => ("putchar", byte),
        _ if format.contains(&b'%') => return None,
        (&[byte], _) => ("putchar", builder.int(Type::I32, byte.into())),
        ([line @ .., b'\n'], _) => {
            let line = module.add_data(&module.fresh_name("$literal"), [line, b"\0"].concat(), None);
            ("puts", builder.address(Type::PTR, line, 0))
        }
        _ => return None,
    };
    // A program may have its own function of that name.
    let is_free = module.find(name).is_none_or(|id| !module.defines(id) && module.symbols[id].function().is_some());
    is_free.then(|| builder.call_library(module, name, &[argument], None))
}

/// The constant string that a pointer leads to, without its zero.
fn string(module: &Module, function: &Function, pointer: Value) -> Option<Vec<u8>> {
    let (id, offset) = function.as_address(pointer)?;
    let is_fixed = |it: &&raddle_ir::Variable| {
        it.is_constant && !it.externally_initialized && !module.symbols[id].linkage.is_replaceable()
    };
    let variable = module.symbols[id].variable().filter(is_fixed)?;
    let (bytes, offset) =
        (&variable.initializer.as_ref().filter(|it| it.relocations.is_empty())?.bytes, usize::try_from(offset).ok()?);
    let text = Vec::from_iter(bytes.iter().copied().skip(offset).take_while(|&byte| byte != 0));
    (((offset + text.len()) as u64) < variable.layout.size).then_some(text)
}
