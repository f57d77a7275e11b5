//! Selects machine instructions for a legal function.
//!
//! It walks backwards, so every use is seen before its definition. A use that folds an operand into itself, as an
//! address or a comparison, does not ask for its value, and what nothing has asked for is skipped.

mod addresses;
mod assembly;
mod calls;
mod conditions;
mod control;
mod floats;
mod integers;
mod memory;
mod operands;
mod packed;
mod switches;

use std::borrow::Cow;

use raddle_analysis::Frequencies;
use raddle_base::{Id, Result, Table, View};
use raddle_ir::{Block, Effects, Function, Opcode, Type, Value};
use rustc_hash::FxHashMap;

use crate::legalize::is_word;
use crate::machine::{self, Action, Code, Inst, Label, Op, Operand, Pinned, Slot, Transfer, Virtual};
use crate::registers::{Register, Registers};
use crate::{Context, abi};
pub use assembly::Assembler;

#[derive(Default)]
pub struct Tables {
    /// How many operands name each value, up to 255.
    uses: Table<Value, u8>,
    /// Two instructions with one number stand in one block, with no write to memory between them.
    epochs: Table<Value, u32>,
    /// The values that have been asked for.
    needed: View<Value>,
    selected: View<Block>,
    /// The slots of allocas, and of the values that fit no register.
    homes: FxHashMap<Virtual, Slot>,
    /// For a call with several results, the first of them.
    tuples: FxHashMap<Value, Virtual>,
    /// The edges out of the block at hand that have phis to fill, each with the block that does so.
    edges: Vec<(Block, Label)>,
    /// Which of its predecessors a block is to a successor with wide phis.
    positions: FxHashMap<(Block, Block), usize>,
}

struct Selector<'a> {
    function: &'a Function,
    context: &'a Context<'a>,
    estimate: Option<&'a Frequencies>,
    tables: &'a mut Tables,
    code: &'a mut Code,
    /// The instruction at hand, and its block.
    at: Value,
    block: Block,
    /// Whether something that a callee could see lives in the frame.
    has_locals: bool,
    /// Where a variadic function keeps its argument registers.
    saved_arguments: Option<Slot>,
    /// The address of the room for a result that fits no registers.
    result_room: Option<Virtual>,
}

pub fn function(
    function: &Function,
    order: &[Block],
    estimate: Option<&Frequencies>,
    context: &Context,
    tables: &mut Tables,
    code: &mut Code,
) -> Result<()> {
    let (at, block) = (function.terminator(Block::ENTRY), Block::ENTRY);
    let mut selector = Selector {
        function,
        context,
        estimate,
        tables,
        code,
        at,
        block,
        has_locals: false,
        saved_arguments: None,
        result_room: None,
    };
    selector.survey(order);
    let order = if estimate.is_some() { &selector.still_reached(order) } else { order };
    order.iter().rev().try_for_each(|&block| selector.block(block))?;
    code.insts.reverse();
    for (index, inst) in code.insts.iter().enumerate() {
        if let (Op::Label, Operand::Label(label)) = (inst.op, inst.a) {
            code.order.last().into_iter().for_each(|&last| code.blocks[last].insts.end = index);
            code.blocks[label].insts = index..code.insts.len();
            code.order.push(label);
        }
    }
    Ok(())
}

impl Selector<'_> {
    fn survey(&mut self, order: &[Block]) {
        let Self { function, tables, code, context, .. } = self;
        code.clear();
        code.blocks.reset(function.block_count(), machine::Block::default());
        code.is_float.reset(function.value_count(), false);
        code.frame.has_frame_pointer = context.options.keeps_frame_pointer;
        tables.uses.reset(function.value_count(), 0);
        tables.epochs.reset(function.value_count(), 0);
        tables.needed.clear();
        tables.selected.clear();
        tables.homes.clear();
        tables.tuples.clear();
        tables.positions.clear();
        let mut epoch = 0;
        for &block in order {
            epoch += 1;
            for value in function.insts(block) {
                function.operands(value).for_each(|it| tables.uses[it] = tables.uses[it].saturating_add(1));
                tables.epochs[value] = epoch;
                epoch += u32::from(function.effects(value).intersects(Effects::WRITES));
                self.has_locals |= matches!(function.opcode(value), Opcode::Alloca | Opcode::DynamicAlloca);
                let callee = function.direct_callee(value).map(|symbol| context.symbols[symbol].name.as_bytes());
                code.frame.is_entered_twice |= callee.is_some_and(raddle_ir::returns_twice);
            }
        }
        self.result_room = abi::results(&function.signature).room().map(|_| code.is_float.push(false));
        if function.signature.variadic_from.is_some() {
            self.saved_arguments = Some(self.slot(calls::SAVED_ARGUMENTS));
        }
    }

    /// Adds a block's instructions, from the last to the first.
    fn block(&mut self, block: Block) -> Result<()> {
        let (function, label) = (self.function, Label(block.0));
        self.block = block;
        self.tables.selected.insert(block);
        if let Some(estimate) = self.estimate {
            let (frequency, probability) = (estimate.frequencies[block], estimate.probabilities[block]);
            self.code.blocks[label] = machine::Block { insts: 0..0, frequency, probability };
        }
        let mut next = Some(self.tail_call(block).unwrap_or(function.terminator(block)));
        let last = next;
        while let Some(value) = next {
            next = function.previous(value);
            if self.tables.needed.contains(value) || function.effects(value).must_run() || Some(value) == last {
                self.at = value;
                let is_tail_call = Some(value) == last && function.opcode(value) == Opcode::Call;
                self.in_order(|this| if is_tail_call { this.call(true) } else { this.instruction() })
                    .map_err(|error| error.or_at(function.origin(value).position))?;
            }
        }
        self.at = function.first(block).expect("a block has its terminator");
        self.in_order(|this| {
            this.start(label);
            if block == Block::ENTRY { this.enter() } else { Ok(()) }
        })
    }

    /// Lets `select` add instructions in the order in which they run.
    #[inline]
    fn in_order(&mut self, select: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let start = self.code.insts.len();
        select(self).map(|()| self.code.insts[start..].reverse())
    }

    #[inline]
    fn instruction(&mut self) -> Result<()> {
        use Opcode::*;
        let inst = self.function.inst(self.at);
        let from = || self.function.ty(inst.args[0]);
        match inst.opcode {
            Phi | Result => {}
            Jump | Branch | Switch | Return | Unreachable => self.terminator(&inst)?,
            _ if self.is_packed(self.at) => self.packed(&inst),
            Call => self.call(false)?,
            Intrinsic => self.intrinsic()?,
            Asm => self.assembly()?,
            Load | Store | Alloca | DynamicAlloca | AtomicRmw | CmpXchg | Fence => self.access(&inst),
            MemCpy | MemMove | MemSet => self.block_operation(&inst)?,
            BuildVector | ExtractElement | Bitcast | Freeze => self.rearrange(&inst),
            Trunc | ZExt if is_large(inst.ty) => self.resize_wide(&inst),
            ICmp | FCmp => {
                let condition = self.comparison(self.at);
                self.define(Op::Set(condition), 4, Operand::None, Operand::None);
            }
            Select => self.select(&inst),
            _ if is_word(inst.ty) && is_word(from()) => self.integer(&inst),
            _ => self.float(&inst)?,
        }
        Ok(())
    }

    #[inline]
    fn push(&mut self, op: Op, size: u8, result: Virtual, a: Operand, b: Operand) {
        self.code.insts.push(Inst { op, size, result, a, b, source: self.at });
    }

    /// Adds the instruction that gives the value at hand.
    #[inline]
    fn define(&mut self, op: Op, size: u8, a: Operand, b: Operand) {
        let result = self.own(self.at);
        self.push(op, size, result, a, b);
    }

    /// Adds one that gives a new integer.
    fn compute(&mut self, op: Op, size: u8, a: Operand, b: Operand) -> Operand {
        let result = self.code.is_float.push(false);
        self.push(op, size, result, a, b);
        result.into()
    }

    /// Adds one that gives nothing.
    #[inline]
    fn act(&mut self, op: Op, size: u8, a: Operand, b: Operand) {
        self.push(op, size, Virtual::NONE, a, b);
    }

    fn start(&mut self, label: Label) {
        self.act(Op::Label, 0, Operand::Label(label), Operand::None);
    }

    /// The register of a value that has one.
    #[inline]
    fn own(&mut self, value: Value) -> Virtual {
        let own = Virtual::new(value.index());
        self.code.is_float[own] |= self.function.ty(value).is_float();
        own
    }

    fn details(&mut self, before: &[Transfer], action: Action, after: &[Transfer], clobbers: Registers) -> Operand {
        let [before, after] = [before, after].map(|transfers| {
            let start = self.code.transfers.len() as u32;
            self.code.transfers.extend_from_slice(transfers);
            start..self.code.transfers.len() as u32
        });
        Operand::Pinned(self.code.pinned.push(Pinned { before, action, after, clobbers }))
    }

    fn pin(&mut self, before: &[Transfer], action: Action, after: &[Transfer], clobbers: Registers) {
        let details = self.details(before, action, after, clobbers);
        self.act(Op::Pinned, 0, details, Operand::None);
    }

    /// Adds fixed bytes, which take operands in some registers and may leave the value at hand in one.
    fn fixed(&mut self, inputs: &[(Register, Operand)], bytes: &[u8], output: Option<Register>, clobbers: Registers) {
        let before = smallvec::SmallVec::<[_; 3]>::from_iter(inputs.iter().map(|&(to, from)| into(to, from)));
        let after = output.map(|from| out_of(from, self.own(self.at).into()));
        let clobbers = inputs.iter().map(|input| input.0).chain(output).fold(clobbers, |all, it| all | it.bit());
        self.pin(&before, Action::Bytes(Cow::Owned(bytes.into())), after.as_slice(), clobbers);
    }
}

fn into(register: Register, from: Operand) -> Transfer {
    Transfer { to: Operand::Register(register), from }
}

fn out_of(register: Register, to: Operand) -> Transfer {
    Transfer { to, from: Operand::Register(register) }
}

/// Whether a value of this type lives in a slot, unless it is packed.
#[inline]
fn is_large(ty: Type) -> bool {
    ty.is_vector() || ty.bits() > 64
}

/// The bytes of the smallest access that holds a scalar.
#[inline]
fn exact_size(ty: Type) -> u8 {
    ty.store_size().next_power_of_two() as u8
}

/// The bytes that an integer is computed in.
#[inline]
fn working_size(ty: Type) -> u8 {
    if ty.bits() > 32 { 8 } else { 4 }
}
