//! Modules that link lazily, as libdevice does.
//!
//! A library is indexed once in a process. Each of its functions is decoded, specialized and optimized once for each
//! set of options, and linked in only where it is called.

use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use raddle_base::Result;
use raddle_ir::Module;
use raddle_opt::{Pipeline, Report, Switches, Target};
use rustc_hash::FxHashMap;

use crate::machine::Gpu;

/// How many libraries a process remembers.
const REMEMBERED: usize = 4;

/// A module from which a program takes only what it needs. Cloning it is cheap.
#[derive(Clone)]
pub struct Library(Arc<Shared>);

struct Shared {
    name: String,
    bytes: Arc<[u8]>,
    index: OnceLock<Result<raddle_llvm::Library>>,
    /// Each definition that was asked for, with all that it needs.
    prepared: RwLock<FxHashMap<(String, Variant), Arc<Module>>>,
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
    /// Making the same library again costs one comparison of its bytes, and keeps the work that was done on it.
    pub fn new(name: &str, bytes: &[u8]) -> Self {
        static RECENT: Mutex<Vec<Library>> = Mutex::new(Vec::new());
        let recent = || RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        let candidates = recent().clone();
        if let Some(known) = candidates.into_iter().find(|known| known.0.name == name && *known.0.bytes == *bytes) {
            return known;
        }
        let (index, prepared) = Default::default();
        let library = Self(Arc::new(Shared { name: name.into(), bytes: bytes.into(), index, prepared }));
        let mut recent = recent();
        recent.insert(0, library.clone());
        recent.truncate(REMEMBERED);
        library
    }

    pub(crate) fn name(&self) -> &str {
        &self.0.name
    }

    pub(crate) fn index(&self) -> Result<&raddle_llvm::Library> {
        let Shared { name, bytes, index, .. } = &*self.0;
        index.get_or_init(|| raddle_llvm::Library::new(name, bytes.to_vec())).as_ref().map_err(Clone::clone)
    }

    /// The definition of `name` and all that it needs, optimized, if the library has it.
    pub(crate) fn definition(&self, name: &str, gpu: &Gpu, reflect: &[(String, u32)]) -> Result<Option<Arc<Module>>> {
        let index = self.index()?;
        if !index.defines(name) {
            return Ok(None);
        }
        let switches = [gpu.0.flush_to_zero, gpu.0.precise_division, gpu.0.precise_sqrt, gpu.0.fma];
        let key = (name.to_owned(), Variant { sm: gpu.0.target.sm(), switches, reflect: reflect.to_vec() });
        if let Some(module) = self.0.prepared.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(Some(module.clone()));
        }
        // No lock is held meanwhile. Two threads may both do this work, and get the same result.
        let module = Arc::new(prepare(index.extract(name)?, name, gpu, reflect)?);
        self.0.prepared.write().unwrap_or_else(PoisonError::into_inner).insert(key, module.clone());
        Ok(Some(module))
    }
}

fn prepare(mut module: Module, name: &str, target: &dyn Target, reflect: &[(String, u32)]) -> Result<Module> {
    module.reflect = reflect.to_vec();
    module.symbols.iter_mut().for_each(|(_, symbol)| symbol.used = symbol.name == name);
    raddle_opt::run(&mut module, Pipeline::for_level(3), target, &Switches::default(), &mut Report::default())?;
    module.symbols.iter_mut().for_each(|(_, symbol)| symbol.used = false);
    Ok(module)
}

impl std::fmt::Debug for Library {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Library").field(&self.0.name).finish()
    }
}
