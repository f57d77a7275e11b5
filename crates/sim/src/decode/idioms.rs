//! Finds what compilers make of correct programs that would look like bugs to the checkers.
//!
//! It goes by the names of registers and ignores scopes, so it errs towards checking.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::code::Idiom;
use crate::syntax::{Instruction, Operand};

/// The instructions that only move bits from their inputs to their output.
const CARRIERS: [&str; 9] = ["mov", "and", "or", "shl", "shr", "prmt", "bfi", "lop3", "cvt"];

type Names<'a> = FxHashSet<&'a str>;

pub(super) struct Idioms<'a> {
    instructions: Vec<&'a Instruction<'a>>,
    /// The registers whose values reach a computation, an address, or a store to global memory.
    observed: Names<'a>,
    /// Those whose values reach a computation or an address.
    computed: OnceCell<Names<'a>>,
    /// Those whose values have some effect that no `selp` may spare them.
    needed: OnceCell<Names<'a>>,
    /// Those that several instructions write, as the phis of a join become.
    joined: Names<'a>,
    /// Where the last compare-and-swap or call stands in the text.
    last_swap: u32,
}

/// What an instruction does with its inputs.
enum Flow<'a> {
    /// These matter only if its output does.
    Passes(&'a [Operand<'a>]),
    Uses(&'a [Operand<'a>]),
}

impl<'a> Idioms<'a> {
    pub fn new(instructions: Vec<&'a Instruction<'a>>) -> Self {
        let observed = reaching(&instructions, |instruction, inputs| carrying(instruction, inputs, "global"));
        let last_swap = instructions.iter().rfind(|last| last.name == "call" || last.modifiers.contains(&"cas"));
        let last_swap = last_swap.map_or(0, |last| last.text.start);
        let (mut written, mut joined) = (Names::default(), Names::default());
        for output in instructions.iter().filter_map(|instruction| split(instruction).0) {
            output.for_each_name(&mut |name| _ = written.insert(name) || joined.insert(name));
        }
        Self { instructions, observed, computed: OnceCell::new(), needed: OnceCell::new(), joined, last_swap }
    }

    /// `is_variable` tells the names of variables from those of registers.
    pub fn of(&self, instruction: &Instruction<'a>, is_variable: impl FnOnce(&'a str) -> bool) -> Option<Idiom> {
        let any_in = |operand: &Operand, names: &Names| operand.any_name(|name| names.contains(name));
        match (instruction.name, &instruction.operands[..]) {
            ("ld", [output, Operand::Address(Some(name), _), ..]) => {
                let is_parameter = instruction.modifiers.iter().any(|space| space.starts_with("param"));
                if !is_parameter && is_variable(name) && !any_in(output, self.needed()) {
                    return Some(Idiom::Speculated);
                }
                let is_byte = instruction.modifiers.last().is_some_and(|&ty| matches!(ty, "b8" | "u8" | "s8"));
                if is_byte && !any_in(output, self.computed()) {
                    return Some(Idiom::CopiedByte);
                }
                (!any_in(output, &self.observed)).then_some(Idiom::Carried)
            }
            ("st", operands) => {
                operands.iter().any(|operand| any_in(operand, &self.joined)).then_some(Idiom::MergedTail)
            }
            _ => None,
        }
    }

    pub fn precedes_swap(&self, instruction: &Instruction) -> bool {
        instruction.text.start < self.last_swap
    }

    fn computed(&self) -> &Names<'a> {
        self.computed
            .get_or_init(|| reaching(&self.instructions, |instruction, inputs| carrying(instruction, inputs, "")))
    }

    fn needed(&self) -> &Names<'a> {
        self.needed.get_or_init(|| {
            reaching(&self.instructions, |instruction, inputs| {
                let has_address = inputs.iter().any(|input| matches!(input, Operand::Address(..)));
                // A comparison may decide a branch, and a call may do anything.
                if has_address || matches!(instruction.name, "setp" | "call") {
                    Flow::Uses(inputs)
                } else {
                    Flow::Passes(inputs)
                }
            })
        })
    }
}

/// Values are carried by moves and masks, and by stores to all spaces but `exposed`.
fn carrying<'a>(instruction: &Instruction, inputs: &'a [Operand<'a>], exposed: &str) -> Flow<'a> {
    match instruction.name {
        "st" if !instruction.modifiers.contains(&exposed) => Flow::Uses(&inputs[..1]),
        name if CARRIERS.contains(&name) => Flow::Passes(inputs),
        _ => Flow::Uses(inputs),
    }
}

/// An instruction's output, if it has one, and its inputs.
fn split<'a>(instruction: &'a Instruction<'a>) -> (Option<&'a Operand<'a>>, &'a [Operand<'a>]) {
    match &instruction.operands[..] {
        operands @ ([] | [Operand::Address(..), ..]) => (None, operands),
        [output, inputs @ ..] => (Some(output), inputs),
    }
}

/// The registers whose values are used, at once or after being passed on. A `selp` may drop what it chooses from.
fn reaching<'a>(
    instructions: &[&'a Instruction<'a>],
    flow: impl Fn(&Instruction, &'a [Operand<'a>]) -> Flow<'a>,
) -> Names<'a> {
    let (mut work, mut passed_into) = (Vec::new(), FxHashMap::<&str, Vec<&[Operand]>>::default());
    for instruction in instructions.iter().filter(|instruction| instruction.name != "selp") {
        match split(instruction) {
            (_, []) => {}
            (output, inputs) => match (flow(instruction, inputs), output) {
                (Flow::Passes(inputs), Some(output)) => {
                    output.for_each_name(&mut |name| passed_into.entry(name).or_default().push(inputs));
                }
                (Flow::Passes(inputs) | Flow::Uses(inputs), _) => work.push(inputs),
            },
        }
    }
    let mut used = Names::default();
    while let Some(operands) = work.pop() {
        for operand in operands {
            operand.for_each_name(&mut |name| {
                used.insert(name);
                work.extend(passed_into.remove(name).into_iter().flatten());
            });
        }
    }
    used
}
