//! What an instruction may do to a location.
//!
//! It may touch it through one of its own pointers, or *unseen*: a callee may know the address already, and whatever
//! synchronizes lets the accesses of other threads take effect. `restrict` is a promise about one thread, so it stops
//! the first and not the second.

use raddle_ir::{Access, Effects, Opcode, Ordering, ParamFlags, Properties, Value};

use super::objects::{Kind, Object};
use super::spaces::Spaces;
use super::treatment::{for_each_argument, is_access, is_nvvm};
use super::{Alias, MemoryLocation, Provider, Query, Timing, Treatment};
use crate::Base;

const BOTH: Effects = Effects::READS.with(Effects::WRITES);

impl Query<'_> {
    pub(super) fn mod_ref(&mut self, instruction: Value, location: &MemoryLocation) -> Effects {
        let (function, opcode) = (self.function, self.function.opcode(instruction));
        let effects = match opcode {
            _ if opcode.is(Properties::CALLS) => self.of_call(instruction, location),
            _ if !opcode.is(Properties::READS | Properties::WRITES) => Effects::NONE,
            Opcode::Fence => BOTH.when(self.other_threads_see(location)),
            Opcode::DynamicAlloca | Opcode::VaArg => BOTH.when(!self.all_objects(location.pointer, Self::is_unseen)),
            _ => {
                let access = function.inst(instruction).access();
                let mut touches = |own: Option<_>| own.is_some_and(|own| self.touches(&own, location, self.timing()));
                let read = Effects::READS.when(touches(MemoryLocation::read_by(function, instruction)));
                let own = read | Effects::WRITES.when(touches(MemoryLocation::written_by(function, instruction)));
                match access.is_plain() {
                    true => own,
                    false => BOTH.when(own != Effects::NONE || (orders(access) && self.other_threads_see(location))),
                }
            }
        };
        if effects.contains(Effects::WRITES) && self.is_constant(location) { effects & Effects::READS } else { effects }
    }

    fn of_call(&mut self, call: Value, location: &MemoryLocation) -> Effects {
        let (function, all) = (self.function, self.function.effects(call));
        if !all.intersects(BOTH) {
            return Effects::NONE;
        }
        let mut effects = all & self.unseen_effects(call, location);
        // An operation of the whole warp uses the pointers of other threads too.
        let timing = if all.contains(Effects::CONVERGENT) { Timing::Elsewhere } else { self.timing() };
        for_each_argument(function, call, |pointer, treatment| {
            let through = Effects::READS.when(treatment.contains(Treatment::READ))
                | Effects::WRITES.when(treatment.contains(Treatment::WRITTEN));
            let argument = MemoryLocation { pointer, size: None, access: Access::aligned(1) };
            if !effects.contains(through) && self.touches(&argument, location, timing) {
                effects |= through;
            }
        });
        effects
    }

    /// What a call may do to a location other than through its arguments.
    fn unseen_effects(&mut self, call: Value, location: &MemoryLocation) -> Effects {
        let (function, symbols) = (self.function, self.aliases.symbols);
        let (synchronizes, callee) = (function.effects(call).may_synchronize(), function.direct_callee(call));
        let sources = self.sources(location.pointer);
        if is_nvvm(function, call) {
            // Those that name no pointer and do not synchronize work on textures and surfaces.
            let may_be_global = !self.has(Provider::Gpu) || sources.spaces.contains(Spaces::GLOBAL);
            let reaches = synchronizes || (may_be_global && !is_access(function, call));
            return BOTH.when(reaches && self.other_threads_see(location));
        }
        let keeps_to_arguments = callee.and_then(|id| symbols[id].function()).is_some_and(|it| it.argument_memory_only);
        let mut effects = BOTH.when(sources.indices().is_empty());
        for index in sources.indices() {
            let object = self.tables.objects[index];
            effects |= match (object.base, self.aliases.whole, callee) {
                // An allocator may fill what it returns.
                (Base::Value(value), ..) if value == call => BOTH,
                _ if keeps_to_arguments || self.is_unseen(object) => Effects::NONE,
                (Base::Symbol(variable), Some(whole), Some(callee)) => whole.effects_on(callee, variable),
                _ => BOTH.when(synchronizes || !self.has(Provider::Basic) || !self.is_confined(object)),
            };
        }
        effects
    }

    /// Whether only the function's own pointers lead to the object.
    fn is_unseen(&mut self, object: Object) -> bool {
        self.has(Provider::Basic) && object.kind < Kind::Restricted && self.is_confined(object)
    }

    fn other_threads_see(&mut self, location: &MemoryLocation) -> bool {
        let sources = self.sources(location.pointer);
        if self.has(Provider::Gpu) && Spaces::OWN.contains(sources.spaces) {
            return false;
        }
        !self.all_objects(location.pointer, Self::is_unseen)
    }

    pub(super) fn is_constant(&mut self, location: &MemoryLocation) -> bool {
        // The mark may date from before the load was turned to a copy on the stack.
        let is_no_copy = |query: &mut Self, object: Object| !matches!(object.base, Base::Value(slot) if query.function.opcode(slot) == Opcode::Alloca);
        if location.access.is_invariant() && self.all_objects(location.pointer, is_no_copy) {
            return true;
        }
        let sources = self.sources(location.pointer);
        let read_only = Spaces::CONSTANT | Spaces::PARAM.when(self.aliases.is_kernel);
        if self.has(Provider::Gpu) && read_only.contains(sources.spaces) {
            return true;
        }
        self.all_objects(location.pointer, |query, object| match object.base {
            Base::Symbol(id) => query.aliases.symbols[id].variable().is_some_and(|variable| variable.is_constant),
            Base::Value(value) => {
                object.kind == Kind::Slot
                    && query.function.opcode(value) == Opcode::Param
                    && query.param(value).is_some_and(|param| param.flags.contains(ParamFlags::GRID_CONSTANT))
            }
        })
    }

    fn touches(&mut self, own: &MemoryLocation, location: &MemoryLocation, timing: Timing) -> bool {
        !matches!(self.alias(own, location, timing), Some((Alias::No, _)))
    }

    fn timing(&self) -> Timing {
        self.aliases.timing
    }
}

/// Whether an access orders others around it. Volatile ones are how older CUDA code talks to other threads.
fn orders(access: Access) -> bool {
    access.is_volatile() || access.ordering() > Ordering::Relaxed
}
