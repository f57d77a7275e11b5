//! Assigns registers in one pass, first come, first served.
//!
//! A value is taken to live from its first mention to its last. One that lives into a cycle lives to the end of that,
//! and of all cycles that overlap it.

use raddle_base::Table;

use super::{Assignment, Home, class};
use crate::machine::{Code, Op, Operand, Transfer, Virtual};
use crate::registers::{PRESERVED, Register, Registers};

#[derive(Default)]
pub struct Scratch {
    /// The last instruction that mentions each value, and the register that it would like.
    lasts: Table<Virtual, (u32, Registers)>,
    /// The instructions that overwrite registers, with those.
    clobbers: Vec<(u32, Registers)>,
    /// The first and the last instruction of each cycle.
    cycles: Vec<[u32; 2]>,
}

/// A value that outlives more instructions with clobbers is taken to meet them all.
const MAX_CLOBBERS: usize = 8;

pub fn assign(code: &Code, assignment: &mut Assignment) {
    let mut scratch = std::mem::take(&mut assignment.linear);
    let everything = scratch.survey(code);
    let Scratch { lasts, clobbers, cycles } = &scratch;
    let (mut clobbers, mut cycles) = (&clobbers[..], &cycles[..]);
    // Twice the instruction after which each register is free, plus one if that only writes it.
    let mut busy = [0_u32; 32];
    for (inst, index) in code.insts.iter().zip(0_u32..) {
        clobbers = &clobbers[usize::from(clobbers.first().is_some_and(|it| it.0 <= index))..];
        while cycles.first().is_some_and(|cycle| cycle[0] <= index) {
            cycles = &cycles[1..];
        }
        code.definitions(inst, |value| {
            if assignment.homes[value] != Home::Nowhere {
                return;
            }
            let (mut last, wish) = lasts[value];
            let mut until = (2 * last).max(2 * index + 1);
            if cycles.first().is_some_and(|cycle| cycle[0] <= last) {
                last = last.max(cycles[cycles.partition_point(|cycle| cycle[0] <= last) - 1][1]);
                until = 2 * last + 1;
            }
            let mut free = (0..32).fold(0, |free, number| free | u32::from(busy[number] <= 2 * index) << number);
            for (count, clobber) in clobbers.iter().take_while(|it| it.0 < last).take(MAX_CLOBBERS + 1).enumerate() {
                free &= !if count < MAX_CLOBBERS { clobber.1 } else { everything };
            }
            free &= class(code, value);
            let operand = match inst.a.as_virtual().map(|operand| assignment.homes[operand]) {
                Some(Home::Register(register)) => register.bit(),
                _ => 0,
            };
            assignment.homes[value] =
                match [wish, operand, !PRESERVED, PRESERVED].iter().find_map(|it| Register::first(free & it)) {
                    Some(register) => {
                        busy[usize::from(register.0)] = until;
                        assignment.used |= register.bit();
                        Home::Register(register)
                    }
                    None => Home::Word(assignment.new_word()),
                };
        });
    }
    assignment.linear = scratch;
}

impl Scratch {
    /// Gives all registers that anything overwrites.
    fn survey(&mut self, code: &Code) -> Registers {
        let Self { lasts, clobbers, cycles } = self;
        lasts.reset(code.is_float.len(), (0, 0));
        clobbers.clear();
        cycles.clear();
        let mut everything = 0;
        for &block in &code.order {
            let range = code.blocks[block].insts.clone();
            for (inst, index) in code.insts[range.clone()].iter().zip(range.start as u32..) {
                code.uses(inst, |value| lasts[value].0 = index);
                if let Some((_, pinned)) = code.details(inst) {
                    for &Transfer { to, from } in
                        &code.transfers[pinned.before.start as usize..pinned.after.end as usize]
                    {
                        match (to, from) {
                            (Operand::Register(it), Operand::Virtual(value))
                            | (Operand::Virtual(value), Operand::Register(it)) => lasts[value].1 = it.bit(),
                            (Operand::Virtual(phi), _) if inst.op == Op::Jump => lasts[phi].0 = index + 1,
                            _ => {}
                        }
                    }
                }
                let clobbered = if code.is_call(inst) { !PRESERVED } else { code.clobbers(inst) };
                clobbers.extend((clobbered != 0).then_some((index, clobbered)));
                everything |= clobbered;
            }
            let starts = code.successors(block).map(|to| code.blocks[to].insts.start).filter(|&it| it < range.end);
            cycles.extend(starts.map(|start| [start as u32, range.end as u32 - 1]));
        }
        // Each cycle goes on to the end of all that overlap it.
        cycles.sort_unstable();
        let mut first = 0;
        while let Some(&[_, mut end]) = cycles.get(first) {
            let overlaps = |cycle: &&[u32; 2]| (cycle[0] <= end).then(|| end = end.max(cycle[1])).is_some();
            let count = cycles[first..].iter().take_while(overlaps).count();
            cycles[first..first + count].iter_mut().for_each(|cycle| cycle[1] = end);
            first += count;
        }
        everything
    }
}
