//! Has clang read CUDA C++ as nvcc would.

use std::hash::{BuildHasher, Hash};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use rustc_hash::FxBuildHasher;

use super::plan::Reading;
use crate::Failure;
use crate::cc::complaint;
use crate::files;

/// Programs and build systems know a CUDA compiler by `__NVCC__`. The toolkit's own headers must learn the truth first.
const PRELUDE: &str = "\
#pragma clang system_header
#if __has_include(<nv/target>)
#include <nv/target>
#endif
#if __has_include(<cuda/std/__cccl/compiler.h>)
#include <cuda/std/__cccl/compiler.h>
#endif
#include <assert.h>
#define __NVCC__ 1
";

/// clang's own prelude includes this, which only some toolkits have.
const OPTIONAL_HEADER: &str = "curand_mtgp32_kernel.h";

const FLAGS: [&str; 9] = [
    // For a toolkit that is newer than clang, it would write launches in a form that CUDA 10 has dropped.
    "-Xclang",
    "-target-sdk-version=12.0",
    "--no-offload-new-driver",
    "-nocudalib",
    "-Qunused-arguments",
    "-Wno-unknown-cuda-version",
    "-Wno-unknown-warning-option",
    "-Wno-error=c++11-narrowing",
    // The host and the device must both see nvcc's, on which the names of Thrust's and CUB's kernels depend.
    "-U__CUDA_ARCH_LIST__",
];

pub struct Clang {
    program: PathBuf,
    toolkit: PathBuf,
    /// The folder of what the toolkit lacks.
    pub additions: PathBuf,
}

impl Clang {
    /// `scratch` takes the additions if no folder can keep them.
    pub fn new(toolkit: &Path, scratch: &Path) -> Result<Self, Failure> {
        let program = raddle::internal::find_clang().unwrap_or("clang".into());
        // Their paths show in what `-E` prints. They must not change from run to run, or ccache would never hit.
        let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
        let kept = cache.map(|cache| cache.join(format!("raddle/nvcc-{:016x}", hash((PRELUDE, toolkit)))));
        let additions = match kept.filter(|folder| add(folder, toolkit).is_ok()) {
            Some(folder) => folder,
            None => add(scratch, toolkit).map(|()| scratch.into()).map_err(complaint)?,
        };
        Ok(Self { program, toolkit: toolkit.into(), additions })
    }

    /// The command for a reading, less what it is to make.
    pub fn command(&self, reading: &Reading) -> Command {
        let mut command = Command::new(&self.program);
        command.args(FLAGS).arg(format!("--cuda-path={}", self.toolkit.display()));
        command.arg("-idirafter").arg(&self.additions).arg("-include").arg(self.additions.join("prelude.h"));
        // It tells one file's static kernels from another's.
        command.arg(format!("-cuid={:016x}", hash(&reading.source)));
        command.args(reading.flags.iter().any(|flag| flag == "-D__CUDACC_RDC__").then_some("-fgpu-rdc"));
        command.args(io::stderr().is_terminal().then_some("-fcolor-diagnostics")).args(&reading.flags);
        match &reading.arch {
            Some(arch) => command.args(["--cuda-device-only", &format!("--cuda-gpu-arch={arch}")]),
            None => command.args(["--cuda-host-only", "--cuda-gpu-arch=sm_75"]),
        };
        command.args(["-x", "cuda", &reading.source]);
        command
    }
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
