//! Machine code before it has registers.
//!
//! It is one flat array in SSA form, where the jump into a block copies the values of that block's phis. Instructions
//! have three addresses, and any operand may end up on the stack: the emitter fits them to the real ones. Whatever
//! needs particular registers, from a call to a division, is one kind of instruction, [`Pinned`].
//!
//! A register's bits above its value's type are unspecified. A value that fits no register lives in a [`Slot`].

use std::ops::Range;

use raddle_base::{Table, View};
use raddle_ir::{Layout, SymbolId, Value};

use crate::registers::{Register, Registers};
use crate::simd::Simd;

raddle_base::id!(
    /// A value that needs a register. The first have the numbers of the function's [`Value`]s.
    pub Virtual, "v"
);
raddle_base::id!(
    /// A basic block. The first have the numbers of the function's blocks.
    pub Label, "b"
);
raddle_base::id!(pub Slot, "slot");
raddle_base::id!(pub AddressId, "address");
raddle_base::id!(pub PinnedId, "pinned");
raddle_base::id!(pub ConstantId, "constant");
raddle_base::id!(pub TableId, "table");

/// The code of one function.
#[derive(Default)]
pub struct Code {
    /// Block by block, with each definition before its uses.
    pub insts: Vec<Inst>,
    /// The labels in the order of their blocks.
    pub order: Vec<Label>,
    pub blocks: Table<Label, Block>,
    pub is_float: Table<Virtual, bool>,
    /// Those among them that are vectors, and the bytes of the widest one's register.
    pub packed: View<Virtual>,
    pub packed_size: u8,
    pub addresses: Table<AddressId, Address>,
    pub pinned: Table<PinnedId, Pinned>,
    pub transfers: Vec<Transfer>,
    pub slots: Table<Slot, Layout>,
    /// Those that hold variables of the source.
    pub variables: Vec<(raddle_ir::LocationId, Slot)>,
    pub constants: Table<ConstantId, u128>,
    pub tables: Table<TableId, Vec<Label>>,
    pub frame: Needs,
}

/// What a function asks of its frame.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    /// The most bytes of arguments that a call passes on the stack.
    pub outgoing: u64,
    /// The alignment that they need, if that is more than the stack has. The frame is then dynamic.
    pub outgoing_align: u32,
    pub makes_calls: bool,
    pub has_frame_pointer: bool,
    /// Whether the stack pointer moves after the prologue.
    pub is_dynamic: bool,
    /// Whether it calls `setjmp` or its like, after which a dead value may come back to life.
    pub is_entered_twice: bool,
}

#[derive(Clone, Default)]
pub struct Block {
    pub insts: Range<usize>,
    /// How often it runs, for each run of the function.
    pub frequency: f32,
    /// How likely a [`Op::Branch`] at its end is to go to its first label.
    pub probability: f32,
}

#[derive(Clone, Copy)]
pub struct Inst {
    pub op: Op,
    /// The bytes that it works on.
    pub size: u8,
    /// Or none.
    pub result: Virtual,
    pub a: Operand,
    pub b: Operand,
    /// What it was selected for.
    pub source: Value,
}

const _: () = assert!(size_of::<Inst>() == 28);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operand {
    None,
    Virtual(Virtual),
    /// It is extended with its sign.
    Small(i32),
    /// The low 64 bits of a constant.
    Large(ConstantId),
    Memory(AddressId),
    Address(AddressId),
    /// Only in a [`Transfer`].
    Register(Register),
    Label(Label),
    Pinned(PinnedId),
    Table(TableId),
}

/// Unless it says otherwise, `result = a op b`, where `a` is a register or small, and `b` may be in memory too.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Op {
    /// The block `a` starts.
    Label,
    /// Any operand, between any registers.
    Move,
    /// `a`, which may be in memory, with zeros above `size`.
    ZeroExtend,
    /// The same with its sign, up to so many bytes.
    SignExtend(u8),
    /// The memory `a` gets `b`.
    Store,
    /// Sixteen bytes of the memory `a` get those of the memory `b`, or zeros.
    Copy,
    Arithmetic(Arithmetic),
    /// The memory `a` gets `a op b`.
    Update(Arithmetic),
    Multiply,
    Shift(Shift),
    /// One operand, in place, by this extension of the opcode `F7`.
    Unary(u8),
    ByteSwap,
    /// The index of the highest set bit of `a`, or of the lowest. With none, the flags say "equal".
    Scan {
        is_highest: bool,
    },
    /// These five set the flags, for the next instruction. One operand of the first two may be in memory.
    Compare,
    Test,
    /// As `a + b` would.
    TryAdd,
    /// "Below" if `a` has bit `b`.
    BitTest,
    FloatCompare,
    /// An instruction of the x87, whole or with the extension of its opcode for the memory `a`.
    X87([u8; 2]),
    /// Whether the condition holds, as 0 or 1.
    Set(Condition),
    /// The register `a` if the condition holds, or else `b`.
    Select(Condition),
    /// On one lane or, at 16 bytes, on bits.
    Float(Sse),
    /// The same on `a` alone. The float has `size` bytes, and an integer has eight if this says so.
    FloatUnary(Conversion, bool),
    /// On the vectors `a` and perhaps `b`, with the byte that follows it.
    Packed(Simd, u8),
    /// The stack grows by `a` bytes, a multiple of 16. Gives the lowest of them.
    Allocate,
    /// `a` has the details.
    Pinned,
    /// To `a`. `b` is none, or has the copies for its phis.
    Jump,
    /// To `a` if the condition holds, or else to `b`.
    Branch(Condition),
    /// To the address `a`, which came of the table `b`.
    Dispatch,
}

impl Op {
    #[inline]
    pub fn reads_flags(self) -> bool {
        matches!(self, Self::Set(_) | Self::Select(_) | Self::Branch(_))
    }
}

/// By the extensions of their opcodes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Arithmetic {
    Add = 0,
    Or = 1,
    And = 4,
    Subtract = 5,
    Xor = 6,
    Compare = 7,
}

/// Likewise.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Shift {
    RotateLeft = 0,
    RotateRight = 1,
    Left = 4,
    Right = 5,
    RightSigned = 7,
}

pub const NOT: Op = Op::Unary(2);
pub const NEGATE: Op = Op::Unary(3);

/// By their opcodes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Sse {
    And = 0x54,
    Xor = 0x57,
    Add = 0x58,
    Multiply = 0x59,
    Subtract = 0x5c,
    Minimum = 0x5d,
    Divide = 0x5e,
    Maximum = 0x5f,
}

impl Sse {
    pub fn commutes(self) -> bool {
        matches!(self, Self::Add | Self::Multiply)
    }
}

/// Likewise.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Conversion {
    FromInteger = 0x2a,
    ToInteger = 0x2c,
    SquareRoot = 0x51,
    ToOtherFloat = 0x5a,
}

/// A test of the flags, by its encoding.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Condition(pub u8);

impl Condition {
    pub const OVERFLOW: Self = Self(0);
    pub const BELOW: Self = Self(2);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const ABOVE: Self = Self(7);
    pub const UNORDERED: Self = Self(10);
    pub const LESS: Self = Self(12);
    pub const GREATER: Self = Self(15);

    pub fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// `base + index * 2^shift + offset`. A base within the image has no index.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Address {
    pub base: Base,
    pub index: Virtual,
    pub shift: u8,
    pub offset: i32,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Base {
    Virtual(Virtual),
    Slot(Slot),
    /// The arguments that the function was passed on the stack.
    Incoming,
    /// Those that it passes.
    Outgoing,
    Image(Anchor),
}

/// What lies at a fixed distance from the code.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Anchor {
    Symbol(SymbolId, Reach),
    Constant(ConstantId),
    Table(TableId),
}

/// What the linker is asked for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Reach {
    /// The distance to the symbol.
    Direct,
    /// The same, or to a stub that jumps there.
    Call,
    /// The distance to a word that holds its address.
    Indirect,
    /// The distance to a word that holds its offset from the thread's pointer.
    ThreadOffset,
    /// The distance to what `__tls_get_addr` needs to find it.
    ThreadIndex,
}

/// Values move into place all at once, something happens, and the results move out.
pub struct Pinned {
    pub before: Range<u32>,
    pub action: Action,
    pub after: Range<u32>,
    /// What it overwrites. A call leaves that unsaid, as a value may be saved around it.
    pub clobbers: Registers,
}

#[derive(Clone, Copy)]
pub struct Transfer {
    pub to: Operand,
    pub from: Operand,
}

pub enum Action {
    Nothing,
    Bytes(std::borrow::Cow<'static, [u8]>),
    /// The prologue. A variadic function then stores its argument registers in a slot.
    Enter(Option<Slot>),
    Call(Callee),
    /// The call that gives the address of a thread-local variable, in the form that linkers know.
    FindThreadLocal(SymbolId),
    /// These three end their block.
    Return,
    TailCall(Callee),
    Trap,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Callee {
    Symbol(SymbolId),
    /// A function of the C library or of the compiler's run time.
    Runtime(Box<str>),
    /// Its address is in the scratch register.
    Indirect,
}

impl Address {
    pub fn of(base: Base) -> Self {
        Self { base, index: Virtual::NONE, shift: 0, offset: 0 }
    }

    pub fn plus(self, bytes: u32) -> Self {
        Self { offset: self.offset.wrapping_add(bytes as i32), ..self }
    }
}

impl Code {
    pub fn clear(&mut self) {
        self.insts.clear();
        self.order.clear();
        self.transfers.clear();
        self.addresses.clear();
        self.pinned.clear();
        self.slots.clear();
        self.variables.clear();
        self.constants.clear();
        self.tables.clear();
        self.packed.clear();
        (self.frame, self.packed_size) = (Needs::default(), 0);
    }

    /// Says that a value is a vector, in a register of so many bytes.
    pub fn pack(&mut self, value: Virtual, size: u8) -> Virtual {
        self.packed.insert(value);
        (self.is_float[value], self.packed_size) = (true, self.packed_size.max(size));
        value
    }

    /// The bytes that a value takes on the stack, and that a copy of it moves.
    #[inline]
    pub fn size_of(&self, value: Virtual) -> u8 {
        if self.packed.contains(value) { self.packed_size } else { 8 }
    }

    pub fn transfers(&self, range: &Range<u32>) -> &[Transfer] {
        &self.transfers[range.start as usize..range.end as usize]
    }

    /// The details of a pinned instruction, or the copies of a jump.
    #[inline]
    pub fn details(&self, inst: &Inst) -> Option<(PinnedId, &Pinned)> {
        let ((Operand::Pinned(id), _) | (_, Operand::Pinned(id))) = (inst.a, inst.b) else { return None };
        Some((id, &self.pinned[id]))
    }

    /// Shows each value that an instruction reads.
    #[inline]
    pub fn uses(&self, inst: &Inst, mut visit: impl FnMut(Virtual)) {
        for operand in [inst.a, inst.b] {
            match operand {
                Operand::Virtual(value) => visit(value),
                Operand::Memory(id) | Operand::Address(id) => {
                    let Address { base, index, .. } = self.addresses[id];
                    if let Base::Virtual(value) = base {
                        visit(value);
                    }
                    index.some().into_iter().for_each(&mut visit);
                }
                Operand::Pinned(id) => {
                    let sources = self.transfers(&self.pinned[id].before).iter().filter_map(|it| it.from.as_virtual());
                    sources.for_each(&mut visit);
                }
                _ => {}
            }
        }
    }

    /// Shows each value that it writes.
    #[inline]
    pub fn definitions(&self, inst: &Inst, mut visit: impl FnMut(Virtual)) {
        match self.details(inst) {
            Some((_, pinned)) => {
                let transfers = self.transfers(if inst.op == Op::Jump { &pinned.before } else { &pinned.after });
                transfers.iter().filter_map(|it| it.to.as_virtual()).for_each(visit);
            }
            None if inst.result != Virtual::NONE => visit(inst.result),
            None => {}
        }
    }

    /// The registers that do not outlast an instruction, unless it is a call.
    #[inline]
    pub fn clobbers(&self, inst: &Inst) -> Registers {
        match (inst.op, inst.a, inst.b) {
            (Op::Pinned, Operand::Pinned(id), _) => self.pinned[id].clobbers,
            (Op::Shift(_), _, Operand::Virtual(_)) => crate::registers::RCX.bit(),
            _ => 0,
        }
    }

    #[inline]
    pub fn is_call(&self, inst: &Inst) -> bool {
        matches!(inst.a, Operand::Pinned(id) if matches!(self.pinned[id].action, Action::Call(_) | Action::FindThreadLocal(_)))
    }

    pub fn last(&self, block: Label) -> &Inst {
        &self.insts[self.blocks[block].insts.end - 1]
    }

    /// Where a block may go next, perhaps with repeats.
    pub fn successors(&self, block: Label) -> impl Iterator<Item = Label> {
        let last = self.last(block);
        let table = if let Operand::Table(id) = last.b { &self.tables[id][..] } else { &[] };
        [last.a, last.b].into_iter().filter_map(Operand::as_label).chain(table.iter().copied())
    }
}

impl Operand {
    #[inline]
    pub fn as_virtual(self) -> Option<Virtual> {
        if let Self::Virtual(value) = self { Some(value) } else { None }
    }

    #[inline]
    pub fn as_label(self) -> Option<Label> {
        if let Self::Label(label) = self { Some(label) } else { None }
    }
}

impl From<Virtual> for Operand {
    fn from(value: Virtual) -> Self {
        Self::Virtual(value)
    }
}
