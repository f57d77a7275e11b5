//! Writes an image as an object file.

use object::write::{self, Object, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, RelocationFlags, SymbolFlags, SymbolKind, SymbolScope, elf};
use raddle_base::{Table, View};
use raddle_ir::{Linkage, SymbolId};

use super::{Form, Image, SectionId, SectionKind, Symbol, Target};
use crate::machine::Reach;

impl Image {
    /// The bytes of an ELF object file. `name` is that of its source.
    pub fn into_object(mut self, name: &str) -> Result<Vec<u8>, String> {
        if !self.assembly.is_empty() {
            return self.assemble(name);
        }
        let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
        object.add_file_symbol(name.bytes().filter(|&byte| byte != 0).collect());
        let sections = Table::<SectionId, _>::from_iter(self.sections.items_mut().iter_mut().map(|section| {
            let id = object.add_section(Vec::new(), section.name.clone().into(), kind_of(section.kind, &section.name));
            let own = object.section_mut(id);
            if own.is_bss() {
                own.append_bss(section.size, section.align.into());
            } else {
                section.bytes.resize(section.size as usize, 0);
                own.set_data(std::mem::take(&mut section.bytes), section.align.into());
            }
            if let object::SectionKind::Elf(kind) = kind_of(section.kind, &section.name) {
                let flags =
                    if kind == elf::SHT_X86_64_UNWIND { elf::SHF_ALLOC } else { elf::SHF_ALLOC | elf::SHF_WRITE };
                own.flags = object::SectionFlags::Elf { sh_flags: flags.into() };
            }
            id
        }));
        // Without this, the linker would make the stack executable.
        object.add_section(Vec::new(), b".note.GNU-stack".into(), object::SectionKind::Other);

        let listed = self.listed_symbols();
        let symbols = Table::<SymbolId, _>::from_iter(
            self.symbols
                .iter_mut()
                .map(|(id, symbol)| listed.contains(id).then(|| object.add_symbol(describe(symbol, &sections)))),
        );
        for (id, section) in self.sections.iter() {
            for relocation in &section.relocations {
                let symbol = match relocation.target {
                    Target::Symbol(symbol) => symbols[symbol].expect("it is named"),
                    Target::Section(section) => object.section_symbol(sections[section]),
                };
                let r_type = relocation_type(relocation.form).0;
                let (offset, addend, flags) = (relocation.offset, relocation.addend, RelocationFlags::Elf { r_type });
                object
                    .add_relocation(sections[id], write::Relocation { offset, symbol, addend, flags })
                    .expect("ELF has it");
            }
        }
        Ok(object.write().expect("the object is well formed"))
    }

    /// Those that it defines or refers to.
    pub(super) fn listed_symbols(&self) -> View<SymbolId> {
        let is_defined = |id| self.symbols[id].place.is_some() || self.symbols[id].common_align != 0;
        let mut listed = View::from_fn(self.symbols.len(), is_defined);
        for relocation in self.sections.items().iter().flat_map(|section| &section.relocations) {
            if let Target::Symbol(id) = relocation.target {
                listed.insert(id);
            }
        }
        listed
    }
}

/// Its number and its name.
pub(super) fn relocation_type(form: Form) -> (u32, &'static str) {
    match form {
        Form::InThread => (elf::R_X86_64_DTPOFF64, "DTPOFF64"),
        Form::Absolute(4) => (elf::R_X86_64_32, "32"),
        Form::Absolute(_) => (elf::R_X86_64_64, "64"),
        Form::Relative(Reach::Direct) => (elf::R_X86_64_PC32, "PC32"),
        Form::Relative(Reach::Call) => (elf::R_X86_64_PLT32, "PLT32"),
        Form::Relative(Reach::Indirect) => (elf::R_X86_64_REX_GOTPCRELX, "REX_GOTPCRELX"),
        Form::Relative(Reach::ThreadOffset) => (elf::R_X86_64_GOTTPOFF, "GOTTPOFF"),
        Form::Relative(Reach::ThreadIndex) => (elf::R_X86_64_TLSGD, "TLSGD"),
    }
}

fn kind_of(kind: SectionKind, name: &str) -> object::SectionKind {
    use object::SectionKind::*;
    match kind {
        _ if name.starts_with(".init_array") => Elf(elf::SHT_INIT_ARRAY),
        _ if name.starts_with(".fini_array") => Elf(elf::SHT_FINI_ARRAY),
        SectionKind::Code => Text,
        SectionKind::Constants => ReadOnlyData,
        SectionKind::Addresses | SectionKind::Data => Data,
        SectionKind::Zeros => UninitializedData,
        SectionKind::ThreadData => Tls,
        SectionKind::ThreadZeros => UninitializedTls,
        SectionKind::Unwinding => Elf(elf::SHT_X86_64_UNWIND),
        SectionKind::Debug => Debug,
    }
}

/// It takes the name.
fn describe(symbol: &mut Symbol, sections: &Table<SectionId, write::SectionId>) -> write::Symbol {
    let kind = match symbol {
        Symbol { is_thread_local: true, .. } => SymbolKind::Tls,
        Symbol { is_function: true, .. } => SymbolKind::Text,
        _ => SymbolKind::Data,
    };
    let scope = match symbol.linkage {
        Linkage::Internal if symbol.place.is_some() => SymbolScope::Compilation,
        _ if symbol.is_hidden => SymbolScope::Linkage,
        _ => SymbolScope::Dynamic,
    };
    let mut name = std::mem::take(&mut symbol.name).into_bytes();
    name.retain(|&byte| byte != 0);
    let (section, value) = match symbol.place {
        Some((section, offset)) => (SymbolSection::Section(sections[section]), offset),
        None if symbol.common_align != 0 => (SymbolSection::Common, symbol.common_align.into()),
        None => (SymbolSection::Undefined, 0),
    };
    write::Symbol {
        name,
        value,
        size: symbol.size,
        kind,
        scope,
        weak: symbol.is_weak() && symbol.common_align == 0,
        section,
        flags: SymbolFlags::None,
    }
}
