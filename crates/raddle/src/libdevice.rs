//! Finds NVIDIA's libdevice where toolkits, wheels and conda put it.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use raddle_base::{View, bail};
use raddle_ir::{Module, Opcode, OpcodeSet, Signature, Symbol, SymbolId, Type};

use crate::Library;

/// Every function of libdevice has a name that starts so.
const PREFIX: &str = "__nv_";
const FILE: &str = "libdevice.10.bc";
/// Its folder within a toolkit, a conda environment, and Debian's `/usr`.
const IN_PREFIX: [&str; 4] =
    ["nvvm/libdevice", "Library/nvvm/libdevice", "lib/cuda/nvvm/libdevice", "lib/nvidia-cuda-toolkit/libdevice"];
/// The toolkit's folder within `site-packages`, for CUDA 13 and for CUDA 12.
const IN_WHEELS: [&str; 2] = ["nvidia/cu13", "nvidia/cuda_nvcc"];

/// A function of libdevice that the module needs and does not define.
pub(crate) fn first_call(module: &Module) -> Option<&Symbol> {
    let is_missing = |id| !module.defines(id) && module.symbols[id].name.starts_with(PREFIX);
    let needed = module.symbols.ids().any(is_missing).then(|| module.needed())?;
    needed.iter().find(|&id| is_missing(id)).map(|id| &module.symbols[id])
}

/// Refuses calls of libdevice's functions at other types than theirs. They would link, and compute nonsense.
pub(crate) fn check_calls(module: &Module, own: &View<SymbolId>) -> raddle_base::Result<()> {
    let spell = |signature: &Signature| {
        let list = |types: &mut dyn Iterator<Item = Type>| Vec::from_iter(types.map(|ty| ty.to_string())).join(", ");
        format!("({}) -> ({})", list(&mut signature.param_types()), list(&mut signature.result_types()))
    };
    for (_, body) in module.functions().filter(|&(id, _)| own.contains(id)) {
        for call in &body.view(&const { OpcodeSet::of(&[Opcode::Call]) }) {
            let Some(id) = body.direct_callee(call).filter(|&id| !own.contains(id)) else { continue };
            let (name, called) = (&module.symbols[id].name, &body.callee(call).signature);
            if let Some(defined) = module.bodies[id].as_ref().map(|callee| &callee.signature)
                && name.starts_with(PREFIX)
                && !called.fits(defined)
            {
                bail!(
                    body.origin(call).position,
                    "`{name}` is called as {}, but libdevice has {}",
                    spell(called),
                    spell(defined)
                );
            }
        }
    }
    Ok(())
}

/// The installed libdevice, which is read once in a process. If there is none, a message for the caller of `function`.
pub(crate) fn installed(function: &str) -> Result<Library, String> {
    static INSTALLED: OnceLock<Library> = OnceLock::new();
    if let Some(library) = INSTALLED.get() {
        return Ok(library.clone());
    }
    let missing = |reason: &str| {
        format!(
            "`{}` needs NVIDIA's libdevice, {reason}: install it (`pip install nvidia-nvvm`, or the CUDA toolkit), \
             or name it with `--libdevice PATH` or `RADDLE_LIBDEVICE`",
            function.escape_debug()
        )
    };
    let path = find().ok_or_else(|| missing("which was not found"))?;
    let bytes =
        std::fs::read(&path).map_err(|error| missing(&format!("and {} cannot be read ({error})", path.display())))?;
    Ok(INSTALLED.get_or_init(|| Library::new(&path.to_string_lossy(), &bytes)).clone())
}

/// The first libdevice found. What the user has named or activated comes before what is merely installed.
fn find() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(named) = variable("RADDLE_LIBDEVICE") {
        return Some(named);
    }
    let chosen =
        ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable);
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path).filter_map(|folder| Some(folder.parent()?.to_owned()));
    let personal = env::home_dir()
        .into_iter()
        .flat_map(|home| [home.join(".local")].into_iter().chain(newest_first(&home.join(".pyenv/versions"), "")));
    let usual = ["/usr/local/cuda", "/opt/cuda", "/usr/local", "/usr"].map(PathBuf::from);
    let versioned = newest_first(Path::new("/usr/local"), "cuda-");
    chosen.chain(on_path).chain(personal).chain(usual).chain(versioned).find_map(|prefix| in_prefix(&prefix))
}

fn in_prefix(prefix: &Path) -> Option<PathBuf> {
    let pythons = newest_first(&prefix.join("lib"), "python3").into_iter().chain([prefix.join("Lib")]);
    let packages = pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)));
    let toolkits =
        [prefix.to_owned()].into_iter().chain(packages.flat_map(|site| IN_WHEELS.map(|wheel| site.join(wheel))));
    toolkits.flat_map(|toolkit| IN_PREFIX.map(|folder| toolkit.join(folder).join(FILE))).find(|file| file.is_file())
}

/// The entries of `folder` whose names start with `start`, by falling version number.
fn newest_first(folder: &Path, start: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names = Vec::from_iter(entries.filter_map(|entry| entry.file_name().into_string().ok()));
    names.retain(|name| name.starts_with(start));
    let numbers = |name: &str| {
        Vec::from_iter(name.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse::<u32>().ok()))
    };
    names.sort_by_cached_key(|name| std::cmp::Reverse((numbers(name), name.clone())));
    names.into_iter().map(|name| folder.join(name)).collect()
}
