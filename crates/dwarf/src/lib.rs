//! Describes functions, their scopes, variables and types in DWARF, for both back ends.
//!
//! A back end says where code and variables have ended up, in addresses whose symbols are numbers of its own.
//!
//! Internal to raddle: its interface may change in any release.

#![forbid(unsafe_code)]

mod functions;
mod types;

use std::sync::Arc;

use gimli::write::{
    self, Address, AttributeValue, DwarfUnit, EndianVec, Expression, LineProgram, Range, RangeList, UnitEntryId,
};
use gimli::{DwAt, DwTag, LittleEndian, SectionId, constants as dw};
use raddle_base::Table;
use raddle_ir::debug::{EntryId, Subprogram, Types, VariableId, Within};
use raddle_ir::{DebugScope, Location, LocationId};
use rustc_hash::FxHashMap;

/// A section under construction, with the places in it that name something.
#[derive(Clone)]
pub struct Section {
    bytes: EndianVec<LittleEndian>,
    /// In the order in which they were written.
    pub relocations: Vec<write::Relocation>,
}

impl Section {
    /// Its contents, with zeros under the relocations.
    pub fn bytes(&self) -> &[u8] {
        self.bytes.slice()
    }
}

impl Default for Section {
    fn default() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl write::RelocateWriter for Section {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: write::Relocation) {
        self.relocations.push(relocation);
    }
}

/// A function as it has been compiled.
pub struct Code<'a> {
    /// Its symbol.
    pub name: &'a str,
    /// Whether other modules see it.
    pub is_external: bool,
    /// What the ids here refer to.
    pub locations: &'a Table<LocationId, Location>,
    /// Where the code of each location starts, in order. The first is the function's own.
    pub starts: Vec<(Address, LocationId)>,
    /// Just past it.
    pub end: Address,
    /// The slots that hold variables, by their locations.
    pub homes: Vec<(LocationId, Home)>,
}

/// Where a variable lives.
#[derive(Clone)]
pub struct Home {
    /// How to find it.
    pub place: Expression,
    /// Its address space, by CUDA's numbers.
    pub class: Option<u8>,
}

/// One compilation unit.
pub struct Unit<'a> {
    dwarf: DwarfUnit,
    /// What names a file.
    file: &'a dyn Fn(&DebugScope) -> AttributeValue,
    /// The entry of each type, for the address of each table.
    types: FxHashMap<*const Types, Table<EntryId, Option<UnitEntryId>>>,
    /// The variables that live in symbols.
    statics: FxHashMap<(*const Subprogram, VariableId), Home>,
    ranges: Vec<[Address; 2]>,
}

impl<'a> Unit<'a> {
    /// One for this file, in the version of DWARF that its lines have. Before version 3, a scope is one range of addresses.
    pub fn new(
        main: &DebugScope,
        lines: LineProgram,
        language: gimli::DwLang,
        file: &'a dyn Fn(&DebugScope) -> AttributeValue,
    ) -> Self {
        let mut dwarf = DwarfUnit::new(lines.encoding());
        dwarf.unit.line_program = lines;
        let mut this =
            Self { dwarf, file, types: FxHashMap::default(), statics: FxHashMap::default(), ranges: Vec::new() };
        let root = this.dwarf.unit.root();
        this.set_text(root, dw::DW_AT_producer, concat!("raddle ", env!("CARGO_PKG_VERSION")));
        this.set(root, dw::DW_AT_language, AttributeValue::Language(language));
        this.set_text(root, dw::DW_AT_name, &main.file);
        this.set_text(root, dw::DW_AT_comp_dir, &main.directory);
        this
    }

    /// Says which variable a symbol holds. That comes before any function.
    pub fn add_static(&mut self, within: &Within, is_external: bool, home: Home) {
        match &within.subprogram {
            Some(globals) if globals.name.is_empty() => {
                let entry = self.variable(self.dwarf.unit.root(), globals, within.variable, Some(&home));
                self.set(entry, dw::DW_AT_external, AttributeValue::Flag(is_external));
            }
            Some(function) => _ = self.statics.insert((Arc::as_ptr(function), within.variable), home),
            None => {}
        }
    }

    /// The sections that are not empty.
    pub fn finish(mut self) -> Vec<(SectionId, Section)> {
        let (root, ranges) = (self.dwarf.unit.root(), std::mem::take(&mut self.ranges));
        if self.has_lists() && !ranges.is_empty() {
            self.set(root, dw::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
            self.list(root, &ranges);
        }
        let (mut sections, mut written) = (write::Sections::new(Section::default()), Vec::new());
        self.dwarf.write(&mut sections).expect("the unit is well formed");
        _ = sections.for_each_mut(|id, section| {
            written.extend((!section.bytes().is_empty()).then(|| (id, std::mem::take(section))));
            Ok::<_, ()>(())
        });
        written
    }

    fn add(&mut self, parent: UnitEntryId, tag: DwTag, name: &str) -> UnitEntryId {
        let entry = self.dwarf.unit.add(parent, tag);
        self.set_text(entry, dw::DW_AT_name, name);
        entry
    }

    fn set(&mut self, entry: UnitEntryId, attribute: DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(attribute, value);
    }

    fn set_text(&mut self, entry: UnitEntryId, attribute: DwAt, text: &str) {
        if !text.is_empty() {
            self.set(entry, attribute, AttributeValue::String(text.bytes().filter(|&byte| byte != 0).collect()));
        }
    }

    fn has_lists(&self) -> bool {
        self.dwarf.unit.version() >= 3
    }

    /// Says which code an entry covers.
    fn cover(&mut self, entry: UnitEntryId, ranges: &[[Address; 2]]) {
        match ranges {
            [_, _, ..] if self.has_lists() => self.list(entry, ranges),
            [[low, _], .., [_, high]] | [[low, high]] => {
                self.set(entry, dw::DW_AT_low_pc, AttributeValue::Address(*low));
                self.set(entry, dw::DW_AT_high_pc, AttributeValue::Address(*high));
            }
            [] => {}
        }
    }

    fn list(&mut self, entry: UnitEntryId, ranges: &[[Address; 2]]) {
        let list = self
            .dwarf
            .unit
            .ranges
            .add(RangeList(ranges.iter().map(|&[begin, end]| Range::StartEnd { begin, end }).collect()));
        self.set(entry, dw::DW_AT_ranges, AttributeValue::RangeListRef(list));
    }
}
