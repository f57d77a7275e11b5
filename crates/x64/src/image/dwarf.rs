//! The tables that unwind frames, and those that a debugger reads.

use gimli::write::{self, Address, AttributeValue, Expression, FileId, LineProgram, LineString, RelocationTarget};
use gimli::{Encoding, Format, constants};
use raddle_base::{Id, View};
use raddle_dwarf::{Code, Home, Section, Unit};
use raddle_ir::{DebugScope, Linkage, Module, SymbolId};
use rustc_hash::FxHashMap;

use super::{Form, Image, Placed, Relocation, SectionId, SectionKind, Target};
use crate::machine::Reach;
use crate::registers::RSP;

const RETURN_ADDRESS: gimli::Register = gimli::Register(16);

/// The number of an address is that of a section or, from here on, of a symbol.
const SYMBOLS: usize = 1 << 31;
/// And from here on, of a thread's own variable.
const THREAD_LOCALS: usize = 3 << 30;

fn add_section(image: &mut Image, name: &str, kind: SectionKind, section: &Section) {
    let (id, bytes) = (image.section(name, kind), section.bytes());
    image.sections[id].append(bytes, bytes.len() as u64, if kind == SectionKind::Debug { 1 } else { 8 });
    for &write::Relocation { offset, size, target, addend, eh_pe } in &section.relocations {
        let form = if eh_pe.is_some() { Form::Relative(Reach::Direct) } else { Form::Absolute(size) };
        let (target, form) = match target {
            RelocationTarget::Symbol(number @ THREAD_LOCALS..) => {
                (Target::Symbol(SymbolId::new(number - THREAD_LOCALS)), Form::InThread)
            }
            RelocationTarget::Symbol(number @ SYMBOLS..) => (Target::Symbol(SymbolId::new(number - SYMBOLS)), form),
            RelocationTarget::Symbol(section) => (Target::Section(SectionId::new(section)), form),
            RelocationTarget::Section(other) => (Target::Section(image.section(other.name(), kind)), form),
        };
        image.sections[id].relocations.push(Relocation { offset: offset as u64, target, form, addend });
    }
}

impl Placed {
    fn address(&self, offset: u32) -> Address {
        Address::Symbol { symbol: self.section.index(), addend: self.offset as i64 + i64::from(offset) }
    }
}

pub(super) fn add_unwinding(image: &mut Image, functions: &mut [Placed]) {
    let encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 1 };
    let mut common = write::CommonInformationEntry::new(encoding, 1, -8, RETURN_ADDRESS);
    common.fde_address_encoding = constants::DW_EH_PE_pcrel | constants::DW_EH_PE_sdata4;
    common.add_instruction(write::CallFrameInstruction::Cfa(RSP.dwarf(), 8));
    common.add_instruction(write::CallFrameInstruction::Offset(RETURN_ADDRESS, -8));
    let mut table = write::FrameTable::default();
    let common = table.add_cie(common);
    for function in functions {
        let mut entry = write::FrameDescriptionEntry::new(function.address(0), function.blob.size);
        function.blob.unwinding.drain(..).for_each(|(offset, instruction)| entry.add_instruction(offset, instruction));
        table.add_fde(common, entry);
    }
    let mut section = write::EhFrame(Section::default());
    table.write_eh_frame(&mut section).expect("the offsets rise");
    add_section(image, ".eh_frame", SectionKind::Unwinding, &section.0);
}

/// One unit, with the functions that have lines and the variables that are described.
pub(super) fn add_debug(image: &mut Image, module: &Module, defined: &View<SymbolId>, functions: &[Placed]) {
    let functions = Vec::from_iter(functions.iter().filter(|function| !function.blob.lines.is_empty()));
    let statics = Vec::from_iter(defined.iter().filter_map(|id| Some((id, module.symbols[id].description.as_ref()?))));
    let nameless = DebugScope { directory: String::new(), file: "data".into(), function: String::new() };
    let main = match functions.last() {
        Some(last) => &last.blob.locations[last.blob.lines[0].1].scope,
        None if statics.is_empty() => return,
        None => &nameless,
    };
    let (lines, files) = lines(main, &functions);
    let file = |scope: &DebugScope| AttributeValue::FileIndex(files.get(&*scope.file).copied());
    let mut unit = Unit::new(main, lines, constants::DW_LANG_C11, &file);
    for (id, within) in statics {
        let (symbol, mut place) = (&image.symbols[id], Expression::new());
        place.op_addr(Address::Symbol {
            symbol: id.index() + if symbol.is_thread_local { THREAD_LOCALS } else { SYMBOLS },
            addend: 0,
        });
        symbol.is_thread_local.then(|| place.op(constants::DW_OP_GNU_push_tls_address));
        unit.add_static(within, symbol.linkage != Linkage::Internal, Home { place, class: None });
    }
    for function in &functions {
        let (blob, symbol) = (&function.blob, &image.symbols[function.symbol]);
        let home = |&(location, offset): &(_, i32)| {
            let mut place = Expression::new();
            place.op_fbreg(offset.into());
            (location, Home { place, class: None })
        };
        unit.add_function(&Code {
            name: &symbol.name,
            is_external: symbol.linkage != Linkage::Internal,
            locations: &blob.locations,
            starts: blob.lines.iter().map(|&(offset, location)| (function.address(offset), location)).collect(),
            end: function.address(blob.size),
            homes: blob.variables.iter().map(home).collect(),
        });
    }
    unit.finish().iter().for_each(|(id, section)| add_section(image, id.name(), SectionKind::Debug, section));
}

fn lines<'a>(main: &DebugScope, functions: &[&'a Placed]) -> (LineProgram, FxHashMap<&'a str, FileId>) {
    let encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 4 };
    let text = |text: &str| {
        LineString::String(text.bytes().filter(|&byte| byte != 0).chain(text.is_empty().then_some(b'.')).collect())
    };
    let mut lines = LineProgram::new(encoding, Default::default(), text(&main.directory), None, text(&main.file), None);
    let mut files = FxHashMap::<&str, FileId>::default();
    for function in functions {
        let (blob, mut previous) = (&function.blob, None);
        for file in blob.locations.items().iter().map(|location| &*location.scope.file) {
            files.entry(file).or_insert_with(|| lines.add_file(text(file), lines.default_directory(), None));
        }
        lines.begin_sequence(Some(function.address(0)));
        for (index, &(offset, location)) in blob.lines.iter().enumerate() {
            let (location, is_empty) =
                (&blob.locations[location], blob.lines.get(index + 1).is_some_and(|next| next.0 == offset));
            let file = files[&*location.scope.file];
            // A debugger takes the second row for the end of the prologue, even if it has the same line.
            if !is_empty && (previous.replace((file, location.line)) != Some((file, location.line)) || index == 1) {
                let row = lines.row();
                (row.address_offset, row.file, row.line, row.column) =
                    (offset.into(), file, location.line.into(), location.column.into());
                row.prologue_end = index == 1;
                lines.generate_row();
            }
        }
        lines.end_sequence(blob.size.into());
    }
    (lines, files)
}
