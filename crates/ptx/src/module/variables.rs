//! Global variables and their initializers.

use raddle_base::{Position, Result, View, bail};
use raddle_ir::{AddressSpace, Initializer, Linkage, Relocation, SymbolId, Variable, VariableKind};

use super::Context;
use crate::text::{List, Offset, Piece, Text, put};
use crate::{Needs, PtxVersion};

/// The space that a variable's memory is in.
pub(crate) fn home_space(variable: &Variable) -> AddressSpace {
    if variable.space == AddressSpace::GENERIC { AddressSpace::GLOBAL } else { variable.space }
}

impl Context<'_> {
    /// Writes the variables that are defined or referenced, each after those whose addresses it holds.
    pub(super) fn variables(&self, referenced: &View<SymbolId>, text: &mut Text) -> Result<PtxVersion> {
        let (mut started, mut declared, mut version) = (View::default(), View::default(), PtxVersion::OLDEST);
        let targets = |id| {
            let relocations = if self.defined.contains(id) { self.symbols[id].relocations() } else { &[] };
            relocations.iter().map(|relocation| relocation.symbol).filter(move |&target| target != id)
        };
        let mut write = |id, is_definition| -> Result<()> {
            let Some(variable) = self.symbols[id].variable() else { return Ok(()) };
            let needed = self.variable(id, variable, is_definition, text);
            version = version.max(needed.map_err(|error| error.or_at(self.symbols[id].position))?);
            Ok(())
        };
        for root in self.symbols.ids().filter(|&id| self.defined.contains(id) || referenced.contains(id)) {
            let mut path = Vec::from_iter(started.insert(root).then(|| (root, targets(root))));
            while let Some((id, rest)) = path.last_mut() {
                match rest.next() {
                    Some(next) if started.insert(next) => path.push((next, targets(next))),
                    Some(next) if declared.insert(next) => write(next, false)?,
                    Some(_) => {}
                    None => {
                        declared.insert(*id);
                        write(*id, self.defined.contains(*id))?;
                        path.pop();
                    }
                }
            }
        }
        Ok(version)
    }

    fn variable(&self, id: SymbolId, variable: &Variable, is_definition: bool, text: &mut Text) -> Result<PtxVersion> {
        let (symbol, name, size) = (&self.symbols[id], &*self.names[id], variable.layout.size);
        let initializer = variable.initializer.as_ref().filter(|initializer| {
            is_definition && (!initializer.relocations.is_empty() || initializer.bytes.iter().any(|&byte| byte != 0))
        });
        let refuse = |what: &str| bail!(Position::NONE, "`{}` is {what}", symbol.name.escape_debug());
        let space = match home_space(variable) {
            _ if !is_definition && self.defined.contains(id) && symbol.linkage == Linkage::Internal => {
                return refuse("internal and in a cycle of initializers, which PTX cannot express");
            }
            _ if variable.thread_local => return refuse("thread-local, which PTX does not support"),
            _ if matches!(&*symbol.name, "llvm.global_ctors" | "llvm.global_dtors") && size > 0 => {
                return refuse("a list of constructors or destructors, which nothing runs on a GPU");
            }
            AddressSpace::GLOBAL if variable.kind == VariableKind::Managed => ".global .attribute(.managed)",
            AddressSpace::GLOBAL => ".global",
            AddressSpace::CONSTANT => ".const",
            AddressSpace::SHARED if initializer.is_none() => ".shared",
            AddressSpace::SHARED => return refuse("in shared memory, which cannot have an initializer"),
            _ => return refuse("a variable outside the global, shared and constant address spaces"),
        };
        let is_common = symbol.linkage == Linkage::Common && space == ".global" && initializer.is_none();
        put!(
            *text,
            if !is_definition {
                ".extern "
            } else if is_common {
                ".common "
            } else {
                self.linkage(id)
            }
        );
        let reference = match variable.kind {
            VariableKind::Texture => ".texref ",
            VariableKind::Surface => ".surfref ",
            VariableKind::Sampler => ".samplerref ",
            VariableKind::Plain | VariableKind::Managed => "",
        };
        if !reference.is_empty() {
            put!(*text, ".global ", reference, name, ";\n");
            return Ok(PtxVersion::OLDEST);
        }
        put!(*text, space, " .align ", variable.layout.align);
        match initializer {
            Some(initializer) => return self.initialized(name, variable, initializer, text),
            None if size == 0 && !is_definition => put!(*text, " .b8 ", name, "[];\n"),
            None => put!(*text, " .b8 ", name, "[", size.max(1), "];\n"),
        }
        Ok(PtxVersion::OLDEST)
    }

    /// An array of bytes or, if that lets each address be one element, of 64-bit words. Zeros at its end are left out.
    fn initialized(
        &self,
        name: &str,
        variable: &Variable,
        initializer: &Initializer,
        text: &mut Text,
    ) -> Result<PtxVersion> {
        let (Initializer { bytes, relocations, .. }, size) = (initializer, variable.layout.size);
        let is_aligned = relocations.iter().all(|relocation| relocation.offset.is_multiple_of(8));
        let has_words = !relocations.is_empty() && is_aligned && size.is_multiple_of(8) && variable.layout.align >= 8;
        let unit: u64 = if has_words { 8 } else { 1 };
        let end = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last as u64 + 1);
        let end = end.max(relocations.last().map_or(0, |relocation| relocation.offset + 8));

        let addresses = relocations.iter().map(|relocation| self.address(relocation)).collect::<Result<Vec<_>>>()?;
        let mut addresses = addresses.iter().peekable();
        let elements = (0..end).step_by(unit as usize).map(|offset| {
            addresses.next_if(|address| address.offset + 8 <= offset);
            match addresses.peek().filter(|address| address.offset <= offset) {
                Some(address) if has_words => Element::Address(address),
                Some(address) => Element::AddressByte(address, offset - address.offset),
                None => {
                    let bytes = bytes.iter().skip(offset as usize).take(unit as usize);
                    Element::Number(bytes.rev().fold(0, |word, &byte| word << 8 | u64::from(byte)))
                }
            }
        });
        let ty = if has_words {
            " .u64 "
        } else if relocations.is_empty() {
            " .b8 "
        } else {
            " .u8 "
        };
        put!(*text, ty, name, "[", size / unit, "] = {", List(elements), "};\n");
        let needs = if has_words || relocations.is_empty() { Needs::NOTHING } else { Needs::NOTHING.ptx(7, 1) };
        self.check(needs, &"an address in a packed initializer")
    }

    fn address(&self, relocation: &Relocation) -> Result<Address<'_>> {
        let symbol = &self.symbols[relocation.symbol];
        let is_generic = match symbol.variable().map(home_space) {
            None if relocation.addend == 0 => false,
            Some(AddressSpace::GLOBAL | AddressSpace::CONSTANT) if relocation.space == AddressSpace::GENERIC => true,
            Some(home @ (AddressSpace::GLOBAL | AddressSpace::CONSTANT)) if relocation.space == home => false,
            _ => {
                bail!(Position::NONE, "a PTX initializer cannot hold this address of `{}`", symbol.name.escape_debug())
            }
        };
        Ok(Address {
            offset: relocation.offset,
            name: &self.names[relocation.symbol],
            addend: relocation.addend,
            is_generic,
        })
    }
}

/// An address at an offset in an initializer.
struct Address<'a> {
    offset: u64,
    name: &'a str,
    addend: i64,
    is_generic: bool,
}

enum Element<'a> {
    Number(u64),
    Address(&'a Address<'a>),
    /// The byte of an address that has this number.
    AddressByte(&'a Address<'a>, u64),
}

impl Piece for Element<'_> {
    fn write(self, text: &mut Text) {
        match self {
            Self::Number(number) => number.write(text),
            Self::Address(address) if address.is_generic => {
                put!(*text, "generic(", address.name, ")", Offset(address.addend));
            }
            Self::Address(address) => put!(*text, address.name, Offset(address.addend)),
            Self::AddressByte(address, byte) => {
                put!(*text, "0xFF", &"00000000000000"[..2 * byte as usize], "(", Self::Address(address), ")");
            }
        }
    }
}
