//! Finds NVIDIA's files where toolkits, wheels and conda put them, and the other programs that raddle works with.

use std::env;
use std::path::{Path, PathBuf};

/// The toolkit's folder within `site-packages`, for CUDA 13 and for CUDA 12.
const IN_WHEELS: [&str; 2] = ["nvidia/cu13", "nvidia/cuda_nvcc"];

/// The math library.
pub fn find_libdevice() -> Option<PathBuf> {
    // Its folder within a toolkit, a conda environment, and Debian's `/usr`.
    let folders =
        ["nvvm/libdevice", "Library/nvvm/libdevice", "lib/cuda/nvvm/libdevice", "lib/nvidia-cuda-toolkit/libdevice"];
    variable("RADDLE_LIBDEVICE").or_else(|| find(&folders, "libdevice.10.bc"))
}

/// The assembler that `RADDLE_PTXAS` names, or else an installed one.
pub fn find_ptxas() -> Option<PathBuf> {
    let file = format!("ptxas{}", env::consts::EXE_SUFFIX);
    variable("RADDLE_PTXAS").or_else(|| find(&["bin", "Library/bin"], &file)).or_else(|| find_program("ptxas"))
}

/// NVIDIA's compiler driver. It is known by the file beside it, since a program named `nvcc` may be a link to raddle.
pub fn find_nvcc() -> Option<PathBuf> {
    let installed = || find(&["bin", "Library/bin", "lib/nvidia-cuda-toolkit/bin"], "nvcc.profile");
    variable("RADDLE_NVCC").or_else(|| Some(installed()?.with_extension(env::consts::EXE_EXTENSION)))
}

/// The clang whose IR raddle is tested with, or else any.
pub fn find_clang() -> Option<PathBuf> {
    variable("RADDLE_CLANG").or_else(|| find_program("clang-22")).or_else(|| find_program("clang"))
}

/// Looks a program up in `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(&file)).find(|at| at.is_file())
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The first `file` in one of a toolkit's `folders`. What the user has activated comes before what is merely installed.
fn find(folders: &[&str], file: &str) -> Option<PathBuf> {
    let chosen =
        ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable);
    let path = env::var_os("PATH").unwrap_or_default();
    // The environment that this program is installed in need not be activated.
    let own = env::current_exe().ok().and_then(|own| Some(own.parent()?.to_owned()));
    let on_path = own.into_iter().chain(env::split_paths(&path)).filter_map(|folder| Some(folder.parent()?.to_owned()));
    let personal = env::home_dir()
        .into_iter()
        .flat_map(|home| [home.join(".local")].into_iter().chain(newest_first(&home.join(".pyenv/versions"), "")));
    let usual = ["/usr/local/cuda", "/opt/cuda", "/usr/local", "/usr"].map(PathBuf::from);
    let versioned = newest_first(Path::new("/usr/local"), "cuda-");
    let toolkits = chosen.chain(on_path).chain(personal).chain(usual).chain(versioned).flat_map(toolkits_under);
    toolkits
        .flat_map(|toolkit| folders.iter().map(move |folder| toolkit.join(folder).join(file)))
        .find(|at| at.is_file())
}

/// The prefix itself, then the wheels of its Pythons.
fn toolkits_under(prefix: PathBuf) -> impl Iterator<Item = PathBuf> {
    let pythons = newest_first(&prefix.join("lib"), "python3").into_iter().chain([prefix.join("Lib")]);
    let packages = pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)));
    [prefix].into_iter().chain(packages.flat_map(|site| IN_WHEELS.map(|wheel| site.join(wheel))))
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
