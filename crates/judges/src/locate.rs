//! Where the cache and the judges are.

use std::env;
use std::path::PathBuf;

/// The major version of LLVM and clang that judges us.
pub const LLVM_VERSION: u32 = 22;

/// The folder of everything that is made once per machine: `$RADDLE_CACHE`, else `$XDG_CACHE_HOME/raddle`,
/// else `~/.cache/raddle`.
pub fn cache() -> PathBuf {
    let folder = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = folder("RADDLE_CACHE")
        .or_else(|| Some(folder("XDG_CACHE_HOME")?.join("raddle")))
        .or_else(|| Some(folder("HOME")?.join(".cache/raddle")))
        .expect("no place for the cache: set RADDLE_CACHE or HOME");
    std::path::absolute(&cache).unwrap_or(cache)
}

/// The Python environment that holds NVIDIA's wheels. It need not exist.
pub fn venv() -> PathBuf {
    cache().join("venv")
}

/// The folder of a full set, such as `numba` or `torture`. It need not exist.
pub fn corpus(set: &str) -> PathBuf {
    cache().join("corpus").join(set)
}

/// The root of NVIDIA's toolkit, as its wheels install it.
pub fn toolkit() -> PathBuf {
    let pythons = venv().join("lib").read_dir().into_iter().flatten().flatten();
    first_existing("NVIDIA's toolkit", pythons.map(|python| python.path().join("site-packages/nvidia/cu13")))
}

/// NVIDIA's PTX assembler.
pub fn ptxas() -> PathBuf {
    in_toolkit("bin/ptxas")
}

/// NVIDIA's math library, as bitcode.
pub fn libdevice() -> PathBuf {
    in_toolkit("nvvm/libdevice/libdevice.10.bc")
}

/// NVIDIA's own libNVVM.
pub fn nvidia_libnvvm() -> PathBuf {
    in_toolkit("lib/libnvvm.so.4")
}

/// NVIDIA's own NVRTC.
pub fn nvidia_libnvrtc() -> PathBuf {
    in_toolkit("lib/libnvrtc.so.13")
}

/// A file of NVIDIA's toolkit, such as `bin/nvcc` or `include/nvvm.h`.
pub fn in_toolkit(path: &str) -> PathBuf {
    first_existing(path, [toolkit().join(path)])
}

/// An LLVM tool of the pinned version: `llvm("opt")` finds `opt-22`, and `llvm("clang")` finds `clang-22`.
pub fn llvm(tool: &str) -> PathBuf {
    let name = format!("{tool}-{LLVM_VERSION}");
    first_existing(&name, find_program(&name))
}

/// The header that lists LLVM's NVVM intrinsics.
pub fn llvm_intrinsics_header() -> PathBuf {
    first_existing("IntrinsicsNVPTX.h", find_llvm_intrinsics_header())
}

/// Like [`llvm_intrinsics_header`], but `None` where it is not installed.
pub fn find_llvm_intrinsics_header() -> Option<PathBuf> {
    let llc = find_program(&format!("llc-{LLVM_VERSION}"))?.canonicalize().ok()?;
    Some(llc.parent()?.parent()?.join("include/llvm/IR/IntrinsicsNVPTX.h")).filter(|header| header.exists())
}

/// The generator of random C programs.
pub fn csmith() -> PathBuf {
    first_existing("csmith", find_program("csmith"))
}

/// The folder of the headers that csmith's programs include.
pub fn csmith_include() -> PathBuf {
    first_existing("csmith.h", find_csmith_include())
}

/// Like [`csmith_include`], but `None` where it is not installed.
pub fn find_csmith_include() -> Option<PathBuf> {
    let include = find_program("csmith")?.canonicalize().ok()?.parent()?.parent()?.join("include");
    ["csmith", "csmith-2.3.0", ""].into_iter().map(|name| include.join(name)).find(|at| at.join("csmith.h").exists())
}

/// Looks a program up in `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file())
}

fn first_existing(judge: &str, candidates: impl IntoIterator<Item = PathBuf>) -> PathBuf {
    let found = candidates.into_iter().find(|path| path.exists());
    found.unwrap_or_else(|| panic!("{judge} is missing: run `cargo xtask test`, which installs the judges"))
}
