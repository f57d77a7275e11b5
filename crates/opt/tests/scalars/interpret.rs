//! Runs a function of integers of up to 64 bits, with LLVM's rules for poison and undefined behaviour.

use raddle_base::Table;
use raddle_ir::Opcode::*;
use raddle_ir::{Block, Flags, Function, Inst, Type, Value, eval};

const MAX_BLOCKS: usize = 40;

/// The results, each none if it is poison. None at all if the behaviour is undefined, or the run is too long.
pub fn run(function: &Function, inputs: [u128; 2]) -> Option<Vec<Option<u128>>> {
    let mut known = Table::filled(function.value_count(), None);
    function.params().zip(inputs).for_each(|(param, input)| known[param] = Some(input & function.ty(param).mask()));
    let (mut from, mut block) = (Block::NONE, Block::ENTRY);
    let read = |known: &Table<Value, _>, operand| function.as_constant(operand).or(known[operand]);
    for _ in 0..MAX_BLOCKS {
        let phis = function.phis(block).map(|phi| (phi, read(&known, function.incoming_from(phi, from).unwrap())));
        Vec::from_iter(phis).into_iter().for_each(|(phi, bits)| known[phi] = bits);
        for value in function.insts(block) {
            let inst = function.inst(value);
            let operand = |index| if index < inst.opcode.arity() { read(&known, inst.args[index]) } else { Some(0) };
            match inst.opcode {
                Phi => {}
                Return => return Some(function.operands(value).map(|operand| read(&known, operand)).collect()),
                Jump => (from, block) = (block, function.targets(value)[0]),
                Branch => (from, block) = (block, function.targets(value)[1 - operand(0)? as usize]),
                _ => known[value] = compute(&inst, function.ty(inst.args[0]), [0, 1, 2].map(operand))?,
            }
        }
    }
    None
}

fn compute(inst: &Inst, from: Type, [a, b, c]: [Option<u128>; 3]) -> Option<Option<u128>> {
    match inst.opcode {
        Select => return Some(a.and_then(|condition| if condition == 1 { b } else { c })),
        UDiv | SDiv | URem | SRem => _ = eval::evaluate(inst, from, [a.unwrap_or(from.sign_bit()), b?, 0])?,
        _ => {}
    }
    let (Some(a), Some(b), Some(c)) = (a, b, c) else { return Some(None) };
    Some(eval::evaluate(inst, from, [a, b, c]).filter(|&result| keeps_promises(inst, from, a, b, result)))
}

fn keeps_promises(inst: &Inst, ty: Type, a: u128, b: u128, result: u128) -> bool {
    let exact = |left: i128, right: i128| match inst.opcode {
        Add => left.checked_add(right),
        Sub => left.checked_sub(right),
        Mul => left.checked_mul(right),
        _ => left.checked_mul(1 << b),
    };
    let has = |flag| inst.flags.contains(flag);
    let remainder = || match inst.opcode {
        UDiv => a % b,
        SDiv => (ty.signed(a) % ty.signed(b)) as u128,
        _ => a % (1 << b),
    };
    (!has(Flags::NSW) || exact(ty.signed(a), ty.signed(b)) == Some(ty.signed(result)))
        && (!has(Flags::NUW) || exact(a as i128, b as i128) == Some(result as i128))
        && (!has(Flags::EXACT) || remainder() == 0)
        && (!has(Flags::DISJOINT) || a & b == 0)
        && (!has(Flags::NON_NEGATIVE) || ty.signed(a) >= 0)
}
