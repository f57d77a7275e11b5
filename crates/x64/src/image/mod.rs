//! A compiled module, as sections and symbols. It becomes an object file, or is loaded.

mod dwarf;
mod elf;
pub mod listing;
mod text;

use raddle_base::{Id, Position, Result, Table, View, bail};
use raddle_ir::{Entity, Initializer, Linkage, Module, SymbolId, Variable};
use rustc_hash::FxHashMap;

use crate::emit::Blob;
use crate::machine::{Callee, Reach};
use crate::{Context, Destination};

raddle_base::id!(pub SectionId, "section");

/// A compiled module.
#[derive(Default)]
pub struct Image {
    pub(crate) sections: Table<SectionId, Section>,
    /// Those of the module, and then what the back end has added.
    pub(crate) symbols: Table<SymbolId, Symbol>,
    /// For each function, the offsets at which the code of each position starts, if the options asked.
    pub(crate) origins: Vec<(SymbolId, Vec<(u32, Position)>)>,
    /// The assembly that stands outside of functions.
    assembly: String,
}

pub(crate) struct Section {
    pub name: String,
    pub kind: SectionKind,
    /// Its first bytes. The rest are zeros.
    pub bytes: Vec<u8>,
    pub size: u64,
    pub align: u32,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum SectionKind {
    Code,
    Constants,
    /// Constants with addresses in them, which only the loader writes.
    Addresses,
    Data,
    Zeros,
    ThreadData,
    ThreadZeros,
    Unwinding,
    Debug,
}

pub(crate) struct Symbol {
    pub name: String,
    pub linkage: Linkage,
    pub is_hidden: bool,
    pub is_function: bool,
    pub is_thread_local: bool,
    /// Its section and its offset, if it is defined.
    pub place: Option<(SectionId, u64)>,
    pub size: u64,
    /// If the linker is to find it a place, the alignment of that. Otherwise zero.
    pub common_align: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Relocation {
    pub offset: u64,
    pub target: Target,
    pub form: Form,
    pub addend: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    Symbol(SymbolId),
    Section(SectionId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// Four bytes of distance.
    Relative(Reach),
    /// An address of so many bytes.
    Absolute(u8),
    /// Eight bytes of offset among the variables of a thread, for a debugger.
    InThread,
}

/// A function in its section.
struct Placed {
    symbol: SymbolId,
    section: SectionId,
    offset: u64,
    blob: Blob,
}

impl Image {
    pub(crate) fn new(
        module: &Module,
        defined: &View<SymbolId>,
        blobs: Vec<(SymbolId, Blob)>,
        context: &Context,
    ) -> Result<Self> {
        let symbols = module.symbols.items().iter().map(|symbol| Symbol {
            name: symbol.name.clone(),
            linkage: symbol.linkage,
            is_hidden: symbol.is_hidden(),
            is_function: symbol.function().is_some(),
            is_thread_local: symbol.variable().is_some_and(|variable| variable.thread_local),
            place: None,
            size: 0,
            common_align: 0,
        });
        let mut image = Self { symbols: symbols.collect(), assembly: module.assembly.trim().into(), ..Self::default() };
        if !image.assembly.is_empty() && context.options.destination == Destination::Memory {
            let marker = image.assembly.lines().next().and_then(|line| line.strip_prefix("# ")?.split_once(' '));
            let place = marker.map(|(line, file)| format!(", as at {}:{line},", file.trim_matches('"')));
            bail!(Position::NONE, "assembly outside of functions{} needs `raddle cc`", place.unwrap_or_default());
        }
        let mut functions = image.add_functions(module, blobs);
        for id in defined {
            if let Entity::Variable(variable) = &module.symbols[id].entity {
                image.add_variable(id, &module.symbols[id], variable, context.options.destination)?;
            }
        }
        for (id, placement) in defined.iter().filter_map(|id| Some((id, module.symbols[id].placement.as_ref()?))) {
            for alias in &placement.aliases {
                let (name, linkage, is_hidden) = (alias.name.clone(), alias.linkage, alias.is_hidden);
                let symbol = Symbol { name, linkage, is_hidden, ..image.symbols[id] };
                match (linkage == Linkage::Weak).then(|| module.find(&alias.name)).flatten() {
                    Some(declared) => image.symbols[declared] = symbol,
                    None => _ = image.symbols.push(symbol),
                }
            }
        }
        if context.options.destination != Destination::Memory {
            dwarf::add_debug(&mut image, module, defined, &functions);
        }
        dwarf::add_unwinding(&mut image, &mut functions);
        Ok(image)
    }

    fn add_functions(&mut self, module: &Module, blobs: Vec<(SymbolId, Blob)>) -> Vec<Placed> {
        let text = self.section(".text", SectionKind::Code);
        self.sections[text].bytes.reserve(blobs.iter().map(|it| it.1.bytes.len() + 15).sum());
        self.sections[text].relocations.reserve(blobs.iter().map(|it| it.1.relocations.len()).sum());
        let mut functions = Vec::from_iter(blobs.into_iter().map(|(symbol, mut blob)| {
            let own = &module.symbols[symbol];
            let section = own.section().map_or(text, |name| self.section(name, SectionKind::Code));
            let (align, bytes) = (own.placement.as_ref().map_or(0, |it| it.align), std::mem::take(&mut blob.bytes));
            let offset = self.sections[section].append(&bytes, bytes.len() as u64, align.max(16));
            (self.symbols[symbol].place, self.symbols[symbol].size) = (Some((section, offset)), blob.size.into());
            self.origins.extend((!blob.origins.is_empty()).then(|| (symbol, std::mem::take(&mut blob.origins))));
            Placed { symbol, section, offset, blob }
        }));
        let mut runtime = FxHashMap::default();
        for Placed { section, offset: start, blob, .. } in &mut functions {
            for relocation in std::mem::take(&mut blob.relocations) {
                let target = match relocation.target {
                    Callee::Symbol(symbol) => symbol,
                    Callee::Runtime(name) => *runtime.entry(name).or_insert_with_key(|name| self.external(name)),
                    Callee::Indirect => unreachable!("it is in a register"),
                };
                let (offset, addend) = (*start + u64::from(relocation.offset), relocation.addend.into());
                let (form, Symbol { linkage, place, .. }) = (Form::Relative(relocation.reach), &self.symbols[target]);
                let own = &mut self.sections[*section];
                match place.filter(|place| place.0 == *section && *linkage == Linkage::Internal) {
                    // The distance to a private function is known already.
                    Some((_, place)) => {
                        let distance = (place as i64 + addend - offset as i64) as i32;
                        own.bytes[offset as usize..][..4].copy_from_slice(&distance.to_le_bytes());
                    }
                    None => own.relocations.push(Relocation { offset, target: Target::Symbol(target), form, addend }),
                }
            }
        }
        functions
    }

    /// A function of the C library or of the run time, which the module may have declared or defined itself.
    fn external(&mut self, name: &str) -> SymbolId {
        let known = self.symbols.iter().find(|(_, it)| it.name == name && it.linkage != Linkage::Internal);
        known.map(|(id, _)| id).unwrap_or_else(|| {
            let (name, linkage) = (name.into(), Linkage::External);
            self.symbols.push(Symbol {
                name,
                linkage,
                is_hidden: false,
                is_function: true,
                is_thread_local: false,
                place: None,
                size: 0,
                common_align: 0,
            })
        })
    }

    fn add_variable(
        &mut self,
        id: SymbolId,
        symbol: &raddle_ir::Symbol,
        variable: &Variable,
        destination: Destination,
    ) -> Result<()> {
        let (Initializer { bytes, relocations, .. }, layout) =
            (variable.initializer.as_ref().expect("it is defined"), variable.layout);
        let is_zero = relocations.is_empty() && bytes.iter().all(|&byte| byte == 0);
        let is_emulated = variable.thread_local && destination == Destination::Memory;
        let (name, kind) = match symbol.section() {
            _ if variable.thread_local && !is_emulated && is_zero => (".tbss", SectionKind::ThreadZeros),
            _ if variable.thread_local && !is_emulated => (".tdata", SectionKind::ThreadData),
            Some(name) if name.starts_with(".rodata") && relocations.is_empty() => (name, SectionKind::Constants),
            Some(name) if name.starts_with(".bss") && is_zero => (name, SectionKind::Zeros),
            Some(name) if name.starts_with(".text") => (name, SectionKind::Code),
            Some(name) => (name, SectionKind::Data),
            None if variable.is_constant && relocations.is_empty() => (".rodata", SectionKind::Constants),
            None if variable.is_constant => (".data.rel.ro", SectionKind::Addresses),
            None if is_zero => (".bss", SectionKind::Zeros),
            None => (".data", SectionKind::Data),
        };
        if layout.size >= 1 << 31 {
            bail!(symbol.position, "a variable of two gigabytes or more is out of the reach of code");
        }
        // The ABI lets other compilers count on this alignment of an array.
        let is_array = layout.size >= 16 && symbol.section().is_none() && symbol.linkage != Linkage::Internal;
        let (section, align) = (self.section(name, kind), layout.align.max(if is_array { 16 } else { 1 }));
        if symbol.linkage == Linkage::Common && kind == SectionKind::Zeros && destination != Destination::Memory {
            (self.symbols[id].common_align, self.symbols[id].size) = (align, layout.size);
            return Ok(());
        }
        let start = self.sections[section].append(if is_zero { &[] } else { bytes }, layout.size, align);
        self.sections[section].relocations.extend(relocations.iter().map(|it| Relocation {
            offset: start + it.offset,
            target: Target::Symbol(it.symbol),
            form: Form::Absolute(8),
            addend: it.addend,
        }));
        (self.symbols[id].place, self.symbols[id].size) = (Some((section, start)), layout.size);
        if is_emulated {
            // What the run time makes each thread's copy from: the size, the alignment, a key, and the first contents.
            let (data, words) = (self.section(".data", SectionKind::Data), [layout.size, align.into(), 0, 0]);
            let offset = self.sections[data].append(words.map(u64::to_le_bytes).as_flattened(), 32, 8);
            let (target, form) = (Target::Section(section), Form::Absolute(8));
            self.sections[data].relocations.push(Relocation {
                offset: offset + 24,
                target,
                form,
                addend: start as i64,
            });
            self.symbols[id].place = Some((data, offset));
        }
        Ok(())
    }

    fn section(&mut self, name: &str, kind: SectionKind) -> SectionId {
        let known = self.sections.items().iter().position(|section| section.name == name);
        known.map_or_else(
            || {
                self.sections.push(Section {
                    name: name.into(),
                    kind,
                    bytes: Vec::new(),
                    size: 0,
                    align: 1,
                    relocations: Vec::new(),
                })
            },
            SectionId::new,
        )
    }
}

impl Section {
    /// Adds something that starts with these bytes, and gives its offset.
    fn append(&mut self, bytes: &[u8], size: u64, align: u32) -> u64 {
        let offset = self.size.next_multiple_of(align.into());
        if !bytes.is_empty() {
            let gap = if self.kind == SectionKind::Code { 0xcc } else { 0 };
            self.bytes.resize(self.size as usize, 0);
            self.bytes.resize(offset as usize, gap);
            self.bytes.extend_from_slice(&bytes[..bytes.len().min(size as usize)]);
        }
        (self.size, self.align) = (offset + size, self.align.max(align));
        offset
    }
}

impl Symbol {
    /// Whether another definition wins over it or, if it has none, whether it may stay without.
    pub fn is_weak(&self) -> bool {
        matches!(self.linkage, Linkage::Weak | Linkage::WeakOdr | Linkage::LinkOnce | Linkage::Common)
    }
}
