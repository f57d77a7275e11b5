//! A small interpreter for the PTX that the back end writes: one thread, and no intrinsics.
//!
//! It follows the PTX manual and shares nothing with the compiler. It panics where a GPU would fault, and fills
//! registers and stack that were never written with garbage.

mod arithmetic;
mod parse;

use std::collections::HashMap;

use parse::{Function, Instruction, Operand, Program};

/// Global, local, shared and constant memory. A generic address has the number of its space from this bit on.
const SPACE_SHIFT: u32 = 40;
const GLOBAL: usize = 0;
const LOCAL: usize = 1;
const GARBAGE: u8 = 0xa5;
/// The address of the first function.
const CODE: u128 = 9 << SPACE_SHIFT;

pub struct Machine {
    program: Program,
    memory: [Vec<u8>; 4],
    symbols: HashMap<String, u128>,
}

struct Frame {
    registers: Vec<u128>,
    /// The parameters and the stack, all in local memory.
    variables: HashMap<String, u128>,
}

fn space_of(word: &str) -> Option<usize> {
    ["global", "local", "shared", "const"].iter().position(|&name| name == word).or((word == "param").then_some(LOCAL))
}

impl Machine {
    pub fn new(ptx: &str) -> Self {
        let program = parse::program(ptx);
        let symbols = program.functions.iter().zip(CODE..).map(|(function, at)| (function.name.clone(), at)).collect();
        let mut machine = Self { program, memory: std::array::from_fn(|_| vec![GARBAGE; 16]), symbols };
        let mut generic = HashMap::new();
        for variable in std::mem::take(&mut machine.program.variables) {
            let at = allocate(&mut machine.memory[variable.space], variable.size, variable.align);
            generic.insert(variable.name.clone(), at + ((variable.space as u128) << SPACE_SHIFT));
            machine.symbols.insert(variable.name, at);
            let elements = variable.elements.iter().map(|element| machine.element(element, &generic));
            let mut bytes =
                Vec::from_iter(elements.flat_map(|bits| bits.to_le_bytes().into_iter().take(variable.unit)));
            bytes.resize(variable.size, 0);
            machine.memory[variable.space][at as usize..].copy_from_slice(&bytes);
        }
        machine
    }

    /// An element of an initializer: a number, an address, or the byte of one that a mask picks.
    fn element(&self, text: &str, generic: &HashMap<String, u128>) -> u128 {
        if let Some((zeros, address)) = text.strip_prefix("0xFF").and_then(|rest| rest.split_once('(')) {
            return self.element(&address[..address.len() - 1], generic) >> (4 * zeros.len());
        }
        let (base, offset) = text.split_once('+').unwrap_or((text, "0"));
        let base = match base.strip_prefix("generic(") {
            Some(name) => generic[name.trim_end_matches(')')],
            None => base.parse().unwrap_or_else(|_| self.symbols[base]),
        };
        base.wrapping_add_signed(offset.parse().unwrap())
    }

    /// Calls `name(input, output)` with pointers to global memory, and gives the `size` bytes of output.
    pub fn run(&mut self, name: &str, input: &[u8], size: usize) -> Vec<u8> {
        let Self { program, memory, symbols } = self;
        let (top, stack) = (memory[GLOBAL].len(), memory[LOCAL].len());
        let buffers = [input, &vec![0; size]].map(|bytes| {
            let (at, param) = (allocate(&mut memory[GLOBAL], bytes.len(), 64), allocate(&mut memory[LOCAL], 8, 8));
            memory[GLOBAL][at as usize..].copy_from_slice(bytes);
            memory[LOCAL][param as usize..].copy_from_slice(&(at as u64).to_le_bytes());
            (at as usize, param)
        });
        Thread { program, memory, symbols }.call(symbols[name], &buffers.map(|(_, param)| param), None);
        let output = memory[GLOBAL][buffers[1].0..].to_vec();
        memory[GLOBAL].truncate(top);
        memory[LOCAL].truncate(stack);
        output
    }
}

/// The address has exactly the alignment that is asked for, so that code that counts on more faults.
fn allocate(memory: &mut Vec<u8>, size: usize, align: usize) -> u128 {
    let at = memory.len().next_multiple_of(align * 2) + align;
    memory.resize(at + size, GARBAGE);
    at as u128
}

struct Thread<'a> {
    program: &'a Program,
    memory: &'a mut [Vec<u8>; 4],
    symbols: &'a HashMap<String, u128>,
}

impl Thread<'_> {
    fn call(&mut self, address: u128, arguments: &[u128], result: Option<u128>) {
        let function = &self.program.functions[(address - CODE) as usize];
        assert_eq!(function.params.len(), arguments.len(), "arguments of {}", function.name);
        let mut variables = HashMap::from_iter(function.params.iter().cloned().zip(arguments.iter().copied()));
        variables.extend(result.map(|at| ("func_retval0".to_owned(), at)));
        let mut frame = Frame { registers: vec![u128::from_le_bytes([GARBAGE; 16]); function.registers], variables };
        let (stack, mut next) = (self.memory[LOCAL].len(), 0);
        while function.code[next].words[0] != "ret" {
            next = self.step(function, &function.code[next], &mut frame).unwrap_or(next + 1);
        }
        self.memory[LOCAL].truncate(stack);
    }

    /// Runs an instruction, and gives the place that it jumps to, if any.
    fn step(&mut self, function: &Function, instruction: &Instruction, frame: &mut Frame) -> Option<usize> {
        if instruction.guard.is_some_and(|(register, wanted)| (frame.registers[register] & 1 == 1) != wanted) {
            return None;
        }
        let (operands, bits) = (&instruction.operands[..], instruction.types.last().map_or(0, |ty| ty.bits));
        let space = instruction.words.iter().find_map(|word| space_of(word));
        let value = |index: usize| self.value(frame, &operands[index], bits);
        let result = match instruction.words[0].as_str() {
            "bra" => return Some(function.labels[operands[0].name()]),
            "brx" => {
                let table = &function.code[function.labels[operands[1].name()]];
                return Some(function.labels[table.operands[value(0) as u32 as usize].name()]);
            }
            "declare" => {
                let at = allocate(&mut self.memory[LOCAL], operands[1].number(), operands[2].number());
                frame.variables.insert(operands[0].name().to_owned(), at);
                return None;
            }
            "call" => {
                let has_result = matches!(operands[0], Operand::List(_));
                let addresses =
                    |list: &Operand| Vec::from_iter(list.items().iter().map(|name| self.value(frame, name, 0)));
                let result = has_result.then(|| addresses(&operands[0])[0]);
                let (callee, arguments) = (value(has_result.into()), addresses(&operands[usize::from(has_result) + 1]));
                self.call(callee, &arguments, result);
                return None;
            }
            "fence" | "branchtargets" | "callprototype" => return None,
            "st" => {
                let (at, data) = (value(0), value(1));
                let size = bits as usize / 8 * operands[1].items().len();
                self.bytes(space, at, size).copy_from_slice(&data.to_le_bytes()[..size]);
                return None;
            }
            "ld" => {
                let data = self.load(space, value(1), bits as usize / 8 * operands[0].items().len());
                if let Operand::List(_) = operands[0] { data } else { instruction.types[0].extend(data) }
            }
            "atom" => {
                let (at, size, inputs) = (value(1), bits as usize / 8, [value(2), value(operands.len() - 1)]);
                let old = self.load(space, at, size);
                assert!(space.unwrap_or((at >> SPACE_SHIFT) as usize) != LOCAL, "an atomic on local memory");
                let new = arithmetic::atomic(instruction, old, inputs);
                self.bytes(space, at, size).copy_from_slice(&new.to_le_bytes()[..size]);
                old
            }
            "cvta" => {
                let window = (space.unwrap() as u128) << SPACE_SHIFT;
                if instruction.has("to") { value(1).wrapping_sub(window) } else { value(1).wrapping_add(window) }
            }
            "alloca" => {
                let (size, align) = (value(1) as usize, value(2) as usize);
                allocate(&mut self.memory[LOCAL], size, align)
            }
            "stacksave" => self.memory[LOCAL].len() as u128,
            "stackrestore" => {
                let top = value(0) as usize;
                self.memory[LOCAL].truncate(top);
                return None;
            }
            "mov" => self.value(frame, &operands[1], bits / operands[1].items().len() as u32),
            _ => {
                let inputs = std::array::from_fn(|index| if index + 1 < operands.len() { value(index + 1) } else { 0 });
                arithmetic::compute(instruction, inputs)
            }
        };
        let targets = operands[0].items();
        let width = if instruction.words[0] == "mov" { bits / targets.len() as u32 } else { bits };
        for (target, index) in targets.iter().zip(0..) {
            let Operand::Register(register, size) = *target else { panic!("{instruction:?} has no result") };
            let part = if targets.len() > 1 { result >> (index * width) & mask(width) } else { result };
            frame.registers[register] = part & mask(size);
        }
        None
    }

    /// An operand's bits. The items of a list have `bits` each, the first lowest.
    fn value(&self, frame: &Frame, operand: &Operand, bits: u32) -> u128 {
        match operand {
            Operand::Register(register, size) => frame.registers[*register] & mask(*size),
            Operand::Number(number) => *number,
            Operand::Name(name) => *frame.variables.get(name).unwrap_or_else(|| &self.symbols[name]),
            Operand::Address(base, offset) => self.value(frame, base, bits).wrapping_add(*offset) & mask(64),
            Operand::List(items) => {
                items.iter().rev().fold(0, |all, item| all << bits | self.value(frame, item, bits) & mask(bits))
            }
        }
    }

    fn load(&mut self, space: Option<usize>, at: u128, size: usize) -> u128 {
        self.bytes(space, at, size).iter().rev().fold(0, |all, &byte| all << 8 | u128::from(byte))
    }

    fn bytes(&mut self, space: Option<usize>, at: u128, size: usize) -> &mut [u8] {
        let (space, at) = space.map_or(((at >> SPACE_SHIFT) as usize, at & mask(SPACE_SHIFT)), |space| (space, at));
        assert!((at as usize).is_multiple_of(size), "a misaligned access of {size} bytes");
        &mut self.memory[space][at as usize..][..size]
    }
}

fn mask(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}
