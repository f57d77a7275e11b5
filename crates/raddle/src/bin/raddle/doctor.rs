//! `raddle doctor`: what raddle has found of the things that it can work with, and how to get the rest.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use raddle::internal::{find_clang, find_libdevice, find_nvcc, find_program, find_ptxas};

use crate::libraries;

pub const GET_NVCC: &str =
    "run `pip install nvidia-cuda-nvcc nvidia-cuda-cccl`, install the CUDA toolkit, or set RADDLE_NVCC";
pub const GET_CLANG: &str = "install clang 22, with `apt install clang-22` on Debian, or set RADDLE_CLANG";

const NUMBA: &str = "import importlib.metadata as it; print('numba-cuda', it.version('numba-cuda'))";

struct Check {
    name: &'static str,
    /// What would not work without it.
    purpose: &'static str,
    remedy: &'static str,
    /// What is there, or else what is wrong with it, if anything is there at all.
    look: fn() -> Result<String, Option<String>>,
}

const CHECKS: [Check; 8] = [
    Check {
        name: "libdevice",
        purpose: "math functions in kernels",
        remedy: "run `pip install nvidia-nvvm`, install the CUDA toolkit, or set RADDLE_LIBDEVICE",
        look: || {
            let path = find_libdevice().ok_or(None)?;
            let bytes = std::fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
            let shown = path.display().to_string();
            if bytes.starts_with(b"BC") { Ok(shown) } else { Err(Some(format!("{shown}: this is not bitcode"))) }
        },
    },
    Check {
        name: "ptxas",
        purpose: "cubins from our libnvrtc",
        remedy: "run `pip install nvidia-cuda-nvcc`, install the CUDA toolkit, or set RADDLE_PTXAS",
        look: || ask(find_ptxas(), &["--version"], "release"),
    },
    Check {
        name: "driver",
        purpose: "running kernels on a GPU; the simulator needs none",
        remedy: "install NVIDIA's driver, which comes with `nvidia-smi`",
        look: || ask(find_program("nvidia-smi"), &["--query-gpu=name,driver_version", "--format=csv,noheader"], ""),
    },
    Check {
        name: "Numba",
        purpose: "Numba's kernels under `python -m raddle`",
        remedy: "install raddle's Python package with its extra: `pip install '.[numba]'` in a clone",
        look: || ask(python(), &["-c", NUMBA], "").map_err(|_| None),
    },
    Check {
        name: "nvcc",
        purpose: "`raddle nvcc`",
        remedy: GET_NVCC,
        look: || ask(find_nvcc(), &["--version"], "release"),
    },
    Check {
        name: "clang",
        purpose: "`raddle nvcc`",
        remedy: GET_CLANG,
        look: || ask(find_clang(), &["--version"], "version"),
    },
    Check {
        name: "linker",
        purpose: "programs from `raddle cc`",
        remedy: "install binutils and the C library's headers, with `apt install build-essential` on Debian",
        look: || ask(find_program("ld"), &["--version"], ""),
    },
    Check {
        name: "libraries",
        purpose: "`raddle simulate`, and clients of libnvvm and libnvrtc that are not in Python",
        remedy: libraries::REMEDY,
        look: || libraries::folder().map(|folder| folder.display().to_string()).ok_or(None),
    },
];

pub fn report() -> String {
    let mut text = format!("raddle {}\n\n", env!("CARGO_PKG_VERSION"));
    for Check { name, purpose, remedy, look } in CHECKS {
        _ = match look() {
            Ok(found) => writeln!(text, "found    {name:<10} {found}"),
            Err(problem) => {
                let (state, problem) =
                    problem.map_or(("missing", String::new()), |it| ("broken", format!("{it}\n{:20}", "")));
                writeln!(
                    text,
                    "{state:<8} {name:<10} {problem}It is needed for {purpose}.\n{:20}To get it, {remedy}.",
                    ""
                )
            }
        };
    }
    text
}

/// A program's path, and the first line of its answer that has some word.
fn ask(program: Option<PathBuf>, arguments: &[&str], word: &str) -> Result<String, Option<String>> {
    let program = program.ok_or(None)?;
    let output = Command::new(&program).args(arguments).stdin(Stdio::null()).output();
    let output = output.map_err(|error| format!("{}: {error}", program.display()))?;
    match String::from_utf8_lossy(&output.stdout).lines().find(|line| line.contains(word)) {
        Some(line) if output.status.success() => Ok(format!("{} ({})", program.display(), line.trim())),
        _ => Err(Some(format!("{}: it does not say which version it is", program.display()))),
    }
}

/// That of the environment that we are installed in, or else the one on `PATH`.
fn python() -> Option<PathBuf> {
    let own = std::env::current_exe().ok().map(|own| own.with_file_name("python3"));
    let active = std::env::var_os("VIRTUAL_ENV").map(|folder| Path::new(&folder).join("bin/python3"));
    own.into_iter()
        .chain(active)
        .find(|it| it.is_file())
        .or_else(|| find_program("python3"))
        .or_else(|| find_program("python"))
}
