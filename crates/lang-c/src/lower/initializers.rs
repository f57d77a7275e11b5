//! Initializers that run.
//!
//! In C, all values are computed and then stored. In C++ each may read those before it, and a constructor may keep the
//! address of its object. So there the object comes first, and each part is built where it belongs.

use raddle_ir::{Access, Opcode};
use raddle_syntax::NodeId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Lowered;
use super::body::{Body, Operand};
use super::places::Place;
use crate::entities::EntityId;
use crate::types::Ty;
use crate::unit::{Kind, Part};

/// The initializers of C++ that have begun.
#[derive(Default)]
pub struct Building {
    /// The place of each node that stands for an object under construction.
    pub homes: FxHashMap<NodeId, Place>,
    /// Where each value is yet to be stored.
    pub targets: FxHashMap<NodeId, SmallVec<[(Place, Ty); 1]>>,
}

impl Body<'_, '_> {
    /// Runs an initializer whose values have been computed, if there is one. What its parts leave out is zero.
    pub fn initialize(&mut self, whole: Place, ty: Ty, initializer: u32) -> Lowered<()> {
        let Some(parts) = self.unit.parts(initializer) else { return Ok(()) };
        self.clear_unless_filled(whole, ty, parts)?;
        for part in parts {
            let place = self.place_of(whole, part);
            match part.value.some() {
                Some(value) => _ = self.store(Operand::Place(place), part.ty.bare(), self.operand(value))?,
                None => self.clear(place, part.ty)?,
            }
        }
        Ok(())
    }

    /// Finds the object of a declaration, a temporary or a constructor, before any of its values is computed.
    pub fn begin(&mut self, id: NodeId) -> Lowered<()> {
        let (unit, [first, second]) = (self.unit, self.unit.tree[id].links);
        let (whole, ty, initializer) = match unit.tree[id].kind {
            Kind::Temporary => (self.home(id), Some(unit.ty(id)), first),
            kind => {
                let (variable, ty) = (self.local(EntityId(first)), unit.entities[EntityId(first)].ty);
                match (kind, self.types.referent(ty), self.load(variable, ty)?) {
                    (Kind::Initialize, Some(class), Operand::Value(address)) => {
                        (Place::new(address, self.types.align(class)), None, second)
                    }
                    _ => (self.in_memory(variable, ty)?, Some(ty), second),
                }
            }
        };
        let parts = unit.parts(initializer).unwrap_or_default();
        ty.map_or(Ok(()), |ty| self.clear_unless_filled(whole, ty, parts))?;
        for part in parts {
            let place = self.place_of(whole, part);
            match (part.value.some(), unit.built_in_place(part)) {
                (None, _) => self.clear(place, part.ty)?,
                (_, Some(object)) if !self.building.homes.contains_key(&object) => {
                    self.building.homes.insert(object, place);
                }
                (Some(value), _) => self.building.targets.entry(value).or_default().push((place, part.ty.bare())),
            }
        }
        Ok(())
    }

    /// The place of a temporary, which may be part of a larger object.
    pub fn home(&mut self, temporary: NodeId) -> Place {
        self.building.homes.get(&temporary).copied().unwrap_or_else(|| {
            let place = self.temporary(self.unit.ty(temporary));
            *self.building.homes.entry(temporary).or_insert(place)
        })
    }

    /// Stores a value that has just been computed, if an initializer waits for it.
    pub fn deliver(&mut self, node: NodeId) -> Lowered<()> {
        let mut targets = self.building.targets.remove(&node).into_iter().flatten();
        targets.try_for_each(|(place, ty)| self.store(Operand::Place(place), ty, self.operand(node)).map(drop))
    }

    fn place_of(&mut self, whole: Place, part: &Part) -> Place {
        Place { bits: part.bits, is_punned: true, ..self.within(whole, part.offset) }
    }

    fn clear_unless_filled(&mut self, place: Place, ty: Ty, parts: &[Part]) -> Lowered<()> {
        let size = |ty| self.types.layout(ty).map_or(0, |layout| layout.size);
        let reach = parts
            .iter()
            .try_fold(0, |end, part| (part.offset == end && part.bits.is_none()).then(|| end + size(part.ty)));
        if reach == Some(size(ty)) { Ok(()) } else { self.clear(place, ty) }
    }

    fn clear(&mut self, place: Place, ty: Ty) -> Lowered<()> {
        if place.bits.is_some() {
            let zero = self.builder.constant(self.types.ir(ty), 0);
            return self.store(Operand::Place(place), ty.bare(), Operand::Value(zero)).map(drop);
        }
        let (zero, size) = (self.builder.constant(raddle_ir::Type::I8, 0), self.size(ty)?);
        self.builder.memory(Opcode::MemSet, [place.address, zero, size], Access::aligned(place.align));
        Ok(())
    }
}
