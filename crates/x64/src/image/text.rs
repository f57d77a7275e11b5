//! Makes an object file of an image that has assembly outside of its functions.
//!
//! That may use any directive on any of our symbols, as `.symver` and `.set` do, so `as` must see both at once.
//! It gets our sections as bytes, labels and relocations, and then the user's text.

use std::fmt::{self, Display, Write};

use raddle_ir::Linkage;

use super::elf::relocation_type;
use super::{Image, Section, SectionId, SectionKind, Symbol, Target};
use crate::assembler;

impl Image {
    pub(super) fn assemble(&self, name: &str) -> Result<Vec<u8>, String> {
        let mut text = String::new();
        self.write_text(&mut text, name).expect("writing to a string cannot fail");
        assembler::assemble(&text, |place, message| {
            format!("the assembler refuses the assembly outside of functions: {place}{message}")
        })
    }

    fn write_text(&self, out: &mut String, name: &str) -> fmt::Result {
        writeln!(out, ".file \"{}\"", Escaped(name.as_bytes()))?;
        self.listed_symbols().iter().try_for_each(|id| declare(out, &self.symbols[id]))?;
        self.sections.ids().try_for_each(|id| self.write_section(out, id))?;
        writeln!(out, ".section .note.GNU-stack, \"\", @progbits\n.text\n.balign 16")?;
        writeln!(out, "# 1 \"module asm\"\n{}", self.assembly)
    }

    fn write_section(&self, out: &mut String, id: SectionId) -> fmt::Result {
        let (section, start) = (&self.sections[id], |id: SectionId| format!(".Lraddle.section{}", id.0));
        writeln!(out, ".section \"{}\", {}", Escaped(section.name.as_bytes()), flags(section))?;
        writeln!(out, ".balign {}\n{}:", section.align, start(id))?;
        let places = self.symbols.items().iter().filter_map(|it| Some((it.place.filter(|at| at.0 == id)?.1, it)));
        let (mut labels, mut done) = (Vec::from_iter(places), 0);
        labels.sort_by_key(|label| label.0);
        for (offset, symbol) in labels {
            write_bytes(out, section, std::mem::replace(&mut done, offset)..offset)?;
            writeln!(out, "{0}:\n.size {0}, {1}", quoted(symbol), symbol.size)?;
        }
        write_bytes(out, section, done..section.size)?;
        for relocation in &section.relocations {
            let target = match relocation.target {
                Target::Symbol(symbol) => quoted(&self.symbols[symbol]),
                Target::Section(section) => start(section),
            };
            let (offset, kind) = (relocation.offset, relocation_type(relocation.form).1);
            writeln!(out, ".reloc {}+{offset}, R_X86_64_{kind}, {target}{:+}", start(id), relocation.addend)?;
        }
        Ok(())
    }
}

/// A symbol that is only referred to stays open, as the user's text may define it as a local one.
fn declare(out: &mut String, symbol: &Symbol) -> fmt::Result {
    let name = quoted(symbol);
    if symbol.common_align != 0 {
        writeln!(out, ".comm {name}, {}, {}", symbol.size, symbol.common_align)?;
    } else if symbol.is_weak() {
        writeln!(out, ".weak {name}")?;
    } else if symbol.place.is_some() && symbol.linkage != Linkage::Internal {
        writeln!(out, ".globl {name}")?;
    }
    if symbol.is_hidden {
        writeln!(out, ".hidden {name}")?;
    }
    match symbol {
        Symbol { is_thread_local: true, .. } => writeln!(out, ".type {name}, @tls_object"),
        Symbol { place: None, .. } => Ok(()),
        Symbol { is_function: true, .. } => writeln!(out, ".type {name}, @function"),
        _ => writeln!(out, ".type {name}, @object"),
    }
}

fn flags(section: &Section) -> &'static str {
    match section.kind {
        _ if section.name.starts_with(".init_array") => "\"aw\", @init_array",
        _ if section.name.starts_with(".fini_array") => "\"aw\", @fini_array",
        SectionKind::Code => "\"ax\"",
        SectionKind::Constants => "\"a\"",
        SectionKind::Addresses | SectionKind::Data => "\"aw\"",
        SectionKind::Zeros => "\"aw\", @nobits",
        SectionKind::ThreadData => "\"awT\"",
        SectionKind::ThreadZeros => "\"awT\", @nobits",
        SectionKind::Unwinding => "\"a\", @unwind",
        SectionKind::Debug => "\"\"",
    }
}

fn write_bytes(out: &mut String, section: &Section, range: std::ops::Range<u64>) -> fmt::Result {
    let [start, end] = [range.start, range.end].map(|offset| section.bytes.len().min(offset as usize));
    section.bytes[start..end].chunks(1024).try_for_each(|chunk| writeln!(out, ".ascii \"{}\"", Escaped(chunk)))?;
    match range.end - range.start - (end - start) as u64 {
        0 => Ok(()),
        zeros => writeln!(out, ".zero {zeros}"),
    }
}

/// In a symbol the assembler knows no other escapes, and no control characters.
fn quoted(symbol: &Symbol) -> String {
    format!("\"{}\"", symbol.name.replace(char::is_control, "").replace('\\', "\\\\").replace('"', "\\\""))
}

/// Bytes as they stand in a string.
struct Escaped<'a>(&'a [u8]);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|&byte| match byte {
            b' '..=b'~' if !b"\"\\".contains(&byte) => f.write_char(byte.into()),
            _ => write!(f, "\\{byte:03o}"),
        })
    }
}
