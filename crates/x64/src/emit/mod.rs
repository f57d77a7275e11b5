//! Writes the bytes of a function whose values have their places.

mod buffer;
mod encode;
mod frame;
mod instructions;
mod moves;
mod order;
mod packed;

use gimli::write::CallFrameInstruction;
use raddle_base::{Position, Result, Table};
use raddle_ir::{Function, Location, LocationId};

use crate::allocate::Assignment;
use crate::machine::{Callee, Code, Label, Op, Operand, Reach};
use crate::{Options, Vectors};
pub use buffer::Buffer;
use frame::Frame;

/// Up to so many instructions that end in a dispatch, with the check of its range, are repeated in place of a jump to
/// them, so that the processor can learn where each copy goes.
const MAX_REPEATED: usize = 14;
/// A loop is aligned if it runs so many times for each run of the function.
const HOT: f32 = 4.0;

/// A function's code. It needs an alignment of 16 bytes.
pub struct Blob {
    /// Its instructions, and then data of its own.
    pub bytes: Vec<u8>,
    /// Of the instructions.
    pub size: u32,
    pub relocations: Vec<Relocation>,
    pub unwinding: Vec<(u32, CallFrameInstruction)>,
    /// Where the code of each line starts. The first is the function's own.
    pub lines: Vec<(u32, LocationId)>,
    pub locations: Table<LocationId, Location>,
    /// Where each variable is, from the arguments on the stack.
    pub variables: Vec<(LocationId, i32)>,
    /// Where the code of each position starts, if the options ask.
    pub origins: Vec<(u32, Position)>,
}

pub struct Relocation {
    pub offset: u32,
    pub target: Callee,
    pub reach: Reach,
    pub addend: i32,
}

struct Emitter<'a> {
    function: &'a Function,
    code: &'a Code,
    assignment: &'a Assignment,
    frame: Frame,
    keeps_origins: bool,
    /// Whether all instructions of SSE get the encoding of AVX. To mix the two is slow.
    is_vex: bool,
    buffer: &'a mut Buffer,
    /// For each block, the first that it leads to and that does anything.
    forward: Table<Label, Label>,
}

pub fn function(
    function: &mut Function,
    code: &Code,
    assignment: &Assignment,
    options: &Options,
    buffer: &mut Buffer,
) -> Result<Blob> {
    buffer.reset(code.blocks.len());
    let (frame, forward) = (Frame::new(code, assignment)?, code.blocks.ids().collect());
    let is_vex = options.vectors == Vectors::Avx2 && code.packed_size > 0;
    let mut emitter =
        Emitter { function, code, assignment, frame, keeps_origins: options.keeps_origins, is_vex, buffer, forward };
    let mut blocks = emitter.skip_idle_blocks();
    if options.optimizes {
        blocks = order::arrange(code, &blocks, &emitter.forward);
    }
    let aligned = if options.optimizes { emitter.loop_starts(&blocks) } else { Default::default() };
    function.origin.location.some().into_iter().for_each(|location| emitter.buffer.line(location));
    for (index, &block) in blocks.iter().enumerate() {
        if aligned.contains(block) {
            emitter.buffer.align();
        }
        emitter.buffer.bind(block);
        emitter.block(block, blocks.get(index + 1).copied());
    }
    let Emitter { forward, frame, .. } = emitter;
    let variables =
        code.variables.iter().map(|&(location, slot)| (location, frame.slot(slot).1 - frame.incoming().1)).collect();
    Ok(Blob {
        variables,
        locations: std::mem::take(&mut function.locations),
        ..buffer.finish(code, |label| forward[label])
    })
}

impl Emitter<'_> {
    /// Gives the other blocks.
    fn skip_idle_blocks(&mut self) -> Vec<Label> {
        let code = self.code;
        for &block in code.order.iter().rev() {
            let last = code.last(block);
            let copies = || code.details(last).map_or(&[][..], |(_, copies)| code.transfers(&copies.before));
            if let (2, Op::Jump, Operand::Label(to)) = (code.blocks[block].insts.len(), last.op, last.a)
                && copies().iter().all(|copy| self.is_idle(copy))
                // The target of a jump back has not been looked at, and must not turn out to be idle.
                && (code.blocks[to].insts.start > code.blocks[block].insts.start || !self.is_bare(to))
            {
                self.forward[block] = self.forward[to];
            }
        }
        code.order.iter().copied().filter(|&block| self.forward[block] == block).collect()
    }

    fn is_bare(&self, block: Label) -> bool {
        self.code.blocks[block].insts.len() == 2 && self.code.last(block).op == Op::Jump
    }

    /// The hot blocks that a later one jumps back to.
    fn loop_starts(&self, blocks: &[Label]) -> raddle_base::View<Label> {
        let (mut seen, mut starts) = (raddle_base::View::default(), raddle_base::View::default());
        for &block in blocks {
            seen.insert(block);
            let frequency = |block| self.code.blocks[block].frequency;
            let targets = self.code.successors(block).map(|to| self.forward[to]).filter(|&to| seen.contains(to));
            targets.filter(|&to| frequency(block) > HOT.max(frequency(to) / 3.0)).for_each(|to| _ = starts.insert(to));
        }
        starts
    }

    fn block(&mut self, block: Label, next: Option<Label>) {
        self.body(block);
        let (code, last) = (self.code, self.code.last(block));
        let (condition, [first, second]) = match (last.op, last.a, last.b) {
            (Op::Jump, Operand::Label(to), _) => {
                code.details(last).into_iter().for_each(|(_, copies)| self.transfer(code.transfers(&copies.before)));
                (None, [self.forward[to]; 2])
            }
            (Op::Branch(condition), Operand::Label(a), Operand::Label(b)) => {
                let [a, b] = [a, b].map(|to| self.forward[to]);
                // With neither next, the likely one takes one jump and the other two.
                let is_swapped = Some(a) == next || (Some(b) != next && code.blocks[block].probability < 0.5);
                if is_swapped { (Some(condition.inverse()), [b, a]) } else { (Some(condition), [a, b]) }
            }
            _ => return,
        };
        if first != second {
            self.buffer.jump(condition, first);
        }
        if Some(second) != next {
            self.continue_with(second);
        }
    }

    /// All of a block but a jump or a branch at its end.
    #[inline]
    fn body(&mut self, block: Label) {
        let (code, has_lines) = (self.code, !self.function.locations.is_empty());
        let insts = &code.insts[code.blocks[block].insts.clone()][1..];
        let mut rest = insts.iter().enumerate();
        while let Some((index, inst)) = rest.next() {
            let is_prologue = index == 0 && block == code.order[0];
            let location = has_lines.then(|| self.function.line_of(inst.source)).flatten();
            location.filter(|_| !is_prologue).into_iter().for_each(|location| self.buffer.line(location));
            if self.keeps_origins {
                self.buffer.origin(self.function.origin(inst.source).position);
            }
            if insts.get(index + 1).is_some_and(|next| self.with_flags(inst, next)) {
                rest.next();
            } else {
                self.instruction(inst);
            }
        }
    }

    /// Jumps to a block, or repeats it.
    fn continue_with(&mut self, block: Label) {
        let (code, last) = (self.code, self.code.last(block));
        let length = |block: Label| code.blocks[block].insts.len();
        match (last.op, last.a, last.b) {
            (Op::Dispatch, ..) if length(block) <= MAX_REPEATED => self.body(block),
            (Op::Branch(condition), Operand::Label(beyond), Operand::Label(within))
                if (code.last(within).op, code.last(within).source) == (Op::Dispatch, last.source)
                    && length(block) + length(within) <= MAX_REPEATED =>
            {
                self.body(block);
                self.buffer.jump(Some(condition), self.forward[beyond]);
                self.body(within);
            }
            _ => self.buffer.jump(None, block),
        }
    }
}
