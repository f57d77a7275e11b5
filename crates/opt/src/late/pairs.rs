//! Makes a word of its halves in one move, where registers pair up: `zext a | zext b << 16` becomes the bits of `<a, b>`.

use raddle_ir::{Builder, Function, Opcode, OpcodeSet, Type, Value};

pub fn join_halves(function: &mut Function) -> bool {
    let mut changed = false;
    for word in &function.view(&const { OpcodeSet::of(&[Opcode::Or]) }) {
        let [a, b, _] = function.inst(word).args;
        let halves = |(low, high)| Some([lower(function, low)?, upper(function, high)?]);
        if function.ty(word) == Type::I32
            && let Some(halves) = [(a, b), (b, a)].into_iter().find_map(halves)
        {
            let mut builder = Builder::before(function, word);
            let pair = builder.vector(Type::I16.vector(2), &halves);
            let joined = builder.cast(Opcode::Bitcast, pair, Type::I32);
            function.replace(word, joined);
            changed = true;
        }
    }
    changed
}

fn lower(function: &Function, value: Value) -> Option<Value> {
    (function.opcode(value) == Opcode::ZExt)
        .then(|| function.operand(value, 0))
        .filter(|&it| function.ty(it) == Type::I16)
}

fn upper(function: &Function, value: Value) -> Option<Value> {
    let is_shifted =
        function.opcode(value) == Opcode::Shl && function.as_constant(function.operand(value, 1)) == Some(16);
    is_shifted.then(|| lower(function, function.operand(value, 0)))?
}
