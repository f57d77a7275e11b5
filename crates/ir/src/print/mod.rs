//! Prints a module as LLVM IR with opaque pointers, so that LLVM's own tools can judge any pass.

mod body;
mod debug;
mod syntax;
mod tags;

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use crate::{
    Effects, Entity, Function, FunctionInfo, Initializer, Inlining, LaunchBounds, Linkage, Module, Symbol, SymbolId,
    Symbols, Type, Value, Variable, VariableKind,
};
use debug::Metadata;
use syntax::{AddressOf, Escaped, Name, Prototype, list};

/// The whole module.
pub fn module(module: &Module) -> String {
    let mut printer = Printer::new(&module.symbols);
    printer.module(module).expect("writing to a string cannot fail");
    printer.out
}

/// One function's definition, for a dump. The declarations and metadata that it refers to are left out.
pub fn function(symbols: &Symbols, id: SymbolId, body: &Function) -> String {
    let mut printer = Printer::new(symbols);
    if let Some(info) = symbols[id].function() {
        printer.function(&symbols[id], info, Some(body)).expect("writing to a string cannot fail");
    }
    printer.out
}

/// The same with no metadata, as lines, each with the instruction that it is part of.
pub fn listing(symbols: &Symbols, id: SymbolId, body: &Function) -> Vec<(String, Option<Value>)> {
    let mut printer = Printer { ends: Some(Vec::new()), ..Printer::new(symbols) };
    if let Some(info) = symbols[id].function() {
        printer.function(&symbols[id], info, Some(body)).expect("writing to a string cannot fail");
    }
    let (mut ends, mut offset) = (printer.ends.unwrap_or_default().into_iter().peekable(), 0);
    let lines = printer.out.lines().map(|line| {
        offset += line.len() + 1;
        let value = ends.peek().map(|end| end.1).filter(|_| line.starts_with(' '));
        ends.next_if(|end| end.0 <= offset);
        (line.to_owned(), value)
    });
    lines.collect()
}

struct Printer<'a> {
    out: String,
    symbols: &'a Symbols,
    /// The declaration of each intrinsic that was called, by its name.
    intrinsics: BTreeMap<String, String>,
    metadata: Metadata,
    /// For a listing, where the text of each instruction ends.
    ends: Option<Vec<(usize, Value)>>,
}

impl<'a> Printer<'a> {
    fn new(symbols: &'a Symbols) -> Self {
        Self { out: String::new(), symbols, intrinsics: BTreeMap::new(), metadata: Metadata::default(), ends: None }
    }

    fn module(&mut self, module: &Module) -> fmt::Result {
        let header = [("target datalayout =", &module.data_layout), ("target triple =", &module.triple)];
        for (key, text) in header.into_iter().chain([("module asm", &module.assembly)]) {
            if !text.is_empty() {
                writeln!(self.out, "{key} \"{}\"", Escaped(text.as_bytes()))?;
            }
        }
        // A weak alias is declared too, for the code that names it.
        let aliases = module.symbols.items().iter().flat_map(|symbol| &symbol.placement).flat_map(|it| &it.aliases);
        let aliases = std::collections::BTreeSet::from_iter(aliases.map(|alias| &alias.name));
        let symbols = module.symbols.iter().filter(|(_, symbol)| !aliases.contains(&symbol.name));
        let symbols = Vec::from_iter(symbols);
        for &(_, symbol) in &symbols {
            if let Entity::Variable(variable) = &symbol.entity {
                self.variable(symbol, variable)?;
            }
        }
        for (symbol, placement) in module.symbols.items().iter().filter_map(|it| Some((it, it.placement.as_ref()?))) {
            for alias in &placement.aliases {
                let (linkage, hidden) =
                    (linkage(alias.linkage, true).unwrap_or(""), if alias.is_hidden { "hidden " } else { "" });
                let ty = if symbol.function().is_some() { "void ()" } else { "i8" };
                writeln!(self.out, "{} = {linkage}{hidden}alias {ty}, ptr {}", Name(&alias.name), Name(&symbol.name))?;
            }
        }
        let used = Vec::from_iter(module.symbols.iter().filter(|(_, symbol)| symbol.used));
        if !used.is_empty() {
            let addresses = list(used.iter().map(|&(_, symbol)| format!("ptr {}", AddressOf(symbol, 0, Type::PTR))));
            let count = used.len();
            writeln!(
                self.out,
                "@llvm.used = appending global [{count} x ptr] [{addresses}], section \"llvm.metadata\""
            )?;
        }
        for (id, symbol) in symbols {
            if let Entity::Function(info) = &symbol.entity {
                self.out.push('\n');
                self.function(symbol, info, module.bodies[id].as_ref())?;
            }
        }
        self.out.extend((!self.intrinsics.is_empty()).then_some("\n"));
        self.intrinsics.values().try_for_each(|declaration| writeln!(self.out, "{declaration}"))?;
        if !module.nvvm_version.is_empty() {
            let numbers = list(module.nvvm_version.iter().map(|number| format!("i32 {number}")));
            self.metadata.add_named("nvvmir.version", format!("!{{{numbers}}}"));
        }
        if let Some((_, flush)) = module.reflect.iter().find(|(name, _)| name == "__CUDA_FTZ") {
            self.metadata.add_named("llvm.module.flags", format!("!{{i32 4, !\"nvvm-reflect-ftz\", i32 {flush}}}"));
        }
        self.metadata.write(&mut self.out)
    }

    fn variable(&mut self, symbol: &Symbol, variable: &Variable) -> fmt::Result {
        let name = Name(&symbol.name);
        write!(
            self.out,
            "{name} = {}",
            linkage(symbol.linkage, variable.initializer.is_some()).unwrap_or("external ")
        )?;
        self.out.extend(symbol.is_hidden().then_some("hidden "));
        self.out.extend(variable.thread_local.then_some("thread_local "));
        if variable.space.number() != 0 {
            write!(self.out, "addrspace({}) ", variable.space.number())?;
        }
        self.out.extend(variable.externally_initialized.then_some("externally_initialized "));
        self.out.push_str(if variable.is_constant { "constant " } else { "global " });
        let size = variable.layout.size;
        match &variable.initializer {
            None => write!(self.out, "[{size} x i8]")?,
            Some(Initializer { is_undefined: true, .. }) => write!(self.out, "[{size} x i8] undef")?,
            Some(initializer) => self.initializer(initializer, size)?,
        }
        let annotation = match variable.kind {
            VariableKind::Plain => None,
            VariableKind::Managed => Some("managed"),
            VariableKind::Texture => Some("texture"),
            VariableKind::Surface => Some("surface"),
            VariableKind::Sampler => Some("sampler"),
        };
        if let Some(annotation) = annotation {
            let node = format!("!{{{} {name}, !\"{annotation}\", i32 1}}", Type::pointer(variable.space));
            self.metadata.add_named("nvvm.annotations", node);
        }
        self.out.extend(symbol.section().map(|name| format!(", section \"{}\"", Escaped(name.as_bytes()))));
        writeln!(self.out, ", align {}", variable.layout.align)
    }

    /// Runs of bytes and the addresses between them, as a packed struct.
    fn initializer(&mut self, initializer: &Initializer, size: u64) -> fmt::Result {
        let mut pieces = Vec::new();
        let mut done = 0;
        for relocation in initializer.relocations.iter().map(Some).chain([None]) {
            let end = relocation.map_or(size, |relocation| relocation.offset);
            let stored = &initializer.bytes;
            let bytes = stored.get(done as usize..stored.len().min(end as usize)).unwrap_or_default();
            if bytes.iter().any(|&byte| byte != 0) {
                // A few zeros read better within the string than as a piece of their own.
                let zeros = Some(end - done - bytes.len() as u64).filter(|&zeros| zeros < 16).unwrap_or(0);
                let (size, padding) = (bytes.len() as u64 + zeros, "\\00".repeat(zeros as usize));
                pieces.push((format!("[{size} x i8]"), format!("c\"{}{padding}\"", Escaped(bytes))));
                done += size;
            }
            if done < end || size == 0 {
                pieces.push((format!("[{} x i8]", end - done), "zeroinitializer".into()));
            }
            if let Some(relocation) = relocation {
                let ty = Type::pointer(relocation.space);
                pieces.push((
                    ty.to_string(),
                    AddressOf(&self.symbols[relocation.symbol], relocation.addend, ty).to_string(),
                ));
                done = end + u64::from(ty.store_size());
            }
        }
        let values = list(pieces.iter().map(|(ty, value)| format!("{ty} {value}")));
        match pieces.len() {
            1 => write!(self.out, "{values}"),
            _ => write!(self.out, "<{{ {} }}> <{{ {values} }}>", list(pieces.iter().map(|piece| &piece.0))),
        }
    }

    fn function(&mut self, symbol: &Symbol, info: &FunctionInfo, body: Option<&Function>) -> fmt::Result {
        let keyword = if body.is_some() { "define" } else { "declare" };
        write!(self.out, "{keyword} {}", linkage(symbol.linkage, body.is_some()).unwrap_or(""))?;
        self.out.extend(symbol.is_hidden().then_some("hidden "));
        self.out.extend(info.is_kernel.then_some("ptx_kernel "));
        let prototype = Prototype { name: &symbol.name, signature: &info.signature, names_params: body.is_some() };
        let attributes = attributes(info.effects, info.argument_memory_only, info.inlining);
        write!(self.out, "{prototype}{attributes}{}", bounds(&info.bounds))?;
        self.out.extend(symbol.section().map(|name| format!(" section \"{}\"", Escaped(name.as_bytes()))));
        self.out.extend(symbol.placement.iter().filter(|it| it.align != 0).map(|it| format!(" align {}", it.align)));
        match body {
            None if crate::returns_twice(symbol.name.as_bytes()) => writeln!(self.out, " returns_twice"),
            Some(body) => body::print(self, symbol, body),
            None => writeln!(self.out),
        }
    }
}

/// The keyword and a space; none for a plain declaration, which functions and variables spell differently.
fn linkage(linkage: Linkage, is_defined: bool) -> Option<&'static str> {
    Some(match linkage {
        Linkage::Weak if !is_defined => "extern_weak ",
        _ if !is_defined => return None,
        Linkage::External => "",
        Linkage::Internal => "internal ",
        Linkage::LinkOnce => "linkonce_odr ",
        Linkage::WeakOdr => "weak_odr ",
        Linkage::Weak => "weak ",
        Linkage::Common => "common ",
        Linkage::AvailableExternally => "available_externally ",
    })
}

/// The attributes of a function or a call, each after a space.
fn attributes(effects: Effects, argument_memory_only: bool, inlining: Inlining) -> String {
    let inlining = match inlining {
        Inlining::Default => "",
        Inlining::Hint => " inlinehint",
        Inlining::Always => " alwaysinline",
        Inlining::Never => " noinline",
    };
    let (reads, writes) = (effects.contains(Effects::READS), effects.contains(Effects::WRITES));
    let kind = ["none", "read", "write", "readwrite"][usize::from(reads) + 2 * usize::from(writes)];
    let returns = if effects.contains(Effects::SIDE_EFFECT) { "" } else { " nounwind willreturn" };
    let memory = match () {
        () if argument_memory_only && (reads || writes) => format!(" nosync memory(argmem: {kind})"),
        () if returns.is_empty() => String::new(),
        () if writes => format!(" nosync memory({kind})"),
        () => format!(" memory({kind})"),
    };
    [inlining, returns, &memory, if effects.contains(Effects::CONVERGENT) { " convergent" } else { "" }].concat()
}

fn bounds(bounds: &LaunchBounds) -> String {
    let mut text = String::new();
    let dimensions = [
        ("maxntid", &bounds.max_threads[..]),
        ("reqntid", &bounds.required_threads),
        ("cluster_dim", &bounds.cluster_dimensions),
        ("minctasm", &[bounds.min_blocks]),
        ("maxnreg", &[bounds.max_registers]),
        ("maxclusterrank", &[bounds.max_cluster_blocks]),
    ];
    for (name, numbers) in dimensions {
        if let Some(last) = numbers.iter().rposition(|&number| number != 0) {
            let numbers = Vec::from_iter(numbers[..=last].iter().map(|number| number.max(&1).to_string()));
            text += &format!(" \"nvvm.{name}\"=\"{}\"", numbers.join(","));
        } else if name == "cluster_dim" && bounds.explicit_cluster {
            text += " \"nvvm.cluster_dim\"=\"0\"";
        }
    }
    text + if bounds.blocks_are_clusters { " \"nvvm.blocksareclusters\"" } else { "" }
}
