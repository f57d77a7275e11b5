//! What a kernel did wrong.

use std::fmt;

use super::{Line, invalid_launch};
use crate::Error;
use crate::line::Quoter;
use crate::names::{source_name, with_source_names};

/// What stopped a kernel. It displays as the whole report.
#[derive(Clone, Debug)]
pub struct Fault {
    kind: FaultKind,
    kernel: String,
    message: String,
    address: Option<u64>,
    witnesses: Vec<Witness>,
}

/// Declares [`FaultKind`] from the simulator's kinds of the same names.
macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident,)*) => {
        /// The kinds of fault. Each displays as a few words: `out of bounds`.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        #[non_exhaustive]
        pub enum FaultKind {
            $($(#[$doc])* $kind,)*
        }

        impl FaultKind {
            /// A refused launch is an error, and no fault.
            fn new(kind: raddle_sim::FaultKind) -> Option<Self> {
                match kind {
                    $(raddle_sim::FaultKind::$kind => Some(Self::$kind),)*
                    raddle_sim::FaultKind::InvalidLaunch => None,
                }
            }
        }

        impl fmt::Display for FaultKind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$kind => raddle_sim::FaultKind::$kind.fmt(f),)*
                }
            }
        }
    };
}

kinds! {
    /// An access outside any variable or buffer, or to one that does not allow it.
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

/// One thread's part in a fault.
#[derive(Clone, Debug)]
pub struct Witness {
    action: String,
    block: [u32; 3],
    thread: [u32; 3],
    instruction: String,
    lines: Vec<Line>,
}

impl Fault {
    pub(super) fn new(fault: raddle_sim::Fault, quoter: &mut Quoter) -> Result<Self, Error> {
        let raddle_sim::Fault { kind, kernel, message, address, witnesses } = fault;
        let kind = FaultKind::new(kind).ok_or_else(|| invalid_launch(&message))?;
        let witnesses = witnesses.into_iter().map(|witness| Witness::new(witness, quoter)).collect();
        Ok(Self { kind, kernel, message, address, witnesses })
    }

    /// For the Python package, whose stand-in for the driver launches kernels on its own.
    #[doc(hidden)]
    pub fn from_internal(fault: raddle_sim::Fault) -> Result<Self, Error> {
        Self::new(fault, &mut Quoter::default())
    }

    /// Which kind it is.
    pub fn kind(&self) -> FaultKind {
        self.kind
    }

    /// The kernel's name.
    pub fn kernel(&self) -> &str {
        &self.kernel
    }

    /// What happened, on one line.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The generic address, if it is about memory.
    pub fn address(&self) -> Option<u64> {
        self.address
    }

    /// The thread that faulted, then any others that took part.
    pub fn witnesses(&self) -> &[Witness] {
        &self.witnesses
    }
}

impl Witness {
    fn new(raddle_sim::Witness { action, block, thread, stack }: raddle_sim::Witness, quoter: &mut Quoter) -> Self {
        let instruction = stack.first().map(|site| site.instruction.clone()).unwrap_or_default();
        let lines =
            stack.into_iter().flat_map(|site| if site.source.is_empty() { vec![site.ptx] } else { site.source });
        Self { action, block, thread, instruction, lines: lines.map(|line| quoter.quote(line)).collect() }
    }

    /// Its block's index.
    pub fn block(&self) -> [u32; 3] {
        self.block
    }

    /// Its index in the block.
    pub fn thread(&self) -> [u32; 3] {
        self.thread
    }

    /// The line where it stood, then those of the calls that led there, as far as they are known.
    pub fn lines(&self) -> &[Line] {
        &self.lines
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in `{}`: {}", self.kind, source_name(&self.kernel), with_source_names(&self.message))?;
        self.witnesses.iter().try_for_each(|witness| write!(f, "\n  {}", witness.to_string().replace('\n', "\n  ")))
    }
}

impl std::error::Error for Fault {}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// Endless recursion has a stack of thousands.
        const DEEPEST: usize = 12;
        let ([x, y, z], [i, j, k]) = (self.thread, self.block);
        write!(f, "thread ({x},{y},{z}) of block ({i},{j},{k}) {}", self.action)?;
        let Some((line, callers)) = self.lines.split_first() else { return Ok(()) };
        write!(f, " at {line}\n    {}", line.text().unwrap_or(&self.instruction))?;
        for caller in callers.iter().take(DEEPEST) {
            write!(f, "\n  called at {caller}")?;
            caller.text().map_or(Ok(()), |text| write!(f, "\n    {text}"))?;
        }
        if callers.len() > DEEPEST { write!(f, "\n  and {} more calls", callers.len() - DEEPEST) } else { Ok(()) }
    }
}
