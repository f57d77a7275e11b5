//! Modules that are linked lazily, such as libdevice: a body is decoded only when it is asked for.

use std::hash::{BuildHasher, Hasher};
use std::sync::Arc;

use hashbrown::HashTable;
use raddle_base::{Error, Position, Result, Source};
use raddle_ir::{Function, Linkage, Module, SymbolId};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use crate::Reader;
use crate::text::BodyEnds;

/// An indexed module of text or bitcode. Its code and its errors have no positions.
pub struct Library {
    name: String,
    bytes: Arc<[u8]>,
    reader: Reader,
    /// The definitions that other modules can see.
    exports: HashTable<SymbolId>,
    /// What the names of its internal symbols start with, once extracted.
    prefix: String,
}

impl Library {
    /// Reads the top level of a module. `name` is for messages.
    pub fn new(name: &str, bytes: impl Into<Arc<[u8]>>) -> Result<Self> {
        let bytes = bytes.into();
        let reader = Reader::new(Source::detached(name, &bytes), BodyEnds::Scanned).map_err(|e| in_library(e, name))?;
        let (module, definitions) = (&reader.unit.module, &reader.unit.definitions);
        let variables = module.symbols.ids().filter(|&id| module.defines(id));
        let hash = |&id: &SymbolId| FxBuildHasher.hash_one(module.symbols[id].name.as_str());
        let mut exports = HashTable::with_capacity(definitions.len());
        // Two libraries may have internal symbols of one name, but not if they export the same: then only one is used.
        let mut identity = FxHasher::default();
        for id in variables.chain(definitions.iter().map(|definition| definition.symbol)) {
            if module.symbols[id].linkage != Linkage::Internal {
                exports.insert_unique(hash(&id), id, hash);
                identity.write_u64(hash(&id));
            }
        }
        let prefix = format!("__lib{:08x}_", identity.finish() as u32);
        Ok(Self { name: name.into(), bytes, reader, exports, prefix })
    }

    /// Whether it has a definition of this name that other modules can see.
    pub fn defines(&self, name: &str) -> bool {
        self.export(name).is_some()
    }

    fn export(&self, name: &str) -> Option<SymbolId> {
        let symbols = &self.reader.unit.module.symbols;
        self.exports.find(FxBuildHasher.hash_one(name), |&id| symbols[id].name == name).copied()
    }

    /// A module of the definition `name`, as its first symbol, and of all that it reaches.
    ///
    /// Every definition in it is [`Linkage::LinkOnce`], and internal names get a prefix. So two extracts share
    /// their helpers when they are linked, and those never clash with the user's names.
    pub fn extract(&self, name: &str) -> Result<Module> {
        let Some(root) = self.export(name) else { refuse!("{} does not define `{}`", self.name, name.escape_debug()) };
        let whole = &self.reader.unit.module;
        let (triple, data_layout) = (whole.triple.clone(), whole.data_layout.clone());
        let (assembly, nvvm_version) = (whole.assembly.clone(), whole.nvvm_version.clone());
        let mut module = Module { triple, data_layout, assembly, nvvm_version, ..Module::default() };
        let (mut order, mut map) = (vec![root], FxHashMap::from_iter([(root, SymbolId(0))]));
        let mut worker = None;
        while let Some(&id) = order.get(module.symbols.len()) {
            let definitions = &self.reader.unit.definitions;
            let definition = definitions.binary_search_by_key(&id, |definition| definition.symbol).ok();
            let source = Source::detached(&self.name, &self.bytes);
            let body = definition.map(|index| self.reader.body(source, &definitions[index], &mut worker));
            let mut body = body.transpose().map_err(|error| in_library(error, &self.name))?;
            let mut symbol = whole.symbols[id].clone();
            let pointed_to = symbol.relocations().iter().map(|relocation| relocation.symbol);
            for reached in pointed_to.chain(body.iter().flat_map(Function::referenced_symbols)) {
                map.entry(reached).or_insert_with(|| {
                    order.push(reached);
                    SymbolId(order.len() as u32 - 1)
                });
            }
            let renumber = |id| map.get(&id).copied().unwrap_or(SymbolId::NONE);
            symbol.remap_symbols(renumber);
            body.iter_mut().for_each(|body| body.remap_symbols(renumber));
            if symbol.linkage == Linkage::Internal {
                symbol.name.insert_str(0, &self.prefix);
            }
            if body.is_some() || whole.defines(id) {
                (symbol.linkage, symbol.used) = (Linkage::LinkOnce, false);
            }
            module.add(symbol, body);
        }
        Ok(module)
    }
}

fn in_library(error: Error, name: &str) -> Error {
    Error::new(Position::NONE, format!("{name}: {error}"))
}
