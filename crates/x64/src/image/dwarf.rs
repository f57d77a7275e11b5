//! The tables that unwind frames, and those that give code its lines.

use gimli::write::{self, Address, AttributeValue, EndianVec, FileId, LineProgram, LineString, RelocationTarget};
use gimli::{Encoding, Format, LittleEndian, constants};
use raddle_base::Id;
use raddle_ir::Linkage;
use rustc_hash::FxHashMap;

use super::{Form, Image, Placed, Relocation, SectionId, SectionKind, Target};
use crate::machine::Reach;
use crate::registers::RSP;

const RETURN_ADDRESS: gimli::Register = gimli::Register(16);

/// A section under construction. Its addresses name sections in place of symbols.
#[derive(Clone)]
struct Writer(EndianVec<LittleEndian>, Vec<write::Relocation>);

impl write::RelocateWriter for Writer {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.0
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.0
    }

    fn relocate(&mut self, relocation: write::Relocation) {
        self.1.push(relocation);
    }
}

impl Writer {
    fn new() -> Self {
        Self(EndianVec::new(LittleEndian), Vec::new())
    }

    fn add_to(&self, image: &mut Image, name: &str, kind: SectionKind) {
        let (id, bytes) = (image.section(name, kind), self.0.slice());
        image.sections[id].append(bytes, bytes.len() as u64, if kind == SectionKind::Debug { 1 } else { 8 });
        for &write::Relocation { offset, size, target, addend, eh_pe } in &self.1 {
            let target = Target::Section(match target {
                RelocationTarget::Symbol(section) => SectionId::new(section),
                RelocationTarget::Section(other) => image.section(other.name(), kind),
            });
            let form = if eh_pe.is_some() { Form::Relative(Reach::Direct) } else { Form::Absolute(size) };
            image.sections[id].relocations.push(Relocation { offset: offset as u64, target, form, addend });
        }
    }
}

impl Placed {
    fn address(&self) -> Address {
        Address::Symbol { symbol: self.section.index(), addend: self.offset as i64 }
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
        let mut entry = write::FrameDescriptionEntry::new(function.address(), function.blob.size);
        function.blob.unwinding.drain(..).for_each(|(offset, instruction)| entry.add_instruction(offset, instruction));
        table.add_fde(common, entry);
    }
    let mut section = write::EhFrame(Writer::new());
    table.write_eh_frame(&mut section).expect("the offsets rise");
    section.0.add_to(image, ".eh_frame", SectionKind::Unwinding);
}

/// One unit, with the functions that have lines.
pub(super) fn add_lines(image: &mut Image, functions: &[Placed]) {
    let functions = Vec::from_iter(functions.iter().filter(|function| !function.blob.lines.is_empty()));
    let Some(last) = functions.last() else { return };
    let encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 4 };
    let text =
        |text: &str| Vec::from_iter(text.bytes().filter(|&byte| byte != 0).chain(text.is_empty().then_some(b'.')));
    let main = &last.blob.locations[last.blob.lines[0].1].scope;
    let [directory, name] = [&main.directory, &main.file].map(|it| LineString::String(text(it)));
    let mut lines = LineProgram::new(encoding, Default::default(), directory, None, name, None);
    let (mut dwarf, mut files) = (write::DwarfUnit::new(encoding), FxHashMap::<&str, FileId>::default());
    let root = dwarf.unit.root();
    for function in &functions {
        let (blob, symbol) = (&function.blob, &image.symbols[function.symbol]);
        let entry = dwarf.unit.add(root, constants::DW_TAG_subprogram);
        let entry = dwarf.unit.get_mut(entry);
        entry.set(constants::DW_AT_name, AttributeValue::String(text(&symbol.name)));
        entry.set(constants::DW_AT_external, AttributeValue::Flag(symbol.linkage != Linkage::Internal));
        entry.set(constants::DW_AT_low_pc, AttributeValue::Address(function.address()));
        entry.set(constants::DW_AT_high_pc, AttributeValue::Udata(blob.size.into()));
        lines.begin_sequence(Some(function.address()));
        let mut previous = None;
        for (index, &(offset, location)) in blob.lines.iter().enumerate() {
            let location = &blob.locations[location];
            let file = *files.entry(&location.scope.file).or_insert_with(|| {
                lines.add_file(LineString::String(text(&location.scope.file)), lines.default_directory(), None)
            });
            let is_empty = blob.lines.get(index + 1).is_some_and(|next| next.0 == offset);
            // A debugger takes the second row for the end of the prologue, even if it has the same line.
            if !is_empty && (previous.replace((file, location.line)) != Some((file, location.line)) || index == 1) {
                let row = lines.row();
                (row.address_offset, row.file, row.line, row.column) =
                    (offset.into(), file, location.line.into(), location.column.into());
                lines.generate_row();
            }
        }
        lines.end_sequence(blob.size.into());
    }
    let ranges =
        functions.iter().map(|it| write::Range::StartLength { begin: it.address(), length: it.blob.size.into() });
    let ranges = dwarf.unit.ranges.add(write::RangeList(ranges.collect()));
    dwarf.unit.line_program = lines;
    let unit = dwarf.unit.get_mut(root);
    unit.set(constants::DW_AT_producer, AttributeValue::String(concat!("raddle ", env!("CARGO_PKG_VERSION")).into()));
    unit.set(constants::DW_AT_language, AttributeValue::Language(constants::DW_LANG_C11));
    unit.set(constants::DW_AT_name, AttributeValue::String(text(&main.file)));
    unit.set(constants::DW_AT_comp_dir, AttributeValue::String(text(&main.directory)));
    unit.set(constants::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
    unit.set(constants::DW_AT_ranges, AttributeValue::RangeListRef(ranges));
    let mut sections = write::Sections::new(Writer::new());
    dwarf.write(&mut sections).expect("the unit is well formed");
    _ = sections.for_each(|id, writer| {
        (!writer.0.slice().is_empty()).then(|| writer.add_to(image, id.name(), SectionKind::Debug));
        Ok::<_, ()>(())
    });
}
