//! Reports of what a kernel did wrong, and where in the source it did so.

use std::fmt::{self, Display};

use crate::Kernel;
use crate::code::Pc;

/// What stopped a launch. It displays as the whole report.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Fault {
    /// Which kind it is.
    pub kind: FaultKind,
    /// What happened, on one line.
    pub message: String,
    /// The kernel's name.
    pub kernel: String,
    /// The generic address, if it is about memory.
    pub address: Option<u64>,
    /// The thread that faulted, then any others that took part.
    pub witnesses: Vec<Witness>,
}

/// The kinds of fault.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FaultKind {
    /// The launch is beyond the limits of the device, or of the simulator.
    InvalidLaunch,
    /// An access outside any variable or allocation, or to one that does not allow it.
    OutOfBounds,
    /// An access whose address is not a multiple of its size.
    Misaligned,
    /// A read of memory that nothing has written.
    Uninitialized,
    /// Two threads' accesses with nothing to order them, of which one is a write.
    Race,
    /// A barrier or a warp operation that some of its threads miss.
    DivergentBarrier,
    /// No thread can ever go on.
    Deadlock,
    /// A block ran for too long.
    StepLimit,
    /// The `trap` instruction.
    Trap,
    /// A failed `assert`.
    Assertion,
    /// Calls nest too deeply, or local variables are too large.
    StackOverflow,
    /// An instruction whose operands make no sense.
    IllegalInstruction,
}

impl Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::InvalidLaunch => "invalid launch",
            Self::OutOfBounds => "out of bounds",
            Self::Misaligned => "misaligned",
            Self::Uninitialized => "uninitialized",
            Self::Race => "race",
            Self::DivergentBarrier => "divergent barrier",
            Self::Deadlock => "deadlock",
            Self::StepLimit => "step limit",
            Self::Trap => "trap",
            Self::Assertion => "assertion",
            Self::StackOverflow => "stack overflow",
            Self::IllegalInstruction => "illegal instruction",
        })
    }
}

/// One thread's part in a fault.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Witness {
    /// What it did: "reads", "wrote", "waits".
    pub action: String,
    /// Its block's index.
    pub block: [u32; 3],
    /// Its index in the block.
    pub thread: [u32; 3],
    /// Where it stood, and then the calls that led there, as far as they are known.
    pub stack: Vec<Site>,
}

/// An instruction.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Site {
    /// The function that it is in.
    pub function: String,
    /// Its text.
    pub instruction: String,
    /// Its line in the PTX.
    pub ptx: Line,
    /// Its line in the source, then those of the calls that were inlined. Empty without line information.
    pub source: Vec<Line>,
}

/// A line of a file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Line {
    /// The file's name.
    pub file: String,
    /// Its number, from 1.
    pub line: u32,
}

impl Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in `{}`: {}", self.kind, self.kernel, self.message)?;
        self.witnesses.iter().try_for_each(|witness| write!(f, "\n  {witness}"))
    }
}

impl std::error::Error for Fault {}

impl Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([x, y, z], [i, j, k]) = (self.thread, self.block);
        write!(f, "thread ({x},{y},{z}) of block ({i},{j},{k}) {}", self.action)?;
        for (depth, site) in self.stack.iter().enumerate() {
            let (line, inlined) = site.source.split_first().unwrap_or((&site.ptx, &[]));
            if depth == 0 {
                write!(f, " at {line}\n    {}", site.instruction)?;
            } else {
                write!(f, "\n    called at {line}")?;
            }
            inlined.iter().try_for_each(|line| write!(f, "\n    inlined at {line}"))?;
        }
        Ok(())
    }
}

impl Kernel {
    #[cold]
    pub(crate) fn fault(&self, kind: FaultKind, message: String, witnesses: Vec<Witness>) -> Box<Fault> {
        Box::new(Fault { kind, message, kernel: self.signature.name.clone(), address: None, witnesses })
    }

    pub(crate) fn site(&self, pc: Pc) -> Site {
        let origin = &self.code.origins[pc];
        let (module, function) = self.program.function(origin.function);
        let location = |index: Option<u32>| index.map(|index| self.code.locations[index as usize]);
        let chain = std::iter::successors(location(origin.location), |inner| location(inner.inlined_at));
        let source = chain.filter(|location| location.line != 0).filter_map(|location| {
            Some(Line { file: module.syntax.files.get(&location.file)?.clone(), line: location.line })
        });
        let text = &module.text[origin.text.start as usize..origin.text.end as usize];
        Site {
            function: function.name.clone(),
            instruction: Vec::from_iter(text.split_whitespace()).join(" "),
            ptx: Line { file: module.name.clone(), line: module.line_of(origin.text.start) },
            source: source.collect(),
        }
    }
}
