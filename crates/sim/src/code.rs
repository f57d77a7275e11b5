//! A decoded kernel: one flat array of operations, for it and for all that it calls.
//!
//! An instruction becomes one operation or a few. Most are formulas, and the executor knows only the rest by name.

use std::ops::Range;

use raddle_base::{Table, id};
use smallvec::SmallVec;

use crate::formula::{Formula, Operands};
use crate::lanes::{Mask, Row, Slot};
use crate::program::FunctionId;
use crate::types::{Space, Type};

id! {
    /// An operation. Within a function, their order is the one in which diverged threads run.
    pub(crate) Pc, "pc"
}

impl Pc {
    #[inline]
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

pub(crate) type Slots = SmallVec<[Slot; 4]>;

#[derive(Default)]
pub(crate) struct Code {
    pub operations: Table<Pc, Operation>,
    pub origins: Table<Pc, Origin>,
    /// By the program's numbering. Only those that the kernel can reach are there.
    pub functions: Table<FunctionId, Option<Routine>>,
    pub constants: Vec<Row>,
    /// The constants that a launch fills in.
    pub arguments: Vec<Argument>,
    /// The kernel's shared variables. The first is the dynamic one, whose size a launch gives.
    pub shared: Vec<SharedVariable>,
    /// The operands of `.loc` directives.
    pub locations: Vec<Location>,
}

pub(crate) struct Operation {
    pub action: Action,
    pub guard: Option<Guard>,
    /// Whether it is the first operation of an instruction, and so counts as one.
    pub counts: bool,
}

impl Operation {
    /// Whether a thread may go on to the next operation.
    pub fn falls_through(&self) -> bool {
        use Action::{Exit, Jump, Return, Switch, Trap};
        self.guard.is_some() || !matches!(self.action, Jump(_) | Switch(..) | Return | Exit | Trap)
    }

    /// Whether threads may go different ways from it.
    pub fn has_choice(&self) -> bool {
        use Action::{Exit, Jump, Return, Switch};
        matches!((&self.action, self.guard), (Switch(..), _) | (Jump(_) | Return | Exit, Some(_)))
    }
}

/// Only the lanes whose predicate equals `wanted` take part.
#[derive(Clone, Copy)]
pub(crate) struct Guard {
    pub predicate: Slot,
    pub wanted: bool,
}

pub(crate) enum Action {
    Nothing,
    Compute(Formula, Operands),
    Special(Slot, Special),
    Load(Box<Access>),
    Store(Box<Access>),
    Atomic(Box<Atomic>),
    /// A store that lands only when its thread waits for its group: the second half of `cp.async`.
    StoreLater(Box<Access>),
    /// Closes a group of late stores.
    Commit,
    /// Lands the late stores of all closed groups but the newest few.
    Await(u32),
    /// Releases all that the thread has done or seen.
    Fence(Scope),
    /// Says that the thread is waiting for another.
    Pause,
    /// Pushes a local variable, and gives its address.
    Allocate {
        output: Slot,
        size: Slot,
    },
    /// Pushes the arguments that follow the first `fixed` rows as a local variable, and gives its address.
    SpillExtras {
        output: Slot,
        fixed: usize,
    },
    SaveStack(Slot),
    RestoreStack(Slot),
    Collective(Box<Collective>),
    Barrier(Box<Barrier>),
    Jump(Pc),
    Switch(Slot, Box<[Pc]>),
    Call(Box<Call>),
    Return,
    Exit,
    Trap,
}

impl Action {
    /// Where it may jump.
    pub fn targets(&self) -> &[Pc] {
        match self {
            Self::Jump(target) => std::slice::from_ref(target),
            Self::Switch(_, targets) => targets,
            _ => &[],
        }
    }

    pub fn targets_mut(&mut self) -> &mut [Pc] {
        match self {
            Self::Jump(target) => std::slice::from_mut(target),
            Self::Switch(_, targets) => targets,
            _ => &mut [],
        }
    }
}

/// A special register that is not a constant.
#[derive(Clone, Copy)]
pub(crate) enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Warp,
    Multiprocessor,
    Clock,
    DynamicShared,
    TotalShared,
    /// The address at which a cooperative grid meets, or 0.
    Workspace,
    ActiveLanes,
}

#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub space: Space,
    pub base: Slot,
    pub offset: i64,
    /// Whether the base is a 32-bit register.
    pub is_narrow: bool,
}

/// A load or store of consecutive elements, aligned as a whole.
pub(crate) struct Access {
    pub address: Address,
    /// At most 64 bits wide.
    pub element: Type,
    pub values: Slots,
    /// Volatile, relaxed or stronger: such accesses do not race with each other.
    pub is_strong: bool,
}

impl Access {
    #[inline]
    pub fn bytes(&self) -> usize {
        self.element.bytes() * self.values.len()
    }
}

/// The new value in memory, from the old one and two operands.
pub(crate) type Update = Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync>;

pub(crate) struct Atomic {
    /// Its value gets the old contents. It has two for the halves of 128 bits, which are only compared and exchanged.
    pub access: Access,
    /// Two operands, each with as many slots as the access has values.
    pub operands: Slots,
    pub kind: AtomicKind,
    pub update: Update,
}

/// What the checkers need to know of an atomic operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AtomicKind {
    Combine,
    Exchange,
    CompareAndSwap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    Block,
    Device,
}

/// Fills the output rows from the input rows. Only the given lanes take part, and the others' inputs are 0.
pub(crate) type Exchange = Box<dyn Fn(&[Row], &mut [Row], Mask) + Send + Sync>;

/// An operation that a warp's threads do together.
pub(crate) struct Collective {
    pub members: Members,
    pub inputs: Vec<Slot>,
    pub outputs: Vec<Slot>,
    pub exchange: Exchange,
    /// Whether the members' earlier accesses come before their later ones.
    pub orders_memory: bool,
}

/// Whom a collective waits for.
#[derive(Clone, Copy)]
pub(crate) enum Members {
    /// Nobody: it takes the threads that happen to be there.
    Active,
    /// The live threads in a mask, at any instruction with the same `opcode`, which is a hash of its spelling.
    Named { mask: Slot, opcode: u64 },
    /// All 32, at this instruction.
    Warp,
}

pub(crate) struct Barrier {
    pub number: Slot,
    /// How many threads it waits for, if not the whole block.
    pub threads: Option<Slot>,
    /// Whether all the threads of a warp must come to this very instruction.
    pub is_aligned: bool,
    pub kind: BarrierKind,
}

pub(crate) enum BarrierKind {
    Arrive,
    Wait,
    Reduce { output: Slot, predicate: Slot, reduction: Reduction },
}

#[derive(Clone, Copy)]
pub(crate) enum Reduction {
    Count,
    All,
    Any,
}

/// Arguments and results are rows of eight bytes each, as `.param` variables are.
pub(crate) struct Call {
    pub callee: Callee,
    pub arguments: Vec<Slot>,
    pub results: Vec<Slot>,
}

#[derive(Clone, Copy)]
pub(crate) enum Callee {
    Direct(FunctionId),
    Indirect(Slot),
    System(SystemCall),
}

/// A function that the driver would provide.
#[derive(Clone, Copy)]
pub(crate) enum SystemCall {
    Print,
    Allocate,
    Free,
    FailAssertion,
}

/// A decoded function.
#[derive(Clone)]
pub(crate) struct Routine {
    pub entry: Pc,
    /// The size of its frame.
    pub rows: usize,
    pub parameters: Vec<Slot>,
    /// Whether an array of any size follows the parameters.
    pub is_variadic: bool,
    pub results: Vec<Slot>,
}

/// A constant that is read from the kernel's parameters.
pub(crate) struct Argument {
    pub constant: usize,
    pub offset: usize,
    pub ty: Type,
}

pub(crate) struct SharedVariable {
    pub name: String,
    pub size: usize,
}

/// Where an operation came from.
#[derive(Clone)]
pub(crate) struct Origin {
    pub function: FunctionId,
    /// The instruction's bytes in its module.
    pub text: Range<u32>,
    /// An index into [`Code::locations`].
    pub location: Option<u32>,
    pub idiom: Option<Idiom>,
    /// Whether a compare-and-swap comes later in its function, or a call, which may make one.
    pub precedes_swap: bool,
}

/// An access that may look like a bug in a correct program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Idiom {
    /// A load whose value is only masked, shifted and stored again, as when a half-filled struct is copied or a
    /// bit-field is set. It may read local memory that was never written.
    Carried,
    /// A load of a byte that is only stored again, as when a struct is copied byte by byte. It may be padding.
    CopiedByte,
    /// A load of a named variable for a `selp` to choose from: `c ? x : 0` without its branch. It may read anything.
    Speculated,
    /// A store of what differs from path to path. It may be two stores made one, of which the first came before an
    /// early return, so it says nothing of barriers.
    MergedTail,
}

#[derive(Clone, Copy)]
pub(crate) struct Location {
    pub file: u32,
    pub line: u32,
    pub inlined_at: Option<u32>,
}
