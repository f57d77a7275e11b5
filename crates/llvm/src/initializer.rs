//! Turns the constant that a variable starts with into bytes and relocations.

use raddle_base::Result;
use raddle_ir::{Initializer, Relocation, Type};

use crate::constants::{Constant, Evaluator, Known, Operand, Term, is_bytes_of};
use crate::limits;
use crate::types::Ty;

/// The initializer with this value. Its bytes are taken from `room`, which the whole module shares.
pub fn build(evaluator: &mut Evaluator, value: Operand, room: &mut u64) -> Result<Initializer> {
    let is_undefined = matches!(value.term, Term::Undef | Term::Poison);
    let mut writer = Writer { evaluator, room: *room, image: Initializer { is_undefined, ..Initializer::default() } };
    writer.write(value, 0, 0)?;
    *room -= writer.image.bytes.len() as u64;
    Ok(writer.image)
}

struct Writer<'a, 'b> {
    evaluator: &'a mut Evaluator<'b>,
    room: u64,
    image: Initializer,
}

impl Writer<'_, '_> {
    fn write(&mut self, value: Operand, offset: u64, depth: u32) -> Result<()> {
        self.evaluator.descend(depth)?;
        if matches!(value.term, Term::Zero | Term::Undef | Term::Poison) {
            return Ok(());
        }
        let tables = &mut *self.evaluator.tables;
        let Some(len) = tables.types.len(value.ty) else { return self.write_scalar(value, offset, depth) };
        let constant = tables.constant(value.term).cloned();
        match (value.ty, constant.as_deref(), tables.types.element(value.ty)) {
            (_, Some(Constant::Bytes(bytes)), Some(Ty::Plain(ty))) if is_bytes_of(bytes, ty, len) => {
                self.put(bytes, offset)
            }
            (Ty::Plain(vector), ..) => self.write_vector(value, vector, offset, depth),
            _ => (0..len).try_for_each(|index| {
                let member = self.evaluator.tables.types.member(value.ty, index)?;
                let element = self.evaluator.tables.element(value, index)?;
                self.write(element, offset + member.offset, depth + 1)
            }),
        }
    }

    /// Lanes follow each other with no padding, even those that are not whole bytes.
    fn write_vector(&mut self, value: Operand, ty: Type, offset: u64, depth: u32) -> Result<()> {
        let width = u64::from(ty.element().bits());
        for index in 0..u64::from(ty.lanes()) {
            let lane = self.evaluator.tables.element(value, index)?;
            if width.is_multiple_of(8) {
                self.write(lane, offset + index * width / 8, depth + 1)?;
            } else if !matches!(lane.term, Term::Undef | Term::Poison) {
                let bits = self.known(lane, depth)?.number;
                for bit in (0..width).filter(|bit| bits >> bit & 1 != 0).map(|bit| index * width + bit) {
                    self.put(&[1 << (bit % 8)], offset + bit / 8)?;
                }
            }
        }
        Ok(())
    }

    fn write_scalar(&mut self, value: Operand, offset: u64, depth: u32) -> Result<()> {
        let ty = self.evaluator.tables.types.plain(value.ty)?;
        let Known { address, number } = self.known(value, depth)?;
        match address {
            None => return self.put(&(number as u128 & ty.mask()).to_le_bytes(), offset),
            Some((symbol, space)) if ty.bits() == 64 => {
                self.image.relocations.push(Relocation { offset, symbol, addend: number as i64, space });
            }
            Some(_) => refuse!("an address in an initializer must have 64 bits"),
        }
        Ok(())
    }

    fn known(&mut self, value: Operand, depth: u32) -> Result<Known> {
        let Some(known) = self.evaluator.evaluate(value, depth)? else {
            if let Some(Constant::Foreign(name)) =
                self.evaluator.tables.constant(value.term).map(|constant| &**constant)
            {
                refuse!("`{name}` is not supported");
            }
            refuse!("an initializer may hold only numbers, and addresses with an offset");
        };
        Ok(known)
    }

    /// Sets bits of the image. It grows only as far as its last byte that is not zero.
    fn put(&mut self, bytes: &[u8], offset: u64) -> Result<()> {
        let Some(last) = bytes.iter().rposition(|&byte| byte != 0) else { return Ok(()) };
        let end = offset + last as u64 + 1;
        if end > self.room {
            refuse!("the initializers of a module may not exceed {} bytes", limits::INITIALIZED_BYTES);
        }
        let image = &mut self.image.bytes;
        image.resize(image.len().max(end as usize), 0);
        image[offset as usize..].iter_mut().zip(bytes).for_each(|(old, new)| *old |= new);
        Ok(())
    }
}
