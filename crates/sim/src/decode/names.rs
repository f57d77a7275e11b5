//! What names stand for in operands: registers, variables, parameters and callees.

use raddle_base::Result;

use super::Decoder;
use super::scopes::{Entity, Use};
use crate::code::{Action, Call, Callee, Slots, SystemCall};
use crate::lanes::Slot;
use crate::program::Symbol;
use crate::syntax::{Linkage, Name, Operand};
use crate::types::{Space, Type};

/// The functions that the simulator provides, each with its numbers of parameters and results.
const SYSTEM_CALLS: &[(&str, SystemCall, usize, usize)] = &[
    ("vprintf", SystemCall::Print, 2, 1),
    ("malloc", SystemCall::Allocate, 1, 1),
    ("free", SystemCall::Free, 1, 0),
    ("__assertfail", SystemCall::FailAssertion, 5, 0),
];

/// Where `[parameter + offset]` is, when that is not memory.
pub(crate) enum Passed {
    /// At this offset among the kernel's parameters.
    Kernel(usize),
    /// At this offset in rows of eight bytes each.
    Rows(Slots, usize),
}

impl<'a> Decoder<'a, '_> {
    pub(super) fn register(&mut self, name: &Name<'a>, usage: Use) -> Result<Slots> {
        let Some(Entity::Register(id)) = self.builder.scopes.find(self.scope, name.name) else {
            return Err(self.error(format_args!("`{}` is not a declared register", name.name)));
        };
        let Some(component) = name.component else { return Ok(self.builder.scopes.slots(id, usage)) };
        let slots = self.builder.scopes.slots(id, Use::Read);
        let element = name.axis().and_then(|axis| slots.get(axis..=axis)).filter(|_| slots.len() > 1);
        element.map(Slots::from).ok_or_else(|| self.error(format_args!("`{}` has no `.{component}`", name.name)))
    }

    /// The address of a variable or a function, and the space that it is an address in.
    pub(super) fn symbol(&mut self, name: &'a str) -> Result<(Slot, Space)> {
        match self.builder.scopes.find(self.scope, name) {
            Some(Entity::Placed(address, space)) => return Ok((address, space)),
            Some(Entity::Argument(offset)) => return Ok((self.constant(offset as u64), Space::Parameter)),
            Some(_) => return Err(self.error(format_args!("`{name}` has no address"))),
            None => {}
        }
        let (program, symbol) = (self.builder.program, self.module_symbol(name)?);
        let mut space = Space::Global;
        if let Symbol::Variable(id) = symbol {
            let (kernel, variable) = (&mut *self.builder.kernel, program.variable(id).1);
            space = variable.space;
            if space == Space::Shared && (variable.linkage != Linkage::External || variable.size == 0) {
                let address = kernel.shared.get(&id).copied().unwrap_or_else(|| kernel.place_shared(variable));
                kernel.shared.insert(id, address);
                return Ok((address, space));
            }
        }
        let address = program.address(symbol).ok_or_else(|| self.undefined(name))?;
        Ok((self.constant(address), space))
    }

    fn module_symbol(&self, name: &str) -> Result<Symbol> {
        let symbol = self.builder.module.symbols.get(name).copied();
        symbol.ok_or_else(|| self.error(format_args!("`{name}` is not declared")))
    }

    fn undefined(&self, name: &str) -> raddle_base::Error {
        self.error(format_args!("no module defines `{name}`"))
    }

    /// The space of the variable that an operand names, if it names one.
    pub fn space_of(&mut self, index: usize) -> Result<Option<Space>> {
        let (&Operand::Name(Name { name, .. }) | &Operand::Sum(name, _)) = self.operand(index)? else {
            return Ok(None);
        };
        match self.builder.scopes.find(self.scope, name) {
            Some(Entity::Register(_)) => Ok(None),
            _ => self.symbol(name).map(|(_, space)| Some(space)),
        }
    }

    /// The `bytes` of a parameter that an operand names directly.
    pub fn parameter(&mut self, index: usize, bytes: usize) -> Result<Option<Passed>> {
        let &Operand::Address(Some(name), offset) = self.operand(index)? else { return Ok(None) };
        let offset = offset as usize;
        let (place, start, size) = match self.builder.scopes.find(self.scope, name) {
            Some(Entity::Argument(start)) => {
                let end = self.builder.kernel.parameters.last().map_or(0, |last| last.offset + last.size);
                (Passed::Kernel(start.wrapping_add(offset)), start.wrapping_add(offset), end)
            }
            Some(Entity::Parameter(id)) => {
                let rows = self.builder.scopes.slots(id, Use::Overwrite);
                (Passed::Rows(rows, offset), offset, self.builder.scopes.registers[id].bytes.next_multiple_of(8))
            }
            _ => return Ok(None),
        };
        if start.checked_add(bytes).is_none_or(|end| end > size) {
            return Err(self.error(format_args!("this reaches outside `{name}`")));
        }
        Ok(Some(place))
    }

    /// The value at an offset among the kernel's parameters.
    pub fn argument(&mut self, offset: usize, ty: Type) -> Slot {
        self.builder.kernel.argument(offset, ty)
    }

    pub fn is_in_kernel(&self) -> bool {
        self.builder.function.is_kernel
    }

    /// Returns from the function.
    pub fn leave(&mut self) {
        self.builder.leave(self.guard);
    }

    /// `call (results), callee, (arguments), prototype`, of which only the callee must be there.
    pub fn call(&mut self) -> Result<()> {
        let list = |decoder: &mut Self, index| match decoder.operand(index) {
            Ok(Operand::List(items)) => Some(&items[..]),
            _ => None,
        };
        let results = list(self, 0);
        let callee_index = usize::from(results.is_some());
        let arguments = list(self, callee_index + 1);
        let arguments = self.passed(arguments.unwrap_or_default(), Use::Read)?;
        let results = self.passed(results.unwrap_or_default(), Use::Overwrite)?;
        let callee = self.callee(callee_index, (arguments.len(), results.len()))?;
        self.emit(Action::Call(Box::new(Call { callee, arguments, results })));
        Ok(())
    }

    fn passed(&mut self, operands: &[Operand<'a>], usage: Use) -> Result<Vec<Slot>> {
        let mut rows = Vec::new();
        for operand in operands {
            let entity =
                if let Operand::Name(name) = operand { self.builder.scopes.find(self.scope, name.name) } else { None };
            rows.extend(match (entity, usage) {
                (Some(Entity::Parameter(id)), _) => self.builder.scopes.slots(id, usage),
                (_, Use::Read) => self.read(operand, Type::B64)?,
                (_, Use::Overwrite) => self.write(operand)?,
            });
        }
        Ok(rows)
    }

    fn callee(&mut self, index: usize, counts: (usize, usize)) -> Result<Callee> {
        let (name, program) = (self.plain_name(index)?, self.builder.program);
        if let Some(Entity::Register(_)) = self.builder.scopes.find(self.scope, name) {
            self.operand(self.operand_count() - 1)?;
            if !std::mem::replace(&mut self.builder.kernel.calls_indirectly, true) {
                self.builder.kernel.wanted.extend(program.addressed_functions());
            }
            return self.input(index, Type::U64).map(Callee::Indirect);
        }
        match self.module_symbol(name)? {
            Symbol::Function(id) if program.function(id).1.body.is_none() => {
                match SYSTEM_CALLS.iter().find(|row| row.0 == name).ok_or_else(|| self.undefined(name))? {
                    &(_, call, parameters, results) if counts.0 == parameters && counts.1 <= results => {
                        Ok(Callee::System(call))
                    }
                    _ => Err(self.error(format_args!("these are not the parameters of `{name}`"))),
                }
            }
            Symbol::Function(id) if !program.function(id).1.is_kernel => {
                self.builder.kernel.wanted.push(id);
                Ok(Callee::Direct(id))
            }
            _ => Err(self.error(format_args!("`{name}` is not a device function"))),
        }
    }
}
