//! What an instruction's meaning is written with: it takes modifiers, resolves operands and emits operations.

use std::hash::BuildHasher;

use raddle_base::{Error, Position, Result};
use smallvec::{SmallVec, smallvec};

use super::Builder;
use super::scopes::{Entity, ScopeId, Use};
use crate::code::{Action, Address, Guard, Pc, Slots};
use crate::formula::{Formula, Operands};
use crate::instructions::special;
use crate::lanes::{Row, Slot};
use crate::syntax::{Instruction, Name, Operand};
use crate::types::{Class, Space, Type};

/// One instruction on its way to operations.
///
/// Every modifier must be taken, and every operand asked for: what is left over is an error. An output may be the same
/// register as an input, so a lowering in several steps keeps its early results in temporaries.
pub(crate) struct Decoder<'a, 'b> {
    pub(super) builder: &'b mut Builder<'a>,
    pub(super) scope: ScopeId,
    instruction: &'b Instruction<'a>,
    modifiers: SmallVec<[&'a str; 8]>,
    operands_seen: usize,
    pub(super) guard: Option<Guard>,
}

impl<'a, 'b> Decoder<'a, 'b> {
    pub(super) fn decode(builder: &'b mut Builder<'a>, scope: ScopeId, instruction: &'b Instruction<'a>) -> Result<()> {
        let modifiers = instruction.modifiers[..].into();
        let mut decoder = Self { builder, scope, instruction, modifiers, operands_seen: 0, guard: None };
        if let Some(name) = &instruction.guard {
            let mut predicate = decoder.register(name, Use::Read)?[0];
            if instruction.operands.first().is_some_and(|output| output.any_name(|output| output == name.name)) {
                predicate = decoder.value(Formula::copy(), &[predicate]);
            }
            decoder.guard = Some(Guard { predicate, wanted: !name.is_negated });
        }
        crate::instructions::lower(&mut decoder)?;
        if !decoder.modifiers.is_empty() {
            return Err(decoder.unsupported());
        }
        if decoder.operands_seen < instruction.operands.len() {
            return Err(decoder.error("too many operands"));
        }
        Ok(())
    }

    /// The opcode up to its first dot.
    pub fn name(&self) -> &'a str {
        self.instruction.name
    }

    /// Equal for instructions with the same name and modifiers.
    pub fn opcode_hash(&self) -> u64 {
        rustc_hash::FxBuildHasher.hash_one((self.instruction.name, &self.instruction.modifiers))
    }

    /// The error for an instruction, or a form of one, that the simulator lacks.
    pub fn unsupported(&self) -> Error {
        Error::new(self.position(), format!("the simulator does not support `{}`", self.instruction.opcode()))
    }

    /// The error for a malformed instruction.
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new(self.position(), format!("`{}`: {message}", self.instruction.opcode()))
    }

    fn position(&self) -> Position {
        self.builder.source.position(self.instruction.text.start as usize)
    }

    // Modifiers, which are spelled without their dots.

    /// Takes the first modifier that `read` understands.
    pub fn modifier<T>(&mut self, read: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (index, meaning) =
            self.modifiers.iter().enumerate().find_map(|(index, name)| Some((index, read(name)?)))?;
        self.modifiers.remove(index);
        Some(meaning)
    }

    /// Takes a modifier, if it is there.
    pub fn flag(&mut self, wanted: &str) -> bool {
        self.modifier(|name| (name == wanted).then_some(())).is_some()
    }

    /// Takes the first modifier that is in the table.
    pub fn choice<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.modifier(|name| table.iter().find(|row| row.0 == name).map(|row| row.1))
    }

    /// Takes the first modifier that is in the table, where there must be one.
    pub fn required<T: Copy>(&mut self, table: &[(&str, T)]) -> Result<T> {
        self.choice(table).ok_or_else(|| self.unsupported())
    }

    /// Takes the next type.
    pub fn ty(&mut self) -> Result<Type> {
        self.modifier(Type::named).ok_or_else(|| self.unsupported())
    }

    // Operands, which count from 0.

    pub fn operand_count(&self) -> usize {
        self.instruction.operands.len()
    }

    pub fn operand(&mut self, index: usize) -> Result<&'b Operand<'a>> {
        self.operands_seen = self.operands_seen.max(index + 1);
        self.instruction.operands.get(index).ok_or_else(|| self.error("too few operands"))
    }

    /// An operand that must be an integer constant.
    pub fn immediate(&mut self, index: usize) -> Result<u64> {
        match self.operand(index)? {
            Operand::Number(number) => number.integer(),
            _ => None,
        }
        .ok_or_else(|| self.error(format_args!("operand {} must be an integer constant", index + 1)))
    }

    /// Whether an operand is a `.pred` register.
    pub fn is_predicate(&mut self, index: usize) -> Result<bool> {
        let Operand::Name(name) = self.operand(index)? else { return Ok(false) };
        let entity = self.builder.scopes.find(self.scope, name.name);
        Ok(matches!(entity, Some(Entity::Register(id)) if self.builder.scopes.registers[id].ty == Type::Pred))
    }

    /// A register, a special register, a number, a variable's address or `!predicate`.
    pub fn input(&mut self, index: usize, ty: Type) -> Result<Slot> {
        let slots = self.inputs(index, ty)?;
        self.single(&slots, index)
    }

    /// A list of inputs, or one alone. A 128-bit register is its two halves, the low one first.
    pub fn inputs(&mut self, index: usize, ty: Type) -> Result<Slots> {
        let operand = self.operand(index)?;
        self.read(operand, ty)
    }

    /// A register, or `_`.
    pub fn output(&mut self, index: usize) -> Result<Slot> {
        let slots = self.outputs(index)?;
        self.single(&slots, index)
    }

    /// `{a, b}`, `a|b`, or one output alone.
    pub fn outputs(&mut self, index: usize) -> Result<Slots> {
        let operand = self.operand(index)?;
        self.write(operand)
    }

    /// `[base + offset]`.
    pub fn address(&mut self, index: usize, space: Space) -> Result<Address> {
        let &Operand::Address(name, offset) = self.operand(index)? else {
            return Err(self.error(format_args!("operand {} must be an address in brackets", index + 1)));
        };
        let mut address = Address { space, base: Slot::ZERO, offset, is_narrow: false };
        let Some(name) = name else { return Ok(address) };
        if let Some(Entity::Register(register)) = self.builder.scopes.find(self.scope, name) {
            address.is_narrow = self.builder.scopes.registers[register].ty.bits() <= 32;
            address.base = self.register(&Name::plain(name), Use::Read)?[0];
            return Ok(address);
        }
        let home;
        (address.base, home) = self.symbol(name)?;
        // The address of a function's parameter is that of its copy on the stack.
        if space != Space::Generic && space != home && (space, home) != (Space::Parameter, Space::Local) {
            return Err(self.error(format_args!("`{name}` is in {} memory", home.name())));
        }
        address.space = home;
        Ok(address)
    }

    fn single(&self, slots: &[Slot], index: usize) -> Result<Slot> {
        match slots {
            &[slot] => Ok(slot),
            _ => Err(self.error(format_args!("operand {} must be a single value", index + 1))),
        }
    }

    pub(super) fn read(&mut self, operand: &Operand<'a>, ty: Type) -> Result<Slots> {
        let slot = match operand {
            Operand::List(items) => {
                let lists: Result<Vec<_>> = items.iter().map(|item| self.read(item, ty)).collect();
                return Ok(lists?.into_iter().flatten().collect());
            }
            Operand::Number(number) => {
                let bits = number.bits(ty).ok_or_else(|| self.error(format_args!("no .{} constant", ty.name())))?;
                self.constant(bits)
            }
            Operand::Address(..) => return Err(self.error("an address cannot stand here")),
            Operand::Name(name) if name.name == "_" => Slot::ZERO,
            Operand::Name(name) => match self.builder.scopes.find(self.scope, name.name) {
                Some(Entity::Register(_)) if name.is_negated => {
                    let predicate = self.register(name, Use::Read)?;
                    self.value(Formula::unary(|p: bool| !p), &predicate[..1])
                }
                Some(Entity::Register(_)) => return self.register(name, Use::Read),
                None if name.name.starts_with('%') || name.name == "WARP_SZ" => special::read(self, name)?,
                _ => self.address_of(name.name, ty)?,
            },
            &Operand::Sum(name, offset) => {
                let (base, offset) =
                    (self.read(&Operand::Name(Name::plain(name)), ty)?[0], self.constant(offset as u64));
                self.value(Formula::binary(u64::wrapping_add), &[base, offset])
            }
        };
        Ok(smallvec![slot])
    }

    fn address_of(&mut self, name: &'a str, ty: Type) -> Result<Slot> {
        let (slot, space) = self.symbol(name)?;
        let is_far = matches!(space, Space::Global | Space::Constant);
        if ty.class() == Class::Float || ty.bits() < if is_far { 64 } else { 32 } {
            return Err(self.error(format_args!("the address of `{name}` does not fit in .{}", ty.name())));
        }
        Ok(slot)
    }

    pub(super) fn write(&mut self, operand: &Operand<'a>) -> Result<Slots> {
        match operand {
            Operand::List(items) => {
                let lists: Result<Vec<_>> = items.iter().map(|item| self.write(item)).collect();
                Ok(lists?.into_iter().flatten().collect())
            }
            Operand::Name(name) if name.name == "_" => Ok(smallvec![self.temporary()]),
            Operand::Name(name) if !name.is_negated => {
                self.register(name, if self.instruction.guard.is_some() { Use::Read } else { Use::Overwrite })
            }
            _ => Err(self.error("the result must go to a register")),
        }
    }

    // Operations.

    /// A row that lasts until the end of this instruction.
    pub fn temporary(&mut self) -> Slot {
        self.builder.scopes.temporary()
    }

    /// The same value in every lane.
    pub fn constant(&mut self, value: u64) -> Slot {
        self.builder.kernel.constant(value)
    }

    /// A constant that depends on the lane.
    pub fn by_lane(&mut self, value: impl Fn(usize) -> u64) -> Slot {
        self.builder.kernel.constant_row(Row::from_fn(value))
    }

    /// The carry flag of extended-precision arithmetic.
    pub fn carry(&mut self) -> Slot {
        self.builder.scopes.carry()
    }

    /// Appends an operation, under the instruction's guard.
    pub fn emit(&mut self, action: Action) {
        self.builder.emit(action, self.guard);
    }

    /// Emits operations for only those lanes whose `predicate` is true.
    pub fn when<T>(&mut self, predicate: Slot, emit: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.guard.take();
        let predicate = match outer {
            Some(Guard { predicate: other, wanted }) => {
                self.value(Formula::binary(move |p: bool, q: bool| p & (q == wanted)), &[predicate, other])
            }
            None => predicate,
        };
        self.guard = Some(Guard { predicate, wanted: true });
        let result = emit(self);
        self.guard = outer;
        result
    }

    /// `output = formula(inputs)`, with up to four inputs.
    pub fn compute(&mut self, formula: Formula, output: Slot, inputs: &[Slot]) {
        let mut operands = Operands { output, inputs: [Slot::ZERO; 4] };
        operands.inputs[..inputs.len()].copy_from_slice(inputs);
        self.emit(Action::Compute(formula, operands));
    }

    /// Computes into a temporary.
    pub fn value(&mut self, formula: Formula, inputs: &[Slot]) -> Slot {
        let output = self.temporary();
        self.compute(formula, output, inputs);
        output
    }

    /// The usual whole instruction: operand 0 is the formula of the others, which have these types.
    pub fn apply(&mut self, formula: Formula, types: &[Type]) -> Result<()> {
        let inputs: Result<Slots> = (1..).zip(types).map(|(index, &ty)| self.input(index, ty)).collect();
        let (inputs, output) = (inputs?, self.output(0)?);
        self.compute(formula, output, &inputs);
        Ok(())
    }

    /// Where a label stands.
    pub fn label(&mut self, index: usize) -> Result<Pc> {
        let name = self.plain_name(index)?;
        self.builder.label(self.scope, name).ok_or_else(|| self.error(format_args!("there is no label `{name}`")))
    }

    /// The labels of a `.branchtargets` list.
    pub fn labels(&mut self, index: usize) -> Result<Box<[Pc]>> {
        let name = self.plain_name(index)?;
        let labels = self.builder.targets(self.scope, name);
        labels.ok_or_else(|| self.error(format_args!("`{name}` is not a list of labels")))
    }

    pub(super) fn plain_name(&mut self, index: usize) -> Result<&'a str> {
        match self.operand(index)? {
            Operand::Name(name) => Ok(name.name),
            _ => Err(self.error(format_args!("operand {} must be a name", index + 1))),
        }
    }
}
