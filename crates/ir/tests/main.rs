//! Every integer identity must refine what it replaces: for all operands, poison and flags included.
//!
//! Random expressions on narrow integers are built twice, with and without folding, and run on every input.

use std::sync::Arc;

use fastrand::Rng;
use raddle_base::Table;
use raddle_ir::Opcode::*;
use raddle_ir::{
    Block, Builder, Flags, Function, Inst, IntPredicate, Opcode, Origin, Signature, Type, Value, eval, verify,
};

const NARROW: Type = Type::int(2);
const WORD: Type = Type::int(4);
const WIDE: Type = Type::int(7);
const BINARY: [Opcode; 27] = [
    Add, Add, Add, Sub, Sub, Mul, UDiv, SDiv, URem, SRem, And, And, Or, Or, Xor, Shl, Shl, LShr, AShr, UMin, UMax,
    SMin, SMax, UAddSat, SSubSat, UMulHigh, SMulHigh,
];

#[test]
fn folding_refines() {
    let mut folded_any = 0;
    for seed in 0..10_000 {
        let (plain, folded) = (generate(seed, false), generate(seed, true));
        verify::function(&folded).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let opcodes =
            |function: &Function| Vec::from_iter(function.insts(Block::ENTRY).map(|value| function.opcode(value)));
        folded_any += u32::from(opcodes(&plain) != opcodes(&folded));
        for inputs in (0..256).map(|both| [both % 16, both / 16]) {
            // Anything refines undefined behaviour, and any value refines poison.
            let Some(expected) = run(&plain, inputs) else { continue };
            let found =
                run(&folded, inputs).unwrap_or_else(|| panic!("seed {seed} on {inputs:?}: folding made it undefined"));
            let refines = expected.iter().zip(&found).all(|(expected, found)| expected.is_none() || expected == found);
            assert!(refines, "seed {seed} on {inputs:?}: {expected:?} became {found:?}");
        }
    }
    assert!(folded_any > 5_000, "only {folded_any} expressions were folded at all");
}

/// A function that returns every step of a random computation, extended to one type.
fn generate(seed: u64, fold: bool) -> Function {
    const STEPS: usize = 6;
    let random = &mut Rng::with_seed(seed);
    let mut function = Function::new(Arc::new(Signature::of(&[WORD; 2], &[WIDE; STEPS])));
    let mut values = Vec::from_iter(function.params());
    let mut builder = Builder::at_end(&mut function, Block::ENTRY, Origin::NONE);
    // Few opcodes in one function make the chains that identities look for.
    let opcodes = [(); 3].map(|()| BINARY[random.usize(..BINARY.len())]);
    let number = random.u128(..8);
    for _ in 0..STEPS {
        let first = values[values.len() - 1 - random.usize(..values.len()).min(random.usize(..4))];
        let ty = builder.ty(first);
        let mut pick = |random: &mut Rng, ty: Type| {
            let constant = [number, number, 0, 1, u128::MAX, ty.sign_bit(), random.u128(..)][random.usize(..7)];
            let candidates = Vec::from_iter(values.iter().copied().filter(|&value| builder.ty(value) == ty));
            random.choice(candidates).filter(|_| random.bool()).unwrap_or_else(|| builder.constant(ty, constant))
        };
        let mut pair = [first, pick(random, ty)];
        pair.rotate_left(usize::from(random.u8(..4) == 0));
        let other_type = [Type::I1, NARROW, WORD, WIDE][random.usize(..4)];
        let inst = match random.u8(..10) {
            0 | 1 => Inst::new(ICmp, Type::I1, pair).with_immediate(IntPredicate::ALL[random.usize(..10)]),
            2 if ty == Type::I1 => Inst::new(Select, WORD, [first, pick(random, WORD), pick(random, WORD)]),
            2 => Inst::new(Select, ty, [pick(random, Type::I1), pair[0], pair[1]]),
            3 | 4 if other_type.bits() < ty.bits() => Inst::new(Trunc, other_type, [first]),
            3 | 4 if other_type != ty => Inst::new([ZExt, SExt][random.usize(..2)], other_type, [first]),
            _ => Inst::new(opcodes[random.usize(..3)], ty, pair),
        };
        let allowed: &[Flags] = match inst.opcode {
            Add | Sub | Mul | Shl => &[Flags::NSW, Flags::NUW],
            UDiv | SDiv | LShr | AShr => &[Flags::EXACT],
            Or => &[Flags::DISJOINT],
            ZExt => &[Flags::NON_NEGATIVE],
            _ => &[],
        };
        let inst =
            inst.with_flags(allowed.iter().fold(Flags::NONE, |flags, flag| flags | flag.when(random.u8(..3) == 0)));
        values.push(if fold { builder.build(inst) } else { builder.emit(inst) });
    }
    let widen =
        |&value: &Value| if builder.ty(value) == WIDE { value } else { builder.emit(Inst::new(ZExt, WIDE, [value])) };
    let results = Vec::from_iter(values[2..].iter().map(widen));
    builder.ret(&results);
    function
}

/// The results, each none if it is poison. None at all if the behaviour is undefined.
fn run(function: &Function, inputs: [u128; 2]) -> Option<Vec<Option<u128>>> {
    let mut known = Table::filled(function.value_count(), None);
    function.params().zip(inputs).for_each(|(param, input)| known[param] = Some(input));
    for value in function.insts(Block::ENTRY) {
        let inst = function.inst(value);
        let mut operands = function.operands(value).map(|operand| function.as_constant(operand).or(known[operand]));
        if inst.opcode == Return {
            return Some(operands.collect());
        }
        let [a, b, c] = [(); 3].map(|()| operands.next().unwrap_or(Some(0)));
        let from = function.ty(inst.args[0]);
        let result = a.zip(b).and_then(|(a, b)| {
            eval::evaluate(&inst, from, [a, b, 0]).filter(|&result| keeps_promises(&inst, from, a, b, result))
        });
        let divides_badly =
            || b.is_none_or(|b| eval::evaluate(&inst, from, [a.unwrap_or(from.sign_bit()), b, 0]).is_none());
        drop(operands);
        known[value] = match inst.opcode {
            Select => a.and_then(|condition| if condition == 1 { b } else { c }),
            UDiv | SDiv | URem | SRem if divides_badly() => return None,
            _ => result,
        };
    }
    unreachable!("the function returns")
}

fn keeps_promises(inst: &Inst, ty: Type, a: u128, b: u128, result: u128) -> bool {
    let exact = |a: i128, b: i128, count: u128| match inst.opcode {
        Add => a + b,
        Sub => a - b,
        Mul => a * b,
        _ => a << count,
    };
    let has = |flag| inst.flags.contains(flag);
    let remainder = || match inst.opcode {
        UDiv => a % b,
        SDiv => (ty.signed(a) % ty.signed(b)) as u128,
        _ => a % (1 << b),
    };
    (!has(Flags::NSW) || exact(ty.signed(a), ty.signed(b), b) == ty.signed(result))
        && (!has(Flags::NUW) || exact(a as i128, b as i128, b) == result as i128)
        && (!has(Flags::EXACT) || remainder() == 0)
        && (!has(Flags::DISJOINT) || a & b == 0)
        && (!has(Flags::NON_NEGATIVE) || ty.signed(a) >= 0)
}
