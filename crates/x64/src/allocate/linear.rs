//! Assigns registers in one pass. When none is free, the value that is used least for its length goes to the stack.
//!
//! A value is taken to live from its first mention to its last. One that lives into a cycle lives to the end of that,
//! and of all cycles that overlap it.

use raddle_base::Table;

use super::{Assignment, Home, class};
use crate::machine::{Code, Label, Op, Operand, Transfer, Virtual};
use crate::registers::{PRESERVED, Register, Registers};

#[derive(Default)]
pub struct Scratch {
    mentions: Table<Virtual, Mentions>,
    /// For each block, the last that jumps back to it; and for each that is such a last, to how many.
    latches: Table<Label, (Label, u32)>,
    /// The instructions that overwrite registers, with those.
    clobbers: Vec<(u32, Registers)>,
    /// The first and the last instruction of each cycle.
    cycles: Vec<[u32; 2]>,
}

#[derive(Clone, Copy, Default)]
struct Mentions {
    /// The last instruction.
    last: u32,
    /// The register that the value would like.
    wish: Registers,
    /// How many uses there are. Each counts more for each cycle around it.
    weight: f32,
}

/// A value that outlives more instructions with clobbers is taken to meet them all.
const MAX_CLOBBERS: usize = 8;

pub fn assign(code: &Code, assignment: &mut Assignment) {
    let mut scratch = std::mem::take(&mut assignment.linear);
    let everything = scratch.survey(code);
    let Scratch { mentions, clobbers, cycles, .. } = &scratch;
    let (mut clobbers, mut cycles) = (&clobbers[..], &cycles[..]);
    // Twice the instruction after which each register is free, plus one if that only writes it.
    let (mut busy, mut tenants) = ([0_u32; 32], [(Virtual::NONE, 0.0_f32); 32]);
    for (inst, index) in code.insts.iter().zip(0_u32..) {
        clobbers = &clobbers[usize::from(clobbers.first().is_some_and(|it| it.0 <= index))..];
        while cycles.first().is_some_and(|cycle| cycle[0] <= index) {
            cycles = &cycles[1..];
        }
        code.definitions(inst, |value| {
            if assignment.homes[value] != Home::Nowhere {
                return;
            }
            let Mentions { mut last, wish, weight } = mentions[value];
            let mut until = (2 * last).max(2 * index + 1);
            if cycles.first().is_some_and(|cycle| cycle[0] <= last) {
                last = last.max(cycles[cycles.partition_point(|cycle| cycle[0] <= last) - 1][1]);
                until = 2 * last + 1;
            }
            let mut possible = class(code, value);
            for (count, clobber) in clobbers.iter().take_while(|it| it.0 < last).take(MAX_CLOBBERS + 1).enumerate() {
                possible &= !if count < MAX_CLOBBERS { clobber.1 } else { everything };
            }
            let free = possible & (0..32).fold(0, |free, number| free | u32::from(busy[number] <= 2 * index) << number);
            let operand = match inst.a.as_virtual().map(|operand| assignment.homes[operand]) {
                Some(Home::Register(register)) => register.bit(),
                _ => 0,
            };
            let (density, tenant) =
                (weight / (until - 2 * index + 64) as f32, |it: &Register| tenants[usize::from(it.0)]);
            let choice =
                [wish, operand, !PRESERVED, PRESERVED].iter().find_map(|it| Register::first(free & it)).or_else(|| {
                    let cheapest = Register::each(possible).min_by(|a, b| tenant(a).1.total_cmp(&tenant(b).1));
                    let register = cheapest.filter(|register| tenant(register).1 < density)?;
                    assignment.homes[tenant(&register).0] = Home::Word(assignment.new_word(code, tenant(&register).0));
                    Some(register)
                });
            assignment.homes[value] =
                choice.map_or_else(|| Home::Word(assignment.new_word(code, value)), Home::Register);
            if let Some(register) = choice {
                (busy[usize::from(register.0)], tenants[usize::from(register.0)]) = (until, (value, density));
                assignment.used |= register.bit();
            }
        });
    }
    assignment.linear = scratch;
}

impl Scratch {
    /// Gives all registers that anything overwrites.
    fn survey(&mut self, code: &Code) -> Registers {
        self.find_cycles(code);
        let Self { mentions, latches, clobbers, .. } = self;
        mentions.reset(code.is_float.len(), Mentions::default());
        clobbers.clear();
        let (mut everything, mut depth) = (0, 0);
        for &block in &code.order {
            depth += u32::from(latches[block].0 != Label::NONE);
            let weight = (1 << (3 * depth.min(6))) as f32;
            depth -= latches[block].1;
            let range = code.blocks[block].insts.clone();
            for (inst, index) in code.insts[range.clone()].iter().zip(range.start as u32..) {
                code.uses(inst, |value| {
                    (mentions[value].last, mentions[value].weight) = (index, mentions[value].weight + weight)
                });
                if let Some((_, pinned)) = code.details(inst) {
                    for &Transfer { to, from } in
                        &code.transfers[pinned.before.start as usize..pinned.after.end as usize]
                    {
                        match (to, from) {
                            (Operand::Register(it), Operand::Virtual(value))
                            | (Operand::Virtual(value), Operand::Register(it)) => mentions[value].wish = it.bit(),
                            (Operand::Virtual(phi), _) if inst.op == Op::Jump => mentions[phi].last = index + 1,
                            _ => {}
                        }
                    }
                }
                let clobbered = if code.is_call(inst) { !PRESERVED } else { code.clobbers(inst) };
                clobbers.extend((clobbered != 0).then_some((index, clobbered)));
                everything |= clobbered;
            }
        }
        everything
    }

    fn find_cycles(&mut self, code: &Code) {
        let Self { latches, cycles, .. } = self;
        latches.reset(code.blocks.len(), (Label::NONE, 0));
        cycles.clear();
        let insts = |block: Label| &code.blocks[block].insts;
        for &block in &code.order {
            code.successors(block)
                .filter(|&to| insts(to).start < insts(block).end)
                .for_each(|to| latches[to].0 = block);
        }
        for &header in &code.order {
            if let Some(latch) = latches[header].0.some() {
                latches[latch].1 += 1;
                cycles.push([insts(header).start as u32, insts(latch).end as u32 - 1]);
            }
        }
        // Each cycle goes on to the end of all that overlap it.
        let mut first = 0;
        while let Some(&[_, mut end]) = cycles.get(first) {
            let overlaps = |cycle: &&[u32; 2]| (cycle[0] <= end).then(|| end = end.max(cycle[1])).is_some();
            let count = cycles[first..].iter().take_while(overlaps).count();
            cycles[first..first + count].iter_mut().for_each(|cycle| cycle[1] = end);
            first += count;
        }
    }
}
