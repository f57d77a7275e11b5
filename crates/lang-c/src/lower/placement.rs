//! What attributes say of a symbol's place in an object file: its section, its visibility, its other names, and
//! whether it runs at the start or at the end.

use raddle_ir::{Alias, Linkage, Placement, Startup};

use super::{Lowered, Program};
use crate::entities::{EntityId, Marks, Role};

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

    /// Assembly outside of functions may name a static function or variable that no code needs.
    pub(super) fn keep_for_assembly(&mut self) {
        let module = &mut self.module;
        for id in module.symbols.ids() {
            if module.symbols[id].linkage == Linkage::Internal && module.is_pinned(id) {
                module.symbols[id].used = true;
            }
        }
    }

    pub(super) fn add_startup(&mut self) {
        for (id, entity) in self.unit.entities.iter().filter(|(_, it)| it.marks.contains(Marks::USED | Marks::DEFINED))
        {
            let priorities = entity.extra.as_ref().map_or([None; 2], |extra| extra.priorities);
            let lists = [Startup::Constructors, Startup::Destructors].into_iter().zip(priorities);
            for (list, priority) in lists.filter_map(|it| Some((it.0, it.1?))) {
                let function = self.symbol(id);
                self.module.add_startup(list, priority, function);
            }
        }
    }
}
