//! Moves values into and out of `.param` variables.

use raddle_base::Result;
use raddle_ir::{Opcode, Param, ParamFlags, Passing, Type};
use smallvec::SmallVec;

use super::Emitter;
use super::operands::Operand;
use crate::abi::Slot;
use crate::registers::{Class, parts};
use crate::text::{Offset, Piece, Text, put, statement};

/// A place in a `.param` variable.
#[derive(Clone, Copy)]
pub(super) struct Spot<Name> {
    name: Name,
    /// The variable's alignment.
    align: u32,
    offset: u64,
}

impl<Name: Piece> Spot<Name> {
    /// The start of a variable.
    pub fn new(name: Name, slot: Slot) -> Self {
        Self { name, align: slot.layout().align, offset: 0 }
    }

    pub fn at(self, offset: u64) -> Self {
        Self { offset: self.offset + offset, ..self }
    }

    /// Whether one instruction can move so many bytes here. In a packed struct it may not.
    fn holds(&self, size: u64) -> bool {
        (u64::from(self.align) | self.offset).is_multiple_of(size)
    }
}

impl<Name: Piece> Piece for Spot<Name> {
    fn write(self, text: &mut Text) {
        put!(*text, "[", self.name, Offset(self.offset as i64), "]");
    }
}

/// The flat values of a parameter, each with its offset in the slot.
pub(super) fn fields(param: &Param) -> impl Iterator<Item = (u64, Type)> {
    let offset = |index: usize| match &param.passing {
        Passing::Aggregate(aggregate) => aggregate.fields[index].offset,
        _ => 0,
    };
    param.types().enumerate().map(move |(index, ty)| (offset(index), ty))
}

impl Emitter<'_> {
    pub fn read_param(&mut self, spot: Spot<impl Piece + Copy>, ty: Type) -> Result<Operand> {
        if let Some((part, count)) = parts(ty) {
            let read = |index| self.read_param(spot.at(u64::from(index) * part.layout().size), part);
            let list = (0..count).map(read).collect::<Result<SmallVec<[_; 4]>>>()?;
            return Ok(self.list(&list));
        }
        if ty == Type::I1 {
            let byte = self.read_param(spot, Type::I8)?;
            return self.resize(Opcode::Trunc, byte, Type::I8, ty);
        }
        let (size, class) = (ty.layout().size, Class::of(ty));
        let result = self.register(class);
        if spot.holds(size) {
            statement!(self.text, "ld.param.b", size * 8, " ", result, ", ", spot);
            return Ok(Operand::Register(result));
        }
        let byte = self.register(class);
        statement!(self.text, "ld.param.u8 ", result, ", ", spot);
        for offset in 1..size {
            statement!(self.text, "ld.param.u8 ", byte, ", ", spot.at(offset));
            statement!(self.text, "shl", class.name(), " ", byte, ", ", byte, ", ", offset * 8);
            statement!(self.text, "or", class.name(), " ", result, ", ", result, ", ", byte);
        }
        Ok(Operand::Register(result))
    }

    /// Fills a slot with the flat values of a parameter or a result that is not passed by value.
    pub fn write_param(
        &mut self,
        name: impl Piece + Copy,
        slot: Slot,
        param: &Param,
        values: &[Operand],
    ) -> Result<()> {
        let spot = Spot::new(name, slot);
        for ((offset, ty), &value) in fields(param).zip(values) {
            match slot {
                Slot::Scalar(_, size) if ty.is_int() => {
                    let extension =
                        if param.flags.contains(ParamFlags::SIGN_EXTEND) { Opcode::SExt } else { Opcode::ZExt };
                    let full = Type::int(size * 8);
                    let extended = self.resize(extension, value, ty, full)?;
                    self.write_field(spot, extended, full)?;
                }
                _ => self.write_field(spot.at(offset), value, ty)?,
            }
        }
        Ok(())
    }

    pub fn write_field(&mut self, spot: Spot<impl Piece + Copy>, value: Operand, ty: Type) -> Result<()> {
        if let Some((part, count)) = parts(ty) {
            return (0..count).try_for_each(|index| {
                self.write_field(spot.at(u64::from(index) * part.layout().size), self.part(value, index), part)
            });
        }
        if ty == Type::I1 {
            let byte = self.resize(Opcode::ZExt, value, ty, Type::I8)?;
            return self.write_field(spot, byte, Type::I8);
        }
        let (size, class) = (ty.layout().size, Class::of(ty));
        if spot.holds(size) {
            statement!(self.text, "st.param.b", size * 8, " ", spot, ", ", value.bits(ty));
            return Ok(());
        }
        let (whole, byte) = (self.in_register(value, class), self.register(class));
        for offset in 0..size {
            statement!(self.text, "shr", class.name(), " ", byte, ", ", whole, ", ", offset * 8);
            statement!(self.text, "st.param.b8 ", spot.at(offset), ", ", byte);
        }
        Ok(())
    }
}
