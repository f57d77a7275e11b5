//! Decides what to write, before anything is written.
//!
//! It starts from the instructions that have effects and follows the operands that their PTX reads. So dead code
//! drops out, and so does an offset that an address absorbs or an extension that a pattern does.

use raddle_base::{Descent, Result, Table, View, bail};
use raddle_ir::{Block, Function, Inst, Layout, Opcode, OpcodeSet, Type, Unroll, Value};

use super::memory::{Addressing, Base, Use, stored_value};
use crate::abi::Convention;
use crate::module::Context;
use crate::select::{self, Rule};

/// Offsets in addresses have 32 bits and a sign.
const MAX_FRAME: u64 = 1 << 30;

/// How a value comes about.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// By the code for its opcode.
    Own,
    /// By a row of the selection table.
    Rule(&'static Rule),
    /// It is in the registers of its operand.
    Alias,
    /// A load that also does the work of this extension, its only user.
    Extending(Value),
    /// The phi that has this index in [`Plan::phis`].
    Phi(u32),
    /// A stack slot, at this offset in the frame.
    Slot(u32),
}

/// The address of a slot or a symbol that a value is. Where one is only handed on, it is computed on the spot: ptxas
/// would keep a register pair for it all the way from the entry, also across calls.
pub(super) fn fixed_address(function: &Function, value: Value) -> Option<Value> {
    let pointer = if function.opcode(value) == Opcode::PtrToInt { function.operand(value, 0) } else { value };
    matches!(function.opcode(pointer), Opcode::Alloca | Opcode::Address).then_some(pointer)
}

pub(super) struct Plan {
    /// The values that must be in registers, and the instructions that must run.
    pub needed: View<Value>,
    pub steps: Table<Value, Step>,
    /// How often each value is used, up to 255.
    pub uses: Table<Value, u8>,
    /// The needed addresses of symbols, and constants of more than 64 bits.
    pub leaves: Vec<Value>,
    /// The needed phis.
    pub phis: Vec<Value>,
    /// What the phis receive: the predecessor, then the index in `phis` and the value.
    pub transfers: Vec<(Block, (u32, Value))>,
    /// Each value with each instruction whose PTX reads it. It is kept only in a function that has phis.
    pub reads: Vec<(Value, Value)>,
    reader: Option<Value>,
    reachable: View<Block>,
    /// The blocks that a branch leads back to.
    pub loop_headers: View<Block>,
    /// Those among them whose loops ptxas must not unroll.
    pub rolled_loops: View<Block>,
    pub frame: Option<Layout>,
    pending: Descent<Value>,
}

impl Plan {
    pub fn new(context: &Context, function: &Function, convention: Convention, order: &[Block]) -> Result<Self> {
        let count = function.value_count();
        let mut plan = Self {
            needed: View::empty(count),
            steps: Table::filled(count, Step::Own),
            uses: Table::filled(count, 0),
            leaves: Vec::new(),
            phis: Vec::new(),
            transfers: Vec::new(),
            reads: Vec::new(),
            reader: None,
            reachable: View::empty(function.block_count()),
            loop_headers: View::default(),
            rolled_loops: View::default(),
            frame: None,
            pending: View::empty(count).into(),
        };
        for &block in order {
            plan.reachable.insert(block);
            plan.survey(function, block);
        }
        let addressing = Addressing { context, function, convention };
        let has_phis = function.has_any(&const { OpcodeSet::of(&[Opcode::Phi]) });
        plan.reads.reserve(if has_phis { 2 * count } else { 0 });
        while let Some(value) = plan.pending.pop() {
            plan.reader = has_phis.then_some(value);
            plan.choose(&addressing, value).map_err(|error| error.or_at(function.origin(value).position))?;
        }
        Ok(plan)
    }

    /// Whether a value may be left in the registers of an operand, in whole or in part.
    pub fn may_share_registers(&self, function: &Function, value: Value) -> bool {
        use Opcode::*;
        match (self.steps[value], function.opcode(value)) {
            (Step::Own, Intrinsic) => function.ty(value).is_pointer(),
            (Step::Own, opcode) => matches!(opcode, Bitcast | ZExt | BuildVector | ExtractElement | AddrSpaceCast),
            (step, _) => matches!(step, Step::Alias),
        }
    }

    fn survey(&mut self, function: &Function, block: Block) {
        for value in function.insts(block) {
            function.operands(value).for_each(|operand| self.uses[operand] = self.uses[operand].saturating_add(1));
            if function.effects(value).must_run() {
                self.need(value);
            }
        }
        for &successor in function.successors(block) {
            if self.reachable.contains(successor) {
                self.loop_headers.insert(successor);
                if function.loop_hints(function.terminator(block)).unroll == Unroll::Never {
                    self.rolled_loops.insert(successor);
                }
            }
        }
    }

    #[inline]
    fn need(&mut self, value: Value) {
        self.reads.extend(self.reader.map(|reader| (value, reader)));
        if self.needed.insert(value) {
            self.pending.push(value);
        }
    }

    /// Chooses the step for a needed value, and notes what that needs in turn.
    #[inline]
    fn choose(&mut self, addressing: &Addressing, value: Value) -> Result<()> {
        use Opcode::*;
        let function = addressing.function;
        let inst = function.inst(value);
        match inst.opcode {
            Const if inst.ty.bits() > 64 => self.leaves.push(value),
            Address => self.leaves.push(value),
            Const | Param | Undef | Poison => {}
            Phi => self.phi(function, value)?,
            Freeze | PtrToInt | IntToPtr => self.alias(value, &inst),
            Trunc | Bitcast if select::is_free(&inst, function.ty(inst.args[0])) => self.alias(value, &inst),
            ZExt | SExt if self.extends_load(function, &inst) => {
                self.steps[inst.args[0]] = Step::Extending(value);
                self.alias(value, &inst);
            }
            Alloca | AddrSpaceCast => match addressing.object(value) {
                Some(place) => self.need_base(function, place.base)?,
                None => function.operands(value).for_each(|operand| self.need(operand)),
            },
            Load | Store | AtomicRmw | CmpXchg => {
                let usage = if inst.opcode == Load { Use::Read } else { Use::Write };
                self.need_base(function, addressing.place(function.operand(value, 0), usage).base)?;
                match inst.opcode {
                    Store => self.hand_on(function, stored_value(function, inst.args[1]))?,
                    _ => function.operands(value).skip(1).for_each(|operand| self.need(operand)),
                }
            }
            Call if addressing.context.direct_callee(function, value).is_some() => {
                function.arguments(value).try_for_each(|argument| self.hand_on(function, argument))?;
            }
            _ => self.rule(addressing, value, &inst),
        }
        Ok(())
    }

    fn phi(&mut self, function: &Function, phi: Value) -> Result<()> {
        let index = self.phis.len() as u32;
        self.phis.push(phi);
        self.steps[phi] = Step::Phi(index);
        for (from, value) in function.incoming(phi) {
            if self.reachable.contains(from) && !function.is_undefined(value) {
                self.transfers.push((from, (index, value)));
                self.hand_on(function, value)?;
            }
        }
        Ok(())
    }

    /// Needs a value that is stored, passed, or given to a phi. An address is then [spelled there](fixed_address).
    fn hand_on(&mut self, function: &Function, value: Value) -> Result<()> {
        match fixed_address(function, value) {
            Some(slot) if function.opcode(slot) == Opcode::Alloca => self.need_base(function, Base::Slot(slot))?,
            Some(_) => {}
            None => self.need(value),
        }
        Ok(())
    }

    fn alias(&mut self, value: Value, inst: &Inst) {
        self.steps[value] = Step::Alias;
        self.need(inst.args[0]);
    }

    /// A load of 32 bits is left as it is, since patterns look through its extension.
    fn extends_load(&self, function: &Function, inst: &Inst) -> bool {
        let source = inst.args[0];
        function.opcode(source) == Opcode::Load && self.uses[source] == 1 && function.ty(source).bits() < 32
    }

    fn need_base(&mut self, function: &Function, base: Base) -> Result<()> {
        match base {
            Base::Pointer(pointer) => self.need(pointer),
            Base::Slot(slot) if !matches!(self.steps[slot], Step::Slot(_)) => {
                let frame = self.frame.get_or_insert(Layout::EMPTY);
                self.steps[slot] = Step::Slot(frame.push(generously_aligned(function.slot_layout(slot))) as u32);
                if frame.size > MAX_FRAME {
                    bail!(function.origin(slot).position, "the stack frame is larger than 1 GiB");
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Takes the cheapest row that matches. What has no row reads all its operands.
    #[inline]
    fn rule(&mut self, addressing: &Addressing, value: Value, inst: &Inst) {
        let function = addressing.function;
        let from = if inst.opcode.arity() > 0 { function.ty(inst.args[0]) } else { Type::VOID };
        for rule in select::candidates(inst.opcode, inst.ty, from, addressing.context.options.target) {
            if let Some(operands) = rule.pattern.operands(function, &self.uses, value, inst) {
                self.steps[value] = Step::Rule(rule);
                return operands.into_iter().filter_map(Value::some).for_each(|operand| self.need(operand));
            }
        }
        function.operands(value).for_each(|operand| self.need(operand));
    }
}

/// Aligns a stack slot for the widest access that divides it.
///
/// CUDA C++ reads an array of four words as one `int4` without asking for that alignment. It gets away with that under
/// other compilers, which keep the array in registers, and a misaligned access is a fault.
fn generously_aligned(layout: Layout) -> Layout {
    Layout { align: layout.align.max(1 << layout.size.trailing_zeros().min(4)), ..layout }
}
