//! Parameters, calls and returns.
//!
//! The `.param` variables of a call start with `%`, as no symbol's name does, so they hide none.

use raddle_base::Result;
use raddle_ir::{AddressSpace, Layout, Passing, SymbolId, Type, Value};
use smallvec::SmallVec;

use super::Emitter;
use super::operands::Operand;
use super::transfer::{Spot, fields};
use crate::abi::{Convention, Declared, Slot, Slots};
use crate::module::RESULT;
use crate::registers::Class;
use crate::text::{List, Offset, put, statement};

type Operands = SmallVec<[Operand; 8]>;

impl Emitter<'_> {
    /// Reads the parameters that are needed.
    pub fn receive_params(&mut self) -> Result<()> {
        for (number, (first, param)) in self.function.signature.numbered_params().enumerate() {
            let (name, slot) = ((self.name, ("_param_", number)), self.slots.params[number]);
            for ((offset, ty), value) in fields(param).zip((first as u32..).map(Value)) {
                self.operands[value] = match param.passing {
                    _ if !self.plan.needed.contains(value) || slot.is_empty() => continue,
                    Passing::ByValue { .. } if self.convention == Convention::Kernel => self.address_of(value)?,
                    Passing::ByValue { .. } => {
                        // Taking the address makes ptxas copy the parameter to the stack.
                        let copy = self.register(Class::B64);
                        statement!(self.text, "mov.b64 ", copy, ", ", name);
                        let space = ty.space_or_generic();
                        self.convert_space(Operand::Register(copy), AddressSpace::LOCAL, space)?
                    }
                    _ => self.read_param(Spot::new(name, slot).at(offset), ty)?,
                };
            }
        }
        Ok(())
    }

    pub fn ret(&mut self, value: Value) -> Result<()> {
        let function = self.function;
        if let (Some(slot), Some(result)) = (self.slots.result, &function.signature.result) {
            let values = Operands::from_iter(function.operands(value).map(|result| self.operand(result)));
            self.write_param(RESULT, slot, result, &values)?;
        }
        statement!(self.text, "ret");
        Ok(())
    }

    pub fn call(&mut self, call: Value) -> Result<Operand> {
        let (function, target) = (self.function, self.context.options.target);
        let signature = &function.callee(call).signature;
        let callee = self.context.direct_callee(function, call);
        let slots = Slots::of(callee.map_or(signature, |(_, declared)| declared), Convention::Device, target)?;
        let arguments = Operands::from_iter(function.operands(call).map(|argument| self.operand(argument)));
        self.context.check_callee(function, call)?;

        put!(self.text, "\t{\n");
        for (number, (first, param)) in signature.numbered_params().enumerate() {
            let (name, slot) = match slots.params[number] {
                Slot::Unsized => (("%param", number), Slot::of(param, Convention::Device, target)?),
                slot => (("%param", number), slot),
            };
            if !slot.is_empty() {
                statement!(self.text, Declared(slot, name));
            }
            match param.passing {
                Passing::ByValue { pointer, layout, .. } => {
                    self.pass_copy(number, slot, arguments[first], pointer, layout)?
                }
                _ => self.write_param(name, slot, param, &arguments[first..])?,
            }
        }
        if let Some(slot) = slots.result {
            statement!(self.text, Declared(slot, "%result"));
        }
        self.call_instruction(callee.map(|(id, _)| id), &slots, arguments[arguments.len() - 1])?;

        let mut results = Operands::new();
        if let (Some(slot), Some(result)) = (slots.result, &signature.result) {
            for (offset, ty) in fields(result) {
                results.push(self.read_param(Spot::new("%result", slot).at(offset), ty)?);
            }
        }
        put!(self.text, "\t}\n");
        Ok(self.results(&results))
    }

    /// A call that cannot name its callee goes through `pointer` and a prototype.
    fn call_instruction(&mut self, callee: Option<SymbolId>, slots: &Slots, pointer: Operand) -> Result<()> {
        let result = if slots.result.is_some() { "(%result), " } else { "" };
        let names = List(slots.passed().map(|(number, _)| ("%param", number)));
        if let Some(callee) = callee {
            let name = self.refer_to(callee)?;
            statement!(self.text, "call.uni ", result, name, ", (", names, ")");
            return Ok(());
        }
        let (pointer, prototype) = (self.in_register(pointer, Class::B64), self.label());
        put!(self.text, prototype, ": .callprototype ");
        if let Some(slot) = slots.result {
            put!(self.text, "(", Declared(slot, "_"), ") ");
        }
        put!(self.text, "_ (", List(slots.passed().map(|(_, slot)| Declared(slot, "_"))), ");\n");
        statement!(self.text, "call ", result, pointer, ", (", names, "), ", prototype);
        Ok(())
    }

    /// The generic address of a variadic function's extra arguments.
    pub fn extra_arguments(&mut self) -> Result<Operand> {
        let (number, address) = (self.slots.params.len() - 1, self.register(Class::B64));
        let name = (self.name, ("_param_", number));
        match self.slots.params[number] {
            Slot::Unsized => statement!(self.text, "mov.b64 ", address, ", ", name),
            _ => statement!(self.text, "ld.param.b64 ", address, ", [", name, "]"),
        }
        self.convert_space(Operand::Register(address), AddressSpace::LOCAL, AddressSpace::GENERIC)
    }

    /// The value of a call that has these flat results.
    pub fn results(&mut self, results: &[Operand]) -> Operand {
        if let [only] = results { *only } else { self.list(results) }
    }

    /// Copies the memory of a by-value argument into its slot.
    fn pass_copy(&mut self, number: usize, slot: Slot, pointer: Operand, ty: Type, layout: Layout) -> Result<()> {
        let space = self.space_suffix(ty.space_or_generic())?;
        let (pointer, mut offset) = (self.in_register(pointer, Class::B64), 0);
        while offset < layout.size {
            let size = 1 << (layout.size - offset).min(layout.align.min(8).into()).ilog2();
            let ty = Type::int(size * 8);
            let word = self.register(Class::of(ty));
            statement!(self.text, "ld", space, ".b", size * 8, " ", word, ", [", pointer, Offset(offset as i64), "]");
            self.write_field(Spot::new(("%param", number), slot).at(offset), Operand::Register(word), ty)?;
            offset += u64::from(size);
        }
        Ok(())
    }
}
