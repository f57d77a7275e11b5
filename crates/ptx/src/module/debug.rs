//! DWARF for a debugger, as sections of PTX. ptxas makes the table of lines, and resolves labels and names.
//!
//! It is version 2, with the address classes of NVIDIA's guide to interoperability.

use gimli::write::{Address, AttributeValue, Expression, LineProgram, LineString, Relocation, RelocationTarget};
use gimli::{Encoding, Format, SectionId, constants};
use raddle_base::Table;
use raddle_dwarf::{Code, Home, Unit};
use raddle_ir::{AddressSpace, Linkage, Location, LocationId, SymbolId};

use super::{Context, home_space};
use crate::function::FRAME;
use crate::text::{List, Text, put};

const LOCAL_CLASS: u8 = 6;
const CLASSES: [(AddressSpace, u8); 3] =
    [(AddressSpace::CONSTANT, 4), (AddressSpace::GLOBAL, 5), (AddressSpace::SHARED, 8)];
const BYTES_PER_LINE: usize = 32;

/// What a function's text has, for a debugger.
pub(crate) struct Marks {
    pub function: SymbolId,
    pub locations: Table<LocationId, Location>,
    /// The location at each label. One more label ends the function.
    pub labels: Vec<LocationId>,
    /// Each variable's offset in the frame.
    pub slots: Vec<(LocationId, u32)>,
}

/// Names that DWARF refers to must differ throughout the module.
pub(crate) fn label(function: SymbolId, number: usize) -> String {
    format!("$L__debug{}_{number}", function.0)
}

pub(crate) fn frame(function: SymbolId) -> String {
    format!("{FRAME}{}", function.0)
}

impl Context<'_> {
    pub(super) fn write_debug<'a>(&self, functions: impl Iterator<Item = &'a Marks>, text: &mut Text) {
        let functions = Vec::from_iter(functions.filter(|it| !it.labels.is_empty()));
        let Some(main) = functions.first().map(|it| &it.locations[it.labels[0]].scope) else {
            // ptxas refuses a `debug` target without these sections.
            return put!(*text, "\t.section\t.debug_abbrev\t{\t}\n\t.section\t.debug_info\t{\t}\n");
        };
        let mut names = Vec::new();
        let mut address = |name: String| {
            names.push(name);
            Address::Symbol { symbol: names.len() - 1, addend: 0 }
        };
        let file = |scope: &_| AttributeValue::Udata(self.lines.file(scope).into());
        let mut unit = Unit::new(main, lines_of_ptxas(), constants::DW_LANG_C_plus_plus, &file);
        for (id, symbol) in self.symbols.iter().filter(|it| self.defined.contains(it.0)) {
            if let (Some(within), Some(variable)) = (&symbol.description, symbol.variable()) {
                let class = CLASSES.iter().find(|row| row.0 == home_space(variable)).map(|row| row.1);
                unit.add_static(
                    within,
                    symbol.linkage != Linkage::Internal,
                    home(address(self.names[id].to_string()), 0, class),
                );
            }
        }
        for Marks { function, locations, labels, slots } in functions {
            let starts =
                labels.iter().enumerate().map(|(number, &it)| (address(label(*function, number)), it)).collect();
            let (end, frame) = (address(label(*function, labels.len())), address(frame(*function)));
            let homes =
                slots.iter().map(|&(location, offset)| (location, home(frame, offset, Some(LOCAL_CLASS)))).collect();
            let is_external = self.symbols[*function].linkage != Linkage::Internal;
            unit.add_function(&Code { name: &self.names[*function], is_external, locations, starts, end, homes });
        }
        for (id, section) in unit.finish().iter().filter(|it| it.0 != SectionId::DebugLine) {
            let bytes = if *id == SectionId::DebugAbbrev { &with_old_forms(section.bytes()) } else { section.bytes() };
            write_section(id.name(), bytes, &section.relocations, &names, text);
        }
    }
}

/// Stands in for the table of lines, so that the unit refers to one.
fn lines_of_ptxas() -> LineProgram {
    let (encoding, name) =
        (Encoding { address_size: 8, format: Format::Dwarf32, version: 2 }, || LineString::String(".".into()));
    let mut lines = LineProgram::new(encoding, Default::default(), name(), None, name(), None);
    lines.begin_sequence(None);
    lines.end_sequence(0);
    lines
}

fn home(address: Address, offset: u32, class: Option<u8>) -> Home {
    let mut place = Expression::new();
    place.op_addr(address);
    (offset > 0).then(|| place.op_plus_uconst(offset.into()));
    Home { place, class }
}

/// ptxas knows an expression only as a `block1`. Ours are so short that their bytes are the same.
fn with_old_forms(abbreviations: &[u8]) -> Vec<u8> {
    let mut numbers = Vec::from_iter(abbreviations.split_inclusive(|byte| byte & 0x80 == 0));
    // Each has a code, a tag and a flag, then pairs of an attribute and a form, up to two zeros.
    let mut attribute = 3;
    while let Some([name, form]) = numbers.get_mut(attribute..attribute + 2) {
        if u16::from(form[0]) == constants::DW_FORM_exprloc.0 {
            *form = &[constants::DW_FORM_block1.0 as u8];
        }
        attribute += if *name == [0] { 5 } else { 2 };
    }
    numbers.concat()
}

fn write_section(name: &str, contents: &[u8], relocations: &[Relocation], names: &[String], text: &mut Text) {
    let bytes = |range: std::ops::Range<usize>, text: &mut Text| {
        for line in contents[range].chunks(BYTES_PER_LINE) {
            put!(*text, ".b8 ", List(line.iter().map(|&byte| u32::from(byte))), "\n");
        }
    };
    let (mut relocations, mut done) = (Vec::from_iter(relocations), 0);
    relocations.sort_by_key(|relocation| relocation.offset);
    put!(*text, "\t.section\t", name, "\n\t{\n");
    for relocation in relocations {
        bytes(std::mem::replace(&mut done, relocation.offset + usize::from(relocation.size))..relocation.offset, text);
        let target = match relocation.target {
            RelocationTarget::Symbol(number) => &names[number],
            RelocationTarget::Section(id) => id.name(),
        };
        put!(*text, ".b", 8 * u32::from(relocation.size), " ", target, "\n");
    }
    bytes(done..contents.len(), text);
    put!(*text, "\t}\n");
}
