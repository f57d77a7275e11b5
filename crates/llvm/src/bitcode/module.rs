//! The module's block: its globals, and the tables that its functions share.

use raddle_base::{Position, Result};
use raddle_ir::{AddressSpace, Type, VariableKind};
use rustc_hash::FxHashSet;

use super::Index;
use super::codes::{self, block, module, value_name};
use super::constants::{self, Values};
use super::stream::{Block, Entry, Extent, Fields, Record, damaged};
use crate::annotations::{self, Item, Tuples};
use crate::attributes::{FOREIGN_CONVENTIONS, Formal, KERNEL_CONVENTION};
use crate::constants::{Operand, Term};
use crate::debug::NodeId;
use crate::limits::Fuel;
use crate::types::Ty;
use crate::unit::{self, Body, Global, GlobalId, GlobalKind, Prototype, Storage, Unit, utf8};

/// Reads the module at `extent`. Its globals have their names in `strings`, and are all at `position`.
pub fn read(bytes: &[u8], extent: &Extent, strings: &[u8], position: Position, index: Index) -> Result<(Unit, Index)> {
    let (unit, fuel) = (Unit::default(), Fuel::for_input(bytes.len()));
    let (version, bodiless, valueless, sections) = Default::default();
    let mut reader = Reader { bytes, strings, position, unit, index, fuel, version, bodiless, valueless, sections };
    let (mut block, mut record) = (Block::bare(bytes, extent), Record::default());
    loop {
        match block.next(&mut record)? {
            Entry::Record(code) => reader.record(code, record.fields())?,
            Entry::Block(extent) => reader.block(extent, &mut record)?,
            Entry::End => return reader.finish(),
        }
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    strings: &'a [u8],
    position: Position,
    unit: Unit,
    index: Index,
    /// Many globals can share one long name or type.
    fuel: Fuel,
    /// 1 if operands are relative, and 2 if names are in a table of strings too.
    version: u64,
    /// The functions whose blocks are still to come, in their order.
    bodiless: std::collections::VecDeque<GlobalId>,
    /// The variables and aliases, each with the number of its value.
    valueless: Vec<(GlobalId, u64)>,
    /// Globals number these from 1.
    sections: Vec<Box<str>>,
}

impl Reader<'_> {
    fn record(&mut self, code: u64, mut fields: Fields) -> Result<()> {
        let header = &mut self.unit.module;
        match code {
            module::VERSION => self.version = fields.next()?,
            module::TRIPLE => header.triple = utf8(fields.bytes(), "the target triple")?,
            module::DATA_LAYOUT => header.data_layout = utf8(fields.bytes(), "the data layout")?,
            module::ASSEMBLY => header.assembly = utf8(fields.bytes(), "inline assembly")?,
            module::SECTION => self.sections.push(utf8(fields.bytes(), "a section's name")?.into()),
            module::VARIABLE | module::FUNCTION | module::ALIAS | module::OLD_ALIAS => self.global(code, fields)?,
            module::IFUNC => refuse!("`ifunc` is not supported"),
            _ => {}
        }
        Ok(())
    }

    fn global(&mut self, code: u64, mut fields: Fields) -> Result<()> {
        let name = match self.version {
            1 => &[][..],
            2 => {
                let (start, len) = (fields.next()? as usize, fields.next()? as usize);
                let name = self.strings.get(start..).and_then(|rest| rest.get(..len));
                name.ok_or_else(|| damaged("a name is not in the table of strings"))?
            }
            version => refuse!("version {version} of the bitcode format is not supported"),
        };
        self.fuel.spend(name.len())?;
        let id = GlobalId(self.unit.globals.len() as u32);
        let (section, visibility) = match code {
            module::VARIABLE => (fields.at(5), fields.at(6)),
            module::FUNCTION => (fields.at(6), fields.at(7)),
            _ => (0, fields.at(if code == module::ALIAS { 4 } else { 3 })),
        };
        let named = |index| self.sections.get(index as usize).cloned().ok_or_else(|| damaged("a section has no name"));
        let (section, is_hidden) = (section.checked_sub(1).map(named).transpose()?, visibility == 1);
        self.fuel.spend(section.as_deref().map_or(0, str::len))?;
        let (kind, space, linkage) = match code {
            module::VARIABLE => self.variable(id, fields).map(|(kind, space)| (kind, space, fields.at(3)))?,
            module::FUNCTION => (self.function(id, fields)?, unit::address_space(fields.at(16))?, fields.at(3)),
            _ => {
                let ty = fields.next()?;
                let space =
                    if code == module::ALIAS { unit::address_space(fields.next()?)? } else { self.space_of(ty)? };
                self.valueless.push((id, fields.next()?));
                (GlobalKind::Unknown, space, fields.next()?)
            }
        };
        let global = Global::new(utf8(name, "a global's name")?, self.position, kind);
        self.unit.globals.push(Global { linkage: codes::linkage(linkage), space, is_hidden, section, ..global });
        self.index.values.push(Operand { ty: Ty::Plain(Type::pointer(space)), term: Term::Global(id) });
        Ok(())
    }

    /// `[type, flags and space, initializer + 1, linkage, alignment, section, visibility, thread-local, _, external]`
    fn variable(&mut self, id: GlobalId, fields: Fields) -> Result<(GlobalKind, AddressSpace)> {
        let (ty, flags) = (fields.at(0), fields.at(1));
        let (ty, space) = match flags & 2 {
            0 => (self.index.types.pointee(ty).unwrap_or(u64::MAX), self.space_of(ty)?),
            _ => (ty, unit::address_space(flags >> 2)?),
        };
        self.valueless.extend(fields.at(2).checked_sub(1).map(|value| (id, value)));
        let storage = Storage {
            ty: self.index.types.get(ty)?,
            align: codes::alignment(fields.at(4))?,
            kind: VariableKind::Plain,
            is_constant: flags & 1 != 0,
            thread_local: fields.at(7) != 0,
            externally_initialized: fields.at(9) != 0,
            initializer: None,
        };
        Ok((GlobalKind::Variable(storage), space))
    }

    fn space_of(&self, pointer: u64) -> Result<AddressSpace> {
        let ty = self.unit.tables.types.plain(self.index.types.get(pointer)?)?;
        ty.space().ok_or_else(|| damaged("a global is no pointer"))
    }

    /// `[type, convention, is declaration, linkage, attributes, _, section, visibility, _, _, prologue, _, _, prefix, ...]`
    fn function(&mut self, id: GlobalId, fields: Fields) -> Result<GlobalKind> {
        if fields.at(10) != 0 || fields.at(13) != 0 {
            refuse!("`prefix` and `prologue` data are not supported");
        }
        if FOREIGN_CONVENTIONS.contains(&fields.at(1)) {
            refuse!("the calling convention {} is not supported", fields.at(1));
        }
        let (types, list) = (&self.index.types, self.index.attributes.get(fields.at(4)));
        let ty = types.function(fields.at(0), &self.unit.tables.types)?;
        let settings = self.index.attributes.settings(list);
        self.fuel.spend(ty.params.len() + settings.len())?;
        let param = |(index, &ty)| Ok(Formal { ty: types.get(ty)?, attributes: list.param(index, Some(ty), types) });
        let params = ty.params.iter().enumerate().map(param).collect::<Result<_>>()?;
        let mut prototype = Prototype::new(Formal { ty: ty.result, attributes: list.result() }, params, ty.is_variadic);
        prototype.attributes = list.function;
        prototype.is_kernel = fields.at(1) == KERNEL_CONVENTION;
        annotations::apply_settings(&mut prototype, settings)?;
        self.bodiless.extend((fields.at(2) == 0).then_some(id));
        Ok(GlobalKind::Function(prototype))
    }

    fn block(&mut self, extent: Extent, record: &mut Record) -> Result<()> {
        let Index { info, types, attributes, values, metadata, scope_names, .. } = &mut self.index;
        if extent.id == block::INFO {
            return info.read(self.bytes, &extent);
        }
        let mut block = info.open(self.bytes, &extent);
        match extent.id {
            block::TYPES => types.read(block, &mut self.unit.tables.types)?,
            block::ATTRIBUTE_GROUPS => attributes.read_groups(block, types)?,
            block::ATTRIBUTE_LISTS => attributes.read_lists(block)?,
            block::CONSTANTS => {
                constants::read(block, record, types, &mut self.unit.tables, &mut Values { outer: &[], own: values })?;
            }
            block::METADATA | block::METADATA_KINDS => metadata.read(block, record, self.bytes)?,
            block::SCOPE_NAMES => {
                while block.next_record(record)?.is_some() {
                    scope_names.push(record.fields().bytes());
                }
            }
            block::VALUE_NAMES if self.version < 2 => read_names(block, record, values, &mut self.unit)?,
            block::FUNCTION => {
                let id = self.bodiless.pop_front().ok_or_else(|| damaged("a body belongs to no function"))?;
                if let GlobalKind::Function(prototype) = &mut self.unit.globals[id].kind {
                    prototype.body = Some(Body { bytes: extent.bytes, entry_width: extent.width, ..Body::default() });
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self) -> Result<(Unit, Index)> {
        if !self.bodiless.is_empty() {
            return Err(damaged("a function lacks its body"));
        }
        for &(id, number) in &self.valueless {
            let value = codes::pick(&self.index.values, number, "value")?;
            match &mut self.unit.globals[id].kind {
                GlobalKind::Variable(storage) => storage.initializer = Some(value),
                kind => *kind = GlobalKind::Alias(value),
            }
        }
        let mut names = FxHashSet::with_capacity_and_hasher(self.unit.globals.len(), Default::default());
        let globals = self.unit.globals.items();
        if let Some(twin) = globals.iter().find(|global| !global.name.is_empty() && !names.insert(&global.name)) {
            refuse!("`@{}` is defined twice", twin.name.escape_debug());
        }
        for (name, nodes) in std::mem::take(&mut self.index.metadata.named) {
            annotations::apply(&mut self, &name, |_| Ok(nodes))?;
        }
        self.unit.finish(&Vec::from_iter(self.unit.globals.ids()), self.bytes.len())?;
        Ok((self.unit, self.index))
    }
}

/// The names of globals, where older bitcode has them.
fn read_names(mut block: Block, record: &mut Record, values: &[Operand], unit: &mut Unit) -> Result<()> {
    while let Some(code) = block.next_record(record)? {
        let mut fields = record.fields();
        if let value_name::PLAIN | value_name::FUNCTION = code
            && let Term::Global(id) = codes::pick(values, fields.next()?, "value")?.term
        {
            // A function's entry has the offset of its body too.
            fields.take(u64::from(code == value_name::FUNCTION))?;
            unit.globals[id].name = utf8(fields.bytes(), "a global's name")?;
        }
    }
    Ok(())
}

impl Tuples for Reader<'_> {
    fn unit(&mut self) -> &mut Unit {
        &mut self.unit
    }

    fn tuple(&mut self, node: NodeId) -> Result<Vec<Item>> {
        let items = self.index.metadata.tuple(node, &self.index.values);
        let size = |item: &Item| if let Item::String(text) = item { 1 + text.len() } else { 1 };
        self.fuel.spend(items.iter().map(size).sum()).map(|()| items)
    }
}
