//! Writes the body of a legal function.
//!
//! A [`Plan`] first finds the values that are needed and the rule for each. Then one walk over the blocks
//! writes the text. Every value gets fresh registers, or shares those of a phi or of the value that it is a mere view
//! of: allocation is the business of ptxas.

mod assembly;
mod calls;
mod coalesce;
mod control;
mod lines;
mod memory;
mod operands;
mod plan;
mod template;
mod transfer;

use raddle_analysis::{Cfg, layout};
use raddle_base::{Groups, Position, Result, Table, View, bail};
use raddle_ir::{Block, Function, Inst, LocationId, Opcode, SymbolId, Type, Value};
use smallvec::SmallVec;

use crate::abi::{Convention, Slots};
use crate::module::Context;
use crate::module::debug::{self, Marks};
use crate::registers::{Class, is_packed, parts};
use crate::text::{Text, put, statement};
use crate::{Needs, PtxVersion, select};
use assembly::Known;
use coalesce::{Homes, Name};
use operands::Operand;
use plan::{Plan, Step};

/// The name of the array that holds a function's stack slots.
pub(crate) const FRAME: &str = "__local_depot";

/// A function's definition, and what the rest of the module must provide for it.
pub(crate) struct Definition {
    pub text: Text,
    pub version: PtxVersion,
    /// The symbols that it names, perhaps with repeats.
    pub referenced: Vec<SymbolId>,
    /// If it is compiled for a debugger.
    pub marks: Option<Box<Marks>>,
}

/// What one thread keeps from function to function.
#[derive(Default)]
pub(crate) struct Scratch {
    text: Text,
    known: Known,
}

/// The definition of the function `id`.
pub(crate) fn define(
    context: &Context,
    id: SymbolId,
    function: &Function,
    cfg: &Cfg,
    scratch: &mut Scratch,
) -> Result<Definition> {
    let convention = context.convention(id);
    let order = &layout::arrange(function, cfg);
    let plan = Plan::new(context, function, convention, order)?;
    let is_for_debugger = context.options.debug && function.origin.location != LocationId::NONE;
    let frame = is_for_debugger.then(|| debug::frame(id));
    let mut emitter = Emitter {
        frame: frame.as_deref().unwrap_or(FRAME),
        marks: is_for_debugger.then(|| Box::new(lines::marks(id, function, &plan))),
        context,
        function,
        name: &context.names[id],
        convention,
        slots: Slots::of(&function.signature, convention, context.options.target)?,
        plan: &plan,
        transfers: &Groups::new(function.block_count(), &plan.transfers),
        text: std::mem::take(&mut scratch.text),
        operands: Table::filled(function.value_count(), Operand::ZERO),
        parts: Vec::new(),
        homes: &Homes::new(function, &plan, cfg, order),
        home_registers: Table::new(),
        registers: [0; 4],
        labelled: plan.loop_headers.clone(),
        labels: function.block_count() as u32,
        location: LocationId::NONE,
        announced: View::default(),
        known: &mut scratch.known,
        version: PtxVersion::OLDEST,
        referenced: Vec::new(),
    };
    emitter.text.clear();
    emitter.text.reserve(function.value_count() * 24);
    emitter.body(order)?;
    emitter.mark(LocationId::NONE);

    let mut text =
        Text::with_capacity(emitter.text.len() + 512 + (emitter.slots.params.len() + 1) * (emitter.name.len() + 32));
    context.heading(id, &emitter.slots, &mut text);
    let version = context.launch_bounds(id, &mut text)?.max(emitter.version);
    let version = version.max(context.parameter_space(id, &emitter.slots)?);
    put!(text, "{\n");
    emitter.declarations(&mut text);
    text.extend_from_slice(&emitter.text);
    put!(text, "}\n\n");
    scratch.text = emitter.text;
    Ok(Definition { text, version, referenced: emitter.referenced, marks: emitter.marks })
}

struct Emitter<'a> {
    context: &'a Context<'a>,
    function: &'a Function,
    name: &'a str,
    frame: &'a str,
    marks: Option<Box<Marks>>,
    convention: Convention,
    slots: Slots,
    plan: &'a Plan,
    /// The plan's transfers, by predecessor.
    transfers: &'a Groups<Block, (u32, Value)>,

    text: Text,
    /// Where each value is, once its definition is written.
    operands: Table<Value, Operand>,
    /// The lists that [`Operand::Parts`] refers to.
    parts: Vec<Operand>,
    homes: &'a Homes,
    /// The registers of each name's home.
    home_registers: Table<Name, Operand>,
    /// How many registers of each class there are.
    registers: [u32; 4],
    /// The blocks that a branch names.
    labelled: View<Block>,
    /// How many labels there are. The first are the blocks'.
    labels: u32,
    /// The location of the last `.loc`, and those of all so far.
    location: LocationId,
    announced: View<LocationId>,
    known: &'a mut Known,

    version: PtxVersion,
    referenced: Vec<SymbolId>,
}

impl Emitter<'_> {
    fn body(&mut self, order: &[Block]) -> Result<()> {
        let function = self.function;
        self.locate(function.origin.location);
        self.receive_params()?;
        for &leaf in &self.plan.leaves {
            self.operands[leaf] = self.leaf(leaf)?;
        }
        self.reserve_homes();
        for (index, &block) in order.iter().enumerate() {
            if self.labelled.contains(block) {
                put!(self.text, control::Label(block.0), ":\n");
                if self.plan.rolled_loops.contains(block) {
                    statement!(self.text, ".pragma \"nounroll\"");
                }
            }
            for value in function.insts(block).filter(|&value| self.plan.needed.contains(value)) {
                let next = order.get(index + 1).copied().unwrap_or(Block::NONE);
                self.with_addresses(value, block, next)
                    .map_err(|error| error.or_at(function.origin(value).position))?;
            }
        }
        Ok(())
    }

    fn leaf(&mut self, leaf: Value) -> Result<Operand> {
        match self.function.as_constant(leaf) {
            Some(bits) => Ok(self.list(&[Operand::Immediate(bits as u64), Operand::Immediate((bits >> 64) as u64)])),
            None => self.address_of(leaf),
        }
    }

    /// Writes an instruction, after the addresses that it hands on.
    #[inline]
    fn with_addresses(&mut self, value: Value, block: Block, next: Block) -> Result<()> {
        let function = self.function;
        let is_address = |&operand: &Value| plan::fixed_address(function, operand).is_some();
        let addresses: SmallVec<[Value; 4]> = match function.opcode(value) {
            Opcode::Store => Some(memory::stored_value(function, function.operand(value, 1)))
                .into_iter()
                .filter(is_address)
                .collect(),
            Opcode::Call => function.arguments(value).filter(is_address).collect(),
            Opcode::Jump | Opcode::Branch | Opcode::Switch => {
                self.transfers[block].iter().map(|transfer| transfer.1).filter(is_address).collect()
            }
            _ => return self.instruction(value, next),
        };
        let kept = SmallVec::<[Operand; 4]>::from_iter(addresses.iter().map(|&address| self.operands[address]));
        for &address in &addresses {
            self.operands[address] = self.address_of(plan::fixed_address(function, address).unwrap_or(address))?;
        }
        self.instruction(value, next)?;
        addresses.into_iter().zip(kept).for_each(|(address, operand)| self.operands[address] = operand);
        Ok(())
    }

    /// Writes one instruction. `next` is the block that follows this one in the text.
    #[inline]
    fn instruction(&mut self, value: Value, next: Block) -> Result<()> {
        use Opcode::*;
        let function = self.function;
        let inst = function.inst(value);
        let step = self.plan.steps[value];
        if !function.locations.is_empty() && !matches!(step, Step::Alias | Step::Phi(_)) {
            self.locate(function.line_of(value).unwrap_or(LocationId::NONE));
        }
        self.operands[value] = match (step, inst.opcode) {
            (Step::Rule(rule), _) => self.apply_rule(rule, value, &inst)?,
            (Step::Alias, _) => self.operand(inst.args[0]),
            (Step::Phi(index), _) => self.phi(value, index),
            (_, Bitcast) => self.join_or_split(&inst),
            (_, ZExt) => self.extend_high_half(&inst),
            (_, BuildVector) => self.build_vector(value, inst.ty),
            (_, ExtractElement) => self.extract_element(&inst),
            (_, Result) => self.part(self.operand(inst.args[0]), inst.immediate()),
            (_, Alloca | AddrSpaceCast) => self.address_of(value)?,
            (_, DynamicAlloca) => self.dynamic_alloca(&inst)?,
            (_, Load) => self.load(value, &inst, step)?,
            (_, AtomicRmw | CmpXchg) => self.atomic(value, &inst)?,
            (_, Call) => self.call(value)?,
            (_, Intrinsic) => self.intrinsic(value, &inst)?,
            (_, Asm) => self.inline_assembly(value)?,
            (_, Store) => return self.store(&inst),
            (_, Fence) => return self.fence(inst.access()),
            _ => return self.terminator(value, &inst, next),
        };
        Ok(())
    }

    /// A bitcast between two 32-bit lanes and one register.
    fn join_or_split(&mut self, inst: &Inst) -> Operand {
        let source = self.operand(inst.args[0]);
        if parts(inst.ty).is_some() {
            let halves = self.split(source, Class::B64, Class::B32).map(Operand::Register);
            return self.list(&halves);
        }
        self.join([self.part(source, 0), self.part(source, 1)], Class::B32, Class::B64)
    }

    /// The `ZExt` to 128 bits of an integer that has two halves already.
    fn extend_high_half(&mut self, inst: &Inst) -> Operand {
        let (source, high) = (self.operand(inst.args[0]), self.register(Class::B64));
        let mask = (self.function.ty(inst.args[0]).mask() >> 64) as u64;
        let garbled = self.part(source, 1).bits(Type::I64);
        statement!(self.text, "and.b64 ", high, ", ", garbled, ", ", mask);
        self.list(&[self.part(source, 0), Operand::Register(high)])
    }

    fn build_vector(&mut self, value: Value, ty: Type) -> Operand {
        let function = self.function;
        if is_packed(ty) {
            let lanes = [0, 1].map(|lane| self.operand(function.operand(value, lane)));
            return self.join(lanes, Class::B16, Class::B32);
        }
        let start = self.parts.len() as u64;
        for lane in function.operands(value) {
            self.parts.push(self.operand(lane));
        }
        Operand::Parts(start)
    }

    fn extract_element(&mut self, inst: &Inst) -> Operand {
        let (vector, ty) = (self.operand(inst.args[0]), self.function.ty(inst.args[0]));
        match self.function.as_constant(inst.args[1]).filter(|&lane| lane < ty.lanes().into()) {
            Some(lane) if is_packed(ty) => Operand::Register(self.split(vector, Class::B32, Class::B16)[lane as usize]),
            Some(lane) => self.part(vector, lane as u32),
            None => Operand::ZERO,
        }
    }

    /// Notes what something needs, or says why it cannot have it.
    #[inline]
    fn require(&mut self, needs: Needs, what: impl std::fmt::Display) -> Result<()> {
        if needs != Needs::NOTHING {
            self.version = self.version.max(self.context.check(needs, &what)?);
        }
        Ok(())
    }

    fn declarations(&self, text: &mut Text) {
        if let Some(frame) = self.plan.frame {
            statement!(*text, ".local .align ", frame.align, " .b8 ", self.frame, "[", frame.size.max(1), "]");
        }
        for class in Class::ALL.into_iter().filter(|&class| self.registers[class as usize] > 0) {
            statement!(*text, ".reg ", class.name(), " ", class.prefix(), "<", self.registers[class as usize] + 1, ">");
        }
    }

    /// The operand converted between two integer types that have one register each.
    fn resize(&mut self, extension: Opcode, source: Operand, from: Type, to: Type) -> Result<Operand> {
        let opcode = if to.bits() < from.bits() { Opcode::Trunc } else { extension };
        match source {
            _ if from == to || (opcode == Opcode::Trunc && Class::of(from) == Class::of(to)) => return Ok(source),
            Operand::Immediate(bits) if opcode == Opcode::SExt => {
                return Ok(Operand::Immediate(from.signed(bits.into()) as u64));
            }
            Operand::Immediate(bits) => return Ok(Operand::Immediate(bits & from.mask() as u64)),
            _ => {}
        }
        let Some(rule) = select::plain(opcode, to, from, self.context.options.target) else {
            bail!(Position::NONE, "PTX has no conversion from {from} to {to}");
        };
        let source = self.source(source, from);
        Ok(self.expand(rule, &Inst::new(opcode, to, []), from, &[source; 3], None))
    }
}
