//! Loads modules: links their symbols, and gives their variables memory.

use std::sync::{Arc, OnceLock};

use raddle_base::{Place, Source, Sources, Table, id};
use rustc_hash::FxHashMap;

use crate::memory::{self, Device, Extent, Kind};
use crate::syntax::{self, Function, Initial, Linkage, Variable};
use crate::types::Space;
use crate::{Kernel, decode};

/// A module of PTX.
#[derive(Clone, Copy, Debug)]
pub struct Module<'a> {
    /// What reports call it.
    pub name: &'a str,
    /// Its text.
    pub text: &'a str,
}

const RUNTIME: Module = Module { name: "<device runtime>", text: include_str!("runtime.ptx") };

/// Why a module or a kernel cannot be loaded.
#[derive(Clone, Debug)]
pub struct LoadError {
    /// What is wrong.
    pub message: String,
    /// Where it is.
    pub place: Option<Place>,
}

impl std::fmt::Display for LoadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.place {
            Some(place) => write!(f, "{place}: {}\n{}", self.message, place.excerpt),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for LoadError {}

/// Linked modules on a device. Their variables last as long as it or any of its kernels.
#[derive(Clone)]
pub struct Program(Arc<Linked>);

impl Device {
    /// Reads and links modules, and allocates their variables.
    pub fn load(&self, modules: &[Module]) -> Result<Program, LoadError> {
        let mut linked = Linked::default();
        linked.device = self.clone();
        for module in modules.iter().chain([&RUNTIME]) {
            linked.add(module)?;
        }
        linked.resolve();
        linked.allocate()?;
        linked.initialize()?;
        Ok(Program(Arc::new(linked)))
    }
}

impl Program {
    /// Its kernels, in the order of their definitions.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.0.kernels().map(|id| self.0.function(id).1.name.as_str())
    }

    /// Decodes a kernel and all that it calls.
    pub fn kernel(&self, name: &str) -> Result<Kernel, LoadError> {
        let id = self.0.kernels().find(|&id| self.0.function(id).1.name == name);
        let id = id.ok_or_else(|| LoadError { message: format!("there is no kernel `{name}`"), place: None })?;
        let (code, signature) = decode::kernel(&self.0, id)?;
        Ok(Kernel { program: self.0.clone(), id, code, signature })
    }

    /// Where a `.global` or `.const` variable is.
    pub fn variable(&self, name: &str) -> Option<Extent> {
        self.0.modules.iter().find_map(|module| match module.symbols.get(name)? {
            &Symbol::Variable(id) => self.0.device.find(self.0.addresses[id]?),
            Symbol::Function(_) => None,
        })
    }
}

id!(pub(crate) FunctionId, "f");
id!(pub(crate) VariableId, "v");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Symbol {
    Function(FunctionId),
    Variable(VariableId),
}

#[derive(Default)]
pub(crate) struct Linked {
    pub device: Device,
    modules: Vec<Loaded>,
    /// Each function's and variable's module, and its index there.
    pub functions: Table<FunctionId, (usize, usize)>,
    variables: Table<VariableId, (usize, usize)>,
    /// The definitions that other modules see.
    exports: FxHashMap<String, (Linkage, Symbol)>,
    /// Only global and constant variables that are defined have one.
    pub addresses: Table<VariableId, Option<u64>>,
}

pub(crate) struct Loaded {
    pub name: String,
    pub text: String,
    pub syntax: syntax::Module,
    /// What each name means here: a definition if there is one, else a declaration.
    pub symbols: FxHashMap<String, Symbol>,
    newlines: OnceLock<Vec<u32>>,
}

impl Loaded {
    /// Does work on the module's text, and gives its errors their places.
    pub fn read<'a, T>(&'a self, work: impl FnOnce(Source<'a>) -> raddle_base::Result<T>) -> Result<T, LoadError> {
        let mut sources = Sources::default();
        let result = sources.add(&self.name, self.text.as_bytes()).and_then(work);
        result.map_err(|error| LoadError { message: error.message().into(), place: sources.place(error.position()) })
    }

    pub fn line_of(&self, offset: u32) -> u32 {
        let find = || memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at as u32).collect();
        self.newlines.get_or_init(find).partition_point(|&newline| newline < offset) as u32 + 1
    }

    pub fn refuse<T>(&self, offset: usize, message: String) -> Result<T, LoadError> {
        self.read(|source| Err(raddle_base::Error::new(source.position(offset), message)))
    }
}

impl Linked {
    pub fn function(&self, id: FunctionId) -> (&Loaded, &Function) {
        let (module, index) = self.functions[id];
        (&self.modules[module], &self.modules[module].syntax.functions[index])
    }

    pub fn variable(&self, id: VariableId) -> (&Loaded, &Variable) {
        let (module, index) = self.variables[id];
        (&self.modules[module], &self.modules[module].syntax.variables[index])
    }

    /// The device functions that a pointer may reach. It may come from another kernel, by way of memory.
    pub fn addressed_functions(&self) -> Vec<FunctionId> {
        let mut symbols = Vec::new();
        for module in &self.modules {
            let mut note = |name: &str| symbols.extend(module.symbols.get(name).copied());
            for (_, initial) in module.syntax.variables.iter().flat_map(|variable| &variable.contents) {
                if let Initial::Address { symbol, .. } = initial {
                    note(symbol);
                }
            }
            // A body that cannot be read never runs, so it takes no address.
            let read = |offset| module.read(|source| syntax::parse_body(source, &module.text, offset)).ok();
            for body in module.syntax.functions.iter().filter_map(|function| read(function.body?)) {
                let others = syntax::instructions(&body).filter(|instruction| instruction.name != "call");
                others.flat_map(|other| &other.operands).for_each(|operand| operand.for_each_name(&mut note));
            }
        }
        let functions =
            symbols.into_iter().filter_map(|symbol| if let Symbol::Function(id) = symbol { Some(id) } else { None });
        functions.filter(|&id| self.function(id).1.body.is_some() && !self.function(id).1.is_kernel).collect()
    }

    fn kernels(&self) -> impl Iterator<Item = FunctionId> {
        self.functions.ids().filter(|&id| {
            let (module, function) = self.function(id);
            function.is_kernel && function.body.is_some() && module.symbols[&function.name] == Symbol::Function(id)
        })
    }

    /// A symbol's name, its place, and its linkage, which is `External` for any declaration.
    fn describe(&self, symbol: Symbol) -> (&str, usize, Linkage) {
        match symbol {
            Symbol::Function(id) => {
                let function = self.function(id).1;
                (&function.name, function.at, function.body.map_or(Linkage::External, |_| function.linkage))
            }
            Symbol::Variable(id) => {
                let variable = self.variable(id).1;
                (&variable.name, variable.at, variable.linkage)
            }
        }
    }

    fn add(&mut self, &Module { name, text }: &Module) -> Result<(), LoadError> {
        let (syntax, symbols, newlines) = Default::default();
        let mut module = Loaded { name: name.into(), text: text.into(), syntax, symbols, newlines };
        module.syntax = module.read(|source| syntax::parse_module(source, text))?;
        let here = self.modules.len();
        let functions = (0..module.syntax.functions.len()).map(|at| Symbol::Function(self.functions.push((here, at))));
        let variables = (0..module.syntax.variables.len()).map(|at| Symbol::Variable(self.variables.push((here, at))));
        let symbols = Vec::from_iter(functions.chain(variables));
        self.modules.push(module);
        for symbol in symbols {
            let (name, at, linkage) = self.describe(symbol);
            let (name, module) = (name.to_owned(), &self.modules[here]);
            let local = module.symbols.get(&name).map(|&earlier| self.describe(earlier).2);
            let exported = self.exports.get(&name).map(|&(linkage, _)| linkage);
            let is_defined_here = local > Some(Linkage::External);
            if is_defined_here && linkage != Linkage::External || Some(linkage).min(exported) == Some(Linkage::Visible)
            {
                return module.refuse(at, format!("`{name}` is defined twice"));
            }
            if linkage >= Linkage::Weak && Some(linkage) > exported {
                self.exports.insert(name.clone(), (linkage, symbol));
            }
            if !is_defined_here {
                self.modules[here].symbols.insert(name, symbol);
            }
        }
        let module = &mut self.modules[here];
        for (alias, function) in &module.syntax.aliases {
            let Some(&symbol) = module.symbols.get(function) else { continue };
            module.symbols.insert(alias.clone(), symbol);
            self.exports.entry(alias.clone()).or_insert((Linkage::Weak, symbol));
        }
        Ok(())
    }

    /// Points declarations and weak definitions at the definitions that won.
    fn resolve(&mut self) {
        for index in 0..self.modules.len() {
            let mut symbols = std::mem::take(&mut self.modules[index].symbols);
            for (name, symbol) in &mut symbols {
                if self.describe(*symbol).2 != Linkage::Internal {
                    *symbol = self.exports.get(name).map_or(*symbol, |&(_, winner)| winner);
                }
            }
            self.modules[index].symbols = symbols;
        }
    }

    fn allocate(&mut self) -> Result<(), LoadError> {
        for id in self.variables.ids() {
            let (module, variable) = self.variable(id);
            let kind = match variable.space {
                _ if variable.linkage == Linkage::External => None,
                _ if module.symbols[&variable.name] != Symbol::Variable(id) => None,
                Space::Global if variable.is_managed => Some(Kind::Host),
                Space::Global => Some(Kind::Variable),
                Space::Constant => Some(Kind::Constant),
                _ => None,
            };
            let name = format!("`{}`", variable.name);
            let address = kind.map(|kind| self.device.allocate_as(kind, variable.size, &name)).transpose();
            self.addresses.push(address.or_else(|error| module.refuse(variable.at, format!("{name}: {error}")))?);
        }
        Ok(())
    }

    fn initialize(&self) -> Result<(), LoadError> {
        for (id, start) in self.addresses.iter().filter_map(|(id, &address)| Some((id, address?))) {
            let (module, variable) = self.variable(id);
            for (offset, initial) in &variable.contents {
                let address_bytes;
                let bytes = match initial {
                    Initial::Bytes(bytes) => bytes,
                    Initial::Address { symbol, offset, shift, size } => {
                        let Some(address) = module.symbols.get(symbol).and_then(|&symbol| self.address(symbol)) else {
                            return module.refuse(variable.at, format!("`{symbol}` is not defined in global memory"));
                        };
                        address_bytes = (address.wrapping_add_signed(*offset) >> shift).to_le_bytes();
                        &address_bytes[..*size]
                    }
                };
                let written = self.device.write(start + *offset as u64, bytes);
                written.or_else(|error| module.refuse(variable.at, error.to_string()))?;
            }
        }
        Ok(())
    }

    /// The address of a symbol that is the same for every thread.
    pub fn address(&self, symbol: Symbol) -> Option<u64> {
        match symbol {
            Symbol::Function(id) => Some(memory::function_address(id.0)),
            Symbol::Variable(id) => self.addresses[id],
        }
    }
}

impl Drop for Linked {
    fn drop(&mut self) {
        for &address in self.addresses.items().iter().flatten() {
            self.device.release(address, |_| true).ok();
        }
    }
}
