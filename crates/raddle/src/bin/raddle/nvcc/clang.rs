//! Has clang read CUDA C++ as nvcc would.

use std::hash::{BuildHasher, Hash};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use memchr::memmem;
use rustc_hash::FxBuildHasher;

use super::plan::Reading;
use crate::Failure;
use crate::failure::complaint;
use crate::files;

const PRELUDE: &str = include_str!("prelude.h");

/// clang's own prelude includes this, which only some toolkits have.
const OPTIONAL_HEADER: &str = "curand_mtgp32_kernel.h";

const FLAGS: [&str; 11] = [
    // For a toolkit that is newer than clang, it would write launches in a form that CUDA 10 has dropped.
    "-Xclang",
    "-target-sdk-version=12.0",
    "--no-offload-new-driver",
    "-nocudalib",
    "-Qunused-arguments",
    "-Wno-unknown-cuda-version",
    "-Wno-unknown-warning-option",
    "-Wno-unknown-pragmas",
    "-Wno-unsupported-target-opt",
    "-Wno-error=c++11-narrowing",
    // The host and the device must both see nvcc's, on which the names of Thrust's and CUB's kernels depend.
    "-U__CUDA_ARCH_LIST__",
];

pub struct Clang {
    program: PathBuf,
    toolkit: PathBuf,
    /// The folder of what the toolkit lacks.
    pub additions: PathBuf,
    /// With a source's path, it tells one object's static kernels from another's.
    identity: u64,
}

impl Clang {
    /// `scratch` takes the additions if no folder can keep them.
    pub fn new(toolkit: &Path, scratch: &Path, words: &[String]) -> Result<Self, Failure> {
        // Their paths show in what `-E` prints. They must not change from run to run, or ccache would never hit.
        let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
        let kept = cache.map(|cache| cache.join(format!("raddle/nvcc-{:016x}", hash((PRELUDE, toolkit)))));
        let additions = match kept.filter(|folder| add(folder, toolkit).is_ok()) {
            Some(folder) => folder,
            None => add(scratch, toolkit).map(|()| scratch.into()).map_err(complaint)?,
        };
        Ok(Self {
            program: program(),
            toolkit: toolkit.into(),
            additions,
            identity: hash((env::current_dir().ok(), words)),
        })
    }

    /// The command for a reading, less what it is to make.
    pub fn command(&self, reading: &Reading) -> Command {
        let mut command = Command::new(&self.program);
        command.args(FLAGS).arg(format!("--cuda-path={}", self.toolkit.display()));
        command.arg("-idirafter").arg(&self.additions).arg("-include").arg(self.additions.join("prelude.h"));
        command.arg(format!("-cuid={}", self.id_of(reading)));
        command.args(reading.is_relocatable().then_some("-fgpu-rdc"));
        command.args(io::stderr().is_terminal().then_some("-fcolor-diagnostics")).args(&reading.flags);
        match &reading.arch {
            Some(arch) => {
                command.args(["--cuda-device-only", "-fcf-protection=none", &format!("--cuda-gpu-arch={arch}")])
            }
            None => command.args(["--cuda-host-only", "--cuda-gpu-arch=sm_75"]),
        };
        command.args(["-x", "cuda", &reading.source]);
        command
    }

    /// The device's linker needs a name for each object. clang hashes the source's path as it was typed, which two may share.
    pub fn with_own_module_id(&self, mut object: Vec<u8>, reading: &Reading) -> Vec<u8> {
        const BEFORE_ID: &[u8] = b"__cudaRegisterLinkedBinary__nv_";
        let Some(start) = memmem::find(&object, BEFORE_ID) else { return object };
        let old = Vec::from_iter(object[start + BEFORE_ID.len()..].iter().copied().take_while(u8::is_ascii_hexdigit));
        for at in Vec::from_iter(memmem::find_iter(&object, &[b"__nv_", &old[..]].concat())) {
            let digits = object[at + b"__nv_".len()..][..old.len()].iter_mut();
            digits.zip(self.id_of(reading).bytes()).for_each(|(digit, new)| *digit = new);
        }
        object
    }

    fn id_of(&self, reading: &Reading) -> String {
        format!("{:016x}", hash((self.identity, &reading.source)))
    }
}

fn program() -> PathBuf {
    raddle::internal::find_clang().unwrap_or("clang".into())
}

/// For `--version`, by which ccache can tell compilers apart. CMake would take the words "clang version" for clang itself.
pub fn version() -> String {
    let answer = Command::new(program()).arg("-dumpversion").output();
    answer.map_or("with no clang".into(), |it| format!("with clang {}", String::from_utf8_lossy(&it.stdout).trim()))
}

/// Each warning or error with all its lines, and without the counts that follow them.
pub fn diagnostics(text: &str) -> Vec<String> {
    let (mut all, mut includes) = (vec![String::new()], String::new());
    for line in text.split_inclusive('\n').filter(|line| !line.contains(" generated when compiling for ")) {
        if line.starts_with("In file included from ") {
            includes += line;
            continue;
        }
        all.extend(["warning: ", "error: "].iter().any(|word| line.contains(word)).then(String::new));
        *all.last_mut().expect("it is never empty") += &(std::mem::take(&mut includes) + line);
    }
    all
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// Many compilations may do this at once.
fn add(folder: &Path, toolkit: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    for (name, text) in [("prelude.h", PRELUDE), (OPTIONAL_HEADER, "")] {
        if !folder.join(name).exists() {
            files::write(Some(&folder.join(name)), text).map_err(io::Error::other)?;
        }
    }
    // NVIDIA's wheels hold no links, so `-lcudart` would find nothing in them.
    #[cfg(unix)]
    for entry in toolkit.join("lib").read_dir().into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with("libcudart.so.") {
            _ = std::os::unix::fs::symlink(entry.path(), folder.join("libcudart.so"));
        }
    }
    #[cfg(not(unix))]
    let _ = toolkit;
    Ok(())
}
