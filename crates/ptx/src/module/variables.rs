//! Global variables and their initializers.

use raddle_base::{Position, Result, View, bail};
use raddle_ir::{AddressSpace, Initializer, Layout, Linkage, Relocation, SymbolId, Variable, VariableKind};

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

    /// Writes a variable's definition, or declares it as external.
    fn variable(&self, id: SymbolId, variable: &Variable, is_definition: bool, text: &mut Text) -> Result<PtxVersion> {
        let (symbol, name, size) = (&self.symbols[id], &*self.names[id], variable.layout.size);
        let is_zero = |initializer: &Initializer| {
            initializer.relocations.is_empty() && initializer.bytes.iter().all(|&byte| byte == 0)
        };
        let initializer = variable.initializer.as_ref().filter(|initializer| is_definition && !is_zero(initializer));
        let space = match home_space(variable) {
            _ if !is_definition && self.defined.contains(id) && symbol.linkage == Linkage::Internal => {
                Err("internal and in a cycle of initializers, but PTX can declare only an external variable ahead")
            }
            _ if variable.thread_local => Err("thread-local, which PTX does not support"),
            _ if matches!(&*symbol.name, "llvm.global_ctors" | "llvm.global_dtors") && size > 0 => {
                Err("a list of constructors or destructors, which nothing runs on a GPU")
            }
            AddressSpace::GLOBAL if variable.kind == VariableKind::Managed => Ok(".global .attribute(.managed)"),
            AddressSpace::GLOBAL => Ok(".global"),
            AddressSpace::CONSTANT => Ok(".const"),
            AddressSpace::SHARED if initializer.is_none() => Ok(".shared"),
            AddressSpace::SHARED => Err("in shared memory, which cannot have an initializer"),
            _ => Err("a variable outside the global, shared and constant address spaces"),
        };
        let space = space.or_else(|what| bail!(Position::NONE, "`{}` is {what}", symbol.name.escape_debug()))?;
        let linkage = match symbol.linkage {
            _ if !is_definition => ".extern ",
            Linkage::Common if space == ".global" && initializer.is_none() => ".common ",
            _ => self.linkage(id),
        };
        if let Some(reference) = reference_type(variable.kind) {
            put!(*text, linkage, ".global ", reference, " ", name, ";\n");
            return Ok(PtxVersion::OLDEST);
        }

        let (ty, unit, needs) = element_type(variable.layout, symbol.relocations());
        put!(*text, linkage, space, " .align ", variable.layout.align, " ", ty, " ", name, "[");
        if size > 0 || is_definition {
            put!(*text, (size / unit).max(1));
        }
        put!(*text, "]");
        if let Some(initializer) = initializer {
            self.elements(initializer, unit, text)?;
        }
        put!(*text, ";\n");
        self.check(needs, &"an address in a packed initializer")
    }

    /// Writes an initializer as elements of `unit` bytes. Zeros at its end are left out.
    fn elements(&self, initializer: &Initializer, unit: u64, text: &mut Text) -> Result<()> {
        let Initializer { bytes, relocations, .. } = initializer;
        let end = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last as u64 + 1);
        let end = end.max(relocations.last().map_or(0, |relocation| relocation.offset + 8));
        let addresses = relocations.iter().map(|relocation| self.address(relocation)).collect::<Result<Vec<_>>>()?;
        let mut addresses = addresses.iter().peekable();
        let elements = (0..end).step_by(unit as usize).map(|offset| {
            addresses.next_if(|address| address.offset + 8 <= offset);
            match addresses.peek().filter(|address| address.offset <= offset) {
                Some(address) if unit == 8 => Element::Address(address),
                Some(address) => Element::AddressByte(address, offset - address.offset),
                None => {
                    let bytes = bytes.iter().skip(offset as usize).take(unit as usize);
                    Element::Number(bytes.rev().fold(0, |word, &byte| word << 8 | u64::from(byte)))
                }
            }
        });
        put!(*text, " = {", List(elements), "}");
        Ok(())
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

fn reference_type(kind: VariableKind) -> Option<&'static str> {
    match kind {
        VariableKind::Texture => Some(".texref"),
        VariableKind::Surface => Some(".surfref"),
        VariableKind::Sampler => Some(".samplerref"),
        VariableKind::Plain | VariableKind::Managed => None,
    }
}

/// A variable is an array of bytes or, if that lets each address in it be one element, of 64-bit words.
fn element_type(layout: Layout, relocations: &[Relocation]) -> (&'static str, u64, Needs) {
    let is_aligned = relocations.iter().all(|relocation| relocation.offset.is_multiple_of(8));
    match relocations {
        [] => (".b8", 1, Needs::NOTHING),
        _ if is_aligned && layout.size.is_multiple_of(8) && layout.align >= 8 => (".u64", 8, Needs::NOTHING),
        _ => (".u8", 1, Needs::NOTHING.ptx(7, 1)),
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
