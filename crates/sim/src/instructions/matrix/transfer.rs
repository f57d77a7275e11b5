//! `wmma.load` and `wmma.store`. Each thread moves its own elements, a run at a time where memory allows.

use raddle_base::Result;

use super::fragment::{Element, Fragment, ORDERS, Role, Shape};
use super::{expect_registers, synchronize, take_sync};
use crate::code::{Access, Action, Address};
use crate::decode::Decoder;
use crate::formula::Formula;
use crate::lanes::Slot;
use crate::types::{Space, Type};

pub(super) fn load(decoder: &mut Decoder) -> Result<()> {
    let role = decoder.required(&[("a", Role::A), ("b", Role::B), ("c", Role::Accumulator)])?;
    let transfer = Transfer::take(decoder, role, 1)?;
    let (outputs, count) = (decoder.outputs(0)?, transfer.fragment.registers());
    expect_registers(decoder, 0, &outputs, transfer.fragment.named_registers(role))?;
    let (registers, width) = (&outputs[..count], transfer.piece.bits());
    let pieces = if width < 32 { transfer.temporaries(decoder) } else { registers.to_vec() };
    transfer.emit(decoder, &pieces, Action::Load);
    if width < 32 {
        for (&register, pieces) in registers.iter().zip(pieces.chunks(pieces.len() / count)) {
            let join =
                move |pieces: [u64; 4]| pieces.iter().rfold(0, |all, piece| all << width | piece & ((1 << width) - 1));
            decoder.compute(Formula::each(join), register, pieces);
        }
    }
    for (&repeat, &register) in outputs[count..].iter().zip(registers.iter().cycle()) {
        decoder.compute(Formula::copy(), repeat, &[register]);
    }
    Ok(())
}

pub(super) fn store(decoder: &mut Decoder) -> Result<()> {
    let role = decoder.required(&[("d", Role::Accumulator)])?;
    let transfer = Transfer::take(decoder, role, 0)?;
    let registers = decoder.inputs(1, transfer.fragment.element.register())?;
    expect_registers(decoder, 1, &registers, transfer.fragment.registers())?;
    let mut pieces = Vec::new();
    for register in registers {
        pieces.push(register);
        for shift in (0..32).step_by(transfer.piece.bits() as usize).skip(1) {
            pieces.push(decoder.value(Formula::unary(move |bits: u64| bits >> shift), &[register]));
        }
    }
    transfer.emit(decoder, &pieces, Action::Store);
    Ok(())
}

/// A matrix in memory, and the fragment that it goes to or comes from.
struct Transfer {
    fragment: Fragment,
    address: Address,
    /// In elements.
    stride: Slot,
    /// Whether the fragment's lines run along memory, and not across it.
    is_along: bool,
    /// What is moved at once: a register if the lines run along memory, or else an element.
    piece: Type,
}

impl Transfer {
    fn take(decoder: &mut Decoder, role: Role, address_index: usize) -> Result<Self> {
        take_sync(decoder)?;
        let (shape, element) = (Shape::take(decoder)?, decoder.required(Element::SPELLINGS)?);
        let fragment = Fragment::tiled(shape, role, element).ok_or_else(|| decoder.unsupported())?;
        let is_along = decoder.required(ORDERS)? != (role == Role::B);
        let piece = match element.bits() {
            64 => Type::B64,
            bits if is_along || bits == 32 => Type::B32,
            16 => Type::B16,
            8 => Type::B8,
            _ => return Err(decoder.unsupported()),
        };
        let space = decoder.choice(Space::SPELLINGS).unwrap_or(Space::Generic);
        let address = decoder.address(address_index, space)?;
        let stride = match decoder.operand_count() {
            ..=2 => decoder.constant(if is_along { fragment.length } else { fragment.lines } as u64),
            _ => decoder.input(2, Type::U32)?,
        };
        Ok(Self { fragment, address, stride, is_along, piece })
    }

    /// One for each of a thread's elements.
    fn temporaries(&self, decoder: &mut Decoder) -> Vec<Slot> {
        (0..self.fragment.registers() * self.fragment.element.per_register()).map(|_| decoder.temporary()).collect()
    }

    /// Finds every address before the first access, since a load may overwrite the base or the stride.
    fn emit(&self, decoder: &mut Decoder, pieces: &[Slot], action: fn(Box<Access>) -> Action) {
        let elements = if self.is_along { self.fragment.run } else { 1 };
        let runs = pieces.chunks(elements * self.fragment.element.bits() / self.piece.bits() as usize);
        let accesses = Vec::from_iter(runs.enumerate().map(|(index, run)| {
            let address = self.address_of(decoder, index * elements);
            Box::new(Access { address, element: self.piece, values: run.into(), is_strong: false })
        }));
        synchronize(decoder);
        for access in accesses {
            decoder.emit(action(access));
        }
        synchronize(decoder);
    }

    /// Where each thread's element with this index is.
    fn address_of(&self, decoder: &mut Decoder, index: usize) -> Address {
        let places = decoder.by_lane(|lane| {
            let (line, place) = self.fragment.locate(index, lane);
            (if self.is_along { line << 16 | place } else { place << 16 | line }) as u64
        });
        let bits = self.fragment.element.bits() as u64;
        let formula = Formula::ternary(move |base: u64, stride: u32, place: u32| {
            base.wrapping_add((u64::from(place >> 16) * u64::from(stride) + u64::from(place & 0xffff)) * bits / 8)
        });
        Address { base: decoder.value(formula, &[self.address.base, self.stride, places]), ..self.address }
    }
}
