//! The objects of a computation at compile time.

use std::ops::Range;
use std::sync::Arc;

use raddle_ir::Type;
use raddle_syntax::NodeId;
use rustc_hash::FxHashMap;

use super::{Interpreter, Operand};
use crate::entities::{EntityId, Marks};
use crate::types::{Bits, Qualifiers, Shape, Ty};
use crate::unit::Kind;

/// `FIRST`, plus the number of an object above the low 32 bits, plus an offset in those.
pub type Address = u64;
const FIRST: Address = 1 << 62;

#[derive(Default)]
pub struct Memory {
    objects: Vec<Object>,
    /// The variables that the computation has not made.
    outer: FxHashMap<EntityId, Address>,
}

enum Object {
    Own { bytes: Vec<u8>, holds_address: bool },
    Outer(EntityId),
}

impl Memory {
    fn add(&mut self, object: Object) -> Address {
        self.objects.push(object);
        FIRST + ((self.objects.len() as Address - 1) << 32)
    }

    fn find(&mut self, address: Address, size: u64) -> Option<(&mut Object, Range<usize>)> {
        let (object, offset) = (address.checked_sub(FIRST)? >> 32, address as u32 as usize);
        Some((self.objects.get_mut(object as usize)?, offset..offset + size as usize))
    }
}

impl Interpreter<'_> {
    pub(super) fn allocate(&mut self, ty: Ty) -> Option<Address> {
        let size = self.unit.types.layout(ty)?.size;
        self.spend(size / 8)?;
        Some(self.memory.add(Object::Own { bytes: vec![0; size as usize], holds_address: false }))
    }

    /// A new object with this value.
    pub(super) fn copy(&mut self, value: u128, ty: Ty) -> Option<Address> {
        let address = self.allocate(ty)?;
        self.store(Operand::Place(address, None), ty, value).map(|()| address)
    }

    pub(super) fn variable(&mut self, id: EntityId) -> Address {
        self.frame.get(&id).or(self.memory.outer.get(&id)).copied().unwrap_or_else(|| {
            let address = self.memory.add(Object::Outer(id));
            *self.memory.outer.entry(id).or_insert(address)
        })
    }

    /// What a variable starts with.
    pub(super) fn image(&mut self, variable: EntityId) -> Option<Arc<[u8]>> {
        if let Some(known) = self.images.get(&variable) {
            return known.clone();
        }
        // It is no constant if it needs itself. A failure is not kept, since another need may get further.
        self.images.insert(variable, None);
        let outer = std::mem::take(&mut self.frame);
        let image = self.first_bytes(variable);
        self.frame = outer;
        self.images.remove(&variable);
        self.images.entry(variable).or_insert(Some(image?)).clone()
    }

    fn first_bytes(&mut self, variable: EntityId) -> Option<Arc<[u8]>> {
        let entity = &self.unit.entities[variable];
        if entity.definition == NodeId::NONE {
            let mut text = entity.extra.as_ref().filter(|_| entity.name.some().is_none())?.bytes.clone();
            text.resize(self.unit.types.layout(entity.ty)?.size as usize, 0);
            return Some(text.into());
        }
        let definition = Some(&self.unit.tree[entity.definition]).filter(|it| it.kind == Kind::Declare)?;
        let address = self.allocate(entity.ty)?;
        self.frame.insert(variable, address);
        self.initialize(address, definition.links[1])?;
        match self.memory.find(address, 0)?.0 {
            Object::Own { bytes, holds_address: false } => Some(bytes[..].into()),
            _ => None,
        }
    }

    /// Some bytes, and whether there may be an address among them.
    fn bytes(&mut self, address: Address, size: u64) -> Option<(smallvec::SmallVec<[u8; 16]>, bool)> {
        self.spend(size / 8)?;
        match self.memory.find(address, size)? {
            (Object::Own { bytes, holds_address }, range) => Some((bytes.get(range)?.into(), *holds_address)),
            (&mut Object::Outer(id), range) => {
                let variable = &self.unit.entities[id];
                let is_fixed = variable.name.some().is_none()
                    || (self.unit.types.is_immutable(variable.ty) && !variable.is(Marks::WEAK | Marks::SHARED));
                Some((is_fixed.then(|| self.image(id))??.get(range)?.into(), false))
            }
        }
    }

    /// The bits of a scalar, or the address of a struct or an array.
    pub(super) fn load(&mut self, operand: Operand, ty: Ty) -> Option<u128> {
        let (address, bits) = match (operand, self.unit.types.shape(ty)) {
            (Operand::Value(bits), _) => return Some(bits),
            (Operand::Place(address, _), Shape::Record(_) | Shape::Array(..) | Shape::Void) => {
                return Some(address.into());
            }
            (Operand::Place(address, bits), _) => (address, self.extent(bits, ty)?),
        };
        let (bytes, _) = self.bytes(address, bits.bytes().into())?;
        let high = bytes.iter().rfold(0, |all, &byte| all << 8 | u128::from(byte)) << (128 - bits.start - bits.width);
        let spare = 128 - bits.width;
        let value = if self.unit.types.is_signed(ty) { (high as i128 >> spare) as u128 } else { high >> spare };
        Some(value & self.unit.types.ir(ty).mask())
    }

    /// The reverse.
    pub(super) fn store(&mut self, target: Operand, ty: Ty, value: u128) -> Option<()> {
        let Operand::Place(address, bits) = target else { return None };
        let (new, is_address) = match self.unit.types.shape(ty) {
            Shape::Record(_) | Shape::Array(..) if value == address.into() => return Some(()),
            Shape::Record(_) | Shape::Array(..) => self.bytes(value as Address, self.unit.types.layout(ty)?.size)?,
            _ => {
                let bits = self.extent(bits, ty)?;
                let mask = u128::MAX >> (128 - bits.width) << bits.start;
                let (mut bytes, _) = self.bytes(address, bits.bytes().into())?;
                let news = (value << bits.start).to_le_bytes().into_iter().zip(mask.to_le_bytes());
                bytes.iter_mut().zip(news).for_each(|(byte, (new, mask))| *byte = *byte & !mask | new & mask);
                (bytes, self.unit.types.ir(ty).is_pointer() && value != 0)
            }
        };
        let (Object::Own { bytes, holds_address }, range) = self.memory.find(address, new.len() as u64)? else {
            return None;
        };
        *holds_address |= is_address;
        bytes.get_mut(range).map(|old| old.copy_from_slice(&new))
    }

    /// The bits that a scalar takes.
    fn extent(&self, bits: Option<Bits>, ty: Ty) -> Option<Bits> {
        let ir = self.unit.types.ir(ty);
        let is_plain = ir != Type::VOID && !ir.is_vector() && !ty.is(Qualifiers::VOLATILE);
        is_plain.then(|| bits.unwrap_or(Bits { start: 0, width: 8 * ir.layout().size as u8 }))
    }
}
