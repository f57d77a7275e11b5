//! What attributes say of a symbol's place in an object file: its section, its visibility, its other names, and
//! whether it runs at the start or at the end.

use raddle_base::Position;
use raddle_ir::{
    AddressSpace, Alias, Entity, Initializer, Linkage, Placement, Relocation, Symbol, Type, Variable, VariableKind,
};

use super::{Lowered, Program};
use crate::entities::{EntityId, Marks, Role};

/// The lists of constructors and of destructors.
const STARTUP: [&str; 2] = [".init_array", ".fini_array"];

impl Program<'_> {
    pub(super) fn placement(&self, id: EntityId, is_defined: bool) -> Option<Box<Placement>> {
        let (entity, extra) = (&self.unit.entities[id], self.unit.entities[id].extra.as_ref());
        let placement = Placement {
            is_hidden: self.is_hidden(id, is_defined),
            section: extra.and_then(|extra| extra.section.clone()),
            align: extra.filter(|_| entity.role == Role::Function).map_or(0, |extra| extra.align),
            aliases: Vec::new(),
        };
        (!self.unit.is_cpp() && placement != Placement::default()).then(|| Box::new(placement))
    }

    fn is_hidden(&self, id: EntityId, is_defined: bool) -> bool {
        let entity = &self.unit.entities[id];
        let by_default = is_defined && self.options.host.hides_definitions && !entity.is(Marks::VISIBLE);
        (entity.is(Marks::HIDDEN) || by_default) && !entity.is(Marks::STATIC)
    }

    /// Within the file an alias is what it names, unless it is weak. Other files get a symbol of its own.
    pub(super) fn add_aliases(&mut self) -> Lowered<()> {
        for (id, entity, label) in self.unit.entities.iter().filter_map(|(id, it)| Some((id, it, it.alias()?))) {
            let Some(target) = self.by_name.get(label).copied().filter(|&target| self.module.defines(target)) else {
                return Err(self.error(entity.token, format!("this file does not define `{}`", label.escape_debug())));
            };
            if !entity.is(Marks::STATIC) {
                let label = entity.extra.as_ref().and_then(|extra| extra.label.clone());
                let (name, is_hidden) =
                    (label.unwrap_or(self.unit.names.show(entity.name).into()), self.is_hidden(id, true));
                let linkage = if entity.is(Marks::WEAK) { Linkage::Weak } else { Linkage::External };
                let target = &mut self.module.symbols[target];
                target.placement.get_or_insert_default().aliases.push(Alias { name, linkage, is_hidden });
                target.used = true;
            }
        }
        Ok(())
    }

    /// Each constructor and destructor gets a pointer to it, in the section that the loader walks.
    pub(super) fn add_startup(&mut self) {
        for (id, entity) in self.unit.entities.iter().filter(|(_, it)| it.marks.contains(Marks::USED | Marks::DEFINED))
        {
            let priorities = entity.extra.as_ref().map_or([None; 2], |extra| extra.priorities);
            for (list, priority) in STARTUP.into_iter().zip(priorities).filter_map(|it| Some((it.0, it.1?))) {
                let section = Some(if priority == u32::MAX { list.into() } else { format!("{list}.{priority:05}") });
                let relocation =
                    Relocation { offset: 0, symbol: self.symbol(id), addend: 0, space: AddressSpace::GENERIC };
                let pointer = Variable {
                    space: AddressSpace::GENERIC,
                    layout: Type::PTR.layout(),
                    kind: VariableKind::Plain,
                    is_constant: false,
                    externally_initialized: false,
                    thread_local: false,
                    initializer: Some(Initializer { relocations: vec![relocation], ..Initializer::default() }),
                };
                let name = format!("$startup{}", self.module.symbols.len());
                let symbol = Symbol::new(name, Linkage::Internal, Position::NONE, Entity::Variable(pointer));
                let placement = Some(Box::new(Placement { section, ..Placement::default() }));
                self.module.add(Symbol { used: true, placement, ..symbol }, None);
            }
        }
    }
}
