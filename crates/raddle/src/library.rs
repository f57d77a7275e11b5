//! Modules that link lazily, as libdevice does.
//!
//! A library is indexed once. Each of its functions is decoded, specialized and optimized once for each
//! set of options, and linked in only where it is called.

use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use raddle_base::{Result, Sources};
use raddle_ir::{Module, SymbolId};
use raddle_llvm::Linker;
use raddle_opt::{Pipeline, Report, Switches};
use rustc_hash::FxHashMap;

use crate::machine::Gpu;
use crate::{Error, ErrorKind};

/// A module from which a program takes only what it needs. Cloning it is cheap.
#[derive(Clone)]
pub struct Library(Arc<Shared>);

struct Shared {
    name: String,
    bytes: Arc<[u8]>,
    index: OnceLock<Result<raddle_llvm::Library>>,
    /// Each definition that was asked for, with all that it needs.
    prepared: RwLock<FxHashMap<(String, Variant), Arc<Prepared>>>,
}

struct Prepared {
    module: Module,
    /// The definitions that it had before it was optimized.
    built_from: Vec<String>,
}

/// All that optimizing a library's function depends on.
#[derive(PartialEq, Eq, Hash)]
struct Variant {
    sm: u32,
    switches: [bool; 4],
    reflect: Vec<(String, u32)>,
}

impl Library {
    /// The library with these contents, as text or bitcode. It is read only when a program needs it.
    ///
    /// Keep it, and add it to many programs: its functions are optimized only once.
    pub fn new(name: &str, contents: &[u8]) -> Self {
        let (index, prepared) = Default::default();
        Self(Arc::new(Shared { name: name.into(), bytes: contents.into(), index, prepared }))
    }

    /// What it was made from.
    pub fn contents(&self) -> &[u8] {
        &self.0.bytes
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub(crate) fn index(&self) -> Result<&raddle_llvm::Library> {
        let Shared { name, bytes, index, .. } = &*self.0;
        index.get_or_init(|| raddle_llvm::Library::new(name, bytes.clone())).as_ref().map_err(Clone::clone)
    }

    /// Links in the definition of a declared symbol and all that it needs, and says whether the library has one.
    ///
    /// `is_own` tells whether the program defines a symbol itself. Such a definition wins, also within the library.
    pub(crate) fn supply(
        &self,
        linker: &mut Linker,
        id: SymbolId,
        gpu: &Gpu,
        is_own: impl Fn(SymbolId) -> bool,
    ) -> Result<bool> {
        let (index, module) = (self.index()?, linker.module());
        let name = &module.symbols[id].name;
        if !index.defines(name) {
            return Ok(false);
        }
        let prepared = self.prepared(name, gpu, &module.reflect)?;
        if prepared.built_from.iter().any(|name| linker.find(name).is_some_and(&is_own)) {
            let unoptimized = index.extract(name)?;
            linker.link(unoptimized)?;
        } else {
            linker.link_copy(&prepared.module)?;
        }
        Ok(true)
    }

    fn prepared(&self, name: &str, gpu: &Gpu, reflect: &[(String, u32)]) -> Result<Arc<Prepared>> {
        let switches = [gpu.0.flush_to_zero, gpu.0.precise_division, gpu.0.precise_sqrt, gpu.0.fma];
        let key = (name.to_owned(), Variant { sm: gpu.0.target.sm(), switches, reflect: reflect.to_vec() });
        if let Some(prepared) = self.0.prepared.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(prepared.clone());
        }
        // No lock is held meanwhile. Two threads may both do this work, and get the same result.
        let mut module = self.index()?.extract(name)?;
        let built_from = module
            .symbols
            .iter()
            .filter(|&(id, _)| module.defines(id))
            .map(|(_, symbol)| symbol.name.clone())
            .collect();
        module.reflect = reflect.to_vec();
        module.symbols.iter_mut().for_each(|(_, symbol)| symbol.used = symbol.name == name);
        raddle_opt::run(&mut module, Pipeline::for_level(3), gpu, &Switches::default(), &mut Report::default())?;
        module.symbols.iter_mut().for_each(|(_, symbol)| symbol.used = false);
        let prepared = Arc::new(Prepared { module, built_from });
        self.0.prepared.write().unwrap_or_else(PoisonError::into_inner).insert(key, prepared.clone());
        Ok(prepared)
    }

    /// An error of this library's. Lazy reading keeps no positions, so the whole is read again to find the place.
    pub(crate) fn explain(&self, error: &raddle_base::Error) -> Error {
        let mut sources = Sources::default();
        match sources.add(self.name(), self.contents()).and_then(|source| raddle_llvm::read(source, 1)) {
            Err(placed) => Error::new(ErrorKind::InvalidIr, placed.message()).at(sources.place(placed.position())),
            Ok(_) => Error::new(ErrorKind::InvalidIr, format!("in {}: {error}", self.name())),
        }
    }
}

impl std::fmt::Debug for Library {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Library").field(&self.0.name).finish()
    }
}
